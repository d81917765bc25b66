//! The capacity plans and their charts.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use resplan::{ScenarioFile, plan, scenario_files};

use crate::repo;

/// Plan scenarios into reports/; fails only on bad input
#[derive(clap::Args)]
pub struct Args {
    /// Scenario files, or folders, of whose scenarios those with plan.vary are taken [default: scenarios]
    paths: Vec<PathBuf>,
    /// Where reports go [default: reports]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let out = self.out.unwrap_or_else(|| repo::root().join("reports"));
        if self.paths.is_empty() {
            return generate(&out);
        }
        self.paths.iter().try_for_each(|path| plan_each(path, &out))
    }
}

/// Writes the repository's own plans.
pub fn generate(out: &Path) -> Result<()> {
    plan_each(&repo::root().join("scenarios"), out)
}

fn plan_each(path: &Path, out: &Path) -> Result<()> {
    let files = scenario_files(path)?.into_iter().map(|path| ScenarioFile::load(&path, &[]));
    let mut files = files.collect::<Result<Vec<_>, _>>()?;
    files.retain(|file| !path.is_dir() || !file.plan.vary.is_empty());
    ensure!(!files.is_empty(), "no scenario in {} has a plan.vary", path.display());
    for (answer, page) in plan::write_each(&files, out)? {
        println!("{answer}\n  {}", page.display());
    }
    Ok(())
}
