//! A server one round trip away, which keeps its own record of what the client did to it.

use std::collections::{BTreeMap, BTreeSet};

use resplan_client::*;

pub const MS: u64 = 1_000_000;
pub const RTT: u64 = MS;

pub const POOL: PoolConfig = PoolConfig {
    max: u32::MAX,
    min_idle: 0,
    max_idle: u32::MAX,
    max_wait: NEVER,
    lifo: true,
    test_on_borrow: false,
    test_while_idle: false,
    sweep_interval: 100 * MS,
    tests_per_run: u32::MAX,
    idle_timeout: NEVER,
    max_lifetime: NEVER,
    leak: 0.0,
    remove_abandoned: NEVER,
};

pub const fn doubling(base: u64) -> Backoff {
    Backoff { base, factor: 2.0, max: NEVER, jitter: 0.0 }
}

pub fn config(mode: Mode) -> Config {
    Config {
        endpoints: 1,
        mode,
        timeout: NEVER,
        connect_timeout: NEVER,
        close_on_timeout: matches!(mode, Mode::Pool(_)),
        dead_after: NEVER,
        handshake: 0,
        retries: 0,
        retry_exhausted: false,
        backoff: doubling(0),
    }
}

/// Jobs and sockets are numbered from 0, in the order in which they are made.
pub type Job = usize;
pub type Socket = usize;

enum Packet {
    Connected,
    Refused,
    Reply(Option<Job>),
}

#[derive(Default)]
pub struct Server {
    now: u64,
    pub refuses: bool,
    pub stalled_until: u64,
    /// What `Driver::random` gives.
    pub luck: f64,
    /// When each socket was dialled.
    pub dials: Vec<u64>,
    pub sends: Vec<(Job, Socket)>,
    pub pings: Vec<Socket>,
    pub open: BTreeMap<ConnectionId, Socket>,
    silent: BTreeSet<Socket>,
    packets: BTreeMap<(u64, usize), (ConnectionId, Socket, Packet)>,
    packets_sent: usize,
}

impl Server {
    /// Every open connection loses all its packets from now on.
    pub fn drop_silently(&mut self) {
        self.silent.extend(self.open.values());
    }

    fn answer(&mut self, id: ConnectionId, packet: Packet) {
        let at = (self.now + RTT).max(self.stalled_until);
        self.packets_sent += 1;
        self.packets.insert((at, self.packets_sent), (id, self.open[&id], packet));
    }
}

impl Driver<Job> for Server {
    fn dial(&mut self, id: ConnectionId, _: u32) {
        assert_eq!(self.open.insert(id, self.dials.len()), None, "{id} is still open");
        self.dials.push(self.now);
        self.answer(id, if self.refuses { Packet::Refused } else { Packet::Connected });
    }

    fn send(&mut self, id: ConnectionId, job: &mut Job) {
        self.sends.push((*job, self.open[&id]));
        self.answer(id, Packet::Reply(Some(*job)));
    }

    fn is_untimed(&self, _: &Job) -> bool {
        false
    }

    fn ping(&mut self, id: ConnectionId, _: u32) {
        self.pings.push(self.open[&id]);
        self.answer(id, Packet::Reply(None));
    }

    fn close(&mut self, id: ConnectionId) {
        self.open.remove(&id);
    }

    fn random(&mut self) -> f64 {
        self.luck
    }
}

pub struct World {
    client: Client<Job>,
    pub server: Server,
    /// For each job: how it ended, and when, in milliseconds.
    pub outcomes: Vec<Option<(Result<(), Failure>, u64)>>,
}

impl World {
    pub fn new(config: Config) -> Self {
        let mut world =
            Self { client: Client::new(config), server: Server::default(), outcomes: Vec::new() };
        world.restart();
        world
    }

    pub fn restart(&mut self) {
        self.client.start(self.server.now, &mut self.server);
    }

    pub fn submit(&mut self, jobs: usize) -> &mut Self {
        (0..jobs).for_each(|_| self.submit_to(0));
        self
    }

    pub fn submit_to(&mut self, endpoint: u32) {
        self.client.submit(self.server.now, endpoint, self.outcomes.len(), &mut self.server);
        self.outcomes.push(None);
        self.take_failures();
    }

    /// The server resets every connection that is open.
    pub fn reset(&mut self) {
        for (id, socket) in self.server.open.clone() {
            self.deliver(id, socket, Packet::Refused);
        }
    }

    pub fn now_ms(&self) -> u64 {
        self.server.now / MS
    }

    pub fn run_to(&mut self, milliseconds: u64) -> &mut Self {
        loop {
            let packet = self.server.packets.keys().next().map_or(NEVER, |key| key.0);
            let next = packet.min(self.client.deadline());
            self.server.now = next.min(milliseconds * MS);
            if next > self.server.now {
                return self;
            }
            if next < packet {
                self.client.on_timer(next, &mut self.server);
                self.take_failures();
            } else if let Some((_, (id, socket, packet))) = self.server.packets.pop_first()
                && !self.server.silent.contains(&socket)
            {
                self.deliver(id, socket, packet);
            }
        }
    }

    /// Each job's outcome and its time; panics if one has not ended.
    pub fn ends(&self) -> Vec<(Result<(), Failure>, u64)> {
        self.outcomes.iter().map(|outcome| outcome.expect("every job has ended")).collect()
    }

    pub fn usage(&mut self) -> Usage {
        self.client.take_usage(self.server.now)
    }

    fn deliver(&mut self, id: ConnectionId, socket: Socket, packet: Packet) {
        let (now, server) = (self.server.now, &mut self.server);
        match packet {
            _ if server.open.get(&id) != Some(&socket) => {}
            Packet::Connected => self.client.on_connected(now, id, server),
            Packet::Refused => {
                server.open.remove(&id);
                self.client.on_closed(now, id, Failure::Connection, server);
            }
            Packet::Reply(answered) => {
                if let Some(job) = self.client.on_reply(now, id, server) {
                    assert_eq!(Some(job), answered, "a caller got another's reply");
                    self.end(job, Ok(()));
                }
            }
        }
        self.take_failures();
    }

    fn take_failures(&mut self) {
        while let Some((job, why)) = self.client.next_failure(self.server.now, &mut self.server) {
            self.end(job, Err(why));
        }
    }

    fn end(&mut self, job: Job, outcome: Result<(), Failure>) {
        let now = self.now_ms();
        assert_eq!(self.outcomes[job].replace((outcome, now)), None, "job {job} ended twice");
    }
}
