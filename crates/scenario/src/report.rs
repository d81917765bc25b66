//! The `[report]` table: which question a report answers, and what it plots.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::suggest;
use crate::load::decode;

/// Which question the report answers, and what it plots.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReportSettings {
    /// How many points also run on turmoil, over a short window.
    pub cross_check: u32,
    /// What the opening sentence answers. Default: chosen from the scenario's shape.
    pub question: Option<Question>,
    /// The swept key along the horizontal axis. Default: the numeric one with the most values.
    pub x: Option<String>,
    /// The results to plot. The first is the one that the answer judges.
    pub charts: Vec<Plotted>,
    /// The lowest and highest figure of a piece of advice, to test against the results:
    /// values of `x` for `knee`, and the ratio to the first alternative for `compare`.
    pub advice: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// How the results move, and what sets the limit.
    Overview,
    /// Where more of `x` stops paying.
    Knee,
    /// How each alternative fares against the first.
    Compare,
    /// What a pipeline wins back: N × RTT against RTT + N × t.
    RoundTrip,
    /// The smallest pool that will do, against rate × hold time × safety factor.
    Pool,
    /// What the events did, and whether service recovered.
    Incident,
}

/// What a chart can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[serde(untagged)]
pub enum Plotted {
    Metric(Metric),
    View(View),
}

impl<'de> Deserialize<'de> for Plotted {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = String::deserialize(deserializer)?;
        let value = word.as_str().into();
        decode(&value).map(Self::Metric).or_else(|_| decode(&value).map(Self::View)).map_err(|_| {
            let help = suggest(&word, &crate::schema::words::<Self>());
            serde::de::Error::custom(format!("there is no chart of \"{word}\"\n{help}"))
        })
    }
}

/// One figure of each point, named by its path in `result.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Throughput,
    KeysPerSecond,
    #[serde(rename = "latency_us.mean")]
    LatencyMean,
    #[serde(rename = "latency_us.p50")]
    LatencyP50,
    #[serde(rename = "latency_us.p99")]
    LatencyP99,
    #[serde(rename = "latency_us.p999")]
    LatencyP999,
    #[serde(rename = "round_trip_us.mean")]
    RoundTripMean,
    #[serde(rename = "round_trip_us.p50")]
    RoundTripP50,
    #[serde(rename = "round_trip_us.p99")]
    RoundTripP99,
    #[serde(rename = "time_us.pool_wait")]
    PoolWaitMean,
    #[serde(rename = "pool_wait_p99_us")]
    PoolWaitP99,
    ErrorRate,
    #[serde(rename = "pool.in_use_peak")]
    PoolInUse,
    #[serde(rename = "counts.dials")]
    Dials,
    #[serde(rename = "counts.duplicate_writes")]
    DuplicateWrites,
    #[serde(rename = "client.cpu")]
    ClientCpu,
    #[serde(rename = "proxy.cpu")]
    ProxyCpu,
    #[serde(rename = "proxy.cpu_total")]
    ProxyCpuTotal,
    #[serde(rename = "server.cpu")]
    ServerCpu,
    #[serde(rename = "server.connections_peak")]
    Connections,
    #[serde(rename = "server.commands_per_read")]
    CommandsPerRead,
    #[serde(rename = "server.output_buffer_peak")]
    OutputBuffer,
    #[serde(rename = "server.memory_peak")]
    Memory,
}

/// A chart of several figures of each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The mean latency and its percentiles.
    Percentiles,
    /// The p99 of each kind of call.
    CallLatency,
    /// The CPU of the busiest client, proxy and server.
    TierCpu,
    /// Where a call's time goes.
    TimeSplit,
    /// Where the server's CPU goes.
    ServerCpuSplit,
    /// Where a proxy's CPU goes.
    ProxyCpuSplit,
    /// The CPU of each shard.
    ShardCpu,
    /// Failed calls by cause.
    Errors,
    /// Slow-log entries beside the calls that timed out.
    SlowLog,
    #[serde(rename = "timeline.throughput")]
    ThroughputOverTime,
    #[serde(rename = "timeline.p99_us")]
    P99OverTime,
    #[serde(rename = "timeline.errors")]
    ErrorsOverTime,
    #[serde(rename = "timeline.backlog")]
    BacklogOverTime,
    #[serde(rename = "timeline.dials")]
    DialsOverTime,
    #[serde(rename = "timeline.connections")]
    ConnectionsOverTime,
    #[serde(rename = "timeline.server_cpu")]
    CpuOverTime,
    #[serde(rename = "timeline.server_memory")]
    MemoryOverTime,
}
