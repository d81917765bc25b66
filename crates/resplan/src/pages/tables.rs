//! The tables of results.

use resplan_metrics::{CallResults, Incident, Resource};
use resplan_report::{Table, Unit};
use resplan_scenario::Metric;

use super::Evidence;
use crate::figure::Figure;
use crate::study::{Layout, Run};

/// A longer table is for `result.csv`.
const MOST_ROWS: usize = 200;

pub(super) fn all(evidence: &Evidence) -> Vec<Table> {
    let Evidence { layout, runs, .. } = evidence;
    let tables = [
        results_table(layout, runs),
        recovery(layout, runs),
        by_service(layout, runs),
        by_call(layout, runs),
    ];
    tables.into_iter().filter(|table| !table.rows.is_empty()).collect()
}

/// A table with the swept values of each run before each of its `rows`.
fn keyed(
    title: &str,
    layout: &Layout,
    runs: &[Run],
    header: &[&str],
    rows: impl Fn(&Run) -> Vec<Vec<String>>,
) -> Table {
    let keys = layout.keys();
    let headings = keys.iter().map(|key| Layout::heading(key));
    let mut table = Table::new(title, headings.chain(header.iter().map(|&name| name.into())));
    for run in layout.lines.iter().flat_map(|line| &line.points).map(|&point| &runs[point]) {
        let swept = || keys.iter().map(|key| layout.cell(key, &run.point.params, &run.scenario));
        table.rows.extend(rows(run).into_iter().map(|row| swept().chain(row).collect()));
    }
    if table.rows.len() > MOST_ROWS {
        table.title = format!("{title}: the first {MOST_ROWS} of {} rows", table.rows.len());
        table.rows.truncate(MOST_ROWS);
    }
    table
}

const CALL_COLUMNS: [(&str, Metric); 4] = [
    ("Commands/s", Metric::Throughput),
    ("Mean", Metric::LatencyMean),
    ("p99", Metric::LatencyP99),
    ("Errors", Metric::ErrorRate),
];

fn cell(figure: Figure, run: &Run) -> String {
    figure.unit().format(figure.value(run))
}

fn verdict(met: bool) -> String {
    if met { "met" } else { "missed" }.into()
}

/// The main figures of each point, for the report and for the terminal.
pub fn results_table(layout: &Layout, runs: &[Run]) -> Table {
    let tiers = [("Proxy CPU", Metric::ProxyCpu), ("Server CPU", Metric::ServerCpu)];
    let mut columns = [&CALL_COLUMNS[..], &tiers, &[("Connections", Metric::Connections)]].concat();
    columns.retain(|&(_, metric)| runs.iter().any(|run| Figure::from(metric).value(run) > 0.0));
    let has_objective = runs.iter().any(Run::has_objective);
    let names = columns.iter().map(|(name, _)| *name).chain(["Fullest"]);
    let header: Vec<_> = names.chain(has_objective.then_some("Objective")).collect();
    keyed("Results", layout, runs, &header, |run| {
        let figures = columns.iter().map(|&(_, metric)| cell(metric.into(), run));
        let objective = run.has_objective().then(|| verdict(run.missed().is_empty()));
        let objective = has_objective.then(|| objective.unwrap_or_default());
        vec![figures.chain([fullest(run)]).chain(objective).collect()]
    })
}

fn fullest(run: &Run) -> String {
    let bottleneck = &run.point.bottleneck;
    let name = short_name(bottleneck.resource);
    match bottleneck.resource {
        _ if run.point.calls.saturated => format!("{name}, saturated"),
        Resource::RoundTrip => "none".into(),
        _ => format!("{name}, {}", Unit::Share.format(bottleneck.utilisation)),
    }
}

fn short_name(resource: Resource) -> String {
    resource.to_string().replace("the ", "").replace("'s", "")
}

fn recovery(layout: &Layout, runs: &[Run]) -> Table {
    let header = [
        "Filled up first",
        "Time to recover",
        "Outlived its trigger",
        "Retries",
        "Duplicate writes",
    ];
    keyed("Recovery", layout, runs, &header, |run| {
        let counts = run.point.calls.counts;
        let row = |incident: &Incident| {
            vec![
                incident.saturated_first.map_or("nothing".into(), short_name),
                incident
                    .recovery_s
                    .map_or("not within the run".into(), |s| Unit::Seconds.format(s)),
                if incident.outlived_trigger { "yes" } else { "no" }.into(),
                Unit::Count.format(counts.retries as f64),
                Unit::Count.format(counts.duplicate_writes as f64),
            ]
        };
        run.point.incident.iter().map(row).collect()
    })
}

fn by_service(layout: &Layout, runs: &[Run]) -> Table {
    let header = [&["Service"], &CALL_COLUMNS.map(|(name, _)| name)[..], &["Objective"]].concat();
    let has_several = runs.iter().any(|run| !run.point.services.is_empty());
    keyed("By service", layout, runs, &header, |run| {
        let services = run.scenario.services.iter().filter(|_| has_several);
        let rows = services.map(|(name, service)| {
            let figures = CALL_COLUMNS.map(|(_, metric)| cell(Figure::of(metric, Some(name)), run));
            let calls = run.calls(Some(name)).filter(|_| service.slo.is_some());
            let objective = calls.map(|calls| verdict(calls.slo_missed.is_empty()));
            [&[name.clone()][..], &figures, &[objective.unwrap_or_default()]].concat()
        });
        rows.collect()
    })
}

fn by_call(layout: &Layout, runs: &[Run]) -> Table {
    keyed("By kind of call", layout, runs, &["Call", "Mean", "p50", "p99", "p99.9"], |run| {
        let CallResults { call_latency_us, .. } = &run.point.calls;
        let rows = call_latency_us.iter().filter(|(_, latency)| latency.max > 0.0).map(
            |(name, latency)| {
                let times = [latency.mean, latency.p50, latency.p99, latency.p999];
                [&[name.clone()][..], &times.map(|time| Unit::Micros.format(time))].concat()
            },
        );
        rows.collect()
    })
}
