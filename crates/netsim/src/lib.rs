//! The tokio driver on a simulated network, with faults.

pub mod faults;
