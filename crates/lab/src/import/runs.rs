//! Measured runs, and the measurement CSV that they make.

use indexmap::{IndexMap, IndexSet};
use resplan_scenario::{Error, Measurements, Result, Row};
use serde::Serialize;

use super::{Basis, Facts, Finding, Kind};

/// The tables whose keys describe how a run was made.
const RUN_TABLES: [&str; 6] = ["workload.", "calls.", "client.", "network.", "proxy.", "server."];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Run {
    pub name: String,
    /// Scenario keys.
    pub settings: Facts,
    /// By result path.
    pub results: Facts,
}

impl Run {
    pub(super) fn read_millis(&mut self, statistic: &str, millis: Option<f64>) {
        if let Some(millis) = millis {
            self.results.read(
                &format!("round_trip_us.{statistic}"),
                (millis * 1e6).round() / 1e3,
                "",
            );
        }
    }
}

/// Gives each run the `--set` keys that it does not record.
pub fn complete(sources: &mut [Finding], given: &Facts) {
    for source in sources {
        for run in &mut source.runs {
            for (key, fact) in &given.0 {
                let is_open = match run.settings.0.get(key) {
                    Some(own) => own.basis != Basis::Read && source.kind != Kind::Info,
                    // The other kind of load, or another call, would describe another run.
                    None => {
                        let table = key.rsplit_once('.').map_or("", |(table, _)| table);
                        let is_own_call = run.settings.get(&format!("{table}.command")).is_some();
                        !["workload.rate", "workload.callers"].contains(&key.as_str())
                            && (is_own_call || !key.starts_with("calls."))
                    }
                };
                if is_open && RUN_TABLES.iter().any(|table| key.starts_with(table)) {
                    run.settings.0.insert(key.clone(), fact.clone());
                }
            }
        }
    }
}

pub fn measurements(sources: &[Finding]) -> Result<Measurements> {
    let mut measurements = Measurements::default();
    for source in sources.iter().filter(|source| !source.runs.is_empty()) {
        let settings = source.runs.iter().flat_map(|run| &run.settings.0);
        let assumed = settings.filter(|(_, fact)| fact.basis == Basis::Assumed);
        let assumed: IndexSet<_> = assumed.map(|(key, _)| key.as_str()).collect();
        let mut origin = format!("Imported from {} ({}).", source.name, source.kind);
        if !assumed.is_empty() {
            origin += &format!(" Assumed, not recorded: {}.", Vec::from_iter(assumed).join(", "));
        }
        measurements.provenance.push(origin);
        measurements.rows.extend(source.runs.iter().map(row));
    }
    if measurements.rows.is_empty() {
        return Err(Error::new("these files hold no measured run to write as a CSV").help(
            "a run comes from a benchmark's output or two INFO dumps; for a scenario, name a .toml file",
        ));
    }
    silence_other_calls(&mut measurements.rows);
    Ok(measurements)
}

fn row(run: &Run) -> Row {
    let params = run.settings.0.iter().map(|(key, fact)| (key.clone(), fact.value.clone()));
    let results =
        run.results.0.iter().filter_map(|(path, fact)| Some((path.clone(), fact.value.as_f64()?)));
    let mut row = Row::new(params.collect(), results.collect());
    row.note.clone_from(&run.name);
    row
}

/// A row is laid over a scenario, whose calls may be those of another row.
fn silence_other_calls(rows: &mut [Row]) {
    let tables = |params: &IndexMap<String, _>| -> IndexSet<String> {
        params.keys().filter_map(|key| key.strip_suffix(".command")).map(str::to_owned).collect()
    };
    let all: IndexSet<_> = rows.iter().flat_map(|row| tables(&row.params)).collect();
    for row in rows {
        for table in all.difference(&tables(&row.params)) {
            row.params.insert(format!("{table}.share"), 0.into());
        }
    }
}
