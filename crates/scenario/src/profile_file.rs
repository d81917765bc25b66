//! Reading and writing profiles, whatever their fields.

use std::path::Path;

use serde_json::Value;

use crate::load::{FORMAT, Fault, Source, decode};
use crate::units::significant;
use crate::{Error, MAX_FILE, Profile, Quantity, Result, Unit, read_text};

pub const DEFAULT_PROFILE: &str = "redis-7.0";

const BUILT_IN: &[(&str, &str)] = &[
    ("ideal", ""),
    ("redis-7.0", include_str!("../profiles/redis-7.0.toml")),
    ("redis-8", include_str!("../profiles/redis-8.toml")),
    ("valkey-9", include_str!("../profiles/valkey-9.toml")),
];

/// The tables whose numbers are not prices or shares.
const NOT_COSTS: [&str; 3] = ["description", "covers", "undetermined"];

impl Profile {
    pub fn built_in_names() -> Vec<&'static str> {
        BUILT_IN.iter().map(|(name, _)| *name).collect()
    }

    pub fn built_in(name: &str) -> Option<Self> {
        let (name, text) =
            BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
        Some(Self::parse(name, text).expect("a test reads every built-in profile"))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let profile = Self::parse(&path.display().to_string(), &read_text(path, MAX_FILE)?)?;
        if profile == (Self { name: profile.name.clone(), ..Self::default() }) {
            return Err(Error::new(format!("the profile {} holds no cost", path.display()))
                .help("for no costs at all, write profile = \"ideal\""));
        }
        Ok(Self { name: path.file_name().unwrap_or_default().to_string_lossy().into(), ..profile })
    }

    /// Costs that the text leaves out are zero.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let source = Source { name: name.into(), text: text.into() };
        let tree = source.tree()?;
        let checked = decode(&tree).and_then(|profile| check("", &tree).map(|()| profile));
        let mut profile: Self = checked.map_err(|fault| source.error(&fault))?;
        profile.name = name.into();
        profile.commands =
            profile.commands.into_iter().map(|(name, cost)| (name.to_uppercase(), cost)).collect();
        Ok(profile)
    }

    /// The profile as a file, at four significant digits.
    pub fn to_toml(&self) -> String {
        let mut table = toml::Table::try_from(self).expect("a profile holds only what TOML can");
        table
            .iter_mut()
            .filter(|(name, _)| !NOT_COSTS.contains(&name.as_str()))
            .for_each(|(_, value)| round(value));
        format!("format = {FORMAT}\n{table}")
    }
}

fn round(value: &mut toml::Value) {
    match value {
        toml::Value::Float(number) => *number = significant(*number),
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, value)| round(value)),
        _ => {}
    }
}

/// Bounds each value by its unit and, for a plain number, by its name.
fn check(name: &str, value: &Value) -> Result<(), Fault> {
    if let Value::Object(table) = value {
        let mut costs = table.iter().filter(|(name, _)| !NOT_COSTS.contains(&name.as_str()));
        return costs
            .try_for_each(|(name, value)| check(name, value).map_err(|fault| fault.within(name)));
    }
    let Some(Quantity { number, unit }) = Quantity::of(value) else { return Ok(()) };
    let (allowed, words) = match unit {
        Unit::Seconds if name.contains("byte") => (0.0..=1e-3, "at most 1ms"),
        Unit::Seconds => (0.0..=10.0, "at most 10s"),
        _ if name.ends_with("size") => (64.0..=(1 << 30) as f64, "from 64 bytes to 1GiB"),
        _ if name.ends_with("share") => (0.0..=0.9, "from 0 to 0.9"),
        _ if name.ends_with("saving") => (-10.0..=1.0, "from -10 to 1"),
        _ => (0.0..=1e6, "from 0 to 1,000,000"),
    };
    if allowed.contains(&number) { Ok(()) } else { Err(Fault::new(format!("must be {words}"))) }
}
