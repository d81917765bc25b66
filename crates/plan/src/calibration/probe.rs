//! Short runs of one measured point: how far off it is, and which costs would move it.

use rayon::prelude::*;
use resplan_metrics::{Figures, Point};
use resplan_scenario::{Load, Profile, Scenario, Service, Time, Transport};

use super::costs::{Knob, Knobs};
use super::matrix::add_scaled;
use crate::validation::Observation;

/// How far each cost's logarithm is moved to find a slope.
const NUDGE: f64 = 0.07;
/// A window holds at least this many calls of each caller, one after another.
const FEWEST_TURNS: f64 = 8.0;
/// A call counts once more toward a run's length for each this many microseconds of server CPU,
/// since it then takes more reads and writes to simulate.
const HEAVY_CALL_US: f64 = 50.0;

/// One measured figure against the model.
pub(super) struct Misfit {
    /// The logarithm of simulated over measured, in units of the figure's usual error.
    pub distance: f64,
    /// How that changes with each knob.
    pub slopes: Vec<f64>,
}

pub(super) struct Probe<'a> {
    scenario: &'a Scenario,
    /// Each figure's path, measured value and usual relative error.
    targets: Vec<(&'a str, f64, f64)>,
    knobs: Vec<usize>,
    /// From its latest run: weighted calls a second, and the seconds that a call takes.
    pace: f64,
    latency: f64,
}

/// What noise and the model's own roughness make of a result, as a share of it.
fn usual_error(path: &str) -> f64 {
    match path.rsplit('.').next().unwrap_or_default() {
        "throughput" | "keys_per_second" => 0.025,
        "cpu" | "cpu_total" | "cpu_reading" | "cpu_writing" | "cpu_executing" => 0.035,
        "mean" | "dials" => 0.06,
        "p50" => 0.15,
        "p99" => 0.12,
        "commands_per_read" => 0.1,
        "p999" => 0.3,
        _ => 1.0,
    }
}

impl<'a> Probe<'a> {
    pub fn new(
        observation: &'a Observation,
        knobs: &Knobs,
        position: &[f64],
        free: fn(&Knob) -> bool,
    ) -> Self {
        let scenario = &observation.scenario;
        let target = |(path, value): (&'a String, &f64)| {
            let spread = observation.row.extras.get(&format!("spread.{path}")).unwrap_or(&0.0);
            let usual = usual_error(path);
            (path.as_str(), *value, (usual * usual + spread * spread).sqrt())
        };
        // A count depends on the length of the window, which a probe chooses for itself.
        let is_rate = |path: &str| !path.contains("counts.") && !path.contains("errors.");
        let results = observation.row.results.iter();
        let mut probe = Self {
            scenario,
            targets: results
                .filter(|(path, value)| {
                    **value > 0.0 && (is_rate(path) || !scenario.events.is_empty())
                })
                .map(target)
                .collect(),
            knobs: (0..knobs.0.len())
                .filter(|&knob| free(&knobs.0[knob]) && knobs.0[knob].matters_to(scenario))
                .collect(),
            pace: 0.0,
            latency: 0.0,
        };
        // A window that grows until it holds some calls gives the first estimate of the pace.
        let typical = knobs.profile(position);
        for duration in std::iter::successors(Some(2_000_000), |nanos| Some(nanos * 4)) {
            let point = resplan_engine::run(&probe.over(typical.clone(), 1, duration, duration));
            if point.calls.counts.succeeded >= 100 || duration >= scenario.duration.0 {
                probe.learn_pace(&point);
                break;
            }
        }
        probe
    }

    /// Runs for about `calls` calls.
    pub fn run(&self, knobs: &Knobs, position: &[f64], calls: f64, seed: u64) -> Point {
        let turns = FEWEST_TURNS * self.latency;
        let seconds =
            (calls / self.pace).max(turns).min(self.scenario.duration.as_secs().max(turns));
        let nanos = |seconds: f64| (seconds * 1e9) as u64;
        let warmup = nanos(turns.max(seconds / 20.0)) + self.dialling();
        resplan_engine::run(&self.over(knobs.profile(position), seed, warmup, nanos(seconds)))
    }

    pub fn distances(&self, point: &Point) -> Vec<f64> {
        let figures = Figures::of(point);
        let distance = |&(path, measured, error): &(&str, f64, f64)| {
            figures.get(path).map_or(0.0, |found| libm::log((found / measured).max(1e-3)) / error)
        };
        self.targets.iter().map(distance).collect()
    }

    /// One long run gives the distances. The slopes come from short runs that each nudge every
    /// knob up or down by a row of a Hadamard matrix, so every run counts toward every slope.
    pub fn examine(
        &mut self,
        knobs: &Knobs,
        position: &[f64],
        calls: f64,
        round: u64,
    ) -> Vec<Misfit> {
        let centre = self.run(knobs, position, calls, 1);
        self.learn_pace(&centre);
        let runs = (self.knobs.len() + 1).next_power_of_two();
        let nudged = |run: usize| {
            let mut nudge = vec![0.0; position.len()];
            for (column, &knob) in self.knobs.iter().enumerate() {
                // Another sign in each round keeps the interactions of costs from adding up.
                let flips = (run & (column + 1)).count_ones()
                    + (round * 0x9e37 * (column as u64 + 1)).count_ones();
                nudge[knob] = if flips.is_multiple_of(2) { NUDGE } else { -NUDGE };
            }
            let moved: Vec<f64> = position.iter().zip(&nudge).map(|(at, by)| at + by).collect();
            (nudge, self.distances(&self.run(knobs, &moved, calls / 16.0, 2 + round)))
        };
        let mut misfits: Vec<Misfit> = (self.distances(&centre).into_iter())
            .map(|distance| Misfit { distance, slopes: vec![0.0; position.len()] })
            .collect();
        for (nudge, distances) in (0..runs).into_par_iter().map(nudged).collect::<Vec<_>>() {
            for (misfit, distance) in misfits.iter_mut().zip(distances) {
                add_scaled(&mut misfit.slopes, distance / (runs as f64 * NUDGE * NUDGE), &nudge);
            }
        }
        misfits
    }

    fn learn_pace(&mut self, point: &Point) {
        let seconds = point.calls.timeline.last().map_or(0.0, |last| last.t_s).max(1e-6);
        let calls = point.calls.counts.started.max(1) as f64 / seconds;
        self.pace = calls + point.server.tier.cpu_total * 1e6 / HEAVY_CALL_US;
        // An overloaded point's latency would lengthen each window, and so itself.
        self.latency = if point.calls.saturated { 0.0 } else { point.calls.latency_us.mean / 1e6 };
    }

    /// Long enough for every caller to open its connection.
    fn dialling(&self) -> u64 {
        let each = |service: &Service| {
            let callers = match service.workload.load {
                Load::Callers(callers) => callers,
                Load::Rate(_) => 20,
            };
            let is_tls = service.network.transport == Transport::Tls;
            u64::from(callers.max(service.client.pool.min_idle))
                * if is_tls { 3_000_000 } else { 100_000 }
        };
        self.scenario.services.values().map(each).sum()
    }

    /// A scenario with events keeps its own window, on which their times depend.
    fn over(&self, profile: Profile, seed: u64, warmup: u64, duration: u64) -> Scenario {
        let mut scenario = Scenario { profile, seed, ..self.scenario.clone() };
        if scenario.events.is_empty() {
            (scenario.warmup, scenario.duration) = (Time(warmup), Time(duration.max(1000)));
        }
        scenario
    }
}
