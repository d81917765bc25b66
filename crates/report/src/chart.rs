//! What a chart shows. A value that is NaN is left out, and breaks its line.

use crate::Unit;

#[derive(Clone, Debug)]
pub struct Chart {
    /// Also names its file.
    pub title: String,
    /// A sentence or two under the chart, or nothing.
    pub caption: String,
    pub plot: Plot,
}

impl Chart {
    pub fn captioned(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }
}

#[derive(Clone, Debug)]
pub enum Plot {
    Lines(Box<Lines>),
    Bars(Bars),
    Heat(Heat),
}

impl Plot {
    fn titled(self, title: impl Into<String>) -> Chart {
        Chart { title: title.into(), caption: String::new(), plot: self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub label: String,
    pub unit: Unit,
    /// Unset: logarithmic if the data span orders of magnitude. Zero then has a place of its own.
    pub log: Option<bool>,
    /// Whatever lies above this is cut off. Unset: the axis holds all of the data.
    pub max: Option<f64>,
}

impl Axis {
    pub fn new(label: impl Into<String>, unit: Unit) -> Self {
        Self { label: label.into(), unit, ..Self::default() }
    }

    pub fn log(self) -> Self {
        Self { log: Some(true), ..self }
    }

    pub fn linear(self) -> Self {
        Self { log: Some(false), ..self }
    }

    pub fn up_to(self, max: f64) -> Self {
        Self { max: Some(max), ..self }
    }
}

/// Lines and marks against two numeric axes.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// Labelled horizontal lines, such as an objective.
    pub levels: Vec<Level>,
    /// Ringed and labelled points, such as a knee.
    pub marks: Vec<Mark>,
    /// Shaded ranges of x, such as events. One without width is a vertical line.
    pub spans: Vec<Span>,
    /// Gives both axes one scale, and shades this share either side of y = x.
    pub agreement: Option<f64>,
}

impl Lines {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, ..Self::default() }
    }

    /// Predicted against measured, for [`Series::dots`] of (measured, predicted).
    pub fn agreement(unit: Unit, tolerance: f64) -> Self {
        let axes = Self::new(Axis::new("Measured", unit), Axis::new("Predicted", unit));
        Self { agreement: Some(tolerance), ..axes }
    }

    pub fn titled(self, title: impl Into<String>) -> Chart {
        Plot::Lines(Box::new(self)).titled(title)
    }
}

#[derive(Clone, Debug)]
pub struct Series {
    /// Series of one group share a colour and an entry in the legend. May be empty.
    pub group: String,
    pub style: Style,
    pub points: Vec<Datum>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    /// A solid line with its confidence band.
    Simulated,
    Measured,
    Published,
    Turmoil,
    /// A dashed line, with the name of its rule of thumb or formula.
    Rule(String),
    /// Unjoined points.
    Dots,
}

impl Series {
    pub fn new(group: impl Into<String>, style: Style, points: impl Data) -> Self {
        Self { group: group.into(), style, points: points.collected() }
    }

    pub fn simulated(group: impl Into<String>, points: impl Data) -> Self {
        Self::new(group, Style::Simulated, points)
    }

    pub fn measured(group: impl Into<String>, points: impl Data) -> Self {
        Self::new(group, Style::Measured, points)
    }

    pub fn dots(group: impl Into<String>, points: impl Data) -> Self {
        Self::new(group, Style::Dots, points)
    }

    /// A rule that belongs to no group is grey.
    pub fn rule(name: impl Into<String>, group: impl Into<String>, points: impl Data) -> Self {
        Self::new(group, Style::Rule(name.into()), points)
    }
}

/// Any sequence of `(x, y)` pairs or of [`Datum`]s.
pub trait Data {
    fn collected(self) -> Vec<Datum>;
}

impl<T: IntoIterator<Item: Into<Datum>>> Data for T {
    fn collected(self) -> Vec<Datum> {
        self.into_iter().map(Into::into).collect()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    /// Half the width of y's 95% confidence interval.
    pub interval: f64,
    pub flag: Option<Flag>,
}

impl From<(f64, f64)> for Datum {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y, ..Self::default() }
    }
}

/// Why a simulated point needs care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    Saturated,
    Extrapolated,
}

#[derive(Clone, Debug)]
pub struct Level {
    pub y: f64,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    pub label: String,
}

/// Horizontal bars, stacked if they have several parts.
#[derive(Clone, Debug, Default)]
pub struct Bars {
    /// Always linear.
    pub axis: Axis,
    /// The names of the stacked parts. Empty for plain bars.
    pub parts: Vec<String>,
    pub bars: Vec<Bar>,
    /// A labelled line across the bars.
    pub level: Option<Level>,
}

impl Bars {
    pub fn titled(self, title: impl Into<String>) -> Chart {
        Plot::Bars(self).titled(title)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub label: String,
    /// One for each part.
    pub values: Vec<f64>,
    /// Half the width of the total's 95% confidence interval.
    pub interval: f64,
    /// Measured, published or turmoil figures to set against the total.
    pub beside: Vec<(Style, f64)>,
    /// Follows the label, in brackets.
    pub note: String,
}

/// A grid of cells that meet or miss an objective.
#[derive(Clone, Debug, Default)]
pub struct Heat {
    pub x_label: String,
    pub y_label: String,
    pub columns: Vec<String>,
    /// From the bottom up.
    pub rows: Vec<String>,
    /// `cells[row][column]`
    pub cells: Vec<Vec<Cell>>,
}

impl Heat {
    pub fn titled(self, title: impl Into<String>) -> Chart {
        Plot::Heat(self).titled(title)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// A few characters, such as the p99.
    pub text: String,
    /// Cells of one class share a colour and an entry in the legend, such as "meets the objective".
    pub class: String,
    /// Good classes are blue, and the others warm or grey.
    pub good: bool,
    /// Outlined, as the recommendation.
    pub chosen: bool,
}
