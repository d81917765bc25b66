//! How many calls a run would simulate, estimated from above.

use super::{Checked, at_most, events};
use crate::load::Fault;
use crate::{Call, ClientMode, Distribution, Event, EventKind, Load, Scenario, Service, Time};

const MAX_CALLS_IN_A_RUN: f64 = 1e10;
const MAX_CALLS_IN_A_SWEEP: f64 = 1e11;

/// Infinite if a caller's calls take no time.
pub(super) fn calls(service: &Service, scenario: &Scenario) -> f64 {
    let seconds = scenario.warmup.as_secs() + scenario.duration.as_secs();
    let shares: f64 = service.calls.values().map(|call| call.share).sum();
    let mean = |of: &dyn Fn(&Call) -> f64| {
        service.calls.values().map(|call| call.share / shares * of(call)).sum::<f64>()
    };
    let typical = |time: &Distribution<Time>| match time.ends() {
        (low, high) if matches!(time, Distribution::Uniform(..)) => {
            (low.as_secs() + high.as_secs()) / 2.0
        }
        (low, _) => low.as_secs(),
    };
    match service.workload.load {
        Load::Rate(rate) => {
            rate / mean(&|call| call.pipeline.into()) * (seconds + extra_seconds(scenario))
        }
        Load::Callers(callers) => {
            let profile = &scenario.profile;
            let command = |call: &Call| {
                let exec = call
                    .exec
                    .as_ref()
                    .map_or(profile.exec.read.0.min(profile.exec.write.0) / 1e9, typical);
                exec + profile.server.command.0 / 1e9
            };
            let busy = mean(&|call| f64::from(call.pipeline) * command(call));
            let steps = [&profile.client, &profile.server]
                .map(|costs| (costs.pass.0 + costs.read.0 + costs.write.0 + costs.command.0) / 1e9);
            let waiting = service.workload.think.as_secs()
                + service.network.rtt.as_secs()
                + scenario.proxy.as_ref().map_or(0.0, |proxy| proxy.rtt.as_secs())
                + mean(&|call| call.block.as_ref().map_or(0.0, typical));
            let unqueued = f64::from(callers) / (busy + waiting + steps[0] + steps[1]);
            // A pooled call has its connection to itself, and so its own read and write.
            let is_batched = service.client.mode != ClientMode::Pool
                || scenario.proxy.is_some()
                || scenario.server.io_threads > 1;
            let io = if is_batched {
                0.0
            } else {
                (profile.server.read.0 + profile.server.write.0) / 1e9
            };
            seconds * unqueued.min(f64::from(scenario.server.shards) / (busy + io))
        }
    }
}

/// The load that surges and ramps add, in seconds of the usual load.
pub fn extra_seconds(scenario: &Scenario) -> f64 {
    let extra = |event: &Event| {
        let rest = Time(scenario.duration.0 - event.at.0);
        match event.kind {
            EventKind::Surge { factor } => {
                let length = event.length.map_or(rest, |length| length.min(rest));
                (factor - 1.0) * length.as_secs() * events::repeats(event, scenario)
            }
            EventKind::Ramp { factor } => (factor - 1.0) * rest.as_secs(),
            _ => 0.0,
        }
    };
    scenario.events.values().map(|event| extra(event).max(0.0)).sum()
}

pub(super) fn check_run(calls: f64, load: &str) -> Checked {
    if calls.is_infinite() && load.ends_with("callers") {
        return Err(Fault::at(&[load], "calls take no time, so the callers would loop for ever")
            .help("set `network.rtt`, a call's `exec` or `workload.think`, or use a profile other than `ideal`"));
    }
    at_most(&[load, "duration"], calls, MAX_CALLS_IN_A_RUN, "simulated calls")
}

pub(crate) fn check_sweep<'a>(points: impl Iterator<Item = &'a Scenario>) -> Checked {
    let in_run = |scenario: &Scenario| {
        scenario.services.values().map(|service| calls(service, scenario)).sum::<f64>()
    };
    at_most(
        &["sweep", "duration"],
        points.map(in_run).sum(),
        MAX_CALLS_IN_A_SWEEP,
        "simulated calls",
    )
}
