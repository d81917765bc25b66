//! Places labels inside a plot where they cover the least.

use super::canvas::*;

/// The distance between the points that stand for a line, in pixels.
const SAMPLE_SPACING: f64 = 4.0;

pub struct Labeller {
    plot: Area,
    inked: Vec<Xy>,
    placed: Vec<Area>,
}

impl Labeller {
    pub fn new(plot: Area) -> Self {
        Self { plot, inked: Vec::new(), placed: Vec::new() }
    }

    pub fn avoid_point(&mut self, point: Xy) {
        self.inked.push(point);
    }

    pub fn avoid_line(&mut self, points: &[Xy]) {
        for pair in points.windows(2) {
            let ((x, y), (dx, dy)) = (pair[0], (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1));
            let samples = (dx.abs().max(dy.abs()) / SAMPLE_SPACING).ceil().max(1.0);
            let along = (0..=samples as u32).map(|sample| f64::from(sample) / samples);
            self.inked.extend(along.map(|share| (x + dx * share, y + dy * share)));
        }
    }

    pub fn beside_point(&mut self, canvas: &Canvas, (x, y): Xy, text: &str) {
        let half = text_width(text) / 2.0;
        let offsets = [16.0, 30.0].into_iter().flat_map(|gap| {
            let side = half + gap - 5.0;
            [(0.0, -gap), (0.0, gap), (side, 0.0), (-side, 0.0)].into_iter().chain([
                (half, gap),
                (-half, -gap),
                (half, -gap),
                (-half, gap),
            ])
        });
        self.place(canvas, offsets.map(|(dx, dy)| (x + dx, y + dy)), text);
    }

    pub fn along_level(&mut self, canvas: &Canvas, y: f64, text: &str) {
        let half = text_width(text) / 2.0 + 5.0;
        let (first, last) = (self.plot.left + half, self.plot.right - half);
        let places = [1.0, 0.0, 0.75, 0.5, 0.25].map(|share| first + (last - first) * share);
        self.place(canvas, places.into_iter().flat_map(|x| [(x, y - 10.0), (x, y + 10.0)]), text);
    }

    fn place(&mut self, canvas: &Canvas, centres: impl Iterator<Item = Xy>, text: &str) {
        let half = text_width(text) / 2.0;
        let area =
            |(x, y): Xy| Area { left: x - half, top: y - 6.0, right: x + half, bottom: y + 6.0 };
        let cost = |&centre: &Xy| {
            let area = area(centre);
            let corners = [(area.left, area.top), (area.right, area.bottom)];
            let outside = corners.iter().filter(|&&corner| !self.plot.holds(corner)).count();
            let clashes = self.placed.iter().filter(|other| other.overlaps(&area)).count();
            let covered = self.inked.iter().filter(|&&ink| area.grown(3.0).holds(ink)).count();
            1000 * outside + 200 * clashes + covered
        };
        let Some(centre) = centres.min_by_key(cost) else { return };
        self.placed.push(area(centre).grown(2.0));
        canvas.text_over_lines(centre, Anchor::Center, text);
    }
}
