//! Horizontal bars, each under its label so that long names fit at any width.

use plotters::prelude::*;

use super::canvas::*;
use super::frame::{Frame, Ruler};
use super::legend::{Legend, Symbol, whisker};
use super::scale::Scale;
use crate::{Bar, Bars};

const THICKNESS: f64 = 16.0;
const ROW: f64 = LINE + THICKNESS + 8.0;

fn total(bar: &Bar) -> f64 {
    bar.values.iter().sum()
}

fn reach(bar: &Bar) -> f64 {
    bar.beside.iter().fold(total(bar), |reach, (_, value)| reach.max(*value))
}

pub fn draw(canvas: &mut Canvas, plot: &Bars) {
    legend(plot).draw(canvas);
    let axis = plot.axis.clone().linear();
    let values = plot.bars.iter().map(reach).chain(plot.level.iter().map(|level| level.y));
    let scale = Scale::new(&axis, values, 5.0);
    let figures: Vec<_> = plot.bars.iter().map(|bar| axis.unit.format(total(bar))).collect();

    let top = canvas.y + if plot.level.is_some() { LINE + 2.0 } else { 2.0 };
    let rows = Ruler::slots(plot.bars.len(), []);
    let (left, right) = (canvas.left + 3.0, canvas.right - widest(&figures).max(12.0) - 12.0);
    let area = Area { left, top, right, bottom: top + ROW * rows.scale.high };
    let name = scale.name(&axis);
    let frame = Frame { area, x: scale.ticked(right - left, true), y: rows };
    frame.draw_axes(canvas, true, &name);

    let mut chart = frame.on(canvas.ground);
    let x = |value: f64| frame.at(value, 0.0).0.clamp(left, right);
    for (row, (bar, figure)) in plot.bars.iter().zip(&figures).enumerate() {
        let upper = (plot.bars.len() - row) as f64 - (LINE + 2.0) / ROW;
        let lower = upper - THICKNESS / ROW;
        let middle = frame.at(0.0, upper.midpoint(lower)).1;
        let note = if bar.note.is_empty() { String::new() } else { format!(" ({})", bar.note) };
        let label = shortened(&format!("{}{note}", bar.label), canvas.width() - 8.0);
        canvas.text_over_lines((left + 4.0, middle - LINE - 1.0), Anchor::Left, &label);

        let mut sum = 0.0;
        for (part, value) in bar.values.iter().enumerate().filter(|(_, value)| **value > 0.0) {
            let corners = [(sum, upper), (sum + value, lower)];
            drawn(chart.draw_series([Rectangle::new(corners, shade(plot, part).filled())]));
            sum += value;
        }
        if bar.interval > 0.0 {
            let (low, high) = (x(sum - bar.interval), x(sum + bar.interval));
            let path = whisker((high - low) / 2.0)
                .map(|(dx, dy)| fine((low.midpoint(high) + dx, middle + dy)));
            drawn(canvas.marks.draw(&PathElement::new(path, stroke(INK, 1.0))));
        }
        for (style, value) in bar.beside.iter().filter(|(_, value)| value.is_finite()) {
            if let Some((symbol, _)) = Symbol::of_style(style) {
                symbol.draw(canvas, (x(*value), middle), mark_colour(symbol));
            }
        }
        let end = x(reach(bar).max(sum + bar.interval)) + 10.0;
        canvas.text_over_lines((end, middle), Anchor::Left, figure);
    }

    if let Some(level) = plot.level.as_ref().filter(|level| level.y.is_finite()) {
        let line = [0.0, frame.y.scale.high].map(|row| (level.y, row));
        drawn(chart.draw_series(LineSeries::new(line, stroke(INK, 1.0))));
        let half = text_width(&level.label) / 2.0;
        let centre = x(level.y).min(canvas.right - half).max(canvas.left + half);
        canvas.text_over_lines((centre, top - 9.0), Anchor::Center, &level.label);
    }
}

/// Plain bars are pale, so that the marks on them stand out.
fn shade(plot: &Bars, part: usize) -> RGBColor {
    if plot.parts.is_empty() { rgb(0x7db8dc) } else { colour(part) }
}

fn mark_colour(symbol: Symbol) -> RGBColor {
    if symbol == Symbol::Square { INK } else { colour(3) }
}

fn legend(plot: &Bars) -> Legend {
    let mut legend = Legend::default();
    // A part too thin to see needs no name.
    let thinnest = plot.bars.iter().map(total).fold(0.0, f64::max) / 500.0;
    for (part, name) in plot.parts.iter().enumerate() {
        if plot.bars.iter().any(|bar| bar.values.get(part).is_some_and(|&value| value > thinnest)) {
            legend.add(Symbol::Block, colour(part), name);
        }
    }
    for (style, _) in plot.bars.iter().flat_map(|bar| &bar.beside) {
        if let Some((symbol, name)) = Symbol::of_style(style) {
            if plot.parts.is_empty() {
                legend.add(Symbol::Block, shade(plot, 0), "simulated");
            }
            legend.add(symbol, mark_colour(symbol), name);
        }
    }
    if plot.bars.iter().any(|bar| bar.interval > 0.0) {
        legend.add(Symbol::Whisker, INK, "95% interval");
    }
    legend
}
