//! SVG's few shapes, and text whose size is known without a font.

use std::fmt::{self, Write};

use askama::filters::{Html, escape};

pub const INK: &str = "#1f2933";
pub const MUTED: &str = "#5f6b7a";
pub const GRID: &str = "#e4e8ec";
pub const WHITE: &str = "#fff";
/// The height of a line of ordinary text.
pub const LINE: f64 = 16.0;

/// Okabe and Ito's colours, which stay apart under colour blindness, then two of Paul Tol's.
const COLOURS: [&str; 9] = [
    "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#332288", "#882255", "#333",
];

pub fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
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

/// The attributes that place an element on an area.
impl fmt::Display for Area {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (width, height) = (px(self.right - self.left), px(self.bottom - self.top));
        write!(f, r#"x="{}" y="{}" width="{width}" height="{height}""#, px(self.left), px(self.top))
    }
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// Drawn from the top down: `y` is where the free space begins.
pub struct Canvas {
    pub left: f64,
    pub right: f64,
    pub y: f64,
    pub body: String,
}

impl Canvas {
    pub fn width(&self) -> f64 {
        self.right - self.left
    }

    pub fn push(&mut self, element: fmt::Arguments<'_>) {
        writeln!(self.body, "{element}").expect("a string takes any text");
    }

    pub fn rect(&mut self, area: Area, paint: &str) {
        self.push(format_args!("<rect {area} {paint}/>"));
    }

    pub fn path(&mut self, points: &[Xy], paint: &str) {
        let steps: Vec<_> = points.iter().map(|&(x, y)| format!("{},{}", px(x), px(y))).collect();
        self.push(format_args!(r#"<path d="M{}" {paint}/>"#, steps.join(" ")));
    }

    pub fn circle(&mut self, (x, y): Xy, radius: f64, paint: &str) {
        self.push(format_args!(r#"<circle cx="{}" cy="{}" r="{radius}" {paint}/>"#, px(x), px(y)));
    }

    /// Text whose middle is at the height `y`.
    pub fn text(&mut self, (x, y): Xy, anchor: Anchor, paint: &str, text: &str) {
        let anchor = match anchor {
            Anchor::Start => "",
            Anchor::Middle => r#" text-anchor="middle""#,
            Anchor::End => r#" text-anchor="end""#,
        };
        let (x, y, text) = (px(x), px(y + 4.2), escaped(text));
        self.push(format_args!(r#"<text x="{x}" y="{y}"{anchor} {paint}>{text}</text>"#));
    }

    /// Lines of muted text in the free space, as wide as the canvas at most.
    pub fn label(&mut self, x: f64, anchor: Anchor, text: &str) {
        for line in wrap(text, self.width() * 0.85) {
            self.text((x, self.y + LINE / 2.0), anchor, &fill(MUTED), &line);
            self.y += LINE;
        }
    }

    /// Draws only what falls within the area.
    pub fn clipped(&mut self, area: Area, draw: impl FnOnce(&mut Self)) {
        let view = [area.left, area.top, area.right - area.left, area.bottom - area.top];
        let view = view.map(|side| px(side).to_string()).join(" ");
        self.push(format_args!(r#"<svg {area} viewBox="{view}">"#));
        draw(self);
        self.push(format_args!("</svg>"));
    }
}

pub fn fill(colour: &str) -> String {
    format!(r#"fill="{colour}""#)
}

pub fn stroke(colour: &str, width: f64) -> String {
    format!(r#"stroke="{colour}" stroke-width="{width}""#)
}

/// For text that may lie over a line.
pub fn haloed() -> String {
    format!(r#"{} {} paint-order="stroke""#, fill(INK), stroke(WHITE, 3.0))
}

fn px(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0 + 0.0
}

/// XML allows no control characters, even escaped.
pub fn escaped(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    let Ok(text) = escape(text, Html);
    text.to_string()
}

/// A little more than the width of ordinary text in Helvetica or Arial.
pub fn text_width(text: &str) -> f64 {
    let width = |c| match c {
        'i' | 'j' | 'l' | '\'' => 2.9,
        ' ' | '.' | ',' | ':' | 'f' | 't' | 'r' | 'I' | '(' | ')' | '-' | '/' => 3.8,
        'm' | 'w' | 'M' | 'W' | '%' => 10.5,
        'A'..='Z' => 8.6,
        '\u{2e80}'.. => 12.5,
        _ => 6.8,
    };
    text.chars().map(width).sum()
}

pub fn widest<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> f64 {
    texts.into_iter().map(|text| text_width(text.as_ref())).fold(0.0, f64::max)
}

pub fn wrap(text: &str, width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if text_width(line) + text_width(word) + 4.0 <= width => {
                *line = format!("{line} {word}");
            }
            _ => lines.push(shortened(word, width)),
        }
    }
    lines
}

pub fn shortened(text: &str, width: f64) -> String {
    if text_width(text) <= width {
        return text.into();
    }
    let mut room = width - 12.0;
    let fits = |c: &char| {
        room -= text_width(c.encode_utf8(&mut [0; 4]));
        room > 0.0
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
