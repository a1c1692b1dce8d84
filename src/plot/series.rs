//! One data series of a panel.

use svg::node::element::Path;

use super::canvas::{Canvas, Pixel, create_line, create_path};
use super::style::Color;

/// Points drawn as a line, as markers, as both, or as a filled region. NaN breaks a line.
#[derive(Clone, Debug)]
pub struct Series {
    pub(super) name: Option<String>,
    points: Vec<(f64, f64)>,
    /// Half the height of each error bar, or of the error band if there are no markers.
    errors: Vec<f64>,
    kind: SeriesKind,
    color: Color,
    shape: usize,
    /// The line width, or 0 for no line.
    width: f64,
    /// The marker radius, or 0 for no markers.
    radius: f64,
    dash_array: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum SeriesKind {
    Data,
    Region,
    /// Markers with a dark outline.
    Outlined,
    /// A line across the whole panel. Its other coordinate is a fraction of the panel's side.
    Horizontal,
    Vertical,
}

impl Series {
    pub fn line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: None,
            points: points.into_iter().collect(),
            errors: Vec::new(),
            kind: SeriesKind::Data,
            color: Color::FOREGROUND,
            shape: 0,
            width: 1.6,
            radius: 0.0,
            dash_array: "none",
        }
    }

    pub fn markers(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::marked_line(points).width(0.0)
    }

    pub fn marked_line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::line(points).radius(3.2)
    }

    pub fn region(rings: Vec<(f64, f64)>) -> Self {
        Self { kind: SeriesKind::Region, ..Self::line(rings) }
    }

    pub fn horizontal(y: f64) -> Self {
        Self { kind: SeriesKind::Horizontal, ..Self::line([(0.0, y), (1.0, y)]) }.dotted()
    }

    pub fn vertical(x: f64) -> Self {
        Self { kind: SeriesKind::Vertical, ..Self::line([(x, 0.0), (x, 1.0)]) }.dotted()
    }

    /// The legend entry. Of several series with one name, the first is shown.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The `index`-th colour and marker shape.
    pub fn style(self, index: usize) -> Self {
        Self { color: Color::from_palette(index), shape: index, ..self }
    }

    pub fn color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    pub fn errors(self, errors: impl IntoIterator<Item = f64>) -> Self {
        Self { errors: errors.into_iter().collect(), ..self }
    }

    pub fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    pub fn radius(self, radius: f64) -> Self {
        Self { radius, ..self }
    }

    pub fn outlined(self) -> Self {
        Self { kind: SeriesKind::Outlined, ..self }
    }

    pub fn dashed(self) -> Self {
        Self { dash_array: "6 3.5", ..self }
    }

    pub fn dotted(self) -> Self {
        Self { dash_array: "1.8 2.6", ..self }
    }

    /// The values that the x axis must cover.
    pub(super) fn x_values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().filter(|_| self.kind != SeriesKind::Horizontal).map(|point| point.0)
    }

    /// The values that the y axis must cover.
    pub(super) fn y_values(&self) -> impl Iterator<Item = f64> {
        let points = self.points.iter().filter(|_| self.kind != SeriesKind::Vertical);
        points.map(|point| point.1).chain(self.error_bars().flatten().map(|point| point.1))
    }

    /// `normalize` maps data to the unit square, and `to_pixel` maps that to the panel with the `clip` region.
    pub(super) fn draw(
        &self,
        canvas: &mut Canvas,
        clip: &str,
        normalize: impl Fn(Pixel) -> Pixel,
        to_pixel: impl Fn(Pixel) -> Pixel,
    ) {
        let normalized = self.points.iter().map(|&point| match self.kind {
            SeriesKind::Horizontal => (point.0, normalize(point).1),
            SeriesKind::Vertical => (normalize(point).0, point.1),
            _ => normalize(point),
        });
        let pixels = normalized.clone().map(&to_pixel);
        let mut add_clipped = |path: Path| canvas.add(path.set("clip-path", clip));
        if self.kind == SeriesKind::Region {
            return add_clipped(create_path(pixels).set("fill", self.color).set("fill-rule", "evenodd"));
        }
        // `max` also maps the NaN of a negative end on a log axis to the bottom.
        let bars = self.error_bars().map(|bar| bar.map(&normalize).map(|(x, y)| to_pixel((x, y.max(-0.1)))));
        let bars: Vec<[Pixel; 2]> = bars.collect();
        if self.radius > 0.0 {
            bars.iter().for_each(|&bar| add_clipped(create_line(outline_error_bar(bar), self.color, 1.1)));
        } else if !bars.is_empty() {
            let band = bars.iter().map(|bar| bar[0]).chain(bars.iter().rev().map(|bar| bar[1]));
            add_clipped(create_path(band).set("fill", self.color).set("opacity", 0.25));
        }
        self.create_stroke(pixels).into_iter().for_each(add_clipped);
        let is_visible = |&(x, y): &Pixel| [x, y].iter().all(|value| (-1e-9..=1.0 + 1e-9).contains(value));
        normalized
            .filter(is_visible)
            .for_each(|point| self.draw_marker(canvas, to_pixel(point), self.radius));
    }

    /// Draws the legend key, 22 pixels wide and centred on the position.
    pub(super) fn draw_key(&self, canvas: &mut Canvas, (x, y): Pixel) {
        if self.kind == SeriesKind::Region {
            return canvas.draw_marker((x, y), 1, 7.0, self.color);
        }
        self.create_stroke([(x - 11.0, y), (x + 11.0, y)]).into_iter().for_each(|line| canvas.add(line));
        self.draw_marker(canvas, (x, y), if self.radius > 0.0 { 3.4 } else { 0.0 });
    }

    fn error_bars(&self) -> impl Iterator<Item = [(f64, f64); 2]> {
        let bars =
            self.points.iter().zip(&self.errors).map(|(&(x, y), error)| [(x, y - error), (x, y + error)]);
        bars.filter(|[low, _]| low.1.is_finite())
    }

    fn create_stroke(&self, pixels: impl IntoIterator<Item = Pixel>) -> Option<Path> {
        let create = || create_line(pixels, self.color, self.width).set("stroke-dasharray", self.dash_array);
        (self.width > 0.0).then(create)
    }

    fn draw_marker(&self, canvas: &mut Canvas, center: Pixel, radius: f64) {
        if self.kind == SeriesKind::Outlined {
            canvas.draw_marker(center, self.shape, radius + 1.6, Color::WHITE);
            canvas.draw_marker(center, self.shape, radius + 1.0, Color::FOREGROUND);
        }
        if radius > 0.0 {
            canvas.draw_marker(center, self.shape, radius, self.color);
        }
    }
}

/// A vertical line with a cap at each end.
fn outline_error_bar([(x, low), (_, high)]: [Pixel; 2]) -> [Pixel; 6] {
    [(x - 3.0, low), (x + 3.0, low), (x, low), (x, high), (x - 3.0, high), (x + 3.0, high)]
}

/// Limits a user's class or column name to 40 characters.
pub fn truncate_name(name: &str) -> String {
    name.char_indices().nth(40).map_or(name.into(), |(end, _)| format!("{}…", &name[..end]))
}
