//! What one source says, with how each value is known.

use std::fmt;

use indexmap::IndexMap;
use resplan_scenario::{Time, significant};
use serde::Serialize;
use serde_json::Value;

use super::runs::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// It stands in the file.
    Read,
    /// It was worked out from figures in the file.
    Derived,
    /// No file records it.
    Assumed,
    /// It came from `--set`.
    Given,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fact {
    pub value: Value,
    pub basis: Basis,
    /// Where it was read, how it was derived, or why it was assumed.
    pub how: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts(pub IndexMap<String, Fact>);

impl Facts {
    pub(super) fn add(&mut self, name: &str, value: impl Into<Value>, basis: Basis, how: &str) {
        self.0.insert(name.into(), Fact { value: tidy(value.into()), basis, how: how.into() });
    }

    pub(super) fn read(&mut self, name: &str, value: impl Into<Value>, how: &str) {
        self.add(name, value, Basis::Read, how);
    }

    /// A fraction keeps four significant digits, or all of its whole part.
    pub(super) fn derive(&mut self, name: &str, value: impl Into<Value>, how: &str) {
        let value = value.into();
        self.add(
            name,
            value.as_f64().map_or(value, |exact| rounded(exact).into()),
            Basis::Derived,
            how,
        );
    }

    pub(super) fn assume(&mut self, name: &str, value: impl Into<Value>, why: &str) {
        self.add(name, value, Basis::Assumed, why);
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).map(|fact| &fact.value)
    }

    pub(super) fn number(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_f64()
    }
}

pub(super) fn rounded(number: f64) -> f64 {
    if number.abs() < 1e3 { significant(number) } else { number.round() }
}

/// `3.0` as `3`.
fn tidy(value: Value) -> Value {
    match value.as_f64() {
        Some(number @ 0.0..9e15) if number.fract() == 0.0 => (number as u64).into(),
        _ => value,
    }
}

/// A time as a scenario writes it.
pub(super) fn micros(count: f64) -> String {
    Time(significant(count * 1e3) as u64).to_string()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Empty,
    Ping,
    RedisBenchmark,
    Memtier,
    Info,
    ClientList,
    Slowlog,
    TimeSeries,
}

/// Something that no file records, and the flag that supplies it.
#[derive(Clone, Debug, Serialize)]
pub struct Missing {
    pub what: String,
    pub flag: String,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The file or files.
    pub name: String,
    pub kind: Kind,
    pub facts: Facts,
    /// What was measured, and with which settings.
    pub runs: Vec<Run>,
    /// Scenario keys.
    #[serde(skip)]
    pub(super) settings: Facts,
    /// Things that happen too rarely for the scenario's window: their kind, length and origin.
    #[serde(skip)]
    pub(super) rare_events: Vec<(&'static str, String, String)>,
    /// Besides the settings that are assumed.
    #[serde(skip)]
    pub(super) missing: Vec<Missing>,
    #[serde(skip)]
    warnings: Vec<String>,
}

impl Finding {
    pub(super) fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.replace(char::is_control, " "),
            kind,
            facts: Facts::default(),
            runs: Vec::new(),
            settings: Facts::default(),
            rare_events: Vec::new(),
            missing: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub(super) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub(super) fn lacks(&mut self, what: &str, flag: impl Into<String>) {
        self.missing.push(Missing { what: what.into(), flag: flag.into() });
    }

    pub(super) fn named_warnings(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|warning| format!("{}: {warning}", self.name))
    }
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Derived => "derived",
            Self::Assumed => "assumed",
            Self::Given => "given",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Empty => "empty",
            Self::Ping => "PING",
            Self::RedisBenchmark => "redis-benchmark",
            Self::Memtier => "memtier_benchmark",
            Self::Info => "INFO",
            Self::ClientList => "CLIENT LIST",
            Self::Slowlog => "SLOWLOG GET",
            Self::TimeSeries => "time series",
        })
    }
}

impl Fact {
    /// The value as `--set` takes it.
    pub fn written(&self) -> String {
        self.value.as_str().map_or_else(|| super::scenario::literal(&self.value), str::to_owned)
    }
}
