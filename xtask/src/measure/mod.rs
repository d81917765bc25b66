//! Takes the measurements in `reports/measurements/` again. Nothing else should run meanwhile.

mod pools;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use resplan_scenario::{CASE, Measurements, write_atomically};

use crate::repo;

/// The files of `scenarios/calibration/`.
const POINTS: [&str; 5] = ["fit", "held-out", "transports", "delayed-link", "proxy"];

/// Replace committed measurements with fresh ones from this machine
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// The points behind a built-in profile, in one interleaved run
    Server {
        /// The profile's name, such as redis-7.0
        name: String,
        /// The server to start
        program: PathBuf,
        #[arg(long, default_value_t = 50)]
        repetitions: u32,
    },
    /// The real-* scenarios, on redis-py's pool
    Pools {
        /// An interpreter that has redis-py
        #[arg(long, default_value = "python3")]
        python: PathBuf,
    },
}

impl Args {
    pub fn run(self) -> Result<()> {
        match self.subject {
            Subject::Server { name, program, repetitions } => server(&name, &program, repetitions),
            Subject::Pools { python } => pools::measure(&python),
        }
    }
}

fn server(name: &str, program: &Path, repetitions: u32) -> Result<()> {
    let out = |points| repo::root().join(format!("reports/measurements/{name}/{points}.csv"));
    let mut measure = Command::new(repo::binary()?);
    measure.args(["measure", "--repetitions", &repetitions.to_string(), "--server"]).arg(program);
    for points in POINTS {
        measure.arg(repo::root().join(format!("scenarios/calibration/{points}.toml")));
        measure.arg("--out").arg(out(points));
    }
    print!("{}", repo::output(&mut measure)?);
    for points in POINTS {
        let mut measurements = Measurements::load(&out(points))?;
        for row in &mut measurements.rows {
            // Without its case's name, a row goes with any scenario.
            let case = row.params.shift_remove(CASE).unwrap_or_default();
            let is_private = row.params.get("proxy.mode").is_some_and(|mode| mode == "private");
            if is_fitted(points, case.as_str().unwrap_or_default()) && !is_private {
                row.note = format!("fitted; {}", row.note).trim_end_matches("; ").into();
            }
        }
        write_atomically(&out(points), measurements.to_csv())?;
    }
    Ok(())
}

/// Whether a built-in profile's fit may see a case.
fn is_fitted(points: &str, case: &str) -> bool {
    match points {
        "fit" => true,
        "transports" => !case.starts_with("unseen"),
        "proxy" => case.starts_with("1-callers") || case.starts_with("50-callers"),
        _ => false,
    }
}
