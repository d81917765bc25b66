use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::load::decode;

/// A quantity that may differ from call to call.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution<T> {
    /// Written as the bare quantity.
    Fixed(T),
    /// `{ exponential = MEAN }`
    Exponential(T),
    /// `{ uniform = [LOW, HIGH] }`
    Uniform(T, T),
    /// `{ median = M, p99 = P }`
    LogNormal { median: T, p99: T },
}

impl<T: Copy> Distribution<T> {
    /// The lowest and the highest quantity that was written.
    pub fn ends(&self) -> (T, T) {
        match *self {
            Self::Fixed(only) | Self::Exponential(only) => (only, only),
            Self::Uniform(low, high) | Self::LogNormal { median: low, p99: high } => (low, high),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Table<T> {
    /// The mean of an exponential distribution.
    exponential: Option<T>,
    /// The ends of a uniform distribution.
    uniform: Option<[T; 2]>,
    /// With `p99`: a log-normal distribution.
    median: Option<T>,
    /// With `median`: a log-normal distribution.
    p99: Option<T>,
}

impl<'de, T: DeserializeOwned + Default + PartialOrd> Deserialize<'de> for Distribution<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if !value.is_object() {
            return decode(&value).map(Self::Fixed).map_err(D::Error::custom);
        }
        let table: Table<T> = decode(&value).map_err(D::Error::custom)?;
        Err(D::Error::custom(match (table.exponential, table.uniform, table.median, table.p99) {
            (Some(mean), None, None, None) => return Ok(Self::Exponential(mean)),
            (None, Some([low, high]), None, None) if low <= high => {
                return Ok(Self::Uniform(low, high));
            }
            (None, Some(_), None, None) => {
                "the ends of `uniform` are out of order\nput the lower one first"
            }
            (None, None, Some(median), Some(p99)) if T::default() < median && median <= p99 => {
                return Ok(Self::LogNormal { median, p99 });
            }
            (None, None, Some(_), Some(_)) => {
                "`median` must be above zero, and `p99` at least as large"
            }
            _ => {
                "this is not one distribution\n\
                 write { exponential = MEAN }, { uniform = [LOW, HIGH] } or { median = M, p99 = P }"
            }
        }))
    }
}

impl<T: JsonSchema> JsonSchema for Distribution<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Distribution", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Table<T>>()] })
    }
}
