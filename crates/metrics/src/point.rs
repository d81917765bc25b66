//! The results of one run, as `result.json` and `--json` hold them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// The swept keys, in sweep order.
    pub params: IndexMap<String, serde_json::Value>,
    /// All services together.
    #[serde(flatten)]
    pub calls: CallResults,
    /// `None` without a proxy.
    pub proxy: Option<Tier>,
    pub server: ServerResults,
    /// The resource that was full, or else the fullest.
    pub bottleneck: Bottleneck,
    /// What the run's events did; `None` without any.
    pub incident: Option<Incident>,
    /// The run ended before its window did, because the backlog passed its limit.
    pub stopped_early: bool,
    /// Each way in which this point lies outside what its profile was fitted to, as a phrase.
    pub extrapolated: Vec<String>,
    /// Each service by itself, when there are several.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub services: IndexMap<String, CallResults>,
}

/// What callers saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallResults {
    /// Successful commands a second.
    pub throughput: f64,
    /// The same, with each command counted once for each of its keys.
    pub keys_per_second: f64,
    /// Successful calls, from the intended start to the last reply.
    pub latency_us: Percentiles,
    /// From the write to the first reply read, as redis-benchmark reports.
    pub round_trip_us: Percentiles,
    /// Where the mean latency went.
    pub time_us: TimeSplit,
    /// Successful calls' wait for a worker and a connection, at the 99th percentile.
    pub pool_wait_p99_us: f64,
    /// Half-widths of 95% confidence intervals, from batch means.
    pub interval: Intervals,
    /// Failed calls over finished calls.
    pub error_rate: f64,
    pub errors: Errors,
    /// Calls still waiting at the end, which are not errors.
    pub unfinished: u64,
    /// The backlog keeps growing, so latency depends on the run's length.
    pub saturated: bool,
    pub counts: Counts,
    pub pool: PoolResults,
    /// The busiest instance.
    pub client: Tier,
    /// The latency of each kind of call, when there are several.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub call_latency_us: IndexMap<String, Percentiles>,
    /// Each objective that was missed, as a phrase; empty if all were met or none was set.
    pub slo_missed: Vec<String>,
    /// At most 200 buckets.
    pub timeline: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Percentiles {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

/// Parts of a call's time, which add up to its latency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TimeSplit {
    /// Before the successful attempt was sent: workers, the pool, dials, tests and failed attempts.
    pub pool_wait: f64,
    /// The client's own reading and writing, and the wait for its CPU.
    pub client: f64,
    pub network: f64,
    pub proxy: f64,
    /// At the server but not executing: waiting, being read, blocked or being written.
    pub server_queue: f64,
    pub execution: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Intervals {
    pub throughput: f64,
    pub error_rate: f64,
    pub latency_mean_us: f64,
    pub latency_p99_us: f64,
    pub round_trip_mean_us: f64,
    pub round_trip_p99_us: f64,
}

/// Calls, by their final outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Errors {
    pub pool_exhausted: u64,
    pub timeout: u64,
    pub maxclients: u64,
    pub connection: u64,
}

impl Errors {
    pub fn total(&self) -> u64 {
        self.pool_exhausted + self.timeout + self.maxclients + self.connection
    }
}

/// Within the window: `carried_in + started = succeeded + errors + unfinished`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Calls under way when the window opened.
    pub carried_in: u64,
    pub started: u64,
    pub succeeded: u64,
    pub retries: u64,
    /// Write commands that a server ran again because of a retry or a replay.
    pub duplicate_writes: u64,
    /// MOVED and ASK replies.
    pub redirects: u64,
    /// Connections that clients tried to open.
    pub dials: u64,
    /// The mean number of calls under way.
    pub in_flight_mean: f64,
}

/// For one instance, over all its pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PoolResults {
    /// The rule of thumb: calls a second × hold time × safety factor.
    pub formula: f64,
    pub in_use_peak: u32,
    pub in_use_mean: f64,
    /// The mean time for which a call holds a connection.
    pub hold_us: f64,
}

/// The busiest process of a tier. CPU is a share of one core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tier {
    pub cpu: f64,
    /// Over all of the tier's processes, in cores.
    pub cpu_total: f64,
    /// Parts of `cpu`: reads, writes, and commands. The rest is the loop, wake-ups and connecting.
    pub cpu_reading: f64,
    pub cpu_writing: f64,
    pub cpu_executing: f64,
    pub cpu_connecting: f64,
}

/// The busiest shard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerResults {
    #[serde(flatten)]
    pub tier: Tier,
    pub connections_peak: u32,
    pub commands_per_read: f64,
    /// Unsent replies over all connections, in bytes.
    pub output_buffer_peak: u64,
    /// Data, connections and unsent replies, in bytes.
    pub memory_peak: u64,
    /// The CPU of each shard.
    pub shard_cpu: Vec<f64>,
    /// Over all shards: connections refused at `maxclients`.
    pub rejected_connections: u64,
    /// Over all shards: connections closed at the output-buffer limit.
    pub output_buffer_disconnects: u64,
    /// Over all shards: commands that reached the slow log.
    pub slowlog_entries: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bottleneck {
    pub resource: Resource,
    /// The share of it that was in use.
    pub utilisation: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    /// Nothing has a limit: only the round trip sets the pace.
    #[default]
    RoundTrip,
    ServerCpu,
    ProxyCpu,
    ClientCpu,
    Bandwidth,
    Maxclients,
    Pool,
    Workers,
}

impl std::fmt::Display for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::RoundTrip => "the round trip",
            Self::ServerCpu => "the server's CPU",
            Self::ProxyCpu => "the proxy's CPU",
            Self::ClientCpu => "the client's CPU",
            Self::Bandwidth => "the network's bandwidth",
            Self::Maxclients => "the server's maxclients",
            Self::Pool => "the pool",
            Self::Workers => "the application's workers",
        })
    }
}

/// The diagnosis of a run with events. Times count from the start of the measured window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Incident {
    pub trigger_start_s: f64,
    pub trigger_end_s: f64,
    /// The first resource to fill up after the trigger began, if any did.
    pub saturated_first: Option<Resource>,
    /// From the trigger's end until service was back to normal for good; `None` if it never was.
    pub recovery_s: Option<f64>,
    /// Recovery never came, or took longer than the trigger itself.
    pub outlived_trigger: bool,
}

/// One slice of the measured window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bucket {
    /// When it starts.
    pub t_s: f64,
    pub throughput: f64,
    pub error_rate: f64,
    /// `None` if no call succeeded.
    pub p99_us: Option<f64>,
    pub errors: Errors,
    /// Calls under way at its end.
    pub backlog: u64,
    pub dials: u64,
    /// The most that any shard had.
    pub connections: u32,
    pub server_cpu: f64,
    pub server_memory: u64,
}
