use super::{Checked, MAX_PROCESSES, MAX_RUN, within};
use crate::error::suggest;
use crate::load::Fault;
use crate::{Event, EventKind, Load, Scenario, Time};

pub(super) fn check(event: &Event, scenario: &Scenario) -> Checked {
    if event.at >= scenario.duration {
        let cause = format!(
            "the event starts at {}, and the window is over at {}",
            event.at, scenario.duration
        );
        return Err(Fault::at(&["at"], cause).help("start it earlier, or lengthen `duration`"));
    }
    within("for", event.length, Time(0)..=MAX_RUN)?;
    within("every", event.every, Time::micros(1)..=MAX_RUN)?;
    let is_instant = matches!(event.kind, EventKind::DropIdle { .. } | EventKind::Restart);
    if event.every.is_some_and(|every| event.length.map_or(!is_instant, |length| length > every)) {
        let fault = Fault::at(&["every", "for"], "the event would repeat before it has ended");
        return Err(fault.help("set `for` to less than `every`"));
    }
    if let Some(name) = event.service.as_ref().filter(|name| !scenario.services.contains_key(*name))
    {
        let names: Vec<_> = scenario.services.keys().map(String::as_str).collect();
        return Err(Fault::at(&["service"], format!("there is no service \"{name}\""))
            .help(suggest(name, &names)));
    }
    check_shard("shard", event.shard, scenario)?;
    match event.kind {
        EventKind::Surge { factor } | EventKind::Ramp { factor } => {
            within("factor", factor, 0.0..=1e6)?;
            let mut hit = scenario
                .services
                .iter()
                .filter(|(name, _)| event.service.as_ref().is_none_or(|only| only == *name));
            if hit.any(|(_, service)| matches!(service.workload.load, Load::Callers(_))) {
                let fault = Fault::at(
                    &["kind"],
                    "this multiplies `workload.rate`, but the load is `callers`",
                );
                return Err(fault.help("give the load as a rate, or name a `service` that has one"));
            }
            Ok(())
        }
        EventKind::Reshard { to, share, cpu } => {
            check_shard("to", Some(to), scenario)?;
            if to == event.shard.unwrap_or(0) {
                let fault = Fault::at(
                    &["to", "shard", "kind"],
                    format!("the slots would move from shard {to} to itself"),
                );
                return Err(
                    fault.help("set `server.shards` to 2 or more, and `to` to another shard")
                );
            }
            within("share", share, 0.0..=1.0)?;
            within("cpu", cpu, 0.0..=0.99)
        }
        EventKind::SlowLink { rtt } => within("rtt", rtt, Time(0)..=Time::secs(60)),
        EventKind::DropIdle { idle } => within("idle", idle, Time(0)..=MAX_RUN),
        EventKind::ClientPause { share } => within("share", share, 0.0..=1.0),
        EventKind::Proxies { .. } if scenario.proxy.is_none() => {
            Err(Fault::at(&["kind"], "there is no proxy")
                .help("add a [proxy] table, or remove the event"))
        }
        EventKind::Proxies { instances } => within("instances", instances, 1..=MAX_PROCESSES),
        _ => Ok(()),
    }
}

fn check_shard(key: &str, shard: Option<u32>, scenario: &Scenario) -> Checked {
    let last = scenario.server.shards - 1;
    match shard {
        Some(shard) if shard > last => Err(Fault::at(&[key], format!("there is no shard {shard}"))
            .help(format!("shards count from 0, and the last is {last}"))),
        _ => Ok(()),
    }
}

pub(super) fn repeats(event: &Event, scenario: &Scenario) -> f64 {
    event.every.map_or(1, |every| (scenario.duration.0 - event.at.0).div_ceil(every.0)) as f64
}

/// The most proxies that are ever in service.
pub(super) fn most_proxies(scenario: &Scenario) -> f64 {
    let scaled = scenario.events.values().filter_map(|event| match event.kind {
        EventKind::Proxies { instances } => Some(instances),
        _ => None,
    });
    scaled.chain(scenario.proxy.as_ref().map(|proxy| proxy.instances)).max().map_or(0.0, f64::from)
}
