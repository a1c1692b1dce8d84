//! Colours and marker shapes.

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color([u8; 3]);

/// Six colours of Okabe and Ito's palette and four of Paul Tol's, both designed for colour-blind readers.
pub const PALETTE: [u32; 10] =
    [0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x332288, 0x882255, 0x999933, 0x444444];

impl Color {
    pub const FOREGROUND: Self = Self([0x22; 3]);
    pub const GREY: Self = Self([0x99; 3]);
    pub const GRID: Self = Self([0xE8; 3]);
    pub const WHITE: Self = Self([0xFF; 3]);

    /// Indices wrap around.
    pub fn from_palette(index: usize) -> Self {
        let [_, channels @ ..] = PALETTE[index % PALETTE.len()].to_be_bytes();
        Self(channels)
    }

    /// Interpolates between white at `strength` 0 and this colour at 1.
    pub fn tint(self, strength: f64) -> Self {
        Self(self.0.map(|channel| (255.0 - strength * f64::from(255 - channel)).round() as u8))
    }
}

impl From<Color> for svg::node::Value {
    fn from(Color([red, green, blue]): Color) -> Self {
        format!("#{red:02X}{green:02X}{blue:02X}").into()
    }
}

/// The vertices of each marker shape at about radius 1. The first is a circle, and has none.
pub const MARKERS: [&[(f64, f64)]; 5] = [
    &[],
    &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    &[(0.0, -1.3), (1.2, 0.85), (-1.2, 0.85)],
    &[(0.0, -1.3), (1.3, 0.0), (0.0, 1.3), (-1.3, 0.0)],
    &[(0.0, 1.3), (1.2, -0.85), (-1.2, -0.85)],
];
