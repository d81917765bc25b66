//! Reads a client's commands, and decides what kind of link each needs.

use std::mem::take;

use resplan_resp::command::{self, Class, Command, Keys, stream_option};
use resplan_resp::io::Io;
use resplan_resp::{Args, RequestReader, encode, key_slot, shard_of_slot};

use super::hooks::Hook;
use super::session::{DeferredMulti, Exit, Pin, Session, Written};
use super::{Network, Turn};
use crate::{Access, ClientId, Lane, Request};

/// Past this much unsent output, or unread input, the other side has to catch up first.
const HIGH_WATER: usize = 1 << 20;
/// The lowest that a backend's size limits can be set. A larger request might get its link closed.
const LARGEST_SHARED: usize = 1 << 20;
const FENCE_KEY: &str = "resplan:wait-fence";

const CROSS_SLOT: &str = "CROSSSLOT Keys in request don't hash to the same slot";
const NEEDS_ONE_BACKEND: &str = "ERR proxy: this command would reach only one of several backends";
const WAIT_UNCOVERED: &str = "ERR proxy: WAIT cannot cover this client's earlier writes from here";

/// Consecutive commands of one client that go to the router as one run.
#[derive(Default)]
pub(super) struct Batch {
    request: Option<Request>,
    bytes: Vec<u8>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Verdict {
    Taken,
    /// Offer it again when all of the client's earlier commands are answered.
    AfterReplies,
}

/// One client's turn.
pub(super) struct Visit<'a, 'b, N> {
    pub turn: &'a mut Turn<'b, N>,
    pub client: ClientId,
}

impl<N: Network> Turn<'_, N> {
    pub(super) fn read_requests(&mut self, client: ClientId) {
        let mut visit = Visit { turn: self, client };
        let mut reader = take(&mut visit.session().reader);
        visit.read(&mut reader);
        visit.session().reader = reader;
    }
}

impl<N: Network> Visit<'_, '_, N> {
    #[inline]
    pub fn session(&mut self) -> &mut Session {
        self.turn.proxy.tables.session(self.client)
    }

    fn read(&mut self, reader: &mut RequestReader) {
        let (client, unsent) = (self.client, self.turn.network.io().unsent(self.client));
        self.end_pin_if_over();
        let mut is_exhausted = false;
        if unsent > HIGH_WATER && !self.session().is_dedicated() {
            // Its input is still read, as it may be writing a whole pipeline before it reads.
            self.turn.network.io().watch_drain(client);
            self.turn.network.io().set_paused(client, false);
            self.turn.proxy.tables.expel_if_over(client, reader.buffered());
        } else {
            is_exhausted = self.take_commands(reader);
            if self.session().deferred_multi == Some(DeferredMulti::Unanswered) {
                self.session().deferred_multi = Some(DeferredMulti::Answered);
                self.answer(b"+OK\r\n");
            }
            self.flush();
            self.turn
                .network
                .io()
                .set_paused(client, !is_exhausted && reader.buffered() > HIGH_WATER);
        }

        let session = self.session();
        let is_done = session.pending() == 0 && (session.quitting || session.ended && is_exhausted);
        // A pop that is left blocked for a client that has gone would lose an item.
        if is_done || session.ended && session.answered < session.blocked_until {
            self.turn.proxy.tables.expel(client, Exit::AfterOutput);
        }
    }

    /// Says whether it stopped for lack of a whole command.
    #[inline]
    fn take_commands(&mut self, reader: &mut RequestReader) -> bool {
        let window = self.turn.proxy.tables.settings.window.min(self.session().window());
        loop {
            let session = self.session();
            let pending = session.pending();
            session.resume_at.take_if(|resume_at| pending <= *resume_at);
            if pending >= window {
                session.resume_at.get_or_insert(window / 2);
            }
            if session.resume_at.is_some() || session.quitting || session.exit.is_some() {
                return false;
            }
            match reader.next_request() {
                Ok(None) => return true,
                Ok(Some(args)) if self.take(args) == Verdict::Taken => {
                    self.turn.proxy.traffic.commands += 1
                }
                Ok(Some(_)) => {
                    reader.put_back();
                    self.session().resume_at = Some(0);
                }
                Err(error) => {
                    self.answer_error(&error.reply());
                    self.quit();
                }
            }
        }
    }

    #[inline]
    fn take(&mut self, args: Args<'_>) -> Verdict {
        if !self.session().is_vetted && self.vet(args) == Verdict::AfterReplies {
            return Verdict::AfterReplies;
        }
        let command = command::lookup(&args[0]);
        let backend = self.backend_of(command, args);
        if let Some(deferred) = self.session().deferred_multi.take() {
            let hook =
                if deferred == DeferredMulti::Answered { Hook::HiddenMulti } else { Hook::Multi };
            self.pin(backend.ok().flatten());
            self.send_hooked(None, Access::Pinned, &wire(&["MULTI"]), hook);
            if deferred == DeferredMulti::Answered {
                return Verdict::AfterReplies;
            }
        }
        if self.must_wait_for_pin(command) {
            return Verdict::AfterReplies;
        }
        let home = self.session().pin.as_ref().map(|pin| pin.backend);
        let backend = match backend {
            Ok(Some(backend)) if home.is_some_and(|home| home != backend) => {
                return self.refuse(CROSS_SLOT);
            }
            Ok(backend) => backend,
            Err(message) => return self.refuse(message),
        };
        if command.is_none_or(|command| command.writes) {
            self.session().note_write(backend.or(home).unwrap_or(0));
        }
        let Some(command) = command else { return self.take_unknown(backend, args) };
        match command.class {
            Class::StreamRead if stream_option(args, "BLOCK").is_some() => {
                self.send_blocking(backend, args)
            }
            Class::Plain | Class::StreamRead => self.forward(backend, args),
            Class::Blocking => self.send_blocking(backend, args),
            Class::Wait => self.take_wait(args),
            Class::Transaction => self.take_transaction(command.name, backend, args),
            Class::Takeover => return self.dedicate(backend, args),
            Class::Session => return self.take_session_command(command.name, args),
        }
        Verdict::Taken
    }

    /// The backend that holds a command's keys, if it has any and there is a choice.
    #[inline]
    fn backend_of(
        &self,
        command: Option<&Command>,
        args: Args<'_>,
    ) -> Result<Option<usize>, &'static str> {
        let backends = self.turn.proxy.tables.settings.router.backends;
        let shard = |key| shard_of_slot(key_slot(key), backends);
        match command {
            _ if backends == 1 => Ok(None),
            None => Ok(args.get(1).map(shard)),
            Some(Command { keys: Keys::None, name, writes, .. }) => {
                if *writes || matches!(*name, "DBSIZE" | "KEYS" | "RANDOMKEY" | "SCAN") {
                    Err(NEEDS_ONE_BACKEND)
                } else {
                    Ok(None)
                }
            }
            Some(command) => {
                let mut shards = command.keys_of(args).map(shard);
                let first = shards.next();
                if shards.all(|other| Some(other) == first) { Ok(first) } else { Err(CROSS_SLOT) }
            }
        }
    }

    /// Whether what to do with a command depends on replies that a pinned client still awaits.
    #[inline]
    fn must_wait_for_pin(&mut self, command: Option<&Command>) -> bool {
        // With several backends, the next transaction may belong on another.
        let may_chain = self.turn.proxy.tables.settings.router.backends == 1;
        let session = self.session();
        let pending = session.pending();
        let Some(pin) = session.pin.as_mut().filter(|pin| !pin.dedicated) else { return false };
        let stays_pinned =
            may_chain && command.is_none_or(|command| command.class == Class::Transaction);
        let needs_state =
            command.is_some_and(|command| matches!(command.class, Class::Wait | Class::Session));
        pending > 0 && (needs_state || pin.may_end && !pin.kept && !stays_pinned)
    }

    fn end_pin_if_over(&mut self) {
        let (now, client, session) = (self.turn.now, self.client, self.session());
        if session.pending() > 0 {
            return;
        }
        if session.pin.take_if(|pin| !pin.is_needed()).is_some() {
            self.turn.route(|router, ports| router.unpin(now, client, ports));
        } else if let Some(pin) = &mut session.pin {
            pin.may_end = false;
        }
    }

    fn pin(&mut self, backend: Option<usize>) -> &mut Pin {
        self.session().pin.get_or_insert(Pin { backend: backend.unwrap_or(0), ..Pin::default() })
    }

    fn take_transaction(&mut self, name: &str, backend: Option<usize>, args: Args<'_>) {
        let has_choice =
            self.turn.proxy.tables.settings.router.backends > 1 && self.session().pin.is_none();
        let hook = match name {
            "MULTI" if has_choice && args.len() == 1 => {
                return self.session().deferred_multi = Some(DeferredMulti::Unanswered);
            }
            "MULTI" => Hook::Multi,
            "WATCH" => Hook::Watch,
            "EXEC" => Hook::Exec,
            "DISCARD" => Hook::Discard,
            _ => Hook::Unwatch,
        };
        self.pin(backend).may_end = !matches!(hook, Hook::Multi | Hook::Watch);
        self.send_hooked(backend, Access::Pinned, args.wire(), hook);
    }

    pub fn take_unknown(&mut self, backend: Option<usize>, args: Args<'_>) -> Verdict {
        self.pin(backend).may_end = true;
        self.send_hooked(backend, Access::Pinned, args.wire(), Hook::Unknown);
        Verdict::Taken
    }

    /// `WAIT` covers the writes up to its own link's last, so that link first writes something.
    fn take_wait(&mut self, args: Args<'_>) {
        let session = self.session();
        let home = session.pin.as_ref().map(|pin| pin.backend);
        match session.written {
            Written::Nowhere => self.send_blocking(None, args),
            Written::To(backend)
                if !session.is_opaque() && home.is_none_or(|home| home == backend) =>
            {
                let backend = Some(backend);
                self.send_hooked(
                    backend,
                    Access::Exclusive,
                    &wire(&["SET", FENCE_KEY, "", "PX", "1000"]),
                    Hook::Fence,
                );
                self.send_hooked(
                    backend,
                    Access::Exclusive,
                    &wire(&["DEL", FENCE_KEY]),
                    Hook::Fence,
                );
                self.send_hooked(backend, Access::Exclusive, args.wire(), Hook::Wait);
                self.session().blocked_until = self.session().sent;
            }
            _ => drop(self.refuse(WAIT_UNCOVERED)),
        }
    }

    /// Gives the client a link of its own for good.
    pub fn dedicate(&mut self, backend: Option<usize>, args: Args<'_>) -> Verdict {
        if !self.session().is_dedicated() && self.session().pending() > 0 {
            return Verdict::AfterReplies;
        }
        self.pin(backend);
        if !self.session().is_opaque() {
            let claim = wire(&[b"CLIENT".as_slice(), b"SETNAME", &self.session().name]);
            self.send_hooked(backend, Access::Pinned, &claim, Hook::Claim);
        }
        self.pin(backend).dedicated = true;
        self.forward(backend, args);
        Verdict::Taken
    }

    /// Answers with an error. On a pinned link the backend must reject something in its place,
    /// so that an open transaction fails as a whole and uncounted replies keep their order.
    pub fn refuse(&mut self, message: &'static str) -> Verdict {
        if self.session().pin.is_some() {
            self.send_hooked(None, Access::Pinned, &wire(&[message]), Hook::Refusal(message));
        } else {
            self.answer_error(message);
        }
        Verdict::Taken
    }

    pub fn quit(&mut self) {
        let session = self.session();
        (session.quitting, session.resume_at) = (true, Some(0));
    }

    pub fn answer_error(&mut self, message: &str) {
        let mut reply = Vec::new();
        encode::error(&mut reply, message);
        self.answer(&reply);
    }

    pub fn answer(&mut self, reply: &[u8]) {
        self.flush();
        self.session().sent += 1;
        let client = self.client;
        self.turn.route(|router, ports| router.answer(client, reply, ports));
    }

    #[inline]
    pub fn forward(&mut self, backend: Option<usize>, args: Args<'_>) {
        let access =
            if args.wire().len() > LARGEST_SHARED { Access::Exclusive } else { Access::Shared };
        self.send(backend, access, args.wire());
    }

    fn send_blocking(&mut self, backend: Option<usize>, args: Args<'_>) {
        self.send(backend, Access::Exclusive, args.wire());
        self.session().blocked_until = self.session().sent;
    }

    /// Sends a command as a run of its own. A dedicated client's hook is dropped.
    pub fn send_hooked(
        &mut self,
        backend: Option<usize>,
        access: Access,
        command: &[u8],
        hook: Hook,
    ) {
        self.flush();
        let session = self.session();
        if !session.is_dedicated() {
            session.hooks.push_back((session.sent, hook));
        }
        self.send(backend, access, command);
        self.flush();
    }

    /// A pin overrides the backend and the access.
    #[inline]
    fn send(&mut self, backend: Option<usize>, access: Access, command: &[u8]) {
        let session = self.session();
        let (backend, access) = session
            .pin
            .as_ref()
            .map_or((backend.unwrap_or(0), access), |pin| (pin.backend, Access::Pinned));
        let lane = Lane { backend, key: session.next_key.unwrap_or(session.key) };
        let commands = u32::from(!session.is_dedicated());
        session.sent += u64::from(commands);
        match &mut self.turn.proxy.batch.request {
            Some(run) if (run.lane, run.access) == (lane, access) => run.commands += commands,
            _ => {
                self.flush();
                self.turn.proxy.batch.request = Some(Request { lane, access, commands });
            }
        }
        self.turn.proxy.batch.bytes.extend_from_slice(command);
    }

    #[inline]
    fn flush(&mut self) {
        let Some(request) = self.turn.proxy.batch.request.take() else { return };
        let (now, client, mut bytes) =
            (self.turn.now, self.client, take(&mut self.turn.proxy.batch.bytes));
        self.turn.route(|router, ports| router.request(now, client, request, &bytes, ports));
        bytes.clear();
        bytes.shrink_to(LARGEST_SHARED);
        self.turn.proxy.batch.bytes = bytes;
    }
}

pub(super) fn wire(command: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode::command(&mut bytes, command);
    bytes
}
