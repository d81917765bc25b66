//! The tokio driver, generic over its sockets.
//!
//! Each process is one loop over a set of [`Connections`], and works in passes: wake, read each
//! ready connection once, act on what was read, write each connection's output once. It reports
//! each step to a [`Meter`], which can make the step take simulated time.

#[cfg(feature = "client")]
mod client;
mod clock;
mod connections;
mod exact_clock;
mod meter;
mod peer;
mod proxy;
pub mod real;
mod server;
mod wakeups;

#[cfg(feature = "client")]
pub use client::{
    Commands, Instance, KEY_PREFIX, Keyspace, Script, Shelf, Unsupported, run_client,
};
pub use clock::Clock;
pub use connections::{Connections, Event, Listener, Options, Stream};
pub use exact_clock::ExactClock;
pub use meter::{Meter, Step, Unmetered};
pub use peer::Peer;
pub use proxy::run_proxy;
pub use resplan_resp::io::{ConnId, Io};
pub use server::run_server;
