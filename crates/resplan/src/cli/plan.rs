use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use resplan_plan::sizing::Plan;
use resplan_report::Report;
use resplan_scenario::ScenarioFile;

use super::{Status, print, print_json, print_table};
use crate::plan;

const EXAMPLES: &str = "\
Examples:
  resplan plan scenario.toml
  resplan plan scenario.toml --set plan.growth=2 --set slo.p99=5ms
  resplan plan scenario.toml --json | jq .recommendation

Without plan.vary it chooses the pool's size and the number of shards.
Exit status: 0 a plan was found, 1 nothing meets the objective, 2 bad input.";

/// Find the cheapest settings that meet a scenario's [slo]
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    scenario: PathBuf,
    /// Override a scenario key, and take it out of plan.vary
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Where the report goes [default: reports, or nowhere with --json]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let file = ScenarioFile::load(&self.scenario, &self.set)?;
        let plan = while_spinning("Searching", || Plan::search(&file))?;
        let report = plan::report(&file, &plan);
        if self.json {
            print_json(&report.result)?
        } else {
            print_answer(&report)?
        }
        if let Some(out) = self.out.as_deref().or((!self.json).then_some(Path::new("reports"))) {
            let page = while_spinning("Drawing the charts", || plan::write(&file, &plan, out))?;
            resplan_report::write_index(out)?;
            if !self.json {
                print(format!("\nReport: {}", page.display()))?;
            }
        }
        Ok(if plan.is_feasible() { Status::Done } else { Status::Missed })
    }
}

/// The spinner draws itself only on a terminal.
fn while_spinning<T>(message: &'static str, work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    let result = work();
    spinner.finish_and_clear();
    result
}

fn print_answer(report: &Report) -> Result<()> {
    print(format!("{}\n\n{}\n", report.title, report.answer))?;
    let constraints = &report.tables[0];
    print_table(&constraints.header, &constraints.rows)?;
    print(format!("\n{}", report.findings.join("\n")))?;
    report.warnings.iter().try_for_each(|warning| print(format!("Warning: {warning}")))?;
    report.snippets.iter().try_for_each(|code| print(format!("\n{}", code.text.trim_end())))
}
