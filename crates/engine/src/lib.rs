//! The fast driver: discrete events that move sizes, not bytes.
//!
//! Every process is a loop on a host. The host that is due first runs one whole pass on a clock of
//! its own, and what it writes waits in its peers' inboxes until the time that it arrives.

mod agenda;
mod client;
mod inbox;
mod network;
mod pass;
mod pipe;
mod proxy;
mod scout;
mod server;
mod socket;
mod world;

use resplan_metrics::Point;
use resplan_scenario::Scenario;

/// Simulates one point. The same scenario always gives the same result.
pub fn run(scenario: &Scenario) -> Point {
    world::World::new(scenario).run()
}
