//! How the results move, and what sets the limit.

use resplan_metrics::Resource;
use resplan_report::Unit;
use resplan_scenario::{ClientMode, Load, Metric};

use super::{Answer, MOST_LINES, limits, objectives, verdict};
use crate::figure::Figure;
use crate::pages::{Evidence, sentence};
use crate::study::{Line, Run};

pub fn answer(evidence: &Evidence) -> Answer {
    if let [run] = evidence.runs {
        return one_point(run);
    }
    let mut answer =
        Answer::led_by_first(evidence.layout.lines.iter().map(|line| trend(evidence, line)));
    let mut objectives = objectives(evidence);
    if evidence.layout.lines.len() == 1 {
        answer.sentence.extend(objectives.drain(..).map(|verdict| format!(" {verdict}")));
    }
    answer.findings.extend(objectives.into_iter().chain(limits(evidence)));
    answer
}

fn trend(evidence: &Evidence, line: &Line) -> String {
    let figure = evidence.judged();
    let errors = evidence.figure(Metric::ErrorRate);
    let at = |run: &Run| {
        let is_unbounded = run.point.calls.saturated && figure.unit() == Unit::Micros;
        let value = if is_unbounded { "saturation".into() } else { figure.say(figure.value(run)) };
        // Latency counts only successes, so failures can make it look better.
        let failures = match errors.value(run) {
            rate if rate > 0.0 && errors != figure => {
                format!(" ({} of calls fail)", errors.say(rate))
            }
            _ => String::new(),
        };
        format!("{value} at {}{failures}", evidence.place(run))
    };
    let clause = match evidence.runs_of(line)[..] {
        [first, .., last] => format!("{} goes from {} to {}", figure.noun(), at(first), at(last)),
        _ => format!(
            "{} is {}",
            figure.noun(),
            figure.say(figure.value(&evidence.runs[line.points[0]]))
        ),
    };
    sentence(&line.label, &clause)
}

/// What callers saw, as a clause.
fn service_level(run: &Run, service: Option<&str>) -> String {
    let say = |metric| Figure::from(metric).say(Figure::of(metric, service).value(run));
    let Some(calls) = run.calls(service).filter(|calls| calls.counts.succeeded > 0) else {
        return "no call succeeds".into();
    };
    let failures = match calls.error_rate > 0.0 {
        true => format!(", and {} of calls fail", say(Metric::ErrorRate)),
        false => String::new(),
    };
    let [rate, mean, p99] = [Metric::Throughput, Metric::LatencyMean, Metric::LatencyP99].map(say);
    format!("{rate} succeed, with a mean latency of {mean} and a p99 of {p99}{failures}")
}

fn one_point(run: &Run) -> Answer {
    let (point, resource) = (&run.point, run.point.bottleneck.resource);
    let mut sentences = vec![sentence("", &service_level(run, None))];
    if point.calls.saturated {
        let rate = Figure::from(Metric::Throughput).say(point.calls.throughput);
        sentences[0] =
            format!("Saturated at {resource}: only {rate} succeed, and the backlog keeps growing.");
    } else if resource != Resource::RoundTrip {
        let used = Unit::Share.format(point.bottleneck.utilisation);
        sentences.push(format!("The fullest resource is {resource}, at {used}."));
    }
    sentences.extend(verdict(run));

    let of_service = |name: &String| format!("For {name}, {}.", service_level(run, Some(name)));
    let mut findings: Vec<_> = point.services.keys().take(MOST_LINES).map(of_service).collect();
    findings.extend(pool_use(run));
    Answer { sentence: sentences.join(" "), findings, ..Answer::default() }
}

fn pool_use(run: &Run) -> Option<String> {
    let (service, pool) = (&run.scenario.services[0], run.point.calls.pool);
    let applies = run.point.services.is_empty()
        && service.client.mode == ClientMode::Pool
        && matches!(service.workload.load, Load::Rate(_));
    applies.then(|| {
        format!(
            "Connections in use in one instance: {} on average, and {} at the peak. The rule of thumb, calls a second × hold time × {}, says {}.",
            Unit::Count.format(pool.in_use_mean),
            Unit::Count.format(pool.in_use_peak.into()),
            service.safety_factor,
            Unit::Count.format(pool.formula),
        )
    })
}
