//! The costs that a fit may move, and what is known of each before any measurement.
//!
//! A cost's logarithm is normal around a typical value. Costs that share a family move together,
//! so a slow host makes dearer even the steps that no measurement saw.

use resplan_scenario::{Cost, Load, Profile, Scenario, Size, Transport};

use super::matrix::Matrix;

/// Each family, and the standard deviation that it adds to its members' logarithms.
const FAMILIES: [(&str, f64); 13] = [
    ("time", 0.6),
    ("kernel", 0.4),
    ("client", 0.2),
    ("server", 0.2),
    ("proxy", 0.4),
    ("pass", 0.5),
    ("read", 0.3),
    ("write", 0.3),
    ("byte", 0.4),
    ("exec", 0.4),
    ("deep", 0.8),
    ("deep_wake", 0.5),
    ("crowding", 0.6),
];

/// A cost's path in a profile, its typical value (times in nanoseconds), the standard deviation
/// that is its own, and its families.
const COSTS: &[(&str, f64, f64, &str)] = &[
    ("host.wake", 1000.0, 0.7, "time kernel"),
    ("host.switch", 2500.0, 0.6, "time kernel"),
    ("host.timer", 3000.0, 0.7, "time deep"),
    ("host.deep_after", 7000.0, 0.3, ""),
    ("host.deep_signal", 3000.0, 0.6, "time deep"),
    ("host.deep_delay", 7000.0, 0.8, "time deep"),
    ("host.cold", 0.3, 0.6, "deep"),
    ("host.noise", 0.3, 0.4, ""),
    ("host.pause_share", 0.03, 0.6, ""),
    ("host.pause", 80_000.0, 0.7, ""),
    ("host.crowded_at", 250.0, 0.25, ""),
    ("client.pass", 700.0, 0.4, "time kernel client pass"),
    ("client.read", 2500.0, 0.4, "time kernel client read"),
    ("client.write", 6500.0, 0.3, "time kernel client write"),
    ("client.command", 100.0, 0.9, "time client"),
    ("client.byte_read", 0.15, 0.5, "time client byte"),
    ("client.byte_written", 0.15, 0.4, "time client byte"),
    ("client.deep_wake", 8_000.0, 0.3, "time deep deep_wake"),
    ("client.connect", 40_000.0, 0.4, "time kernel client"),
    ("client.read_size", 16_384.0, 0.4, ""),
    ("client.read_growth", 4.0, 0.3, ""),
    ("client.crowding", 0.3, 0.5, "crowding"),
    ("server.pass", 1000.0, 0.4, "time kernel server pass"),
    ("server.read", 1500.0, 0.3, "time kernel server read"),
    ("server.write", 5000.0, 0.3, "time kernel server write"),
    ("server.command", 200.0, 0.3, "time server exec"),
    ("server.byte_read", 0.2, 0.5, "time server byte"),
    ("server.byte_written", 0.2, 0.5, "time server byte"),
    ("server.deep_wake", 10_000.0, 0.3, "time deep deep_wake"),
    ("server.connect", 25_000.0, 0.4, "time kernel server"),
    ("server.read_size", 20_474.0, 0.03, ""),
    ("server.read_growth", 2.2, 0.6, ""),
    ("server.crowding", 0.3, 0.5, "crowding"),
    ("exec.read", 120.0, 0.4, "time server exec"),
    ("exec.write", 220.0, 0.4, "time server exec"),
    ("exec.fetch", 400.0, 0.8, "time server"),
    ("exec.store", 600.0, 0.8, "time server"),
    ("exec.ramp", 100.0, 0.6, "time server exec"),
    ("exec.key", 100.0, 0.4, "time server exec"),
    ("exec.handoff", 150.0, 0.5, "time server"),
    ("proxy.pass", 1000.0, 0.4, "time kernel proxy pass"),
    ("proxy.read", 1500.0, 0.3, "time kernel proxy read"),
    ("proxy.write", 5000.0, 0.3, "time kernel proxy write"),
    ("proxy.command", 300.0, 1.2, "time proxy"),
    ("proxy.byte_read", 0.2, 0.5, "time proxy byte"),
    ("proxy.byte_written", 0.2, 0.5, "time proxy byte"),
    ("proxy.deep_wake", 9_000.0, 0.3, "time deep deep_wake"),
    ("proxy.connect", 30_000.0, 0.4, "time kernel proxy"),
    ("proxy.read_size", 65_536.0, 0.7, ""),
    ("proxy.read_growth", 2.0, 0.3, ""),
    ("proxy.crowding", 0.3, 0.5, "crowding"),
    ("unix.write_saving", 0.35, 0.5, ""),
    ("unix.read_saving", 0.1, 0.8, ""),
    ("tls.record", 1500.0, 0.7, "time"),
    ("tls.byte", 0.4, 0.7, "time"),
    ("tls.handshake", 700_000.0, 0.7, "time"),
];
/// For each other command that was measured.
const COMMAND: (f64, f64, &str) = (200.0, 1.2, "time server exec");
/// Their costs are `exec.read` and `exec.write`, which also stand for commands that were not seen.
const TYPICAL_COMMANDS: [&str; 3] = ["GET", "SET", "MGET"];

pub(super) struct Knob {
    pub path: String,
    typical: f64,
    own_spread: f64,
    families: &'static str,
}

/// A position is, for each knob, the logarithm of its value over its typical one.
pub(super) struct Knobs(pub Vec<Knob>);

impl Knobs {
    pub fn for_scenarios<'a>(scenarios: impl Iterator<Item = &'a Scenario>) -> Self {
        let mut commands: Vec<String> = scenarios
            .flat_map(calls)
            .filter(|call| call.exec.is_none() && !TYPICAL_COMMANDS.contains(&&*call.command))
            .map(|call| format!("commands.{}", call.command))
            .collect();
        commands.sort();
        commands.dedup();
        let (typical, own_spread, families) = COMMAND;
        let commands = commands.iter().map(|path| (path.as_str(), typical, own_spread, families));
        let knob = |(path, typical, own_spread, families): (&str, _, _, _)| Knob {
            path: path.into(),
            typical,
            own_spread,
            families,
        };
        Self(COSTS.iter().copied().chain(commands).map(knob).collect())
    }

    pub fn covariance(&self) -> Matrix {
        let between = |a: &Knob, b: &Knob| {
            let shared = FAMILIES.iter().filter(|(family, _)| a.is_in(family) && b.is_in(family));
            let own = (a.path == b.path).then_some(a.own_spread);
            shared.map(|(_, spread)| *spread).chain(own).map(|spread| spread * spread).sum()
        };
        self.0.iter().map(|a| self.0.iter().map(|b| between(a, b)).collect()).collect()
    }

    pub fn profile(&self, position: &[f64]) -> Profile {
        let mut profile = Profile::default();
        for (knob, offset) in self.0.iter().zip(position) {
            set(&mut profile, &knob.path, knob.typical * libm::exp(*offset));
        }
        profile
    }
}

impl Knob {
    fn is_in(&self, family: &str) -> bool {
        self.families.split(' ').any(|own| own == family)
    }

    /// Whether it prices something that a direct TCP connection does without.
    pub fn is_add_on(&self) -> bool {
        ["proxy.", "unix.", "tls.", "exec.handoff", "host.switch"]
            .iter()
            .any(|start| self.path.starts_with(start))
    }

    /// False only if the scenario's results cannot depend on it.
    pub fn matters_to(&self, scenario: &Scenario) -> bool {
        let uses = |transport| {
            scenario.services.values().any(|service| service.network.transport == transport)
        };
        let churns = !scenario.events.is_empty()
            || scenario.services.values().any(|service| {
                let pool = &service.client.pool;
                pool.max_idle.is_some() || pool.max_lifetime.is_some()
            });
        match self.path.split_once('.').unwrap_or_default() {
            ("proxy", _) if scenario.proxy.is_none() => false,
            ("tls", _) if !uses(Transport::Tls) => false,
            ("unix", _) => uses(Transport::Unix),
            (_, "connect" | "handshake") => churns,
            ("host", "switch") => scenario.proxy.as_ref().is_some_and(|proxy| proxy.shares_core),
            ("host", "timer") => scenario.services.values().any(|service| {
                matches!(service.workload.load, Load::Rate(_)) || service.workload.think.0 > 0
            }),
            ("exec", "key") => calls(scenario).any(|call| call.keys > 1),
            ("exec", "handoff") => scenario.server.io_threads > 1,
            ("commands", name) => calls(scenario).any(|call| call.command == name),
            _ => true,
        }
    }
}

fn calls(scenario: &Scenario) -> impl Iterator<Item = &resplan_scenario::Call> {
    scenario.services.values().flat_map(|service| service.calls.values())
}

/// Keeps each value within what a profile may hold.
fn set(profile: &mut Profile, path: &str, value: f64) {
    let (table, name) = path.split_once('.').unwrap_or_default();
    let Profile { host, exec, unix, tls, .. } = profile;
    let costs = match table {
        "client" => &mut profile.client,
        "proxy" => &mut profile.proxy,
        _ => &mut profile.server,
    };
    let time = Cost(value.min(if name.starts_with("byte") { 1e5 } else { 1e9 }));
    match (table, name) {
        ("commands", _) => _ = profile.commands.insert(name.into(), time),
        ("host", "wake") => host.wake = time,
        ("host", "switch") => host.switch = time,
        ("host", "timer") => host.timer = time,
        ("host", "deep_after") => host.deep_after = time,
        ("host", "deep_signal") => host.deep_signal = time,
        ("host", "deep_delay") => host.deep_delay = time,
        ("host", "cold") => host.cold = value.min(10.0),
        ("host", "noise") => host.noise = value.min(1.0),
        ("host", "pause_share") => host.pause_share = value.min(0.5),
        ("host", "pause") => host.pause = time,
        ("host", "crowded_at") => host.crowded_at = value.min(1e6),
        ("exec", "fetch") => exec.fetch = time,
        ("exec", "store") => exec.store = time,
        ("exec", "ramp") => exec.ramp = time,
        ("exec", "read") => exec.read = time,
        ("exec", "write") => exec.write = time,
        ("exec", "key") => exec.key = time,
        ("exec", "handoff") => exec.handoff = time,
        ("unix", "write_saving") => unix.write_saving = value.min(0.95),
        ("unix", "read_saving") => unix.read_saving = value.min(0.95),
        ("tls", "record") => tls.record = time,
        ("tls", "byte") => tls.byte = time,
        ("tls", "handshake") => tls.handshake = time,
        (_, "pass") => costs.pass = time,
        (_, "read") => costs.read = time,
        (_, "write") => costs.write = time,
        (_, "command") => costs.command = time,
        (_, "byte_read") => costs.byte_read = time,
        (_, "byte_written") => costs.byte_written = time,
        (_, "deep_wake") => costs.deep_wake = time,
        (_, "connect") => costs.connect = time,
        (_, "read_size") => costs.read_size = Some(Size(value.clamp(1024.0, 1e8) as u64)),
        (_, "read_growth") => costs.read_growth = value.min(100.0),
        (_, "crowding") => costs.crowding = value.min(100.0),
        _ => unreachable!("{path} is not in the table of costs"),
    }
}
