//! The imported settings as a scenario file.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Fact, Facts, Import};

const TABLE_ORDER: [&str; 8] =
    ["", "workload", "calls", "client", "network", "proxy", "server", "slo"];

/// A value as TOML writes it, on one line.
pub fn literal(value: &Value) -> String {
    match value {
        // JSON's escapes are TOML's too, and never span lines.
        Value::String(_) => value.to_string(),
        _ => toml::Value::try_from(value)
            .map_or_else(|_| value.to_string(), |value| value.to_string()),
    }
}

fn tables(settings: &Facts, comment: impl Fn(&Fact) -> String) -> String {
    let mut tables = IndexMap::<_, Vec<_>>::new();
    for (key, fact) in &settings.0 {
        let (table, name) = key.rsplit_once('.').unwrap_or(("", key));
        tables.entry(table).or_default().push((format!("{name} = {}", literal(&fact.value)), fact));
    }
    tables.sort_by_cached_key(|table, _| {
        let top = table.split('.').next();
        TABLE_ORDER.iter().position(|known| Some(*known) == top).unwrap_or(TABLE_ORDER.len())
    });
    let mut text = String::new();
    for (table, lines) in tables {
        if !table.is_empty() {
            _ = writeln!(text, "\n[{table}]");
        }
        for (line, fact) in lines {
            _ = writeln!(text, "{}", format!("{line:<26} {}", comment(fact)).trim_end());
        }
    }
    text
}

pub fn plain(settings: &Facts) -> String {
    tables(settings, |_| String::new())
}

pub fn commented(import: &Import, measured: Option<&str>) -> String {
    let mut text = String::from("# Imported from:\n");
    for source in &import.sources {
        _ = writeln!(text, "#   {} ({})", source.name, source.kind);
    }
    text += "# Check each value that is marked as assumed.\n";
    for warning in &import.warnings {
        _ = writeln!(text, "# Warning: {warning}");
    }
    text += "\n";
    if let Some(path) = measured.filter(|_| import.settings.get("measured").is_none()) {
        _ = writeln!(text, "measured = {}", literal(&path.into()));
    }
    text += &tables(&import.settings, |fact| format!("# {}: {}", fact.basis, fact.how));
    let events = import.sources.iter().flat_map(|source| &source.rare_events);
    for (index, (kind, length, origin)) in events.enumerate() {
        _ = write!(
            text,
            "\n# {origin}. Uncomment it for a plan that must survive one in each run.\n\
             # [events.{kind}_{}]\n# kind = \"{kind}\"\n# at = \"500ms\"\n# for = \"{length}\"\n",
            index + 1
        );
    }
    text
}
