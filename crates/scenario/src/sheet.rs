//! A CSV file as people and spreadsheets save it: with any usual separator, a title or comments
//! above the header, empty rows, and numbers in either convention.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::limits::grouped;
use crate::load::Source;
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// The header is among this many lines, comments aside.
const HEADER_WITHIN: usize = 50;
const MAX_COLUMNS: usize = 2_000;
const MAX_CELLS: usize = 10_000_000;
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
const NOT_MEASURED: [&str; 10] =
    ["-", "–", "—", "n/a", "#n/a", "na", "nan", "-nan", "null", "undefined"];

pub struct Sheet {
    pub(crate) source: Arc<Source>,
    /// The lines above the header, without any leading `#`.
    pub preamble: Vec<String>,
    pub header: Vec<Cell>,
    /// Each as long as the header. Empty rows and comments are left out.
    pub rows: Vec<Vec<Cell>>,
    /// `None` if the file's numbers do not tell.
    decimal_mark: Option<char>,
}

#[derive(Clone, Default)]
pub struct Cell {
    /// Trimmed.
    pub text: String,
    pub(crate) span: Range<usize>,
}

impl Cell {
    /// Empty, or a usual way to write "no figure".
    pub fn is_blank(&self) -> bool {
        self.text.is_empty() || NOT_MEASURED.iter().any(|mark| self.text.eq_ignore_ascii_case(mark))
    }
}

/// The records of `text` from the byte `start` on, each without its trailing empty cells.
fn records(text: &str, start: usize, separator: u8) -> impl Iterator<Item = Vec<Cell>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator);
    // Reading valid text from memory, with rows of any length, cannot fail.
    reader.from_reader(&text.as_bytes()[start..]).into_records().map_while(Result::ok).map(
        move |record| {
            let mut from = text.floor_char_boundary(
                start + record.position().map_or(0, |position| position.byte() as usize),
            );
            let locate = |field: &str| {
                let nearby = &text[from..text.floor_char_boundary(from + field.len() + 256)];
                // A quote after a space is no quote to the CSV reader, but is one to whoever typed it.
                let field = field.trim();
                let field = field
                    .strip_prefix('"')
                    .and_then(|rest| rest.strip_suffix('"'))
                    .unwrap_or(field);
                let span =
                    nearby.find(field).map_or(from..from, |at| from + at..from + at + field.len());
                from = span.end;
                Cell { text: field.strip_prefix('\'').unwrap_or(field).into(), span }
            };
            let mut cells: Vec<_> = record.iter().map(locate).collect();
            cells.truncate(
                cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1),
            );
            cells
        },
    )
}

fn is_comment(line: &str) -> bool {
    line.trim_start_matches(['"', ' '])
        .strip_prefix('#')
        .is_some_and(|rest| !rest.starts_with("N/A"))
}

/// The lines among which the table starts, each with its offset.
fn opening_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n')
        .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)))
        .filter(|(_, line)| !is_comment(line) && line.contains(char::is_alphanumeric))
        .take(HEADER_WITHIN)
}

fn cells(line: &str, separator: u8) -> Vec<Cell> {
    records(line, 0, separator).next().unwrap_or_default()
}

/// Whether both have digits, and differ in nothing else.
fn same_digits(a: &str, b: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let shape = |text: &str| text.replace(is_digit, "0");
    a.contains(is_digit) && shape(a) == shape(b)
}

impl Sheet {
    /// The header is the first line in which `score` finds anything, split by the separator that
    /// scores highest. `None` if there is no such line.
    pub fn parse(name: &str, text: &str, score: impl Fn(&[Cell]) -> usize) -> Option<Result<Self>> {
        let (start, separator) = opening_lines(text).find_map(|(start, line)| {
            let scored = SEPARATORS.map(|separator| (score(&cells(line, separator)), separator));
            let (best, separator) = scored.into_iter().rev().max_by_key(|(score, _)| *score)?;
            (best > 0).then_some((start, separator))
        })?;
        Some(Self::read(Source { name: name.into(), text: text.into() }, start, separator, true))
    }

    /// For a table whose columns may have any names, or none: its rows start at the first line
    /// that `is_row`. The line above is the header if it has several cells; else the header is blank.
    pub fn from_rows(
        name: &str,
        text: &str,
        is_row: impl Fn(&[Cell]) -> bool,
    ) -> Option<Result<Self>> {
        let lines: Vec<_> = opening_lines(text).collect();
        let (first, separator) = lines.iter().enumerate().find_map(|(index, (_, line))| {
            // The comma comes last, since it may be a decimal mark.
            let fits = |separator: &u8| is_row(&cells(line, *separator));
            Some((index, SEPARATORS.into_iter().rev().find(fits)?))
        })?;
        // A row whose figure is damaged or missing is still a row, and its fault must show.
        let model = cells(lines[first].1, separator);
        let is_alike = |(_, line): &&(usize, &str)| {
            cells(line, separator).iter().zip(&model).any(|(a, b)| same_digits(&a.text, &b.text))
        };
        let first = first - lines[..first].iter().rev().take_while(is_alike).count();
        let header = lines[..first].last().filter(|(_, line)| cells(line, separator).len() > 1);
        let (start, _) = header.unwrap_or(&lines[first]);
        let source = Source { name: name.into(), text: text.into() };
        Some(Self::read(source, *start, separator, header.is_some()))
    }

    fn read(source: Source, start: usize, separator: u8, has_header: bool) -> Result<Self> {
        let unpadded = |line: &str| {
            line.trim_end_matches([separator as char, ' '])
                .trim_matches('"')
                .trim_start_matches('#')
                .trim()
                .to_owned()
        };
        let preamble = source.text[..start]
            .lines()
            .map(unpadded)
            .filter(|line| !line.is_empty() && !line.starts_with("sep="))
            .collect();
        let mut rows = records(&source.text, start, separator)
            .filter(|row| row.first().is_some_and(|cell| !is_comment(&cell.text)));
        let mut header = rows.by_ref().take(has_header.into()).next().unwrap_or_default();
        let repeats_header = |row: &Vec<Cell>| {
            row.iter().map(|cell| &cell.text).eq(header.iter().map(|cell| &cell.text))
        };
        let mut cells_read = 0;
        let is_within_limit = |row: &Vec<Cell>| {
            cells_read += row.len();
            cells_read - row.len() <= MAX_CELLS
        };
        let mut rows: Vec<_> =
            rows.filter(|row| !repeats_header(row)).take_while(is_within_limit).collect();
        if !has_header {
            header.resize(rows.iter().map(Vec::len).max().unwrap_or(0), Cell::default());
        }
        if header.len() > MAX_COLUMNS || header.len() * rows.len() > MAX_CELLS {
            let limits = format!(
                "{} columns and {} cells",
                grouped(MAX_COLUMNS as u64),
                grouped(MAX_CELLS as u64)
            );
            return Err(Error::new(format!("{} is past the limit of {limits}", source.name))
                .help("export fewer series, or a shorter period"));
        }
        if let Some(extra) = rows.iter().find_map(|row| row.get(header.len())) {
            return Err(Error::new(format!(
                "this row has more cells than the header's {}",
                header.len()
            ))
            .at(&source.name, &source.text, extra.span.clone())
            .help(format!("put quotes around a cell that holds a `{}`", separator as char)));
        }
        rows.iter_mut().for_each(|row| row.resize(header.len(), Cell::default()));
        let shows = |mark| {
            rows.iter().flatten().any(|cell| decimal_mark(split_number(&cell.text).0) == Some(mark))
        };
        let decimal_mark = match (shows('.'), shows(',')) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            (false, false) if separator == b',' => Some('.'),
            _ => None,
        };
        Ok(Self { source: source.into(), preamble, header, rows, decimal_mark })
    }

    pub fn error(&self, cell: &Cell, cause: impl Into<String>) -> Error {
        Error::new(cause).at(&self.source.name, &self.source.text, cell.span.clone())
    }

    /// The cell's text with its leading number in plain form: `1.234,5 ms` becomes `1234.5ms`.
    pub fn plain<'a>(&self, cell: &'a Cell) -> Result<Cow<'a, str>> {
        let (number, rest) = split_number(&cell.text);
        if !number.contains(|c: char| !c.is_ascii_digit()) {
            return Ok(cell.text.as_str().into());
        }
        let unmarked = (!number.contains(['.', ','])).then_some('.');
        let Some(mark) = decimal_mark(number).or(self.decimal_mark).or(unmarked) else {
            return Err(self
                .error(
                    cell,
                    format!(
                        "{number} may be a whole number with its thousands marked, or a decimal"
                    ),
                )
                .help(
                    "write it without a thousands separator, or with another number of decimals",
                ));
        };
        let (whole, decimals) = number
            .split_once(mark)
            .map_or((number, String::new()), |(whole, decimals)| (whole, format!(".{decimals}")));
        let groups: Vec<_> = whole.split(|c: char| !c.is_ascii_digit()).collect();
        // Lakhs and crores come in twos.
        let is_grouped = groups.len() == 1
            || (groups[1..].iter().all(|group| matches!(group.len(), 2 | 3))
                && groups[groups.len() - 1].len() == 3);
        Ok(if is_grouped {
            format!("{}{decimals}{}", groups.concat(), rest.trim_start()).into()
        } else {
            cell.text.as_str().into()
        })
    }
}

/// The digits and separators that a cell starts with, and the rest.
fn split_number(text: &str) -> (&str, &str) {
    let end = text
        .find(|c: char| !c.is_ascii_digit() && !['.', ','].contains(&c) && !SPACERS.contains(&c));
    text.split_at(
        text[..end.unwrap_or(text.len())].trim_end_matches(|c: char| !c.is_ascii_digit()).len(),
    )
}

/// The decimal mark of the convention that `number` is in, if the number alone tells.
fn decimal_mark(number: &str) -> Option<char> {
    let last = number.rfind(['.', ','])?;
    let (mark, other) = if number[last..].starts_with('.') { ('.', ',') } else { (',', '.') };
    let (before, after) = (&number[..last], &number[last + 1..]);
    match after.len() {
        3 if before.contains(mark) => Some(other),
        // A date or a version.
        _ if before.contains(mark) => None,
        3 if (1..=3).contains(&before.len()) && !before.starts_with('0') => None,
        _ => Some(mark),
    }
}

/// Text for a CSV cell that no spreadsheet will run as a formula. [`Sheet`] reads it back.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.starts_with(['=', '+', '-', '@', '\t', '\r', '\'']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}").into() } else { text.into() }
}
