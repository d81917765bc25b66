//! A scenario file's sweep, from its points to their results.

mod cross_check;
mod layout;
mod measured;
mod names;

use std::path::Path;

use anyhow::Result;
use resplan_metrics::{CallResults, Figures, Point};
use resplan_report::Report;
use resplan_scenario::{Params, Scenario, ScenarioFile, SweepPoint};

pub use cross_check::{CrossCheck, cross_check};
pub use layout::{Layout, Line};
pub use measured::{Measured, Observation};

use crate::Runner;
use crate::runner::try_each;

/// A scenario file whose every point and measurement has been checked.
///
/// ```
/// use resplan::{Runner, ScenarioFile, Study};
///
/// let text = "duration = '100ms'\nsweep.workload.callers = [1, 10, 100]";
/// let study = Study::new(ScenarioFile::parse(text, &[])?)?;
/// let runner = Runner::default();
/// let results = study.run(&runner)?;
/// assert_eq!(results.points().count(), 3);
///
/// let out = tempfile::tempdir()?;
/// results.report(&runner)?.write(out.path(), "callers")?;
/// # anyhow::Ok(())
/// ```
pub struct Study {
    pub file: ScenarioFile,
    pub(crate) sweep: Vec<SweepPoint>,
    pub(crate) layout: Layout,
    pub(crate) measured: Measured,
}

impl Study {
    /// Each of `sets` is `KEY=VALUE`.
    pub fn load(path: &Path, sets: &[String]) -> Result<Self> {
        Self::new(ScenarioFile::load(path, sets)?)
    }

    pub fn new(file: ScenarioFile) -> Result<Self> {
        let sweep = file.points()?;
        let layout = Layout::new(&file, &sweep);
        let measured = Measured::load(&file, &sweep, &layout)?;
        Ok(Self { file, sweep, layout, measured })
    }

    /// Runs every point of the sweep.
    pub fn run(&self, runner: &Runner) -> Result<Results<'_>> {
        let runs = try_each(&self.sweep, |SweepPoint { params, scenario }| {
            Ok(Run::new(params.clone(), scenario.clone(), runner.run_expected(scenario)?))
        })?;
        Ok(Results { study: self, runs })
    }
}

pub struct Results<'a> {
    pub(crate) study: &'a Study,
    /// In the sweep's order.
    pub(crate) runs: Vec<Run>,
}

impl Results<'_> {
    pub fn points(&self) -> impl Iterator<Item = &Point> {
        self.runs.iter().map(|run| &run.point)
    }

    /// Each objective that a scenario without a sweep missed. A sweep is expected to cross them.
    pub fn missed(&self) -> Vec<String> {
        if self.study.file.axes().is_empty() { self.runs[0].missed() } else { Vec::new() }
    }

    /// Makes the further runs that the report needs, and composes it.
    pub fn report(&self, runner: &Runner) -> Result<Report> {
        crate::pages::report(self, runner)
    }
}

/// A scenario and what came of it.
pub struct Run {
    pub scenario: Scenario,
    pub point: Point,
    figures: Figures,
}

impl Run {
    pub fn new(params: Params, scenario: Scenario, point: Point) -> Self {
        Self { scenario, figures: Figures::of(&point), point: Point { params, ..point } }
    }

    /// The number at a path such as `latency_us.p99`, or NaN.
    pub fn figure(&self, path: &str) -> f64 {
        self.figures.get(path).unwrap_or(f64::NAN)
    }

    /// What one service saw, if this run has it, or else all together.
    pub fn calls(&self, service: Option<&str>) -> Option<&CallResults> {
        match service {
            Some(name) if !self.scenario.services.contains_key(name) => None,
            Some(name) => self.point.services.get(name).or(Some(&self.point.calls)),
            None => Some(&self.point.calls),
        }
    }

    pub fn has_objective(&self) -> bool {
        self.scenario.services.values().any(|service| service.slo.is_some())
    }

    /// Each objective that any service missed.
    pub fn missed(&self) -> Vec<String> {
        if self.point.services.is_empty() {
            return self.point.calls.slo_missed.clone();
        }
        let services = self.point.services.iter();
        services
            .flat_map(|(name, calls)| {
                calls.slo_missed.iter().map(move |why| format!("{why} ({name})"))
            })
            .collect()
    }
}

/// Up to `count` of the items, evenly spaced from the first to the last.
pub fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    match count {
        _ if count >= items.len() => items.into(),
        1 => vec![items[items.len() / 2]],
        _ => (0..count).map(|step| items[step * (items.len() - 1) / (count - 1)]).collect(),
    }
}
