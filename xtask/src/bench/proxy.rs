//! The proxy's CPU time for each command, beside twemproxy's, before the same Redis.

use anyhow::Result;

use super::harness::{Bench, Row};
use crate::repo;
use crate::servers::Server;

/// Clients, pipeline, commands of each kind, and the most that ours may take of the peer's time.
const LOADS: [(u32, u32, u32, f64); 2] = [(50, 16, 200_000, 0.5), (50, 1, 40_000, 0.9)];

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let redis = Server::redis("redis-server", &[])?;
    let backend = redis.port.to_string();
    let ours = Server::resplan(&mut bench.resplan(&["proxy", "--backend", &backend]))?;
    let theirs = Server::twemproxy(&redis)?;
    let row = |(clients, pipeline, commands, most)| {
        let nanos_each = |proxy: &Server| {
            let before = proxy.cpu_nanos()?;
            let load = format!("-q -t set,get -d 32 -r 10000 -c {clients} -P {pipeline}");
            let mut generator = proxy.tool("redis-benchmark");
            repo::output(generator.args(format!("{load} -n {commands}").split(' ')))?;
            Ok((proxy.cpu_nanos()? - before) as f64 / (2.0 * f64::from(commands)))
        };
        let [ours, theirs] = bench.medians([&|| nanos_each(&ours), &|| nanos_each(&theirs)])?;
        Ok(Row {
            what: format!("Proxy CPU for a command, {clients} clients, pipeline {pipeline}"),
            figure: format!("{ours:.0} ns, {:.2}×", ours / theirs),
            peer: format!("twemproxy: {theirs:.0} ns"),
            target: format!("at most {most}×"),
            met: ours <= most * theirs,
        })
    };
    LOADS.into_iter().map(row).collect()
}
