//! The configurations that `plan.vary` allows.

use resplan_scenario::{Time, Vary};
use serde_json::{Value, json};

/// One position on each axis. Of two that cost the same, the lesser is preferred.
pub type Candidate = Vec<usize>;

/// The values of one key, the most preferred first.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: String,
    values: Values,
}

#[derive(Clone, Debug)]
enum Values {
    Counts {
        min: u32,
        max: u32,
    },
    /// Neighbours behave alike, as sizes and durations do.
    Scale(Vec<Value>),
    /// Each is a different design, as proxy modes are.
    Choices(Vec<Value>),
}

impl Axis {
    pub fn new(key: &str, vary: &Vary) -> Self {
        let values = match vary {
            &Vary::Counts { min, max } => Values::Counts { min, max },
            &Vary::Durations { min, max } => Values::Scale(longest_first(min, max)),
            Vary::List(values) => {
                let mut values: Vec<Value> = values.iter().map(|value| json!(value)).collect();
                if values.iter().all(Value::is_i64) {
                    values.sort_by_key(Value::as_i64);
                    Values::Scale(values)
                } else {
                    Values::Choices(values)
                }
            }
        };
        Self { key: key.to_owned(), values }
    }

    pub fn size(&self) -> usize {
        match &self.values {
            Values::Counts { min, max } => (max - min) as usize + 1,
            Values::Scale(values) | Values::Choices(values) => values.len(),
        }
    }

    pub fn value(&self, position: usize) -> Value {
        match &self.values {
            Values::Counts { min, .. } => json!(*min as usize + position),
            Values::Scale(values) | Values::Choices(values) => values[position].clone(),
        }
    }

    /// The first position that holds at least `count`, or else the last.
    pub fn position_of(&self, count: u32) -> usize {
        let is_below = |at| self.value(at).as_i64().is_some_and(|value| value < count.into());
        partition_point(0..self.size() - 1, is_below)
    }

    pub fn is_count(&self) -> bool {
        !self.is_choice() && self.value(0).is_i64()
    }

    pub fn is_choice(&self) -> bool {
        matches!(self.values, Values::Choices(_))
    }

    pub fn is_pool_size(&self) -> bool {
        self.key.ends_with("client.pool.max") && self.is_count()
    }

    /// Other positions worth a try from `at`: every choice, or steps that triple out to both ends.
    pub fn steps_from(&self, at: usize) -> Vec<usize> {
        let last = self.size() - 1;
        let mut positions: Vec<usize> = if self.is_choice() {
            (0..=last).collect()
        } else {
            let strides = std::iter::successors(Some(1), |&step| (step < last).then(|| step * 3));
            strides.flat_map(|step| [at.saturating_sub(step), last.min(at + step)]).collect()
        };
        positions.retain(|&position| position != at);
        positions
    }

    /// A few values on both sides of position `at`, and where among them it falls.
    pub fn around(&self, at: usize) -> (Vec<Value>, usize) {
        let mut positions: Vec<usize> = match self.values {
            Values::Counts { min, .. } if min as usize + at > 4 => {
                let multiple = |factor: f64| ((min as usize + at) as f64 * factor).round() as u32;
                let factors = [0.5, 0.75, 0.9, 1.0, 1.25, 2.0, 4.0, 8.0];
                factors.map(|factor| self.position_of(multiple(factor))).to_vec()
            }
            _ => (at.saturating_sub(3)..self.size()).take(6).collect(),
        };
        positions.dedup();
        let values = positions.iter().map(|&position| self.value(position)).collect();
        (values, positions.partition_point(|&position| position < at))
    }
}

/// Both ends and the round durations between them. Where a run shows no need for a short
/// timeout, the longest fails the fewest calls, so it comes first.
fn longest_first(min: Time, max: Time) -> Vec<Value> {
    let round = (0..18).flat_map(|power| [1, 2, 3, 5].map(|digit| Time(digit * 10_u64.pow(power))));
    let mut times = vec![max];
    times.extend(round.rev().filter(|&time| min < time && time < max));
    times.push(min);
    times.dedup();
    times.iter().map(|time| Value::String(time.to_string())).collect()
}

/// The first number in `range` for which `is_before` fails, given that it fails from there on.
pub fn partition_point(range: std::ops::Range<usize>, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (range.start, range.end);
    while low < high {
        let middle = low.midpoint(high);
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// A copy of `candidate` with one axis moved.
pub fn moved(candidate: &Candidate, axis: usize, position: usize) -> Candidate {
    let mut moved = candidate.clone();
    moved[axis] = position;
    moved
}
