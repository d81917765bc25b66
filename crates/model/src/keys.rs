//! Which slot a command's key falls in.

use resplan_resp::key_slot;
use resplan_scenario::Workload;

use crate::random::Stream;

/// Zipf's law is summed exactly over this many of the hottest keys, and integrated over the rest.
const EXACT_RANKS: u64 = 1024;
/// Slots of this many of the hottest keys are worked out once.
const REMEMBERED_SLOTS: u64 = 1 << 14;

pub(crate) struct Keys {
    count: u64,
    hot_share: f64,
    skew: f64,
    /// Cumulative weights of the exact ranks; empty when all keys are alike.
    head: Vec<f64>,
    tail_weight: f64,
    slots: Vec<u16>,
}

fn slot_of(rank: u64) -> u16 {
    key_slot(itoa::Buffer::new().format(rank).as_bytes())
}

impl Keys {
    pub fn new(workload: &Workload) -> Self {
        let (count, skew) = (workload.keys, workload.skew);
        let exact = if skew > 0.0 { count.min(EXACT_RANKS) } else { 0 };
        let mut total = 0.0;
        let head = (1..=exact).map(|rank| {
            total += libm::pow(rank as f64, -skew);
            total
        });
        let mut keys = Self {
            count,
            hot_share: workload.hot_share,
            skew,
            head: head.collect(),
            tail_weight: 0.0,
            slots: (0..count.min(REMEMBERED_SLOTS)).map(slot_of).collect(),
        };
        keys.tail_weight = keys.integral(count as f64 + 0.5) - keys.integral(exact as f64 + 0.5);
        keys
    }

    #[inline]
    pub fn draw_slot(&self, stream: &mut Stream) -> u16 {
        let rank = self.draw_rank(stream);
        self.slots.get(rank as usize).copied().unwrap_or_else(|| slot_of(rank))
    }

    /// From 0, hottest first.
    #[inline]
    fn draw_rank(&self, stream: &mut Stream) -> u64 {
        if self.hot_share > 0.0 && stream.uniform() < self.hot_share {
            return 0;
        }
        let Some(&head_weight) = self.head.last() else {
            return ((u128::from(stream.bits()) * u128::from(self.count)) >> 64) as u64;
        };
        let weight = stream.uniform() * (head_weight + self.tail_weight);
        if weight < head_weight {
            return self.head.partition_point(|sum| *sum <= weight) as u64;
        }
        let start = self.integral(self.head.len() as f64 + 0.5);
        ((self.rank_at(start + weight - head_weight) - 0.5) as u64).min(self.count - 1)
    }

    fn integral(&self, rank: f64) -> f64 {
        let power = 1.0 - self.skew;
        if power == 0.0 { libm::log(rank) } else { libm::pow(rank, power) / power }
    }

    fn rank_at(&self, integral: f64) -> f64 {
        let power = 1.0 - self.skew;
        if power == 0.0 { libm::exp(integral) } else { libm::pow(integral * power, 1.0 / power) }
    }
}

#[test]
fn popularity_follows_zipf_in_the_head_and_the_tail() {
    use resplan_scenario::{Arrivals, Load, Time};
    for skew in [0.8, 1.0, 1.2] {
        let workload = Workload {
            load: Load::Callers(1),
            arrivals: Arrivals::Poisson,
            burst: 1,
            think: Time(0),
            keys: 50_000,
            skew,
            hot_share: 0.0,
        };
        let (keys, mut stream) = (Keys::new(&workload), Stream::new(1, "test", "", 0));
        let ranks: Vec<u64> = (0..200_000).map(|_| keys.draw_rank(&mut stream)).collect();
        let weight = |top: u64| (1..=top).map(|rank| libm::pow(rank as f64, -skew)).sum::<f64>();
        for top in [1, 100, 10_000] {
            let share = ranks.iter().filter(|rank| **rank < top).count() as f64 / 200_000.0;
            assert!((share - weight(top) / weight(50_000)).abs() < 0.005, "{skew} {top}");
        }
    }
}
