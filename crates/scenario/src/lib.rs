//! What a user describes: scenarios, sweeps, cost profiles and measurements.

mod client;
mod deployment;
mod event;
mod plan;
mod profile;
mod report;
mod scenario;
mod units;
mod workload;

pub use client::*;
pub use deployment::*;
pub use event::*;
pub use plan::*;
pub use profile::*;
pub use report::*;
pub use scenario::*;
pub use units::*;
pub use workload::*;
