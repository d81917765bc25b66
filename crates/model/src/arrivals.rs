//! When an open-loop workload starts its calls.

use resplan_scenario::{Arrivals, EventKind, Scenario};

use crate::NEVER;
use crate::faults::hitting;
use crate::random::Stream;

/// A ramp climbs in this many steps.
const RAMP_STEPS: u32 = 100;

/// One instance's arrival rate over time.
pub(crate) struct Pace {
    /// Each step's end, and the mean gap between arrivals during it, in nanoseconds.
    steps: Vec<(f64, f64)>,
    spacing: Arrivals,
}

impl Pace {
    pub fn new(scenario: &Scenario, service: &str, spacing: Arrivals, per_second: f64) -> Self {
        // Each change sets one occurrence's factor from then on.
        let mut changes: Vec<(f64, usize, f64)> = Vec::new();
        for (occurrence, (event, during)) in hitting(scenario, service).enumerate() {
            let (start, end) = (during.start as f64, during.end as f64);
            match event.kind {
                EventKind::Surge { factor } => {
                    changes.extend([(start, occurrence, factor), (end, occurrence, 1.0)])
                }
                EventKind::Ramp { factor } => changes.extend((0..=RAMP_STEPS).map(|step| {
                    let part = |steps: f64| (steps / f64::from(RAMP_STEPS)).min(1.0);
                    let step = f64::from(step);
                    (
                        start + (end - start) * part(step),
                        occurrence,
                        1.0 + (factor - 1.0) * part(step + 0.5),
                    )
                })),
                _ => {}
            }
        }
        // A running service has not met its whole load with empty pools, which can swamp it for good.
        let climb = scenario.warmup.0 as f64 / 2.0;
        changes.extend((0..=RAMP_STEPS).map(|step| {
            let part = |step: u32| (f64::from(step) / f64::from(RAMP_STEPS)).min(1.0);
            (climb * part(step), usize::MAX, part(step + 1))
        }));
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        changes.push((f64::INFINITY, 0, 1.0));
        let mut active: Vec<(usize, f64)> = Vec::new();
        let steps = changes.into_iter().map(|(at, occurrence, factor)| {
            let rate = per_second * active.iter().map(|(_, factor)| factor).product::<f64>();
            active.retain(|(other, _)| *other != occurrence);
            active.extend((factor != 1.0).then_some((occurrence, factor)));
            (at, 1e9 / rate)
        });
        Self { steps: steps.collect(), spacing }
    }
}

/// One instance's place in its arrivals. They follow the clock, never the replies.
pub(crate) struct Schedule {
    exact: f64,
    step: usize,
    stream: Stream,
    pub next: u64,
}

impl Schedule {
    /// `phase`, from 0 to 1, staggers instances whose arrivals are even.
    pub fn new(pace: Option<&Pace>, stream: Stream, phase: f64) -> Self {
        let mut schedule = Self { exact: 0.0, step: 0, stream, next: NEVER };
        match pace {
            Some(pace) if pace.spacing == Arrivals::Even => schedule.skip(pace, phase),
            Some(pace) => schedule.advance(pace),
            None => {}
        }
        schedule
    }

    #[inline]
    pub fn advance(&mut self, pace: &Pace) {
        let gaps = match pace.spacing {
            Arrivals::Poisson => self.stream.exponential(),
            Arrivals::Even => 1.0,
        };
        self.skip(pace, gaps);
    }

    #[inline]
    fn skip(&mut self, pace: &Pace, mut gaps: f64) {
        while let Some(&(end, gap)) = pace.steps.get(self.step) {
            let at = self.exact + gaps * gap;
            if at < end {
                (self.exact, self.next) = (at, at as u64);
                return;
            }
            gaps -= (end - self.exact) / gap;
            self.exact = end;
            self.step += 1;
        }
        self.next = NEVER;
    }
}
