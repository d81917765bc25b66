//! Sets predictions beside measurements, and beside what two simple formulas predict.

use indexmap::IndexMap;
use rayon::prelude::*;
use resplan_metrics::{Figures, Point, Tier};
use resplan_scenario::{Load, Measurements, Params, Result, Row, Scenario, ScenarioFile, Time};
use serde::Serialize;

use crate::queueing::{mean_value_analysis, mm1_response};

/// A measured point, and the scenario that describes it.
#[derive(Clone, Debug)]
pub struct Observation {
    pub scenario: Scenario,
    pub row: Row,
}

impl Observation {
    /// Each row that holds a result.
    pub fn all(file: &ScenarioFile, measurements: &Measurements) -> Result<Vec<Self>> {
        let rows = measurements.rows.iter().filter(|row| !row.results.is_empty());
        rows.map(|row| Ok(Self { scenario: file.resolve_row(row)?, row: row.clone() })).collect()
    }
}

/// Figures by their result paths.
pub type Results = IndexMap<String, f64>;

/// One point. The predictions hold only figures that were measured.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub params: Params,
    pub measured: Results,
    pub predicted: Results,
    /// RTT + N × t: every call takes what a lone caller's takes.
    pub formula: Results,
    /// Mean-value analysis, or M/M/1 at each tier under an open load.
    pub mva: Results,
    pub extrapolated: Vec<String>,
    /// The measurements' standard errors, as shares of them.
    #[serde(skip)]
    pub spread: Results,
}

/// The errors in one result over all points, as shares of the measured values.
#[derive(Clone, Debug, Serialize)]
pub struct Accuracy {
    pub points: usize,
    pub median: f64,
    pub worst: f64,
    pub formula_median: Option<f64>,
    pub mva_median: Option<f64>,
    /// The median standard error of the measurements, if they state one.
    pub noise: Option<f64>,
}

/// Simulates each observation over its scenario's own window.
pub fn validate(observations: &[Observation]) -> Vec<Comparison> {
    let compare = |seen: &Observation| {
        let mut comparison = Comparison::new(seen, &resplan_engine::run(&seen.scenario));
        if let Some([formula, mva]) = baselines(&seen.scenario) {
            let measured = |(path, _): &(String, f64)| seen.row.results.contains_key(path);
            comparison.formula = formula.results().into_iter().filter(measured).collect();
            comparison.mva = mva.results().into_iter().filter(measured).collect();
        }
        comparison
    };
    observations.par_iter().map(compare).collect()
}

impl Comparison {
    pub fn new(seen: &Observation, point: &Point) -> Self {
        let (figures, row) = (Figures::of(point), &seen.row);
        let each = |figure: &dyn Fn(&str) -> Option<f64>| {
            row.results.keys().filter_map(|path| Some((path.clone(), figure(path)?))).collect()
        };
        Self {
            params: row.params.clone(),
            measured: row.results.clone(),
            predicted: each(&|path| figures.get(path)),
            formula: Results::new(),
            mva: Results::new(),
            extrapolated: point.extrapolated.clone(),
            spread: each(&|path| row.extras.get(&format!("spread.{path}")).copied()),
        }
    }

    /// How much too high the prediction is, as a share. `None` where nothing or zero was measured.
    pub fn error(&self, path: &str) -> Option<f64> {
        self.error_of(&self.predicted, path)
    }

    fn error_of(&self, predicted: &Results, path: &str) -> Option<f64> {
        let measured = self.measured.get(path).filter(|measured| **measured > 0.0)?;
        Some(predicted.get(path)? / measured - 1.0)
    }
}

/// For each result that was both measured and predicted.
pub fn accuracy(comparisons: &[Comparison]) -> IndexMap<String, Accuracy> {
    let paths = comparisons.iter().flat_map(|comparison| comparison.predicted.keys());
    let of_path = |path: &String| {
        let sizes = |figure: &dyn Fn(&Comparison) -> Option<f64>| {
            let mut sizes: Vec<f64> = comparisons.iter().filter_map(figure).map(f64::abs).collect();
            sizes.sort_by(f64::total_cmp);
            sizes
        };
        let errors = sizes(&|point| point.error(path));
        let accuracy = Accuracy {
            points: errors.len(),
            median: median(&errors)?,
            worst: *errors.last()?,
            formula_median: median(&sizes(&|point| point.error_of(&point.formula, path))),
            mva_median: median(&sizes(&|point| point.error_of(&point.mva, path))),
            noise: median(&sizes(&|point| point.spread.get(path).copied())),
        };
        Some((path.clone(), accuracy))
    };
    paths.collect::<indexmap::IndexSet<_>>().into_iter().filter_map(of_path).collect()
}

fn median(sorted: &[f64]) -> Option<f64> {
    let (upper, lower) = (sorted.get(sorted.len() / 2)?, sorted[(sorted.len() - 1) / 2]);
    Some((lower + upper) / 2.0)
}

struct Estimate {
    throughput: f64,
    mean_us: f64,
}

impl Estimate {
    fn results(&self) -> [(String, f64); 3] {
        let Self { throughput, mean_us } = *self;
        [("throughput", throughput), ("latency_us.mean", mean_us), ("round_trip_us.mean", mean_us)]
            .map(|(path, figure)| (path.into(), figure))
    }
}

/// Both formulas get their inputs from a lone caller under the same profile, which is what their
/// users would measure. They describe one service on one shard.
fn baselines(scenario: &Scenario) -> Option<[Estimate; 2]> {
    if scenario.services.len() > 1 || scenario.server.shards > 1 || !scenario.events.is_empty() {
        return None;
    }
    let mut alone = scenario.clone();
    let service = &mut alone.services[0];
    let load = std::mem::replace(&mut service.workload.load, Load::Callers(1));
    let client_cores = service.client.cores.map(|cores| cores * service.client.instances);
    let think = service.workload.think.as_secs();
    service.client.instances = 1;
    // Under `ideal` a call can take no time, and a caller that never paused would never finish.
    service.workload.think = Time::micros(1);
    let point = resplan_engine::run(&alone);
    let calls = point.calls.counts.succeeded as f64 / alone.duration.as_secs();
    let (time, commands) = (point.calls.latency_us.mean / 1e6, point.calls.throughput / calls);
    let demand = |tier: &Tier| (tier.cpu_reading + tier.cpu_writing + tier.cpu_executing) / calls;
    let demands: Vec<f64> = [
        Some(demand(&point.server.tier)),
        point.proxy.as_ref().map(demand),
        client_cores.map(|cores| demand(&point.calls.client) / f64::from(cores)),
    ]
    .into_iter()
    .flatten()
    .collect();
    let delay = (time - demands.iter().sum::<f64>()).max(0.0);
    let estimate =
        |rate: f64, time: f64| Estimate { throughput: rate * commands, mean_us: time * 1e6 };
    (calls > 0.0).then(|| match load {
        Load::Callers(callers) => {
            let network = mean_value_analysis(callers, delay + think, &demands);
            [
                estimate(f64::from(callers) / (time + think), time),
                estimate(network.throughput, network.cycle - think),
            ]
        }
        Load::Rate(rate) => {
            let rate = rate / commands;
            let queued: f64 = demands.iter().map(|demand| mm1_response(rate, *demand)).sum();
            [estimate(rate, time), estimate(rate, delay + queued)]
        }
    })
}
