//! The events and limits that no incident scenario shows, against figures worked out by hand.

use resplan_metrics::Point;
use resplan_scenario::ScenarioFile;

const STEADY: &str = r#"
profile = "ideal"
duration = "10s"
workload = { rate = 1000, arrivals = "even" }
network.rtt = "1ms"
"#;

fn run(sets: &[&str]) -> Point {
    let sets: Vec<_> = sets.iter().map(|set| set.to_string()).collect();
    resplan_engine::run(&ScenarioFile::parse(STEADY, &sets).unwrap().base().unwrap())
}

#[track_caller]
fn near(actual: u64, expected: u64, slack: u64) {
    assert!(actual.abs_diff(expected) <= slack, "{actual} is not {expected} ± {slack}");
}

#[test]
fn surges_and_ramps_add_the_area_under_them() {
    let started = |event| run(&[event]).calls.counts.started;
    near(started("events.e={kind='surge', factor=3, at='1s', for='2s'}"), 14_000, 2);
    near(started("events.e={kind='surge', factor=0, for='1s', every='2s'}"), 5_000, 2);
    near(started("events.e={kind='ramp', factor=3, at='2s', for='4s'}"), 22_000, 2);
}

#[test]
fn a_slow_link_adds_its_round_trip_while_it_lasts() {
    let point = run(&[
        "client.mode=multiplexed",
        "events.e={kind='slow_link', rtt='20ms', at='1s', for='2s'}",
    ]);
    near(point.calls.latency_us.max as u64, 21_000, 100);
    near(point.calls.latency_us.mean as u64, 5_000, 100);
}

#[test]
fn a_blackhole_lasts_until_a_retransmission_gets_through() {
    let point = run(&["client.mode=multiplexed", "events.e={kind='blackhole', at='1s', for='1s'}"]);
    // Resent after 200, 600 and 1,400 ms.
    near(point.calls.latency_us.max as u64, 1_401_000, 2_000);
    assert_eq!(point.calls.errors.total(), 0);
}

#[test]
fn a_crash_fails_calls_until_the_failover_unless_retries_outlast_it() {
    let crash = "events.e={kind='crash', at='1s', for='500ms'}";
    near(run(&[crash]).calls.errors.connection, 500, 3);
    assert_eq!(
        run(&[crash, "client.retries=3", "client.backoff.base=100ms"]).calls.errors.total(),
        0
    );
}

#[test]
fn a_retry_through_a_proxy_goes_to_the_same_dead_shard() {
    let crash = "events.e={kind='crash', at='1s', for='4s'}";
    let point = run(&[crash, "proxy.mode=shared", "server.shards=4", "client.retries=2"]);
    near(point.calls.errors.total(), 1_000, 100);
}

#[test]
fn a_slow_command_reaches_the_slow_log_and_a_stall_does_not() {
    let logged = |event| run(&[event]).server.slowlog_entries;
    assert_eq!(logged("events.e={kind='slow_command', for='50ms', every='1s'}"), 10);
    assert_eq!(logged("events.e={kind='stall', for='50ms', every='1s'}"), 0);
}

#[test]
fn only_some_libraries_time_out_a_blocking_read() {
    let failing =
        |library| run(&[library, "workload.rate=1", "calls.main.block=6s"]).calls.error_rate;
    assert_eq!(
        [failing("client.library=jedis"), failing("client.library=redis-py-blocking")],
        [0.0, 1.0]
    );
}

#[test]
fn the_server_s_idle_timeout_makes_a_quiet_client_redial() {
    let dials = |rate| run(&[rate, "server.idle_timeout=500ms"]).calls.counts.dials;
    assert_eq!([dials("workload.rate=1"), dials("workload.rate=4")], [10, 0]);
}

#[test]
fn replies_beyond_the_output_buffer_limit_cost_the_connection() {
    let limit = ["server.output_buffer_limit=1MB", "calls.main.value=100kB", "workload.rate=100"];
    let with = |pipeline| run(&[&limit[..], &[pipeline]].concat());
    let deep = with("calls.main.pipeline=20");
    near(deep.server.output_buffer_disconnects, 50, 1);
    assert_eq!((deep.calls.error_rate, with("calls.main.pipeline=5").calls.error_rate), (1.0, 0.0));
}

#[test]
fn few_accepts_a_pass_keep_handshakes_from_holding_up_other_callers() {
    let worst_ms = |accepts| {
        let point = run(&[
            accepts,
            "workload=default",
            "services.api.workload.rate=1000",
            "services.fleet.workload.rate=100",
            "services.api.client.mode=multiplexed",
            "services.fleet.client.pool.min_idle=100",
            "services.fleet.network.transport=tls",
            "server.tls_handshake=1ms",
            "events.e={kind='restart', service='fleet', at='1s'}",
        ]);
        point.services["api"].latency_us.max as u64 / 1_000
    };
    near(worst_ms("server.accepts_per_pass=1000"), 100, 3);
    near(worst_ms("server.accepts_per_pass=1"), 2, 1);
}

#[test]
fn resharding_moves_its_share_of_the_load() {
    let move_half = "events.e={kind='reshard', share=0.5, cpu=0, for='1ms'}";
    let point = run(&[move_half, "server.shards=2", "calls.main.exec=100us"]);
    let [from, to] = [0, 1].map(|shard| (point.server.shard_cpu[shard] * 10_000.0) as u64);
    near(from, 250, 20);
    near(to, 750, 20);
    // The first MOVED makes the client fetch the whole map.
    near(point.calls.counts.redirects, 2, 1);
}

#[test]
fn calls_wait_for_the_fleet_to_be_warm_so_that_no_run_begins_with_a_storm() {
    let point = run(&[
        "warmup=2s",
        "network.transport=tls",
        "server.tls_handshake=5ms",
        "client={instances=10, timeout='20ms', connect_timeout='1s', pool.min_idle=10}",
    ]);
    assert_eq!((point.server.connections_peak, point.calls.errors.total()), (100, 0));
}
