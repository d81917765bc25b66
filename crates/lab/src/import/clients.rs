//! CLIENT LIST: how many instances there are, how large their pools have grown, and what idles.

use indexmap::IndexMap;
use resplan_scenario::{ClientMode, Library, MAIN, Scenario};

use super::text::{median, number};
use super::{Finding, Kind};

/// Pools that evict at all do so sooner, or test their idle connections, which resets the count.
const LONG_IDLE_SECONDS: f64 = 600.0;

#[derive(Default)]
struct Connection<'a> {
    host: &'a str,
    idle: f64,
    flags: &'a str,
    command: &'a str,
    library: &'a str,
    subscribes: bool,
    memory: Option<f64>,
}

impl<'a> Connection<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        if !line.contains("addr=") {
            return None;
        }
        let (mut connection, mut host, mut idle) = (Self::default(), None, None);
        for (name, value) in line.split_ascii_whitespace().filter_map(|field| field.split_once('='))
        {
            match name {
                "addr" => host = Some(value.rsplit_once(':').map_or(value, |(host, _)| host)),
                "idle" => idle = number(value),
                "flags" => connection.flags = value,
                "cmd" => connection.command = value.trim_end_matches('"'),
                "lib-name" => connection.library = value.split('(').next().unwrap_or(value),
                "sub" | "psub" | "ssub" => connection.subscribes |= value != "0",
                "tot-mem" => connection.memory = number(value),
                _ => {}
            }
        }
        Some(Self { host: host?, idle: idle?, ..connection })
    }

    /// What it is, if it is not an application's ordinary connection.
    fn special(&self) -> Option<&'static str> {
        let is_watching = ["client|list", "info", "slowlog|get", "latency|latest"]
            .contains(&self.command)
            || (self.command == "client" && self.idle == 0.0);
        match () {
            () if self.flags.contains(['S', 'M']) && !self.flags.contains('O') => {
                Some("replication_links")
            }
            () if self.flags.contains('O') || is_watching => Some("monitoring_connections"),
            () if self.subscribes => Some("subscribers"),
            () => None,
        }
    }

    fn is_local(&self) -> bool {
        self.flags.contains('U') || self.host.starts_with("127.") || self.host == "[::1]"
    }
}

fn tally<'a>(names: impl Iterator<Item = &'a str>) -> IndexMap<&'a str, usize> {
    let mut counts = IndexMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

pub fn read(name: &str, text: &str) -> Option<Finding> {
    let mut connections: Vec<_> = text.lines().filter_map(Connection::parse).collect();
    if connections.is_empty() {
        return None;
    }
    let mut finding = Finding::new(name, Kind::ClientList);
    finding.facts.read("connections", connections.len(), "one on each line");
    for (role, count) in tally(connections.iter().filter_map(Connection::special)) {
        finding.facts.derive(role, count, "left out of the pools");
    }
    connections.retain(|connection| connection.special().is_none());
    finding.facts.derive("application_connections", connections.len(), "all the others");
    if connections.is_empty() {
        finding.warn("it shows no application's connection");
        return Some(finding);
    }
    pools(&connections, &mut finding);
    idleness(&connections, &mut finding);
    if connections.iter().all(Connection::is_local) {
        finding.settings.derive("network.rtt", "0us", "every client is on the server's host");
    }
    if connections.iter().all(|connection| connection.flags.contains('U')) {
        finding.settings.read("network.transport", "unix", "every connection has the flag U");
    }
    Some(finding)
}

fn pools(connections: &[Connection], finding: &mut Finding) {
    let Finding { facts, settings, .. } = finding;
    let hosts = tally(connections.iter().map(|connection| connection.host));
    let largest = hosts.values().copied().max().unwrap_or(1);
    let sizes = hosts.values().map(|&size| size as f64).collect();
    facts.derive("hosts", hosts.len(), "distinct client addresses");
    facts.derive("pool_size_median", median(sizes), "connections from one address");
    facts.derive("pool_size_largest", largest, "connections from one address");
    let memory = median(connections.iter().filter_map(|connection| connection.memory).collect());
    if let Some(bytes) = memory {
        facts.derive("connection_memory_bytes", bytes, "the median of tot-mem");
    }
    let how = "one for each client address; processes that share an address count as one";
    settings.derive("client.instances", hosts.len(), how);

    let libraries = tally(connections.iter().map(|connection| connection.library));
    let usual = libraries.iter().find(|(_, count)| **count * 2 > connections.len());
    let library = usual.and_then(|(name, _)| Library::named(name));
    let mut preset = resplan_scenario::Client::default();
    if let Some(Library { name, .. }) = library {
        settings.read("client.library", name.as_str(), "the lib-name of most connections");
        let scenario: Scenario = format!("workload.rate = 1\nclient.library = '{name}'")
            .parse()
            .expect("a test resolves every preset");
        preset = scenario.services[MAIN].client.clone();
    }
    // A pool opens connections on demand, so one that has stayed below its default says nothing.
    let exceeds = |default: u32| largest > default as usize;
    let how = "the most connections from one address; the pool may allow more";
    if preset.mode == ClientMode::Multiplexed {
        settings.derive("client.connections", largest, "the most connections from one address");
    } else if preset.pool.max.is_none_or(exceeds) {
        settings.derive("client.pool.max", largest, how);
    }
    if preset.pool.max_idle.is_some_and(exceeds) {
        settings.derive("client.pool.max_idle", largest, "that many stay open");
    }
}

fn idleness(connections: &[Connection], finding: &mut Finding) {
    let long_idle = || connections.iter().filter(|connection| connection.idle >= LONG_IDLE_SECONDS);
    let (count, longest) =
        (long_idle().count(), connections.iter().map(|it| it.idle).fold(0.0, f64::max));
    let blocked = connections.iter().filter(|connection| connection.flags.contains('b')).count();
    finding.facts.derive("blocked", blocked, "waiting in a blocking command");
    finding.facts.derive("long_idle", count, "unused for 10 minutes or more");
    finding.facts.read("longest_idle_seconds", longest, "");
    if count * 10 >= connections.len() {
        let hosts = tally(long_idle().map(|connection| connection.host)).len();
        finding.warn(format!(
            "{count} of {} connections, from {hosts} address(es), have been idle for 10 minutes or \
             more, which suggests a leak or a pool that never evicts; `client.pool.leak` simulates one",
            connections.len()
        ));
    }
}
