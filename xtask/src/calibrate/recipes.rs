//! Which measurements each profile is fitted to and judged on.

use std::path::PathBuf;

use anyhow::Result;
use resplan::validation::{Evidence, Set};
use resplan_plan::validation::{Observation, validate};
use resplan_scenario::{Profile, ProxyMode, ScenarioFile, Transport};

use crate::repo;

pub struct Recipe {
    pub name: &'static str,
    /// From the repository's root.
    pub profile: &'static str,
    /// In `scenarios/`; it gives the settings that the measurements leave out.
    scenario: Option<&'static str>,
    /// In `reports/measurements/`. The fit sees the rows whose note starts with "fitted".
    measured: &'static [&'static str],
    /// Published figures are too few to judge by; their own reports state their errors.
    pub is_judged: bool,
}

pub const RECIPES: &[Recipe] = &[
    Recipe {
        name: "Redis 7.0",
        profile: "crates/scenario/profiles/redis-7.0.toml",
        scenario: None,
        measured: &[
            "redis-7.0/fit.csv",
            "redis-7.0/held-out.csv",
            "redis-7.0/transports.csv",
            "redis-7.0/delayed-link.csv",
            "redis-7.0/proxy.csv",
        ],
        is_judged: true,
    },
    Recipe {
        name: "Redis 8",
        profile: "crates/scenario/profiles/redis-8.toml",
        scenario: None,
        measured: &[
            "redis-8/fit.csv",
            "redis-8/held-out.csv",
            "redis-8/transports.csv",
            "redis-8/delayed-link.csv",
            "redis-8/proxy.csv",
        ],
        is_judged: true,
    },
    Recipe {
        name: "Valkey 9",
        profile: "crates/scenario/profiles/valkey-9.toml",
        scenario: None,
        measured: &[
            "valkey-9/fit.csv",
            "valkey-9/held-out.csv",
            "valkey-9/transports.csv",
            "valkey-9/delayed-link.csv",
            "valkey-9/proxy.csv",
        ],
        is_judged: true,
    },
    Recipe {
        name: "Redis 7.0 under redis-benchmark",
        profile: "scenarios/profiles/redis-benchmark.toml",
        scenario: Some("calibration/redis-benchmark.toml"),
        measured: &[
            "redis-7.0-tcp.csv",
            "redis-7.0-unix.csv",
            "redis-7.0-twemproxy.csv",
            "redis-7.0-delayed-link.csv",
        ],
        is_judged: true,
    },
    Recipe {
        name: "Valkey 9 under redis-benchmark",
        profile: "scenarios/profiles/valkey-redis-benchmark.toml",
        scenario: Some("calibration/redis-benchmark.toml"),
        measured: &["valkey-9/redis-benchmark-get.csv"],
        is_judged: true,
    },
    Recipe {
        name: "Tencent Cloud's Redis and proxy",
        profile: "scenarios/profiles/tencent.toml",
        scenario: Some("sharing-tencent.toml"),
        measured: &["published-tencent.csv", "published-tencent-system-calls.csv"],
        is_judged: false,
    },
    Recipe {
        name: "Predixy and Redis 3.2",
        profile: "scenarios/profiles/predixy.toml",
        scenario: Some("proxy-hop-predixy.toml"),
        measured: &["published-predixy.csv"],
        is_judged: false,
    },
];

/// What lies between the client and the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    Unix,
    Tls,
    Delayed,
    SharedProxy,
    PrivateProxy,
}

impl Route {
    pub const ALL: [(Self, &str); 6] = [
        (Self::Direct, "loopback TCP"),
        (Self::Unix, "Unix socket"),
        (Self::Tls, "TLS"),
        (Self::Delayed, "delayed link"),
        (Self::SharedProxy, "shared proxy links"),
        (Self::PrivateProxy, "private proxy links"),
    ];

    fn of(seen: &Observation) -> Self {
        let network = &seen.scenario.services[0].network;
        match (seen.scenario.proxy.as_ref().map(|proxy| proxy.mode), network.transport) {
            (Some(ProxyMode::Shared), _) => Self::SharedProxy,
            (Some(ProxyMode::Private), _) => Self::PrivateProxy,
            _ if network.rtt.0 > 0 => Self::Delayed,
            (_, Transport::Unix) => Self::Unix,
            (_, Transport::Tls) => Self::Tls,
            (_, Transport::Tcp) => Self::Direct,
        }
    }
}

/// A recipe's measurements.
pub struct Data {
    pub fitted: Vec<Observation>,
    unseen: Vec<Observation>,
    pub sources: Vec<String>,
}

impl Recipe {
    pub fn load(&self) -> Result<Data> {
        // The scenario's own profile is the one that is about to be made.
        let sets = [format!("profile={}", resplan_scenario::DEFAULT_PROFILE)];
        let file = match self.scenario {
            Some(name) => ScenarioFile::load(&repo::root().join("scenarios").join(name), &sets)?,
            None => ScenarioFile::parse("", &sets)?,
        };
        let folder = repo::root().join("reports/measurements");
        let paths: Vec<PathBuf> = self.measured.iter().map(|name| folder.join(name)).collect();
        let Evidence { observations, sources } = Evidence::load(&file, &paths)?;
        let (fitted, unseen) =
            observations.into_iter().partition(|seen| seen.row.note.starts_with("fitted"));
        Ok(Data { fitted, unseen, sources })
    }

    pub fn description(&self, data: &Data) -> String {
        format!(
            "{}: fitted to {} rows of {}",
            self.name,
            data.fitted.len(),
            self.measured.join(", ")
        )
    }
}

impl Data {
    /// The points over one route that the fit never saw.
    pub fn judge(&self, name: String, profile: &Profile, route: Route) -> Set {
        let mut chosen: Vec<_> =
            self.unseen.iter().filter(|seen| Route::of(seen) == route).cloned().collect();
        chosen.iter_mut().for_each(|seen| seen.scenario.profile = profile.clone());
        Set { name, points: validate(&chosen) }
    }
}
