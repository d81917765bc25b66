//! When bytes that one host writes reach another.

use std::ops::Range;

use resplan_scenario::{EventKind, Scenario, Transport};

use crate::NEVER;
use crate::faults::hitting;
use crate::random::Stream;

/// Linux's first retransmission timeouts; each later one is twice as long, up to the last.
const DATA_RETRANSMIT: u64 = 200_000_000;
const SYN_RETRANSMIT: u64 = 1_000_000_000;
const LONGEST_RETRANSMIT: u64 = 120_000_000_000;
/// A server moves on to its next client once it has written this much to one.
const SERVER_TURN: u64 = 64 << 10;

/// A host's network interface, which sends and receives one write at a time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interface {
    sending_until: u64,
    receiving_until: u64,
    sending: u64,
    receiving: u64,
}

impl Interface {
    /// The time that its busier direction has taken since this was last called.
    pub fn take_busy(&mut self) -> u64 {
        std::mem::take(&mut self.sending).max(std::mem::take(&mut self.receiving))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Transit {
    /// When the last byte has left the sender.
    pub left: u64,
    /// [`NEVER`] if the kernel gives up first.
    pub arrives: u64,
}

/// The path from a service's clients to their first hop, or from the proxies to the servers.
pub struct Link {
    pub transport: Transport,
    /// The ends share a host, so a sender pays for waking the receiver.
    pub is_loopback: bool,
    /// How long the kernel retransmits before it fails the socket.
    pub give_up: u64,
    /// Nothing crosses it in less time.
    pub floor: u64,
    jitter: f64,
    nanos_per_byte: f64,
    troubles: Vec<Trouble>,
    stream: Stream,
}

struct Trouble {
    during: Range<u64>,
    shard: Option<u32>,
    /// `None` loses every packet.
    delay: Option<u64>,
}

impl Link {
    /// On a link with a bandwidth, write this much at most, and more only once it has left, so
    /// that connections take turns as TCP makes them.
    const WINDOW: u64 = 64 << 10;
    /// What the kernel holds for one direction of a connection: Linux's largest default send buffer.
    pub const SOCKET_BUFFER: u32 = 4 << 20;
    /// When a silent peer is found out: Redis's `tcp-keepalive`.
    pub const KEEPALIVE: u64 = 300_000_000_000;

    /// One for each service, then the one behind the proxies.
    pub fn all(scenario: &Scenario) -> Vec<Self> {
        let links = scenario.services.keys().map(|name| Self::of_service(scenario, name));
        links.chain([Self::behind_proxies(scenario)]).collect()
    }

    fn of_service(scenario: &Scenario, service: &str) -> Self {
        let network = &scenario.services[service].network;
        let troubles = hitting(scenario, service).filter_map(|(event, during)| {
            let delay = match event.kind {
                EventKind::Blackhole => None,
                EventKind::SlowLink { rtt } => Some(rtt.0 / 2),
                _ => return None,
            };
            Some(Trouble { during, shard: event.shard, delay })
        });
        // An exponential part gives each direction its half of the variance, and keeps the mean.
        let jitter = network.jitter.0 as f64 / std::f64::consts::SQRT_2;
        Self {
            transport: network.transport,
            is_loopback: network.rtt.0 == 0,
            give_up: network.give_up.0,
            floor: (network.rtt.0 / 2).saturating_sub(jitter as u64),
            jitter,
            nanos_per_byte: network.bandwidth.map_or(0.0, |bandwidth| 1e9 / bandwidth.0),
            troubles: troubles.collect(),
            stream: Stream::new(scenario.seed, "jitter", service, 0),
        }
    }

    fn behind_proxies(scenario: &Scenario) -> Self {
        let rtt = scenario.proxy.as_ref().map_or(0, |proxy| proxy.rtt.0);
        let give_up = scenario.services.values().map(|service| service.network.give_up.0).min();
        Self {
            transport: Transport::Tcp,
            is_loopback: rtt == 0,
            give_up: give_up.unwrap_or(NEVER),
            floor: rtt / 2,
            jitter: 0.0,
            nanos_per_byte: 0.0,
            troubles: Vec::new(),
            stream: Stream::new(scenario.seed, "jitter", "", 0),
        }
    }

    #[inline]
    pub fn has_bandwidth(&self) -> bool {
        self.nanos_per_byte > 0.0
    }

    /// How much of `unsent` one write offers. `next_size` is that of the first command or reply.
    #[inline]
    pub fn turn(&self, unsent: u64, is_server: bool, next_size: impl FnOnce() -> u32) -> u64 {
        match () {
            () if self.has_bandwidth() => unsent.min(Self::WINDOW),
            () if is_server && unsent > SERVER_TURN => {
                unsent.min(SERVER_TURN.max(next_size().into()))
            }
            () => unsent,
        }
    }

    /// Queues `bytes` at both interfaces. Use [`Self::arrival`] alone on a link without a bandwidth.
    pub fn carry(
        &mut self,
        now: u64,
        shard: u32,
        bytes: u64,
        from: &mut Interface,
        to: &mut Interface,
    ) -> Transit {
        let takes = (bytes as f64 * self.nanos_per_byte) as u64;
        from.sending_until = from.sending_until.max(now).saturating_add(takes);
        to.receiving_until = to.receiving_until.saturating_add(takes).max(from.sending_until);
        from.sending = from.sending.saturating_add(takes);
        to.receiving = to.receiving.saturating_add(takes);
        Transit { left: to.receiving_until, arrives: self.arrival(to.receiving_until, shard) }
    }

    /// When a packet sent to or from `shard` arrives. The driver keeps each connection in order.
    #[inline]
    pub fn arrival(&mut self, now: u64, shard: u32) -> u64 {
        let sent = if self.troubles.is_empty() {
            now
        } else {
            self.gets_through(now, shard, DATA_RETRANSMIT, 0)
        };
        sent.saturating_add(self.one_way())
    }

    /// When a dial's handshake ends at the dialler and at the listener, or else when it fails.
    /// Before `down_until` the listener refuses, or if `is_silent` does not answer.
    pub fn handshake(
        &mut self,
        now: u64,
        shard: u32,
        down_until: u64,
        is_silent: bool,
    ) -> Result<(u64, u64), u64> {
        let knocks = self.syn_arrival(now, shard, if is_silent { down_until } else { 0 });
        let answered = if knocks == NEVER { NEVER } else { self.arrival(knocks, shard) };
        let confirmed = if answered == NEVER { NEVER } else { self.arrival(answered, shard) };
        if knocks < down_until || confirmed == NEVER {
            return Err(answered.min(now.saturating_add(self.give_up)));
        }
        Ok((answered, confirmed))
    }

    /// When a SYN arrives at a host that answers nothing before `silent_until`.
    fn syn_arrival(&mut self, now: u64, shard: u32, silent_until: u64) -> u64 {
        self.gets_through(now, shard, SYN_RETRANSMIT, silent_until).saturating_add(self.one_way())
    }

    #[inline]
    fn one_way(&mut self) -> u64 {
        if self.jitter == 0.0 {
            self.floor
        } else {
            self.floor + (self.jitter * self.stream.exponential()) as u64
        }
    }

    fn gets_through(&self, now: u64, shard: u32, mut retransmit: u64, silent_until: u64) -> u64 {
        let mut sent = now;
        while sent - now < self.give_up {
            let hits = |trouble: &&Trouble| {
                trouble.during.contains(&sent) && trouble.shard.is_none_or(|only| only == shard)
            };
            let delay: Option<u64> =
                self.troubles.iter().filter(hits).map(|trouble| trouble.delay).sum();
            match delay {
                Some(delay) if sent >= silent_until => return sent.saturating_add(delay),
                _ => sent = sent.saturating_add(retransmit),
            }
            retransmit = (retransmit * 2).min(LONGEST_RETRANSMIT);
        }
        if sent == now { now } else { NEVER }
    }
}
