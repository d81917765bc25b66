//! Coverage-guided fuzzing with libFuzzer, on stable Rust. Building it takes a C++ compiler.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::repo;

const TARGETS: [&str; 2] = ["codec", "proxy"];
const INSTRUMENTATION: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Cdebug-assertions -Copt-level=2";

/// Fuzz the codec and the proxy's request path
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long to fuzz each. A later run goes on from this one's corpus
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

impl Args {
    pub fn run(self) -> Result<()> {
        for target in &self.targets {
            let name = format!("fuzz-{target}");
            let mut build = repo::cargo();
            build.args(["build", "--package", "resplan-testbed", "--features", "libfuzzer-sys"]);
            // With a target named, build scripts and macros are left uninstrumented.
            build.args(["--bin", &name, "--target", "host-tuple"]);
            let fuzzer = repo::executable(build.env("RUSTFLAGS", INSTRUMENTATION))?;

            let folder = repo::root().join("target/fuzz").join(target);
            fs::create_dir_all(folder.join("corpus"))?;
            let status = Command::new(&fuzzer)
                .current_dir(&folder)
                .args(["corpus", "-max_len=1024", "-timeout=20", "-verbosity=0"])
                .args(["-print_final_stats=1", &format!("-max_total_time={}", self.seconds)])
                .status()?;
            ensure!(
                status.success(),
                "{name} found a fault. Replay it with: {} {}/crash-*\n\
                 Once it is fixed, add the input to crates/testbed/tests/fuzzers.rs",
                fuzzer.display(),
                folder.display()
            );
        }
        Ok(())
    }
}
