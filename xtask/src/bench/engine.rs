//! The fast engine through `resplan simulate`, with start-up and output counted.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::harness::{Bench, Row};
use crate::repo;

const DIRECT: &str = r#"
warmup = "0s"
workload.callers = 50
client.cores = 1
network.rtt = "100us"
"#;

const OPEN_LOOP: &str = r#"
warmup = "0s"
workload.rate = 60000
client = { timeout = "50ms", pool = { max = 50, max_wait = "100ms" } }
network.rtt = "500us"
"#;

const FLEET: &str = r#"
duration = "60s"
workload = { rate = 1000000, keys = 1000000 }
client = { instances = 2000, timeout = "1s", pool.max = 50 }
network.rtt = "500us"
server.shards = 100
"#;

const MIB: f64 = 1024.0 * 1024.0;

/// What one `resplan simulate --json` took.
struct Cost {
    seconds: f64,
    /// Calls that succeeded in the measured windows.
    calls: f64,
    peak_bytes: f64,
}

fn simulate(bench: &Bench, scenario: &str, options: &str) -> Result<Cost> {
    bench.write("engine.toml", scenario)?;
    let mut command = bench.resplan(&["simulate", "engine.toml", "--json"]);
    let start = Instant::now();
    let mut child = command.args(options.split_whitespace()).stdout(Stdio::piped()).spawn()?;
    let status_file = format!("/proc/{}/status", child.id());
    let watcher = thread::spawn(move || peak_memory(&status_file));
    let mut text = String::new();
    child.stdout.take().context("no output")?.read_to_string(&mut text)?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    let seconds = start.elapsed().as_secs_f64();

    let document: serde_json::Value = serde_json::from_str(&text)?;
    let points = document["points"].as_array().into_iter().flatten();
    let calls = points.filter_map(|point| point["counts"]["succeeded"].as_f64()).sum();
    Ok(Cost { seconds, calls, peak_bytes: watcher.join().unwrap_or(f64::NAN) })
}

/// The kernel's high-water mark, read until the process is gone. NaN without /proc.
fn peak_memory(status_file: &str) -> f64 {
    let read = || {
        thread::sleep(Duration::from_millis(10));
        let status = fs::read_to_string(status_file).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    std::iter::from_fn(read).last().map_or(f64::NAN, |kib| kib * 1024.0)
}

/// Simulated calls a wall second, on one thread.
pub fn speed(bench: &Bench, scenario: &str, options: &str) -> Result<f64> {
    let cost = simulate(bench, scenario, &format!("--threads 1 {options}"))?;
    Ok(cost.calls / cost.seconds)
}

fn simpy() -> Result<f64> {
    let script = repo::root().join("benchmarks/simpy_loops.py");
    let printed = repo::output(Command::new("python3").arg(script).args(["50", "1"]));
    Ok(printed.context("the baseline needs `pip install simpy`")?.trim().parse()?)
}

pub fn against_simpy(bench: &Bench) -> Result<Vec<Row>> {
    let [peer, direct, long, proxied, open] = bench.medians([
        &simpy,
        &|| speed(bench, DIRECT, "--set duration=10s"),
        &|| speed(bench, DIRECT, "--set duration=100s"),
        &|| speed(bench, DIRECT, "--set duration=30s --set proxy.mode=shared"),
        &|| speed(bench, OPEN_LOOP, "--set duration=30s"),
    ])?;
    let row = |(what, speed, target): (&str, f64, f64)| Row {
        what: format!("`fast`, one core, {what}"),
        figure: format!("{:.2}M calls/s, {:.1}×", speed / 1e6, speed / peer),
        peer: format!("SimPy, {:.3}M calls/s", peer / 1e6),
        target: format!("{target}×"),
        met: speed / peer >= target,
    };
    let rows = [
        ("50 callers, direct, 10 simulated seconds", direct, 30.0),
        ("50 callers, direct, 100 simulated seconds", long, 30.0),
        ("50 callers through a shared proxy", proxied, 15.0),
        ("open loop with a pool and timeouts", open, 15.0),
    ];
    Ok(rows.map(row).into())
}

pub fn scaling(bench: &Bench) -> Result<Vec<Row>> {
    let with_callers = |callers: u32| {
        let options = format!(
            "--set duration=60s --set workload.callers={callers} --set server.maxclients=100000"
        );
        Ok(1e9 / speed(bench, DIRECT, &options)?)
    };
    let [few, many] = bench.medians([&|| with_callers(50), &|| with_callers(50_000)])?;

    let memory = |options| Ok(simulate(bench, OPEN_LOOP, options)?.peak_bytes / MIB);
    let [short, long] =
        bench.medians([&|| memory("--set duration=6s"), &|| memory("--set duration=60s")])?;

    let depths = "duration = '3s'\nsweep.calls.main.pipeline = [1, 2, 4, 8]\nsweep.server.shards = [1, 2, 3, 4, 5]";
    let sweep = |options| Ok(simulate(bench, &format!("{DIRECT}{depths}"), options)?.seconds);
    let [one, two] = bench.medians([&|| sweep("--threads 1"), &|| sweep("--threads 2")])?;
    Ok(vec![
        Row {
            what: "Cost per call from 50 to 50,000 connections".into(),
            figure: format!("{few:.0} to {many:.0} ns, {:.2}×", many / few),
            peer: String::new(),
            target: "at most 2×".into(),
            met: many <= 2.0 * few,
        },
        Row {
            what: "Memory as simulated time grows tenfold".into(),
            figure: format!("{short:.1} to {long:.1} MiB"),
            peer: String::new(),
            target: "flat: within 10%".into(),
            met: long <= 1.1 * short,
        },
        Row {
            what: "A sweep of 20 points on two cores".into(),
            figure: format!("{two:.2} s, {:.2}×", one / two),
            peer: format!("one core, {one:.2} s"),
            target: "1.8×".into(),
            met: one / two >= 1.8,
        },
    ])
}

/// Long enough that one run is its own average.
pub fn fleet(bench: &Bench) -> Result<Vec<Row>> {
    let Cost { seconds, peak_bytes, .. } = simulate(bench, FLEET, "")?;
    Ok(vec![Row {
        what: "2,000 instances with pools of 50, 100 shards, 1M commands/s for 60 s".into(),
        figure: format!("{seconds:.1} s, {:.0} MiB", peak_bytes / MIB),
        peer: String::new(),
        target: "under 60 s and 1 GiB".into(),
        met: seconds < 60.0 && peak_bytes < 1024.0 * MIB,
    }])
}
