//! Column types and containers of the binary formats.

use std::fs;

use graphband::io::{ReadOptions, Wanted, read_points};

use crate::{
    TestDirectory, assert_exits, assert_fails, create_options, encode_npy, get_classes, list_fixtures,
    read_bytes,
};

#[test]
fn parquet_columns_that_are_not_features_are_copied_exactly() {
    let options = ReadOptions { ignore: vec!["key".into()], ..create_options(Wanted::Classes) };
    let (points, annotations) = read_points(&list_fixtures("types-")[0], &options).unwrap();
    assert_eq!(points.coordinates(), [0.5, 1.5]);
    assert_eq!(get_classes(&annotations), ["18446744073709551614", "18446744073709551615"]);
    let actual = Vec::from_iter(
        annotations.passthrough.iter().map(|(name, strings)| format!("{name}={}", strings.get(1))),
    );
    assert_eq!(
        actual,
        [
            "key=10000000000000000000000000000000000002",
            "nested=[[3], [4, 5]]",
            "uuid=00000000-0000-0000-0000-000000000002",
            "day=2024-05-02",
            "time=2024-05-02T00:00:00Z"
        ]
    );
}

#[test]
fn directory_of_part_files_is_one_table() {
    let directory = TestDirectory::new();
    fs::create_dir_all(directory.get_path("data/label=a%2Fb")).unwrap();
    fs::create_dir_all(directory.get_path("data/label=c")).unwrap();
    directory.write_file("data/_SUCCESS", "");
    let mut expected = Vec::new();
    for (seed, name) in
        ["label=a%2Fb/part.2.parquet", "label=a%2Fb/part.10.parquet", "label=c/part.0.parquet"]
            .iter()
            .enumerate()
    {
        directory.run_command(&format!("sample -n 2 --seed {seed} -o data/{name} --labels-out unused.csv"));
        expected.extend_from_slice(
            read_points(directory.get_path(&format!("data/{name}")), &ReadOptions::default())
                .unwrap()
                .0
                .coordinates(),
        );
    }
    let options = ReadOptions {
        label_column: Some("-1".into()),
        columns: vec!["0".into(), "1".into()],
        ..create_options(Wanted::Classes)
    };
    let (points, annotations) = read_points(directory.get_path("data"), &options).unwrap();
    assert_eq!(
        (points.coordinates(), get_classes(&annotations)),
        (&expected[..], vec!["a/b", "a/b", "a/b", "a/b", "c", "c"])
    );
    assert_exits(
        &mut directory.create_command("predict data -o data/label=c/part.0.parquet"),
        2,
        "is an input",
    );
    fs::copy(&list_fixtures("types-")[0], directory.get_path("data/label=c/part.1.parquet")).unwrap();
    assert_fails(read_points(directory.get_path("data"), &options), &["part.1.parquet", "differ"]);
}

#[test]
fn python_2_array_is_read() {
    assert_eq!(read_bytes(encode_npy("'|u1'", "(2L, 1L)", &[3, 4])).unwrap().0.coordinates(), [3.0, 4.0]);
}

#[test]
fn array_of_many_tasks_keeps_its_order() {
    let values = Vec::from_iter((0..2_500_000).map(|index| index as f32));
    let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes()));
    let (points, _) = read_bytes(encode_npy("'>f4'", "(1250000, 2)", &bytes)).unwrap();
    assert!(points.coordinates().iter().copied().eq(values.into_iter().map(f64::from)));
}

#[test]
fn unsupported_format_is_named() {
    for (bytes, expected) in [
        (&b"\x89HDF\r\n"[..], "HDF5"),
        (b"\x80\x04\x95", "pickle"),
        (b"<?xml version", "GraphML"),
        (b"{\"x\": 1}", "JSON"),
        (b"ab\0c", "binary"),
    ] {
        assert_fails(read_bytes(bytes), &[expected]);
    }
}

#[test]
fn footer_with_dremio_extension_is_read() {
    let mut bytes = fs::read(&list_fixtures("dremio-")[0]).unwrap();
    // Append field 15, a list of one struct {1: 0}, to the column's page encoding statistics (field 13).
    let statistics = [0x19, 0x1c, 0x15, 0x00, 0x15, 0x00, 0x15, 0x02, 0x00];
    let end =
        bytes.windows(statistics.len()).position(|window| window == statistics).unwrap() + statistics.len();
    let extension = [0x29, 0x1c, 0x1c, 0x15, 0x00, 0x00, 0x00];
    let length_offset = bytes.len() - 8;
    let length = u32::from_le_bytes(bytes[length_offset..][..4].try_into().unwrap()) + extension.len() as u32;
    bytes[length_offset..][..4].copy_from_slice(&length.to_le_bytes());
    bytes.splice(end..end, extension);
    assert_eq!(read_bytes(bytes).unwrap().0.coordinates(), [0.5, 1.5]);
}
