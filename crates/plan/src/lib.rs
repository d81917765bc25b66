//! Queueing formulas, calibration and the sizing search.
