//! One point of a scenario file, with every default filled in.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::*;

/// Everything that one run needs.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    pub title: String,
    /// Default 1.
    pub seed: u64,
    /// The measured window, in simulated time. Default 2s.
    pub duration: Time,
    /// Runs before the measured window. Default 200ms.
    pub warmup: Time,
    pub profile: Profile,
    /// Never empty. A file without `[services]` has one, named `main`.
    pub services: IndexMap<String, Service>,
    /// `None` when absent or `mode = "none"`.
    pub proxy: Option<Proxy>,
    pub server: Server,
    pub events: IndexMap<String, Event>,
}

/// One application that uses the servers.
#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub workload: Workload,
    /// Never empty.
    pub calls: IndexMap<String, Call>,
    pub client: Client,
    pub network: Network,
    pub slo: Option<Slo>,
    /// `plan.safety_factor`, for the rule of thumb. Default 2.
    pub safety_factor: f64,
}

/// The objective that a service must meet. A saturated point meets none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Slo {
    pub mean: Option<Time>,
    pub p50: Option<Time>,
    pub p99: Option<Time>,
    pub p999: Option<Time>,
    /// The largest share of calls that may fail. Default 0.
    pub error_rate: f64,
    /// The fewest commands a second.
    pub throughput: Option<f64>,
}
