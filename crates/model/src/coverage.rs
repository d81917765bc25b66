//! Whether a scenario lies within what its profile was fitted to.

use resplan_scenario::{Scenario, Transport};

use crate::calls::{CallKind, Payload};

/// Each quantity that costs depend on, with its value; a feature in use has the value 1.
/// `connections` is the most that one server or proxy had.
pub fn quantities(scenario: &Scenario, connections: u32) -> Vec<(&'static str, f64)> {
    let mut found = vec![("connections", f64::from(connections.max(1)))];
    let mut uses = |feature, used: bool| found.extend(used.then_some((feature, 1.0)));
    uses("proxy", scenario.proxy.is_some());
    uses("io_threads", scenario.server.io_threads > 1);
    for service in scenario.services.values() {
        uses("unix", service.network.transport == Transport::Unix);
        uses("tls", service.network.transport == Transport::Tls);
    }
    for call in scenario.services.values().flat_map(|service| service.calls.values()) {
        let kind = CallKind::new(call, &scenario.profile);
        found.extend([("pipeline", f64::from(kind.pipeline)), ("keys", f64::from(kind.keys))]);
        found.extend((kind.payload != Payload::None).then(|| ("value", kind.value.mean().round())));
    }
    found
}

/// A phrase for each quantity outside the profile's range. A profile without one has no outside.
pub(crate) fn extrapolations(scenario: &Scenario, connections: u32) -> Vec<String> {
    let covers = &scenario.profile.covers;
    let mut phrases = Vec::new();
    for (name, value) in quantities(scenario, connections) {
        let phrase = match covers.get(name) {
            Some([low, high]) if (*low..=*high).contains(&value) => continue,
            Some([low, high]) => format!("{name} {value} is outside the fitted {low} to {high}"),
            None if covers.is_empty() => continue,
            None => format!("the fit saw no {name}"),
        };
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases
}
