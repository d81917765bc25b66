//! A Redis test double: connection state, limits, store and slow log, without I/O.
//!
//! [`Limits`] and [`SlowLog`] stand alone, for drivers that move sizes. [`Server`] runs real
//! commands, and answers as Redis 7.0 does.

mod client;
mod commands;
mod glob;
mod limits;
mod reply;
mod server;
mod slowlog;
mod store;
mod trace;

pub use commands::{StandIn, supported_commands};
pub use limits::{Limits, OutputLimit, OutputWatch};
pub use server::{Census, Server};
pub use slowlog::{SlowEntry, SlowLog};
pub use trace::annotate;

const MICROSECOND: u64 = 1000;
const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;
