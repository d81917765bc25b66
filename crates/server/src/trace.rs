//! Requests as people read them, in the slow log and in a trace. Passwords are left out.

use std::fmt::Write;

use resplan_resp::{Args, command};

use crate::store::Bytes;

const REDACTED: &[u8] = b"(redacted)";
const SHOWN_ARGS: usize = 32;
const SHOWN_BYTES: usize = 128;

/// Whether an argument may be a password.
fn is_secret(args: Args<'_>, index: usize) -> bool {
    let follows = |word: &str, distance: usize| index > distance && args.is(index - distance, word);
    let is = |name: &str| args.is(0, name);
    index > 0 && is("AUTH")
        || index > 1 && is("ACL") && args.is(1, "SETUSER")
        || (is("HELLO") || is("MIGRATE"))
            && ["AUTH", "AUTH2"].iter().any(|word| follows(word, 1) || follows(word, 2))
        || is("CONFIG")
            && ["requirepass", "masterauth", "primaryauth"].iter().any(|word| follows(word, 1))
}

/// A command cut down as Redis's slow log cuts it.
pub(crate) fn abridge(args: Args<'_>) -> Vec<Bytes> {
    let whole = if args.len() > SHOWN_ARGS { SHOWN_ARGS - 1 } else { args.len() };
    let cut = |(index, arg): (usize, &[u8])| match arg.len().saturating_sub(SHOWN_BYTES) {
        _ if is_secret(args, index) => REDACTED.to_vec(),
        0 => arg.to_vec(),
        more => [&arg[..SHOWN_BYTES], format!("... ({more} more bytes)").as_bytes()].concat(),
    };
    let more =
        (whole < args.len()).then(|| format!("... ({} more arguments)", args.len() - whole).into());
    args.iter().enumerate().take(whole).map(cut).chain(more).collect()
}

/// A request's RESP frames, one a line, each with what it means.
pub fn annotate(args: Args<'_>) -> String {
    let mut text = String::new();
    let mut line = |frame: String, meaning: String| {
        writeln!(text, "  {frame:<40} {meaning}").expect("a string takes any write")
    };
    let origin = if args.came_inline() { ", sent as an inline command" } else { "" };
    line(format!(r"*{}\r\n", args.len()), format!("array of {}{origin}", args.len()));

    let known = command::lookup(&args[0]);
    let keys: Vec<_> =
        known.iter().flat_map(|command| command.keys_of(args)).take(SHOWN_ARGS).collect();
    for (index, (arg, shown)) in args.iter().zip(abridge(args)).enumerate() {
        let role = match known {
            _ if index + 1 == SHOWN_ARGS && args.len() > SHOWN_ARGS => {
                line(shown.escape_ascii().to_string(), "not shown".into());
                break;
            }
            _ if is_secret(args, index) => {
                line(r"$…\r\n(redacted)\r\n".into(), "bulk string: credential".into());
                continue;
            }
            _ if keys.iter().any(|key| std::ptr::eq(*key, arg)) => "key",
            _ if index > 0 => "argument",
            None => "unknown command",
            Some(command) if command.is_exclusive() => "command, which cannot share a connection",
            Some(command) if command.writes => "command, which writes",
            Some(_) => "command",
        };
        line(
            format!(r"${}\r\n{}\r\n", arg.len(), shown.escape_ascii()),
            format!("bulk string: {role}"),
        );
    }
    text
}
