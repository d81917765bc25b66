//! Any settings, through any faults: every job ends once, with its own reply, within the limits.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use resplan_client::{Config, Mode, MultiplexerConfig, NEVER, PoolConfig};

use crate::world::*;

const ENDPOINTS: u32 = 2;

#[derive(Clone, Copy, Debug)]
enum Step {
    Submit(u32),
    Wait(u64),
    Stall,
    Drop,
    Reset,
    Refuse(bool),
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    use Step::*;
    prop_oneof![
        5 => (0..ENDPOINTS).prop_map(Submit),
        4 => select(&[1, 1, 2, 7, 30][..]).prop_map(Wait),
        2 => select(&[Stall, Drop, Reset, Refuse(true), Refuse(false), Restart][..]),
    ]
}

fn limit() -> impl Strategy<Value = u64> {
    select(&[3 * MS, 20 * MS, NEVER][..])
}

prop_compose! {
    fn pool()(
        max in 1..5_u32, min_idle in 0..3_u32, spare in 0..3_u32, tests_per_run in 1..5_u32,
        [lifo, test_on_borrow, test_while_idle, leaks] in any::<[bool; 4]>(),
        [max_wait, idle_timeout, max_lifetime] in [limit(), limit(), limit()],
    ) -> Mode {
        let (min_idle, leak) = (min_idle.min(max), f64::from(leaks));
        Mode::Pool(PoolConfig {
            max, min_idle, max_idle: min_idle + spare, max_wait, lifo, test_on_borrow, test_while_idle,
            sweep_interval: 5 * MS, tests_per_run, idle_timeout, max_lifetime, leak, remove_abandoned: 4 * MS,
        })
    }
}

prop_compose! {
    fn multiplexer()(connections in 1..3_u32, replay: bool) -> Mode {
        Mode::Multiplexed(MultiplexerConfig { connections, reconnect: doubling(MS), replay })
    }
}

prop_compose! {
    fn settings()(
        mode in prop_oneof![3 => pool(), 1 => multiplexer()],
        handshake in 0..3_u32, retries in 0..3_u32, dead_after in limit(),
        [close_on_timeout, retry_exhausted] in any::<[bool; 2]>(),
    ) -> Config {
        Config {
            endpoints: ENDPOINTS, mode, timeout: 6 * MS, connect_timeout: 8 * MS, close_on_timeout,
            dead_after, handshake, retries, retry_exhausted, backoff: doubling(MS),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_job_ends_once(config in settings(), steps in prop::collection::vec(step(), 1..80)) {
        let most = ENDPOINTS * match config.mode {
            Mode::Pool(pool) => pool.max,
            Mode::Multiplexed(link) => link.connections,
        };
        let mut world = World::new(config);
        let mut processes = 1;
        for step in steps {
            let now = world.now_ms();
            match step {
                Step::Submit(endpoint) => world.submit_to(endpoint),
                Step::Wait(time) => _ = world.run_to(now + time),
                Step::Stall => world.server.stalled_until = (now + 15) * MS,
                Step::Drop => world.server.drop_silently(),
                Step::Reset => world.reset(),
                Step::Refuse(refuses) => world.server.refuses = refuses,
                Step::Restart => {
                    processes += 1;
                    world.restart();
                }
            }
            prop_assert!(world.server.open.len() as u32 <= most * processes);
        }
        world.run_to(world.now_ms() + 1500);
        prop_assert!(world.outcomes.iter().all(Option::is_some), "{:?}", world.outcomes);
        prop_assert!(world.server.open.len() as u32 <= most);
        prop_assert_eq!(world.usage().in_use.level, 0);
    }
}
