//! The results as `result.json` and `result.csv` hold them.

use indexmap::IndexSet;
use resplan_report::{Table, round};
use resplan_scenario::result_paths;
use serde_json::{Value, json};

use crate::study::Run;

/// The version of `result.json` and of `--json`.
pub const FORMAT: u32 = 1;

/// The steady points of a sweep leave out their timelines, which would be most of the file.
pub fn json(runs: &[Run]) -> Value {
    let point = |run: &Run| {
        let mut point = run.point.clone();
        if runs.len() > 1 && run.scenario.events.is_empty() {
            point.calls.timeline.clear();
            point.services.values_mut().for_each(|calls| calls.timeline.clear());
        }
        point
    };
    json!({ "format": FORMAT, "points": runs.iter().map(point).collect::<Vec<_>>() })
}

pub fn csv(runs: &[Run]) -> Table {
    let services: IndexSet<_> = runs.iter().flat_map(|run| run.point.services.keys()).collect();
    let (patterns, mut paths): (Vec<_>, Vec<_>) =
        result_paths().into_iter().partition(|path| path.contains('*'));
    for service in services {
        paths.extend(patterns.iter().map(|pattern| pattern.replacen('*', service, 1)));
    }
    paths.retain(|path| runs.iter().any(|run| !run.figure(path).is_nan()));

    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |run: &Run| {
        let figures = paths.iter().map(|path| match run.figure(path) {
            figure if figure.is_nan() => String::new(),
            figure if figure.fract() == 0.0 => figure.to_string(),
            figure => round(figure, 6).to_string(),
        });
        let state = [json!(run.point.calls.saturated), json!(run.point.bottleneck.resource)];
        run.point.params.values().map(text).chain(figures).chain(state.iter().map(text)).collect()
    };
    let keys = runs[0].point.params.keys().chain(&paths).map(String::as_str);
    let header = keys.chain(["saturated", "bottleneck.resource"]);
    Table { rows: runs.iter().map(row).collect(), ..Table::new("", header) }
}
