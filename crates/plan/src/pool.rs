//! Sizes one pool from a rate and a hold time alone.

use resplan_model::Stream;
use resplan_scenario::{Error, Time};

use crate::queueing::{Mmc, erlang_b, servers_for_wait};
use crate::sizing::partition_point;

const QUANTILE: f64 = 0.99;
/// A run has this many calls, or this many hold times if that is longer.
const CALLS: f64 = 1_000_000.0;
const HOLD_TIMES: f64 = 100.0;
/// Five times Redis's default `maxclients`.
const MOST_BUSY: f64 = 50_000.0;

/// Poisson calls, each of which holds a connection for exactly the same time.
pub struct Demand {
    /// Calls a second.
    rate: f64,
    /// Like every time here, in seconds.
    hold: f64,
    /// Every size is tried on the same calls.
    arrivals: Vec<f64>,
}

/// How a pool of one size fares.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct SizedPool {
    pub size: u32,
    /// The share of it that is in use on average.
    pub utilisation: f64,
    /// Simulated; infinite if the pool cannot keep up.
    pub wait_mean_us: f64,
    pub wait_p99_us: f64,
    /// By Erlang B: the share of calls that would fail if the pool did not let them wait.
    pub loss: f64,
}

impl Demand {
    pub fn new(rate: f64, hold: Time) -> Result<Self, Error> {
        let hold = hold.as_secs();
        let busy = rate * hold;
        if busy > MOST_BUSY {
            let cause =
                format!("{busy:.0} connections would be busy at once; the limit is {MOST_BUSY}");
            return Err(Error::new(cause)
                .help("check the latency's unit, or share the load among --instances"));
        }
        let (mut stream, mut now) = (Stream::new(1, "arrivals", "", 0), 0.0);
        let arrivals = (0..CALLS.max(HOLD_TIMES * busy) as usize).map(|_| {
            now += stream.exponential() / rate;
            now
        });
        Ok(Self { rate, hold, arrivals: arrivals.collect() })
    }

    /// The mean number of connections in use.
    pub fn erlangs(&self) -> f64 {
        self.rate * self.hold
    }

    /// The size at which Erlang C, whose hold times are exponential, has a p99 wait within `wait`.
    pub fn erlang_size(&self, wait: Time) -> u32 {
        servers_for_wait(self.rate, self.hold, QUANTILE, wait.as_secs())
    }

    /// The smallest size whose simulated p99 wait is within `wait`.
    pub fn simulated_size(&self, wait: Time) -> u32 {
        let is_short = |size| self.with_size(size as u32).wait_p99_us > wait.0 as f64 / 1e3;
        // Even hold times wait no longer than exponential ones, so Erlang C's size is enough.
        partition_point(self.erlangs() as usize + 1..self.erlang_size(wait) as usize, is_short)
            as u32
    }

    pub fn with_size(&self, size: u32) -> SizedPool {
        let queue = Mmc { rate: self.rate, hold: self.hold, servers: size };
        let (mean, p99) = if queue.mean_wait().is_finite() {
            let mut waits = self.waits(size as usize);
            let (mean, rank) =
                (waits.iter().sum::<f64>() / waits.len() as f64, waits.len() as f64 * QUANTILE);
            (mean, *waits.select_nth_unstable_by(rank as usize, f64::total_cmp).1)
        } else {
            (f64::INFINITY, f64::INFINITY)
        };
        SizedPool {
            size,
            utilisation: (self.erlangs() / f64::from(size)).min(1.0),
            wait_mean_us: mean * 1e6,
            wait_p99_us: p99 * 1e6,
            loss: erlang_b(self.erlangs(), size),
        }
    }

    /// Equal holds end in the order in which they began, so each call gets the connection of the
    /// one `size` before it. That needs no event queue.
    fn waits(&self, size: usize) -> Vec<f64> {
        let mut waits = vec![0.0; self.arrivals.len()];
        for call in size..waits.len() {
            let gap = self.arrivals[call] - self.arrivals[call - size];
            waits[call] = (waits[call - size] + self.hold - gap).max(0.0);
        }
        waits
    }
}
