//! The `resplan` command.

use std::process::ExitCode;

use clap::Parser;
use resplan::cli::{self, Cli};

fn main() -> ExitCode {
    cli::exit_code(Cli::parse().run())
}
