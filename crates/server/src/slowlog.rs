//! The slow log. It sees execution time only: never queueing, I/O or time spent blocked.

use std::collections::VecDeque;

/// A logged command. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SlowEntry<T> {
    pub id: u64,
    pub at: u64,
    pub duration: u64,
    pub command: T,
}

/// The latest slow commands, each described by a `T`. The defaults are Redis's.
#[derive(Clone, Debug)]
pub struct SlowLog<T> {
    /// Commands that take at least this many nanoseconds are logged; `None` logs nothing.
    pub threshold: Option<u64>,
    pub max_len: usize,
    entries: VecDeque<SlowEntry<T>>,
    count: u64,
}

impl<T> Default for SlowLog<T> {
    fn default() -> Self {
        Self::new(Some(10_000_000), 128)
    }
}

impl<T> SlowLog<T> {
    pub fn new(threshold: Option<u64>, max_len: usize) -> Self {
        Self { threshold, max_len, entries: VecDeque::new(), count: 0 }
    }

    /// Logs a command if it was slow, and only then calls `describe`.
    #[inline]
    pub fn record(&mut self, at: u64, duration: u64, describe: impl FnOnce() -> T) {
        if self.threshold.is_some_and(|threshold| duration >= threshold) {
            self.entries.push_front(SlowEntry {
                id: self.count,
                at,
                duration,
                command: describe(),
            });
            self.entries.truncate(self.max_len);
            self.count += 1;
        }
    }

    /// Newest first.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &SlowEntry<T>> {
        self.entries.iter()
    }

    /// How many commands were ever logged, including those since dropped.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Empties the log. Ids keep rising.
    pub fn reset(&mut self) {
        self.entries.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_newest_at_or_above_the_threshold() {
        let mut log = SlowLog::new(Some(10), 2);
        for duration in [10, 9, 11, 12] {
            log.record(0, duration, || ());
        }
        let kept: Vec<_> = log.entries().map(|entry| (entry.id, entry.duration)).collect();
        assert_eq!((kept, log.count()), (vec![(2, 12), (1, 11)], 3));
    }
}
