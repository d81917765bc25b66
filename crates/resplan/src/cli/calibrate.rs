use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use resplan_plan::calibration::{Calibration, calibrate};
use resplan_plan::validation::accuracy;
use resplan_scenario::{ScenarioFile, write_atomically};
use serde_json::json;

use super::{Status, print, print_json, print_table};
use crate::pages::FORMAT;
use crate::validation::{Evidence, Set, summary};

const EXAMPLES: &str = "\
Examples:
  resplan calibrate scenario.toml --measured measured.csv --out mine.toml
  resplan simulate scenario.toml --set profile=mine.toml

Exit status: 0 the profile was written, 2 bad input.";

/// A fit takes about half a second for each point, and gains little from more.
const MOST_POINTS: usize = 1_000;
const STEPS: f64 = 1e6;

/// Fit a profile of costs to measurements
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Gives every setting that the measurements leave out; those of `resplan measure` leave none
    #[arg(required_unless_present = "measured")]
    scenario: Option<PathBuf>,
    /// A measurement file [default: those that the scenario names]
    #[arg(long, value_name = "CSV")]
    measured: Vec<PathBuf>,
    /// Override a key of the scenario
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// The profile to write
    #[arg(long, value_name = "PROFILE")]
    out: PathBuf,
    /// Print the errors and the range as one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        // The scenario may name the very profile that is about to be written.
        let sets =
            [&self.sets[..], &[format!("profile={}", resplan_scenario::DEFAULT_PROFILE)]].concat();
        let file = match &self.scenario {
            Some(path) => ScenarioFile::load(path, &sets)?,
            None => ScenarioFile::parse("", &sets)?,
        };
        let out = self.out.canonicalize().ok();
        for input in self.scenario.iter().chain(&self.measured).chain(&file.measured) {
            ensure!(
                out.is_none() || input.canonicalize().ok() != out,
                "--out would replace {}, which is an input: name another file",
                input.display()
            );
        }
        let Evidence { observations, sources } = Evidence::load(&file, &self.measured)?;
        ensure!(
            observations.len() <= MOST_POINTS,
            "a fit takes at most {MOST_POINTS} points, not {}: keep a dozen that differ widely, and validate on the rest",
            observations.len()
        );

        let bar = ProgressBar::new(STEPS as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {percent}%, {elapsed}")?);
        let Calibration { mut profile, cross_validated } =
            calibrate(&observations, |share| bar.inc((share * STEPS) as u64));
        bar.finish_and_clear();
        profile.description =
            format!("Fitted to {} points of {}", observations.len(), sources.join(" "));
        write_atomically(&self.out, profile.to_toml())?;

        if self.json {
            print_json(&json!({
                "format": FORMAT,
                "points": observations.len(),
                "cross_validated": accuracy(&cross_validated),
                "undetermined": profile.undetermined,
                "covers": profile.covers,
            }))?;
            return Ok(Status::Done);
        }
        print("Cross-validated error, with each point predicted by a fit to the others:\n")?;
        let table = summary(&[Set { name: String::new(), points: cross_validated }]);
        print_table(&table.header, &table.rows)?;
        let range = |(name, [low, high]): (&String, &[f64; 2])| match low == high {
            true => format!("{name} {low}"),
            false => format!("{name} {low} to {high}"),
        };
        print(format!(
            "\nCovers: {}.",
            profile.covers.iter().map(range).collect::<Vec<_>>().join(", ")
        ))?;
        print(format!(
            "Undetermined by these points, and so typical of a host of this speed: {}.",
            profile.undetermined.join(", ")
        ))?;
        print(format!("\nWrote {}. Name it as a scenario's `profile`.", self.out.display()))?;
        Ok(Status::Done)
    }
}
