//! Carries out the router's actions on real connections.

use resplan_resp::io::{ConnId, Io};
use resplan_resp::{ByteQueue, Decoder, encode};

use super::hooks::{Outcome, Switch};
use super::identity::Identities;
use super::logins::Logins;
use super::session::{Exit, Session};
use super::{Network, Settings};
use crate::{ClientId, Failure, Lane, LinkId, Sink};

const NO_LINK: &str = "ERR proxy: all private links are in use, so the command was not sent";
pub(super) const LINK_LOST: &str =
    "ERR proxy: the backend link failed, and the command may or may not have run";

/// A connection to a backend.
#[derive(Default)]
pub(super) struct Backend {
    pub link: LinkId,
    pub key: usize,
    pub input: ByteQueue,
    pub decoder: Decoder,
    /// Replies that the handshake still awaits.
    pub handshake: usize,
    /// Commands that must not run unless the handshake succeeds.
    pub backlog: Vec<u8>,
    pub logins: Logins,
    /// The client to which the link is dedicated.
    pub relay_to: Option<ClientId>,
}

/// The state that the router's actions touch. A client's id is its connection's.
#[derive(Default)]
pub(super) struct Tables {
    pub settings: Settings,
    pub sessions: Vec<Option<Session>>,
    /// By connection.
    pub backends: Vec<Option<Backend>>,
    /// By link.
    pub conns: Vec<ConnId>,
    pub identities: Identities,
    /// Clients to look at once the router has returned.
    pub attention: Vec<ClientId>,
    pub switches: Vec<Switch>,
    /// The error for the commands of the link that is failing, if there is more to say.
    pub link_error: Option<String>,
    pub slow_readers: u64,
}

impl Tables {
    #[inline]
    pub fn session(&mut self, client: ClientId) -> &mut Session {
        self.sessions[client].as_mut().expect("the client is connected")
    }

    pub fn backend(&mut self, conn: ConnId) -> Option<&mut Backend> {
        self.backends.get_mut(conn)?.as_mut()
    }

    pub fn expel(&mut self, client: ClientId, exit: Exit) {
        self.session(client).exit.get_or_insert(exit);
        self.attention.push(client);
    }

    /// Expels a client that has let more than the limit pile up, and says whether it did.
    #[inline]
    pub fn expel_if_over(&mut self, client: ClientId, backlog: usize) -> bool {
        let is_over = backlog > self.settings.max_backlog;
        if is_over && self.session(client).exit.is_none() {
            self.slow_readers += 1;
            self.expel(client, Exit::AtOnce);
        }
        is_over
    }
}

/// Puts a value in a table that is indexed by small ids.
pub(super) fn place<T: Default>(table: &mut Vec<T>, id: usize, value: T) {
    table.resize_with(table.len().max(id + 1), T::default);
    table[id] = value;
}

pub(super) struct Ports<'a, N> {
    pub tables: &'a mut Tables,
    pub network: &'a mut N,
}

impl<N: Network> Ports<'_, N> {
    /// A command with a hook is always a run of its own.
    #[inline]
    fn deliver(&mut self, client: ClientId, commands: u32, outcome: Outcome<'_>) {
        let io = self.network.io();
        if self.tables.expel_if_over(client, io.unsent(client)) {
            return;
        }
        let Tables { sessions, identities, attention, switches, .. } = self.tables;
        let session = sessions[client].as_mut().expect("the client is connected");
        if let Some((_, hook)) =
            session.hooks.pop_front_if(|(number, _)| *number == session.answered)
        {
            switches.extend(hook.apply(outcome, session, identities, io.output(client)));
        } else {
            io.output(client).extend_from_slice(outcome.reply);
            session.note_replies(commands, outcome.reply.len());
        }
        session.answered += u64::from(commands);
        if session.needs_attention() {
            attention.push(client);
        }
    }
}

impl<N: Network> Sink<[u8], [u8]> for Ports<'_, N> {
    fn dial(&mut self, link: LinkId, lane: Lane) {
        let conn = self.network.dial(lane.backend);
        let handshake =
            self.tables.identities.get(lane.key).handshake(self.network.io().output(conn));
        place(&mut self.tables.conns, link, conn);
        place(
            &mut self.tables.backends,
            conn,
            Some(Backend { link, key: lane.key, handshake, ..Backend::default() }),
        );
    }

    #[inline]
    fn send(&mut self, link: LinkId, client: ClientId, commands: u32, payload: &[u8]) {
        // A client that logs in has nothing else pending.
        let hooks = &self.tables.session(client).hooks;
        let is_login = hooks.front().is_some_and(|(_, hook)| hook.is_login());
        let (conn, io) = (self.tables.conns[link], self.network.io());
        let backend = self.tables.backend(conn).expect("the link is open");
        let out = if backend.handshake > 0 { &mut backend.backlog } else { io.output(conn) };
        out.extend_from_slice(payload);
        backend.logins.sent(commands, is_login, out);
        if commands == 0 {
            backend.relay_to = Some(client);
            // No window holds back a dedicated client, since its replies are not counted.
            let queued = backend.backlog.len() + io.unsent(conn);
            self.tables.expel_if_over(client, queued - payload.len());
        }
    }

    fn close(&mut self, link: LinkId) {
        let conn = self.tables.conns[link];
        self.tables.backends[conn] = None;
        self.network.io().finish(conn);
    }

    #[inline]
    fn reply(&mut self, client: ClientId, commands: u32, reply: &[u8]) {
        self.deliver(client, commands, Outcome { reply, failed: false });
    }

    fn fail(&mut self, client: ClientId, commands: u32, failure: Failure) {
        let message = match failure {
            Failure::NoLink => NO_LINK,
            Failure::LinkLost => self.tables.link_error.as_deref().unwrap_or(LINK_LOST),
        };
        let mut reply = Vec::new();
        encode::error(&mut reply, message);
        self.deliver(
            client,
            commands,
            Outcome { reply: &reply.repeat(commands as usize), failed: true },
        );
    }

    fn disconnect(&mut self, client: ClientId) {
        self.tables.expel(client, Exit::AfterOutput);
    }
}
