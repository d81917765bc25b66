//! The report that sets predictions beside measurements.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use resplan_plan::validation::{Accuracy, Comparison, Observation, Results, accuracy};
use resplan_report::{Axis, Bar, Bars, Chart, Kind, Lines, Report, Series, Table, Unit};
use resplan_scenario::{Measurements, Metric, ScenarioFile};
use serde_json::{Value, json};

use crate::figure::{Figure, deviation};
use crate::pages::FORMAT;

/// The results that a validation is judged by, where they were measured.
const JUDGED: [&str; 6] = [
    "throughput",
    "server.cpu",
    "round_trip_us.mean",
    "round_trip_us.p99",
    "latency_us.mean",
    "latency_us.p99",
];
/// The band around perfect agreement.
const BAND: f64 = 0.1;
const WORST_CASES: usize = 10;

/// The points of one server, or of one kind of measurement.
pub struct Set {
    /// May be empty, if it is the only one.
    pub name: String,
    pub points: Vec<Comparison>,
}

/// Measurement files, with the scenario of each of their rows.
pub struct Evidence {
    pub observations: Vec<Observation>,
    /// For each file, its name and where its figures came from.
    pub sources: Vec<String>,
}

impl Evidence {
    /// Reads `paths`, or without any the files that the scenario names.
    pub fn load(file: &ScenarioFile, paths: &[PathBuf]) -> Result<Self> {
        let paths = if paths.is_empty() { &file.measured } else { paths };
        ensure!(
            !paths.is_empty(),
            "{} names no measurements: add --measured FILE.csv, or `measured = \"FILE.csv\"` to it",
            file.name
        );
        let mut evidence = Self { observations: Vec::new(), sources: Vec::new() };
        for path in paths {
            let measurements = Measurements::load(path)?;
            evidence.observations.extend(Observation::all(file, &measurements)?);
            let provenance = measurements.provenance.join(" ");
            evidence.sources.push(format!("{}: {provenance}", measurements.name));
        }
        Ok(evidence)
    }
}

impl Set {
    /// The errors in the results that count most or, if none of those was measured, in all.
    pub fn judged(&self) -> Vec<(String, Accuracy)> {
        let all = accuracy(&self.points);
        let chosen =
            JUDGED.iter().filter_map(|path| Some((path.to_string(), all.get(*path)?.clone())));
        Some(chosen.collect::<Vec<_>>())
            .filter(|chosen| !chosen.is_empty())
            .unwrap_or(all.into_iter().collect())
    }

    pub fn document(&self) -> Value {
        json!({ "format": FORMAT, "accuracy": accuracy(&self.points), "points": self.points })
    }

    /// The settings in which a point differs from others of the set.
    pub fn setting(&self, point: &Comparison) -> String {
        let varies = |key: &String| {
            self.points
                .iter()
                .filter_map(|other| other.params.get(key))
                .any(|value| *value != point.params[key])
                || key.starts_with("workload.")
        };
        let say = |(key, value): (&String, &Value)| {
            let name = key.trim_start_matches("calls.main.").trim_start_matches("workload.");
            format!("{name} {}", value.as_str().map_or(value.to_string(), String::from))
        };
        let differences: Vec<_> =
            point.params.iter().filter(|(key, _)| varies(key)).map(say).collect();
        differences.join(", ")
    }
}

fn figure(path: &str) -> Option<Figure<'static>> {
    serde_json::from_value::<Metric>(path.into()).ok().map(Figure::from)
}

fn title(path: &str) -> String {
    figure(path).map_or(path.into(), Figure::title)
}

fn unit(path: &str) -> Unit {
    figure(path).map_or(Unit::Count, Figure::unit)
}

/// `3.1% on throughput, 12% on p99 round trip`
pub fn medians(set: &Set) -> String {
    let say = |(path, accuracy): (String, Accuracy)| {
        let noun = figure(&path).map_or(path, Figure::noun);
        format!("{} on {noun}", Unit::Share.format(accuracy.median))
    };
    set.judged().into_iter().map(say).collect::<Vec<_>>().join(", ")
}

/// Leaves out the columns that are empty in every row.
fn table(title: &str, header: &[&str], rows: Vec<Vec<String>>) -> Table {
    let is_used = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
    let used: Vec<usize> = (0..header.len()).filter(is_used).collect();
    let keep = |row: &Vec<String>| used.iter().map(|&column| row[column].clone()).collect();
    let header = used.iter().map(|&column| header[column]);
    Table { rows: rows.iter().map(keep).collect(), ..Table::new(title, header) }
}

pub fn summary(sets: &[Set]) -> Table {
    let share = |share: Option<f64>| share.map_or(String::new(), |share| Unit::Share.format(share));
    let rows = sets.iter().flat_map(|set| {
        set.judged().into_iter().map(move |(path, errors)| {
            let Accuracy { points, median, worst, formula_median, mva_median, noise } = errors;
            let shares = [Some(median), Some(worst), noise, formula_median, mva_median].map(share);
            [&[set.name.clone(), title(&path), points.to_string()][..], &shares].concat()
        })
    });
    let header = [
        "Data",
        "Result",
        "Points",
        "Median",
        "Worst",
        "Noise",
        "RTT + N × t",
        "Mean-value analysis",
    ];
    table("Errors, and the median errors of two formulas", &header, rows.collect())
}

pub fn worst_cases(sets: &[Set]) -> Table {
    let mut cases = Vec::new();
    for set in sets {
        for (path, _) in set.judged().into_iter().take(2) {
            let errors =
                set.points.iter().filter_map(|point| Some((point.error(&path)?.abs(), point)));
            cases.extend(errors.map(|(error, point)| (error, set, point, path.clone())));
        }
    }
    cases.sort_by(|a, b| b.0.total_cmp(&a.0));
    let row = |(_, set, point, path): (f64, &Set, &Comparison, String)| {
        let (measured, predicted) = (point.measured[&path], point.predicted[&path]);
        let figures = [measured, predicted].map(|value| unit(&path).format(value));
        let names = [set.name.clone(), set.setting(point), title(&path)];
        [&names[..], &figures, &[deviation(predicted, measured)]].concat()
    };
    let header = ["Data", "Setting", "Result", "Measured", "Predicted", "Error"];
    table("The worst cases", &header, cases.into_iter().take(WORST_CASES).map(row).collect())
}

fn pairs<'a>(
    set: &'a Set,
    path: &'a str,
    predictor: fn(&Comparison) -> &Results,
) -> impl Iterator<Item = (f64, f64)> + 'a {
    let pair =
        move |point: &Comparison| Some((*point.measured.get(path)?, *predictor(point).get(path)?));
    set.points.iter().filter_map(pair).filter(|(_, predicted)| predicted.is_finite())
}

fn agreement(sets: &[Set], path: &str) -> Chart {
    let mut lines = Lines::agreement(unit(path), BAND);
    for set in sets {
        let name = if set.name.is_empty() { "resplan" } else { &set.name };
        lines.series.push(Series::dots(name, pairs(set, path, |point| &point.predicted)));
    }
    if let [only] = sets {
        lines.series.push(Series::dots("RTT + N × t", pairs(only, path, |point| &point.formula)));
        lines
            .series
            .push(Series::dots("mean-value analysis", pairs(only, path, |point| &point.mva)));
    }
    lines.series.retain(|series| !series.points.is_empty());
    lines.titled(format!("{}, predicted against measured", title(path)))
}

/// Over the points of every set.
fn against_formulas(all: &Set) -> Option<Chart> {
    let mut bars = Bars { axis: Axis::new("Median error", Unit::Share), ..Bars::default() };
    for (path, errors) in all.judged() {
        let (Some(formula), Some(mva)) = (errors.formula_median, errors.mva_median) else {
            continue;
        };
        for (name, error) in
            [("resplan", errors.median), ("mean-value analysis", mva), ("RTT + N × t", formula)]
        {
            let label = format!("{}: {name}", title(&path));
            bars.bars.push(Bar { label, values: vec![error], ..Bar::default() });
        }
    }
    (!bars.bars.is_empty()).then(|| bars.titled("The simulator against two formulas"))
}

fn csv(sets: &[Set]) -> Table {
    let mut rows = Vec::new();
    for (set, point) in sets.iter().flat_map(|set| set.points.iter().map(move |point| (set, point)))
    {
        for path in point.predicted.keys() {
            let figure = |results: &Results| {
                let known = results.get(path).filter(|value| value.is_finite());
                known.map_or(String::new(), |value| resplan_report::round(*value, 5).to_string())
            };
            let figures =
                [&point.measured, &point.predicted, &point.formula, &point.mva].map(figure);
            rows.push(
                [&[set.name.clone(), set.setting(point), path.clone()][..], &figures].concat(),
            );
        }
    }
    table("", &["data", "setting", "result", "measured", "predicted", "formula", "mva"], rows)
}

pub fn report(title: &str, sets: &[Set]) -> Report {
    let all = Set {
        name: String::new(),
        points: sets.iter().flat_map(|set| set.points.clone()).collect(),
    };
    let answer = format!(
        "Over {} measured points, the median error is {}.",
        all.points.len(),
        medians(&all)
    );
    let mut report = Report::new(Kind::Validation, title, answer);
    report.charts.extend(all.judged().iter().map(|(path, _)| agreement(sets, path)));
    report.charts.extend(against_formulas(&all));
    report.tables = vec![summary(sets), worst_cases(sets)];
    let outside = all.points.iter().filter(|point| !point.extrapolated.is_empty()).count();
    if outside > 0 {
        report.findings.push(format!(
            "{outside} of the points lie outside the range that their profile was fitted to."
        ));
    }
    report.assumptions.push(
        "Both formulas start from what a lone caller takes under the same profile. RTT + N × t gives every \
         call that time. Mean-value analysis adds a queue at each tier's CPU."
            .into(),
    );
    report.result = all.document();
    report.csv = csv(sets);
    report
}
