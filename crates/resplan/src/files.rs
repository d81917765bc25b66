//! Finds the scenario files that a command line names.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use resplan_scenario::Profile;

/// Folders whose TOML files serve other commands.
const OTHER_FOLDERS: [&str; 3] = ["calibration", "profiles", "target"];

/// The path itself or, for a folder, every scenario under it, in order of name.
pub fn scenario_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    search(path, &mut found).with_context(|| format!("cannot list {}", path.display()))?;
    ensure!(!found.is_empty(), "{} holds no scenario: `resplan init` writes one", path.display());
    found.sort();
    Ok(found)
}

fn search(folder: &Path, found: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        if name.starts_with('.') {
            continue;
        }
        // A link to a folder is not followed, so none can form a loop.
        if entry.file_type()?.is_dir() {
            if !OTHER_FOLDERS.contains(&name.as_str()) {
                search(&path, found)?;
            }
        } else if name.ends_with(".toml") && name != "cargo.toml" && !is_profile(&path) {
            found.push(path);
        }
    }
    Ok(())
}

/// `calibrate` leaves its profile beside the scenario that uses it.
fn is_profile(path: &Path) -> bool {
    Profile::load(path).is_ok_and(|profile| profile.server != Default::default())
}
