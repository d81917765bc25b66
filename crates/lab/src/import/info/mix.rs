//! The application's commands in INFO: their shares, times and sizes.

use resplan_model::{KEY_BYTES, Payload};
use resplan_resp::command::lookup;
use serde_json::{Value, json};

use super::window::Window;
use crate::import::finding::micros;
use crate::import::text::call_table;
use crate::import::{Facts, Finding};

/// What replicas, monitoring and new connections send, which is not the application's load.
const HOUSEKEEPING: &str = "acl auth bgrewriteaof bgsave client cluster command commandlog config dbsize debug \
    flushall flushdb function hello info lastsave latency memory module monitor psync quit readonly \
    replconf replicaof role save script select slaveof slowlog sync";
/// They frame other commands, whose time EXEC's includes.
const FRAMING: &str = "multi exec discard watch unwatch";
const SCRIPTS: [&str; 6] = ["EVAL", "EVALSHA", "EVAL_RO", "EVALSHA_RO", "FCALL", "FCALL_RO"];
/// A command below both this share of the calls and ten times this share of the time is left out.
const NEGLIGIBLE: f64 = 0.001;
const USUAL_INFO_BYTES: f64 = 5_000.0;

struct Command {
    name: String,
    calls: f64,
    /// `None` without commandstats.
    micros: Option<f64>,
}

pub struct Mix {
    commands: Vec<Command>,
    /// Of all the commands that the server ran.
    pub application_share: f64,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

impl Mix {
    pub fn of(window: &Window) -> Self {
        let (mut commands, mut all, mut housekeeping) = (Vec::new(), 0.0, 0.0);
        for field in window.later.starting("cmdstat_") {
            let gain = |part| window.gain_of(|dump| dump.part(field, part));
            let (name, calls) = (&field["cmdstat_".len()..], gain("calls").unwrap_or(0.0));
            let is_name = name.len() <= 64
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-|".contains(c));
            all += calls;
            if name.split('|').next().is_some_and(|parent| is_among(HOUSEKEEPING, parent)) {
                housekeeping += calls;
            } else if calls > 0.0 && is_name && !name.is_empty() && !is_among(FRAMING, name) {
                commands.push(Command { name: name.to_uppercase(), calls, micros: gain("usec") });
            }
        }
        if all == 0.0 {
            return Self {
                commands: from_lookups(window)
                    .into_iter()
                    .flatten()
                    .filter(|it| it.calls > 0.0)
                    .collect(),
                application_share: 1.0,
            };
        }
        commands.sort_by(|a, b| b.calls.total_cmp(&a.calls));
        Self { commands, application_share: 1.0 - housekeeping / all }
    }

    pub fn describe(&self, window: &Window, finding: &mut Finding) {
        let calls: f64 = self.commands.iter().map(|command| command.calls).sum();
        let time: f64 = self.commands.iter().filter_map(|command| command.micros).sum();
        let matters = |command: &&Command| {
            command.calls >= NEGLIGIBLE * calls || command.micros > Some(10.0 * NEGLIGIBLE * time)
        };
        let depth = depth(window);
        for command in self.commands.iter().filter(matters) {
            let Finding { facts, settings, .. } = finding;
            let table = call_table(&command.name);
            let key = |field| format!("{table}.{field}");
            let name = command.name.split('|').next();
            if let Some(total) = command.micros {
                facts.derive(&format!("{}.calls", command.name), command.calls, "commandstats");
                settings.read(&key("command"), name, "commandstats");
                settings.derive(&key("share"), command.calls / calls, "its share of the calls");
                exec(window, command, total / command.calls, &key("exec"), settings);
            } else {
                settings.assume(
                    &key("command"),
                    name,
                    "stands for all reads, or all writes; INFO ALL names them",
                );
                settings.derive(&key("share"), command.calls / calls, "key lookups over commands");
            }
            match (self.value(window, Payload::of(&command.name)), Payload::of(&command.name)) {
                (_, Payload::None) => {}
                (Some(bytes), Payload::Sent) => {
                    settings.derive(&key("value"), bytes, "bytes received, shared among the writes")
                }
                (Some(bytes), _) => {
                    settings.derive(&key("value"), bytes, "bytes sent, shared among the reads")
                }
                (None, _) => settings.assume(&key("value"), 32, "the traffic does not show it"),
            }
            if let Some(depth) = depth.filter(|depth| *depth >= 2.0) {
                settings.derive(
                    &key("pipeline"),
                    depth,
                    "commands in each read, from pipelines or multiplexing",
                );
            }
            if lookup(command.name.as_bytes()).is_some_and(|known| known.blocks()) {
                finding.lacks(
                    &format!("how long {} blocks", command.name),
                    format!("--set {}=1s", key("block")),
                );
            }
            if SCRIPTS.contains(&command.name.as_str()) {
                finding.warn("commands that scripts run are counted as if clients had sent them, which overstates the load");
            }
        }
    }

    /// The bytes that are left for each value once the framing of every command is taken off.
    fn value(&self, window: &Window, payload: Payload) -> Option<f64> {
        let gain = |name| window.gain(name).unwrap_or(0.0);
        let (mut carriers, mut framing) = (0.0, 0.0);
        for Command { name, calls, .. } in &self.commands {
            let carries = Payload::of(name) == payload;
            carriers += if carries { *calls } else { 0.0 };
            framing += calls
                * match payload {
                    Payload::Sent => {
                        "*3\r\n$3\r\n\r\n$16\r\n\r\n".len() + name.len() + KEY_BYTES as usize
                    }
                    _ if carries => 0,
                    _ => "+OK\r\n".len(),
                } as f64;
        }
        let (total, foreign) = if payload == Payload::Sent {
            (window.gain("total_net_input_bytes")?, 0.0)
        } else {
            let replicas = window.later.number("connected_slaves").unwrap_or(0.0);
            let replicated = window
                .gain("total_net_repl_output_bytes")
                .unwrap_or(replicas * gain("master_repl_offset"));
            let infos = window.gain_of(|dump| dump.part("cmdstat_info", "calls")).unwrap_or(0.0);
            (window.gain("total_net_output_bytes")? - replicated, infos * USUAL_INFO_BYTES)
        };
        // Where monitoring makes most of the traffic, what is left is noise.
        let is_clear = carriers > 0.0 && self.application_share > 0.5 && foreign < total / 2.0;
        let bulk = ((total - foreign - framing) / carriers).max(1.0);
        let header = "$\r\n\r\n".len() + (bulk as u64).to_string().len();
        is_clear.then(|| (bulk - header as f64).clamp(0.0, 1e8).round())
    }
}

/// Without commandstats: each key lookup is taken for a GET, and each other command for a SET.
fn from_lookups(window: &Window) -> Option<[Command; 2]> {
    let all = window.commands()?;
    let reads = (window.gain("keyspace_hits")? + window.gain("keyspace_misses")?).min(all);
    Some([("GET", reads), ("SET", all - reads)].map(|(name, calls)| Command {
        name: name.into(),
        calls,
        micros: None,
    }))
}

/// Commands for each read. A connection's close is a read too.
pub fn commands_per_read(window: &Window) -> Option<f64> {
    let closes = window.gain("total_connections_received").unwrap_or(0.0);
    let reads = window.gain("total_reads_processed")?;
    Some(window.commands()? / (reads - closes).max(reads / 2.0)).filter(|ratio| ratio.is_finite())
}

fn depth(window: &Window) -> Option<f64> {
    commands_per_read(window).map(|ratio| ratio.round().min(1e4))
}

/// The mean from commandstats, in the shape that latencystats shows where that has a tail.
fn exec(window: &Window, command: &Command, mean: f64, key: &str, settings: &mut Facts) {
    const P99_IN_SIGMAS: f64 = 2.326;
    let field = format!("latency_percentiles_usec_{}", command.name.to_lowercase());
    // Its resolution is a microsecond.
    let p50 = window.later.part(&field, "p50").filter(|p50| *p50 >= 2.0 && mean >= 1.0);
    let tail = p50.zip(window.later.part(&field, "p99")).map(|(p50, p99)| (p99 / p50).min(100.0));
    let (value, how): (Value, _) = match tail.filter(|tail| *tail >= 2.0) {
        Some(tail) => {
            let median = mean / libm::exp(libm::pow(libm::log(tail) / P99_IN_SIGMAS, 2.0) / 2.0);
            let shape = json!({ "median": micros(median), "p99": micros(median * tail) });
            (
                shape,
                format!(
                    "a mean of {} in commandstats, with the tail in latencystats",
                    micros(mean)
                ),
            )
        }
        None => (micros(mean).into(), "usec over calls".into()),
    };
    settings.derive(key, value, &how);
}
