//! `resplan plan` and `resplan pool`, as a user runs them.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const SCENARIO: &str = r#"
profile = "ideal"
duration = "1s"
workload = { rate = 5000, arrivals = "even" }
calls.main.exec = "50us"
client.library = "jedis"
network.rtt = "4ms"
slo.p99 = "6ms"
plan.vary."client.pool.max" = { min = 1, max = 200 }
"#;

fn resplan(command: &str) -> (TempDir, Output) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("cache.toml"), SCENARIO).unwrap();
    let mut resplan = Command::new(env!("CARGO_BIN_EXE_resplan"));
    let output = resplan.current_dir(&folder).args(command.split(' ')).output().unwrap();
    (folder, output)
}

fn json(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn json_gives_a_recommendation_that_simulate_agrees_with_and_writes_nothing() {
    let (folder, output) = resplan("plan cache.toml --json");
    let plan = json(&output);
    assert_eq!(
        (output.status.code(), &plan["format"], &plan["feasible"]),
        (Some(0), &1.into(), &true.into())
    );
    // 5,000 calls a second × 4.05 ms.
    assert_eq!(plan["recommendation"]["client.pool.max"], 21);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

    let settings = plan["recommendation"].as_object().unwrap().iter();
    let sets: String = settings.map(|(key, value)| format!(" --set {key}={value}")).collect();
    let (_, simulated) = resplan(&format!("simulate cache.toml --json{sets}"));
    assert!(simulated.status.success());
    assert_eq!(json(&simulated)["points"][0]["latency_us"], plan["point"]["latency_us"]);
}

#[test]
fn the_answer_speaks_the_library_s_language_and_comes_with_charts() {
    let (folder, output) = resplan("plan cache.toml");
    let text = String::from_utf8(output.stdout).unwrap();
    for phrase in ["setMaxTotal(21)", "first bottleneck is the pool", "gives a pool of 41"] {
        assert!(text.contains(phrase), "{text}");
    }
    for chart in [
        "p99-latency-against-load",
        "the-feasible-region",
        "pool-size-against-load-and-rtt",
        "shards-against-growth",
    ] {
        assert!(folder.path().join(format!("reports/cache-plan/{chart}.svg")).exists(), "{chart}");
    }
}

#[test]
fn an_impossible_objective_names_what_binds_and_exits_1() {
    let (_, output) = resplan("plan cache.toml --json --set slo.p99=3ms");
    let plan = json(&output);
    assert_eq!(
        (output.status.code(), &plan["feasible"], &plan["binding"]),
        (Some(1), &false.into(), &"p99".into())
    );
    let pool = plan["recommendation"]["client.pool.max"].as_u64().unwrap();
    assert!((21..50).contains(&pool), "{pool}: no larger pool comes nearer");
}

#[test]
fn pool_sets_the_simulated_size_beside_the_formula() {
    let sizes = json(&resplan("pool --qps 100000 --latency 1ms --json").1);
    assert_eq!(sizes["formula"]["size"], 200);
    assert!(
        (101..sizes["erlang_c"]["size"].as_u64().unwrap())
            .contains(&sizes["simulated"]["size"].as_u64().unwrap())
    );
}

#[test]
fn bad_input_exits_2_and_names_its_cause() {
    for (command, cause) in [
        ("plan missing.toml", "missing.toml"),
        ("plan cache.toml --set plan.vary.client.pool.mx=[1]", "mx"),
        ("pool --qps 0 --latency 1ms", "--qps"),
        ("pool --qps 100 --latency 1", "--latency"),
        ("pool --qps 1M --latency 1s", "--instances"),
    ] {
        let (_, output) = resplan(command);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && message.contains(cause), "{command}: {message}");
    }
}
