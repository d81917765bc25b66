//! What a run yields: histograms, timelines and intervals.

mod figures;
mod histogram;
mod incident;
mod interval;
mod point;
mod recorder;
mod saturation;

pub use figures::Figures;
pub use histogram::Histogram;
pub use incident::diagnose;
pub use interval::half_width;
pub use point::*;
pub use recorder::{BUCKETS, Recorder, Slice, Success, TimeSums};
