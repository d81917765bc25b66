//! Every scenario into its report.

use std::path::Path;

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

/// Writes the report of each of the repository's scenarios.
pub fn generate(out: &Path) -> Result<()> {
    let (paths, out) = (vec![repo::root().join("scenarios")], Some(out.into()));
    Args { simulate: simulate::Args { paths, out, quiet: true, ..Default::default() } }.run()
}
