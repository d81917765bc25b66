//! Turns a tree of settings into types, accepting what people type: `"100k"`, `"0.1%"`, `"LIFO"`,
//! `"unlimited"`. A fault carries the key that caused it.

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde_json::{Map, Value};

use super::Fault;
use crate::units::parse_number;

pub(crate) fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, Fault> {
    T::deserialize(Lenient(value))
}

fn is_word(value: &Value, words: &[&str]) -> bool {
    value
        .as_str()
        .is_some_and(|text| words.iter().any(|word| text.trim().eq_ignore_ascii_case(word)))
}

pub(super) fn is_none(value: &Value) -> bool {
    is_word(value, &["none"])
}

/// A word in the spelling of our choices: `Slow-Command` is `slow_command`.
pub(crate) fn plain_word(text: &str) -> String {
    text.trim().to_lowercase().replace(['-', ' '], "_")
}

struct Lenient<'a>(&'a Value);

impl<'a> Lenient<'a> {
    fn expected(&self, what: &str) -> Fault {
        match self.0 {
            Value::Object(_) => Fault::new(format!("expected {what}, found a table")),
            Value::Array(_) => Fault::new(format!("expected {what}, found a list"))
                .help("to try several values, list them under [sweep]"),
            value => Fault::new(format!("expected {what}, found {value}")),
        }
    }

    fn number(&self) -> Result<f64, Fault> {
        let written = self.0.as_f64().or_else(|| parse_number(self.0.as_str()?));
        written.or(is_none(self.0).then_some(0.0)).ok_or_else(|| match self.0 {
            Value::String(_) => {
                self.expected("a number").help(r#"write it like 1500, 0.25, "100k" or "0.1%""#)
            }
            _ => self.expected("a number"),
        })
    }

    fn whole(&self, max: u64) -> Result<u64, Fault> {
        let number = self.number()?;
        match self.0.as_u64() {
            _ if number < 0.0 => Err(Fault::new("cannot be negative")),
            _ if number.fract() != 0.0 => Err(self.expected("a whole number")),
            _ if number > max as f64 => Err(Fault::new(format!("{} is too large", self.0))),
            exact => Ok(exact.unwrap_or(number as u64)),
        }
    }

    /// `"none"` is an empty table.
    fn table(&self) -> Result<impl Iterator<Item = (&'a String, &'a Value)> + use<'a>, Fault> {
        if !self.0.is_object() && !is_none(self.0) {
            return Err(self.expected("a table"));
        }
        Ok(self.0.as_object().into_iter().flat_map(Map::iter))
    }
}

macro_rules! whole_numbers {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            visitor.visit_u64(self.whole(<$type>::MAX as u64)?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Lenient<'de> {
    type Error = Fault;

    whole_numbers!(deserialize_u32: u32, deserialize_u64: u64);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.0.deserialize_any(visitor).map_err(de::Error::custom)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_f64(self.number()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Bool(flag) => visitor.visit_bool(*flag),
            word if is_word(word, &["true", "yes", "on"]) => visitor.visit_bool(true),
            word if is_word(word, &["false", "no", "off"]) => visitor.visit_bool(false),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) | Value::Object(_) => Err(self.expected("text")),
            // As from `--set title=2027`.
            other => visitor.visit_string(other.to_string()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_word(self.0, &["none", "unlimited", "never", "forever"]) {
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0 {
            Value::String(word) => visitor.visit_enum(plain_word(word).into_deserializer()),
            Value::Object(_) => {
                self.0.deserialize_enum(name, choices, visitor).map_err(de::Error::custom)
            }
            _ => Err(self.expected("a word").help(format!("use one of: {}", choices.join(", ")))),
        }
    }

    /// One value stands for a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let items = match self.0 {
            Value::Array(items) => items,
            none if is_none(none) => &[][..],
            one => std::slice::from_ref(one),
        };
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Array(items) if items.len() == length => self.deserialize_seq(visitor),
            _ => Err(Fault::new(format!("expected a list of {length} values"))),
        }
    }

    /// An entry set to `"none"` is left out.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_map(Entries {
            rest: self.table()?.filter(|(_, value)| !is_none(value)),
            entry: None,
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.table()?.find(|(name, _)| !fields.contains(&name.as_str())) {
            Some((name, _)) => Err(Fault::unknown_key(name, fields)),
            None => visitor.visit_map(Entries { rest: self.table()?, entry: None }),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str bytes byte_buf unit unit_struct tuple_struct identifier
        ignored_any
    }
}

struct Items<I>(I);

impl<'de, I: Iterator<Item = (usize, &'de Value)>> de::SeqAccess<'de> for Items<I> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Lenient(item)).map(Some).map_err(|fault| fault.within(&index.to_string()))
    }
}

struct Entries<'de, I> {
    rest: I,
    entry: Option<(&'de String, &'de Value)>,
}

impl<'de, I: Iterator<Item = (&'de String, &'de Value)>> de::MapAccess<'de> for Entries<'de, I> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        self.entry = self.rest.next();
        self.entry.map(|(name, _)| seed.deserialize(name.as_str().into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (name, value) = self.entry.expect("serde asks for a key before its value");
        seed.deserialize(Lenient(value)).map_err(|fault| fault.within(name))
    }
}
