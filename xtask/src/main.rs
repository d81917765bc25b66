//! Repository chores: one file for each task, with its `Args` and their `run`.

mod bench;
mod fuzz;
mod interop;
mod repo;
mod servers;
mod soak;
mod simulate;

use anyhow::Result;
use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Simulate(simulate::Args),
    Bench(bench::Args),
    Interop(interop::Args),
    Soak(soak::Args),
    Fuzz(fuzz::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Simulate(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::Interop(args) => args.run(),
        Task::Soak(args) => args.run(),
        Task::Fuzz(args) => args.run(),
    }
}
