//! A TOML file: its tree of settings, and the way back from a key to its line.

use std::ops::Range;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::{Fault, Key, decode};
use crate::{Error, Result};

/// The version of the scenario and profile formats that this release reads.
pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

/// Where a key and its value are written.
pub(crate) struct Spans {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

impl Source {
    /// The file's settings, without `format`.
    pub fn tree(&self) -> Result<Value> {
        let table = self.text.parse::<toml::Table>().map_err(|error| self.syntax_error(&error))?;
        let mut tree = to_json(toml::Value::Table(table));
        if let Some(format) = tree.as_object_mut().and_then(|table| table.shift_remove("format")) {
            check_format(&format).map_err(|fault| self.error(&fault.within("format")))?;
        }
        Ok(tree)
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        let start = self.text.floor_char_boundary(span.start);
        let line_start = self.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[line_start..].split(['\n', '#']).next().unwrap_or_default();
        let error = Error::new(format!("this is not valid TOML: {}", error.message()))
            .at(&self.name, &self.text, span);
        match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
            _ if line.contains(['“', '”', '‘', '’']) => {
                error.help("use straight quotes (\"), not curly ones")
            }
            _ if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) => {
                error.help("this line holds a non-breaking space: type a plain one")
            }
            _ if line.starts_with("```") => error.help("remove the ``` lines"),
            Some((key, value)) if parse_value(value) == value && !value.contains(['"', '\'']) => {
                match value.starts_with(['[', '{']) {
                    _ if value.is_empty() => error.help("give the key a value"),
                    true => error.help("put each word, and each number with a unit, in quotes"),
                    false if value.contains(',') => {
                        error.help("write numbers without commas, like 100000 or 0.5")
                    }
                    false => error.help(format!("put the value in quotes: {key} = \"{value}\"")),
                }
            }
            _ => error,
        }
    }

    /// Finds `key`, whether its names are nested, dotted or quoted together.
    pub fn find(&self, key: &[String]) -> Option<Spans> {
        let table = DeTable::parse(&self.text).ok()?.into_inner();
        find_in(&DeValue::Table(table), &super::key(&key.join(".")))
    }

    /// Points `error` at `key`, or else at the nearest table above it that is written.
    pub fn point(&self, error: Error, key: &[String], at_key: bool) -> Error {
        let found = (1..=key.len()).rev().find_map(|length| self.find(&key[..length]));
        match found {
            Some(spans) => {
                error.at(&self.name, &self.text, if at_key { spans.key } else { spans.value })
            }
            None => error.note(format!("in {}", self.name)),
        }
    }

    pub fn error(&self, fault: &Fault) -> Error {
        let key = &fault.keys[0];
        self.point(fault.to_error(key), key, fault.unknown_key)
    }
}

fn check_format(format: &Value) -> Result<(), Fault> {
    match decode(format)? {
        FORMAT => Ok(()),
        0 => Err(Fault::new("there is no format 0").help(format!("write format = {FORMAT}"))),
        later => Err(Fault::new(format!(
            "this file has format {later}, and this resplan reads format {FORMAT}"
        ))
        .help("upgrade resplan")),
    }
}

fn find_in(parent: &DeValue<'_>, key: &[String]) -> Option<Spans> {
    let descend = |name: Key, name_span: Range<usize>, value: &toml::Spanned<DeValue<'_>>| {
        if name.starts_with(key) {
            return Some(Spans { key: name_span, value: value.span() });
        }
        find_in(value.get_ref(), key.strip_prefix(name.as_slice())?)
    };
    match parent {
        DeValue::Table(table) => table
            .iter()
            .find_map(|(name, value)| descend(super::key(name.get_ref()), name.span(), value)),
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| descend(vec![index.to_string()], item.span(), item)),
        _ => None,
    }
}

/// Reads a `--set` value or a CSV cell: as a TOML value, or else as a string.
pub fn parse_value(text: &str) -> Value {
    text.trim().parse().map_or_else(|_| text.trim().into(), to_json)
}

/// What JSON cannot hold (NaN, infinities, dates) becomes text, which no number accepts.
fn to_json(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) if number.is_finite() => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Array(items) => items.into_iter().map(to_json).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(name, value)| (name, to_json(value))).collect()
        }
        other => other.to_string().into(),
    }
}
