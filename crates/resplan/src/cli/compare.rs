use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::{Status, print, print_json, print_table};
use crate::compare::{Change, Comparison, compare, load};
use crate::figure::{Figure, deviation};
use crate::pages::FORMAT;

const EXAMPLES: &str = "\
Examples:
  resplan simulate scenario.toml --json > old.json
  resplan simulate scenario.toml --set client.pool.max=20 --json > new.json
  resplan compare old.json new.json
  resplan compare reports /tmp/reports --threshold 5%    every report that both folders hold

Exit status: 0 nothing got worse, 1 something did, 2 bad input.";

/// Show which results moved by more than their noise
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A result.json, the output of `simulate --json`, a report's folder, or a folder of reports
    old: PathBuf,
    /// The same, after the change
    new: PathBuf,
    /// Ignore changes smaller than this share, even if they pass the noise
    #[arg(long, default_value = "1%", value_name = "SHARE", value_parser = super::share)]
    threshold: f64,
    /// Print the changes as one JSON document
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let comparison = compare(&load(&self.old)?, &load(&self.new)?, self.threshold);
        ensure!(
            comparison.compared > 0,
            "{} and {} have no point in common: both need the same swept keys and values",
            self.old.display(),
            self.new.display()
        );
        if self.json {
            let mut document = serde_json::json!(comparison);
            document["format"] = FORMAT.into();
            print_json(&document)?;
        } else {
            summarise(&comparison)?;
        }
        let is_worse = comparison.changes.iter().any(|change| change.worse);
        Ok(if is_worse { Status::Missed } else { Status::Done })
    }
}

fn summarise(Comparison { compared, changes, only_old, only_new }: &Comparison) -> Result<()> {
    if !changes.is_empty() {
        let header =
            ["Point", "Result", "Old", "New", "Change", "Noise", "Verdict"].map(String::from);
        print_table(&header, &changes.iter().map(row).collect::<Vec<_>>())?;
        print("")?;
    }
    for (side, names) in [("old", only_old), ("new", only_new)] {
        names.iter().try_for_each(|name| print(format!("Only in the {side} results: {name}")))?;
    }
    let points = if *compared == 1 { "1 point".into() } else { format!("{compared} points") };
    let worse = changes.iter().filter(|change| change.worse).count();
    print(match changes.len() {
        0 => format!("Nothing moved by more than its noise, over {points}."),
        all => format!("Beyond their noise, over {points}: {worse} worse, {} better.", all - worse),
    })
}

fn row(change: &Change) -> Vec<String> {
    let Change { old, new, noise, .. } = *change;
    let figures = match change.metric.map(|metric| Figure::from(metric).unit()) {
        Some(unit) => [
            unit.format(old),
            unit.format(new),
            deviation(new, old),
            format!("±{}", unit.format(noise)),
        ],
        None => [(old > 0.0).to_string(), (new > 0.0).to_string(), String::new(), String::new()],
    };
    let verdict = if change.worse { "worse" } else { "better" };
    [&[change.point.clone(), change.result.clone()][..], &figures, &[verdict.into()]].concat()
}
