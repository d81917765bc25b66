//! The network, proxies and servers that the clients talk to.

use crate::{Bandwidth, Size, Time};

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Transport {
    #[default]
    Tcp,
    Unix,
    Tls,
}

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProxyMode {
    #[default]
    Shared,
    Private,
}

#[derive(Clone, Debug, PartialEq)]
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
