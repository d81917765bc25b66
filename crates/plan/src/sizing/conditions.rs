//! What a configuration is put through, beyond what its file says.

use resplan_scenario::{Load, ProxyMode, Scenario, Service, Size, Time};

use super::footprint::pools_per_instance;

/// A window shorter than this many round trips shows little but its own start.
const FEWEST_ROUND_TRIPS: f64 = 50.0;
const FEWEST_CALLS_FOR_A_POOL: f64 = 100.0;
const LONGEST_SPAN: Time = Time::secs(3_600);

#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    /// Multiplies the planned load.
    pub load: f64,
    /// Multiplies the planned data.
    pub data: f64,
    /// Added to the round trip and to the latency objectives alike.
    pub extra_rtt: Time,
    pub has_events: bool,
    /// Pools grow well ahead of the load, to show what the servers themselves can take.
    pub has_roomy_pools: bool,
}

impl Conditions {
    pub const PLANNED: Self =
        Self { load: 1.0, data: 1.0, extra_rtt: Time(0), has_events: true, has_roomy_pools: false };

    pub fn apply(self, growth: f64, scenario: &mut Scenario) {
        scenario.server.data = Size((scenario.server.data.0 as f64 * growth * self.data) as u64);
        if !self.has_events {
            scenario.events.clear();
        }
        let instances: u32 =
            scenario.services.values().map(|service| service.client.instances).sum();
        let is_shared =
            scenario.proxy.as_ref().is_some_and(|proxy| proxy.mode == ProxyMode::Shared);
        // Behind shared links, a pool's connections end at the proxy.
        let fair_share = if is_shared { u32::MAX } else { scenario.server.maxclients / instances };
        for service in scenario.services.values_mut() {
            scale_load(service, growth * self.load);
            lengthen_round_trip(service, self.extra_rtt);
            if self.has_roomy_pools {
                let ample =
                    |max| ((f64::from(max) * self.load * 4.0) as u32).min(fair_share).max(max);
                let pool = &mut service.client.pool;
                (pool.max, pool.max_idle) = (pool.max.map(ample), pool.max_idle.map(ample));
            }
        }
        // As many calls as were planned say as much, and open as many connections, at any pace.
        scenario.warmup = rescaled(scenario, scenario.warmup, self.load.recip());
        scenario.duration = rescaled(scenario, scenario.duration, self.load.recip());
    }
}

fn scale_load(service: &mut Service, factor: f64) {
    match &mut service.workload.load {
        Load::Rate(rate) => *rate *= factor,
        Load::Callers(callers) => *callers = (f64::from(*callers) * factor).round().max(1.0) as u32,
    }
}

fn lengthen_round_trip(service: &mut Service, extra: Time) {
    service.network.rtt.0 += extra.0;
    let Some(slo) = &mut service.slo else { return };
    for limit in [&mut slo.mean, &mut slo.p50, &mut slo.p99, &mut slo.p999].into_iter().flatten() {
        limit.0 += extra.0;
    }
}

fn scale_time(time: Time, factor: f64) -> Time {
    Time((time.0 as f64 * factor) as u64)
}

/// `factor` times `span`, unless that would change the events' part in it, or leave too few round trips.
fn rescaled(scenario: &Scenario, span: Time, factor: f64) -> Time {
    if !scenario.events.is_empty() {
        return span;
    }
    let rtt = scenario.services.values().map(|service| service.network.rtt).max();
    let shortest = scale_time(rtt.unwrap_or_default(), FEWEST_ROUND_TRIPS).min(span);
    scale_time(span, factor).clamp(shortest, LONGEST_SPAN.max(span))
}

/// The scenario with a window that gives its quietest service about `calls`, where that is shorter.
pub fn shortened(scenario: &Scenario, calls: f64) -> Scenario {
    let share_needed = |service: &Service| {
        let pools = f64::from(service.client.instances) * f64::from(pools_per_instance(scenario));
        let calls = calls.max(FEWEST_CALLS_FOR_A_POOL * pools);
        calls_per_second(service).map_or(0.1, |rate| calls / rate / scenario.duration.as_secs())
    };
    let factor = scenario.services.values().map(share_needed).fold(0.0, f64::max);
    Scenario {
        duration: rescaled(scenario, scenario.duration, factor.min(1.0)),
        ..scenario.clone()
    }
}

/// The scenario with a window that is `factor` times as long, where that is longer.
pub fn lengthened(scenario: &Scenario, factor: f64) -> Scenario {
    Scenario {
        duration: rescaled(scenario, scenario.duration, factor.max(1.0)),
        ..scenario.clone()
    }
}

/// `None` for a closed loop.
pub fn calls_per_second(service: &Service) -> Option<f64> {
    let Load::Rate(commands) = service.workload.load else { return None };
    let calls = || service.calls.values();
    let shares: f64 = calls().map(|call| call.share).sum();
    let depth: f64 = calls().map(|call| call.share * f64::from(call.pipeline)).sum();
    Some(commands * shares / depth)
}
