//! The table of backend links: shared slots, and a bounded pool of private links per backend.

use std::collections::VecDeque;

use slab::Slab;

use super::{ClientId, Config, Counters, Lane, LinkId, Sink};

/// Commands on a link that still await replies.
pub(super) struct InFlight {
    pub client: ClientId,
    pub run: u64,
    pub commands: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Shared {
        slot: usize,
    },
    Leased {
        client: ClientId,
    },
    Idle,
    /// Private, and still reading the replies of a client that left.
    Orphaned,
}

pub(super) struct Link {
    pub lane: Lane,
    pub role: Role,
    pub in_flight: VecDeque<InFlight>,
    pub pinned: bool,
    /// This lease has carried a command that may block or leave state behind.
    pub exclusive: bool,
}

#[derive(Default)]
struct Pool {
    open: usize,
    /// With the time at which each became idle, oldest first.
    idle: VecDeque<(LinkId, u64)>,
}

pub(super) struct Links {
    pub config: Config,
    pub table: Slab<Link>,
    pub counters: Counters,
    /// Indexed by key, then backend, then the client's turn.
    shared: Vec<Option<LinkId>>,
    pools: Vec<Pool>,
}

impl Links {
    pub fn new(config: Config) -> Self {
        let pools = (0..config.backends).map(|_| Pool::default()).collect();
        Self {
            config,
            table: Slab::new(),
            counters: Counters::default(),
            shared: Vec::new(),
            pools,
        }
    }

    #[inline]
    pub fn shared<Q: ?Sized, R: ?Sized>(
        &mut self,
        lane: Lane,
        turn: usize,
        sink: &mut impl Sink<Q, R>,
    ) -> LinkId {
        let slot =
            (lane.key * self.config.backends + lane.backend) * self.config.shared_links + turn;
        if let Some(&Some(link)) = self.shared.get(slot) {
            return link;
        }
        let link = self.dial(lane, Role::Shared { slot }, sink);
        self.shared.resize(self.shared.len().max(slot + 1), None);
        self.shared[slot] = Some(link);
        self.counters.shared_links += 1;
        link
    }

    pub fn can_lease(&self, backend: usize) -> bool {
        !self.pools[backend].idle.is_empty() || !self.is_full(backend)
    }

    fn is_full(&self, backend: usize) -> bool {
        self.config.max_private.is_some_and(|max| self.pools[backend].open >= max)
    }

    /// Takes the link that was used last, so that the others can time out.
    pub fn lease<Q: ?Sized, R: ?Sized>(
        &mut self,
        lane: Lane,
        client: ClientId,
        sink: &mut impl Sink<Q, R>,
    ) -> Option<LinkId> {
        let idle = &mut self.pools[lane.backend].idle;
        let fitting = idle.iter().rposition(|&(link, _)| self.table[link].lane == lane);
        if let Some((link, _)) = fitting.and_then(|position| idle.remove(position)) {
            self.table[link].role = Role::Leased { client };
            return Some(link);
        }
        if self.is_full(lane.backend) {
            let &(other_lane, _) = self.pools[lane.backend].idle.front()?;
            self.close(other_lane, sink);
        }
        self.pools[lane.backend].open += 1;
        self.counters.private_links += 1;
        Some(self.dial(lane, Role::Leased { client }, sink))
    }

    pub fn give_back(&mut self, now: u64, id: LinkId) {
        let link = &mut self.table[id];
        link.role = Role::Idle;
        link.exclusive = false;
        self.pools[link.lane.backend].idle.push_back((id, now));
    }

    pub fn idle(&self) -> usize {
        self.pools.iter().map(|pool| pool.idle.len()).sum()
    }

    /// The backend's next idle link to time out, and when.
    pub fn next_expiry(&self, backend: usize) -> Option<(LinkId, u64)> {
        let timeout = self.config.idle_timeout?;
        let idle = &self.pools[backend].idle;
        let &(link, since) = idle.front().filter(|_| idle.len() > self.config.keep_idle)?;
        Some((link, since.saturating_add(timeout)))
    }

    pub fn close<Q: ?Sized, R: ?Sized>(&mut self, link: LinkId, sink: &mut impl Sink<Q, R>) {
        self.remove(link);
        sink.close(link);
    }

    pub fn remove(&mut self, id: LinkId) -> Link {
        let link = self.table.remove(id);
        if let Role::Shared { slot } = link.role {
            self.shared[slot] = None;
            self.counters.shared_links -= 1;
            return link;
        }
        let pool = &mut self.pools[link.lane.backend];
        pool.open -= 1;
        self.counters.private_links -= 1;
        if let Some(position) = pool.idle.iter().position(|&(idle, _)| idle == id) {
            pool.idle.remove(position);
        }
        link
    }

    #[cold]
    fn dial<Q: ?Sized, R: ?Sized>(
        &mut self,
        lane: Lane,
        role: Role,
        sink: &mut impl Sink<Q, R>,
    ) -> LinkId {
        let link = Link { lane, role, in_flight: VecDeque::new(), pinned: false, exclusive: false };
        let id = self.table.insert(link);
        self.counters.dials += 1;
        sink.dial(id, lane);
        id
    }
}
