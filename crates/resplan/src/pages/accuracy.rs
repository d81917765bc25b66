//! How far the simulation lies from measurements, and from the other engine.

use resplan_report::{Chart, Lines, Series, Table, Unit};
use resplan_scenario::Metric;

use super::{Evidence, listed};
use crate::figure::{Figure, combined, deviation};
use crate::study::{CrossCheck, Observation};

const CHECKED: [Metric; 3] = [Metric::Throughput, Metric::LatencyMean, Metric::LatencyP99];
const WIDE_GAP: f64 = 0.05;
/// The band around perfect agreement.
const TOLERANCE: f64 = 0.15;

/// The plotted figures that were measured or, if none was, all that were.
fn compared<'a>(evidence: &Evidence<'a>) -> Vec<Figure<'a>> {
    let measured = |metrics: Vec<Metric>| {
        let mut figures = Vec::new();
        for metric in metrics {
            for service in [None].into_iter().chain(evidence.services()) {
                let figure = Figure::of(metric, service);
                if !figures.contains(&figure) && !errors(evidence, figure).is_empty() {
                    figures.push(figure);
                }
            }
        }
        figures
    };
    let paths = evidence.observations.iter().flat_map(|seen| seen.row.results.keys());
    let all = paths.filter_map(|path| serde_json::from_value(path.as_str().into()).ok());
    Some(measured(evidence.metrics().collect()))
        .filter(|plotted| !plotted.is_empty())
        .unwrap_or_else(|| measured(all.collect()))
}

/// The rows that no fit saw or, if there are none, all.
fn judging<'a>(evidence: &'a Evidence) -> impl Iterator<Item = &'a Observation<'a>> {
    let all_fitted = evidence.observations.iter().all(Observation::is_fitted);
    evidence.observations.iter().filter(move |seen| all_fitted || !seen.is_fitted())
}

/// Each observation of a figure with the size of its relative error, the smallest first.
fn errors<'a>(evidence: &'a Evidence, figure: Figure) -> Vec<(f64, &'a Observation<'a>)> {
    let path = figure.path();
    let error = |seen: &Observation| (figure.value(&seen.run) / seen.value(&path) - 1.0).abs();
    let all = judging(evidence).map(|seen| (error(seen), seen));
    let mut errors: Vec<_> = all.filter(|(error, _)| error.is_finite()).collect();
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    errors
}

fn median(errors: &[(f64, &Observation)]) -> String {
    Unit::Share.format(errors[(errors.len() - 1) / 2].0.midpoint(errors[errors.len() / 2].0))
}

fn counted(evidence: &Evidence, observations: &[&Observation]) -> String {
    let published = observations.iter().filter(|seen| seen.is_published()).count();
    let counts = [(observations.len() - published, "measured"), (published, "published")];
    let parts = counts.iter().filter(|(count, _)| *count > 0);
    let parts: Vec<_> = parts.map(|(count, source)| format!("{count} {source}")).collect();
    let which = match evidence.observations.iter().any(Observation::is_fitted) {
        true if observations[0].is_fitted() => " that the profile was fitted to",
        true => " that the fit never saw",
        false => "",
    };
    format!("{} point{}{which}", listed(&parts), if observations.len() == 1 { "" } else { "s" })
}

fn setting(evidence: &Evidence, seen: &Observation) -> String {
    let own_keys: Vec<_> = seen.row.params.keys().cloned().collect();
    if seen.line.is_some() {
        evidence.setting(&seen.run)
    } else {
        evidence.describe(&own_keys, &seen.run)
    }
}

/// For the chart of a figure. Empty if it was not measured.
pub fn caption(evidence: &Evidence, figure: Figure) -> String {
    let errors = errors(evidence, figure);
    let Some((_, worst)) = errors.last() else { return String::new() };
    let points = counted(evidence, &Vec::from_iter(errors.iter().map(|(_, seen)| *seen)));
    let off = deviation(figure.value(&worst.run), worst.value(&figure.path()));
    if errors.len() == 1 {
        return format!("Against {points} the error is {off}.");
    }
    let place = setting(evidence, worst);
    let place = if place.is_empty() { place } else { format!(" ({place})") };
    format!(
        "Against {points} the median error is {}, and the worst is {off}{place}.",
        median(&errors)
    )
}

pub fn findings(evidence: &Evidence) -> Vec<String> {
    let mut findings = Vec::new();
    let medians: Vec<_> = compared(evidence)
        .into_iter()
        .map(|figure| format!("{} on {}", median(&errors(evidence, figure)), figure.noun()))
        .collect();
    if !medians.is_empty() {
        let observations = Vec::from_iter(judging(evidence));
        let error = if observations.len() == 1 { "error" } else { "median error" };
        let points = counted(evidence, &observations);
        findings.push(format!("Against {points}, the {error} is {}.", listed(&medians)));
    }
    if !evidence.checks.is_empty() {
        let gaps = CHECKED.map(|metric| widest_gap(&evidence.checks, metric.into()));
        findings.push(format!(
            "Real RESP bytes on turmoil, at {} of the points, differ from the fast engine by at most {}.",
            evidence.checks.len(),
            listed(&gaps)
        ));
    }
    findings
}

/// The two engines' noise differs, so a wide gap comes with the noise of its short window.
fn widest_gap(checks: &[CrossCheck], figure: Figure) -> String {
    let gap_and_noise = |CrossCheck { fast, turmoil, .. }: &CrossCheck| {
        let gap = (figure.value(turmoil) - figure.value(fast)).abs();
        [gap, combined([fast, turmoil].map(|run| figure.interval(run)))]
            .map(|size| size / figure.value(fast))
    };
    let gaps = checks.iter().map(gap_and_noise).filter(|[gap, _]| gap.is_finite());
    let [gap, noise] = gaps.max_by(|a, b| a[0].total_cmp(&b[0])).unwrap_or_default();
    let noise = format!(" (where the noise is ±{})", Unit::Share.format(noise));
    let size = Unit::Share.format((gap * 1e3).ceil() / 1e3);
    format!("{size} on {}{}", figure.noun(), if gap > WIDE_GAP { &noise } else { "" })
}

/// Predicted against measured, for rows that lie on no line.
pub fn charts(evidence: &Evidence) -> Vec<Chart> {
    if evidence.observations.iter().any(|seen| seen.line.is_some()) {
        return Vec::new();
    }
    let chart = |figure: Figure| {
        let pair = |seen: &Observation| (seen.value(&figure.path()), figure.value(&seen.run));
        let mut lines = Lines::agreement(figure.unit(), TOLERANCE);
        lines.series.push(Series::dots("", evidence.observations.iter().map(pair)));
        let title = format!("{}, predicted against measured", figure.title());
        lines.titled(title).captioned(caption(evidence, figure))
    };
    compared(evidence).into_iter().map(chart).collect()
}

pub fn tables(evidence: &Evidence) -> Vec<Table> {
    let tables = [against_measurements(evidence), against_turmoil(evidence)];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// `95,000 / 91,400 (+3.9%)`
fn pair(figure: Figure, value: f64, reference: f64) -> String {
    if reference.is_nan() {
        return String::new();
    }
    let [shown, expected] = [value, reference].map(|value| figure.unit().format(value));
    format!("{shown} / {expected} ({})", deviation(value, reference))
}

fn against_measurements(evidence: &Evidence) -> Table {
    let figures = compared(evidence);
    let header = ["Setting".into()].into_iter().chain(figures.iter().map(|figure| figure.title()));
    let mut table = Table::new("Simulated / real (error)", header.chain(["Source".into()]));
    let mut observations: Vec<_> = evidence.observations.iter().collect();
    observations.sort_by(|a, b| {
        a.line.cmp(&b.line).then(evidence.x(&a.run).total_cmp(&evidence.x(&b.run)))
    });
    for seen in observations.into_iter().filter(|_| !figures.is_empty()) {
        let cell =
            |&figure: &Figure| pair(figure, figure.value(&seen.run), seen.value(&figure.path()));
        let source = if seen.is_published() { "published" } else { "measured" };
        let note = &seen.row.note;
        let source = if note.is_empty() { source.into() } else { format!("{source}: {note}") };
        let cells = [setting(evidence, seen)].into_iter().chain(figures.iter().map(cell));
        table.rows.push(cells.chain([source]).collect());
    }
    table
}

fn against_turmoil(evidence: &Evidence) -> Table {
    let figures = CHECKED.map(Figure::from);
    let header = ["Setting".into(), "Window".into()].into_iter().chain(figures.map(Figure::title));
    let row = |CrossCheck { fast, turmoil, .. }: &CrossCheck| {
        let window = Unit::Seconds.format(fast.scenario.duration.as_secs());
        let cells = figures.map(|figure| pair(figure, figure.value(turmoil), figure.value(fast)));
        [&[evidence.setting(fast), window][..], &cells].concat()
    };
    let rows = evidence.checks.iter().map(row).collect();
    Table { rows, ..Table::new("On turmoil / on the fast engine (difference)", header) }
}
