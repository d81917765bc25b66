//! A Redis and Valkey simulator and capacity planner.
//!
//! [`simulate`] runs the text of a scenario, so that a test can hold a configuration to its
//! objective. The same text always gives the same result.
//!
//! ```
//! let with_pool = |max: u32| {
//!     resplan::simulate(&format!(
//!         r#"
//!         duration = "1s"
//!         workload.rate = 10000
//!         network.rtt = "1ms"
//!         client.pool.max = {max}
//!         slo.p99 = "2ms"
//!         "#
//!     ))
//! };
//! assert!(with_pool(30)?.calls.slo_missed.is_empty());
//! assert!(with_pool(8)?.calls.saturated);
//! # anyhow::Ok(())
//! ```
//!
//! A [`Study`] runs a whole file, with its sweep and its measurements, into a report.

#![deny(clippy::print_stdout, reason = "`println!` panics on a closed pipe: use `cli::print`")]

pub mod cli;
mod compare;
mod figure;
mod files;
mod pages;
pub mod plan;
mod runner;
mod study;
pub mod validation;

pub use files::scenario_files;
pub use resplan_metrics::Point;
pub use resplan_scenario::{Scenario, ScenarioFile};
pub use runner::{Engine, Runner};
pub use study::{Results, Study};

/// Runs the scenario that `text` describes on the `fast` engine, without its sweep.
pub fn simulate(text: &str) -> anyhow::Result<Point> {
    Engine::Fast.run(&text.parse()?)
}
