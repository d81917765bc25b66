//! The sizing search: the cheapest configuration in `plan.vary` that meets the objectives.

mod check;
mod conditions;
mod curves;
mod footprint;
mod formula;
mod judge;
mod limit;
mod search;
mod space;

pub use check::{Check, Constraint};
use conditions::Conditions;
pub use curves::{PoolCurve, Region, ScaleOut};
pub use footprint::{Footprint, connection_ceiling};
pub use formula::{rule_of_thumb, service_of};
use indexmap::IndexMap;
use judge::{Effort, Judge};
pub use judge::{FRESH_SEEDS, Trial};
use limit::highest_load;
pub use limit::{Breach, Limit};
use resplan_metrics::Resource;
use resplan_scenario::{ClientMode, Load, MAIN, Params, ProxyMode, Scenario, ScenarioFile, Vary};
use search::{Found, Search};
pub(crate) use space::partition_point;
use space::{Axis, Candidate, moved};

const ROOMY: Conditions = Conditions { has_roomy_pools: true, ..Conditions::PLANNED };

pub struct Plan<'a> {
    /// The cheapest configuration that passes, with its checks over fresh seeds; or else the
    /// nearest miss. It always has a point.
    pub chosen: Trial,
    /// What was searched: `plan.vary`, or its default.
    pub vary: IndexMap<String, Vary>,
    /// Every cheaper choice of the keys other than the pool's size was tried.
    pub is_exhaustive: bool,
    /// The highest load that `chosen` carries.
    pub limit: Option<Limit>,
    /// The same with ample pools, where they would carry more.
    pub roomy_limit: Option<Limit>,
    /// `chosen` with the pool that the rule of thumb gives.
    pub by_rule_of_thumb: Option<Trial>,
    /// For a miss: the limit that rules out the larger pool which it needs.
    pub pool_cap: Option<Check>,
    /// How many runs all that took.
    pub runs: usize,
    axes: Vec<Axis>,
    candidate: Candidate,
    judge: Judge<'a>,
}

impl<'a> Plan<'a> {
    pub fn search(file: &'a ScenarioFile) -> Result<Self, resplan_scenario::Error> {
        let mut judge = Judge::new(file);
        judge.settings = peak_of_swept_loads(file);
        let mut vary = file.plan.vary.clone();
        if vary.is_empty() {
            vary = default_vary(&judge.prepare(&Params::new())?.scenario);
        }
        let axes: Vec<Axis> = vary.iter().map(|(key, vary)| Axis::new(key, vary)).collect();
        let search = Search::new(judge.clone(), &axes);
        let any = search.any_prepared()?;
        if any.scenario.services.values().all(|service| service.slo.is_none()) {
            let help = "add an [slo] table with p99 = \"2ms\", or pass --set slo.p99=2ms";
            return Err(file.error_at("slo", "there is no objective to plan for").help(help));
        }
        let as_written = judge.with_effort(Effort::AsWritten);
        let mut best = search.run().expect("a design that resolves is among those tried");
        best.trial = as_written.run_trial(best.trial);
        if best.trial.passes() {
            best = search.confirm(&best);
        }
        let pool_cap = pool_cap(&judge, &search, &axes, &best);
        let is_exhaustive = search.tries_every_design();
        let Found { candidate, trial: chosen } = best;
        let limit_under = |conditions| highest_load(&judge.under(conditions), &chosen.settings);
        let (mut limit, roomy_limit) =
            rayon::join(|| limit_under(Conditions::PLANNED), || limit_under(ROOMY));
        let carried = limit.as_ref().map_or(0.0, |limit| limit.load);
        let roomy_limit = roomy_limit.filter(|roomy| roomy.load > carried * 1.05);
        // What larger pools relieve is the pool, whichever resource looked the fullest.
        let breach = limit.as_mut().and_then(|limit| limit.breach.as_mut());
        if let Some(resource) =
            breach.and_then(|breach| breach.bottleneck.as_mut()).filter(|_| roomy_limit.is_some())
        {
            *resource = Resource::Pool;
        }
        let by_rule_of_thumb = pool_key(&axes, &chosen.scenario).and_then(|key| {
            let mut settings = chosen.settings.clone();
            let size = rule_of_thumb(&chosen, key)?.round().max(1.0);
            settings.insert(key.to_owned(), (size as u32).into());
            as_written.judge(&settings)
        });
        let runs = judge.runs();
        Ok(Self {
            chosen,
            vary,
            is_exhaustive,
            limit,
            roomy_limit,
            by_rule_of_thumb,
            pool_cap,
            runs,
            axes,
            candidate,
            judge,
        })
    }

    pub fn is_feasible(&self) -> bool {
        self.chosen.passes()
    }

    /// The key of the first pool that the plan sizes.
    pub fn pool_key(&self) -> Option<&str> {
        pool_key(&self.axes, &self.chosen.scenario)
    }

    /// False for a key that the chosen modes leave unused.
    pub fn has_effect(&self, key: &str) -> bool {
        let scenario = &self.chosen.scenario;
        let mode = scenario.services[service_of(scenario, key)].client.mode;
        let proxy = scenario.proxy.as_ref().map(|proxy| proxy.mode);
        match key {
            "proxy.mode" => true,
            "proxy.connections" => proxy == Some(ProxyMode::Shared),
            _ if key.starts_with("proxy.") => proxy.is_some(),
            _ if key.contains("client.pool.") => mode == ClientMode::Pool,
            _ if key.ends_with("client.connections") => mode == ClientMode::Multiplexed,
            _ => true,
        }
    }

    /// The counts that stand at the top of their range.
    pub fn keys_at_maximum(&self) -> impl Iterator<Item = &str> {
        let axes = self.axes.iter().zip(&self.candidate);
        let at_maximum = axes.filter(|(axis, at)| axis.is_count() && **at + 1 == axis.size());
        at_maximum.map(|(axis, _)| axis.key.as_str()).filter(|key| self.has_effect(key))
    }
}

fn pool_key<'a>(axes: &'a [Axis], scenario: &Scenario) -> Option<&'a str> {
    let is_pooled =
        |key: &&str| scenario.services[service_of(scenario, key)].client.mode == ClientMode::Pool;
    axes.iter().filter(|axis| axis.is_pool_size()).map(|axis| axis.key.as_str()).find(is_pooled)
}

/// A plan is for one point, so it leaves the sweep out; but a load must be planned at its peak.
fn peak_of_swept_loads(file: &ScenarioFile) -> Params {
    let is_load = |key: &str| key.ends_with("workload.rate") || key.ends_with("workload.callers");
    let swept = file.axes().iter().filter(|(key, _)| is_load(key) && file.written(key).is_none());
    let peaks = swept.filter_map(|(key, values)| {
        let size = |value| {
            let scenario = file.resolve([(key, value)]).ok()?;
            Some(match scenario.services[service_of(&scenario, key)].workload.load {
                Load::Rate(rate) => rate as u64,
                Load::Callers(callers) => callers.into(),
            })
        };
        Some((key.clone(), values.iter().max_by_key(|&value| size(value))?.clone()))
    });
    peaks.collect()
}

/// Each pool's size, and the shards from today's number up.
fn default_vary(scenario: &Scenario) -> IndexMap<String, Vary> {
    let pooled =
        scenario.services.iter().filter(|(_, service)| service.client.mode == ClientMode::Pool);
    let pools = pooled.map(|(name, _)| {
        let is_shorthand = scenario.services.len() == 1 && name == MAIN;
        let prefix = if is_shorthand { String::new() } else { format!("services.{name}.") };
        (format!("{prefix}client.pool.max"), Vary::Counts { min: 1, max: 10_000 })
    });
    let shards = scenario.server.shards;
    pools
        .chain([("server.shards".to_owned(), Vary::Counts { min: shards, max: shards + 31 })])
        .collect()
}

/// What forbids a pool one size larger than that of a miss, if that size would come nearer.
fn pool_cap(judge: &Judge, search: &Search, axes: &[Axis], best: &Found) -> Option<Check> {
    let pool = axes.iter().position(Axis::is_pool_size).filter(|_| !best.trial.passes())?;
    let next = Some(best.candidate[pool] + 1).filter(|&next| next < axes[pool].size())?;
    let larger = judge.prepare(&search.settings(&moved(&best.candidate, pool, next))).ok()?;
    let cap = Some(larger.tightest().clone()).filter(|check| !check.is_met())?;
    let is_pool_full = best.trial.point.as_ref()?.bottleneck.resource == Resource::Pool;
    is_pool_full.then_some(cap)
}
