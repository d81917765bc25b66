//! The command line: one file for each subcommand, with its `Args` and their `run`.

mod calibrate;
mod compare;
mod completions;
mod import;
mod init;
mod measure;
mod output;
mod plan;
mod pool;
mod proxy;
mod schema;
mod serve;
pub mod simulate;
mod validate;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use resplan_scenario::{Quantity, Unit};

pub use output::{print, print_error, print_json, print_note, print_table};

const EXAMPLES: &str = "\
Examples:
  resplan pool --qps 100000 --latency 1ms    size a pool, with no file
  resplan init                               write a scenario.toml to edit
  resplan simulate scenario.toml             run it, and write a report under reports/
  resplan plan scenario.toml                 find the cheapest settings that meet its [slo]

Exit status: 0 done, 1 an objective or tolerance was missed, 2 bad input.";

/// A Redis and Valkey simulator and capacity planner.
#[derive(Parser)]
#[command(name = "resplan", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Import(import::Args),
    Simulate(simulate::Args),
    Compare(compare::Args),
    Measure(measure::Args),
    Plan(plan::Args),
    Pool(pool::Args),
    Calibrate(calibrate::Args),
    Validate(validate::Args),
    Serve(serve::Args),
    Proxy(proxy::Args),
    Schema(schema::Args),
    Completions(completions::Args),
}

impl Cli {
    /// Runs the subcommand. An error is bad input.
    pub fn run(self) -> Result<Status> {
        match self.command {
            Command::Init(args) => args.run(),
            Command::Import(args) => args.run(),
            Command::Simulate(args) => args.run(),
            Command::Compare(args) => args.run(),
            Command::Measure(args) => args.run(),
            Command::Plan(args) => args.run(),
            Command::Pool(args) => args.run(),
            Command::Calibrate(args) => args.run(),
            Command::Validate(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Proxy(args) => args.run(),
            Command::Schema(args) => args.run(),
            Command::Completions(args) => args.run(),
        }
    }
}

/// How a subcommand ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    /// An objective or a tolerance was missed.
    Missed = 1,
    /// Some input was bad, and the errors have been printed.
    BadInput = 2,
}

/// Prints the error, if there is one, and gives the process's exit status.
pub fn exit_code(result: Result<Status>) -> ExitCode {
    let status = result.unwrap_or_else(|error| {
        print_error(&error);
        Status::BadInput
    });
    ExitCode::from(status as u8)
}

/// Reads an option's value.
fn share(text: &str) -> Result<f64, &'static str> {
    match Quantity::of(&text.into()) {
        Some(Quantity { number: number @ 0.0..=1.0, unit: Unit::Plain }) => Ok(number),
        _ => Err("expected a share up to 100%, such as 5% or 0.05"),
    }
}
