//! The tokio driver on a simulated network, with faults.

mod engine;
pub mod faults;

pub use engine::{Refusal, run, shortened};
