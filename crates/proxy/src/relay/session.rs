//! What the proxy remembers of each client.

use std::collections::VecDeque;

use resplan_resp::RequestReader;

use super::hooks::Hook;

/// Commands that a client may have in flight before the size of its replies is known.
const FIRST_WINDOW: u64 = 64;
const SMALLEST_WINDOW: u64 = 4;
/// The reply bytes that a client's window of commands should stay under.
const WINDOW_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Session {
    pub id: u64,
    pub peer: String,
    pub name: Vec<u8>,
    pub reader: RequestReader,
    /// Its identity, and the one that it has asked for.
    pub key: usize,
    pub next_key: Option<usize>,
    /// Its identity's links are known to grant it no more than its own connection would.
    pub is_vetted: bool,
    /// Commands so far, including those that the proxy added.
    pub sent: u64,
    pub answered: u64,
    /// Replies that need more than passing on, by the number of their command.
    pub hooks: VecDeque<(u64, Hook)>,
    /// Commands that the size of its latest replies allows in flight.
    window: Option<u64>,
    /// No more of its commands are read until this few are unanswered.
    pub resume_at: Option<u64>,
    /// Until this many are answered, it may be blocked on the backend.
    pub blocked_until: u64,
    pub pin: Option<Pin>,
    pub deferred_multi: Option<DeferredMulti>,
    pub written: Written,
    pub fence_error: Option<Vec<u8>>,
    /// It has closed its side, so what is buffered is all that will come.
    pub ended: bool,
    /// To be closed once its commands are answered.
    pub quitting: bool,
    /// To be closed now.
    pub exit: Option<Exit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    AfterOutput,
    AtOnce,
}

/// A client's hold on one private link. Each fact comes from a reply, never from a request.
#[derive(Default)]
pub(super) struct Pin {
    pub backend: usize,
    pub in_multi: bool,
    pub watching: bool,
    /// An unknown command succeeded, and may have left state on the link.
    pub kept: bool,
    /// Replies are no longer counted: every byte is relayed until the client leaves.
    pub dedicated: bool,
    /// The last command sent may turn out to end the pin.
    pub may_end: bool,
}

impl Pin {
    pub fn is_needed(&self) -> bool {
        self.in_multi || self.watching || self.kept || self.dedicated
    }
}

/// With several backends, `MULTI` waits for the next command's key to choose one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DeferredMulti {
    Unanswered,
    Answered,
}

/// Where a client has written, and so what its `WAIT` must cover.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Written {
    #[default]
    Nowhere,
    To(usize),
    ToSeveral,
}

impl Session {
    pub fn new(id: u64, peer: String, key: usize) -> Self {
        Self { id, peer, key, ..Self::default() }
    }

    pub fn pending(&self) -> u64 {
        self.sent - self.answered
    }

    pub fn is_dedicated(&self) -> bool {
        self.pin.as_ref().is_some_and(|pin| pin.dedicated)
    }

    /// Whether the proxy can neither answer for the backend nor hide a reply.
    pub fn is_opaque(&self) -> bool {
        self.pin.as_ref().is_some_and(|pin| pin.dedicated || pin.in_multi)
    }

    pub fn window(&self) -> u64 {
        self.window.unwrap_or(FIRST_WINDOW)
    }

    /// Narrows the window for large replies, which would fill memory and hold up a shared link.
    pub fn note_replies(&mut self, commands: u32, bytes: usize) {
        self.window =
            Some((WINDOW_BYTES * u64::from(commands) / bytes as u64).max(SMALLEST_WINDOW));
    }

    pub fn note_write(&mut self, backend: usize) {
        if self.written != Written::To(backend) && !self.is_dedicated() {
            self.written = if self.written == Written::Nowhere {
                Written::To(backend)
            } else {
                Written::ToSeveral
            };
        }
    }

    /// Whether the replies so far call for a decision.
    pub fn needs_attention(&self) -> bool {
        self.exit.is_some()
            || self.resume_at.is_some_and(|pending| self.pending() <= pending)
            || self.pending() == 0 && (self.pin.is_some() || self.ended)
    }
}
