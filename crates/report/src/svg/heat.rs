//! A grid of classed cells.

use super::canvas::*;
use super::legend::{Legend, Symbol, distinct};
use crate::{Cell, Heat};

const ROW: f64 = 28.0;
const GOOD: [&str; 3] = ["#9ecae9", "#d0e6f5", "#6aaed6"];
const BAD: [&str; 5] = ["#fbd9a8", "#d9d9d9", "#f2a977", "#e8bfd8", "#f5eea0"];

pub fn draw(canvas: &mut Canvas, heat: &Heat) {
    let cells = || heat.cells.iter().flatten();
    let classes = |good| distinct(cells().filter(|c| c.good == good).map(|c| c.class.as_str()));
    let (good, bad) = (classes(true), classes(false));
    let shade = |cell: &Cell| {
        let (classes, shades) = if cell.good { (&good, &GOOD[..]) } else { (&bad, &BAD[..]) };
        shades[classes.iter().position(|&class| class == cell.class).unwrap_or(0) % shades.len()]
    };
    let mut legend = Legend::default();
    for cell in cells().filter(|cell| cell.good).chain(cells()) {
        legend.add(Symbol::Block, shade(cell), &cell.class);
    }
    if cells().any(|cell| cell.chosen) {
        legend.add(Symbol::Outline, INK, "recommended");
    }
    legend.draw(canvas);
    canvas.label(canvas.left, Anchor::Start, &heat.y_label);

    let names_width = widest(&heat.rows).min(canvas.width() / 3.0);
    let left = canvas.left + names_width + 8.0;
    let bottom = canvas.y + 4.0 + ROW * heat.rows.len() as f64;
    let width = (canvas.right - left) / heat.columns.len().max(1) as f64;
    let size = (12.0 * (width - 5.0) / widest(cells().map(|cell| &cell.text))).min(12.0).floor();
    let small = format!(r#"{} font-size="{size}""#, fill(INK));
    for (row, (name, cells)) in heat.rows.iter().zip(&heat.cells).enumerate() {
        let top = bottom - ROW * (row + 1) as f64;
        let middle = top + ROW / 2.0;
        canvas.text((left - 8.0, middle), Anchor::End, &fill(MUTED), &shortened(name, names_width));
        for (column, cell) in cells.iter().enumerate() {
            let left = left + width * column as f64;
            let area = Area { left, top, right: left + width, bottom: top + ROW }.grown(-1.0);
            let outline = if cell.chosen { stroke(INK, 2.0) } else { String::new() };
            canvas.rect(area, &format!("{} {outline}", fill(shade(cell))));
            if size >= 8.0 {
                canvas.text((left + width / 2.0, middle), Anchor::Middle, &small, &cell.text);
            }
        }
    }
    let every = ((widest(&heat.columns) + 4.0) / width).ceil() as usize;
    for (column, name) in heat.columns.iter().enumerate().step_by(every.max(1)) {
        let x = left + width * (column as f64 + 0.5);
        canvas.text((x, bottom + 11.0), Anchor::Middle, &fill(MUTED), name);
    }
    canvas.y = bottom + 22.0;
    canvas.label((left + canvas.right) / 2.0, Anchor::Middle, &heat.x_label);
}
