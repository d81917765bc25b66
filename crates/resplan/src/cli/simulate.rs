use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use resplan_report::Report;
use serde_json::{Value, json};

use super::{Status, print, print_error, print_json, print_table};
use crate::pages::{FORMAT, results_table};
use crate::runner::each;
use crate::{Engine, Results, Runner, Study, scenario_files};

const EXAMPLES: &str = "\
Examples:
  resplan simulate scenario.toml                          write reports/scenario/
  resplan simulate scenarios --out site                   every scenario in a folder
  resplan simulate scenario.toml --set network.rtt=5ms    change one key
  resplan simulate scenario.toml --json                   print the results, and write nothing

Exit status: 0 done, 1 a scenario without a sweep missed its [slo], 2 bad input.";

/// Run scenarios, and write a report with charts for each
#[derive(clap::Args, Default)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The simulator to run
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub engine: Engine,
    /// Override a key, and take it out of the sweep
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<String>,
    /// Where reports go [default: reports; with --json, nowhere]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print the results as one JSON document
    #[arg(long)]
    pub json: bool,
    /// How many runs go at once [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Print nothing but errors and missed objectives
    #[arg(long, short, conflicts_with = "json")]
    pub quiet: bool,
}

/// A scenario that ran.
struct Outcome<'a> {
    results: Results<'a>,
    /// The answer and the path of the page, if there was to be a report.
    written: Option<Result<(String, PathBuf)>>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let threads = self.threads.map_or(0, NonZeroUsize::get);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| self.simulate())
    }

    fn simulate(&self) -> Result<Status> {
        let out = self.out.as_deref().or((!self.json).then_some(Path::new("reports")));
        let mut status = Status::Done;
        let mut refuse = |error: &anyhow::Error| {
            print_error(error);
            status = Status::BadInput;
        };
        let loaded = self.load(out.is_some()).into_iter();
        let studies: Vec<_> =
            loaded.filter_map(|study| study.inspect_err(&mut refuse).ok()).collect();

        let runner = self.runner(&studies)?;
        let outcomes = each(&Vec::from_iter(&studies), |study| run_study(study, &runner, out));
        runner.progress.finish_and_clear();
        let outcomes: Vec<_> = outcomes
            .into_iter()
            .filter_map(|outcome| outcome.inspect_err(&mut refuse).ok())
            .collect();

        if !self.json && !self.quiet {
            summarise(&outcomes)?;
        }
        let mut has_missed = false;
        for outcome in &outcomes {
            if let Some(Err(error)) = &outcome.written {
                refuse(error);
            }
            for missed in outcome.results.missed() {
                super::print_note(format!(
                    "{} missed its objective: {missed}",
                    outcome.results.study.file.name
                ));
                has_missed = true;
            }
        }
        if self.json && !outcomes.is_empty() {
            print_json(&document(&outcomes))?;
        }
        if let Some(out) =
            out.filter(|_| outcomes.iter().any(|outcome| matches!(outcome.written, Some(Ok(_)))))
        {
            resplan_report::write_index(out)?;
        }
        Ok(status.max(if has_missed { Status::Missed } else { Status::Done }))
    }

    /// Each file once, however often it was named.
    fn load(&self, needs_folders: bool) -> Vec<Result<Study>> {
        let mut folders: BTreeMap<String, PathBuf> = BTreeMap::new();
        let mut seen = Vec::new();
        let mut studies = Vec::new();
        for named in &self.paths {
            let paths = scenario_files(named).unwrap_or_else(|error| {
                studies.push(Err(error));
                Vec::new()
            });
            for path in paths {
                let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
                if seen.contains(&identity) {
                    continue;
                }
                seen.push(identity);
                studies.push(Study::load(&path, &self.sets).and_then(|study| {
                    // Some file systems ignore case.
                    let folder = Report::folder_name(&study.file.name).to_lowercase();
                    let owner = folders.entry(folder).or_insert_with(|| path.clone());
                    if needs_folders && *owner != path {
                        let (path, owner) = (path.display(), owner.display());
                        bail!(
                            "the report of {path} would replace that of {owner}: rename one of them"
                        );
                    }
                    Ok(study)
                }));
            }
        }
        studies
    }

    /// The bar draws itself only on a terminal.
    fn runner(&self, studies: &[Study]) -> Result<Runner> {
        let runs = studies.iter().map(|study| study.sweep.len() as u64).sum();
        let progress = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(runs) };
        progress.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} runs, {elapsed}")?);
        Ok(Runner { engine: self.engine, cross_check: !self.json, progress })
    }
}

fn run_study<'a>(study: &'a Study, runner: &Runner, out: Option<&Path>) -> Result<Outcome<'a>> {
    let name = &study.file.name;
    let run = || {
        let results = study.run(runner)?;
        let write = |out| {
            let report = results.report(runner)?;
            let page = report.write(out, name)?;
            Ok((report.answer, page))
        };
        Ok(Outcome { written: out.map(write), results })
    };
    // Even a fault of ours in one scenario must not lose the others' results.
    catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(anyhow!("this is a bug in resplan")))
        .with_context(|| format!("cannot simulate {name}"))
}

/// Each answer, and a table: of the points of one scenario, or else of the scenarios.
fn summarise(outcomes: &[Outcome]) -> Result<()> {
    let mut rows = Vec::new();
    for Outcome { results, written } in outcomes {
        let Some(Ok((answer, page))) = written else { continue };
        let (study, page) = (results.study, page.display().to_string());
        print(format!("{}\n  {answer}\n", study.file.title))?;
        if outcomes.len() == 1 {
            let table = results_table(&study.layout, &results.runs);
            print_table(&table.header, &table.rows)?;
            return print(format!("\nReport: {page}"));
        }
        let saturated = results.points().filter(|point| point.calls.saturated).count();
        rows.push(vec![
            study.file.name.clone(),
            results.runs.len().to_string(),
            saturated.to_string(),
            page,
        ]);
    }
    let header = ["Scenario", "Points", "Saturated", "Report"].map(String::from);
    if rows.is_empty() { Ok(()) } else { print_table(&header, &rows) }
}

/// The points of several scenarios each say which they belong to.
fn document(outcomes: &[Outcome]) -> Value {
    let points = outcomes.iter().flat_map(|Outcome { results, .. }| {
        results.points().map(|point| {
            let mut point = json!(point);
            if outcomes.len() > 1 {
                point["scenario"] = results.study.file.name.as_str().into();
            }
            point
        })
    });
    json!({ "format": FORMAT, "points": points.collect::<Vec<_>>() })
}
