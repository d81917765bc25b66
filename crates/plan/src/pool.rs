//! Sizes one pool from a rate and a hold time alone.

use resplan_metrics::CallResults;
use resplan_scenario::{Error, Scenario, Time};

use crate::queueing::{Mmc, erlang_b, servers_for_wait};
use crate::sizing::partition_point;

const QUANTILE: f64 = 0.99;
/// Each run has this many calls, or this many hold times if that is longer.
const CALLS: f64 = 300_000.0;
const HOLD_TIMES: f64 = 20.0;
/// Five times Redis's default `maxclients`.
const MOST_BUSY: f64 = 50_000.0;

/// Poisson calls, each of which holds a connection for exactly `hold`.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// Calls a second.
    pub rate: f64,
    pub hold: Time,
}

/// How a pool of one size fares.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct SizedPool {
    pub size: u32,
    /// The share of it that is in use on average.
    pub utilisation: f64,
    /// Simulated; infinite if the pool cannot keep up.
    pub wait_mean_us: f64,
    pub wait_p99_us: f64,
    /// By Erlang B: the share of calls that would fail if the pool did not let them wait.
    pub loss: f64,
}

impl Demand {
    /// The mean number of connections in use.
    pub fn erlangs(self) -> f64 {
        self.rate * self.hold.0 as f64 / 1e9
    }

    /// The size at which Erlang C, whose hold times are exponential, has a p99 wait within `wait`.
    pub fn erlang_size(self, wait: Time) -> u32 {
        servers_for_wait(self.rate, self.hold.as_secs(), QUANTILE, wait.as_secs())
    }

    /// The smallest size whose simulated p99 wait is within `wait`.
    pub fn simulated_size(self, wait: Time) -> Result<u32, Error> {
        let scenario = self.scenario()?;
        let is_short = |size| run(&scenario, size as u32).pool_wait_p99_us > wait.0 as f64 / 1e3;
        // Even hold times wait less than exponential ones, so Erlang C's size is enough.
        let sizes = self.erlangs() as usize + 1..self.erlang_size(wait) as usize;
        Ok(partition_point(sizes, is_short) as u32)
    }

    pub fn with_size(self, size: u32) -> Result<SizedPool, Error> {
        let queue = Mmc { rate: self.rate, hold: self.hold.as_secs(), servers: size };
        let (wait_mean_us, wait_p99_us) = if queue.mean_wait().is_finite() {
            let calls = run(&self.scenario()?, size);
            (calls.time_us.pool_wait, calls.pool_wait_p99_us)
        } else {
            (f64::INFINITY, f64::INFINITY)
        };
        let utilisation = (self.erlangs() / f64::from(size)).min(1.0);
        Ok(SizedPool {
            size,
            utilisation,
            wait_mean_us,
            wait_p99_us,
            loss: erlang_b(self.erlangs(), size),
        })
    }

    fn scenario(self) -> Result<Scenario, Error> {
        if self.erlangs() > MOST_BUSY {
            let cause = format!(
                "{:.0} connections would be busy at once; the limit is {MOST_BUSY}",
                self.erlangs()
            );
            return Err(Error::new(cause)
                .help("check the latency's unit, or share the load among --instances"));
        }
        let mut scenario: Scenario = "profile = 'ideal'\nworkload.rate = 1".parse()?;
        let seconds = (CALLS / self.rate).max(HOLD_TIMES * self.hold.as_secs());
        scenario.duration = Time((seconds * 1e9) as u64);
        scenario.warmup = Time(self.hold.0 * 5);
        scenario.server.maxclients = u32::MAX;
        let service = &mut scenario.services[0];
        service.workload.load = resplan_scenario::Load::Rate(self.rate);
        service.network.rtt = self.hold;
        Ok(scenario)
    }
}

fn run(scenario: &Scenario, size: u32) -> CallResults {
    let mut scenario = scenario.clone();
    let pool = &mut scenario.services[0].client.pool;
    (pool.max, pool.min_idle) = (Some(size), size);
    resplan_engine::run(&scenario).calls
}
