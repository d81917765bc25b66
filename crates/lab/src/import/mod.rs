//! Turns what users already have, such as INFO dumps and benchmark output, into a scenario and
//! measurements.
//!
//! Each format's module yields a [`Finding`]. Only numbers and the names of commands pass from a
//! file into one, so that no key, value, address or password can reach the output.

mod benchmark;
mod clients;
mod finding;
mod info;
mod live;
mod memtier;
mod runs;
mod scenario;
mod series;
mod settings;
mod slowlog;
mod text;

use resplan_scenario::{Error, Measurements, Result, Size, Time};
use serde::Serialize;

use crate::Target;
pub use finding::{Basis, Fact, Facts, Finding, Kind, Missing};

/// The largest file, which a CLIENT LIST of half a million lines fits.
pub const MAX_DUMP: Size = Size(256 << 20);

/// A file's text, or a server's reply.
pub struct Input {
    pub name: String,
    pub text: String,
}

/// What the files do not record.
#[derive(Default)]
pub struct Options {
    /// `KEY=VALUE` for scenario keys.
    pub sets: Vec<String>,
    /// The time between a server's snapshots, or between INFO dumps that hold no clock.
    pub interval: Option<Time>,
    /// The columns of a time series to add up.
    pub columns: Vec<String>,
    /// The time over which each figure of a time series counts commands.
    pub per: Option<Time>,
}

/// Everything that a set of files says.
#[derive(Serialize)]
pub struct Import {
    format: u32,
    pub sources: Vec<Finding>,
    /// The scenario, by dotted key.
    pub settings: Facts,
    pub missing: Vec<Missing>,
    pub warnings: Vec<String>,
}

impl Import {
    /// Reads the `inputs`, and snapshots that it takes of the `servers`.
    pub fn read(
        mut inputs: Vec<Input>,
        servers: &[Target],
        options: &Options,
    ) -> anyhow::Result<Self> {
        let given = settings::given(&options.sets)?;
        let visits = live::snapshots(servers, options.interval, &mut inputs)?;
        let mut sources = recognise(&inputs, options)?;
        sources.extend(visits);
        runs::complete(&mut sources, &given);
        let is_benchmark = |source: &&mut Finding| source.kind == Kind::RedisBenchmark;
        sources.iter_mut().filter(is_benchmark).for_each(benchmark::check_depth);
        let settings = settings::merge(&sources, given, &options.sets)?;
        let missing = settings::missing(&sources, &settings);
        let warnings = sources.iter().flat_map(Finding::named_warnings).collect();
        Ok(Self { format: 1, sources, settings, missing, warnings })
    }

    /// A scenario file that says where each value came from. `measured` is a path relative to it.
    pub fn to_scenario(&self, measured: Option<&str>) -> String {
        scenario::commented(self, measured)
    }

    /// One row for each benchmark run and each pair of INFO dumps.
    pub fn to_measurements(&self) -> Result<Measurements> {
        runs::measurements(&self.sources)
    }
}

fn recognise(inputs: &[Input], options: &Options) -> Result<Vec<Finding>> {
    let (mut findings, mut dumps) = (Vec::new(), Vec::new());
    for Input { name, text } in inputs {
        let before = findings.len() + dumps.len();
        // A copy of a terminal session may hold several of these.
        let plain = text::plain(name, text)?;
        dumps.extend(info::dumps(name, &plain)?);
        findings.extend(clients::read(name, &plain));
        findings.extend(slowlog::read(name, &plain));
        findings.extend(benchmark::read_text(name, &plain));
        findings.extend(memtier::read(name, text));
        if findings.len() + dumps.len() > before {
            continue;
        }
        if text.trim().is_empty() && inputs.len() > 1 {
            let mut empty = Finding::new(name, Kind::Empty);
            empty.warn("it is empty, as an empty slow log is when it is piped to a file");
            findings.push(empty);
            continue;
        }
        let table = benchmark::read_csv(name, text).or_else(|| series::read(name, text, options));
        findings.push(table.unwrap_or_else(|| Err(unrecognised(name, text)))?);
    }
    findings.splice(..0, info::read(dumps, options.interval));
    if findings.iter().all(|finding| finding.kind == Kind::Empty) {
        return Err(Error::new("every file is empty"));
    }
    Ok(findings)
}

/// Quotes nothing of the file, which may hold anything.
fn unrecognised(name: &str, text: &str) -> Error {
    let opens_with = |word: &str| text.lines().take(3).any(|line| line.contains(word));
    let refusal = ["NOAUTH", "NOPERM", "WRONGPASS", "ERR ", "Could not connect"]
        .into_iter()
        .find(|word| opens_with(word));
    match refusal {
        _ if text.trim().is_empty() => Error::new(format!("{name} is empty")),
        Some(word) => {
            Error::new(format!("{name} holds an error ({}) in place of a reply", word.trim()))
                .help("save it again, as a user who may run the command")
        }
        None => Error::new(format!("{name} is in no format that import knows")).help(
            "it reads INFO, CLIENT LIST, SLOWLOG GET, the output of redis-benchmark and \
             memtier_benchmark, and a CSV with a column of times and one of commands a second",
        ),
    }
}
