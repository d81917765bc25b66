//! A scenario as it is written, and how it becomes a [`Scenario`].

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::decode::is_none;
use super::event::EventTable;
use super::overrides::fill;
use super::{Fault, decode};
use crate::*;

/// The name of the only service of a file without `[services]`, and of a service's default call.
pub const MAIN: &str = "main";

/// A resplan scenario.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Document {
    /// The report's heading. Default: the file's name.
    pub title: Option<String>,
    /// A paragraph for the report.
    pub description: String,
    /// Default 1.
    seed: Option<u64>,
    /// The measured window, in simulated time. Default 2s.
    duration: Option<Time>,
    /// Runs before the measured window. Default 200ms.
    #[serde(deserialize_with = "present")]
    warmup: Option<Time>,
    /// `ideal` (all costs zero), a built-in name, or a file. Default `redis-7.0`.
    #[serde(deserialize_with = "present")]
    pub profile: Option<String>,
    /// A CSV of real results to plot alongside, or a list of them, relative to this file.
    pub measured: Vec<String>,
    /// The load: `rate` or `callers`.
    workload: WorkloadTable,
    /// Named kinds of call. Default: one GET of 32 bytes.
    calls: IndexMap<String, Call>,
    /// The application's processes and their client library's settings.
    client: Client,
    /// The path from the client to the first hop.
    network: Network,
    /// The objective to meet.
    slo: Option<Slo>,
    /// Named applications that share the servers.
    services: IndexMap<String, ServiceTable>,
    /// Absent: clients reach the servers directly.
    proxy: Option<Proxy>,
    /// The Redis or Valkey servers.
    server: Server,
    /// Named things that happen during the run.
    events: IndexMap<String, EventTable>,
    /// What the report plots.
    pub report: ReportSettings,
    /// What the planner may change.
    pub plan: PlanSettings,
}

/// For a key whose `None` means "left out", and never "unlimited".
fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ServiceTable {
    workload: WorkloadTable,
    calls: IndexMap<String, Call>,
    client: Client,
    network: Network,
    slo: Option<Slo>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct WorkloadTable {
    /// Commands a second over all instances, whatever the replies do.
    rate: Option<f64>,
    /// That many over all instances, each starting a call when its last one ends.
    callers: Option<u32>,
    /// With `rate`: how the calls are spaced. Default `poisson`.
    arrivals: Arrivals,
    /// With `rate`: how many calls arrive together. Default 1.
    burst: u32,
    /// With `callers`: the pause between one call's end and the next one's start. Default 0s.
    think: Time,
    /// How many distinct keys are used. Default 10,000.
    keys: u64,
    /// The Zipf exponent of the keys' popularity. Default 0, which is uniform.
    skew: f64,
    /// The share of commands that go to one hot key. Default 0.
    hot_share: f64,
}

impl Default for WorkloadTable {
    fn default() -> Self {
        Self {
            rate: None,
            callers: None,
            arrivals: Arrivals::Poisson,
            burst: 1,
            think: Time(0),
            keys: 10_000,
            skew: 0.0,
            hot_share: 0.0,
        }
    }
}

impl Document {
    /// Checks every key and the form of its value.
    pub fn read(mut tree: Value) -> Result<Self, Fault> {
        // Set aside, since no other table's `mode` or `kind` may be "none".
        let unproxied = tree
            .pointer_mut("/proxy/mode")
            .filter(|mode| is_none(mode))
            .map(|mode| *mode = "shared".into());
        let shared =
            json!({ "client": tree["client"], "network": tree["network"], "slo": tree["slo"] });
        if let Some(Value::Object(services)) = tree.get_mut("services") {
            let shared =
                shared.as_object().into_iter().flatten().filter(|(_, table)| !table.is_null());
            let shared: Value = shared.map(|(name, table)| (name.clone(), table.clone())).collect();
            for (name, service) in services {
                fill(service, &shared);
                fill_client(service).map_err(|fault| fault.within(name).within("services"))?;
            }
        }
        fill_client(&mut tree)?;
        let mut document: Self = decode(&tree)?;
        document.proxy = document.proxy.filter(|_| unproxied.is_none());
        Ok(document)
    }

    pub fn has_services(&self) -> bool {
        !self.services.is_empty()
    }

    pub fn into_scenario(self, title: &str, profile: Profile) -> Result<Scenario, Fault> {
        let Self { workload, calls, client, network, slo, .. } = self;
        let safety_factor = self.plan.safety_factor;
        let mut services = IndexMap::new();
        if self.services.is_empty() {
            let main = ServiceTable { workload, calls, client, network, slo };
            services.insert(MAIN.to_owned(), main.into_service(safety_factor)?);
        } else if workload != WorkloadTable::default() || !calls.is_empty() {
            let table = if calls.is_empty() { "workload" } else { "calls" };
            return Err(Fault::at(&[table], "with [services], this belongs to one of them")
                .help(format!("move it under [services.NAME.{table}]")));
        }
        for (name, table) in self.services {
            let service = table
                .into_service(safety_factor)
                .map_err(|fault| fault.within(&name).within("services"))?;
            services.insert(name, service);
        }
        let mut events = IndexMap::new();
        for (name, table) in self.events {
            let event = table
                .into_event(&self.server, self.proxy.as_ref().map_or(0, |proxy| proxy.instances))
                .map_err(|fault| fault.within(&name).within("events"))?;
            events.insert(name, event);
        }
        Ok(Scenario {
            title: self.title.unwrap_or_else(|| title.into()),
            seed: self.seed.unwrap_or(1),
            duration: self.duration.unwrap_or(Time::secs(2)),
            warmup: self.warmup.unwrap_or(Time::millis(200)),
            profile,
            services,
            proxy: self.proxy,
            server: self.server,
            events,
        })
    }
}

/// Fills a service's client keys from its library, and those whose default is another key.
fn fill_client(service: &mut Value) -> Result<(), Fault> {
    let Some(client) = service.get_mut("client").filter(|client| client.is_object()) else {
        return Ok(());
    };
    crate::library::apply(client).map_err(|fault| fault.within("client"))?;
    let pooled = decode(&client["mode"]).ok() != Some(ClientMode::Multiplexed);
    fill(client, &json!({ "close_on_timeout": pooled, "reconnect": { "base": "100ms" } }));
    let grows = client["reconnect"].get("max").is_some();
    fill(client, &json!({ "reconnect": { "factor": if grows { 2 } else { 1 } } }));
    if let Some(timeout) = client.get("timeout").cloned() {
        fill(client, &json!({ "connect_timeout": timeout }));
    }
    Ok(())
}

impl ServiceTable {
    fn into_service(self, safety_factor: f64) -> Result<Service, Fault> {
        let Self { workload, mut calls, client, network, slo } = self;
        if calls.is_empty() {
            calls.insert(MAIN.into(), Call::default());
        }
        calls.values_mut().for_each(|call| call.command = call.command.trim().to_uppercase());
        let workload = workload.into_workload().map_err(|fault| fault.within("workload"))?;
        Ok(Service { workload, calls, client, network, slo, safety_factor })
    }
}

impl WorkloadTable {
    fn into_workload(self) -> Result<Workload, Fault> {
        const CHOOSE: &str = "set `rate` (commands a second, whatever the replies do) or `callers` (each waits for its reply)";
        let Self { arrivals, burst, think, keys, skew, hot_share, .. } = self;
        let needs = |name, load| {
            Fault::at(&[name], format!("this applies only with `{load}`")).help("remove it")
        };
        let load = match (self.rate, self.callers) {
            (Some(_), Some(_)) => {
                return Err(Fault::at(&["callers", "rate"], "`rate` and `callers` are both set")
                    .help(format!("{CHOOSE}, not both")));
            }
            (None, None) => {
                return Err(
                    Fault::new("there is no load").help(format!("under [workload], {CHOOSE}"))
                );
            }
            (Some(_), _) if think > Time(0) => return Err(needs("think", "callers")),
            (_, Some(_)) if burst != 1 => return Err(needs("burst", "rate")),
            (_, Some(_)) if arrivals != Arrivals::Poisson => return Err(needs("arrivals", "rate")),
            (Some(rate), _) => Load::Rate(rate),
            (_, Some(callers)) => Load::Callers(callers),
        };
        Ok(Workload { load, arrivals, burst, think, keys, skew, hot_share })
    }
}
