//! What formulas say of a pool's size: Erlang's, to start a search, and the rule of thumb.

use indexmap::IndexMap;
use resplan_scenario::{Load, MAIN, Scenario};

use super::conditions::calls_per_second;
use super::footprint::pools_per_instance;
use super::judge::{Judge, Trial};
use crate::queueing::servers_for_wait;

/// The service that a key such as `services.api.client.pool.max` belongs to, by its position.
pub fn service_of(scenario: &Scenario, key: &str) -> usize {
    let owns = |name: &String| key.starts_with(&format!("services.{name}."));
    scenario.services.keys().position(owns).unwrap_or(0)
}

/// The size at which Erlang C has one call in a hundred wait, if the servers add no delay.
pub fn erlang_pool(judge: &Judge, scenario: &Scenario, key: &str) -> u32 {
    const CALLS: f64 = 300.0;
    let mut service = scenario.services[service_of(scenario, key)].clone();
    let instances = service.client.instances;
    let (commands, calls) = match (service.workload.load, calls_per_second(&service)) {
        (Load::Rate(commands), Some(calls)) => (commands, calls),
        (Load::Callers(callers), _) => return callers.div_ceil(instances),
        _ => return 1,
    };
    // A trickle of calls gives the hold time with every cost in the profile counted.
    let trickle = (CALLS / scenario.duration.as_secs() / calls).min(1.0);
    service.workload.load = Load::Rate(commands * trickle);
    service.client.instances = 1;
    service.client.pool.max = None;
    service.safety_factor = 1.0;
    let services = IndexMap::from([(MAIN.to_owned(), service)]);
    let unloaded = judge.run(&Scenario { services, events: IndexMap::new(), ..scenario.clone() });
    let busy = unloaded.calls.pool.formula / trickle / f64::from(instances);
    servers_for_wait(busy * share_of_calls(scenario, key), 1.0, 0.99, 0.0)
}

/// The share of an instance's calls that borrow from any one of its pools. A pipeline without a
/// hash tag borrows from every shard that it has a key on.
fn share_of_calls(scenario: &Scenario, key: &str) -> f64 {
    let elsewhere = 1.0 - f64::from(pools_per_instance(scenario)).recip();
    let calls = || scenario.services[service_of(scenario, key)].calls.values();
    let borrowing = calls().map(|call| {
        let slots = if call.hash_tag || call.transaction { 1 } else { call.pipeline };
        call.share * (1.0 - libm::pow(elsewhere, slots.into()))
    });
    borrowing.sum::<f64>() / calls().map(|call| call.share).sum::<f64>()
}

/// Calls a second × hold time × safety factor, for one pool, from what `trial` measured.
pub fn rule_of_thumb(trial: &Trial, key: &str) -> Option<f64> {
    let point = trial.point.as_ref()?;
    let own = point.services.get_index(service_of(&trial.scenario, key));
    let calls = own.map_or(&point.calls, |(_, calls)| calls);
    Some(calls.pool.formula * share_of_calls(&trial.scenario, key))
}
