//! The kernel's side of a connection: what reads and writes cost, and when their bytes arrive.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::task::Waker;

use resplan_model::{Link, NEVER};
use slab::Slab;
use turmoil::net::TcpStream;

use super::agenda::News;
use super::frames::Frames;
use super::kernel::Kernel;
use super::script::{Job, Ticket};

/// One end of a connection. It never names another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SocketId {
    key: u32,
    serial: u32,
    is_dialler: bool,
}

impl SocketId {
    pub fn peer(self) -> Self {
        Self { is_dialler: !self.is_dialler, ..self }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum State {
    Dialling,
    /// Not yet accepted.
    #[default]
    Backlogged,
    Open,
    Closed,
}

#[derive(Default)]
pub(super) struct Socket {
    pub host: usize,
    pub link: usize,
    pub shard: u32,
    pub state: State,
    /// It outlives the socket, so that turmoil tells the peer nothing before its time.
    pub stream: Option<TcpStream>,
    pub reader: Option<Waker>,
    pub writer: Option<Waker>,
    pub inbound: Frames,
    /// Bytes that have arrived and have not been read.
    pub readable: u64,
    /// The turmoil tick during which the newest readable bytes were written.
    pub newest_tick: u64,
    /// When the last of what the peer has sent arrives.
    pub last_arrival: u64,
    /// When the newest readable bytes arrived, and how long they had travelled.
    pub latest: (u64, u64),
    pub has_ended: bool,
    /// Its last write filled the peer's window.
    pub awaits_room: bool,
    /// Its last write was cut short, and it takes no other before [`News::Room`].
    pub is_pacing: bool,
    /// Every packet that it sends is lost.
    pub is_severed: bool,
    pub last_active: u64,
    /// Work that helper threads must do before its next write leaves.
    pub debt: f32,
    /// At a server: output that its loop holds.
    pub unsent: u64,
    /// At a server: when the bytes of the commands still to run arrived.
    pub arrivals: VecDeque<(u64, u64)>,
    /// At a client: the jobs that await replies.
    pub jobs: VecDeque<Job>,
    /// Tickets to stamp with its next write.
    pub leaving: Vec<Rc<Ticket>>,
}

impl Socket {
    /// When the next command, of `size` bytes, had arrived whole.
    pub fn take_arrival(&mut self, mut size: u64) -> u64 {
        while let Some((_, count)) = self.arrivals.pop_front_if(|(_, count)| *count < size) {
            size -= count;
        }
        let (at, count) = self.arrivals.front_mut().expect("the command has arrived");
        *count -= size;
        *at
    }
}

#[derive(Default)]
pub(super) struct Sockets {
    connections: Slab<(u32, [Socket; 2])>,
    serial: u32,
}

impl Sockets {
    pub fn connections(&self) -> usize {
        self.connections.len()
    }

    /// Returns the dialler's end.
    pub fn insert(&mut self, dialler: Socket, acceptor: Socket) -> SocketId {
        self.serial += 1;
        let key = self.connections.insert((self.serial, [acceptor, dialler]));
        SocketId { key: key as u32, serial: self.serial, is_dialler: true }
    }

    /// Forgets a connection if both of its ends have closed.
    pub fn release(&mut self, id: SocketId) {
        if self.open(id).is_none() && self.open(id.peer()).is_none() {
            self.connections.remove(id.key as usize);
        }
    }

    /// `None` once that end has closed.
    pub fn open(&mut self, id: SocketId) -> Option<&mut Socket> {
        let (serial, ends) = self.connections.get_mut(id.key as usize)?;
        let socket = &mut ends[usize::from(id.is_dialler)];
        (*serial == id.serial && socket.state != State::Closed).then_some(socket)
    }

    /// A socket and its peer.
    pub fn ends(&mut self, id: SocketId) -> (&mut Socket, &mut Socket) {
        let [acceptor, dialler] = &mut self.connections[id.key as usize].1;
        if id.is_dialler { (dialler, acceptor) } else { (acceptor, dialler) }
    }

    /// The open sockets that pass a test.
    pub fn select(&self, test: impl Fn(&Socket) -> bool) -> Vec<SocketId> {
        let ids = self.connections.iter().flat_map(|(key, &(serial, _))| {
            [false, true].map(|is_dialler| SocketId { key: key as u32, serial, is_dialler })
        });
        ids.filter(|id| self[*id].state != State::Closed && test(&self[*id])).collect()
    }

    /// From now on the connection loses every packet, and neither end is told.
    pub fn sever(&mut self, id: SocketId) {
        let (socket, peer) = self.ends(id);
        (socket.is_severed, peer.is_severed) = (true, true);
    }
}

impl Index<SocketId> for Sockets {
    type Output = Socket;

    fn index(&self, id: SocketId) -> &Socket {
        &self.connections[id.key as usize].1[usize::from(id.is_dialler)]
    }
}

impl IndexMut<SocketId> for Sockets {
    fn index_mut(&mut self, id: SocketId) -> &mut Socket {
        self.ends(id).0
    }
}

impl Kernel {
    /// Tells a socket its news, and wakes whoever waits for that.
    pub fn announce(&mut self, id: SocketId, news: News) {
        let Some(socket) = self.sockets.open(id) else { return };
        let index = socket.host;
        let waker = match news {
            News::Bytes { count, left, tick } => {
                socket.latest = (self.now, self.now - left);
                (socket.readable, socket.newest_tick) = (socket.readable + count, tick);
                if index < self.topology.proxies.start {
                    socket.arrivals.push_back((self.now, count));
                }
                socket.reader.take()
            }
            News::Room => {
                socket.is_pacing = false;
                socket.writer.take()
            }
            News::Ended => {
                socket.has_ended = true;
                socket.reader.take().or_else(|| socket.writer.take())
            }
            News::Connected => {
                socket.state = State::Open;
                socket.reader.take()
            }
            News::Incoming => {
                self.hosts[index].backlog.push_back(id);
                self.hosts[index].acceptor.take()
            }
        };
        if let Some(waker) = waker {
            waker.wake();
            if self.is_asleep(index) {
                self.agenda.summon(index, self.now);
            }
        }
    }

    /// Charges for one read into a buffer of `space` bytes, and returns how many it takes.
    pub fn read(&mut self, id: SocketId, space: usize) -> usize {
        let (socket, peer) = self.sockets.ends(id);
        let host = &mut self.hosts[socket.host];
        let limit = host.cpu.read_limit(socket.inbound.next_to_read());
        let bytes = socket.readable.min(limit).min(space as u64);
        socket.readable -= bytes;
        socket.inbound.read(bytes);
        host.cpu.read(&mut host.clock, self.links[socket.link].transport, bytes, &mut socket.debt);
        host.sample.reads += 1;
        socket.last_active = host.clock;
        if std::mem::take(&mut peer.awaits_room) {
            self.tell_peer(id, News::Room);
        }
        bytes as usize
    }

    /// Charges for one write of `output`, sends what the socket takes, and returns how much.
    pub fn write(&mut self, id: SocketId, output: &[u8]) -> usize {
        let (socket, peer) = self.sockets.ends(id);
        let (link, wanted) = (&self.links[socket.link], output.len() as u64);
        if socket.is_pacing {
            return 0;
        }
        peer.inbound.offer(output);
        let is_server = socket.host < self.topology.proxies.start;
        let room = u64::from(Link::SOCKET_BUFFER) - peer.inbound.in_transit();
        let bytes = link.turn(wanted, is_server, || peer.inbound.next_to_write()).min(room);
        socket.awaits_room = bytes < wanted && bytes == room;
        socket.is_pacing = bytes < wanted && !socket.awaits_room;
        let host = &mut self.hosts[socket.host];
        host.unsent -= std::mem::replace(&mut socket.unsent, wanted - bytes);
        host.unsent += socket.unsent;
        if bytes > 0 {
            self.send(id, &output[..bytes as usize]);
        }
        bytes as usize
    }

    fn send(&mut self, id: SocketId, bytes: &[u8]) {
        let (socket, peer) = self.sockets.ends(id);
        let (link, count) = (&mut self.links[socket.link], bytes.len() as u64);
        let [from, to] = self.hosts.get_disjoint_mut([socket.host, peer.host]).expect("two hosts");
        let leaves = from.cpu.write(&mut from.clock, link.transport, count, &mut socket.debt);
        let (left, arrives) = if link.has_bandwidth() {
            let transit =
                link.carry(leaves, socket.shard, count, &mut from.interface, &mut to.interface);
            (transit.left, transit.arrives)
        } else {
            (0, link.arrival(leaves, socket.shard))
        };
        socket.last_active = from.clock;
        peer.inbound.write(count);
        if socket.is_pacing {
            self.agenda.post(left.max(from.clock), id, News::Room);
        }
        if arrives == NEVER || socket.is_severed {
            self.agenda.post(leaves.saturating_add(link.give_up), id, News::Ended);
            return self.sockets.sever(id);
        }
        let arrives = arrives.max(peer.last_arrival);
        peer.last_arrival = arrives;
        socket.leaving.drain(..).for_each(|ticket| ticket.stamp(id.is_dialler, leaves, arrives));
        if peer.state == State::Closed {
            return;
        }
        let core = &self.cores[to.core];
        let sleeps = core.queue.is_empty() && self.agenda.due(peer.host) > arrives;
        if link.is_loopback && sleeps && from.core != to.core {
            let depth = from.cpu.sleep_depth(arrives.saturating_sub(core.free_at));
            from.cpu.signal(&mut from.clock, depth);
        }
        let stream = socket.stream.as_ref().expect("an open socket is plugged in");
        stream.try_write(bytes).expect("turmoil holds more than a socket buffer");
        self.agenda.post(arrives, id.peer(), News::Bytes { count, left: leaves, tick: self.tick });
    }

    /// When a packet that a socket sends now arrives, behind those before it.
    pub fn arrival(&mut self, from: SocketId) -> u64 {
        let now = self.time_at(self.sockets[from].host);
        let (socket, peer) = self.sockets.ends(from);
        if socket.is_severed {
            return NEVER;
        }
        self.links[socket.link].arrival(now, socket.shard).max(peer.last_arrival)
    }

    pub fn tell_peer(&mut self, id: SocketId, news: News) {
        let at = self.arrival(id);
        self.agenda.post(at, id.peer(), news);
    }
}
