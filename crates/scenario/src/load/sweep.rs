//! `[sweep]`, `[cases]` and `plan.vary`: the values that a file tries.

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::overrides::flatten;
use super::{Fault, Origin, Override, decode, key};
use crate::limits::{MAX_POINTS, grouped};
use crate::{Quantity, Time, Unit, Vary};

/// The name of the axis that the cases form.
pub const CASE: &str = "case";

/// Keys that describe the whole file, and so cannot differ between points.
const FILE_KEYS: [&str; 6] = ["sweep", "cases", "report", "measured", "description", "format"];

#[derive(Clone, Debug, Default)]
pub(super) struct Sweep {
    /// With the cases, if there are any, as the last.
    pub axes: IndexMap<String, Vec<Value>>,
    pub cases: IndexMap<String, Case>,
}

#[derive(Clone, Debug)]
pub(super) struct Case {
    pub label: Option<String>,
    pub overrides: Vec<Override>,
}

impl Sweep {
    /// Takes `[sweep]` and `[cases]` out of `tree`, less the keys that `fixed` decides.
    pub fn take(tree: &mut Value, fixed: &[Override]) -> Result<Self, Fault> {
        let mut take = |name: &str| -> Result<Map<String, Value>, Fault> {
            match tree.as_object_mut().and_then(|table| table.shift_remove(name)) {
                Some(Value::Object(table)) => Ok(table),
                Some(other) => decode(&other).map_err(|fault| fault.within(name)),
                None => Ok(Map::new()),
            }
        };
        let is_free = |dotted: &str| !fixed.iter().any(|setting| setting.displaces(&key(dotted)));
        let mut sweep = Self::default();
        for (dotted, values) in flatten(&take("sweep")?, |_| false) {
            let values = read_axis(&dotted, values)
                .map_err(|fault| fault.within(&dotted).within("sweep"))?;
            if is_free(&dotted) {
                sweep.axes.insert(dotted, values);
            }
        }
        for (name, table) in take("cases")? {
            let case = sweep
                .read_case(&name, &table, is_free)
                .map_err(|fault| fault.within(&name).within("cases"))?;
            sweep.cases.insert(name, case);
        }
        if !sweep.cases.is_empty() && is_free(CASE) {
            sweep
                .axes
                .entry(CASE.into())
                .or_insert_with(|| sweep.cases.keys().cloned().map(Value::from).collect());
        }
        let points = sweep
            .axes
            .values()
            .fold(1_u64, |count, values| count.saturating_mul(values.len() as u64));
        if points > MAX_POINTS {
            let cause =
                format!("{} points are past the limit of {}", grouped(points), grouped(MAX_POINTS));
            return Err(Fault::at(&["sweep", "cases"], cause)
                .help("try fewer values, or let `resplan plan` search"));
        }
        Ok(sweep)
    }

    fn read_case(
        &self,
        name: &str,
        table: &Value,
        is_free: impl Fn(&str) -> bool,
    ) -> Result<Case, Fault> {
        let Value::Object(table) = table else {
            return Err(Fault::new("a case is a table of keys").help("write it under [cases.NAME]"));
        };
        let is_distribution = |table: &Map<String, Value>| {
            ["exponential", "uniform", "median"].iter().any(|name| table.contains_key(*name))
        };
        let mut case = Case { label: None, overrides: Vec::new() };
        for (dotted, value) in flatten(table, is_distribution) {
            if dotted == "label" {
                case.label = Some(decode(&value).map_err(|fault| fault.within("label"))?);
            } else if is_free(&dotted) {
                check_varies(&dotted).map_err(|fault| fault.within(&dotted))?;
                let origin = Origin::File(vec!["cases".into(), name.into(), dotted.clone()]);
                let setting = Override { key: key(&dotted), value, origin };
                if let Some(swept) = self.axes.keys().find(|swept| setting.displaces(&key(swept))) {
                    let fault = Fault::new(format!("this contradicts the sweep of `{swept}`"));
                    return Err(fault
                        .help("set the key in [sweep] or in the cases, not in both")
                        .within(&dotted));
                }
                case.overrides.push(setting);
            }
        }
        Ok(case)
    }

    /// Every combination of the axes' values; the last axis changes fastest.
    pub fn combinations(&self) -> Vec<crate::Params> {
        self.axes.iter().fold(vec![crate::Params::new()], |points, (dotted, values)| {
            let extend = |point: &crate::Params, value: &Value| {
                let mut point = point.clone();
                point.insert(dotted.clone(), value.clone());
                point
            };
            points
                .iter()
                .flat_map(|point| values.iter().map(move |value| extend(point, value)))
                .collect()
        })
    }
}

fn check_varies(dotted: &str) -> Result<(), Fault> {
    if FILE_KEYS.contains(&key(dotted)[0].as_str()) {
        return Err(
            Fault::new("this key is the same for the whole file").help("move it out of this table")
        );
    }
    Ok(())
}

fn read_axis(dotted: &str, values: Value) -> Result<Vec<Value>, Fault> {
    check_varies(dotted)?;
    match values {
        Value::Array(values) if !values.is_empty() => Ok(values),
        _ => Err(Fault::new("a swept key takes a list of values")
            .help(r#"write it like "client.pool.max" = [50, 100, 200]"#)),
    }
}

/// Rewrites `plan.vary` with dotted keys, so that it may be written with or without quotes.
pub(super) fn flatten_vary(tree: &mut Value) {
    // `client.pool = { max = { min = 1, max = 9 } }` holds a `max` too, but not a plain one.
    let is_range =
        |table: &Map<String, Value>| table.values().any(|end| !end.is_object() && !end.is_array());
    if let Some(Value::Object(vary)) = tree.pointer_mut("/plan/vary") {
        *vary = flatten(vary, is_range).into_iter().collect();
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Ends<T> {
    min: T,
    max: T,
}

impl Vary {
    fn read(value: Value) -> Result<Self, Fault> {
        let is_duration =
            |end| Quantity::of(&value[end]).is_some_and(|end| end.unit == Unit::Seconds);
        let vary = match value {
            Value::Array(_) => Self::List(decode(&value)?),
            Value::Object(_) if is_duration("min") || is_duration("max") => {
                decode(&value).map(|Ends { min, max }| Self::Durations { min, max })?
            }
            Value::Object(_) => {
                decode(&value).map(|Ends { min, max }| Self::Counts { min, max })?
            }
            _ => Self::List(Vec::new()),
        };
        match vary {
            Self::List(values) if values.is_empty() => {
                Err(Fault::new("expected a range or a list of values")
                    .help(r#"write it like { min = 1, max = 1000 } or ["none", "shared"]"#))
            }
            Self::Durations { min: Time(0), .. } => Err(Fault::new("`min` must be above zero")),
            Self::Durations { min, max } if min > max => Err(Fault::new("`min` is above `max`")),
            Self::Counts { min, max } if min > max => Err(Fault::new("`min` is above `max`")),
            vary => Ok(vary),
        }
    }

    /// The ends of a range, or each value of a list.
    pub(super) fn extremes(&self) -> Vec<Value> {
        match self {
            Self::Counts { min, max } => vec![(*min).into(), (*max).into()],
            Self::Durations { min, max } => vec![min.to_string().into(), max.to_string().into()],
            Self::List(values) => values.iter().map(|value| serde_json::json!(value)).collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Vary {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl JsonSchema for Vary {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Vary".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A range, { min = 1, max = 1000 }, or a list of values.",
            "type": ["object", "array"],
        })
    }
}
