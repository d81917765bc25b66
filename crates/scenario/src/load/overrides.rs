//! Settings laid over a file's own: by `--set`, a sweep, a case, a CSV row or the planner.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{Key, Source, key, parse_value};
use crate::{Error, Result};

const MAX_KEY_DEPTH: usize = 16;

/// The tables that each service has, and that the top level holds for all of them.
pub(crate) const SERVICE_TABLES: [&str; 5] = ["workload", "calls", "client", "network", "slo"];

#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub key: Key,
    /// `"default"` removes the key.
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// Written in the scenario, under this key.
    File(Key),
    /// Written in another text, with the spans of the key and the value.
    Text(Arc<Source>, Range<usize>, Range<usize>),
}

impl Override {
    /// Reads the `KEY=VALUE` of a `--set`.
    pub fn parse(setting: &str) -> Result<Self> {
        let parts =
            setting.split_once('=').filter(|(dotted, _)| key(dotted).len() <= MAX_KEY_DEPTH);
        let Some((dotted, value)) = parts else {
            return Err(Error::new(format!("`--set {setting}` is not KEY=VALUE"))
                .help("write it like --set client.timeout=3ms"));
        };
        let source = Arc::new(Source { name: "--set".into(), text: setting.into() });
        let origin = Origin::Text(source, 0..dotted.len(), dotted.len() + 1..setting.len());
        Ok(Self { key: key(dotted), value: parse_value(value), origin })
    }

    /// Whether this decides `key`, or contradicts it.
    pub fn displaces(&self, key: &[String]) -> bool {
        key.starts_with(&self.key) || self.rivals().iter().any(|rival| rival == key)
    }

    /// The keys of the other kind of load, if this sets one kind.
    fn rivals(&self) -> Vec<Key> {
        let [service @ .., table, name] = self.key.as_slice() else { return Vec::new() };
        let names: &[&str] = match (table.as_str(), name.as_str()) {
            _ if self.value == "default" || super::decode::is_none(&self.value) => &[],
            ("workload", "rate") => &["callers", "think"],
            ("workload", "callers") => &["rate", "arrivals", "burst"],
            _ => &[],
        };
        names.iter().map(|name| [service, &[table.clone(), name.to_string()]].concat()).collect()
    }
}

/// Applies overrides of equal rank, so that two of them can contradict each other.
pub(super) fn apply(tree: &mut Value, layer: &[Override]) {
    for setting in layer {
        setting.rivals().iter().for_each(|rival| remove(tree, rival));
        // A top-level key speaks for every service, even one that has its own value.
        if SERVICE_TABLES.contains(&setting.key[0].as_str())
            && let Some(services) = tree.get_mut("services").and_then(Value::as_object_mut)
        {
            services.values_mut().for_each(|service| remove(service, &setting.key));
        }
    }
    for setting in layer {
        if setting.value == "default" {
            remove(tree, &setting.key);
        } else {
            *setting.key.iter().fold(&mut *tree, |parent, name| child(parent, name)) =
                setting.value.clone();
        }
    }
}

fn child<'a>(parent: &'a mut Value, name: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[name]
}

fn remove(tree: &mut Value, key: &[String]) {
    let Some((name, tables)) = key.split_last() else { return };
    if let Some(Value::Object(table)) =
        tables.iter().try_fold(tree, |parent, name| parent.get_mut(name))
    {
        table.shift_remove(name);
    }
}

/// Fills what `tree` leaves unset from `defaults`.
pub(crate) fn fill(tree: &mut Value, defaults: &Value) {
    if let (Value::Object(table), Value::Object(defaults)) = (tree, defaults) {
        for (name, default) in defaults {
            table
                .entry(name)
                .and_modify(|own| fill(own, default))
                .or_insert_with(|| default.clone());
        }
    }
}

/// The entries of a table by their dotted keys, whether those were quoted or not.
/// A table for which `is_value` holds stays whole.
pub(super) fn flatten(
    table: &Map<String, Value>,
    is_value: fn(&Map<String, Value>) -> bool,
) -> IndexMap<String, Value> {
    let mut flat = IndexMap::new();
    for (name, value) in table {
        match value {
            Value::Object(inner) if !inner.is_empty() && !is_value(inner) => {
                flat.extend(
                    flatten(inner, is_value)
                        .into_iter()
                        .map(|(rest, value)| (format!("{name}.{rest}"), value)),
                );
            }
            _ => _ = flat.insert(name.clone(), value.clone()),
        }
    }
    flat
}
