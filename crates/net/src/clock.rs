//! The time that a loop goes by.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Sleep};

/// The longest that a loop sleeps for a deadline, which keeps far ones from overflowing.
const LONGEST_SLEEP: Duration = Duration::from_secs(30 * 86_400);

/// Times are nanoseconds.
pub trait Clock {
    fn now(&self) -> u64;
    /// Ready once `deadline` has come, or sooner.
    fn poll_until(&mut self, context: &mut Context<'_>, deadline: u64) -> Poll<()>;
    /// Whether sockets become ready only while the loop yields to tokio.
    fn needs_yields(&self) -> bool;
}

/// tokio's clock, from when this was made.
pub(crate) struct RuntimeClock {
    origin: Instant,
    timer: Pin<Box<Sleep>>,
    timer_deadline: Option<u64>,
}

impl RuntimeClock {
    pub fn new() -> Self {
        let timer = Box::pin(tokio::time::sleep(Duration::ZERO));
        Self { origin: Instant::now(), timer, timer_deadline: None }
    }
}

impl Clock for RuntimeClock {
    fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    fn poll_until(&mut self, context: &mut Context<'_>, deadline: u64) -> Poll<()> {
        if self.timer_deadline.replace(deadline) != Some(deadline) {
            let after = Duration::from_nanos(deadline).min(self.origin.elapsed() + LONGEST_SLEEP);
            self.timer.as_mut().reset(self.origin + after);
        }
        self.timer.as_mut().poll(context).map(|()| self.timer_deadline = None)
    }

    fn needs_yields(&self) -> bool {
        true
    }
}
