//! Parsing and escaping of single table cells.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Spellings of a missing value. The first six are unlikely to be class names.
const MISSING_MARKERS: [&str; 8] = ["NA", "NaN", "null", "?", "#N/A", "<NA>", "N/A", "None"];

/// One cell of a table in any format.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// NaN is a blank. An integer that f64 cannot hold exactly is passed as text.
    Number(f64),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// The value of a finite number or of a boolean.
    #[inline(always)]
    pub fn to_finite(self, decimal_comma: bool) -> Option<f64> {
        let value = match self {
            Self::Number(value) => Some(value),
            Self::Text(text) => {
                parse_number(text, decimal_comma).or_else(|| parse_boolean(text).map(f64::from))
            }
        };
        value.filter(|value| value.is_finite())
    }

    pub fn is_missing(self) -> bool {
        match self {
            Self::Number(value) => value.is_nan(),
            Self::Text(text) => text.is_empty() || is_missing(text),
        }
    }

    pub fn to_text(self) -> Cow<'a, str> {
        match self {
            Self::Number(value) if value.is_nan() => "".into(),
            Self::Number(value) => value.to_string().into(),
            Self::Text(text) => text.into(),
        }
    }
}

/// Whether f64 distinguishes `value` from its neighbouring integers.
#[inline(always)]
pub fn is_safe_integer(value: f64) -> bool {
    value.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
}

#[inline]
pub fn parse_number(text: &str, decimal_comma: bool) -> Option<f64> {
    if decimal_comma {
        // With decimal commas, a point may be a thousands separator.
        let is_ungrouped = !text.contains('.') && !text.ends_with(',');
        return is_ungrouped.then(|| parse_number(&text.replace(',', "."), false)).flatten();
    }
    text.parse().ok().or_else(|| Some(-text.strip_prefix('−')?.parse::<f64>().ok()?))
}

/// Whether `text` is a number, possibly with units or separators as in `$1,200.50` or `12 %`.
/// A column of such cells must be rejected instead of being skipped as text.
pub fn is_formatted_number(text: &str) -> bool {
    let parses_without_symbols = || {
        let digits = text.replace(|symbol: char| symbol.is_whitespace() || "$€£¥%°'’()".contains(symbol), "");
        parse_number(&digits.replace(',', ""), false).is_some()
            || (digits.contains(',') && parse_number(&digits.replace('.', ""), true).is_some())
    };
    parse_number(text, false).is_some()
        || (text.bytes().any(|byte| byte.is_ascii_digit()) && parses_without_symbols())
}

/// Parses an integer in floating-point notation, such as `7.0` or `7.00e+00`.
pub fn parse_float_integer(text: &str) -> Option<u32> {
    let value: f64 = text.contains('.').then(|| text.parse().ok()).flatten()?;
    Some(value as u32).filter(|&integer| f64::from(integer) == value)
}

/// Parses an integer only if formatting it reproduces `text`, so that `007` stays text.
pub fn parse_canonical_integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|&integer| itoa::Buffer::new().format(integer) == text)
}

/// The shortest form of an integer of any size in decimal or scientific notation: `+007.0` is `7`.
pub fn normalize_integer(text: &str) -> Option<String> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let magnitude = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (integer, fraction) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let digits = [integer, fraction].concat();
    if integer.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let zero_count =
        integer.len() as i64 + i64::from(exponent.parse::<i8>().ok()?) - significant.len() as i64;
    let sign = if text.starts_with('-') { "-" } else { "" };
    match significant.trim_start_matches('0') {
        "" => Some("0".into()),
        digits => Some(format!("{sign}{digits}{}", "0".repeat(zero_count.try_into().ok()?))),
    }
}

/// The canonical spelling of an id: NFC, and digits for an integer that was formatted as a float, such
/// as `7.0` or R's `1e+05`. `007` and the hexadecimal `12e3` are unchanged.
pub fn normalize_id(id: &str) -> Cow<'_, str> {
    if !id.is_ascii() {
        return String::from_iter(id.nfc()).into();
    }
    id.contains(['.', '+'])
        .then(|| normalize_integer(id))
        .flatten()
        .filter(|_| !id.starts_with('+'))
        .map_or(id.into(), Cow::Owned)
}

/// Parses `true` or `false` in any case.
pub fn parse_boolean(text: &str) -> Option<bool> {
    text.eq_ignore_ascii_case("true").then_some(true).or(text.eq_ignore_ascii_case("false").then_some(false))
}

pub fn is_missing(text: &str) -> bool {
    MISSING_MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

/// Whether `text` is a missing-value marker that is unlikely to be a class name.
pub fn is_unambiguously_missing(text: &str) -> bool {
    MISSING_MARKERS[..6].iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

/// Whether a spreadsheet would evaluate `text` without its leading apostrophes.
fn is_formula(text: &str) -> bool {
    let content = text.trim_start_matches('\'').trim_start();
    content.starts_with(['=', '+', '-', '@']) && !content.parse().is_ok_and(f64::is_finite)
}

/// Prefixes a formula with an apostrophe, so that a spreadsheet displays it as text.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

#[inline]
pub fn unescape_formula(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// Quotes `text` for a message, truncated to 40 characters.
pub fn quote_text(text: &str) -> String {
    text.char_indices().nth(40).map_or(format!("{text:?}"), |(end, _)| format!("{:?}…", &text[..end]))
}

/// Quotes `names` for a message. A list of more than eight is abbreviated.
pub fn format_list<S: AsRef<str>>(names: &[S]) -> String {
    let join = |names: &[S]| Vec::from_iter(names.iter().map(|name| quote_text(name.as_ref()))).join(", ");
    match names.len() {
        ..=8 => join(names),
        count => format!("{}, … {} ({count} in total)", join(&names[..3]), join(&names[count - 1..])),
    }
}
