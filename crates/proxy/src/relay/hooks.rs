//! Replies that the proxy learns from, hides or rewrites.

use resplan_resp::{Protocol, Token, Value, encode};

use super::identity::Identities;
use super::session::{Exit, Session};
use crate::Mode;

pub(super) enum Hook {
    Multi,
    /// Of a `MULTI` for which the client already has its `OK`.
    HiddenMulti,
    Exec,
    Discard,
    Watch,
    Unwatch,
    Unknown,
    /// Of the command that takes a link before it is dedicated.
    Claim,
    /// Of a write that gives `WAIT` something to wait for.
    Fence,
    Wait,
    /// Of a command that tries the session's next identity; with a name to take if it works.
    Become {
        name: Option<Vec<u8>>,
        is_login: bool,
    },
    /// Of a login that succeeds only if the backend wants no password.
    Vet {
        asked_at: u64,
    },
    /// Of a command that was sent only to fail.
    Refusal(&'static str),
    /// With the proxy's own section.
    Info(String),
    /// Of a command that was sent only to learn whether the client is logged in.
    Local(Local),
    /// Of a command that was sent only to learn whether the client may administer.
    Switch(Switch),
}

/// A `CLIENT` subcommand that would describe the link if the backend answered it.
pub(super) enum Local {
    SetName(Vec<u8>),
    GetName,
    SetInfo,
    Id,
    Info,
}

#[derive(Clone, Copy)]
pub(super) enum Switch {
    Mode(Mode),
    Drain(bool),
}

/// One command's outcome.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a> {
    pub reply: &'a [u8],
    /// The reply is the proxy's error, not the backend's.
    pub failed: bool,
}

impl Hook {
    pub fn is_login(&self) -> bool {
        matches!(self, Self::Vet { .. } | Self::Become { is_login: true, .. })
    }

    /// Writes what the client is to see, and returns a switch that is now authorised.
    pub fn apply(
        self,
        Outcome { reply, failed }: Outcome<'_>,
        session: &mut Session,
        identities: &mut Identities,
        out: &mut Vec<u8>,
    ) -> Option<Switch> {
        let is_error = reply.starts_with(b"-");
        if let Some(pin) = &mut session.pin {
            let is_ok = reply == b"+OK\r\n";
            match self {
                Self::Multi | Self::HiddenMulti => pin.in_multi |= is_ok,
                Self::Watch => pin.watching |= is_ok,
                Self::Unwatch => pin.watching &= !is_ok,
                Self::Unknown => pin.kept |= !is_error,
                Self::Exec | Self::Discard if !is_error || reply.starts_with(b"-EXECABORT") => {
                    (pin.in_multi, pin.watching) = (false, false);
                }
                _ => {}
            }
        }
        let is_refused = failed || reply.starts_with(b"-NOAUTH");
        match self {
            Self::Vet { asked_at } if !failed => {
                let wants_password = reply.starts_with(b"-WRONGPASS");
                session.key = identities.vetted(asked_at, session.key, wants_password);
                session.is_vetted = true;
            }
            Self::HiddenMulti | Self::Vet { .. } if is_error => {
                session.exit = Some(Exit::AfterOutput);
                out.extend_from_slice(reply);
            }
            Self::HiddenMulti => {}
            Self::Claim if !failed => {}
            Self::Fence if is_error => session.fence_error = Some(reply.to_vec()),
            Self::Fence => {}
            Self::Wait => {
                out.extend_from_slice(session.fence_error.take().as_deref().unwrap_or(reply))
            }
            Self::Become { name, .. } => {
                let mut dropped = session.next_key.take().expect("an identity was asked for");
                if !is_error {
                    std::mem::swap(&mut session.key, &mut dropped);
                    session.name = name.unwrap_or_else(|| std::mem::take(&mut session.name));
                }
                identities.release(dropped);
                out.extend_from_slice(reply);
            }
            Self::Refusal(message) => encode::error(out, message),
            Self::Info(section) => append_section(reply, &section, out),
            Self::Local(local) if !is_refused => local.answer(session, identities, out),
            Self::Switch(switch) if !is_error || reply.starts_with(b"-ERR unknown command") => {
                encode::token(out, Token::Simple(b"OK"));
                return Some(switch);
            }
            _ => out.extend_from_slice(reply),
        }
        None
    }
}

impl Local {
    fn answer(self, session: &mut Session, identities: &Identities, out: &mut Vec<u8>) {
        let identity = identities.get(session.key);
        let is_resp3 = identity.protocol == Protocol::Resp3;
        let answer = match self {
            Self::SetName(name) => {
                session.name = name;
                Value::Simple("OK".into())
            }
            Self::SetInfo => Value::Simple("OK".into()),
            Self::GetName if !session.name.is_empty() => Value::Bulk(session.name.clone()),
            Self::GetName if is_resp3 => Value::Null,
            Self::GetName => Value::NullBulk,
            Self::Id => Value::Integer(session.id.cast_signed()),
            Self::Info => {
                let name = String::from_utf8_lossy(&session.name);
                let (db, resp) = (identity.db, identity.protocol as u8);
                let line = format!(
                    "id={} addr={} name={name} db={db} resp={resp}\n",
                    session.id, session.peer
                );
                if is_resp3 {
                    Value::Verbatim(format!("txt:{line}").into())
                } else {
                    Value::Bulk(line.into())
                }
            }
        };
        answer.encode(out);
    }
}

fn append_section(reply: &[u8], section: &str, out: &mut Vec<u8>) {
    let Ok(Some((mut value, _))) = Value::decode(reply) else {
        return out.extend_from_slice(reply);
    };
    if let Value::Bulk(text) | Value::Verbatim(text) = &mut value {
        if text.ends_with(b"\n") {
            text.extend_from_slice(b"\r\n");
        }
        text.extend_from_slice(section.as_bytes());
    }
    value.encode(out);
}
