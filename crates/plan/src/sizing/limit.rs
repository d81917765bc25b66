//! The highest load at which a configuration still passes.

use resplan_metrics::Resource;
use resplan_scenario::Params;

use super::check::{Check, Constraint};
use super::judge::{Judge, Trial};

/// The search goes no further than this many times the planned load, or this fraction of it.
pub const REACH: f64 = 64.0;
const PRECISION: f64 = 1.02;

#[derive(Clone, Debug)]
pub struct Limit {
    /// As a multiple of the planned load.
    pub load: f64,
    pub last_pass: Trial,
    /// What gives way just above it; `None` if nothing does within reach.
    pub breach: Option<Breach>,
}

#[derive(Clone, Debug)]
pub struct Breach {
    pub check: Check,
    /// `None` when the check itself names the resource.
    pub bottleneck: Option<Resource>,
}

impl Breach {
    pub fn of(trial: &Trial) -> Self {
        use Constraint::*;
        let check = trial.tightest().clone();
        let is_symptom = !matches!(check.constraint, ServerCpu | ProxyCpu | Memory | Maxclients);
        let point = trial.point.as_ref().filter(|_| is_symptom);
        Self { check, bottleneck: point.map(|point| point.bottleneck.resource) }
    }
}

/// `None` if no load within reach passes.
pub fn highest_load(judge: &Judge, settings: &Params) -> Option<Limit> {
    let mut pass: Option<(f64, Trial)> = None;
    let mut fail: Option<(f64, Trial)> = None;
    // A tight plan fails soon above its load, so the strides start small.
    let (mut load, mut stride) = (1.0, 1.08_f64);
    loop {
        let trial = judge.at_load(load).judge(settings)?;
        let side = if trial.passes() { &mut pass } else { &mut fail };
        *side = Some((load, trial));
        load = match (&pass, &fail) {
            (Some((low, _)), Some((high, _))) if high / low > PRECISION => (low * high).sqrt(),
            (Some((low, _)), None) if *low < REACH => (low * stride).min(REACH),
            (None, Some((high, _))) if *high > REACH.recip() => high / stride,
            _ => break,
        };
        stride = (stride * stride * stride).min(2.0);
    }
    let (load, last_pass) = pass?;
    Some(Limit { load, last_pass, breach: fail.map(|(_, trial)| Breach::of(&trial)) })
}
