//! Benchmarks: one file for each, with a `run` that yields rows of figure, target and peer.

mod calibration;
mod codec;
mod engine;
mod harness;
mod import;
mod planner;
mod proxy;
mod startup;
mod turmoil;

use anyhow::{Result, ensure};

use harness::{Bench, Row};

type Benchmark = fn(&Bench) -> Result<Vec<Row>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("startup", startup::run),
    ("engine", engine::against_simpy),
    ("scaling", engine::scaling),
    ("fleet", engine::fleet),
    ("calibration", calibration::run),
    ("planner", planner::run),
    ("codec", codec::run),
    ("import", import::run),
    ("proxy", proxy::run),
    ("turmoil", turmoil::run),
];

/// Time each feature beside its peer, and print a Markdown table
#[derive(clap::Args)]
pub struct Args {
    /// Run only the benchmarks whose names contain one of these
    names: Vec<String>,
    /// Interleaved runs of each contender, of which the median counts
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let wanted = |name: &str| self.names.iter().any(|part| name.contains(part));
        let chosen: Vec<_> =
            BENCHMARKS.iter().filter(|(name, _)| self.names.is_empty() || wanted(name)).collect();
        let known: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
        ensure!(!chosen.is_empty(), "no benchmark matches; there are: {}", known.join(", "));

        let bench = Bench::new(self.runs)?;
        let mut failed = Vec::new();
        println!("{}", Row::HEADER);
        for (name, benchmark) in chosen {
            match benchmark(&bench) {
                Ok(rows) => rows.iter().for_each(|row| println!("{row}")),
                Err(error) => {
                    eprintln!("{name}: {error:#}");
                    failed.push(*name);
                }
            }
        }
        ensure!(failed.is_empty(), "could not run: {}", failed.join(", "));
        Ok(())
    }
}
