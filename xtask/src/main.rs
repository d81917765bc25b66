//! Repository chores: one file for each task, with its `Args` and their `run`.

mod bench;
mod calibrate;
mod check;
mod dist;
mod fuzz;
mod interop;
mod measure;
mod plan;
mod repo;
mod servers;
mod simulate;
mod soak;

use anyhow::Result;
use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Simulate(simulate::Args),
    Calibrate(calibrate::Args),
    Check(check::Args),
    Dist(dist::Args),
    Plan(plan::Args),
    Bench(bench::Args),
    Measure(measure::Args),
    Interop(interop::Args),
    Soak(soak::Args),
    Fuzz(fuzz::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Simulate(args) => args.run(),
        Task::Calibrate(args) => args.run(),
        Task::Check(args) => args.run(),
        Task::Dist(args) => args.run(),
        Task::Plan(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::Measure(args) => args.run(),
        Task::Interop(args) => args.run(),
        Task::Soak(args) => args.run(),
        Task::Fuzz(args) => args.run(),
    }
}
