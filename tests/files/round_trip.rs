//! Every output format is read back with the values that were written.

use std::collections::BTreeMap;

use graphband::io::{ReadOptions, Wanted, read_graph, read_points};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{TestDirectory, create_options, create_seeded_config, get_classes};

const TEXT_PATTERN: &str = "[a-c=+@'\"#é<,;|-][a-c0-9 \t\n\"',;|\\\\]{0,6}[a-c\"'\\\\]";

/// Integers of any size, column names, and text with delimiters, quotes and comment characters.
const ID_PATTERN: &str =
    "[0-9]{1,2}|-?[1-9][0-9]{8,20}|source|to|NA|[1-9],[0-9]|[a#%=@é\"{;]([ab1 \t\n\",;|{}]{0,4}[ab\";}])?";

fn quote_cell(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

proptest! {
    #![proptest_config(create_seeded_config(40))]

    #[test]
    fn class_names_round_trip(names in vec(TEXT_PATTERN, 2..10)) {
        let directory = TestDirectory::new();
        let rows = names.iter().enumerate().map(|(row, name)| format!("{row},{}\n", quote_cell(name)));
        let input = directory.write_file("in.csv", format!("x,label\n{}", String::from_iter(rows)));
        let (_, expected) = read_points(&input, &create_options(Wanted::Classes))?;
        for extension in ["csv", "tsv", "csv.gz", "parquet", "npy"] {
            directory.run_command(&format!("predict in.csv -o out.{extension}"));
            let labels = Some(directory.get_path(&format!("out.{extension}")));
            let label_column = Some(if extension == "npy" { "0" } else { "prediction" }.into());
            let (_, actual) = read_points(&input, &ReadOptions { labels, label_column, ..create_options(Wanted::Classes) })?;
            prop_assert_eq!(get_classes(&actual), get_classes(&expected));
        }
    }

    #[test]
fn node_ids_round_trip(ids in btree_set(ID_PATTERN, 2..8), pairs in vec((any::<Index>(), any::<Index>(), -9..9), 1..20)) {
        let directory = TestDirectory::new();
        let ids = Vec::from_iter(ids);
        let mut expected = BTreeMap::new();
        for (source, offset, exponent) in pairs {
            let source = source.index(ids.len());
            let target = (source + 1 + offset.index(ids.len() - 1)) % ids.len();
            expected.insert((ids[source.min(target)].clone(), ids[source.max(target)].clone()), 2f64.powi(exponent));
        }
        let rows = expected.iter().map(|((source, target), weight)| format!("{},{},{weight}\n", quote_cell(source), quote_cell(target)));
        directory.write_file("in.csv", format!("source,target,weight\n{}", String::from_iter(rows)));
        for name in ["out.tsv", "out.tsv.gz", "out.parquet"] {
            directory.run_command(&format!("graph --graph in.csv -o {name}"));
            let (matrix, annotations) = read_graph(directory.get_path(name), &create_options(Wanted::Nothing))?;
            let get_id = |node: u32| annotations.passthrough[0].1.get(node as usize).to_owned();
            let entries = matrix.iter().map(|(&weight, (row, column))| ((get_id(row), get_id(column)), weight));
            prop_assert_eq!(&BTreeMap::from_iter(entries.filter(|((source, target), _)| source < target)), &expected, "{}", name);
        }
    }

    #[test]
    fn graphs_round_trip(edges in btree_map((0..6usize, 6..12usize), -20..20, 1..30)) {
        let directory = TestDirectory::new();
        // Powers of two are exact in the engine's f32 weights.
        let edges = edges.iter().map(|(&(row, column), &exponent)| (row, column, 2f64.powi(exponent)));
        let lines = String::from_iter(edges.clone().map(|(row, column, weight)| format!("{} {} {weight}\n", column + 1, row + 1)));
        directory.write_file("in.mtx", format!("%%MatrixMarket matrix coordinate real symmetric\n12 12 {}\n{lines}", edges.len()));
        let expected = BTreeMap::from_iter(edges.flat_map(|(row, column, weight)| [((row, column), weight), ((column, row), weight)]));
        // An edge list has isolated nodes only through the label file.
        let options = ReadOptions { labels: Some(directory.write_file("y", "1\n".repeat(12))), ..create_options(Wanted::Classes) };
        for name in ["out.npz", "out.mtx", "out.tsv", "out.tsv.gz", "out.parquet"] {
            directory.run_command(&format!("graph --graph in.mtx -o {name}"));
            let (matrix, _) = read_graph(directory.get_path(name), &options)?;
            let actual = BTreeMap::from_iter(matrix.iter().map(|(&weight, (row, column))| ((row as usize, column as usize), weight)));
            prop_assert_eq!((matrix.rows(), &actual), (12, &expected));
        }
    }
}

#[test]
fn table_of_many_chunks_has_the_same_values_in_every_format() {
    let directory = TestDirectory::new();
    let tables = ["a.npy", "a.csv", "a.tsv.gz", "a.parquet"].map(|name| {
        directory.run_command(&format!("sample -n 6e5 -o {name}"));
        read_points(directory.get_path(name), &ReadOptions::default()).unwrap().0
    });
    assert_eq!(tables[0].len(), 600_000);
    assert!(tables.iter().all(|points| points.coordinates() == tables[0].coordinates()));
}

#[test]
fn metis_and_standard_output_hold_the_same_graph() {
    let directory = TestDirectory::new();
    directory
        .write_file("in.mtx", "%%MatrixMarket matrix coordinate real symmetric\n4 4 2\n2 1 2\n4 2 0.5\n");
    directory.run_command("graph --graph in.mtx -o out.metis");
    assert_eq!(
        directory.read_file("out.metis").split_once('\n').unwrap().1,
        "4 2 001\n2 10000\n1 10000 4 2500\n\n2 2500\n"
    );
    let output = directory.create_command("graph --graph in.mtx -o -").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "0\t1\t2.0\n1\t3\t0.5\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("1 isolated node"));
}
