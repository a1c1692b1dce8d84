//! The HTML report, which compares the results with the published ones. It contains no user text.

use super::results::PaperResults;

pub fn render_page(results: &PaperResults) -> String {
    let n = results.n;
    let boundaries = results.boundaries.iter().map(|row| {
        let class = row.class.replace('<', "&lt;").replace('>', "&gt;");
        let cells = [(row.sup, 4), (row.probability, 4), (row.label_share, 3), (row.cut, 6)];
        format_row(&format!("{}</td><td>{class}", row.boundary), cells)
    });
    let bandwidths = results.bandwidth.iter().filter(|row| row.n == n).map(|row| {
        let cells = [row.limit, row.mean, row.sd, row.authors_mean, row.authors_sd].map(|value| (value, 4));
        format_row(&row.boundary, cells.into_iter().chain([(row.difference, 1)]))
    });
    let cuts = results.cut.iter().filter(|row| row.n == n).map(|row| {
        format_row(&row.boundary, [(row.limit, 6), (row.mean, 6), (row.sd, 6), (row.mean / row.limit, 3)])
    });
    let boundary_header = ["class", "points", "sup p", "probability", "P(p ≤ sup)", "cut limit"];
    let bandwidth_header = ["class", "limit", "mean", "s.d.", "authors' mean", "authors' s.d.", "difference"];
    include_str!("page.html")
        .replace("{n}", &n.to_string())
        .replace("{sigma}", &results.sigma.to_string())
        .replace("{repeats}", &results.repeats.to_string())
        .replace("{error_repeats}", &results.error_repeats.to_string())
        .replace("{boundaries}", &format_table(&boundary_header, boundaries))
        .replace("{bandwidth}", &format_table(&bandwidth_header, bandwidths))
        .replace("{error}", &format_errors(results))
        .replace("{cut}", &format_table(&["class", "limit", "mean", "s.d.", "mean / limit"], cuts))
}

/// A row for each labelled share, with the measured and the published error of each class.
fn format_errors(results: &PaperResults) -> String {
    let classes: Vec<_> = results.error.chunk_by(|a, b| a.boundary == b.boundary).collect();
    let names = classes.iter().map(|rows| &rows[0].boundary);
    let mut header = vec!["labelled share".to_owned()];
    header.extend(names.flat_map(|name| [name.clone(), format!("{name}, authors")]));
    let longest = classes.iter().copied().max_by_key(|rows| rows.len()).unwrap_or_default();
    let rows = longest.iter().enumerate().map(|(index, row)| {
        let cells = classes.iter().map(|rows| rows.get(index));
        let errors = cells.flat_map(|row| row.map_or([f64::NAN; 2], |row| [row.error, row.authors_error]));
        format_row(&format!("{:.2}", row.share), errors.map(|error| (error, 4)))
    });
    format_table(&header, rows)
}

fn format_table(header: &[impl AsRef<str>], rows: impl Iterator<Item = String>) -> String {
    let header: String = header.iter().map(|name| format!("<th>{}</th>", name.as_ref())).collect();
    format!("<table>\n<tr>{header}</tr>\n{}</table>", rows.collect::<String>())
}

/// Each cell is a value and its number of decimals. NaN is blank.
fn format_row(title: &str, cells: impl IntoIterator<Item = (f64, usize)>) -> String {
    let cells = cells.into_iter().map(|(value, decimals)| format!("<td>{value:.decimals$}</td>"));
    format!("<tr><td>{title}</td>{}</tr>\n", cells.collect::<String>().replace("NaN", "").replace('-', "−"))
}
