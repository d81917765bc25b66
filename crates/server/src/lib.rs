//! A Redis test double: connection state, limits, store and slow log, without I/O.

mod limits;
mod slowlog;

pub use limits::{Limits, OutputLimit, OutputWatch};
pub use slowlog::{SlowEntry, SlowLog};
