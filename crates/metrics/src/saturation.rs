//! Tells a backlog that keeps growing from one that only wanders or is draining.

use crate::Bucket;

/// A queue at full load wanders by about the square root of its arrivals, so growth counts only
/// beyond that. Floors are compared, since bursts and pauses raise only the peaks.
pub(crate) fn keeps_growing(timeline: &[Bucket], calls_started: u64) -> bool {
    let tenth = timeline.len() / 10;
    if tenth == 0 {
        return false;
    }
    let floor = |tenths_before_last: usize| {
        let end = timeline.len() - tenths_before_last * tenth;
        timeline[end - tenth..end].iter().map(|bucket| bucket.backlog).min().unwrap_or(0) as f64
    };
    let wander = |share_of_run: f64| (calls_started as f64 * share_of_run).sqrt();
    let grew = floor(0) - floor(5) > 1.5 * wander(0.5);
    let backlog = |buckets_before_last: usize| {
        timeline[timeline.len() - 1 - buckets_before_last].backlog as f64
    };
    let draining = backlog(tenth) - backlog(0) > 2.0 * wander(0.1) && floor(0) >= backlog(0) * 0.9;
    grew && !draining
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grows(backlog: impl Fn(u64) -> u64) -> bool {
        let bucket = |index| Bucket { backlog: backlog(index), ..Bucket::default() };
        keeps_growing(&(0..200).map(bucket).collect::<Vec<_>>(), 100_000)
    }

    #[test]
    fn only_lasting_growth_counts() {
        assert!(grows(|index| index * 10));
        assert!(!grows(|index| 5_000 + index % 7 * 100), "large but steady");
        assert!(!grows(|index| if index < 120 { 10 } else { 20_000 - index * 80 }), "draining");
        assert!(!grows(|index| if index == 199 { 5_000 } else { 10 }), "a pause at the very end");
    }
}
