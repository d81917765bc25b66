//! How each alternative fares against the first. The last swept key but x holds the alternatives.

use resplan_report::{Axis, Chart, Datum, Level, Lines, Series, Style, Unit};

use super::{Answer, MOST_LINES, limits, objectives};
use crate::figure::{Figure, combined};
use crate::pages::charts::placeholder;
use crate::pages::{Evidence, listed};
use crate::study::Run;

/// A smaller difference is a tie, however quiet the runs.
const LEAST_DIFFERENCE: f64 = 0.01;

/// An alternative beside the first, with every other setting alike.
struct Pair<'a> {
    base: &'a Run,
    other: &'a Run,
    /// The places of their lines.
    lines: [usize; 2],
    ratio: f64,
}

struct Comparison<'a> {
    evidence: &'a Evidence<'a>,
    figure: Figure<'a>,
    key: &'a [String],
    /// The swept keys that a pair has in common, but for x.
    shared: &'a [String],
    /// The pairs of each alternative after the first.
    alternatives: Vec<Vec<Pair<'a>>>,
}

pub fn answer(evidence: &Evidence) -> Option<Answer> {
    let comparison = Comparison::new(evidence)?;
    let Comparison { figure, alternatives, .. } = &comparison;
    let merit = |pairs: &[Pair]| {
        figure.merit(pairs.iter().map(|pair| pair.ratio).sum::<f64>() / pairs.len() as f64)
    };
    let mut ranked: Vec<_> = alternatives.iter().filter(|pairs| !pairs.is_empty()).collect();
    ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let best = ranked.first()?;

    // Of two alternatives the answer tells both, and of more the best.
    let mut leading = Vec::new();
    let mut answer = Answer::default();
    for (rank, pairs) in ranked.iter().enumerate().take(MOST_LINES) {
        let is_leading = rank == 0 || ranked.len() == 2;
        let sentences = if is_leading { &mut leading } else { &mut answer.findings };
        sentences.push(comparison.describe(pairs));
        let sentences = if ranked.len() == 1 { &mut leading } else { &mut answer.findings };
        sentences.extend(comparison.real(pairs));
    }
    if ranked.len() > 2 && best.len() == 1 {
        let next = ranked[1..3].iter().map(|pairs| pairs[0].other);
        let next = next.map(|run| format!("{} ({})", comparison.name(run), comparison.say(run)));
        leading.push(format!("Next come {}.", listed(&Vec::from_iter(next))));
    }
    leading.extend(evidence.file.report.advice.map(|range| comparison.advice(best, range)));
    answer.sentence = leading.join(" ");
    answer.findings.extend(objectives(evidence));
    if evidence.layout.x.is_some() {
        answer.findings.extend(limits(evidence));
    }
    answer.charts.extend(comparison.chart());
    Some(answer)
}

impl<'a> Comparison<'a> {
    fn new(evidence: &'a Evidence<'a>) -> Option<Self> {
        let (layout, figure) = (evidence.layout, evidence.judged());
        let (shared, key) = layout.groups.split_at(layout.groups.len().checked_sub(1)?);
        let count = evidence.file.axes()[&key[0]].len();
        let pairs_of = |alternative: usize| {
            let firsts = (0..layout.lines.len() / count).map(|set| set * count);
            let pairs = firsts.flat_map(|first| {
                let lines = [first, first + alternative];
                let [bases, others] = lines.map(|line| evidence.runs_of(&layout.lines[line]));
                bases.into_iter().zip(others).map(move |(base, other)| Pair {
                    base,
                    other,
                    lines,
                    ratio: figure.value(other) / figure.value(base),
                })
            });
            pairs.filter(|pair| !pair.ratio.is_nan()).collect()
        };
        Some(Self {
            evidence,
            figure,
            key,
            shared,
            alternatives: (1..count).map(pairs_of).collect(),
        })
    }

    fn name(&self, run: &Run) -> String {
        self.evidence.describe(self.key, run)
    }

    /// What the two runs of a pair have in common.
    fn setting(&self, run: &Run) -> String {
        self.evidence.describe(&[self.shared, self.evidence.layout.x.as_slice()].concat(), run)
    }

    /// Half the width of the ratio's 95% interval, were the two runs independent.
    fn interval(&self, pair: &Pair) -> f64 {
        let relative = |run| self.figure.interval(run) / self.figure.value(run);
        pair.ratio * combined([pair.base, pair.other].map(relative))
    }

    fn is_tie(&self, pair: &Pair) -> bool {
        (pair.ratio - 1.0).abs() <= self.interval(pair).max(LEAST_DIFFERENCE)
    }

    /// Under saturation a latency measures only the length of the run.
    fn is_unbounded(&self, run: &Run) -> bool {
        run.point.calls.saturated && self.figure.unit() == Unit::Micros
    }

    fn has_ratio(&self, pair: &Pair) -> bool {
        pair.ratio.is_finite() && !self.is_unbounded(pair.base) && !self.is_unbounded(pair.other)
    }

    fn say(&self, run: &Run) -> String {
        if self.is_unbounded(run) {
            "unbounded".into()
        } else {
            self.figure.say(self.figure.value(run))
        }
    }

    fn describe(&self, pairs: &[Pair]) -> String {
        let mut steady: Vec<_> = pairs.iter().filter(|pair| self.has_ratio(pair)).collect();
        steady.sort_by(|a, b| a.ratio.total_cmp(&b.ratio));
        let [low, .., high] = steady[..] else {
            let pair = steady.first().copied().unwrap_or(&pairs[0]);
            return self.describe_one(pair, pairs.len() > 1);
        };
        let (title, base, other) = (self.figure.title(), self.name(low.base), self.name(low.other));
        let [least, most] = [low, high].map(|pair| Unit::Times.format(pair.ratio));
        let [here, there] = [low, high].map(|pair| self.setting(pair.base));
        let range = match steady.iter().all(|pair| self.is_tie(pair)) {
            true => format!("{title} with {other} ties with {base}."),
            false => format!(
                "{title} with {other} is {least} to {most} that with {base}: lowest at {here}, and highest at {there}."
            ),
        };
        let parting =
            pairs.iter().find(|pair| self.is_unbounded(pair.base) != self.is_unbounded(pair.other));
        let parting = parting.map(|pair| {
            let first = if self.is_unbounded(pair.base) { &base } else { &other };
            format!(" At {} it saturates only with {first}.", self.setting(pair.base))
        });
        range + &parting.unwrap_or_default()
    }

    fn describe_one(&self, pair: &Pair, is_one_of_several: bool) -> String {
        let change = match pair.ratio {
            _ if !self.has_ratio(pair) || pair.ratio == 0.0 => String::new(),
            _ if self.is_tie(pair) => ": a tie".into(),
            ratio @ 1.0.. => format!(": {} as much", Unit::Times.format(ratio)),
            ratio => format!(": {} less", Unit::Share.format(1.0 - ratio)),
        };
        let place = if is_one_of_several {
            format!(" at {}", self.setting(pair.base))
        } else {
            String::new()
        };
        let [new, old] =
            [pair.other, pair.base].map(|run| format!("{} with {}", self.say(run), self.name(run)));
        format!("{}{place} is {new}, against {old}{change}.", self.figure.title())
    }

    fn advice(&self, pairs: &[Pair], [low, high]: [f64; 2]) -> String {
        let within = pairs.iter().filter(|pair| (low..=high).contains(&pair.ratio)).count();
        let [low, high] = [low, high].map(|end| Unit::Times.format(end));
        let verdict = match (within, pairs.len()) {
            (0, 1) => "does not hold".into(),
            (1, 1) => "holds".into(),
            (0, all) => format!("holds at none of the {all} settings"),
            (some, all) => format!("holds at {some} of the {all} settings"),
        };
        format!("In simulation, the often quoted {low} to {high} {verdict}.")
    }

    /// Where both sides of a pair were measured: the run, the style, and the real and the simulated ratio.
    fn real_ratios(&self, lines: [usize; 2]) -> Vec<(&'a Run, Style, f64, f64)> {
        let (evidence, figure, path) = (self.evidence, self.figure, self.figure.path());
        let [bases, others] = lines
            .map(|line| evidence.observations.iter().filter(move |seen| seen.line == Some(line)));
        let ratios = others.filter_map(|other| {
            // Figures from one file were taken together, so they make the better pair.
            let alike = bases
                .clone()
                .filter(|base| evidence.place(&base.run) == evidence.place(&other.run));
            let base = alike.max_by_key(|base| std::ptr::eq(base.file, other.file))?;
            let style = if other.is_published() { Style::Published } else { Style::Measured };
            let real = other.value(&path) / base.value(&path);
            real.is_finite().then(|| {
                (&other.run, style, real, figure.value(&other.run) / figure.value(&base.run))
            })
        });
        ratios.collect()
    }

    fn real(&self, pairs: &[Pair]) -> Option<String> {
        let by_line = pairs.chunk_by(|a, b| a.lines == b.lines);
        let ratios: Vec<_> = by_line.flat_map(|pairs| self.real_ratios(pairs[0].lines)).collect();
        let (run, style, ..) = ratios.first()?;
        let source = if *style == Style::Published { "published" } else { "measured" };
        let range = |values: Vec<f64>| {
            let ends = [f64::min, f64::max].map(|end| values.iter().copied().fold(values[0], end));
            let mut ends = ends.map(|end| Unit::Times.format(end)).to_vec();
            ends.dedup();
            ends.join(" to ")
        };
        let [real, simulated] =
            [0, 1].map(|side| range(ratios.iter().map(|ratio| [ratio.2, ratio.3][side]).collect()));
        let place = match (ratios.len(), self.setting(run)) {
            (1, setting) if setting.is_empty() => setting,
            (1, setting) => format!(" at {setting}"),
            (count, _) => format!(" over {count} settings"),
        };
        let names = listed(&[self.name(run), self.name(pairs[0].base)]);
        Some(format!(
            "The {source} ratio between {names}{place} is {real}, where the simulation gives {simulated}."
        ))
    }

    fn chart(&self) -> Option<Chart> {
        let evidence = self.evidence;
        let base = self.name(evidence.runs.first()?);
        let ratio = Axis::new(format!("Ratio to {base}"), Unit::Times).linear();
        let mut plot = Lines::new(evidence.layout.x_axis()?, ratio);

        let all = evidence.layout.lines.iter().take(MOST_LINES);
        plot.series.extend(all.map(|line| placeholder(&line.label)));
        let lines =
            self.alternatives.iter().flat_map(|pairs| pairs.chunk_by(|a, b| a.lines == b.lines));
        for pairs in lines.take(MOST_LINES) {
            let label = &evidence.layout.lines[pairs[0].lines[1]].label;
            let datum = |pair: &Pair| Datum {
                x: evidence.x(pair.other),
                y: if self.has_ratio(pair) { pair.ratio } else { f64::NAN },
                interval: self.interval(pair),
                flag: None,
            };
            plot.series.push(Series::simulated(label, pairs.iter().map(datum)));
            for (run, style, real, _) in self.real_ratios(pairs[0].lines) {
                plot.series.push(Series::new(label, style, [(evidence.x(run), real)]));
            }
        }
        let xs = || evidence.runs.iter().map(|run| evidence.x(run));
        let ends = [xs().fold(f64::NAN, f64::min), xs().fold(f64::NAN, f64::max)];
        for &y in evidence.file.report.advice.iter().flatten() {
            plot.series.push(Series::rule("often quoted", "", ends.map(|x| (x, y))));
        }
        plot.levels.push(Level { y: 1.0, label: "no change".into() });
        Some(plot.titled(format!("{} against {base}", self.figure.title())))
    }
}
