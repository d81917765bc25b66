//! Each error names its cause, points at its line, and suggests the fix.

use resplan_scenario::*;

fn error(text: &str, sets: &[&str]) -> String {
    let sets: Vec<_> = sets.iter().map(|set| set.to_string()).collect();
    ScenarioFile::parse(text, &sets).and_then(|file| file.points()).unwrap_err().to_string()
}

#[test]
fn a_fault_is_traced_to_its_line_with_a_fix() {
    for (lines, line, fix) in [
        ("[client]\ntimout = '1s'", 3, "did you mean `client.timeout`?"),
        ("[client]\nmax_wait = '1s'", 3, "did you mean `client.pool.max_wait`?"),
        ("[netwrok]\nrtt = '1ms'", 2, "did you mean `network`?"),
        ("network.rtt = 5", 2, "as in \"5ms\""),
        ("network.rtt = 5ms", 2, "network.rtt = \"5ms\""),
        ("network.rtt = '5 parsecs'", 2, "the units are"),
        ("network.rtt = “5ms”", 2, "straight quotes"),
        ("client.pool.max = 1,000", 2, "without commas"),
        ("client.pool.max = [1, 2]", 2, "[sweep]"),
        ("client.pool.max = 0", 2, "at least 1"),
        ("client.library = 'jeddis'", 2, "did you mean `jedis`?"),
        ("client.pool.order = 'filo'", 2, "did you mean"),
        ("workload.callers = 5", 2, "not both"),
        ("[client.pool]\nmax = 2\nmin_idle = 3", 4, "lower `min_idle`"),
        ("slo.error_rate = 5", 2, "from 0 to 1"),
        ("profile = 'idael'", 2, "did you mean `ideal`?"),
        ("[events.fork]\nkind = 'stall'\nat = '1h'", 4, "lengthen `duration`"),
        ("[sweep]\n'server.shards' = [\n1,\n0,\n]", 5, "from 1 to 16,384"),
        ("[cases.big]\nserver.shard = 2", 3, "did you mean `server.shards`?"),
        ("calls.a.command = 'hgetal'", 2, "did you mean `HGETALL`?"),
        ("seed\u{a0}= 2", 2, "non-breaking space"),
        ("format = 2", 2, "upgrade resplan"),
    ] {
        let message = error(&format!("workload.rate = 100\n{lines}"), &[]);
        assert!(
            message.contains(&format!("scenario.toml:{line}:")) && message.contains(fix),
            "{message}"
        );
    }
}

#[test]
fn a_fault_in_a_flag_points_at_the_flag() {
    let message = error("workload.rate = 100", &["client.timeout=3"]);
    assert!(message.contains("--set:1:16") && message.contains("needs a unit"), "{message}");
}

#[test]
fn work_past_a_limit_is_refused_by_its_key() {
    let hundred = format!("{:?}", (1..=101).collect::<Vec<_>>());
    for (text, key) in [
        (
            format!("workload.rate = 1\n[sweep]\nseed = {hundred}\nclient.instances = {hundred}"),
            "`sweep`",
        ),
        ("workload.rate = '1G'\nduration = '1h'".into(), "`workload.rate`"),
        (
            "workload.rate = 1\nclient.instances = 10000\nserver.shards = 1000".into(),
            "`client.instances`",
        ),
    ] {
        let message = error(&text, &[]);
        assert!(message.contains("past the limit") && message.contains(key), "{message}");
    }
}

#[test]
fn a_new_file_never_replaces_another() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scenario.toml");
    write_new(&path, "first").unwrap();
    assert!(write_new(&path, "second").unwrap_err().cause().contains("already exists"));
    assert_eq!(read_text(&path, MAX_FILE).unwrap(), "first");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
