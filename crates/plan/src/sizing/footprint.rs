//! What a configuration takes, which is known without running it.

use resplan_scenario::{ClientMode, Prices, ProxyMode, Scenario, Service};
use serde::Serialize;

const GIB: f64 = (1_u64 << 30) as f64;

/// Compared field by field, so that each field only breaks the ties of those above it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub struct Footprint {
    /// `None` without prices.
    pub price: Option<f64>,
    /// One for each server thread, proxy and client core.
    pub cores: u64,
    /// `server.memory` over all shards, in bytes.
    pub memory: u64,
    /// The most that bounded pools, multiplexers and shared links may open.
    pub connections: u64,
}

impl Footprint {
    pub fn of(scenario: &Scenario, prices: Option<&Prices>) -> Self {
        let clients = || scenario.services.values().map(|service| &service.client);
        let server = &scenario.server;
        let shards = u64::from(server.shards);
        let io_threads = shards * u64::from(server.io_threads - 1);
        let proxies = scenario.proxy.as_ref().map_or(0, |proxy| u64::from(proxy.instances));
        let instances: u64 = clients().map(|client| u64::from(client.instances)).sum();
        let client_cores: u64 = clients()
            .map(|client| u64::from(client.instances) * u64::from(client.cores.unwrap_or(1)))
            .sum();
        let memory = server.memory.map_or(0, |memory| memory.0.saturating_mul(shards));
        let bounded: u64 = scenario.services.values().filter_map(fleet_limit).sum();
        let connections = bounded * u64::from(pools_per_instance(scenario))
            + shared_links(scenario).unwrap_or(0) * shards;
        let price = prices.map(|prices| {
            let price = prices.shard * shards as f64
                + prices.io_thread * io_threads as f64
                + prices.memory_gib * memory as f64 / GIB
                + prices.proxy * proxies as f64
                + prices.client * instances as f64
                + prices.connection * connections as f64;
            // Equal prices must tie, whatever the rounding of their sums.
            (price * 1e9).round() / 1e9
        });
        Self { price, cores: shards + io_threads + proxies + client_cores, memory, connections }
    }
}

/// An instance keeps a pool for each shard, or one for the proxies.
pub fn pools_per_instance(scenario: &Scenario) -> u32 {
    if scenario.proxy.is_some() { 1 } else { scenario.server.shards }
}

/// The connections that one shard gets when every pool is full, as in a stall. `None` if a pool
/// has no limit.
pub fn connection_ceiling(scenario: &Scenario) -> Option<u64> {
    shared_links(scenario).or_else(|| scenario.services.values().map(fleet_limit).sum())
}

fn shared_links(scenario: &Scenario) -> Option<u64> {
    let proxy = scenario.proxy.as_ref().filter(|proxy| proxy.mode == ProxyMode::Shared)?;
    Some(u64::from(proxy.instances) * u64::from(proxy.connections))
}

/// The most connections that a service's instances may open to one peer.
fn fleet_limit(service: &Service) -> Option<u64> {
    let client = &service.client;
    let each = match client.mode {
        ClientMode::Pool => client.pool.max?,
        ClientMode::Multiplexed => client.connections,
    };
    Some(u64::from(client.instances) * u64::from(each))
}
