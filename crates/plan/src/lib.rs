//! Queueing formulas, calibration and the sizing search.

pub mod calibration;
pub mod queueing;
pub mod validation;
