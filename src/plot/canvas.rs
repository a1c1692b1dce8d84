//! SVG primitives in pixel coordinates.

use svg::node::element::path::Data;
use svg::node::element::{Circle, ClipPath, Path, Rectangle, Text};
use svg::{Document, Node};

use super::style::{Color, MARKERS};

/// Pixels from the left and from the top.
pub type Pixel = (f64, f64);

/// An SVG document with a white background.
pub struct Canvas(pub Document);

impl Canvas {
    pub fn new(width: f64, height: f64) -> Self {
        let document = Document::new().set("width", width).set("height", height);
        let document = document.set("viewBox", (0.0, 0.0, width, height)).set("fill", Color::FOREGROUND);
        let background =
            Rectangle::new().set("width", "100%").set("height", "100%").set("fill", Color::WHITE);
        Self(document.set("font-family", "Helvetica, Arial, sans-serif").add(background))
    }

    pub fn add(&mut self, node: impl Node) {
        self.0.append(node);
    }

    /// Defines a polygonal clip region, and returns the value of `clip-path` that selects it.
    pub fn define_clip(&mut self, id: usize, vertices: impl IntoIterator<Item = Pixel>) -> String {
        self.add(ClipPath::new().set("id", format!("clip{id}")).add(create_path(vertices)));
        format!("url(#clip{id})")
    }

    pub fn draw_marker(&mut self, (x, y): Pixel, shape: usize, radius: f64, color: Color) {
        match MARKERS[shape % MARKERS.len()] {
            [] => {
                let circle = Circle::new().set("cx", round_pixel(x)).set("cy", round_pixel(y));
                self.add(circle.set("r", round_pixel(radius)).set("fill", color));
            }
            vertices => {
                let vertices = vertices.iter().map(|(u, v)| (x + radius * u, y + radius * v));
                self.add(create_path(vertices).set("fill", color));
            }
        }
    }
}

/// A path through `points`. A point that is not finite starts a new subpath.
pub fn create_path(points: impl IntoIterator<Item = Pixel>) -> Path {
    let points = Vec::from_iter(points.into_iter().map(|(x, y)| (round_pixel(x), round_pixel(y))));
    let subpaths = points.split(|(x, y)| (x + y).is_nan()).filter_map(<[_]>::split_first);
    let data = subpaths.fold(Data::new(), |data, (&first, rest)| {
        rest.iter().fold(data.move_to(first), |data, &point| data.line_to(point))
    });
    Path::new().set("d", data)
}

pub fn create_line(points: impl IntoIterator<Item = Pixel>, color: Color, width: f64) -> Path {
    create_path(points).set("fill", "none").set("stroke", color).set("stroke-width", width)
}

/// One line of text, centred vertically on the position. `anchor` is `start`, `middle` or `end`.
pub fn create_text(text: &str, (x, y): Pixel, size: f64, anchor: &str) -> Text {
    // The crate escapes markup, but XML cannot represent control characters.
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'), "\u{FFFD}");
    let text = Text::new(text).set("x", round_pixel(x)).set("y", round_pixel(y + 0.35 * size));
    text.set("font-size", size).set("text-anchor", anchor)
}

/// Rounds to 0.1 pixel, within the range that renderers support. Infinity becomes NaN.
fn round_pixel(coordinate: f64) -> f32 {
    if coordinate.is_finite() {
        ((10.0 * coordinate.clamp(-1e6, 1e6)).round() / 10.0) as f32
    } else {
        f32::NAN
    }
}
