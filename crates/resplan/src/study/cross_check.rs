//! Runs a few points on both engines.

use anyhow::Result;
use resplan_metrics::Point;

use super::{Run, spread};
use crate::runner::each;
use crate::{Engine, Runner};

/// turmoil's cost grows with its connections and its bytes, so lighter points go first.
const MOST_CALLS_IN_FLIGHT: f64 = 128.0;
const MOST_COMMANDS_IN_FLIGHT: f64 = 10_000.0;
const MOST_UNSENT_BYTES: u64 = 1 << 20;

/// One point of the sweep on both engines, over the same short window.
pub struct CrossCheck {
    /// Its place in the sweep.
    pub point: usize,
    pub fast: Run,
    pub turmoil: Run,
}

pub fn cross_check(sweep: &[Run], count: usize, runner: &Runner) -> Vec<Result<CrossCheck>> {
    let is_light = |&point: &usize| {
        let Point { calls, server, .. } = &sweep[point].point;
        !calls.saturated
            && calls.counts.in_flight_mean <= MOST_CALLS_IN_FLIGHT
            && calls.throughput * calls.latency_us.mean / 1e6 <= MOST_COMMANDS_IN_FLIGHT
            && server.output_buffer_peak <= MOST_UNSENT_BYTES
    };
    let (light, heavy): (Vec<_>, Vec<_>) = (0..sweep.len()).partition(is_light);
    let mut chosen = spread(&light, count);
    chosen.extend(heavy.iter().take(count - chosen.len()));
    each(&chosen, |&point| {
        let scenario = resplan_netsim::shortened(&sweep[point].scenario, &sweep[point].point);
        let on = |engine| {
            let result = Runner { engine, ..runner.clone() }.run(&scenario)?;
            anyhow::Ok(Run::new(sweep[point].point.params.clone(), scenario.clone(), result))
        };
        Ok(CrossCheck { point, fast: on(Engine::Fast)?, turmoil: on(Engine::Turmoil)? })
    })
}
