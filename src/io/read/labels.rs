//! The rules that map label spellings to classes or to "unlabelled".

use std::collections::HashMap;

use indexmap::IndexMap;
use unicode_normalization::UnicodeNormalization;

use crate::error::{ensure, message};
use crate::io::cell::{
    format_list, is_missing, is_unambiguously_missing, normalize_integer, parse_boolean, parse_number,
    quote_text,
};
use crate::io::options::{ReadOptions, Wanted};
use crate::numeric::parallel;
use crate::{Labels, Message, Parameter, Result};

/// Builds classes from the distinct `spellings` and each row's index into them, or [`Labels::NONE`].
pub fn parse_classes<'a>(
    spellings: &'a [String],
    mut codes: Vec<u32>,
    decimal_comma: bool,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> Result<Labels> {
    let occurs = parallel::find_occurring_codes(&codes, spellings.len());
    let mut used =
        Vec::from_iter(spellings.iter().zip(occurs).filter_map(|(text, occurs)| occurs.then_some(&**text)));
    if parallel::find_first_failing(&codes, |&code| code != Labels::NONE).is_some() {
        used.push("");
    }
    let markers = find_unlabeled_markers(&used, decimal_comma, options, notes)?;
    let is_class = |text: &str| !text.is_empty() && !markers.contains(&text);
    let parse_value = |text: &str| parse_number(text, decimal_comma).filter(|value| value.is_finite());
    let is_numeric = used.iter().all(|text| !is_class(text) || parse_value(text).is_some());

    // One class per value. It keeps the first spelling as its name, except that 1.0 becomes 1.
    let mut names = IndexMap::new();
    let mut merged = None;
    let mut intern_class = |text: &'a str| {
        let integer =
            text.trim_end_matches('0').strip_suffix('.').filter(|digits| normalize_integer(digits).is_some());
        let spelling = integer.unwrap_or(text);
        let (key, name) = match normalize_number(spelling, decimal_comma).filter(|_| is_numeric) {
            Some(number) if spelling.bytes().all(|byte| b"+-0123456789".contains(&byte)) => {
                (number, spelling.to_owned())
            }
            Some(number) => (number.clone(), number),
            None => (spelling.nfc().collect(), spelling.to_owned()),
        };
        let entry = names.entry(key);
        let class = entry.index() as u32;
        let (_, first_spelling) = entry.or_insert((name, spelling));
        if is_numeric && *first_spelling != spelling {
            merged.get_or_insert([*first_spelling, text]);
        }
        class
    };
    let classes = Vec::from_iter(
        spellings.iter().map(|text| if is_class(text) { intern_class(text) } else { Labels::NONE }),
    );
    Labels::recode(&mut codes, &classes);
    let labels = Labels::from_codes(names.into_values().map(|(name, _)| name).collect(), codes)?;
    if let Some([first, second]) = merged.map(|pair| pair.map(quote_text)) {
        notes.push(message!(
            "{first} and {second} are the same number, so they are one class; add a letter to keep them apart"
        ));
    }
    if let Some([first, second]) = find_similar_names(labels.names()).map(|pair| pair.map(quote_text)) {
        notes.push(message!("{first} and {second} are two classes; use one spelling if they are the same"));
    }
    Ok(labels)
}

/// The non-blank `spellings` that denote an unlabelled row. An empty spelling is a blank or null label.
fn find_unlabeled_markers<'a>(
    spellings: &[&'a str],
    decimal_comma: bool,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> Result<Vec<&'a str>> {
    let select = |predicate: &dyn Fn(&str) -> bool| {
        Vec::from_iter(spellings.iter().copied().filter(|text| !text.is_empty() && predicate(text)))
    };
    let parse_value = |text: &str| parse_number(text, decimal_comma).filter(|value| value.is_finite());
    let is_equal = |text: &str, marker: &str| {
        text == marker
            || normalize_number(text, decimal_comma)
                .is_some_and(|number| Some(number) == normalize_number(marker, false))
    };
    let explicit = options.unlabeled.as_deref().map(str::trim);
    let is_explicit = |text: &str| explicit.is_some_and(|marker| is_equal(text, marker));
    let others = select(&|text| !is_missing(text) && !is_explicit(text));
    let has_no_text = others.iter().all(|text| parse_value(text).is_some())
        || others.iter().all(|text| parse_boolean(text).is_some());
    let mut markers = select(&|text| is_explicit(text) || (has_no_text && is_missing(text)));

    let option = Parameter::Unlabeled;
    if !markers.is_empty() {
        notes.push(message!("rows with {} are unlabelled", format_list(&markers)));
    } else if options.wanted == Wanted::SomeClasses && explicit.is_none() && !spellings.contains(&"") {
        markers = select(&is_unambiguously_missing);
        ensure!(markers.len() <= 1, Input, "any of {} could denote a missing label; select one with {option}", format_list(&markers); option = option);
        if markers.is_empty() {
            markers = select(&|text| {
                Labels::is_sentinel(&normalize_number(text, decimal_comma).unwrap_or_default(), false)
            });
        }
        notes.extend(markers.first().map(|marker| {
            message!("no label is blank, so {marker:?} marks the unlabelled rows; if it is a class, pass {option}"; option = option.with("''"))
        }));
    } else if let Some(marker) = explicit.filter(|marker| !marker.is_empty()) {
        notes.push(
            message!("no row has the label {} passed to {option}", quote_text(marker); option = option),
        );
    } else if let Some(marker) = select(&is_missing).first() {
        notes.push(message!("{marker:?} is a class; if it denotes a missing label, pass it to {option}"; option = option));
    }
    Ok(markers)
}

/// The canonical spelling of a finite number. It is exact for integers of any size.
fn normalize_number(text: &str, decimal_comma: bool) -> Option<String> {
    let value = parse_number(text, decimal_comma).filter(|value| value.is_finite())?;
    Some(normalize_integer(text).unwrap_or_else(|| (value + 0.0).to_string()))
}

/// Two names that differ only in case, character width or a trailing period.
pub fn find_similar_names(names: &[String]) -> Option<[&str; 2]> {
    let mut seen = HashMap::new();
    let normalize =
        |name: &str| String::from_iter(name.trim_end_matches('.').nfkc().flat_map(char::to_lowercase));
    names.iter().find_map(|name| Some([seen.insert(normalize(name), name.as_str())?, name]))
}
