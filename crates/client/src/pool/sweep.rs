//! A pool's housekeeping: warming up, evicting and testing idle connections, reclaiming leaks.

use super::{Pools, State};
use crate::{ConnectionId, Driver, Ledger};

impl<J> Pools<J> {
    pub fn start(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        self.started = now;
        self.reclaim_leaks(ledger, now, 0, driver);
        for endpoint in 0..ledger.config.endpoints {
            while let Some(id) = self.pools[endpoint as usize].idle.pop_front() {
                self.close(id, driver);
            }
            self.top_up(ledger, now, endpoint, 0, driver);
        }
        if self.config.needs_sweeps() {
            self.next_sweep = now.saturating_add(self.config.sweep_interval);
        }
    }

    pub(super) fn sweep(&mut self, ledger: &mut Ledger<J>, now: u64, driver: &mut impl Driver<J>) {
        self.next_sweep = now.saturating_add(self.config.sweep_interval.max(1));
        self.reclaim_leaks(ledger, now, self.config.remove_abandoned, driver);
        for endpoint in 0..ledger.config.endpoints {
            let idle = &mut self.pools[endpoint as usize].idle;
            let examined = idle.len().min(self.config.tests_per_run as usize);
            let longest_idle: Vec<_> = idle.drain(..examined).collect();
            let mut under_test = 0;
            for id in longest_idle.into_iter().rev() {
                if self.is_stale(now, id) {
                    self.close(id, driver);
                } else if self.config.test_while_idle {
                    self.test(now, id, driver);
                    under_test += 1;
                } else {
                    self.pools[endpoint as usize].idle.push_front(id);
                }
            }
            self.top_up(ledger, now, endpoint, under_test, driver);
        }
    }

    fn top_up(
        &mut self,
        ledger: &mut Ledger<J>,
        now: u64,
        endpoint: u32,
        under_test: u32,
        driver: &mut impl Driver<J>,
    ) {
        let pool = &self.pools[endpoint as usize];
        let missing = self.config.min_idle.saturating_sub(pool.idle.len() as u32 + under_test);
        for _ in 0..missing.min(self.config.max - pool.open) {
            self.dial(ledger, now, endpoint, None, driver);
        }
    }

    fn reclaim_leaks(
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
                self.dial_for_waiter(ledger, now, endpoint, driver);
            }
        }
    }
}
