//! Lines, bands and marks against two axes.

use super::canvas::*;
use super::labels::Labeller;
use super::legend::{Legend, Symbol, band, dashed, distinct};
use super::{Scale, axis_label, draw_x_axis};
use crate::{Datum, Lines, Series, Span, Style, Unit};

/// A line of more points than this is drawn without a dot on each.
const MOST_DOTS: usize = 40;

struct Plot<'a> {
    lines: &'a Lines,
    area: Area,
    x: Scale,
    y: Scale,
    groups: Vec<&'a str>,
    rules: Vec<&'a str>,
}

pub fn draw(canvas: &mut Canvas, lines: &Lines) {
    let mut plot = Plot::new(canvas, lines);
    plot.legend().draw(canvas);
    canvas.y += 2.0;
    canvas.label(canvas.left, Anchor::Start, &axis_label(&lines.y, &plot.y));

    let height = (canvas.width() * 0.42).max(220.0);
    let ticks = plot.y.ticks(height, false);
    plot.area.left += widest(ticks.iter().map(|tick| &tick.1)) + 8.0;
    plot.label_spans(canvas);
    plot.area.top = canvas.y + if lines.spans.is_empty() { 10.0 } else { 2.0 };
    plot.area.bottom = plot.area.top + height;

    let Area { left, right, bottom, .. } = plot.area;
    for (share, label) in ticks {
        let y = bottom - share * height;
        canvas.path(&[(left, y), (right, y)], &stroke(GRID, 1.0));
        canvas.text((left - 8.0, y), Anchor::End, &fill(MUTED), &label);
    }
    draw_x_axis(canvas, plot.area, &lines.x, &plot.x);
    canvas.path(&[(left, bottom), (right, bottom)], &stroke(MUTED, 1.0));
    plot.draw_data(canvas);
}

fn is_drawn(datum: &Datum) -> bool {
    datum.x.is_finite() && datum.y.is_finite()
}

impl<'a> Plot<'a> {
    fn new(canvas: &Canvas, lines: &'a Lines) -> Self {
        let data = || lines.series.iter().flat_map(|series| &series.points);
        let xs = || {
            let spans = lines.spans.iter().flat_map(|span| [span.from, span.to]);
            data().map(|datum| datum.x).chain(spans).chain(lines.marks.iter().map(|mark| mark.x))
        };
        let ys = || {
            let levels = lines.levels.iter().map(|level| level.y);
            data().map(|datum| datum.y).chain(levels).chain(lines.marks.iter().map(|mark| mark.y))
        };
        let (x, y) = if lines.agreement.is_some() {
            let both = Scale::new(&lines.x, xs().chain(ys()), 5.0);
            (both.clone(), both)
        } else {
            let intervals = (canvas.width() / 90.0).max(5.0);
            (Scale::new(&lines.x, xs(), intervals), Scale::new(&lines.y, ys(), 5.0))
        };
        let rule = |series: &'a Series| match &series.style {
            Style::Rule(name) => Some(name.as_str()),
            _ => None,
        };
        let coloured = lines.series.iter().filter(|s| rule(s).is_none() || !s.group.is_empty());
        Self {
            lines,
            area: Area { left: canvas.left, top: 0.0, right: canvas.right - 8.0, bottom: 0.0 },
            x,
            y,
            groups: distinct(coloured.map(|series| series.group.as_str())),
            rules: distinct(lines.series.iter().filter_map(rule)),
        }
    }

    fn at(&self, x: f64, y: f64) -> Xy {
        let Area { left, top, right, bottom } = self.area;
        (left + self.x.share(x) * (right - left), bottom - self.y.share(y) * (bottom - top))
    }

    fn colour(&self, series: &Series) -> &'static str {
        match series.style {
            Style::Rule(_) if series.group.is_empty() => MUTED,
            _ => self.groups.iter().position(|&group| group == series.group).map_or(MUTED, colour),
        }
    }

    fn pattern(&self, rule: &str) -> usize {
        self.rules.iter().position(|&name| name == rule).unwrap_or(0)
    }

    /// Colours stand for groups and shapes for sources, so each is explained only once.
    fn legend(&self) -> Legend {
        let all = &self.lines.series;
        let mut legend = Legend::default();
        for (index, &group) in self.groups.iter().enumerate() {
            let has_line = all.iter().any(|s| s.group == group && s.style == Style::Simulated);
            legend.add(if has_line { Symbol::Line } else { Symbol::Dot }, colour(index), group);
        }
        let neutral = if self.groups.len() == 1 { colour(0) } else { MUTED };
        let simulated = || all.iter().filter(|series| series.style == Style::Simulated);
        if simulated().flat_map(|series| &series.points).any(|datum| datum.interval > 0.0) {
            legend.add(Symbol::Band, neutral, "simulated, 95% band");
        } else if simulated().any(|series| series.group.is_empty()) {
            legend.add(Symbol::Line, neutral, "simulated");
        }
        for series in all.iter().filter(|series| series.points.iter().any(is_drawn)) {
            if let Style::Rule(name) = &series.style {
                let colour = if series.group.is_empty() { MUTED } else { neutral };
                legend.add(Symbol::Dashed(self.pattern(name)), colour, name);
            }
            let flags = series.points.iter().filter_map(|datum| datum.flag).map(Symbol::of_flag);
            for (symbol, name) in Symbol::of_style(&series.style).into_iter().chain(flags) {
                legend.add(symbol, neutral, name);
            }
        }
        if let Some(tolerance) = self.lines.agreement {
            legend.add(Symbol::Band, MUTED, &format!("within {}", Unit::Share.format(tolerance)));
        }
        legend
    }

    /// Names each span once, in rows above the plot.
    fn label_spans(&self, canvas: &mut Canvas) {
        let mut row_ends: Vec<f64> = Vec::new();
        let mut named = Vec::new();
        for Span { from, label, .. } in &self.lines.spans {
            if named.contains(&label) {
                continue;
            }
            named.push(label);
            let label = shortened(label, self.area.right - self.area.left);
            let width = text_width(&label);
            let x = self.at(*from, 0.0).0.min(canvas.right - width);
            let row = row_ends.iter().position(|&end| end < x).unwrap_or(row_ends.len());
            row_ends.resize(row_ends.len().max(row + 1), 0.0);
            row_ends[row] = x + width + 8.0;
            let y = canvas.y + (row as f64 + 0.5) * LINE;
            canvas.text((x, y), Anchor::Start, &fill(INK), &label);
        }
        canvas.y += row_ends.len() as f64 * LINE;
    }

    fn draw_data(&self, canvas: &mut Canvas) {
        let mut labeller = Labeller::new(self.area);
        canvas.clipped(self.area.grown(1.5), |canvas| {
            self.draw_backdrop(canvas);
            for series in &self.lines.series {
                self.draw_line(canvas, series, &mut labeller);
            }
        });
        // Measurements go on top of every line's dots.
        let (lines, marks): (Vec<_>, Vec<_>) =
            self.lines.series.iter().partition(|series| series.style == Style::Simulated);
        for series in lines.into_iter().chain(marks) {
            self.draw_points(canvas, series, &mut labeller);
        }
        for level in self.lines.levels.iter().filter(|level| level.y.is_finite()) {
            let y = self.at(0.0, level.y).1;
            canvas.path(&[(self.area.left, y), (self.area.right, y)], &stroke(INK, 1.0));
            labeller.along_level(canvas, y, &level.label);
        }
        for mark in self.lines.marks.iter().filter(|mark| (mark.x + mark.y).is_finite()) {
            let centre = self.at(mark.x, mark.y);
            canvas.circle(centre, 7.5, &stroke(INK, 1.5));
            labeller.beside_point(canvas, centre, &mark.label);
        }
    }

    fn draw_backdrop(&self, canvas: &mut Canvas) {
        for span in &self.lines.spans {
            let (left, right) = (self.at(span.from, 0.0).0, self.at(span.to, 0.0).0);
            canvas.rect(Area { left, right: right.max(left + 2.0), ..self.area }, &band(MUTED));
        }
        if let Some(tolerance) = self.lines.agreement {
            let edge = |factor: f64| [self.x.low, self.x.high].map(|x| self.at(x, x * factor));
            let ([a, b], [d, c]) = (edge(1.0 + tolerance), edge(1.0 - tolerance));
            canvas.path(&[a, b, c, d], &band(MUTED));
            canvas.path(&edge(1.0), &stroke(MUTED, 1.0));
        }
    }

    fn draw_line(&self, canvas: &mut Canvas, series: &Series, labeller: &mut Labeller) {
        let colour = self.colour(series);
        let paint = match &series.style {
            Style::Simulated => stroke(colour, 2.0),
            Style::Rule(name) => dashed(colour, self.pattern(name)),
            _ => return,
        };
        for run in series.points.split(|datum| !is_drawn(datum)).filter(|run| run.len() > 1) {
            let edge = |side: f64| run.iter().map(move |d| self.at(d.x, d.y + side * d.interval));
            if run.iter().any(|datum| datum.interval > 0.0) {
                canvas.path(&edge(1.0).chain(edge(-1.0).rev()).collect::<Vec<_>>(), &band(colour));
            }
            let line: Vec<_> = edge(0.0).collect();
            canvas.path(&line, &paint);
            labeller.avoid_line(&line);
        }
    }

    fn draw_points(&self, canvas: &mut Canvas, series: &Series, labeller: &mut Labeller) {
        if matches!(series.style, Style::Rule(_)) {
            return;
        }
        let dotted = series.style != Style::Simulated || series.points.len() <= MOST_DOTS;
        for run in series.points.split(|datum| !is_drawn(datum)) {
            for datum in run {
                let centre = self.at(datum.x, datum.y);
                let special = Symbol::of_style(&series.style).or(datum.flag.map(Symbol::of_flag));
                let shown = dotted || special.is_some() || run.len() == 1;
                if shown && self.area.grown(2.0).holds(centre) {
                    let symbol = special.map_or(Symbol::Dot, |(symbol, _)| symbol);
                    symbol.draw(canvas, centre, self.colour(series));
                    labeller.avoid_point(centre);
                }
            }
        }
    }
}
