//! redis-benchmark and valkey-benchmark: their CSV, their text, and the short lines of `-q`.

use indexmap::IndexMap;
use resplan_scenario::sheet::{Cell, Sheet};
use resplan_scenario::{Error, Result, parse_number};

use super::runs::Run;
use super::text::{OTHER, command, number};
use super::{Basis, Facts, Finding, Kind};

const COLUMNS: [&str; 8] = ["test", "rps", "avg", "min", "p50", "p95", "p99", "max"];
const STATISTICS: [(&str, &str); 4] =
    [("avg", "mean"), ("p50", "p50"), ("p99", "p99"), ("max", "max")];

const CALLERS: &str = "workload.callers";
const PIPELINE: &str = "calls.main.pipeline";
const VALUE: &str = "calls.main.value";
/// Each flag, the key that it sets, and its default.
const FLAGS: [(&str, &str, u32); 3] = [("-c", CALLERS, 50), ("-P", PIPELINE, 1), ("-d", VALUE, 3)];

/// One test as it was printed.
#[derive(Default)]
struct Test<'a> {
    title: &'a str,
    settings: Facts,
    /// By the names in [`COLUMNS`]; latencies are in milliseconds.
    figures: IndexMap<&'a str, f64>,
    /// The share of requests, in percent, that took at most so many milliseconds.
    cumulative: Vec<(f64, f64)>,
}

/// The command of a test such as `LRANGE_100 (first 100 elements)` or `set KEY VALUE`.
fn command_of(title: &str) -> Option<String> {
    let word = title.split_whitespace().next()?;
    command(word).or_else(|| command(word.split_once('_')?.0))
}

/// The defaults, or what a command line copied along with the output says.
fn settings_of(command_line: &str) -> Facts {
    let words: Vec<_> = command_line.split_whitespace().collect();
    let mut settings = Facts::default();
    for (flag, key, default) in FLAGS {
        match words.windows(2).find(|pair| pair[0] == flag).and_then(|pair| number(pair[1])) {
            Some(value) => settings.read(key, value, &format!("{flag} on the command line")),
            None => settings.assume(key, default, &format!("the default of {flag}")),
        }
    }
    for (flag, transport) in [("-s", "unix"), ("--tls", "tls")] {
        if words.contains(&flag) {
            settings.read("network.transport", transport, &format!("{flag} on the command line"));
        }
    }
    settings.assume("client.cores", 1, "the benchmark has one thread, without --threads");
    settings.assume("network.rtt", "0us", "the benchmark ran on the server's host");
    settings
}

fn is_command_line(line: &str) -> bool {
    line.contains("redis-benchmark ") || line.contains("valkey-benchmark ")
}

pub fn read_text(name: &str, text: &str) -> Option<Finding> {
    if !text.contains(" requests per second") {
        return None;
    }
    let mut settings = settings_of("");
    let mut tests = Vec::<Test>::new();
    let mut lines = text.lines().map(str::trim);
    while let Some(line) = lines.next() {
        let start = |title| Test { title, settings: settings.clone(), ..Test::default() };
        let heading = line.split_once("====== ").and_then(|(_, rest)| rest.strip_suffix(" ======"));
        let rate = line.split_once(" requests per second");
        if let Some(title) = heading {
            tests.push(start(title));
        } else if let Some((before, after)) = rate {
            let (title, rate) = before.rsplit_once(": ").unwrap_or(("", before));
            if !["", "throughput summary"].contains(&title) {
                // A terminal would have wiped the progress lines before it.
                tests.push(start(title.rsplit("   ").next().unwrap_or(title).trim()));
            }
            let Some(test) = tests.last_mut() else { continue };
            test.figures.extend(number(rate).map(|rate| ("rps", rate)));
            let p50 = after.strip_prefix(", p50=").and_then(|rest| number(rest.split(' ').next()?));
            test.figures.extend(p50.map(|millis| ("p50", millis)));
        } else if is_command_line(line) {
            settings = settings_of(line);
        } else if let Some(test) = tests.last_mut() {
            if line.starts_with("avg ") {
                let figures = lines.next().unwrap_or_default().split_whitespace().map(number);
                let named = line.split_whitespace().zip(figures);
                test.figures.extend(named.filter_map(|(name, figure)| Some((name, figure?))));
            }
            test.read_line(line);
        }
    }
    let mut finding = finding(name, tests)?;
    if text.contains("multi-thread: yes") {
        finding.lacks("how many threads the benchmark had", "--set client.cores=4");
    }
    Some(finding)
}

pub fn read_csv(name: &str, text: &str) -> Option<Result<Finding>> {
    let is_row = |cells: &[Cell]| {
        let [title, rate, ..] = cells else { return false };
        let is_built_in = title.text.get(..3).is_some_and(|start| start == start.to_uppercase())
            && title.text != "TIME";
        (is_built_in || rate.text.starts_with(|c: char| c.is_ascii_digit()))
            && command_of(&title.text).is_some()
    };
    let is_header = |cells: &[Cell]| {
        ["test", "rps"]
            .iter()
            .all(|name| cells.iter().any(|cell| cell.text.eq_ignore_ascii_case(name)))
    };
    let text: String = text.lines().map(without_arguments).collect();
    let sheet = Sheet::parse(name, &text, |cells| is_header(cells).into())
        .or_else(|| Sheet::from_rows(name, &text, is_row))?;
    let settings = settings_of(text.lines().find(|line| is_command_line(line)).unwrap_or_default());
    let read = |sheet: Sheet| {
        let named = sheet.header.iter().map(|cell| cell.text.to_lowercase());
        let columns: Vec<_> = match is_header(&sheet.header) {
            true => named
                .map(|name| COLUMNS.into_iter().find(|known| name.starts_with(known)))
                .collect(),
            false => COLUMNS.map(Some).into(),
        };
        let tests = sheet.rows.iter().filter(|row| !is_header(row)).map(|row| {
            let mut test = Test { settings: settings.clone(), ..Test::default() };
            for (column, cell) in columns.iter().zip(row).filter(|(_, cell)| !cell.is_blank()) {
                match *column {
                    Some("test") => test.title = &cell.text,
                    Some(column) => {
                        test.figures.extend(figure(&sheet, cell)?.map(|it| (column, it)))
                    }
                    None => {}
                }
            }
            Ok(test)
        });
        let mut tests: Vec<Test> = tests.collect::<Result<_>>()?;
        tests.retain(|test| {
            !["total", "sum", "average", "mean"].contains(&test.title.to_lowercase().as_str())
        });
        finding(name, tests).ok_or_else(|| Error::new(format!("{name} holds no finished test")))
    };
    Some(sheet.and_then(read))
}

/// A custom command is its test's title, with its arguments and no escaping of their quotes.
fn without_arguments(line: &str) -> String {
    let is_figure = |c: char| c.is_ascii_digit() || "\",.".contains(c);
    let figures = &line[line.trim_end_matches(is_figure).len()..];
    match (line.strip_prefix('"').and_then(|rest| rest.split_once(' ')), figures.find("\",\"")) {
        (Some((word, rest)), Some(at)) if !rest.starts_with('(') && command(word).is_some() => {
            format!("\"{word} ...{}\n", &figures[at..])
        }
        _ => format!("{line}\n"),
    }
}

/// `None` for `inf`, which a test too short for the benchmark's clock gives.
fn figure(sheet: &Sheet, cell: &Cell) -> Result<Option<f64>> {
    match parse_number(&sheet.plain(cell)?) {
        Some(figure @ 0.0..1e12) => Ok(Some(figure)),
        _ if cell.text == "inf" => Ok(None),
        _ => {
            Err(sheet.error(cell, "this is not a rate or a latency").help("write the figure alone"))
        }
    }
}

impl Test<'_> {
    fn read_line(&mut self, line: &str) {
        let figure = |suffix| line.strip_suffix(suffix).and_then(number);
        if let Some(clients) = figure(" parallel clients") {
            self.settings.read(CALLERS, clients, "parallel clients");
        } else if let Some(bytes) = figure(" bytes payload") {
            self.settings.read(VALUE, bytes, "bytes payload");
        } else if let Some((percent, rest)) = line.split_once("% <= ") {
            self.cumulative.extend(number(percent).zip(rest.split(' ').next().and_then(number)));
        }
    }

    fn into_run(mut self) -> Option<Run> {
        let rate = self.figures.get("rps").copied().filter(|rate| *rate > 0.0)?;
        let command = command_of(self.title).unwrap_or(OTHER.into());
        let (word, rest) = self.title.split_once(' ').unwrap_or((self.title, ""));
        let is_built_in = command != OTHER && (rest.is_empty() || rest.starts_with('('));
        let mut run =
            Run { name: if is_built_in { word.into() } else { command.clone() }, ..Run::default() };
        run.settings.read("calls.main.command", command, "the test's name");
        let keys = rest.split(['(', ' ']).find_map(number).filter(|_| is_built_in);
        run.settings.read("calls.main.keys", keys.unwrap_or(1.0), "the test's name");
        if let Some(value) = self.settings.0.get_mut(VALUE).filter(|_| !is_built_in) {
            (value.basis, value.how) = (Basis::Assumed, "a custom command ignores -d".into());
        }
        run.settings.0.append(&mut self.settings.0);
        run.results.read("throughput", rate, "requests per second");
        for (column, statistic) in STATISTICS {
            run.read_millis(statistic, self.figures.get(column).copied());
        }
        for (statistic, percent) in [("p50", 50.0), ("p99", 99.0)] {
            let step =
                self.cumulative.windows(2).find(|step| step[0].0 < percent && percent <= step[1].0);
            // A coarse step, such as "99% <= 1 milliseconds", bounds a percentile but does not give it.
            if let Some([(_, below), (_, millis)]) = step
                && *below >= 0.7 * millis
                && !self.figures.contains_key(statistic)
            {
                let how = "at most: the step of the distribution that reaches it";
                run.results.derive(&format!("round_trip_us.{statistic}"), millis * 1e3, how);
            }
        }
        Some(run)
    }
}

fn finding(name: &str, tests: Vec<Test>) -> Option<Finding> {
    let mut finding = Finding::new(name, Kind::RedisBenchmark);
    let started = tests.iter().filter(|test| command_of(test.title).is_some()).count();
    finding.runs = tests.into_iter().filter_map(Test::into_run).collect();
    if finding.runs.len() < started {
        finding
            .warn(format!("{} test(s) with no rate were left out", started - finding.runs.len()));
    }
    let is_usual = |run: &&Run| ["GET", "SET"].contains(&run.name.as_str());
    let chosen = finding.runs.iter().find(is_usual).or(finding.runs.first())?;
    finding.settings = chosen.settings.clone();
    finding.facts.read(
        "tests",
        finding.runs.len(),
        &format!("the scenario is the test {}", chosen.name),
    );
    Some(finding)
}

/// Holds the runs' settings against Little's law.
pub fn check_depth(finding: &mut Finding) {
    let depth = |Run { settings, results, .. }: &Run| {
        let in_flight = results.number("throughput")? * results.number("round_trip_us.mean")? / 1e6;
        Some(in_flight / (settings.number(CALLERS)? * settings.number(PIPELINE)?))
    };
    if let Some(depth @ 1.5..) = finding.runs.iter().filter_map(depth).reduce(f64::max) {
        finding.warn(format!(
            "rate × latency shows {depth:.0} times as many requests in flight as the settings allow, \
             so the run had more clients or a pipeline: give them with --set"
        ));
    }
}
