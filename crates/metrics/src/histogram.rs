//! A log-linear histogram of nanoseconds, with an exact mean, minimum and maximum.

use crate::Percentiles;

/// 256 bins for each doubling put a percentile within 0.2% of the truth.
const PRECISION: u32 = 8;

/// It holds only the bins up to its maximum, and merges only the occupied range, because a run
/// merges and clears one at every timeline bucket.
#[derive(Clone, Debug)]
pub struct Histogram {
    bins: Vec<u64>,
    count: u64,
    sum: u128,
    min: u64,
    max: u64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { bins: Vec::new(), count: 0, sum: 0, min: u64::MAX, max: 0 }
    }
}

#[inline]
fn bin_of(value: u64) -> usize {
    let shift = (value | 1 << PRECISION).ilog2() - PRECISION;
    ((shift as usize) << PRECISION) + (value >> shift) as usize
}

fn middle_of(bin: usize) -> u64 {
    let shift = (bin >> PRECISION).saturating_sub(1);
    let low = ((bin - (shift << PRECISION)) as u64) << shift;
    low + (1 << shift) / 2
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, nanos: u64) {
        let bin = bin_of(nanos);
        if bin >= self.bins.len() {
            self.bins.resize(bin + 1, 0);
        }
        self.bins[bin] += 1;
        self.count += 1;
        self.sum += u128::from(nanos);
        self.min = self.min.min(nanos);
        self.max = self.max.max(nanos);
    }

    /// Moves every value into `other`.
    pub fn drain_into(&mut self, other: &mut Self) {
        if self.count == 0 {
            return;
        }
        let occupied = bin_of(self.min)..bin_of(self.max) + 1;
        other.bins.resize(other.bins.len().max(occupied.end), 0);
        for (from, to) in self.bins[occupied.clone()].iter_mut().zip(&mut other.bins[occupied]) {
            *to += std::mem::take(from);
        }
        other.count += self.count;
        other.sum += self.sum;
        other.min = other.min.min(self.min);
        other.max = other.max.max(self.max);
        *self = Self { bins: std::mem::take(&mut self.bins), ..Self::default() };
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Zero when empty, like every other figure.
    pub fn mean_us(&self) -> f64 {
        self.sum as f64 / self.count.max(1) as f64 / 1e3
    }

    pub fn quantile_us(&self, quantile: f64) -> f64 {
        if self.count == 0 {
            return 0.0;
        }
        // The quantiles that matter are high, so count from the top.
        let mut above = self.count - ((quantile * self.count as f64).ceil() as u64).max(1);
        let mut bin = bin_of(self.max);
        while self.bins[bin] <= above {
            above -= self.bins[bin];
            bin -= 1;
        }
        middle_of(bin).clamp(self.min, self.max) as f64 / 1e3
    }

    pub fn percentiles(&self) -> Percentiles {
        Percentiles {
            mean: self.mean_us(),
            p50: self.quantile_us(0.5),
            p99: self.quantile_us(0.99),
            p999: self.quantile_us(0.999),
            max: self.max as f64 / 1e3,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_a_sorted_list_after_merging() {
        let values: Vec<u64> = (1..=20_000u64).map(|n| n * n * 7).collect();
        let (mut part, mut whole) = (Histogram::default(), Histogram::default());
        for chunk in values.chunks(999) {
            chunk.iter().for_each(|value| part.record(*value));
            part.drain_into(&mut whole);
        }
        assert_eq!((part.count(), whole.count()), (0, 20_000));
        for (quantile, rank) in [(0.0001, 2), (0.5, 10_000), (0.99, 19_800), (1.0, 20_000)] {
            let exact = values[rank - 1] as f64 / 1e3;
            assert!((whole.quantile_us(quantile) / exact - 1.0).abs() < 0.002, "{quantile}");
        }
    }

    #[test]
    fn a_constant_is_reported_exactly() {
        let mut histogram = Histogram::default();
        (0..10).for_each(|_| histogram.record(5_100_000));
        let all = Percentiles { mean: 5100.0, p50: 5100.0, p99: 5100.0, p999: 5100.0, max: 5100.0 };
        assert_eq!(histogram.percentiles(), all);
    }
}
