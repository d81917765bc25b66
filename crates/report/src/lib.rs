//! Charts and pages. A [`Report`] is plain data: this crate draws it and never runs a simulation.
//!
//! Every string is text, never markup, and the same report always gives the same bytes.
//!
//! ```
//! use resplan_report::{Axis, Kind, Lines, Report, Series, Unit};
//!
//! let mut lines = Lines::new(Axis::new("Callers", Unit::Count), Axis::new("p99", Unit::Micros));
//! lines.series.push(Series::simulated("direct", [(1.0, 110.0), (50.0, 590.0)]));
//! lines.series.push(Series::measured("direct", [(50.0, 610.0)]));
//!
//! let mut report = Report::new(Kind::Simulation, "Callers", "p99 grows fivefold.");
//! report.charts.push(lines.titled("Tail latency"));
//!
//! let out = tempfile::tempdir()?;
//! let page = report.write(out.path(), "callers")?;
//! resplan_report::write_index(out.path())?;
//! assert!(page.with_file_name("tail-latency.svg").exists());
//! # anyhow::Ok(())
//! ```

mod chart;
mod document;
mod folder;
mod html;
mod index;
mod markdown;
mod svg;
mod unit;

pub use chart::*;
pub use document::{Code, Kind, Report, Table};
pub use index::write_index;
pub use unit::{Unit, round};
