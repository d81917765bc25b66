//! Queueing formulas, calibration and the sizing search.

pub mod queueing;
