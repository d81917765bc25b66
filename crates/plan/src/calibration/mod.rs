//! Fits a profile to measurements.
//!
//! The fit seeks the most probable costs, given the measurements and what is typical of each cost.
//! Each round linearises the simulator around the costs so far, and solves for the next.

mod costs;
mod matrix;
mod probe;
mod solver;

use costs::{Knob, Knobs};
use matrix::{add_scaled, inverse};
use probe::{Misfit, Probe};
use rayon::prelude::*;
use resplan_metrics::Point;
use resplan_model::quantities;
use resplan_scenario::{Load, Profile, Scenario};
use solver::{Linearised, Prior};

use crate::validation::{Comparison, Observation};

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
/// A cost is undetermined if its logarithm keeps a standard deviation above this.
const DETERMINED: f64 = 0.28;
/// With this many points over plain TCP, those alone settle the costs that they depend on.
const ENOUGH_PLAIN_POINTS: usize = 8;
/// The precision that holds a cost still.
const PINNED: f64 = 1e9;

pub struct Calibration {
    pub profile: Profile,
    /// Each observation beside what a fit to all the others predicts.
    pub cross_validated: Vec<Comparison>,
}

struct Fit<'a> {
    knobs: Knobs,
    position: Vec<f64>,
    uncertainties: Vec<f64>,
    left_out: Vec<(&'a Observation, Point)>,
}

/// `advance` is called with each further share of the work that is done.
pub fn calibrate(observations: &[Observation], advance: impl Fn(f64)) -> Calibration {
    let knobs = Knobs::for_scenarios(observations.iter().map(|seen| &seen.scenario));
    let is_plain = |seen: &&Observation| {
        !knobs.0.iter().any(|knob| knob.is_add_on() && knob.matters_to(&seen.scenario))
    };
    let (mut first, mut second): (Vec<_>, Vec<_>) = observations.iter().partition(is_plain);
    if first.len() < ENOUGH_PLAIN_POINTS {
        first.append(&mut second);
    }
    let none = vec![0.0; knobs.0.len()];
    let mut fit = Fit { knobs, position: none.clone(), uncertainties: none, left_out: Vec::new() };
    let advance = |points: f64| advance(points / observations.len() as f64);
    fit.refine(&first, |_| true, advance);
    if !second.is_empty() {
        fit.refine(&second, Knob::is_add_on, advance);
    }

    let mut profile = fit.knobs.profile(&fit.position);
    let knobs = fit.knobs.0.iter().zip(&fit.uncertainties);
    let vague = knobs.filter(|(_, uncertainty)| **uncertainty > DETERMINED);
    profile.undetermined = vague.map(|(knob, _)| knob.path.clone()).collect();
    for (seen, point) in &fit.left_out {
        cover(&mut profile, &seen.scenario, point);
    }
    let compare = |(seen, point): &(&Observation, Point)| Comparison::new(seen, point);
    Calibration { profile, cross_validated: fit.left_out.iter().map(compare).collect() }
}

impl<'a> Fit<'a> {
    /// Moves the costs that are `free`, from where they stand.
    fn refine(&mut self, seen: &[&'a Observation], free: fn(&Knob) -> bool, advance: impl Fn(f64)) {
        let knobs = &self.knobs;
        let mut prior =
            Prior { centre: self.position.clone(), precision: inverse(knobs.covariance()) };
        for (index, _) in knobs.0.iter().enumerate().filter(|(_, knob)| !free(knob)) {
            prior.precision[index][index] += PINNED;
        }
        let probe = |seen: &&'a Observation| Probe::new(seen, knobs, &self.position, free);
        let mut probes: Vec<Probe> = seen.par_iter().map(probe).collect();
        let all_calls: f64 = ROUNDS.iter().map(|(calls, ..)| calls).sum();
        let (mut examined, mut misfits) = (Vec::new(), Vec::<Vec<Misfit>>::new());
        for (round, (calls, reach, share)) in (0..).zip(ROUNDS) {
            examined = self.position.clone();
            let examine = |probe: &mut Probe| probe.examine(knobs, &examined, calls, round);
            misfits = probes.par_iter_mut().map(examine).collect();
            let misfits = misfits.iter().flatten().collect();
            let problem = Linearised { prior: &prior, position: &examined, misfits };
            add_scaled(&mut self.position, share, &problem.step(reach));
            advance(seen.len() as f64 * calls / all_calls);
        }

        // Leaving a point out moves the costs by the difference between two linear solutions.
        let without = |left_out: Option<usize>| {
            let kept = misfits.iter().enumerate().filter(|(index, _)| Some(*index) != left_out);
            let misfits = kept.flat_map(|(_, misfits)| misfits).collect();
            Linearised { prior: &prior, position: &examined, misfits }
        };
        let mut origin = self.position.clone();
        add_scaled(&mut origin, -1.0, &without(None).step(f64::INFINITY));
        let predict = |(index, probe): (usize, &Probe)| {
            let mut position = without(Some(index)).step(f64::INFINITY);
            add_scaled(&mut position, 1.0, &origin);
            (seen[index], probe.run(knobs, &position, 60e3, 1))
        };
        self.left_out.par_extend(probes.par_iter().enumerate().map(predict));
        for (index, uncertainty) in without(None).uncertainties().into_iter().enumerate() {
            if free(&knobs.0[index]) {
                self.uncertainties[index] = uncertainty;
            }
        }
    }
}

/// Widens the ranges that a profile covers to hold a scenario.
fn cover(profile: &mut Profile, scenario: &Scenario, point: &Point) {
    let callers = scenario.services.values().map(|service| match service.workload.load {
        Load::Callers(callers) => callers,
        Load::Rate(_) => 0,
    });
    for (name, value) in quantities(scenario, point.server.connections_peak.max(callers.sum())) {
        let [low, high] = profile.covers.entry(name.into()).or_insert([value, value]);
        (*low, *high) = (low.min(value), high.max(value));
    }
}
