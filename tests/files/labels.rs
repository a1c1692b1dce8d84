//! Class names, missing labels and label files.

use graphband::Result;
use graphband::io::{ReadOptions, Wanted};

use crate::{
    TestDirectory, assert_fails, assert_has_note, create_options, encode_npy, get_classes, read_bytes,
    read_with_options,
};

fn create_table(cells: &str) -> String {
    format!(
        "x,label\n{}",
        cells.split(' ').map(|cell| format!("1.5,{}\n", cell.replace('_', ""))).collect::<String>()
    )
}

/// Maps space-separated label cells to their classes. `_` is a blank.
fn parse_labels(cells: &str, label_type: Wanted, unlabeled: Option<&str>) -> Result<String> {
    let (_, annotations) = read_with_options(
        create_table(cells),
        &ReadOptions { unlabeled: unlabeled.map(Into::into), ..create_options(label_type) },
    )?;
    Ok(get_classes(&annotations)
        .iter()
        .map(|&class| if class.is_empty() { "_" } else { class })
        .collect::<Vec<_>>()
        .join(" "))
}

#[test]
fn class_names_keep_their_spelling() {
    for (cells, expected) in [
        ("cat _ dog", "cat _ dog"),
        ("1.0 _ 1 2.0 1.000000000000000000e+00 10", "1 _ 1 2 1 10"),
        ("-1 +1 _ 007 0.50", "-1 +1 _ 007 0.5"),
        ("1 NA NaN null ? 2", "1 _ _ _ _ 2"),
        ("TRUE NA FALSE", "TRUE _ FALSE"),
        ("NA NG NE", "NA NG NE"),
        ("9007199254740993 9007199254740992", "9007199254740993 9007199254740992"),
        ("'=1+1 'tis label", "=1+1 'tis label"),
    ] {
        assert_eq!(parse_labels(cells, Wanted::Classes, None).unwrap(), expected);
    }
}

#[test]
fn marker_is_detected_only_without_blank_labels() {
    for (cells, unlabeled, expected) in [
        ("NA NG NE", None, "_ NG NE"),
        ("NA NG _", None, "NA NG _"),
        ("-1.0 0 1", None, "_ 0 1"),
        ("-1 1 NA", None, "-1 1 _"),
        ("-1 oak ?", None, "-1 oak _"),
        ("-1 1", Some(""), "-1 1"),
        ("NA NG ?", Some("?"), "NA NG _"),
        ("0.0 1 -1", Some("0"), "_ 1 -1"),
    ] {
        assert_eq!(parse_labels(cells, Wanted::SomeClasses, unlabeled).unwrap(), expected);
    }
    assert_fails(parse_labels("NA NG ?", Wanted::SomeClasses, None), &["`unlabeled`"]);
    let (_, annotations) =
        read_with_options(create_table("-1 0 1"), &create_options(Wanted::SomeClasses)).unwrap();
    assert!(annotations.notes[0].to_string().contains("\"-1\" marks the unlabelled"));
}

#[test]
fn real_labels_are_numbers_or_missing() {
    let options = ReadOptions { unlabeled: Some("-999".into()), ..create_options(Wanted::Values) };
    let values = read_with_options(create_table("2.5 _ NA -999.0 -1"), &options).unwrap().1.values.unwrap();
    assert_eq!(format!("{values:?}"), "[2.5, NaN, NaN, NaN, -1.0]");
    assert_fails(read_with_options(create_table("2.5 tall 1"), &options), &["row 1", "tall"]);
}

fn read_label_file(labels: &str) -> Result<Vec<String>> {
    let directory = TestDirectory::new();
    let options = ReadOptions {
        labels: Some(directory.write_file("y.txt", labels)),
        ..create_options(Wanted::Classes)
    };
    let (_, annotations) = read_with_options("id,x\n7,0.5\n8,1.5\n9,2.5\n", &options)?;
    Ok(get_classes(&annotations).into_iter().map(String::from).collect())
}

#[test]
fn label_file_has_one_label_per_line_including_blank_lines() {
    for (text, expected) in [
        ("a\n\nb\n", ["a", "", "b"]),
        ("\n\n1\n", ["", "", "1"]),
        ("a\nb\na\n\n\n", ["a", "b", "a"]),
        ("label\n\n1\n2\n", ["", "1", "2"]),
        ("species\r\na\r\n\"\"\r\na\r\n\r\n", ["a", "", "a"]),
        ("0\n1.0\n\"\"\n2.0\n", ["1", "", "2"]),
        (",0\n0,a\n1,\n2,b\n", ["a", "", "b"]),
        ("\"x\"\n\"1\" \"a\"\n\"2\" \"b\"\n\"3\" \"a\"\n", ["a", "b", "a"]),
        ("class 1\nclass 2\nclass 1\n", ["class 1", "class 2", "class 1"]),
        ("id,label\n9,a\n7,b\n", ["b", "", "a"]),
    ] {
        assert_eq!(
            read_label_file(text).unwrap_or_else(|error| panic!("{text:?}: {error}")),
            expected,
            "{text:?}"
        );
    }
    assert_fails(read_label_file("0\n1\n"), &["y.txt", "2 labels for 3 points"]);
    assert_fails(read_label_file("0\n1\n0\n1\n"), &["4 labels for 3 points"]);
    assert_fails(read_label_file("label\na\nb\n"), &["2 labels for 3 points"]);
    assert_fails(read_label_file("id,label\n9,a\n5,b\n"), &["row 1", "\"5\""]);
    assert_fails(read_label_file("p,q\n1,2\n3,4\n5,6\n"), &["`label_column`"]);
}

#[test]
fn signals_come_from_columns_and_files() {
    let directory = TestDirectory::new();
    let file = |name, text| directory.write_file(name, text).display().to_string();
    let signals = ["t".into(), file("pair.txt", "1 2\n3 4\n"), file("gap.csv", "s\n\n1\n")];
    let read_signals = |signals: &[String]| {
        read_with_options("x,t\n1,8\n2,9\n", &ReadOptions { signals: signals.into(), ..Default::default() })
    };
    let actual = read_signals(&signals[..2]).unwrap().1.signals;
    assert_eq!(actual.names, ["t", "pair0", "pair1"]);
    assert_eq!(actual.columns, [[8.0, 9.0], [1.0, 3.0], [2.0, 4.0]]);
    assert_fails(read_signals(&signals[2..]), &["gap.csv", "row 0", "blank"]);
}

#[test]
fn distinct_spellings_of_one_number_get_a_note() {
    let (_, annotations) = read_bytes(create_table("3.1 3.10 3.2")).unwrap();
    assert_eq!(get_classes(&annotations), ["3.1", "3.1", "3.2"]);
    assert_has_note(&annotations, "\"3.1\" and \"3.10\"");
    assert!(read_bytes(create_table("3 3.0 3.5")).unwrap().1.notes.is_empty());
}

#[test]
fn integer_labels_of_any_size_are_exact() {
    let wide = "1152921504606846977 1152921504606846978 10000000000000000000000000000000000000001 10000000000000000000000000000000000000002";
    assert_eq!(parse_labels(wide, Wanted::Classes, None).unwrap(), wide);
    let actual = parse_labels(
        "1152921504606846977 1.152921504606846978e+18",
        Wanted::Classes,
        Some("1152921504606846977"),
    );
    assert_eq!(actual.unwrap(), "_ 1152921504606846978");
    for (dtype, first) in [("'<i8'", 1u64 << 60), ("'<u8'", 1 << 63)] {
        let values = [first + 1, first + 2, first + 1];
        let directory = TestDirectory::new();
        let labels = Some(
            directory
                .write_file("y.npy", encode_npy(dtype, "(3,)", values.map(u64::to_le_bytes).as_flattened())),
        );
        let (_, annotations) =
            read_with_options("x\n0\n1\n2\n", &ReadOptions { labels, ..create_options(Wanted::Classes) })
                .unwrap();
        assert_eq!(get_classes(&annotations), values.map(|value| value.to_string()));
    }
}

#[test]
fn unicode_forms_merge_and_similar_names_get_a_note() {
    let (_, annotations) = read_bytes("x,label\n0,caf\u{e9}\n1,cafe\u{301}\n").unwrap();
    assert_eq!((get_classes(&annotations), annotations.notes.len()), (vec!["café"; 2], 0));
    for other in ["Oak", "oak.", "ｏａｋ"] {
        let (_, annotations) = read_bytes(format!("x,label\n0,oak\n1,{other}\n")).unwrap();
        assert_eq!(get_classes(&annotations), ["oak", other]);
        assert!(
            annotations.notes[0].to_string().contains("two classes")
                && annotations.notes[0].to_string().contains(other)
        );
    }
}
