//! Repository chores: one file for each task, with its `Args` and their `run`.

mod bench;
mod repo;

use anyhow::Result;
use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Bench(bench::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(args) => args.run(),
    }
}
