//! A pool for each endpoint: a job borrows a connection, and has it to itself until its reply.

mod idle;
mod restart;
mod sweep;

use idle::Idle;

use crate::line::Line;
use crate::timers::Timers;
use crate::{Attempt, Config, ConnectionId, Driver, Failure, Ledger, NEVER, PoolConfig};

pub(crate) struct Pools<J> {
    config: PoolConfig,
    pools: Vec<Pool<J>>,
    connections: Vec<Connection<J>>,
    free_ids: Vec<ConnectionId>,
    waits: Timers,
    connects: Timers,
    replies: Timers,
    next_sweep: u64,
    /// Counts starts. Other connections belong to the process before this one, or after it.
    process: u32,
    /// Connections that the next process is still opening before it takes over.
    warming: u32,
}

struct Pool<J> {
    idle: Idle,
    waiters: Line<Attempt<J>>,
    /// Only this process's.
    open: u32,
    /// The position in `idle` that a sweep examines next, and how many more it examines.
    cursor: usize,
    to_examine: u32,
}

// Two whole cache lines, where it would otherwise straddle three.
#[repr(align(64))]
struct Connection<J> {
    state: State,
    endpoint: u32,
    process: u32,
    /// Changes with the state, which makes older timers stale.
    mark: u32,
    /// Replies still due to jobs that timed out.
    late_replies: u32,
    borrower: Option<Attempt<J>>,
    opened: u64,
    /// When it was lent or returned.
    since: u64,
    silent_since: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Closed,
    Opening {
        pings_left: u32,
    },
    Testing,
    Working,
    Idle,
    Leaked,
    /// Open, for a process that has yet to take over.
    Standby,
}

impl<J> Connection<J> {
    fn enter(&mut self, state: State) {
        self.state = state;
        self.mark = self.mark.wrapping_add(1);
    }

    #[inline]
    fn await_reply(&mut self, now: u64, state: State) {
        self.enter(state);
        if self.late_replies == 0 {
            self.silent_since = now;
        }
    }
}

fn unchanged<J>(connections: &[Connection<J>]) -> impl Fn(u32, u32) -> bool {
    |id, mark| connections[id as usize].mark == mark
}

fn still_waiting<J>(pools: &[Pool<J>]) -> impl Fn(u32, u32) -> bool {
    |endpoint, number| pools[endpoint as usize].waiters.holds(number)
}

impl<J> Pools<J> {
    pub fn new(client: &Config, config: PoolConfig) -> Self {
        let empty = |_| Pool {
            idle: Idle::default(),
            waiters: Line::default(),
            open: 0,
            cursor: 0,
            to_examine: 0,
        };
        Self {
            config,
            pools: (0..client.endpoints).map(empty).collect(),
            connections: Vec::new(),
            free_ids: Vec::new(),
            waits: Timers::new(config.max_wait),
            connects: Timers::new(client.connect_timeout),
            replies: Timers::new(client.timeout),
            next_sweep: NEVER,
            process: 0,
            warming: 0,
        }
    }

    #[inline(always)]
    pub fn submit(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        attempt: Attempt<J>,
        driver: &mut impl Driver<J>,
    ) {
        ledger.usage.attempts += 1;
        self.borrow(ledger, now, attempt, driver);
    }

    pub fn on_connected(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        self.continue_opening(ledger, now, id, ledger.config.handshake, driver);
    }

    #[inline]
    pub fn on_reply(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) -> Option<J> {
        let connection = &mut self.connections[id as usize];
        connection.silent_since = now;
        if connection.late_replies > 0 {
            connection.late_replies -= 1;
            return None;
        }
        match connection.state {
            State::Working => {
                let attempt = connection.borrower.take()?;
                if self.config.leak > 0.0 && driver.random() < self.config.leak {
                    connection.enter(State::Leaked);
                } else {
                    ledger.usage.end_hold(now, connection.since);
                    connection.since = now;
                    self.give_back(ledger, now, id, driver);
                }
                return Some(attempt.job);
            }
            State::Testing if connection.borrower.is_some() => self.work(now, id, driver),
            State::Testing => self.on_idle_test_passed(ledger, now, id, driver),
            State::Opening { pings_left } => {
                self.continue_opening(ledger, now, id, pings_left, driver)
            }
            State::Closed | State::Idle | State::Leaked | State::Standby => {}
        }
        None
    }

    pub fn on_closed(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        why: Failure,
        driver: &mut impl Driver<J>,
    ) {
        let connection = &mut self.connections[id as usize];
        let (state, endpoint) = (connection.state, connection.endpoint);
        match state {
            // The pool never hears of a connection that it has lost track of.
            State::Leaked | State::Closed => return,
            State::Idle => self.pools[endpoint as usize].idle.all().retain(|idle| *idle != id),
            _ => {}
        }
        let borrower = connection.borrower.take();
        let fresh = connection.opened == connection.since;
        let was_warming = connection.process > self.process && state != State::Standby;
        let was_swept = borrower.is_none() && state == State::Testing;
        if borrower.is_some() {
            ledger.usage.end_hold(now, connection.since);
        }
        self.forget(id);
        match borrower {
            // A failed test costs the borrower only time, unless the connection was made for it.
            Some(attempt) if state == State::Testing && !fresh => {
                self.borrow(ledger, now, attempt, driver)
            }
            Some(attempt) => ledger.failed.push_back((attempt, why)),
            None if was_warming => self.on_warmed(ledger, now, driver),
            None => {}
        }
        self.dial_for_waiters(ledger, now, endpoint, driver);
        if was_swept {
            self.continue_sweep(ledger, now, endpoint, driver);
        }
    }

    pub fn on_timer(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        while let Some(endpoint) = self.waits.pop_due(now, still_waiting(&self.pools)) {
            let waiter = self.pools[endpoint as usize].waiters.pop();
            ledger.failed.extend(waiter.map(|attempt| (attempt, Failure::PoolExhausted)));
        }
        while let Some(id) = self.connects.pop_due(now, unchanged(&self.connections)) {
            self.abort(ledger, now, id, driver);
        }
        while let Some(id) = self.replies.pop_due(now, unchanged(&self.connections)) {
            let connection = &mut self.connections[id as usize];
            if connection.state != State::Working
                || ledger.config.gives_up(now, connection.silent_since)
            {
                self.abort(ledger, now, id, driver);
                continue;
            }
            connection.late_replies += 1;
            ledger.failed.extend(connection.borrower.take().map(|late| (late, Failure::Timeout)));
            ledger.usage.end_hold(now, connection.since);
            connection.since = now;
            self.give_back(ledger, now, id, driver);
        }
        if self.next_sweep <= now {
            self.sweep(ledger, now, driver);
        }
    }

    #[inline]
    pub fn deadline(&mut self) -> u64 {
        let wait = self.waits.deadline(still_waiting(&self.pools));
        let connect = self.connects.deadline(unchanged(&self.connections));
        let reply = self.replies.deadline(unchanged(&self.connections));
        wait.min(connect).min(reply).min(self.next_sweep)
    }

    #[inline]
    pub fn next_lent(&self, endpoint: u32) -> Option<ConnectionId> {
        self.pools[endpoint as usize].idle.last_returned()
    }

    #[inline]
    pub fn glance_at(&self, id: ConnectionId) -> Option<u64> {
        let Connection { borrower, endpoint, .. } = self.connections.get(id as usize)?;
        let Pool { idle, waiters, .. } = &self.pools[*endpoint as usize];
        Some(idle.len() as u64 ^ u64::from(waiters.len()) ^ u64::from(borrower.is_some()))
    }

    #[inline(always)]
    fn borrow(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        attempt: Attempt<J>,
        driver: &mut impl Driver<J>,
    ) {
        let endpoint = attempt.endpoint;
        loop {
            let idle = &mut self.pools[endpoint as usize].idle;
            let Some(id) = (if self.config.lifo { idle.pop_back() } else { idle.pop_front() })
            else {
                break;
            };
            if !self.is_stale(now, id) {
                return self.lend(ledger, now, id, attempt, driver);
            }
            self.close(id, driver);
        }
        let pool = &mut self.pools[endpoint as usize];
        if pool.open < self.config.max {
            return self.dial(ledger, now, endpoint, Some(attempt), driver);
        }
        ledger.usage.found_full += 1;
        if self.config.max_wait == 0 {
            ledger.failed.push_back((attempt, Failure::PoolExhausted));
        } else {
            self.waits.set(now, endpoint, pool.waiters.push(attempt));
        }
    }

    #[inline(always)]
    fn lend(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        attempt: Attempt<J>,
        driver: &mut impl Driver<J>,
    ) {
        ledger.usage.in_use.raise(now);
        let connection = &mut self.connections[id as usize];
        connection.borrower = Some(attempt);
        connection.since = now;
        self.hand_over(now, id, driver);
    }

    #[inline(always)]
    fn hand_over(&mut self, now: u64, id: ConnectionId, driver: &mut impl Driver<J>) {
        if self.config.test_on_borrow {
            self.test(now, id, driver);
        } else {
            self.work(now, id, driver);
        }
    }

    fn test(&mut self, now: u64, id: ConnectionId, driver: &mut impl Driver<J>) {
        let connection = &mut self.connections[id as usize];
        connection.await_reply(now, State::Testing);
        self.replies.set(now, id, connection.mark);
        driver.ping(id, connection.endpoint);
    }

    #[inline(always)]
    fn work(&mut self, now: u64, id: ConnectionId, driver: &mut impl Driver<J>) {
        let connection = &mut self.connections[id as usize];
        connection.await_reply(now, State::Working);
        if let Some(attempt) = &mut connection.borrower {
            if !driver.is_untimed(&attempt.job) {
                self.replies.set(now, id, connection.mark);
            }
            driver.send(id, &mut attempt.job);
        }
    }

    /// Passes a free connection to the first waiter, keeps it idle, or closes it.
    #[inline]
    fn give_back(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        let too_old = self.is_too_old(now, id);
        let connection = &mut self.connections[id as usize];
        let endpoint = connection.endpoint;
        let pool = &mut self.pools[endpoint as usize];
        if too_old {
            self.close(id, driver);
            self.dial_for_waiters(ledger, now, endpoint, driver);
        } else if let Some(waiter) = pool.waiters.pop() {
            self.lend(ledger, now, id, waiter, driver);
        } else if pool.idle.len() < self.config.max_idle as usize {
            connection.enter(State::Idle);
            pool.idle.push_back(id);
        } else {
            self.close(id, driver);
        }
    }

    #[inline]
    fn is_too_old(&self, now: u64, id: ConnectionId) -> bool {
        let connection = &self.connections[id as usize];
        connection.process != self.process || now - connection.opened >= self.config.max_lifetime
    }

    #[inline]
    fn is_stale(&self, now: u64, id: ConnectionId) -> bool {
        let idle_for = now - self.connections[id as usize].since;
        idle_for >= self.config.idle_timeout || self.is_too_old(now, id)
    }

    fn dial(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        borrower: Option<Attempt<J>>,
        driver: &mut impl Driver<J>,
    ) {
        if borrower.is_some() {
            ledger.usage.in_use.raise(now);
        }
        self.pools[endpoint as usize].open += 1;
        let id = self.open(ledger, now, endpoint, self.process, driver);
        self.connections[id as usize].borrower = borrower;
    }

    fn open(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        process: u32,
        driver: &mut impl Driver<J>,
    ) -> ConnectionId {
        ledger.usage.dials += 1;
        let reused = self.free_ids.pop();
        let mark = reused.map_or(0, |id| self.connections[id as usize].mark);
        let connection = Connection {
            state: State::Opening { pings_left: 0 },
            endpoint,
            process,
            mark,
            late_replies: 0,
            borrower: None,
            opened: now,
            since: now,
            silent_since: now,
        };
        let id = reused.unwrap_or(self.connections.len() as ConnectionId);
        match self.connections.get_mut(id as usize) {
            Some(slot) => *slot = connection,
            None => self.connections.push(connection),
        }
        self.connects.set(now, id, mark);
        driver.dial(id, endpoint);
        id
    }

    fn dial_for_waiters(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        driver: &mut impl Driver<J>,
    ) {
        while self.pools[endpoint as usize].open < self.config.max
            && let Some(waiter) = self.pools[endpoint as usize].waiters.pop()
        {
            self.dial(ledger, now, endpoint, Some(waiter), driver);
        }
    }

    fn continue_opening(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        pings_left: u32,
        driver: &mut impl Driver<J>,
    ) {
        let connection = &mut self.connections[id as usize];
        if pings_left > 0 {
            // The mark stays, so that the connect timer covers the handshake.
            connection.state = State::Opening { pings_left: pings_left - 1 };
            driver.ping(id, connection.endpoint);
        } else if connection.borrower.is_some() {
            self.hand_over(now, id, driver);
        } else if connection.process > self.process {
            connection.enter(State::Standby);
            self.on_warmed(ledger, now, driver);
        } else {
            connection.since = now;
            self.give_back(ledger, now, id, driver);
        }
    }

    fn abort(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        driver.close(id);
        self.on_closed(ledger, now, id, Failure::Timeout, driver);
    }

    fn close(&mut self, id: ConnectionId, driver: &mut impl Driver<J>) {
        driver.close(id);
        self.forget(id);
    }

    fn forget(&mut self, id: ConnectionId) {
        let connection = &mut self.connections[id as usize];
        connection.enter(State::Closed);
        self.pools[connection.endpoint as usize].open -=
            u32::from(connection.process == self.process);
        self.free_ids.push(id);
    }
}
