//! Random streams, and draws from the distributions that a scenario names.

use rand_core::Rng;
use rand_pcg::Pcg64Mcg;
use resplan_scenario::Distribution;

/// The standard normal's 99th percentile.
const Z_99: f64 = 2.326_347_874;

#[derive(Clone)]
pub struct Stream(Pcg64Mcg);

/// SplitMix64's finaliser: nearby inputs give unrelated outputs.
fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}

impl Stream {
    /// Nothing but the arguments decides the stream, so the points of a sweep share their luck.
    pub fn new(seed: u64, purpose: &str, owner: &str, index: u32) -> Self {
        let labels = purpose.bytes().chain([0]).chain(owner.bytes()).map(u64::from);
        let mixed =
            labels.chain([index.into()]).fold(scramble(seed), |hash, next| scramble(hash ^ next));
        Self(Pcg64Mcg::new(u128::from(mixed) << 64 | u128::from(scramble(mixed))))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// In `[0, 1)`.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.bits() >> 11) as i64 as f64 / (1u64 << 53) as f64
    }

    /// With mean 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform())
    }

    fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }
}

/// A distribution, ready to draw from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sampler {
    Fixed(f64),
    Exponential(f64),
    Uniform { low: f64, width: f64 },
    LogNormal { median: f64, sigma: f64 },
}

impl Sampler {
    pub fn new<T>(distribution: &Distribution<T>, amount: impl Fn(&T) -> u64) -> Self {
        let number = |quantity| amount(quantity) as f64;
        match distribution {
            Distribution::Fixed(value) => Self::Fixed(number(value)),
            Distribution::Exponential(mean) => Self::Exponential(number(mean)),
            Distribution::Uniform(low, high) => {
                Self::Uniform { low: number(low), width: number(high) - number(low) }
            }
            Distribution::LogNormal { median, p99 } => {
                let sigma = libm::log(number(p99).max(1.0) / number(median).max(1.0)) / Z_99;
                Self::LogNormal { median: number(median), sigma }
            }
        }
    }

    #[inline]
    pub fn draw(&self, stream: &mut Stream) -> f64 {
        match *self {
            Self::Fixed(value) => value,
            Self::Exponential(mean) => mean * stream.exponential(),
            Self::Uniform { low, width } => low + width * stream.uniform(),
            Self::LogNormal { median, sigma } => median * libm::exp(sigma * stream.normal()),
        }
    }

    /// The mean of `count` draws.
    #[inline]
    pub fn draw_mean(&self, count: u32, stream: &mut Stream) -> f64 {
        match *self {
            Self::Fixed(value) => value,
            _ => (0..count).map(|_| self.draw(stream)).sum::<f64>() / f64::from(count),
        }
    }

    pub fn mean(&self) -> f64 {
        match *self {
            Self::Fixed(mean) | Self::Exponential(mean) => mean,
            Self::Uniform { low, width } => low + width / 2.0,
            Self::LogNormal { median, sigma } => median * libm::exp(sigma * sigma / 2.0),
        }
    }
}

#[test]
fn a_log_normal_has_the_median_and_p99_that_name_it() {
    let sampler = Sampler::new(&Distribution::LogNormal { median: 100u64, p99: 5_000 }, |n| *n);
    let mut stream = Stream::new(1, "test", "", 0);
    let mut draws: Vec<f64> = (0..200_000).map(|_| sampler.draw(&mut stream)).collect();
    draws.sort_by(f64::total_cmp);
    assert!((draws[100_000] / 100.0 - 1.0).abs() < 0.02);
    assert!((draws[198_000] / 5_000.0 - 1.0).abs() < 0.05);
}
