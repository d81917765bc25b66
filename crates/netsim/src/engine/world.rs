//! Runs the loops in order of time, ticks turmoil, applies the faults and takes the samples.

use std::cell::RefCell;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::task::{Context, Waker};
use std::time::Duration;

use resplan_metrics::Point;
use resplan_model::{Application, Fault, NEVER, Observer, ServerSample, faults};
use resplan_scenario::Scenario;
use turmoil::net::{TcpListener, TcpStream};

use super::Refusal;
use super::agenda::Entry;
use super::kernel::{Kernel, Shared};
use super::process::{Launcher, Process};

/// How long turmoil's loopback takes, on turmoil's clock.
pub(super) const TICK: Duration = Duration::from_millis(8);
/// Just longer than that: tokio's timers count whole milliseconds.
const DELIVERY: Duration = Duration::from_millis(9);
/// On turmoil's network, which no real one can reach.
const ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 1);

pub(super) struct World {
    launcher: Launcher,
    kernel: Shared,
    listener: TcpListener,
    /// By host.
    processes: Vec<Process>,
    /// With their services.
    applications: Vec<(usize, Rc<RefCell<Application>>)>,
    /// Latest first.
    faults: Vec<(u64, Fault)>,
}

impl World {
    pub async fn new(scenario: Scenario) -> io::Result<Self> {
        let mut faults = faults(&scenario);
        faults.reverse();
        let kernel = Rc::new(RefCell::new(Kernel::new(&scenario, &faults)));
        let observer = Rc::new(RefCell::new(Observer::new(&scenario)));
        let applications: Vec<_> = (0..scenario.services.len())
            .flat_map(|service| {
                let fleet = Application::fleet(&scenario, service);
                fleet.map(move |application| (service, Rc::new(RefCell::new(application))))
            })
            .collect();
        let proxies = kernel.borrow().topology.proxies.clone();
        let launcher = Launcher { scenario, kernel: kernel.clone(), observer };
        let clients = (proxies.end..).zip(&applications);
        let processes: Vec<_> = (0..proxies.start)
            .map(|host| launcher.server(host))
            .chain(proxies.map(|host| launcher.proxy(host)))
            .chain(
                clients.map(|(host, (service, app))| launcher.client(host, *service, app.clone())),
            )
            .collect();
        (0..processes.len()).for_each(|host| kernel.borrow_mut().agenda.summon(host, 0));
        let listener = TcpListener::bind(ADDRESS).await?;
        Ok(Self { launcher, kernel, listener, processes, applications, faults })
    }

    pub async fn run(mut self) -> io::Result<Result<Point, Refusal>> {
        let observer = self.launcher.observer.clone();
        loop {
            let sample_at = observer.borrow().next_sample();
            if sample_at == NEVER {
                break;
            }
            let until = self.faults.last().map_or(NEVER, |(at, _)| *at).min(sample_at);
            if let Some(host) = self.next_turn(until) {
                self.give_turn(host).await?;
                if let Some(refusal) = self.kernel.borrow_mut().refusal.take() {
                    return Ok(Err(refusal));
                }
                if observer.borrow().calls.is_overwhelmed() {
                    observer.borrow_mut().stop_early();
                    self.sample();
                }
            } else if until == sample_at {
                self.sample();
            } else if let Some((_, fault)) = self.faults.pop() {
                self.apply(&fault);
            }
        }
        drop(self);
        let observer = Rc::into_inner(observer).expect("the loops are gone");
        Ok(Ok(observer.into_inner().finish()))
    }

    /// Moves the time on to the next host's turn, or else to `until`.
    fn next_turn(&self, until: u64) -> Option<usize> {
        let kernel = &mut *self.kernel.borrow_mut();
        while let Some((at, entry)) = kernel.agenda.pop_before(until) {
            kernel.now = at;
            match entry {
                Entry::News(socket, news) => kernel.announce(socket, news),
                Entry::Turn(host) => return Some(host),
            }
        }
        kernel.now = until;
        None
    }

    /// The loops' time stands still while turmoil's passes.
    async fn give_turn(&mut self, host: usize) -> io::Result<()> {
        loop {
            // The agenda says when to poll it again.
            let _ = self.processes[host].as_mut().poll(&mut Context::from_waker(Waker::noop()));
            if self.kernel.borrow().refusal.is_some() {
                return Ok(());
            }
            let unplugged = std::mem::take(&mut self.kernel.borrow_mut().unplugged);
            for id in unplugged {
                let (near, (far, _)) =
                    tokio::try_join!(TcpStream::connect(ADDRESS), self.listener.accept())?;
                let sockets = &mut self.kernel.borrow_mut().sockets;
                (sockets[id].stream, sockets[id.peer()].stream) = (Some(near), Some(far));
            }
            if !self.kernel.borrow().needs_tick {
                return Ok(());
            }
            tokio::time::sleep(DELIVERY).await;
            self.kernel.borrow_mut().tick += 1;
        }
    }

    fn sample(&self) {
        let Kernel { now, ref mut hosts, ref topology, .. } = *self.kernel.borrow_mut();
        let proxies = &topology.proxies;
        let interface = hosts.iter_mut().map(|host| host.interface.take_busy()).max();
        let usage: Vec<_> = hosts.iter_mut().map(|host| host.cpu.take_usage(now)).collect();
        let shards = hosts[..proxies.start].iter_mut().zip(&usage).map(|(host, &cpu)| {
            let fresh = ServerSample {
                connections_peak: host.clients,
                output_buffer_peak: host.unsent,
                ..ServerSample::default()
            };
            ServerSample { cpu, ..std::mem::replace(&mut host.sample, fresh) }
        });
        let mut applications: Vec<_> =
            self.applications.iter().map(|(_, application)| application.borrow_mut()).collect();
        let applications = applications.iter_mut().map(|application| &mut **application);
        self.launcher.observer.borrow_mut().sample(
            now,
            applications.zip(usage[proxies.end..].iter().copied()),
            usage[proxies.clone()].iter().copied(),
            shards,
            interface.unwrap_or(0),
        );
    }

    fn apply(&mut self, fault: &Fault) {
        let shared = self.kernel.clone();
        let (now, proxies) = (shared.borrow().now, shared.borrow().topology.proxies.clone());
        match *fault {
            Fault::Occupy { shard, length, works, logged } => {
                let mut kernel = shared.borrow_mut();
                let mut start = kernel.occupy(shard as usize, length);
                let host = &mut kernel.hosts[shard as usize];
                if works {
                    host.cpu.work(&mut start, length as f64);
                }
                let is_slow = length >= self.launcher.scenario.server.slowlog_threshold.0;
                host.sample.slowlog_entries += u64::from(logged && is_slow);
            }
            Fault::Crash { shard, silent, until } => self.crash(shard as usize, silent, until),
            Fault::DropIdle { service, shard, idle } => {
                let sockets = &mut shared.borrow_mut().sockets;
                let dropped = sockets.select(|socket| {
                    (socket.host >= proxies.end && socket.link == service)
                        && shard.is_none_or(|shard| shard == socket.shard)
                        && now.saturating_sub(socket.last_active) >= idle
                });
                dropped.into_iter().for_each(|socket| sockets.sever(socket));
            }
            Fault::Pause { service, instances, length } => {
                let first =
                    proxies.end + self.applications.partition_point(|(of, _)| *of < service);
                for host in first..first + instances as usize {
                    shared.borrow_mut().occupy(host, length);
                }
            }
            Fault::Proxies { instances } => {
                let instances = instances as usize;
                let before = std::mem::replace(
                    &mut shared.borrow_mut().topology.proxies_in_service,
                    instances,
                );
                for (index, host) in proxies.enumerate() {
                    if index < instances {
                        shared.borrow_mut().hosts[host].down_until = 0;
                    } else if index < before {
                        self.crash(host, false, NEVER);
                    }
                }
            }
        }
    }

    /// A fresh loop takes the old one's place, though it gets no connection before `until`.
    fn crash(&mut self, host: usize, silent: bool, until: u64) {
        self.kernel.borrow_mut().crash(host, silent, until);
        let is_server = host < self.kernel.borrow().topology.proxies.start;
        self.processes[host] =
            if is_server { self.launcher.server(host) } else { self.launcher.proxy(host) };
        let kernel = &mut *self.kernel.borrow_mut();
        kernel.agenda.summon(host, kernel.now);
    }
}
