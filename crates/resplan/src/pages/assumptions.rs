//! What the results rest on, and where they need care.

use indexmap::{IndexMap, IndexSet};
use resplan_report::Unit;
use resplan_scenario::{
    Arrivals, Call, ClientMode, Distribution, Load, Measurements, ProxyMode, Scenario, Service,
    Time, Transport,
};

use super::{Evidence, listed};
use crate::Engine;
use crate::study::Run;

/// A p99 from fewer calls than this rests on a handful of them.
const FEWEST_CALLS: u64 = 500;
const MOST_PHRASES: usize = 3;

pub fn warnings(evidence: &Evidence) -> Vec<String> {
    let runs = evidence.runs;
    let mut warnings = Vec::new();
    let mut warn = |affects: &dyn Fn(&Run) -> bool, text: &str| {
        let subject = match (runs.iter().filter(|run| affects(run)).count(), runs.len()) {
            (0, _) => return,
            (_, 1) => "This run is".into(),
            (1, all) => format!("One of the {all} points is"),
            (some, all) => format!("{some} of the {all} points are"),
        };
        warnings.push(format!("{subject} {text}"));
    };
    warn(
        &|run| run.point.calls.saturated,
        "saturated: the backlog keeps growing, so latency depends on the length of the run.",
    );
    warn(&|run| run.point.stopped_early, "cut short, because the backlog passed its limit.");
    // The last of each kind, since a sweep's largest values tend to come last.
    let kind = |reason: &str| reason.replace(|c: char| c.is_ascii_digit(), "");
    let reasons = runs.iter().flat_map(|run| &run.point.extrapolated);
    let reasons: IndexMap<_, _> = reasons.map(|reason| (kind(reason), reason)).collect();
    let more = if reasons.len() > MOST_PHRASES { "; and more" } else { "" };
    let reasons: Vec<_> = reasons.into_values().take(MOST_PHRASES).map(String::as_str).collect();
    warn(
        &|run| !run.point.extrapolated.is_empty(),
        &format!("extrapolated beyond the profile's measurements: {}{more}.", reasons.join("; ")),
    );
    let is_thin = |run: &Run| {
        let calls = &run.point.calls;
        let is_uniform = calls.latency_us.p99 < 1.1 * calls.latency_us.p50;
        calls.counts.started < FEWEST_CALLS && !is_uniform
    };
    warn(
        &is_thin,
        &format!("based on fewer than {FEWEST_CALLS} calls. For a sound p99, raise duration."),
    );
    warnings
}

pub fn all(evidence: &Evidence, measured: &[Measurements], engine: Engine) -> Vec<String> {
    let first = &evidence.runs[0];
    let scenario = &first.scenario;
    let engine = if engine == Engine::Fast { "fast" } else { "turmoil" };
    let mut all = vec![format!(
        "Simulated on the {engine} engine for {} after a warm-up of {}, with seed {}. Bands are 95% confidence intervals from batch means: they show the run's noise, not the model's error.",
        time(scenario.duration),
        time(scenario.warmup),
        scenario.seed
    )];
    let setting = evidence.describe(&Vec::from_iter(first.point.params.keys().cloned()), first);
    let which =
        if setting.is_empty() { setting } else { format!("At the first point ({setting}): ") };
    all.push(format!("{which}{}", deployment(scenario)));

    let profiles = evidence.runs.iter().map(|run| &run.scenario.profile);
    let profiles: IndexSet<_> =
        profiles.map(|profile| (&profile.name, &profile.description)).collect();
    all.extend(profiles.into_iter().map(|(name, description)| match name.as_str() {
        "ideal" => {
            "Profile ideal: every step is free, but for the exec times that the calls state.".into()
        }
        _ => format!("Profile {name}: {}.", description.trim().trim_end_matches('.')),
    }));
    for file in measured {
        let rows = evidence.observations.iter().filter(|seen| std::ptr::eq(seen.file, file));
        let used = rows.map(|seen| std::ptr::from_ref(seen.row)).collect::<IndexSet<_>>().len();
        let (name, rows, origin) = (&file.name, file.rows.len(), file.provenance.join(" "));
        all.push(format!("{name}, of whose {rows} rows {used} describe these settings. {origin}"));
    }
    all
}

fn time(time: Time) -> String {
    Unit::Seconds.format(time.as_secs())
}

fn counted(count: u32, one: &str, many: &str) -> String {
    format!("{} {}", Unit::Count.format(count.into()), if count == 1 { one } else { many })
}

fn deployment(scenario: &Scenario) -> String {
    let named = |(name, service): (&String, &Service)| match scenario.services.len() {
        1 => describe_service(service),
        _ => format!("{name} has {}", describe_service(service)),
    };
    let mut parts: Vec<_> = scenario.services.iter().map(named).collect();
    parts.extend(scenario.proxy.as_ref().map(|proxy| {
        let links = if proxy.mode == ProxyMode::Shared { "shared" } else { "private" };
        let place = match proxy.shares_core {
            true => "on the server's core".into(),
            false => format!("{} from the server", time(proxy.rtt)),
        };
        format!("{} with {links} links, {place}", counted(proxy.instances, "proxy", "proxies"))
    }));
    parts.push(counted(scenario.server.shards, "shard", "shards"));
    parts.join("; ") + "."
}

fn describe_service(service: &Service) -> String {
    let Service { workload, client, network, .. } = service;
    let load = match (workload.load, workload.arrivals) {
        (Load::Callers(callers), _) => counted(callers, "caller", "callers") + " in a closed loop",
        (Load::Rate(rate), arrivals) => {
            let spacing = if arrivals == Arrivals::Even { "evenly spaced" } else { "Poisson" };
            format!("{} commands/s, {spacing},", Unit::Rate.format(rate))
        }
    };
    let calls = service.calls.values().filter(|call| call.share > 0.0);
    let calls: Vec<_> = calls.map(describe_call).collect();
    let connections = match (client.mode, client.pool.max) {
        (ClientMode::Pool, Some(max)) => format!("pools of {max}"),
        (ClientMode::Pool, None) => "unlimited pools".into(),
        (ClientMode::Multiplexed, _) => "multiplexed connections".into(),
    };
    let transport = match network.transport {
        Transport::Tcp => "TCP",
        Transport::Unix => "a Unix socket",
        Transport::Tls => "TLS",
    };
    format!(
        "{load} of {}; {} with {connections} and {}; RTT {} over {transport}",
        listed(&calls),
        counted(client.instances, "client instance", "client instances"),
        client.timeout.map_or("no timeout".into(), |limit| format!("a timeout of {}", time(limit))),
        time(network.rtt),
    )
}

fn describe_call(call: &Call) -> String {
    let size = match call.value {
        Distribution::Fixed(size) => Unit::Bytes.format(size.0 as f64),
        _ => "varied sizes".into(),
    };
    let keys = if call.keys > 1 { format!("{} keys of ", call.keys) } else { String::new() };
    let depth = if call.pipeline > 1 { format!("{} × ", call.pipeline) } else { String::new() };
    let wrapped = if call.transaction { " in MULTI/EXEC" } else { "" };
    format!("{depth}{} ({keys}{size}){wrapped}", call.command)
}
