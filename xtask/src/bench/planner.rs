//! A plan over four keys, and the pool calculator.

use anyhow::Result;

use super::harness::{Bench, Row, seconds};

const FOUR_KEYS: &str = r#"
workload.rate = 100_000
calls.main = { command = "HGETALL", value = 300, exec = { exponential = "25us" } }
client.instances = 12
network.rtt = "600us"
slo = { p99 = "2ms", error_rate = 0.001 }

[plan.vary]
server.shards = { min = 1, max = 32 }
client.pool.max = { min = 1, max = 1000 }
calls.main.pipeline = { min = 1, max = 50 }
client.timeout = { min = "1ms", max = "2s" }
"#;

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    bench.write("four-keys.toml", FOUR_KEYS)?;
    let time = |args: &[&str]| seconds(&mut bench.resplan(args));
    let [answer, report, tenfold, pool] = bench.medians([
        &|| time(&["plan", "four-keys.toml", "--json"]),
        &|| time(&["plan", "four-keys.toml"]),
        &|| {
            time(&[
                "plan",
                "four-keys.toml",
                "--json",
                "--set",
                "workload.rate=1M",
                "--set",
                "plan.vary.server.shards.max=64",
            ])
        },
        &|| time(&["pool", "--qps", "100000", "--latency", "1ms"]),
    ])?;
    let row = |what: &str, time: f64, target: f64| Row {
        what: what.into(),
        figure: format!("{time:.2} s"),
        peer: String::new(),
        target: format!("under {target} s"),
        met: time < target,
    };
    Ok(vec![
        row("A plan over four keys at 100,000 commands a second", answer, 10.0),
        row("The same with its charts", report, 10.0),
        row("The same plan at ten times the load", tenfold, 100.0),
        row("`resplan pool` at 100,000 calls a second", pool, 1.0),
    ])
}
