//! The JSON Schema of a scenario, which also lists the keys that a misspelt one may mean.

use std::sync::LazyLock;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::error::closest;
use crate::load::{Document, FORMAT, Key, fill};
use crate::{LIBRARIES, Profile};

/// The JSON Schema of a scenario file, for editors.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(as_typed));
    let mut schema = settings.into_generator().into_root_schema_for::<Document>().to_value();
    schema["title"] = "resplan scenario".into();
    let additions = json!({
        "properties": {
            "format": { "description": "The version of the file format.", "const": FORMAT },
            "profile": { "examples": Profile::built_in_names() },
            "sweep": {
                "description": "Dotted keys with a list of values each; every combination is a point.",
                "type": "object",
                "additionalProperties": { "type": ["array", "object"] },
            },
            "cases": {
                "description": "Named sets of dotted keys, with an optional `label`; each is a point.",
                "type": "object",
                "additionalProperties": { "type": "object" },
            },
        },
        "definitions": { "Client": { "properties": { "library": {
            "examples": LIBRARIES.iter().map(|library| library.name.as_str()).collect::<Vec<_>>(),
        } } } },
    });
    fill(&mut schema, &additions);
    if let Some(modes) = schema["definitions"]["ProxyMode"]["enum"].as_array_mut() {
        modes.push("none".into());
    }
    schema
}

/// Widens a schema to what may be typed: `"100k"` for a number, `"none"` for nothing, and one
/// value for a list of one.
fn as_typed(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    let Some(written) = schema.get_mut("type") else { return };
    if written == "null" {
        *schema = schemars::json_schema!({ "enum": ["none", "unlimited", "never", "forever"] });
        return;
    }
    let mut types = written.as_array().cloned().unwrap_or_else(|| vec![written.clone()]);
    if types
        .iter()
        .any(|name| ["null", "integer", "number", "array"].iter().any(|widened| name == widened))
    {
        types.retain(|name| name != "null" && name != "string");
        types.push("string".into());
        *written = types.into();
    }
}

/// Every key that takes a value, with `*` for a name that the user chooses.
pub fn keys() -> &'static [String] {
    static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let root = json_schema();
        keys_under(&root, &root)
    });
    &KEYS
}

fn keys_under(root: &Value, schema: &Value) -> Vec<String> {
    if let Some(target) = schema["$ref"].as_str().and_then(|target| root.pointer(&target[1..])) {
        return keys_under(root, target);
    }
    // The first choice is the table of an optional one, or the bare quantity of a distribution.
    if let Some(first) = schema["anyOf"].get(0).or(schema["allOf"].get(0)) {
        return keys_under(root, first);
    }
    let named = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, child)| (name.as_str(), child));
    let chosen = schema
        .get("additionalProperties")
        .filter(|child| child.is_object())
        .map(|child| ("*", child));
    let mut keys = Vec::new();
    for (name, child) in named.chain(chosen) {
        match keys_under(root, child) {
            inner if inner.is_empty() => keys.push(name.to_owned()),
            inner => keys.extend(inner.iter().map(|rest| format!("{name}.{rest}"))),
        }
    }
    keys
}

/// `pattern` with each `*` replaced by the name in that place of `key`.
pub(crate) fn fit(pattern: &str, key: &[String]) -> String {
    let name = |(index, name)| match name {
        "*" => key.get(index).filter(|_| index + 1 < key.len()).map_or("NAME", String::as_str),
        name => name,
    };
    pattern.split('.').enumerate().map(name).collect::<Vec<_>>().join(".")
}

/// The key that an unknown one was likely meant to be: in another table, or spelt otherwise.
pub(crate) fn better_key(unknown: &[String]) -> Option<String> {
    let (name, table) = unknown.split_last()?;
    let in_services = unknown[0] == "services";
    let candidates: Vec<Key> = keys()
        .iter()
        .filter(|pattern| pattern.starts_with("services.") == in_services)
        .map(|pattern| crate::load::key(&fit(pattern, unknown)))
        .collect();
    let siblings = candidates.iter().filter_map(|key| key.strip_prefix(table)?.first());
    let sibling =
        closest(name, siblings).map(|name| [table, std::slice::from_ref(name)].concat().join("."));
    let shared_names = |key: &&Key| key.iter().filter(|name| table.contains(name)).count();
    let moved =
        candidates.iter().filter(|key| key.last() == Some(name)).rev().max_by_key(shared_names);
    let is_real_table = candidates.iter().any(|key| key.starts_with(table));
    let respelt = || {
        closest(&unknown.join("."), candidates.iter().map(|key| key.join(".")))
            .filter(|_| !is_real_table)
    };
    let is_near = moved.as_ref().is_some_and(|key| shared_names(key) > 0);
    let moved = moved.map(|key| key.join("."));
    match is_real_table {
        true if is_near => moved,
        true => sibling.or(moved),
        false => respelt().or(moved),
    }
}

/// The words that an enum accepts.
pub(crate) fn words<T: schemars::JsonSchema>() -> Vec<String> {
    let mut words = Vec::new();
    let mut collect = RecursiveTransform(|schema: &mut Schema| {
        let listed = schema.get("enum").and_then(Value::as_array).into_iter().flatten();
        words
            .extend(listed.chain(schema.get("const")).filter_map(Value::as_str).map(str::to_owned));
    });
    schemars::transform::Transform::transform(&mut collect, &mut schemars::schema_for!(T));
    words
}
