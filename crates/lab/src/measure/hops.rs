//! What stands between the generator and the servers: relays and proxies, each on a thread.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use resplan_model::router_config;
use resplan_net::real::{Address, RealTime};
use resplan_net::{Connections, ExactClock, Options, run_proxy};
use resplan_proxy::{Proxy, Settings};
use resplan_scenario::{Scenario, Time, Transport};
use tempfile::TempDir;
use tokio::sync::{mpsc::UnboundedSender, oneshot};

use super::cores::{Cores, pin, thread_cpu_seconds};
use super::fleet::Fleet;
use super::relay::run_relay;
use super::summary::median;
use crate::Target;
use crate::control::{Conversation, runtime};

/// A loop that listens on loopback until it is dropped.
pub struct Hop {
    pub address: Address,
    /// Asks for the thread's CPU time. Dropping it ends the thread.
    asking: Option<UnboundedSender<oneshot::Sender<f64>>>,
    thread: Option<JoinHandle<()>>,
    _socket_folder: Option<TempDir>,
}

impl Hop {
    /// A relay that adds `rtt` on the way to `server`, on any of `cores` or, with none, anywhere.
    pub fn relay(server: Address, rtt: Time, cores: Vec<usize>) -> Result<Self> {
        let is_unix = matches!(server, Address::Unix(_));
        Self::start(is_unix, cores, async move |connections| {
            run_relay(connections, &server, rtt.0).await;
        })
    }

    fn start(
        is_unix: bool,
        cores: Vec<usize>,
        serve: impl AsyncFnOnce(&mut Connections<RealTime>) + Send + 'static,
    ) -> Result<Self> {
        let folder = is_unix.then(tempfile::tempdir).transpose()?;
        let wanted = match &folder {
            Some(folder) => Address::Unix(folder.path().join("socket")),
            None => Address::Tcp("127.0.0.1:0".into()),
        };
        let (asking, mut asked) = tokio::sync::mpsc::unbounded_channel::<oneshot::Sender<f64>>();
        let (report, started) = mpsc::channel();
        let thread = thread::spawn(move || {
            pin(&cores);
            let run = async {
                let listener = wanted.bind().await?;
                let clock = Box::new(ExactClock::since(Instant::now())?);
                let _ = report.send(listener.address());
                let mut connections =
                    Connections::with_clock(Options::for_proxy(), RealTime, clock);
                connections.listen(listener);
                tokio::task::spawn_local(async move { serve(&mut connections).await });
                while let Some(answer) = asked.recv().await {
                    let _ = answer.send(thread_cpu_seconds());
                }
                Ok(())
            };
            if let Err(error) = runtime().and_then(|runtime| runtime.block_on(run)) {
                let _ = report.send(Err(error));
            }
        });
        let address = started.recv()?.context("cannot listen on loopback")?;
        Ok(Self { address, asking: Some(asking), thread: Some(thread), _socket_folder: folder })
    }

    /// The CPU seconds that it has used, and when.
    pub(super) async fn cpu(&self) -> Result<(f64, Instant)> {
        let (answer, answered) = oneshot::channel();
        self.asking.as_ref().map(|asking| asking.send(answer));
        Ok((answered.await.context("the proxy stopped")?, Instant::now()))
    }
}

impl Drop for Hop {
    fn drop(&mut self) {
        self.asking = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// What a relay adds to a round trip beyond what it is told to: its wake-ups and system calls.
pub(super) async fn relay_overhead(server: &Target, cores: &Cores) -> Result<Time> {
    const HOLD: Duration = Duration::from_millis(1);
    let relay = Hop::relay(server.address().clone(), Time(HOLD.as_nanos() as u64), cores.all())?;
    let mut direct = Conversation::open(server).await?;
    let mut relayed = Conversation::open(&server.through(relay.address.clone())).await?;
    let mut added = Vec::new();
    for _ in 0..60 {
        let mut seconds = [0.0; 2];
        for (way, seconds) in [&mut direct, &mut relayed].into_iter().zip(&mut seconds) {
            tokio::time::sleep(HOLD).await;
            let sent = Instant::now();
            let _ = way.call(&["PING"]).await?;
            *seconds = sent.elapsed().as_secs_f64();
        }
        added.push(seconds[1] - seconds[0] - HOLD.as_secs_f64());
    }
    // More than this is a busy machine's doing, and would not hold for long.
    Ok(Time::micros((median(added).unwrap_or(0.0) * 1e6).clamp(0.0, 300.0) as u64))
}

/// The hops of one repetition.
#[derive(Default)]
pub(super) struct Path {
    /// For each service: the shards, or the proxies.
    pub endpoints: Vec<Vec<Target>>,
    pub proxies: Vec<Hop>,
    pub relays: Vec<Hop>,
    relay_overhead: u64,
}

impl Path {
    pub fn build(scenario: &Scenario, fleet: &Fleet, cores: &Cores) -> Result<Self> {
        let mut path = Self { relay_overhead: fleet.relay_overhead.0, ..Self::default() };
        let beyond_real = |rtt: Time| Time(rtt.0.saturating_sub(fleet.distance.0));
        let Some(proxy) = &scenario.proxy else {
            for service in scenario.services.values() {
                let shards = fleet.targets(service.network.transport)?;
                let shards = path.delay(shards, beyond_real(service.network.rtt), cores)?;
                path.endpoints.push(shards);
            }
            return Ok(path);
        };
        let shards = path.delay(fleet.targets(Transport::Tcp)?, beyond_real(proxy.rtt), cores)?;
        let is_unix = scenario.services[0].network.transport == Transport::Unix;
        let taken = (scenario.server.shards * scenario.server.io_threads.max(1)) as usize;
        for index in 0..proxy.instances as usize {
            let (chosen, usual) = (router_config(proxy, &scenario.server), Settings::default());
            let router = resplan_proxy::Config {
                max_private: usual.router.max_private,
                idle_timeout: usual.router.idle_timeout,
                ..chosen
            };
            let backends: Vec<_> = shards.iter().map(Target::anonymous).collect();
            let core = cores.others(if proxy.shares_core { index } else { taken + index }, 1);
            path.proxies.push(Hop::start(is_unix, core, async move |connections| {
                let mut proxy = Proxy::new(Settings { router, ..usual });
                run_proxy(&mut proxy, connections, |shard| backends[shard].clone().connect()).await;
            })?);
        }
        for service in scenario.services.values() {
            let proxies =
                path.proxies.iter().map(|hop| shards[0].behind_proxy(hop.address.clone()));
            let proxies = path.delay(proxies.collect(), service.network.rtt, cores)?;
            path.endpoints.push(proxies);
        }
        Ok(path)
    }

    fn delay(&mut self, targets: Vec<Target>, rtt: Time, cores: &Cores) -> Result<Vec<Target>> {
        if rtt.0 == 0 {
            return Ok(targets);
        }
        let through_relay = |target: Target| {
            let hold = Time(rtt.0.saturating_sub(self.relay_overhead));
            let relay = Hop::relay(target.address().clone(), hold, cores.all())?;
            let target = target.through(relay.address.clone());
            self.relays.push(relay);
            Ok(target)
        };
        targets.into_iter().map(through_relay).collect()
    }
}
