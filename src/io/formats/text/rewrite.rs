//! Line syntaxes that are rewritten to plain delimited text before parsing.

use super::layout::{LayoutHints, Role};

pub type Rewrite = fn(&str) -> String;

/// The rewrite that the first lines of `text` need, and a note that describes it.
pub fn detect_rewrite(text: &str, hints: &LayoutHints) -> Option<(Rewrite, &'static str)> {
    let is_row = |line: &&str| !line.is_empty() && !line.starts_with(['#', '%']);
    let lines = Vec::from_iter(text.lines().map(str::trim_end).filter(is_row).take(100));
    let (first, others) = lines.split_first()?;
    if hints.role == Role::Nodes && lines.iter().all(|line| split_attributes(line).is_some()) {
        return Some((
            extract_weights,
            "read NetworkX's edge attributes: `weight` is used, with 1 as its default",
        ));
    }
    // The first line may be a header without the terminator.
    let is_terminated = |line: &&str| {
        line.strip_suffix(';').is_some_and(|row| !row.contains(';') && row.contains([' ', '\t', ',', '|']))
    };
    let has_terminators = others.iter().all(is_terminated)
        && (is_terminated(first) || (!others.is_empty() && !first.contains(';')));
    (has_terminators && hints.dialect.delimiter != Some(b';'))
        .then_some((remove_terminators, "ignored the `;` at the end of each line"))
}

fn remove_terminators(block: &str) -> String {
    block.lines().flat_map(|line| [line.trim_end().strip_suffix(';').unwrap_or(line), "\n"]).collect()
}

/// Splits a line of `networkx.write_edgelist`, such as `0 1 {'weight': 2}`, into the endpoints with
/// their trailing delimiter and the items of the dictionary.
fn split_attributes(line: &str) -> Option<(&str, &str)> {
    let (endpoints, items) = line.trim_end().strip_suffix('}')?.split_once('{')?;
    (endpoints.ends_with([' ', '\t', ',', ';']) && (items.is_empty() || items.starts_with('\'')))
        .then_some((endpoints, items))
}

fn extract_weights(block: &str) -> String {
    let rewrite_line = |line| {
        let Some((endpoints, items)) = split_attributes(line) else { return [line, "", "\n"] };
        let value = items.split(", ").find_map(|item| item.strip_prefix("'weight': ")).unwrap_or("1");
        // NumPy 2 prints a scalar as `np.float64(0.5)`.
        [endpoints, value.split_once('(').map_or(value, |(_, argument)| argument.trim_end_matches(')')), "\n"]
    };
    block.lines().flat_map(rewrite_line).collect()
}
