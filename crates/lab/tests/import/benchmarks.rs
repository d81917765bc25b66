//! redis-benchmark and memtier_benchmark.

use resplan_scenario::{Load, Measurements, Row, ScenarioFile};

use super::*;

/// The rows as they read back from the CSV.
fn rows(import: &Import) -> Vec<Row> {
    Measurements::parse("m.csv", &import.to_measurements().unwrap().to_csv()).unwrap().rows
}

#[test]
fn the_csv_reads_with_or_without_its_header() {
    let header = r#""test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms","p99_latency_ms","max_latency_ms""#;
    let body = r#""PING_MBULK","90000.00","0.300","0.100","0.250","0.400","0.500","2.000"
"MSET (10 keys)","80000.50","0.400","0.100","0.350","0.500","0.615","3.000"
"JSON.SET secret . {"secret":1,"b":2}","700.00","0.400","0.100","0.350","0.500","0.700","3.000""#;
    let spreadsheet = "Test;RPS;avg_latency_ms;min_latency_ms;p50_latency_ms;p95_latency_ms;p99_latency_ms;max_latency_ms\n\
        PING_MBULK;90000;0,3;0,1;0,25;0,4;0,5;2\nMSET (10 keys);80.000,5;0,4;0,1;0,35;0,5;0,615;3\n\
        JSON.SET secret;700;0,4;0,1;0,35;0,5;0,7;3";
    for text in
        [&format!("WARNING: Could not fetch server CONFIG\n{header}\n{body}"), body, spreadsheet]
    {
        let rows = rows(&import(&[text]));
        let commands: Vec<_> = rows.iter().map(|row| &row.params["calls.main.command"]).collect();
        assert_eq!(commands, ["PING", "MSET", "JSON.SET"]);
        assert_eq!(rows[1].params["calls.main.keys"], 10);
        assert_eq!(
            (rows[1].results["throughput"], rows[1].results["round_trip_us.p99"]),
            (80_000.5, 615.0)
        );
    }
}

#[test]
fn what_the_csv_lacks_is_assumed_until_it_is_given() {
    let text = "\"SET\",\"1500.25\"\n\"GET\",\"1600.00\"\n";
    assert_setting(&import(&[text]), "workload.callers", 50, Basis::Assumed);
    assert!(flags(&import(&[text])).contains(&"--set calls.main.pipeline=1"));
    let given = try_import(&[text], &setting(&["workload.callers=8", "slo.p99=1ms"])).unwrap();
    assert!(
        rows(&given)
            .iter()
            .all(|row| row.params["workload.callers"] == 8 && !row.params.contains_key("slo.p99"))
    );
}

#[test]
fn each_kind_of_text_gives_its_rate_and_latency() {
    let opening = "====== GET ======\n  1000 requests completed in 0.05 seconds\n  20 parallel clients\n  64 bytes payload\n";
    let old = format!(
        "{opening}\n40.00% <= 0.3 milliseconds\n99.50% <= 0.4 milliseconds\n20000.00 requests per second\n"
    );
    let new = format!(
        "GET: rps=0.0 (overall: -nan)\n{opening}\n50.000% <= 0.900 milliseconds (cumulative count 500)\n\nSummary:\n  \
         throughput summary: 20000.00 requests per second\n  latency summary (msec):\n   avg   min   p50   p95   p99   max\n   \
         0.5   0.1   0.4   0.8   0.9   1.0\n"
    );
    let quiet = "$ redis-benchmark -a secret -c 20 -d 64 -q\nGET: 20000.00 requests per second, p50=0.400 msec\n";
    for text in [&old, &new, quiet] {
        let import = import(&[text]);
        assert_setting(&import, "workload.callers", 20, Basis::Read);
        assert_setting(&import, "calls.main.value", 64, Basis::Read);
        let rows = rows(&import);
        assert_eq!(
            (rows.len(), rows[0].results["throughput"], rows[0].results["round_trip_us.p50"]),
            (1, 20_000.0, 400.0)
        );
        assert!(!warns(&import, "in flight"));
    }
    assert!(warns(&import(&[&new.replace("20000.00", "640000.00")]), "16 times as many"));
    assert!(
        !rows(&import(&[&old.replace("<= 0.4", "<= 1")]))[0]
            .results
            .contains_key("round_trip_us.p50")
    );
}

const MEMTIER: &str = r#"{
    "configuration": { "server": "secret.example", "authenticate": "secret", "key_prefix": "secret", "tls": "true",
        "clients": 10, "threads": 2, "pipeline": 1, "data_size": 400 }
    ,"BEST RUN RESULTS": { "Totals": { "Ops/sec": 99999 } }
    ,"AGGREGATED AVERAGE RESULTS (3 runs)": {
        "Sets": { "Ops/sec": 1000, "KB/sec": 440 }
        ,"Gets": { "Ops/sec": 3000, "Hits/sec": 1500, "Misses/sec": 1500, "KB/sec": 700 }
        ,"Waits": { "Ops/sec": 0, "Latency": -nan }
        ,"Totals": { "Ops/sec": 4000, "Latency": 1.25, "Percentile Latencies": { "p99.00": 2.5 } }
    }
}"#;

#[test]
fn memtier_gives_its_mix_from_json_or_its_table() {
    let table = "2         Threads\n10        Connections per thread\n\nALL STATS\n=====\n\
        Type   Ops/sec  Hits/sec  Misses/sec  Avg. Latency  p50 Latency  p99 Latency  KB/sec\n-----\n\
        Sets   1000.00  ---       ---         1.25000       1.10000      2.50000      440.00\n\
        Gets   3000.00  1500.00   1500.00     1.25000       1.10000      2.50000      700.00\n\
        Totals 4000.00  1500.00   1500.00     1.25000       1.10000      2.50000      1140.00\n";
    for text in [MEMTIER, table] {
        let import = import(&[text]);
        assert_setting(&import, "workload.callers", 20, Basis::Derived);
        assert_setting(&import, "calls.get.share", 0.75, Basis::Derived);
        let results = &rows(&import)[0].results;
        let figures =
            ["throughput", "round_trip_us.mean", "round_trip_us.p99"].map(|path| results[path]);
        assert_eq!(figures, [4_000.0, 1_250.0, 2_500.0]);
    }
    assert_setting(&import(&[MEMTIER]), "calls.get.value", 200, Basis::Derived);
    assert_setting(&import(&[MEMTIER]), "network.transport", "tls", Basis::Read);
}

#[test]
fn each_row_keeps_its_own_calls_on_the_imported_scenario() {
    let import = import(&[MEMTIER, "\"INCR\",\"1500.00\"\n"]);
    let file = ScenarioFile::parse(&import.to_scenario(None), &[]).unwrap();
    let service = &file.resolve_row(&rows(&import)[1]).unwrap().services[MAIN];
    let sent: Vec<_> =
        service.calls.values().filter(|call| call.share > 0.0).map(|call| &call.command).collect();
    assert_eq!((sent, service.workload.load), (vec![&"INCR".to_owned()], Load::Callers(50)));
}
