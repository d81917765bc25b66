//! Traces a fault in the merged settings to the line, `--set` or CSV cell that caused it.

use serde_json::Value;

use super::overrides::SERVICE_TABLES;
use super::{Fault, Key, Origin, Override, Params, ScenarioFile, key};
use crate::Error;

impl ScenarioFile {
    /// An error that points at where the dotted key is set, for checks that others make.
    pub fn error_at(&self, dotted: &str, cause: impl Into<String>) -> Error {
        self.blame(Fault::at(&[dotted], cause), &[])
    }

    /// An override that knows where in `[sweep]` or `plan.vary` it may have come from.
    pub(crate) fn trace(&self, dotted: &str, value: Value) -> Override {
        let swept = self
            .sweep
            .axes
            .get(dotted)
            .and_then(|values| values.iter().position(|swept| *swept == value));
        let place = match swept {
            Some(index) => vec!["sweep".into(), dotted.into(), index.to_string()],
            None if self.plan.vary.contains_key(dotted) => {
                vec!["plan".into(), "vary".into(), dotted.into()]
            }
            None => key(dotted),
        };
        Override { key: key(dotted), value, origin: Origin::File(place) }
    }

    pub(super) fn blame(&self, mut fault: Fault, overrides: &[Override]) -> Error {
        // A service inherits what the top level says.
        let inherited = fault.keys.iter().filter_map(|key| match key.as_slice() {
            [services, _, shared @ ..]
                if services == "services"
                    && shared
                        .first()
                        .is_some_and(|table| SERVICE_TABLES[2..].contains(&table.as_str())) =>
            {
                Some(shared.to_vec())
            }
            _ => None,
        });
        let keys: Vec<Key> = fault.keys.iter().cloned().chain(inherited).collect();
        let overridden = self.sets.iter().chain(overrides).rev().find_map(|setting| {
            // An unknown table, or a value where a table is due, shows only in a longer key.
            let decides = |key: &&Key| {
                key.starts_with(&setting.key)
                    || (!key.is_empty()
                        && setting.key.starts_with(key)
                        && self.source.find(key).is_none())
            };
            Some((setting, keys.iter().find(decides)?))
        });
        if fault.unknown_key {
            let whole = overridden
                .map(|(setting, _)| &setting.key)
                .filter(|whole| whole.starts_with(&keys[0]));
            fault.help = crate::schema::better_key(whole.unwrap_or(&keys[0]))
                .map(|key| format!("did you mean `{key}`?"))
                .or(fault.help);
        }
        let Some((setting, blamed)) = overridden else {
            let blamed =
                keys.iter().find(|key| self.source.find(key).is_some()).unwrap_or(&keys[0]);
            return self.source.point(fault.to_error(blamed), blamed, fault.unknown_key);
        };
        let error = fault.to_error(if fault.unknown_key && setting.key.starts_with(blamed) {
            &setting.key
        } else {
            blamed
        });
        match &setting.origin {
            Origin::File(place) if fault.unknown_key && place[0] == "sweep" => {
                self.source.point(error, &place[..2], true)
            }
            Origin::File(place) => self.source.point(error, place, fault.unknown_key),
            Origin::Text(source, key, value) => error.at(
                &source.name,
                &source.text,
                if fault.unknown_key { key } else { value }.clone(),
            ),
        }
    }
}

/// Says which point of a sweep is at fault, where the line alone may not.
pub(super) fn note_point(error: Error, params: &Params) -> Error {
    let settings: Vec<_> =
        params.iter().map(|(dotted, value)| format!("{dotted} = {value}")).collect();
    if settings.is_empty() {
        error
    } else {
        error.note(format!("at the point where {}", settings.join(", ")))
    }
}
