//! The servers that points run against, and the keys that they hold for them.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow};
use resplan_net::real::Address;
use resplan_net::{Keyspace, Shelf};
use resplan_resp::encode;
use resplan_scenario::{Scenario, Time, Transport};

use super::cores::Cores;
use super::info::Info;
use super::{Options, Throwaway, guard};
use crate::Target;
use crate::control::Conversation;

pub(super) const MOST_FLEETS: usize = 32;
const SHORTEST_KEY_LIFETIME_S: u64 = 600;
/// Keys are stored and removed in pipelines of about this many bytes.
const PIPELINE_BYTES: usize = 64 << 10;
/// A round trip on one host that is shorter than this is kernel time, which a profile prices.
const LOOPBACK: Duration = Duration::from_micros(200);

enum Origin {
    Throwaway(Throwaway),
    Given(Target),
}

pub(super) struct Shard {
    control: Conversation,
    origin: Origin,
    /// From before any load.
    pub info: Info,
}

/// What tells throwaway servers apart.
#[derive(PartialEq)]
struct Setup {
    arguments: Vec<String>,
    shards: u32,
    tls: bool,
}

pub(super) struct Fleet {
    pub shards: Vec<Shard>,
    pub keyspace: Keyspace,
    /// The round trip to the furthest shard.
    pub distance: Time,
    /// Taken off each emulated round trip.
    pub relay_overhead: Time,
    /// `None` for servers that were given.
    setup: Option<Setup>,
    lifetime: Duration,
    stored_at: Option<SystemTime>,
}

impl Setup {
    fn of(scenario: &Scenario) -> Self {
        let mut services = scenario.services.values();
        Self {
            arguments: Throwaway::arguments(&scenario.server),
            shards: scenario.server.shards,
            tls: services.any(|service| service.network.transport == Transport::Tls),
        }
    }
}

impl Fleet {
    /// Starts the scenario's servers, or checks those given. No repetition outlasts `longest`.
    pub async fn open(
        scenario: &Scenario,
        options: &Options,
        cores: &Cores,
        longest: u64,
    ) -> Result<Self> {
        let lifetime_s = (4 * longest / 1_000_000_000).clamp(SHORTEST_KEY_LIFETIME_S, 1 << 31);
        let salt = SystemTime::now().duration_since(UNIX_EPOCH)?.subsec_nanos();
        let mut fleet = Self {
            shards: Vec::new(),
            keyspace: Keyspace::expiring(lifetime_s as u32, salt),
            distance: Time(0),
            relay_overhead: Time(0),
            setup: None,
            lifetime: Duration::from_secs(lifetime_s),
            stored_at: None,
        };
        for target in &options.targets {
            let mut shard = Shard::open(Origin::Given(target.clone())).await?;
            let refusing = || format!("will not measure {target}");
            guard::check_standalone(&shard.info).with_context(refusing)?;
            if !options.allow_shared {
                guard::check_unused(&mut shard.control, &shard.info)
                    .await
                    .with_context(refusing)?;
            }
            fleet.distance = fleet.distance.max(shard.distance(target).await?);
            fleet.shards.push(shard);
        }
        if options.targets.is_empty() {
            let setup = Setup::of(scenario);
            let threads = scenario.server.io_threads.max(1) as usize;
            for shard in 0..setup.shards as usize {
                let cores = cores.others(shard * threads, threads);
                let program = options.server.as_deref();
                let server = Throwaway::start(program, &setup.arguments, setup.tls, &cores)?;
                fleet.shards.push(Shard::open(Origin::Throwaway(server)).await?);
            }
            (fleet.keyspace, fleet.setup) = (Keyspace::disposable(), Some(setup));
        }
        Ok(fleet)
    }

    pub fn suits(&self, scenario: &Scenario) -> bool {
        self.setup.as_ref().is_none_or(|setup| *setup == Setup::of(scenario))
    }

    /// The only transport that the servers offer, if they were given.
    pub fn fixed_transport(&self) -> Option<Transport> {
        match &self.shards[0].origin {
            Origin::Given(target) => Some(target.transport()),
            Origin::Throwaway(_) => None,
        }
    }

    pub fn targets(&self, transport: Transport) -> Result<Vec<Target>> {
        self.shards.iter().map(|shard| shard.origin.target(transport)).collect()
    }

    pub async fn info(&mut self) -> Result<Vec<Info>> {
        let mut all = Vec::new();
        for shard in &mut self.shards {
            all.push(Info::ask(&mut shard.control).await?);
        }
        Ok(all)
    }

    /// Waits until the servers have worked off what a repetition left them.
    pub async fn settle(&mut self) -> Result<()> {
        let started = Instant::now();
        for shard in &mut self.shards {
            let before = shard.info.number("connected_clients");
            while Info::ask(&mut shard.control).await?.number("connected_clients") > before
                && started.elapsed() < Duration::from_millis(200)
            {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        }
        Ok(())
    }

    /// Stores the keys, unless they are there and far from expiring. A command that found its key
    /// gone could make it again without an expiry.
    pub async fn store_keys(&mut self) -> Result<()> {
        let is_fresh = |at: SystemTime| at.elapsed().is_ok_and(|age| age < self.lifetime / 2);
        if self.stored_at.is_some_and(|at| self.setup.is_some() || is_fresh(at)) {
            return Ok(());
        }
        let shelves = self.keyspace.shelves();
        for (index, shard) in self.shards.iter().enumerate() {
            let bytes = |shelf: &Shelf| shelf.keys(index).count() as u64 * shelf.bytes_per_key();
            guard::check_room(&shard.info, shelves.iter().map(|shelf| bytes(shelf)).sum())
                .context("will not measure the target")?;
        }
        self.stored_at = Some(SystemTime::now());
        for (index, shard) in self.shards.iter_mut().enumerate() {
            for shelf in shelves {
                let stored = for_each_key(&mut shard.control, shelf, index, Shelf::store).await;
                stored.context("cannot store the keys to measure with")?;
            }
        }
        Ok(())
    }

    /// Any that cannot be removed expire by themselves.
    pub async fn remove_keys(&mut self) {
        if self.stored_at.take().is_none() {
            return;
        }
        let remove = |_: &Shelf, key: &[u8], out: &mut Vec<u8>| {
            encode::command(out, &[b"DEL", key]);
            1
        };
        for (index, shard) in self.shards.iter().enumerate() {
            // The control connection may have been interrupted in the middle of a reply.
            if let Origin::Given(target) = &shard.origin
                && let Ok(mut control) = Conversation::open(target).await
            {
                for shelf in self.keyspace.shelves() {
                    if for_each_key(&mut control, shelf, index, remove).await.is_err() {
                        break;
                    }
                }
            }
        }
    }
}

/// Sends the commands that `write` appends for each key, and counts on it for their number.
async fn for_each_key(
    server: &mut Conversation,
    shelf: &Shelf,
    shard: usize,
    write: impl Fn(&Shelf, &[u8], &mut Vec<u8>) -> usize,
) -> Result<()> {
    let mut keys = shelf.keys(shard).peekable();
    while keys.peek().is_some() {
        let (mut requests, mut replies) = (Vec::new(), 0);
        while let Some(key) = keys.next_if(|_| requests.len() < PIPELINE_BYTES) {
            replies += write(shelf, &key, &mut requests);
        }
        server.send(&requests).await?;
        for _ in 0..replies {
            server.reply().await?.map_err(|refusal| anyhow!("the server said {refusal}"))?;
        }
    }
    Ok(())
}

impl Origin {
    fn target(&self, transport: Transport) -> Result<Target> {
        match self {
            Self::Throwaway(server) => server.target(transport),
            Self::Given(target) => Ok(target.clone()),
        }
    }
}

impl Shard {
    async fn open(origin: Origin) -> Result<Self> {
        let mut control = Conversation::open(&origin.target(Transport::Unix)?).await?;
        Ok(Self { info: Info::ask(&mut control).await?, control, origin })
    }

    /// The quickest of some round trips, to the microsecond; zero on loopback.
    async fn distance(&mut self, target: &Target) -> Result<Time> {
        let mut quickest = Duration::MAX;
        for _ in 0..20 {
            let sent = Instant::now();
            let _ = self.control.call(&["PING"]).await?;
            quickest = quickest.min(sent.elapsed());
        }
        let is_here = match target.address() {
            Address::Tcp(place) => {
                ["127.", "localhost:", "[::1]"].iter().any(|start| place.starts_with(start))
            }
            Address::Unix(_) => true,
        };
        let is_loopback = is_here && quickest < LOOPBACK;
        Ok(Time::micros(if is_loopback { 0 } else { quickest.as_micros() as u64 }))
    }
}
