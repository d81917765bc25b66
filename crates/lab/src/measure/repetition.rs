//! One short run of one point: connect, warm up, measure a window, disconnect.

use std::time::Instant;

use anyhow::{Result, bail};
use indexmap::IndexMap;
use resplan_metrics::Figures;
use resplan_scenario::{Load, Scenario, Service, Time};

use super::cores::Cores;
use super::fleet::Fleet;
use super::generator::Generator;
use super::hops::{Hop, Path};
use super::info::Info;
use super::job::Job;
use super::summary::Sample;

const SHORTEST_CALM: u64 = 1_500_000;
const SHORTEST_OPEN_WARMUP: u64 = 20_000_000;
/// The calls that pile up while a pool dials take many round trips to clear.
const TRIPS_PER_OPEN_WARMUP: u64 = 50;
/// A closed loop's callers finish in waves, so its window must hold many calls of each.
const CALLS_PER_WINDOW: u64 = 10;
const CALLS_PER_CALM: u64 = 2;

const CALL_RESULTS: &str = "throughput error_rate latency_us.mean latency_us.p50 latency_us.p99 \
    latency_us.p999 round_trip_us.mean round_trip_us.p50 round_trip_us.p99 pool.in_use_mean \
    errors.pool_exhausted errors.timeout errors.maxclients errors.connection";

/// In nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// An open loop's warm-up, and how long a closed one must run without a new connection.
    calm: u64,
    window: u64,
}

impl Timing {
    pub fn of(scenario: &Scenario, repetitions: u64, earlier: &[Sample]) -> Self {
        let (warmup, duration) = (scenario.warmup.0, scenario.duration.0);
        if !scenario.events.is_empty() {
            return Self { calm: warmup, window: duration };
        }
        let proxy = scenario.proxy.as_ref().map_or(0, |proxy| proxy.rtt.0);
        let least = |service: &Service| service.network.rtt.0 + proxy + service.workload.think.0;
        let least = scenario.services.values().map(least).max().unwrap_or(0);
        // A repetition in which no call ended was too short to tell how long one takes.
        let latency = |sample: &Sample| match (sample.latency_us() * 1e3) as u64 {
            0 => duration,
            nanos => nanos,
        };
        let seen = earlier.iter().map(latency).min();
        // An open loop's queues start empty, and take longer than callers to reach their length.
        let (call, calm) = match is_closed(scenario) {
            true => {
                let call = seen.unwrap_or(0).max(least);
                (call, (CALLS_PER_CALM * call).max(warmup / repetitions / 4))
            }
            false => (
                least,
                (TRIPS_PER_OPEN_WARMUP * least).max(warmup / repetitions).max(SHORTEST_OPEN_WARMUP),
            ),
        };
        Self {
            calm: calm.max(SHORTEST_CALM).min(warmup),
            window: (duration / repetitions).max(CALLS_PER_WINDOW * call).min(duration),
        }
    }
}

fn is_closed(scenario: &Scenario) -> bool {
    scenario.services.values().all(|service| matches!(service.workload.load, Load::Callers(_)))
}

async fn cpu_so_far(hops: &[Hop]) -> Result<Vec<(f64, Instant)>> {
    let mut all = Vec::new();
    for hop in hops {
        all.push(hop.cpu().await?);
    }
    Ok(all)
}

/// The largest share of a core that one of the hops has used since `before`.
async fn busiest(hops: &[Hop], before: Vec<(f64, Instant)>) -> Result<Option<f64>> {
    let share = |((cpu, at), (cpu_before, then)): ((f64, Instant), (f64, Instant))| {
        (cpu - cpu_before) / (at - then).as_secs_f64()
    };
    Ok(cpu_so_far(hops).await?.into_iter().zip(before).map(share).reduce(f64::max))
}

pub(super) async fn run(
    job: &Job,
    fleet: &mut Fleet,
    cores: &Cores,
    timing: Timing,
    round: u64,
) -> Result<Sample> {
    fleet.store_keys().await?;
    let (seed, warmup) = (job.scenario.seed.wrapping_add(round), job.scenario.warmup.0);
    // An open load climbs during its scenario's warm-up, which must not outlast the real one.
    let scenario = Scenario { seed, warmup: Time(timing.calm), ..job.scenario.clone() };
    let path = Path::build(&scenario, fleet, cores)?;
    let mut generator = Generator::start(&scenario, job, &path)?;
    // Events count their time from the end of the scenario's own warm-up.
    if !scenario.events.is_empty() || warmup == 0 {
        generator.sleep_until(warmup).await;
    } else {
        generator.connect().await;
        let longest = if is_closed(&scenario) { warmup } else { timing.calm };
        generator.break_in(timing.calm, longest).await;
    }

    let servers_before = fleet.info().await?;
    let (proxies, relays) = (cpu_so_far(&path.proxies).await?, cpu_so_far(&path.relays).await?);
    let (opened, counts_before) = generator.sample();
    generator.sleep_until(opened + timing.window).await;
    let (closed, counts) = generator.sample();
    let at = Instant::now() - std::time::Duration::from_nanos((closed - opened) / 2);
    let servers = fleet.info().await?;
    let (proxy, relay) =
        (busiest(&path.proxies, proxies).await?, busiest(&path.relays, relays).await?);
    let point = generator.results(&scenario);
    let first_error = generator.stop().await;
    drop(path);
    fleet.settle().await?;

    if let (0, Some(error)) = (point.calls.counts.succeeded, &first_error) {
        bail!("every call failed: {error}");
    }
    let seconds = (closed - opened) as f64 / 1e9;
    let results = Figures::of(&point);
    let services = point.services.keys().map(|name| format!("services.{name}."));
    let paths = [String::new()].into_iter().chain(services).flat_map(|prefix| {
        CALL_RESULTS.split_whitespace().map(move |path| format!("{prefix}{path}"))
    });
    let mut figures: IndexMap<_, _> =
        paths.filter_map(|path| results.get(&path).map(|figure| (path, figure))).collect();
    if point.calls.counts.succeeded == 0 {
        figures.retain(|path, _| !path.contains("_us."));
    }
    for ((name, count), (_, before)) in counts.into_iter().zip(counts_before) {
        figures.insert(name.into(), (count - before) / seconds);
    }
    figures.extend(proxy.map(|cpu| ("proxy.cpu".into(), cpu)));
    figures.extend(relay.map(|cpu| ("extra.relay_cpu".into(), cpu)));
    figures.extend(server_figures(&servers_before, &servers));
    Ok(Sample { at, seconds, figures, slo_missed: point.calls.slo_missed, first_error })
}

/// Those of the busiest shard's figures that it shows.
fn server_figures(before: &[Info], after: &[Info]) -> impl Iterator<Item = (String, f64)> {
    let shards = after.iter().zip(before).map(|(info, before)| {
        let rate = |name| info.rate(before, name);
        let cpu = rate("used_cpu_sys").zip(rate("used_cpu_user")).map(|(sys, user)| sys + user);
        let (commands, reads) = (rate("total_commands_processed"), rate("total_reads_processed"));
        [
            // Some services report a constant instead of hiding it.
            ("server.cpu", cpu.filter(|cpu| *cpu > 0.0)),
            ("server.commands_per_read", commands.zip(reads).map(|(all, reads)| all / reads)),
            ("extra.server_reads_per_s", reads),
            ("extra.server_writes_per_s", rate("total_writes_processed")),
            ("extra.server_passes_per_s", rate("eventloop_cycles")),
            ("extra.server_connections", info.number("connected_clients").map(|all| all - 1.0)),
        ]
    });
    let busiest = shards.reduce(|most, next| if next[0].1 > most[0].1 { next } else { most });
    let shown = |(path, figure): (&str, Option<f64>)| {
        Some((path.into(), figure.filter(|figure| figure.is_finite())?))
    };
    busiest.into_iter().flatten().filter_map(shown)
}
