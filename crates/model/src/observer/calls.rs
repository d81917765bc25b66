//! Where applications and servers report calls as they happen.

use std::num::NonZeroU32;

use resplan_client::Failure;
use resplan_metrics::{Recorder, Success};
use resplan_scenario::Scenario;

use crate::calls::Write;

/// A run stops early once this many calls are under way.
pub const BACKLOG_LIMIT: u64 = 2_000_000;
/// How many of the latest writes are remembered. It is well above the backlog limit.
const REMEMBERED_WRITES: u32 = 1 << 24;

pub struct Calls {
    /// One for each service, and with several services one more for them all.
    pub(super) recorders: Vec<Recorder>,
    pub(super) duplicate_writes: Vec<u64>,
    /// Instances that are still opening their first `min_idle` connections.
    pub(crate) warming: u32,
    ready_by: u64,
    under_way: u64,
    latest_write: u32,
    /// A ring of bits: whether each write has run.
    executed: Vec<u64>,
}

impl Calls {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let mut calls = Self {
            recorders: Vec::new(),
            duplicate_writes: Vec::new(),
            warming: 0,
            ready_by: scenario.warmup.0 / 2,
            under_way: 0,
            latest_write: 0,
            executed: Vec::new(),
        };
        calls.open_window(scenario);
        calls
    }

    /// Forgets what has been recorded.
    pub(super) fn open_window(&mut self, scenario: &Scenario) {
        let kinds = scenario
            .services
            .values()
            .map(|service| service.calls.keys().cloned().collect::<Vec<_>>());
        let together = (scenario.services.len() > 1).then(Recorder::default);
        self.recorders = kinds.map(|kinds| Recorder::new(&kinds)).chain(together).collect();
        self.duplicate_writes = vec![0; scenario.services.len()];
    }

    /// The backlog has passed its limit, and the driver should end the run.
    #[inline]
    pub fn is_overwhelmed(&self) -> bool {
        self.under_way > BACKLOG_LIMIT
    }

    /// Arrivals wait for the fleet's pools to be warm, for up to half of the warm-up. Otherwise
    /// every run would begin with a cold start, and could carry its storm into the window.
    #[inline]
    pub(crate) fn admits(&self, arrival: u64) -> bool {
        self.warming == 0 || arrival >= self.ready_by
    }

    /// A server has run a write.
    pub fn executed(&mut self, write: Write) {
        let (word, bit) = Self::place(write.id);
        if self.executed[word] & bit != 0 {
            self.duplicate_writes[usize::from(write.service)] += u64::from(write.commands);
        }
        self.executed[word] |= bit;
    }

    pub(crate) fn new_write(&mut self) -> NonZeroU32 {
        self.latest_write = (self.latest_write + 1) % REMEMBERED_WRITES;
        let id = NonZeroU32::MIN.saturating_add(self.latest_write);
        let (word, bit) = Self::place(id);
        self.executed.resize(self.executed.len().max(word + 1), 0);
        self.executed[word] &= !bit;
        id
    }

    fn place(id: NonZeroU32) -> (usize, u64) {
        (id.get() as usize / 64, 1 << (id.get() % 64))
    }

    #[inline]
    pub(crate) fn start(&mut self) {
        self.under_way += 1;
    }

    #[inline]
    pub(crate) fn succeed(&mut self, service: usize, call: &Success) {
        self.end(service, |recorder| recorder.succeed(call));
    }

    pub(crate) fn fail(&mut self, service: usize, why: Failure) {
        self.end(service, |recorder| {
            let errors = recorder.errors();
            *match why {
                Failure::PoolExhausted => &mut errors.pool_exhausted,
                Failure::Timeout => &mut errors.timeout,
                Failure::Maxclients => &mut errors.maxclients,
                Failure::Connection => &mut errors.connection,
            } += 1;
        });
    }

    #[inline]
    fn end(&mut self, service: usize, record: impl Fn(&mut Recorder)) {
        self.under_way -= 1;
        record(&mut self.recorders[service]);
        if let [_, .., together] = self.recorders.as_mut_slice() {
            record(together);
        }
    }
}
