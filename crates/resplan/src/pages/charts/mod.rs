//! The charts that `report.charts` names.

mod breakdown;
mod metric;
mod timeline;

pub use breakdown::{CAUSES, by_cause};
use resplan_report::Chart;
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
    charts.extend(accuracy::charts(evidence));
    charts
}

fn titled_for(title: &str, service: Option<&str>) -> String {
    service.map_or(title.into(), |service| format!("{title}: {service}"))
}
