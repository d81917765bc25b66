//! Runs the processes in order of time, applies the faults and takes the samples.

use resplan_metrics::Point;
use resplan_model::{Application, Fault, NEVER, Observer, Processor, faults, router_config};
use resplan_scenario::Scenario;

use crate::client::Client;
use crate::network::Network;
use crate::pass::{Pass, Writer};
use crate::proxy::Proxy;
use crate::scout::Scout;
use crate::server::Server;

/// A backlog can also be requests whose callers have given up, or the connections that they left.
const MOST_PARCELS: usize = 4_000_000;
const MOST_SOCKETS: usize = 8_000_000;

pub(crate) struct World<'a> {
    scenario: &'a Scenario,
    net: Network,
    /// By host.
    processors: Vec<Processor>,
    servers: Vec<Server>,
    proxies: Vec<Proxy>,
    clients: Vec<Client>,
    /// Latest first.
    faults: Vec<(u64, Fault)>,
    observer: Observer,
    /// No host can affect another in less time.
    lookahead: u64,
    scout: Scout,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let mut faults = faults(scenario);
        faults.reverse();
        let mut net = Network::new(scenario, &faults);
        (net.topology.proxies.end..net.topology.hosts).for_each(|host| net.summon(host, 0));
        let clients = (0..scenario.services.len()).flat_map(|service| {
            Application::fleet(scenario, service).map(move |app| Client::new(app, service))
        });
        let used = scenario.services.len() + usize::from(scenario.proxy.is_some());
        let lookahead = net.links[..used].iter().map(|link| link.floor).min().unwrap_or(0);
        Self {
            scenario,
            lookahead: if net.topology.partners().next().is_some() { 0 } else { lookahead },
            processors: net.topology.processors(scenario),
            servers: (0..scenario.server.shards).map(|_| Server::new(&scenario.server)).collect(),
            proxies: net.topology.proxies.clone().map(|_| new_proxy(scenario)).collect(),
            clients: clients.collect(),
            scout: Scout::default(),
            net,
            faults,
            observer: Observer::new(scenario),
        }
    }

    pub fn run(mut self) -> Point {
        while self.observer.next_sample() != NEVER {
            let sample_at = self.observer.next_sample();
            let until = self.faults.last().map_or(NEVER, |(at, _)| *at).min(sample_at);
            if let Err(now) = self.run_until(until) {
                self.observer.stop_early();
                self.sample(now);
            } else if until == sample_at {
                self.sample(until);
            } else if let Some((_, fault)) = self.faults.pop() {
                self.apply(until, &fault);
            }
        }
        self.observer.finish()
    }

    /// The error is the time at which the backlog passed its limit.
    fn run_until(&mut self, until: u64) -> Result<(), u64> {
        loop {
            let (now, host) = self.net.agenda.first();
            if now >= until {
                return Ok(());
            }
            if now >= self.scout.next_visit {
                self.scout.look_ahead(now, &self.net, &self.clients);
            }
            self.step(now, host, until.min(now + self.lookahead));
            if self.observer.calls.is_overwhelmed()
                || self.net.depot.peak() > MOST_PARCELS
                || self.net.sockets.peak() > MOST_SOCKETS
            {
                return Err(now);
            }
        }
    }

    /// Everything that happens to the host before `known_until` is already in its inbox.
    #[inline]
    fn step(&mut self, now: u64, host: usize, known_until: u64) {
        let proxies = self.net.topology.proxies.clone();
        let mut pass =
            Pass { net: &mut self.net, cpu: &mut self.processors[host], host, clock: now };
        pass.host().due = 0;
        let writer = pass.writer();
        if !pass.host().is_writing {
            let idle = now - pass.host().free_at;
            if idle > 0 || pass.host().is_displaced {
                pass.cpu.wake(&mut pass.clock, idle);
                if pass.host().is_displaced && pass.host().partner.is_some() {
                    pass.cpu.switch(&mut pass.clock);
                }
                // Others run first, so that the pass finds what they send during the wake-up.
                if pass.clock > known_until {
                    return pass.finish(true);
                }
            }
            pass.cpu.pass(&mut pass.clock);
            let calls = &mut self.observer.calls;
            pass.host().deadline = match writer {
                Writer::Server => self.servers[host].run(&mut pass, calls),
                Writer::Proxy => self.proxies[host - proxies.start].run(&mut pass),
                Writer::Client => self.clients[host - proxies.end].run(&mut pass, calls),
            };
        }
        pass.flush(writer);
        let is_writing = pass.host().is_writing;
        pass.finish(is_writing);
    }

    fn sample(&mut self, now: u64) {
        let hosts = &mut self.net.hosts;
        let interface = hosts.iter_mut().map(|host| host.interface.take_busy()).max();
        let usage: Vec<_> = self.processors.iter_mut().map(|cpu| cpu.take_usage(now)).collect();
        let applications = self.clients.iter_mut().map(|client| &mut client.application);
        let shards = self.servers.iter_mut().zip(hosts).zip(&usage);
        self.observer.sample(
            now,
            applications.zip(usage[self.net.topology.proxies.end..].iter().copied()),
            usage[self.net.topology.proxies.clone()].iter().copied(),
            shards.map(|((server, host), cpu)| server.take_sample(host, *cpu)),
            interface.unwrap_or(0),
        );
    }

    fn apply(&mut self, now: u64, fault: &Fault) {
        match *fault {
            Fault::Occupy { shard, length, works, logged } => {
                let host = shard as usize;
                if works {
                    let mut clock = self.net.hosts[host].free_at.max(now);
                    self.processors[host].work(&mut clock, length as f64);
                }
                self.servers[host].log(logged.into(), length as f64);
                self.net.occupy(host, now, length);
            }
            Fault::Crash { shard, silent, until } => self.crash(now, shard as usize, silent, until),
            Fault::DropIdle { service, shard, idle } => {
                let dropped = self.net.sockets.select(|socket| {
                    socket.host as usize >= self.net.topology.proxies.end
                        && usize::from(socket.path.link) == service
                        && shard.is_none_or(|shard| shard == u32::from(socket.path.shard))
                        && now.saturating_sub(socket.last_active) >= idle
                });
                dropped.into_iter().for_each(|socket| self.net.sever(socket));
            }
            Fault::Pause { service, instances, length } => {
                let first = self.net.topology.proxies.end
                    + self.clients.partition_point(|client| usize::from(client.service) < service);
                (first..first + instances as usize)
                    .for_each(|host| self.net.occupy(host, now, length));
            }
            Fault::Proxies { instances } => {
                let before = self.net.topology.proxies_in_service;
                self.net.topology.proxies_in_service = instances as usize;
                for (index, host) in self.net.topology.proxies.clone().enumerate() {
                    if index < instances as usize {
                        self.net.hosts[host].down_until = 0;
                    } else if index < before {
                        self.crash(now, host, false, NEVER);
                        self.proxies[index] = new_proxy(self.scenario);
                    }
                }
            }
        }
    }

    fn crash(&mut self, now: u64, host: usize, silent: bool, until: u64) {
        let mut pass =
            Pass { net: &mut self.net, cpu: &mut self.processors[host], host, clock: now };
        pass.close_all(silent);
        let host = pass.host();
        (host.down_until, host.is_silent) = (until, silent);
    }
}

fn new_proxy(scenario: &Scenario) -> Proxy {
    let proxy = scenario.proxy.as_ref().expect("only a scenario with a proxy has proxy hosts");
    Proxy::new(router_config(proxy, &scenario.server))
}
