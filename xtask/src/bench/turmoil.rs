//! The turmoil engine's calls a wall second, through `resplan simulate`.

use anyhow::Result;

use super::engine::speed;
use super::harness::{Bench, Row};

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
    let row = |(name, scenario)| {
        let scenario = format!("warmup = '0s'\n{scenario}");
        let on = |engine| speed(bench, &scenario, engine);
        let [turmoil, fast] =
            bench.medians([&|| on("--engine turmoil"), &|| on("--engine fast")])?;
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
