//! Workloads, faults and the price of each step, for every driver.
//!
//! A driver moves requests and replies, and nothing else. It runs one [`Application`] for each
//! client instance, asks a [`Processor`] how long each step takes and a [`Link`] when each write
//! arrives, applies the [`faults`], and lets an [`Observer`] sample it. Times are nanoseconds from
//! the start of the warm-up.

mod application;
mod arrivals;
mod calls;
mod cluster;
mod coverage;
mod faults;
mod keys;
mod link;
mod machines;
mod observer;
mod processor;
mod random;
mod topology;

pub use application::{Application, Timing, Wire};
pub use calls::{Batch, CallKind, KEY_BYTES, Payload, Role, Write};
pub use coverage::quantities;
pub use faults::{Fault, faults};
pub use link::{Interface, Link, Transit};
pub use machines::{router_config, server_limits};
pub use observer::{Calls, Observer, ServerSample};
pub use processor::{CpuUsage, Processor};
pub use random::Stream;
pub use resplan_client::{ConnectionId, Failure, NEVER};
pub use topology::Topology;
