//! A point's settings as the columns of a measurement file.

use serde_json::Value;

use super::{CASE, Params, ScenarioFile, key, overrides};
use crate::{Result, schema};

/// The tables that say what is run, as opposed to how it is judged or shown.
const TABLES: [&str; 8] =
    ["workload", "calls", "client", "network", "proxy", "server", "services", "events"];

impl ScenarioFile {
    /// `point`, and every other key that the file, `--set` or the point's case gives it.
    pub fn settings(&self, point: &Params) -> Result<Params> {
        let chosen = self.sets.iter().find(|setting| setting.key == [CASE]);
        let chosen = point.get(CASE).or(chosen.map(|setting| &setting.value));
        let case = chosen.map_or(Ok(&[][..]), |name| self.case(name));
        let swept = point.iter().filter(|(dotted, _)| *dotted != CASE);
        let swept: Vec<_> =
            swept.map(|(dotted, value)| self.trace(dotted, value.clone())).collect();
        let mut tree = self.tree.clone();
        overrides::apply(&mut tree, case.map_err(|fault| self.blame(fault, &[]))?);
        overrides::apply(&mut tree, &swept);
        let mut settings = point.clone();
        for table in TABLES {
            flatten(table.into(), &tree[table], &mut settings);
        }
        Ok(settings)
    }
}

fn flatten(dotted: String, value: &Value, settings: &mut Params) {
    let names = key(&dotted);
    if schema::keys().iter().any(|pattern| schema::fit(pattern, &names) == dotted) {
        settings.entry(dotted).or_insert_with(|| value.clone());
    } else {
        for (name, inner) in value.as_object().into_iter().flatten() {
            flatten(format!("{dotted}.{name}"), inner, settings);
        }
    }
}
