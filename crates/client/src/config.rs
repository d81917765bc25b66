//! A client's settings. Times are in nanoseconds; [`NEVER`] and `u32::MAX` mean no limit.

use crate::NEVER;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// How many servers (or groups of proxies) it talks to, each through its own connections.
    pub endpoints: u32,
    pub mode: Mode,
    pub timeout: u64,
    /// Covers the handshake too.
    pub connect_timeout: u64,
    pub close_on_timeout: bool,
    /// A kept connection is closed at a timeout once its peer has been silent for this long.
    pub dead_after: u64,
    /// Round trips on a new connection before its first job.
    pub handshake: u32,
    pub retries: u32,
    pub retry_exhausted: bool,
    pub backoff: Backoff,
}

impl Config {
    /// Whether a timeout ends a connection that has owed a reply since `silent_since`.
    pub(crate) fn gives_up(&self, now: u64, silent_since: u64) -> bool {
        self.close_on_timeout || now - silent_since >= self.dead_after
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Mode {
    Pool(PoolConfig),
    Multiplexed(MultiplexerConfig),
}

#[derive(Clone, Copy, Debug)]
pub struct PoolConfig {
    pub max: u32,
    pub min_idle: u32,
    pub max_idle: u32,
    pub max_wait: u64,
    pub lifo: bool,
    pub test_on_borrow: bool,
    pub test_while_idle: bool,
    pub sweep_interval: u64,
    pub tests_per_run: u32,
    pub idle_timeout: u64,
    pub max_lifetime: u64,
    /// The share of loans that are never returned.
    pub leak: f64,
    pub remove_abandoned: u64,
}

impl PoolConfig {
    pub(crate) fn needs_sweeps(&self) -> bool {
        self.test_while_idle
            || self.min_idle > 0
            || self.idle_timeout.min(self.max_lifetime).min(self.remove_abandoned) != NEVER
    }
}

#[derive(Clone, Copy, Debug)]
pub struct MultiplexerConfig {
    /// To each endpoint; jobs go to them in turn.
    pub connections: u32,
    pub reconnect: Backoff,
    /// Unanswered jobs survive the loss of their connection, and are sent again.
    pub replay: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub base: u64,
    pub factor: f64,
    pub max: u64,
    /// The largest share of a pause that chance may take off it.
    pub jitter: f64,
}

impl Backoff {
    pub(crate) fn pause(&self, pauses_before: u32, random: f64) -> u64 {
        let grown = self.base as f64 * libm::pow(self.factor, pauses_before.into());
        let capped = (grown as u64).min(self.max);
        (capped as f64 * (1.0 - self.jitter * random)) as u64
    }
}
