use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use resplan_plan::validation::validate;
use resplan_report::Unit;
use resplan_scenario::ScenarioFile;

use super::{Status, print, print_json, print_note, print_table};
use crate::validation::{Evidence, Set, report};

const EXAMPLES: &str = "\
Examples:
  resplan validate scenario.toml --measured other.csv --set profile=mine.toml
  resplan validate scenario.toml --tolerance 5% --json

Exit status: 0 within the tolerance, 1 past it, 2 bad input.";

/// Set predictions beside measurements, and beside two simple formulas
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Gives the profile, and every setting that the measurements leave out
    scenario: PathBuf,
    /// A measurement file [default: those that the scenario names]
    #[arg(long, value_name = "CSV")]
    measured: Vec<PathBuf>,
    /// Override a key of the scenario
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// The largest median error that passes; a p99 may be off by twice as much
    #[arg(long, default_value = "10%", value_parser = super::share)]
    tolerance: f64,
    /// Where the report goes [default: reports; with --json, nowhere]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the results as one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let file = ScenarioFile::load(&self.scenario, &self.sets)?;
        let evidence = Evidence::load(&file, &self.measured)?;
        let sets = [Set { name: String::new(), points: validate(&evidence.observations) }];
        let judged = sets[0].judged();
        ensure!(
            !judged.is_empty(),
            "nothing that was measured can be compared: every figure is zero, or of a tier that {} lacks",
            file.name
        );
        let allowed = |path: &str| self.tolerance * if path.contains("p99") { 2.0 } else { 1.0 };
        let misses: Vec<String> = (judged.iter())
            .filter(|(path, errors)| errors.median > allowed(path))
            .map(|(path, errors)| {
                let [median, allowed] =
                    [errors.median, allowed(path)].map(|share| Unit::Share.format(share));
                format!("The median error in {path} is {median}, past the tolerance of {allowed}.")
            })
            .collect();

        let mut report = report(&format!("{}: predicted against measured", file.title), &sets);
        report
            .assumptions
            .push(format!("The profile is {}.", evidence.observations[0].scenario.profile.name));
        report.assumptions.extend(evidence.sources);
        report.warnings.clone_from(&misses);
        report.result["tolerance"] = self.tolerance.into();
        report.result["passed"] = misses.is_empty().into();
        if self.json {
            print_json(&report.result)?;
        } else {
            for table in &report.tables {
                print(format!("{}\n", table.title))?;
                print_table(&table.header, &table.rows)?;
                print("")?;
            }
            print(&report.answer)?;
        }
        if let Some(out) = self.out.as_deref().or((!self.json).then_some(Path::new("reports"))) {
            let page = report.write(out, &format!("{}-validation", file.name))?;
            resplan_report::write_index(out)?;
            print_note(page.display());
        }
        misses.iter().for_each(print_note);
        Ok(if misses.is_empty() { Status::Done } else { Status::Missed })
    }
}
