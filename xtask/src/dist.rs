//! The archive that runs without Rust.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::repo::{self, output};

/// What goes beside the binary. The scenarios need the measurements, and the docs show reports.
const CONTENTS: [&str; 7] =
    ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "scenarios", "reports"];

/// Pack the binary with its docs and examples, and try the archive in an empty folder
#[derive(clap::Args)]
pub struct Args {
    /// Where the archive goes [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let name = format!("resplan-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
        let staging = tempfile::tempdir()?;
        stage(&staging.path().join(&name))?;

        let out = self.out.unwrap_or_else(|| repo::root().join("target/dist"));
        fs::create_dir_all(&out)?;
        // Only an archive that works takes the final name.
        let scratch = tempfile::tempdir_in(&out)?;
        let packed = scratch.path().join("archive.tar.gz");
        output(
            Command::new("tar").arg("-czf").arg(&packed).arg("-C").arg(staging.path()).arg(&name),
        )?;
        try_out(&packed, &name)?;
        let archive = out.join(format!("{name}.tar.gz"));
        fs::rename(packed, &archive)?;
        println!("{}", archive.display());
        Ok(())
    }
}

fn stage(folder: &Path) -> Result<()> {
    let (binary, completions) = (repo::binary()?, folder.join("completions"));
    fs::create_dir_all(&completions)?;
    fs::copy(&binary, folder.join("resplan"))?;
    for (shell, file) in [("bash", "resplan.bash"), ("zsh", "_resplan"), ("fish", "resplan.fish")] {
        fs::write(
            completions.join(file),
            output(Command::new(&binary).args(["completions", shell]))?,
        )?;
    }
    output(Command::new("cp").current_dir(repo::root()).arg("-R").args(CONTENTS).arg(folder))?;
    Ok(())
}

/// A new user's first commands.
fn try_out(archive: &Path, name: &str) -> Result<()> {
    let (unpacked, empty) = (tempfile::tempdir()?, tempfile::tempdir()?);
    output(Command::new("tar").arg("-xzf").arg(archive).arg("-C").arg(unpacked.path()))?;
    let binary = unpacked.path().join(name).join("resplan");
    for args in [&["init"][..], &["simulate", "scenario.toml"], &["plan", "scenario.toml"]] {
        output(Command::new(&binary).current_dir(&empty).args(args))?;
    }
    Ok(())
}
