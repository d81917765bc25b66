//! The charts that `report.charts` names.

mod breakdown;
mod metric;
mod timeline;

pub use breakdown::{CAUSES, by_cause};
use resplan_report::{Chart, Plot, Series, Style};
use resplan_scenario::{Metric, Plotted};

use super::{Evidence, accuracy};
use crate::figure::Figure;

/// What an answer adds to the charts of a line.
pub enum Overlay {
    /// A rule of thumb or a formula.
    Rule { metric: Metric, line: usize, name: &'static str, points: Vec<(f64, f64)> },
    /// A ring around a point of the sweep.
    Mark { point: usize, label: String },
}

pub fn all(evidence: &Evidence, overlays: &[Overlay]) -> Vec<Chart> {
    let mut charts = Vec::new();
    for plotted in &evidence.plotted {
        match *plotted {
            Plotted::Metric(metric) => {
                let services = evidence.services().into_iter();
                let mut figures: Vec<_> = services.map(|name| Figure::of(metric, name)).collect();
                figures.dedup();
                for figure in figures {
                    charts.extend(metric::charts(evidence, figure, overlays));
                }
            }
            Plotted::View(view) => {
                charts.extend(breakdown::charts(evidence, view));
                charts.extend(timeline::charts(evidence, view));
            }
        }
    }
    charts.iter_mut().for_each(note_hidden_lines);
    charts.extend(accuracy::charts(evidence));
    charts
}

/// A line that another covers would seem to be missing.
fn note_hidden_lines(chart: &mut Chart) {
    let Plot::Lines(plot) = &chart.plot else { return };
    let lines: Vec<_> = plot
        .series
        .iter()
        .filter(|series| series.style == Style::Simulated && !series.points.is_empty())
        .collect();
    let places =
        |line: &Series| Vec::from_iter(line.points.iter().map(|at| [at.x, at.y].map(f64::to_bits)));
    for (index, line) in lines.iter().enumerate() {
        if let Some(top) = lines[index + 1..].iter().rfind(|later| places(later) == places(line)) {
            let note = format!("{} “{}” lies under “{}”.", chart.caption, line.group, top.group);
            chart.caption = note.trim().into();
        }
    }
}

/// An empty line, so that the lines after it keep the colours that they have on other charts.
pub fn placeholder(label: &str) -> Series {
    Series::simulated(label, [(0.0, 0.0); 0])
}

fn titled_for(title: &str, service: Option<&str>) -> String {
    service.map_or(title.into(), |service| format!("{title}: {service}"))
}

/// `a: b`, without the parts that are empty.
fn joined(parts: &[String]) -> String {
    Vec::from_iter(parts.iter().map(String::as_str).filter(|part| !part.is_empty())).join(": ")
}
