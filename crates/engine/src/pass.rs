//! One turn of a process's loop: each step moves its clock by the step's price.

use resplan_model::{Failure, Link, NEVER, Processor};
use resplan_scenario::Transport;

use crate::inbox::{Happening, Notice};
use crate::network::{Host, Network};
use crate::pipe::Parcel;
use crate::socket::{Path, Socket, SocketId, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writer {
    Client,
    Proxy,
    Server,
}

pub(crate) struct Pass<'a> {
    pub net: &'a mut Network,
    pub cpu: &'a mut Processor,
    pub host: usize,
    pub clock: u64,
}

impl Pass<'_> {
    #[inline]
    pub fn writer(&self) -> Writer {
        let proxies = &self.net.topology.proxies;
        match self.host {
            host if host < proxies.start => Writer::Server,
            host if host < proxies.end => Writer::Proxy,
            _ => Writer::Client,
        }
    }

    #[inline]
    pub fn host(&mut self) -> &mut Host {
        &mut self.net.hosts[self.host]
    }

    #[inline]
    pub fn socket(&mut self, id: SocketId) -> &mut Socket {
        &mut self.net.sockets[id]
    }

    #[inline]
    pub fn is_open(&mut self, id: SocketId) -> bool {
        self.net.sockets.get(id).is_some()
    }

    /// Takes in what had happened by `polled`, up to the next thing that the process must handle.
    #[inline(always)]
    pub fn next_notice(&mut self, polled: u64) -> Option<(SocketId, Notice)> {
        loop {
            let host = &mut self.net.hosts[self.host];
            let event = host.inbox.take_due(polled)?;
            let Some(socket) = self.net.sockets.get(event.socket) else { continue };
            match event.what {
                Happening::Bytes(bytes) => socket.inbound.readable += bytes,
                Happening::Ended(why) => socket.ended = socket.ended.or(Some(why)),
                Happening::Room => {
                    socket.is_pacing = false;
                    // As in Redis, output that had to wait goes out ahead of this pass's own.
                    self.write(event.socket, self.writer());
                    continue;
                }
                Happening::Notice(notice) => return Some((event.socket, notice)),
            }
            host.mark_ready(event.socket, socket);
        }
    }

    /// The next of the sockets that were ready when the pass began; `None` if it has closed since.
    #[inline(always)]
    pub fn next_ready(&mut self) -> Option<SocketId> {
        let id = self.host().ready.pop_front()?;
        self.net.sockets.get(id)?.is_ready = false;
        Some(id)
    }

    /// Reads once. A connection that has ended is closed, and its error says why.
    #[inline(always)]
    pub fn read(&mut self, id: SocketId) -> Result<(), Failure> {
        let net = &mut *self.net;
        let (socket, peer) = net.sockets.ends(id);
        let pipe = &mut socket.inbound;
        let size = pipe.front(&net.depot).map_or(0, |(_, size)| size);
        let bytes = self.cpu.read_limit(size).min(pipe.readable.into());
        pipe.readable -= bytes as u32;
        pipe.in_transit -= bytes as u32;
        pipe.buffered += bytes;
        let transport = net.links[usize::from(socket.path.link)].transport;
        self.cpu.read(&mut self.clock, transport, bytes, &mut socket.debt);
        socket.last_active = self.clock;
        if let (0, Some(why)) = (bytes, socket.ended) {
            self.close(id, Failure::Connection);
            return Err(why);
        }
        net.hosts[self.host].mark_ready(id, socket);
        if peer.awaits_room {
            peer.awaits_room = false;
            self.tell_peer(id, Happening::Room);
        }
        Ok(())
    }

    /// Takes up to `most` complete commands or replies from what has been read.
    #[inline(always)]
    pub fn take(&mut self, id: SocketId, most: u32) -> Option<Parcel> {
        self.net.sockets.get(id)?.inbound.take(&mut self.net.depot, most)
    }

    /// The parcel that the next of the bytes read belong to.
    #[inline(always)]
    pub fn peek(&mut self, id: SocketId) -> Option<&Parcel> {
        let pipe = &self.net.sockets.get(id)?.inbound;
        pipe.front(&self.net.depot).filter(|_| pipe.buffered > 0).map(|(parcel, _)| parcel)
    }

    /// Pays for parsing and encoding `count` commands.
    #[inline(always)]
    pub fn parse(&mut self, id: SocketId, count: u32) {
        self.cpu.commands(&mut self.clock, count, &mut self.net.sockets[id].debt);
    }

    /// Queues a parcel for the end of the pass, and returns the socket's unsent bytes.
    #[inline(always)]
    pub fn send(&mut self, id: SocketId, parcel: Parcel, size: u32) -> u64 {
        let (socket, peer) = self.net.sockets.ends(id);
        let host = &mut self.net.hosts[self.host];
        host.unsent += peer.inbound.push(&mut self.net.depot, parcel, size);
        host.mark_dirty(id, socket);
        peer.inbound.unsent
    }

    /// Writes once to each socket that has output; a server begins with the one queued last.
    ///
    /// What a write costs depends on whether its reader sleeps. If that is not known yet, it stops
    /// so that the reader can catch up, and must be called again.
    #[inline]
    pub fn flush(&mut self, writer: Writer) {
        let (resumed, is_server) = (self.clock, writer == Writer::Server);
        let was_writing = std::mem::take(&mut self.host().is_writing);
        loop {
            let dirty = &self.net.hosts[self.host].dirty;
            let Some(&id) = (if is_server { dirty.back() } else { dirty.front() }) else { return };
            if !(was_writing && self.clock == resumed) && self.may_have_fallen_asleep(id) {
                self.host().is_writing = true;
                return;
            }
            let dirty = &mut self.host().dirty;
            _ = if is_server { dirty.pop_back() } else { dirty.pop_front() };
            if let Some(socket) = self.net.sockets.get(id) {
                socket.is_dirty = false;
                self.write(id, writer);
            }
        }
    }

    /// Whether the socket's reader, on this machine, is so far behind that it may be deep asleep.
    #[inline]
    fn may_have_fallen_asleep(&mut self, id: SocketId) -> bool {
        let (socket, peer) = self.net.sockets.ends(id);
        let reader = &self.net.hosts[peer.host as usize];
        self.net.links[usize::from(socket.path.link)].is_loopback
            && reader.partner != Some(self.host)
            && self.cpu.may_signal(self.clock.saturating_sub(reader.due))
    }

    #[inline]
    fn write(&mut self, id: SocketId, writer: Writer) {
        let net = &mut *self.net;
        let (socket, peer) = net.sockets.ends(id);
        let (pipe, link) = (&mut peer.inbound, &mut net.links[usize::from(socket.path.link)]);
        if socket.is_pacing || socket.state != State::Open {
            return;
        }
        let is_server = writer == Writer::Server;
        let room = Link::SOCKET_BUFFER - pipe.in_transit;
        let turn = link.turn(pipe.unsent, is_server, || pipe.next_to_write(&net.depot));
        let bytes = turn.min(room.into());
        socket.awaits_room = bytes < pipe.unsent && bytes == u64::from(room);
        if bytes == 0 {
            return;
        }

        let began = self.clock;
        let leaves = self.cpu.write(&mut self.clock, link.transport, bytes, &mut socket.debt);
        socket.last_active = self.clock;
        let (receiver, shard) = (peer.host as usize, socket.path.shard.into());
        let (left, arrives) = if link.has_bandwidth() {
            let [from, to] = net.hosts.get_disjoint_mut([self.host, receiver]).expect("two hosts");
            let transit = link.carry(leaves, shard, bytes, &mut from.interface, &mut to.interface);
            (transit.left, transit.arrives)
        } else {
            (0, link.arrival(leaves, shard))
        };
        let is_lost = arrives == NEVER || socket.is_severed;
        let arrives = if is_lost { leaves } else { arrives.max(pipe.last_arrival) };
        pipe.last_arrival = arrives;
        pipe.write(&mut net.depot, bytes as u32, (leaves, arrives), |parcel| match writer {
            Writer::Client => parcel.sent = began,
            Writer::Proxy => parcel.in_proxy += leaves.saturating_sub(parcel.moved),
            Writer::Server => parcel.in_server += leaves.saturating_sub(parcel.moved),
        });
        net.hosts[self.host].unsent -= bytes;

        let (is_loopback, give_up) = (link.is_loopback, link.give_up);
        if pipe.unsent > 0 && !socket.awaits_room {
            socket.is_pacing = true;
            net.post_timer(left.max(self.clock), id, Happening::Room);
        }
        if is_lost {
            net.sever(id);
            let fails = leaves.saturating_add(give_up);
            net.post_timer(fails, id, Happening::Ended(Failure::Connection));
        } else if let Some(peer) = net.sockets.peer(id) {
            let sleeper = &net.hosts[receiver];
            if is_loopback && sleeper.due > arrives && sleeper.partner != Some(self.host) {
                let depth = self.cpu.sleep_depth(arrives.saturating_sub(sleeper.free_at));
                self.cpu.signal(&mut self.clock, depth);
            }
            net.post(arrives, peer, Happening::Bytes(bytes as u32));
        }
    }

    /// Pays for a write that carries no parcel.
    pub fn pay_for_write(&mut self, id: SocketId, bytes: u64) {
        let transport = self.net.link(id).transport;
        self.cpu.write(&mut self.clock, transport, bytes, &mut self.net.sockets[id].debt);
    }

    pub fn dial(&mut self, to: usize, path: Path, token: u32) -> SocketId {
        let transport = self.net.links[usize::from(path.link)].transport;
        let leaves = self.cpu.dial(&mut self.clock, transport);
        let id = self.net.connect(leaves, self.host, to, path);
        let now = self.clock;
        let socket = self.socket(id);
        (socket.token, socket.last_active) = (token, now);
        self.count_connections(1);
        id
    }

    /// A dial has succeeded, so what was sent meanwhile can go.
    pub fn connected(&mut self, id: SocketId) {
        let socket = &mut self.net.sockets[id];
        socket.state = State::Open;
        self.net.hosts[self.host].mark_dirty(id, socket);
    }

    pub fn accept(&mut self, id: SocketId) {
        let transport = self.net.link(id).transport;
        self.cpu.accept(&mut self.clock, transport);
        if transport == Transport::Tls {
            self.tell_peer(id, Happening::Notice(Notice::Connected));
        }
        let socket = &mut self.net.sockets[id];
        (socket.state, socket.last_active) = (State::Open, self.clock);
        self.net.hosts[self.host].mark_ready(id, socket);
        self.count_connections(1);
    }

    /// Closes a socket, unless it is closed already. The peer learns `why`.
    pub fn close(&mut self, id: SocketId, why: Failure) {
        if !self.is_open(id) {
            return;
        }
        let (socket, peer) = self.net.sockets.ends(id);
        self.net.hosts[self.host].unsent -= peer.inbound.unsent;
        if socket.state != State::Backlogged {
            self.count_connections(-1);
        }
        self.net.disconnect(self.clock, id, why);
    }

    /// The process dies. If `silent`, so does its kernel, and no peer is told.
    pub fn close_all(&mut self, silent: bool) {
        for id in self.net.sockets.select(|socket| socket.host as usize == self.host) {
            if silent {
                self.net.sever(id);
            }
            self.close(id, Failure::Connection);
        }
    }

    /// Lets other hosts run, and keeps the core if it `has_more` to do.
    #[inline(always)]
    pub fn finish(self, has_more: bool) {
        let host = &mut self.net.hosts[self.host];
        let is_idle = !has_more && host.ready.is_empty();
        let work = if is_idle { host.deadline.min(host.inbox.next_time()) } else { 0 };
        (host.free_at, host.is_displaced) = (self.clock, false);
        let mut due = work.max(self.clock);
        if let Some(partner) = host.partner {
            // A partner that is waiting gets the core as soon as the pass is over.
            self.net.keep_waiting(partner, self.clock + u64::from(has_more));
            due = due.max(self.clock + u64::from(self.net.hosts[partner].due == self.clock));
        }
        self.net.hosts[self.host].due = due;
        self.net.agenda.set(self.host, due);
    }

    fn tell_peer(&mut self, id: SocketId, what: Happening) {
        if let Some(peer) = self.net.sockets.peer(id) {
            let at = self.net.arrival(id, self.clock);
            self.net.post_timer(at, peer, what);
        }
    }

    fn count_connections(&mut self, change: i32) {
        let host = &mut self.net.hosts[self.host];
        host.connections = host.connections.strict_add_signed(change);
        self.cpu.set_connections(host.connections);
    }
}

impl Host {
    #[inline(always)]
    fn mark_ready(&mut self, id: SocketId, socket: &mut Socket) {
        let has_news = socket.inbound.readable > 0 || socket.ended.is_some();
        if has_news && !socket.is_ready && socket.state != State::Backlogged {
            socket.is_ready = true;
            self.ready.push_back(id);
        }
    }

    #[inline(always)]
    fn mark_dirty(&mut self, id: SocketId, socket: &mut Socket) {
        if !std::mem::replace(&mut socket.is_dirty, true) {
            self.dirty.push_back(id);
        }
    }
}
