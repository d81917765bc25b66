//! The seeded fault tests, at length.

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use resplan_netsim::faults::{self, Coverage};

/// Run the proxy and the server under seeded faults, and check what clients saw
#[derive(clap::Args)]
pub struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u32,
    /// How many seeds to run
    #[arg(long, default_value_t = 10_000)]
    seeds: u32,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let seeds = u64::from(self.from)..u64::from(self.from) + u64::from(self.seeds);
        let total: Result<Coverage, _> = seeds.into_par_iter().map(faults::run).sum();
        let total = total.map_err(|violation| anyhow!("{violation}"))?;
        println!("{} seeds clean: {total:?}", self.seeds);
        Ok(())
    }
}
