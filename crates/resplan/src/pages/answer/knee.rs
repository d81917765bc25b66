//! Where more of x stops paying.

use resplan_report::Unit;
use resplan_scenario::Metric;

use super::{Answer, MOST_LINES, limits, objectives};
use crate::figure::Figure;
use crate::pages::charts::Overlay;
use crate::pages::{Evidence, sentence};
use crate::study::{Line, Run};

/// The knee is the first point that comes this near to its line's best.
const NEAR: f64 = 0.9;

struct Curve<'a> {
    line: &'a Line,
    runs: Vec<&'a Run>,
    figure: Figure<'a>,
    best: f64,
    /// A place in `runs`.
    knee: usize,
}

impl<'a> Curve<'a> {
    fn new(evidence: &Evidence<'a>, line: &'a Line) -> Option<Self> {
        let (figure, runs) = (evidence.judged(), evidence.runs_of(line));
        let values = runs.iter().map(|run| figure.value(run)).filter(|value| value.is_finite());
        let best = values.max_by(|a, b| figure.merit(*a).total_cmp(&figure.merit(*b)))?;
        let mut curve = Self { line, runs, figure, best, knee: 0 };
        curve.knee = curve.runs.iter().position(|run| curve.nearness(run) >= NEAR)?;
        Some(curve)
    }

    /// From 0 to 1 at the best.
    fn nearness(&self, run: &Run) -> f64 {
        let value = self.figure.value(run);
        if value == self.best { 1.0 } else { (value / self.best).min(self.best / value) }
    }
}

pub fn answer(evidence: &Evidence) -> Option<Answer> {
    evidence.layout.x.as_ref()?;
    let lines = evidence.layout.lines.iter().take(MOST_LINES);
    let curves = lines.map(|line| Curve::new(evidence, line)).collect::<Option<Vec<_>>>()?;
    let mut answer = Answer::led_by_first(curves.iter().map(|curve| describe(evidence, curve)));
    if let Some(range) = evidence.file.report.advice {
        let mut verdicts = curves.iter().filter_map(|curve| advice(evidence, curve, range));
        answer
            .sentence
            .extend(verdicts.next().map(|verdict| format!(" {}", sentence("", &verdict.1))));
        answer.findings.extend(verdicts.map(|(label, verdict)| sentence(label, &verdict)));
    }
    answer.findings.extend(objectives(evidence).into_iter().chain(limits(evidence)));
    for (line, curve) in curves.iter().enumerate() {
        let label = format!("knee: {}", evidence.place(curve.runs[curve.knee]));
        answer.overlays.push(Overlay::Mark { point: curve.line.points[curve.knee], label });
        answer.overlays.extend(unqueued(evidence, curve, line));
    }
    Some(answer)
}

fn describe(evidence: &Evidence, curve: &Curve) -> String {
    let (figure, p99) = (curve.figure, evidence.figure(Metric::LatencyP99));
    let (knee, last) = (curve.runs[curve.knee], curve.runs[curve.runs.len() - 1]);
    let (noun, value, place) =
        (figure.noun(), figure.say(figure.value(knee)), evidence.place(knee));
    let clause = if curve.knee + 1 == curve.runs.len() {
        format!("{noun} is still improving at {place}, where it is {value}")
    } else {
        format!(
            "the knee is at {place}: {noun} is {value}, within {} of its best, and p99 is {}, against {} at {}",
            Unit::Share.format(1.0 - NEAR),
            p99.say(p99.value(knee)),
            p99.say(p99.value(last)),
            evidence.place(last),
        )
    };
    sentence(&curve.line.label, &clause)
}

fn advice<'a>(
    evidence: &Evidence,
    curve: &Curve<'a>,
    [low, high]: [f64; 2],
) -> Option<(&'a str, String)> {
    let advised = curve.runs.iter().filter(|run| (low..=high).contains(&evidence.x(run)));
    let nearness: Vec<_> = advised.map(|run| curve.nearness(run)).collect();
    let ends = [nearness.first()?, nearness.last()?].map(|near| Unit::Share.format(*near));
    let verdict = match evidence.x(curve.runs[curve.knee]) {
        knee if knee < low => "is more than is needed",
        knee if knee > high => "falls short of the knee",
        _ => "holds",
    };
    let [low, high] = [low, high].map(|end| Unit::Count.format(end));
    let clause = format!(
        "the advice of {low} to {high} {verdict}: it gives from {} to {} of the best {}",
        ends[0],
        ends[1],
        curve.figure.noun()
    );
    Some((&curve.line.label, clause))
}

/// What throughput would be if it stayed in proportion to x, as far as the chart reaches.
fn unqueued(evidence: &Evidence, curve: &Curve, line: usize) -> Option<Overlay> {
    let (x, y) = (evidence.x(curve.runs[0]), curve.figure.value(curve.runs[0]));
    let applies = curve.figure.metric == Metric::Throughput && x > 0.0 && y > 0.0;
    let slope = y / x;
    let along = curve.runs.iter().map(|run| evidence.x(run)).take_while(|x| x * slope < curve.best);
    let last = evidence.x(curve.runs[curve.runs.len() - 1]).min(curve.best / slope);
    let points = along.chain([last]).map(|x| (x, x * slope)).collect();
    applies.then_some(Overlay::Rule {
        metric: Metric::Throughput,
        line,
        name: "in proportion",
        points,
    })
}
