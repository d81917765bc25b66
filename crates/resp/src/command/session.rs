//! The arguments of the commands that set a connection's identity, checked as Redis checks them.
//!
//! Errors are the text of the reply.

use crate::{Protocol, parse_integer};

pub const NOT_AN_INTEGER: &str = "ERR value is not an integer or out of range";
pub const SYNTAX_ERROR: &str = "ERR syntax error";

/// The reply to a command, or to a `command|subcommand`, with too few or too many arguments.
pub fn wrong_arity(name: &str) -> String {
    format!("ERR wrong number of arguments for '{}' command", name.to_ascii_lowercase())
}

/// Checks a connection's name.
pub fn client_name(name: &[u8]) -> Result<&[u8], &'static str> {
    let is_valid = name.iter().all(u8::is_ascii_graphic);
    is_valid
        .then_some(name)
        .ok_or("ERR Client names cannot contain spaces, newlines or special characters.")
}

/// `HELLO [version [AUTH user password] [SETNAME name]]`.
#[derive(Debug, Default)]
pub struct Hello<'a> {
    pub protocol: Option<Protocol>,
    pub login: Option<[&'a [u8]; 2]>,
    pub name: Option<&'a [u8]>,
}

impl<'a> Hello<'a> {
    /// Takes what follows the command's name.
    pub fn parse(args: &[&'a [u8]]) -> Result<Self, String> {
        let Some((version, mut options)) = args.split_first() else { return Ok(Self::default()) };
        let protocol = match parse_integer(version) {
            Some(2) => Protocol::Resp2,
            Some(3) => Protocol::Resp3,
            Some(_) => return Err("NOPROTO unsupported protocol version".into()),
            None => return Err("ERR Protocol version is not an integer or out of range".into()),
        };
        let mut hello = Self { protocol: Some(protocol), ..Self::default() };
        loop {
            options = match options {
                [] => return Ok(hello),
                [option, user, password, rest @ ..] if option.eq_ignore_ascii_case(b"AUTH") => {
                    hello.login = Some([user, password]);
                    rest
                }
                [option, name, rest @ ..] if option.eq_ignore_ascii_case(b"SETNAME") => {
                    hello.name = Some(client_name(name)?);
                    rest
                }
                [option, ..] => {
                    return Err(format!(
                        "ERR Syntax error in HELLO option '{}'",
                        String::from_utf8_lossy(option)
                    ));
                }
            };
        }
    }
}
