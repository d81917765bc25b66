//! Keeps a shared link in step when a login on it fails.
//!
//! Redis 8 sends no reply to a wrong password while earlier replies wait to be written, which
//! would hand each later reply to the wrong client. So every login is followed by a command whose
//! reply Redis words alike in any state and for any user, and which so shows a missing one.

use std::collections::VecDeque;

use resplan_resp::{Decoder, ProtocolError};

const MARKER: &[u8] = b"*1\r\n$4\r\nECHO\r\n";
const MARKER_REPLY: &[u8] = b"-ERR wrong number of arguments for 'echo' command\r\n";
const REFUSAL: &[u8] = b"-WRONGPASS invalid username-password pair or user is disabled.\r\n";

/// Where the logins are among one link's commands. Markers are not counted.
#[derive(Default)]
pub(super) struct Logins {
    sent: u64,
    answered: u64,
    positions: VecDeque<u64>,
}

impl Logins {
    /// Call after writing a run of commands to `out`. A login is a run of its own.
    #[inline]
    pub fn sent(&mut self, commands: u32, is_login: bool, out: &mut Vec<u8>) {
        if is_login {
            self.positions.push_back(self.sent);
            out.extend_from_slice(MARKER);
        }
        self.sent += u64::from(commands);
    }

    #[inline]
    pub fn is_next(&self) -> bool {
        self.positions.front() == Some(&self.answered)
    }

    #[inline]
    pub fn answered(&mut self, commands: u32) {
        self.positions.pop_front_if(|position| *position == self.answered);
        self.answered += u64::from(commands);
    }
}

/// A login's reply, and how much of `input` it takes with its marker's.
pub(super) fn reply(input: &[u8]) -> Result<Option<(&[u8], usize)>, ProtocolError> {
    if input.starts_with(MARKER_REPLY) {
        return Ok(Some((REFUSAL, MARKER_REPLY.len())));
    }
    let mut decoder = Decoder::default();
    let Some(size) = decoder.skip(input)? else { return Ok(None) };
    Ok(decoder.skip(&input[size..])?.map(|marker| (&input[..size], size + marker)))
}
