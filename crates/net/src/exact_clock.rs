//! Real time with deadlines that are kept to microseconds. tokio's round up to a millisecond.

use std::io;
use std::task::{Context, Poll};
use std::time::Instant;

use crate::Clock;

/// It is exact on Linux, and elsewhere sleeps as tokio does.
pub struct ExactClock {
    origin: Instant,
    alarm: Alarm,
}

impl ExactClock {
    /// Counts from `origin`. Must be called inside a tokio runtime.
    pub fn since(origin: Instant) -> io::Result<Self> {
        Ok(Self { origin, alarm: Alarm::new()? })
    }
}

impl Clock for ExactClock {
    fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    fn poll_until(&mut self, context: &mut Context<'_>, deadline: u64) -> Poll<()> {
        loop {
            let now = self.now();
            if deadline <= now {
                return Poll::Ready(());
            }
            std::task::ready!(self.alarm.poll(context, now, deadline));
        }
    }

    fn needs_yields(&self) -> bool {
        true
    }
}

#[cfg(target_os = "linux")]
struct Alarm {
    timer: tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>,
    rings_at: u64,
}

#[cfg(target_os = "linux")]
impl Alarm {
    #[expect(unsafe_code, reason = "tokio has no safe way to watch a descriptor")]
    fn new() -> io::Result<Self> {
        use rustix::time::{TimerfdClockId, TimerfdFlags, timerfd_create};
        use tokio::io::{Interest, unix::AsyncFd};
        let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
        let timer = timerfd_create(TimerfdClockId::Monotonic, flags)?;
        // SAFETY: the descriptor is owned, so it stays open and the same while it is watched.
        let timer = unsafe { AsyncFd::register_with_interest(timer, Interest::READABLE) }?;
        Ok(Self { timer, rings_at: 0 })
    }

    /// Ready at `deadline`, or sooner.
    fn poll(&mut self, context: &mut Context<'_>, now: u64, deadline: u64) -> Poll<()> {
        use rustix::time::{Itimerspec, TimerfdTimerFlags, timerfd_settime};
        // Setting it is dear, and timeouts mostly move later: an early ring is left to come.
        if deadline < self.rings_at || self.rings_at <= now {
            let wait = std::time::Duration::from_nanos(deadline - now);
            let it_value = wait.try_into().expect("its seconds fit");
            let once = Itimerspec { it_value, it_interval: Default::default() };
            timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)
                .expect("the timer is open and the time is valid");
            self.rings_at = deadline;
        }
        // Readiness is edge-triggered, so the count of rings need not be read.
        let rung = std::task::ready!(self.timer.poll_read_ready(context));
        rung.expect("the runtime outlives its loops").clear_ready();
        Poll::Ready(())
    }
}

#[cfg(not(target_os = "linux"))]
struct Alarm(crate::clock::RuntimeClock);

#[cfg(not(target_os = "linux"))]
impl Alarm {
    fn new() -> io::Result<Self> {
        Ok(Self(crate::clock::RuntimeClock::new()))
    }

    fn poll(&mut self, context: &mut Context<'_>, now: u64, deadline: u64) -> Poll<()> {
        self.0.poll_until(context, self.0.now().saturating_add(deadline - now))
    }
}
