//! memtier_benchmark: its JSON, and the table that it prints.

use serde_json::{Map, Value, json};

use super::runs::Run;
use super::text::{OTHER, call_table, command, json, number};
use super::{Facts, Finding, Kind};

/// A request and its reply without their values, for a typical key.
const FRAME_BYTES: f64 = 50.0;

pub fn read(name: &str, text: &str) -> Option<Finding> {
    if !text.contains("Ops/sec") {
        return None;
    }
    let braces = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    let document = braces.and_then(|text| json(text).ok()).unwrap_or_else(|| from_table(text));
    let sections = || document.as_object().into_iter().flatten();
    let section = |start: &str| sections().find(|(title, _)| title.starts_with(start));
    let (title, statistics) = section("AGGREGATED").or_else(|| section("ALL STATS"))?;
    let totals = &statistics["Totals"];
    let config = &document["configuration"];

    let mut run = Run { name: "memtier".into(), ..Run::default() };
    let how = if title == "ALL STATS" { "Ops/sec" } else { "Ops/sec, the average of the runs" };
    run.results.read("throughput", positive(&totals["Ops/sec"])?, how);
    run.read_millis("mean", positive(&totals["Latency"]));
    for (statistic, label) in [("p50", "p50.00"), ("p99", "p99.00"), ("p999", "p99.90")] {
        run.read_millis(statistic, positive(&totals["Percentile Latencies"][label]));
    }
    run.read_millis("max", positive(&totals["Max Latency"]));
    clients(config, &document["run information"], &mut run);
    let mut finding = Finding::new(name, Kind::Memtier);
    calls(config, statistics, &mut run.settings, &mut finding.facts);
    network(config, &mut run.settings);

    if config["protocol"].as_str().is_some_and(|protocol| protocol.starts_with("memcache")) {
        finding.warn("the run spoke memcached's protocol, not Redis's");
    }
    if positive(&config["pipeline"]).is_some_and(|depth| depth > 1.0) {
        finding.warn(
            "memtier refills its pipeline after each reply, where a scenario's call waits for all",
        );
    }
    if totals.get("MOVED/sec").is_some() {
        finding.lacks("how many shards the cluster had", "--set server.shards=3");
    }
    finding.settings = run.settings.clone();
    finding.runs.push(run);
    Some(finding)
}

fn positive(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| number(value.as_str()?))
        .filter(|figure| *figure > 0.0 && *figure < 1e15)
}

fn clients(config: &Value, information: &Value, Run { settings, results, .. }: &mut Run) {
    let either =
        |configured, reported| positive(&config[configured]).or(positive(&information[reported]));
    let Some((threads, each)) =
        either("threads", "Threads").zip(either("clients", "Connections per thread"))
    else {
        return settings.assume("workload.callers", 200, "the defaults of -t and -c");
    };
    if positive(&config["rate_limit"]).is_some() {
        settings.derive("workload.rate", results.number("throughput"), "the run was rate-limited");
        settings.read("client.pool.max", each, "connections per thread");
    } else {
        settings.derive("workload.callers", threads * each, "threads × connections per thread");
    }
    settings.read("client.instances", threads, "threads");
    settings.derive("client.cores", 1, "each thread is one event loop");
}

fn calls(config: &Value, statistics: &Value, settings: &mut Facts, facts: &mut Facts) {
    let rows = statistics.as_object().into_iter().flatten().filter(|(label, _)| *label != "Totals");
    let rows: Vec<_> =
        rows.filter_map(|(label, row)| Some((label, row, positive(&row["Ops/sec"])?))).collect();
    let total: f64 = rows.iter().map(|(.., rate)| rate).sum();
    for &(label, row, rate) in &rows {
        let name = command(label.strip_suffix('s').unwrap_or(label)).unwrap_or(OTHER.into());
        let table =
            if rows.len() == 1 { call_table(resplan_scenario::MAIN) } else { call_table(&name) };
        let key = |field| format!("{table}.{field}");
        facts.read(&format!("{name}.per_second"), rate, "Ops/sec");
        settings.read(&key("command"), name.as_str(), "a row of the results");
        settings.derive(&key("share"), rate / total, "its share of Ops/sec");
        match positive(&config["pipeline"]) {
            Some(depth) => settings.read(&key("pipeline"), depth, "pipeline"),
            None => settings.assume(&key("pipeline"), 1, "the default of --pipeline"),
        }
        let [hits, misses] =
            ["Hits/sec", "Misses/sec"].map(|field| positive(&row[field]).unwrap_or(0.0));
        let hit_share = (name == "GET" && hits + misses > 0.0).then(|| hits / (hits + misses));
        if let Some(share) = hit_share {
            facts.derive("hit_share", share, "hits over hits and misses");
        }
        match (positive(&config["data_size"]), hit_share) {
            (Some(size), _) if name == "SET" => settings.read(&key("value"), size, "data_size"),
            (Some(size), Some(share)) => {
                settings.derive(
                    &key("value"),
                    (size * share).round(),
                    "data_size × the share of hits",
                );
            }
            _ => {
                let bytes = positive(&row["KB/sec"]).unwrap_or(0.0) * 1024.0 / rate - FRAME_BYTES;
                settings.derive(
                    &key("value"),
                    bytes.max(0.0).round(),
                    "KB/sec over Ops/sec, less the framing",
                );
            }
        }
    }
}

fn network(config: &Value, settings: &mut Facts) {
    let is_unix =
        config["unix socket"].as_str().is_some_and(|path| !["", "(null)"].contains(&path));
    let server = config["server"].as_str().unwrap_or_default().trim().to_lowercase();
    let is_local = ["localhost", "127.0.0.1", "::1"].contains(&server.as_str());
    if is_unix {
        settings.read("network.transport", "unix", "unix socket");
    } else if config["tls"] == "true" {
        settings.read("network.transport", "tls", "tls");
    }
    if is_unix || is_local {
        settings.derive("network.rtt", "0us", "the server was on the same host");
    } else {
        settings.assume("network.rtt", super::settings::USUAL_RTT, "two hosts in one zone");
    }
}

/// The printed tables, in the shape of the JSON.
fn from_table(text: &str) -> Value {
    let (mut document, mut title) = (json!({}), "ALL STATS");
    let mut columns = Vec::new();
    for line in text.lines().map(str::trim) {
        let (first, rest) =
            line.split_once(' ').map_or((line, ""), |(first, rest)| (first, rest.trim()));
        if ["ALL", "BEST", "WORST", "AGGREGATED"].contains(&first) {
            title = line;
        } else if ["Threads", "Connections per thread"].contains(&rest) {
            document["run information"][rest] = number(first).into();
        } else if first == "Type" {
            let headings =
                rest.split_whitespace().filter(|word| *word != "Latency" || !rest.contains("Avg."));
            columns = if rest.starts_with("Ops/sec") { headings.collect() } else { Vec::new() };
        } else if !columns.is_empty() && rest.split_whitespace().count() == columns.len() {
            document[title][first] = table_row(&columns, rest);
        }
    }
    document
}

fn table_row(columns: &[&str], cells: &str) -> Value {
    let mut row = Value::Object(Map::new());
    for (column, cell) in columns.iter().zip(cells.split_whitespace()) {
        let slot = match column.strip_prefix('p').and_then(number) {
            Some(percent) => &mut row["Percentile Latencies"][format!("p{percent:.2}")],
            None if *column == "Avg." => &mut row["Latency"],
            None => &mut row[column],
        };
        *slot = number(cell).into();
    }
    row
}
