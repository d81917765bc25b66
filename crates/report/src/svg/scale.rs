//! From values to positions, with ticks at round figures.

use libm::{log2, log10, pow};

use super::frame::Ruler;
use super::text::text_width;
use crate::{Axis, Unit};

/// Data whose largest value is this many times its smallest gets a logarithmic axis.
const LOG_RATIO: f64 = 25.0;
/// The part of a logarithmic axis that sets zero apart, when the data hold one.
const ZERO_GAP: f64 = 0.09;

#[derive(Clone, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    pub log: bool,
    /// The step between the ticks of a linear scale.
    step: f64,
    zero_gap: f64,
    unit: Unit,
}

impl Scale {
    /// A scale that holds the values, with about `intervals` steps if it is linear.
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64>, intervals: f64) -> Self {
        let (mut min, mut least_positive, mut max) = (0.0, f64::INFINITY, 0.0);
        let (mut has_zero, mut is_whole) = (false, axis.unit == Unit::Count);
        for value in values.filter(|value| value.is_finite()) {
            (min, max) = (value.min(min), value.max(max));
            is_whole &= value.fract() == 0.0;
            if value > 0.0 {
                least_positive = least_positive.min(value);
            } else {
                has_zero = true;
            }
        }
        let max = axis.max.filter(|limit| limit.is_finite()).unwrap_or(max);
        let can_be_log = min == 0.0 && least_positive < max;
        let unit = axis.unit;
        if can_be_log && axis.log.unwrap_or(max >= least_positive * LOG_RATIO) {
            let rounds = round_figures(unit, least_positive, max);
            let low = rounds.iter().rfind(|&&round| round <= least_positive);
            let high = rounds.iter().find(|&&round| round >= max).filter(|_| axis.max.is_none());
            let (low, high) = (*low.unwrap_or(&least_positive), *high.unwrap_or(&max));
            let zero_gap = if has_zero { ZERO_GAP } else { 0.0 };
            return Self { low, high, log: true, step: 0.0, zero_gap, unit };
        }
        let max = if max > min { max } else { min + 1.0 };
        let multiple = unit.multiple(max);
        let step = round_step((max - min) / multiple / intervals) * multiple;
        let step = if is_whole { step.ceil() } else { step };
        // A hair over a tick, such as a CPU of 100.2%, does not earn another step.
        let high = if axis.max.is_some() { max } else { (max / step - 0.03).ceil() * step };
        let low = (min / step).floor() * step;
        Self { low, high: high.max(max), log: false, step, zero_gap: 0.0, unit }
    }

    pub fn up_to(high: f64) -> Self {
        Self { low: 0.0, high, log: false, step: high, zero_gap: 0.0, unit: Unit::Count }
    }

    /// The name of an axis on this scale.
    pub fn name(&self, axis: &Axis) -> String {
        format!("{}{}", axis.label, if self.log { " (log scale)" } else { "" })
    }

    /// The inverse of [`Scale::share`].
    pub fn value(&self, share: f64) -> f64 {
        if self.log {
            self.low * pow(self.high / self.low, (share - self.zero_gap) / (1.0 - self.zero_gap))
        } else {
            self.low + share * (self.high - self.low)
        }
    }

    /// From 0 at the start of the axis to 1 at its end.
    pub fn share(&self, value: f64) -> f64 {
        let share = if !self.log {
            (value - self.low) / (self.high - self.low)
        } else if value <= 0.0 {
            0.0
        } else {
            let share = log10(value / self.low) / log10(self.high / self.low);
            self.zero_gap + (1.0 - self.zero_gap) * share
        };
        if share.is_nan() { 0.0 } else { share.clamp(-10.0, 10.0) }
    }

    /// The densest round ticks whose labels do not touch on an axis of this length.
    pub fn ticked(self, length: f64, horizontal: bool) -> Ruler {
        let room = |label: &str| if horizontal { text_width(label) / 2.0 + 6.0 } else { 11.0 };
        let mut ticks = Vec::new();
        for values in self.candidates() {
            let labelled = |value| (value, self.unit.tick(value, self.high));
            let zero = (self.zero_gap > 0.0).then_some(0.0);
            ticks = zero.into_iter().chain(values).map(labelled).collect();
            let apart = |pair: &[(f64, String)]| {
                (self.share(pair[1].0) - self.share(pair[0].0)) * length
                    >= room(&pair[0].1) + room(&pair[1].1)
            };
            if ticks[zero.iter().len()..].windows(2).all(apart) {
                break;
            }
        }
        Ruler { scale: self, ticks }
    }

    fn candidates(&self) -> Vec<Vec<f64>> {
        let thinned = |values: &[f64], every| values.iter().copied().step_by(every).collect();
        let within = |value: &f64| (self.low * 0.999..=self.high * 1.001).contains(value);
        if !self.log {
            let steps =
                (self.low / self.step).round() as i64..=(self.high / self.step + 1e-6) as i64;
            let all: Vec<_> = steps.map(|count| count as f64 * self.step).collect();
            return (1..4).map(|every| thinned(&all, every)).collect();
        }
        let mut fine = round_figures(self.unit, self.low, self.high);
        fine.retain(within);
        let mut coarse = fine.clone();
        coarse.retain(|&value| {
            let power = if self.unit == Unit::Bytes { log2(value) / 2.0 } else { log10(value) };
            (power - power.round()).abs() < 1e-6
        });
        let dense = (fine.len() <= 10).then_some(fine);
        dense.into_iter().chain([1, 2, 3, 10, 100].map(|every| thinned(&coarse, every))).collect()
    }
}

/// 1, 2, 5, 10, … (or powers of two, for bytes) from below `low` to above `high`.
fn round_figures(unit: Unit, low: f64, high: f64) -> Vec<f64> {
    let (base, factors): (f64, &[f64]) =
        if unit == Unit::Bytes { (2.0, &[1.0]) } else { (10.0, &[1.0, 2.0, 5.0]) };
    let power = |value| (log10(value) / log10(base)).floor() as i32;
    (power(low) - 1..=power(high) + 1)
        .flat_map(|power| factors.iter().map(move |factor| factor * pow(base, power.into())))
        .collect()
}

fn round_step(rough: f64) -> f64 {
    let rounds = round_figures(Unit::Count, rough, rough);
    rounds.into_iter().find(|&round| round >= rough * 0.8).unwrap_or(rough)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(unit: Unit, values: &[f64], length: f64) -> String {
        let scale = Scale::new(&Axis::new("", unit), values.iter().copied(), 5.0);
        let labels: Vec<_> =
            scale.ticked(length, true).ticks.into_iter().map(|tick| tick.1).collect();
        labels.join("|")
    }

    #[test]
    fn ticks_are_round_and_thin_out_on_a_short_axis() {
        assert_eq!(labels(Unit::Rate, &[91e3, 380e3], 600.0), "0|100k|200k|300k|400k");
        assert_eq!(labels(Unit::Share, &[0.4, 1.002], 600.0), "0|20%|40%|60%|80%|100%");
        assert_eq!(labels(Unit::Count, &[1.0, 3.0], 600.0), "0|1|2|3");
        assert_eq!(labels(Unit::Count, &[1.0, 100.0], 600.0), "1|2|5|10|20|50|100");
        assert_eq!(labels(Unit::Count, &[1.0, 100.0], 100.0), "1|10|100");
        assert_eq!(labels(Unit::Bytes, &[32.0, 4096.0], 200.0), "64 B|256 B|1 KiB|4 KiB");
    }

    #[test]
    fn zero_keeps_a_place_on_a_logarithmic_axis() {
        assert_eq!(
            labels(Unit::Micros, &[0.0, 10.0, 1e5], 600.0),
            "0|10 µs|100 µs|1 ms|10 ms|100 ms"
        );
    }
}
