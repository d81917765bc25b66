//! What a user describes: scenarios, sweeps, cost profiles and measurements.

mod client;
mod deployment;
mod error;
mod event;
mod files;
mod library;
mod limits;
mod load;
mod measurement;
mod plan;
mod profile;
mod profile_file;
mod report;
mod scenario;
pub mod schema;
pub mod sheet;
mod units;
mod workload;

pub use client::*;
pub use deployment::*;
pub use error::{Error, Result};
pub use event::*;
pub use files::*;
pub use library::{LIBRARIES, Library};
pub use limits::extra_seconds;
pub use load::{CASE, MAIN, Params, ScenarioFile, SweepPoint, parse_value};
pub use measurement::{Measurements, Row, result_paths};
pub use plan::*;
pub use profile::*;
pub use profile_file::DEFAULT_PROFILE;
pub use report::*;
pub use scenario::*;
pub use units::*;
pub use workload::*;
