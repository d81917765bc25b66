//! `resplan measure` against servers that run inside the test.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fs, thread};

use resplan::ScenarioFile;
use resplan_lab::{Control, Target};
use resplan_net::real::Address;
use resplan_net::{Connections, Event, Io, Meter, Options, Step, run_server};
use resplan_resp::{RequestReader, Value};
use resplan_scenario::Measurements;
use resplan_server::Server;
use tempfile::TempDir;

const SMALL: &str = "duration = '150ms'\nworkload = { callers = 2, keys = 20 }\n";

/// Every distinct command that a server was sent.
#[derive(Clone, Default)]
struct Seen(Arc<Mutex<BTreeSet<Vec<String>>>>);

impl Meter for Seen {
    async fn step(&mut self, step: Step<'_>) {
        if let Step::Command { args, .. } = step {
            let word = |index: usize| String::from_utf8_lossy(&args[index]).into_owned();
            self.0.lock().unwrap().insert((0..args.len()).map(word).collect());
        }
    }
}

impl Seen {
    fn commands(&self) -> BTreeSet<Vec<String>> {
        self.0.lock().unwrap().clone()
    }

    fn names(&self) -> BTreeSet<String> {
        self.commands().iter().map(|words| words[0].clone()).collect()
    }
}

struct Lab {
    address: String,
    seen: Seen,
    folder: TempDir,
}

impl Lab {
    fn listening(serve: impl AsyncFnOnce(&mut Connections<Seen>) + Send + 'static) -> Self {
        let (seen, (report, started)) = (Seen::default(), mpsc::channel());
        let meter = seen.clone();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                let listener = Address::Tcp("127.0.0.1:0".into()).bind().await.unwrap();
                report.send(listener.address().unwrap().to_string()).unwrap();
                let mut connections = Connections::new(Options::default(), meter);
                connections.listen(listener);
                serve(&mut connections).await;
            });
        });
        Self { address: started.recv().unwrap(), seen, folder: TempDir::new().unwrap() }
    }

    fn new(config: &'static [(&str, &str)]) -> Self {
        Self::listening(async move |connections| {
            let mut server = Server::default();
            config.iter().for_each(|(name, value)| server.configure(name, value).unwrap());
            run_server(&mut server, connections).await;
        })
    }

    /// Answers each command by its name alone.
    fn mock(reply: fn(&[u8]) -> &'static str) -> Self {
        Self::listening(async move |connections| {
            let mut readers = std::collections::BTreeMap::new();
            loop {
                connections.begin_pass(None).await;
                while let Some(event) = connections.next_event().await {
                    match event {
                        Event::Accepted(conn, _) => {
                            _ = readers.insert(conn, RequestReader::default())
                        }
                        Event::Received(conn) => {
                            let reader = readers.get_mut(&conn).unwrap();
                            reader.push(connections.received());
                            while let Some(args) = reader.next_request().unwrap() {
                                connections.output(conn).extend(reply(&args[0]).bytes());
                            }
                        }
                        Event::Ended(conn) => connections.close(conn),
                        _ => {}
                    }
                }
                connections.end_pass().await;
            }
        })
    }

    fn command(&self, scenario: &str, login: &str, flags: &[&str]) -> Command {
        fs::write(self.folder.path().join("s.toml"), scenario).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_resplan"));
        command.args(["measure", "s.toml", "--out", "m.csv", "--target"]);
        command.arg(format!("redis://{login}{}", self.address)).args(flags);
        command.current_dir(&self.folder).env_clear();
        command
    }

    fn measure(&self, scenario: &str, flags: &[&str]) -> Output {
        self.command(scenario, "", flags).args(["--repetitions", "1"]).output().unwrap()
    }

    fn csv(&self) -> Option<Measurements> {
        Measurements::load(&self.folder.path().join("m.csv")).ok()
    }

    fn ask(&self, command: &[&str]) -> Value {
        let target = Target::at(self.address.parse().unwrap());
        Control::open(&target).unwrap().call(command).unwrap().unwrap()
    }
}

#[track_caller]
fn assert_ends(output: &Output, status: i32, saying: &str) {
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert!(output.status.code() == Some(status) && said.contains(saying), "{output:?}");
}

#[test]
fn only_its_own_expiring_keys_are_touched_and_none_is_left() {
    let lab = Lab::new(&[]);
    let calls = "calls.a = { command = 'SET', pipeline = 3, transaction = true }\n\
                 calls.b = { command = 'GET', value = { uniform = [10, 40] } }\n\
                 calls.c = { command = 'HSET', keys = 2 }\n\
                 calls.d = { command = 'BLPOP', block = '1ms', share = 0.1 }\n\
                 client = { handshake = 2, pool.test_on_borrow = true }";
    assert_ends(&lab.measure(&format!("{SMALL}{calls}"), &[]), 0, "Wrote m.csv");
    let commands = lab.seen.commands();
    for words in &commands {
        match words[0].as_str() {
            "PING" | "INFO" | "MULTI" | "EXEC" => continue,
            "SET" => assert_eq!(words[3], "EX"),
            "HSET" => {
                assert!(commands.contains(&vec!["EXPIRE".into(), words[1].clone(), "600".into()]))
            }
            name => assert!(["GET", "BLPOP", "EXPIRE", "DEL"].contains(&name), "{name}"),
        }
        assert!(words[1].starts_with("resplan:"), "{words:?}");
    }
    assert_eq!(lab.ask(&["DBSIZE"]), Value::Integer(0));
    assert_eq!(lab.csv().unwrap().rows[0].results["error_rate"], 0.0);
}

#[test]
fn a_server_with_data_is_refused_until_allowed_and_keeps_it() {
    let lab = Lab::new(&[]);
    let _ = lab.ask(&["SET", "theirs", "1"]);
    assert_ends(&lab.measure(SMALL, &[]), 2, "holds data (1 key)");
    assert_eq!(lab.seen.names(), ["INFO", "PING", "SET"].map(String::from).into());
    assert!(!lab.folder.path().join("m.csv").exists());
    assert_ends(&lab.measure(SMALL, &["--allow-shared"]), 0, "Wrote");
    assert_eq!(lab.ask(&["KEYS", "*"]), Value::Array(vec![Value::Bulk(b"theirs".into())]));
}

#[test]
fn a_server_with_another_client_is_refused() {
    let lab = Lab::new(&[]);
    let mut other = TcpStream::connect(&lab.address).unwrap();
    other.write_all(b"PING\r\n").unwrap();
    other.read_exact(&mut [0; 7]).unwrap();
    assert_ends(&lab.measure(SMALL, &[]), 2, "serves 1 other client:");
}

#[test]
fn commands_that_would_leave_traces_are_never_sent() {
    let lab = Lab::new(&[]);
    for (command, saying) in [("FLUSHALL", "cannot be generated"), ("MSET", "never expire")] {
        assert_ends(&lab.measure(&format!("{SMALL}calls.a.command = '{command}'"), &[]), 2, saying);
    }
    assert_eq!(lab.seen.names(), ["INFO", "PING"].map(String::from).into());
}

#[test]
fn a_full_server_and_a_cluster_node_are_refused_even_when_allowed() {
    let full = Lab::mock(|_| "$31\r\nmaxmemory:1000\nused_memory:850\n\r\n");
    assert_ends(&full.measure(SMALL, &["--allow-shared"]), 2, "near its maxmemory");
    let node = Lab::mock(|_| "$17\r\ncluster_enabled:1\r\n");
    assert_ends(&node.measure(SMALL, &["--allow-shared"]), 2, "cluster node");
}

#[test]
fn a_service_that_hides_info_gives_fewer_columns() {
    let lab = Lab::mock(|name| if name == b"INFO" { "-NOPERM no\r\n" } else { ":0\r\n" });
    assert_ends(&lab.measure(SMALL, &[]), 2, "does not say");
    assert_ends(&lab.measure(SMALL, &["--allow-shared"]), 0, "Wrote");
    let results = &lab.csv().unwrap().rows[0].results;
    assert!(results["throughput"] > 0.0 && !results.contains_key("server.cpu"));
}

#[test]
fn a_refused_command_is_an_error_and_not_a_fast_reply() {
    let lab = Lab::mock(|name| if name == b"GET" { "-NOPERM no GET\r\n" } else { ":0\r\n" });
    assert_ends(&lab.measure(SMALL, &["--allow-shared"]), 2, "every call failed: NOPERM no GET");
}

#[test]
fn passwords_work_through_a_proxy_and_a_relay_and_are_never_shown() {
    let lab = Lab::new(&[("requirepass", "s3cret")]);
    assert_ends(&lab.measure(SMALL, &[]), 2, "needs a password");
    let wrong = lab.command(SMALL, ":s3cret-not@", &[]).output().unwrap();
    assert_ends(&wrong, 2, "refused the user or the password");
    let scenario = format!("{SMALL}network.rtt = '5ms'\nproxy.mode = 'shared'");
    let right = lab.command(&scenario, ":s3cret@", &["--repetitions=1"]).output().unwrap();
    assert_ends(&right, 0, "emulated");
    let csv = lab.csv().unwrap();
    assert!(csv.rows[0].results["round_trip_us.p50"] > 4_500.0);
    assert!(csv.rows[0].results["proxy.cpu"] > 0.0);
    assert!(!format!("{wrong:?}{right:?}{}", csv.to_csv()).contains("s3cret"));
}

#[test]
fn a_row_holds_all_that_is_needed_to_simulate_it() {
    let lab = Lab::new(&[]);
    let scenario = "duration = '100ms'\nworkload = { rate = 2000, keys = 20 }\nclient.library = 'jedis'\n\
                    calls.main.value = { exponential = 50 }\nsweep.client.pool.max = [3, 4]";
    assert_ends(&lab.measure(scenario, &["--set", "client.retries=2"]), 0, "Wrote");
    let row = &lab.csv().unwrap().rows[1];
    let own = ScenarioFile::parse(scenario, &[]).unwrap().resolve_row(row).unwrap();
    let other = ScenarioFile::parse("workload.callers = 9", &[]).unwrap().resolve_row(row).unwrap();
    assert_eq!(own.services, other.services);
    let client = &other.services[0].client;
    assert_eq!((client.cores, client.retries, client.pool.max), (Some(1), 2, Some(4)));
}

#[test]
fn maxclients_is_counted_and_misses_the_objective() {
    let lab = Lab::new(&[("maxclients", "2")]);
    assert_ends(&lab.measure(&format!("{SMALL}slo.error_rate = 0"), &[]), 1, "objective missed");
    assert!(lab.csv().unwrap().rows[0].results["errors.maxclients"] > 0.0);
}

#[test]
fn ctrl_c_keeps_the_finished_points_and_removes_the_keys() {
    let lab = Lab::new(&[]);
    let scenario = format!(
        "{SMALL}cases.quick = {{}}\ncases.endless = {{ duration = '60s', calls.main.command = 'STRLEN' }}"
    );
    let mut command = lab.command(&scenario, "", &["--repetitions=1"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    while !lab.seen.names().contains("STRLEN") {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_ends(&child.wait_with_output().unwrap(), 0, "Interrupted");
    assert_eq!(lab.csv().unwrap().rows.len(), 1);
    assert_eq!(lab.ask(&["DBSIZE"]), Value::Integer(0));
}
