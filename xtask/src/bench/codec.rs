//! The codec beside `redis-protocol` and `redis`. The timing is in an example of the codec's
//! crate, so that only this benchmark builds the rivals.

use std::process::Command;

use anyhow::Result;

use super::harness::{Bench, Row};
use crate::repo;

const TARGET: f64 = 2.0;
const STREAMS: [(&str, &str); 3] =
    [("commands", "pipelined commands"), ("bulks", "bulk replies"), ("nested", "nested RESP3")];

pub fn run(bench: &Bench) -> Result<Vec<Row>> {
    let build = ["build", "--release", "--package", "resplan-resp", "--example", "rivals"];
    let program = repo::executable(repo::cargo().args(build))?;
    let mut rows = Vec::new();
    for task in ["decode", "encode"] {
        for (stream, title) in STREAMS {
            let time = |codec| -> Result<f64> {
                // The `redis` crate is a client, and writes no replies.
                if codec == "redis" && task == "encode" && stream != "commands" {
                    return Ok(f64::INFINITY);
                }
                Ok(repo::output(Command::new(&program).args([codec, task, stream]))?.parse()?)
            };
            let [ours, protocol, client] =
                bench.medians([&|| time("resplan"), &|| time("redis-protocol"), &|| {
                    time("redis")
                }])?;
            let (peer, theirs) =
                if protocol < client { ("redis-protocol", protocol) } else { ("redis", client) };
            rows.push(Row {
                what: format!("Codec: {task} {title}, each"),
                figure: format!("{ours:.1} ns, {:.1}×", theirs / ours),
                peer: format!("{peer}: {theirs:.1} ns"),
                target: format!("{TARGET}× as fast"),
                met: theirs >= TARGET * ours,
            });
        }
    }
    Ok(rows)
}
