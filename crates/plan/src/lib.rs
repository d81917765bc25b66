//! Queueing formulas, calibration and the sizing search.

pub mod calibration;
pub mod pool;
pub mod queueing;
pub mod sizing;
pub mod validation;
