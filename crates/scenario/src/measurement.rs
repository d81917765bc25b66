//! The measurement CSV: one row for each point, with its settings and what was measured.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::error::closest;
use crate::limits::MAX_POINTS;
use crate::load::{Origin, Override, key};
use crate::sheet::{Cell, Sheet, inert};
use crate::*;

const PERCENTILES: &str = "mean p50 p99 p999 max";
const CPU: &str = "cpu cpu_total cpu_reading cpu_writing cpu_executing cpu_connecting";

/// The results of each service and of all together: a table's name, and its fields.
const CALL_RESULTS: [(&str, &str); 9] = [
    ("", "throughput keys_per_second error_rate unfinished pool_wait_p99_us"),
    ("latency_us.", PERCENTILES),
    ("round_trip_us.", PERCENTILES),
    ("call_latency_us.*.", PERCENTILES),
    ("time_us.", "pool_wait client network proxy server_queue execution"),
    ("errors.", "pool_exhausted timeout maxclients connection"),
    ("counts.", "started succeeded retries duplicate_writes redirects dials in_flight_mean"),
    ("pool.", "formula in_use_peak in_use_mean hold_us"),
    ("client.", CPU),
];
const SHARED_RESULTS: [(&str, &str); 4] = [
    ("proxy.", CPU),
    ("server.", CPU),
    ("server.", "connections_peak commands_per_read output_buffer_peak memory_peak"),
    ("server.", "rejected_connections output_buffer_disconnects slowlog_entries"),
];

/// The path of each result that a column may hold, with `*` for a name that the user chose.
pub fn result_paths() -> Vec<String> {
    let under = |prefix: &'static str, tables: &'static [(&str, &str)]| {
        tables.iter().flat_map(move |(table, fields)| {
            fields.split(' ').map(move |field| format!("{prefix}{table}{field}"))
        })
    };
    under("", &CALL_RESULTS)
        .chain(under("", &SHARED_RESULTS))
        .chain(under("services.*.", &CALL_RESULTS))
        .collect()
}

#[derive(Clone, Debug, Default)]
pub struct Measurements {
    /// The file's name without its folder.
    pub name: String,
    /// The lines above the header, without their `#`: where the figures came from.
    pub provenance: Vec<String>,
    pub rows: Vec<Row>,
}

/// One measured point. An empty cell is in none of its maps.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Scenario keys, and `case`.
    pub params: Params,
    /// By result path, such as `round_trip_us.p99`.
    pub results: IndexMap<String, f64>,
    /// The columns `spread.PATH` and `extra.NAME`, by their whole names. Nothing predicts these.
    pub extras: IndexMap<String, f64>,
    /// The column `note`.
    pub note: String,
    /// Where each of `params` was read.
    origins: IndexMap<String, Origin>,
}

enum Column {
    Key(String),
    Result(String),
    Extra(String),
    Note,
    Unnamed,
}

/// The names that a column may have.
struct Names {
    results: Vec<String>,
    keys: Vec<String>,
}

impl Names {
    fn new() -> Self {
        let describes_a_point = |pattern: &&String| {
            !["sweep", "cases", "report", "measured", "format"].contains(&key(pattern)[0].as_str())
        };
        let keys =
            schema::keys().iter().filter(describes_a_point).cloned().chain([CASE.into()]).collect();
        Self { results: result_paths(), keys }
    }

    fn fitted(patterns: &[String], name: &str) -> impl Iterator<Item = String> {
        let key = key(name);
        patterns.iter().map(move |pattern| schema::fit(pattern, &key))
    }

    fn column(&self, name: &str) -> Option<Column> {
        let find = |patterns, name: &str| {
            let exactly = |name: &str| Self::fitted(patterns, name).find(|known| known == name);
            // Where the case or spacing of our words was changed, that of the user's names was too.
            exactly(name).or_else(|| exactly(&name.to_lowercase().replace(' ', "_")))
        };
        let lower = name.to_ascii_lowercase();
        match lower.split_once('.') {
            _ if name.is_empty() => Some(Column::Unnamed),
            _ if ["note", "notes", "comment"].contains(&lower.as_str()) => Some(Column::Note),
            Some(("extra", _)) => Some(Column::Extra(lower)),
            Some(("spread", _)) => find(&self.results, &name["spread.".len()..])
                .map(|path| Column::Extra(format!("spread.{path}"))),
            _ => find(&self.results, name)
                .map(Column::Result)
                .or_else(|| find(&self.keys, name).map(Column::Key)),
        }
    }

    /// The column that an unknown one was likely meant to be.
    fn better(&self, name: &str) -> Option<String> {
        let known: Vec<_> =
            Self::fitted(&self.results, name).chain(Self::fitted(&self.keys, name)).collect();
        let ending = format!(".{}", name.to_lowercase());
        known
            .iter()
            .find(|known| known.ends_with(&ending))
            .or_else(|| closest(name, &known))
            .cloned()
    }
}

impl Measurements {
    pub fn load(path: &Path) -> Result<Self> {
        let measurements = Self::parse(&path.display().to_string(), &read_text(path, MAX_FILE)?)?;
        Ok(Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            ..measurements
        })
    }

    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let names = Names::new();
        let is_known = |cell: &&Cell| {
            matches!(names.column(&cell.text), Some(Column::Key(_) | Column::Result(_)))
        };
        // Without any known column, the first line of several cells gets the complaint.
        let sheet =
            Sheet::parse(name, text, |cells| cells.iter().take(1_000).filter(is_known).count())
                .or_else(|| Sheet::parse(name, text, <[Cell]>::len))
                .unwrap_or_else(|| {
                    Err(Error::new(format!("{name} has no header"))
                        .help("start it with a line like workload.callers,throughput"))
                })?;
        let columns = read_header(&sheet, &names)?;
        if let Some(row) = sheet.rows.get(MAX_POINTS as usize) {
            return Err(
                sheet.error(&row[0], format!("a measurement file holds at most {MAX_POINTS} rows"))
            );
        }
        let mut rows = sheet
            .rows
            .iter()
            .map(|cells| Row::read(&sheet, &columns, cells))
            .collect::<Result<Vec<_>>>()?;
        rows.retain(|row| !row.results.is_empty() || !row.extras.is_empty());
        if rows.iter().all(|row| row.results.is_empty()) {
            return Err(Error::new(format!("{name} holds no measured result"))
                .help("it needs a column such as `throughput`, and a row below the header"));
        }
        Ok(Self { name: name.into(), provenance: sheet.preamble, rows })
    }

    pub fn to_csv(&self) -> String {
        let rows: Vec<_> = self.rows.iter().map(Row::cells).collect();
        let mut columns: IndexSet<&str> =
            self.rows.iter().flat_map(|row| row.params.keys()).map(String::as_str).collect();
        columns.extend(self.rows.iter().flat_map(|row| row.results.keys()).map(String::as_str));
        columns.extend(rows.iter().flat_map(IndexMap::keys));
        let comments: String = self
            .provenance
            .iter()
            .flat_map(|entry| entry.lines())
            .map(|line| format!("# {line}\n"))
            .collect();
        let mut writer = csv::Writer::from_writer(comments.into_bytes());
        let header: Vec<&str> = columns.iter().copied().collect();
        let body = rows.iter().map(|row| {
            columns.iter().map(|column| row.get(column).map_or("", String::as_str)).collect()
        });
        for record in [header].into_iter().chain(body) {
            writer
                .write_record(record.iter().map(|text| inert(text).into_owned()))
                .expect("the rows are of one length, and go to memory");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("they go to memory")).into_owned()
    }
}

fn read_header(sheet: &Sheet, names: &Names) -> Result<Vec<Column>> {
    let mut seen = IndexSet::new();
    let read = |(index, cell): (usize, &Cell)| match names.column(&cell.text) {
        None => {
            let is_figure = |row: &Vec<Cell>| {
                sheet.plain(&row[index]).map_or(true, |text| Quantity::of(&text.into()).is_some())
            };
            let help = match names.better(&cell.text) {
                Some(known) => format!("did you mean `{known}`?"),
                // Remarks, dates and the like.
                None if !cell.text.contains('.') && !sheet.rows.iter().any(is_figure) => return Ok(Column::Note),
                None => "a column is a scenario key (workload.callers), a result (round_trip_us.p99), `note` or `extra.NAME`".into(),
            };
            Err(sheet.error(cell, format!("unknown column `{}`", cell.text)).help(help))
        }
        Some(Column::Unnamed) => {
            match sheet.rows.iter().map(|row| &row[index]).find(|cell| !cell.is_blank()) {
                // The first may hold row numbers, as pandas and R write them.
                Some(cell) if index > 0 => Err(sheet
                    .error(cell, "this cell's column has no name")
                    .help("name it in the header")),
                _ => Ok(Column::Unnamed),
            }
        }
        Some(_) if !seen.insert(cell.text.to_lowercase()) => Err(sheet
            .error(cell, format!("the column `{}` appears twice", cell.text))
            .help("remove one")),
        Some(column) => Ok(column),
    };
    sheet.header.iter().enumerate().map(read).collect()
}

impl Row {
    pub fn new(params: Params, results: IndexMap<String, f64>) -> Self {
        Self { params, results, ..Self::default() }
    }

    fn read(sheet: &Sheet, columns: &[Column], cells: &[Cell]) -> Result<Self> {
        let mut row = Self::default();
        for ((column, heading), cell) in
            columns.iter().zip(&sheet.header).zip(cells).filter(|(_, cell)| !cell.is_blank())
        {
            match column {
                Column::Key(dotted) => {
                    row.params.insert(dotted.clone(), parse_value(&sheet.plain(cell)?));
                    row.origins.insert(
                        dotted.clone(),
                        Origin::Text(sheet.source.clone(), heading.span.clone(), cell.span.clone()),
                    );
                }
                Column::Result(path) => {
                    _ = row.results.insert(path.clone(), read_result(sheet, path, cell)?)
                }
                Column::Extra(name) => {
                    _ = row.extras.insert(name.clone(), read_number(sheet, name, cell)?)
                }
                Column::Note if row.note.is_empty() => row.note.clone_from(&cell.text),
                Column::Note => row.note += &format!("; {}", cell.text),
                Column::Unnamed => {}
            }
        }
        Ok(row)
    }

    fn cells(&self) -> IndexMap<&str, String> {
        let written = |value: &Value| match value {
            Value::String(text) => text.clone(),
            other => toml::Value::try_from(other)
                .map_or_else(|_| other.to_string(), |value| value.to_string()),
        };
        let params = self.params.iter().map(|(dotted, value)| (dotted.as_str(), written(value)));
        let figures =
            self.results.iter().chain(&self.extras).filter(|(_, figure)| figure.is_finite());
        let note = Some(("note", self.note.clone())).filter(|(_, note)| !note.is_empty());
        params
            .chain(figures.map(|(path, figure)| (path.as_str(), figure.to_string())))
            .chain(note)
            .collect()
    }
}

/// A figure may carry a unit that suits its column, such as `1.2ms` under `latency_us.p99`.
fn read_number(sheet: &Sheet, path: &str, cell: &Cell) -> Result<f64> {
    match Quantity::of(&sheet.plain(cell)?.into()) {
        Some(Quantity { number, unit: Unit::Plain }) => Ok(number),
        Some(Quantity { number, unit: Unit::Seconds }) if path.contains("_us") => {
            Ok((number * 1e9).round() / 1e3)
        }
        Some(Quantity { number, unit: Unit::Bytes })
            if path.contains("memory") || path.contains("buffer") =>
        {
            Ok(number)
        }
        _ => Err(sheet
            .error(cell, format!("`{path}`: expected a number, found \"{}\"", cell.text))
            .help("leave the cell empty if it was not measured")),
    }
}

fn read_result(sheet: &Sheet, path: &str, cell: &Cell) -> Result<f64> {
    let figure = read_number(sheet, path, cell)?;
    // With I/O threads a server can use several cores, but a larger figure is a percentage.
    let most = if path.ends_with("error_rate") {
        1.0
    } else if path.ends_with(".cpu") {
        16.0
    } else {
        1e18
    };
    match figure {
        ..0.0 => Err(sheet.error(cell, format!("`{path}` cannot be negative"))),
        1e18.. => Err(sheet.error(cell, format!("`{path}` is too large"))),
        _ if figure > most => Err(sheet
            .error(cell, format!("`{path}` is a share, where 1 is the whole"))
            .help(format!("for a percentage, write {figure}%"))),
        _ => Ok(figure),
    }
}

impl ScenarioFile {
    /// The scenario that a row measured: the file with the row's keys.
    pub fn resolve_row(&self, row: &Row) -> Result<Scenario> {
        self.resolve_row_at(&Params::new(), row)
    }

    /// The same, taking from `point` the keys that the row leaves open.
    pub fn resolve_row_at(&self, point: &Params, row: &Row) -> Result<Scenario> {
        let cell = |(dotted, value): (&String, &Value)| {
            let traced = self.trace(&self.as_written(dotted), value.clone());
            Override { origin: row.origins.get(dotted).cloned().unwrap_or(traced.origin), ..traced }
        };
        let cells: Vec<_> = row.params.iter().map(cell).collect();
        let open = point
            .iter()
            .filter(|(dotted, _)| !cells.iter().any(|cell| cell.displaces(&key(dotted))));
        let mut layer: Vec<_> =
            open.map(|(dotted, value)| self.trace(dotted, value.clone())).collect();
        layer.extend(cells);
        self.resolve_layer(layer)
    }

    /// `dotted` with each name in the letter case that the file gives it.
    fn as_written(&self, dotted: &str) -> String {
        let respell = |done: String, name: &str| {
            let names = self
                .written(&done)
                .and_then(Value::as_object)
                .into_iter()
                .flat_map(|table| table.keys());
            let alike =
                names.filter(|own| own.eq_ignore_ascii_case(name)).max_by_key(|own| *own == name);
            format!("{done}.{}", alike.map_or(name, String::as_str))
        };
        let mut names = dotted.split('.');
        let top = names.next().unwrap_or_default().to_owned();
        names.fold(top, respell)
    }
}
