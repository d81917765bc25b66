//! The state machines' settings, from a scenario's.

use resplan_client::{Backoff, Mode, MultiplexerConfig, NEVER, PoolConfig};
use resplan_scenario::{Client, ClientMode, Order, Proxy, ProxyMode, Server, Time};
use resplan_server::{Limits, OutputLimit};

fn or_never(time: Option<Time>) -> u64 {
    time.map_or(NEVER, |time| time.0)
}

fn backoff(backoff: resplan_scenario::Backoff) -> Backoff {
    Backoff {
        base: backoff.base.0,
        factor: backoff.factor,
        max: or_never(backoff.max),
        jitter: backoff.jitter,
    }
}

pub(crate) fn client_config(client: &Client, endpoints: u32) -> resplan_client::Config {
    let pool = &client.pool;
    let mode = match client.mode {
        ClientMode::Pool => Mode::Pool(PoolConfig {
            max: pool.max.unwrap_or(u32::MAX),
            min_idle: pool.min_idle,
            max_idle: pool.max_idle.unwrap_or(u32::MAX),
            max_wait: or_never(pool.max_wait),
            lifo: pool.order == Order::Lifo,
            test_on_borrow: pool.test_on_borrow,
            test_while_idle: pool.test_while_idle,
            sweep_interval: pool.sweep_interval.0,
            tests_per_run: pool.tests_per_run.unwrap_or(u32::MAX),
            idle_timeout: or_never(pool.idle_timeout),
            max_lifetime: or_never(pool.max_lifetime),
            leak: pool.leak,
            remove_abandoned: or_never(pool.remove_abandoned),
        }),
        ClientMode::Multiplexed => Mode::Multiplexed(MultiplexerConfig {
            connections: client.connections,
            reconnect: backoff(client.reconnect),
            replay: client.replay,
        }),
    };
    resplan_client::Config {
        endpoints,
        mode,
        timeout: or_never(client.timeout),
        connect_timeout: or_never(client.connect_timeout.or(client.timeout)),
        close_on_timeout: client.close_on_timeout,
        dead_after: or_never(client.dead_after),
        handshake: client.handshake,
        retries: client.retries,
        retry_exhausted: client.retry_exhausted,
        backoff: backoff(client.backoff),
    }
}

pub fn router_config(proxy: &Proxy, server: &Server) -> resplan_proxy::Config {
    resplan_proxy::Config {
        mode: match proxy.mode {
            ProxyMode::Shared => resplan_proxy::Mode::Shared,
            ProxyMode::Private => resplan_proxy::Mode::Private,
        },
        backends: server.shards as usize,
        shared_links: proxy.connections as usize,
        ..resplan_proxy::Config::default()
    }
}

pub fn server_limits(server: &Server) -> Limits {
    Limits {
        maxclients: server.maxclients as usize,
        idle_timeout: server.idle_timeout.map(|timeout| timeout.0).filter(|timeout| *timeout > 0),
        output: OutputLimit {
            hard: server.output_buffer_limit.map_or(0, |limit| limit.0),
            ..OutputLimit::default()
        },
        ..Limits::default()
    }
}
