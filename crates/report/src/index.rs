//! The page that lists every report in an output folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::folder::{self, Manifest, PAGE, README};
use crate::{Kind, html, markdown};

/// Marks an index as ours to replace.
pub const SIGNATURE: &str = "<!-- resplan writes this index. -->";

const HEADINGS: [(Kind, &str); 4] = [
    (Kind::Simulation, "Steady load"),
    (Kind::Incident, "Incidents"),
    (Kind::Plan, "Capacity plans"),
    (Kind::Validation, "Accuracy"),
];

pub struct Section<'a> {
    pub heading: &'static str,
    /// Each report's folder and manifest.
    pub reports: Vec<&'a (String, Manifest)>,
}

/// Lists the reports now in `out`. A README.md or index.html that is somebody else's stays.
pub fn write_index(out: &Path) -> Result<()> {
    write(out).with_context(|| format!("cannot write the index in {}", out.display()))
}

fn write(out: &Path) -> Result<()> {
    let reports: Vec<_> = folder::names_in(out)?
        .into_iter()
        .filter_map(|name| Manifest::read(&out.join(&name)).map(|manifest| (name, manifest)))
        .collect();
    let section = |(kind, heading)| Section {
        heading,
        reports: reports.iter().filter(|(_, manifest)| manifest.kind == kind).collect(),
    };
    let mut sections = Vec::from(HEADINGS.map(section));
    sections.retain(|section| !section.reports.is_empty());

    for (name, text) in [(README, markdown::index(&sections)), (PAGE, html::index(&sections)?)] {
        let path = out.join(name);
        if !path.exists() || fs::read_to_string(&path).is_ok_and(|old| old.contains(SIGNATURE)) {
            folder::replace_file(out, name, &text)?;
        }
    }
    Ok(())
}
