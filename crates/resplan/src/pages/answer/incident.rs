//! What the events did, and whether service recovered.

use resplan_metrics::Incident;
use resplan_report::Unit;
use resplan_scenario::{Metric, Plotted};

use super::{Answer, MOST_LINES, objectives};
use crate::pages::charts::{CAUSES, by_cause};
use crate::pages::{Evidence, listed, sentence};
use crate::study::{Run, spread};

/// Of more points than this, the answer tells of the first and the last.
const MOST_IN_ANSWER: usize = 2;

pub fn answer(evidence: &Evidence) -> Answer {
    let runs = spread(&Vec::from_iter(evidence.runs), MOST_LINES);
    let outcome = |run: &&Run| sentence(&evidence.setting(run), &listed(&outcome(evidence, run)));
    let sentences: Vec<_> = spread(&runs, MOST_IN_ANSWER).iter().map(outcome).collect();
    let others = runs.get(1..runs.len() - 1).unwrap_or_default().iter().map(outcome);
    let diagnoses = runs.iter().filter_map(|run| {
        Some(sentence(&evidence.setting(run), &diagnosis(run.point.incident.as_ref()?, run)?))
    });
    let findings = others.chain(diagnoses).chain(objectives(evidence)).collect();
    Answer { sentence: sentences.join(" "), findings, ..Answer::default() }
}

fn outcome(evidence: &Evidence, run: &Run) -> Vec<String> {
    let service = evidence.judged_service();
    let owner = service.map(|name| format!(" of {name}")).unwrap_or_default();
    let calls = run.calls(service).unwrap_or(&run.point.calls);
    let figure = evidence.figure(match evidence.plotted[0] {
        Plotted::Metric(metric) if metric != Metric::ErrorRate => metric,
        _ => Metric::LatencyP99,
    });
    let mut clauses = Vec::new();
    if calls.counts.succeeded > 0 {
        let is_partial = calls.error_rate > 0.0 && figure.axis().unit == Unit::Micros;
        let whose = if is_partial { " for the calls that succeed" } else { "" };
        clauses.push(format!("{} is {}{whose}", figure.noun(), figure.say(figure.value(run))));
    }
    clauses.push(match calls.error_rate {
        0.0 if calls.counts.succeeded == 0 => format!("no call{owner} finishes"),
        0.0 => format!("no call{owner} fails"),
        rate => format!("{} of the calls{owner} fail", Unit::Share.format(rate)),
    });
    clauses.extend(match run.point.incident.as_ref().map(|incident| incident.recovery_s) {
        _ if calls.saturated => Some("the backlog keeps growing".into()),
        _ if calls.counts.succeeded == 0 => None,
        Some(None) => Some("service does not recover within the run".into()),
        Some(Some(0.0)) => Some("service is normal when the trigger ends".into()),
        Some(Some(seconds)) => Some(format!(
            "service is back to normal {} after the trigger",
            Unit::Seconds.format(seconds)
        )),
        None => None,
    });
    clauses
}

fn diagnosis(incident: &Incident, run: &Run) -> Option<String> {
    let mut clauses = Vec::from_iter(
        incident
            .saturated_first
            .map(|resource| format!("the first thing to fill up is {resource}")),
    );
    let causes = CAUSES.into_iter().zip(by_cause(run.point.calls.errors));
    let commonest = causes.filter(|(_, count)| *count > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
    clauses.extend(commonest.map(|(cause, _)| format!("the commonest error is “{cause}”")));
    if incident.outlived_trigger {
        clauses.push("the trouble outlives its trigger".into());
    }
    match run.point.calls.counts.duplicate_writes {
        0 => {}
        count => clauses.push(format!("{} writes run twice", Unit::Count.format(count as f64))),
    }
    (!clauses.is_empty()).then(|| listed(&clauses))
}
