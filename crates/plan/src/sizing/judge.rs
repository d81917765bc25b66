//! Runs configurations, each only as long as its verdict needs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use resplan_metrics::{Point, half_width};
use resplan_scenario::{Params, Scenario, ScenarioFile};

use super::check::{self, Check, Constraint};
use super::conditions::{Conditions, lengthened, shortened};
use super::footprint::Footprint;
use super::formula::service_of;

/// A short run has about this many calls.
const SKETCH_CALLS: f64 = 20_000.0;
const DRAWN_CALLS: f64 = 60_000.0;
/// A short run that is this many times over its limits needs no long one.
const CLEAR_MISS: f64 = 3.0;
/// The same while pools still grow, whose dials slow more of a short run than of a long one.
const CLEAR_COLD_MISS: f64 = 20.0;
/// Pools have stopped growing once no more than one call in this many dials.
const CALLS_FOR_EACH_DIAL: u64 = 500;
/// A p99 that is this many of its intervals over its limit needs no long run either.
const CLEAR_INTERVALS: f64 = 3.0;
pub const FRESH_SEEDS: usize = 6;
/// A confirming run is lengthened towards this many calls.
const CONFIRMING_CALLS: f64 = 200_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// One short run, for the charts that take a search for each point.
    Sketch,
    /// One longer run, for the other charts.
    Drawn,
    /// The run that `simulate` makes, unless a short one misses clearly.
    Screened,
    /// The run that `simulate` makes.
    AsWritten,
    /// That run, and then fresh seeds whose 95% intervals must be within the limits.
    Confirmed,
}

/// A configuration, and what became of it.
#[derive(Clone, Debug)]
pub struct Trial {
    pub settings: Params,
    pub scenario: Scenario,
    pub footprint: Footprint,
    pub checks: Vec<Check>,
    /// `None` if it was ruled out without a run.
    pub point: Option<Arc<Point>>,
}

impl Trial {
    pub fn passes(&self) -> bool {
        self.point.is_some() && self.checks.iter().all(Check::is_met)
    }

    /// 0 for a pass. What cannot even be deployed is further off than anything that can.
    pub fn miss(&self) -> f64 {
        check::miss(&self.checks) + if self.point.is_some() { 0.0 } else { 100.0 }
    }

    /// Whether a short run missed by too much for a long one to pass.
    fn misses_clearly(&self) -> bool {
        let Some(Point { calls, .. }) = self.point.as_deref() else { return true };
        if !calls.saturated && calls.counts.dials * CALLS_FOR_EACH_DIAL > calls.counts.started {
            return self.miss() > libm::log(CLEAR_COLD_MISS);
        }
        let is_beyond_noise = |check: &Check| {
            (check.constraint, &check.service) == (Constraint::P99, &None)
                && check.value - CLEAR_INTERVALS * calls.interval.latency_p99_us > check.limit
        };
        self.miss() > libm::log(CLEAR_MISS) || self.checks.iter().any(is_beyond_noise)
    }

    /// The constraint that is missed by most, or else met by least.
    pub fn tightest(&self) -> &Check {
        let tightest = self.checks.iter().max_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        tightest.expect("maxclients is always checked")
    }
}

/// Made by the first thread that asks for it.
type SharedRun = Arc<OnceLock<Arc<Point>>>;

/// Judges a file's configurations under one set of conditions. Copies share their runs.
#[derive(Clone)]
pub struct Judge<'a> {
    file: &'a ScenarioFile,
    pub effort: Effort,
    pub conditions: Conditions,
    /// Applied beneath each configuration's own.
    pub settings: Params,
    runs: Arc<Mutex<BTreeMap<String, SharedRun>>>,
}

impl<'a> Judge<'a> {
    pub fn new(file: &'a ScenarioFile) -> Self {
        Self {
            file,
            effort: Effort::Screened,
            conditions: Conditions::PLANNED,
            settings: Params::new(),
            runs: Arc::default(),
        }
    }

    pub fn with_effort(&self, effort: Effort) -> Self {
        Self { effort, ..self.clone() }
    }

    pub fn under(&self, conditions: Conditions) -> Self {
        Self { conditions, ..self.clone() }
    }

    pub fn at_load(&self, load: f64) -> Self {
        self.under(Conditions { load, ..self.conditions })
    }

    /// How many different runs have been made.
    pub fn runs(&self) -> usize {
        self.runs.lock().expect("no run holds the lock").len()
    }

    /// The trial before any run. Fails if the settings contradict the file or one another.
    pub fn prepare(&self, settings: &Params) -> Result<Trial, resplan_scenario::Error> {
        let mut all = self.settings.clone();
        all.extend(settings.clone());
        let mut scenario = self.file.resolve(&all)?;
        // A library's idle cap goes with its default size, and would churn any larger pool.
        for key in settings.keys().filter(|key| key.ends_with("client.pool.max")) {
            let idle_key = format!("{key}_idle");
            let pool = &scenario.services[service_of(&scenario, key)].client.pool;
            let is_users = self.file.written(&idle_key).is_some()
                || self.file.plan.vary.contains_key(&idle_key);
            if pool.max_idle.is_some() && !is_users {
                all.insert(idle_key, settings[key].clone());
                scenario = self.file.resolve(&all)?;
            }
        }
        self.conditions.apply(self.file.plan.growth, &mut scenario);
        Ok(Trial {
            settings: all,
            footprint: Footprint::of(&scenario, self.file.plan.prices.as_ref()),
            checks: check::at_full_pools(&scenario),
            scenario,
            point: None,
        })
    }

    /// `None` if the settings are contradictory.
    pub fn judge(&self, settings: &Params) -> Option<Trial> {
        Some(self.try_out(self.prepare(settings).ok()?))
    }

    /// Runs a prepared trial, unless it is already ruled out.
    pub fn try_out(&self, trial: Trial) -> Trial {
        if trial.checks.iter().all(Check::is_met) { self.run_trial(trial) } else { trial }
    }

    pub fn run_trial(&self, trial: Trial) -> Trial {
        let judged = |scenario: &Scenario| {
            let (checks, point) = self.checked(scenario);
            Trial { checks, point: Some(point), ..trial.clone() }
        };
        let short = shortened(&trial.scenario, SKETCH_CALLS);
        match self.effort {
            Effort::Sketch => return judged(&short),
            Effort::Drawn => return judged(&shortened(&trial.scenario, DRAWN_CALLS)),
            _ => {}
        }
        if self.effort != Effort::AsWritten && short.duration.0 < trial.scenario.duration.0 / 3 {
            let screened = judged(&short);
            if screened.misses_clearly() {
                return screened;
            }
        }
        let mut whole = judged(&trial.scenario);
        if self.effort == Effort::Confirmed && whole.passes() {
            whole.checks = self.on_fresh_seeds(&whole);
        }
        whole
    }

    pub fn run(&self, scenario: &Scenario) -> Arc<Point> {
        let key = format!("{scenario:?}");
        let slot = self.runs.lock().expect("no run holds the lock").entry(key).or_default().clone();
        slot.get_or_init(|| Arc::new(resplan_engine::run(scenario))).clone()
    }

    fn checked(&self, scenario: &Scenario) -> (Vec<Check>, Arc<Point>) {
        let point = self.run(scenario);
        (check::of_run(scenario, self.file.plan.headroom, &point), point)
    }

    /// The search picks whatever its own seed flatters, so other seeds must agree.
    fn on_fresh_seeds(&self, trial: &Trial) -> Vec<Check> {
        let calls = trial.point.as_ref().map_or(0, |point| point.calls.counts.started);
        let scenario = lengthened(&trial.scenario, CONFIRMING_CALLS / calls as f64);
        let on_seed = |n: usize| {
            // Far from the seeds that someone would type to check the plan.
            let seed = scenario.seed.wrapping_add(1_000_003 * (n as u64 + 1));
            self.checked(&Scenario { seed, ..scenario.clone() }).0
        };
        let runs: Vec<Vec<Check>> = (0..FRESH_SEEDS).into_par_iter().map(on_seed).collect();
        let across_seeds = |(index, check): (usize, &Check)| {
            let values: Vec<f64> = runs.iter().map(|run| run[index].value).collect();
            if matches!(check.constraint, Constraint::Memory | Constraint::Maxclients) {
                return Check { value: values.into_iter().fold(0.0, f64::max), ..check.clone() };
            }
            let mean = values.iter().sum::<f64>() / FRESH_SEEDS as f64;
            Check { value: mean, margin: half_width(&values), ..check.clone() }
        };
        trial.checks.iter().enumerate().map(across_seeds).collect()
    }
}
