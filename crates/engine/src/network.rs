//! The hosts, and everything that lies between their processes.

use std::collections::VecDeque;

use resplan_model::{Failure, Fault, Interface, Link, NEVER, Topology};
use resplan_scenario::{Scenario, Transport};

use crate::agenda::Agenda;
use crate::inbox::{Event, Happening, Inbox, Notice};
use crate::pipe::Depot;
use crate::socket::{Path, SocketId, Sockets};

/// What the kernel keeps for one process.
#[derive(Default)]
pub(crate) struct Host {
    pub inbox: Inbox,
    pub ready: VecDeque<SocketId>,
    pub dirty: VecDeque<SocketId>,
    /// It is between two of the writes that end a pass.
    pub is_writing: bool,
    /// When its process next has something of its own to do.
    pub deadline: u64,
    /// When it next runs; zero while it is running.
    pub due: u64,
    /// When its core is next free.
    pub free_at: u64,
    /// Something else has had its core since it last ran.
    pub is_displaced: bool,
    /// The host whose core it shares.
    pub partner: Option<usize>,
    pub connections: u32,
    pub unsent: u64,
    pub interface: Interface,
    /// It takes no connection before then: it refuses them, or if silent does not answer.
    pub down_until: u64,
    pub is_silent: bool,
}

pub(crate) struct Network {
    pub topology: Topology,
    pub hosts: Vec<Host>,
    pub links: Vec<Link>,
    pub sockets: Sockets,
    pub depot: Depot,
    pub agenda: Agenda,
}

impl Network {
    pub fn new(scenario: &Scenario, faults: &[(u64, Fault)]) -> Self {
        let topology = Topology::new(scenario, faults);
        let mut hosts: Vec<Host> = Vec::new();
        hosts.resize_with(topology.hosts, || Host { due: NEVER, ..Host::default() });
        for (shard, proxy) in topology.partners() {
            hosts[shard].partner = Some(proxy);
            hosts[proxy].partner = Some(shard);
        }
        Self {
            agenda: Agenda::new(hosts.len()),
            topology,
            hosts,
            links: Link::all(scenario),
            sockets: Sockets::default(),
            depot: Depot::new(),
        }
    }

    /// Has a host run at `at`, or when its core is free, unless it is to run sooner.
    #[inline]
    pub fn summon(&mut self, index: usize, at: u64) {
        let host = &mut self.hosts[index];
        let due = at.max(host.free_at);
        if due < host.due {
            host.due = due;
            self.agenda.set(index, due);
        }
    }

    /// Takes a host's core from it, and from its partner, for `length`.
    pub fn occupy(&mut self, index: usize, now: u64, length: u64) {
        let until = self.hosts[index].free_at.max(now).saturating_add(length);
        for index in [Some(index), self.hosts[index].partner].into_iter().flatten() {
            self.keep_waiting(index, until);
        }
    }

    pub fn keep_waiting(&mut self, index: usize, until: u64) {
        let host = &mut self.hosts[index];
        (host.free_at, host.is_displaced) = (until, true);
        host.due = host.due.max(until);
        self.agenda.set(index, host.due);
    }

    #[inline(always)]
    pub fn post(&mut self, at: u64, socket: SocketId, what: Happening) {
        let host = self.sockets[socket].host as usize;
        self.hosts[host].inbox.post(Event { at, socket, what });
        self.summon(host, at);
    }

    pub fn post_timer(&mut self, at: u64, socket: SocketId, what: Happening) {
        let host = self.sockets[socket].host as usize;
        self.hosts[host].inbox.post_timer(at, socket, what);
        self.summon(host, at);
    }

    #[inline]
    pub fn link(&mut self, socket: SocketId) -> &mut Link {
        &mut self.links[usize::from(self.sockets[socket].path.link)]
    }

    /// When a packet that leaves `from` at `now` arrives, behind those before it.
    pub fn arrival(&mut self, from: SocketId, now: u64) -> u64 {
        let (socket, peer) = self.sockets.ends(from);
        if socket.is_severed {
            return NEVER;
        }
        let link = &mut self.links[usize::from(socket.path.link)];
        link.arrival(now, socket.path.shard.into()).max(peer.inbound.last_arrival)
    }

    /// Sends the first packet of a connection, and returns the dialler's end.
    pub fn connect(&mut self, now: u64, from: usize, to: usize, path: Path) -> SocketId {
        let near = self.sockets.connect(from, to, path);
        let far = self.sockets.peer(near).expect("both ends are new");
        let &Host { down_until, is_silent, .. } = &self.hosts[to];
        let (link, shard) = (&mut self.links[usize::from(path.link)], path.shard.into());
        let (answered, confirmed) = match link.handshake(now, shard, down_until, is_silent) {
            Ok(times) => times,
            Err(fails) => {
                self.sockets.close(far, &mut self.depot);
                self.post_timer(fails, near, Happening::Ended(Failure::Connection));
                return near;
            }
        };
        // The kernel completes a plain handshake by itself, however busy the process is.
        if link.transport != Transport::Tls {
            self.post(answered, near, Happening::Notice(Notice::Connected));
        }
        self.sockets[far].inbound.last_arrival = confirmed;
        self.post(confirmed, far, Happening::Notice(Notice::Incoming));
        near
    }

    /// Closes one end, and lets the other know why.
    pub fn disconnect(&mut self, now: u64, socket: SocketId, why: Failure) {
        if let Some(peer) = self.sockets.peer(socket) {
            match self.arrival(socket, now) {
                NEVER => self.post_timer(now + Link::KEEPALIVE, peer, Happening::Ended(why)),
                at => self.post(at, peer, Happening::Ended(why)),
            }
        }
        self.sockets.close(socket, &mut self.depot);
    }

    /// From now on the connection loses every packet, and neither end is told.
    pub fn sever(&mut self, socket: SocketId) {
        let (near, far) = self.sockets.ends(socket);
        (near.is_severed, far.is_severed) = (true, true);
    }
}
