//! Charts as SVG, drawn by plotters and laid out for a given width so that their text never shrinks.

mod bars;
mod canvas;
mod frame;
mod heat;
mod labels;
mod legend;
mod lines;
mod scale;
mod text;

use plotters::prelude::*;

use canvas::*;
pub use text::escaped;

use crate::{Chart, Plot};

pub const WIDE: u32 = 720;
pub const NARROW: u32 = 360;
const MARGIN: f64 = 10.0;
/// More than any chart's height, which is known only once it is drawn.
const TALLEST: f64 = 1e6;
/// How much wider a title is than ordinary text.
const TITLE_SCALE: f64 = 1.33;

pub fn render(chart: &Chart, width: u32) -> String {
    // plotters has neither halos nor portable dashes, so each is a layer that inherits them.
    let dashes = DASHES
        .map(|pattern| format!(r#" stroke-dasharray="{} {}""#, fine(pattern).0, fine(pattern).1));
    let halo = format!(r#" stroke="white" stroke-width="{}" paint-order="stroke""#, 3.0 * FINE);
    let inherited = ["", &dashes[0], &dashes[1], &dashes[2], "", &halo];
    let mut documents = inherited.map(|_| String::new());
    let height = {
        let size = ((f64::from(width) * FINE) as u32, (TALLEST * FINE) as u32);
        let layers = documents
            .each_mut()
            .map(|text| SVGBackend::with_string(text, size).into_drawing_area());
        let [ground, dashed @ .., marks, haloed] = &layers;
        let right = f64::from(width) - MARGIN;
        draw(Canvas { left: MARGIN, right, y: MARGIN, ground, dashed, marks, haloed }, chart)
    };
    let group = |(document, inherited): (&String, &str)| {
        let shapes = document.split_once('\n')?.1.strip_suffix("</svg>\n")?;
        (!shapes.is_empty()).then(|| format!("<g{inherited}>\n{shapes}</g>\n"))
    };
    let body: String = documents.iter().zip(inherited).filter_map(group).collect();
    let (title, (across, down)) = (escaped(&chart.title), fine((width.into(), height)));
    // The white ground keeps the chart legible on a git host's dark theme.
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {across} {down}" role="img" aria-label="{title}" stroke-linejoin="round">
<rect width="{across}" height="{down}" fill="white"/>
{body}</svg>
"#
    )
}

/// Gives the height that the chart took.
fn draw(mut canvas: Canvas, chart: &Chart) -> f64 {
    let mut bold = font(15.0, INK);
    bold.font = bold.font.style(FontStyle::Bold);
    for line in wrap(&chart.title, canvas.width() / TITLE_SCALE) {
        canvas.text((MARGIN, canvas.y + 8.0), Anchor::Left, &bold, &line);
        canvas.y += 20.0;
    }
    canvas.y += 4.0;
    match &chart.plot {
        Plot::Lines(plot) => lines::draw(&mut canvas, plot),
        Plot::Bars(plot) => bars::draw(&mut canvas, plot),
        Plot::Heat(plot) => heat::draw(&mut canvas, plot),
    }
    (canvas.y + MARGIN).ceil()
}
