//! One page that holds everything, so that it survives being emailed.

use anyhow::Result;
use askama::Template;

use crate::index::{SIGNATURE, Section};
use crate::{Report, Table, svg};

/// A column with a cell of more characters than this wraps.
const LONGEST_LINE: usize = 48;

#[derive(Template)]
#[template(path = "report.html")]
struct ReportPage<'a> {
    report: &'a Report,
}

#[derive(Template)]
#[template(path = "index.html")]
struct IndexPage<'a> {
    sections: &'a [Section<'a>],
}

pub fn report(report: &Report) -> Result<String> {
    Ok(ReportPage { report }.render()?)
}

pub fn index(sections: &[Section]) -> Result<String> {
    Ok(format!("{}\n{SIGNATURE}\n", IndexPage { sections }.render()?))
}

fn column_classes(table: &Table) -> Vec<&'static str> {
    let class = |column: usize| {
        let mut cells = table.rows.iter().filter_map(|row| row.get(column));
        if cells.any(|cell| cell.chars().count() > LONGEST_LINE) {
            r#" class="prose""#
        } else if table.is_numeric(column) {
            r#" class="figure""#
        } else {
            ""
        }
    };
    (0..table.header.len()).map(class).collect()
}
