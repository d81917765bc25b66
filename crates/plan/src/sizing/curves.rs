//! The figures behind a plan's capacity charts.

use rayon::prelude::*;
use resplan_scenario::{Params, Time, Vary};
use serde_json::Value;

use super::check::Constraint;
use super::conditions::Conditions;
use super::formula::service_of;
use super::judge::{Effort, Judge, Trial};
use super::limit::{Breach, Limit, highest_load};
use super::search::Search;
use super::space::Axis;
use super::{Plan, ROOMY};

const SHARDS: &str = "server.shards";
const PROXIES: &str = "proxy.instances";

/// Two keys, or a key and the load, varied around the recommendation.
pub struct Region {
    /// `None` for the load, whose values are then multiples of the planned one.
    pub column_key: Option<String>,
    pub columns: Vec<Value>,
    pub row_key: String,
    pub rows: Vec<Value>,
    /// By row, then by column; `None` where the settings are contradictory.
    pub cells: Vec<Vec<Option<Trial>>>,
    /// The recommendation's row and column.
    pub chosen: (usize, usize),
}

/// The smallest pool that passes at each load, over one round trip.
pub struct PoolCurve {
    pub rtt: Time,
    pub smallest: Vec<Trial>,
}

/// The highest load with 0, 1, 2 and 3 more of each.
pub struct ScaleOut {
    pub shards: Vec<Option<Limit>>,
    pub proxies: Vec<Option<Limit>>,
}

fn with(settings: &Params, key: &str, value: impl Into<Value>) -> Params {
    let mut settings = settings.clone();
    settings.insert(key.to_owned(), value.into());
    settings
}

impl Plan<'_> {
    /// Short runs of steady traffic, which are all that the charts of growth need.
    fn sketching(&self, conditions: Conditions) -> Judge<'_> {
        self.judge.with_effort(Effort::Sketch).under(Conditions { has_events: false, ..conditions })
    }

    /// The recommendation from light load to just past its limit.
    pub fn load_curve(&self) -> Vec<Trial> {
        self.curve_to(self.limit.as_ref().map_or(1.0, |limit| limit.load), Conditions::PLANNED)
    }

    /// The same with ample pools; empty if they would carry no more.
    pub fn roomy_load_curve(&self) -> Vec<Trial> {
        self.roomy_limit.as_ref().map(|limit| self.curve_to(limit.load, ROOMY)).unwrap_or_default()
    }

    fn curve_to(&self, limit: f64, conditions: Conditions) -> Vec<Trial> {
        let judge = self.judge.with_effort(Effort::Drawn).under(conditions);
        let at = |share: &f64| {
            let judge = judge.at_load(limit * share);
            Some(judge.run_trial(judge.prepare(&self.chosen.settings).ok()?))
        };
        [0.1, 0.4, 0.7, 0.85, 0.94, 1.0, 1.04, 1.1].par_iter().filter_map(at).collect()
    }

    /// Empty unless the plan sizes a pool.
    pub fn pool_curves(&self) -> Vec<PoolCurve> {
        let Some(key) = self.pool_key() else { return Vec::new() };
        let scenario = &self.chosen.scenario;
        let rtt = scenario.services[service_of(scenario, key)].network.rtt;
        let axes = [Axis::new(key, &Vary::Counts { min: 1, max: 100_000 })];
        let curve = |&multiple: &u64| {
            let extra_rtt = Time(rtt.max(Time::micros(500)).0 * multiple);
            let smallest = |&load: &f64| {
                let mut judge =
                    self.sketching(Conditions { load, extra_rtt, ..Conditions::PLANNED });
                judge.settings = self.chosen.settings.clone();
                Search::new(judge, &axes).run().map(|found| found.trial).filter(Trial::passes)
            };
            let smallest = [0.2, 0.5, 1.0, 1.5].par_iter().filter_map(smallest).collect();
            PoolCurve { rtt: Time(rtt.0 + extra_rtt.0), smallest }
        };
        [0, 1, 3].par_iter().map(curve).collect()
    }

    pub fn region(&self) -> Option<Region> {
        let mut axes: Vec<_> = self.axes.iter().zip(&self.candidate).collect();
        axes.retain(|(axis, _)| axis.size() > 1 && self.has_effect(&axis.key));
        axes.sort_by_key(|(axis, _)| (!axis.is_pool_size(), axis.key != SHARDS, !axis.is_count()));
        let (&(row_axis, &row), second) = (axes.first()?, axes.get(1));
        let (rows, chosen_row) = row_axis.around(row);
        let (columns, chosen_column) = match second {
            Some(&(axis, &at)) => axis.around(at),
            None => ([0.5, 0.75, 1.0, 1.25, 1.5].map(Value::from).to_vec(), 2),
        };
        let judge = self.judge.with_effort(Effort::Drawn);
        let cell = |row: &Value, column: &Value| {
            let settings = with(&self.chosen.settings, &row_axis.key, row.clone());
            match second {
                _ if (row, column) == (&rows[chosen_row], &columns[chosen_column]) => {
                    Some(self.chosen.clone())
                }
                Some((axis, _)) => judge.judge(&with(&settings, &axis.key, column.clone())),
                None => judge.at_load(column.as_f64()?).judge(&settings),
            }
        };
        let cells =
            rows.par_iter().map(|row| columns.par_iter().map(|column| cell(row, column)).collect());
        Some(Region {
            cells: cells.collect(),
            column_key: second.map(|(axis, _)| axis.key.clone()),
            columns,
            row_key: row_axis.key.clone(),
            rows,
            chosen: (chosen_row, chosen_column),
        })
    }

    /// Each multiple of the planned load and data, with the shards and proxies that it needs.
    /// It ends where neither is what holds the service back.
    pub fn growth_path(&self) -> Vec<(f64, Trial)> {
        let mut path = vec![(1.0, self.chosen.clone())];
        for growth in [1.5, 2.0, 3.0, 4.0, 6.0, 8.0] {
            let judge = self.sketching(Conditions { load: growth, data: growth, ..ROOMY });
            match enlarge_until_it_passes(&judge, &path[path.len() - 1].1.settings) {
                Some(trial) => path.push((growth, trial)),
                None => break,
            }
        }
        path
    }

    /// `None` without a proxy.
    pub fn scale_out(&self) -> Option<ScaleOut> {
        let scenario = &self.chosen.scenario;
        let judge = self.sketching(ROOMY);
        let adding = |key: &str, now: u32| {
            let limit = |more| highest_load(&judge, &with(&self.chosen.settings, key, now + more));
            (0..4).into_par_iter().map(limit).collect()
        };
        let proxies = adding(PROXIES, scenario.proxy.as_ref()?.instances);
        Some(ScaleOut { shards: adding(SHARDS, scenario.server.shards), proxies })
    }
}

/// Adds to the busier tier, a little at a time.
fn enlarge_until_it_passes(judge: &Judge, from: &Params) -> Option<Trial> {
    /// A tier that is idler than this is not what misses the objective.
    const IDLE: f64 = 0.3;
    const MOST_STEPS: usize = 16;
    let mut settings = from.clone();
    for _ in 0..MOST_STEPS {
        let trial = judge.judge(&settings)?;
        if trial.passes() {
            return Some(trial);
        }
        let point = trial.point.as_ref();
        let server_cpu = point.map_or(0.0, |point| point.server.tier.cpu);
        let proxy_cpu = point.and_then(|point| point.proxy).map_or(0.0, |proxy| proxy.cpu);
        let constraint = Breach::of(&trial).check.constraint;
        let shards = (SHARDS, trial.scenario.server.shards);
        let (key, count) = match &trial.scenario.proxy {
            _ if constraint == Constraint::Memory => shards,
            _ if server_cpu.max(proxy_cpu) < IDLE => return None,
            Some(proxy) if proxy_cpu > server_cpu => (PROXIES, proxy.instances),
            _ => shards,
        };
        settings = with(&settings, key, count + 1 + count / 12);
    }
    None
}
