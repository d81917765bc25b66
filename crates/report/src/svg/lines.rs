//! Lines, bands and marks against two axes.

use plotters::prelude::*;

use super::canvas::*;
use super::frame::Frame;
use super::labels::Labeller;
use super::legend::{Legend, Symbol, distinct};
use super::scale::Scale;
use crate::{Datum, Lines, Series, Span, Style, Unit};

/// A line of more points than this is drawn without a dot on each.
const MOST_DOTS: usize = 40;

struct Plot<'a> {
    lines: &'a Lines,
    frame: Frame,
    groups: Vec<&'a str>,
    rules: Vec<&'a str>,
}

pub fn draw(canvas: &mut Canvas, lines: &Lines) {
    let mut plot = Plot::new(canvas, lines);
    plot.legend().draw(canvas);
    canvas.y += 2.0;
    canvas.label(canvas.left, Anchor::Left, &plot.frame.y.scale.name(&lines.y));
    plot.label_spans(canvas);
    let top = canvas.y + if lines.spans.is_empty() { 10.0 } else { 2.0 };
    plot.frame.area.top += top;
    plot.frame.area.bottom += top;
    plot.frame.draw_axes(canvas, true, &plot.frame.x.scale.name(&lines.x));
    plot.draw_data(canvas);
}

fn is_drawn(datum: &Datum) -> bool {
    datum.x.is_finite() && datum.y.is_finite()
}

/// A frame that holds the data, at the top of the canvas.
fn frame(canvas: &Canvas, lines: &Lines) -> Frame {
    let data = || lines.series.iter().flat_map(|series| &series.points);
    let xs = || {
        let spans = lines.spans.iter().flat_map(|span| [span.from, span.to]);
        data().map(|datum| datum.x).chain(spans).chain(lines.marks.iter().map(|mark| mark.x))
    };
    let ys = || {
        let levels = lines.levels.iter().map(|level| level.y);
        // A band stretches the axis, unless it is so wide that it would squash the lines.
        let tops = data()
            .filter(|datum| datum.interval < datum.y / 4.0)
            .map(|datum| datum.y + datum.interval);
        data()
            .map(|datum| datum.y)
            .chain(tops)
            .chain(levels)
            .chain(lines.marks.iter().map(|mark| mark.y))
    };
    let (x, y) = if lines.agreement.is_some() {
        let both = Scale::new(&lines.x, xs().chain(ys()), 5.0);
        (both.clone(), both)
    } else {
        let intervals = (canvas.width() / 90.0).max(5.0);
        (Scale::new(&lines.x, xs(), intervals), Scale::new(&lines.y, ys(), 5.0))
    };
    let height = (canvas.width() * 0.42).max(220.0);
    let y = y.ticked(height, false);
    let (left, right) =
        (canvas.left + y.widest_label().min(canvas.width() / 2.0) + 8.0, canvas.right - 12.0);
    let area = Area { left, top: 0.0, right, bottom: height };
    Frame { area, x: x.ticked(right - left, true), y }
}

impl<'a> Plot<'a> {
    fn new(canvas: &Canvas, lines: &'a Lines) -> Self {
        let rule = |series: &'a Series| match &series.style {
            Style::Rule(name) => Some(name.as_str()),
            _ => None,
        };
        let coloured = lines.series.iter().filter(|s| rule(s).is_none() || !s.group.is_empty());
        Self {
            lines,
            frame: frame(canvas, lines),
            groups: distinct(coloured.map(|series| series.group.as_str())),
            rules: distinct(lines.series.iter().filter_map(rule)),
        }
    }

    fn colour(&self, series: &Series) -> RGBColor {
        match series.style {
            Style::Rule(_) if series.group.is_empty() => MUTED,
            _ => self.groups.iter().position(|&group| group == series.group).map_or(MUTED, colour),
        }
    }

    fn pattern(&self, rule: &str) -> usize {
        self.rules.iter().position(|&name| name == rule).unwrap_or(0) % DASHES.len()
    }

    /// Colours stand for groups and shapes for sources, so each is explained only once.
    fn legend(&self) -> Legend {
        let all = &self.lines.series;
        let mut legend = Legend::default();
        for (index, &group) in self.groups.iter().enumerate() {
            let own =
                || all.iter().filter(|series| series.group == group && !series.points.is_empty());
            let has_line = own().any(|series| series.style == Style::Simulated);
            if own().next().is_some() {
                legend.add(if has_line { Symbol::Line } else { Symbol::Dot }, colour(index), group);
            }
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
            let label = shortened(label, self.frame.area.right - self.frame.area.left);
            let width = text_width(&label);
            let x = self.frame.at(*from, 0.0).0.min(canvas.right - width);
            let row = row_ends.iter().position(|&end| end < x).unwrap_or(row_ends.len());
            row_ends.resize(row_ends.len().max(row + 1), 0.0);
            row_ends[row] = x + width + 8.0;
            let y = canvas.y + (row as f64 + 0.5) * LINE;
            canvas.text((x, y), Anchor::Left, &font(12.0, INK), &label);
        }
        canvas.y += row_ends.len() as f64 * LINE;
    }

    fn draw_data(&self, canvas: &Canvas) {
        let frame = &self.frame;
        let mut labeller = Labeller::new(frame.area);
        self.draw_backdrop(canvas);
        for series in &self.lines.series {
            self.draw_line(canvas, series, &mut labeller);
        }
        // Measurements go on top of every line's dots.
        let (lines, marks): (Vec<_>, Vec<_>) =
            self.lines.series.iter().partition(|series| series.style == Style::Simulated);
        for series in lines.into_iter().chain(marks) {
            self.draw_points(canvas, series, &mut labeller);
        }
        for level in self.lines.levels.iter().filter(|level| level.y.is_finite()) {
            let line = [frame.x.scale.low.min(0.0), frame.x.scale.high].map(|x| (x, level.y));
            drawn(frame.on(canvas.ground).draw_series(LineSeries::new(line, stroke(INK, 1.0))));
            labeller.avoid_line(&line.map(|(x, y)| frame.at(x, y)));
            labeller.along_level(canvas, frame.at(0.0, level.y).1, &level.label);
        }
        for mark in self.lines.marks.iter().filter(|mark| (mark.x + mark.y).is_finite()) {
            let centre = frame.at(mark.x, mark.y);
            Symbol::Ring.draw(canvas, centre, INK);
            labeller.beside_point(canvas, centre, &mark.label);
        }
    }

    fn draw_backdrop(&self, canvas: &Canvas) {
        let (x, y) = (&self.frame.x.scale, &self.frame.y.scale);
        let mut chart = self.frame.on(canvas.ground);
        let thinnest = 2.0 / (self.frame.area.right - self.frame.area.left);
        drawn(chart.draw_series(self.lines.spans.iter().map(|span| {
            let to = span.to.max(x.value(x.share(span.from) + thinnest));
            Rectangle::new([(span.from, y.high), (to, y.low.min(0.0))], band(MUTED))
        })));
        if let Some(tolerance) = self.lines.agreement {
            let (more, less, low, high) = (1.0 + tolerance, 1.0 - tolerance, x.low, x.high);
            let corners = [
                (low, low),
                (low, low * more),
                (high / more, high),
                (high, high),
                (high, high * less),
                (low / less, low),
            ];
            drawn(chart.draw_series([Polygon::new(corners, band(MUTED))]));
            drawn(
                chart.draw_series(LineSeries::new([(low, low), (high, high)], stroke(MUTED, 1.0))),
            );
        }
    }

    fn draw_line(&self, canvas: &Canvas, series: &Series, labeller: &mut Labeller) {
        let colour = self.colour(series);
        let (layer, style) = match &series.style {
            Style::Simulated => (canvas.ground, stroke(colour, 2.0)),
            Style::Rule(name) => (&canvas.dashed[self.pattern(name)], stroke(colour, 1.5)),
            _ => return,
        };
        let mut chart = self.frame.on(layer);
        for run in series.points.split(|datum| !is_drawn(datum)).filter(|run| run.len() > 1) {
            let edge = |side: f64| run.iter().map(move |d| (d.x, d.y + side * d.interval));
            if run.iter().any(|datum| datum.interval > 0.0) {
                let outline: Vec<_> = edge(1.0).chain(edge(-1.0).rev()).collect();
                drawn(chart.draw_series([Polygon::new(outline, band(colour))]));
            }
            for part in
                self.frame.visible(&Vec::from_iter(run.iter().map(|datum| (datum.x, datum.y))))
            {
                labeller
                    .avoid_line(&Vec::from_iter(part.iter().map(|&(x, y)| self.frame.at(x, y))));
                drawn(chart.draw_series(LineSeries::new(part, style)));
            }
        }
    }

    fn draw_points(&self, canvas: &Canvas, series: &Series, labeller: &mut Labeller) {
        if matches!(series.style, Style::Rule(_)) {
            return;
        }
        let dotted = series.style != Style::Simulated || series.points.len() <= MOST_DOTS;
        for run in series.points.split(|datum| !is_drawn(datum)) {
            for datum in run {
                let centre = self.frame.at(datum.x, datum.y);
                let special = Symbol::of_style(&series.style).or(datum.flag.map(Symbol::of_flag));
                let shown = dotted || special.is_some() || run.len() == 1;
                if shown && self.frame.area.grown(2.0).holds(centre) {
                    let symbol = special.map_or(Symbol::Dot, |(symbol, _)| symbol);
                    symbol.draw(canvas, centre, self.colour(series));
                    labeller.avoid_point(centre);
                }
            }
        }
    }
}
