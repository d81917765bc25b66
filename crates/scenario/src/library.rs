//! Client libraries: their defaults as scenario keys, and their own names for each setting.

use std::fmt::Write;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::suggest;
use crate::load::{Fault, decode, fill, parse_value, plain_word};
use crate::{Client, Quantity, Time, Unit};

/// The cores that a library which sizes its pool by them is taken to see, without `client.cores`.
const ASSUMED_CORES: u32 = 4;

/// Every preset of `client.library`.
pub static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let mut file: IndexMap<String, Vec<Library>> =
        toml::from_str(include_str!("../libraries.toml")).expect("a test reads every preset");
    file.swap_remove("library").unwrap_or_default()
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub name: String,
    /// The release whose source the defaults were read from.
    pub version: String,
    /// The language of its snippets, as Markdown names it.
    pub language: String,
    #[serde(default)]
    aliases: Vec<String>,
    /// Sets `pool.max` from `client.cores`.
    max_per_core: Option<u32>,
    /// Sets `pool.max_wait` to `client.timeout` and this much more.
    wait_past_timeout: Option<Time>,
    /// Sets `dead_after` to this many times `client.timeout`.
    dead_after_timeouts: Option<u64>,
    /// A `[client]` table.
    defaults: Value,
    /// How the language starts a comment.
    comment: String,
    /// For each key under `[client]`, the line that sets it.
    options: IndexMap<String, Setting>,
}

/// A line of code, in which `{n}`, `{ms}` or `{s}` stands for the value.
#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Setting {
    Line(String),
    /// A line for some values as they are written, such as `none` or `fifo`, and `other` for the rest.
    ByValue(IndexMap<String, String>),
}

impl Library {
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_named = |library: &&Self| {
            library
                .aliases
                .iter()
                .chain([&library.name])
                .any(|known| plain_word(known) == plain_word(name))
        };
        LIBRARIES.iter().find(is_named)
    }

    /// Code that gives `client`'s values to the scenario `keys`, in this library's option names.
    /// Keys outside `[client]`, and the number of instances, are not the library's business.
    pub fn snippet(
        &self,
        client: &Client,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> String {
        let (settings, comment) = (json!(client), &self.comment);
        let mut lines = String::new();
        for dotted in keys {
            let dotted = format!(".{}", dotted.as_ref());
            let Some((_, name)) = dotted.rsplit_once(".client.") else { continue };
            let value = name.split('.').fold(&settings, |table, name| &table[name]);
            let written = match value {
                _ if ["instances", "cores", "workers", "library"].contains(&name) => continue,
                Value::Null => "none".to_owned(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            let line = self.options.get(name).and_then(|setting| setting.line(&written));
            _ = match line {
                Some(line) => writeln!(lines, "{}", substitute(line, &written)),
                None => {
                    writeln!(lines, "{comment} {} has no option for {name} = {written}", self.name)
                }
            };
        }
        if lines.is_empty() {
            lines
        } else {
            format!("{comment} {} {}\n{lines}", self.name, self.version)
        }
    }
}

impl Setting {
    fn line(&self, written: &str) -> Option<&String> {
        match self {
            Self::Line(line) => Some(line).filter(|_| written != "none"),
            Self::ByValue(lines) => {
                lines.get(written).or(lines.get("other").filter(|_| written != "none"))
            }
        }
    }
}

fn substitute(line: &str, written: &str) -> String {
    let seconds = Quantity::of(&parse_value(written))
        .filter(|value| value.unit == Unit::Seconds)
        .map_or(0.0, |value| value.number);
    // Rounded up, since zero milliseconds means no timeout to most libraries.
    let milliseconds = ((seconds * 1e9).round() / 1e6).ceil();
    line.replace("{n}", written)
        .replace("{ms}", &milliseconds.to_string())
        .replace("{s}", &seconds.to_string())
}

/// Fills the keys that a `[client]` table leaves unset from its `library`.
pub(crate) fn apply(client: &mut Value) -> Result<(), Fault> {
    let Some(Ok(Some(name))) = client.get("library").map(decode::<Option<String>>) else {
        return Ok(());
    };
    let Some(library) = Library::named(&name) else {
        let names: Vec<_> = LIBRARIES.iter().map(|library| library.name.as_str()).collect();
        return Err(Fault::at(&["library"], format!("there is no preset for \"{name}\""))
            .help(suggest(&name, &names)));
    };
    client["library"] = library.name.as_str().into();
    if let Some(per_core) = library.max_per_core {
        let cores = decode::<Option<u32>>(&client["cores"]).ok().flatten().unwrap_or(ASSUMED_CORES);
        fill(client, &json!({ "pool": { "max": per_core.saturating_mul(cores) } }));
    }
    if let Ok(Some(Time(timeout))) = decode(&client["timeout"]) {
        if let Some(Time(more)) = library.wait_past_timeout {
            fill(client, &json!({ "pool": { "max_wait": Time(timeout + more) } }));
        }
        if let Some(times) = library.dead_after_timeouts {
            fill(client, &json!({ "dead_after": Time(timeout * times) }));
        }
    }
    fill(client, &library.defaults);
    Ok(())
}
