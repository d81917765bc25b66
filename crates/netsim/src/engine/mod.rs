//! The `turmoil` engine: net's client, proxy and server loops, exchanging RESP over turmoil's TCP.
//!
//! turmoil moves in fixed ticks and pays for each, so the loops do not go by its clock. They go by
//! one of nanoseconds that jumps from event to event, and turmoil ticks only when a loop is about
//! to read bytes that it has yet to deliver.

mod agenda;
mod frames;
mod handshake;
mod kernel;
mod limits;
mod meter;
mod process;
mod script;
mod socket;
mod stream;
mod world;

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, UNIX_EPOCH};

pub use limits::{Refusal, shortened};
use resplan_metrics::Point;
use resplan_scenario::Scenario;
use world::{TICK, World};

/// turmoil's bound on a socket's unread writes. The engine's own, in bytes, comes first.
const SEGMENTS: usize = 1 << 24;

/// Simulates one point. The same scenario always gives the same result.
pub fn run(scenario: &Scenario) -> Result<Point, Refusal> {
    limits::check(scenario)?;
    let mut simulation = turmoil::Builder::new()
        .rng_seed(scenario.seed)
        .epoch(UNIX_EPOCH)
        .simulation_duration(Duration::MAX)
        .tick_duration(TICK)
        .tcp_capacity(SEGMENTS)
        .ephemeral_ports(1024..=u16::MAX)
        .build();
    let (scenario, outcome) = (scenario.clone(), Rc::new(Cell::new(None)));
    let slot = Rc::clone(&outcome);
    simulation.client("world", async move {
        slot.set(Some(World::new(scenario).await?.run().await?));
        Ok(())
    });
    simulation.run().expect("turmoil's loopback does not fail");
    outcome.take().expect("the run has ended")
}
