//! Pool, multiplexer, timeout and retry decisions, without I/O.
//!
//! A [`Client`] takes jobs, socket events and the time, and tells its [`Driver`] what to dial, send
//! and close. After each input, take [`Client::next_failure`] until it is empty, and call
//! [`Client::on_timer`] when [`Client::deadline`] comes. Time is in nanoseconds and never goes back.

mod config;
mod line;
mod multiplexer;
mod pool;
mod timers;
mod usage;

use std::collections::{BTreeMap, VecDeque};

pub use config::*;
use multiplexer::Multiplexer;
use pool::Pools;
pub use usage::{Gauge, Usage};

/// The deadline of something that never falls due.
pub const NEVER: u64 = u64::MAX;

/// Small and dense. An id is reused once its connection has closed.
pub type ConnectionId = u32;

/// What a client asks of the world.
pub trait Driver<J> {
    /// Answered by [`Client::on_connected`] or [`Client::on_closed`].
    fn dial(&mut self, connection: ConnectionId, endpoint: u32);
    /// Answered, in order, by one [`Client::on_reply`].
    fn send(&mut self, connection: ConnectionId, job: &mut J);
    /// Whether the timeout spares this job, as some libraries' does a blocking command. Only a
    /// pool asks.
    fn is_untimed(&self, job: &J) -> bool;
    /// One cheap round trip, for a handshake or a test. Answered like `send`.
    fn ping(&mut self, connection: ConnectionId, endpoint: u32);
    /// No further event may be reported for it.
    fn close(&mut self, connection: ConnectionId);
    /// Uniform in `[0, 1)`.
    fn random(&mut self) -> f64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    PoolExhausted,
    Timeout,
    Maxclients,
    Connection,
}

struct Attempt<J> {
    job: J,
    endpoint: u32,
    failed_before: u32,
}

/// What the pool and the multiplexer both keep.
struct Ledger<J> {
    config: Config,
    usage: Usage,
    failed: VecDeque<(Attempt<J>, Failure)>,
}

enum Connections<J> {
    Pooled(Pools<J>),
    Multiplexed(Multiplexer<J>),
}

macro_rules! forward {
    ($client:ident.$method:ident($($argument:expr),*)) => {
        match &mut $client.connections {
            Connections::Pooled(pools) => pools.$method(&mut $client.ledger, $($argument),*),
            Connections::Multiplexed(links) => links.$method(&mut $client.ledger, $($argument),*),
        }
    };
}

/// One application process's connections to its endpoints.
pub struct Client<J> {
    connections: Connections<J>,
    ledger: Ledger<J>,
    /// By due time, then by order of failure.
    backing_off: BTreeMap<(u64, u64), Attempt<J>>,
    retries_scheduled: u64,
}

impl<J> Client<J> {
    pub fn new(config: Config) -> Self {
        let connections = match config.mode {
            Mode::Pool(pool) => Connections::Pooled(Pools::new(&config, pool)),
            Mode::Multiplexed(links) => Connections::Multiplexed(Multiplexer::new(&config, links)),
        };
        let ledger = Ledger { config, usage: Usage::default(), failed: VecDeque::new() };
        Self { connections, ledger, backing_off: BTreeMap::new(), retries_scheduled: 0 }
    }

    /// Opens the connections that a process opens as it starts. On a client that is running this
    /// is a graceful restart: each old connection is retired once its job has ended, and a pool
    /// opens its `min_idle` new ones before that.
    pub fn start(&mut self, now: u64, driver: &mut impl Driver<J>) {
        forward!(self.start(now, driver))
    }

    /// Whether every pool has its `min_idle` connections ready.
    pub fn is_warm(&self) -> bool {
        match &self.connections {
            Connections::Pooled(pools) => pools.is_warm(),
            Connections::Multiplexed(_) => true,
        }
    }

    #[inline(always)]
    pub fn submit(&mut self, now: u64, endpoint: u32, job: J, driver: &mut impl Driver<J>) {
        forward!(self.submit(now, Attempt { job, endpoint, failed_before: 0 }, driver))
    }

    pub fn on_connected(&mut self, now: u64, id: ConnectionId, driver: &mut impl Driver<J>) {
        forward!(self.on_connected(now, id, driver))
    }

    /// The dial failed, or the peer closed the connection.
    pub fn on_closed(
        &mut self,
        now: u64,
        id: ConnectionId,
        why: Failure,
        driver: &mut impl Driver<J>,
    ) {
        forward!(self.on_closed(now, id, why, driver))
    }

    /// Returns the job that this reply completes, unless it answers a ping or came too late.
    #[inline]
    pub fn on_reply(
        &mut self,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) -> Option<J> {
        forward!(self.on_reply(now, id, driver))
    }

    pub fn on_timer(&mut self, now: u64, driver: &mut impl Driver<J>) {
        forward!(self.on_timer(now, driver));
        while let Some(due) = self.backing_off.first_entry().filter(|due| due.key().0 <= now) {
            let attempt = due.remove();
            self.ledger.usage.retries += 1;
            forward!(self.submit(now, attempt, driver));
        }
    }

    /// The next job that has failed for good. Those with retries left are scheduled on the way.
    #[inline]
    pub fn next_failure(&mut self, now: u64, driver: &mut impl Driver<J>) -> Option<(J, Failure)> {
        while let Some((mut attempt, why)) = self.ledger.failed.pop_front() {
            let config = &self.ledger.config;
            let retriable = why != Failure::PoolExhausted || config.retry_exhausted;
            if !retriable || attempt.failed_before >= config.retries {
                return Some((attempt.job, why));
            }
            let pause = config.backoff.pause(attempt.failed_before, driver.random());
            attempt.failed_before += 1;
            self.retries_scheduled += 1;
            self.backing_off.insert((now.saturating_add(pause), self.retries_scheduled), attempt);
        }
        None
    }

    #[inline]
    pub fn deadline(&mut self) -> u64 {
        let retry = self.backing_off.first_key_value().map_or(NEVER, |(due, _)| due.0);
        retry.min(match &mut self.connections {
            Connections::Pooled(pools) => pools.deadline(),
            Connections::Multiplexed(links) => links.deadline(),
        })
    }

    /// A guess at the pooled connection that the next job for `endpoint` gets.
    #[inline]
    pub fn next_lent(&self, endpoint: u32) -> Option<ConnectionId> {
        let Connections::Pooled(pools) = &self.connections else { return None };
        pools.next_lent(endpoint)
    }

    /// Reads from each cache line of a pooled connection, for a driver that looks ahead.
    #[inline]
    pub fn glance_at(&self, id: ConnectionId) -> Option<u64> {
        let Connections::Pooled(pools) = &self.connections else { return None };
        pools.glance_at(id)
    }

    /// What happened since this was last called.
    pub fn take_usage(&mut self, now: u64) -> Usage {
        self.ledger.usage.take(now)
    }
}
