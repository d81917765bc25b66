//! The price of each step that a process takes.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Cost, Size};

/// The default is `ideal`: every cost is zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    /// The built-in name, or the file's name without its folder. Not stored in the file.
    #[serde(skip)]
    pub name: String,
    /// What was measured, and where.
    pub description: String,
    pub host: Host,
    pub client: Costs,
    pub proxy: Costs,
    pub server: Costs,
    /// Server time for one command, by its name, where that differs from `exec`.
    pub commands: IndexMap<String, Cost>,
    pub exec: Exec,
    pub unix: Unix,
    pub tls: Tls,
    /// The lowest and highest value of each quantity that the fit saw.
    pub covers: IndexMap<String, [f64; 2]>,
    /// Costs that the measurements could not determine, which keep their starting values.
    pub undetermined: Vec<String>,
}

/// What one kind of process pays for its steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Costs {
    /// One turn of the event loop.
    pub pass: Cost,
    /// One read, before its bytes.
    pub read: Cost,
    /// One write, before its bytes.
    pub write: Cost,
    /// Parsing or encoding one command and its reply.
    pub command: Cost,
    pub byte_read: Cost,
    pub byte_written: Cost,
    /// Waking from a deep sleep, beyond `host.wake`.
    pub deep_wake: Cost,
    /// Opening or accepting a connection.
    pub connect: Cost,
    /// The most that one read takes. Unset: 16 KiB.
    pub read_size: Option<Size>,
    /// How many large commands or replies one read takes, once its buffer has grown. At least 1.
    pub read_growth: f64,
    /// The share by which steps slow down when very many connections crowd the caches.
    pub crowding: f64,
}

/// Running a command on the server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exec {
    pub read: Cost,
    pub write: Cost,
    /// What each of the first 16 commands of a read costs beyond the others.
    pub ramp: Cost,
    /// Each key after the first.
    pub key: Cost,
    /// Fetching and storing a large value, its bytes aside. One of 512 bytes costs half as much.
    pub fetch: Cost,
    pub store: Cost,
    /// What the main thread pays to hand a read or a write to an I/O thread.
    pub handoff: Cost,
}

/// How the machine sleeps, wakes and wavers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    /// CPU time to wake from any sleep.
    pub wake: Cost,
    /// Taking a shared core over from the other process, with the caches that it left.
    pub switch: Cost,
    /// What a client on one core pays for a timer: setting it, and its interrupt.
    pub timer: Cost,
    /// The idle time after which half of all sleeps are deep.
    pub deep_after: Cost,
    /// CPU time that a sender on the same host pays to end a deep sleep.
    pub deep_signal: Cost,
    /// The delay, which is nobody's CPU time, before a deep sleeper runs.
    pub deep_delay: Cost,
    /// The share by which the first pass after a deep sleep is slower, as the caches are cold.
    pub cold: f64,
    /// The standard deviation of each step's cost, as a share of it.
    pub noise: f64,
    /// The share of busy time that goes to rare pauses.
    pub pause_share: f64,
    /// The mean length of a pause.
    pub pause: Cost,
    /// The number of connections at which `crowding` has half of its effect.
    pub crowded_at: f64,
}

/// How a Unix socket differs from TCP.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Unix {
    /// The share of a write's cost that it saves.
    pub write_saving: f64,
    /// The share of a read's cost that it saves.
    pub read_saving: f64,
}

/// What TLS adds to TCP, at each end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tls {
    /// For each read or write.
    pub record: Cost,
    pub byte: Cost,
    pub handshake: Cost,
}
