//! A one-point scenario, from the command to its report.

use anyhow::Result;

use super::harness::{Bench, Row, seconds};

const TARGET_SECONDS: f64 = 0.5;

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("one.toml", "[workload]\nrate = 50000\n[network]\nrtt = \"1ms\"\n")?;
    let [time] = bench.medians([&|| seconds(&mut bench.resplan(&["simulate", "one.toml"]))])?;
    Ok(vec![Row {
        what: "A one-point scenario, from command to report".into(),
        figure: format!("{time:.3} s"),
        peer: String::new(),
        target: format!("under {TARGET_SECONDS} s"),
        met: time < TARGET_SECONDS,
    }])
}
