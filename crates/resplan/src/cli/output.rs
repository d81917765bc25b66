//! Writing to the terminal, or to a pipe whose reader may have left.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, presets};
use resplan_report::Table;
use serde::Serialize;

/// Prints a line. A closed pipe is no error: the work and its exit status still count.
pub fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{}", inert(text)) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(document)?)
}

/// Prints columns without rules, aligning to the right those that hold figures.
pub fn print_table(header: &[String], rows: &[Vec<String>]) -> Result<()> {
    let data = Table { title: String::new(), header: header.to_vec(), rows: rows.to_vec() };
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        if data.is_numeric(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    print(table.trim_fmt())
}

pub fn print_error(error: &anyhow::Error) {
    let message = format!("{error:#}");
    // An error that quotes its source line comes with its own heading.
    let heading = if message.starts_with("error") { "" } else { "error: " };
    print_note(format!("{heading}{message}"));
}

/// Prints a line to standard error.
pub fn print_note(text: impl Display) {
    // There is nowhere left to report a failure to write there.
    let _ = writeln!(io::stderr(), "{}", inert(text));
}

/// A title or a label must not carry commands to the terminal.
fn inert(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t'), " ")
}
