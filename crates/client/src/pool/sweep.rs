//! A pool's housekeeping: evicting and testing idle connections, reclaiming leaks, topping up.
//!
//! As in commons-pool, a sweep tests one connection at a time and leaves the others to borrowers,
//! and it resumes where the last one stopped.

use super::{Pools, State};
use crate::{ConnectionId, Driver, Ledger};

impl<J> Pools<J> {
    pub(super) fn sweep(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        self.next_sweep = now.saturating_add(self.config.sweep_interval.max(1));
        self.reclaim_leaks(ledger, now, self.config.remove_abandoned, driver);
        for endpoint in 0..ledger.config.endpoints {
            let pool = &mut self.pools[endpoint as usize];
            // Otherwise the last sweep still waits for a test.
            if pool.to_examine == 0 {
                pool.to_examine = self.config.tests_per_run.min(pool.idle.len() as u32);
                self.examine(ledger, now, endpoint, driver);
            }
        }
    }

    /// A tested connection keeps its place, so that tests do not decide what is lent next.
    pub(super) fn on_idle_test_passed(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        id: ConnectionId,
        driver: &mut impl Driver<J>,
    ) {
        let endpoint = self.connections[id as usize].endpoint;
        self.give_back(ledger, now, id, driver);
        let pool = &mut self.pools[endpoint as usize];
        let idle = pool.idle.all();
        if idle.pop_back_if(|last| *last == id).is_some() {
            idle.insert(pool.cursor.min(idle.len()), id);
            pool.cursor += 1;
        }
        self.continue_sweep(ledger, now, endpoint, driver);
    }

    /// Follows the end of a test.
    pub(super) fn continue_sweep(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        driver: &mut impl Driver<J>,
    ) {
        // A restart ends the sweep of the process before it.
        if let Some(left) = self.pools[endpoint as usize].to_examine.checked_sub(1) {
            self.pools[endpoint as usize].to_examine = left;
            self.examine(ledger, now, endpoint, driver);
        }
    }

    fn examine(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        driver: &mut impl Driver<J>,
    ) {
        let index = endpoint as usize;
        while self.pools[index].to_examine > 0 {
            let pool = &mut self.pools[index];
            if pool.cursor >= pool.idle.len() {
                pool.cursor = 0;
            }
            let Some(&id) = pool.idle.all().get(pool.cursor) else { break };
            let is_stale = self.is_stale(now, id);
            let pool = &mut self.pools[index];
            if is_stale {
                pool.idle.all().remove(pool.cursor);
                self.close(id, driver);
            } else if self.config.test_while_idle {
                pool.idle.all().remove(pool.cursor);
                return self.test(now, id, driver);
            } else {
                pool.cursor += 1;
            }
            self.pools[index].to_examine -= 1;
        }
        self.pools[index].to_examine = 0;
        self.top_up(ledger, now, endpoint, driver);
    }

    pub(super) fn top_up(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        driver: &mut impl Driver<J>,
    ) {
        let pool = &self.pools[endpoint as usize];
        let missing = self.config.min_idle.saturating_sub(pool.idle.len() as u32);
        for _ in 0..missing.min(self.config.max - pool.open) {
            self.dial(ledger, now, endpoint, None, driver);
        }
    }

    pub(super) fn reclaim_leaks(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        age: u64,
        driver: &mut impl Driver<J>,
    ) {
        for id in 0..self.connections.len() as ConnectionId {
            let connection = &self.connections[id as usize];
            if connection.state == State::Leaked && now - connection.since >= age {
                let endpoint = connection.endpoint;
                ledger.usage.in_use.lower(now);
                self.close(id, driver);
                self.dial_for_waiters(ledger, now, endpoint, driver);
            }
        }
    }
}
