//! One point, as it can really be run here.

use std::fmt;

use anyhow::{Result, bail, ensure};
use resplan_net::Commands;
use resplan_scenario::{
    EventKind, Params, Scenario, ScenarioFile, Service, SweepPoint, Time, Transport,
};
use serde_json::{Value, json};

use super::Options;
use super::cores::Cores;
use super::fleet::Fleet;

/// Each is a process or a thread on this machine.
const MOST_SHARDS_OR_PROXIES: u32 = 32;
const MOST_INSTANCES: u32 = 2_000;

/// Both the generator and the server work flat out, on system calls and on commands alike.
const REFERENCE: &str =
    "duration = '4ms'\nwarmup = '2ms'\nworkload.callers = 8\ncalls.main.pipeline = 8";

pub(super) struct Place {
    pub file: usize,
    pub fleet: usize,
}

pub(super) struct Job {
    pub file: usize,
    pub fleet: usize,
    pub swept: Params,
    /// All that is needed to simulate it.
    pub settings: Params,
    pub scenario: Scenario,
    /// For each service.
    pub commands: Vec<Commands>,
    /// How it differs from what the scenario describes.
    pub notes: Vec<String>,
    /// Whether a relay makes up some of a round trip.
    pub is_emulated: bool,
}

/// Refuses what cannot be done for real, before any server is touched.
pub(super) fn check(scenario: &Scenario, options: &Options) -> Result<()> {
    for (name, event) in &scenario.events {
        ensure!(
            matches!(
                event.kind,
                EventKind::Surge { .. } | EventKind::Ramp { .. } | EventKind::Restart
            ),
            "events.{name} cannot be measured, as only a surge, a ramp or a restart can: \
             remove it, or simulate the scenario"
        );
    }
    let (shards, targets) = (scenario.server.shards, options.targets.len());
    ensure!(
        targets == 0 || targets == shards as usize,
        "server.shards is {shards}, so give --target that many times, not {targets}, \
         or --set server.shards={targets}"
    );
    let proxies = scenario.proxy.as_ref().map_or(0, |proxy| proxy.instances);
    ensure!(
        shards.max(proxies) <= MOST_SHARDS_OR_PROXIES,
        "at most {MOST_SHARDS_OR_PROXIES} shards and as many proxies can be measured"
    );
    ensure!(
        instances(scenario) <= MOST_INSTANCES,
        "at most {MOST_INSTANCES} client instances can be measured"
    );
    let transports: Vec<_> =
        scenario.services.values().map(|service| service.network.transport).collect();
    if proxies > 0 && targets == 0 && transports.contains(&Transport::Tls) {
        bail!("resplan's proxy does not speak TLS to its clients: --set network.transport=tcp");
    }
    Ok(())
}

fn instances(scenario: &Scenario) -> u32 {
    scenario.services.values().map(|service| service.client.instances).sum()
}

impl Job {
    pub fn new(
        file: &ScenarioFile,
        point: SweepPoint,
        place: Place,
        fleet: &mut Fleet,
        cores: &Cores,
    ) -> Result<Self> {
        let asked = &point.scenario;
        let mut facts = point.params.clone();
        for (name, service) in &asked.services {
            let has_table = file.written("services").is_some();
            let prefix = if has_table { format!("services.{name}.") } else { String::new() };
            for (dotted, value) in service_facts(asked, service, fleet) {
                state(&mut facts, format!("{prefix}{dotted}"), value);
            }
        }
        if let Some(proxy) = &asked.proxy {
            let threads = asked.server.shards * asked.server.io_threads.max(1);
            let is_crowded = cores.are_too_few((threads + proxy.instances) as usize);
            let shares_core = cores.are_pinned() && (proxy.shares_core || is_crowded);
            state(&mut facts, "proxy.shares_core".into(), json!(shares_core));
            state(&mut facts, "proxy.rtt".into(), json!(proxy.rtt.max(fleet.distance)));
        }
        let scenario = file.resolve(&facts)?;
        let (last_hop, first_hops) = match &scenario.proxy {
            Some(proxy) => (proxy.rtt, Time(0)),
            None => (Time(0), fleet.distance),
        };
        let mut services = scenario.services.values();
        let is_emulated =
            last_hop > fleet.distance || services.any(|service| service.network.rtt > first_hops);
        let commands = scenario
            .services
            .values()
            .map(|service| Commands::new(service, scenario.server.shards, &mut fleet.keyspace));
        Ok(Self {
            file: place.file,
            fleet: place.fleet,
            commands: commands.collect::<Result<_, _>>()?,
            notes: notes(&scenario, is_emulated, cores),
            settings: file.settings(&facts)?,
            swept: point.params,
            scenario,
            is_emulated,
        })
    }

    pub fn reference(fleet: &mut Fleet, cores: &Cores) -> Result<Self> {
        let shards = format!("server.shards={}", fleet.shards.len());
        let file = ScenarioFile::parse(REFERENCE, &[shards])?;
        let point = SweepPoint { params: Params::new(), scenario: file.base()? };
        Self::new(&file, point, Place { file: 0, fleet: 0 }, fleet, cores)
    }
}

/// Keeps the user's own spelling of a value, by which a report finds the row.
fn state(facts: &mut Params, dotted: String, value: Value) {
    if !facts.get(&dotted).is_some_and(|given| resplan_scenario::same_value(given, &value)) {
        facts.insert(dotted, value);
    }
}

/// What is true of a service's run, whatever the scenario says or leaves to a default.
fn service_facts(scenario: &Scenario, service: &Service, fleet: &Fleet) -> Vec<(String, Value)> {
    let (asked, is_direct) = (&service.network, scenario.proxy.is_none());
    let transport = match fleet.fixed_transport() {
        Some(transport) if is_direct => transport,
        Some(_) if asked.transport == Transport::Tls => Transport::Tcp,
        _ => asked.transport,
    };
    let rtt = if is_direct { asked.rtt.max(fleet.distance) } else { asked.rtt };
    let mut facts = vec![
        ("network.rtt".into(), json!(rtt)),
        ("network.transport".into(), json!(format!("{transport:?}").to_lowercase())),
    ];
    if instances(scenario) == 1 {
        facts.push(("client.cores".into(), json!(1)));
    }
    for (name, call) in &service.calls {
        facts.push((format!("calls.{name}.command"), json!(call.command)));
        facts.push((format!("calls.{name}.pipeline"), json!(call.pipeline)));
        if let resplan_scenario::Distribution::Fixed(size) = call.value {
            facts.push((format!("calls.{name}.value"), json!(size.0)));
        }
    }
    facts
}

fn notes(scenario: &Scenario, is_emulated: bool, cores: &Cores) -> Vec<String> {
    let any = |has: fn(&Service) -> bool| scenario.services.values().any(has);
    let threads = scenario.server.shards * scenario.server.io_threads.max(1);
    let notes = [
        (is_emulated, "the round trip is emulated"),
        (any(|service| service.network.jitter.0 > 0), "jitter is not emulated"),
        (any(|service| service.network.bandwidth.is_some()), "bandwidth is not limited"),
        (
            any(|service| service.calls.values().any(|call| call.exec.is_some())),
            "commands take their real time, not exec",
        ),
        (instances(scenario) > 1, "the client instances share one core"),
        (cores.are_too_few(threads as usize), "the server's shards or threads share cores"),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into()).collect()
}

impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "measuring \"{}\"", self.scenario.title)?;
        self.swept.iter().try_for_each(|(dotted, value)| write!(formatter, ", {dotted} = {value}"))
    }
}
