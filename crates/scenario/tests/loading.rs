//! What a scenario file resolves to.

use resplan_scenario::*;
use serde_json::json;

fn file(text: &str, sets: &[&str]) -> ScenarioFile {
    ScenarioFile::parse(text, &sets.iter().map(|set| set.to_string()).collect::<Vec<_>>()).unwrap()
}

fn service(sets: &[&str]) -> Service {
    file("workload.rate = 1000", sets).base().unwrap().services[MAIN].clone()
}

#[test]
fn only_a_load_is_required() {
    let scenario: Scenario = "[workload]\ncallers = 50".parse().unwrap();
    assert_eq!(
        (scenario.seed, scenario.duration, scenario.warmup),
        (1, Time::secs(2), Time::millis(200))
    );
    assert_eq!(
        (scenario.profile.name.as_str(), scenario.proxy, scenario.server.shards),
        (DEFAULT_PROFILE, None, 1)
    );
    let main = &scenario.services[MAIN];
    assert_eq!((main.workload.load, main.safety_factor), (Load::Callers(50), 2.0));
    assert_eq!(
        (main.calls[MAIN].command.as_str(), &main.calls[MAIN].value),
        ("GET", &Distribution::Fixed(Size(32)))
    );
    assert_eq!(main.client, Client::default());
    assert_eq!(service(&["client.instances=1"]).client, Client::default());
}

#[test]
fn quantities_are_read_as_people_type_them() {
    for (typed, nanoseconds) in [
        ("1.5ms", 1_500_000),
        ("500 us", 500_000),
        ("500\u{b5}s", 500_000),
        ("500\u{3bc}s", 500_000),
        ("2 Seconds", 2_000_000_000),
        ("1e3us", 1_000_000),
        ("0.5m 15s", 45_000_000_000),
        ("none", 0),
    ] {
        assert_eq!(
            service(&[&format!("network.rtt={typed}")]).network.rtt,
            Time(nanoseconds),
            "{typed}"
        );
    }
    for (typed, bytes) in
        [("16KiB", 16_384), ("1.5 MB", 1_500_000), ("100", 100), ("64 bytes", 64), ("2k", 2_000)]
    {
        assert_eq!(
            service(&[&format!("calls.a.value={typed}")]).calls["a"].value,
            Distribution::Fixed(Size(bytes))
        );
    }
    for (typed, rate) in [("1Gbps", 125e6), ("100 Mbit/s", 12.5e6), ("10MB/s", 1e7), ("8mbps", 1e6)]
    {
        assert_eq!(
            service(&[&format!("network.bandwidth={typed}")]).network.bandwidth,
            Some(Bandwidth(rate))
        );
    }
    let main = service(&[
        "workload.rate=1.1k",
        "slo.error_rate=0.1%",
        "calls.a.command=set",
        "client.pool.order=FIFO",
        "client.pool.max=1e3",
    ]);
    assert_eq!((main.workload.load, main.slo.unwrap().error_rate), (Load::Rate(1_100.0), 0.001));
    assert_eq!(
        (main.calls["a"].command.as_str(), main.client.pool.order, main.client.pool.max),
        ("SET", Order::Fifo, Some(1_000))
    );
}

#[test]
fn distributions_take_each_form() {
    let exec =
        |typed: &str| service(&[&format!("calls.a.exec={typed}")]).calls["a"].exec.clone().unwrap();
    let (low, high) = (Time::micros(2), Time::micros(9));
    assert_eq!(exec("{ exponential = '2us' }"), Distribution::Exponential(low));
    assert_eq!(exec("{ uniform = ['2us', '9us'] }"), Distribution::Uniform(low, high));
    assert_eq!(
        exec("{ median = '2us', p99 = '9us' }"),
        Distribution::LogNormal { median: low, p99: high }
    );
}

const SWEPT: &str = r#"
    client.timeout = "1s"
    [sweep]
    "workload.callers" = [1, 2]
    network.rtt = ["1ms", "2ms", "3ms"]
    [cases.before]
    [cases.after]
    label = "No timeout"
    client.timeout = "none"
    "client.pool.max" = 4
"#;

#[test]
fn a_sweep_is_every_combination_with_the_cases_last() {
    let file = file(SWEPT, &[]);
    let points = file.points().unwrap();
    assert_eq!(points.len(), 12);
    assert_eq!(
        json!(points[3].params).to_string(),
        r#"{"workload.callers":1,"network.rtt":"2ms","case":"after"}"#
    );
    let (before, after) = (&points[2].scenario.services[MAIN], &points[3].scenario.services[MAIN]);
    assert_eq!((before.client.timeout, before.client.pool.max), (Some(Time::secs(1)), None));
    assert_eq!(
        (after.client.timeout, after.client.pool.max, after.network.rtt),
        (None, Some(4), Time::millis(2))
    );
    assert_eq!((file.case_label("after"), file.case_label("before")), ("No timeout", "before"));
}

#[test]
fn set_reproduces_any_point_and_takes_its_key_out_of_the_sweep() {
    let alone =
        file(SWEPT, &["workload.callers=1", "network.rtt=2ms", "case=after"]).points().unwrap();
    assert_eq!((alone.len(), alone[0].params.len()), (1, 0));
    assert_eq!(alone[0].scenario, file(SWEPT, &[]).points().unwrap()[3].scenario);
    let points = file(SWEPT, &["client.pool.max=9"]).points().unwrap();
    assert!(points.iter().all(|point| point.scenario.services[MAIN].client.pool.max == Some(9)));
}

#[test]
fn one_kind_of_load_displaces_the_other() {
    assert_eq!(service(&["workload.callers=5"]).workload.load, Load::Callers(5));
    let swept = file(SWEPT, &["workload.rate=9"]);
    assert!(!swept.axes().contains_key("workload.callers"));
    let closed = file("workload = { callers = 5, think = '1ms' }", &[]);
    assert_eq!(
        closed.resolve([("workload.rate", 9)]).unwrap().services[MAIN].workload.load,
        Load::Rate(9.0)
    );
}

#[test]
fn keys_and_tables_can_be_unset() {
    let text = "workload.rate = 1\nproxy.instances = 2\nevents.fork.kind = 'stall'\nclient = { library = 'jedis', pool.max = 3 }";
    let scenario = file(
        text,
        &[
            "proxy.mode=none",
            "events.fork=none",
            "client.pool.max=default",
            "client.pool.max_idle=unlimited",
        ],
    )
    .base()
    .unwrap();
    let pool = &scenario.services[MAIN].client.pool;
    assert_eq!(
        (scenario.proxy, scenario.events.len(), pool.max, pool.max_idle),
        (None, 0, Some(8), None)
    );
}

#[test]
fn some_defaults_follow_other_keys() {
    let client = service(&["client.timeout=3ms", "client.mode=multiplexed"]).client;
    assert_eq!((client.connect_timeout, client.close_on_timeout), (Some(Time::millis(3)), false));
    assert_eq!(
        service(&["client.timeout=3ms", "client.connect_timeout=none"]).client.connect_timeout,
        None
    );
}

#[test]
fn services_inherit_from_the_top_level() {
    let text = "network.rtt = '1ms'\nservices.api.workload.rate = 10\n[services.batch]\nworkload.callers = 2\nnetwork.rtt = '5ms'";
    let rtts = |sets| {
        file(text, sets)
            .base()
            .unwrap()
            .services
            .values()
            .map(|service| service.network.rtt)
            .collect::<Vec<_>>()
    };
    assert_eq!(rtts(&[]), [Time::millis(1), Time::millis(5)]);
    assert_eq!(rtts(&["network.rtt=2ms"]), [Time::millis(2); 2]);
}

#[test]
fn the_plan_takes_ranges_and_lists_under_any_spelling_of_a_key() {
    let text = "[plan.vary]\nclient.pool.max = { min = 1, max = '1k' }\n'client.timeout' = { min = '5ms', max = '2s' }\nproxy.mode = ['none', 'shared']";
    let vary = file(text, &[]).plan.vary;
    assert_eq!(vary["client.pool.max"], Vary::Counts { min: 1, max: 1_000 });
    assert_eq!(
        vary["client.timeout"],
        Vary::Durations { min: Time::millis(5), max: Time::secs(2) }
    );
    assert_eq!(vary["proxy.mode"], Vary::List(vec!["none".into(), "shared".into()]));
    assert_eq!(file(text, &["proxy.mode=none"]).plan.vary.len(), 2);
}

#[test]
fn paths_are_relative_to_the_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkout.toml");
    write_atomically(
        &path,
        "\u{feff}profile = 'mine.toml'\r\nmeasured = 'real.csv'\r\nworkload.rate = 1\r\n",
    )
    .unwrap();
    write_atomically(&folder.path().join("mine.toml"), "server.read = '2us'").unwrap();
    let file = ScenarioFile::load(&path, &[]).unwrap();
    assert_eq!(
        (file.title.as_str(), &file.measured),
        ("checkout", &vec![folder.path().join("real.csv")])
    );
    let profile = file.base().unwrap().profile;
    assert_eq!(
        (profile.name.as_str(), profile.server.read, profile.server.write),
        ("mine.toml", Cost(2e3), Cost(0.0))
    );
    assert!(ScenarioFile::load(&path, &["profile=mine.toml".into()]).unwrap().base().is_err());
}

#[test]
fn profiles_are_written_with_units_and_read_back() {
    for name in Profile::built_in_names() {
        let profile = Profile::built_in(name).unwrap();
        assert_eq!(Profile::parse(name, &profile.to_toml()).unwrap(), profile);
    }
    let mut profile = Profile::default();
    (profile.server.read, profile.server.write, profile.host.noise) =
        (Cost(0.21), Cost(3_123.456), 0.123_456);
    let text = profile.to_toml();
    for line in ["format = 1", "read = \"0.21ns\"", "write = \"3.123us\"", "noise = 0.1235"] {
        assert!(text.lines().any(|written| written == line), "{line} in {text}");
    }
}

#[test]
fn values_compare_by_what_they_mean() {
    assert_eq!(
        Quantity::of(&json!("2452us")),
        Some(Quantity { number: 0.002452, unit: Unit::Seconds })
    );
    assert!(
        same_value(&json!("1KiB"), &json!(1024)) && same_value(&json!("1000us"), &json!("1ms"))
    );
    assert!(same_value(&json!("set"), &json!("SET")) && !same_value(&json!("1ms"), &json!("2ms")));
}

#[test]
fn every_preset_resolves_and_yields_to_the_file() {
    for library in LIBRARIES.iter() {
        let client = service(&[
            &format!("client.library={}", library.name.to_uppercase()),
            "client.timeout=7ms",
        ])
        .client;
        assert_eq!(
            (client.library.as_ref(), client.timeout),
            (Some(&library.name), Some(Time::millis(7)))
        );
        assert!(
            client.handshake > 0 && client.connect_timeout > client.timeout,
            "{}",
            library.name
        );
        assert!(library.snippet(&client, ["client.timeout"]).lines().nth(1).unwrap().contains('7'));
    }
    assert_eq!(service(&["client.library=go-redis", "client.cores=3"]).client.pool.max, Some(30));
    let with_timeout = |library| service(&[library, "client.timeout=100ms"]).client;
    assert_eq!(with_timeout("client.library=go-redis").pool.max_wait, Some(Time::millis(1_100)));
    assert_eq!(with_timeout("client.library=SE.Redis").dead_after, Some(Time::millis(400)));
}

#[test]
fn a_snippet_uses_the_librarys_names_and_units() {
    let client = service(&["client.pool.max=64", "client.timeout=250ms"]).client;
    let keys =
        ["client.pool.max", "services.api.client.timeout", "client.retries", "server.shards"];
    let snippet = |name| Library::named(name).unwrap().snippet(&client, keys);
    assert_eq!(
        snippet("go-redis"),
        "// go-redis 9.22.0\noptions.PoolSize = 64\noptions.ReadTimeout = 250 * time.Millisecond\noptions.MaxRetries = -1\n"
    );
    assert!(snippet("redis-py").contains("max_connections=64,\nsocket_timeout=0.25,"));
    assert!(snippet("lettuce").contains("// lettuce has no option for pool.max = 64"));
}

#[test]
fn a_lost_proxy_is_counted_from_however_many_there_are() {
    let text = "workload.rate = 1\nevents.loss = { kind = 'proxies', lose = 1 }";
    let with =
        |proxies: u32| ScenarioFile::parse(text, &[])?.resolve([("proxy.instances", proxies)]);
    assert_eq!(with(5).unwrap().events["loss"].kind, EventKind::Proxies { instances: 4 });
    assert!(with(1).unwrap_err().cause().contains("leaves no proxy"));
}
