//! The symbols that stand for data, and the legend above the plot that explains them.

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::canvas::*;
use crate::{Flag, Style};

const SWATCH: f64 = 22.0;
const DIAMOND: [Xy; 4] = [(0.0, -5.5), (5.5, 0.0), (0.0, 5.5), (-5.5, 0.0)];
const SQUARE: [Xy; 4] = [(-6.0, -6.0), (6.0, -6.0), (6.0, 6.0), (-6.0, 6.0)];
#[rustfmt::skip]
const STAR: [Xy; 10] = [
    (0.0, -8.0), (2.1, -2.9), (7.6, -2.5), (3.4, 1.1), (4.7, 6.5),
    (0.0, 3.6), (-4.7, 6.5), (-3.4, 1.1), (-7.6, -2.5), (-2.1, -2.9),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Line,
    Band,
    /// The nth pattern of dashes.
    Dashed(usize),
    Block,
    Whisker,
    Ring,
    Dot,
    Hollow,
    Cross,
    Diamond,
    Star,
    Square,
}

impl Symbol {
    /// The mark of a style that has no line, and its name in the legend.
    pub fn of_style(style: &Style) -> Option<(Self, &'static str)> {
        match style {
            Style::Measured => Some((Self::Diamond, "measured")),
            Style::Published => Some((Self::Star, "published")),
            Style::Turmoil => Some((Self::Square, "simulated on turmoil")),
            Style::Simulated | Style::Rule(_) | Style::Dots => None,
        }
    }

    pub fn of_flag(flag: Flag) -> (Self, &'static str) {
        match flag {
            Flag::Saturated => (Self::Cross, "saturated"),
            Flag::Extrapolated => (Self::Hollow, "extrapolated"),
        }
    }

    pub fn draw(self, canvas: &Canvas, (x, y): Xy, colour: RGBColor) {
        let layer = canvas.marks;
        let around =
            |shape: &[Xy]| Vec::from_iter(shape.iter().map(|(dx, dy)| fine((x + dx, y + dy))));
        let fill = |shape: &[Xy], style| drawn(layer.draw(&Polygon::new(around(shape), style)));
        let path = |shape: &[Xy], style| drawn(layer.draw(&PathElement::new(around(shape), style)));
        let outline = |shape: &[Xy], style| path(&[shape, &shape[..2]].concat(), style);
        let circle = |radius: f64, style| {
            drawn(layer.draw(&Circle::new(fine((x, y)), radius * FINE, style)))
        };
        let half = SWATCH / 2.0;
        let across = [(-half, 0.0), (half, 0.0)];
        match self {
            Self::Cross => {
                drawn(layer.draw(&Cross::new(fine((x, y)), 4.0 * FINE, stroke(colour, 2.0))))
            }
            Self::Whisker => path(&whisker(8.0), stroke(colour, 1.0)),
            Self::Diamond | Self::Star => {
                let shape = if self == Self::Star { &STAR[..] } else { &DIAMOND };
                fill(shape, colour.filled());
                outline(shape, stroke(INK, 1.0));
            }
            Self::Line => path(&across, stroke(colour, 2.5)),
            Self::Dashed(pattern) => {
                let (dash, gap) = fine(DASHES[pattern]);
                drawn(layer.draw(&DashedPathElement::new(
                    around(&across),
                    dash,
                    gap,
                    stroke(colour, 1.5),
                )));
            }
            Self::Band => {
                fill(&[(-half, -5.0), (half, -5.0), (half, 5.0), (-half, 5.0)], band(colour));
                path(&across, stroke(colour, 2.0));
            }
            Self::Block => fill(&SQUARE, colour.filled()),
            Self::Square => outline(&SQUARE, stroke(colour, 1.5)),
            Self::Ring => circle(7.5, stroke(colour, 1.5)),
            Self::Dot => circle(3.0, colour.filled()),
            Self::Hollow => {
                circle(3.0, WHITE.filled());
                circle(3.0, stroke(colour, 1.5));
            }
        }
    }
}

/// A line with a cap at each end, around its middle.
pub fn whisker(half: f64) -> [Xy; 6] {
    [(-half, -4.0), (-half, 4.0), (-half, 0.0), (half, 0.0), (half, -4.0), (half, 4.0)]
}

#[derive(Default)]
pub struct Legend {
    entries: Vec<(Symbol, RGBColor, String)>,
}

impl Legend {
    /// Adds an entry, unless it is nameless or already there.
    pub fn add(&mut self, symbol: Symbol, colour: RGBColor, label: &str) {
        let entry = (symbol, colour, label.to_string());
        if !label.is_empty() && !self.entries.contains(&entry) {
            self.entries.push(entry);
        }
    }

    /// Flows the entries into as many rows as they need.
    pub fn draw(self, canvas: &mut Canvas) {
        let mut x = canvas.left;
        for (symbol, colour, label) in &self.entries {
            let label = shortened(label, canvas.width() - SWATCH - 5.0);
            let width = SWATCH + 5.0 + text_width(&label);
            if x + width > canvas.right && x > canvas.left {
                x = canvas.left;
                canvas.y += LINE + 2.0;
            }
            let y = canvas.y + LINE / 2.0;
            symbol.draw(canvas, (x + SWATCH / 2.0, y), *colour);
            canvas.text((x + SWATCH + 5.0, y), Anchor::Left, &font(12.0, INK), &label);
            x += width + 12.0;
        }
        if !self.entries.is_empty() {
            canvas.y += LINE + 4.0;
        }
    }
}

/// Each item once, in order of first appearance.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
