use resplan_client::Failure::*;
use resplan_client::{Backoff, Config, Mode, PoolConfig};

use crate::world::*;

fn pooled(pool: PoolConfig) -> Config {
    config(Mode::Pool(pool))
}

fn world(pool: PoolConfig) -> World {
    World::new(Config { timeout: 10 * MS, ..pooled(pool) })
}

#[test]
fn waiters_are_served_in_order_until_their_wait_runs_out() {
    let mut world = world(PoolConfig { max: 1, max_wait: 7 * MS / 2, ..POOL });
    let ends = world.submit(4).run_to(50).ends();
    assert_eq!(ends, [(Ok(()), 2), (Ok(()), 3), (Ok(()), 4), (Err(PoolExhausted), 3)]);
    assert_eq!(world.server.dials.len(), 1);
}

#[test]
fn an_exhausted_pool_is_retried_only_on_request() {
    let full = pooled(PoolConfig { max: 1, max_wait: 0, ..POOL });
    let second = |retry_exhausted| {
        let config = Config { retries: 1, retry_exhausted, backoff: doubling(5 * MS), ..full };
        World::new(config).submit(2).run_to(50).ends()[1]
    };
    assert_eq!([second(false), second(true)], [(Err(PoolExhausted), 0), (Ok(()), 6)]);
}

#[test]
fn lifo_reuses_one_connection_and_fifo_takes_turns() {
    let sockets = |lifo| {
        let mut world = world(PoolConfig { min_idle: 3, lifo, ..POOL });
        (1..=4).for_each(|turn| _ = world.run_to(turn * 5).submit(1));
        world.server.sends.iter().map(|(_, socket)| *socket).collect::<Vec<_>>()
    };
    assert_eq!([sockets(true), sockets(false)], [[2, 2, 2, 2], [0, 1, 2, 0]]);
}

#[test]
fn connections_beyond_max_idle_are_closed_and_dialled_again() {
    let mut world = world(PoolConfig { max_idle: 2, ..POOL });
    world.submit(5).run_to(10).submit(5).run_to(20);
    assert_eq!((world.server.dials.len(), world.server.open.len()), (8, 2));
}

#[test]
fn a_handshake_and_a_test_each_cost_round_trips() {
    let tested = pooled(PoolConfig { test_on_borrow: true, ..POOL });
    let mut world = World::new(Config { handshake: 2, ..tested });
    assert_eq!(world.submit(1).run_to(10).submit(1).run_to(20).ends(), [(Ok(()), 5), (Ok(()), 12)]);
}

#[test]
fn the_connect_timeout_covers_the_handshake() {
    let mut world =
        World::new(Config { handshake: 5, connect_timeout: 7 * MS / 2, ..pooled(POOL) });
    assert_eq!(world.submit(1).run_to(20).ends(), [(Err(Timeout), 3)]);
    assert!(world.server.open.is_empty());
}

#[test]
fn a_timeout_closes_its_connection_and_its_retry_sends_the_job_again() {
    let mut world = World::new(Config { timeout: 10 * MS, retries: 1, ..pooled(POOL) });
    world.submit(1).run_to(5).server.stalled_until = 20 * MS;
    assert_eq!(world.submit(1).run_to(50).ends()[1], (Ok(()), 21));
    assert_eq!(world.server.sends, [(0, 0), (1, 0), (1, 1)]);
    assert_eq!(world.server.open.len(), 1);
}

#[test]
fn a_kept_connection_discards_its_late_reply() {
    let one = pooled(PoolConfig { max: 1, min_idle: 1, ..POOL });
    let mut world = World::new(Config { timeout: 10 * MS, close_on_timeout: false, ..one });
    world.run_to(5).server.stalled_until = 20 * MS;
    assert_eq!(world.submit(2).run_to(50).ends(), [(Err(Timeout), 15), (Ok(()), 20)]);
    assert_eq!(world.server.dials.len(), 1);
}

#[test]
fn retries_back_off_up_to_their_cap_less_their_jitter() {
    let backoff = Backoff { max: 30 * MS, jitter: 1.0, ..doubling(10 * MS) };
    let dials = |luck| {
        let mut world = World::new(Config { retries: 3, backoff, ..pooled(POOL) });
        (world.server.refuses, world.server.luck) = (true, luck);
        assert_eq!(world.submit(1).run_to(200).ends()[0].0, Err(Connection));
        world.server.dials.iter().map(|at| at / MS).collect::<Vec<_>>()
    };
    assert_eq!([dials(0.0), dials(0.5)], [[0, 11, 32, 63], [0, 6, 17, 33]]);
}

#[test]
fn a_destroyed_connection_wakes_a_waiter() {
    let mut world = world(PoolConfig { max: 1, min_idle: 1, ..POOL });
    world.run_to(5).server.drop_silently();
    assert_eq!(world.submit(2).run_to(50).ends(), [(Err(Timeout), 15), (Ok(()), 17)]);
}

#[test]
fn a_test_on_borrow_turns_dropped_connections_into_delay() {
    let mut world = world(PoolConfig { min_idle: 2, test_on_borrow: true, ..POOL });
    world.run_to(5).server.drop_silently();
    assert_eq!(world.submit(1).run_to(50).ends(), [(Ok(()), 28)]);
}

#[test]
fn a_sweep_finds_dropped_connections_one_at_a_time_and_replaces_them() {
    let mut world = world(PoolConfig { min_idle: 3, test_while_idle: true, ..POOL });
    world.run_to(5).server.drop_silently();
    assert_eq!(world.run_to(115).server.pings, [0, 1]);
    assert_eq!(world.run_to(150).submit(3).run_to(160).ends(), [(Ok(()), 151); 3]);
}

#[test]
fn each_sweep_resumes_where_the_last_stopped_and_keeps_the_order() {
    let mut world =
        world(PoolConfig { min_idle: 3, test_while_idle: true, tests_per_run: 2, ..POOL });
    assert_eq!(world.run_to(250).server.pings, [0, 1, 2, 0]);
    assert_eq!(world.submit(1).server.sends, [(0, 2)]);
}

#[test]
fn a_lifo_pool_shrinks_after_a_burst_and_a_fifo_pool_does_not() {
    let open = |lifo| {
        let mut world =
            world(PoolConfig { lifo, idle_timeout: 60 * MS, test_while_idle: true, ..POOL });
        world.submit(5);
        (1..25).for_each(|turn| _ = world.run_to(turn * 10 + 7).submit(1));
        world.server.open.len()
    };
    assert_eq!([open(true), open(false)], [1, 5]);
}

#[test]
fn a_connection_past_its_lifetime_is_replaced() {
    let mut world = world(PoolConfig { max_lifetime: 15 * MS, ..POOL });
    world.submit(1).run_to(10).submit(1).run_to(20).submit(1).run_to(30);
    assert_eq!(world.server.sends, [(0, 0), (1, 0), (2, 1)]);
}

#[test]
fn a_leak_holds_its_place_until_a_sweep_removes_it() {
    let leaky = PoolConfig { max: 1, leak: 1.0, ..POOL };
    assert_eq!(world(leaky).submit(2).run_to(900).outcomes[1], None);
    let swept = PoolConfig { remove_abandoned: 150 * MS, ..leaky };
    assert_eq!(world(swept).submit(2).run_to(900).ends()[1], (Ok(()), 202));
}

#[test]
fn a_restart_is_cold_unless_the_pool_is_warmed_first() {
    let latencies = |min_idle| {
        let mut world =
            World::new(Config { handshake: 3, ..pooled(PoolConfig { max: 2, min_idle, ..POOL }) });
        world.submit(2).run_to(20).restart();
        world.submit(1).run_to(30).submit(2).run_to(50);
        assert!(world.server.open.values().all(|socket| *socket >= 2), "the old ones are closed");
        [world.ends()[2].1 - 20, world.ends()[4].1 - 30]
    };
    assert_eq!([latencies(0), latencies(2)], [[5, 5], [1, 1]]);
}

#[test]
fn each_endpoint_has_a_pool_of_its_own() {
    let mut world = World::new(Config { endpoints: 2, ..pooled(PoolConfig { max: 1, ..POOL }) });
    [0, 0, 1].into_iter().for_each(|endpoint| world.submit_to(endpoint));
    assert_eq!(world.run_to(10).ends(), [(Ok(()), 2), (Ok(()), 3), (Ok(()), 2)]);
    let usage = world.usage();
    assert_eq!((usage.in_use.peak, usage.found_full, usage.held), (2, 1, u128::from(5 * MS)));
}
