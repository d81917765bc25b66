//! The forms in which a reply gets saved, and the words in it.

use std::borrow::Cow;

use resplan_resp::command::lookup;
use resplan_scenario::{Error, Result};
use serde_json::Value;

/// The reply as a server sends it, whether it was saved so, as JSON or as one quoted string.
pub fn plain<'a>(name: &str, text: &'a str) -> Result<Cow<'a, str>> {
    let opening = text.trim_start();
    let after_bracket = opening.strip_prefix(['{', '[']).map(str::trim_start);
    if after_bracket.is_some_and(|rest| rest.starts_with(['"', '{', '[', ']'])) {
        return match json(text) {
            Ok(reply) => Ok(lines_of(&reply).into()),
            // A session that only starts with some JSON.
            Err(error) if error.to_string().starts_with("trailing characters") => Ok(text.into()),
            Err(error) => Err(Error::new(format!("{name} is not valid JSON: {error}"))
                .help("check that the file is whole")),
        };
    }
    let is_quoted = |line: &&str| line.contains("\\nid=") || line.contains("\\r\\n# ");
    if !text.contains('\\') || !text.lines().any(|line| is_quoted(&line)) {
        return Ok(text.into());
    }
    let unquote = |line: &str| match is_quoted(&line) {
        true => line.replace("\\r", "").replace("\\n", "\n"),
        false => line.into(),
    };
    Ok(text.lines().map(unquote).collect::<Vec<_>>().join("\n").into())
}

/// memtier_benchmark and Python write words for a ratio of nothing, which JSON lacks.
pub fn json(text: &str) -> serde_json::Result<Value> {
    let words = [": -nan", ": nan", ": NaN", ": -inf", ": inf", ": Infinity"];
    let mended = || words.iter().fold(text.to_owned(), |text, word| text.replace(word, ": null"));
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mended()))
}

/// A reply that redis-cli or a client library has turned into JSON, one field or entry a line.
fn lines_of(reply: &Value) -> String {
    let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let pairs = |value: &Value, gap: &str| match value.as_object() {
        Some(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{name}={}", bare(value)));
            fields.collect::<Vec<_>>().join(gap)
        }
        None => bare(value),
    };
    let entry = |entry: &Value| match (entry, entry["command"].as_str()) {
        (Value::Array(_), _) => entry.to_string().replace(['[', ']'], ""),
        (_, Some(command)) => {
            let name = Value::from(command.split(' ').next());
            format!("{},{},{},{name}", entry["id"], entry["start_time"], entry["duration"])
        }
        _ => pairs(entry, " "),
    };
    match reply {
        Value::Array(entries) if entries.is_empty() => "(empty array)".into(),
        Value::Array(entries) => entries.iter().map(|item| entry(item) + "\n").collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name}:{}\n", pairs(value, ","))).collect()
        }
        other => bare(other),
    }
}

/// A figure that is finite, not negative, and no larger than a counter can be.
pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number| (0.0..2e19).contains(number))
}

/// The command that `word` names, in upper case. Only known names and a module's `PREFIX.NAME`
/// pass, since any other word may be data, or a command renamed to a secret.
pub fn command(word: &str) -> Option<String> {
    let is_plain = |part: &str, longest| {
        (1..=longest).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let is_module = word
        .split_once('.')
        .is_some_and(|(prefix, name)| is_plain(prefix, 8) && is_plain(name, 16));
    (is_module || lookup(word.as_bytes()).is_some()).then(|| word.to_ascii_uppercase())
}

/// Stands for a command whose name does not pass.
pub const OTHER: &str = "OTHER";

/// The dotted key of a command's `[calls.NAME]` table.
pub fn call_table(command: &str) -> String {
    format!(
        "calls.{}",
        command.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    )
}

/// The middle of the figures, or the upper of the two there.
pub fn median(mut figures: Vec<f64>) -> Option<f64> {
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}
