//! Horizontal bars, each under its label so that long names fit at any width.

use super::canvas::*;
use super::legend::{Legend, Symbol};
use super::{Scale, draw_x_axis};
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
    let bottom = top + ROW * plot.bars.len() as f64;
    let (left, right) = (canvas.left + 3.0, canvas.right - widest(&figures) - 12.0);
    let x = |value: f64| left + scale.share(value).clamp(0.0, 1.0) * (right - left);
    draw_x_axis(canvas, Area { left, top, right, bottom }, &axis, &scale);
    if let Some(level) = plot.level.as_ref().filter(|level| level.y.is_finite()) {
        let (at, half) = (x(level.y), text_width(&level.label) / 2.0);
        canvas.path(&[(at, top), (at, bottom)], &stroke(INK, 1.0));
        let centre = (at.min(canvas.right - half).max(canvas.left + half), top - 9.0);
        canvas.text(centre, Anchor::Middle, &fill(INK), &level.label);
    }

    for (row, (bar, figure)) in plot.bars.iter().zip(&figures).enumerate() {
        let top = top + row as f64 * ROW + LINE + 2.0;
        let (middle, bottom) = (top + THICKNESS / 2.0, top + THICKNESS);
        let note = if bar.note.is_empty() { String::new() } else { format!(" ({})", bar.note) };
        let label = shortened(&format!("{}{note}", bar.label), canvas.width());
        canvas.text((left, top - 9.0), Anchor::Start, &haloed(), &label);

        let mut sum = 0.0;
        for (part, value) in bar.values.iter().enumerate().filter(|(_, value)| **value > 0.0) {
            canvas.rect(
                Area { left: x(sum), top, right: x(sum + value), bottom },
                &fill(shade(plot, part)),
            );
            sum += value;
        }
        if bar.interval > 0.0 {
            let (low, high) = (x(sum - bar.interval), x(sum + bar.interval));
            let cap = |x| [(x, middle), (x, middle - 4.0), (x, middle + 4.0), (x, middle)];
            canvas.path(&[cap(low), cap(high)].concat(), &stroke(INK, 1.0));
        }
        for (style, value) in bar.beside.iter().filter(|(_, value)| value.is_finite()) {
            if let Some((symbol, _)) = Symbol::of_style(style) {
                symbol.draw(canvas, (x(*value), middle), mark_colour(symbol));
            }
        }
        let end = x(reach(bar).max(sum + bar.interval)) + 10.0;
        canvas.text((end, middle), Anchor::Start, &haloed(), figure);
    }
}

/// Plain bars are pale, so that the marks on them stand out.
fn shade(plot: &Bars, part: usize) -> &'static str {
    if plot.parts.is_empty() { "#7db8dc" } else { colour(part) }
}

fn mark_colour(symbol: Symbol) -> &'static str {
    if symbol == Symbol::Square { INK } else { colour(3) }
}

fn legend(plot: &Bars) -> Legend {
    let mut legend = Legend::default();
    for (part, name) in plot.parts.iter().enumerate() {
        if plot.bars.iter().any(|bar| bar.values.get(part).is_some_and(|&value| value > 0.0)) {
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
