//! Quantities with units.

mod distribution;
mod text;

pub use distribution::Distribution;
pub use text::{Quantity, Unit, parse_number, same_value, significant};

/// A length of time, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

impl Time {
    pub const fn micros(count: u64) -> Self {
        Self(count * 1_000)
    }

    pub const fn millis(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    pub const fn secs(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

/// A number of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

/// Bytes a second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bandwidth(pub f64);

/// A profile's price, in nanoseconds, which may be a fraction of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Cost(pub f64);
