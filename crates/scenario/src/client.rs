//! A service's client library and its settings. A limit that is `None` does not apply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    /// Application processes, each with its own pool for each shard. Default 1.
    pub instances: u32,
    /// Cores of each instance. Unset: client CPU adds latency but never queues.
    pub cores: Option<u32>,
    /// The preset whose defaults filled the keys left unset.
    pub library: Option<String>,
    /// Default `pool`.
    pub mode: ClientMode,
    /// Multiplexed connections from each instance to each shard. Default 1.
    pub connections: u32,
    /// Calls that an instance can have under way; the rest wait for a worker.
    pub workers: Option<u32>,
    /// For each attempt, not counting the wait for a pooled connection.
    pub timeout: Option<Time>,
    /// Whether `timeout` applies to a call that blocks. Default true.
    pub timeout_blocking: bool,
    /// For opening a connection, its handshake included. Default: `timeout`.
    pub connect_timeout: Option<Time>,
    /// Whether a timeout closes its connection. Default: true for a pool, false for a multiplexer.
    pub close_on_timeout: bool,
    /// A kept connection is closed at a timeout once nothing has been read for this long.
    pub dead_after: Option<Time>,
    /// Further attempts after a failed one. Default 0.
    pub retries: u32,
    /// Whether a call that found the pool exhausted is retried too. Default false.
    pub retry_exhausted: bool,
    /// The pause before each retry. Default: none.
    pub backoff: Backoff,
    /// The pause before a multiplexer redials. Default: 100ms, never growing.
    pub reconnect: Backoff,
    /// Whether a multiplexer resends unanswered commands after it reconnects. Default false.
    pub replay: bool,
    /// Redis round trips on a new connection before its first command. Default 0.
    pub handshake: u32,
    /// Client CPU time to open a connection. Default: the profile's.
    pub dial: Option<Time>,
    pub pool: Pool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientMode {
    #[default]
    Pool,
    Multiplexed,
}

/// Pause number n (from 0) is `min(base × factor^n, max)`, less a random part of up to `jitter` of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backoff {
    pub base: Time,
    /// Default 2.
    pub factor: f64,
    pub max: Option<Time>,
    /// From 0 (the default) to 1.
    pub jitter: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// At least 1. Connections are opened on demand.
    pub max: Option<u32>,
    /// Opened at the start, and restored by each sweep. Default 0.
    pub min_idle: u32,
    /// A connection returned to this many idle ones is closed.
    pub max_idle: Option<u32>,
    /// `0s` fails at once. Waiters are served in order.
    pub max_wait: Option<Time>,
    /// Which idle connection is lent first. Default `lifo`.
    pub order: Order,
    /// A PING before each loan. Default false.
    pub test_on_borrow: bool,
    /// A PING on idle connections at each sweep. Default false.
    pub test_while_idle: bool,
    /// The time between sweeps of idle and abandoned connections. Default 30s.
    pub sweep_interval: Time,
    /// Idle connections that one sweep examines. Default: all.
    pub tests_per_run: Option<u32>,
    /// A connection idle for this long is closed, by a sweep or instead of being lent.
    pub idle_timeout: Option<Time>,
    /// A connection this old is closed when it is next idle.
    pub max_lifetime: Option<Time>,
    /// The share of loans that the application never returns. Default 0.
    pub leak: f64,
    /// A sweep closes leaked connections that were lent this long ago.
    pub remove_abandoned: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Lifo,
    Fifo,
}

impl Default for Client {
    fn default() -> Self {
        Self {
            instances: 1,
            cores: None,
            library: None,
            mode: ClientMode::Pool,
            connections: 1,
            workers: None,
            timeout: None,
            timeout_blocking: true,
            connect_timeout: None,
            close_on_timeout: true,
            dead_after: None,
            retries: 0,
            retry_exhausted: false,
            backoff: Backoff::default(),
            reconnect: Backoff { base: Time::millis(100), factor: 1.0, ..Backoff::default() },
            replay: false,
            handshake: 0,
            dial: None,
            pool: Pool::default(),
        }
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self { base: Time(0), factor: 2.0, max: None, jitter: 0.0 }
    }
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            max: None,
            min_idle: 0,
            max_idle: None,
            max_wait: None,
            order: Order::Lifo,
            test_on_borrow: false,
            test_while_idle: false,
            sweep_interval: Time::secs(30),
            tests_per_run: None,
            idle_timeout: None,
            max_lifetime: None,
            leak: 0.0,
            remove_abandoned: None,
        }
    }
}
