//! Finds the measured rows that describe a report's lines.

use anyhow::Result;
use resplan_scenario::{Measurements, Params, Row, Scenario, ScenarioFile, SweepPoint, same_value};

use super::{Layout, Run};
use crate::Runner;
use crate::runner::try_each;

pub struct Measured {
    pub files: Vec<Measurements>,
    placed: Vec<Placed>,
}

struct Placed {
    file: usize,
    row: usize,
    line: Option<usize>,
    params: Params,
    scenario: Scenario,
}

/// A measured or published row, beside a run of the same scenario.
pub struct Observation<'a> {
    pub file: &'a Measurements,
    pub row: &'a Row,
    /// `None` if it lies on no line.
    pub line: Option<usize>,
    pub run: Run,
}

impl Observation<'_> {
    pub fn is_published(&self) -> bool {
        self.file.provenance.iter().any(|line| line.trim().to_lowercase().starts_with("published"))
    }

    /// Whether the profile was fitted to this row, so that its error says little.
    pub fn is_fitted(&self) -> bool {
        self.row.note.to_lowercase().starts_with("fitted")
    }

    /// NaN if it was not measured.
    pub fn value(&self, path: &str) -> f64 {
        self.row.results.get(path).copied().unwrap_or(f64::NAN)
    }
}

impl Measured {
    pub(super) fn load(file: &ScenarioFile, sweep: &[SweepPoint], layout: &Layout) -> Result<Self> {
        let files = file.measured.iter().map(|path| Measurements::load(path));
        let files = files.collect::<Result<Vec<_>, _>>()?;
        let rows = || {
            files.iter().enumerate().flat_map(|(source, measured)| {
                measured.rows.iter().enumerate().map(move |(index, row)| (source, index, row))
            })
        };
        let mut placed = Vec::new();
        for (source, index, row) in rows() {
            for (number, line) in layout.lines.iter().enumerate() {
                let points = line.points.iter().map(|&point| &sweep[point]);
                for (params, scenario) in places(file, layout, points, row)? {
                    let line = Some(number);
                    placed.push(Placed { file: source, row: index, line, params, scenario });
                }
            }
        }
        // Rows that all lie off the sweep still say how far to trust it.
        if placed.is_empty() {
            for (source, index, row) in rows() {
                let scenario = file.resolve_row_at(&sweep[0].params, row)?;
                let params = row.params.clone();
                placed.push(Placed { file: source, row: index, line: None, params, scenario });
            }
        }
        Ok(Self { files, placed })
    }

    /// Simulates each row that the sweep has not.
    pub fn observe(&self, sweep: &[Run], runner: &Runner) -> Result<Vec<Observation<'_>>> {
        try_each(&self.placed, |Placed { file, row, line, params, scenario }| {
            let point = match sweep.iter().find(|run| run.scenario == *scenario) {
                Some(run) => run.point.clone(),
                None => runner.run(scenario)?,
            };
            let (file, run) =
                (&self.files[*file], Run::new(params.clone(), scenario.clone(), point));
            Ok(Observation { file, row: &file.rows[*row], line: *line, run })
        })
    }
}

/// Where on a line a row belongs: wherever its own settings change nothing but x.
fn places<'a>(
    file: &ScenarioFile,
    layout: &Layout,
    line: impl Iterator<Item = &'a SweepPoint>,
    row: &Row,
) -> Result<Vec<(Params, Scenario)>> {
    let own_x = layout.x.as_ref().and_then(|x| row.params.get_key_value(x));
    let mut found = Vec::new();
    for point in line.take(if own_x.is_some() { 1 } else { usize::MAX }) {
        let mut params = point.params.clone();
        params.extend(own_x.map(|(x, value)| (x.clone(), value.clone())));
        let agrees = |(key, value)| params.get(key).is_none_or(|swept| same_value(swept, value));
        if row.params.iter().all(agrees) {
            let measured = file.resolve_row_at(&params, row)?;
            let on_line = file.resolve(&params).ok().filter(|on_line| is_alike(on_line, measured));
            found.extend(on_line.map(|scenario| (params, scenario)));
        }
    }
    Ok(found)
}

/// A steady deployment is the same however long it is watched.
fn is_alike(scenario: &Scenario, other: Scenario) -> bool {
    let timed = if scenario.events.is_empty() { scenario } else { &other };
    let (duration, warmup) = (timed.duration, timed.warmup);
    *scenario == Scenario { duration, warmup, seed: scenario.seed, ..other }
}
