//! Human-readable formatting of numbers and tables.

use std::fmt::{self, Display};

use unicode_width::UnicodeWidthStr;

/// Four significant digits, or a dash for NaN.
pub fn format_number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        magnitude if magnitude.is_nan() => "-".into(),
        magnitude @ 1e-4..1e7 => format!("{value:.*}", (3.0 - magnitude.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// The formatted value, or an empty cell if it is not finite.
pub fn format_if_finite(value: f64, format: impl Fn(f64) -> String) -> String {
    if value.is_finite() { format(value) } else { String::new() }
}

/// A share as a percentage, such as `12.5%`.
pub fn format_percent(share: f64) -> String {
    format!("{:.*}%", if share > 0.0 && share < 0.01 { 3 } else { 1 }, 100.0 * share)
}

/// A count with thousands separators, such as `1,250,000`.
pub fn format_count(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// A count with its noun, such as `1 edge` or `1,250 edges`.
pub fn format_quantity(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_count(count), if count == 1 { "" } else { "s" })
}

/// Escapes control characters, so that user text cannot inject terminal escape sequences.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// An aligned table: the first column is left-aligned, the others right-aligned.
pub struct TextTable(Vec<Vec<String>>);

impl TextTable {
    pub fn new<S: Display>(header: impl IntoIterator<Item = S>) -> Self {
        let mut table = Self(Vec::new());
        table.add_row(header);
        table
    }

    pub fn add_row<S: Display>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.0.push(cells.into_iter().map(|cell| escape_controls(&cell.to_string())).collect());
    }
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let max_width =
            |column| self.0.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
        let widths: Vec<usize> = (0..).map_while(max_width).collect();
        for row in &self.0 {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
            });
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
