//! Fits a profile to measurements.
//!
//! The fit seeks the most probable costs, given the measurements and what [`costs`] holds to be
//! typical. Each round linearises the simulator around the costs so far and solves for the next.

mod costs;
mod matrix;
mod probe;

use costs::Knobs;
use matrix::{Matrix, add_scaled, dot, inverse, times};
use probe::{Misfit, Probe};
use rayon::prelude::*;
use resplan_metrics::Point;
use resplan_model::quantities;
use resplan_scenario::{Load, Profile};

use crate::validation::Observation;

/// For each round: the calls in each point's long run, the most that a cost's logarithm may move,
/// and the share of the step that is taken. The last rounds average their noise away.
const ROUNDS: [(f64, f64, f64); 12] = [
    (10e3, 1.0, 1.0),
    (10e3, 0.7, 1.0),
    (10e3, 0.7, 1.0),
    (20e3, 0.5, 1.0),
    (20e3, 0.5, 0.8),
    (20e3, 0.4, 0.8),
    (30e3, 0.4, 0.7),
    (30e3, 0.3, 0.6),
    (40e3, 0.3, 0.5),
    (60e3, 0.2, 0.5),
    (60e3, 0.2, 0.4),
    (60e3, 0.2, 0.3),
];
/// Huber's loss: a figure further off than this pulls no harder, so an odd one moves little.
const OUTLYING: f64 = 1.3;
/// A cost is undetermined if its logarithm keeps a standard deviation above this.
const DETERMINED: f64 = 0.28;

pub struct Calibration {
    pub profile: Profile,
    /// For each observation, what a fit to all the others predicts.
    pub cross_validated: Vec<Point>,
}

/// The fit's problem, linearised around one position.
struct Linearised<'a> {
    /// The inverse of the prior's covariance.
    precision: &'a Matrix,
    position: &'a [f64],
    misfits: Vec<&'a Misfit>,
}

/// `progress` is called with the share of the work that is done.
pub fn calibrate(observations: &[Observation], progress: impl Fn(f64)) -> Calibration {
    let knobs = Knobs::for_scenarios(observations.iter().map(|seen| &seen.scenario));
    let precision = inverse(knobs.covariance());
    let mut probes: Vec<Probe> =
        observations.par_iter().map(|seen| Probe::new(seen, &knobs)).collect();
    let mut position = vec![0.0; knobs.0.len()];
    let mut misfits: Vec<Vec<Misfit>> = Vec::new();
    let mut examined = position.clone();
    let all_calls: f64 = ROUNDS.iter().map(|(calls, ..)| calls).sum();
    let mut done = 0.0;
    for (round, (calls, reach, share)) in (0..).zip(ROUNDS) {
        misfits = probes
            .par_iter_mut()
            .map(|probe| probe.examine(&knobs, &position, calls, round))
            .collect();
        examined.clone_from(&position);
        let problem = Linearised {
            precision: &precision,
            position: &examined,
            misfits: misfits.iter().flatten().collect(),
        };
        add_scaled(&mut position, share, &problem.step(reach));
        done += calls / all_calls;
        progress(done);
    }

    let without = |left_out: Option<usize>| {
        let kept = misfits.iter().enumerate().filter(|(index, _)| Some(*index) != left_out);
        Linearised {
            precision: &precision,
            position: &examined,
            misfits: kept.flat_map(|(_, row)| row).collect(),
        }
    };
    let everything = without(None);
    let settled = everything.step(f64::INFINITY);
    let cross_validated = probes.par_iter().enumerate().map(|(index, probe)| {
        let mut moved = position.clone();
        add_scaled(&mut moved, 1.0, &without(Some(index)).step(f64::INFINITY));
        add_scaled(&mut moved, -1.0, &settled);
        probe.run(&knobs, &moved, 60e3, 1)
    });
    let cross_validated: Vec<Point> = cross_validated.collect();

    let mut profile = knobs.profile(&position);
    let (curvature, _) = everything.normal_equations(&vec![0.0; position.len()]);
    let variances = inverse(curvature).into_iter().enumerate().map(|(index, row)| row[index]);
    let vague = knobs.0.iter().zip(variances).filter(|(_, variance)| variance.sqrt() > DETERMINED);
    profile.undetermined = vague.map(|(knob, _)| knob.path.clone()).collect();
    record_coverage(&mut profile, observations, &cross_validated);
    Calibration { profile, cross_validated }
}

impl Linearised<'_> {
    /// The move to the most probable position, damped until no cost moves further than `reach`.
    fn step(&self, reach: f64) -> Vec<f64> {
        let dampings = std::iter::successors(Some(1.0), |damping| Some(damping * 2.0));
        let mut steps = dampings.map(|damping| self.damped_step(damping - 1.0));
        steps.find(|step| !step.iter().any(|change| change.abs() > reach)).unwrap_or_default()
    }

    /// Weights depend on the distances that are left, so the two are found in turn.
    fn damped_step(&self, damping: f64) -> Vec<f64> {
        (0..4).fold(vec![0.0; self.position.len()], |step, _| {
            let (mut curvature, pull) = self.normal_equations(&step);
            for (row, prior) in curvature.iter_mut().zip(self.precision) {
                add_scaled(row, damping, prior);
            }
            times(&inverse(curvature), &pull)
        })
    }

    fn normal_equations(&self, step: &[f64]) -> (Matrix, Vec<f64>) {
        let mut curvature = self.precision.clone();
        let mut pull: Vec<f64> =
            times(self.precision, self.position).iter().map(|away| -away).collect();
        for Misfit { distance, slopes } in &self.misfits {
            let left = distance + dot(slopes, step);
            let weight = (OUTLYING / left.abs()).min(1.0);
            add_scaled(&mut pull, -weight * distance, slopes);
            for (row, slope) in curvature.iter_mut().zip(slopes) {
                add_scaled(row, weight * slope, slopes);
            }
        }
        (curvature, pull)
    }
}

fn record_coverage(profile: &mut Profile, observations: &[Observation], points: &[Point]) {
    for (Observation { scenario, .. }, point) in observations.iter().zip(points) {
        let callers = scenario.services.values().map(|service| match service.workload.load {
            Load::Callers(callers) => callers,
            Load::Rate(_) => 0,
        });
        let connections = point.server.connections_peak.max(callers.sum());
        for (name, value) in quantities(scenario, connections) {
            let [low, high] = profile.covers.entry(name.into()).or_insert([value, value]);
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
}
