//! Timers of one length, which therefore fall due in the order in which they were set.

use std::collections::VecDeque;

use crate::NEVER;

/// Nothing cancels a timer. It names an owner and the owner's `mark` when it was set, and is
/// dropped once the owner says that the mark is stale.
pub(crate) struct Timers {
    length: u64,
    set: VecDeque<Timer>,
}

struct Timer {
    due: u64,
    owner: u32,
    mark: u32,
}

impl Timers {
    pub fn new(length: u64) -> Self {
        Self { length, set: VecDeque::new() }
    }

    #[inline]
    pub fn set(&mut self, now: u64, owner: u32, mark: u32) {
        if self.length != NEVER {
            self.set.push_back(Timer { due: now.saturating_add(self.length), owner, mark });
        }
    }

    #[inline]
    pub fn deadline(&mut self, is_live: impl Fn(u32, u32) -> bool) -> u64 {
        while let Some(timer) = self.set.front() {
            if is_live(timer.owner, timer.mark) {
                return timer.due;
            }
            self.set.pop_front();
        }
        NEVER
    }

    /// The owner of the next live timer that is due.
    pub fn pop_due(&mut self, now: u64, is_live: impl Fn(u32, u32) -> bool) -> Option<u32> {
        if self.deadline(is_live) > now {
            return None;
        }
        self.set.pop_front().map(|timer| timer.owner)
    }
}
