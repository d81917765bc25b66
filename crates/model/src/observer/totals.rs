//! What processes did over a stretch of time, and how full that left each resource.

use resplan_metrics::{Bottleneck, Resource, Tier};
use resplan_scenario::{ClientMode, Scenario};

use crate::application::Activity;
use crate::processor::CpuUsage;

/// A resource this busy is full.
pub(super) const FULL: f64 = 0.95;

/// One shard. Counts and peaks are since the last sample.
#[derive(Clone, Copy, Debug, Default)]
pub struct ServerSample {
    pub cpu: CpuUsage,
    pub reads: u64,
    pub commands: u64,
    pub connections_peak: u32,
    pub output_buffer_peak: u64,
    pub rejected_connections: u64,
    pub output_buffer_disconnects: u64,
    pub slowlog_entries: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Shard {
    pub sample: ServerSample,
    pub memory_peak: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Instance {
    pub service: usize,
    pub cpu: CpuUsage,
    pub started: u64,
    pub found_no_worker: u64,
    pub redirects: u64,
    pub attempts: u64,
    pub found_full: u64,
    pub retries: u64,
    pub dials: u64,
    pub holds: u64,
    pub held: f64,
    pub in_use_area: f64,
    pub in_use_peak: u32,
    pub under_way_area: f64,
    /// At the end of the stretch.
    pub under_way: u64,
}

#[derive(Clone, Default)]
pub(super) struct Totals {
    pub nanos: f64,
    pub instances: Vec<Instance>,
    pub proxies: Vec<CpuUsage>,
    pub shards: Vec<Shard>,
    /// The time for which the busiest interface was in use.
    pub interface: f64,
}

impl Instance {
    pub fn new(service: usize, activity: Activity, cpu: CpuUsage) -> Self {
        let client = activity.client;
        Self {
            service,
            cpu,
            started: activity.started,
            found_no_worker: activity.found_no_worker,
            redirects: activity.redirects,
            attempts: client.attempts,
            found_full: client.found_full,
            retries: client.retries,
            dials: client.dials,
            holds: client.holds,
            held: client.held as f64,
            in_use_area: client.in_use.area as f64,
            in_use_peak: client.in_use.peak,
            under_way_area: activity.under_way.area as f64,
            under_way: activity.under_way.level.into(),
        }
    }

    /// Adds another instance, or a later stretch of this one, but for `under_way`.
    pub fn add(&mut self, other: &Self) {
        self.service = other.service;
        self.cpu.add(other.cpu, 1.0);
        self.started += other.started;
        self.found_no_worker += other.found_no_worker;
        self.redirects += other.redirects;
        self.attempts += other.attempts;
        self.found_full += other.found_full;
        self.retries += other.retries;
        self.dials += other.dials;
        self.holds += other.holds;
        self.held += other.held;
        self.in_use_area += other.in_use_area;
        self.in_use_peak = self.in_use_peak.max(other.in_use_peak);
        self.under_way_area += other.under_way_area;
    }
}

impl Shard {
    pub fn new(scenario: &Scenario, sample: ServerSample) -> Self {
        let server = &scenario.server;
        let connections = server.connection_memory.0.saturating_mul(sample.connections_peak.into());
        let memory = (server.data.0 / u64::from(server.shards)).saturating_add(connections);
        Self { sample, memory_peak: memory.saturating_add(sample.output_buffer_peak) }
    }

    pub fn add(&mut self, other: &Self) {
        let (sum, sample) = (&mut self.sample, other.sample);
        sum.cpu.add(sample.cpu, 1.0);
        sum.reads += sample.reads;
        sum.commands += sample.commands;
        sum.connections_peak = sum.connections_peak.max(sample.connections_peak);
        sum.output_buffer_peak = sum.output_buffer_peak.max(sample.output_buffer_peak);
        sum.rejected_connections += sample.rejected_connections;
        sum.output_buffer_disconnects += sample.output_buffer_disconnects;
        sum.slowlog_entries += sample.slowlog_entries;
        self.memory_peak = self.memory_peak.max(other.memory_peak);
    }
}

fn add_each<T: Clone + Default>(sums: &mut Vec<T>, more: &[T], add: impl Fn(&mut T, &T)) {
    sums.resize(more.len(), T::default());
    sums.iter_mut().zip(more).for_each(|(sum, next)| add(sum, next));
}

pub(super) fn highest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}

impl Totals {
    pub fn add(&mut self, later: &Self) {
        self.nanos += later.nanos;
        self.interface += later.interface;
        add_each(&mut self.instances, &later.instances, Instance::add);
        add_each(&mut self.proxies, &later.proxies, |sum, next| sum.add(*next, 1.0));
        add_each(&mut self.shards, &later.shards, Shard::add);
    }

    /// The instances of one service, or of all.
    pub fn instances_of(&self, service: Option<usize>) -> impl Iterator<Item = &Instance> + Clone {
        // Instances are in order of service.
        let before =
            |service| self.instances.partition_point(|instance| instance.service < service);
        self.instances
            [service.map_or(0..self.instances.len(), |only| before(only)..before(only + 1))]
        .iter()
    }

    pub fn all_shards(&self) -> Shard {
        let mut all = Shard::default();
        self.shards.iter().for_each(|shard| all.add(shard));
        all
    }

    /// `nanos` as a share of this stretch.
    pub fn share(&self, nanos: f64) -> f64 {
        nanos / self.nanos.max(1.0)
    }

    pub fn tier(&self, processes: impl Iterator<Item = CpuUsage> + Clone) -> Tier {
        let busiest =
            processes.clone().max_by(|a, b| a.total().total_cmp(&b.total())).unwrap_or_default();
        Tier {
            cpu: self.share(busiest.total()),
            cpu_total: self.share(processes.fold(0.0, |sum, process| sum + process.total())),
            cpu_reading: self.share(busiest.reading),
            cpu_writing: self.share(busiest.writing),
            cpu_executing: self.share(busiest.executing),
            cpu_connecting: self.share(busiest.connecting),
        }
    }

    /// A full resource fills those in front of it, so the one furthest from the caller is the
    /// cause. If none is full, this is the fullest.
    pub fn bottleneck(&self, scenario: &Scenario) -> Bottleneck {
        let mut server = self.share(highest(self.shards.iter().map(|shard| shard.sample.cpu.load)));
        let mut proxy = self.share(highest(self.proxies.iter().map(|cpu| cpu.load)));
        if scenario.proxy.as_ref().is_some_and(|proxy| proxy.shares_core) {
            *(if proxy > server { &mut proxy } else { &mut server }) = server + proxy;
        }
        // Unlike the others, maxclients slows nothing until it is reached.
        let maxclients = f64::from(self.all_shards().sample.rejected_connections > 0);
        let client = |instance: &Instance| &scenario.services[instance.service].client;
        let fullest =
            |fullness: &dyn Fn(&Instance) -> f64| highest(self.instances.iter().map(fullness));
        let pools = f64::from(if scenario.proxy.is_some() { 1 } else { scenario.server.shards });
        // One full pool among many shows only in how many calls had to wait.
        let use_of = |limit: Option<f64>, area: f64, waited: u64, asked: u64| {
            limit.map_or(0.0, |limit| {
                (self.share(area) / limit).max(waited as f64 / asked.max(1) as f64)
            })
        };
        let pool = fullest(&|instance| {
            let max =
                client(instance).pool.max.filter(|_| client(instance).mode == ClientMode::Pool);
            use_of(
                max.map(|max| f64::from(max) * pools),
                instance.in_use_area,
                instance.found_full,
                instance.attempts,
            )
        });
        let workers = fullest(&|instance| {
            use_of(
                client(instance).workers.map(f64::from),
                instance.under_way_area,
                instance.found_no_worker,
                instance.started,
            )
        });
        let candidates = [
            (Resource::ServerCpu, server),
            (Resource::ProxyCpu, proxy),
            (Resource::Bandwidth, self.share(self.interface)),
            (Resource::ClientCpu, self.share(fullest(&|instance| instance.cpu.load))),
            (Resource::Maxclients, maxclients),
            (Resource::Pool, pool),
            (Resource::Workers, workers),
        ];
        let hardware = candidates[..4].iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let full = hardware.into_iter().chain(&candidates[4..]).find(|(_, used)| *used >= FULL);
        match full.or(candidates.iter().max_by(|a, b| a.1.total_cmp(&b.1))) {
            Some(&(resource, used)) if used > 0.0 => {
                Bottleneck { resource, utilisation: used.min(1.0) }
            }
            _ => Bottleneck::default(),
        }
    }
}
