//! The turmoil engine on its own: against theory, against itself, and at its limits.

use resplan_netsim::{Refusal, run, shortened};
use resplan_scenario::{Scenario, Time};

fn scenario(text: &str) -> Scenario {
    text.parse().unwrap()
}

#[test]
fn a_pipeline_takes_one_round_trip_plus_its_commands_exactly() {
    let point = run(&scenario(
        "profile = 'ideal'\nworkload.callers = 1\nnetwork.rtt = '5ms'\n\
         calls.main = { pipeline = 10, exec = '100.1us' }",
    ))
    .unwrap();
    assert!((point.calls.latency_us.mean - 6001.0).abs() < 1e-6, "{:?}", point.calls.latency_us);
    let split = point.calls.time_us;
    assert_eq!((split.network, split.execution, split.server_queue), (5000.0, 1001.0, 0.0));
}

#[test]
fn the_seed_alone_decides_the_result() {
    let mut scenario = scenario(
        "duration = '100ms'\nwarmup = '10ms'\nworkload.rate = 20000\nserver.shards = 2\n\
         client = { instances = 3, timeout = '5ms', retries = 1 }\nproxy.instances = 2\n\
         network = { rtt = '200us', jitter = '50us' }\n\
         calls.get = { value = { exponential = 500 }, share = 9 }\n\
         calls.move = { command = 'SET', pipeline = 2, transaction = true }\n\
         events.it = { kind = 'crash', at = '30ms', for = '10ms' }",
    );
    let first = run(&scenario).unwrap();
    let again = std::thread::scope(|scope| scope.spawn(|| run(&scenario)).join()).unwrap();
    assert_eq!(again.as_ref(), Ok(&first));
    let calls = &first.calls;
    assert!(calls.errors.connection > 0);
    assert_eq!(
        calls.counts.carried_in + calls.counts.started,
        calls.counts.succeeded + calls.errors.total() + calls.unfinished
    );
    scenario.seed += 1;
    assert_ne!(run(&scenario), Ok(first));
}

#[test]
fn a_server_drops_idle_clients_and_those_that_it_owes_too_much() {
    let idle = run(&scenario(
        "duration = '20s'\nworkload = { callers = 1, think = '3s' }\nserver.idle_timeout = '1s'",
    ));
    assert!(idle.unwrap().calls.counts.dials >= 5);
    let flooded = run(&scenario(
        "duration = '50ms'\nworkload.callers = 1\nserver.output_buffer_limit = '50KiB'\n\
         calls.main = { value = '10KiB', pipeline = 10 }",
    ))
    .unwrap();
    assert_eq!(flooded.calls.counts.succeeded, 0);
    assert!(flooded.server.output_buffer_disconnects >= 40);
}

#[test]
fn what_is_too_large_is_refused() {
    let refusal = |text| run(&scenario(text)).unwrap_err();
    assert_eq!(refusal("workload.rate = 100\nclient.instances = 3000"), Refusal::Processes(3001));
    assert_eq!(refusal("workload.callers = 30000"), Refusal::Connections);
    assert_eq!(
        refusal("workload.callers = 1\ncalls.main = { value = '100MiB', pipeline = 11 }"),
        Refusal::Memory
    );
    for load in ["rate = 100000", "callers = 50"] {
        let text = format!("duration = '3600s'\nworkload.{load}");
        let Refusal::Length { longest_s } = run(&scenario(&text)).unwrap_err() else {
            panic!("{load} is refused for another reason")
        };
        assert!((50.0..1000.0).contains(&longest_s), "{longest_s}");
    }
}

#[test]
fn a_short_window_keeps_enough_calls_and_any_events() {
    let shorten = |text| {
        let whole = scenario(text);
        shortened(&whole, &resplan_engine::run(&whole))
    };
    let calls = resplan_engine::run(&shorten("workload.callers = 50")).calls.counts.succeeded;
    assert!((20_000..40_000).contains(&calls), "{calls}");
    assert_eq!(shorten("workload.callers = 1\nnetwork.rtt = '5ms'").duration, Time::secs(2));
    let stalled = "workload.callers = 50\nevents.it = { kind = 'stall', at = '1s', for = '1ms' }";
    assert_eq!(shorten(stalled), scenario(stalled));
}
