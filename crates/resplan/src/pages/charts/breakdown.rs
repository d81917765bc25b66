//! Bars that take a few points apart: where their time and CPU go.

use resplan_metrics::{CallResults, Tier};
use resplan_report::{Axis, Bar, Bars, Chart, Unit};
use resplan_scenario::{Metric, View};

use super::{metric, titled_for};
use crate::figure::Figure;
use crate::pages::Evidence;
use crate::study::{Run, spread};

/// How many points are taken apart.
const MOST_POINTS: usize = 8;
const MOST_SHARDS: usize = 8;

pub fn charts(evidence: &Evidence, view: View) -> Vec<Chart> {
    let chart =
        |title: &str, axis: (&str, Unit), parts: &[&str], bars: &dyn Fn(&Run) -> Vec<Bar>| {
            let labelled = |run: &Run| {
                let setting = evidence.setting(run);
                bars(run).into_iter().map(move |bar| {
                    let names = [setting.as_str(), &bar.label];
                    let names: Vec<_> = names.into_iter().filter(|name| !name.is_empty()).collect();
                    Bar { label: names.join(": "), ..bar }
                })
            };
            let bars: Vec<_> = chosen(evidence).into_iter().flat_map(labelled).collect();
            let shows_something = bars.iter().flat_map(|bar| &bar.values).any(|&value| value > 0.0);
            let parts = parts.iter().map(|&part| part.into()).collect();
            let axis = Axis::new(axis.0, axis.1);
            shows_something.then(|| Bars { axis, parts, bars, level: None }.titled(title))
        };
    let for_each_service = |title, axis, parts: &[&str], bars: fn(&CallResults) -> Vec<Bar>| {
        let of = |service| {
            let bars = |run: &Run| run.calls(service).map(bars).unwrap_or_default();
            chart(&titled_for(title, service), axis, parts, &bars)
        };
        evidence.services().into_iter().filter_map(of).collect()
    };
    let (cpu, calls) = (("Share of one core", Unit::Share), ("Calls", Unit::Count));
    let chart = match view {
        View::Percentiles => {
            let mut charts: Vec<Chart> =
                for_each_service("Latency", ("Latency", Unit::Micros), &[], percentiles);
            if let ([None], [Chart { plot: resplan_report::Plot::Bars(bars), .. }]) =
                (&evidence.services()[..], &mut charts[..])
            {
                bars.level = metric::objective(evidence, Figure::from(Metric::LatencyP99));
                bars.level.iter_mut().for_each(|level| level.label.insert_str(0, "p99 "));
            }
            return charts;
        }
        View::TimeSplit => {
            let axis = ("Mean latency", Unit::Micros);
            return for_each_service("Where a call's time goes", axis, &TIME_PARTS, time_split);
        }
        View::Errors => return for_each_service("Failed calls by cause", calls, &CAUSES, errors),
        View::CallLatency => {
            chart("p99 by kind of call", ("p99 latency", Unit::Micros), &[], &call_latency)
        }
        View::TierCpu => chart("CPU of each tier's busiest process", cpu, &[], &tier_cpu),
        View::ServerCpuSplit => chart("Where the server's CPU goes", cpu, &CPU_PARTS, &|run| {
            vec![cpu_split(&run.point.server.tier)]
        }),
        View::ProxyCpuSplit => chart("Where a proxy's CPU goes", cpu, &CPU_PARTS, &|run| {
            run.point.proxy.iter().map(cpu_split).collect()
        }),
        View::ShardCpu => chart("CPU of the busiest shards", cpu, &[], &shard_cpu),
        View::SlowLog => {
            chart("The slow log beside what callers saw", ("Count", Unit::Count), &[], &slow_log)
        }
        _ => None,
    };
    Vec::from_iter(chart)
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
