//! From a sweep's results to its report.

mod accuracy;
mod answer;
mod assumptions;
mod charts;
mod data;
mod tables;

use anyhow::Result;
use indexmap::IndexSet;
use resplan_report::{Code, Kind, Report};
use resplan_scenario::{Load, Metric, Plotted, Question, ScenarioFile, View};

pub use data::FORMAT;
pub use tables::results_table;

use crate::figure::Figure;
use crate::study::{CrossCheck, Layout, Line, Observation, Run, cross_check};
use crate::{Engine, Results, Runner};

/// Everything that a report is composed from.
struct Evidence<'a> {
    file: &'a ScenarioFile,
    layout: &'a Layout,
    runs: &'a [Run],
    observations: Vec<Observation<'a>>,
    checks: Vec<CrossCheck>,
    question: Question,
    plotted: Vec<Plotted>,
}

pub fn report(results: &Results, runner: &Runner) -> Result<Report> {
    let (study, runs) = (results.study, &results.runs[..]);
    let file = &study.file;
    let is_checked = runner.cross_check && runner.engine == Engine::Fast;
    let count = if is_checked { file.report.cross_check as usize } else { 0 };
    let mut evidence = Evidence {
        file,
        layout: &study.layout,
        runs,
        observations: study.measured.observe(runs, runner)?,
        checks: Vec::new(),
        question: file.report.question.unwrap_or_else(|| usual_question(&study.layout, runs)),
        plotted: file.report.charts.clone(),
    };
    if evidence.plotted.is_empty() {
        evidence.plotted = evidence.usual_charts();
    }
    let mut warnings = assumptions::warnings(&evidence);
    for check in cross_check(runs, count, runner) {
        match check {
            Ok(check) => evidence.checks.push(check),
            Err(error) => {
                warnings.push(format!("A cross-check on turmoil did not run: {error:#}."))
            }
        }
    }

    warnings.dedup();

    let answer = answer::answer(&evidence, runner)?;
    let kind =
        if evidence.question == Question::Incident { Kind::Incident } else { Kind::Simulation };
    let scenario =
        Code { title: "Scenario file".into(), language: "toml", text: file.text().into() };
    Ok(Report {
        about: file.description.clone(),
        warnings,
        charts: [answer.charts, charts::all(&evidence, &answer.overlays)].concat(),
        findings: [answer.findings, accuracy::findings(&evidence)].concat(),
        tables: [answer.tables, tables::all(&evidence), accuracy::tables(&evidence)].concat(),
        assumptions: assumptions::all(&evidence, &study.measured.files, runner.engine),
        sources: vec![scenario],
        result: data::json(runs),
        csv: data::csv(runs),
        ..Report::new(kind, &file.title, answer.sentence)
    })
}

fn usual_question(layout: &Layout, runs: &[Run]) -> Question {
    if runs.iter().any(|run| !run.scenario.events.is_empty()) {
        Question::Incident
    } else if layout.x.is_none() && runs.len() > 1 {
        Question::Compare
    } else {
        Question::Overview
    }
}

impl<'a> Evidence<'a> {
    fn usual_charts(&self) -> Vec<Plotted> {
        use Metric::*;
        use View::*;
        let any = |test: fn(&Run) -> bool| self.runs.iter().any(test);
        let failures = any(|run| run.point.calls.error_rate > 0.0);
        let (mut metrics, mut views) = (Vec::new(), Vec::new());
        if self.question == Question::Incident && self.layout.x.is_none() {
            views.extend([ThroughputOverTime, P99OverTime, ErrorsOverTime, ConnectionsOverTime]);
            views.extend([CpuOverTime, MemoryOverTime, Errors]);
        } else if self.runs.len() == 1 {
            views.extend([
                Percentiles,
                TimeSplit,
                TierCpu,
                ThroughputOverTime,
                P99OverTime,
                Errors,
            ]);
        } else {
            metrics.extend(if self.is_closed_loop() {
                [Throughput, LatencyP99]
            } else {
                [LatencyP99, Throughput]
            });
            metrics.extend(failures.then_some(ErrorRate));
            views.extend([TimeSplit, TierCpu]);
        }
        views.extend(any(|run| !run.point.calls.call_latency_us.is_empty()).then_some(CallLatency));
        let on_lines = self.observations.iter().filter(|seen| seen.line.is_some());
        for path in on_lines.flat_map(|seen| seen.row.results.keys()) {
            let metric = serde_json::from_value(path.as_str().into()).ok();
            metrics.extend(metric.filter(|metric| !metrics.contains(metric)));
        }
        metrics
            .into_iter()
            .map(Plotted::Metric)
            .chain(views.into_iter().map(Plotted::View))
            .collect()
    }

    fn is_closed_loop(&self) -> bool {
        let services = &self.runs[0].scenario.services;
        let judged = self.judged_service().and_then(|name| services.get(name));
        matches!(judged.unwrap_or(&services[0]).workload.load, Load::Callers(_))
    }

    /// Each service's name where there are several, or else `None` for all together.
    fn services(&self) -> Vec<Option<&'a str>> {
        let names = self.runs.iter().flat_map(|run| run.scenario.services.keys());
        let names: IndexSet<_> = names.map(|name| Some(name.as_str())).collect();
        if names.len() > 1 { Vec::from_iter(names) } else { vec![None] }
    }

    /// Of several services, the first that has an objective, or else the first.
    fn judged_service(&self) -> Option<&'a str> {
        let mut all = self.runs.iter().flat_map(|run| &run.scenario.services);
        let first = self.services()[0]?;
        Some(all.find(|(_, service)| service.slo.is_some()).map_or(first, |(name, _)| name))
    }

    fn figure(&self, metric: Metric) -> Figure<'a> {
        Figure::of(metric, self.judged_service())
    }

    fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.plotted.iter().filter_map(|plotted| match plotted {
            Plotted::Metric(metric) => Some(*metric),
            Plotted::View(_) => None,
        })
    }

    /// The figure that the answer judges: the first that is plotted.
    fn judged(&self) -> Figure<'a> {
        let usual = if self.is_closed_loop() { Metric::Throughput } else { Metric::LatencyP99 };
        self.figure(self.metrics().next().unwrap_or(usual))
    }

    fn runs_of(&self, line: &Line) -> Vec<&'a Run> {
        line.points.iter().map(|&point| &self.runs[point]).collect()
    }

    fn x(&self, run: &Run) -> f64 {
        self.layout.x_of(&run.point.params, &run.scenario)
    }

    fn describe(&self, keys: &[String], run: &Run) -> String {
        self.layout.describe(keys, &run.point.params, &run.scenario)
    }

    /// A run's x as a phrase, such as `50 callers`.
    fn place(&self, run: &Run) -> String {
        self.describe(self.layout.x.as_slice(), run)
    }

    /// Every swept value of a run.
    fn setting(&self, run: &Run) -> String {
        self.describe(&self.layout.keys(), run)
    }
}

/// `a, b and c`
fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// `With LABEL, clause.`, or the clause alone as a sentence.
fn sentence(label: &str, clause: &str) -> String {
    if !label.is_empty() {
        return format!("With {label}, {clause}.");
    }
    let first = clause.chars().next().filter(|_| !clause.starts_with("p99"));
    let (head, tail) = clause.split_at(first.map_or(0, char::len_utf8));
    format!("{}{tail}.", head.to_uppercase())
}
