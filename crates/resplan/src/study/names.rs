//! Swept keys and their values in plain words.

use resplan_report::Unit;
use resplan_scenario::{Quantity, Scenario};
use serde_json::Value;

/// The end of a key, its name on an axis, and a phrase for one of its values.
const NAMES: &[(&str, &str, &str)] = &[
    ("workload.rate", "Offered commands a second", "{} commands/s offered"),
    ("workload.callers", "Callers", "{} callers"),
    (".pipeline", "Pipeline depth", "pipeline {}"),
    (".value", "Value size", "{} values"),
    (".share", "Share of calls", "a share of {}"),
    (".command", "Command", "{}"),
    ("client.instances", "Client instances", "{} instances"),
    ("client.timeout", "Timeout", "a timeout of {}"),
    ("client.pool.max", "Pool size", "a pool of {}"),
    ("client.pool.min_idle", "Idle connections kept", "{} kept idle"),
    ("network.rtt", "RTT", "RTT {}"),
    ("proxy.mode", "Proxy", "{} proxy links"),
    ("proxy.instances", "Proxies", "{} proxies"),
    ("proxy.connections", "Shared links", "{} links"),
    ("server.shards", "Shards", "{} shards"),
    ("server.io_threads", "I/O threads", "{} threads"),
];

/// A swept key.
#[derive(Clone, Copy)]
pub struct Key<'a>(pub &'a str);

impl<'a> Key<'a> {
    fn known(self) -> Option<(&'static str, &'static str)> {
        let known = NAMES.iter().find(|(end, ..)| self.0.ends_with(end));
        known.filter(|_| !self.0.starts_with("events.")).map(|&(_, title, phrase)| (title, phrase))
    }

    /// The name that the user gave to the service or the call.
    fn name_in(self, table: &str) -> Option<&'a str> {
        self.0.split('.').skip_while(|part| *part != table).nth(1)
    }

    fn with_owner(self, text: &str) -> String {
        let owners = ["services", "calls"].map(|table| self.name_in(table));
        let owners: Vec<_> = owners.into_iter().flatten().filter(|&name| name != "main").collect();
        if owners.is_empty() { text.into() } else { format!("{text} ({})", owners.join(" ")) }
    }

    pub fn title(self) -> String {
        self.known().map_or(self.0.into(), |(title, _)| self.with_owner(title))
    }

    /// A value as a number. A call's weight becomes its share of all calls.
    pub fn number(self, value: &Value, scenario: &Scenario) -> Option<(f64, Unit)> {
        let Quantity { number, unit } = Quantity::of(value)?;
        if self.0.ends_with(".share") && self.name_in("calls").is_some() {
            let named = self.name_in("services").and_then(|name| scenario.services.get(name));
            let calls = named.unwrap_or(&scenario.services[0]).calls.values();
            return Some((number / calls.map(|call| call.share).sum::<f64>(), Unit::Share));
        }
        Some(match unit {
            resplan_scenario::Unit::Seconds => (number * 1e6, Unit::Micros),
            resplan_scenario::Unit::Bytes => (number, Unit::Bytes),
            _ if self.0.ends_with(".value") => (number, Unit::Bytes),
            _ => (number, Unit::Count),
        })
    }

    /// A value for a table's cell.
    pub fn cell(self, value: &Value, scenario: &Scenario) -> String {
        let is_bandwidth = self.0.ends_with("bandwidth");
        match (self.number(value, scenario), value) {
            (Some((number, unit)), _) if !is_bandwidth => unit.format(number),
            (_, Value::String(word)) => word.clone(),
            _ => value.to_string(),
        }
    }

    /// A value for a sentence or a legend, such as `50 callers`.
    pub fn phrase(self, value: &Value, scenario: &Scenario) -> String {
        let cell = self.cell(value, scenario);
        let Some((_, phrase)) = self.known() else { return format!("{} = {cell}", self.0) };
        if let Some(call) = self.name_in("calls").filter(|_| self.0.ends_with(".share")) {
            return format!("{cell} {call} calls");
        }
        let phrase = match phrase.strip_suffix('s') {
            _ if cell == "none" => "no proxy".into(),
            Some(one) if cell == "1" => one.replace("proxie", "proxy"),
            _ => phrase.into(),
        };
        self.with_owner(&phrase.replace("{}", &cell))
    }
}
