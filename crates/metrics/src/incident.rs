//! Reads a timeline for when service came back after an event.

use crate::{Incident, Resource, Slice};

/// A slice is abnormal past these multiples of the run's normal latency and backlog.
const SLOWDOWN: f64 = 2.0;
const PILE_UP: f64 = 3.0;
/// Less than this is within the reach of an ordinary scheduling pause.
const NOTICEABLE_US: f64 = 250.0;
const NOTICEABLE_CALLS: f64 = 20.0;
const NOTICEABLE_ERROR_RATE: f64 = 0.01;
/// Trouble that comes back after the trigger counts once it fills this many slices.
const LASTING: usize = 4;

/// `full` holds the resource, if any, that was full in each slice. `trigger` is in seconds.
pub fn diagnose(
    slices: &[Slice],
    full: &[Option<Resource>],
    trigger: std::ops::Range<f64>,
) -> Incident {
    let first = slices.partition_point(|slice| slice.bucket.t_s + slice.seconds <= trigger.start);
    // A trigger at the very start leaves only the end of the run to say what normal is.
    let calm = if first >= 3 { &slices[..first] } else { &slices[slices.len() * 9 / 10..] };
    let normal = |figure: fn(&Slice) -> f64| {
        let mut values: Vec<f64> = calm.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() * 3 / 4).copied().unwrap_or(0.0)
    };
    let latency = normal(|slice| slice.mean_us);
    let backlog = normal(|slice| slice.bucket.backlog as f64);
    let errors = if first >= 3 { normal(|slice| slice.bucket.error_rate) } else { 0.0 };
    let served = normal(|slice| slice.bucket.throughput * slice.seconds);
    // Under a light load one empty slice is chance, but a long enough stretch of them is not.
    let quiet = (NOTICEABLE_CALLS / served).ceil().max(1.0) as usize;
    let is_silent = |index: usize| {
        let stretch = (index + 1).checked_sub(quiet).map(|start| &slices[start..=index]);
        stretch.is_some_and(|stretch| stretch.iter().all(|slice| slice.bucket.throughput == 0.0))
    };
    let abnormal = |index: usize| {
        let slice = &slices[index];
        slice.bucket.error_rate > 2.0 * errors + NOTICEABLE_ERROR_RATE
            || slice.mean_us > SLOWDOWN * latency + NOTICEABLE_US
            || slice.bucket.backlog as f64 > PILE_UP * backlog + NOTICEABLE_CALLS
            || is_silent(index)
    };

    // A few slow slices long after the trigger are noise, but failures never are.
    let after = slices.partition_point(|slice| slice.bucket.t_s <= trigger.end + slice.seconds);
    let troubled = |index: usize| {
        let failing = errors == 0.0 && slices[index].bucket.error_rate > 0.0;
        let since = index.saturating_sub(LASTING - 1).max(after.saturating_sub(1)).min(index);
        failing || (since..=index).all(abnormal)
    };
    let recovery_s = match (first..slices.len()).rev().find(|index| troubled(*index)) {
        None => Some(0.0),
        Some(last) if last + (slices.len() / 50).max(1) >= slices.len() => None,
        Some(last) => Some((slices[last + 1].bucket.t_s - trigger.end).max(0.0)),
    };
    let (run_end, slice_s) =
        slices.last().map_or((0.0, 0.0), |last| (last.bucket.t_s, last.seconds));
    let patience = (trigger.end - trigger.start).max(2.0 * slice_s);
    Incident {
        trigger_start_s: trigger.start,
        trigger_end_s: trigger.end,
        saturated_first: full.iter().skip(first).find_map(|resource| *resource),
        recovery_s,
        outlived_trigger: recovery_s.map_or(trigger.end < run_end, |seconds| seconds > patience),
    }
}
