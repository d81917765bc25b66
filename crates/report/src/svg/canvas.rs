//! The plotters drawing areas that a chart is laid out on, and its colours.

use std::fmt::Debug;

use plotters::coord::Shift;
use plotters::prelude::*;
pub use plotters::style::text_anchor::HPos as Anchor;
use plotters::style::text_anchor::{Pos, VPos};

pub use super::text::*;

pub const INK: RGBColor = rgb(0x1f2933);
pub const MUTED: RGBColor = rgb(0x5f6b7a);
pub const GRID: RGBColor = rgb(0xe4e8ec);
/// The height of a line of ordinary text.
pub const LINE: f64 = 16.0;
/// plotters draws on whole numbers, so it gets this many to a pixel.
pub const FINE: f64 = 4.0;
/// The lengths of a dash and of its gap, for each pattern.
pub const DASHES: [Xy; 3] = [(6.0, 4.0), (1.5, 3.5), (13.0, 4.0)];

/// Okabe and Ito's colours, which stay apart under colour blindness, then two of Paul Tol's.
const COLOURS: [u32; 9] =
    [0x0072b2, 0xd55e00, 0x009e73, 0xe69f00, 0xcc79a7, 0x56b4e9, 0x332288, 0x882255, 0x333333];

pub const fn rgb(hex: u32) -> RGBColor {
    let [_, red, green, blue] = hex.to_be_bytes();
    RGBColor(red, green, blue)
}

pub fn colour(index: usize) -> RGBColor {
    rgb(COLOURS[index % COLOURS.len()])
}

pub type Xy = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Area {
    pub fn holds(&self, (x, y): Xy) -> bool {
        (self.left..=self.right).contains(&x) && (self.top..=self.bottom).contains(&y)
    }

    pub fn grown(&self, by: f64) -> Self {
        let Self { left, top, right, bottom } = self;
        Self { left: left - by, top: top - by, right: right + by, bottom: bottom + by }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }
}

pub type Layer<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Laid out from the top down, in pixels: `y` is where the free space begins.
pub struct Canvas<'a, 'b> {
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub ground: &'b Layer<'a>,
    /// Lines on these are dashed, each in its pattern.
    pub dashed: &'b [Layer<'a>],
    pub marks: &'b Layer<'a>,
    /// Text on this has a halo, so that it may lie over a line.
    pub haloed: &'b Layer<'a>,
}

impl Canvas<'_, '_> {
    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    /// Text whose middle is at the height `y`.
    pub fn text(&self, at: Xy, anchor: Anchor, font: &TextStyle, text: &str) {
        write(self.marks, at, anchor, font, text);
    }

    pub fn text_over_lines(&self, at: Xy, anchor: Anchor, text: &str) {
        write(self.haloed, at, anchor, &font(12.0, INK), text);
    }

    /// Lines of muted text in the free space, as wide as the canvas at most.
    pub fn label(&mut self, x: f64, anchor: Anchor, text: &str) {
        for line in wrap(text, self.width() * 0.85) {
            self.text((x, self.y + LINE / 2.0), anchor, &font(12.0, MUTED), &line);
            self.y += LINE;
        }
    }
}

fn write(layer: &Layer, (x, y): Xy, anchor: Anchor, font: &TextStyle, text: &str) {
    let placed = font.pos(Pos::new(anchor, VPos::Center));
    drawn(layer.draw_text(&printable(text), &placed, fine((x, y + 1.0))));
}

pub fn drawn<T>(result: Result<T, impl Debug>) -> T {
    result.expect("drawing into a string cannot fail")
}

pub fn fine((x, y): Xy) -> (i32, i32) {
    ((x * FINE).round() as i32, (y * FINE).round() as i32)
}

pub fn font(pixels: f64, colour: RGBColor) -> TextStyle<'static> {
    // The SVG back end divides every size by 1.24.
    ("Helvetica,Arial,sans-serif", pixels * FINE * 1.24).into_font().color(&colour)
}

pub fn stroke(colour: impl Color, pixels: f64) -> ShapeStyle {
    colour.stroke_width((pixels * FINE) as u32)
}

pub fn band(colour: RGBColor) -> ShapeStyle {
    colour.mix(0.16).filled()
}
