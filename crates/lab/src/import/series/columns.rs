//! Which columns of a dashboard's CSV hold the times, and which the load.

use indexmap::{IndexMap, IndexSet};
use resplan_scenario::sheet::{Cell, Sheet};
use resplan_scenario::{Error, Result};

use super::cells::{is_figure, is_instant, rate};
use crate::import::text::{command, number};

const TIME_WORDS: &str =
    "time timestamp ts t date datetime epoch elapsed s sec second seconds minute hour day";
const RATE_WORDS: &str = "qps ops rps tps cps rpm qpm opm commands command cmds cmd requests req reqs \
                          queries operations calls throughput rate";
const OTHER_WORDS: &str = "latency duration error errors failed ms us cpu memory bytes hit miss \
                           keys connections clients evicted evictions expired rejected slow";

/// One line of the chart: its name, and its cell at each time.
pub type Series<'a> = (String, IndexMap<&'a str, &'a Cell>);

pub fn mentions(name: &str, words: &str) -> bool {
    name.split(|c: char| !c.is_alphanumeric())
        .any(|word| words.split_whitespace().any(|known| word.eq_ignore_ascii_case(known)))
}

/// A date and a time of day may have a column each.
pub fn times(sheet: &Sheet) -> Vec<usize> {
    let Some(first) = sheet.rows.first() else { return Vec::new() };
    let is_named = |at: &usize| {
        let heading = &sheet.header[*at].text;
        mentions(heading, TIME_WORDS) && !mentions(heading, RATE_WORDS)
    };
    let instants = || (0..first.len()).filter(|at| is_instant(&first[*at].text));
    let written_out: Vec<_> = instants().filter(|at| number(&first[*at].text).is_none()).collect();
    if written_out.is_empty() {
        Vec::from_iter((0..first.len()).find(is_named).or(instants().next()))
    } else {
        written_out
    }
}

/// Each column of figures. Where times repeat, each label in the other columns has its own.
pub fn series<'a>(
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
    if rows.iter().map(|(time, _)| time).collect::<IndexSet<_>>().len() * 4 > rows.len() * 3 {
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
            heading if !labels.is_empty() && heading.eq_ignore_ascii_case("value") => {
                labels.join(" ")
            }
            "" => format!("{} {}", labels.join(" "), at + 1),
            heading => format!("{} {heading}", labels.join(" ")),
        };
        (name.trim().to_owned(), cells)
    });
    named.collect()
}

/// The series that add up to the load.
pub fn choose<'a>(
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
                && (is_alone || mentions(name, RATE_WORDS) || name.eq_ignore_ascii_case("total"))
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
