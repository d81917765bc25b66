//! What a client counts about itself.

/// A level that rises and falls, with its peak and its integral over time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gauge {
    pub level: u32,
    pub peak: u32,
    /// Level × nanoseconds.
    pub area: u128,
    since: u64,
}

impl Gauge {
    #[inline]
    pub fn raise(&mut self, now: u64) {
        self.advance(now);
        self.level += 1;
        self.peak = self.peak.max(self.level);
    }

    #[inline]
    pub fn lower(&mut self, now: u64) {
        self.advance(now);
        self.level -= 1;
    }

    /// Returns the peak and area so far, and starts both afresh.
    pub fn take(&mut self, now: u64) -> Self {
        self.advance(now);
        std::mem::replace(self, Self { peak: self.level, area: 0, ..*self })
    }

    #[inline]
    fn advance(&mut self, now: u64) {
        // A sample can be taken a little behind a process that has run ahead of the clock.
        let now = now.max(self.since);
        self.area += u128::from(self.level) * u128::from(now - self.since);
        self.since = now;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Connections on loan; for a multiplexer, jobs under way.
    pub in_use: Gauge,
    /// Loans that ended, and their total length.
    pub holds: u64,
    pub held: u128,
    pub attempts: u64,
    /// Attempts that found their pool full.
    pub found_full: u64,
    pub retries: u64,
    pub dials: u64,
}

impl Usage {
    #[inline]
    pub(crate) fn end_hold(&mut self, now: u64, began: u64) {
        self.in_use.lower(now);
        self.holds += 1;
        self.held += u128::from(now - began);
    }

    pub(crate) fn take(&mut self, now: u64) -> Self {
        let taken = Self { in_use: self.in_use.take(now), ..*self };
        *self = Self { in_use: self.in_use, ..Self::default() };
        taken
    }
}
