//! A plotters chart on our own scales, whose logarithms are the same on every platform.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;

use super::canvas::*;
use super::scale::Scale;

/// The room under a plot for its ticks and their labels.
const TICK_ROOM: f64 = 24.0;

pub type Context<'a> = ChartContext<'a, SVGBackend<'a>, Cartesian2d<Ruler, Ruler>>;

/// A scale, and the values that are labelled on it.
#[derive(Clone)]
pub struct Ruler {
    pub scale: Scale,
    pub ticks: Vec<(f64, String)>,
}

impl Ruler {
    /// A slot of width 1 for each of `count` things, with names in the middle of some.
    pub fn slots(count: usize, names: impl IntoIterator<Item = (usize, String)>) -> Self {
        let ticks = names.into_iter().map(|(slot, name)| (slot as f64 + 0.5, name)).collect();
        Self { scale: Scale::up_to(count.max(1) as f64), ticks }
    }

    pub fn widest_label(&self) -> f64 {
        widest(self.ticks.iter().map(|(_, label)| label))
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (f64::from(end - start) * self.scale.share(*value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let is_fine_grid = hint.weight().allow_light_points();
        self.ticks.iter().map(|(value, _)| *value).filter(|_| !is_fine_grid).collect()
    }

    fn range(&self) -> Range<f64> {
        self.scale.low..self.scale.high
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(tick, _)| tick == value);
        tick.map(|(_, label)| printable(label)).unwrap_or_default()
    }
}

/// Where a plot lies on the canvas, and its two axes.
pub struct Frame {
    pub area: Area,
    pub x: Ruler,
    pub y: Ruler,
}

impl Frame {
    /// The chart on one layer. It presses whatever lies outside it against its edge.
    pub fn on<'a>(&self, layer: &Layer<'a>) -> Context<'a> {
        let Area { left, top, right, bottom } = self.area;
        let with_labels =
            layer.clone().shrink(fine((0.0, top)), fine((right, bottom + TICK_ROOM - top)));
        let (left, below) = fine((left, TICK_ROOM));
        let mut builder = ChartBuilder::on(&with_labels);
        builder.y_label_area_size(left).x_label_area_size(below);
        drawn(builder.build_cartesian_2d(self.x.clone(), self.y.clone()))
    }

    /// Draws the ticks, the grid if it is wanted, and the name of x under them.
    pub fn draw_axes(&self, canvas: &mut Canvas, has_grid: bool, x_name: &str) {
        let [grid, axis] = [GRID, MUTED].map(|colour| stroke(colour.mix(f64::from(has_grid)), 1.0));
        drawn(
            self.on(canvas.ground)
                .configure_mesh()
                .bold_line_style(grid)
                .axis_style(axis)
                .set_all_tick_mark_size(fine((4.0, 0.0)).0)
                .label_style(font(12.0, MUTED))
                .draw(),
        );
        canvas.y = self.area.bottom + TICK_ROOM;
        canvas.label(self.area.left.midpoint(self.area.right), Anchor::Center, x_name);
    }

    /// A point's place on the canvas.
    pub fn at(&self, x: f64, y: f64) -> Xy {
        let Area { left, top, right, bottom } = self.area;
        (
            left + self.x.scale.share(x) * (right - left),
            bottom - self.y.scale.share(y) * (bottom - top),
        )
    }

    /// The stretches of a line that lie below the top of the plot, each drawn up to it.
    pub fn visible(&self, line: &[Xy]) -> Vec<Vec<Xy>> {
        let (x, y) = (&self.x.scale, &self.y.scale);
        let is_above = |point: Xy| point.1 > y.high;
        let mut crossed = Vec::from_iter(line.first().copied());
        for (&from, &to) in line.iter().zip(&line[1..]) {
            if is_above(from) != is_above(to) {
                let part = (1.0 - y.share(from.1)) / (y.share(to.1) - y.share(from.1));
                let share = x.share(from.0) + part * (x.share(to.0) - x.share(from.0));
                crossed.push((x.value(share), y.high));
            }
            crossed.push(to);
        }
        crossed
            .split(|&point| is_above(point))
            .filter(|part| part.len() > 1)
            .map(Vec::from)
            .collect()
    }
}

#[test]
fn a_line_is_cut_where_it_leaves_the_top() {
    let area = Area { left: 0.0, top: 0.0, right: 100.0, bottom: 100.0 };
    let frame = Frame { area, x: Ruler::slots(8, []), y: Ruler::slots(4, []) };
    let parts = frame.visible(&[(0.0, 0.0), (4.0, 8.0), (8.0, 0.0)]);
    assert_eq!(parts, [[(0.0, 0.0), (2.0, 4.0)], [(6.0, 4.0), (8.0, 0.0)]]);
}
