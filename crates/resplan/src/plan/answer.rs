//! What a plan says, in sentences.

use resplan_plan::sizing::{
    Breach, Constraint, FRESH_SEEDS, Limit, Plan, connection_ceiling, rule_of_thumb, service_of,
};
use resplan_report::Unit;
use resplan_scenario::ScenarioFile;

use super::words::{self, list};

pub fn headline(plan: &Plan) -> String {
    let chosen = &plan.chosen;
    let settings = chosen.settings.iter().filter(|(key, _)| plan.has_effect(key));
    let settings = list(settings.map(|(key, value)| format!("{key} = {}", words::value(value))));
    let load = words::load(chosen);
    if plan.is_feasible() {
        let events = match list(chosen.scenario.events.keys().map(|name| format!("\"{name}\""))) {
            names if names.is_empty() => names,
            names => format!(", through {names}"),
        };
        return format!(
            "Set {settings}: the cheapest way found to meet the objective at {load}{events}."
        );
    }
    let binds = match &plan.pool_cap {
        Some(cap) => {
            format!("the pool is too small, and with any larger one {}", words::standing(cap))
        }
        None => words::standing(chosen.tightest()),
    };
    format!("Nothing found meets the objective at {load}: {binds}. The nearest miss is {settings}.")
}

pub fn findings(plan: &Plan) -> Vec<String> {
    let opening = if plan.is_feasible() { cost(plan) } else { cause_of_miss(plan) };
    let limit = plan.limit.as_ref().map(|limit| format!("It {}.", holds(limit)));
    let roomy =
        plan.roomy_limit.as_ref().map(|limit| format!("With larger pools it {}.", holds(limit)));
    let has_library =
        plan.chosen.scenario.services.values().any(|service| service.client.library.is_some());
    let hint = (plan.is_feasible() && plan.pool_key().is_some() && !has_library).then(|| {
        "Set client.library to get these settings in your library's own option names.".into()
    });
    [Some(opening), limit, roomy, thumb(plan), hint].into_iter().flatten().collect()
}

fn cost(plan: &Plan) -> String {
    let footprint = plan.chosen.footprint;
    let price = footprint
        .price
        .map(|price| format!("costs {}", Unit::Count.format((price * 100.0).round() / 100.0)));
    let cores = format!("takes {} cores over servers, proxies and clients", footprint.cores);
    let connections = connection_ceiling(&plan.chosen.scenario).map(|_| {
        format!("opens at most {} connections", Unit::Count.format(footprint.connections as f64))
    });
    format!("It {}.", list(price.into_iter().chain([cores]).chain(connections)))
}

fn cause_of_miss(plan: &Plan) -> String {
    let breach = Breach::of(&plan.chosen);
    let (standing, bottleneck) = (words::standing(&breach.check), words::bottleneck(&breach));
    let widen = match list(plan.keys_at_maximum()) {
        keys if keys.is_empty() => "Vary a key that relieves it".into(),
        keys => format!("Widen the range of {keys}, vary another key"),
    };
    format!(
        "There, {standing}, and the bottleneck is {bottleneck}. {widen}, or relax the objective."
    )
}

fn holds(limit: &Limit) -> String {
    let (load, factor) = (words::load(&limit.last_pass), Unit::Times.format(limit.load));
    match &limit.breach {
        Some(breach) => format!(
            "meets the objective up to {load} ({factor} the planned load), where the first bottleneck is {}",
            words::bottleneck(breach)
        ),
        None => format!("still meets the objective at {load} ({factor} the planned load)"),
    }
}

fn thumb(plan: &Plan) -> Option<String> {
    let (key, trial) = (plan.pool_key()?, plan.by_rule_of_thumb.as_ref()?);
    let scenario = &plan.chosen.scenario;
    let safety_factor = scenario.services[service_of(scenario, key)].safety_factor;
    let busy = Unit::Count.format(rule_of_thumb(&plan.chosen, key)? / safety_factor);
    let size = &trial.settings[key];
    let fares = match size.as_f64()? / plan.chosen.settings[key].as_f64()? {
        _ if !trial.passes() => format!("fails: {}", words::standing(trial.tightest())),
        ratio if ratio > 1.0 => {
            format!("also holds, with {} the connections", Unit::Times.format(ratio))
        }
        ratio if ratio < 1.0 => {
            "holds on the scenario's seed, but is not confirmed on others".into()
        }
        _ => "agrees".into(),
    };
    Some(format!(
        "QPS × latency × safety factor ({busy} busy connections × {safety_factor}) gives a pool of {size}, which {fares}."
    ))
}

pub fn warnings(file: &ScenarioFile, plan: &Plan) -> Vec<String> {
    let chosen = &plan.chosen;
    let mut warnings = Vec::new();
    if let Some(point) = chosen.point.as_ref().filter(|point| !point.extrapolated.is_empty()) {
        warnings.push(format!(
            "This lies outside what the profile was fitted to: {}.",
            list(&point.extrapolated)
        ));
    }
    if connection_ceiling(&chosen.scenario).is_none() {
        warnings.push("A pool has no limit, so a stall can drive the fleet into maxclients: vary client.pool.max.".into());
    }
    let is_tight = plan.limit.as_ref().is_some_and(|limit| limit.load < 1.1);
    if plan.is_feasible()
        && is_tight
        && file.plan.growth == 1.0
        && chosen.scenario.events.is_empty()
    {
        warnings.push("The plan leaves no room for a higher peak: set plan.growth, or add an event for it to survive.".into());
    }
    let unswept = file.axes().keys().filter(|key| !chosen.settings.contains_key(*key));
    match list(unswept) {
        keys if keys.is_empty() => {}
        keys => warnings.push(format!("A plan leaves the sweep out: choose {keys} with --set.")),
    }
    warnings
}

pub fn method(file: &ScenarioFile, plan: &Plan) -> Vec<String> {
    let mut method = Vec::new();
    if file.plan.growth > 1.0 {
        let growth = Unit::Times.format(file.plan.growth);
        method.push(format!("The planned load and data are {growth} those in the scenario."));
    }
    let order = if file.plan.prices.is_some() { "price, then cores" } else { "cores" };
    let reach = if plan.is_exhaustive {
        "It tried every cheaper choice of the keys other than the pool's size"
    } else {
        "The space is too large to try whole, so it stopped where no change of one key, and no trade of one against the others, was cheaper"
    };
    method.push(format!("The search ranks by {order}, then memory, then connections. {reach}. The answer took {} runs.", plan.runs));
    if plan.is_feasible() {
        method.push(format!(
            "The result is the mean over {FRESH_SEEDS} fresh seeds, and the whole of each 95% interval is within its limit. The intervals cover chance, not the profile's error."
        ));
    }
    if plan.chosen.checks.iter().any(|check| check.constraint == Constraint::Memory) {
        method.push("Memory and maxclients must hold with every pool full, as in a stall.".into());
    }
    method
}
