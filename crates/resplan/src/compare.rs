//! Which results moved between two runs by more than their noise.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use resplan_metrics::{CallResults, Point};
use resplan_scenario::{Metric, Size, read_text, same_value};
use serde::{Deserialize, Serialize};

use crate::figure::{Figure, combined, interval};
use crate::pages::FORMAT;

const RESULT: &str = "result.json";
const LARGEST_FILE: Size = Size(1 << 30);

type Reading = fn(&CallResults) -> f64;

/// The figures that come with a measure of their noise.
const COMPARED: [(Metric, Reading); 4] = [
    (Metric::Throughput, |calls| calls.throughput),
    (Metric::LatencyMean, |calls| calls.latency_us.mean),
    (Metric::LatencyP99, |calls| calls.latency_us.p99),
    (Metric::ErrorRate, |calls| calls.error_rate),
];

#[derive(Deserialize)]
struct Document {
    format: u32,
    /// What `simulate` writes.
    points: Option<Vec<Stored>>,
    /// What `plan` writes.
    point: Option<Stored>,
}

#[derive(Deserialize)]
pub struct Stored {
    #[serde(default)]
    scenario: String,
    #[serde(flatten)]
    point: Point,
}

impl Stored {
    fn name(&self) -> String {
        let params = self.point.params.iter().map(|(key, value)| {
            format!("{key}={}", value.as_str().map_or_else(|| value.to_string(), String::from))
        });
        let name: Vec<_> = [self.scenario.clone()].into_iter().chain(params).collect();
        Some(name.join(" ").trim()).filter(|name| !name.is_empty()).unwrap_or("the run").into()
    }

    fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.point.params, &other.point.params);
        let agrees = |(key, value)| theirs.get(key).is_some_and(|other| same_value(value, other));
        // A lone report does not name its scenario.
        (self.scenario == other.scenario || self.scenario.is_empty() || other.scenario.is_empty())
            && ours.len() == theirs.len()
            && ours.iter().all(agrees)
    }
}

/// Reads a results file, a report's folder, or a folder of reports.
pub fn load(path: &Path) -> Result<Vec<Stored>> {
    let mut points = Vec::new();
    if !path.is_dir() {
        points = read(path)?;
    } else if path.join(RESULT).exists() {
        points = read(&path.join(RESULT))?;
    } else {
        let entries =
            fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?;
        let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        names.sort();
        for name in names.into_iter().filter(|name| path.join(name).join(RESULT).exists()) {
            let scenario = name.to_string_lossy();
            let named = |stored| Stored { scenario: scenario.to_string(), ..stored };
            points.extend(read(&path.join(&name).join(RESULT))?.into_iter().map(named));
        }
    }
    ensure!(
        !points.is_empty(),
        "{} holds no results: `resplan simulate` writes them",
        path.display()
    );
    Ok(points)
}

fn read(path: &Path) -> Result<Vec<Stored>> {
    let name = path.display();
    let document: Document =
        serde_json::from_str(&read_text(path, LARGEST_FILE)?).with_context(|| {
            format!("{name} is not a {RESULT}, nor the output of `simulate --json`")
        })?;
    ensure!(
        document.format <= FORMAT,
        "{name} is in format {}: it needs a newer resplan",
        document.format
    );
    let points = document.points.into_iter().flatten().chain(document.point);
    // A validation report has points of another kind.
    Ok(points.filter(|stored| stored.point.calls != CallResults::default()).collect())
}

#[derive(Default, Serialize)]
pub struct Comparison {
    /// How many points both sides have.
    pub compared: usize,
    pub changes: Vec<Change>,
    pub only_old: Vec<String>,
    pub only_new: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    pub point: String,
    /// Its path in `result.json`.
    pub result: String,
    pub old: f64,
    pub new: f64,
    /// Half the width of the difference's 95% interval.
    pub noise: f64,
    pub worse: bool,
    /// `None` for `saturated`, which is 0 or 1.
    #[serde(skip)]
    pub metric: Option<Metric>,
}

/// A change counts if it passes both its noise and the share `threshold` of the old figure.
pub fn compare(old: &[Stored], new: &[Stored], threshold: f64) -> Comparison {
    let mut comparison = Comparison::default();
    let mut unmatched: Vec<_> = new.iter().collect();
    for before in old {
        let Some(place) = unmatched.iter().position(|after| before.is_like(after)) else {
            comparison.only_old.push(before.name());
            continue;
        };
        let after = unmatched.remove(place);
        comparison.compared += 1;
        let (theirs, name) = (services(&after.point), after.name());
        for (service, calls) in services(&before.point) {
            if let Some(now) = theirs.get(&service) {
                comparison.changes.extend(changes(&name, service, [calls, now], threshold));
            }
        }
    }
    comparison.only_new = unmatched.iter().map(|after| after.name()).collect();
    comparison
}

fn services(point: &Point) -> IndexMap<Option<&str>, &CallResults> {
    let named = point.services.iter().map(|(name, calls)| (Some(name.as_str()), calls));
    [(None, &point.calls)].into_iter().chain(named).collect()
}

fn changes(
    point: &str,
    service: Option<&str>,
    sides: [&CallResults; 2],
    threshold: f64,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let [was, is] = sides.map(|calls| calls.saturated);
    if was != is {
        let result =
            service.map_or("saturated".into(), |name| format!("services.{name}.saturated"));
        let [old, new] = [was, is].map(f64::from);
        changes.push(Change {
            point: point.into(),
            result,
            old,
            new,
            noise: 0.0,
            worse: is,
            metric: None,
        });
    }
    for (metric, read) in COMPARED {
        let figure = Figure::of(metric, service);
        // Without a success there is no latency, and under saturation it only measures the run's length.
        let is_latency = figure.unit() == resplan_report::Unit::Micros;
        if is_latency && sides.iter().any(|calls| calls.saturated || calls.throughput == 0.0) {
            continue;
        }
        let [old, new] = sides.map(read);
        let noise = combined(sides.map(|calls| interval(metric, calls)));
        if (new - old).abs() > noise.max(threshold * old) {
            let (worse, metric) = (figure.merit(new) < figure.merit(old), Some(metric));
            changes.push(Change {
                point: point.into(),
                result: figure.path(),
                old,
                new,
                noise,
                worse,
                metric,
            });
        }
    }
    changes
}
