//! Parsers of option values.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::limits::MAX_MOMENT_ORDER;

/// A non-negative integer, such as `42`, `1e6`, `2.5e3` or `10_000`.
pub fn unsigned(text: &str) -> Result<u64, String> {
    let digits = text.trim().replace('_', "");
    let is_integer = |value: &f64| (0.0..9e15).contains(value) && value.fract() == 0.0;
    let value =
        digits.parse().ok().or_else(|| digits.parse().ok().filter(is_integer).map(|value| value as u64));
    value.ok_or_else(|| "expected an integer such as 20 or 1e6".into())
}

/// A positive integer, in the syntax of [`unsigned`].
pub fn count(text: &str) -> Result<usize, String> {
    let count = usize::try_from(unsigned(text)?).ok().filter(|&count| count > 0);
    count.ok_or_else(|| "expected a count of 1 or more".into())
}

/// The order m of a moment: a [`count`] up to [`MAX_MOMENT_ORDER`].
pub fn moment_order(text: &str) -> Result<usize, String> {
    Some(count(text)?).filter(|&m| m <= MAX_MOMENT_ORDER).ok_or(format!("the limit is {MAX_MOMENT_ORDER}"))
}

/// A finite number.
pub fn finite(text: &str) -> Result<f64, String> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| "expected a number such as 0.1".into())
}

/// A finite number above 0.
pub fn positive(text: &str) -> Result<f64, String> {
    finite(text).ok().filter(|&value| value > 0.0).ok_or_else(|| "expected a number above 0".into())
}

/// A variant of `T`, by name.
pub fn choice<T: crate::choice::Choice>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| T::from_name(&name))
}
