//! The proxy for real RESP: the router between a set of client connections and their backends.

mod hooks;
mod identity;
mod info;
mod logins;
mod ports;
mod replies;
mod requests;
mod session;
mod session_commands;

use std::collections::VecDeque;
use std::num::{NonZeroU16, NonZeroUsize};

use resplan_resp::io::{ConnId, Io};

use crate::{ClientId, Config, Mode, Router};
use hooks::Switch;
use ports::{LINK_LOST, Ports, Tables, place};
use requests::Batch;
use session::{Exit, Session};

/// Far above any backend's, so that a client's id never names a link by accident.
const FIRST_CLIENT_ID: u64 = 1 << 40;
/// How long a client that has closed its side is kept without getting a reply.
const LINGER: u64 = 1_000_000_000;

/// The proxy's connections, and the means to open more.
pub trait Network {
    fn io(&mut self) -> &mut impl Io;
    /// Starts a connection to a backend. Its output may be written at once.
    fn dial(&mut self, backend: usize) -> ConnId;
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub router: Config,
    /// The most commands that one client has in flight.
    pub window: u64,
    /// Bytes that may pile up for one client before it is disconnected.
    pub max_backlog: usize,
}

impl Settings {
    pub const MAX_PRIVATE: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
    pub const MAX_BACKLOG_MIB: NonZeroU16 = NonZeroU16::new(128).unwrap();
}

impl Default for Settings {
    fn default() -> Self {
        let router = Config {
            max_private: Some(Self::MAX_PRIVATE.get()),
            idle_timeout: Some(1_000_000_000),
            ..Config::default()
        };
        Self { router, window: 1024, max_backlog: usize::from(Self::MAX_BACKLOG_MIB.get()) << 20 }
    }
}

/// Running totals of what the proxy has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub commands: u64,
    pub replies: u64,
}

/// A client that has closed its side, and how far it had got.
struct Lingering {
    until: u64,
    client: ClientId,
    id: u64,
    answered: u64,
}

/// A connection-sharing proxy. Times are nanoseconds.
pub struct Proxy {
    router: Router<[u8], [u8]>,
    tables: Tables,
    batch: Batch,
    draining: bool,
    lingering: VecDeque<Lingering>,
    connections: u64,
    traffic: Traffic,
}

/// The proxy at one moment, with its network at hand.
struct Turn<'a, N> {
    proxy: &'a mut Proxy,
    network: &'a mut N,
    now: u64,
}

impl Proxy {
    pub fn new(settings: Settings) -> Self {
        Self {
            router: Router::new(settings.router.clone()),
            tables: Tables { settings, ..Tables::default() },
            batch: Batch::default(),
            draining: false,
            lingering: VecDeque::new(),
            connections: 0,
            traffic: Traffic::default(),
        }
    }

    pub fn traffic(&self) -> Traffic {
        self.traffic
    }

    /// A client connected.
    pub fn open(&mut self, conn: ConnId, peer: String) {
        let key = self.tables.identities.acquire_anonymous();
        place(
            &mut self.tables.sessions,
            conn,
            Some(Session::new(FIRST_CLIENT_ID + self.connections, peer, key)),
        );
        self.connections += 1;
    }

    /// Takes bytes that were read from a client or a backend. Call [`Self::process`] next.
    #[inline]
    pub fn buffer(&mut self, conn: ConnId, bytes: &[u8]) {
        match self.tables.backend(conn) {
            Some(backend) => backend.input.push(bytes),
            None => self.tables.session(conn).reader.push(bytes),
        }
    }

    /// Acts on what a connection has buffered: after a read, or when its output has drained.
    pub fn process(&mut self, now: u64, conn: ConnId, network: &mut impl Network) {
        self.turn(now, network, |turn| match turn.proxy.tables.backend(conn) {
            Some(_) => turn.read_replies(conn),
            None => turn.read_requests(conn),
        });
    }

    /// A peer will send no more. A client still gets its replies, unless it would block for them.
    pub fn ended(&mut self, now: u64, conn: ConnId, network: &mut impl Network) {
        if self.tables.backend(conn).is_some() {
            return self.failed(now, conn, "closed by the backend", network);
        }
        self.tables.session(conn).ended = true;
        self.linger(now, conn);
        self.process(now, conn, network);
    }

    /// A connection is gone.
    pub fn failed(&mut self, now: u64, conn: ConnId, cause: &str, network: &mut impl Network) {
        self.turn(now, network, |turn| match turn.proxy.tables.backend(conn) {
            Some(_) => turn.fail_link(conn, format!("{LINK_LOST}: {cause}")),
            None => turn.proxy.tables.expel(conn, Exit::AtOnce),
        });
    }

    /// When to call [`Self::handle_timeout`].
    pub fn deadline(&self) -> Option<u64> {
        self.lingering
            .front()
            .map(|client| client.until)
            .into_iter()
            .chain(self.router.deadline())
            .min()
    }

    pub fn handle_timeout(&mut self, now: u64, network: &mut impl Network) {
        if self.deadline().is_none_or(|deadline| deadline > now) {
            return;
        }
        while let Some(Lingering { client, id, answered, .. }) =
            self.lingering.pop_front_if(|client| client.until <= now)
        {
            match self.tables.sessions[client].as_ref().filter(|session| session.id == id) {
                Some(session) if session.answered == answered => {
                    self.tables.expel(client, Exit::AfterOutput)
                }
                Some(_) => self.linger(now, client),
                None => {}
            }
        }
        self.turn(now, network, |turn| {
            turn.route(|router, ports| router.handle_timeout(now, ports))
        });
    }

    fn linger(&mut self, now: u64, client: ClientId) {
        let &mut Session { id, answered, .. } = self.tables.session(client);
        self.lingering.push_back(Lingering { until: now + LINGER, client, id, answered });
    }

    /// The mode in force.
    fn mode(&self) -> Mode {
        if self.draining { Mode::Private } else { self.tables.settings.router.mode }
    }

    #[inline]
    fn turn<N: Network>(&mut self, now: u64, network: &mut N, act: impl FnOnce(&mut Turn<'_, N>)) {
        let mut turn = Turn { proxy: self, network, now };
        act(&mut turn);
        turn.settle();
    }
}

impl<N: Network> Turn<'_, N> {
    #[inline]
    fn route(&mut self, act: impl FnOnce(&mut Router<[u8], [u8]>, &mut Ports<'_, N>)) {
        act(
            &mut self.proxy.router,
            &mut Ports { tables: &mut self.proxy.tables, network: self.network },
        );
    }

    /// Does what could not be done from inside the router, until nothing is left.
    fn settle(&mut self) {
        loop {
            let tables = &mut self.proxy.tables;
            if !tables.switches.is_empty() {
                std::mem::take(&mut tables.switches)
                    .into_iter()
                    .for_each(|switch| self.switch(switch));
            } else if let Some(client) = tables.attention.pop() {
                match tables.sessions[client].as_ref().map(|session| session.exit) {
                    Some(Some(exit)) => self.remove(client, exit),
                    Some(None) => self.read_requests(client),
                    None => {}
                }
            } else if let Some(key) = tables.identities.evict() {
                self.close_links(key);
            } else {
                return;
            }
        }
    }

    fn switch(&mut self, switch: Switch) {
        match switch {
            Switch::Mode(mode) => self.proxy.tables.settings.router.mode = mode,
            Switch::Drain(draining) => self.proxy.draining = draining,
        }
        let (now, mode) = (self.now, self.proxy.mode());
        self.route(|router, ports| router.set_mode(now, mode, ports));
    }

    fn remove(&mut self, client: ClientId, exit: Exit) {
        let now = self.now;
        self.route(|router, ports| router.client_left(now, client, ports));
        let tables = &mut self.proxy.tables;
        let session = tables.sessions[client].take().expect("the client is connected");
        session
            .next_key
            .into_iter()
            .chain([session.key])
            .for_each(|key| tables.identities.release(key));
        match exit {
            Exit::AfterOutput => self.network.io().finish(client),
            Exit::AtOnce => self.network.io().close(client),
        }
    }

    /// Closes the links of an identity that no client holds.
    fn close_links(&mut self, key: usize) {
        for conn in 0..self.proxy.tables.backends.len() {
            if self.proxy.tables.backend(conn).is_some_and(|backend| backend.key == key) {
                self.fail_link(conn, LINK_LOST.into());
            }
        }
    }
}
