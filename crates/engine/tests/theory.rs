//! Under the `ideal` profile the model must agree with queueing theory.

use resplan_metrics::{Point, Resource};

fn run(settings: &str) -> Point {
    let text = format!("profile = 'ideal'\n{settings}");
    resplan_engine::run(&text.parse().unwrap_or_else(|error| panic!("{error}")))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "found {found}, expected {expected}");
}

/// A pool of one connection, which each call holds for 100 µs on average, at a load of 70%.
fn pool_of_one(exec: &str) -> Point {
    run(&format!(
        "duration = '100s'\nworkload.rate = 7000\ncalls.main.exec = {exec}\nclient.pool.max = 1"
    ))
}

#[test]
fn a_pipeline_takes_one_round_trip_and_its_commands() {
    for depth in [1, 10, 100, 1000, 10_000] {
        let point = run(&format!(
            "duration = '10s'\nworkload.callers = 1\nnetwork.rtt = '5ms'\nclient.pool.min_idle = 1
             warmup = '2s'\ncalls.main = {{ pipeline = {depth}, exec = '0.1ms' }}"
        ));
        let expected = 5000.0 + 100.0 * f64::from(depth);
        assert_eq!((point.calls.latency_us.mean, point.calls.latency_us.max), (expected, expected));
    }
}

#[test]
fn a_proxy_adds_its_own_round_trip_and_each_part_is_named() {
    for mode in ["shared", "private"] {
        let point = run(&format!(
            "workload.callers = 1\nnetwork.rtt = '1ms'\ncalls.main.exec = '30us'
             proxy = {{ mode = '{mode}', rtt = '200us' }}"
        ));
        let time = point.calls.time_us;
        assert_eq!(point.calls.latency_us.mean, 1230.0);
        assert_eq!((time.network, time.execution, time.server_queue), (1200.0, 30.0, 0.0));
    }
}

#[test]
fn a_pool_that_fails_at_once_loses_what_erlang_b_says() {
    for (size, erlangs) in [(1, 0.5), (10, 8.0), (100, 100.0)] {
        let point = run(&format!(
            "duration = '{}s'\nworkload.rate = {}\nnetwork.rtt = '1ms'
             client.pool = {{ max = {size}, min_idle = {size}, max_wait = '0s' }}",
            1500.0 / erlangs,
            erlangs * 1000.0
        ));
        let lost = (1..=size).fold(1.0, |loss, n| erlangs * loss / (f64::from(n) + erlangs * loss));
        assert_near(point.calls.error_rate, lost, 0.03);
        assert_eq!(point.calls.errors.total(), point.calls.errors.pool_exhausted);
    }
}

#[test]
fn a_pool_of_one_with_fixed_work_is_m_d_1() {
    assert_near(pool_of_one("'100us'").calls.latency_us.mean, 100.0 * (1.0 + 0.7 / 0.6), 0.03);
}

#[test]
fn a_pool_of_one_with_exponential_work_is_m_m_1() {
    let latency = pool_of_one("{ exponential = '100us' }").calls.latency_us;
    assert_near(latency.mean, 100.0 / 0.3, 0.03);
    assert_near(latency.p99, 100.0 / 0.3 * 4.605, 0.05);
}

#[test]
fn a_link_carries_no_more_than_its_bandwidth() {
    let point = run("workload.callers = 20\ncalls.main.value = 1_000_000
                     network = { rtt = '1ms', bandwidth = '8Gbps' }");
    assert_near(point.calls.throughput, 1000.0, 0.03);
    assert_eq!(point.bottleneck.resource, Resource::Bandwidth);
}

#[test]
fn littles_law_holds() {
    for load in ["workload.rate = 60000", "workload = { callers = 40, think = '300us' }"] {
        let calls = run(&format!(
            "{load}\nnetwork = {{ rtt = '300us', jitter = '50us' }}\nserver.shards = 2
             calls.main.exec = {{ exponential = '20us' }}\nclient = {{ instances = 3, pool.max = 8 }}"
        ))
        .calls;
        assert_near(
            calls.counts.in_flight_mean,
            calls.throughput * calls.latency_us.mean / 1e6,
            0.005,
        );
    }
}

#[test]
fn every_call_is_accounted_for_whatever_happens() {
    let events = [
        "kind = 'stall', for = '200ms'",
        "kind = 'crash', for = '200ms'",
        "kind = 'crash', for = '200ms', silent = true",
        "kind = 'blackhole', for = '200ms'",
        "kind = 'drop_idle'",
        "kind = 'client_pause', for = '200ms'",
    ];
    for event in events {
        for (client, proxy) in
            [("pool", "none"), ("multiplexed", "none"), ("pool", "shared"), ("pool", "private")]
        {
            let calls = run(&format!(
                "duration = '1s'\nworkload.rate = 5000\nnetwork.rtt = '1ms'\nserver.shards = 2
                 calls.main = {{ command = 'SET', pipeline = 3, exec = '20us' }}\nproxy.mode = '{proxy}'
                 client = {{ instances = 2, mode = '{client}', timeout = '20ms', retries = 1 }}
                 events.it = {{ at = '300ms', {event} }}"
            ))
            .calls;
            let counts = calls.counts;
            assert!(counts.succeeded > 0 && counts.retries > 0, "{event}, {client}, {proxy}");
            assert_eq!(
                counts.carried_in + counts.started,
                counts.succeeded + calls.errors.total() + calls.unfinished
            );
            assert!(calls.unfinished < 100, "{event}, {client}, {proxy}: {}", calls.unfinished);
        }
    }
}

#[test]
fn an_overload_stops_early_and_names_what_is_full() {
    let point = run(
        "duration = '1000s'\nworkload.rate = 1e6\ncalls.main.exec = '10us'\nclient.pool.max = 50",
    );
    assert!(point.calls.saturated && point.stopped_early);
    assert_eq!(point.bottleneck.resource, Resource::ServerCpu);
    assert_near(point.calls.throughput, 100_000.0, 0.01);
}

#[test]
fn a_load_just_below_capacity_is_not_saturated() {
    assert!(
        !run("workload.rate = 95000\ncalls.main.exec = '10us'\nclient.pool.max = 50")
            .calls
            .saturated
    );
}

#[test]
fn a_stall_that_never_ends_is_not_recovered_from_however_light_the_load() {
    let point = run("duration = '200ms'\nworkload.callers = 10\nnetwork.rtt = '1ms'
                     events.hang = { kind = 'stall', at = '100ms' }");
    assert_eq!(point.incident.expect("it has an event").recovery_s, None);
}
