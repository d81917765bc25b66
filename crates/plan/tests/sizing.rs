//! Holds the planner to exhaustive search and to queueing theory.

use resplan_metrics::Point;
use resplan_plan::pool::Demand;
use resplan_plan::queueing::erlang_b;
use resplan_plan::sizing::{Constraint, Plan};
use resplan_scenario::{ScenarioFile, Time};
use serde_json::{Value, json};

fn file(text: &str, sets: &[&str]) -> ScenarioFile {
    let sets: Vec<_> = sets.iter().map(|set| set.to_string()).collect();
    ScenarioFile::parse(text, &sets).unwrap()
}

fn count(plan: &Plan, key: &str) -> u64 {
    plan.chosen.settings[key].as_u64().unwrap()
}

fn simulate(file: &ScenarioFile, settings: &[(&str, Value)]) -> Point {
    resplan_engine::run(&file.resolve(settings.iter().cloned()).unwrap())
}

/// Of `all`, which come cheapest first, the first that `simulate` passes, both as written and for
/// a minute: a short run flatters a pool that is nearly full.
fn exhaustive<const N: usize>(
    file: &ScenarioFile,
    keys: [&str; N],
    all: impl IntoIterator<Item = [u64; N]>,
) -> [u64; N] {
    let passes = |values: &[u64; N]| {
        let settings: Vec<_> = keys.into_iter().zip(values.map(Value::from)).collect();
        let longer = [&settings[..], &[("duration", json!("60s"))]].concat();
        [settings, longer].iter().all(|run| simulate(file, run).calls.slo_missed.is_empty())
    };
    all.into_iter().find(passes).unwrap()
}

const LOSS_SYSTEM: &str = r#"
profile = "ideal"
duration = "1s"
warmup = "20ms"
workload.rate = 100_000
network.rtt = "1ms"
client.pool.max_wait = "0s"
slo.error_rate = 0.01
plan.vary."client.pool.max" = { min = 1, max = 1000 }
"#;

#[test]
fn an_ideal_pool_gets_what_erlang_b_asks_for_on_any_seed() {
    for seed in 1..=3 {
        let file = file(LOSS_SYSTEM, &[&format!("seed={seed}")]);
        let plan = Plan::search(&file).unwrap();
        let size = count(&plan, "client.pool.max");
        assert!(plan.is_feasible() && (117..=119).contains(&size), "{size} on seed {seed}");
        let by_rule = plan.by_rule_of_thumb.unwrap().settings["client.pool.max"].as_u64().unwrap();
        assert!((198..=202).contains(&by_rule), "the rule of thumb gives {by_rule}");
    }
}

/// Even arrivals and fixed times leave only the choice of shard to chance.
const CLOCKWORK: &str = r#"
profile = "ideal"
duration = "1s"
workload = { rate = 5000, arrivals = "even" }
calls.main.exec = "500us"
network.rtt = "4100us"
slo.p99 = "40ms"
"#;

#[test]
fn matches_exhaustive_search_over_shards_and_pool() {
    let vary =
        ["plan.vary.server.shards={min=1,max=6}", "plan.vary.client.pool.max={min=1,max=30}"];
    let file = file(CLOCKWORK, &[vary[0], vary[1], "workload.rate=4400"]);
    let keys = ["server.shards", "client.pool.max"];
    let all = (1..=6).flat_map(|shards| (1..=30).map(move |pool| [shards, pool]));
    let plan = Plan::search(&file).unwrap();
    assert_eq!(keys.map(|key| count(&plan, key)), exhaustive(&file, keys, all));
    assert!(plan.is_exhaustive && count(&plan, "server.shards") > 1);
}

#[test]
fn matches_exhaustive_search_by_price_in_a_space_that_it_does_not_enumerate() {
    let text = format!(
        "{CLOCKWORK}
        plan.prices = {{ shard = 10, client = 3, connection = 0.01 }}
        [plan.vary]
        server.shards = {{ min = 1, max = 12 }}
        client.instances = {{ min = 1, max = 12 }}
        client.pool.max = {{ min = 1, max = 20 }}"
    );
    let file = file(&text, &["workload.rate=4400", "client.workers=12"]);
    let keys = ["server.shards", "client.instances", "client.pool.max"];
    let mut all: Vec<_> =
        (0..12 * 12 * 20).map(|n| [n % 12 + 1, n / 12 % 12 + 1, n / 144 + 1]).collect();
    all.sort_by_key(|[shards, clients, pool]| {
        1000 * shards + 300 * clients + shards * clients * pool
    });
    let plan = Plan::search(&file).unwrap();
    assert_eq!(keys.map(|key| count(&plan, key)), exhaustive(&file, keys, all));
    assert!(!plan.is_exhaustive && count(&plan, "client.instances") > 1);
}

#[test]
fn finds_a_pool_between_one_that_starves_and_one_that_storms() {
    let text = r#"
        profile = "ideal"
        duration = "4s"
        warmup = "1s"
        workload.rate = 10_000
        network = { rtt = "2ms", transport = "tls" }
        server.tls_handshake = "2ms"
        client = { instances = 2, timeout = "500ms" }
        events.fork = { kind = "stall", at = "500ms", for = "200ms" }
        slo.p99 = "400ms"
        plan.vary."client.pool.max" = { min = 1, max = 2000 }
    "#;
    let file = file(text, &[]);
    let misses = |size: u64| {
        !simulate(&file, &[("client.pool.max", json!(size))]).calls.slo_missed.is_empty()
    };
    assert!(misses(2000), "the largest pool should fail");
    let plan = Plan::search(&file).unwrap();
    let size = count(&plan, "client.pool.max");
    assert!(plan.is_feasible() && !misses(size) && misses(size - 2), "{size}");
}

#[test]
fn names_maxclients_when_it_caps_the_fleet() {
    let file = file(LOSS_SYSTEM, &["client.instances=10", "server.maxclients=125"]);
    let plan = Plan::search(&file).unwrap();
    assert!(!plan.is_feasible());
    assert_eq!(count(&plan, "client.pool.max"), 12);
    assert_eq!(plan.pool_cap.unwrap().constraint, Constraint::Maxclients);
}

#[test]
fn honours_memory_headroom_and_growth() {
    let shards = |sets: &[&str]| {
        let file = file(CLOCKWORK, &[&["workload.rate=1500"], sets].concat());
        count(&Plan::search(&file).unwrap(), "server.shards")
    };
    // 1,500 commands of 500 µs keep three quarters of one core busy.
    assert_eq!(shards(&[]), 1);
    assert_eq!(shards(&["plan.headroom=0.7"]), 3);
    assert_eq!(shards(&["plan.growth=2"]), 2);
    assert_eq!(shards(&["server.data=10GiB", "server.memory=2GiB"]), 6);
    assert_eq!(shards(&["server.data=10GiB", "server.memory=2GiB", "plan.growth=1.5"]), 8);
}

#[test]
fn the_highest_load_is_where_erlang_b_reaches_the_objective() {
    let file = file(LOSS_SYSTEM, &["plan.vary.client.pool.max=[200]"]);
    let limit = Plan::search(&file).unwrap().limit.unwrap();
    let loss = |share: f64| erlang_b(100.0 * limit.load * share, 200);
    assert!(loss(0.97) < 0.01 && loss(1.03) > 0.01, "{}", limit.load);
    assert_eq!(limit.breach.unwrap().bottleneck, Some(resplan_metrics::Resource::Pool));
}

#[test]
fn a_library_s_idle_cap_follows_the_pool() {
    let file = file(CLOCKWORK, &["client.library=jedis", "calls.main.exec=0us"]);
    let plan = Plan::search(&file).unwrap();
    // 5,000 calls a second × 4.1 ms.
    assert_eq!([count(&plan, "client.pool.max"), count(&plan, "client.pool.max_idle")], [21, 21]);
}

#[test]
fn the_plan_is_the_same_on_any_number_of_threads() {
    let file = file(
        CLOCKWORK,
        &[
            "workload.arrivals=poisson",
            "plan.vary.server.shards={min=1,max=200}",
            "plan.vary.client.pool.max={min=1,max=99}",
        ],
    );
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let plan = pool.install(|| Plan::search(&file)).unwrap();
        format!("{:?}", (plan.chosen, plan.limit, plan.runs))
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn the_dials_of_a_large_fleet_s_short_runs_do_not_rule_it_out() {
    let text = r#"
        profile = "ideal"
        duration = "20s"
        workload.rate = 10_000
        client = { instances = 200, handshake = 4 }
        network.rtt = "1ms"
        slo.p99 = "1900us"
        plan.vary."client.pool.max" = [4]
    "#;
    let file = file(text, &["warmup=0s", "plan.vary.server.shards=[1, 2]"]);
    let plan = Plan::search(&file).unwrap();
    assert!(plan.is_feasible() && count(&plan, "server.shards") == 1);
}

#[test]
fn maxclients_does_not_cap_the_pools_in_front_of_a_shared_proxy() {
    let proxied = ["proxy.mode=shared", "server.maxclients=10", "slo.error_rate=0.05"];
    let file = file(LOSS_SYSTEM, &proxied);
    let plan = Plan::search(&file).unwrap();
    assert!(count(&plan, "client.pool.max") > 90);
    assert!(plan.roomy_limit.is_some_and(|limit| limit.load > 2.0));
}

#[test]
fn a_plan_needs_an_objective() {
    let error = Plan::search(&file("workload.rate = 10", &[])).err().unwrap();
    assert!(error.to_string().contains("--set slo.p99=2ms"), "{error}");
}

#[test]
fn a_pool_of_one_waits_as_m_d_1_does() {
    let pool = Demand::new(500.0, Time::millis(1)).unwrap().with_size(1);
    assert!((pool.wait_mean_us / 500.0 - 1.0).abs() < 0.03, "{pool:?}");
}

#[test]
fn the_pool_calculator_agrees_with_the_engine() {
    let size = Demand::new(100_000.0, Time::millis(1)).unwrap().simulated_size(Time::micros(100));
    let file = file(LOSS_SYSTEM, &["client.pool.max_wait=none", "duration=3s"]);
    let wait =
        |size: u32| simulate(&file, &[("client.pool.max", json!(size))]).calls.pool_wait_p99_us;
    assert!(wait(size + 1) <= 100.0 && wait(size - 2) > 100.0, "{size}");
}
