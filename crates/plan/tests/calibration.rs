//! A fit to points that a known profile produced must predict other points of that profile.

use resplan_metrics::Figures;
use resplan_plan::calibration::calibrate;
use resplan_plan::validation::{Observation, accuracy, validate};
use resplan_scenario::{Cost, Params, Profile, Row, Scenario};

/// A host far from the typical one: dear system calls, cheap commands and no deep sleep.
fn truth() -> Profile {
    let mut profile = Profile::default();
    for costs in [&mut profile.client, &mut profile.server] {
        (costs.pass, costs.read, costs.write) = (Cost(2_000.0), Cost(6_000.0), Cost(15_000.0));
        (costs.command, costs.byte_read, costs.byte_written) = (Cost(80.0), Cost(0.5), Cost(0.5));
    }
    (profile.exec.read, profile.host.noise) = (Cost(150.0), 0.3);
    profile
}

fn observe(points: &[(u32, u32, u32)], results: &[&str]) -> Vec<Observation> {
    let observe = |&(callers, pipeline, value): &(u32, u32, u32)| {
        let text = format!(
            "duration = '300ms'\nclient.cores = 1\nworkload.callers = {callers}
             calls.main = {{ pipeline = {pipeline}, value = {value} }}"
        );
        let scenario = Scenario { profile: truth(), ..text.parse().unwrap() };
        let figures = Figures::of(&resplan_engine::run(&scenario));
        let results = results.iter().map(|path| (path.to_string(), figures.get(path).unwrap()));
        Observation { scenario, row: Row::new(Params::new(), results.collect()) }
    };
    points.iter().map(observe).collect()
}

#[test]
fn five_points_predict_others_and_say_what_they_left_open() {
    let results = ["throughput", "round_trip_us.mean", "client.cpu", "server.cpu"];
    let seen = [(1, 1, 32), (1, 200, 32), (50, 1, 32), (50, 200, 32), (20, 4, 8192)];
    let profile = calibrate(&observe(&seen, &results), |_| {}).profile;

    let mut unseen =
        observe(&[(1, 10, 32), (8, 1, 32), (8, 50, 32), (30, 8, 1024), (1, 1, 4096)], &results);
    unseen.iter_mut().for_each(|point| point.scenario.profile = profile.clone());
    let errors = accuracy(&validate(&unseen));
    assert!(errors["throughput"].median < 0.05 && errors["server.cpu"].median < 0.05, "{errors:?}");

    let is_open = |cost: &str| profile.undetermined.iter().any(|open| open == cost);
    assert!(is_open("tls.handshake") && is_open("proxy.write") && !is_open("client.write"));
    assert_eq!(
        (profile.covers["pipeline"], profile.covers["connections"]),
        ([1.0, 200.0], [1.0, 50.0])
    );
}

#[test]
fn one_throughput_alone_gives_a_profile_that_matches_it() {
    let mut seen = observe(&[(50, 1, 32)], &["throughput"]);
    let profile = calibrate(&seen, |_| {}).profile;
    seen[0].scenario.profile = Profile::parse("fitted", &profile.to_toml()).unwrap();
    assert!(accuracy(&validate(&seen))["throughput"].worst < 0.03);
}
