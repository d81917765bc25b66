//! INFO, CLIENT LIST and SLOWLOG GET.

use resplan_scenario::Time;

use super::*;

/// A server that runs 3,000 GETs of 200 bytes and 1,000 SETs of 500 a second, four to a read.
fn info(seconds: u64) -> String {
    let (gets, sets) = (3_000 * seconds, 1_000 * seconds);
    let get = "*2\r\n$3\r\nGET\r\n$16\r\nkey:000000000000\r\n".len() as u64;
    let (sent, returned) = ("$500\r\n\r\n".len() as u64 + 500, "$200\r\n\r\n".len() as u64 + 200);
    format!(
        "# Server\nredis_version:7.2.5\nrun_id:abc\nexecutable:/secret/redis\nuptime_in_seconds:{seconds}\n\n\
         # Clients\nmaxclients:4000\n\n# Memory\nused_memory_dataset:2097152\nmaxmemory:1073741824\n\
         maxmemory_policy:noeviction\n\n# Stats\ntotal_commands_processed:{}\ninstantaneous_ops_per_sec:70\n\
         total_net_input_bytes:{}\ntotal_net_output_bytes:{}\ntotal_reads_processed:{sets}\n\n\
         # CPU\nused_cpu_sys:{}\nused_cpu_user:{}\n\n# Commandstats\n\
         cmdstat_set:calls={sets},usec={},usec_per_call=3.00\ncmdstat_get:calls={gets},usec={gets},usec_per_call=1.00\n",
        gets + sets,
        (gets + sets) * get + sets * sent,
        gets * returned + sets * 5,
        seconds as f64 * 0.15,
        seconds as f64 * 0.05,
        3 * sets,
    )
}

#[test]
fn two_dumps_give_the_load_between_them() {
    let (early, late) = (info(100), info(160));
    for import in
        [import(&[&early, &late]), import(&[&late, &early]), import(&[&format!("{early}{late}")])]
    {
        assert_setting(&import, "workload.rate", 4_000, Basis::Derived);
        assert_setting(&import, "calls.get.share", 0.75, Basis::Derived);
        assert_setting(&import, "calls.get.value", 200, Basis::Derived);
        assert_setting(&import, "calls.set.value", 500, Basis::Derived);
        assert_setting(&import, "calls.set.exec", "3us", Basis::Derived);
        assert_setting(&import, "calls.set.pipeline", 4, Basis::Derived);
        assert_setting(&import, "server.maxclients", 4_000, Basis::Read);
        assert_setting(&import, "server.memory", "1GiB", Basis::Read);
        assert_eq!(fact(&import, "window_seconds"), 60);
        assert_eq!(import.to_measurements().unwrap().rows[0].results["server.cpu"], 0.2);
    }
}

#[test]
fn a_dump_reads_alike_however_it_was_saved() {
    let dump = info(100);
    let (sections, commands) = dump.split_once("# Commandstats").unwrap();
    let expected = import(&[&dump]).to_scenario(None);
    let body =
        |import: Import| import.to_scenario(None).split_once("\nduration").unwrap().1.to_owned();
    for texts in [
        vec![format!("10.0.0.1:6379> info all\n$999\n{dump}(1.52s)\n")],
        vec![format!("{:?}", dump.replace('\n', "\r\n"))],
        vec![dump.replace('\n', "  \n    ")],
        vec![sections.into(), commands.into()],
    ] {
        let read = import(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(expected.ends_with(&body(read)), "{texts:?}");
    }
    let json = r#"{"uptime_in_seconds": 10, "total_commands_processed": 500, "cmdstat_hget": {"calls": 500, "usec": 1000}}"#;
    assert_setting(&import(&[json]), "calls.hget.exec", "2us", Basis::Derived);
}

#[test]
fn dumps_that_cannot_be_subtracted_are_not() {
    let restarted = import(&[&info(100), &info(7).replace("abc", "def")]);
    assert!(warns(&restarted, "run_id"));
    assert_setting(&restarted, "workload.rate", 4_000, Basis::Derived);
    let reset = info(1).replace("uptime_in_seconds:1", "uptime_in_seconds:200");
    assert!(warns(&import(&[&info(100), &reset]), "reset"));
    assert!(warns(&import(&[&info(100), &info(100)]), "same moment"));
    assert!(
        refusal(&["redis_version:7\nused_memory:lots\n"], &Options::default()).contains("file0:2:")
    );
}

#[test]
fn dumps_without_a_clock_need_an_interval() {
    let texts = ["cmdstat_get:calls=100,usec=100", "cmdstat_get:calls=700,usec=700"];
    assert!(flags(&import(&texts)).contains(&"--interval 60s"));
    let options = Options { interval: Some(Time::secs(2)), ..Options::default() };
    assert_setting(&try_import(&texts, &options).unwrap(), "workload.rate", 300, Basis::Derived);
}

#[test]
fn the_primaries_of_a_cluster_add_up() {
    let node = |id| info(100).replace("abc", id) + "cluster_enabled:1\n";
    let import = import(&[&node("a"), &node("b"), &(node("c") + "role:slave\n")]);
    assert_setting(&import, "server.shards", 2, Basis::Derived);
    assert_setting(&import, "workload.rate", 8_000, Basis::Derived);
    assert_setting(&import, "server.data", "4MiB", Basis::Derived);
}

#[test]
fn monitoring_is_no_load() {
    let dump = "uptime_in_seconds:10\ntotal_commands_processed:300\n\
                cmdstat_client|list:calls=100,usec=9000\ncmdstat_incr:calls=200,usec=200\n";
    let import = import(&[dump]);
    assert_setting(&import, "workload.rate", 20, Basis::Derived);
    assert_setting(&import, "calls.incr.share", 1, Basis::Derived);
}

fn connection(host: u8, idle: u32, rest: &str) -> String {
    format!(
        "id=7 addr=10.0.0.{host}:50000 laddr=10.0.0.9:6379 name=secret age=9999 idle={idle} {rest}\n"
    )
}

#[test]
fn a_client_list_gives_instances_pools_and_leaks() {
    let pooled = "flags=N sub=0 cmd=get user=secret lib-name=jedis";
    let list = [
        connection(1, 0, pooled).repeat(10),
        connection(1, 4_000, pooled).repeat(2),
        connection(2, 1, pooled).repeat(3),
        connection(3, 0, "flags=S cmd=replconf"),
        connection(4, 0, "flags=N cmd=client|list"),
        connection(5, 5_000, "flags=P sub=1 cmd=subscribe"),
    ]
    .concat();
    for import in [import(&[&list]), import(&[&format!("{list:?}")])] {
        assert_setting(&import, "client.instances", 2, Basis::Derived);
        assert_setting(&import, "client.pool.max", 12, Basis::Derived);
        assert_setting(&import, "client.library", "jedis", Basis::Read);
        assert!(warns(&import, "2 of 15 connections"));
    }
    let below_default = import(&[&connection(1, 0, pooled)]);
    assert!(
        below_default.settings.get("client.pool.max").is_none() && !warns(&below_default, "leak")
    );
}

#[test]
fn a_slow_log_reads_alike_in_every_style() {
    for text in [
        "1) 1) (integer) 8\n   2) (integer) 1700000100\n   3) (integer) 25000\n   4) 1) \"zadd\"\n      2) \"secret\"\n\
         2) 1) (integer) 7\n   2) (integer) 1700000001\n   3) (integer) 11000\n   4) 1) \"secret\"\n",
        "8\n1700000100\n25000\nzadd\nsecret\n5\n1700000000\n6\nsecret.member\n10.0.0.1:1\n\n7\n1700000001\n11000\nsecret\n",
        "8,1700000100,25000,\"zadd\",\"secret,1\",\"10.0.0.1:1\",\"\",7,1700000001,11000,\"secret\"",
        r#"[[8,1700000100,25000,["zadd","secret"],"10.0.0.1:1",""],[7,1700000001,11000,["secret"]]]"#,
        r#"[{"id":8,"start_time":1700000100,"duration":25000,"command":"ZADD secret"},
            {"id":7,"start_time":1700000001,"duration":11000,"command":"secret"}]"#,
        "*2\n*4\n:8\n:1700000100\n:25000\n*1\n$4\nzadd\n*4\n:7\n:1700000001\n:11000\n*1\n$6\nsecret\n",
    ] {
        let import = import(&[text]);
        let facts = ["entries", "span_seconds", "ZADD.longest_us", "OTHER.longest_us"];
        assert_eq!(facts.map(|name| fact(&import, name)), [2, 100, 25_000, 11_000], "{text}");
        assert!(import.to_scenario(None).contains("# for = \"25ms\""));
    }
    assert_eq!(fact(&import(&["(empty array)\n"]), "entries"), 0);
}

#[test]
fn frequent_slow_calls_join_the_mix_at_their_rate() {
    let entry = |id: u32| format!("{id},{},12000,\"KEYS\",\"secret*\"\n", 1_700_000_000 + id / 2);
    let log: String = (0..20).rev().map(entry).collect();
    let import = import(&[&info(100), &log]);
    // Two a second, among 1,000 pipelines.
    assert_setting(&import, "calls.slow_keys.share", 0.002, Basis::Derived);
    assert_setting(&import, "calls.slow_keys.exec", "12ms", Basis::Derived);
}
