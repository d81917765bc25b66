//! Seeded fault tests of the proxy and the server.
//!
//! One seed decides the topology, the load and the faults. Clients send every class of command
//! while links break, servers crash and the proxy switches mode; then the faults are lifted and
//! every client must make progress. The checkers see only what clients and servers saw.

mod checkers;
mod clients;
mod history;
mod world;

use std::fmt;
use std::panic::catch_unwind;

use rand_core::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

pub use history::Coverage;

/// A seed for which something went wrong.
pub struct Violation {
    pub seed: u64,
    /// The checker that noticed.
    pub checker: &'static str,
    pub detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, checker, detail } = self;
        write!(
            formatter,
            "seed {seed} fails `{checker}`: {detail}\nreplay: cargo xtask soak --from {seed} --seeds 1"
        )
    }
}

/// Runs one seed, and says how much of what it exercised.
pub fn run(seed: u64) -> Result<Coverage, Violation> {
    let violation = |checker, detail| Violation { seed, checker, detail };
    let history = catch_unwind(|| world::simulate(Dice::new(seed)))
        .map_err(|_| violation("no panic", "see the message above".into()))?
        .map_err(|error| violation("progress", error.to_string()))?;
    for (name, checker) in checkers::ALL {
        checker(&history).map_err(|detail| violation(name, detail))?;
    }
    Ok(history.coverage())
}

/// Seeded choices for generated tests.
pub struct Dice(Pcg64Mcg);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Pcg64Mcg::seed_from_u64(seed))
    }

    pub fn fork(&mut self) -> Self {
        Self::new(self.0.next_u64())
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.0.next_u64() % bound as u64) as usize
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
