//! A quick batch of the seeds that `cargo xtask soak` runs.

use resplan_netsim::faults::{self, Coverage};

fn run(seed: u64) -> Coverage {
    faults::run(seed).unwrap_or_else(|violation| panic!("{violation}"))
}

#[test]
fn the_proxy_survives_faults() {
    let total: Coverage = (0..150).map(run).sum();
    let counts =
        [total.transactions, total.link_failures, total.orphaned_replies, total.pool_timeouts];
    assert!(counts.iter().all(|&count| count >= 10), "the faults have grown too mild: {total:?}");
}

#[test]
fn a_seed_replays_alike() {
    assert_eq!(run(1000), run(1000));
}
