//! What is going to happen to a host's sockets, in order of time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use resplan_model::{Failure, NEVER};

use crate::socket::SocketId;

/// What a process must handle itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Notice {
    Incoming,
    Connected,
    /// A blocking command's wait is over.
    Unblocked,
    /// The connection may have been idle for too long.
    IdleCheck,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Happening {
    Bytes(u32),
    /// The socket can take more.
    Room,
    Ended(Failure),
    Notice(Notice),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Event {
    pub at: u64,
    pub socket: SocketId,
    pub what: Happening,
}

/// Most events are posted in order and pass through a queue; the others go through a heap.
#[derive(Default)]
pub(crate) struct Inbox {
    in_order: VecDeque<Event>,
    /// By time, then by order of posting.
    others: BinaryHeap<Reverse<(u64, u64, Event)>>,
    posted: u64,
}

impl Inbox {
    /// Events of one time come out in the order in which they were posted.
    #[inline(always)]
    pub fn post(&mut self, event: Event) {
        if self.in_order.back().is_none_or(|last| last.at <= event.at) {
            self.in_order.push_back(event);
        } else {
            self.post_timer(event.at, event.socket, event.what);
        }
    }

    /// For a distant event, which would hold up the queue.
    pub fn post_timer(&mut self, at: u64, socket: SocketId, what: Happening) {
        self.posted += 1;
        self.others.push(Reverse((at, self.posted, Event { at, socket, what })));
    }

    /// The sockets of most events before `until`.
    #[inline]
    pub fn sockets_before(&self, until: u64) -> impl Iterator<Item = SocketId> {
        self.in_order.iter().take_while(move |event| event.at < until).map(|event| event.socket)
    }

    #[inline]
    pub fn next_time(&self) -> u64 {
        self.in_order.front().map_or(NEVER, |event| event.at).min(self.next_other())
    }

    #[inline(always)]
    pub fn take_due(&mut self, now: u64) -> Option<Event> {
        let other = self.next_other();
        match self.in_order.pop_front_if(|event| event.at <= now.min(other)) {
            None if other <= now => self.others.pop().map(|Reverse((.., event))| event),
            event => event,
        }
    }

    #[inline]
    fn next_other(&self) -> u64 {
        self.others.peek().map_or(NEVER, |Reverse((at, ..))| *at)
    }
}
