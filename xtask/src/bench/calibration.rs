//! A fit to twelve measured points.

use anyhow::Result;

use super::harness::{Bench, Row, seconds};
use crate::repo;

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let measured = repo::root().join("reports/measurements/redis-8/fit.csv");
    let fit = || {
        seconds(bench.resplan(&["calibrate", "--out", "fitted.toml", "--measured"]).arg(&measured))
    };
    let [time] = bench.medians([&fit])?;
    Ok(vec![Row {
        what: "`resplan calibrate` on twelve points".into(),
        figure: format!("{time:.1} s"),
        peer: String::new(),
        target: "under 30 s".into(),
        met: time < 30.0,
    }])
}
