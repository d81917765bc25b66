//! INFO: the load, the server's limits, and what the load costs it.

mod dump;
mod mix;
mod window;

use resplan_scenario::{Size, Time};

use super::finding::micros;
use super::runs::Run;
use super::{Finding, Kind};
pub use dump::{Dump, dumps};
use mix::Mix;
use window::Window;

/// The fields that are shown as they stand.
const SHOWN: &str = "uptime_in_seconds connected_clients blocked_clients maxclients used_memory maxmemory \
    total_commands_processed instantaneous_ops_per_sec total_connections_received rejected_connections \
    keyspace_hits keyspace_misses evicted_keys connected_slaves latest_fork_usec";

/// A finding for each server. The busiest one's gives the scenario.
pub fn read(dumps: Vec<Dump>, interval: Option<Time>) -> Vec<Finding> {
    let mut windows = window::windows(dumps, interval);
    let rate = |window: &Window| window.rate().map_or(0.0, |(rate, _)| rate);
    windows.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    let mut findings: Vec<_> = windows.iter().map(observe).collect();
    let (Some(busiest), Some(finding)) = (windows.first(), findings.first_mut()) else {
        return findings;
    };

    let is_shard = |window: &&Window| {
        window.later.text("cluster_enabled") == Some("1")
            && window.later.text("role") != Some("slave")
    };
    let mut shards: Vec<_> = windows.iter().filter(is_shard).collect();
    if shards.len() > 1 {
        finding.settings.derive("server.shards", shards.len(), "the primaries among the dumps");
    } else {
        if shards.len() == 1 {
            finding.warn(
                "this is one shard of a cluster: import a dump of each primary to plan for all",
            );
        } else if windows.len() > 1 {
            finding.warn(
                "the dumps differ in run_id, so they are of different servers, or of one that \
                 restarted; they are not subtracted, and the scenario describes this, the busiest",
            );
        }
        shards = vec![busiest];
    }
    let mix = Mix::of(busiest);
    if let Some((_, how)) = busiest.rate() {
        let load = shards.iter().map(|shard| rate(shard) * Mix::of(shard).application_share).sum();
        let less =
            if mix.application_share < 1.0 { ", less monitoring and replication" } else { "" };
        super::settings::set_rate(finding, load, &format!("{how}{less}"));
    }
    mix.describe(busiest, finding);
    server(&busiest.later, &shards, finding);
    if shards.len() == 1 {
        finding.runs.extend(run(busiest, finding));
    }
    findings
}

fn observe(window: &Window) -> Finding {
    let dump = &window.later;
    let mut finding = Finding::new(&window.source(), Kind::Info);
    let facts = &mut finding.facts;
    for name in ["valkey_version", "redis_version"] {
        if let Some(version) = dump.text(name) {
            let digits = version.chars().take_while(|c| c.is_ascii_digit() || *c == '.');
            facts.read(name, digits.collect::<String>(), "");
        }
    }
    for name in SHOWN.split_whitespace() {
        dump.number(name).into_iter().for_each(|figure| facts.read(name, figure, ""));
    }
    let over =
        if window.earlier.is_some() { "between the dumps" } else { "since the server started" };
    let per_second = |name| Some(window.gain(name)? / window.seconds?);
    let [hits, misses] =
        ["keyspace_hits", "keyspace_misses"].map(|name| window.gain(name).unwrap_or(0.0));
    let derived = [
        ("window_seconds", window.seconds),
        ("commands_per_second", window.mean_rate()),
        ("connections_per_second", per_second("total_connections_received")),
        ("commands_per_read", mix::commands_per_read(window)),
        ("hit_share", Some(hits / (hits + misses))),
        ("cpu_cores", window.cpu()),
        (
            "cpu_us_per_command",
            window.cpu().zip(window.mean_rate()).map(|(cpu, rate)| cpu * 1e6 / rate),
        ),
    ];
    for (name, figure) in derived {
        figure
            .into_iter()
            .filter(|it| it.is_finite())
            .for_each(|figure| facts.derive(name, figure, over));
    }

    if let Some(doubt) = window.doubt {
        finding.warn(format!("{doubt}, so only the last was used"));
    } else if window.earlier.is_none() {
        finding.warn("one dump mixes the whole uptime with one instant; two, a minute apart at peak, give true rates");
    } else if window.seconds.is_none() {
        finding.lacks("the time between the dumps", "--interval 60s");
    } else if dump.number("server_time_usec").is_none() && window.seconds < Some(20.0) {
        finding.warn("this server's clock counts whole seconds: take the dumps a minute apart for a precise rate");
    }
    if let Some(rejected) = window.gain("rejected_connections").filter(|count| *count > 0.0) {
        finding.warn(format!("maxclients turned away {rejected} connection(s) {over}"));
    }
    let is_costly =
        window.cpu() > Some(0.05) && finding.facts.number("cpu_us_per_command") > Some(200.0);
    if is_costly && dump.starting("cmdstat_").next().is_none() {
        finding.warn("commands cost far more CPU than the GET and SET that stand for them; INFO ALL shows which");
    }
    if dump.text("role") == Some("slave") {
        finding.warn("this is a replica, whose commands include its primary's writes");
    }
    finding
}

fn server(dump: &Dump, shards: &[&Window], finding: &mut Finding) {
    let settings = &mut finding.settings;
    let total = |figure: &dyn Fn(&Dump) -> Option<f64>| {
        shards
            .iter()
            .filter_map(|shard| figure(&shard.later))
            .reduce(|a, b| a + b)
            .filter(|sum| *sum >= 1.0)
    };
    let size = |bytes: f64| Size(bytes as u64).to_string();
    let keys =
        |dump: &Dump| Some(dump.starting("db").filter_map(|name| dump.part(name, "keys")).sum());
    if let Some(keys) = total(&keys) {
        settings.derive("workload.keys", keys, "the keys of every database");
    }
    match dump.number("maxclients").filter(|limit| *limit >= 1.0) {
        Some(limit) => settings.read("server.maxclients", limit, "maxclients"),
        None => settings.assume("server.maxclients", 10_000, "Redis's default"),
    }
    if let Some(bytes) =
        total(&|dump| dump.number("used_memory_dataset").or(dump.number("used_memory")))
    {
        settings.derive("server.data", size(bytes), "the memory that the data uses");
    }
    // A cache that evicts fits any limit.
    let evicts = dump.text("maxmemory_policy").is_some_and(|policy| policy != "noeviction");
    if let Some(bytes) = dump.number("maxmemory").filter(|bytes| *bytes >= 1.0 && !evicts) {
        settings.read("server.memory", size(bytes), "maxmemory");
    }
    match dump.starting("io_thread_").filter(|name| dump.part(name, "clients").is_some()).count() {
        threads @ 2.. => settings.read("server.io_threads", threads, "the Threads section"),
        _ if dump.number("io_threaded_writes_processed") > Some(0.0) => {
            settings.assume(
                "server.io_threads",
                4,
                "I/O threads are in use, but INFO does not count them",
            );
        }
        _ => {}
    }
    if let Some(fork) = dump.number("latest_fork_usec").filter(|micros| *micros >= 1e3) {
        finding.rare_events.push(("stall", micros(fork), "The server's latest fork".into()));
    }
}

/// Two dumps measure one point: the CPU that a load takes.
fn run(window: &Window, finding: &Finding) -> Option<Run> {
    let mut run = Run { name: "INFO".into(), ..Run::default() };
    let load = finding
        .settings
        .0
        .get("workload.rate")
        .filter(|load| load.basis == super::Basis::Derived)?;
    window.earlier.as_ref().and(window.seconds)?;
    run.settings.0.insert("workload.rate".into(), load.clone());
    let calls = finding.settings.0.iter().filter(|(key, _)| key.starts_with("calls."));
    run.settings.0.extend(calls.map(|(key, fact)| (key.clone(), fact.clone())));
    run.results.derive("throughput", load.value.clone(), "");
    for (path, figure) in
        [("server.cpu", window.cpu()), ("server.commands_per_read", mix::commands_per_read(window))]
    {
        figure.into_iter().for_each(|figure| run.results.derive(path, figure, ""));
    }
    Some(run)
}
