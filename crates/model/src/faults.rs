//! When a scenario's events happen, and those of them that a driver must apply itself.
//!
//! Surges, ramps, restarts and redirects happen inside an `Application`, and blackholes and slow
//! links inside a `Link`.

use std::ops::Range;

use resplan_scenario::{Event, EventKind, Scenario};

use crate::cluster::Cluster;

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// The shard's core does nothing else for `length`. If `works`, that is CPU time; if `logged`,
    /// it is also one command for the slow log.
    Occupy { shard: u32, length: u64, works: bool, logged: bool },
    /// The shard loses its connections and takes no new one before `until`.
    Crash { shard: u32, silent: bool, until: u64 },
    /// The service's connections that have been idle for `idle` lose every packet from now on.
    DropIdle { service: usize, shard: Option<u32>, idle: u64 },
    /// The service's first `instances` do nothing for `length`.
    Pause { service: usize, instances: u32, length: u64 },
    /// Only the first `instances` proxies are in service.
    Proxies { instances: u32 },
}

/// Each stretch of time that an event covers.
pub(crate) fn occurrences(
    scenario: &Scenario,
    event: &Event,
) -> impl Iterator<Item = Range<u64>> + use<> {
    let end = scenario.warmup.0 + scenario.duration.0;
    let instant = matches!(
        event.kind,
        EventKind::DropIdle { .. } | EventKind::Restart | EventKind::Proxies { .. }
    );
    let length = event.length.map(|length| length.0).or(instant.then_some(0));
    let period = event.every.map_or(u64::MAX, |every| every.0.max(1));
    std::iter::successors(Some(scenario.warmup.0.saturating_add(event.at.0)), move |start| {
        start.checked_add(period)
    })
    .take_while(move |start| *start < end)
    .map(move |start| start..length.map_or(end, |length| start.saturating_add(length)))
}

/// The events that hit a service, with each of their occurrences.
pub(crate) fn hitting<'a>(
    scenario: &'a Scenario,
    service: &'a str,
) -> impl Iterator<Item = (&'a Event, Range<u64>)> {
    let events = scenario.events.values().filter(move |event| hits(event, service));
    events.flat_map(|event| occurrences(scenario, event).map(move |during| (event, during)))
}

fn hits(event: &Event, service: &str) -> bool {
    event.service.as_ref().is_none_or(|name| name == service)
}

/// What a driver must do and when, in order.
pub fn faults(scenario: &Scenario) -> Vec<(u64, Fault)> {
    let mut faults = Vec::new();
    for event in scenario.events.values() {
        for during in occurrences(scenario, event) {
            let caused = caused_by(scenario, event, &during);
            faults.extend(caused.into_iter().map(|fault| (during.start, fault)));
        }
    }
    for migration in Cluster::new(scenario).migrations {
        for step in migration.steps() {
            let length = ((step.end - step.start) as f64 * migration.cpu) as u64;
            let occupy = |shard: u16| Fault::Occupy {
                shard: shard.into(),
                length,
                works: true,
                logged: false,
            };
            faults.extend([migration.from, migration.to].map(|shard| (step.start, occupy(shard))));
        }
    }
    faults.sort_by_key(|(at, _)| *at);
    faults
}

fn caused_by(scenario: &Scenario, event: &Event, during: &Range<u64>) -> Vec<Fault> {
    let length = during.end - during.start;
    let shard = event.shard.unwrap_or(0);
    let services = scenario.services.iter().enumerate().filter(|(_, (name, _))| hits(event, name));
    match event.kind {
        EventKind::Stall => {
            let shards = event.shard.map_or(0..scenario.server.shards, |shard| shard..shard + 1);
            shards
                .map(|shard| Fault::Occupy { shard, length, works: false, logged: false })
                .collect()
        }
        EventKind::SlowCommand => vec![Fault::Occupy { shard, length, works: true, logged: true }],
        EventKind::Crash { silent } => vec![Fault::Crash { shard, silent, until: during.end }],
        EventKind::DropIdle { idle } => services
            .map(|(service, _)| Fault::DropIdle { service, shard: event.shard, idle: idle.0 })
            .collect(),
        EventKind::ClientPause { share } => services
            .map(|(service, (_, settings))| {
                let instances = (f64::from(settings.client.instances) * share).ceil() as u32;
                Fault::Pause { service, instances, length }
            })
            .collect(),
        EventKind::Proxies { instances } => vec![Fault::Proxies { instances }],
        EventKind::Surge { .. }
        | EventKind::Ramp { .. }
        | EventKind::Reshard { .. }
        | EventKind::Blackhole
        | EventKind::SlowLink { .. }
        | EventKind::Restart => Vec::new(),
    }
}
