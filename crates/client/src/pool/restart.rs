//! A process's start, and its replacement by another that first warms its pools.

use super::{Pools, State};
use crate::{ConnectionId, Driver, Ledger};

/// A first sweep is late by up to this share of its interval, so that a fleet's are not in step.
const SWEEP_SPREAD: f64 = 0.1;

impl<J> Pools<J> {
    pub fn start(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        if self.process == 0 || self.config.min_idle == 0 {
            self.take_over(ledger, now, driver);
        } else if self.warming == 0 {
            for endpoint in 0..ledger.config.endpoints {
                for _ in 0..self.config.min_idle.min(self.config.max) {
                    self.warming += 1;
                    self.open(ledger, now, endpoint, self.process + 1, driver);
                }
            }
        }
    }

    pub fn is_warm(&self) -> bool {
        self.pools.iter().all(|pool| pool.idle.len() >= self.config.min_idle as usize)
    }

    /// One of the next process's connections has opened, or has failed to.
    pub(super) fn on_warmed(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        driver: &mut impl Driver<J>,
    ) {
        self.warming -= 1;
        if self.warming == 0 {
            self.take_over(ledger, now, driver);
        }
    }

    fn take_over(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        self.process += 1;
        for endpoint in 0..self.pools.len() {
            (self.pools[endpoint].open, self.pools[endpoint].to_examine) = (0, 0);
            while let Some(id) = self.pools[endpoint].idle.pop_front() {
                self.close(id, driver);
            }
        }
        let is_standby = |id: &ConnectionId| self.connections[*id as usize].state == State::Standby;
        let warmed: Vec<_> =
            (0..self.connections.len() as ConnectionId).filter(is_standby).collect();
        for &id in &warmed {
            let connection = &mut self.connections[id as usize];
            connection.since = now;
            self.pools[connection.endpoint as usize].open += 1;
        }
        warmed.into_iter().for_each(|id| self.give_back(ledger, now, id, driver));
        self.reclaim_leaks(ledger, now, 0, driver);
        for endpoint in 0..ledger.config.endpoints {
            self.dial_for_waiters(ledger, now, endpoint, driver);
            self.top_up(ledger, now, endpoint, driver);
        }
        if self.config.needs_sweeps() {
            let late = self.config.sweep_interval as f64 * SWEEP_SPREAD * driver.random();
            self.next_sweep = (now + late as u64).saturating_add(self.config.sweep_interval);
        }
    }
}
