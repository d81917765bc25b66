//! The fields of one INFO reply.

use indexmap::IndexMap;
use resplan_scenario::{Error, Result};

use crate::import::text::number;

/// The figures that an import uses, any of which marks a text as INFO.
const FIGURES: &str = "uptime_in_seconds server_time_usec connected_clients maxclients used_memory \
    used_memory_dataset maxmemory total_commands_processed instantaneous_ops_per_sec \
    total_connections_received total_net_input_bytes total_net_output_bytes total_reads_processed \
    keyspace_hits keyspace_misses used_cpu_sys used_cpu_user";

#[derive(Default)]
pub struct Dump {
    pub source: String,
    fields: IndexMap<String, String>,
}

fn is_figure(name: &str) -> bool {
    FIGURES.split_whitespace().any(|known| known == name)
}

fn is_read(name: &str) -> bool {
    is_figure(name) || name == "redis_version" || name.starts_with("cmdstat_")
}

/// Each reply in `text`. A field that comes again starts the next.
pub fn dumps(source: &str, text: &str) -> Result<Vec<Dump>> {
    let mut dumps = Vec::new();
    let mut fields = IndexMap::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let Some((name, value)) = line.split_once(':') else { continue };
        let (name, value) =
            (name.trim().trim_start_matches('"'), value.trim().trim_end_matches('"'));
        if name.contains([' ', '=']) {
            continue;
        }
        let name = name.to_ascii_lowercase();
        // Managed services blank what they hide.
        if is_figure(&name) && number(value).is_none() && !["", "-"].contains(&value) {
            return Err(Error::new(format!("`{name}` is not a count"))
                .at(source, text, end - line.len()..end)
                .help("save the reply again, unedited"));
        }
        if fields.contains_key(&name) && is_read(&name) {
            dumps.push(std::mem::take(&mut fields));
        }
        // The first stays, since a later one may belong to the next reply's opening lines.
        fields.entry(name).or_insert_with(|| value.to_owned());
    }
    dumps.push(fields);
    dumps.retain(|fields| fields.keys().any(|name| is_read(name)));
    Ok(dumps.into_iter().map(|fields| Dump { source: source.into(), fields }).collect())
}

impl Dump {
    /// Takes in other sections of the same moment, as from INFO and then INFO commandstats.
    pub fn absorb(&mut self, other: &mut Self) -> bool {
        let has_commands = |dump: &Self| dump.starting("cmdstat_").next().is_some();
        let overlaps = has_commands(self) && has_commands(other)
            || other.fields.keys().any(|name| is_read(name) && self.fields.contains_key(name));
        let is_disjoint = !overlaps;
        if is_disjoint {
            self.source = format!("{}, {}", self.source, other.source);
            self.fields.append(&mut other.fields);
        }
        is_disjoint
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        number(self.text(name)?)
    }

    /// One figure of a field such as `db0:keys=4,expires=0`.
    pub fn part(&self, name: &str, part: &str) -> Option<f64> {
        let mut parts = self.text(name)?.split(',').filter_map(|pair| pair.split_once('='));
        number(parts.find(|(name, _)| name.trim() == part)?.1)
    }

    /// The names of the fields that start with `prefix`.
    pub fn starting(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.fields.keys().filter(move |name| name.starts_with(prefix)).map(String::as_str)
    }
}
