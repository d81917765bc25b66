//! The committed schema and the manual keep up with the keys.

use std::path::{Path, PathBuf};

use resplan_scenario::{MAX_FILE, read_text, schema};

fn doc(name: &str) -> String {
    let path: PathBuf = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name);
    read_text(&path, MAX_FILE).unwrap()
}

#[test]
fn the_committed_schema_is_current() {
    let committed: serde_json::Value = serde_json::from_str(&doc("scenario.schema.json")).unwrap();
    assert!(
        committed == schema::json_schema(),
        "run: cargo run -- schema > docs/scenario.schema.json"
    );
}

#[test]
fn the_manual_names_every_key() {
    let manual = doc("scenario.md");
    let is_named = |key: &&String| {
        let name = key.trim_end_matches(".*").rsplit('.').next().unwrap();
        ["`{}`", ".{}`", "[{}"].iter().any(|form| manual.contains(&form.replace("{}", name)))
    };
    let unnamed: Vec<_> = schema::keys().iter().filter(|key| !is_named(key)).collect();
    assert!(unnamed.is_empty(), "docs/scenario.md lacks {unnamed:?}");
}
