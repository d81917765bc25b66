//! What several tasks need: the repository's folders, its binary, and other programs.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// The cargo that started this task, at the repository's root.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    // These describe xtask. ring's build script watches them, and would be run again by each task.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}

/// The optimised `resplan`: the file that `RESPLAN` names, or else a fresh build.
pub fn binary() -> Result<PathBuf> {
    if let Some(path) = env::var_os("RESPLAN") {
        return Ok(std::path::absolute(path)?);
    }
    executable(cargo().args(["build", "--release"]))
}

/// Runs a `cargo build` of one program, and gives the program's path.
pub fn executable(build: &mut Command) -> Result<PathBuf> {
    output(build.arg("--message-format=json-render-diagnostics"))?
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok())
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no executable")
}

/// Runs a program to its end, and gives what it printed. Any status but 0 is an error.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot run {program}: is it installed and on PATH?"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
