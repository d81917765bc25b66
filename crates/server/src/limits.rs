//! When a server turns a client away or drops it. Times are nanoseconds.

const MIB: u64 = 1 << 20;

/// A server's limits. The defaults are Redis's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub maxclients: usize,
    pub idle_timeout: Option<u64>,
    /// For ordinary clients.
    pub output: OutputLimit,
    /// For subscribers.
    pub pubsub_output: OutputLimit,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            maxclients: 10_000,
            idle_timeout: None,
            output: OutputLimit::default(),
            pubsub_output: OutputLimit { hard: 32 * MIB, soft: 8 * MIB, soft_for: 60_000_000_000 },
        }
    }
}

impl Limits {
    /// Whether one more client may join those that are connected.
    pub fn admits(&self, connected: usize) -> bool {
        connected < self.maxclients
    }

    /// Whether to drop a client for silence. Blocked clients and subscribers are exempt.
    pub fn is_idle(&self, now: u64, last_active: u64) -> bool {
        self.idle_timeout.is_some_and(|timeout| now.saturating_sub(last_active) > timeout)
    }
}

/// One class of `client-output-buffer-limit`, in bytes. Zero means no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OutputLimit {
    pub hard: u64,
    pub soft: u64,
    /// How long a client may stay at or above `soft`.
    pub soft_for: u64,
}

/// Remembers since when one client has been over the soft limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct OutputWatch {
    over_since: Option<u64>,
}

impl OutputLimit {
    /// Whether to drop a client that now has `unsent` bytes of replies.
    #[inline]
    pub fn is_exceeded(&self, now: u64, unsent: u64, watch: &mut OutputWatch) -> bool {
        let reaches = |limit| limit > 0 && unsent >= limit;
        watch.over_since = reaches(self.soft).then(|| watch.over_since.unwrap_or(now));
        reaches(self.hard) || watch.over_since.is_some_and(|since| now - since > self.soft_for)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_soft_limit_needs_an_unbroken_stretch() {
        let limit = OutputLimit { hard: 100, soft: 10, soft_for: 5 };
        let mut watch = OutputWatch::default();
        let verdicts = [(0, 10), (4, 9), (5, 10), (10, 99), (11, 10)]
            .map(|(now, unsent)| limit.is_exceeded(now, unsent, &mut watch));
        assert_eq!(verdicts, [false, false, false, false, true]);
        assert!(limit.is_exceeded(0, 100, &mut OutputWatch::default()));
    }
}
