//! The load that a service offers.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Distribution, Size, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub load: Load,
    /// With `rate`: how the calls are spaced. Default `poisson`.
    pub arrivals: Arrivals,
    /// With `rate`: how many calls arrive together. Default 1.
    pub burst: u32,
    /// With `callers`: the pause between one call's end and the next one's start. Default 0.
    pub think: Time,
    /// How many distinct keys are used. Default 10,000.
    pub keys: u64,
    /// The Zipf exponent of the keys' popularity. Default 0, which is uniform.
    pub skew: f64,
    /// The share of commands that go to one hot key. Default 0.
    pub hot_share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// `rate`: commands a second over all instances, whatever the replies do.
    Rate(f64),
    /// `callers`: that many over all instances, each starting a call when its last one ends.
    Callers(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Arrivals {
    #[default]
    Poisson,
    Even,
}

/// One kind of call: commands that are sent together and awaited together.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    /// A Redis command's name, in upper case. Default `GET`.
    pub command: String,
    /// Relative weight among the calls. Default 1.
    pub share: f64,
    /// Bytes for each key: sent by a write, returned by a read. Default 32.
    pub value: Distribution<Size>,
    /// Commands sent together. Default 1.
    pub pipeline: u32,
    /// Keys (or elements) in each command, as in MGET or LRANGE. Default 1.
    pub keys: u32,
    /// Server time for each command. Default: the profile's.
    pub exec: Option<Distribution<Time>>,
    /// Wraps the commands in MULTI and EXEC. Default false.
    pub transaction: bool,
    /// How long each command blocks its connection, using no CPU, as BLPOP does.
    pub block: Option<Distribution<Time>>,
    /// All of a call's keys share a hash tag, and so a shard. Default false.
    pub hash_tag: bool,
}

impl Default for Call {
    fn default() -> Self {
        Self {
            command: "GET".into(),
            share: 1.0,
            value: Distribution::Fixed(Size(32)),
            pipeline: 1,
            keys: 1,
            exec: None,
            transaction: false,
            block: None,
            hash_tag: false,
        }
    }
}
