//! The two ends of every connection.

use std::ops::{Index, IndexMut};

use resplan_model::{Failure, NEVER};

use crate::pipe::{Depot, Pipe};

/// Stale once that end has closed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SocketId {
    index: u32,
    generation: u32,
}

impl SocketId {
    /// Small, dense, and unique among open sockets.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Dialling,
    /// Connected by the kernel, but not yet accepted.
    Backlogged,
    Open,
    Closed,
}

/// How a connection's ends reach each other.
#[derive(Clone, Copy)]
pub(crate) struct Path {
    pub link: u16,
    pub shard: u16,
}

pub(crate) struct Socket {
    /// What the peer sends to it.
    pub inbound: Pipe,
    pub last_active: u64,
    /// At a client, that of the job whose replies are coming in; [`NEVER`] between jobs.
    pub round_trip: u64,
    generation: u32,
    pub host: u32,
    /// What its process calls it.
    pub token: u32,
    /// At a server, the commands in its open transaction.
    pub queued: u32,
    /// Work that helper threads must do before its next write leaves.
    pub debt: f32,
    pub path: Path,
    pub state: State,
    /// Why no more will come, once what is readable has been read.
    pub ended: Option<Failure>,
    /// It is on its host's list of sockets to read, or to write.
    pub is_ready: bool,
    pub is_dirty: bool,
    /// Its last write filled the peer's window.
    pub awaits_room: bool,
    /// Its last write is still on the wire of a link with a bandwidth.
    pub is_pacing: bool,
    pub is_blocked: bool,
    /// Every packet that it sends is lost.
    pub is_severed: bool,
}

/// The ends of a connection are neighbours, and are reused once both have closed.
#[derive(Default)]
pub(crate) struct Sockets {
    table: Vec<Socket>,
    free: Vec<u32>,
}

impl Socket {
    fn new(generation: u32, host: usize, path: Path, state: State) -> Self {
        Self {
            inbound: Pipe::EMPTY,
            last_active: 0,
            round_trip: NEVER,
            generation,
            host: host as u32,
            token: 0,
            queued: 0,
            debt: 0.0,
            path,
            state,
            ended: None,
            is_ready: false,
            is_dirty: false,
            awaits_room: false,
            is_pacing: false,
            is_blocked: false,
            is_severed: false,
        }
    }
}

impl Sockets {
    /// The most that have been open at once.
    pub fn peak(&self) -> usize {
        self.table.len()
    }

    /// Returns the dialler's end.
    pub fn connect(&mut self, from: usize, to: usize, path: Path) -> SocketId {
        let index = self.free.pop().unwrap_or(self.table.len() as u32);
        let ends = [(from, State::Dialling), (to, State::Backlogged)];
        for (index, (host, state)) in (index as usize..).zip(ends) {
            match self.table.get_mut(index) {
                Some(old) => *old = Socket::new(old.generation, host, path, state),
                None => self.table.push(Socket::new(1, host, path, state)),
            }
        }
        self.id(index)
    }

    pub fn close(&mut self, id: SocketId, depot: &mut Depot) {
        let (socket, peer) = self.ends(id);
        socket.state = State::Closed;
        socket.generation += 1;
        if peer.state == State::Closed {
            socket.inbound.discard(depot);
            peer.inbound.discard(depot);
            self.free.push(id.index & !1);
        }
    }

    #[inline]
    pub fn get(&mut self, id: SocketId) -> Option<&mut Socket> {
        self.table.get_mut(id.index()).filter(|socket| socket.generation == id.generation)
    }

    /// An open socket, and the other end in whatever state.
    #[inline]
    pub fn ends(&mut self, id: SocketId) -> (&mut Socket, &mut Socket) {
        let [even, odd] = &mut self.table.as_chunks_mut::<2>().0[id.index() / 2];
        if id.index.is_multiple_of(2) { (even, odd) } else { (odd, even) }
    }

    /// `None` once the other end has closed.
    #[inline]
    pub fn peer(&self, id: SocketId) -> Option<SocketId> {
        let index = id.index ^ 1;
        (self.table[index as usize].state != State::Closed).then(|| self.id(index))
    }

    /// Reads from each cache line of a connection's two ends.
    #[inline]
    pub fn glance_at(&self, id: SocketId) -> u64 {
        let ends = self.table.as_chunks::<2>().0.get(id.index() / 2).into_iter().flatten();
        ends.fold(0, |all, end| {
            all ^ end.inbound.unsent ^ end.last_active ^ u64::from(end.is_dirty)
        })
    }

    /// Those that are not closed and pass a test.
    pub fn select(&self, test: impl Fn(&Socket) -> bool) -> Vec<SocketId> {
        let sockets = (0..).zip(&self.table);
        let chosen = sockets.filter(|(_, socket)| socket.state != State::Closed && test(socket));
        chosen.map(|(index, _)| self.id(index)).collect()
    }

    #[inline]
    fn id(&self, index: u32) -> SocketId {
        SocketId { index, generation: self.table[index as usize].generation }
    }
}

impl Index<SocketId> for Sockets {
    type Output = Socket;

    #[inline]
    fn index(&self, id: SocketId) -> &Socket {
        &self.table[id.index()]
    }
}

impl IndexMut<SocketId> for Sockets {
    #[inline]
    fn index_mut(&mut self, id: SocketId) -> &mut Socket {
        &mut self.table[id.index()]
    }
}
