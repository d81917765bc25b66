//! Zero, negative, NaN and huge values for every key: each is refused with its place, or else runs.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use resplan_scenario::{EventKind, Load, Scenario, ScenarioFile, Time, schema};

const VALUES: [&str; 30] = [
    "0",
    "-1",
    "1",
    "0.999999",
    "1e-300",
    "3000",
    "4294967295",
    "1e12",
    "9223372036854775807",
    "1e300",
    "nan",
    "inf",
    "-inf",
    "0s",
    "-1s",
    "1ns",
    "100us",
    "59s",
    "1h",
    "720h",
    "1e30s",
    "512MiB",
    "1kbps",
    "1e9Gbps",
    "''",
    "true",
    "[]",
    "{}",
    "none",
    "{ median = 1, p99 = '512MiB' }",
];

const COMMON: &str = "duration = '20ms'\nwarmup = '2ms'\nnetwork.rtt = '200us'\n";
const DEPLOYMENTS: [&str; 3] = [
    "workload.rate = 5000\nclient = { timeout = '3ms', retries = 2, pool.max = 4 }",
    "workload.callers = 2\nproxy.instances = 2\nserver.shards = 2\ncalls.x.pipeline = 2",
    "workload.rate = 5000\nclient = { library = 'lettuce', cores = 1 }\nserver.io_threads = 2",
];
const EVENTS: [&str; 12] = [
    "kind = 'surge', factor = 2",
    "kind = 'ramp', factor = 2",
    "kind = 'stall'",
    "kind = 'slow_command'",
    "kind = 'crash'",
    "kind = 'reshard'",
    "kind = 'blackhole'",
    "kind = 'slow_link', rtt = '1ms'",
    "kind = 'drop_idle'",
    "kind = 'client_pause'",
    "kind = 'restart'",
    "kind = 'proxies', instances = 1",
];

/// Every key once: services, sweeps and cases only repeat those of the top level.
fn keys() -> Vec<String> {
    let repeats =
        |key: &str| ["services.", "sweep.", "cases."].iter().any(|it| key.starts_with(it));
    let keys = schema::keys().iter().filter(|key| !repeats(key));
    keys.map(|key| key.replace('*', "x")).collect()
}

fn with_event(event: &str) -> String {
    let deployment = format!("{}\nproxy.instances = 2\nserver.shards = 2", DEPLOYMENTS[0]);
    format!("{deployment}\nevents.x = {{ at = '5ms', for = '5ms', {event} }}")
}

/// Keeps a legal but large load from making the test slow.
fn brief(mut scenario: Scenario) -> Scenario {
    scenario.warmup = scenario.warmup.min(Time::millis(2));
    scenario.duration = scenario.duration.min(Time::millis(20));
    scenario.events.retain(|_, event| event.at < scenario.duration);
    for event in scenario.events.values_mut() {
        if let EventKind::Surge { factor } | EventKind::Ramp { factor } = &mut event.kind {
            *factor = factor.min(100.0);
        }
    }
    for service in scenario.services.values_mut() {
        if let Load::Rate(rate) = &mut service.workload.load {
            *rate = rate.min(1e6);
        }
    }
    scenario
}

/// Whether the settings were accepted.
fn refused_or_run(deployment: &str, sets: &[String]) -> bool {
    let loaded =
        ScenarioFile::parse(&format!("{COMMON}{deployment}"), sets).and_then(|file| file.base());
    let scenario = match loaded {
        Ok(scenario) => brief(scenario),
        Err(error) => {
            assert!(error.to_string().contains("-->"), "{sets:?} gave no place: {error}");
            return false;
        }
    };
    let calls = std::panic::catch_unwind(|| resplan_engine::run(&scenario).calls);
    let calls = calls.unwrap_or_else(|_| panic!("{sets:?} on {deployment}"));
    let ended = calls.counts.succeeded + calls.errors.total() + calls.unfinished;
    assert_eq!(calls.counts.carried_in + calls.counts.started, ended, "{sets:?} on {deployment}");
    for figure in [calls.throughput, calls.error_rate, calls.latency_us.mean, calls.pool.formula] {
        assert!(figure.is_finite() && figure >= 0.0, "{sets:?} on {deployment} gave {figure}");
    }
    true
}

#[test]
fn each_extreme_value_of_each_key_is_refused_or_runs() {
    let mut accepted = 0;
    for key in keys() {
        let deployments = match key.starts_with("events.") {
            true => EVENTS.map(with_event).to_vec(),
            false => DEPLOYMENTS.map(String::from).to_vec(),
        };
        for (deployment, value) in deployments.iter().flat_map(|it| VALUES.map(|value| (it, value)))
        {
            accepted += usize::from(refused_or_run(deployment, &[format!("{key}={value}")]));
        }
    }
    assert!(accepted > 1_000, "only {accepted} ran");
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn extremes_that_are_each_legal_are_refused_or_run_together(
        deployment in select(DEPLOYMENTS.map(String::from).into_iter().chain(EVENTS.map(with_event)).collect::<Vec<_>>()),
        settings in prop::collection::vec((select(keys()), select(&VALUES[..])), 16),
    ) {
        let text = format!("{COMMON}{deployment}");
        let is_legal = |set: &String| ScenarioFile::parse(&text, std::slice::from_ref(set)).and_then(|file| file.base()).is_ok();
        let sets = settings.iter().map(|(key, value)| format!("{key}={value}"));
        refused_or_run(&deployment, &sets.filter(is_legal).collect::<Vec<_>>());
    }
}
