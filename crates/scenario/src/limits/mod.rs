//! The range of each key, the settings that contradict each other, and the size of a run.

mod events;
mod service;
mod work;

use std::ops::RangeInclusive;

pub(crate) use work::check_sweep;
pub use work::extra_seconds;

use crate::load::Fault;
use crate::{Load, PlanSettings, Scenario, Size, Time};

pub(crate) const MAX_POINTS: u64 = 10_000;
/// Of the warm-up and the measured window together.
const MAX_RUN: Time = Time::secs(12 * 3_600);
/// Of a timeout, an interval or an age. Longer ones never come due in a run anyway.
const MAX_TIME: Time = Time::secs(30 * 86_400);
const MAX_PROCESSES: u32 = 200_000;
const MAX_SHARDS: u32 = 16_384;
const MAX_CALLERS: u32 = 1_000_000;
/// Of pools, and of connections opened at the start.
const MAX_CONNECTIONS: u32 = 5_000_000;
const MAX_CALL_KINDS: u32 = 1_000;

type Checked = Result<(), Fault>;

/// `1234567` as `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1_000), number % 1_000),
    }
}

/// A value whose range is checked.
trait Bounded: PartialOrd + Copy {
    fn show(self) -> String;
}

impl Bounded for u32 {
    fn show(self) -> String {
        grouped(self.into())
    }
}

impl Bounded for f64 {
    fn show(self) -> String {
        match self {
            1e3..1e19 if self.fract() == 0.0 => grouped(self as u64),
            _ if self != 0.0 && !(1e-9..1e19).contains(&self.abs()) => format!("{self:e}"),
            _ => self.to_string(),
        }
    }
}

impl Bounded for Time {
    fn show(self) -> String {
        self.to_string()
    }
}

impl Bounded for Size {
    fn show(self) -> String {
        self.to_string()
    }
}

/// An unset value is in every range.
fn within<T: Bounded>(key: &str, value: impl Into<Option<T>>, range: RangeInclusive<T>) -> Checked {
    match value.into() {
        Some(value) if !range.contains(&value) => {
            Err(Fault::at(&[key], format!("{} is out of range", value.show())).help(format!(
                "use a value from {} to {}",
                range.start().show(),
                range.end().show()
            )))
        }
        _ => Ok(()),
    }
}

/// Refuses a `count` of `things`, which `keys` decide, that is past its limit.
fn at_most(keys: &[&str], count: f64, limit: impl Into<f64>, things: &str) -> Checked {
    let limit = limit.into();
    if count <= limit {
        return Ok(());
    }
    let cause = format!("{} {things} are past the limit of {}", count.round().show(), limit.show());
    Err(Fault::at(keys, cause).help(format!("lower `{}`", keys.join("` or `"))))
}

/// `has_services`: the services' keys are written under `services.NAME`.
pub(crate) fn check(scenario: &Scenario, has_services: bool) -> Checked {
    within("duration", scenario.duration, Time::millis(1)..=MAX_RUN)?;
    if scenario.warmup.0 + scenario.duration.0 > MAX_RUN.0 {
        let cause = format!("the warm-up and the window together are past the limit of {MAX_RUN}");
        return Err(Fault::at(&["warmup", "duration"], cause).help("shorten them"));
    }
    check_servers(scenario)?;
    for (name, event) in &scenario.events {
        events::check(event, scenario).map_err(|fault| fault.within(name).within("events"))?;
    }
    at_most(
        &["events"],
        scenario.events.values().map(|event| events::repeats(event, scenario)).sum(),
        100_000,
        "events and repeats",
    )?;
    let mut totals = Totals::default();
    for (name, service) in &scenario.services {
        let checked = service::check(service).and_then(|()| totals.add(name, scenario));
        checked.map_err(|fault| if has_services { in_service(fault, name) } else { fault })?;
    }
    Ok(())
}

/// Moves the keys of a service's own tables under `services.NAME`.
fn in_service(mut fault: Fault, name: &str) -> Fault {
    for key in
        fault.keys.iter_mut().filter(|key| crate::load::SERVICE_TABLES.contains(&key[0].as_str()))
    {
        key.splice(..0, ["services".into(), name.into()]);
    }
    fault
}

fn check_servers(scenario: &Scenario) -> Checked {
    let server = &scenario.server;
    within("server.shards", server.shards, 1..=MAX_SHARDS)?;
    within("server.maxclients", server.maxclients, 1..=u32::MAX)?;
    within("server.accepts_per_pass", server.accepts_per_pass, 1..=u32::MAX)?;
    within("server.io_threads", server.io_threads, 1..=128)?;
    within("server.idle_timeout", server.idle_timeout, Time::millis(1)..=MAX_TIME)?;
    within("server.output_buffer_limit", server.output_buffer_limit, Size(1)..=Size(1 << 50))?;
    within("server.slowlog_threshold", server.slowlog_threshold, Time(0)..=MAX_TIME)?;
    within("server.connection_memory", server.connection_memory, Size(0)..=Size(1 << 30))?;
    within("server.data", server.data, Size(0)..=Size(1 << 50))?;
    within("server.memory", server.memory, Size(1)..=Size(1 << 50))?;
    within("server.tls_handshake", server.tls_handshake, Time(0)..=Time::secs(10))?;
    let Some(proxy) = &scenario.proxy else { return Ok(()) };
    within("proxy.instances", proxy.instances, 1..=MAX_PROCESSES)?;
    within("proxy.connections", proxy.connections, 1..=10_000)?;
    within("proxy.rtt", proxy.rtt, Time(0)..=Time::secs(60))?;
    let links =
        events::most_proxies(scenario) * f64::from(proxy.connections) * f64::from(server.shards);
    at_most(
        &["proxy.instances", "proxy.connections", "server.shards"],
        links,
        MAX_CONNECTIONS,
        "proxy links",
    )
}

/// What the services so far add up to.
#[derive(Default)]
struct Totals {
    instances: f64,
    callers: f64,
    call_kinds: f64,
    connections: f64,
    calls: f64,
}

impl Totals {
    fn add(&mut self, name: &str, scenario: &Scenario) -> Checked {
        let service = &scenario.services[name];
        let client = &service.client;
        let shards = f64::from(scenario.server.shards);
        self.instances += f64::from(client.instances);
        let processes = self.instances + events::most_proxies(scenario) + shards;
        let keys = ["client.instances", "proxy.instances", "server.shards"];
        at_most(&keys, processes, MAX_PROCESSES, "processes")?;
        at_most(
            &["client.instances", "server.shards"],
            self.instances * shards,
            MAX_CONNECTIONS,
            "pools",
        )?;

        let (key, opened) = match client.mode {
            crate::ClientMode::Pool => ("client.pool.min_idle", client.pool.min_idle),
            crate::ClientMode::Multiplexed => ("client.connections", client.connections),
        };
        self.connections += f64::from(client.instances) * shards * f64::from(opened);
        at_most(
            &[key, "client.instances", "server.shards"],
            self.connections,
            MAX_CONNECTIONS,
            "connections at the start",
        )?;

        self.call_kinds += service.calls.len() as f64;
        at_most(&["calls"], self.call_kinds, MAX_CALL_KINDS, "kinds of call")?;
        let load = match service.workload.load {
            Load::Rate(_) => "workload.rate",
            Load::Callers(callers) => {
                self.callers += f64::from(callers);
                "workload.callers"
            }
        };
        at_most(&[load], self.callers, MAX_CALLERS, "callers")?;
        self.calls += work::calls(service, scenario);
        work::check_run(self.calls, load)
    }
}

pub(crate) fn check_plan(plan: &PlanSettings) -> Checked {
    within("safety_factor", plan.safety_factor, 0.01..=1e3)?;
    within("growth", plan.growth, 1.0..=1e3)?;
    within("headroom", plan.headroom, 0.0..=0.99)?;
    let Some(prices) = plan.prices else { return Ok(()) };
    let crate::Prices { shard, io_thread, memory_gib, proxy, client, connection } = prices;
    [
        ("shard", shard),
        ("io_thread", io_thread),
        ("memory_gib", memory_gib),
        ("proxy", proxy),
        ("client", client),
        ("connection", connection),
    ]
    .into_iter()
    .try_for_each(|(name, price)| {
        within(name, price, 0.0..=1e12).map_err(|fault| fault.within("prices"))
    })
}
