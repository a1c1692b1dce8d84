//! An axis: its scale, its range and its ticks.

/// One axis of a panel. Its range is that of the data, unless it is given.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) label: String,
    is_log: bool,
    /// Names for the positions 0, 1, …, in place of numbers.
    names: Vec<String>,
    low: Option<f64>,
    high: Option<f64>,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), is_log: false, names: Vec::new(), low: None, high: None }
    }

    /// Values that are not positive are omitted.
    pub fn log(label: impl Into<String>) -> Self {
        Self { is_log: true, ..Self::linear(label) }
    }

    /// The positions 0, 1, … have these names.
    pub fn named(label: impl Into<String>, names: Vec<String>) -> Self {
        let last = names.len() as f64 - 1.0;
        Self { names, ..Self::linear(label) }.from(-0.5).to(last + 0.5)
    }

    pub fn from(self, low: f64) -> Self {
        Self { low: Some(low), ..self }
    }

    pub fn to(self, high: f64) -> Self {
        Self { high: Some(high), ..self }
    }

    /// The scale that shows `values`, with a margin at each end that was not given.
    pub(super) fn fit_scale(&self, values: impl Iterator<Item = f64>) -> AxisScale<'_> {
        let limits = self.low.into_iter().chain(self.high);
        let finite =
            values.chain(limits).map(|value| self.transform(value)).filter(|value| value.is_finite());
        let (min, max) =
            finite.map(|x| (x, x)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let is_wide = |low: f64, high: f64| high - low > 1e-12 * low.abs().max(1e-280);
        let margin = match is_wide(min, max) {
            true => 0.05 * (max - min),
            false if self.is_log || max == 0.0 => 0.5,
            false => 0.1 * max.abs(),
        };
        let low = self.low.map_or(min - margin, |low| self.transform(low));
        let high = self.high.map_or(max + margin, |high| self.transform(high));
        AxisScale { axis: self, low, high: if is_wide(low, high) { high } else { low + margin } }
    }

    fn transform(&self, value: f64) -> f64 {
        if self.is_log { value.log10() } else { value }
    }
}

/// An axis with a resolved range. The ends are logarithms on a log axis.
pub(super) struct AxisScale<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

impl AxisScale<'_> {
    /// Maps the range to [0, 1]. The result is not finite for a value outside the domain.
    pub fn normalize(&self, value: f64) -> f64 {
        (self.axis.transform(value) - self.low) / (self.high - self.low)
    }

    /// The normalized position and the label of each tick. A minor tick has an empty label.
    pub fn compute_ticks(&self) -> Vec<(f64, String)> {
        let ticks = match self.axis {
            Axis { names, .. } if !names.is_empty() => (0..).map(f64::from).zip(names.clone()).collect(),
            Axis { is_log: false, .. } => compute_linear_ticks(self.low, self.high),
            _ if self.high - self.low < 0.9 => {
                compute_linear_ticks(10_f64.powf(self.low), 10_f64.powf(self.high))
            }
            _ => compute_log_ticks(self.low, self.high),
        };
        let normalized = ticks.into_iter().map(|(value, label)| (self.normalize(value), label));
        normalized.filter(|(position, _)| (-1e-9..=1.0 + 1e-9).contains(position)).collect()
    }
}

/// Up to eight multiples of 1, 2 or 5 times a power of ten.
fn compute_linear_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let min_step = (high - low) / 7.5;
    let unit = 10_f64.powf(min_step.log10().floor());
    let step = unit * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit >= min_step).unwrap_or(10.0);
    let last_digit = (step.log10() + 1e-9).floor();
    let magnitude = low.abs().max(high.abs());
    let format_label = |value: f64| match value {
        0.0 => "0".into(),
        _ if (1e-3..1e7).contains(&magnitude) => format!("{value:.*}", -last_digit.min(0.0) as usize),
        _ => format!("{value:.*e}", (value.abs().log10().floor() - last_digit) as usize),
    };
    let values = (0..10).map(|index| ((low / step).floor() + f64::from(index)) * step);
    values.map(|value| (value, format_label(value).replace('-', "−"))).collect()
}

/// Powers of ten, and their multiples where there is room.
fn compute_log_ticks(low: f64, high: f64) -> Vec<(f64, String)> {
    let stride = ((high - low) / 8.0).ceil() as i32;
    let decades = (low.floor() as i32..=high.floor() as i32).filter(|decade| decade % stride == 0);
    let tick = |decade: i32, multiple: i32| {
        let value = f64::from(multiple) * 10_f64.powi(decade);
        let label = match multiple {
            1 | 2 | 5 if high - low < 2.0 && low > -4.0 && high < 5.0 => {
                format!("{value:.*}", -decade.min(0) as usize)
            }
            1 => format!("10{}", format_superscript(decade)),
            3 if high - low < 2.0 && !(low > -4.0 && high < 5.0) => {
                format!("3×10{}", format_superscript(decade))
            }
            _ => String::new(),
        };
        (value, label)
    };
    let multiples = if stride == 1 { 9 } else { 1 };
    decades.flat_map(|decade| (1..=multiples).map(move |multiple| tick(decade, multiple))).collect()
}

fn format_superscript(number: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    number.to_string().chars().map(|c| c.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize])).collect()
}
