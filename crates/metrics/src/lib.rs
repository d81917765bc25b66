//! What a run yields: histograms, timelines and intervals.

mod point;

pub use point::*;
