//! Charts as SVG, laid out for a given width so that their text never shrinks.

mod bars;
mod canvas;
mod heat;
mod labels;
mod legend;
mod lines;
mod scale;

pub use canvas::escaped;
use canvas::*;
use scale::Scale;

use crate::{Axis, Chart, Plot};

pub const WIDE: u32 = 720;
pub const NARROW: u32 = 360;
const MARGIN: f64 = 10.0;
/// How much wider a title is than ordinary text.
const TITLE_SCALE: f64 = 1.33;

pub fn render(chart: &Chart, width: u32) -> String {
    let right = f64::from(width) - MARGIN;
    let mut canvas = Canvas { left: MARGIN, right, y: MARGIN, body: String::new() };
    let bold = format!(r#"{} font-size="15" font-weight="bold""#, fill(INK));
    for line in wrap(&chart.title, canvas.width() / TITLE_SCALE) {
        canvas.text((MARGIN, canvas.y + 9.0), Anchor::Start, &bold, &line);
        canvas.y += 20.0;
    }
    canvas.y += 4.0;
    match &chart.plot {
        Plot::Lines(plot) => lines::draw(&mut canvas, plot),
        Plot::Bars(plot) => bars::draw(&mut canvas, plot),
        Plot::Heat(plot) => heat::draw(&mut canvas, plot),
    }
    let height = (canvas.y + MARGIN).ceil();
    let (title, body) = (escaped(&chart.title), canvas.body);
    // The white ground keeps the chart legible on a git host's dark theme.
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{title}" font-family="Helvetica,Arial,sans-serif" font-size="12" fill="none" stroke-linejoin="round">
<rect width="{width}" height="{height}" fill="{WHITE}"/>
{body}</svg>
"#
    )
}

fn axis_label(axis: &Axis, scale: &Scale) -> String {
    format!("{}{}", axis.label, if scale.log { " (log scale)" } else { "" })
}

/// Draws the vertical grid over the area, and the ticks and the label under it.
fn draw_x_axis(canvas: &mut Canvas, area: Area, axis: &Axis, scale: &Scale) {
    let length = area.right - area.left;
    for (share, label) in scale.ticks(length, true) {
        let x = area.left + share * length;
        canvas.path(&[(x, area.top), (x, area.bottom + 4.0)], &stroke(GRID, 1.0));
        let x = x.min(canvas.right + MARGIN - 2.0 - text_width(&label) / 2.0);
        canvas.text((x, area.bottom + 13.0), Anchor::Middle, &fill(MUTED), &label);
    }
    canvas.y = area.bottom + 24.0;
    canvas.label(area.left + length / 2.0, Anchor::Middle, &axis_label(axis, scale));
}
