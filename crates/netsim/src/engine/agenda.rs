//! What is going to happen, in order of time.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use resplan_model::NEVER;

use super::socket::SocketId;

/// What reaches a socket.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum News {
    /// With when they left, and the turmoil tick during which they were written.
    Bytes {
        count: u64,
        left: u64,
        tick: u64,
    },
    /// It can take more output.
    Room,
    Ended,
    /// Its dial has succeeded.
    Connected,
    /// It is ready to be accepted.
    Incoming,
}

pub(super) enum Entry {
    News(SocketId, News),
    /// A host's loop goes on.
    Turn(usize),
}

pub(super) struct Agenda {
    /// By time, then by order of posting.
    news: BinaryHeap<Reverse<(u64, u64, SocketId, News)>>,
    posted: u64,
    turns: BTreeSet<(u64, usize)>,
    /// Each host's entry in `turns`.
    due: Vec<u64>,
}

impl Agenda {
    pub fn new(hosts: usize) -> Self {
        Self { news: BinaryHeap::new(), posted: 0, turns: BTreeSet::new(), due: vec![NEVER; hosts] }
    }

    pub fn post(&mut self, at: u64, socket: SocketId, news: News) {
        self.posted += 1;
        self.news.push(Reverse((at, self.posted, socket, news)));
    }

    pub fn due(&self, host: usize) -> u64 {
        self.due[host]
    }

    /// Gives a host its turn at `at`, unless it has one sooner.
    pub fn summon(&mut self, host: usize, at: u64) {
        if at < self.due[host] {
            self.turns.remove(&(self.due[host], host));
            self.turns.insert((at, host));
            self.due[host] = at;
        }
    }

    /// News comes before a turn of the same time.
    pub fn pop_before(&mut self, until: u64) -> Option<(u64, Entry)> {
        let turn = self.turns.first().map_or(NEVER, |(at, _)| *at);
        let news = self.news.peek().map_or(NEVER, |Reverse((at, ..))| *at);
        if turn.min(news) >= until {
            return None;
        }
        if news <= turn {
            let Reverse((at, _, socket, news)) = self.news.pop()?;
            return Some((at, Entry::News(socket, news)));
        }
        let (at, host) = self.turns.pop_first()?;
        self.due[host] = NEVER;
        Some((at, Entry::Turn(host)))
    }
}
