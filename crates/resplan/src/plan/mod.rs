//! Turns a sizing search into a report: its answer, its JSON and its capacity charts.

mod answer;
mod charts;
mod words;

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use resplan_plan::sizing::{Limit, Plan, Trial};
use resplan_report::{Code, Kind, Report, Table};
use resplan_scenario::{Library, ScenarioFile};
use serde_json::{Value, json};

use crate::pages::FORMAT;

/// Plans each file into `out`, and gives each one's answer and page.
pub fn write_each(files: &[ScenarioFile], out: &Path) -> Result<Vec<(String, PathBuf)>> {
    let planned = files.par_iter().map(|file| {
        let plan = Plan::search(file)?;
        Ok((answer::headline(&plan), write(file, &plan, out)?))
    });
    let written = planned.collect::<Result<_>>()?;
    resplan_report::write_index(out)?;
    Ok(written)
}

/// Writes a plan's report with its charts, and gives the path of its page.
pub fn write(file: &ScenarioFile, plan: &Plan, out: &Path) -> Result<PathBuf> {
    let report = Report { charts: charts::charts(plan), ..report(file, plan) };
    report.write(out, &format!("{}-plan", file.name))
}

/// The report of a plan, but for its charts, which take further runs.
pub fn report(file: &ScenarioFile, plan: &Plan) -> Report {
    let mut report = Report::new(Kind::Plan, &file.title, answer::headline(plan));
    report.about = file.description.clone();
    report.findings = answer::findings(plan);
    report.warnings = answer::warnings(file, plan);
    report.snippets = snippets(plan);
    report.tables = vec![checks(plan), choices(plan)];
    report.assumptions = answer::method(file, plan);
    report.sources =
        vec![Code { title: "The scenario".into(), language: "toml", text: file.text().into() }];
    report.result = result(plan, &report);
    report
}

fn result(plan: &Plan, report: &Report) -> Value {
    let chosen = &plan.chosen;
    let mut point = chosen.point.as_deref().cloned().unwrap_or_default();
    point.params = chosen.settings.clone();
    let limit = |limit: &Limit| {
        json!({
            "factor": limit.load,
            "throughput": throughput(&limit.last_pass),
            "constraint": limit.breach.as_ref().map(|breach| breach.check.constraint),
            "bottleneck": limit.breach.as_ref().and_then(|breach| breach.bottleneck),
        })
    };
    let rule_of_thumb = plan.by_rule_of_thumb.as_ref().zip(plan.pool_key()).map(|(trial, key)| {
        json!({ "pool": trial.settings[key], "feasible": trial.passes(), "checks": trial.checks })
    });
    let binding = plan.pool_cap.as_ref().unwrap_or(chosen.tightest());
    json!({
        "format": FORMAT,
        "feasible": plan.is_feasible(),
        "recommendation": chosen.settings,
        "answer": report.answer,
        "binding": binding.constraint,
        "checks": chosen.checks,
        "footprint": chosen.footprint,
        "highest_load": plan.limit.as_ref().map(limit),
        "highest_load_with_ample_pools": plan.roomy_limit.as_ref().map(limit),
        "rule_of_thumb": rule_of_thumb,
        "snippets": report.snippets.iter().map(|code| &code.text).collect::<Vec<_>>(),
        "warnings": report.warnings,
        "point": point,
    })
}

/// Successful commands a second.
fn throughput(trial: &Trial) -> f64 {
    trial.point.as_ref().map_or(f64::NAN, |point| point.calls.throughput)
}

/// Each service's settings, in the option names of its client library.
fn snippets(plan: &Plan) -> Vec<Code> {
    let Trial { scenario, settings, .. } = &plan.chosen;
    let services = scenario.services.iter().filter(|_| plan.is_feasible());
    let snippets = services.filter_map(|(name, service)| {
        let library = Library::named(service.client.library.as_ref()?)?;
        let is_own = |key: &&String| {
            !key.starts_with("services.") || key.starts_with(&format!("services.{name}."))
        };
        let text = library.snippet(&service.client, settings.keys().filter(is_own));
        let title = format!("Settings for {}", library.name);
        (!text.is_empty()).then_some(Code { title, language: &library.language, text })
    });
    snippets.collect()
}

fn checks(plan: &Plan) -> Table {
    let mut table = Table::new("Constraints", ["Constraint", "Result", "Limit", "Met"]);
    let worth_showing = plan.chosen.checks.iter().filter(|check| words::has_figure(check));
    table.rows.extend(worth_showing.map(|check| {
        let met = if check.is_met() { "yes" } else { "no" };
        let limit = words::unit(check).format(check.limit);
        vec![words::subject(check), words::figure(check), limit, met.into()]
    }));
    table
}

fn choices(plan: &Plan) -> Table {
    let outcome = if plan.is_feasible() { "Recommended" } else { "Nearest miss" };
    let mut table = Table::new("Search", ["Key", outcome, "Searched"]);
    table.rows.extend(plan.vary.iter().map(|(key, vary)| {
        vec![key.clone(), words::value(&plan.chosen.settings[key]), words::range(vary)]
    }));
    table
}
