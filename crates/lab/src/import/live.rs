//! The same snapshots from a running server, with commands that only read.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use resplan_resp::Value;
use resplan_scenario::{Time, Transport};

use super::finding::micros;
use super::text::{OTHER, command, median};
use super::{Finding, Input, Kind};
use crate::{Control, Target};

const USUAL_INTERVAL: Time = Time::secs(5);
const PINGS: usize = 9;

/// Adds each server's replies to `inputs`. The findings hold its round trip, and what it refused.
pub fn snapshots(
    servers: &[Target],
    interval: Option<Time>,
    inputs: &mut Vec<Input>,
) -> Result<Vec<Finding>> {
    let mut visits = Vec::new();
    for target in servers {
        let mut control = Control::open(target)?;
        let finding = ping(target, &mut control)?;
        inputs.push(info(target, &mut control)?);
        visits.push((target, control, finding));
    }
    if !servers.is_empty() {
        thread::sleep(Duration::from_nanos(interval.unwrap_or(USUAL_INTERVAL).0));
    }
    let finish = |(target, mut control, mut finding): (&Target, Control, Finding)| {
        inputs.push(info(target, &mut control)?);
        for request in [&["CLIENT", "LIST"][..], &["SLOWLOG", "GET", "1024"]] {
            match control.call(request)? {
                Ok(reply) => inputs.push(Input { name: target.to_string(), text: text(&reply) }),
                Err(_) => finding.warn(format!("it refuses {} {}", request[0], request[1])),
            }
        }
        Ok(finding)
    };
    visits.into_iter().map(finish).collect()
}

fn ping(target: &Target, control: &mut Control) -> Result<Finding> {
    let time = |_| {
        let start = Instant::now();
        control.call(&["PING"]).map(|_| start.elapsed().as_secs_f64() * 1e6)
    };
    let round_trip = median((0..PINGS).map(time).collect::<Result<_>>()?).unwrap_or(0.0);
    let mut finding = Finding::new(&target.to_string(), Kind::Ping);
    finding.facts.derive("round_trip_us", round_trip, "the median, from this machine");
    let why = "a PING from this machine; the application's path may differ";
    finding.settings.assume("network.rtt", micros(round_trip), why);
    if target.transport() == Transport::Tls {
        finding.settings.assume("network.transport", "tls", "as in the URL");
    }
    Ok(finding)
}

fn info(target: &Target, control: &mut Control) -> Result<Input> {
    let reply = control.call(&["INFO", "ALL"])?;
    let reply = reply.map_err(|refusal| anyhow!("{target} refuses INFO: {refusal}"))?;
    Ok(Input { name: target.to_string(), text: text(&reply) })
}

/// A reply as redis-cli prints it, but for the arguments of slow commands.
fn text(reply: &Value) -> String {
    let string =
        |value: &Value| String::from_utf8_lossy(value.text().unwrap_or_default()).into_owned();
    let Value::Array(entries) = reply else { return string(reply) };
    let line = |entry: &Value| {
        let Value::Array(fields) = entry else { return None };
        let [
            Value::Integer(id),
            Value::Integer(at),
            Value::Integer(micros),
            Value::Array(words),
            ..,
        ] = &fields[..]
        else {
            return None;
        };
        Some(format!(
            "{id},{at},{micros},{}\n",
            command(&string(words.first()?)).unwrap_or(OTHER.into())
        ))
    };
    entries
        .iter()
        .filter_map(line)
        .reduce(|all, line| all + &line)
        .unwrap_or("(empty array)".into())
}
