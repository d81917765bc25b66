//! From a point's repetitions to its row: the drift is taken out, then medians are taken.

use std::time::Instant;

use indexmap::{IndexMap, IndexSet};
use resplan_scenario::{Load, Row, Scenario, Service};
use serde_json::json;

use super::job::Job;

const WITH_SPREAD: [&str; 5] =
    ["throughput", "latency_us.p99", "round_trip_us.mean", "round_trip_us.p99", "server.cpu"];
/// A process this busy holds the others back.
const FLAT_OUT: f64 = 0.9;
/// A relay has no core of its own, and starts to deliver late at about this share of one.
const BUSY_RELAY: f64 = 0.4;

/// One repetition.
#[derive(Clone)]
pub(super) struct Sample {
    /// The middle of its window.
    pub at: Instant,
    pub seconds: f64,
    /// By column.
    pub figures: IndexMap<String, f64>,
    pub slo_missed: Vec<String>,
    pub first_error: Option<String>,
}

impl Sample {
    fn get(&self, path: &str) -> Option<f64> {
        self.figures.get(path).copied()
    }

    pub fn latency_us(&self) -> f64 {
        self.get("latency_us.mean").unwrap_or(0.0)
    }
}

pub(super) fn median(figures: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut figures: Vec<f64> = figures.into_iter().collect();
    figures.sort_by(f64::total_cmp);
    let upper = *figures.get(figures.len() / 2)?;
    Some(upper.midpoint(figures[(figures.len() - 1) / 2]))
}

/// The reference load's throughput over time.
#[derive(Default)]
pub(super) struct Drift(Vec<(Instant, f64)>);

impl Drift {
    pub fn add(&mut self, reference: &Sample) {
        let throughput = reference.get("throughput").filter(|throughput| *throughput > 0.0);
        self.0.extend(throughput.map(|throughput| (reference.at, throughput)));
    }

    /// The reference's lowest tenth, median and highest tenth.
    pub fn range(&self) -> Option<[f64; 3]> {
        let mut all: Vec<f64> = self.0.iter().map(|(_, throughput)| *throughput).collect();
        all.sort_by(f64::total_cmp);
        let last = all.len().checked_sub(1)?;
        Some([all[last / 10], all[last / 2], all[last - last / 10]])
    }

    /// The samples as they would have been at the machine's median speed.
    pub fn level(&self, job: &Job, samples: &[Sample]) -> Vec<Sample> {
        let Some([_, usual, _]) = self.range() else { return samples.to_vec() };
        let level = |sample: &Sample| {
            let next = self.0.partition_point(|(at, _)| *at < sample.at);
            let nearest = &self.0[next.saturating_sub(2)..(next + 2).min(self.0.len())];
            let speed = median(nearest.iter().map(|(_, throughput)| throughput / usual));
            at_usual_speed(&job.scenario, sample, speed.unwrap_or(1.0))
        };
        samples.iter().map(level).collect()
    }
}

/// Only the time that a call spends on CPUs follows the machine's speed; its waiting does not.
fn at_usual_speed(scenario: &Scenario, sample: &Sample, speed: f64) -> Sample {
    let mut levelled = sample.clone();
    let [service] = scenario.services.values().collect::<Vec<_>>()[..] else { return levelled };
    if service.calls.values().any(|call| call.block.is_some()) || sample.latency_us() == 0.0 {
        return levelled;
    }
    let proxy_rtt = scenario.proxy.as_ref().map_or(0, |proxy| proxy.rtt.0);
    let waiting_us = (service.network.rtt.0 + proxy_rtt) as f64 / 1e3;
    let think_us = service.workload.think.0 as f64 / 1e3;
    let stretched = |micros: f64| micros + (micros - waiting_us).max(0.0) * (speed - 1.0);
    let pace = match service.workload.load {
        Load::Callers(_) => {
            (sample.latency_us() + think_us) / (stretched(sample.latency_us()) + think_us)
        }
        Load::Rate(_) => 1.0,
    };
    for (path, figure) in &mut levelled.figures {
        if path.contains("_us.") {
            *figure = stretched(*figure);
        } else if path == "throughput" || path.ends_with("_per_s") {
            *figure *= pace;
        } else if path.contains(".cpu") && *figure < FLAT_OUT {
            *figure = (*figure * speed * pace).min(1.0);
        }
    }
    levelled
}

fn rounded(figure: f64, digits: usize) -> f64 {
    format!("{figure:.*e}", digits - 1).parse().unwrap_or(figure)
}

/// The standard error of the median, as a share of it, from the median absolute deviation.
fn spread(figures: &[f64]) -> Option<f64> {
    let middle = median(figures.iter().copied()).filter(|_| figures.len() > 2)?;
    let deviation = 1.4826 * median(figures.iter().map(|figure| (figure - middle).abs()))?;
    Some(1.2533 * deviation / (figures.len() as f64).sqrt() / middle)
}

fn column<'a>(samples: impl IntoIterator<Item = &'a Sample>, path: &str) -> Vec<f64> {
    samples.into_iter().filter_map(|sample| sample.get(path)).collect()
}

/// How far the medians of the odd and the even repetitions are apart, as a share.
pub(super) fn halves_differ(samples: &[Sample], path: &str) -> Option<f64> {
    let half = |first| median(column(samples.iter().skip(first).step_by(2), path));
    let (even, odd) = (half(0)?, half(1)?);
    Some((even - odd).abs() / even.midpoint(odd)).filter(|share| share.is_finite())
}

pub(super) fn row(job: &Job, samples: &[Sample]) -> Row {
    let mut row = Row::new(job.settings.clone(), IndexMap::new());
    let seconds: f64 = samples.iter().map(|sample| sample.seconds).sum();
    let has_errors = column(samples, "error_rate").iter().any(|rate| *rate > 0.0);
    if has_errors {
        row.params.insert("duration".into(), json!(job.scenario.duration));
    }
    let paths: IndexSet<&String> = samples.iter().flat_map(|each| each.figures.keys()).collect();
    for path in paths {
        let figures = column(samples, path);
        let total: f64 = figures.iter().sum();
        // Errors are often rare, and a median would hide them.
        let figure = match () {
            () if path.ends_with("error_rate") => Some(total / figures.len() as f64),
            () if path.contains("errors.") => {
                has_errors.then(|| (total * job.scenario.duration.as_secs() / seconds).round())
            }
            () => median(figures.iter().copied()),
        };
        let cells = if path.starts_with("extra.") { &mut row.extras } else { &mut row.results };
        cells.extend(figure.map(|figure| (path.clone(), rounded(figure, 5))));
    }
    for path in WITH_SPREAD {
        let spread = spread(&column(samples, path)).filter(|spread| spread.is_finite());
        row.extras.extend(spread.map(|spread| (format!("spread.{path}"), rounded(spread, 2))));
    }
    row.extras.insert("extra.repetitions".into(), samples.len() as f64);
    let notes = job.notes.iter().cloned().chain(warnings(&job.scenario, &row, samples));
    row.note = notes.collect::<Vec<_>>().join("; ");
    row
}

fn warnings(scenario: &Scenario, row: &Row, samples: &[Sample]) -> Vec<String> {
    let result = |path: &str| row.results.get(path).copied().unwrap_or(0.0);
    let generator = result("client.cpu") + result("client.cpu_total");
    let offered = |service: &Service| match service.workload.load {
        Load::Rate(rate) if scenario.events.is_empty() => Some(rate),
        _ => None,
    };
    let offered: f64 = scenario.services.values().filter_map(offered).sum();
    let kept_up = (1.0 - result("error_rate")) * 0.95 * offered <= result("throughput");
    let is_closed = |service: &Service| matches!(service.workload.load, Load::Callers(_));
    let is_held_back = !kept_up || scenario.services.values().any(is_closed);
    let others = result("server.cpu").max(result("proxy.cpu"));
    let mut warnings = Vec::new();
    if is_held_back && generator >= FLAT_OUT && generator > others {
        warnings.push("the generator was the bottleneck".into());
    }
    if row.extras.get("extra.relay_cpu").is_some_and(|cpu| *cpu >= BUSY_RELAY) {
        warnings.push("the relay was busy, so the round trip may be longer than asked".into());
    }
    if !kept_up {
        warnings.push("throughput fell short of the offered rate".into());
    }
    let error = samples.iter().find_map(|sample| sample.first_error.as_ref());
    warnings.extend(error.map(|error| format!("connections were lost: {error}")));
    warnings
}

/// What the repetition in the middle missed, when they are ranked by misses and then by p99.
pub(super) fn slo_missed(samples: &[Sample]) -> Vec<String> {
    let mut ranked: Vec<_> = samples.iter().collect();
    let p99 = |sample: &Sample| sample.get("latency_us.p99").unwrap_or(f64::INFINITY);
    ranked.sort_by(|a, b| {
        a.slo_missed.len().cmp(&b.slo_missed.len()).then(p99(a).total_cmp(&p99(b)))
    });
    ranked[ranked.len() / 2].slo_missed.clone()
}
