//! One client instance: it starts calls, hands them to the client machine and records how they end.

mod dispatch;
mod service;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;

use dispatch::{Dispatch, Luck, Part, Route, Start};
use resplan_client::{Client, ConnectionId, Failure, Gauge, NEVER, Usage};
use resplan_metrics::{Success, TimeSums};
use resplan_scenario::{Load, Scenario};
use service::ServiceModel;
pub(crate) use service::calls_per_second;
use slab::Slab;

use crate::arrivals::Schedule;
use crate::calls::{Batch, CallKind};
use crate::observer::Calls;
use crate::random::Stream;

/// A caller whose call failed starts its next no sooner than this after it started the last.
/// Otherwise a call that fails at once would be repeated without end.
const FAILURE_PACE: u64 = 1_000_000;

/// What an application asks of its driver. An endpoint is a shard, or 0 for "a proxy".
pub trait Wire {
    /// Answered by [`Application::on_connected`] or [`Application::on_closed`].
    fn dial(&mut self, connection: ConnectionId, endpoint: u32);
    /// Call [`Application::on_reply`] after the last reply to a batch that has `ends_job`.
    fn send(&mut self, connection: ConnectionId, batch: Batch);
    /// No further event may be reported for it. Its id may be dialled again at once.
    fn close(&mut self, connection: ConnectionId);
    /// Where calls are recorded.
    fn calls(&mut self) -> &mut Calls;
}

/// What the driver saw of a job. It leaves at zero what it cannot know.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// From just before the job's first write to just before the first read of a reply to it.
    pub round_trip: u64,
    pub network: u64,
    pub proxy: u64,
    pub server: u64,
}

/// A call that went to several shards, and ends with the last of them.
struct Split {
    parts_left: u32,
    first_round_trip: u64,
    failure: Option<Failure>,
}

/// What an instance did since it was last sampled.
pub(crate) struct Activity {
    pub client: Usage,
    pub under_way: Gauge,
    pub started: u64,
    pub found_no_worker: u64,
    pub redirects: u64,
}

pub struct Application {
    model: Arc<ServiceModel>,
    client: Client<Part>,
    luck: Luck,
    schedule: Schedule,
    /// When each caller that is between calls starts its next.
    resting: BinaryHeap<Reverse<u64>>,
    /// Calls that wait for a worker.
    queued: VecDeque<Start>,
    free_workers: u32,
    splits: Slab<Split>,
    routes: Vec<Route>,
    /// Its starts, latest first: one at time zero, then any restarts.
    starts: Vec<u64>,
    /// Its pools are still opening their `min_idle` connections for the first time.
    is_warming: bool,
    /// The slot map that it last fetched was right at this time.
    map_time: u64,
    under_way: Gauge,
    started: u64,
    found_no_worker: u64,
    redirects: u64,
}

impl Application {
    /// The instances of the scenario's `service`th service. Each is due at time zero.
    pub fn fleet(scenario: &Scenario, service: usize) -> impl Iterator<Item = Self> {
        let model = Arc::new(ServiceModel::new(scenario, service));
        (0..model.instances).map(move |instance| Self::new(scenario.seed, model.clone(), instance))
    }

    fn new(seed: u64, model: Arc<ServiceModel>, instance: u32) -> Self {
        let stream = |purpose| Stream::new(seed, purpose, &model.name, instance);
        let place = f64::from(instance) / f64::from(model.instances);
        let callers = match model.workload.load {
            Load::Callers(all) => {
                all / model.instances + u32::from(instance < all % model.instances)
            }
            Load::Rate(_) => 0,
        };
        let mut calls = stream("calls");
        // Callers that think would otherwise stay in step for ever.
        let think = model.workload.think.0;
        let first_call =
            |_| Reverse(if think == 0 { 0 } else { (think as f64 * calls.uniform()) as u64 });
        let resting = (0..callers).map(first_call).collect();
        let restart = |during: &std::ops::Range<u64>| {
            during.start + ((during.end - during.start) as f64 * place) as u64
        };
        let mut starts: Vec<u64> = model.restarts.iter().map(restart).chain([0]).collect();
        starts.sort_by_key(|at| Reverse(*at));
        Self {
            client: Client::new(model.client),
            luck: Luck { calls, keys: stream("keys"), client: stream("client") },
            schedule: Schedule::new(model.pace.as_ref(), stream("arrivals"), place),
            resting,
            queued: VecDeque::new(),
            free_workers: model.workers,
            splits: Slab::new(),
            routes: Vec::new(),
            starts,
            is_warming: false,
            map_time: 0,
            under_way: Gauge::default(),
            started: 0,
            found_no_worker: 0,
            redirects: 0,
            model,
        }
    }

    pub fn kinds(&self) -> &[CallKind] {
        &self.model.kinds
    }

    /// When to call [`Self::on_timer`]. Any input can change it.
    #[inline]
    pub fn deadline(&mut self) -> u64 {
        let caller = self.resting.peek().map_or(NEVER, |at| at.0);
        let start = self.starts.last().copied().unwrap_or(NEVER);
        self.client.deadline().min(self.schedule.next).min(caller).min(start)
    }

    pub fn on_timer(&mut self, now: u64, wire: &mut impl Wire) {
        while let Some(at) = self.starts.pop_if(|at| *at <= now) {
            let (client, mut dispatch) = self.machine(now, wire);
            client.start(now, &mut dispatch);
            if at == 0 && !self.is_warming && self.model.pace.is_some() && !self.client.is_warm() {
                self.is_warming = true;
                wire.calls().warming += 1;
            }
        }
        if self.is_warming && self.client.is_warm() {
            self.is_warming = false;
            wire.calls().warming -= 1;
        }
        // Most timers are arrivals, and this check is quicker than the machine's own.
        if self.client.deadline() <= now {
            let (client, mut dispatch) = self.machine(now, wire);
            client.on_timer(now, &mut dispatch);
        }
        self.settle(now, wire);
        while let Some(&Reverse(at)) = self.resting.peek()
            && at <= now
        {
            self.resting.pop();
            self.arrive(now, at, wire);
        }
        while self.schedule.next <= now
            && !wire.calls().is_overwhelmed()
            && let Some(pace) = &self.model.pace
        {
            let at = self.schedule.next;
            self.schedule.advance(pace);
            if wire.calls().admits(at) {
                (0..self.model.workload.burst).for_each(|_| self.arrive(now, at, wire));
            }
        }
        self.settle(now, wire);
    }

    pub fn on_connected(&mut self, now: u64, connection: ConnectionId, wire: &mut impl Wire) {
        let (client, mut dispatch) = self.machine(now, wire);
        client.on_connected(now, connection, &mut dispatch);
    }

    /// The dial failed, or the peer closed the connection.
    pub fn on_closed(
        &mut self,
        now: u64,
        connection: ConnectionId,
        why: Failure,
        wire: &mut impl Wire,
    ) {
        let (client, mut dispatch) = self.machine(now, wire);
        client.on_closed(now, connection, why, &mut dispatch);
        self.settle(now, wire);
    }

    #[inline]
    pub fn on_reply(
        &mut self,
        now: u64,
        connection: ConnectionId,
        timing: Timing,
        wire: &mut impl Wire,
    ) {
        let (client, mut dispatch) = self.machine(now, wire);
        match client.on_reply(now, connection, &mut dispatch) {
            Some(part) if part.route.asked != part.route.shard => {
                self.follow_redirect(now, part, wire)
            }
            Some(part) => self.end_part(now, &part, Ok(timing), wire),
            None => {}
        }
        self.settle(now, wire);
    }

    /// A guess at where the next call goes, if one arrives before `until`.
    #[inline]
    pub fn next_endpoint(&self, until: u64) -> Option<u32> {
        let guess = || match self.model.proxy_routes {
            true => 0,
            false => self.model.route_of(1, until, None, &mut self.luck.keys.clone()).shard.into(),
        };
        (self.schedule.next < until).then(guess)
    }

    pub fn client(&self) -> &Client<impl Sized> {
        &self.client
    }

    pub(crate) fn service(&self) -> usize {
        self.model.index
    }

    pub(crate) fn take_activity(&mut self, now: u64) -> Activity {
        Activity {
            client: self.client.take_usage(now),
            under_way: self.under_way.take(now),
            started: std::mem::take(&mut self.started),
            found_no_worker: std::mem::take(&mut self.found_no_worker),
            redirects: std::mem::take(&mut self.redirects),
        }
    }

    #[inline]
    fn machine<'a, W: Wire>(
        &'a mut self,
        now: u64,
        wire: &'a mut W,
    ) -> (&'a mut Client<Part>, Dispatch<'a, W>) {
        let Self { client, model, luck, routes, .. } = self;
        (client, Dispatch { now, model, luck, routes, wire })
    }

    #[inline(always)]
    fn arrive(&mut self, now: u64, intended: u64, wire: &mut impl Wire) {
        self.started += 1;
        self.under_way.raise(now);
        wire.calls().start();
        let start = Start { intended, noticed: now };
        if self.free_workers > 0 && self.queued.is_empty() {
            self.begin(now, start, wire);
        } else {
            self.found_no_worker += 1;
            self.queued.push_back(start);
        }
    }

    #[inline(always)]
    fn begin(&mut self, now: u64, start: Start, wire: &mut impl Wire) {
        self.free_workers -= 1;
        let draw = self.model.draw(&mut self.luck.calls);
        let kind = &self.model.kinds[usize::from(draw.kind)];
        let route = Route { asked: 0, shard: 0, commands: kind.pipeline };
        let part = Part { start, sent: now, draw, route, split: None, write: None };
        let map_time = (!self.model.proxy_routes).then_some(self.map_time);
        if kind.one_slot {
            let route = self.model.route_of(kind.pipeline, now, map_time, &mut self.luck.keys);
            return self.submit(now, Part { route, ..part }, wire);
        }
        if self.model.client.endpoints == 1 {
            return self.submit(now, part, wire);
        }
        let mut routes = std::mem::take(&mut self.routes);
        self.model.route(kind, now, map_time, &mut self.luck.keys, &mut routes);
        let split =
            Split { parts_left: routes.len() as u32, first_round_trip: NEVER, failure: None };
        let split = (routes.len() > 1).then(|| self.splits.insert(split) as u32);
        for &route in &routes {
            self.submit(now, Part { route, split, ..part }, wire);
        }
        self.routes = routes;
    }

    #[inline(always)]
    fn submit(&mut self, now: u64, part: Part, wire: &mut impl Wire) {
        let endpoint = if self.model.proxy_routes { 0 } else { part.route.asked.into() };
        let (client, mut dispatch) = self.machine(now, wire);
        client.submit(now, endpoint, part, &mut dispatch);
    }

    fn follow_redirect(&mut self, now: u64, mut part: Part, wire: &mut impl Wire) {
        self.redirects += u64::from(part.route.commands);
        self.map_time = now;
        part.route.asked = part.route.shard;
        self.submit(now, part, wire);
    }

    /// Ends the calls that have failed, and gives free workers the calls that wait for one.
    #[inline]
    fn settle(&mut self, now: u64, wire: &mut impl Wire) {
        loop {
            let (client, mut dispatch) = self.machine(now, wire);
            if let Some((part, why)) = client.next_failure(now, &mut dispatch) {
                self.end_part(now, &part, Err(why), wire);
            } else if self.free_workers > 0
                && let Some(start) = self.queued.pop_front()
            {
                self.begin(now, start, wire);
            } else {
                return;
            }
        }
    }

    #[inline(always)]
    fn end_part(
        &mut self,
        now: u64,
        part: &Part,
        mut outcome: Result<Timing, Failure>,
        wire: &mut impl Wire,
    ) {
        if let Some(index) = part.split {
            let split = &mut self.splits[index as usize];
            match &mut outcome {
                Ok(timing) => {
                    split.first_round_trip = split.first_round_trip.min(timing.round_trip);
                    timing.round_trip = split.first_round_trip;
                }
                Err(why) => split.failure = split.failure.or(Some(*why)),
            }
            split.parts_left -= 1;
            if split.parts_left > 0 {
                return;
            }
            outcome = self.splits.remove(index as usize).failure.map_or(outcome, Err);
        }
        self.free_workers += 1;
        self.under_way.lower(now);
        let mut next_call = now.saturating_add(self.model.workload.think.0);
        match outcome {
            Ok(timing) => wire.calls().succeed(self.model.index, &self.success(now, part, timing)),
            Err(why) => {
                wire.calls().fail(self.model.index, why);
                next_call = next_call.max(part.start.intended + FAILURE_PACE);
            }
        }
        match self.model.workload.load {
            Load::Callers(_) if next_call == now => self.arrive(now, now, wire),
            Load::Callers(_) => self.resting.push(Reverse(next_call)),
            Load::Rate(_) => {}
        }
    }

    /// A split call's time is divided as that of its last part was.
    #[inline(always)]
    fn success(&self, now: u64, last: &Part, timing: Timing) -> Success {
        let kind = &self.model.kinds[usize::from(last.draw.kind)];
        let execution = (last.draw.exec * f64::from(last.route.commands) + 0.5) as i64 as u64;
        Success {
            kind: last.draw.kind.into(),
            commands: kind.pipeline,
            keys_per_command: kind.keys,
            latency: now - last.start.intended,
            round_trip: timing.round_trip,
            pool_wait: last.sent - last.start.noticed,
            times: TimeSums {
                network: timing.network,
                proxy: timing.proxy,
                server: timing.server,
                execution: execution.min(timing.server),
            },
        }
    }
}
