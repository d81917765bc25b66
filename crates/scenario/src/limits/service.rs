use resplan_resp::command;

use super::{
    Checked, MAX_CALLERS, MAX_CONNECTIONS, MAX_PROCESSES, MAX_RUN, MAX_TIME, at_most, within,
};
use crate::load::Fault;
use crate::{Backoff, Call, Client, ClientMode, Load, Pool, Service, Size, Time};

/// Redis's own limit.
const MAX_VALUE: Size = Size(512 << 20);
const SOME_TIME: std::ops::RangeInclusive<Time> = Time::micros(1)..=MAX_TIME;
const ANY_TIME: std::ops::RangeInclusive<Time> = Time(0)..=MAX_TIME;

pub(super) fn check(service: &Service) -> Checked {
    let Service { workload, network, .. } = service;
    match workload.load {
        Load::Rate(rate) => within("workload.rate", rate, 0.001..=1e10)?,
        Load::Callers(callers) => within("workload.callers", callers, 1..=MAX_CALLERS)?,
    }
    within("workload.burst", workload.burst, 1..=1_000_000)?;
    within("workload.think", workload.think, Time(0)..=MAX_RUN)?;
    within("workload.keys", workload.keys as f64, 1.0..=1e12)?;
    within("workload.skew", workload.skew, 0.0..=10.0)?;
    within("workload.hot_share", workload.hot_share, 0.0..=1.0)?;

    for (name, call) in &service.calls {
        check_call(call).map_err(|fault| fault.within(name).within("calls"))?;
    }
    if let Some((name, _)) =
        service.calls.first().filter(|_| service.calls.values().all(|call| call.share == 0.0))
    {
        let fault = Fault::at(&["share"], "every call's share is zero")
            .help("give at least one a share above zero");
        return Err(fault.within(name).within("calls"));
    }
    check_client(&service.client).map_err(|fault| fault.within("client"))?;

    within("network.rtt", network.rtt, Time(0)..=Time::secs(60))?;
    within("network.jitter", network.jitter, Time(0)..=Time::secs(60))?;
    within("network.give_up", network.give_up, Time::millis(1)..=MAX_TIME)?;
    if network.bandwidth.is_some_and(|bandwidth| bandwidth.0 < 125.0) {
        return Err(Fault::at(&["network.bandwidth"], "must be at least 1kbps")
            .help("leave it out for no limit"));
    }

    within("plan.safety_factor", service.safety_factor, 0.01..=1e3)?;
    let Some(slo) = &service.slo else { return Ok(()) };
    for (key, latency) in
        [("slo.mean", slo.mean), ("slo.p50", slo.p50), ("slo.p99", slo.p99), ("slo.p999", slo.p999)]
    {
        within(key, latency, Time(1)..=MAX_TIME)?;
    }
    within("slo.error_rate", slo.error_rate, 0.0..=1.0)?;
    within("slo.throughput", slo.throughput, 0.0..=1e12)
}

fn check_call(call: &Call) -> Checked {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "._-|".contains(c);
    if call.command.is_empty() || call.command.len() > 64 || !call.command.chars().all(is_name) {
        return Err(Fault::at(&["command"], "this is not a command's name")
            .help("write the name alone, as in \"HGETALL\""));
    }
    if let Some(meant) = misspelt(&call.command).filter(|_| call.exec.is_none()) {
        return Err(Fault::at(&["command"], format!("there is no command {}", call.command)).help(
            format!("did you mean `{meant}`? For a command that resplan does not know, set `exec`"),
        ));
    }
    within("share", call.share, 0.0..=1e15)?;
    within("pipeline", call.pipeline, 1..=1_000_000)?;
    within("keys", call.keys, 1..=1_000_000)?;
    let largest = call.value.ends().1;
    within("value", largest, Size(0)..=MAX_VALUE)?;
    within("exec", call.exec.as_ref().map(|exec| exec.ends().1), Time(0)..=Time::secs(3_600))?;
    within("block", call.block.as_ref().map(|block| block.ends().1), Time(0)..=Time::secs(3_600))?;
    let keys = f64::from(call.pipeline) * f64::from(call.keys);
    at_most(&["pipeline", "keys"], keys, 10_000_000, "keys in one call")?;
    at_most(
        &["value", "pipeline", "keys"],
        keys * largest.0 as f64,
        (64_u64 << 30) as f64,
        "bytes in one call",
    )
}

/// The known command that `name` is one slip away from. A module's `PREFIX.NAME` may be anything.
fn misspelt(name: &str) -> Option<&'static str> {
    if command::lookup(name.as_bytes()).is_some() || name.trim_matches('.').contains('.') {
        return None;
    }
    command::all()
        .map(|known| known.name)
        .find(|known| strsim::damerau_levenshtein(name, known) == 1)
}

fn check_client(client: &Client) -> Checked {
    within("instances", client.instances, 1..=MAX_PROCESSES)?;
    within("cores", client.cores, 1..=1_024)?;
    within("connections", client.connections, 1..=10_000)?;
    within("workers", client.workers, 1..=u32::MAX)?;
    let timeouts = [
        ("timeout", client.timeout),
        ("connect_timeout", client.connect_timeout),
        ("dead_after", client.dead_after),
    ];
    for (key, timeout) in timeouts {
        within(key, timeout, SOME_TIME)
            .map_err(|fault| fault.help("use a time from 1us to 720h, or \"none\""))?;
    }
    within("retries", client.retries, 0..=1_000)?;
    within("handshake", client.handshake, 0..=100)?;
    within("dial", client.dial, Time(0)..=Time::secs(10))?;
    check_backoff(&client.backoff).map_err(|fault| fault.within("backoff"))?;
    check_backoff(&client.reconnect).map_err(|fault| fault.within("reconnect"))?;
    within("reconnect.base", client.reconnect.base, Time::micros(100)..=MAX_TIME)?;
    within("reconnect.max", client.reconnect.max, Time::micros(100)..=MAX_TIME)?;
    check_pool(&client.pool, client).map_err(|fault| fault.within("pool"))
}

fn check_backoff(backoff: &Backoff) -> Checked {
    within("base", backoff.base, ANY_TIME)?;
    within("factor", backoff.factor, 1.0..=100.0)?;
    within("max", backoff.max, ANY_TIME)?;
    within("jitter", backoff.jitter, 0.0..=1.0)
}

fn check_pool(pool: &Pool, client: &Client) -> Checked {
    within("max", pool.max, 1..=u32::MAX)
        .map_err(|fault| fault.help("use at least 1, or \"unlimited\""))?;
    within("min_idle", pool.min_idle, 0..=MAX_CONNECTIONS)?;
    within("max_wait", pool.max_wait, ANY_TIME)?;
    within("sweep_interval", pool.sweep_interval, Time::millis(1)..=MAX_TIME)?;
    within("tests_per_run", pool.tests_per_run, 1..=u32::MAX)?;
    within("idle_timeout", pool.idle_timeout, Time::millis(1)..=MAX_TIME)?;
    within("max_lifetime", pool.max_lifetime, Time::millis(1)..=MAX_TIME)?;
    within("remove_abandoned", pool.remove_abandoned, Time::millis(1)..=MAX_TIME)?;
    within("leak", pool.leak, 0.0..=1.0)?;
    for (name, cap) in [("max", pool.max), ("max_idle", pool.max_idle)] {
        if let Some(cap) = cap.filter(|cap| *cap < pool.min_idle && client.mode == ClientMode::Pool)
        {
            let preset = client
                .library
                .as_ref()
                .map(|library| format!(", which {library} sets unless you do"));
            return Err(Fault::at(
                &["min_idle", name],
                format!("`min_idle` ({}) is above `{name}` ({cap})", pool.min_idle),
            )
            .help(format!("lower `min_idle`, or raise `{name}`{}", preset.unwrap_or_default())));
        }
    }
    Ok(())
}
