//! Measurement files as people and spreadsheets save them.

use resplan_scenario::*;

fn figures(text: &str) -> Vec<(serde_json::Value, f64, f64)> {
    let rows = Measurements::parse("m.csv", text).unwrap().rows;
    let of = |row: &Row| {
        (
            row.params["workload.callers"].clone(),
            row.results["throughput"],
            row.results["server.cpu"],
        )
    };
    rows.iter().map(of).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_figures() {
    for text in [
        "workload.callers,throughput,server.cpu\n50,15395.5,0.25\n",
        "workload.callers;throughput;server.cpu\n50;15.395,5;0,25\n",
        "workload.callers,throughput,server.cpu,Remarks\n-,-,-,\n50,15395.5,0.25,checked\n",
        "sep=|\nworkload.callers|throughput|server.cpu\n50|15 395.5|25%",
        "Results of May\n\nWorkload.Callers\t Throughput \tSERVER.CPU\n\n50\t15,395.5\t0.25\n\t\t\n",
        "# From the lab\n,server.cpu,throughput,workload.callers,\n0,\"0.25\",\"15,395.5\",50,\n",
    ] {
        assert_eq!(figures(text), [(50.into(), 15_395.5, 0.25)], "{text}");
    }
}

#[test]
fn what_cannot_be_read_surely_is_refused_with_its_place() {
    for (text, place, cause) in [
        ("workload.callers;throughput\n5;1.234\n", "m.csv:2:3", "thousands"),
        ("workload.callers,thruput\n5,100\n", "m.csv:1:18", "did you mean `throughput`?"),
        ("workload.callers,throughput\n5,1,234\n", "m.csv:2:5", "more cells"),
        ("throughput,server.cpu\n100,45\n", "m.csv:2:5", "write 45%"),
        ("throughput\nfast\n", "m.csv:2:1", "expected a number"),
    ] {
        let message = Measurements::parse("m.csv", text).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_formula_stays_text_and_reads_back() {
    let mut measurements = Measurements::parse("m.csv", "throughput\n100\n").unwrap();
    measurements.rows[0].note = "=1+1".into();
    let csv = measurements.to_csv();
    assert_eq!(csv, "throughput,note\n100,'=1+1\n");
    assert_eq!(Measurements::parse("m.csv", &csv).unwrap().rows[0].note, "=1+1");
}

#[test]
fn a_header_in_another_case_names_the_same_call() {
    let csv = "CALLS.MAIN.PIPELINE,Round Trip Us.P99\n4,90\n";
    let row = &Measurements::parse("m.csv", csv).unwrap().rows[0];
    assert_eq!(row.results["round_trip_us.p99"], 90.0);
    for text in ["workload.rate = 1", "workload.rate = 1\ncalls.Main.command = 'SET'"] {
        let scenario = ScenarioFile::parse(text, &[]).unwrap().resolve_row(row).unwrap();
        let depths: Vec<_> =
            scenario.services[MAIN].calls.values().map(|call| call.pipeline).collect();
        assert_eq!(depths, [4]);
    }
}
