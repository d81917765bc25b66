//! Runs scenarios on an engine, on every core.

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use resplan_metrics::Point;
use resplan_scenario::Scenario;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Discrete events that move sizes
    #[default]
    Fast,
    /// The tokio code and real RESP bytes on turmoil's network; far slower
    Turmoil,
}

impl Engine {
    pub fn run(self, scenario: &Scenario) -> Result<Point> {
        match self {
            Self::Fast => Ok(resplan_engine::run(scenario)),
            Self::Turmoil => Ok(resplan_netsim::run(scenario)?),
        }
    }
}

/// An engine, and the bar that counts its runs.
#[derive(Clone)]
pub struct Runner {
    pub engine: Engine,
    /// Whether a report may run the points that `report.cross_check` asks for on turmoil.
    pub cross_check: bool,
    pub progress: ProgressBar,
}

impl Default for Runner {
    fn default() -> Self {
        Self { engine: Engine::Fast, cross_check: true, progress: ProgressBar::hidden() }
    }
}

impl Runner {
    /// A run that the bar's length already counts.
    pub(crate) fn run_expected(&self, scenario: &Scenario) -> Result<Point> {
        self.engine.run(scenario).inspect(|_| self.progress.inc(1))
    }

    pub(crate) fn run(&self, scenario: &Scenario) -> Result<Point> {
        self.progress.inc_length(1);
        self.run_expected(scenario)
    }
}

/// Maps in parallel and in order. Runs differ so much in length that each is a job of its own.
pub(crate) fn each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    items.par_iter().with_max_len(1).map(work).collect()
}

/// The same, with the first error in the items' order.
pub(crate) fn try_each<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    each(items, work).into_iter().collect()
}
