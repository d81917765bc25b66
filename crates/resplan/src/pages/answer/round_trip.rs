//! What a pipeline wins back: N × RTT against RTT + N × t.

use resplan_plan::queueing::pipeline_time;
use resplan_report::Unit;
use resplan_scenario::{Load, Metric};

use super::Answer;
use crate::pages::charts::Overlay;
use crate::pages::{Evidence, sentence};
use crate::study::{Line, Run};

/// The answer quotes the swept depth that is nearest to this.
const USUAL_DEPTH: f64 = 100.0;

pub fn answer(evidence: &Evidence) -> Option<Answer> {
    evidence.layout.x.as_ref().filter(|x| x.ends_with(".pipeline"))?;
    let lines = &evidence.layout.lines;
    let mut answer = Answer::led_by_first(lines.iter().map(|line| gain(evidence, line)));
    for (index, line) in lines.iter().enumerate() {
        let runs = evidence.runs_of(line);
        let mut rule = |metric, name, y: &dyn Fn(&Run) -> f64| {
            let points = runs.iter().map(|run| (evidence.x(run), y(run))).collect();
            answer.overlays.push(Overlay::Rule { metric, line: index, name, points });
        };
        rule(Metric::LatencyMean, "RTT + N × t", &|run| pipelined(evidence, run));
        rule(Metric::LatencyMean, "N × RTT, unpipelined", &|run| evidence.x(run) * rtt(run));
        if let Load::Callers(callers) = runs[0].scenario.services[0].workload.load {
            let commands = |run: &Run| f64::from(callers) * evidence.x(run);
            rule(Metric::Throughput, "N ÷ (RTT + N × t)", &|run| {
                commands(run) * 1e6 / pipelined(evidence, run)
            });
        }
    }
    Some(answer)
}

/// In microseconds, over every hop.
fn rtt(run: &Run) -> f64 {
    let scenario = &run.scenario;
    let behind_proxy = scenario.proxy.as_ref().map_or(0, |proxy| proxy.rtt.0);
    (scenario.services[0].network.rtt.0 + behind_proxy) as f64 / 1e3
}

/// RTT + N × t, where t is the time for which the server executes one command.
fn pipelined(evidence: &Evidence, run: &Run) -> f64 {
    let depth = evidence.x(run);
    pipeline_time(rtt(run), depth as u32, run.point.calls.time_us.execution / depth)
}

fn gain(evidence: &Evidence, line: &Line) -> String {
    let runs = evidence.runs_of(line);
    let distance = |run: &&&Run| (evidence.x(run) - USUAL_DEPTH).abs();
    let deep =
        *runs[1..].iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(&runs[0]);
    let (shallow, depth) = (evidence.x(runs[0]), evidence.x(deep));
    let apart = runs[0].point.calls.latency_us.mean * depth / shallow;
    let together = deep.point.calls.latency_us.mean;
    let clause = format!(
        "{} commands take {} {} at a time and {} in one pipeline, which is {} as fast; RTT + N × t says {}",
        Unit::Count.format(depth),
        Unit::Micros.format(apart),
        if shallow == 1.0 { "one".into() } else { Unit::Count.format(shallow) },
        Unit::Micros.format(together),
        Unit::Times.format(apart / together),
        Unit::Micros.format(pipelined(evidence, deep)),
    );
    sentence(&line.label, &clause)
}
