//! Bars that take a few points apart: where their time and CPU go.

use resplan_metrics::{CallResults, Tier};
use resplan_report::{Axis, Bar, Bars, Chart, Level, Unit};
use resplan_scenario::{Metric, View};

use super::{joined, metric, titled_for};
use crate::figure::Figure;
use crate::pages::Evidence;
use crate::study::{Run, spread};

/// How many points are taken apart.
const MOST_POINTS: usize = 9;
/// Times further apart than this are drawn as shares, or the shortest bars would vanish.
const WIDEST_SPREAD: f64 = 12.0;
const MOST_SHARDS: usize = 3;

/// A chart of the bars that each chosen point yields.
struct Breakdown<'a> {
    title: &'a str,
    axis: Axis,
    /// The names of the stacked parts. Empty for plain bars.
    parts: &'a [&'a str],
    bars: Source,
}

enum Source {
    /// One chart for each service.
    Callers(fn(&CallResults) -> Vec<Bar>),
    Deployment(fn(&Run) -> Vec<Bar>),
}

fn describe(view: View) -> Option<Breakdown<'static>> {
    use Source::*;
    let cpu = Figure::from(Metric::ServerCpu).axis();
    let latency = Figure::from(Metric::LatencyMean).axis();
    let count = |label| Axis::new(label, Unit::Count);
    let (title, axis, parts, bars): (_, _, &[&str], _) = match view {
        View::Percentiles => ("Latency", latency, &[], Callers(percentiles)),
        View::TimeSplit => {
            ("Where the mean call's time goes", latency, &TIME_PARTS, Callers(time_split))
        }
        View::Errors => ("Failed calls by cause", count("Calls"), &CAUSES, Callers(errors)),
        View::CallLatency => ("p99 by kind of call", latency, &[], Deployment(call_latency)),
        View::TierCpu => ("CPU of each tier's busiest process", cpu, &[], Deployment(tier_cpu)),
        View::ServerCpuSplit => {
            let split = Deployment(|run| vec![cpu_split(&run.point.server.tier)]);
            ("Where the server's CPU goes", cpu, &CPU_PARTS, split)
        }
        View::ProxyCpuSplit => {
            let split = Deployment(|run| run.point.proxy.iter().map(cpu_split).collect());
            ("Where a proxy's CPU goes", cpu, &CPU_PARTS, split)
        }
        View::ShardCpu => ("CPU of the busiest shards", cpu, &[], Deployment(shard_cpu)),
        View::SlowLog => {
            ("The slow log beside what callers saw", count("Count"), &[], Deployment(slow_log))
        }
        _ => return None,
    };
    Some(Breakdown { title, axis, parts, bars })
}

pub fn charts(evidence: &Evidence, view: View) -> Vec<Chart> {
    let Some(Breakdown { title, axis, parts, bars: source }) = describe(view) else {
        return Vec::new();
    };
    let chart = |service: Option<&str>| {
        let of_run = |run: &Run| {
            let bars = match source {
                Source::Callers(bars) => run.calls(service).map(bars).unwrap_or_default(),
                Source::Deployment(bars) => bars(run),
            };
            let setting = evidence.setting(run);
            bars.into_iter()
                .map(move |bar| Bar { label: joined(&[setting.clone(), bar.label]), ..bar })
        };
        let mut bars: Vec<_> = chosen(evidence).into_iter().flat_map(of_run).collect();
        let mut axis = axis.clone();
        let totals = || bars.iter().map(|bar| bar.values.iter().sum::<f64>());
        let (least, most) = (totals().fold(f64::INFINITY, f64::min), totals().fold(0.0, f64::max));
        if view == View::TimeSplit && least > 0.0 && most > WIDEST_SPREAD * least {
            bars.iter_mut().for_each(as_shares);
            axis = Axis::new("Share of the mean latency", Unit::Share);
        } else if axis.unit == Unit::Share && most < 1.0 {
            axis.max = Some(1.0);
        }
        let shows_something = bars.iter().flat_map(|bar| &bar.values).any(|&value| value > 0.0);
        let objective = metric::objective(evidence, Figure::of(Metric::LatencyP99, service));
        let level = objective.filter(|_| view == View::Percentiles);
        let level = level.map(|level| Level { label: format!("p99 {}", level.label), ..level });
        let parts = parts.iter().map(|&part| part.into()).collect();
        shows_something
            .then(|| Bars { axis, parts, bars, level }.titled(titled_for(title, service)))
    };
    let services =
        if matches!(source, Source::Callers(_)) { evidence.services() } else { vec![None] };
    services.into_iter().filter_map(chart).collect()
}

/// A few points of each line: the measured ones if each line has just one, or else a spread.
fn chosen<'a>(evidence: &'a Evidence) -> Vec<&'a Run> {
    let lines = &evidence.layout.lines;
    let observations = &evidence.observations;
    if observations.iter().map(|seen| seen.line).eq((0..lines.len()).map(Some)) {
        return observations.iter().map(|seen| &seen.run).take(MOST_POINTS).collect();
    }
    let mut runs = Vec::new();
    for line in lines.iter().take(MOST_POINTS) {
        // A saturated point's wait would dwarf every other bar.
        let mut steady = evidence.runs_of(line);
        if steady.iter().any(|run| !run.point.calls.saturated) {
            steady.retain(|run| !run.point.calls.saturated);
        }
        runs.extend(spread(&steady, (MOST_POINTS / lines.len()).clamp(1, 5)));
    }
    runs
}

fn as_shares(bar: &mut Bar) {
    let total: f64 = bar.values.iter().sum();
    bar.values.iter_mut().for_each(|value| *value /= total);
    bar.note = Unit::Micros.format(total);
}

fn plain(label: impl Into<String>, value: f64) -> Bar {
    Bar { label: label.into(), values: vec![value], ..Bar::default() }
}

fn stacked(values: impl Into<Vec<f64>>) -> Bar {
    Bar { values: values.into(), ..Bar::default() }
}

fn percentiles(calls: &CallResults) -> Vec<Bar> {
    let (latency, interval) = (calls.latency_us, calls.interval);
    vec![
        Bar { interval: interval.latency_mean_us, ..plain("mean", latency.mean) },
        plain("p50", latency.p50),
        Bar { interval: interval.latency_p99_us, ..plain("p99", latency.p99) },
        plain("p99.9", latency.p999),
    ]
}

const TIME_PARTS: [&str; 6] =
    ["pool wait", "client", "network", "proxy", "server queue", "execution"];

fn time_split(calls: &CallResults) -> Vec<Bar> {
    let time = calls.time_us;
    let parts =
        [time.pool_wait, time.client, time.network, time.proxy, time.server_queue, time.execution];
    vec![stacked(parts)]
}

pub const CAUSES: [&str; 4] = ["pool exhausted", "timeout", "maxclients", "connection"];

pub fn by_cause(errors: resplan_metrics::Errors) -> [f64; 4] {
    [errors.pool_exhausted, errors.timeout, errors.maxclients, errors.connection]
        .map(|count| count as f64)
}

fn errors(calls: &CallResults) -> Vec<Bar> {
    vec![stacked(by_cause(calls.errors))]
}

const CPU_PARTS: [&str; 5] = ["reading", "writing", "commands", "connecting", "loop and wake-ups"];

fn cpu_split(tier: &Tier) -> Bar {
    let named = [tier.cpu_reading, tier.cpu_writing, tier.cpu_executing, tier.cpu_connecting];
    let rest = (tier.cpu - named.iter().sum::<f64>()).max(0.0);
    let system = Unit::Share.format((tier.cpu_reading + tier.cpu_writing) / tier.cpu);
    Bar { note: format!("{system} in I/O calls"), ..stacked([&named[..], &[rest]].concat()) }
}

fn call_latency(run: &Run) -> Vec<Bar> {
    run.point.calls.call_latency_us.iter().map(|(name, latency)| plain(name, latency.p99)).collect()
}

fn tier_cpu(run: &Run) -> Vec<Bar> {
    let point = &run.point;
    // Without a limit on its cores, a client's CPU is no bottleneck.
    let is_limited = run.scenario.services.values().any(|service| service.client.cores.is_some());
    let client = is_limited.then_some(point.calls.client);
    let tiers = [("client", client), ("proxy", point.proxy), ("server", Some(point.server.tier))];
    tiers.into_iter().filter_map(|(name, tier)| Some(plain(name, tier?.cpu))).collect()
}

fn shard_cpu(run: &Run) -> Vec<Bar> {
    let mut shards: Vec<_> = run.point.server.shard_cpu.iter().enumerate().collect();
    shards.sort_by(|a, b| b.1.total_cmp(a.1));
    let busiest = shards.into_iter().take(MOST_SHARDS);
    busiest.map(|(shard, cpu)| plain(format!("shard {shard}"), *cpu)).collect()
}

fn slow_log(run: &Run) -> Vec<Bar> {
    vec![
        plain("slow-log entries", run.point.server.slowlog_entries as f64),
        plain("calls that timed out", run.point.calls.errors.timeout as f64),
    ]
}
