//! `resplan simulate` and `resplan compare`, as users run them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Every call takes 1 ms, so 10 callers finish 10,000 a second.
const STEADY: &str = r#"
profile = "ideal"
duration = "200ms"
warmup = "10ms"
workload.callers = 10
network.rtt = "1ms"
"#;

struct Folder(TempDir);

struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Output {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// `a.toml`: the steady scenario, and more.
    fn steady(more: &str) -> Self {
        Self::with(&[("a.toml", &format!("{STEADY}{more}"))])
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, args: &str) -> Output {
        self.output(Command::new(env!("CARGO_BIN_EXE_resplan")).args(args.split(' ')))
    }

    fn output(&self, command: &mut Command) -> Output {
        let output = command.current_dir(&self.0).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Output { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// The README of `a.toml`'s report.
    fn report(&self) -> String {
        let output = self.run("simulate a.toml");
        assert_eq!((output.status, output.stderr.as_str()), (0, ""));
        self.read("reports/a/README.md")
    }

    fn files(&self, under: &str) -> BTreeMap<PathBuf, String> {
        fn walk(root: &Path, folder: &Path, found: &mut BTreeMap<PathBuf, String>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    walk(root, &path, found);
                } else {
                    found.insert(
                        path.strip_prefix(root).unwrap().into(),
                        fs::read_to_string(&path).unwrap(),
                    );
                }
            }
        }
        let (root, mut found) = (self.0.path().join(under), BTreeMap::new());
        walk(&root, &root, &mut found);
        found
    }
}

#[track_caller]
fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "no “{phrase}” in:\n{text}");
}

#[test]
fn json_prints_one_document_and_writes_nothing() {
    let folder = Folder::steady("sweep.client.pool.max = [5, 10]");
    let document = folder.run("simulate a.toml --json --set network.rtt=2ms").json();
    assert_eq!(document["format"], 1);
    assert_eq!(document["points"][0]["params"], serde_json::json!({ "client.pool.max": 5 }));
    assert_eq!(
        [0, 1].map(|point| document["points"][point]["throughput"].as_f64().map(f64::round)),
        [Some(2500.0), Some(5000.0)]
    );
    assert_eq!(folder.files("").len(), 1);
}

#[test]
fn only_a_scenario_without_a_sweep_is_a_gate() {
    let folder = Folder::steady("slo.p99 = '1.5ms'\nsweep.network.rtt = ['1ms', '2ms', '3ms']");
    assert_says(&folder.report(), "The objective is met at RTT 1 ms.");
    assert_eq!(folder.run("simulate a.toml --set network.rtt=1ms").status, 0);
    let missed = folder.run("simulate a.toml --json --set network.rtt=2ms");
    assert_eq!(missed.status, 1);
    assert_says(&missed.stderr, "p99 is 2.00 ms, above 1.50 ms");
}

#[test]
fn one_service_can_fail_the_gate() {
    let services = "profile = 'ideal'\nduration = '100ms'
        services.near = { workload.callers = 50, network.rtt = '1ms' }
        services.far = { workload.callers = 1, network.rtt = '9ms', slo.p99 = '5ms' }";
    let folder = Folder::with(&[("a.toml", services)]);
    assert_eq!(folder.run("simulate a.toml").status, 1);
    assert_says(&folder.read("reports/a/README.md"), "| 9 ms | 9 ms | 0% | missed |");
}

#[test]
fn a_bad_scenario_stops_no_other_and_keeps_its_old_report() {
    let folder = Folder::with(&[("in/a.toml", STEADY), ("in/b.toml", STEADY)]);
    folder.run("simulate in/a.toml");
    let before = folder.files("reports/a");
    folder.write("in/a.toml", "workload.calers = 1");
    let output = folder.run("simulate missing.toml in");
    assert_eq!(output.status, 2);
    assert_says(&output.stderr, "cannot read missing.toml");
    assert_says(&output.stderr, "callers");
    assert_eq!(folder.files("reports/a"), before);
    assert_says(&folder.read("reports/README.md"), "b/README.md");
}

#[test]
fn a_folder_yields_only_its_scenarios() {
    let folder = Folder::with(&[
        ("in/a.toml", STEADY),
        ("in/deep/b.toml", STEADY),
        ("in/fitted.toml", "server.read = '2us'"),
        ("in/calibration/c.toml", STEADY),
    ]);
    let output = folder.run("simulate in in/a.toml --json");
    let names: Vec<_> = output.json()["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(|point| point["scenario"].clone())
        .collect();
    assert_eq!((output.status, names), (0, vec!["a".into(), "b".into()]));
}

#[test]
fn two_scenarios_cannot_share_a_report() {
    let output = Folder::with(&[("x/a.toml", STEADY), ("y/a.toml", STEADY)]).run("simulate x y");
    assert_eq!(output.status, 2);
    assert_says(&output.stderr, "would replace that of x/a.toml");
}

#[test]
fn output_is_the_same_on_any_number_of_threads() {
    let scenario = "duration = '50ms'\nwarmup = '10ms'\nworkload.rate = 20000\nnetwork.rtt = '300us'
        sweep.client.pool.max = [4, 8, 16]\nsweep.proxy.mode = ['none', 'shared']\nreport.question = 'pool'";
    let folder = Folder::with(&[("a.toml", scenario), ("b.toml", STEADY)]);
    for threads in [1, 5] {
        assert_eq!(
            folder
                .run(&format!("simulate a.toml b.toml --threads {threads} --out {threads}"))
                .status,
            0
        );
    }
    assert!(folder.files("1").len() > 10);
    assert!(folder.files("1") == folder.files("5"));
}

#[test]
fn a_users_text_stays_text_and_inside_the_output_folder() {
    let scenario = format!(
        "title = '<script>alert(1)</script>'\ndescription = '<script>'{STEADY}
        [cases.'=1+1']\n[cases.'../../up']\nlabel = '../../<script>\u{9}'"
    );
    let folder = Folder::with(&[("in/..a.toml", &scenario)]);
    let output = folder.run("simulate in/..a.toml --out deep/out");
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
    for (path, text) in folder.files("").iter().filter(|(path, _)| !path.starts_with("in")) {
        assert!(path.starts_with("deep/out"), "{path:?}");
        // The README quotes the scenario file in a fence, where nothing is markup.
        let outside_fence = text.split("```").next().unwrap();
        assert!(
            path.extension().unwrap() == "json" || !outside_fence.contains("<script>"),
            "{path:?}"
        );
    }
    assert_says(&folder.read("deep/out/a/result.csv"), "\n'=1+1,10000,");
}

#[test]
fn a_title_cannot_command_the_terminal() {
    let output = Folder::steady(r#"title = "a\u001b[2Jb""#).run("simulate a.toml");
    assert_says(&output.stdout, "[2Jb");
    assert!(!output.stdout.contains('\u{1b}'));
}

#[test]
#[cfg(unix)]
fn a_failed_write_leaves_the_old_report_whole() {
    let folder = Folder::steady("");
    folder.report();
    let before = folder.files("reports");
    // As on a full disk, small files are written and then a larger one fails.
    let limited = r#"trap '' XFSZ; ulimit -f 24; exec "$0" simulate a.toml --set network.rtt=2ms"#;
    let output =
        folder.output(Command::new("sh").args(["-c", limited, env!("CARGO_BIN_EXE_resplan")]));
    assert_eq!(output.status, 2);
    assert_says(&output.stderr, "cannot write the report");
    assert!(folder.files("reports") == before);
}

#[test]
fn measured_rows_land_on_their_line_and_the_error_is_stated() {
    let folder = Folder::steady("measured = 'm.csv'\nsweep.workload.callers = [1, 10, 20]");
    // The second row is off the swept values, and the third is of another deployment.
    folder.write(
        "m.csv",
        "workload.callers,network.rtt,throughput\n10,1ms,8000\n5,1ms,5000\n10,7ms,1",
    );
    let report = folder.report();
    assert_says(
        &report,
        "Against 2 measured points the median error is 12%, and the worst is +25% (10 callers).",
    );
    assert_says(&report, "of whose 3 rows 2 describe these settings");
}

#[test]
fn rows_off_the_sweep_are_still_compared() {
    let folder = Folder::steady("measured = 'm.csv'");
    folder.write("m.csv", "# Published in a test\nworkload.callers,throughput\n4,5000");
    assert_says(&folder.report(), "Against 1 published point the error is −20%.");
}

#[test]
fn each_question_gets_its_answer_from_the_results() {
    for (more, answer) in [
        ("", "10,000 commands/s succeed, with a mean latency of 1 ms and a p99 of 1 ms"),
        (
            "cases.near = {}\ncases.far.network.rtt = '4ms'",
            "Throughput is 2,500 commands/s with far, against 10,000 commands/s with near: 75% less.",
        ),
        (
            "report.question = 'knee'\nsweep.client.pool.max = [2, 5, 10, 20]",
            "The knee is at a pool of 10",
        ),
        (
            "report.question = 'round_trip'\ncalls.main.exec = '10us'
            sweep = { workload.callers = [1], calls.main.pipeline = [1, 10, 100] }",
            "100 commands take 101 ms one at a time and 2 ms in one pipeline",
        ),
        (
            "report.question = 'pool'\nslo.throughput = 6500",
            "A pool of 7 will do, where rate × hold time × 2 says 20",
        ),
        (
            "sweep.workload.callers = [50]\nevents.fork = { kind = 'stall', at = '100ms' }",
            "does not recover within the run",
        ),
    ] {
        assert_says(&Folder::steady(more).report(), answer);
    }
}

#[test]
fn an_overload_says_that_it_is_saturated_and_where() {
    let scenario = "profile = 'ideal'\nduration = '500ms'\nworkload.rate = 20000\ncalls.main.exec = '100us'\nclient.pool.max = 10";
    assert_says(&Folder::with(&[("a.toml", scenario)]).report(), "**Saturated at the server's CPU");
}

#[test]
fn compare_fails_only_on_what_got_worse_beyond_its_noise() {
    let scenario = "profile = 'ideal'\nworkload.rate = 5000\nnetwork.rtt = '1ms'\ncalls.main.exec = { exponential = '50us' }";
    let folder = Folder::with(&[("a.toml", scenario)]);
    folder.run("simulate a.toml --out old");
    folder.run("simulate a.toml --out reseeded --set seed=2");
    folder.write("slow.json", &folder.run("simulate a.toml --json --set network.rtt=2ms").stdout);

    let same = folder.run("compare old reseeded");
    assert_eq!(
        (same.status, same.stdout.trim()),
        (0, "Nothing moved by more than its noise, over 1 point.")
    );
    let worse = folder.run("compare old/a slow.json --json");
    assert_eq!(worse.status, 1);
    assert_eq!(worse.json()["changes"][0]["result"], "latency_us.mean");
    let better = folder.run("compare slow.json old/a/result.json");
    assert_eq!(better.status, 0);
    assert_says(&better.stdout, "0 worse, 2 better");
    assert_eq!(folder.run("compare old a.toml").status, 2);
}
