//! SLOWLOG GET, in each of redis-cli's styles: which commands are slow, and how often.

use indexmap::IndexMap;

use super::finding::micros;
use super::text::{OTHER, call_table, command, median, number};
use super::{Finding, Kind};

/// From 2008 to 2096.
const UNIX_SECONDS: std::ops::Range<f64> = 1.2e9..4e9;
/// A log with a low threshold also holds ordinary commands.
const SLOW_MICROS: f64 = 1e3;
/// Fewer entries give no rate.
const ENOUGH_ENTRIES: usize = 10;

struct Entry {
    id: f64,
    at: f64,
    micros: f64,
    command: String,
}

/// The fields on a line, without the numbering and the types that redis-cli or RESP add.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    let mut line = line.trim();
    while let Some((_, rest)) = line.split_once(") ").filter(|(index, _)| number(index).is_some()) {
        line = rest.trim_start();
    }
    let is_length = line.strip_prefix(['*', '$']).and_then(number).is_some();
    let line = line.strip_prefix("(integer) ").or(line.strip_prefix(':')).unwrap_or(line);
    let is_csv = line.starts_with(|c: char| c.is_ascii_digit());
    line.split(move |c| is_csv && c == ',').filter(move |field| !is_length && !field.is_empty())
}

/// Piped output has no nesting, so an entry is found by its shape: three numbers and a name.
fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    let mut last = [None; 3];
    for field in text.lines().flat_map(fields) {
        if let [Some(id), Some(at), Some(micros)] = last
            && UNIX_SECONDS.contains(&at)
            && number(field).is_none()
        {
            let is_next = entries.last().is_none_or(|newer| newer.id == id + 1.0);
            let known = command(field.trim_matches('"'));
            // Arguments can take that shape too, but not with the next id or a real command.
            let known = known.filter(|name| is_next || !name.contains('.'));
            if let Some(command) = known.or(is_next.then(|| OTHER.into())) {
                entries.push(Entry { id, at, micros, command });
            }
        }
        last = [last[1], last[2], number(field)];
    }
    entries
}

pub fn read(name: &str, text: &str) -> Option<Finding> {
    let entries = entries(text);
    let mut finding = Finding::new(name, Kind::Slowlog);
    finding.facts.read("entries", entries.len(), "");
    let Some(longest) = entries.iter().max_by(|a, b| a.micros.total_cmp(&b.micros)) else {
        return text.contains("(empty ").then_some(finding);
    };
    let times = || entries.iter().map(|entry| entry.at);
    let seconds = times().fold(0.0, f64::max) - times().fold(f64::MAX, f64::min) + 1.0;
    finding.facts.derive("span_seconds", seconds, "from the oldest entry to the newest");

    let mut by_command = IndexMap::<_, Vec<f64>>::new();
    for entry in &entries {
        by_command.entry(entry.command.as_str()).or_default().push(entry.micros);
    }
    for (command, mut durations) in by_command {
        let Finding { facts, settings, .. } = &mut finding;
        let most = durations.iter().copied().fold(0.0, f64::max);
        facts.read(&format!("{command}.entries"), durations.len(), "");
        facts.read(&format!("{command}.longest_us"), most, "");
        durations.retain(|micros| *micros >= SLOW_MICROS);
        let rate = durations.len() as f64 / seconds;
        if durations.len() >= ENOUGH_ENTRIES && rate >= 1.0 {
            let table = call_table(&format!("slow_{command}"));
            let typical = median(durations).unwrap_or(most);
            settings.read(&format!("{table}.command"), command, "in the slow log");
            settings.derive(&format!("{table}.share"), rate, "slow calls a second, over all calls");
            settings.derive(
                &format!("{table}.exec"),
                micros(typical),
                "the median in the slow log",
            );
        }
    }
    if longest.micros >= SLOW_MICROS {
        let origin = format!("The longest command in the slow log, {}", longest.command);
        finding.rare_events.push(("slow_command", micros(longest.micros), origin));
    }
    Some(finding)
}
