//! The network, proxies and servers that the clients talk to.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Bandwidth, Size, Time};

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Network {
    /// From the client to the first hop and back. Default `0us`, which is loopback.
    pub rtt: Time,
    /// The standard deviation of the round trip. Default 0.
    pub jitter: Time,
    /// Of each host's interface, in each direction. Default: unlimited.
    pub bandwidth: Option<Bandwidth>,
    /// Default `tcp`.
    pub transport: Transport,
    /// How long the kernel retransmits to a silent peer before it fails the socket. Default 15min.
    pub give_up: Time,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    #[default]
    Tcp,
    Unix,
    Tls,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Proxy {
    /// Default `shared`.
    pub mode: ProxyMode,
    /// Client connections go to them in turn. Default 1.
    pub instances: u32,
    /// Shared links from each proxy to each shard. Default 1.
    pub connections: u32,
    /// From the proxy to the server and back. Default `0us`.
    pub rtt: Time,
    /// Proxy n runs on the core of shard n. Default false.
    pub shares_core: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProxyMode {
    #[default]
    Shared,
    Private,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    /// Default 1.
    pub shards: u32,
    /// Default 10,000.
    pub maxclients: u32,
    /// Connections accepted in one pass of the event loop. Default 1,000.
    pub accepts_per_pass: u32,
    /// Threads, the main one included; the others take over reads and writes. Default 1.
    pub io_threads: u32,
    /// Redis's `timeout`: a connection idle for this long is closed.
    pub idle_timeout: Option<Time>,
    /// A connection with more unsent replies than this is closed.
    pub output_buffer_limit: Option<Size>,
    /// Default 10ms.
    pub slowlog_threshold: Time,
    /// Memory for each connection, buffered replies aside. Default 22,272 bytes.
    pub connection_memory: Size,
    /// Stored data over all shards. Default 0.
    pub data: Size,
    /// Memory of each shard, which a plan must fit.
    pub memory: Option<Size>,
    /// CPU time for each TLS handshake. Default: the profile's.
    pub tls_handshake: Option<Time>,
}

impl Default for Network {
    fn default() -> Self {
        Self {
            rtt: Time(0),
            jitter: Time(0),
            bandwidth: None,
            transport: Transport::Tcp,
            give_up: Time::secs(900),
        }
    }
}

impl Default for Proxy {
    fn default() -> Self {
        Self {
            mode: ProxyMode::Shared,
            instances: 1,
            connections: 1,
            rtt: Time(0),
            shares_core: false,
        }
    }
}

impl Default for Server {
    fn default() -> Self {
        Self {
            shards: 1,
            maxclients: 10_000,
            accepts_per_pass: 1_000,
            io_threads: 1,
            idle_timeout: None,
            output_buffer_limit: None,
            slowlog_threshold: Time::millis(10),
            connection_memory: Size(22_272),
            data: Size(0),
            memory: None,
            tls_handshake: None,
        }
    }
}
