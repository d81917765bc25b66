//! Figures as people read them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Whole numbers are shown in full.
    #[default]
    Count,
    /// So many a second. The label or the sentence says of what.
    Rate,
    Micros,
    Seconds,
    /// A fraction, shown as a percentage.
    Share,
    Bytes,
    /// A ratio: `2.5×`.
    Times,
}

const TIMES: &[(f64, &str)] = &[(1.0, " µs"), (1e3, " ms"), (1e6, " s")];
const SIZES: &[(f64, &str)] =
    &[(1.0, " B"), (1024.0, " KiB"), (1_048_576.0, " MiB"), (1_073_741_824.0, " GiB")];
const SHORT_COUNTS: &[(f64, &str)] = &[(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")];

impl Unit {
    /// For sentences and tables, to three figures: `1.25 ms`, `172,000`, `45%`. NaN is a dash.
    pub fn format(self, value: f64) -> String {
        match self {
            _ if !value.is_finite() => "–".into(),
            Self::Count if value.fract() == 0.0 => grouped(value),
            Self::Share | Self::Times if value.abs() < 0.995 => self.to_figures(value, 2),
            _ => self.to_figures(value, 3),
        }
    }

    /// For an axis that reaches `largest`.
    pub(crate) fn tick(self, value: f64, largest: f64) -> String {
        match self {
            _ if value == 0.0 => "0".into(),
            Self::Count | Self::Rate if largest > 1e4 => scaled(value, SHORT_COUNTS, 4),
            Self::Seconds if largest >= 1.0 && value >= 0.1 => scaled(value, &[(1.0, " s")], 4),
            _ => self.to_figures(value, 4),
        }
    }

    /// The size of the unit in which `value` is shown, where that is no power of ten.
    pub(crate) fn multiple(self, value: f64) -> f64 {
        if self == Self::Bytes { step_for(value, SIZES).0 } else { 1.0 }
    }

    fn to_figures(self, value: f64, figures: usize) -> String {
        match self {
            Self::Count | Self::Rate => grouped(round(value, figures)),
            Self::Micros => scaled(value, TIMES, figures),
            Self::Seconds => scaled(value * 1e6, TIMES, figures),
            Self::Share => grouped(round(value * 100.0, figures)) + "%",
            Self::Bytes => scaled(value, SIZES, figures),
            Self::Times => grouped(round(value, figures)) + "×",
        }
    }
}

/// Rounds to a number of significant figures.
pub fn round(value: f64, figures: usize) -> f64 {
    // Going through decimal text lands on the float that prints shortest. Adding 0 drops a -0.
    format!("{value:.*e}", figures - 1).parse().unwrap_or(value) + 0.0
}

fn step_for(value: f64, steps: &[(f64, &'static str)]) -> (f64, &'static str) {
    // 999.7 µs rounds to 1 ms, so it belongs to the next step.
    *steps.iter().rfind(|(size, _)| value.abs() >= size * 0.9995).unwrap_or(&steps[0])
}

fn scaled(value: f64, steps: &[(f64, &'static str)], figures: usize) -> String {
    let (size, suffix) = step_for(value, steps);
    grouped(round(value / size, figures)) + suffix
}

fn grouped(value: f64) -> String {
    let mut text = value.to_string();
    let mut comma = text.find('.').unwrap_or(text.len());
    while comma > 3 + usize::from(value < 0.0) {
        comma -= 3;
        text.insert(comma, ',');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::Unit::*;

    #[test]
    fn figures_are_rounded_and_carry_their_unit() {
        for (unit, value, text) in [
            (Count, 12_345.0, "12,345"),
            (Count, -123_456.0, "-123,456"),
            (Count, 14.291, "14.3"),
            (Rate, 1_821_053.0, "1,820,000"),
            (Micros, 999.7, "1 ms"),
            (Micros, 2452.0, "2.45 ms"),
            (Micros, -0.0, "0 µs"),
            (Seconds, 0.25, "250 ms"),
            (Share, 0.4567, "46%"),
            (Share, 0.00123, "0.12%"),
            (Share, 2.58, "258%"),
            (Bytes, 16_384.0, "16 KiB"),
            (Times, 2.1804, "2.18×"),
            (Micros, f64::NAN, "–"),
        ] {
            assert_eq!(unit.format(value), text);
        }
    }

    #[test]
    fn ticks_are_short() {
        assert_eq!(Rate.tick(1_500_000.0, 2e6), "1.5M");
        assert_eq!(Count.tick(1000.0, 1e4), "1,000");
        assert_eq!(Seconds.tick(0.5, 3.0), "0.5 s");
    }
}
