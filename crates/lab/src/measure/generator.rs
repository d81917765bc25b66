//! The load generator.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use resplan_metrics::Point;
use resplan_model::{Application, Batch, CpuUsage, Observer, Timing};
use resplan_net::{
    Clock, Commands, ConnId, Connections, ExactClock, Instance, Meter, Options, Script, Step,
    run_client,
};
use resplan_scenario::{Distribution, Scenario, Service};
use tokio::task::JoinSet;

use super::cores::thread_cpu_seconds;
use super::hops::Path;
use super::job::Job;
use crate::Target;

const CONNECTING_POLL: u64 = 500_000;
const LONGEST_CONNECTING: u64 = 5_000_000_000;

/// What all the generator's loops have done.
#[derive(Default)]
struct Tally {
    passes: Cell<u64>,
    sleeps: Cell<u64>,
    reads: Cell<u64>,
    writes: Cell<u64>,
    dials: Cell<u64>,
    connected: Cell<u64>,
    /// Connections that have had a reply.
    answered: Cell<u64>,
    first_error: RefCell<Option<String>>,
}

struct Counting(Rc<Tally>);

impl Meter for Counting {
    async fn step(&mut self, step: Step<'_>) {
        let counter = match step {
            Step::Pass { slept } => {
                self.0.sleeps.update(|sleeps| sleeps + u64::from(slept));
                &self.0.passes
            }
            Step::Read { .. } => &self.0.reads,
            Step::Write { .. } => &self.0.writes,
            _ => return,
        };
        counter.update(|count| count + 1);
    }
}

struct Watched {
    commands: Commands,
    tally: Rc<Tally>,
    is_new: Vec<bool>,
}

impl Script for Watched {
    #[inline]
    fn write(&mut self, conn: ConnId, batch: &Batch, out: &mut Vec<u8>) {
        self.commands.write(conn, batch, out);
    }

    fn on_dial(&mut self, conn: ConnId) {
        self.is_new.resize(self.is_new.len().max(conn + 1), false);
        self.is_new[conn] = true;
        self.tally.dials.update(|count| count + 1);
    }

    #[inline]
    fn on_reply(&mut self, conn: ConnId, _: &mut Timing) {
        let is_first = std::mem::take(&mut self.is_new[conn]);
        self.tally.answered.update(|count| count + u64::from(is_first));
    }

    fn on_error(&mut self, message: &str) {
        self.tally.first_error.borrow_mut().get_or_insert_with(|| message.into());
    }
}

/// Every client instance, each a loop on this thread.
pub(super) struct Generator {
    origin: Instant,
    clock: ExactClock,
    applications: Vec<Rc<RefCell<Application>>>,
    observer: Rc<RefCell<Observer>>,
    tally: Rc<Tally>,
    loops: JoinSet<()>,
}

impl Generator {
    pub fn start(scenario: &Scenario, job: &Job, path: &Path) -> Result<Self> {
        let observer = Rc::new(RefCell::new(Observer::new(scenario)));
        let fleets: Vec<Vec<_>> = (0..scenario.services.len())
            .map(|service| Application::fleet(scenario, service).collect())
            .collect();
        let origin = Instant::now();
        let mut generator = Self {
            origin,
            clock: ExactClock::since(origin)?,
            applications: Vec::new(),
            observer,
            tally: Rc::default(),
            loops: JoinSet::new(),
        };
        for (service, fleet) in fleets.into_iter().enumerate() {
            for application in fleet {
                let seed = scenario.seed.rotate_left(32) ^ generator.applications.len() as u64;
                let commands = job.commands[service].seeded(seed);
                let endpoints = path.endpoints[service].clone();
                let options = options(&scenario.services[service]);
                let is_proxied = scenario.proxy.is_some();
                generator.spawn(application, commands, endpoints, is_proxied, options)?;
            }
        }
        Ok(generator)
    }

    fn spawn(
        &mut self,
        application: Application,
        commands: Commands,
        endpoints: Vec<Target>,
        is_proxied: bool,
        options: Options,
    ) -> Result<()> {
        let application = Rc::new(RefCell::new(application));
        self.applications.push(application.clone());
        let (observer, tally) = (self.observer.clone(), self.tally.clone());
        let clock = Box::new(ExactClock::since(self.origin)?);
        let mut connections = Connections::with_clock(options, Counting(tally.clone()), clock);
        let script = Watched { commands, tally: tally.clone(), is_new: Vec::new() };
        let mut turn = self.applications.len();
        let connect = move |shard: u32| {
            turn += 1;
            let index = if is_proxied { turn % endpoints.len() } else { shard as usize };
            let (target, tally) = (endpoints[index].clone(), tally.clone());
            async move {
                let stream = target.connect().await;
                tally.connected.update(|count| count + 1);
                stream
            }
        };
        self.loops.spawn_local(async move {
            let (application, observer) = (&*application, &*observer);
            run_client(Instance { application, observer, script, connect }, &mut connections).await;
        });
        Ok(())
    }

    pub async fn sleep_until(&mut self, at: u64) {
        poll_fn(|context| self.clock.poll_until(context, at)).await;
    }

    /// Waits for the connections that are opened at the start, which over TLS can take seconds.
    pub async fn connect(&mut self) {
        self.sleep_until(self.clock.now() + CONNECTING_POLL).await;
        let first_dials = self.tally.dials.get();
        while self.tally.connected.get() < first_dials && self.clock.now() < LONGEST_CONNECTING {
            self.sleep_until(self.clock.now() + CONNECTING_POLL).await;
        }
    }

    /// Waits out the slow first calls: until no connection has had its first reply for `calm`,
    /// but for no more than `longest`.
    pub async fn break_in(&mut self, calm: u64, longest: u64) {
        let end = self.clock.now() + longest;
        while self.clock.now() < end {
            let before = self.tally.answered.get();
            self.sleep_until((self.clock.now() + calm).min(end)).await;
            if before > 0 && self.tally.answered.get() == before {
                return;
            }
        }
    }

    /// Opens or closes the window. Returns when, and the counts so far under their columns' names.
    pub fn sample(&self) -> (u64, [(&'static str, f64); 6]) {
        let now = self.clock.now();
        let mut borrowed: Vec<_> = self.applications.iter().map(|each| each.borrow_mut()).collect();
        let clients = borrowed.iter_mut().map(|each| (&mut **each, CpuUsage::default()));
        self.observer.borrow_mut().sample(now, clients, [].into_iter(), [].into_iter(), 0);
        let Tally { passes, sleeps, reads, writes, dials, .. } = &*self.tally;
        let cpu = if self.applications.len() == 1 { "client.cpu" } else { "client.cpu_total" };
        let counts = [
            (cpu, thread_cpu_seconds()),
            ("extra.client_passes_per_s", passes.get() as f64),
            ("extra.client_sleeps_per_s", sleeps.get() as f64),
            ("extra.client_reads_per_s", reads.get() as f64),
            ("extra.client_writes_per_s", writes.get() as f64),
            ("extra.dials_per_s", dials.get() as f64),
        ];
        (now, counts)
    }

    /// Closes every connection. Returns the first error that cost one.
    pub async fn stop(mut self) -> Option<String> {
        self.loops.shutdown().await;
        self.tally.first_error.take()
    }

    /// What callers saw between the two samples.
    pub fn results(&self, scenario: &Scenario) -> Point {
        self.observer.replace(Observer::new(scenario)).finish()
    }
}

/// Reads grow with the replies, as the model's do.
fn options(service: &Service) -> Options {
    let largest = service.calls.values().map(|call| match call.value {
        Distribution::Fixed(size) => size.0.saturating_mul(call.keys.into()),
        _ => 0,
    });
    let read_size = largest.max().unwrap_or(0).saturating_mul(4).clamp(16 << 10, 4 << 20) as usize;
    Options { read_size, write_size: usize::MAX, write_newest_first: false, ..Options::default() }
}
