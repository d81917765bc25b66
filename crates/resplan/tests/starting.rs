//! The ways to get a first scenario: each gives one that `simulate` and `plan` accept.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Output, Stdio};

fn resplan(folder: &Path, line: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_resplan"))
        .current_dir(folder)
        .args(line.split(' '))
        .output()
        .unwrap()
}

#[track_caller]
fn succeed(folder: &Path, line: &str) -> serde_json::Value {
    let output = resplan(folder, line);
    assert!(output.status.success(), "{line}: {output:?}");
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

#[test]
fn init_writes_a_scenario_that_works_and_never_replaces_one() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("scenario.toml"));
    succeed(folder, "init");
    succeed(folder, "simulate scenario.toml --json");
    assert_eq!(succeed(folder, "plan scenario.toml --json")["feasible"], true);

    fs::write(&file, "mine").unwrap();
    assert_eq!(resplan(folder, "init").status.code(), Some(2));
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
}

#[test]
fn an_imported_dump_is_simulated_at_its_rate_and_planned() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let dump = "uptime_in_seconds:100\r\ntotal_commands_processed:200000\r\ncmdstat_get:calls=200000,usec=300000\r\n";
    fs::write(folder.join("info.txt"), dump).unwrap();
    assert_eq!(resplan(folder, "import info.txt --out ./info.txt").status.code(), Some(2));
    assert_eq!(resplan(folder, "import info.txt --out s.toml --out m.csv").status.code(), Some(2));
    assert!(!folder.join("s.toml").exists());

    succeed(folder, "import info.txt --set network.rtt=2ms --out s.toml");
    let throughput =
        succeed(folder, "simulate s.toml --json")["points"][0]["throughput"].as_f64().unwrap();
    assert!((1_900.0..2_100.0).contains(&throughput), "{throughput}");
    // 2,000 calls a second of 2 ms each keep four connections busy.
    let pool = succeed(folder, "plan s.toml --json")["recommendation"]["client.pool.max"]
        .as_u64()
        .unwrap();
    assert!((5..=10).contains(&pool), "{pool}");
}

#[test]
fn a_running_server_gives_every_snapshot() {
    let mut serve = Command::new(env!("CARGO_BIN_EXE_resplan"));
    let mut server =
        serve.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut greeting = String::new();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
    let address = greeting.trim().rsplit(' ').next().unwrap();
    let output =
        resplan(Path::new("."), &format!("import redis://{address} --interval 10ms --json"));
    server.kill().unwrap();
    server.wait().unwrap();

    let import: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let kinds: Vec<_> =
        import["sources"].as_array().unwrap().iter().map(|source| &source["kind"]).collect();
    assert_eq!(kinds, ["info", "client_list", "slowlog", "ping"]);
}
