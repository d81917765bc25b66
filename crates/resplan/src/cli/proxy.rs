use std::num::{NonZeroU16, NonZeroUsize};

use anyhow::{Context, Result, ensure};
use resplan_net::real::{Address, RealTime};
use resplan_net::{Options, run_proxy};
use resplan_proxy::{Config, Mode, Proxy, Settings};

use super::Status;
use super::serve::listen;

const EXAMPLES: &str = "\
Examples:
  resplan proxy --listen 7001 --backend 7000
  resplan proxy --listen 7001 --backend cache-a:6379 --backend cache-b:6379
  redis-cli -p 7001 INFO proxy                 links, commands per write, orphans
  redis-cli -p 7001 PROXY MODE private         stop sharing, while running";

/// Run a proxy that carries many clients over a few backend links
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// PORT (on loopback), HOST:PORT or unix:PATH
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:6381")]
    listen: String,
    /// A Redis or Valkey server. Several split the 16,384 slots evenly, in the order given
    #[arg(long, value_name = "ADDR", required = true)]
    backend: Vec<String>,
    #[arg(long, value_enum, ignore_case = true, default_value_t = Sharing::Shared)]
    mode: Sharing,
    /// Shared links per backend, database, protocol and user
    #[arg(long, value_name = "N", default_value_t = NonZeroU16::MIN)]
    connections: NonZeroU16,
    /// The most private links per backend
    #[arg(long, value_name = "N", default_value_t = Settings::MAX_PRIVATE)]
    max_private: NonZeroUsize,
    /// Mebibytes that may pile up for one client before it is disconnected
    #[arg(long, value_name = "MIB", default_value_t = Settings::MAX_BACKLOG_MIB)]
    max_backlog: NonZeroU16,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sharing {
    /// Ordinary commands of all clients share links
    Shared,
    /// Each client with requests in flight has a pooled link to itself
    Private,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let backends: Result<Vec<Address>, _> =
            self.backend.iter().map(|text| text.parse()).collect();
        let backends = backends.context("--backend")?;
        let is_own =
            |backend: &Address| self.listen.parse().is_ok_and(|own: Address| own == *backend);
        ensure!(
            !backends.iter().any(is_own),
            "--backend is the proxy's own address: name the server behind it"
        );

        let defaults = Settings::default();
        let router = Config {
            mode: match self.mode {
                Sharing::Shared => Mode::Shared,
                Sharing::Private => Mode::Private,
            },
            backends: backends.len(),
            shared_links: self.connections.get().into(),
            max_private: Some(self.max_private.get()),
            ..defaults.router
        };
        let max_backlog = usize::from(self.max_backlog.get()) << 20;
        let mut proxy = Proxy::new(Settings { router, max_backlog, ..defaults });
        listen(&self.listen, Options::for_proxy(), RealTime, async |connections| {
            run_proxy(&mut proxy, connections, |backend| backends[backend].clone().connect()).await;
        })
    }
}
