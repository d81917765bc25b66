//! Figures over simulated time, with the events marked.

use resplan_metrics::{Bucket, CallResults};
use resplan_report::{Axis, Chart, Lines, Series, Span, Unit};
use resplan_scenario::{EventKind, Metric, Scenario, View};

use super::breakdown::{CAUSES, by_cause};
use super::{joined, metric, placeholder, titled_for};
use crate::figure::Figure;
use crate::pages::Evidence;
use crate::study::{Run, spread};

const MOST_LINES: usize = 8;
/// An event that repeats more often is marked only where it begins.
const MOST_REPEATS: usize = 50;

/// A bucket's value, given its length in seconds.
type Reading = fn(&Bucket, f64) -> f64;

fn linear(label: &str, unit: Unit) -> Axis {
    Axis::new(label, unit).linear()
}

fn describe(view: View) -> Option<(&'static str, Axis, Reading)> {
    let like = |metric| Figure::from(metric).axis().linear();
    Some(match view {
        View::ThroughputOverTime => {
            ("Goodput", linear("Successful commands a second", Unit::Rate), |bucket, _| {
                bucket.throughput
            })
        }
        View::P99OverTime => (
            "p99 latency",
            Axis::new("p99 of the calls that succeed", Unit::Micros),
            |bucket, _| bucket.p99_us.unwrap_or(f64::NAN),
        ),
        View::ErrorsOverTime => {
            ("Errors", linear("Failed calls a second", Unit::Rate), |bucket, seconds| {
                bucket.errors.total() as f64 / seconds
            })
        }
        View::BacklogOverTime => {
            ("Backlog", linear("Calls under way", Unit::Count), |bucket, _| bucket.backlog as f64)
        }
        View::DialsOverTime => {
            ("Dials", linear("New connections a second", Unit::Rate), |bucket, seconds| {
                bucket.dials as f64 / seconds
            })
        }
        View::ConnectionsOverTime => {
            ("Connections", like(Metric::Connections), |bucket, _| bucket.connections.into())
        }
        View::CpuOverTime => ("Server CPU", like(Metric::ServerCpu), |bucket, _| bucket.server_cpu),
        View::MemoryOverTime => {
            ("Server memory", like(Metric::Memory), |bucket, _| bucket.server_memory as f64)
        }
        _ => return None,
    })
}

pub fn charts(evidence: &Evidence, view: View) -> Vec<Chart> {
    let Some((title, axis, read)) = describe(view) else { return Vec::new() };
    let of_the_server =
        matches!(view, View::ConnectionsOverTime | View::CpuOverTime | View::MemoryOverTime);
    let runs = spread(&Vec::from_iter(evidence.runs), MOST_LINES);
    let mut charts = Vec::new();
    for service in if of_the_server { vec![None] } else { evidence.services() } {
        let title = titled_for(&format!("{title} over time"), service);
        let mut plot = backdrop(&runs, &axis);
        let mut by_causes = Vec::new();
        for run in &runs {
            let mut names = vec![evidence.setting(run)];
            let Some(calls) = run.calls(service) else {
                plot.series.push(placeholder(&names[0]));
                continue;
            };
            if view == View::ErrorsOverTime {
                let series = causes(run, calls);
                if series.len() == 1 {
                    names.push(series[0].group.clone());
                } else if series.len() > 1 {
                    let title = joined(&[format!("{title}, by cause"), names[0].clone()]);
                    by_causes.push(Lines { series, ..backdrop(&[run], &axis) }.titled(title));
                }
            }
            plot.series.push(line(joined(&names), run, calls, read));
        }
        if view == View::P99OverTime {
            plot.levels
                .extend(metric::objective(evidence, Figure::of(Metric::LatencyP99, service)));
        }
        let shows_something =
            plot.series.iter().flat_map(|series| &series.points).any(|datum| datum.y > 0.0);
        charts.extend(shows_something.then(|| plot.titled(title)));
        charts.extend(by_causes);
    }
    charts
}

/// The axes, with the events of these runs.
fn backdrop(runs: &[&Run], axis: &Axis) -> Lines {
    let longest = runs.iter().map(|run| run.scenario.duration.as_secs()).fold(0.0, f64::max);
    let mut plot = Lines::new(linear("Simulated time", Unit::Seconds).up_to(longest), axis.clone());
    runs.iter().for_each(|run| mark_events(&mut plot.spans, &run.scenario));
    plot
}

fn line(
    name: String,
    run: &Run,
    calls: &CallResults,
    read: impl Fn(&Bucket, f64) -> f64,
) -> Series {
    let seconds = match &calls.timeline[..] {
        [first, second, ..] => second.t_s - first.t_s,
        _ => run.scenario.duration.as_secs(),
    };
    let point = |bucket: &Bucket| (bucket.t_s + seconds / 2.0, read(bucket, seconds));
    Series::simulated(name, calls.timeline.iter().map(point))
}

/// A line for each cause of error that occurs.
fn causes(run: &Run, calls: &CallResults) -> Vec<Series> {
    let occurring =
        CAUSES.iter().enumerate().filter(|(cause, _)| by_cause(calls.errors)[*cause] > 0.0);
    let of_cause = |(cause, name): (usize, &&str)| {
        line(name.to_string(), run, calls, |bucket, seconds| {
            by_cause(bucket.errors)[cause] / seconds
        })
    };
    occurring.map(of_cause).collect()
}

fn mark_events(spans: &mut Vec<Span>, scenario: &Scenario) {
    let end = scenario.duration.as_secs();
    for (name, event) in &scenario.events {
        // Shading all the rest of the run would hide where other events lie.
        let length = event.length.map_or(0.0, |length| length.as_secs());
        let lasts = event.length.is_none()
            && !matches!(event.kind, EventKind::DropIdle { .. } | EventKind::Restart);
        let period = event.every.map_or(end, |every| every.as_secs());
        let is_frequent = (end - event.at.as_secs()) / period > MOST_REPEATS as f64;
        let label = match name.replace('_', " ") {
            name if is_frequent => format!("{name}, then every {}", Unit::Seconds.format(period)),
            name if lasts => format!("{name}, from here on"),
            name => name,
        };
        let starts = (0..if is_frequent { 1 } else { MOST_REPEATS })
            .map(|repeat| event.at.as_secs() + repeat as f64 * period);
        for from in starts.take_while(|&from| from < end) {
            let to = (from + length).min(end);
            if !spans.iter().any(|span| (span.from, span.to, &span.label) == (from, to, &label)) {
                spans.push(Span { from, to, label: label.clone() });
            }
        }
    }
}
