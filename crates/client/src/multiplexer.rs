//! A few long-lived connections to each endpoint, each carrying many jobs in order.

use std::collections::BTreeSet;

use crate::line::Line;
use crate::timers::Timers;
use crate::{Attempt, Config, ConnectionId, Driver, Failure, Ledger, MultiplexerConfig, NEVER};

/// Keeps a refused dial from being repeated in no time at all.
const SHORTEST_RECONNECT: u64 = 1_000_000;

pub(crate) struct Multiplexer<J> {
    config: MultiplexerConfig,
    /// Indexed by connection id; each endpoint's are adjacent.
    links: Vec<Link<J>>,
    /// For each endpoint, which of its links takes the next job.
    turns: Vec<u32>,
    connects: Timers,
    replies: Timers,
    redials: BTreeSet<(u64, ConnectionId)>,
}

struct Link<J> {
    state: State,
    /// Changes with the state, which makes an older connect timer stale.
    mark: u32,
    /// With the time of submission. All are sent while the link is ready, and none otherwise.
    jobs: Line<(Attempt<J>, u64)>,
    /// Replies still due to jobs that timed out.
    late_replies: u32,
    silent_since: u64,
    failed_dials: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Down,
    Opening {
        pings_left: u32,
    },
    Ready,
    /// Its process has restarted: it is replaced once the jobs that it had by then have ended.
    Retiring {
        jobs_left: u32,
    },
}

impl<J> Link<J> {
    fn enter(&mut self, state: State) {
        self.state = state;
        self.mark = self.mark.wrapping_add(1);
    }
}

fn unchanged<J>(links: &[Link<J>]) -> impl Fn(u32, u32) -> bool {
    |id, mark| links[id as usize].mark == mark
}

fn unanswered<J>(links: &[Link<J>]) -> impl Fn(u32, u32) -> bool {
    |id, number| links[id as usize].jobs.holds(number)
}

impl<J> Multiplexer<J> {
    pub fn new(client: &Config, config: MultiplexerConfig) -> Self {
        let down = |_| Link {
            state: State::Down,
            mark: 0,
            jobs: Line::default(),
            late_replies: 0,
            silent_since: 0,
            failed_dials: 0,
        };
        Self {
            config,
            links: (0..client.endpoints * config.connections).map(down).collect(),
            turns: vec![0; client.endpoints as usize],
            connects: Timers::new(client.connect_timeout),
            replies: Timers::new(client.timeout),
            redials: BTreeSet::new(),
        }
    }

    pub fn start(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        self.redials.clear();
        for id in 0..self.links.len() as ConnectionId {
            let link = &self.links[id as usize];
            match link.state {
                State::Down => self.dial(ledger, now, id, driver),
                State::Ready => self.retire(ledger, now, id, link.jobs.len(), driver),
                State::Opening { .. } | State::Retiring { .. } => {}
            }
        }
    }

    #[inline]
    pub fn submit(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        mut attempt: Attempt<J>,
        driver: &mut impl Driver<J>,
    ) {
        ledger.usage.attempts += 1;
        ledger.usage.in_use.raise(now);
        let turn = &mut self.turns[attempt.endpoint as usize];
        let id = attempt.endpoint * self.config.connections + *turn;
        *turn = if *turn + 1 == self.config.connections { 0 } else { *turn + 1 };
        let link = &mut self.links[id as usize];
        if link.state == State::Ready {
            if link.jobs.len() == 0 && link.late_replies == 0 {
                link.silent_since = now;
            }
            driver.send(id, &mut attempt.job);
        }
        self.replies.set(now, id, link.jobs.push((attempt, now)));
    }

    pub fn on_connected(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        self.continue_opening(now, id, ledger.config.handshake, driver);
    }

    #[inline]
    pub fn on_reply(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) -> Option<J> {
        let link = &mut self.links[id as usize];
        link.silent_since = now;
        link.failed_dials = 0;
        if let State::Opening { pings_left } = link.state {
            self.continue_opening(now, id, pings_left, driver);
            return None;
        }
        if link.late_replies > 0 {
            link.late_replies -= 1;
            return None;
        }
        self.end_first_job(ledger, now, id, driver).map(|attempt| attempt.job)
    }

    pub fn on_closed(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        why: Failure,
        driver: &mut impl Driver<J>,
    ) {
        let link = &mut self.links[id as usize];
        // The first redial of a link that was working is immediate.
        let pause = match link.failed_dials.checked_sub(1) {
            Some(before) => self.config.reconnect.pause(before, driver.random()),
            None => 0,
        };
        link.enter(State::Down);
        self.redials.insert((now.saturating_add(pause.max(SHORTEST_RECONNECT)), id));
        while !self.config.replay
            && let Some(attempt) = self.end_first_job(ledger, now, id, driver)
        {
            ledger.failed.push_back((attempt, why));
        }
    }

    pub fn on_timer(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        while let Some(id) = self.connects.pop_due(now, unchanged(&self.links)) {
            driver.close(id);
            self.on_closed(ledger, now, id, Failure::Timeout, driver);
        }
        while let Some(id) = self.replies.pop_due(now, unanswered(&self.links)) {
            let link = &mut self.links[id as usize];
            let was_sent = matches!(link.state, State::Ready | State::Retiring { .. });
            link.late_replies += u32::from(was_sent);
            let late = self.end_first_job(ledger, now, id, driver);
            ledger.failed.extend(late.map(|attempt| (attempt, Failure::Timeout)));
            let link = &self.links[id as usize];
            if link.state == State::Ready && ledger.config.gives_up(now, link.silent_since) {
                driver.close(id);
                self.on_closed(ledger, now, id, Failure::Connection, driver);
            }
        }
        while let Some(&(due, id)) = self.redials.first()
            && due <= now
        {
            self.redials.pop_first();
            self.dial(ledger, now, id, driver);
        }
    }

    #[inline]
    pub fn deadline(&mut self) -> u64 {
        let connect = self.connects.deadline(unchanged(&self.links));
        let reply = self.replies.deadline(unanswered(&self.links));
        connect.min(reply).min(self.redials.first().map_or(NEVER, |redial| redial.0))
    }

    #[inline]
    fn end_first_job(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) -> Option<Attempt<J>> {
        let link = &mut self.links[id as usize];
        let (attempt, submitted) = link.jobs.pop()?;
        ledger.usage.end_hold(now, submitted);
        if let State::Retiring { jobs_left } = link.state {
            self.retire(ledger, now, id, jobs_left - 1, driver);
        }
        Some(attempt)
    }

    fn retire(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        jobs_left: u32,
        driver: &mut impl Driver<J>,
    ) {
        if jobs_left > 0 {
            self.links[id as usize].enter(State::Retiring { jobs_left });
        } else {
            driver.close(id);
            self.dial(ledger, now, id, driver);
        }
    }

    fn dial(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        ledger.usage.dials += 1;
        let link = &mut self.links[id as usize];
        link.enter(State::Opening { pings_left: 0 });
        link.late_replies = 0;
        // It counts as failed until a reply shows otherwise: maxclients refuses after connecting.
        link.failed_dials = link.failed_dials.saturating_add(1);
        self.connects.set(now, id, link.mark);
        driver.dial(id, id / self.config.connections);
    }

    fn continue_opening(
        &mut self,
        now: u64,
        id: ConnectionId,
        pings_left: u32,
        driver: &mut impl Driver<J>,
    ) {
        let link = &mut self.links[id as usize];
        if pings_left > 0 {
            link.state = State::Opening { pings_left: pings_left - 1 };
            return driver.ping(id, id / self.config.connections);
        }
        link.enter(State::Ready);
        link.silent_since = now;
        for (attempt, _) in link.jobs.iter_mut() {
            driver.send(id, &mut attempt.job);
        }
    }
}
