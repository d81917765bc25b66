//! A dashboard's CSV of times and commands a second, to plan for its peak.

use indexmap::IndexMap;
use resplan_scenario::sheet::{Cell, Sheet};
use resplan_scenario::{Error, Result, Time, parse_number};

use super::text::{command, median, number};
use super::{Finding, Kind, Options};

const TIME_WORDS: &str =
    "time timestamp ts t date datetime epoch elapsed s sec second seconds minute hour day";
const RATE_WORDS: &str = "qps ops rps tps cps rpm qpm opm commands command cmds cmd requests req reqs \
                          queries operations calls throughput rate";
const OTHER_WORDS: &str = "latency duration error errors failed ms us cpu memory bytes hit miss";

/// One line of the chart: its name, and its cell at each time.
type Series<'a> = (String, IndexMap<&'a str, &'a Cell>);

fn mentions(name: &str, words: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric())
        .any(|word| words.split_whitespace().any(|known| word.eq_ignore_ascii_case(known)))
}

/// A date, a time of day, or seconds or milliseconds since 1970.
fn is_instant(text: &str) -> bool {
    let groups =
        text.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).count();
    let is_dotted =
        matches!(text.split('.').collect::<Vec<_>>()[..], [_, month, _] if month.len() < 3);
    let is_date = is_dotted || text.matches(['-', '/']).count() >= 2;
    let is_epoch =
        number(text).is_some_and(|it| (1e9..4e9).contains(&it) || (1e12..4e12).contains(&it));
    is_epoch || (groups >= 2 && (text.contains(':') || is_date))
}

/// Seconds on some clock, which is all that the step between rows needs.
fn seconds(text: &str) -> Option<f64> {
    if let Some(count) = number(text) {
        return Some(if count >= 1e12 { count / 1e3 } else { count });
    }
    let clock =
        text.split(|c: char| !c.is_ascii_digit() && c != ':').find(|part| part.contains(':'))?;
    clock
        .split(':')
        .zip([3_600.0, 60.0, 1.0])
        .map(|(part, scale)| Some(number(part)? * scale))
        .sum()
}

/// Reads `1234`, `12.3K` or `1.2 K ops/s`.
fn rate(text: &str) -> Option<f64> {
    let text = text.trim_end_matches("/sec").trim_end_matches("/s");
    let units = ["ops", "op", "qps", "rps", "reqps", "req", "cmds", "cmd", "commands", "c"];
    let bare = units.iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
    parse_number(bare.trim_end()).filter(|rate| *rate >= 0.0 && !text.ends_with('%'))
}

fn is_figure(cell: &Cell) -> bool {
    rate(&cell.text.replace([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'], "")).is_some()
        || rate(&cell.text).is_some()
}

pub fn read(name: &str, text: &str, options: &Options) -> Option<Result<Finding>> {
    let is_row = |cells: &[Cell]| {
        let time = cells.iter().position(|cell| is_instant(&cell.text));
        let time = time.or(cells.first().and_then(|cell| number(&cell.text)).map(|_| 0));
        time.is_some_and(|time| {
            cells.iter().enumerate().any(|(at, cell)| at != time && is_figure(cell))
        })
    };
    let sheet = match Sheet::from_rows(name, text, is_row)? {
        Ok(sheet) => sheet,
        Err(error) => return Some(Err(error)),
    };
    let first = sheet.rows.first()?;
    let is_named = |at: &usize| {
        mentions(&sheet.header[*at].text, TIME_WORDS)
            && !mentions(&sheet.header[*at].text, RATE_WORDS)
    };
    let is_written_out =
        |at: &usize| is_instant(&first[*at].text) && number(&first[*at].text).is_none();
    // A date and a time of day may have a column each.
    let mut times: Vec<_> = (0..first.len()).filter(is_written_out).collect();
    let by_name = (0..first.len()).find(is_named);
    times.extend(
        by_name
            .or((0..first.len()).find(|at| is_instant(&first[*at].text)))
            .filter(|_| times.is_empty()),
    );
    (!times.is_empty()).then(|| peak(name, &sheet, &times, options))
}

fn peak(name: &str, sheet: &Sheet, time_columns: &[usize], options: &Options) -> Result<Finding> {
    let stamp = |row: &[Cell]| {
        time_columns.iter().map(|at| row[*at].text.as_str()).collect::<Vec<_>>().join(" ")
    };
    // A row with no time, such as a total, is no sample.
    let rows = sheet.rows.iter().map(|row| (stamp(row), row.as_slice()));
    let rows: Vec<_> =
        rows.filter(|(stamp, _)| stamp.contains(|c: char| c.is_ascii_digit())).collect();
    let chosen = choose(name, series(sheet, &rows, time_columns), &options.columns)?;
    let names: Vec<_> = chosen.iter().map(|(name, _)| name.as_str()).collect();
    let names = names.join(" + ");

    let mut samples = IndexMap::<&str, f64>::new();
    for (time, cell) in chosen.iter().flat_map(|(_, cells)| cells) {
        *samples.entry(time).or_default() += rate(&sheet.plain(cell)?).ok_or_else(|| {
            sheet
                .error(cell, "this is not a number of commands")
                .help("leave the cell empty if there is no figure")
        })?;
    }
    let clock: Vec<_> = samples.keys().filter_map(|time| seconds(time)).collect();
    let step = median(clock.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect())
        .filter(|step| *step > 0.0);

    let mut finding = Finding::new(name, Kind::TimeSeries);
    finding.facts.read("samples", samples.len(), "");
    if let Some(step) = step {
        finding.facts.derive("step_seconds", step, "the usual time between rows");
    }
    let rises = samples.values().zip(samples.values().skip(1)).filter(|(a, b)| a <= b).count();
    let is_counter = mentions(&names, "total processed")
        && samples.len() > 2
        && rises * 10 >= (samples.len() - 1) * 9;
    let lower = names.to_lowercase();
    let (period, how) = match (options.per.map(Time::as_secs), step) {
        (Some(per), _) => (per, "the peak, over --per"),
        (_, Some(step)) if is_counter && !lower.contains("rate(") => {
            samples = rises_of(&samples, step);
            (step, "the steepest rise of a counter")
        }
        _ if mentions(&names, "rpm qpm opm")
            || lower.contains("/min")
            || lower.contains("per min") =>
        {
            (60.0, "the peak, from commands a minute")
        }
        _ => {
            if !mentions(&names, "qps rps tps cps s sec second rate") {
                let step = Time::secs(step.unwrap_or(60.0).clamp(1.0, 1e6) as u64);
                let what = "whether each figure is a rate a second, as assumed, or a count over a longer time";
                finding.lacks(what, format!("--per {step}"));
            }
            (1.0, "the peak")
        }
    };
    let (time, most) = samples
        .iter()
        .rev()
        .max_by(|a, b| a.1.total_cmp(b.1))
        .map_or(("", 0.0), |(time, most)| (*time, *most));
    let rates: Vec<_> = samples.values().map(|count| count / period).collect();
    finding.facts.derive(
        "mean_per_second",
        rates.iter().sum::<f64>() / rates.len().max(1) as f64,
        "",
    );
    finding.facts.derive("median_per_second", median(rates), "");
    finding.facts.derive("peak_per_second", most / period, how);
    finding.facts.read(
        "peak_at",
        time.chars().filter(|c| !c.is_control()).take(40).collect::<String>(),
        "",
    );
    if chosen.len() > 1 {
        finding.facts.derive("columns_added", chosen.len(), "choose others with --column");
    }
    super::settings::set_rate(&mut finding, most / period, &format!("{how} of the time series"));
    if let Some(step) = step.filter(|step| *step > 10.0) {
        finding.warn(format!(
            "a row every {step} s hides shorter bursts; `plan.growth` adds a margin for them"
        ));
    }
    Ok(finding)
}

/// What a counter gained in each `step`, across gaps too. A fall is a restart.
fn rises_of<'a>(samples: &IndexMap<&'a str, f64>, step: f64) -> IndexMap<&'a str, f64> {
    let pairs = samples.iter().zip(samples.iter().skip(1));
    let rise = pairs.filter_map(|((since, before), (time, after))| {
        let elapsed = (seconds(time)? - seconds(since)?).rem_euclid(86_400.0);
        (after >= before && elapsed > 0.0).then(|| (*time, (after - before) * step / elapsed))
    });
    rise.collect()
}

/// Each column of figures. Where times repeat, each label in the other columns has its own.
fn series<'a>(
    sheet: &Sheet,
    rows: &'a [(String, &'a [Cell])],
    time_columns: &[usize],
) -> Vec<Series<'a>> {
    let holds_figures = |at: &usize| {
        let cells = rows.iter().map(|(_, row)| &row[*at]).filter(|cell| !cell.is_blank());
        cells.take(3).any(is_figure)
    };
    let is_numbering =
        |at: usize| at == 0 && sheet.header[0].text.is_empty() && !sheet.header[1].text.is_empty();
    let others =
        (0..sheet.header.len()).filter(|at| !time_columns.contains(at) && !is_numbering(*at));
    let (figures, mut labels): (Vec<_>, Vec<_>) = others.partition(holds_figures);
    if rows.iter().map(|(time, _)| time).collect::<indexmap::IndexSet<_>>().len() * 4
        > rows.len() * 3
    {
        labels.clear();
    }
    let mut series = IndexMap::<(usize, Vec<&str>), IndexMap<_, _>>::new();
    for (time, row) in rows {
        for &at in figures.iter().filter(|at| !row[**at].is_blank()) {
            let labels = labels.iter().map(|label| row[*label].text.as_str()).collect();
            let cells = series.entry((at, labels)).or_default();
            // A time that repeats, as when clocks go back or seconds are cut off, keeps its larger figure.
            let size = |cell: &Cell| sheet.plain(cell).ok().and_then(|text| rate(&text));
            let kept = cells.entry(time.as_str()).or_insert(&row[at]);
            if !std::ptr::eq(*kept, &row[at]) && size(&row[at]) > size(kept) {
                *kept = &row[at];
            }
        }
    }
    let named = series.into_iter().map(|((at, labels), cells)| {
        let name = match sheet.header[at].text.as_str() {
            _ if figures.len() == 1 && !labels.is_empty() => labels.join(" "),
            "" => format!("{} {}", labels.join(" "), at + 1),
            heading => format!("{} {heading}", labels.join(" ")),
        };
        (name.trim().to_owned(), cells)
    });
    named.collect()
}

/// The series that add up to the load.
fn choose<'a>(
    file: &str,
    mut series: Vec<Series<'a>>,
    wanted: &[String],
) -> Result<Vec<Series<'a>>> {
    let names: Vec<_> = series.iter().take(20).map(|(name, _)| format!("\"{name}\"")).collect();
    let help = format!("name one or more with --column: {}", names.join(", "));
    let is_among =
        |wanted: &String| series.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
    if let Some(unknown) = wanted.iter().find(|wanted| !is_among(wanted)) {
        return Err(
            Error::new(format!("{file} has no column of figures named \"{unknown}\"")).help(help)
        );
    }
    if !wanted.is_empty() {
        series.retain(|(name, _)| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)));
        return Ok(series);
    }
    let is_alone = series.len() == 1;
    let are_commands = series.iter().all(|(name, _)| command(name).is_some());
    series.retain(|(name, _)| {
        are_commands
            || !mentions(name, OTHER_WORDS)
                && (is_alone || mentions(name, RATE_WORDS) || mentions(name, "total"))
    });
    for words in ["total all sum", "max maximum peak"] {
        if series.iter().filter(|(name, _)| mentions(name, words)).count() == 1 {
            series.retain(|(name, _)| mentions(name, words));
        }
    }
    let overlap = series.len() > 1
        && series.iter().any(|(name, _)| mentions(name, "avg average mean min max"));
    if series.is_empty() || overlap {
        return Err(Error::new(format!(
            "it is not clear which column of {file} holds commands a second"
        ))
        .help(help));
    }
    Ok(series)
}
