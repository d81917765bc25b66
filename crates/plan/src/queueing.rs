//! Queueing formulas. Times are in any one unit, and rates are per that unit.
//!
//! `erlangs` is the offered load: the arrival rate × the mean time for which a server is held.

/// The share of Poisson arrivals that find all of `servers` busy and are turned away.
pub fn erlang_b(erlangs: f64, servers: u32) -> f64 {
    // 1/B is the sum over k of n! / ((n - k)! a^k). Its terms vanish, or the sum overflows and
    // gives the right limit of 0, within a few dozen times √a steps.
    let (mut term, mut sum) = (1.0, 1.0_f64);
    for n in (1..=servers).rev() {
        term *= f64::from(n) / erlangs;
        sum += term;
        if term <= sum * f64::EPSILON {
            break;
        }
    }
    1.0 / sum
}

/// The share of Poisson arrivals that must wait for one of `servers`; 1 when overloaded.
pub fn erlang_c(erlangs: f64, servers: u32) -> f64 {
    let utilisation = erlangs / f64::from(servers);
    if utilisation >= 1.0 {
        return 1.0;
    }
    let loss = erlang_b(erlangs, servers);
    loss / (1.0 - utilisation * (1.0 - loss))
}

/// The fewest servers that turn away at most the share `loss` of arrivals.
pub fn servers_for_loss(erlangs: f64, loss: f64) -> u32 {
    fewest(|servers| erlang_b(erlangs, servers) <= loss)
}

/// The fewest servers with which the share `quantile` of arrivals waits no longer than `wait`.
pub fn servers_for_wait(rate: f64, hold: f64, quantile: f64, wait: f64) -> u32 {
    fewest(|servers| Mmc { rate, hold, servers }.wait_quantile(quantile) <= wait)
}

fn fewest(enough: impl Fn(u32) -> bool) -> u32 {
    let (mut too_few, mut plenty) = (0, u32::MAX);
    while plenty - too_few > 1 {
        let middle = too_few.midpoint(plenty);
        if enough(middle) { plenty = middle } else { too_few = middle }
    }
    plenty
}

/// M/M/c: Poisson arrivals wait in order for servers that are held for exponential times.
/// Waits are infinite when it is overloaded.
#[derive(Clone, Copy, Debug)]
pub struct Mmc {
    pub rate: f64,
    pub hold: f64,
    pub servers: u32,
}

impl Mmc {
    pub fn mean_wait(self) -> f64 {
        erlang_c(self.rate * self.hold, self.servers) * self.mean_wait_of_waiters()
    }

    /// The wait that the share `quantile` of all arrivals does not exceed.
    pub fn wait_quantile(self, quantile: f64) -> f64 {
        let waiting = erlang_c(self.rate * self.hold, self.servers);
        if waiting <= 1.0 - quantile {
            return 0.0;
        }
        libm::log(waiting / (1.0 - quantile)) * self.mean_wait_of_waiters()
    }

    fn mean_wait_of_waiters(self) -> f64 {
        self.hold / (f64::from(self.servers) - self.rate * self.hold).max(0.0)
    }
}

/// M/M/1: the mean of wait and service together.
pub fn mm1_response(rate: f64, service: f64) -> f64 {
    service + Mmc { rate, hold: service, servers: 1 }.mean_wait()
}

/// M/D/1: the mean of wait and service together. A fixed service time halves M/M/1's wait.
pub fn md1_response(rate: f64, service: f64) -> f64 {
    service + Mmc { rate, hold: service, servers: 1 }.mean_wait() / 2.0
}

/// RTT + N × t: one round trip for a pipeline of `commands` that each take `per_command`.
pub fn pipeline_time(rtt: f64, commands: u32, per_command: f64) -> f64 {
    rtt + f64::from(commands) * per_command
}

/// The steady state of a closed network.
#[derive(Clone, Debug, PartialEq)]
pub struct ClosedNetwork {
    /// Calls finished per unit of time.
    pub throughput: f64,
    /// The mean time that a call spends at each station, waiting and being served.
    pub residence: Vec<f64>,
    /// One whole turn: the delay and every residence.
    pub cycle: f64,
}

/// Exact mean-value analysis (Reiser and Lavenberg, 1980): `callers` each pass through a `delay`
/// that never queues, and through single-server stations that take `demands` for each call.
pub fn mean_value_analysis(callers: u32, delay: f64, demands: &[f64]) -> ClosedNetwork {
    let mut state =
        ClosedNetwork { throughput: 0.0, residence: vec![0.0; demands.len()], cycle: delay };
    for population in 1..=callers {
        for (residence, demand) in state.residence.iter_mut().zip(demands) {
            // An arrival sees the queue that the network had without it.
            *residence = demand * (1.0 + state.throughput * *residence);
        }
        state.cycle = delay + state.residence.iter().sum::<f64>();
        state.throughput = f64::from(population) / state.cycle;
    }
    state
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_close(actual: f64, expected: f64, tolerance: f64) {
        assert!((actual / expected - 1.0).abs() <= tolerance, "{actual} is not {expected}");
    }

    #[test]
    fn erlang_b_matches_its_recurrence() {
        for erlangs in [0.1, 2.0, 100.0, 5_000.0] {
            let mut loss = 1.0;
            for servers in 1..(erlangs * 1.2) as u32 + 20 {
                loss = erlangs * loss / (f64::from(servers) + erlangs * loss);
                assert_close(erlang_b(erlangs, servers), loss, 1e-9);
            }
        }
    }

    #[test]
    fn erlang_b_holds_at_the_extremes() {
        // With as many servers as erlangs, the loss tends to √(2 / πn).
        assert_close(erlang_b(1e9, 1_000_000_000), (2e-9 / std::f64::consts::PI).sqrt(), 1e-4);
        assert_eq!(erlang_b(100.0, u32::MAX), 0.0);
        assert_eq!(erlang_b(0.0, 1), 0.0);
        assert_eq!(erlang_b(5.0, 0), 1.0);
    }

    #[test]
    fn sizes_match_the_traffic_tables() {
        assert_eq!(servers_for_loss(100.0, 0.01), 117);
        assert_eq!(servers_for_loss(10.0, 0.01), 18);
        // The call-centre example: 10 erlangs, 3 minutes a call, 80% answered within 20 seconds.
        assert_close(erlang_c(10.0, 11), 0.6821, 1e-4);
        assert_eq!(servers_for_wait(10.0 / 180.0, 180.0, 0.8, 20.0), 14);
    }

    #[test]
    fn single_server_queues_match_their_closed_forms() {
        assert_close(mm1_response(0.8, 1.0), 5.0, 1e-12);
        assert_close(md1_response(0.8, 1.0), 3.0, 1e-12);
        let queue = Mmc { rate: 0.8, hold: 1.0, servers: 1 };
        assert_close(queue.wait_quantile(0.99), 5.0 * libm::log(80.0), 1e-12);
        assert_eq!(queue.wait_quantile(0.1), 0.0);
        assert_eq!(mm1_response(1.5, 1.0), f64::INFINITY);
    }

    #[test]
    fn mean_value_analysis_matches_the_machine_repair_model() {
        // One station behind a delay is idle with Erlang B's probability for delay / demand.
        let network = mean_value_analysis(12, 10.0, &[1.0]);
        assert_close(network.throughput, 1.0 - erlang_b(10.0, 12), 1e-12);
        // K equal stations pass N / (N + K - 1) calls in each service time.
        assert_close(mean_value_analysis(5, 0.0, &[2.0; 3]).throughput, 5.0 / 7.0 / 2.0, 1e-12);
    }
}
