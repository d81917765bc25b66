//! The turmoil engine's calls a wall second, through `resplan simulate`.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::Value;

use super::harness::{Bench, Row};
use crate::repo;

const TARGET: f64 = 50_000.0;
/// They run without a warm-up, so that the result counts every call.
const CASES: [(&str, &str); 5] = [
    ("50 callers", "duration = '1s'\nworkload.callers = 50"),
    ("50 callers, ten times as long", "duration = '10s'\nworkload.callers = 50"),
    ("50 callers, 5 ms RTT", "duration = '10s'\nworkload.callers = 50\nnetwork.rtt = '5ms'"),
    ("50 callers, shared proxy", "duration = '1s'\nworkload.callers = 50\nproxy.mode = 'shared'"),
    ("50 callers, private proxy", "duration = '2s'\nworkload.callers = 50\nproxy.mode = 'private'"),
];

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let calls_per_second = |engine| {
        let mut command = bench.resplan(&["simulate", "point.toml", "--json", "--engine", engine]);
        let start = Instant::now();
        let output = repo::output(&mut command)?;
        let seconds = start.elapsed().as_secs_f64();
        let result: Value = serde_json::from_str(&output)?;
        let calls = result["points"][0]["counts"]["succeeded"].as_f64();
        Ok(calls.context("the result has no count of calls")? / seconds)
    };
    let row = |(name, scenario)| {
        bench.write("point.toml", &format!("warmup = '0s'\n{scenario}"))?;
        let [turmoil, fast] =
            bench.medians([&|| calls_per_second("turmoil"), &|| calls_per_second("fast")])?;
        Ok(Row {
            what: format!("`turmoil` engine, {name}"),
            figure: format!("{turmoil:.0} calls/s"),
            peer: format!("`fast`: {fast:.0} calls/s"),
            target: format!("{TARGET} calls/s"),
            met: turmoil >= TARGET,
        })
    };
    CASES.into_iter().map(row).collect()
}
