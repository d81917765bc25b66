//! What a report says, and the files that say it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::folder::{self, Manifest};
use crate::{Chart, html, markdown, svg};

/// The longest name of a chart's file, before its number and extension.
const LONGEST_NAME: usize = 60;

/// The section of the index that lists a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Simulation,
    Incident,
    Plan,
    Validation,
}

/// The parts of a page, in their order. Any may be empty.
#[derive(Clone, Debug)]
pub struct Report {
    pub kind: Kind,
    pub title: String,
    /// A sentence computed from the results. The index shows it too.
    pub answer: String,
    /// A paragraph of context.
    pub about: String,
    /// Further things that the results show, one sentence or two each.
    pub findings: Vec<String>,
    /// Reasons to read the results with care.
    pub warnings: Vec<String>,
    /// What to copy, such as a client's settings.
    pub snippets: Vec<Code>,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    pub assumptions: Vec<String>,
    /// What the report was made from, such as the scenario file. Folded away at the end.
    pub sources: Vec<Code>,
    /// Becomes `result.json`, unless it is null.
    pub result: serde_json::Value,
    /// Becomes `result.csv`, unless it has no columns. Its cells should be plain numbers.
    pub csv: Table,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Code {
    pub title: String,
    /// As a Markdown fence names it, such as `toml`.
    pub language: &'static str,
    pub text: String,
}

impl Report {
    pub fn new(kind: Kind, title: impl Into<String>, answer: impl Into<String>) -> Self {
        Self {
            kind,
            title: title.into(),
            answer: answer.into(),
            about: String::new(),
            findings: Vec::new(),
            warnings: Vec::new(),
            snippets: Vec::new(),
            charts: Vec::new(),
            tables: Vec::new(),
            assumptions: Vec::new(),
            sources: Vec::new(),
            result: serde_json::Value::Null,
            csv: Table::default(),
        }
    }

    /// The folder that [`Report::write`] makes of a name: one plain part of a path.
    pub fn folder_name(name: &str) -> String {
        let plain = |c: char| c.is_alphanumeric() || "._".contains(c);
        let words: Vec<_> = name.split(|c| !plain(c)).filter(|word| !word.is_empty()).collect();
        match words.join("-").trim_matches(['.', '-']) {
            "" => "report".into(),
            name if folder::is_reserved(name) => format!("{name}-report"),
            name => name.into(),
        }
    }

    /// Replaces the report in `out/name`, whole or not at all, and gives the path of its page.
    pub fn write(&self, out: &Path, name: &str) -> Result<PathBuf> {
        let path = out.join(Self::folder_name(name));
        let files = self.files()?;
        let manifest = Manifest {
            kind: self.kind,
            title: self.title.clone(),
            answer: self.answer.clone(),
            files: files.iter().map(|(name, _)| name.clone()).collect(),
        };
        folder::replace(out, &path, &manifest, &files)
            .with_context(|| format!("cannot write the report {}", path.display()))?;
        Ok(path.join(folder::PAGE))
    }

    fn files(&self) -> Result<Vec<(String, String)>> {
        let names = self.chart_names();
        let drawings = self.charts.iter().map(|chart| svg::render(chart, svg::WIDE));
        let mut files: Vec<_> = names.iter().cloned().zip(drawings).collect();
        if !self.result.is_null() {
            files.push(("result.json".into(), json(&self.result, 0) + "\n"));
        }
        if !self.csv.header.is_empty() {
            files.push(("result.csv".into(), self.csv.to_csv()?));
        }
        files.push((folder::README.into(), markdown::report(self, &names)));
        files.push((folder::PAGE.into(), html::report(self)?));
        Ok(files)
    }

    fn chart_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (index, chart) in self.charts.iter().enumerate() {
            let title = chart.title.to_ascii_lowercase().replace('\'', "");
            let words = title.split(|c: char| !c.is_ascii_alphanumeric());
            let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            stem.truncate(LONGEST_NAME);
            let name = format!("{stem}.svg");
            let taken = stem.is_empty() || names.contains(&name);
            names.push(if taken { format!("{stem}_{}.svg", index + 1) } else { name });
        }
        names
    }
}

impl Table {
    pub fn new<T: Into<String>>(
        title: impl Into<String>,
        header: impl IntoIterator<Item = T>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { title: title.into(), header, rows: Vec::new() }
    }

    /// Whether a column holds figures, which are aligned to the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        // A unit such as KiB is no word.
        let is_figure = |cell: &String| {
            let mut words = cell.split(|c: char| !c.is_alphabetic());
            !cell.starts_with(char::is_alphabetic) && words.all(|word| word.chars().count() <= 3)
        };
        self.rows.iter().filter_map(|row| row.get(column)).all(is_figure)
    }

    fn to_csv(&self) -> Result<String> {
        // A spreadsheet would run text that starts like a formula.
        let as_text = |cell: &String| {
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
            let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
            if is_formula && !is_number { format!("'{cell}") } else { cell.clone() }
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in std::iter::once(&self.header).chain(&self.rows) {
            writer.write_record(row.iter().map(as_text))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

/// Indented JSON in which each small record, such as a timeline's bucket, takes one line.
fn json(value: &serde_json::Value, depth: usize) -> String {
    use serde_json::Value::{Array, Object};
    fn holds_list(value: &serde_json::Value) -> bool {
        match value {
            Array(items) => items.iter().any(serde_json::Value::is_object),
            Object(fields) => fields.values().any(holds_list),
            _ => false,
        }
    }
    let (brackets, items): (_, Vec<_>) = match value {
        Array(items) if holds_list(value) => {
            (['[', ']'], items.iter().map(|item| json(item, depth + 1)).collect())
        }
        Object(fields) if depth == 0 || holds_list(value) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", serde_json::Value::from(key.as_str()), json(value, depth + 1))
            };
            (['{', '}'], fields.iter().map(field).collect())
        }
        _ => return value.to_string(),
    };
    let indent = " ".repeat(depth);
    let items = items.join(&format!(",\n{indent} "));
    format!("{}\n{indent} {items}\n{indent}{}", brackets[0], brackets[1])
}
