//! One direction of a connection: which commands its bytes stand for.

use resplan_model::Batch;

const NONE: u32 = u32::MAX;

/// A run of like commands, or their replies, and where its time has gone so far.
#[derive(Clone, Copy)]
pub(crate) struct Parcel {
    pub batch: Batch,
    /// Just before the client wrote it.
    pub sent: u64,
    /// When it last arrived somewhere, or began to leave.
    pub moved: u64,
    pub on_network: u64,
    pub in_proxy: u64,
    pub in_server: u64,
}

impl Parcel {
    #[inline]
    pub fn new(batch: Batch) -> Self {
        Self { batch, sent: 0, moved: 0, on_network: 0, in_proxy: 0, in_server: 0 }
    }
}

struct Node {
    parcel: Parcel,
    unwritten: u64,
    /// Of each command or reply.
    size: u32,
    next: u32,
}

/// Holds the parcels of all pipes, so that an idle connection needs no buffer of its own.
pub(crate) struct Depot {
    nodes: Vec<Node>,
    free: u32,
}

impl Depot {
    pub fn new() -> Self {
        Self { nodes: Vec::new(), free: NONE }
    }

    /// The most parcels that it has held at once.
    pub fn peak(&self) -> usize {
        self.nodes.len()
    }

    #[inline(always)]
    fn insert(&mut self, node: Node) -> u32 {
        let index = self.free;
        let Some(slot) = self.nodes.get_mut(index as usize) else {
            self.nodes.push(node);
            return self.nodes.len() as u32 - 1;
        };
        self.free = slot.next;
        *slot = node;
        index
    }

    /// Returns the node after it.
    #[inline(always)]
    fn remove(&mut self, index: u32) -> u32 {
        let next = std::mem::replace(&mut self.nodes[index as usize].next, self.free);
        self.free = index;
        next
    }
}

/// Bytes go from `unsent` through `in_transit`, of which `readable` have arrived, to `buffered`.
pub(crate) struct Pipe {
    pub unsent: u64,
    pub buffered: u64,
    pub last_arrival: u64,
    pub in_transit: u32,
    pub readable: u32,
    head: u32,
    tail: u32,
    /// The first parcel with unsent bytes.
    writing: u32,
    /// Some of that parcel's bytes have been written.
    is_midway: bool,
}

impl Pipe {
    pub const EMPTY: Self = Self {
        unsent: 0,
        buffered: 0,
        last_arrival: 0,
        in_transit: 0,
        readable: 0,
        head: NONE,
        tail: NONE,
        writing: NONE,
        is_midway: false,
    };

    /// Queues a parcel whose commands have `size` bytes each, and returns its bytes.
    #[inline(always)]
    pub fn push(&mut self, depot: &mut Depot, parcel: Parcel, size: u32) -> u64 {
        let unwritten = u64::from(size) * u64::from(parcel.batch.commands);
        let index = depot.insert(Node { parcel, unwritten, size, next: NONE });
        match self.head {
            NONE => self.head = index,
            _ => depot.nodes[self.tail as usize].next = index,
        }
        self.tail = index;
        if self.writing == NONE {
            self.writing = index;
        }
        self.unsent += unwritten;
        unwritten
    }

    /// Takes `bytes` from `unsent`. `hold` sees each parcel whose first byte is among them.
    #[inline(always)]
    pub fn write(
        &mut self,
        depot: &mut Depot,
        bytes: u32,
        (leaves, arrives): (u64, u64),
        hold: impl Fn(&mut Parcel),
    ) {
        self.in_transit += bytes;
        let mut left = u64::from(bytes);
        self.unsent -= left;
        while left > 0 {
            let node = &mut depot.nodes[self.writing as usize];
            if !self.is_midway {
                hold(&mut node.parcel);
                node.parcel.moved = leaves;
            }
            let part = left.min(node.unwritten);
            left -= part;
            node.unwritten -= part;
            self.is_midway = node.unwritten > 0;
            if !self.is_midway {
                node.parcel.on_network += arrives.saturating_sub(node.parcel.moved);
                node.parcel.moved = arrives;
                self.writing = node.next;
            }
        }
    }

    /// The oldest parcel that has not been taken, and the size of each of its commands.
    #[inline]
    pub fn front<'a>(&self, depot: &'a Depot) -> Option<(&'a Parcel, u32)> {
        depot.nodes.get(self.head as usize).map(|node| (&node.parcel, node.size))
    }

    /// The size of the next command or reply to be written.
    #[inline]
    pub fn next_to_write(&self, depot: &Depot) -> u32 {
        depot.nodes.get(self.writing as usize).map_or(0, |node| node.size)
    }

    /// Takes up to `most` of the oldest parcel's commands, of those that are wholly in the buffer.
    #[inline(always)]
    pub fn take(&mut self, depot: &mut Depot, most: u32) -> Option<Parcel> {
        let node = depot.nodes.get_mut(self.head as usize)?;
        let (size, commands) = (u64::from(node.size), node.parcel.batch.commands);
        if self.buffered < size {
            return None;
        }
        let mut parcel = node.parcel;
        if commands <= most && self.buffered >= size * u64::from(commands) {
            self.head = depot.remove(self.head);
        } else {
            let count = (self.buffered / size).min(most.into()) as u32;
            node.parcel.batch.commands -= count;
            parcel.batch = Batch { commands: count, ends_job: false, write: None, ..parcel.batch };
        }
        self.buffered -= size * u64::from(parcel.batch.commands);
        Some(parcel)
    }

    pub fn discard(&mut self, depot: &mut Depot) {
        while self.head != NONE {
            self.head = depot.remove(self.head);
        }
    }
}
