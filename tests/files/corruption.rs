//! Corrupt input yields an error or a different table, never a panic.

use std::fs;

use graphband::io::{Wanted, read_graph, read_points};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::{
    TestDirectory, assert_fails, create_options, create_seeded_config, encode_npy, list_fixtures, read_bytes,
};

/// Whether `bytes` are accepted, as points or as a graph. An error must name the file.
fn is_accepted(bytes: &[u8], as_graph: bool) -> bool {
    let (directory, options) = (TestDirectory::new(), create_options(Wanted::SomeClasses));
    let path = directory.write_file("damaged", bytes);
    let error = if as_graph { read_graph(path, &options).err() } else { read_points(path, &options).err() };
    error.inspect(|error| assert!(error.to_string().contains("damaged:"), "{error}")).is_none()
}

#[test]
fn truncated_binary_file_is_rejected() {
    for path in list_fixtures("") {
        if matches!(
            path.extension().unwrap().to_str(),
            Some("npy" | "npz" | "parquet" | "gz" | "bz2" | "xz" | "zst" | "xlsx" | "feather")
        ) {
            let (bytes, as_graph) = (fs::read(&path).unwrap(), path.extension().unwrap() == "npz");
            for length in [11, bytes.len() / 2, bytes.len() - 1] {
                assert!(!is_accepted(&bytes[..length], as_graph), "{path:?} truncated to {length}");
            }
        }
    }
}

#[test]
fn npy_header_is_validated() {
    let array = |dtype: &str, shape: &str| encode_npy(dtype, shape, &[0; 16]);
    assert_eq!(read_bytes(array("'<f8'", "(1, 2)")).unwrap().0.coordinates(), [0.0, 0.0]);
    assert_fails(read_bytes(array("'<f8'", "(1000000000000, 2)")), &["ends before"]);
    assert_fails(read_bytes(array("'<f8'", "(4611686018427387904, 4)")), &["overflows"]);
    assert_fails(read_bytes(array("'<f8'", "(1, 1, 2)")), &["reshape"]);
    assert_fails(read_bytes(array("'<f8'", "(1,)")), &["more data"]);
    assert_fails(read_bytes(array("'|O'", "(2,)")), &["object arrays"]);
    assert_fails(read_bytes(array(&"[".repeat(3000), "(2,)")), &["dtype"]);
    assert_fails(read_bytes(b"\x93NUMPY\x02\0\xff\xff\xff\xff{}"), &["header"]);
}

proptest! {
    #![proptest_config(create_seeded_config(3000))]

    #[test]
    fn mutated_fixture_does_not_panic(path in select(list_fixtures("")), changes in vec((any::<Index>(), any::<u8>()), 1..4)) {
        let mut bytes = fs::read(&path).unwrap();
        changes.into_iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = byte);
        is_accepted(&bytes, path.file_name().unwrap().to_str().unwrap().starts_with("graph"));
    }

    #[test]
    fn random_text_does_not_panic(text in "([01,;\t \"#\\\\\n\ré.-]|label|NA|x|\n|,){0,24}", as_graph: bool) {
        is_accepted(text.as_bytes(), as_graph);
    }
}
