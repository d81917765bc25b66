//! Finds the cheapest configuration that passes.
//!
//! The pool's size depends on every other key, so it is settled afresh for each design, which is
//! a choice of all the other keys. Once one configuration passes, only cheaper ones are run.

use rayon::prelude::*;
use resplan_metrics::Resource;
use resplan_scenario::Params;

use super::check::Check;
use super::footprint::Footprint;
use super::formula::erlang_pool;
use super::judge::{Effort, Judge, Trial};
use super::space::{Axis, Candidate, moved, partition_point};

/// With no more designs than this, every one that is cheaper than the winner is tried.
const FEW_DESIGNS: usize = 100;
/// With no more pool sizes than this, each counts as a design of its own.
const FEW_SIZES: usize = 12;
/// Designs tried at once. It is fixed so that the plan does not depend on the number of threads.
const BATCH: usize = 4;

#[derive(Clone, Debug)]
pub struct Found {
    pub candidate: Candidate,
    pub trial: Trial,
}

type Cost<'a> = (Footprint, &'a Candidate);

impl Found {
    fn cost(&self) -> Cost<'_> {
        (self.trial.footprint, &self.candidate)
    }

    /// A miss must be clearly nearer, or noise would lead the search astray.
    fn beats(&self, other: &Found) -> bool {
        match (self.trial.passes(), other.trial.passes()) {
            (true, true) => self.cost() < other.cost(),
            (false, false) => self.trial.miss() < other.trial.miss() - 0.02,
            (passes, _) => passes,
        }
    }

    /// What a rival must cost less than.
    fn bound(&self) -> Option<&Found> {
        self.trial.passes().then_some(self)
    }

    fn is_within(&self, bound: Option<&Found>) -> bool {
        bound.is_none_or(|bound| self.cost() < bound.cost())
    }
}

fn better(best: Found, rival: Found) -> Found {
    if rival.beats(&best) { rival } else { best }
}

pub struct Search<'a> {
    judge: Judge<'a>,
    axes: &'a [Axis],
    /// The axis that is settled for each design.
    pool: Option<usize>,
}

impl<'a> Search<'a> {
    pub fn new(judge: Judge<'a>, axes: &'a [Axis]) -> Self {
        let pool = axes.iter().position(|axis| axis.is_pool_size() && axis.size() > FEW_SIZES);
        Self { judge, axes, pool }
    }

    pub fn settings(&self, candidate: &Candidate) -> Params {
        let value = |(axis, &at): (&Axis, &usize)| (axis.key.clone(), axis.value(at));
        self.axes.iter().zip(candidate).map(value).collect()
    }

    pub fn tries_every_design(&self) -> bool {
        let sizes = self.design_axes().map(|axis| self.axes[axis].size());
        sizes.fold(1, usize::saturating_mul) <= FEW_DESIGNS
    }

    fn corners(&self) -> [Candidate; 2] {
        [vec![0; self.axes.len()], self.axes.iter().map(|axis| axis.size() - 1).collect()]
    }

    /// Some configuration that the search will come to, or else what is wrong with the least.
    pub fn any_prepared(&self) -> Result<Trial, resplan_scenario::Error> {
        let corners = self.corners();
        let mut designs = corners.iter().flat_map(|corner| self.neighbours(corner, None));
        match designs.find_map(|design| self.cheapest_of(design)) {
            Some(found) => Ok(found.trial),
            None => self.judge.prepare(&self.settings(&corners[0])),
        }
    }

    /// The cheapest pass, or else the nearest miss; `None` if every design tried was contradictory.
    pub fn run(&self) -> Option<Found> {
        let [least, most] = self.corners();
        let mut best = self.descend(&least, None, None);
        if best.as_ref().is_none_or(|best| !best.trial.passes()) {
            best = best.into_iter().chain(self.descend(&most, None, None)).reduce(better);
        }
        Some(self.improve(best?))
    }

    /// The cheapest configuration that fresh seeds confirm, starting from `winner`.
    pub fn confirm(&self, winner: &Found) -> Found {
        let strict = Self::new(self.judge.with_effort(Effort::Confirmed), self.axes);
        let first = strict.tried(&winner.candidate).expect("the winner was resolved before");
        if first.trial.passes() {
            return first;
        }
        // Most often the seed flattered the pool by a few connections.
        let larger = self.pool.and_then(|pool| {
            let at = winner.candidate[pool];
            let steps = [1, 2, 4, 8, 16].map(|step| at + step * (1 + at / 200));
            let mut too_small = at;
            for position in steps.into_iter().filter(|&to| to < self.axes[pool].size()) {
                let found = strict.tried(&moved(&winner.candidate, pool, position))?;
                if found.trial.passes() {
                    return Some(strict.shrink_pool(found, too_small + 1));
                }
                too_small = position;
            }
            None
        });
        strict.improve_design(larger.unwrap_or(first))
    }

    fn improve(&self, best: Found) -> Found {
        self.improve_design(self.shrink_pool(best, 0))
    }

    fn improve_design(&self, best: Found) -> Found {
        let bound = best.bound();
        let near =
            std::iter::once_with(|| self.best_of(self.neighbours(&best.candidate, None), bound));
        // Giving up some of one key may pay only if others change with it.
        let trades = self.trades(&best.candidate).into_iter();
        let traded = trades.map(|(axis, start)| self.descend(&start, Some(axis), bound));
        let rival = near.chain(traded).flatten().find(|rival| rival.beats(&best));
        match rival {
            Some(rival) => self.improve(rival),
            None => best,
        }
    }

    /// Follows the falling miss from `start`, one key at a time, until something passes.
    fn descend(
        &self,
        start: &Candidate,
        pinned: Option<usize>,
        bound: Option<&Found>,
    ) -> Option<Found> {
        let mut best = self.best_of(vec![start.clone()], bound);
        while best.as_ref().is_none_or(|best| !best.trial.passes()) {
            let from = best.as_ref().map_or(start, |best| &best.candidate);
            match self.best_of(self.neighbours(from, pinned), bound) {
                Some(next) if best.as_ref().is_none_or(|best| next.beats(best)) => {
                    best = Some(next)
                }
                _ => break,
            }
        }
        best
    }

    fn design_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.len()).filter(|&axis| Some(axis) != self.pool)
    }

    /// The design itself, and those that differ from it in one key; or all of them, if few.
    fn neighbours(&self, design: &Candidate, pinned: Option<usize>) -> Vec<Candidate> {
        let mut designs = vec![design.clone()];
        for axis in self.design_axes().filter(|&axis| Some(axis) != pinned) {
            if self.tries_every_design() {
                let along =
                    |design| (0..self.axes[axis].size()).map(move |at| moved(design, axis, at));
                designs = designs.iter().flat_map(along).collect();
            } else {
                let steps = self.axes[axis].steps_from(design[axis]);
                designs.extend(steps.into_iter().map(|at| moved(design, axis, at)));
            }
        }
        designs
    }

    /// Each other choice, and one step less of each quantity that costs something.
    fn trades(&self, design: &Candidate) -> Vec<(usize, Candidate)> {
        if self.tries_every_design() {
            return Vec::new();
        }
        let footprint = |design| self.cheapest_of(design).map(|found| found.trial.footprint);
        let along = |axis: usize| {
            let at = design[axis];
            let positions = if self.axes[axis].is_choice() {
                self.axes[axis].steps_from(at)
            } else {
                let saves = |&less: &usize| {
                    footprint(moved(design, axis, less)) < footprint(design.clone())
                };
                at.checked_sub(1).filter(saves).into_iter().collect()
            };
            positions.into_iter().map(move |position| (axis, moved(design, axis, position)))
        };
        self.design_axes().flat_map(along).collect()
    }

    /// The cheapest of `designs` that passes within `bound`, or else the nearest miss.
    fn best_of(&self, designs: Vec<Candidate>, bound: Option<&Found>) -> Option<Found> {
        let floors = designs.into_iter().filter_map(|design| self.cheapest_of(design));
        let mut floors: Vec<Found> = floors.filter(|floor| floor.is_within(bound)).collect();
        floors.sort_by(|a, b| a.cost().partial_cmp(&b.cost()).expect("prices are numbers"));
        floors.dedup_by(|a, b| a.trial.scenario == b.trial.scenario);
        let mut misses = Vec::new();
        for batch in floors.chunks(BATCH) {
            let settled: Vec<_> = batch.par_iter().map(|floor| self.settle(floor, bound)).collect();
            if let Some(pass) = settled.iter().find(|found| found.trial.passes()) {
                return Some(pass.clone());
            }
            misses.extend(settled);
        }
        misses.into_iter().reduce(better)
    }

    /// The design with the smallest pool that its other settings allow, not yet run.
    fn cheapest_of(&self, design: Candidate) -> Option<Found> {
        let Some(pool) = self.pool else { return self.prepared(&design) };
        let sized = |at| self.prepared(&moved(&design, pool, at));
        let last = self.axes[pool].size() - 1;
        sized(0).or_else(|| sized(partition_point(0..last, |at| sized(at).is_none())))
    }

    /// A pool with which the design of `floor` passes within `bound`, or else its nearest miss.
    fn settle(&self, floor: &Found, bound: Option<&Found>) -> Found {
        let Some(pool) = self.pool else { return self.run_prepared(floor.clone()) };
        let axis = &self.axes[pool];
        let sized = |at| moved(&floor.candidate, pool, at);
        let fits =
            |found: Found| found.is_within(bound) && found.trial.checks.iter().all(Check::is_met);
        let lowest = floor.candidate[pool];
        let top = partition_point(lowest + 1..axis.size(), |at| {
            self.prepared(&sized(at)).is_some_and(fits)
        }) - 1;
        let try_size = |at| self.tried(&sized(at)).unwrap_or_else(|| floor.clone());
        let mut best = try_size(top);
        if best.trial.passes() || best.trial.point.is_none() {
            return best;
        }
        // A smaller pool can hold where a larger one fails: it dials less, and it sheds load.
        let has_events = !floor.trial.scenario.events.is_empty();
        let erlang = erlang_pool(&self.judge, &floor.trial.scenario, &axis.key);
        let mut at = axis.position_of(if has_events { erlang / 4 } else { erlang }).max(lowest);
        while at < top && !best.trial.passes() {
            let rung = try_size(at);
            let is_pool_full = rung
                .trial
                .point
                .as_ref()
                .is_some_and(|point| point.bottleneck.resource == Resource::Pool);
            // Of two that miss alike, the smaller is the more telling.
            best = if at < best.candidate[pool] { better(rung, best) } else { better(best, rung) };
            if !has_events && !is_pool_full {
                break;
            }
            at += 1 + at / 2;
        }
        best
    }

    /// The smallest pool that passes, from position `lowest` up to that of `best`.
    fn shrink_pool(&self, mut best: Found, mut lowest: usize) -> Found {
        let Some(pool) = self.pool.filter(|_| best.trial.passes()) else { return best };
        let axis = &self.axes[pool];
        let erlang = axis.position_of(erlang_pool(&self.judge, &best.trial.scenario, &axis.key));
        let mut probes = vec![erlang - erlang / 8, erlang + 1 + erlang / 8];
        while lowest < best.candidate[pool] {
            let open = lowest..best.candidate[pool];
            probes.retain(|at| open.contains(at));
            probes.dedup();
            let sized = |&at: &usize| self.tried(&moved(&best.candidate, pool, at));
            let tried: Vec<_> = probes.par_iter().map(sized).collect();
            for (&at, found) in probes.iter().zip(tried) {
                if let Some(found) = found.filter(|found| found.trial.passes()) {
                    best = found;
                    break;
                }
                lowest = at + 1;
            }
            // The answer is nearer to the last failure than to a pool many times its size.
            let span = (best.candidate[pool] - lowest).min(3 + lowest * 3);
            probes = vec![lowest + span / 3, lowest + span * 2 / 3];
        }
        best
    }

    fn prepared(&self, candidate: &Candidate) -> Option<Found> {
        let trial = self.judge.prepare(&self.settings(candidate)).ok()?;
        Some(Found { candidate: candidate.clone(), trial })
    }

    fn run_prepared(&self, found: Found) -> Found {
        Found { trial: self.judge.try_out(found.trial), ..found }
    }

    pub fn tried(&self, candidate: &Candidate) -> Option<Found> {
        Some(self.run_prepared(self.prepared(candidate)?))
    }
}
