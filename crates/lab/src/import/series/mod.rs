//! A dashboard's CSV of times and commands a second, to plan for its peak.

mod cells;
mod columns;

use indexmap::IndexMap;
use resplan_scenario::sheet::{Cell, Sheet};
use resplan_scenario::{Result, Time};

use super::text::{median, number};
use super::{Finding, Kind, Options};
use cells::{gaps, is_figure, is_instant, rate};
use columns::{Series, mentions};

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
    let times = columns::times(&sheet);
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
    let chosen =
        columns::choose(name, columns::series(sheet, &rows, time_columns), &options.columns)?;
    let headings = chosen.iter().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(" ");
    let samples = sum(sheet, &chosen)?;

    let mut finding = Finding::new(name, Kind::TimeSeries);
    finding.facts.read("samples", samples.len(), "");
    if chosen.len() > 1 {
        finding.facts.derive("columns_added", chosen.len(), "choose others with --column");
    }
    let gaps = gaps(&Vec::from_iter(samples.keys().copied()));
    let step = median(gaps.iter().flatten().copied().collect());
    if let Some(step) = step {
        finding.facts.derive("step_seconds", step, "the usual time between rows");
    }
    if let Some(step @ 15.0..) = step {
        finding.warn(format!(
            "a row every {step} s hides shorter bursts; `plan.growth` adds a margin for them"
        ));
    }

    let over =
        |seconds: f64| samples.iter().map(|(time, count)| (*time, count / seconds)).collect();
    let is_per_second = mentions(&headings, "qps rps tps cps s sec second rate irate");
    let is_per_minute = mentions(&headings, "rpm qpm opm minute") || headings.contains("/min");
    let may_count = !is_per_second && mentions(&headings, "total processed");
    let (rates, how): (Vec<_>, _) =
        match (options.per, rises(&samples, &gaps).filter(|_| may_count)) {
            (Some(per), _) => (over(per.as_secs()), "the peak of the series, over --per"),
            (_, Some(rises)) => (rises, "the steepest rise of a counter"),
            _ if is_per_minute => (over(60.0), "the peak of the series, from commands a minute"),
            _ => {
                if !is_per_second {
                    let step = Time::secs(step.unwrap_or(60.0).max(1.0) as u64);
                    let what =
                        "whether a figure counts a longer time than the second that is assumed";
                    finding.lacks(what, format!("--per {step}"));
                }
                (over(1.0), "the peak of the series")
            }
        };
    describe(&rates, how, &mut finding);
    Ok(finding)
}

fn sum<'a>(sheet: &Sheet, series: &[Series<'a>]) -> Result<IndexMap<&'a str, f64>> {
    let mut samples = IndexMap::new();
    for (time, cell) in series.iter().flat_map(|(_, cells)| cells) {
        *samples.entry(*time).or_default() += rate(&sheet.plain(cell)?).ok_or_else(|| {
            sheet
                .error(cell, "this is not a number of commands")
                .help("leave the cell empty if there is no figure")
        })?;
    }
    Ok(samples)
}

/// What a counter gained in a second, if the samples move one way but for a few restarts.
fn rises<'a>(
    samples: &IndexMap<&'a str, f64>,
    gaps: &[Option<f64>],
) -> Option<Vec<(&'a str, f64)>> {
    [1.0, -1.0].into_iter().find_map(|direction| {
        let steps = samples.values().zip(samples.iter().skip(1)).zip(gaps);
        let slopes = steps.filter_map(|((before, (time, after)), gap)| {
            Some((*time, direction * (after - before) / (*gap)?))
        });
        let rises: Vec<_> = slopes.filter(|(_, slope)| *slope >= 0.0).collect();
        (rises.len() >= 2 && rises.len() * 10 >= gaps.len() * 9).then_some(rises)
    })
}

fn describe(rates: &[(&str, f64)], how: &str, finding: &mut Finding) {
    let Some((time, peak)) = rates.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
    let all: Vec<_> = rates.iter().map(|(_, rate)| *rate).collect();
    let facts = &mut finding.facts;
    facts.derive("mean_per_second", all.iter().sum::<f64>() / all.len() as f64, "");
    facts.derive("median_per_second", median(all), "");
    facts.derive("peak_per_second", *peak, how);
    facts.read("peak_at", String::from_iter(time.chars().filter(|c| !c.is_control()).take(40)), "");
    super::settings::set_rate(finding, *peak, how);
}
