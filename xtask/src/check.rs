//! The regression gate: generated files must be what the code generates today.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use similar::TextDiff;

use crate::{calibrate, plan, repo, simulate};

/// Enough to see what moved. Past these, files are only named.
const MOST_DIFFS: usize = 5;
const MOST_LINES: usize = 30;
const LONGEST_LINE: usize = 400;

/// Regenerate every report and profile, and fail with a diff if any differs from the repository's
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<()> {
        let fresh = tempfile::tempdir()?;
        calibrate::generate(fresh.path())?;
        let reports = fresh.path().join("reports");
        simulate::generate(&reports)?;
        plan::generate(&reports)?;

        let differences = differences(repo::root(), fresh.path())?;
        differences.iter().for_each(|difference| println!("{difference}"));
        ensure!(
            differences.is_empty(),
            "{} generated files are out of date. If the change is meant, run `cargo xtask calibrate`, \
             `cargo xtask simulate scenarios` and `cargo xtask plan scenarios`, and commit the result",
            differences.len()
        );
        println!("The reports and profiles are up to date.");
        Ok(())
    }
}

/// One entry for each file that differs between the two roots.
fn differences(committed: &Path, fresh: &Path) -> Result<Vec<String>> {
    let new = files(fresh, Path::new(""))?;
    let mut old = files(committed, Path::new("reports"))?;
    old.retain(|path, _| !path.starts_with("reports/measurements"));

    let mut changed = Vec::new();
    let mut named = Vec::new();
    for (path, text) in &new {
        match old.remove(path).or_else(|| fs::read_to_string(committed.join(path)).ok()) {
            Some(before) if before == *text => {}
            Some(before) => changed.push((path, before, text)),
            None => named.push(format!("missing: {}", path.display())),
        }
    }
    named.extend(old.keys().map(|path| format!("no longer generated: {}", path.display())));

    // Profiles and prose say what moved far better than coordinates do.
    let order = ["toml", "md", "csv", "json"];
    let rank = |path: &Path| {
        order.iter().position(|kind| path.extension().is_some_and(|end| end == *kind))
    };
    changed.sort_by_key(|(path, ..)| rank(path).unwrap_or(order.len()));
    let describe = |(index, (path, before, after)): (usize, &(&PathBuf, String, &String))| {
        let heading = format!("changed: {}", path.display());
        if index < MOST_DIFFS { format!("{heading}\n{}\n", diff(before, after)) } else { heading }
    };
    Ok(changed.iter().enumerate().map(describe).chain(named).collect())
}

fn diff(before: &str, after: &str) -> String {
    let unified = TextDiff::from_lines(before, after).unified_diff().context_radius(0).to_string();
    let cut = |line: &str| line.chars().take(LONGEST_LINE).collect::<String>();
    let mut lines: Vec<_> = unified.lines().take(MOST_LINES).map(cut).collect();
    lines.extend(unified.lines().nth(MOST_LINES).map(|_| "…".into()));
    lines.join("\n")
}

/// The files under `root/folder` by their paths from `root`, but for the pages, which are not committed.
fn files(root: &Path, folder: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root.join(folder))? {
        let path = folder.join(entry?.file_name());
        if root.join(&path).is_dir() {
            found.extend(files(root, &path)?);
        } else if path.extension().is_none_or(|end| end != "html") {
            let bytes = fs::read(root.join(&path)).with_context(|| path.display().to_string())?;
            found.insert(path, String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    Ok(found)
}

#[test]
fn every_kind_of_difference_is_named() {
    let root = |files: &[(&str, &str)]| {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    };
    let committed = root(&[
        ("profile.toml", "read = 1\n"),
        ("reports/a/README.md", "same\n"),
        ("reports/a/index.html", "old"),
        ("reports/gone/README.md", ""),
        ("reports/measurements/m.csv", ""),
    ]);
    let fresh = root(&[
        ("profile.toml", "read = 2\n"),
        ("reports/a/README.md", "same\n"),
        ("reports/a/index.html", "new"),
        ("reports/b/README.md", ""),
    ]);
    assert_eq!(
        differences(committed.path(), fresh.path()).unwrap(),
        [
            "changed: profile.toml\n@@ -1 +1 @@\n-read = 1\n+read = 2\n",
            "missing: reports/b/README.md",
            "no longer generated: reports/gone/README.md",
        ]
    );
}
