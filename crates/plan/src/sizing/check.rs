//! The constraints on a configuration, and how near it comes to each.

use resplan_metrics::{CallResults, Point};
use resplan_scenario::{Scenario, Slo};
use serde::Serialize;

use super::footprint::connection_ceiling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    /// Latencies are in microseconds.
    Mean,
    P50,
    P99,
    P999,
    ErrorRate,
    /// The only limit that is a floor.
    Throughput,
    /// Zero unless the run is saturated, and then calls started over calls finished.
    Backlog,
    ServerCpu,
    ProxyCpu,
    /// Bytes on one shard.
    Memory,
    /// Connections on one shard.
    Maxclients,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Check {
    pub constraint: Constraint,
    /// Named only when there are several.
    pub service: Option<String>,
    pub value: f64,
    /// Half the width of the 95% interval around `value`; 0 for a single run.
    pub margin: f64,
    pub limit: f64,
}

impl Check {
    fn new(constraint: Constraint, value: f64, limit: f64) -> Self {
        Self { constraint, service: None, value, margin: 0.0, limit }
    }

    /// How many times over its limit the worse end of the interval is. It is met up to 1.
    pub fn ratio(&self) -> f64 {
        // Keeps the ratio finite, and rising with the errors, when none is allowed.
        const FEW_ERRORS: f64 = 1e-4;
        let high = self.value + self.margin;
        match self.constraint {
            Constraint::Throughput => self.limit / (self.value - self.margin).max(1e-9),
            Constraint::ErrorRate => (high + FEW_ERRORS) / (self.limit + FEW_ERRORS),
            Constraint::Backlog if self.value > 0.0 => 1.0 + self.value,
            _ => high / self.limit.max(1e-9),
        }
    }

    pub fn is_met(&self) -> bool {
        self.ratio() <= 1.0
    }
}

/// What a shard must have room for when every pool is full, whether or not a run fills them.
pub fn at_full_pools(scenario: &Scenario) -> Vec<Check> {
    room(scenario, connection_ceiling(scenario).unwrap_or(0) as f64, 0.0).collect()
}

fn room(scenario: &Scenario, connections: f64, peak_memory: f64) -> impl Iterator<Item = Check> {
    let server = &scenario.server;
    let memory = server.data.0 as f64 / f64::from(server.shards)
        + connections * server.connection_memory.0 as f64;
    let memory = memory.max(peak_memory);
    let memory = server.memory.map(|limit| Check::new(Constraint::Memory, memory, limit.0 as f64));
    let maxclients = Check::new(Constraint::Maxclients, connections, server.maxclients.into());
    memory.into_iter().chain([maxclients])
}

/// Every constraint on a run. Runs of one configuration list them in the same order.
pub fn of_run(scenario: &Scenario, headroom: f64, point: &Point) -> Vec<Check> {
    let mut checks = Vec::new();
    for (name, service) in &scenario.services {
        let Some(slo) = &service.slo else { continue };
        let own = point.services.get(name);
        let objectives = objectives(slo, own.unwrap_or(&point.calls));
        let service = own.map(|_| name.clone());
        checks.extend(objectives.map(|check| Check { service: service.clone(), ..check }));
    }
    if headroom > 0.0 {
        let cpu = |constraint, used| Check::new(constraint, used, 1.0 - headroom);
        checks.push(cpu(Constraint::ServerCpu, point.server.tier.cpu));
        checks.extend(point.proxy.map(|proxy| cpu(Constraint::ProxyCpu, proxy.cpu)));
    }
    // A run can ask for more than the ceiling: for links that a shared proxy lends out, and for
    // connections that replace those which the server has not yet seen close.
    let refused = point.server.rejected_connections;
    let asked = u64::from(point.server.connections_peak) + refused;
    let connections = connection_ceiling(scenario).unwrap_or(0).max(asked);
    checks.extend(room(scenario, connections as f64, point.server.memory_peak as f64));
    checks
}

fn objectives(slo: &Slo, calls: &CallResults) -> impl Iterator<Item = Check> {
    use Constraint::*;
    let latency = calls.latency_us;
    let latencies = [
        (Mean, latency.mean, slo.mean),
        (P50, latency.p50, slo.p50),
        (P99, latency.p99, slo.p99),
        (P999, latency.p999, slo.p999),
    ];
    let finished = calls.counts.succeeded + calls.errors.total();
    let backlog = (finished + calls.unfinished + 1) as f64 / (finished + 1) as f64;
    let is_stuck = finished == 0 && calls.unfinished > 0;
    let latencies = latencies.into_iter().filter_map(|(constraint, value, limit)| {
        Some(Check::new(constraint, value, limit?.0 as f64 / 1e3))
    });
    latencies
        .chain(slo.throughput.map(|least| Check::new(Throughput, calls.throughput, least)))
        .chain([
            Check::new(ErrorRate, calls.error_rate, slo.error_rate),
            Check::new(Backlog, if calls.saturated || is_stuck { backlog } else { 0.0 }, 1.0),
        ])
}

/// How far `checks` are from all being met; 0 when they are.
pub fn miss(checks: &[Check]) -> f64 {
    checks.iter().map(|check| libm::log(check.ratio().max(1.0))).sum()
}
