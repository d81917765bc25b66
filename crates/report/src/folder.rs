//! Replaces a report's folder without losing the old report or anybody else's files.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Result, bail};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use crate::Kind;

pub const PAGE: &str = "index.html";
pub const README: &str = "README.md";
const MANIFEST: &str = ".report.json";

/// Names that a report's folder must not take. `measurements` is input.
pub fn is_reserved(name: &str) -> bool {
    ["measurements", PAGE, README].iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
}

/// What the index says of a report, and which files of its folder are the report's own.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub kind: Kind,
    pub title: String,
    pub answer: String,
    pub files: Vec<String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()
    }
}

pub fn replace(
    out: &Path,
    folder: &Path,
    manifest: &Manifest,
    files: &[(String, String)],
) -> Result<()> {
    let owned = Manifest::read(folder).map(|old| old.files).unwrap_or_default();
    let (own, foreign): (Vec<_>, Vec<_>) =
        names_in(folder)?.into_iter().partition(|name| name == MANIFEST || owned.contains(name));
    if let Some(name) = foreign.iter().find(|name| manifest.files.contains(name)) {
        bail!("its {name} is not from an earlier report: move it, or choose another --out");
    }

    // Everything is written before anything is replaced, so a full disk changes nothing.
    fs::create_dir_all(out)?;
    let staging = tempfile::Builder::new().prefix(".staging").tempdir_in(out)?;
    let staged = staging.path().join("report");
    fs::create_dir(&staged)?;
    fs::write(staged.join(MANIFEST), serde_json::to_string_pretty(manifest)? + "\n")?;
    for (name, text) in files {
        fs::write(staged.join(name), text)?;
    }

    if !folder.exists() {
        return Ok(fs::rename(&staged, folder)?);
    }
    let swap = || renameat_with(CWD, &staged, CWD, folder, RenameFlags::EXCHANGE);
    if foreign.is_empty() && !folder.is_symlink() && swap().is_ok() {
        return Ok(());
    }
    // The folder must stay, or its file system cannot swap two: the files move one by one.
    for name in names_in(&staged)? {
        fs::rename(staged.join(&name), folder.join(&name))?;
    }
    for stale in own.iter().filter(|name| *name != MANIFEST && !manifest.files.contains(name)) {
        fs::remove_file(folder.join(stale))?;
    }
    Ok(())
}

/// Sorted, and empty if the folder is missing.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Replaces one file, whole or not at all.
pub fn replace_file(folder: &Path, name: &str, text: &str) -> Result<()> {
    // Created as any file is, a temporary file gets the usual permissions.
    let create = |path: &Path| fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".staging").make_in(folder, create)?;
    file.write_all(text.as_bytes())?;
    file.persist(folder.join(name))?;
    Ok(())
}
