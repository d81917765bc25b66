//! The fast engine against the turmoil engine, on the default profile.

use resplan_metrics::{Figures, Point};
use resplan_scenario::{Scenario, ScenarioFile};

/// By what share the engines may differ.
const TOLERANCES: [(&str, f64); 3] =
    [("throughput", 0.05), ("latency_us.mean", 0.05), ("latency_us.p99", 0.10)];
/// An open loop with a fault in the middle.
const INCIDENT: &str = "duration=600ms warmup=50ms workload.rate=5000 network.rtt=200us \
                        events.it.at=200ms events.it.for=100ms";

fn scenario(settings: &str) -> Scenario {
    let sets: Vec<_> = settings.split_whitespace().map(String::from).collect();
    ScenarioFile::parse("", &sets).unwrap().base().unwrap()
}

#[track_caller]
fn assert_close(points: &[Point; 2], tolerances: &[(&str, f64)], settings: &str) {
    for (path, tolerance) in tolerances {
        let [fast, turmoil] = points.each_ref().map(|point| Figures::of(point).get(path).unwrap());
        assert!(turmoil > 0.0, "no {path} with {settings}");
        let difference = fast / turmoil - 1.0;
        println!("{:+.1}% {path} with {settings}", 100.0 * difference);
        assert!(difference.abs() <= *tolerance, "{path}: {fast} on fast, {turmoil} on turmoil");
    }
}

fn on_both(scenario: &Scenario) -> [Point; 2] {
    [resplan_engine::run(scenario), resplan_netsim::run(scenario).unwrap()]
}

/// In so short a window the p99 would be that of a handful of the host's rare pauses.
fn without_pauses(settings: &str) -> Scenario {
    let mut scenario = scenario(settings);
    scenario.profile.host.pause_share = 0.0;
    scenario
}

#[track_caller]
fn agree(settings: &str, more: &[(&str, f64)]) {
    let points = on_both(&without_pauses(settings));
    assert_close(&points, &TOLERANCES, settings);
    assert_close(&points, more, settings);
}

#[track_caller]
fn agree_briefly(settings: &str, more: &[(&str, f64)]) {
    agree(&format!("duration=100ms warmup=20ms {settings}"), more);
}

/// The faults fall alike, so counts agree closely. A p99 can sit on the edge of those hit.
#[track_caller]
fn agree_on_incident(settings: &str, counts: &[&str]) {
    let settings = format!("{INCIDENT} {settings}");
    let points = on_both(&without_pauses(&settings));
    assert_close(&points, &TOLERANCES[..2], &settings);
    assert_close(&points, &counts.iter().map(|path| (*path, 0.1)).collect::<Vec<_>>(), &settings);
}

fn agree_through(mode: &str) {
    for callers in [1, 10, 100] {
        for (rtt, duration) in [("100us", "100ms"), ("5ms", "500ms")] {
            let load = format!("workload.callers={callers} network.rtt={rtt} duration={duration}");
            agree(&format!("{load} warmup=30ms client.cores=1 proxy.mode={mode}"), &[]);
        }
    }
}

#[test]
fn direct() {
    agree_through("none");
}

#[test]
fn through_shared_links() {
    agree_through("shared");
}

#[test]
fn through_private_links() {
    agree_through("private");
}

#[test]
fn with_the_hosts_pauses_over_a_longer_window() {
    for mode in ["none", "shared", "private"] {
        let settings = format!(
            "duration=500ms warmup=30ms workload.callers=50 network.rtt=100us client.cores=1 \
             proxy.mode={mode}"
        );
        assert_close(&on_both(&scenario(&settings)), &TOLERANCES, &settings);
    }
}

#[test]
fn on_where_the_time_and_the_cpu_go() {
    let paths = [
        "round_trip_us.mean",
        "time_us.pool_wait",
        "time_us.client",
        "time_us.network",
        "time_us.proxy",
        "time_us.server_queue",
        "client.cpu",
        "proxy.cpu",
        "server.cpu",
        "server.commands_per_read",
        "pool.in_use_mean",
    ];
    agree_briefly(
        "workload.callers=20 client.pool.max=10 network.rtt=200us proxy.rtt=100us",
        &paths.map(|path| (path, 0.1)),
    );
}

#[test]
fn on_open_loops_multiplexers_and_fleets() {
    agree_briefly(
        "workload.rate=40000 network.rtt=100us network.jitter=20us client.pool.max=20",
        &[],
    );
    agree_briefly("workload.callers=16 client.mode=multiplexed client.cores=1", &[]);
    agree_briefly("workload.callers=24 client.instances=4 client.cores=1 proxy.instances=2", &[]);
    for callers in [2, 30] {
        let shared_core =
            format!("workload.callers={callers} client.cores=1 proxy.shares_core=true");
        agree_briefly(&shared_core, &[]);
    }
    agree(
        "duration=1s warmup=20ms services.api.workload.rate=10000 services.api.client.pool.max=20 \
         services.batch.workload.callers=2 services.batch.calls.main.pipeline=200",
        &[("services.api.latency_us.mean", 0.05), ("services.batch.throughput", 0.05)],
    );
}

#[test]
fn on_pipelines_large_values_and_shards() {
    let few =
        |settings| agree_briefly(&format!("client.cores=1 workload.callers=8 {settings}"), &[]);
    agree(
        "duration=1s warmup=20ms client.cores=1 workload.callers=8 calls.main.pipeline=1000",
        &[],
    );
    few("calls.main.value=100KiB");
    few("calls.main.value=100KiB calls.main.command=SET network.bandwidth=10Gbps");
    few("calls.main.pipeline=8 server.shards=3");
    few("calls.main.command=MSET calls.main.keys=20 server.shards=2 proxy.mode=shared");
    few("calls.main.command=EVAL server.shards=2 proxy.mode=shared");
}

#[test]
fn on_transactions_and_blocking_calls() {
    for mode in ["none", "shared"] {
        let base =
            format!("workload.callers=30 client.cores=1 network.rtt=100us proxy.mode={mode}");
        let links = [("server.connections_peak", 0.1)];
        agree_briefly(&format!("{base} calls.main.transaction=true calls.main.pipeline=3"), &links);
        agree_briefly(&format!("{base} calls.main.command=BLPOP calls.main.block=2ms"), &links);
    }
}

#[test]
fn on_stalls() {
    agree_on_incident("events.it.kind=stall client.pool.max=50", &["latency_us.p99"]);
    agree_on_incident(
        "events.it.kind=slow_command client.pool.max=20 client.pool.max_wait=20ms",
        &["errors.pool_exhausted", "server.slowlog_entries"],
    );
    agree_on_incident(
        "events.it.kind=stall server.maxclients=100",
        &["errors.maxclients", "server.rejected_connections", "server.connections_peak"],
    );
    agree_on_incident("events.it.kind=client_pause client.pool.max=50", &["latency_us.p99"]);
}

#[test]
fn on_timeouts_with_retries() {
    agree_on_incident(
        "events.it.kind=stall calls.main.command=SET client.timeout=20ms client.retries=1 \
         client.pool.max=100",
        &["errors.timeout", "counts.retries", "counts.duplicate_writes", "server.connections_peak"],
    );
}

#[test]
fn on_crashes_and_lost_packets() {
    agree_on_incident(
        "events.it.kind=crash client.retries=1",
        &["errors.connection", "counts.dials"],
    );
    agree_on_incident("events.it.kind=crash proxy.mode=shared", &["errors.connection"]);
    for fault in ["crash events.it.silent=true", "blackhole"] {
        agree_on_incident(
            &format!("events.it.kind={fault} client.timeout=20ms"),
            &["errors.timeout"],
        );
    }
}

#[test]
fn on_dropped_connections_and_lost_proxies() {
    let base = "duration=300ms warmup=50ms workload.callers=12 workload.think=1ms \
                network.rtt=200us client.pool.order=fifo client.pool.min_idle=12 events.it.at=100ms";
    agree(
        &format!("{base} events.it.kind=drop_idle client.timeout=20ms"),
        &[("errors.timeout", 0.0)],
    );
    agree(
        &format!("{base} events.it.kind=proxies events.it.instances=1 proxy.instances=3"),
        &[("counts.dials", 0.3)],
    );
}
