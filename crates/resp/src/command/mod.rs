//! What each command does to the connection that carries it, and where its keys are.

pub mod session;
mod table;

use std::sync::LazyLock;

use crate::{Args, parse_integer};

/// How a command affects its connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// One reply, at once, and nothing left behind.
    Plain,
    /// May hold up every later command.
    Blocking,
    /// Blocks only when given the `BLOCK` option.
    StreamRead,
    /// Blocks until the connection's own writes are replicated or on disk.
    Wait,
    /// `MULTI`, `WATCH` and what ends them.
    Transaction,
    /// Breaks the rule of one reply per command, or sets a flag on the connection.
    Takeover,
    /// Describes or changes the connection itself, at least in some of its forms.
    Session,
}

/// Which arguments are keys. The command's name is argument 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    None,
    /// `count` keys from `first` on.
    Fixed {
        first: u8,
        count: u8,
    },
    /// Every `step`th argument from `first` on, but for the last `spare`.
    Rest {
        first: u8,
        step: u8,
        spare: u8,
    },
    /// Argument `at` says how many follow, `step` apart. Argument 1 may be a destination.
    Counted {
        at: u8,
        step: u8,
        destination: bool,
    },
    /// The first half of what follows `STREAMS`.
    Streams,
}

/// A row of the command table.
#[derive(Clone, Copy, Debug)]
pub struct Command {
    /// In upper case.
    pub name: &'static str,
    pub class: Class,
    /// Whether it may change data.
    pub writes: bool,
    pub keys: Keys,
}

impl Command {
    /// Whether it waits for an event even without options.
    pub fn blocks(&self) -> bool {
        matches!(self.class, Class::Blocking | Class::Wait)
    }

    /// Whether a proxy must give it a private link, even without options.
    pub fn is_exclusive(&self) -> bool {
        !matches!(self.class, Class::Plain | Class::StreamRead | Class::Session)
    }

    /// The keys of a call to this command. A malformed call may seem to have fewer.
    pub fn keys_of<'a>(&self, args: Args<'a>) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (mut destination, mut step) = (None, 1);
        let (first, count) = match self.keys {
            Keys::None => (0, 0),
            Keys::Fixed { first, count } => (first.into(), count.into()),
            Keys::Rest { first, step: apart, spare } => {
                step = apart.into();
                (first.into(), args.len().saturating_sub(usize::from(first + spare)).div_ceil(step))
            }
            Keys::Counted { at, step: apart, destination: has_destination } => {
                (destination, step) = (args.get(1).filter(|_| has_destination), apart.into());
                let count = args
                    .get(at.into())
                    .and_then(parse_integer)
                    .and_then(|count| count.try_into().ok());
                (usize::from(at) + 1, count.unwrap_or(0))
            }
            Keys::Streams => {
                let first = stream_option(args, "STREAMS").map_or(args.len(), |at| at + 1);
                (first, (args.len() - first) / 2)
            }
        };
        destination.into_iter().chain(args.iter().skip(first).step_by(step).take(count))
    }
}

/// Where an option stands in a call to `XREAD` or `XREADGROUP`. A group or key may have its name.
pub fn stream_option(args: Args<'_>, option: &str) -> Option<usize> {
    let mut at = 1;
    while at < args.len() {
        if args.is(at, option) {
            return Some(at);
        }
        if args.is(at, "STREAMS") {
            break;
        }
        at += if args.is(at, "GROUP") { 3 } else { 1 };
    }
    None
}

const BUCKETS: usize = 2048;

/// Open addressing at a low load, so that most look-ups take one probe.
static INDEX: LazyLock<Vec<Option<Command>>> = LazyLock::new(|| {
    let mut index = vec![None; BUCKETS];
    for command in all() {
        let mut bucket = first_bucket(command.name.as_bytes());
        while index[bucket].is_some() {
            bucket = (bucket + 1) % BUCKETS;
        }
        index[bucket] = Some(command);
    }
    index
});

fn first_bucket(name: &[u8]) -> usize {
    name.iter()
        .fold(0_usize, |hash, &byte| hash.wrapping_mul(31).wrapping_add(usize::from(byte | 0x20)))
        % BUCKETS
}

/// Finds a command of Redis 4 to 8 or Valkey by its name, in any letter case.
#[inline]
pub fn lookup(name: &[u8]) -> Option<&'static Command> {
    let index = &*INDEX;
    let mut bucket = first_bucket(name);
    loop {
        let command = index[bucket].as_ref()?;
        if command.name.as_bytes().eq_ignore_ascii_case(name) {
            return Some(command);
        }
        bucket = (bucket + 1) % BUCKETS;
    }
}

/// Every command in the table.
pub fn all() -> impl Iterator<Item = Command> {
    table::GROUPS.iter().flat_map(|&(class, writes, keys, names)| {
        names.split_ascii_whitespace().map(move |name| Command { name, class, writes, keys })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_listed_once_and_found_in_any_case() {
        for command in all() {
            assert_eq!(
                all().filter(|other| other.name == command.name).count(),
                1,
                "{}",
                command.name
            );
            let found = lookup(command.name.to_lowercase().as_bytes());
            assert_eq!(found.map(|found| found.name), Some(command.name));
        }
        assert!(lookup(b"GETT").is_none() && lookup(b"").is_none());
    }
}
