//! A grid of classed cells.

use plotters::prelude::*;

use super::canvas::*;
use super::frame::{Frame, Ruler};
use super::legend::{Legend, Symbol, distinct};
use crate::{Cell, Heat};

const ROW: f64 = 28.0;
const GOOD: [u32; 3] = [0x9ecae9, 0xd0e6f5, 0x6aaed6];
const BAD: [u32; 5] = [0xfbd9a8, 0xd9d9d9, 0xf2a977, 0xe8bfd8, 0xf5eea0];

pub fn draw(canvas: &mut Canvas, heat: &Heat) {
    let cells = || heat.cells.iter().flatten();
    let classes = |good| distinct(cells().filter(|c| c.good == good).map(|c| c.class.as_str()));
    let (good, bad) = (classes(true), classes(false));
    let shade = |cell: &Cell| {
        let (classes, shades) = if cell.good { (&good, &GOOD[..]) } else { (&bad, &BAD[..]) };
        rgb(shades
            [classes.iter().position(|&class| class == cell.class).unwrap_or(0) % shades.len()])
    };
    let mut legend = Legend::default();
    for cell in cells().filter(|cell| cell.good).chain(cells()) {
        legend.add(Symbol::Block, shade(cell), &cell.class);
    }
    if cells().any(|cell| cell.chosen) {
        legend.add(Symbol::Square, INK, "recommended");
    }
    legend.draw(canvas);
    canvas.label(canvas.left, Anchor::Left, &heat.y_label);

    let names = heat.rows.iter().map(|name| shortened(name, canvas.width() / 3.0));
    let y = Ruler::slots(heat.rows.len(), names.enumerate());
    let (left, top) = (canvas.left + y.widest_label() + 8.0, canvas.y + 4.0);
    let area = Area { left, top, right: canvas.right, bottom: top + ROW * y.scale.high };
    let width = (area.right - left) / heat.columns.len().max(1) as f64;
    let every = ((widest(&heat.columns) + 4.0) / width).ceil() as usize;
    let names = heat.columns.iter().cloned().enumerate().step_by(every.max(1));
    let frame = Frame { area, x: Ruler::slots(heat.columns.len(), names), y };
    frame.draw_axes(canvas, false, &heat.x_label);

    let size = (12.0 * (width - 5.0) / widest(cells().map(|cell| &cell.text))).min(12.0).floor();
    let mut chart = frame.on(canvas.ground);
    for (row, cells) in heat.cells.iter().enumerate() {
        for (column, cell) in cells.iter().enumerate() {
            let (x, y) = (column as f64, row as f64);
            let (dx, dy) = (1.0 / width, 1.0 / ROW);
            let (left, right, low, high) = (x + dx, x + 1.0 - dx, y + dy, y + 1.0 - dy);
            let corners = [(left, low), (right, low), (right, high), (left, high), (left, low)];
            drawn(chart.draw_series([Polygon::new(corners, shade(cell))]));
            drawn(
                chart.draw_series(cell.chosen.then(|| PathElement::new(corners, stroke(INK, 2.0)))),
            );
            if size >= 8.0 {
                canvas.text(
                    frame.at(x + 0.5, y + 0.5),
                    Anchor::Center,
                    &font(size, INK),
                    &cell.text,
                );
            }
        }
    }
}
