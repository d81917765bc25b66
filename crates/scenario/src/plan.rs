//! The `[plan]` table: what the planner may change, and what it pays for.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlanSettings {
    /// The multiplier in the rule of thumb, calls a second × hold time × safety factor. Default 2.
    pub safety_factor: f64,
    /// Plan for this many times today's load and data; at least 1. Default 1.
    pub growth: f64,
    /// The share of each server's and proxy's core to keep free; below 1. Default 0.
    pub headroom: f64,
    /// The scenario keys that the planner chooses, and the values that each may take.
    pub vary: IndexMap<String, Vary>,
    /// With prices the planner minimises cost; without, the resources used.
    pub prices: Option<Prices>,
}

impl Default for PlanSettings {
    fn default() -> Self {
        Self { safety_factor: 2.0, growth: 1.0, headroom: 0.0, vary: IndexMap::new(), prices: None }
    }
}

/// The values that one key may take.
#[derive(Clone, Debug, PartialEq)]
pub enum Vary {
    /// `{ min = 1, max = 1000 }`: every whole number between them.
    Counts { min: u32, max: u32 },
    /// `{ min = "5ms", max = "2s" }`: round durations between them; `min` is above zero.
    Durations { min: crate::Time, max: crate::Time },
    /// `["none", "shared"]`: never empty.
    List(Vec<toml::Value>),
}

/// What each part costs, in any one currency and period. A price left out is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// One shard, with its replicas.
    pub shard: f64,
    /// Each of a shard's threads after the first.
    pub io_thread: f64,
    /// One GiB of a shard's `server.memory`.
    pub memory_gib: f64,
    pub proxy: f64,
    /// One client instance.
    pub client: f64,
    /// One connection that the pools or the shared links may open.
    pub connection: f64,
}
