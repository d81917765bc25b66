use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, ensure};
use resplan_lab::Target;
use resplan_lab::import::{Fact, Facts, Finding, Import, Input, MAX_DUMP, Options};
use resplan_scenario::{Time, read_stream, read_text, write_atomically};

use super::{Status, print, print_json, print_table};

const EXAMPLES: &str = "\
Examples:
  resplan import info-1.txt info-2.txt clients.txt     print what the files say
  resplan import info.txt --set network.rtt=1ms --out scenario.toml
  resplan import redis://cache.internal:6379 --out scenario.toml
  resplan import benchmark.csv --set workload.callers=100 --out measured.csv
  redis-cli -r 2 -i 60 INFO ALL | resplan import -

No key, value, client address or password is carried over.";

/// Make a scenario from INFO, CLIENT LIST, SLOWLOG, a benchmark's output or a dashboard's CSV
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, - for standard input, or the URL of a server to query with read-only commands
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write a scenario or, for a name that ends in .csv, the measurements; may be given twice
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
    /// Supply a scenario key that the files do not record
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The time between a server's two snapshots [default: 5s], or between dumps with no clock
    #[arg(long, value_name = "TIME", value_parser = some_time)]
    interval: Option<Time>,
    /// The column of a time series that holds the load; several are added up
    #[arg(long, value_name = "NAME")]
    column: Vec<String>,
    /// Each figure of a time series counts the commands of this much time
    #[arg(long, value_name = "TIME", value_parser = some_time)]
    per: Option<Time>,
    /// A PEM file of the authority that vouches for a rediss:// server
    #[arg(long, value_name = "FILE")]
    cacert: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

fn some_time(text: &str) -> Result<Time, String> {
    let is_sensible = |time: &Time| (Time::millis(1)..=Time::secs(31 * 86_400)).contains(time);
    Some(text.parse()?).filter(is_sensible).ok_or("use a time from 1ms to 31d".into())
}

fn is_csv(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (mut inputs, mut servers) = (Vec::new(), Vec::new());
        for path in &self.files {
            let name = path.display().to_string();
            if Target::is_url(&name) {
                servers.push(Target::parse(&name, self.cacert.as_deref())?);
            } else if name == "-" {
                let name = "standard input".to_owned();
                inputs.push(Input { text: read_stream(&name, Ok(io::stdin()), MAX_DUMP)?, name });
            } else {
                // An address without its scheme may hold a password, so it is not repeated.
                ensure!(
                    path.exists() || !name.contains(':') || path.is_absolute(),
                    "there is no such file; for a server, write redis://HOST:PORT"
                );
                let is_input = |out: &PathBuf| same_file(out, path);
                ensure!(
                    !self.out.iter().any(is_input),
                    "--out would replace {name}: give another name"
                );
                inputs.push(Input { text: read_text(path, MAX_DUMP)?, name });
            }
        }
        let options = Options {
            sets: self.set,
            interval: self.interval,
            columns: self.column,
            per: self.per,
        };
        let import = Import::read(inputs, &servers, &options)?;
        write(&import, &self.out)?;
        if self.json {
            print_json(&import)?;
        } else {
            describe(&import, &self.out)?;
        }
        Ok(Status::Done)
    }
}

/// Writes nothing unless every file can be made.
fn write(import: &Import, paths: &[PathBuf]) -> Result<()> {
    let contents = |path: &PathBuf| {
        if is_csv(path) {
            return Ok(import.to_measurements()?.to_csv());
        }
        let beside = paths.iter().find(|csv| is_csv(csv) && csv.parent() == path.parent());
        Ok(import.to_scenario(beside.and_then(|csv| csv.file_name()?.to_str())))
    };
    let texts: Vec<_> = paths.iter().map(contents).collect::<Result<_>>()?;
    Ok(paths.iter().zip(texts).try_for_each(|(path, text)| write_atomically(path, text))?)
}

fn describe(import: &Import, written: &[PathBuf]) -> Result<()> {
    for source in &import.sources {
        print(format!("{} ({})", source.name, source.kind))?;
        print_facts("Figure", &source.facts)?;
        print_runs(source)?;
        print("")?;
    }
    print("Scenario")?;
    print_facts("Key", &import.settings)?;
    if !import.missing.is_empty() {
        print("\nNot recorded in the files; to supply it:")?;
    }
    for missing in &import.missing {
        print(format!(" {:<34}  {}", missing.flag, missing.what))?;
    }
    print("")?;
    import.warnings.iter().try_for_each(|warning| print(format!("Warning: {warning}")))?;
    for path in written {
        let next = if is_csv(path) {
            String::new()
        } else {
            format!("; next: resplan plan {}", path.display())
        };
        print(format!("Wrote {}{next}", path.display()))?;
    }
    if written.is_empty() {
        print("To write it, add --out scenario.toml")?;
    }
    Ok(())
}

fn print_facts(heading: &str, facts: &Facts) -> Result<()> {
    let row = |(name, fact): (&String, &Fact)| {
        vec![name.clone(), fact.written(), fact.basis.to_string(), fact.how.clone()]
    };
    let rows: Vec<_> = facts.0.iter().map(row).collect();
    if rows.is_empty() {
        Ok(())
    } else {
        print_table(&[heading, "Value", "Basis", ""].map(String::from), &rows)
    }
}

fn print_runs(source: &Finding) -> Result<()> {
    let mut header = vec!["Run".to_owned()];
    for path in source.runs.iter().flat_map(|run| run.results.0.keys()) {
        if !header.contains(path) {
            header.push(path.clone());
        }
    }
    let rows = source.runs.iter().map(|run| {
        let figures =
            header[1..].iter().map(|path| run.results.0.get(path).map(|fact| fact.written()));
        [run.name.clone()].into_iter().chain(figures.map(Option::unwrap_or_default)).collect()
    });
    if source.runs.is_empty() { Ok(()) } else { print_table(&header, &rows.collect::<Vec<_>>()) }
}
