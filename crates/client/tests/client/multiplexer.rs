use resplan_client::Failure::*;
use resplan_client::{Config, Mode, MultiplexerConfig};

use crate::world::*;

const LINK: MultiplexerConfig =
    MultiplexerConfig { connections: 1, reconnect: doubling(10 * MS), replay: false };

fn multiplexed(link: MultiplexerConfig) -> Config {
    config(Mode::Multiplexed(link))
}

#[test]
fn jobs_wait_for_the_handshake_and_then_take_the_links_in_turn() {
    let two = multiplexed(MultiplexerConfig { connections: 2, ..LINK });
    let mut world = World::new(Config { handshake: 2, ..two });
    assert_eq!(world.submit(4).run_to(10).ends(), [(Ok(()), 4); 4]);
    assert_eq!(world.server.sends, [(0, 0), (2, 0), (1, 1), (3, 1)]);
}

#[test]
fn a_late_reply_reaches_no_other_caller() {
    let mut world = World::new(Config { timeout: 10 * MS, ..multiplexed(LINK) });
    world.run_to(5).server.stalled_until = 20 * MS;
    let ends = world.submit(1).run_to(12).submit(1).run_to(50).ends();
    assert_eq!(ends, [(Err(Timeout), 15), (Ok(()), 20)]);
}

#[test]
fn a_dropped_link_fails_every_job_until_it_is_taken_for_dead() {
    let failures = |dead_after| {
        let mut world = World::new(Config { timeout: 5 * MS, dead_after, ..multiplexed(LINK) });
        world.submit(1).run_to(5).server.drop_silently();
        (1..=9).for_each(|turn| _ = world.run_to(turn * 10).submit(1));
        world.run_to(200).ends().iter().filter(|(outcome, _)| outcome.is_err()).count()
    };
    assert_eq!([failures(resplan_client::NEVER), failures(20 * MS)], [9, 3]);
}

#[test]
fn unanswered_jobs_fail_with_their_link_unless_they_are_replayed() {
    let after_reset = |replay| {
        let mut world = World::new(multiplexed(MultiplexerConfig { replay, ..LINK }));
        world.submit(1).run_to(5).submit(1).reset();
        (world.run_to(50).ends()[1], world.server.sends.len())
    };
    assert_eq!(
        [after_reset(false), after_reset(true)],
        [((Err(Connection), 5), 2), ((Ok(()), 8), 3)]
    );
}

#[test]
fn redials_back_off_while_the_server_is_down() {
    let mut world = World::new(multiplexed(LINK));
    world.submit(1).run_to(5).server.refuses = true;
    world.reset();
    let dials: Vec<_> = world.run_to(100).server.dials.iter().map(|at| at / MS).collect();
    assert_eq!(dials, [0, 6, 17, 38, 79]);
}

#[test]
fn a_restart_lets_jobs_end_before_it_replaces_their_link() {
    let mut world = World::new(multiplexed(LINK));
    world.run_to(5).submit(1).restart();
    assert_eq!(world.submit(1).run_to(20).ends(), [(Ok(()), 6), (Ok(()), 8)]);
    assert_eq!(world.server.sends, [(0, 0), (1, 1)]);
}
