//! Which shard owns a slot, while slots migrate.

use std::ops::Range;

use resplan_resp::{SLOTS, shard_of_slot};
use resplan_scenario::{EventKind, Scenario};

use crate::faults::occurrences;

pub(crate) struct Cluster {
    shards: usize,
    /// In order of their start.
    pub migrations: Vec<Migration>,
}

/// Slots that move one after another, each in an equal part of `during`.
pub(crate) struct Migration {
    pub from: u16,
    pub to: u16,
    /// The share of both cores that it takes.
    pub cpu: f64,
    slots: Vec<u16>,
    during: Range<u64>,
}

impl Migration {
    /// When each slot is on its way.
    pub fn steps(&self) -> impl Iterator<Item = Range<u64>> {
        (0..self.slots.len()).map(|index| self.step(index))
    }

    fn step(&self, index: usize) -> Range<u64> {
        let length = u128::from(self.during.end - self.during.start);
        let boundary = |index: usize| {
            self.during.start + (length * index as u128 / self.slots.len() as u128) as u64
        };
        boundary(index)..boundary(index + 1)
    }
}

impl Cluster {
    pub fn new(scenario: &Scenario) -> Self {
        let mut cluster = Self { shards: scenario.server.shards as usize, migrations: Vec::new() };
        let mut events: Vec<_> = scenario.events.values().collect();
        events.sort_by_key(|event| event.at);
        for event in events {
            let EventKind::Reshard { to, share, cpu } = event.kind else { continue };
            let Some(during) = occurrences(scenario, event).next() else { continue };
            let from = event.shard.unwrap_or(0) as u16;
            let mut slots: Vec<u16> =
                (0..SLOTS).filter(|slot| cluster.owner(*slot, u64::MAX) == from).collect();
            slots.truncate((slots.len() as f64 * share) as usize);
            cluster.migrations.push(Migration { from, to: to as u16, cpu, slots, during });
        }
        cluster
    }

    /// The shard that holds a key in `slot`. A key moves half-way through its slot's turn.
    #[inline]
    pub fn holder(&self, slot: u16, now: u64) -> u16 {
        self.shard(slot, |step| now >= step.start.midpoint(step.end))
    }

    /// The shard that the slot map names. It changes only once the whole slot has moved, and until
    /// then a key that has gone ahead is answered with ASK.
    #[inline]
    pub fn owner(&self, slot: u16, now: u64) -> u16 {
        self.shard(slot, |step| now >= step.end)
    }

    #[inline]
    fn shard(&self, slot: u16, has_moved: impl Fn(Range<u64>) -> bool) -> u16 {
        let moved = |migration: &&Migration| {
            migration.slots.binary_search(&slot).is_ok_and(|index| has_moved(migration.step(index)))
        };
        let latest = self.migrations.iter().rfind(moved);
        latest.map_or_else(|| shard_of_slot(slot, self.shards) as u16, |migration| migration.to)
    }
}
