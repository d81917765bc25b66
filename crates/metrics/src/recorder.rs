//! Turns the calls of a run into what callers saw.

use crate::saturation::keeps_growing;
use crate::{Bucket, CallResults, Counts, Errors, Histogram, Intervals, TimeSplit, half_width};

/// A measured window is cut into this many slices.
pub const BUCKETS: usize = 200;
/// Ten batches are few enough to be nearly independent, and enough for Student's t.
const BUCKETS_PER_BATCH: usize = BUCKETS / 10;

/// A call that succeeded. Times are in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Success {
    /// Indexes the names given to [`Recorder::new`].
    pub kind: usize,
    pub commands: u32,
    pub keys_per_command: u32,
    pub latency: u64,
    pub round_trip: u64,
    pub pool_wait: u64,
    pub times: TimeSums<u64>,
}

/// The parts of [`TimeSplit`] that a call spends away from its client.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeSums<T> {
    pub network: T,
    pub proxy: T,
    /// Execution included.
    pub server: T,
    pub execution: T,
}

/// A timeline bucket, with what a diagnosis needs beside it.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub bucket: Bucket,
    pub seconds: f64,
    pub mean_us: f64,
}

/// What is kept for a bucket, then for its batch, then for the whole window.
#[derive(Default)]
struct Tally {
    latency: Histogram,
    round_trip: Histogram,
    commands: u64,
    errors: Errors,
    seconds: f64,
}

impl Tally {
    fn drain_into(&mut self, other: &mut Self) {
        self.latency.drain_into(&mut other.latency);
        self.round_trip.drain_into(&mut other.round_trip);
        other.commands += std::mem::take(&mut self.commands);
        other.seconds += std::mem::take(&mut self.seconds);
        let errors = std::mem::take(&mut self.errors);
        other.errors.pool_exhausted += errors.pool_exhausted;
        other.errors.timeout += errors.timeout;
        other.errors.maxclients += errors.maxclients;
        other.errors.connection += errors.connection;
    }

    /// Rounding to whole nanoseconds undoes the error of adding up many slices.
    fn throughput(&self) -> f64 {
        if self.commands == 0 {
            0.0
        } else {
            self.commands as f64 * 1e9 / (self.seconds * 1e9).round()
        }
    }

    fn error_rate(&self) -> f64 {
        self.errors.total() as f64 / (self.errors.total() + self.latency.count()).max(1) as f64
    }
}

/// Calls count in the bucket that is open when they end.
#[derive(Default)]
pub struct Recorder {
    bucket: Tally,
    batch: Tally,
    window: Tally,
    /// Each batch's own figures, in the fields that will hold their intervals.
    batches: Vec<Intervals>,
    slices: Vec<Slice>,
    /// Only the calls that waited at all.
    waits: Histogram,
    times: TimeSums<u128>,
    keys: u64,
    /// Empty unless there are several kinds.
    kinds: Vec<(String, Histogram)>,
}

impl Recorder {
    pub fn new(kinds: &[String]) -> Self {
        let kinds = if kinds.len() > 1 { kinds } else { &[] };
        let kinds = kinds.iter().map(|name| (name.clone(), Histogram::default())).collect();
        Self { kinds, ..Self::default() }
    }

    #[inline]
    pub fn succeed(&mut self, call: &Success) {
        self.bucket.latency.record(call.latency);
        self.bucket.round_trip.record(call.round_trip);
        self.bucket.commands += u64::from(call.commands);
        self.keys += u64::from(call.commands) * u64::from(call.keys_per_command);
        if call.pool_wait > 0 {
            self.waits.record(call.pool_wait);
        }
        self.times.network += u128::from(call.times.network);
        self.times.proxy += u128::from(call.times.proxy);
        self.times.server += u128::from(call.times.server);
        self.times.execution += u128::from(call.times.execution);
        if let Some((_, latency)) = self.kinds.get_mut(call.kind) {
            latency.record(call.latency);
        }
    }

    /// The open bucket's failed calls, for the caller to add to.
    pub fn errors(&mut self) -> &mut Errors {
        &mut self.bucket.errors
    }

    /// Ends the open bucket after `seconds`. `gauges` gives the fields that calls do not.
    pub fn close_bucket(&mut self, seconds: f64, gauges: Bucket) {
        let tally = &mut self.bucket;
        tally.seconds = seconds;
        let bucket = Bucket {
            throughput: tally.throughput(),
            error_rate: tally.error_rate(),
            p99_us: (tally.latency.count() > 0).then(|| tally.latency.quantile_us(0.99)),
            errors: tally.errors,
            ..gauges
        };
        self.slices.push(Slice { bucket, seconds, mean_us: tally.latency.mean_us() });
        tally.drain_into(&mut self.batch);
        if self.slices.len().is_multiple_of(BUCKETS_PER_BATCH) {
            let batch = &mut self.batch;
            self.batches.push(Intervals {
                throughput: batch.throughput(),
                error_rate: batch.error_rate(),
                latency_mean_us: batch.latency.mean_us(),
                latency_p99_us: batch.latency.quantile_us(0.99),
                round_trip_mean_us: batch.round_trip.mean_us(),
                round_trip_p99_us: batch.round_trip.quantile_us(0.99),
            });
            batch.drain_into(&mut self.window);
        }
    }

    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// Fills every field that calls alone decide. `counts` comes with all but `succeeded`.
    pub fn finish(mut self, counts: Counts) -> CallResults {
        self.batch.drain_into(&mut self.window);
        let window = &self.window;
        let succeeded = window.latency.count();
        let timeline: Vec<Bucket> = self.slices.iter().map(|slice| slice.bucket).collect();
        CallResults {
            throughput: window.throughput(),
            keys_per_second: window.throughput()
                * (self.keys as f64 / window.commands.max(1) as f64),
            latency_us: window.latency.percentiles(),
            round_trip_us: window.round_trip.percentiles(),
            time_us: self.time_split(),
            pool_wait_p99_us: self.wait_p99_us(),
            interval: self.intervals(),
            error_rate: window.error_rate(),
            errors: window.errors,
            unfinished: timeline.last().map_or(0, |bucket| bucket.backlog),
            saturated: keeps_growing(&timeline, counts.started),
            counts: Counts { succeeded, ..counts },
            call_latency_us: self
                .kinds
                .iter()
                .map(|(name, all)| (name.clone(), all.percentiles()))
                .collect(),
            timeline,
            ..CallResults::default()
        }
    }

    fn time_split(&self) -> TimeSplit {
        let calls = self.window.latency.count().max(1) as f64;
        let mean = |sum: u128| sum as f64 / calls / 1e3;
        let pool_wait = self.waits.mean_us() * (self.waits.count() as f64 / calls);
        let away = mean(self.times.network + self.times.proxy + self.times.server);
        TimeSplit {
            pool_wait,
            client: (self.window.latency.mean_us() - pool_wait - away).max(0.0),
            network: mean(self.times.network),
            proxy: mean(self.times.proxy),
            server_queue: mean(self.times.server - self.times.execution),
            execution: mean(self.times.execution),
        }
    }

    fn wait_p99_us(&self) -> f64 {
        let slowest_calls = 0.01 * self.window.latency.count() as f64;
        let waited = self.waits.count() as f64;
        if waited > slowest_calls {
            self.waits.quantile_us(1.0 - slowest_calls / waited)
        } else {
            0.0
        }
    }

    fn intervals(&self) -> Intervals {
        let over_all = |figure: fn(&Intervals) -> f64| {
            half_width(&self.batches.iter().map(figure).collect::<Vec<_>>())
        };
        // A batch in which nothing succeeded has no latency.
        let served = || self.batches.iter().filter(|batch| batch.throughput > 0.0);
        let over_served =
            |figure: fn(&Intervals) -> f64| half_width(&served().map(figure).collect::<Vec<_>>());
        Intervals {
            throughput: over_all(|batch| batch.throughput),
            error_rate: over_all(|batch| batch.error_rate),
            latency_mean_us: over_served(|batch| batch.latency_mean_us),
            latency_p99_us: over_served(|batch| batch.latency_p99_us),
            round_trip_mean_us: over_served(|batch| batch.round_trip_mean_us),
            round_trip_p99_us: over_served(|batch| batch.round_trip_p99_us),
        }
    }
}
