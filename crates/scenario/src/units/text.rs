//! Quantities as people type them, and as we write them back.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Bandwidth, Cost, Size, Time};

const NANOSECONDS: &[(&[&str], f64)] = &[
    (&["ns", "nsec", "nanosecond"], 1.0),
    (&["us", "\u{b5}s", "\u{3bc}s", "usec", "microsecond"], 1e3),
    (&["ms", "msec", "milli", "millisecond"], 1e6),
    (&["s", "sec", "second"], 1e9),
    (&["m", "min", "minute"], 60e9),
    (&["h", "hr", "hour"], 3_600e9),
    (&["d", "day"], 86_400e9),
];

/// Splits `"1.5 ms"` into 1.5 and `"ms"`.
fn split(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let numeric = |c: char| c.is_ascii_digit() || "+-._eE".contains(c);
    let digits =
        text[..text.find(|c| !numeric(c)).unwrap_or(text.len())].trim_end_matches(['e', 'E']);
    let number: f64 = digits.replace('_', "").parse().ok()?;
    number.is_finite().then(|| (number, text[digits.len()..].trim_start()))
}

/// Reads `100k`, `1.5M`, `50k/s` or `0.1%`.
pub fn parse_number(text: &str) -> Option<f64> {
    let (number, unit) = split(text)?;
    let exponent = match unit.strip_suffix("/s").unwrap_or(unit) {
        "" => 0,
        "%" => -2,
        "k" | "K" => 3,
        "M" => 6,
        "G" => 9,
        _ => return None,
    };
    // Shifting the decimal point is exact, where 1.1 × 1000 is not.
    format!("{number}e{exponent}").parse().ok().filter(|scaled: &f64| scaled.is_finite())
}

/// Reads `1.5ms` or `1m 30s`.
fn parse_nanoseconds(mut text: &str) -> Option<f64> {
    let (mut total, mut sign) = (0.0, 1.0);
    loop {
        let (number, rest) = split(text)?;
        let (unit, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let unit = unit.to_lowercase();
        let spells =
            |name: &&str| unit == *name || (name.len() > 2 && unit.strip_suffix('s') == Some(name));
        total += number.abs() * NANOSECONDS.iter().find(|(names, _)| names.iter().any(spells))?.1;
        if number < 0.0 {
            sign = -1.0;
        }
        if rest.trim().is_empty() {
            return Some(sign * total);
        }
        text = rest;
    }
}

fn prefix_scale(prefix: &str) -> Option<f64> {
    let prefix = prefix.to_lowercase();
    let (letter, base) =
        prefix.strip_suffix('i').map_or((prefix.as_str(), 1000_u64), |letter| (letter, 1024));
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == letter)?;
    Some(base.pow(power as u32) as f64)
}

fn parse_bytes(text: &str) -> Option<f64> {
    let (number, unit) = split(text)?;
    let unit = unit.to_lowercase();
    let prefix = ["bytes", "byte", "b"].iter().find_map(|suffix| unit.strip_suffix(suffix));
    Some(number * prefix_scale(prefix.unwrap_or(&unit))?)
}

fn parse_bytes_a_second(text: &str) -> Option<f64> {
    let (number, unit) = split(text)?;
    let bytes = ["B/s", "Bps"].iter().find_map(|suffix| unit.strip_suffix(suffix));
    if let Some(prefix) = bytes {
        return Some(number * prefix_scale(prefix)?);
    }
    let unit = unit.to_lowercase();
    let prefix = ["bps", "bit/s", "bits/s", "bit", "b/s"]
        .iter()
        .find_map(|suffix| unit.strip_suffix(suffix))?;
    Some(number * prefix_scale(prefix)? / 8.0)
}

/// What a [`Quantity`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A count, a rate, a share, or a size written without a unit.
    Plain,
    Seconds,
    Bytes,
    BytesPerSecond,
}

/// A swept value or a CSV cell as a number, for an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    pub number: f64,
    pub unit: Unit,
}

impl Quantity {
    /// `None` for a word, a boolean or a table.
    pub fn of(value: &Value) -> Option<Self> {
        let with = |unit| move |number| Self { number, unit };
        let Value::String(text) = value else { return value.as_f64().map(with(Unit::Plain)) };
        parse_number(text)
            .map(with(Unit::Plain))
            .or_else(|| parse_nanoseconds(text).map(|ns| ns / 1e9).map(with(Unit::Seconds)))
            .or_else(|| parse_bytes(text).map(with(Unit::Bytes)))
            .or_else(|| parse_bytes_a_second(text).map(with(Unit::BytesPerSecond)))
    }
}

/// Whether two values of one key mean the same, as `"1KiB"` and `1024` or `"set"` and `"SET"` do.
pub fn same_value(a: &Value, b: &Value) -> bool {
    match (Quantity::of(a), Quantity::of(b), a, b) {
        (Some(a), Some(b), ..) => (a.number - b.number).abs() <= 1e-12 * a.number.abs(),
        (.., Value::String(a), Value::String(b)) => a.eq_ignore_ascii_case(b),
        _ => a == b,
    }
}

/// Rounds to four significant digits.
pub fn significant(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}

/// How one kind of quantity is read, and what to say when it cannot be.
struct Kind {
    name: &'static str,
    parse: fn(&str) -> Option<f64>,
    /// The unit to suggest for a bare number; `None` where a bare number is fine.
    usual_unit: Option<&'static str>,
    examples: &'static str,
}

const DURATION: Kind = Kind {
    name: "duration",
    parse: parse_nanoseconds,
    usual_unit: Some("ms"),
    examples: r#"write it like "500us", "1.5ms" or "2s"; the units are ns, us, ms, s, min and h"#,
};
const SIZE: Kind = Kind {
    name: "size",
    parse: parse_bytes,
    usual_unit: None,
    examples: r#"write a number of bytes, or a size like "16KiB" or "1.5MB""#,
};
const BANDWIDTH: Kind = Kind {
    name: "bandwidth",
    parse: parse_bytes_a_second,
    usual_unit: Some("Mbps"),
    examples: r#"write it like "1Gbps", "100Mbit/s" or "125MB/s""#,
};

impl Kind {
    fn read<'de, D: Deserializer<'de>>(&self, deserializer: D) -> Result<f64, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let Self { name, examples, .. } = self;
        let number =
            if text.eq_ignore_ascii_case("none") { Some(0.0) } else { (self.parse)(&text) };
        Err(D::Error::custom(match (number, self.usual_unit) {
            (Some(number), _) if number < 0.0 => format!("a {name} cannot be negative\n{examples}"),
            (Some(number), _) if number > 1e18 => format!("{value} is too large for a {name}"),
            (Some(number), _) => return Ok(number),
            (None, Some(unit)) if split(&text).is_some_and(|(_, unit)| unit.is_empty()) => {
                format!(
                    "this {name} needs a unit\nadd the unit that you mean, as in \"{text}{unit}\""
                )
            }
            (None, _) => format!("{value} is not a {name}\n{examples}"),
        }))
    }
}

/// Writes `amount` in the largest unit that it fills.
fn write_scaled(f: &mut fmt::Formatter<'_>, amount: f64, units: &[(&str, f64)]) -> fmt::Result {
    let (unit, scale) = units.iter().rfind(|(_, scale)| amount >= *scale).unwrap_or(&units[0]);
    write!(f, "{}{unit}", significant(amount / scale))
}

const TIME_UNITS: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];

impl fmt::Display for Time {
    /// Exact, so that it reads back as itself.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = [("h", Time::secs(3_600)), ("min", Time::secs(60))]
            .into_iter()
            .find(|(_, unit)| *self > *unit && self.0.is_multiple_of(unit.0));
        if let Some((name, unit)) = whole {
            return write!(f, "{}{name}", self.0 / unit.0);
        }
        let filled = TIME_UNITS.iter().rfind(|(_, scale)| self.0 as f64 >= *scale);
        let (unit, scale) = filled.unwrap_or(&TIME_UNITS[3]);
        write!(f, "{}{unit}", self.0 as f64 / scale)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_scaled(f, self.0, &TIME_UNITS)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [("B", 0), ("KiB", 10), ("MiB", 20), ("GiB", 30), ("TiB", 40)];
        write_scaled(f, self.0 as f64, &units.map(|(unit, bits)| (unit, (1_u64 << bits) as f64)))
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_scaled(f, self.0 * 8.0, &[("bps", 1.0), ("kbps", 1e3), ("Mbps", 1e6), ("Gbps", 1e9)])
    }
}

macro_rules! quantity {
    ($type:ident, $kind:ident, $convert:expr, $json_type:tt, $examples:tt) => {
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $kind.read(deserializer).map($convert).map(Self)
            }
        }

        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $json_type, "examples": $examples })
            }
        }
    };
}

impl std::str::FromStr for Time {
    type Err = String;

    /// For a flag on the command line.
    fn from_str(text: &str) -> Result<Self, String> {
        crate::load::decode(&text.into()).map_err(|fault| fault.to_string())
    }
}

quantity!(Time, DURATION, |ns| ns.round() as u64, "string", ["500us", "2ms", "5s"]);
quantity!(Cost, DURATION, |ns| ns, "string", ["0.2ns", "3us"]);
quantity!(Size, SIZE, |bytes| bytes.round() as u64, ["integer", "string"], [32, "16KiB"]);
quantity!(Bandwidth, BANDWIDTH, |rate| rate, "string", ["1Gbps", "125MB/s"]);
