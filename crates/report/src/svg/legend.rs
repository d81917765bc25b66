//! The symbols that stand for data, and the legend above the plot that explains them.

use super::canvas::*;
use crate::{Flag, Style};

const SWATCH: f64 = 22.0;
const DASHES: [&str; 3] = ["6 4", "1.5 3.5", "10 3 2 3"];

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Line,
    Band,
    /// The nth pattern of dashes.
    Dashed(usize),
    Block,
    Outline,
    Whisker,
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

    pub fn draw(self, canvas: &mut Canvas, (x, y): Xy, colour: &str) {
        let around = |width: f64, height: f64| Area {
            left: x - width,
            top: y - height,
            right: x + width,
            bottom: y + height,
        };
        let across = [(x - SWATCH / 2.0, y), (x + SWATCH / 2.0, y)];
        let outlined = format!("{} {}", fill(colour), stroke(INK, 1.0));
        let mut shape = |steps: &str, paint: &str| {
            canvas.push(format_args!(r#"<path d="M{x:.1},{y:.1}{steps}" {paint}/>"#));
        };
        match self {
            Self::Cross => shape("m-4-4 8 8m0-8-8 8", &stroke(colour, 2.0)),
            Self::Whisker => shape("m-8-4v8m0-4h16m0-4v8", &stroke(colour, 1.0)),
            Self::Diamond => shape("m0-5.5 5.5 5.5-5.5 5.5-5.5-5.5z", &outlined),
            Self::Star => {
                shape(
                    "m0-8 2.1 5.1 5.5.4-4.2 3.6 1.3 5.4-4.7-2.9-4.7 2.9 1.3-5.4-4.2-3.6 5.5-.4z",
                    &outlined,
                );
            }
            Self::Line => canvas.path(&across, &stroke(colour, 2.5)),
            Self::Dashed(pattern) => canvas.path(&across, &dashed(colour, pattern)),
            Self::Band => {
                canvas.rect(around(SWATCH / 2.0, 5.0), &band(colour));
                canvas.path(&across, &stroke(colour, 2.0));
            }
            Self::Block => canvas.rect(around(6.0, 6.0), &fill(colour)),
            Self::Outline => canvas.rect(around(6.0, 6.0), &stroke(colour, 2.0)),
            Self::Square => canvas.rect(around(6.0, 6.0), &stroke(colour, 1.5)),
            Self::Dot => canvas.circle((x, y), 3.0, &fill(colour)),
            Self::Hollow => {
                canvas.circle((x, y), 3.0, &format!("{} {}", fill(WHITE), stroke(colour, 1.5)));
            }
        }
    }
}

pub fn dashed(colour: &str, pattern: usize) -> String {
    format!(r#"{} stroke-dasharray="{}""#, stroke(colour, 1.5), DASHES[pattern % DASHES.len()])
}

pub fn band(colour: &str) -> String {
    format!(r#"{} fill-opacity=".16""#, fill(colour))
}

#[derive(Default)]
pub struct Legend {
    entries: Vec<(Symbol, &'static str, String)>,
}

impl Legend {
    /// Adds an entry, unless it is nameless or already there.
    pub fn add(&mut self, symbol: Symbol, colour: &'static str, label: &str) {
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
            symbol.draw(canvas, (x + SWATCH / 2.0, y), colour);
            canvas.text((x + SWATCH + 5.0, y), Anchor::Start, &fill(INK), &label);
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
