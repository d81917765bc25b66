//! Samples a run, and turns what it saw into a [`Point`].

mod calls;
mod objective;
mod totals;

pub use calls::Calls;
use resplan_metrics::{
    BUCKETS, Bottleneck, Bucket, CallResults, Counts, Incident, Point, PoolResults, Recorder,
    Resource, ServerResults, diagnose,
};
use resplan_scenario::{Load, Scenario};
pub use totals::ServerSample;
use totals::{FULL, Instance, Shard, Totals, highest};

use crate::NEVER;
use crate::application::{Application, calls_per_second};
use crate::coverage::extrapolations;
use crate::faults::occurrences;
use crate::processor::CpuUsage;

/// Callers who wait for their replies are held back by a resource only when it is this busy.
const HOLDS_CALLERS_BACK: f64 = 0.8;

pub struct Observer {
    pub calls: Calls,
    scenario: Scenario,
    /// The first one ends the warm-up, and each later one a bucket.
    samples: usize,
    sampled_at: u64,
    /// Before the measured window opens, the warm-up.
    window: Totals,
    /// For each recorder, the calls under way when the window opened.
    carried_in: Vec<u64>,
    /// For each bucket, the resource that was full.
    full: Vec<Option<Resource>>,
    stopped_early: bool,
}

impl Observer {
    pub fn new(scenario: &Scenario) -> Self {
        Self {
            calls: Calls::new(scenario),
            scenario: scenario.clone(),
            samples: 0,
            sampled_at: 0,
            window: Totals::default(),
            carried_in: Vec::new(),
            full: Vec::new(),
            stopped_early: false,
        }
    }

    /// When to call [`Self::sample`]; [`NEVER`] once the run is over.
    pub fn next_sample(&self) -> u64 {
        if self.stopped_early || self.samples > BUCKETS {
            return NEVER;
        }
        self.scenario.warmup.0 + self.scenario.duration.0 * self.samples as u64 / BUCKETS as u64
    }

    /// Makes the next sample the last, whenever it is taken. If the warm-up is not over, the
    /// results describe the warm-up.
    pub fn stop_early(&mut self) {
        self.stopped_early = true;
    }

    /// Takes what every process did since the last sample, in the same order each time, with the
    /// instances in order of service. `interface` is the busiest [`Interface`](crate::Interface)'s time.
    pub fn sample<'a>(
        &mut self,
        now: u64,
        clients: impl Iterator<Item = (&'a mut Application, CpuUsage)>,
        proxies: impl Iterator<Item = CpuUsage>,
        shards: impl Iterator<Item = ServerSample>,
        interface: u64,
    ) {
        let instance = |(application, cpu): (&mut Application, _)| {
            Instance::new(application.service(), application.take_activity(now), cpu)
        };
        let latest = Totals {
            nanos: (now - self.sampled_at) as f64,
            instances: clients.map(instance).collect(),
            proxies: proxies.collect(),
            shards: shards.map(|sample| Shard::new(&self.scenario, sample)).collect(),
            interface: interface as f64,
        };
        if self.samples > 0 || self.stopped_early {
            self.close_bucket(&latest);
        } else {
            self.calls.open_window(&self.scenario);
            let under_way =
                |service| latest.instances_of(service).map(|instance| instance.under_way).sum();
            self.carried_in = self.audiences().map(under_way).collect();
        }
        self.samples += 1;
        self.sampled_at = now;
    }

    /// Whose calls each recorder holds: one service's, or everyone's.
    fn audiences(&self) -> impl Iterator<Item = Option<usize>> + use<> {
        let services = self.scenario.services.len();
        (0..services).map(Some).chain((services > 1).then_some(None))
    }

    fn close_bucket(&mut self, latest: &Totals) {
        let all = latest.all_shards();
        let gauges = Bucket {
            t_s: self.window.nanos / 1e9,
            connections: all.sample.connections_peak,
            server_cpu: latest
                .share(highest(latest.shards.iter().map(|shard| shard.sample.cpu.total()))),
            server_memory: all.memory_peak,
            ..Bucket::default()
        };
        for (service, recorder) in self.audiences().zip(&mut self.calls.recorders) {
            let backlog = latest.instances_of(service).map(|instance| instance.under_way).sum();
            let dials = latest.instances_of(service).map(|instance| instance.dials).sum();
            recorder.close_bucket(latest.nanos.max(1.0) / 1e9, Bucket { backlog, dials, ..gauges });
        }
        if !self.scenario.events.is_empty() {
            let fullest = latest.bottleneck(&self.scenario);
            self.full.push((fullest.utilisation >= FULL).then_some(fullest.resource));
        }
        self.window.add(latest);
    }

    pub fn finish(mut self) -> Point {
        let incident = self.incident();
        let recorders = std::mem::take(&mut self.calls.recorders).into_iter().enumerate();
        let mut results: Vec<CallResults> = self
            .audiences()
            .zip(recorders)
            .map(|(service, (index, recorder))| self.call_results(service, index, recorder))
            .collect();
        let mut calls = results.pop().unwrap_or_default();
        let services: indexmap::IndexMap<_, _> =
            self.scenario.services.keys().cloned().zip(results).collect();
        for (name, service) in &services {
            calls.saturated |= service.saturated;
            calls.pool.formula = calls.pool.formula.max(service.pool.formula);
            calls
                .slo_missed
                .extend(service.slo_missed.iter().map(|miss| format!("{name}: {miss}")));
        }
        let server = self.server_results();
        let proxies = self.scenario.proxy.as_ref();
        let fleet: u32 = self.window.instances.iter().map(|instance| instance.in_use_peak).sum();
        let through_proxy = proxies.map_or(0, |proxy| fleet / proxy.instances.max(1));
        Point {
            params: Default::default(),
            calls,
            proxy: proxies.map(|_| self.window.tier(self.window.proxies.iter().copied())),
            bottleneck: self.bottleneck(),
            incident,
            stopped_early: self.stopped_early,
            extrapolated: extrapolations(
                &self.scenario,
                server.connections_peak.max(through_proxy),
            ),
            server,
            services,
        }
    }

    fn call_results(
        &self,
        service: Option<usize>,
        index: usize,
        recorder: Recorder,
    ) -> CallResults {
        let window = &self.window;
        let instances = window.instances_of(service);
        let mut sum = Instance::default();
        instances.clone().for_each(|instance| sum.add(instance));
        let duplicates = &self.calls.duplicate_writes;
        let mut results = recorder.finish(Counts {
            carried_in: self.carried_in.get(index).copied().unwrap_or(0),
            started: sum.started,
            succeeded: 0,
            retries: sum.retries,
            duplicate_writes: service
                .map_or_else(|| duplicates.iter().sum(), |service| duplicates[service]),
            redirects: sum.redirects,
            dials: sum.dials,
            in_flight_mean: window.share(sum.under_way_area),
        });
        results.saturated |= self.stopped_early;
        results.client = window.tier(instances.clone().map(|instance| instance.cpu));
        let count = instances.count().max(1) as f64;
        let hold = sum.held / sum.holds.max(1) as f64;
        results.pool = PoolResults {
            formula: 0.0,
            in_use_peak: sum.in_use_peak,
            in_use_mean: window.share(sum.in_use_area) / count,
            hold_us: hold / 1e3,
        };
        if let Some(service) = service.map(|index| &self.scenario.services[index]) {
            let rate =
                calls_per_second(service).unwrap_or(window.share(sum.started as f64) * 1e9 / count);
            results.pool.formula = rate * hold * service.safety_factor / 1e9;
            results.slo_missed =
                service.slo.as_ref().map_or(Vec::new(), |slo| objective::missed(slo, &results));
        }
        results
    }

    fn server_results(&self) -> ServerResults {
        let window = &self.window;
        let all = window.all_shards();
        let samples = window.shards.iter().map(|shard| shard.sample);
        let busiest = samples
            .clone()
            .max_by(|a, b| {
                a.cpu.total().total_cmp(&b.cpu.total()).then(a.commands.cmp(&b.commands))
            })
            .unwrap_or_default();
        ServerResults {
            tier: window.tier(samples.clone().map(|shard| shard.cpu)),
            connections_peak: all.sample.connections_peak,
            commands_per_read: busiest.commands as f64 / busiest.reads.max(1) as f64,
            output_buffer_peak: all.sample.output_buffer_peak,
            memory_peak: all.memory_peak,
            shard_cpu: samples.map(|shard| window.share(shard.cpu.total())).collect(),
            rejected_connections: all.sample.rejected_connections,
            output_buffer_disconnects: all.sample.output_buffer_disconnects,
            slowlog_entries: all.sample.slowlog_entries,
        }
    }

    fn bottleneck(&self) -> Bottleneck {
        let fullest = self.window.bottleneck(&self.scenario);
        let closed = self
            .scenario
            .services
            .values()
            .all(|service| matches!(service.workload.load, Load::Callers(_)));
        if closed && fullest.utilisation < HOLDS_CALLERS_BACK {
            Bottleneck::default()
        } else {
            fullest
        }
    }

    fn incident(&self) -> Option<Incident> {
        let scenario = &self.scenario;
        let trigger = scenario
            .events
            .values()
            .flat_map(|event| occurrences(scenario, event))
            .reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))?;
        let seconds = |at: u64| (at - scenario.warmup.0).min(scenario.duration.0) as f64 / 1e9;
        Some(diagnose(
            self.calls.recorders.last()?.slices(),
            &self.full,
            seconds(trigger.start)..seconds(trigger.end),
        ))
    }
}
