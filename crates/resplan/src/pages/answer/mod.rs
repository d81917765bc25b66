//! The sentence that opens a report, and the findings behind it: one file for each question.

mod compare;
mod incident;
mod knee;
mod overview;
mod pool;
mod round_trip;

use anyhow::{Result, anyhow};
use resplan_metrics::Resource;
use resplan_report::{Chart, Table};
use resplan_scenario::Question;

use super::charts::Overlay;
use super::{Evidence, sentence};
use crate::Runner;
use crate::study::{Line, Run};

/// A list of findings stops at this many lines of the sweep.
const MOST_LINES: usize = 8;
/// A resource this busy sets the pace.
const FULL: f64 = 0.9;

#[derive(Default)]
pub struct Answer {
    pub sentence: String,
    pub findings: Vec<String>,
    /// These come before the report's other charts and tables.
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    pub overlays: Vec<Overlay>,
}

impl Answer {
    /// The first sentence answers, and the others are findings.
    fn led_by_first(sentences: impl IntoIterator<Item = String>) -> Self {
        let mut sentences = sentences.into_iter().take(MOST_LINES);
        let sentence = sentences.next().unwrap_or_default();
        Self { sentence, findings: sentences.collect(), ..Self::default() }
    }
}

/// A question that the sweep cannot answer, as after a `--set` of its key, gets the overview.
pub fn answer(evidence: &Evidence, runner: &Runner) -> Result<Answer> {
    let answer = match evidence.question {
        Question::Overview => None,
        Question::Knee => knee::answer(evidence),
        Question::Compare => compare::answer(evidence),
        Question::RoundTrip => round_trip::answer(evidence),
        Question::Pool => pool::answer(evidence, runner)
            .map_err(|error| anyhow!("cannot search for the pool size: {error:#}"))?,
        Question::Incident => Some(incident::answer(evidence)),
    };
    Ok(answer.unwrap_or_else(|| overview::answer(evidence)))
}

/// The resource that sets a run's pace, if any does.
fn limit(run: &Run) -> Option<Resource> {
    let bottleneck = &run.point.bottleneck;
    (bottleneck.utilisation >= FULL || run.point.calls.saturated).then_some(bottleneck.resource)
}

/// For each line on which something fills up: what does, and where.
fn limits(evidence: &Evidence) -> Vec<String> {
    let of_line = |line: &Line| {
        let runs = evidence.runs_of(line);
        let stretch = |stretch: &[&Run]| {
            let [first, last] = [0, stretch.len() - 1].map(|end| evidence.place(stretch[end]));
            let range = match stretch.len() {
                _ if first.is_empty() => String::new(),
                all if all == runs.len() => " throughout".into(),
                1 => format!(" at {first}"),
                _ => format!(" from {first} to {last}"),
            };
            Some(format!("{}{range}", limit(stretch[0])?))
        };
        let stretches: Vec<_> =
            runs.chunk_by(|a, b| limit(a) == limit(b)).filter_map(stretch).collect();
        let clause = format!("the limit is {}", stretches.join(", then "));
        (!stretches.is_empty()).then(|| sentence(&line.label, &clause))
    };
    evidence.layout.lines.iter().take(MOST_LINES).filter_map(of_line).collect()
}

/// Whether a run met its objective, as a sentence.
fn verdict(run: &Run) -> Option<String> {
    run.has_objective().then(|| match &run.missed()[..] {
        [] => "It meets its objective.".into(),
        missed => format!("It misses its objective: {}.", missed.join("; ")),
    })
}

/// Where the objective is met, if there is one.
fn objectives(evidence: &Evidence) -> Vec<String> {
    let of_line = |line: &Line| {
        let runs = evidence.runs_of(line);
        let meets = |run: &Run| run.missed().is_empty();
        let stretches =
            runs.chunk_by(|a, b| meets(a) == meets(b)).filter(|stretch| meets(stretch[0]));
        let ranges: Vec<_> = stretches
            .map(|stretch| match stretch {
                _ if stretch.len() == runs.len() => "at every point".into(),
                [first, .., last] => {
                    format!("from {} to {}", evidence.place(first), evidence.place(last))
                }
                _ => format!("at {}", evidence.place(stretch[0])),
            })
            .collect();
        let clause = match (&runs[..], &ranges[..]) {
            ([only], []) => format!("the objective is missed: {}", only.missed().join("; ")),
            ([_], _) => "the objective is met".into(),
            (_, []) => "no point meets the objective".into(),
            _ => format!("the objective is met {}", super::listed(&ranges)),
        };
        runs.iter().all(|run| run.has_objective()).then(|| sentence(&line.label, &clause))
    };
    evidence.layout.lines.iter().take(MOST_LINES).filter_map(of_line).collect()
}
