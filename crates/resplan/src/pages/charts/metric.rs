//! One figure of every point: lines along x, or else bars.

use resplan_report::{Bar, Bars, Chart, Datum, Flag, Level, Lines, Mark, Series, Style, Unit};

use super::{Overlay, placeholder};
use crate::figure::Figure;
use crate::pages::{Evidence, accuracy};
use crate::study::{Line, Run};

/// Beyond these, the table has the rest.
const MOST_FACETS: usize = 6;
const MOST_BARS: usize = 40;

pub fn charts(evidence: &Evidence, figure: Figure, overlays: &[Overlay]) -> Vec<Chart> {
    if evidence.runs.iter().all(|run| figure.value(run).is_nan()) {
        return Vec::new();
    }
    let is_on_a_line = evidence.observations.iter().any(|seen| seen.line.is_some());
    let caption = if is_on_a_line { accuracy::caption(evidence, figure) } else { String::new() };
    let Some(x) = evidence.layout.x_axis() else {
        let shown = cut_note(MOST_BARS, evidence.runs.len());
        return vec![bars(evidence, figure).titled(figure.title() + &shown).captioned(caption)];
    };
    let facets = evidence.layout.facets();
    let mut lines = evidence.layout.lines.iter().enumerate();
    let chart = |(number, facet): (usize, &&[Line])| {
        let mut plot = Lines::new(x.clone(), figure.axis());
        for (index, line) in lines.by_ref().take(facet.len()) {
            draw_line(&mut plot, evidence, figure, (index, line), overlays);
        }
        plot.levels.extend(objective(evidence, figure));
        let part = if facets.len() > 1 {
            format!(" ({} of {})", number + 1, facets.len())
        } else {
            String::new()
        };
        plot.titled(figure.title() + &part).captioned(&caption)
    };
    facets.iter().enumerate().take(MOST_FACETS).map(chart).collect()
}

fn cut_note(most: usize, all: usize) -> String {
    if all > most { format!(" (the first {most} of {all} points)") } else { String::new() }
}

fn flag(run: &Run) -> Option<Flag> {
    let extrapolated = (!run.point.extrapolated.is_empty()).then_some(Flag::Extrapolated);
    run.point.calls.saturated.then_some(Flag::Saturated).or(extrapolated)
}

fn flag_note(run: &Run) -> &'static str {
    match flag(run) {
        Some(Flag::Saturated) => "saturated",
        Some(Flag::Extrapolated) => "extrapolated",
        None => "",
    }
}

/// The objective for a figure, if every point that has one has the same.
pub fn objective(evidence: &Evidence, figure: Figure) -> Option<Level> {
    let mut bounds = evidence.runs.iter().filter_map(|run| {
        let services = &run.scenario.services;
        figure.objective(
            figure
                .service
                .map_or(services.first().map(|first| first.1), |name| services.get(name))?,
        )
    });
    let y = bounds.next().filter(|&first| bounds.all(|other| other == first))?;
    Some(Level { y, label: format!("objective {}", figure.unit().format(y)) })
}

/// The measured, published and turmoil values on a line, with the run that each belongs to.
fn beside<'a>(evidence: &'a Evidence, figure: Figure, line: usize) -> Vec<(Style, &'a Run, f64)> {
    let path = figure.path();
    let observations = evidence.observations.iter().filter(|seen| seen.line == Some(line));
    let real = observations.map(|seen| {
        let style = if seen.is_published() { Style::Published } else { Style::Measured };
        (style, &seen.run, seen.value(&path))
    });
    let points = &evidence.layout.lines[line].points;
    // A count or a peak over turmoil's short window says nothing of the whole one.
    let is_steady = matches!(figure.unit(), Unit::Rate | Unit::Micros | Unit::Share);
    let checks = evidence.checks.iter().filter(|check| is_steady && points.contains(&check.point));
    let turmoil =
        checks.map(|check| (Style::Turmoil, &check.turmoil, figure.value(&check.turmoil)));
    real.chain(turmoil).filter(|(.., value)| value.is_finite()).collect()
}

fn draw_line(
    plot: &mut Lines,
    evidence: &Evidence,
    figure: Figure,
    (index, line): (usize, &Line),
    overlays: &[Overlay],
) {
    let datum = |run: &Run| Datum {
        x: evidence.x(run),
        y: figure.value(run),
        interval: figure.interval(run),
        flag: flag(run),
    };
    let data: Vec<_> = evidence.runs_of(line).into_iter().map(datum).collect();
    if data.iter().all(|datum| datum.y.is_nan()) {
        return plot.series.push(placeholder(&line.label));
    }
    plot.series.push(Series::simulated(&line.label, data));
    for (style, run, value) in beside(evidence, figure, index) {
        plot.series.push(Series::new(&line.label, style, [(evidence.x(run), value)]));
    }
    for overlay in overlays {
        match overlay {
            Overlay::Rule { metric, line: owner, name, points } => {
                if *owner == index && evidence.figure(*metric) == figure {
                    plot.series.push(Series::rule(*name, &line.label, points.clone()));
                }
            }
            Overlay::Mark { point, label } => {
                let Datum { x, y, .. } = datum(&evidence.runs[*point]);
                let mark = line.points.contains(point).then(|| Mark { x, y, label: label.clone() });
                plot.marks.extend(mark);
            }
        }
    }
}

fn bars(evidence: &Evidence, figure: Figure) -> Bars {
    let bar = |(index, line): (usize, &Line)| {
        let run = &evidence.runs[line.points[0]];
        let beside = beside(evidence, figure, index).into_iter();
        Bar {
            label: line.label.clone(),
            values: vec![figure.value(run)],
            interval: figure.interval(run),
            beside: beside.map(|(style, _, value)| (style, value)).collect(),
            note: flag_note(run).into(),
        }
    };
    let bars = evidence.layout.lines.iter().enumerate().take(MOST_BARS).map(bar);
    let bars = bars.filter(|bar| !bar.values[0].is_nan()).collect();
    Bars { axis: figure.axis(), bars, level: objective(evidence, figure), ..Bars::default() }
}
