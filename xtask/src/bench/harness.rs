//! Interleaved runs, medians, and the rows that benchmarks report.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;
use std::{fmt, fs};

use anyhow::Result;
use tempfile::TempDir;

use crate::repo;

pub struct Bench {
    binary: PathBuf,
    folder: TempDir,
    runs: u32,
}

impl Bench {
    pub fn new(runs: u32) -> Result<Self> {
        Ok(Self { binary: repo::binary()?, folder: TempDir::new()?, runs })
    }

    /// The optimised binary, in a scratch folder.
    pub fn resplan(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(&self.folder).args(args);
        command
    }

    /// Puts an input file in the scratch folder.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    /// The median figure of each contender. They take turns, so that drift hits all alike.
    pub fn medians<const N: usize>(
        &self,
        contenders: [&dyn Fn() -> Result<f64>; N],
    ) -> Result<[f64; N]> {
        let mut figures = [const { Vec::new() }; N];
        for _ in 0..self.runs {
            for (contender, figures) in contenders.iter().zip(&mut figures) {
                figures.push(contender()?);
            }
        }
        Ok(figures.map(|mut figures| {
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        }))
    }
}

/// The wall time that a program takes to succeed.
pub fn seconds(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    repo::output(command)?;
    Ok(start.elapsed().as_secs_f64())
}

pub struct Row {
    pub what: String,
    pub figure: String,
    /// The rival's figure from the same run, or nothing.
    pub peer: String,
    pub target: String,
    pub met: bool,
}

impl Row {
    pub const HEADER: &str = "| What | Figure | Peer | Target | Met |\n|---|---|---|---|---|";
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, figure, peer, target, met } = self;
        write!(f, "| {what} | {figure} | {peer} | {target} | {} |", if *met { "yes" } else { "no" })
    }
}
