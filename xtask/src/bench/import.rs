//! Importing a long CLIENT LIST, beside an awk script that only counts its addresses.

use std::fmt::Write;
use std::process::Command;

use anyhow::{Context, Result};

use super::harness::{Bench, Row, seconds};

const TARGET_SECONDS: f64 = 1.0;
const COUNT_ADDRESSES: &str =
    "{ split($2, address, \":\"); count[address[1]]++ } END { for (host in count) n++; print n }";

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let time = |(lines, label)| {
        bench.write("clients.txt", &client_list(lines))?;
        let import = || bench.resplan(&["import", "clients.txt", "--json"]);
        let file = import().get_current_dir().context("no scratch folder")?.join("clients.txt");
        let awk = || seconds(Command::new("awk").arg(COUNT_ADDRESSES).arg(&file));
        let [ours, peer] = bench.medians([&|| seconds(&mut import()), &awk])?;
        Ok(Row {
            what: format!("Importing a CLIENT LIST of {label} lines"),
            figure: format!("{ours:.3} s"),
            peer: format!("awk, counting addresses: {peer:.3} s"),
            target: format!("under {TARGET_SECONDS} s"),
            met: ours < TARGET_SECONDS,
        })
    };
    [(10_000, "10,000"), (100_000, "100,000")].into_iter().map(time).collect()
}

/// Pools of 50, with the fields of Redis 7.2.
fn client_list(lines: usize) -> String {
    (0..lines).fold(String::new(), |mut list, id| {
        let (host, port, idle) = (id / 50, 30_000 + id % 50, id * 37 % 900);
        _ = writeln!(
            list,
            "id={id} addr=10.1.{}.{}:{port} laddr=10.0.0.1:6379 fd={id} name=worker age=86400 idle={idle} flags=N db=0 \
             sub=0 psub=0 ssub=0 multi=-1 qbuf=0 qbuf-free=20474 argv-mem=0 multi-mem=0 rbs=1024 rbp=0 obl=0 oll=0 \
             omem=0 tot-mem=22400 events=r cmd=get user=default redir=-1 resp=2 lib-name=jedis lib-ver=5.1.0",
            host / 256,
            host % 256
        );
        list
    })
}
