//! A grid of panels below one legend.

use super::axis::Axis;
use super::canvas::{Canvas, Pixel, create_line, create_text};
use super::series::Series;
use super::style::Color;

// Sizes in pixels.
const LABEL_FONT_SIZE: f64 = 13.0;
const TICK_FONT_SIZE: f64 = 11.5;
const LEFT_MARGIN: f64 = 72.0;
const RIGHT_MARGIN: f64 = 20.0;
const BOTTOM_MARGIN: f64 = 48.0;
const LEGEND_ROW_HEIGHT: f64 = 19.0;

/// A pair of axes with data.
#[derive(Clone, Debug)]
pub struct Panel {
    title: String,
    x: Axis,
    y: Axis,
    has_grid: bool,
    series: Vec<Series>,
    annotations: Vec<(String, Color)>,
}

impl Panel {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { title: String::new(), x, y, has_grid: true, series: Vec::new(), annotations: Vec::new() }
    }

    pub fn without_grid(self) -> Self {
        Self { has_grid: false, ..self }
    }

    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds series above the existing ones.
    pub fn with(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Adds a line of text in the lower left corner.
    pub fn annotate(mut self, text: String, color: Color) -> Self {
        self.annotations.push((text, color));
        self
    }

    /// The SVG of a figure with this panel alone.
    pub fn to_svg(&self) -> String {
        Figure::new([self.clone()], 1).frame(540.0, 350.0).to_svg()
    }

    fn draw(&self, canvas: &mut Canvas, index: usize, (left, top): Pixel, (width, height): Pixel) {
        let x_scale = self.x.fit_scale(self.series.iter().flat_map(Series::x_values));
        let y_scale = self.y.fit_scale(self.series.iter().flat_map(Series::y_values));
        let to_pixel = |(u, v): Pixel| (left + u * width, top + (1.0 - v) * height);
        let bottom = top + height;
        let draw_tick = |canvas: &mut Canvas, label: &str, [start, end]: [Pixel; 2], outward: Pixel| {
            let length = if label.is_empty() { 2.2 } else { 4.5 };
            let tip = (start.0 + length * outward.0, start.1 + length * outward.1);
            canvas.add(create_line([start, tip], Color::FOREGROUND, 0.8));
            if !label.is_empty() && self.has_grid {
                canvas.add(create_line([start, end], Color::GRID, 0.8));
            }
        };
        for (position, label) in x_scale.compute_ticks() {
            let grid_line = [(position, 0.0), (position, 1.0)].map(to_pixel);
            draw_tick(canvas, &label, grid_line, (0.0, 1.0));
            canvas.add(create_text(&label, (grid_line[0].0, bottom + 14.0), TICK_FONT_SIZE, "middle"));
        }
        for (position, label) in y_scale.compute_ticks() {
            let grid_line = [(0.0, position), (1.0, position)].map(to_pixel);
            draw_tick(canvas, &label, grid_line, (-1.0, 0.0));
            canvas.add(create_text(&label, (left - 7.0, grid_line[0].1), TICK_FONT_SIZE, "end"));
        }
        let center = to_pixel((0.5, 0.5));
        let create_label = |text, position| create_text(text, position, LABEL_FONT_SIZE, "middle");
        canvas.add(create_label(&self.title, (center.0, top - 13.0)));
        canvas.add(create_label(&self.x.label, (center.0, bottom + 34.0)));
        canvas.add(
            create_label(&self.y.label, (-center.1, left - LEFT_MARGIN + 13.0))
                .set("transform", "rotate(-90)"),
        );

        let frame = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)].map(to_pixel);
        let clip = canvas.define_clip(index, frame);
        for series in &self.series {
            series.draw(canvas, &clip, |(x, y)| (x_scale.normalize(x), y_scale.normalize(y)), to_pixel);
        }
        for (line, (text, color)) in self.annotations.iter().rev().enumerate() {
            let position = (left + 6.0, bottom - 10.0 - 13.0 * line as f64);
            canvas.add(create_text(text, position, TICK_FONT_SIZE - 1.0, "start").set("fill", *color));
        }
        canvas.add(create_line(frame, Color::FOREGROUND, 0.8));
    }
}

/// Panels in rows.
#[derive(Clone, Debug)]
pub struct Figure {
    panels: Vec<Panel>,
    columns: usize,
    frame: Pixel,
}

impl Figure {
    pub fn new(panels: impl IntoIterator<Item = Panel>, columns: usize) -> Self {
        let panels: Vec<Panel> = panels.into_iter().collect();
        Self { columns: columns.min(panels.len()).max(1), panels, frame: (330.0, 235.0) }
    }

    /// The size in pixels of each panel's frame.
    pub fn frame(self, width: f64, height: f64) -> Self {
        Self { frame: (width, height), ..self }
    }

    pub fn to_svg(&self) -> String {
        let top = if self.panels.iter().all(|panel| panel.title.is_empty()) { 10.0 } else { 30.0 };
        let cell = (LEFT_MARGIN + self.frame.0 + RIGHT_MARGIN, top + self.frame.1 + BOTTOM_MARGIN);
        let width = cell.0 * self.columns as f64;
        let legend = self.lay_out_legend(width);
        let legend_height = legend.last().map_or(0.0, |(.., (_, y))| y + LEGEND_ROW_HEIGHT / 2.0);
        let height = legend_height + cell.1 * self.panels.len().div_ceil(self.columns) as f64;
        let mut canvas = Canvas::new(width, height);
        for (series, name, (x, y)) in legend {
            series.draw_key(&mut canvas, (x + 11.0, y));
            canvas.add(create_text(name, (x + 27.0, y), TICK_FONT_SIZE, "start"));
        }
        for (index, panel) in self.panels.iter().enumerate() {
            let x = (index % self.columns) as f64 * cell.0 + LEFT_MARGIN;
            let y = (index / self.columns) as f64 * cell.1 + legend_height + top;
            panel.draw(&mut canvas, index, (x, y), self.frame);
        }
        format!("{}\n", canvas.0)
    }

    /// The first series of each name, with the name and the position of its entry. Entries wrap at `width`.
    fn lay_out_legend(&self, width: f64) -> Vec<(&Series, &str, Pixel)> {
        let mut entries = Vec::new();
        let mut cursor = (LEFT_MARGIN, 15.0);
        for series in self.panels.iter().flat_map(|panel| &panel.series) {
            let is_new = |name: &&str| entries.iter().all(|(_, other, _)| other != name);
            let Some(name) = series.name.as_deref().filter(is_new) else { continue };
            // An estimate, because the font is not known.
            let em_width: f64 = name.chars().map(|c| if c >= '\u{2E80}' { 1.0 } else { 0.58 }).sum();
            let length = 27.0 + em_width * TICK_FONT_SIZE;
            if cursor.0 > LEFT_MARGIN && cursor.0 + length > width {
                cursor = (LEFT_MARGIN, cursor.1 + LEGEND_ROW_HEIGHT);
            }
            entries.push((series, name, cursor));
            cursor.0 += length + 12.0;
        }
        entries
    }
}
