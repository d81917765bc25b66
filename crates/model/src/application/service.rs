//! What all the instances of a service have in common.

use std::ops::Range;

use resplan_scenario::{EventKind, Load, Scenario, Service, Workload};

use super::dispatch::Route;
use crate::arrivals::Pace;
use crate::calls::{CallKind, Draw};
use crate::cluster::Cluster;
use crate::faults::hitting;
use crate::keys::Keys;
use crate::machines::client_config;
use crate::random::Stream;

pub(super) struct ServiceModel {
    pub index: usize,
    pub name: String,
    pub instances: u32,
    pub workers: u32,
    pub workload: Workload,
    pub client: resplan_client::Config,
    pub kinds: Vec<CallKind>,
    /// `None` for a closed loop.
    pub pace: Option<Pace>,
    pub restarts: Vec<Range<u64>>,
    pub may_resend: bool,
    pub timeout_blocking: bool,
    /// Its calls reach several shards over one connection.
    pub proxy_routes: bool,
    /// Running totals of the kinds' shares.
    shares: Vec<f64>,
    /// `None` with one shard.
    sharding: Option<(Keys, Cluster)>,
}

/// The calls a second that one instance of an open-loop service starts, events aside.
pub(crate) fn calls_per_second(service: &Service) -> Option<f64> {
    let Load::Rate(commands) = service.workload.load else { return None };
    let shares: f64 = service.calls.values().map(|call| call.share).sum();
    let weighted: f64 =
        service.calls.values().map(|call| call.share * f64::from(call.pipeline)).sum();
    Some(commands * shares / weighted / f64::from(service.client.instances))
}

impl ServiceModel {
    pub fn new(scenario: &Scenario, index: usize) -> Self {
        let (name, service) = scenario.services.get_index(index).expect("a service's index");
        let (client, workload) = (&service.client, &service.workload);
        let is_sharded = scenario.server.shards > 1;
        let pace = |calls: f64| {
            Pace::new(scenario, name, workload.arrivals, calls / f64::from(workload.burst))
        };
        let restarts =
            hitting(scenario, name).filter(|(event, _)| event.kind == EventKind::Restart);
        let shares = service.calls.values().scan(0.0, |total, call| {
            *total += call.share;
            Some(*total)
        });
        Self {
            index,
            name: name.clone(),
            instances: client.instances,
            workers: client.workers.unwrap_or(u32::MAX),
            workload: workload.clone(),
            client: client_config(
                client,
                if scenario.proxy.is_some() { 1 } else { scenario.server.shards },
            ),
            kinds: service
                .calls
                .values()
                .map(|call| CallKind::new(call, &scenario.profile))
                .collect(),
            pace: calls_per_second(service).map(pace),
            restarts: restarts.map(|(_, during)| during).collect(),
            may_resend: client.retries > 0 || client.replay,
            timeout_blocking: client.timeout_blocking,
            proxy_routes: is_sharded && scenario.proxy.is_some(),
            shares: shares.collect(),
            sharding: is_sharded.then(|| (Keys::new(workload), Cluster::new(scenario))),
        }
    }

    #[inline]
    pub fn draw(&self, stream: &mut Stream) -> Draw {
        let kind = match self.shares.as_slice() {
            [before @ .., total] if !before.is_empty() => {
                let chosen = stream.uniform() * total;
                before.partition_point(|share| *share <= chosen)
            }
            _ => 0,
        };
        self.kinds[kind].draw(kind as u16, stream)
    }

    /// Draws one key for `commands` commands. They go by the slot map of `map_time`; without one,
    /// straight to their shard.
    #[inline]
    pub fn route_of(
        &self,
        commands: u32,
        now: u64,
        map_time: Option<u64>,
        stream: &mut Stream,
    ) -> Route {
        let Some((keys, cluster)) = &self.sharding else {
            return Route { asked: 0, shard: 0, commands };
        };
        let slot = keys.draw_slot(stream);
        let shard = cluster.holder(slot, now);
        let asked = map_time.map_or(shard, |fetched| cluster.owner(slot, fetched));
        Route { asked, shard, commands }
    }

    /// Draws a key for each of a call's commands, and fills `routes` with where they go.
    pub fn route(
        &self,
        kind: &CallKind,
        now: u64,
        map_time: Option<u64>,
        stream: &mut Stream,
        routes: &mut Vec<Route>,
    ) {
        let way = |route: &Route| (route.asked, route.shard);
        routes.clear();
        for _ in 0..kind.pipeline {
            let route = self.route_of(1, now, map_time, stream);
            match routes.binary_search_by_key(&way(&route), way) {
                Ok(index) => routes[index].commands += 1,
                Err(index) => routes.insert(index, route),
            }
        }
    }
}
