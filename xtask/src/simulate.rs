//! Every scenario into its report.

use anyhow::{Result, ensure};
use resplan::cli::{Status, simulate};

use crate::repo;

/// Run scenarios into reports/; fails only on bad input
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    simulate: simulate::Args,
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        if !self.simulate.json {
            self.simulate.out.get_or_insert_with(|| repo::root().join("reports"));
        }
        // Some scenarios exist to show a missed objective.
        ensure!(self.simulate.run()? != Status::BadInput, "not every scenario could be run");
        Ok(())
    }
}
