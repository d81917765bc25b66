//! One scenario from all the findings, with what none of them records assumed.

use resplan_scenario::{
    Call, Distribution, Error, Load, MAIN, Result, Scenario, ScenarioFile, Service, Time,
    parse_value,
};

use super::scenario::plain;
use super::{Basis, Fact, Facts, Finding, Kind, Missing};

pub const USUAL_RTT: &str = "500us";
const RATE: &str = "workload.rate";
const CALLERS: &str = "workload.callers";
const USUAL_RATE: u32 = 1_000;
/// The cheapest pool for exactly the load runs over 90% full, and fails on a slightly longer trip.
const MARGIN: f64 = 1.25;
/// Enough for a steady p99, and few enough for a quick plan.
const CALLS_IN_A_RUN: f64 = 100_000.0;

/// The keys of `--set`.
pub fn given(sets: &[String]) -> Result<Facts> {
    let mut given = Facts::default();
    for setting in sets {
        let (key, value) = setting.split_once('=').ok_or_else(|| {
            Error::new(format!("`--set {setting}` is not KEY=VALUE"))
                .help("write it like --set network.rtt=1ms")
        })?;
        given.add(key.trim(), parse_value(value), Basis::Given, "--set");
    }
    Ok(given)
}

/// Sets the load, unless it is too light to be the one to plan for.
pub fn set_rate(finding: &mut Finding, rate: f64, how: &str) {
    if rate >= 1.0 {
        finding.settings.derive(RATE, rate, how);
    } else {
        finding.warn("it shows less than one command a second, which is no load to plan for");
    }
}

impl Facts {
    /// Replaces what `key` contradicts. An assumption replaces only another.
    fn lay(&mut self, key: &str, fact: &Fact) {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
        };
        let is_load = |key: &str| [RATE, CALLERS].contains(&key);
        if fact.basis == Basis::Assumed
            && self.0.get(key).is_some_and(|own| own.basis != Basis::Assumed)
        {
            return;
        }
        self.0.retain(|own, _| {
            own == key
                || !(is_within(own, key) || is_within(key, own) || is_load(own) && is_load(key))
        });
        self.0.insert(key.into(), fact.clone());
        self.0.retain(|_, fact| fact.value != "default");
    }

    fn lay_all(&mut self, other: &Self) {
        other.0.iter().for_each(|(key, fact)| self.lay(key, fact));
    }

    fn resolve(&self, sets: &[String]) -> Result<Scenario> {
        ScenarioFile::parse(&plain(self), sets)?.base()
    }
}

pub fn merge(sources: &[Finding], given: Facts, sets: &[String]) -> Result<Facts> {
    let of =
        |kinds: &'static [Kind]| sources.iter().filter(move |source| kinds.contains(&source.kind));
    let mut settings = Facts::default();
    settings.assume(RATE, USUAL_RATE, "no file shows the load");
    settings.assume("client.instances", 1, "CLIENT LIST shows them");
    settings.assume(
        "network.rtt",
        USUAL_RTT,
        "two hosts in one zone; redis-cli --latency measures it",
    );
    // A benchmark describes the scenario only when nothing shows the real load.
    let benchmark = of(&[Kind::RedisBenchmark, Kind::Memtier])
        .next()
        .filter(|_| of(&[Kind::Info]).next().is_none());
    if let Some(benchmark) = benchmark {
        settings = benchmark.settings.clone();
    }
    for source in of(&[Kind::Info]).chain(of(&[Kind::ClientList, Kind::Ping])) {
        settings.lay_all(&source.settings);
    }
    let peak = |source: &&Finding| source.settings.number(RATE).unwrap_or(0.0) as u64;
    if let Some(series) = of(&[Kind::TimeSeries]).max_by_key(peak) {
        settings.lay_all(&series.settings);
    }
    if !settings
        .0
        .keys()
        .chain(given.0.keys())
        .any(|key| key.starts_with("calls.") && key.ends_with(".command"))
    {
        settings.assume("calls.main.command", "GET", "INFO ALL shows the commands");
        settings.assume("calls.main.value", 32, "INFO ALL shows the sizes");
    }
    check_calls(&given, &settings)?;
    // Checked before they are mixed in, so that an error points at the flag.
    let mut scenario = settings.resolve(sets)?;
    if let Some(slowlog) = of(&[Kind::Slowlog]).next_back() {
        add_slow_calls(&slowlog.settings, &scenario, &mut settings);
        scenario = settings.resolve(sets)?;
    }
    if let Some(service) = scenario.services.get(MAIN) {
        let runs = benchmark.iter().flat_map(|source| &source.runs);
        let measured =
            runs.filter_map(|run| run.results.number("round_trip_us.p99")).fold(0.0, f64::max);
        settings.assume(
            "slo.p99",
            easy_objective(service, measured / 1e6).to_string(),
            "the objective is yours to choose",
        );
        settings.assume("plan.growth", MARGIN, "room for a higher peak, and for the model's error");
        settings.derive(
            "duration",
            window(service).to_string(),
            "about 100,000 calls, within 1 to 10 s",
        );
    }
    settings.lay_all(&given);
    settings.resolve(&[])?;
    Ok(settings)
}

/// A key of a call that does not exist would add a GET to the mix.
fn check_calls(given: &Facts, settings: &Facts) -> Result<()> {
    let known: Vec<_> = settings
        .0
        .keys()
        .chain(given.0.keys())
        .filter_map(|key| key.strip_suffix(".command"))
        .collect();
    let is_stray = |key: &&String| {
        let table = key.match_indices('.').nth(1).map(|(end, _)| &key[..end]);
        key.starts_with("calls.") && table.is_some_and(|table| !known.contains(&table))
    };
    given.0.keys().find(is_stray).map_or(Ok(()), |key| {
        Err(Error::new(format!("`--set {key}` names a call that the files do not show"))
            .help(format!("use one of {}, or set its `command` too", known.join(", "))))
    })
}

/// Turns the slow log's calls a second into shares of the mix.
fn add_slow_calls(slow: &Facts, scenario: &Scenario, settings: &mut Facts) {
    let Some(service) = scenario.services.get(MAIN) else { return };
    let Some(calls_a_second) = calls_a_second(service) else { return };
    let shares: f64 = service.calls.values().map(|call| call.share).sum();
    for (key, fact) in &slow.0 {
        let command =
            key.rsplit_once('.').and_then(|(table, _)| slow.get(&format!("{table}.command")));
        // commandstats has already put a command that is always slow into the mix.
        let is_counted = |call: &Call| {
            command.is_some_and(|name| *name == call.command) && slowest(call) >= 1e-3
        };
        match fact.value.as_f64() {
            _ if service.calls.values().any(is_counted) => {}
            Some(rate) => settings.derive(key, shares * rate / calls_a_second, &fact.how),
            None => settings.lay(key, fact),
        }
    }
}

fn calls_a_second(service: &Service) -> Option<f64> {
    let Load::Rate(commands) = service.workload.load else { return None };
    let weighted = |of: fn(&Call) -> f64| {
        service.calls.values().map(|call| call.share * of(call)).sum::<f64>()
    };
    Some(commands * weighted(|_| 1.0) / weighted(|call| call.pipeline.into()))
}

/// The seconds for which one of these calls may hold the server.
fn slowest(call: &Call) -> f64 {
    f64::from(call.pipeline)
        * call.exec.as_ref().map_or(0.0, |exec: &Distribution<Time>| exec.ends().1.as_secs())
}

/// A round p99 that a deployment in good health meets with room to spare.
fn easy_objective(service: &Service, measured_p99: f64) -> Time {
    let commands = |call: &Call| f64::from(call.pipeline) * f64::from(call.keys);
    let work =
        |call: &Call| slowest(call) + commands(call) * (1e-6 + call.value.ends().1.0 as f64 * 1e-9);
    let work = service.calls.values().map(work).fold(0.0, f64::max);
    let queue = match service.workload.load {
        Load::Callers(callers) => f64::from(callers) * (work + 30e-6),
        Load::Rate(_) => 2.0 * work,
    };
    let needed = 2.0 * measured_p99.max(service.network.rtt.as_secs() + queue);
    let round =
        (0..8).flat_map(|power| [5, 10, 20].map(|millis| Time::millis(millis * 10_u64.pow(power))));
    round.into_iter().find(|time| time.as_secs() >= needed).unwrap_or(Time::secs(3_600))
}

fn window(service: &Service) -> Time {
    Time::secs(
        calls_a_second(service).map_or(1.0, |rate| (CALLS_IN_A_RUN / rate).round().clamp(1.0, 10.0))
            as u64,
    )
}

pub fn missing(sources: &[Finding], settings: &Facts) -> Vec<Missing> {
    let assumed = settings.0.iter().filter(|(_, fact)| fact.basis == Basis::Assumed);
    let mut missing: Vec<_> = assumed
        .map(|(key, fact)| Missing {
            what: key.clone(),
            flag: format!("--set {key}={}", fact.written()),
        })
        .collect();
    let is_benchmark =
        |source: &Finding| matches!(source.kind, Kind::RedisBenchmark | Kind::Memtier);
    if settings.get("client.library").is_none() && !sources.iter().all(is_benchmark) {
        missing.push(Missing {
            what: "client.library".into(),
            flag: "--set client.library=jedis".into(),
        });
    }
    let is_given = |missing: &&Missing| {
        let key = missing.flag.strip_prefix("--set ").and_then(|rest| rest.split_once('='));
        key.and_then(|(key, _)| settings.0.get(key)).is_some_and(|fact| fact.basis == Basis::Given)
    };
    missing.extend(
        sources.iter().flat_map(|source| &source.missing).filter(|it| !is_given(it)).cloned(),
    );
    missing
}
