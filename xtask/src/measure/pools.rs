//! Runs the `real-*` scenarios on redis-py's pool and a real Redis.

use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, bail};
use resplan_lab::measure::Hop;
use resplan_net::real::Address;
use resplan_scenario::{
    Arrivals, Load, Measurements, Row, Scenario, ScenarioFile, Time, write_atomically,
};
use serde_json::{Value, json};

use crate::repo;
use crate::servers::Server;

const SCENARIOS: [&str; 3] = ["real-pool-size", "real-maxclients", "real-timeout-churn"];

pub fn measure(python: &Path) -> Result<()> {
    let server = repo::output(Command::new("redis-server").arg("--version"))?;
    let server = server.split(' ').find_map(|word| word.strip_prefix("v=")).unwrap_or_default();
    for name in SCENARIOS {
        let file = ScenarioFile::load(&repo::root().join(format!("scenarios/{name}.toml")), &[])?;
        let points = file.points()?;
        let run = |scenario| run_point(python, scenario);
        // A steady point takes little CPU, but the end of a stall takes a whole core.
        let outputs: Vec<Value> = if points[0].scenario.events.is_empty() {
            thread::scope(|scope| {
                let running: Vec<_> =
                    points.iter().map(|point| scope.spawn(move || run(&point.scenario))).collect();
                running.into_iter().map(|run| run.join().expect("it panicked")).collect()
            })
        } else {
            points.iter().map(|point| run(&point.scenario)).collect::<Result<_>>()
        }?;
        let library = outputs[0]["version"].as_str().unwrap_or_default();
        let mut provenance = vec![
            format!("redis-py {library}'s BlockingConnectionPool against Redis {server}."),
            format!(
                "One run of each point of scenarios/{name}.toml, by `cargo xtask measure pools`."
            ),
            "Each call has a thread. Latency and errors are what callers saw; connections are the \
             server's counts."
                .into(),
        ];
        provenance.push(if points[0].scenario.events.is_empty() {
            "The round trip is emulated, by a relay that holds bytes back.".into()
        } else {
            "The stall is DEBUG SLEEP. All instances are in one Python process, on loopback.".into()
        });
        let row = |(point, output): (&resplan_scenario::SweepPoint, &Value)| {
            Ok(Row::new(point.params.clone(), serde_json::from_value(output["results"].clone())?))
        };
        let rows = points.iter().zip(&outputs).map(row).collect::<Result<_>>()?;
        let out = file.measured.first().context("the scenario names no measured file")?;
        write_atomically(out, Measurements { name: name.into(), provenance, rows }.to_csv())?;
        println!("{name}: measured");
    }
    Ok(())
}

fn run_point(python: &Path, scenario: &Scenario) -> Result<Value> {
    let service = &scenario.services[0];
    let Load::Rate(rate) = service.workload.load else { bail!("the load must be a rate") };
    // One connection is the script's own.
    let maxclients = (scenario.server.maxclients + 1).to_string();
    let options =
        ["--maxclients", &maxclients, "--enable-debug-command", "local", "--tcp-backlog", "4096"];
    let server = Server::redis("redis-server", &options)?;
    let direct = Address::Tcp(format!("127.0.0.1:{}", server.port));
    let rtt = service.network.rtt;
    let relay = (rtt.0 > 0).then(|| Hop::relay(direct.clone(), rtt, Vec::new())).transpose()?;
    let address = relay.as_ref().map_or(&direct, |relay| &relay.address).to_string();
    let (client, seconds) = (&service.client, |time: Option<Time>| time.map(Time::as_secs));
    let stall = scenario.events.values().next();
    let settings = json!({
        "port": address.rsplit(':').next().unwrap_or_default().parse::<u16>()?,
        "direct_port": server.port,
        "rate": rate,
        "poisson": service.workload.arrivals == Arrivals::Poisson,
        "warmup": scenario.warmup.as_secs(),
        "duration": scenario.duration.as_secs(),
        "instances": client.instances,
        "pool_max": client.pool.max,
        "max_wait": seconds(client.pool.max_wait),
        "timeout": seconds(client.timeout),
        "connect_timeout": seconds(client.connect_timeout.or(client.timeout)),
        "stall": stall.map(|stall| (stall.at.as_secs(), seconds(stall.length))),
    });
    let script = repo::root().join("xtask/src/measure/redis_py_fleet.py");
    let output = repo::output(Command::new(python).arg(script).arg(settings.to_string()));
    Ok(serde_json::from_str(&output.context("it needs `pip install redis`, or --python")?)?)
}
