//! Whether a service met its objective.

use resplan_metrics::CallResults;
use resplan_scenario::Slo;

fn time(micros: f64) -> String {
    match micros {
        ..1e3 => format!("{micros:.0} µs"),
        ..1e6 => format!("{:.2} ms", micros / 1e3),
        _ => format!("{:.2} s", micros / 1e6),
    }
}

/// A phrase for each part of `slo` that `calls` missed.
pub(super) fn missed(slo: &Slo, calls: &CallResults) -> Vec<String> {
    let mut missed = Vec::new();
    if calls.saturated {
        missed.push("the backlog keeps growing".to_owned());
    } else if calls.counts.succeeded == 0 {
        missed.push("no call succeeded".to_owned());
    }
    let latency = calls.latency_us;
    let limits = [
        ("the mean", slo.mean, latency.mean),
        ("p50", slo.p50, latency.p50),
        ("p99", slo.p99, latency.p99),
        ("p99.9", slo.p999, latency.p999),
    ];
    for (name, limit, micros) in limits {
        if let Some(limit) = limit.map(|limit| limit.0 as f64 / 1e3).filter(|limit| micros > *limit)
        {
            missed.push(format!("{name} is {}, above {}", time(micros), time(limit)));
        }
    }
    if calls.error_rate > slo.error_rate {
        let (failed, percent) = (calls.errors.total(), calls.error_rate * 100.0);
        let allowed = (slo.error_rate * 100.0) as f32;
        missed.push(format!("{failed} calls failed ({percent:.3}%), above {allowed}%"));
    }
    if let Some(floor) = slo.throughput.filter(|floor| calls.throughput < *floor) {
        missed.push(format!("throughput is {:.0} a second, below {floor}", calls.throughput));
    }
    missed
}
