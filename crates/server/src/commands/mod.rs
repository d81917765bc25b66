//! The commands: one file for each family, each with a table of its own.

mod admin;
mod clients;
mod config;
mod connection;
mod hashes;
mod keys;
mod lists;
mod pubsub;
mod sets;
mod sorted_sets;
mod stand_in;
mod streams;
mod strings;
mod transactions;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use indexmap::IndexMap;
use resplan_resp::command::session::{NOT_AN_INTEGER, SYNTAX_ERROR, wrong_arity};
use resplan_resp::io::{ConnId, Io};
use resplan_resp::{command, parse_integer};

use crate::Server;
use crate::client::Client;
use crate::reply::Reply;
use crate::store::Db;
pub(crate) use config::set_parameter;
pub(crate) use lists::{End, pop_with_key};
pub(crate) use sorted_sets::SortedSet;
pub use stand_in::StandIn;
pub(crate) use streams::Stream;

/// The text of an error reply.
pub(crate) type Error = Cow<'static, str>;
type Outcome = Result<(), Error>;
/// What follows a command's name, and any subcommand.
type Words<'a> = &'a [&'a [u8]];

/// A command fails, if at all, before it has written any of its reply.
#[derive(Clone, Copy)]
enum Run {
    /// Needs only the selected database.
    Data(fn(&mut Db, Words<'_>, &mut Reply) -> Outcome),
    Server(fn(&mut Call<'_>, Words<'_>) -> Outcome),
}

pub(crate) struct Spec {
    /// `COMMAND`, or `COMMAND|SUBCOMMAND`.
    pub name: &'static str,
    /// As Redis gives it: the name counts, and a negative number is a minimum.
    arity: i32,
    run: Run,
}

const fn data(
    name: &'static str,
    arity: i32,
    run: fn(&mut Db, Words<'_>, &mut Reply) -> Outcome,
) -> Spec {
    Spec { name, arity, run: Run::Data(run) }
}

const fn server(
    name: &'static str,
    arity: i32,
    run: fn(&mut Call<'_>, Words<'_>) -> Outcome,
) -> Spec {
    Spec { name, arity, run: Run::Server(run) }
}

static SPECS: LazyLock<IndexMap<&str, &Spec>> = LazyLock::new(|| {
    let families = [
        strings::COMMANDS,
        keys::COMMANDS,
        hashes::COMMANDS,
        lists::COMMANDS,
        sets::COMMANDS,
        sorted_sets::COMMANDS,
        streams::COMMANDS,
        transactions::COMMANDS,
        pubsub::COMMANDS,
        connection::COMMANDS,
        clients::COMMANDS,
        config::COMMANDS,
        admin::COMMANDS,
    ];
    families.into_iter().flatten().map(|spec| (spec.name, spec)).collect()
});

/// The names of the commands that the server runs.
pub fn supported_commands() -> impl Iterator<Item = &'static str> {
    SPECS.keys().copied()
}

/// One client's request, being run.
pub(crate) struct Call<'a> {
    pub server: &'a mut Server,
    pub io: &'a mut dyn Io,
    pub conn: ConnId,
    pub now: u64,
    pub reply: Reply,
    /// False inside a transaction.
    pub may_block: bool,
}

impl Call<'_> {
    /// Runs a request, queues it in the open transaction, or rejects it.
    pub fn dispatch(&mut self, request: Words<'_>) {
        let found = match self.server.stand_in {
            Some(_) if request.len() > 1 => Ok(&stand_in::SPEC),
            _ => find(request),
        };
        let spec = found.as_ref().ok().copied();
        self.client().last_command = spec;
        let args = &request[if spec.is_some_and(|spec| spec.name.contains('|')) { 2 } else { 1 }..];
        let admitted = found.and_then(|spec| self.admit(spec, request.len() as i64));
        match admitted {
            Ok(spec) if transactions::try_queue(self, spec, args) => {}
            Ok(spec) => self.run(spec, args),
            Err(error) => transactions::reject(self, spec, &error),
        }
    }

    fn admit(&mut self, spec: &'static Spec, count: i64) -> Result<&'static Spec, Error> {
        if count < spec.arity.abs().into() || spec.arity > 0 && count > spec.arity.into() {
            return Err(wrong_arity(spec.name).into());
        }
        if self.server.needs_auth(self.conn)
            && !matches!(spec.name, "AUTH" | "HELLO" | "QUIT" | "RESET")
        {
            return Err("NOAUTH Authentication required.".into());
        }
        if self.client().is_listening_only()
            && !spec.name.ends_with("SUBSCRIBE")
            && !matches!(spec.name, "PING" | "QUIT" | "RESET")
        {
            let name = spec.name.to_ascii_lowercase();
            let allowed = "only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context";
            return Err(format!("ERR Can't execute '{name}': {allowed}").into());
        }
        Ok(spec)
    }

    fn run(&mut self, spec: &'static Spec, args: Words<'_>) {
        let outcome = match spec.run {
            Run::Data(run) => {
                let db = self.client().db;
                run(self.server.db(self.now, db), args, &mut self.reply)
            }
            Run::Server(run) => run(self, args),
        };
        self.server.stats.commands += 1;
        self.server.stats.by_command.entry(spec.name).or_default().0 += 1;
        if let Err(error) = outcome {
            self.reply.error(&error);
        }
    }

    fn client(&mut self) -> &mut Client {
        self.server.client(self.conn)
    }
}

/// Ends a client's transaction, watches and subscriptions.
pub(crate) fn release_all(server: &mut Server, conn: ConnId) {
    server.client(conn).transaction = None;
    transactions::unwatch_all(server, conn);
    pubsub::unsubscribe_all(server, conn);
}

fn find(request: Words<'_>) -> Result<&'static Spec, Error> {
    let name = command::lookup(request[0]).map_or("", |command| command.name);
    if !matches!(name, "CLIENT" | "CONFIG" | "SLOWLOG") {
        return SPECS.get(name).copied().ok_or_else(|| unknown_command(request));
    }
    let subcommand = request.get(1).ok_or_else(|| wrong_arity(name))?;
    SPECS.get(format!("{name}|{}", keyword(subcommand)).as_str()).copied().ok_or_else(|| {
        format!("ERR unknown subcommand '{}'. Try {name} HELP.", quote(subcommand, 128)).into()
    })
}

fn unknown_command(request: Words<'_>) -> Error {
    let mut shown = String::new();
    for arg in &request[1..] {
        if shown.len() >= 128 {
            break;
        }
        shown += &format!("'{}' ", quote(arg, 128 - shown.len()));
    }
    format!("ERR unknown command '{}', with args beginning with: {shown}", quote(request[0], 128))
        .into()
}

fn quote(text: &[u8], longest: usize) -> Cow<'_, str> {
    String::from_utf8_lossy(&text[..text.len().min(longest)])
}

/// An option or subcommand, ready to be matched.
fn keyword(word: &[u8]) -> String {
    quote(word, 32).to_ascii_uppercase()
}

fn syntax_error() -> Error {
    SYNTAX_ERROR.into()
}

fn integer(text: &[u8]) -> Result<i64, Error> {
    parse_integer(text).ok_or(NOT_AN_INTEGER.into())
}

fn float(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok().filter(|number: &f64| !number.is_nan())
}

/// How many elements to pop.
fn count(text: &[u8]) -> Result<usize, Error> {
    parse_integer(text)
        .and_then(|count| count.try_into().ok())
        .ok_or("ERR value is out of range, must be positive".into())
}

/// Arguments that must come in pairs.
fn pairs<'a>(command: &str, args: Words<'a>) -> Result<&'a [[&'a [u8]; 2]], Error> {
    match args.as_chunks() {
        (pairs, []) => Ok(pairs),
        _ => Err(wrong_arity(command).into()),
    }
}

fn add(number: i64, increment: i64) -> Result<i64, Error> {
    number.checked_add(increment).ok_or("ERR increment or decrement would overflow".into())
}

/// The positions from `start` to `stop`, both included, where negative ones count from the end.
fn positions(start: i64, stop: i64, length: usize) -> Range<usize> {
    let length = length as i64;
    let from_start = |index: i64| if index < 0 { index + length } else { index };
    let start = from_start(start).clamp(0, length);
    start as usize..from_start(stop).saturating_add(1).clamp(start, length) as usize
}
