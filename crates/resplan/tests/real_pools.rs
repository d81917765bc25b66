//! The pool model against committed measurements of a pool that is not ours: redis-py's.

use std::path::Path;

use resplan::{Engine, ScenarioFile};
use resplan_metrics::Figures;
use resplan_scenario::Measurements;

/// Each result must be within its share of the measured one, or within its slack of it.
fn assert_agrees(scenario: &str, tolerances: &[(&str, f64, f64)]) -> Measurements {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scenarios");
    let file = ScenarioFile::load(&folder.join(scenario), &[]).unwrap();
    let measurements = Measurements::load(&file.measured[0]).unwrap();
    assert_eq!(measurements.rows.len(), file.points().unwrap().len());
    for row in &measurements.rows {
        let figures = Figures::of(&Engine::Fast.run(&file.resolve_row(row).unwrap()).unwrap());
        for &(path, share, slack) in tolerances {
            let (predicted, measured) = (figures.get(path).unwrap(), row.results[path]);
            assert!(
                (predicted - measured).abs() <= (share * measured).max(slack),
                "{scenario} at {:?}: {path} is {predicted}, but {measured} was measured",
                row.params
            );
        }
    }
    measurements
}

#[test]
fn a_blocking_pool_queues_and_gives_up_as_predicted() {
    assert_agrees(
        "real-pool-size.toml",
        &[
            ("throughput", 0.05, 0.0),
            ("latency_us.mean", 0.2, 0.0),
            ("latency_us.p99", 0.2, 0.0),
            ("error_rate", 0.2, 0.01),
        ],
    );
}

#[test]
fn a_stall_fills_maxclients_as_predicted() {
    let counts = [
        ("errors.maxclients", 0.2, 0.0),
        ("counts.dials", 0.2, 0.0),
        ("server.connections_peak", 0.2, 0.0),
    ];
    let rows = assert_agrees("real-maxclients.toml", &counts).rows;
    assert!(rows[0].results["errors.maxclients"] > 100.0);
    assert_eq!(rows[1].results["error_rate"], 0.0);
}

#[test]
fn short_timeouts_churn_connections_as_predicted() {
    let counts = [("errors.timeout", 0.2, 0.0), ("counts.dials", 0.2, 0.0)];
    let rows = assert_agrees("real-timeout-churn.toml", &counts).rows;
    assert!(rows[0].results["counts.dials"] > 5.0 * rows[1].results["counts.dials"]);
}
