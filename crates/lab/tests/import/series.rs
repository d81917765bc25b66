//! A dashboard's CSV.

use resplan_scenario::Time;

use super::*;

#[test]
fn every_layout_gives_the_same_peak() {
    for text in [
        "time,qps\n2026-03-01 10:00:00,900\n2026-03-01 10:01:00,12500\n2026-03-01 10:02:00,\n",
        "2026-03-01T10:00:00Z,900\n2026-03-01T10:01:00Z,12500\n",
        "Redis load\n\nZeit;Befehle\n01.03.2026 10:00;900,5\n01.03.2026 10:01;12.500,0\nSumme;13.400,5\n",
        "\"Time\",\"ops\"\n1772359200000,900 ops/s\n1772359260000,12.5K ops/s\n",
        "t\tp99 latency (ms)\tcommands/s\n0\t99999\t900\n60\t3\t12500\n",
        "Date,Time,avg qps,max qps\n3/1/2026,10:00 AM,800,900\n3/1/2026,10:01 AM,\"9,000\",\"12,500\"\n",
        "Time,get,set\n10:00,800,100\n10:01,12000,500\n",
        "Series;Time;Value\nops a;10:00;800\nops a;10:01;12000\nops b;10:00;100\nops b;10:01;500\ncpu;10:01;77\n",
        "Id,m1\nStatusCode,Complete\nLabel,commands per minute\n2026/03/01 10:00:00,54000\n2026/03/01 10:01:00,750000\n",
        "timestamp,commands_total\n1772359200,100\n1772359210,9100\n1772359220,134100\n1772359230,134200\n",
        "time,commands_total\n00:00:10,134200\n00:00:00,134100\n23:59:50,9100\n23:59:40,100\n",
        "time,qps,total_items,eviction slow rate\n10:00,12500,70000,9\n",
        "time,total_qps\n10:00,100\n10:01,900\n10:02,12500\n",
        "time,node,qps\n10:00,10.0.0.1:6379,12000\n10:00,10.0.0.2:6379,500\n",
        ",when,qps\n0,\"Mar 1, 2026 10:00\",900\n1,\"Mar 1, 2026 10:01\",12500\n",
    ] {
        assert_eq!(import(&[text]).settings.get("workload.rate"), Some(&12_500.into()), "{text}");
    }
}

#[test]
fn an_unclear_column_or_unit_is_asked_for() {
    let text = "time,blue,green\n10:00,600,1200\n10:01,60,6000\n";
    assert!(refusal(&[text], &Options::default()).contains("--column: \"blue\", \"green\""));
    let mut options = Options { columns: vec!["Green".into()], ..Options::default() };
    assert!(flags(&try_import(&[text], &options).unwrap()).contains(&"--per 60s"));
    options.per = Some(Time::secs(60));
    assert_setting(&try_import(&[text], &options).unwrap(), "workload.rate", 100, Basis::Derived);
    assert!(
        refusal(&["time,qps\n10:00,lots\n10:01,5\n"], &Options::default()).contains("file0:2:7")
    );
    assert!(
        refusal(&["time,qps\n10:00,5\n10:01,lots\n"], &Options::default()).contains("file0:3:7")
    );
}

#[test]
fn the_peak_replaces_the_rate_of_a_dump_and_keeps_its_mix() {
    let dump =
        "uptime_in_seconds:10\ntotal_commands_processed:200\ncmdstat_hget:calls=200,usec=200\n";
    let import = import(&["time,qps\n10:00,7000\n", dump]);
    assert_setting(&import, "workload.rate", 7_000, Basis::Derived);
    assert_setting(&import, "calls.hget.command", "HGET", Basis::Read);
}
