use std::path::PathBuf;

use anyhow::Result;

use super::{Status, print};

const EXAMPLES: &str = "\
Examples:
  resplan init
  resplan init checkout.toml";

/// Write a commented scenario to start from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write it; an existing file is never replaced
    #[arg(default_value = "scenario.toml")]
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        resplan_scenario::write_new(&self.file, include_str!("init.toml"))?;
        let file = self.file.display();
        print(format!(
            "Wrote {file}. Edit it, then run:\n  resplan simulate {file}\n  resplan plan {file}"
        ))?;
        Ok(Status::Done)
    }
}
