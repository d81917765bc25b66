use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use resplan_lab::Target;
use resplan_lab::measure::{CALIBRATION_POINTS, End, Measured, Options, measure};
use resplan_scenario::{ScenarioFile, write_atomically};

use super::{Status, print, print_table};

const EXAMPLES: &str = "\
Examples:
  resplan measure scenario.toml --out measured.csv             on a throwaway server
  resplan measure scenario.toml --set network.rtt=2ms --out far.csv
  resplan measure --target rediss://cache:6380 --out mine.csv  the points for a calibration

Credentials go in the URL, or in RESPLAN_USER and RESPLAN_PASSWORD.
Only keys that start with resplan: are touched, and they expire. Ctrl-C keeps what was measured.";

/// Each column of the table, and the factor that turns its result into the heading's unit.
const COLUMNS: [(&str, &str, f64); 7] = [
    ("commands/s", "throughput", 1.0),
    ("±%", "spread.throughput", 100.0),
    ("mean µs", "latency_us.mean", 1.0),
    ("p99 µs", "latency_us.p99", 1.0),
    ("errors %", "error_rate", 100.0),
    ("client CPU %", "client.cpu", 100.0),
    ("server CPU %", "server.cpu", 100.0),
];

/// Run a scenario's points against a real server, and write a measurement CSV
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Several are measured in one interleaved run [default: twelve points for a calibration]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// The file to write; one for each scenario
    #[arg(long, value_name = "CSV", required = true)]
    out: Vec<PathBuf>,
    /// redis://, rediss:// or unix:PATH; one for each shard [default: start a throwaway server]
    #[arg(long, value_name = "URL")]
    target: Vec<String>,
    /// Measure a target even if it holds data or serves other clients
    #[arg(long, requires = "target")]
    allow_shared: bool,
    /// The authority that vouches for a TLS target [default: the system's]
    #[arg(long, value_name = "PEM", requires = "target")]
    cacert: Option<PathBuf>,
    /// The throwaway server [default: redis-server or valkey-server from PATH]
    #[arg(long, value_name = "PROGRAM", conflicts_with = "target")]
    server: Option<PathBuf>,
    /// How many short runs each point's duration is divided into
    #[arg(long, value_name = "N", default_value = "10")]
    repetitions: NonZeroU32,
    /// Override a scenario key
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let files = self.files()?;
        let target = |url: &String| Target::parse(url, self.cacert.as_deref()).context("--target");
        let options = Options {
            targets: self.target.iter().map(target).collect::<Result<_>>()?,
            server: self.server.clone(),
            repetitions: self.repetitions,
            allow_shared: self.allow_shared,
        };
        let style = ProgressStyle::with_template("measuring {wide_bar} {eta} left")?;
        let bar = ProgressBar::no_length().with_style(style);
        let interrupt = async {
            match resplan_net::real::watch_signals() {
                Ok(signalled) => _ = signalled.await,
                Err(_) => std::future::pending().await,
            }
        };
        let outcome = measure(&files, &options, interrupt, |done, all| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        });
        bar.finish_and_clear();
        let mut outcome = outcome?;
        if self.scenarios.is_empty() {
            outcome.files[0].forget_cases();
        }
        for (measured, out) in outcome.files.iter().zip(&self.out) {
            if !measured.measurements.rows.is_empty() {
                write_atomically(out, measured.measurements.to_csv())?;
            }
        }
        let mut status = Status::Done;
        for ((measured, file), out) in outcome.files.iter().zip(&files).zip(&self.out) {
            show(measured, file, out)?;
            if file.axes().is_empty() && measured.slo_missed.iter().any(|miss| !miss.is_empty()) {
                status = Status::Missed;
            }
        }
        match outcome.end {
            End::Complete => Ok(status),
            End::Interrupted => {
                print("Interrupted: only finished repetitions count.").map(|()| status)
            }
            End::Failed(error) => Err(error),
        }
    }

    fn files(&self) -> Result<Vec<ScenarioFile>> {
        let (wanted, given) = (self.scenarios.len().max(1), self.out.len());
        ensure!(wanted == given, "give one --out for each scenario: {wanted}, not {given}");
        for (index, out) in self.out.iter().enumerate() {
            let is_out = |other: &PathBuf| {
                other == out
                    || other.canonicalize().is_ok_and(|a| out.canonicalize().is_ok_and(|b| a == b))
            };
            ensure!(
                !out.is_dir() && !self.scenarios.iter().chain(&self.out[..index]).any(is_out),
                "--out {} must name a file of its own, such as measured.csv",
                out.display()
            );
            // Better to learn now than after minutes of measuring.
            if out.symlink_metadata().is_err() {
                write_atomically(out, "")?;
                std::fs::remove_file(out)?;
            }
        }
        if self.scenarios.is_empty() {
            return Ok(vec![ScenarioFile::parse(CALIBRATION_POINTS, &self.set)?]);
        }
        self.scenarios.iter().map(|path| Ok(ScenarioFile::load(path, &self.set)?)).collect()
    }
}

fn show(measured: &Measured, file: &ScenarioFile, out: &Path) -> Result<()> {
    let rows = &measured.measurements.rows;
    if rows.is_empty() {
        return print(format!("{}: no point was measured, so nothing was written.", file.title));
    }
    let has_objective = file
        .points()?
        .iter()
        .any(|point| point.scenario.services.values().any(|s| s.slo.is_some()));
    let header = file.axes().keys().map(String::as_str).chain(COLUMNS.map(|(heading, ..)| heading));
    let header: Vec<_> = header.chain(["note"]).map(String::from).collect();
    let cells = rows.iter().zip(&measured.swept).zip(&measured.slo_missed);
    let cells = cells.map(|((row, swept), missed)| {
        let setting =
            |value: &serde_json::Value| value.as_str().map_or(value.to_string(), Into::into);
        let figure = |(_, path, factor): (_, &str, f64)| match row
            .results
            .get(path)
            .or(row.extras.get(path))
            .map(|figure| figure * factor)
        {
            Some(figure) if figure > 0.0 && figure < 10.0 => format!("{figure:.2}"),
            Some(figure) => format!("{figure:.0}"),
            None => String::new(),
        };
        let verdict = match missed.as_slice() {
            [] if has_objective => "objective met".into(),
            [] => String::new(),
            missed => format!("objective missed: {}", missed.join(", ")),
        };
        let notes = [verdict.as_str(), &row.note].into_iter().filter(|note| !note.is_empty());
        let note = notes.collect::<Vec<_>>().join("; ");
        swept.values().map(setting).chain(COLUMNS.map(figure)).chain([note]).collect()
    });
    print(&file.title)?;
    print_table(&header, &cells.collect::<Vec<_>>())?;
    print(format!("Wrote {}", out.display()))
}
