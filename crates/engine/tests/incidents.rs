//! Each incident scenario shows its failure, and its cure cures it.
//!
//! The margins are wide, so that a profile refitted on another host keeps every outcome.

use std::path::Path;

use resplan_metrics::{Incident, Point, Resource};
use resplan_scenario::{Measurements, ScenarioFile};

fn file(name: &str, sets: &[&str]) -> ScenarioFile {
    let path = format!("{}/../../scenarios/incident-{name}.toml", env!("CARGO_MANIFEST_DIR"));
    let sets: Vec<_> = sets.iter().map(|set| set.to_string()).collect();
    ScenarioFile::load(Path::new(&path), &sets).unwrap()
}

fn run<const N: usize>(file: &ScenarioFile) -> [Point; N] {
    let points = file.points().unwrap();
    let points: Vec<_> = points.iter().map(|point| resplan_engine::run(&point.scenario)).collect();
    points.try_into().unwrap_or_else(|_| panic!("{} has not {N} points", file.name))
}

/// In the order of the file.
fn cases<const N: usize>(name: &str) -> [Point; N] {
    run(&file(name, &[]))
}

fn incident(point: &Point) -> &Incident {
    point.incident.as_ref().unwrap()
}

fn recovery(point: &Point) -> f64 {
    incident(point).recovery_s.unwrap_or(f64::INFINITY)
}

fn p99_ms(point: &Point) -> f64 {
    point.calls.latency_us.p99 / 1e3
}

/// Successful commands a second, between two times in seconds.
fn goodput(point: &Point, from: f64, to: f64) -> f64 {
    let buckets = point.calls.timeline.iter().filter(|bucket| (from..to).contains(&bucket.t_s));
    buckets.clone().map(|bucket| bucket.throughput).sum::<f64>() / buckets.count() as f64
}

/// Holds a figure to a range, and shows it when it is outside.
#[track_caller]
fn within<T: PartialOrd + std::fmt::Debug>(
    figure: T,
    range: impl std::ops::RangeBounds<T> + std::fmt::Debug,
) {
    assert!(range.contains(&figure), "{figure:?} is not in {range:?}");
}

#[test]
fn a_stall_drives_large_pools_into_maxclients() {
    let [large, small] = cases("maxclients");
    within(large.calls.timeline[40].connections, ..2_500);
    assert_eq!(large.server.connections_peak, 10_000);
    within(large.calls.errors.maxclients, 1_000..);
    assert_eq!((small.server.connections_peak, small.calls.errors.total()), (300 * 15, 0));
}

#[test]
fn the_reconnect_storm_outlasts_its_trigger_only_when_handshakes_are_dear() {
    let [storm, plain, patient] = cases("reconnect-storm");
    within(goodput(&storm, 0.0, 1.9), 9_500.0..);
    within(goodput(&storm, 6.0, 8.0), ..2_000.0);
    assert!(incident(&storm).outlived_trigger && incident(&storm).recovery_s.is_none());
    within(storm.server.tier.cpu_connecting, 0.5..);
    for cleared in [&plain, &patient] {
        within(recovery(cleared), ..0.3);
    }
    within(plain.calls.errors.timeout, 1..);
    assert_eq!(patient.calls.errors.total(), 0);

    let [free] = run(&file("reconnect-storm", &["case=storm", "server.tls_handshake=0us"]));
    within(recovery(&free), ..0.3);
}

#[test]
fn a_dead_shard_starves_the_others_unless_the_pool_wait_is_short() {
    let [waits, gives_up] = cases("dead-shard");
    within(goodput(&waits, 3.0, 7.0), ..800.0);
    assert_eq!(incident(&waits).saturated_first, Some(Resource::Workers));
    // Seven shards in eight are healthy.
    within(goodput(&gives_up, 3.0, 7.0), 6_700.0..7_300.0);
}

#[test]
fn long_blocking_reads_exhaust_the_pool_of_an_idle_server() {
    let [long, short, roomy] = cases("blocking-reads");
    within(long.calls.error_rate, 0.2..);
    assert_eq!(long.calls.errors.total(), long.calls.errors.pool_exhausted);
    within(long.server.tier.cpu, ..0.01);
    assert_eq!([short.calls.errors.total(), roomy.calls.errors.total()], [0, 0]);
}

#[test]
fn a_dead_connection_fails_every_call_until_it_is_detected() {
    let [trusting, detecting, kernel] = cases("dead-connection");
    assert_eq!((goodput(&trusting, 11.0, 60.0), incident(&trusting).recovery_s), (0.0, None));
    within(recovery(&detecting), 20.0..21.0);
    within(recovery(&kernel), 6.0..7.0);
}

#[test]
fn an_idle_cap_redials_what_each_burst_needs_beyond_it() {
    let [capped, whole] = cases("idle-churn");
    // A burst of 40 finds 10 idle.
    within(capped.calls.counts.dials as f64 / capped.calls.counts.started as f64, 0.65..0.85);
    within(whole.calls.counts.dials, ..500);
    within(capped.calls.latency_us.p50 / whole.calls.latency_us.p50, 1.8..);
}

#[test]
fn a_leak_empties_the_pool_unless_abandoned_connections_are_removed() {
    let [leaking, swept] = cases("leak");
    // Thirty connections, at one a second.
    within(goodput(&leaking, 0.0, 12.0), 3_900.0..);
    within(goodput(&leaking, 55.0, 60.0), ..=0.0);
    assert_eq!(swept.calls.errors.total(), 0);
}

#[test]
fn small_commands_wait_behind_a_big_value_only_on_a_shared_connection() {
    let small = |point: Point| point.calls.call_latency_us["small"].p99 / 1e3;
    let [multiplexed, pooled, chunked] = cases("big-values").map(small);
    within(multiplexed, 50.0..);
    within(pooled.max(chunked), ..10.0);
}

#[test]
fn more_shards_do_nothing_for_a_hot_key() {
    let [hot, more_shards, spread] = cases("hot-shard");
    for point in [&hot, &more_shards] {
        within(point.calls.error_rate, 0.1..);
        assert_eq!(point.server.shard_cpu.iter().filter(|cpu| **cpu > 0.25).count(), 1);
    }
    assert_eq!(spread.calls.errors.total(), 0);
}

#[test]
fn only_more_proxies_relieve_a_full_proxy() {
    let [one, more_shards, more_proxies] = cases("proxy-bottleneck");
    assert_eq!(one.bottleneck.resource, Resource::ProxyCpu);
    within(one.server.tier.cpu, ..0.5);
    within(more_shards.calls.throughput / one.calls.throughput, ..1.1);
    within(more_proxies.calls.throughput / one.calls.throughput, 2.0..);
}

#[test]
fn new_proxies_help_only_once_connections_are_replaced() {
    let gain = |point: Point| goodput(&point, 1.1, 1.5) / goodput(&point, 0.0, 0.4);
    let [pinned, recycled] = cases("proxy-scale-out").map(gain);
    within(pinned, 0.9..1.1);
    within(recycled, 1.8..);
}

#[test]
fn a_paused_client_times_out_against_a_healthy_server() {
    let [starved, roomy] = cases("client-pause");
    within(starved.calls.errors.timeout, 1..);
    assert_eq!(starved.server.slowlog_entries, 0);
    within(recovery(&starved), 2.0..);
    within(recovery(&roomy), ..0.3);
}

#[test]
fn one_long_stall_fails_calls_and_repeats_writes_and_slices_do_not() {
    let [at_once, sliced] = cases("eviction-stall");
    within(at_once.calls.error_rate, 0.05..);
    // Each of the 500 connections holds one write at a time, for one timeout, for a second.
    within(at_once.calls.counts.duplicate_writes, 250..2_500);
    assert_eq!((sliced.calls.errors.total(), sliced.calls.counts.duplicate_writes), (0, 0));
}

#[test]
fn a_test_while_idle_prevents_what_a_test_on_borrow_only_hides() {
    let [untested, on_borrow, while_idle] = cases("dropped-idle");
    within(untested.calls.errors.timeout, 50..=160);
    assert_eq!([on_borrow.calls.errors.total(), while_idle.calls.errors.total()], [0, 0]);
    within(on_borrow.calls.latency_us.max / 1e3, 200.0..);
    within(on_borrow.calls.latency_us.p50 / while_idle.calls.latency_us.p50, 1.8..2.2);
    within(while_idle.calls.latency_us.max / 1e3, ..50.0);
}

#[test]
fn warmed_pools_hide_a_deploy() {
    let [cold, warmed] = cases("cold-pools");
    // A dial and four round trips of setup come before the call's own 3 ms.
    within(cold.calls.latency_us.p999 / 1e3, 18.0..);
    within(warmed.calls.latency_us.p999 / 1e3, ..12.0);
    within(cold.calls.counts.dials as f64 / warmed.calls.counts.dials as f64, 1.5..);
}

#[test]
fn a_hash_tag_keeps_a_pipeline_off_the_slowest_shard() {
    let [scattered, tagged] = cases("hash-tags");
    within(p99_ms(&scattered) / p99_ms(&tagged), 1.4..);
    within(scattered.server.tier.cpu_total / tagged.server.tier.cpu_total, 2.0..);
    within(scattered.calls.pool.in_use_mean / tagged.calls.pool.in_use_mean, 8.0..);
}

#[test]
fn the_slow_log_stays_clean_while_callers_time_out() {
    let [unseen, seen, paged] = cases("clean-slow-log");
    within(unseen.calls.errors.timeout, 1_000..);
    assert_eq!(unseen.server.slowlog_entries, 0);
    assert_eq!(seen.calls.errors, unseen.calls.errors);
    within(seen.server.slowlog_entries, 500..);
    assert_eq!(paged.calls.errors.total(), 0);
}

#[test]
fn a_batch_job_s_deep_pipelines_ruin_an_api_s_tail() {
    let [deep, shallow] = cases("noisy-neighbour");
    within(deep.server.tier.cpu, ..0.8);
    assert!(!deep.services["api"].slo_missed.is_empty());
    assert_eq!(shallow.services["api"].slo_missed, [""; 0]);
    within(shallow.services["batch"].throughput / deep.services["batch"].throughput, 0.95..1.05);
}

#[test]
fn a_gentle_resharding_goes_unnoticed() {
    let [hurried, gentle] = cases("resharding");
    within(p99_ms(&hurried), 100.0..);
    within(p99_ms(&gentle), ..10.0);
    within(gentle.calls.counts.redirects, 1..);
    within(gentle.server.shard_cpu[2] - gentle.server.shard_cpu[0], 0.05..);
}

#[test]
fn connections_beyond_5000_cost_memory_and_no_latency() {
    let [_, thousand, advised, _, thrice] = run(&file("connection-count", &["case=large"]));
    within(advised.server.memory_peak as f64, 500e6..505e6);
    assert_eq!(thrice.server.connections_peak, 15_000);
    within(p99_ms(&thrice) / p99_ms(&thousand), ..1.25);
}

#[test]
fn io_threads_come_within_twofold_of_valkey_s_published_figure() {
    let file = file("io-threads", &[]);
    let [alone, .., eight_more] = run::<5>(&file);
    let published = Measurements::load(&file.measured[0]).unwrap().rows[0].results["throughput"];
    within(eight_more.calls.throughput / published, 0.5..2.0);
    within(eight_more.calls.throughput / alone.calls.throughput, 3.0..);
}
