//! A table with one edge per row: two node ids and an optional weight.

use super::labels::find_similar_names;
use super::sidecar::SidecarFile;
use crate::error::{bail, ensure, message};
use crate::io::cell::{Cell, format_list, is_formatted_number, normalize_id, quote_text};
use crate::io::formats::CooMatrix;
use crate::io::options::ReadOptions;
use crate::io::table::{Keys, Projection, Schema, StringColumn, TableReader};
use crate::numeric::parallel;
use crate::{Message, Parameter, Result};

/// The conventional names of an edge's endpoints.
pub const ENDPOINT_NAMES: [[&str; 2]; 4] =
    [["source", "target"], ["from", "to"], ["src", "dst"], ["node1", "node2"]];
const TIME_NAMES: [&str; 6] = ["timestamp", "time", "datetime", "date", "year", "ts"];
/// The Unix time of March 1973.
const MIN_TIMESTAMP: f64 = 1e8;

/// Returns the edges and the id of each node. `sidecars` may add isolated nodes.
pub fn read_edge_list(
    reader: TableReader,
    options: &ReadOptions,
    sidecars: &mut [SidecarFile],
    notes: &mut Vec<Message>,
) -> Result<(CooMatrix, StringColumn)> {
    let schema = reader.schema.clone();
    let columns = select_edge_columns(&schema, options, notes)?;
    let projection =
        Projection { keys: columns[..2].into(), numbers: columns[2..].into(), ..Projection::default() };
    let mut cells = reader.read(&projection, notes)?;
    ensure!(cells.row_count > 0, Input, "there are no edges");
    if let Some(id) = cells.keys.normalize_ids() {
        notes.push(message!(
            "ids are normalised, so {} is the node {}",
            quote_text(&id),
            quote_text(&normalize_id(&id))
        ));
    }
    if let Some(offset) = cells.keys.find("") {
        bail!(Input, "row {} has a blank node id, expected both endpoints", offset / 2);
    }
    if options.columns.is_empty()
        && let Some(&weight) = columns.get(2)
    {
        ensure_not_timestamps(&schema, weight, &cells.numbers)?;
    }
    if get_konect_format(&schema) == Some("bip") {
        cells.keys = separate_sides(cells.keys);
        notes.push("the graph is bipartite, so its nodes are named left:ID and right:ID".into());
    }
    for file in sidecars.iter_mut() {
        file.remove_undetected_header(|id| cells.keys.find(&normalize_id(id)).is_some(), notes);
    }
    let endpoint_count = 2 * cells.row_count;
    for id in sidecars.iter().filter_map(SidecarFile::get_node_ids).flat_map(StringColumn::iter) {
        cells.keys.push(Cell::Text(&normalize_id(id)));
    }
    // A sidecar file without ids has one row for each of the nodes 0, 1, 2, ….
    let node_count = sidecars.iter().filter(|file| file.key.is_none()).map(SidecarFile::get_row_count).max();
    if let Some(count) = node_count.filter(|&count| cells.keys.are_below(count)) {
        (0..count).for_each(|id| cells.keys.push(Cell::Number(id as f64)));
    }
    let (ids, mut indices) = cells.keys.into_dictionary();
    if schema.is_text()
        && !schema.columns[0].is_named
        && options.dialect.header.is_none()
        && cells.row_count > 1
    {
        check_first_edge(&schema, &ids, &indices, cells.row_count, &cells.numbers, notes)?;
    }
    let has_sidecar_ids = indices.len() > endpoint_count && node_count.is_none();
    indices.truncate(endpoint_count);
    if has_sidecar_ids {
        let has_edge = parallel::find_occurring_codes(&indices, ids.len());
        let added =
            Vec::from_iter(ids.iter().zip(has_edge).filter_map(|(id, has_edge)| (!has_edge).then_some(id)));
        notes.extend((!added.is_empty()).then(|| {
            message!(
                "the ids {} have a label or signal but no edge, so they are isolated nodes",
                format_list(&added)
            )
        }));
    }
    let first_name = ids.iter().position(|id| id.parse::<u64>().is_err()).unwrap_or(ids.len());
    if let Some([first, second]) = find_similar_names(&ids[first_name..]).map(|pair| pair.map(quote_text)) {
        notes.push(message!("{first} and {second} are two nodes; use one spelling if they are the same"));
    }
    if node_count.is_some()
        && let Some(id) = ids.iter().find(|id| id.parse::<u32>().is_err())
    {
        let id = quote_text(id);
        bail!(Input, "node ids such as {id} have no order; write labels and signals as `id value` rows");
    }
    let edges = CooMatrix {
        size: ids.len(),
        column_count: ids.len(),
        indices,
        values: cells.numbers,
        is_symmetric: true,
    };
    Ok((edges, ids.iter().collect()))
}

/// `sym`, `asym` or `bip`, from the first line of a KONECT file.
fn get_konect_format(schema: &Schema) -> Option<&str> {
    let format = schema.first_comment.strip_prefix('%')?.split_whitespace().next()?;
    ["sym", "asym", "bip"].contains(&format).then_some(format)
}

/// Gives the first and the second column separate id spaces.
fn separate_sides(keys: Keys) -> Keys {
    let (ids, indices) = keys.into_dictionary();
    let names = Vec::from_iter(ids.iter().map(|id| [format!("left:{id}"), format!("right:{id}")]));
    let mut keys = Keys::default();
    indices
        .iter()
        .enumerate()
        .for_each(|(offset, &index)| keys.push(Cell::Text(&names[index as usize][offset % 2])));
    keys
}

/// The two endpoints, and the weight if there is one.
fn select_edge_columns(
    schema: &Schema,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> Result<Vec<usize>> {
    let ignored = schema.resolve_columns(&options.ignore)?;
    let mut available = schema.select_columns(|column| !column.is_index);
    available.retain(|column| !ignored.contains(column));
    let find_column =
        |name| schema.find_columns_by_name(name).into_iter().find(|column| available.contains(column));
    let named_endpoints = ENDPOINT_NAMES
        .iter()
        .find_map(|[source, target]| Some(vec![find_column(source)?, find_column(target)?]));
    let mut columns = match named_endpoints {
        _ if !options.columns.is_empty() => schema.resolve_columns(&options.columns)?,
        Some(endpoints) => endpoints,
        // KONECT's columns are the endpoints, the weight and a timestamp.
        None if available.len() == 4 && get_konect_format(schema).is_some() => available[..3].into(),
        None if available.len() == 3 && schema.columns[0].is_named => available[..2].into(),
        None => available.clone(),
    };
    ensure!(
        matches!(columns.len(), 2 | 3),
        Input,
        "the columns are {}, expected `i j` or `i j weight`; select them with {columns}, or set {delimiter}",
        schema.format_names();
        columns = Parameter::Columns, delimiter = Parameter::Delimiter
    );
    if options.columns.is_empty() {
        let mut others = Vec::from_iter(available.iter().copied().filter(|column| !columns.contains(column)));
        if let Some(weight) = find_column("weight").filter(|weight| others.contains(weight)) {
            columns.push(weight);
        } else if let ([_, _], &[other]) = (&columns[..], &others[..])
            && let column = &schema.columns[other]
            && column.is_numeric
            && !TIME_NAMES.contains(&&*column.name.to_lowercase())
        {
            notes.push(message!("the column {:?} is the weight; {option} overrides this", column.name; option = Parameter::Columns));
            columns.push(other);
        }
        others.retain(|column| !columns.contains(column));
        if !others.is_empty() {
            let names = format_list(&schema.get_names(&others));
            notes.push(message!("the columns {names} are not used; {option} selects the endpoints and a weight"; option = Parameter::Columns));
        }
    }
    Ok(columns)
}

fn ensure_not_timestamps(schema: &Schema, column: usize, weights: &[f64]) -> Result<()> {
    let name = &schema.columns[column].name;
    let are_timestamps =
        !name.eq_ignore_ascii_case("weight") && weights.iter().all(|&weight| weight >= MIN_TIMESTAMP);
    ensure!(
        !are_timestamps,
        Input,
        "every value in column {name:?} is at least {MIN_TIMESTAMP:e}, so they could be timestamps or weights; \
         list the endpoints, with or without the weight, as in {option}";
        option = Parameter::Columns.with("0,1")
    );
    Ok(())
}

/// Rejects a first edge that could be a header: two names that occur nowhere else, or pandas' `0,1`.
/// `indices` holds the endpoints of `edge_count` edges, followed by the nodes of the sidecar files.
fn check_first_edge(
    schema: &Schema,
    ids: &[String],
    indices: &[u32],
    edge_count: usize,
    weights: &[f64],
    notes: &mut Vec<Message>,
) -> Result<()> {
    let (first, others) = indices.split_at(2);
    let names = [0, 1].map(|endpoint| ids[first[endpoint] as usize].as_str());
    let is_isolated = || !others.iter().any(|index| first.contains(index));
    let is_ambiguous = if names == ["0", "1"] && weights.first().is_none_or(|&weight| weight == 2.0) {
        // The edge 0–1 is the usual first row of a sorted list. pandas writes commas by default.
        let is_sorted = indices[..2 * edge_count].iter().step_by(2).is_sorted();
        let has_one_integer_weight =
            weights.len() > 1 && weights[1..].iter().all(|weight| weight.fract() != 0.0);
        let has_named_nodes = ids.iter().filter(|id| is_formatted_number(id)).count() == 2 && ids.len() > 2;
        let is_csv = schema.delimiter == Some(b',');
        if is_csv || (schema.delimiter != Some(b' ') && !is_sorted) {
            notes.push(message!("read the first row as the edge 0–1; if it holds column names, pass {option}"; option = Parameter::Header));
        }
        (has_named_nodes && is_isolated())
            || (is_csv && (!is_sorted || has_one_integer_weight || !others.contains(&first[1])))
    } else {
        weights.is_empty() && !names.into_iter().any(is_formatted_number) && is_isolated()
    };
    ensure!(
        !is_ambiguous,
        Input,
        "the first row, {}, could be an edge or the column names; pass {data} or {header}",
        format_list(&names);
        data = Parameter::NoHeader, header = Parameter::Header
    );
    Ok(())
}
