//! A run's hosts: servers, then proxies, then client instances, numbered from 0.

use std::ops::Range;

use resplan_scenario::Scenario;

use crate::{Fault, Processor};

pub struct Topology {
    pub hosts: usize,
    /// All that are ever in service.
    pub proxies: Range<usize>,
    pub proxies_in_service: usize,
    proxy_turn: usize,
    shares_core: bool,
}

impl Topology {
    pub fn new(scenario: &Scenario, faults: &[(u64, Fault)]) -> Self {
        let (shards, proxy) = (scenario.server.shards as usize, scenario.proxy.as_ref());
        let in_service = proxy.map_or(0, |proxy| proxy.instances);
        let most = faults.iter().fold(in_service, |most, (_, fault)| match fault {
            Fault::Proxies { instances } if proxy.is_some() => most.max(*instances),
            _ => most,
        });
        let proxies = shards..shards + most as usize;
        let instances = scenario.services.values().map(|service| service.client.instances as usize);
        Self {
            hosts: proxies.end + instances.sum::<usize>(),
            proxies,
            proxies_in_service: in_service as usize,
            proxy_turn: 0,
            shares_core: proxy.is_some_and(|proxy| proxy.shares_core),
        }
    }

    /// One for each host.
    pub fn processors(&self, scenario: &Scenario) -> Vec<Processor> {
        let servers = (0..scenario.server.shards).map(|shard| Processor::server(scenario, shard));
        let proxies = (0..self.proxies.len() as u32).map(|index| Processor::proxy(scenario, index));
        let clients = scenario.services.iter().flat_map(|(name, service)| {
            (0..service.client.instances)
                .map(move |instance| Processor::client(scenario, name, service, instance))
        });
        servers.chain(proxies).chain(clients).collect()
    }

    /// Each shard and proxy that share a core.
    pub fn partners(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.proxies.start).zip(self.proxies.clone()).filter(|_| self.shares_core)
    }

    /// The host that a client reaches when it dials `endpoint`.
    pub fn first_hop(&mut self, endpoint: u32) -> usize {
        if self.proxies.is_empty() {
            return endpoint as usize;
        }
        self.proxy_turn += 1;
        self.proxies.start + (self.proxy_turn - 1) % self.proxies_in_service.max(1)
    }
}
