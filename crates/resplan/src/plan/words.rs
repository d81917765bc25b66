//! The phrases that a plan's sentences, tables and charts share.

use resplan_plan::sizing::{Breach, Check, Constraint, Trial};
use resplan_report::Unit;
use resplan_scenario::{Load, Vary};
use serde_json::Value;

pub fn subject(check: &Check) -> String {
    let name = match check.constraint {
        Constraint::Mean => "mean latency",
        Constraint::P50 => "p50 latency",
        Constraint::P99 => "p99 latency",
        Constraint::P999 => "p99.9 latency",
        Constraint::ErrorRate => "error rate",
        Constraint::Throughput => "throughput",
        Constraint::Backlog => "backlog",
        Constraint::ServerCpu => "server CPU",
        Constraint::ProxyCpu => "proxy CPU",
        Constraint::Memory => "memory per shard",
        Constraint::Maxclients => "connections per shard",
    };
    check.service.as_ref().map_or(name.into(), |service| format!("{name} of {service}"))
}

pub fn unit(check: &Check) -> Unit {
    match check.constraint {
        Constraint::Mean | Constraint::P50 | Constraint::P99 | Constraint::P999 => Unit::Micros,
        Constraint::ErrorRate | Constraint::ServerCpu | Constraint::ProxyCpu => Unit::Share,
        Constraint::Throughput => Unit::Rate,
        Constraint::Backlog => Unit::Times,
        Constraint::Memory => Unit::Bytes,
        Constraint::Maxclients => Unit::Count,
    }
}

/// A backlog either grows or does not.
pub fn has_figure(check: &Check) -> bool {
    check.constraint != Constraint::Backlog
}

/// The value, with its interval if it has one.
pub fn figure(check: &Check) -> String {
    let value = unit(check).format(check.value);
    match resplan_report::round(check.margin, 2) {
        margin if margin > check.value * 1e-6 => {
            format!("{value} ± {}", unit(check).format(margin))
        }
        _ => value,
    }
}

/// Such as "p99 latency is 2.4 ms against a limit of 2 ms".
pub fn standing(check: &Check) -> String {
    let (subject, figure, limit) = (subject(check), figure(check), unit(check).format(check.limit));
    match check.constraint {
        Constraint::Backlog => format!("the {subject} keeps growing"),
        Constraint::Throughput => format!("{subject} is {figure} against a floor of {limit}"),
        Constraint::Maxclients => {
            format!("{subject} can reach {figure} against a maxclients of {limit}")
        }
        _ => format!("{subject} is {figure} against a limit of {limit}"),
    }
}

/// The resource that runs out.
pub fn bottleneck(breach: &Breach) -> String {
    match (breach.bottleneck, breach.check.constraint) {
        (Some(resource), _) => resource.to_string(),
        (None, Constraint::Maxclients) => "the server's maxclients".into(),
        (None, Constraint::Memory) => "the server's memory".into(),
        (None, _) => format!("the headroom in {}", subject(&breach.check)),
    }
}

/// What a trial is offered over all its services: commands a second, and callers.
pub fn offered(trial: &Trial) -> (f64, f64) {
    let loads = trial.scenario.services.values().map(|service| service.workload.load);
    loads.fold((0.0, 0.0), |(rate, callers), load| match load {
        Load::Rate(more) => (rate + more, callers),
        Load::Callers(more) => (rate, callers + f64::from(more)),
    })
}

pub fn load(trial: &Trial) -> String {
    let (rate, callers) = offered(trial);
    let rate = (rate > 0.0).then(|| format!("{} commands a second", Unit::Rate.format(rate)));
    let callers = (callers > 0.0).then(|| format!("{} callers", Unit::Count.format(callers)));
    list(rate.into_iter().chain(callers))
}

pub fn value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn range(vary: &Vary) -> String {
    match vary {
        Vary::Counts { min, max } => format!("{min} to {max}"),
        Vary::Durations { min, max } => format!("{min} to {max}"),
        Vary::List(values) => {
            values.iter().map(|each| value(&serde_json::json!(each))).collect::<Vec<_>>().join(", ")
        }
    }
}

/// "a", "a and b", or "a, b and c".
pub fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
