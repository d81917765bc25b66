//! What a run yields: histograms, timelines and intervals.
