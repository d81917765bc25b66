//! Runs a few points on both engines.

use anyhow::Result;
use resplan_scenario::{Scenario, Time};

use super::{Run, spread};
use crate::runner::each;
use crate::{Engine, Runner};

/// What turmoil gets through in about a second.
const MOST_CALLS: f64 = 4_000.0;
const MOST_COMMANDS: f64 = 200_000.0;
const MOST_CALLS_IN_FLIGHT: f64 = 128.0;
/// A window holds at least this many calls end to end, and a warm-up a quarter as many.
const FEWEST_ROUNDS: f64 = 40.0;

/// One point of the sweep on both engines, over the same short window.
pub struct CrossCheck {
    /// Its place in the sweep.
    pub point: usize,
    pub fast: Run,
    pub turmoil: Run,
}

pub fn cross_check(sweep: &[Run], count: usize, runner: &Runner) -> Vec<Result<CrossCheck>> {
    let is_light = |&point: &usize| {
        let calls = &sweep[point].point.calls;
        !calls.saturated && calls.counts.in_flight_mean <= MOST_CALLS_IN_FLIGHT
    };
    let (light, heavy): (Vec<_>, Vec<_>) = (0..sweep.len()).partition(is_light);
    let mut chosen = spread(&light, count);
    chosen.extend(heavy.iter().take(count - chosen.len()));
    each(&chosen, |&point| {
        let scenario = shortened(&sweep[point]);
        let on = |engine| {
            let result = Runner { engine, ..runner.clone() }.run(&scenario)?;
            anyhow::Ok(Run::new(sweep[point].point.params.clone(), scenario.clone(), result))
        };
        Ok(CrossCheck { point, fast: on(Engine::Fast)?, turmoil: on(Engine::Turmoil)? })
    })
}

/// A scenario with events keeps its window, since they are placed in it.
fn shortened(run: &Run) -> Scenario {
    let (mut scenario, calls) = (run.scenario.clone(), &run.point.calls);
    if scenario.events.is_empty() && calls.counts.succeeded > 0 {
        let call_rate = calls.counts.started as f64 / scenario.duration.as_secs();
        let affordable = (MOST_CALLS / call_rate).min(MOST_COMMANDS / calls.throughput);
        let seconds = affordable.max(FEWEST_ROUNDS * calls.latency_us.mean / 1e6);
        let window = Time::millis((seconds * 1e3).ceil().min(1e12) as u64);
        scenario.duration = scenario.duration.min(window);
        scenario.warmup = scenario.warmup.min(Time(window.0 / 4));
    }
    scenario
}
