//! Figures over simulated time, with the events marked.

use resplan_metrics::Bucket;
use resplan_report::{Axis, Chart, Lines, Series, Span, Unit};
use resplan_scenario::{EventKind, Metric, Scenario, View};

use super::breakdown::{CAUSES, by_cause};
use super::{metric, titled_for};
use crate::figure::Figure;
use crate::pages::Evidence;
use crate::study::{Run, spread};

const MOST_LINES: usize = 8;
/// How often a repeating event is marked.
const MOST_REPEATS: usize = 50;

/// A bucket's value, given its length in seconds.
type Reading = Box<dyn Fn(&Bucket, f64) -> f64>;

fn reading(read: impl Fn(&Bucket, f64) -> f64 + 'static) -> Vec<(&'static str, Reading)> {
    vec![("", Box::new(read))]
}

pub fn charts(evidence: &Evidence, view: View) -> Vec<Chart> {
    let linear = |label, unit| Axis::new(label, unit).linear();
    let (title, axis, readings) = match view {
        View::ThroughputOverTime => (
            "Goodput",
            linear("Successful commands a second", Unit::Rate),
            reading(|bucket, _| bucket.throughput),
        ),
        View::P99OverTime => (
            "p99 latency",
            Axis::new("p99 of the calls that succeed", Unit::Micros),
            reading(|bucket, _| bucket.p99_us.unwrap_or(f64::NAN)),
        ),
        View::ErrorsOverTime => {
            let cause = |(index, name): (usize, &'static str)| -> (_, Reading) {
                (name, Box::new(move |bucket, seconds| by_cause(bucket.errors)[index] / seconds))
            };
            let causes = CAUSES.into_iter().enumerate().map(cause).collect();
            ("Errors", linear("Failed calls a second", Unit::Rate), causes)
        }
        View::BacklogOverTime => (
            "Backlog",
            linear("Calls under way", Unit::Count),
            reading(|bucket, _| bucket.backlog as f64),
        ),
        View::DialsOverTime => (
            "Dials",
            linear("New connections a second", Unit::Rate),
            reading(|bucket, seconds| bucket.dials as f64 / seconds),
        ),
        View::ConnectionsOverTime => (
            "Connections",
            linear("Connections to the busiest shard", Unit::Count),
            reading(|bucket, _| bucket.connections.into()),
        ),
        View::CpuOverTime => (
            "Server CPU",
            linear("Share of one core", Unit::Share),
            reading(|bucket, _| bucket.server_cpu),
        ),
        View::MemoryOverTime => (
            "Server memory",
            linear("Data, connections and unsent replies", Unit::Bytes),
            reading(|bucket, _| bucket.server_memory as f64),
        ),
        _ => return Vec::new(),
    };
    let of_the_server =
        matches!(view, View::ConnectionsOverTime | View::CpuOverTime | View::MemoryOverTime);
    let services = if of_the_server { vec![None] } else { evidence.services() };
    let runs = spread(&Vec::from_iter(evidence.runs), MOST_LINES);
    let chart = |service: Option<&str>| {
        let mut plot = Lines::new(linear("Simulated time", Unit::Seconds), axis.clone());
        for run in &runs {
            plot.series.extend(series(evidence, run, service, &readings));
            mark_events(&mut plot.spans, &run.scenario);
        }
        let longest = runs.iter().map(|run| run.scenario.duration.as_secs()).fold(0.0, f64::max);
        plot.x.max = Some(longest);
        if view == View::P99OverTime {
            plot.levels
                .extend(metric::objective(evidence, Figure::of(Metric::LatencyP99, service)));
        }
        let shows_something =
            plot.series.iter().flat_map(|series| &series.points).any(|datum| datum.y > 0.0);
        shows_something.then(|| plot.titled(titled_for(&format!("{title} over time"), service)))
    };
    services.into_iter().filter_map(chart).collect()
}

/// A line for each reading that occurs, or else a flat one.
fn series(
    evidence: &Evidence,
    run: &Run,
    service: Option<&str>,
    readings: &[(&str, Reading)],
) -> Vec<Series> {
    let Some(calls) = run.calls(service) else { return Vec::new() };
    let seconds = match &calls.timeline[..] {
        [first, second, ..] => second.t_s - first.t_s,
        _ => run.scenario.duration.as_secs(),
    };
    let line = |name: &str, read: &Reading| {
        let names = [&evidence.setting(run), name];
        let names: Vec<_> = names.into_iter().filter(|name| !name.is_empty()).collect();
        let point = |bucket: &Bucket| (bucket.t_s + seconds / 2.0, read(bucket, seconds));
        Series::simulated(names.join(": "), calls.timeline.iter().map(point))
    };
    let mut lines: Vec<_> = readings.iter().map(|(name, read)| line(name, read)).collect();
    lines.retain(|line| line.points.iter().any(|datum| datum.y > 0.0));
    if lines.is_empty() {
        lines.push(line("", &readings[0].1));
    }
    lines
}

fn mark_events(spans: &mut Vec<Span>, scenario: &Scenario) {
    let end = scenario.duration.as_secs();
    for (name, event) in &scenario.events {
        // Shading all the rest of the run would hide where other events lie.
        let length = event.length.map_or(0.0, |length| length.as_secs());
        let lasts = event.length.is_none()
            && !matches!(event.kind, EventKind::DropIdle { .. } | EventKind::Restart);
        let label = name.replace('_', " ") + if lasts { ", from here on" } else { "" };
        let period = event.every.map_or(end, |every| every.as_secs());
        let starts = (0..MOST_REPEATS).map(|repeat| event.at.as_secs() + repeat as f64 * period);
        for from in starts.take_while(|&from| from < end) {
            let to = (from + length).min(end);
            if !spans.iter().any(|span| (span.from, span.to, &span.label) == (from, to, &label)) {
                spans.push(Span { from, to, label: label.clone() });
            }
        }
    }
}
