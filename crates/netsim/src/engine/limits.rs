//! How large a run the engine takes on.

use resplan_metrics::Point;
use resplan_model::{KEY_BYTES, Topology, faults};
use resplan_scenario::{Distribution, Load, Scenario, Service, Size, Time, extra_seconds};

const MOST_PROCESSES: usize = 2_000;
/// turmoil searches all sockets for each new connection's port.
pub(super) const MOST_CONNECTIONS: usize = 20_000;
pub(super) const MOST_BYTES_UNDER_WAY: u64 = 1 << 30;
/// Requests that no server has run, lost ones included: about as much memory again.
pub(super) const MOST_TICKETS: usize = 4_000_000;

/// Work is counted in calls of one small command. These cost as much as one such call.
const COMMANDS_PER_CALL: f64 = 15.0;
const BYTES_PER_CALL: f64 = 10_000.0;
const MOST_WORK: f64 = 30e6;
/// Enough to show how fast callers go.
const TRIAL_CALLS: u64 = 2_000;
/// The work of a short window.
const SHORT_WORK: f64 = 30_000.0;
/// Where callers are many or calls large, it grows to hold this many calls one after another,
/// but for more than the fewest only up to this many times its work.
const ROUNDS: f64 = 100.0;
const FEWEST_ROUNDS: f64 = 5.0;
const MOST_GROWTH: f64 = 3.0;

/// Why the engine will not run a scenario.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "the turmoil engine runs at most {MOST_PROCESSES} client instances, proxies and shards, \
         and this scenario has {0}; lower `client.instances`, or use the fast engine"
    )]
    Processes(usize),
    #[error(
        "the turmoil engine holds at most {MOST_CONNECTIONS} connections at once; \
         lower the load or `client.pool.max`, or use the fast engine"
    )]
    Connections,
    #[error(
        "the turmoil engine moves real bytes, and the calls under way hold more than 1 GiB; \
         lower the load, `value` or `pipeline`, or use the fast engine"
    )]
    Memory,
    #[error(
        "this run is too long for the turmoil engine, which can simulate about {longest_s:.1} s \
         of its load; shorten `duration`, or use the fast engine"
    )]
    Length { longest_s: f64 },
}

pub(super) fn check(scenario: &Scenario) -> Result<(), Refusal> {
    let processes = Topology::new(scenario, &faults(scenario)).hosts;
    if processes > MOST_PROCESSES {
        return Err(Refusal::Processes(processes));
    }
    let trial = trial(scenario);
    if trial.calls.counts.dials.min(trial.calls.counts.in_flight_mean as u64)
        > MOST_CONNECTIONS as u64
    {
        return Err(Refusal::Connections);
    }
    let longest_s = MOST_WORK / work_per_second(scenario, &trial);
    if scenario.warmup.as_secs() + scenario.duration.as_secs() + extra_seconds(scenario) > longest_s
    {
        return Err(Refusal::Length { longest_s });
    }
    Ok(())
}

/// The start of the run, on the fast engine: just enough of it to show its pace.
fn trial(scenario: &Scenario) -> Point {
    let whole = Time(scenario.warmup.0 + scenario.duration.0);
    let mut start = Scenario { warmup: Time(0), events: Default::default(), ..scenario.clone() };
    start.duration = Time::millis(1).min(whole);
    loop {
        let point = resplan_engine::run(&start);
        let calls = point.calls.counts.succeeded + point.calls.errors.total();
        if calls >= TRIAL_CALLS || point.stopped_early || start.duration == whole {
            return point;
        }
        start.duration = Time(start.duration.0.saturating_mul(8)).min(whole);
    }
}

/// `point` says how fast the callers go.
fn work_per_second(scenario: &Scenario, point: &Point) -> f64 {
    let of_service = |(name, service): (&String, &Service)| {
        let commands = match service.workload.load {
            Load::Rate(rate) => rate,
            Load::Callers(_) => point.services.get(name).unwrap_or(&point.calls).throughput,
        };
        commands * work_per_command(service)
    };
    let hops = if scenario.proxy.is_some() { 2.0 } else { 1.0 };
    hops * scenario.services.iter().map(of_service).sum::<f64>()
}

fn work_per_command(service: &Service) -> f64 {
    let (mut work, mut commands) = (0.0, 0.0);
    for call in service.calls.values() {
        let (Distribution::Fixed(Size(value))
        | Distribution::Exponential(Size(value))
        | Distribution::Uniform(_, Size(value))
        | Distribution::LogNormal { median: Size(value), .. }) = call.value;
        let bytes = f64::from(call.keys) * (value as f64 + f64::from(KEY_BYTES));
        let pipeline = f64::from(call.pipeline);
        work += call.share * (1.0 + pipeline * (1.0 / COMMANDS_PER_CALL + bytes / BYTES_PER_CALL));
        commands += call.share * pipeline;
    }
    work / commands
}

/// The scenario over a window that takes the engine a fraction of a second, where `point`, its
/// result on the fast engine, shows that one will do. A scenario with events keeps its window.
pub fn shortened(scenario: &Scenario, point: &Point) -> Scenario {
    let round = point.calls.latency_us.mean / 1e6;
    let usual = SHORT_WORK / work_per_second(scenario, point);
    let seconds = (ROUNDS * round).max(usual).min(MOST_GROWTH * usual).max(FEWEST_ROUNDS * round);
    let mut short = scenario.clone();
    if scenario.events.is_empty() {
        short.duration = scenario.duration.min(Time((seconds * 1e9) as u64));
        short.warmup = scenario.warmup.min(Time(short.duration.0 / 3));
    }
    short
}
