//! The layouts of delimited text.

use graphband::io::{Dialect, ReadOptions, Wanted};
use graphband::limits;
use proptest::collection::vec;
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use crate::{
    TestDirectory, assert_exits, assert_fails, assert_has_note, create_options, create_seeded_config,
    get_classes, read_bytes, read_with_options,
};

fn create_dialect_options(dialect: Dialect) -> ReadOptions {
    ReadOptions { dialect, ..create_options(Wanted::Classes) }
}

#[test]
fn equivalent_layouts_give_equal_tables() {
    for text in [
        "x,y,label\n1.5,-2,a\n3,4.25,b\n",
        "x,y,label\r1.5,-2,a\r3,4.25,b",
        "\u{feff}x,y,Label\r\n1.5,-2,a\r\n\r\n,,\r\n3,4.25,b\r\n,,\r\n",
        "x;y;label\n1,5;-2;a\n3;4,25;b\n",
        "sep=;\nx;y;label\n1.5;-2;a\n3;4.25;b\n",
        "x|y|label\n1.5|−2|a\n3|4.25e0|b\n",
        "x,y,label\n\"1,5\",-2,a\n3,\"4,25\",b\n",
        " x , y , label \n 1.5 , -2 , \"a\" \n3,\u{a0}4.25,b\n",
        "Trees,,\nMeasured:,2024-05-01,\n,,\nx,y,label\n1.5,-2,a\n3,4.25,b\n",
        "Trees, by plot\n\nx,y,label\n1.5,-2,a\n3,4.25,b\n",
        ",,,\n,x,y,label\n,1.5,-2,a\n,3,4.25,b\n",
        "x,y,label\n1.5,-2,a,\n3,4.25,b,\n",
        "x,y,label,,\n1.5,-2,a,,\n3,4.25,b,,\n",
        ",x,y,label\n0,1.5,-2,a\n1,3,4.25,b\n",
        ",,x,y,label\n0,0,1.5,-2,a\n0,1,3,4.25,b\n",
        "Unnamed: 0,ID,x,y,label\n0,7,1.5,-2,a\n1,9,3,4.25,b\n",
        "\"x\" \"y\" \"label\"\n\"1\" 1.5 -2 \"a\"\n\"2\" 3 4.25 \"b\"\n",
        "# made by hand\n# x y label\n  1.5   -2 a\n# 9 9 c\n3\t4.25 b\n",
        "name\tx\ty\tlabel\nRoute 66\t1.5\t-2\ta\n\"Big\" 5\" disk\t3\t4.25\tb\n",
        "note,x,y,label\n\"two\nlines, \"\"quoted\"\"\",1.5,-2,a\n#ff0000,3,4.25,b\n",
        "0,1,label\n1.5,-2,a\n3,4.25,b\n",
        "x,y,label\n1.5,-2,a;\n3,4.25,b;\n",
    ] {
        let (points, annotations) = read_bytes(text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!((points.coordinates(), points.dim()), (&[1.5, -2.0, 3.0, 4.25][..], 2), "{text:?}");
        assert_eq!(get_classes(&annotations), ["a", "b"], "{text:?}");
    }
}

#[test]
fn numeric_first_row_is_data_unless_it_is_a_pandas_header() {
    for (text, expected) in [
        ("0\n1\n100\n", &[0.0, 1.0, 100.0][..]),
        ("0\n0.5\n1.0\n", &[0.5, 1.0]),
        ("0 0\n1 1\n", &[0.0, 0.0, 1.0, 1.0]),
        ("0,1\n0.5,1.0\n", &[0.5, 1.0]),
        (",0,1\n0,5,6\n1,7,8\n", &[5.0, 6.0, 7.0, 8.0]),
        ("0,1,2,3\n5,6,7,8\n", &[5.0, 6.0, 7.0, 8.0]),
        ("1.5,2,oak\n3,4,elm\n", &[1.5, 2.0, 3.0, 4.0]),
        ("7.5\n", &[7.5]),
    ] {
        assert_eq!(read_bytes(text).unwrap().0.coordinates(), expected, "{text:?}");
    }
}

#[test]
fn ambiguous_layout_error_names_the_resolving_parameter() {
    let (names, grouped, short) = ("0,1\n5,6\n", "x\ty\n1,234\t5\n2,500\t6\n", "x\n1,5\n2,25\n");
    assert_fails(read_bytes(names), &["`no_header`", "`header`"]);
    assert_fails(read_bytes(grouped), &["row 0", "1,234", "`decimal`"]);
    assert_fails(read_bytes(short), &["`delimiter`"]);
    assert_fails(read_bytes(b"x,label\n1,caf\xe9\n"), &["line 2", "encoding="]);
    let read_with_dialect =
        |text: &[u8], dialect| read_with_options(text, &create_dialect_options(dialect)).unwrap();
    let default = Dialect::default;
    assert_eq!(read_with_dialect(names.as_bytes(), Dialect { header: Some(false), ..default() }).0.len(), 2);
    assert_eq!(read_with_dialect(names.as_bytes(), Dialect { header: Some(true), ..default() }).0.len(), 1);
    assert_eq!(
        read_with_dialect(grouped.as_bytes(), Dialect { decimal_comma: Some(true), ..default() }).0.row(1),
        [2.5, 6.0]
    );
    assert_eq!(
        read_with_dialect(short.as_bytes(), Dialect { delimiter: Some(b';'), ..default() }).0.coordinates(),
        [1.5, 2.25]
    );
    let western = Dialect { encoding: Some("windows-1252".into()), ..default() };
    assert_eq!(get_classes(&read_with_dialect(b"x,label\n1,caf\xe9\n", western).1), ["café"]);
}

#[test]
fn invalid_cell_or_row_is_located() {
    for (text, substrings) in [
        ("x,y\n1,2\n3,oops\n5,6\n", &["points.csv", "row 1 (line 3)", "column \"y\"", "oops"][..]),
        ("x,y\n1,NaN\n3,4\n", &["row 0", "\"y\"", "NaN"]),
        ("x,y\nNA,NA\n3,4\n5,6\n", &["row 0", "\"x\""]),
        ("x,y\n1,2\n-inf,4\n", &["row 1", "\"x\""]),
        ("x,y\n1,2\n3,\n5,6\n", &["row 1", "blank"]),
        ("x,y\n1,2\n#N/A,4\n5,6\n", &["row 1", "#N/A"]),
        ("1.5,oops\n3,4\n5,6\n", &["row 0", "oops"]),
        ("x,y\n1,$5\n2,$6\n", &["row 0", "units"]),
        ("x,y\n1,2\n3\n5,6\n", &["row 1", "1 cell(s), expected 2"]),
        ("x,y\n1,2,3\n3,4\n5,6\n", &["row 0", "3 cell(s)"]),
        ("x,y,label\n1,2\n3,4\n", &["row 0", "expected 3"]),
        ("1.5\n3,4\n5,6\n", &["row 0"]),
        ("x,label\n1,a\n2,\"b\n", &["row 1", "quote"]),
        ("name\noak\n", &["`columns`"]),
        ("x,y\n", &["points.csv"]),
        ("", &["no rows"]),
        ("\"x,y\n1,2\n3,4\n", &["line 1", "unclosed quote"]),
        ("x\t\"y\n1\t2\n3\t4\n", &["line 1", "unclosed quote"]),
        ("1,\"a\n2,b\n", &["line 1", "unclosed quote"]),
    ] {
        assert_fails(read_bytes(text), substrings);
    }
}

#[test]
fn column_type_is_verified_on_all_rows() {
    let text = format!("x,y\n{}{}", "1,\n".repeat(2000), "1,2\n".repeat(3000));
    assert_fails(read_bytes(text), &["row 0", "column \"y\""]);
}

#[test]
fn rows_and_lines_are_counted_across_blocks() {
    let rows: String = (0..100_000).map(|row| format!("{row},\"a\r\nb,{}\"\r\n", row % 7)).collect();
    let (points, annotations) = read_bytes(format!("x,label\r\n{rows}")).unwrap();
    assert!(points.coordinates().iter().copied().eq((0..100_000).map(f64::from)));
    assert!(
        get_classes(&annotations)
            .iter()
            .enumerate()
            .all(|(row, class)| *class == format!("a\r\nb,{}", row % 7))
    );
    assert_fails(read_bytes(format!("x,label\r\n{rows}oops,a\r\n")), &["row 100000 (line 200002)"]);
}

#[test]
fn columns_are_selected_by_name_or_position() {
    let text = "id,name,a,b,heat,kind\n7,oak,1,2,3,4\n9,elm,5,6,7,8\n";
    let list = |names: &[&str]| names.iter().map(ToString::to_string).collect();
    let base = ReadOptions {
        label_column: Some("-1".into()),
        signals: list(&["heat"]),
        ..create_options(Wanted::Classes)
    };
    let (points, annotations) = read_with_options(text, &base).unwrap();
    assert_eq!((points.row(1), get_classes(&annotations)), (&[5.0, 6.0][..], vec!["4", "8"]));
    assert_eq!(annotations.signals.columns, [[3.0, 7.0]]);
    let passthrough: Vec<_> =
        annotations.passthrough.iter().map(|(name, strings)| (name.as_str(), strings.get(1))).collect();
    assert_eq!(passthrough, [("id", "9"), ("name", "elm")]);
    assert_eq!(
        read_with_options(text, &ReadOptions { columns: list(&["B", "2"]), ..base.clone() })
            .unwrap()
            .0
            .row(0),
        [2.0, 1.0]
    );
    assert_eq!(
        read_with_options(text, &ReadOptions { ignore: list(&["a"]), ..base.clone() }).unwrap().1.features,
        ["b"]
    );
    assert_fails(
        read_with_options(text, &ReadOptions { ignore: list(&["z"]), ..base }),
        &["\"z\"", "\"heat\""],
    );
}

#[test]
fn input_above_a_limit_is_rejected() {
    assert_fails(read_bytes("1,".repeat(limits::MAX_LINE_BYTES)), &["line 1", "limit"]);
    assert_fails(read_bytes("7,".repeat(limits::MAX_DIMENSIONS) + "7\n"), &["100000"]);
    let classes: String = (0..=limits::MAX_CLASSES).map(|row| format!("1,{row}\n")).collect();
    assert_fails(read_bytes(format!("x,label\n{classes}")), &["classes", "limit"]);
}

#[test]
fn totals_row_and_header_without_rows_are_rejected() {
    let rows: String = (1..=9).map(|x| format!("p{x},{x}.5,2\n")).collect();
    assert_fails(read_bytes(format!("name,x,y\n{rows}Total,49.5,18\n")), &["row 9", "totals"]);
    assert_eq!(read_bytes(format!("name,x,y\n{rows}p10,49.5,2\n")).unwrap().0.len(), 10);
    assert_fails(read_bytes("x,y,label\n"), &["no rows below the header"]);
}

#[test]
fn last_row_that_equals_the_sum_can_be_a_point() {
    let (points, annotations) = read_bytes("1\n2\n3\n5\n8\n13\n21\n53\n").unwrap();
    assert_eq!(points.len(), 8);
    assert_has_note(&annotations, "totals");
    let text = format!("x,y\n{}8,16\n", "1,2\n".repeat(8));
    assert_fails(read_bytes(&text), &["`keep_totals`"]);
    assert_eq!(
        read_with_options(&text, &ReadOptions { keep_totals: true, ..Default::default() }).unwrap().0.len(),
        9
    );
}

#[test]
fn skipped_lines_and_columns_are_reported_or_copied() {
    assert_has_note(&read_bytes("name,x\na,1\n# 5 bus,2\nb,3\n").unwrap().1, "1 comment line");
    let options = ReadOptions { ignore: vec!["key".into()], ..create_options(Wanted::Classes) };
    let (_, annotations) = read_with_options("key,x\n1152921504606846977,1\n", &options).unwrap();
    assert_eq!(
        (&*annotations.passthrough[0].0, annotations.passthrough[0].1.get(0)),
        ("key", "1152921504606846977")
    );
}

#[test]
fn missing_features_are_imputed_for_learning() {
    let directory = TestDirectory::new();
    let read = |text: &str| {
        graphband::io::read_features(directory.write_file("in.csv", text), &ReadOptions::default())
    };
    let (features, _) = read("x,y\n1,NA\n,4\n3,6\n5,8\n").unwrap();
    assert_eq!(features.numbers().unwrap().coordinates(), [1.0, 6.0, 3.0, 4.0, 3.0, 6.0, 5.0, 8.0]);
    assert_eq!(features.count_missing(), [1, 1]);
    let (features, _) = read("x,y\n1,\n2,\n3,6\n5,?\n").unwrap();
    assert_eq!(features.count_missing(), [0, 3]);
    let notes = format!("x,note\n1,seen\n2,seen\n3,unsure\n{}", "4,\n5,\n".repeat(20));
    assert!(read(&notes).unwrap().0.categorical_names().is_empty());
    let with_totals = format!("x,y,year\n{}NA,1,2020\n24,33,\n", "3,4,2020\n".repeat(8));
    assert_fails(read(&with_totals), &["totals"]);
    assert_fails(read("x\n1\noops\n3\n"), &["oops"]);
}

#[test]
fn lines_of_a_quoted_cell_do_not_determine_the_delimiter() {
    let (points, annotations) = read_bytes("x\tlabel\n0.5\t\";\na\t\\\"\n").unwrap();
    assert_eq!((points.coordinates(), get_classes(&annotations)), (&[0.5][..], vec![";\na\t\\"]));
}

#[test]
fn decimals_are_rounded_as_by_the_standard_library() {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    let generate_cell = |case: u128| {
        let value = random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-6..7));
        match case % 3 {
            0 => format!("{value}"),
            1 => format!("{value:.*}", random.random_range(0..26)),
            // The 19-digit neighbours of the midpoint between two doubles.
            _ => {
                let midpoint = ((2 * random.random_range(1u128 << 52..1 << 53) + 1) * 10u128.pow(18)) >> 53;
                format!("1.{:018}", midpoint % 10u128.pow(18) + case / 3 % 2)
            }
        }
    };
    let cells: Vec<String> = (0..300_000).map(generate_cell).collect();
    let (points, _) = read_bytes(format!("x\n{}\n", cells.join("\n"))).unwrap();
    assert_eq!(points.len(), cells.len());
    for (cell, value) in cells.iter().zip(points.coordinates()) {
        assert_eq!(cell.parse().map(f64::to_bits), Ok(value.to_bits()), "{cell}");
    }
}

proptest! {
    #![proptest_config(create_seeded_config(400))]

    /// Unquoted lines use the SIMD path, and quoted ones the scalar path.
    #[test]
    fn quoting_does_not_change_the_result(
        rows in vec(("-?[0-9]{1,9}(\\.[0-9]{0,22})?(e-?[0-9])?", " ?-?[0-9]?\\.[0-9]{1,3}", "[aé7]{0,2}|'=|1\\.0|b c "), 12..60),
        invalid_cell in proptest::option::of((any::<proptest::sample::Index>(), "[019.e/:-]{0,12}|[-.x]|1-|1\\.\\.2|1e999|")),
        delimiter in "[,;\t|]",
        end in "\n|\r\n|\n\n|\n# note\n",
    ) {
        let mut rows = rows;
        if let Some((row, cell)) = invalid_cell {
            row.get_mut(&mut rows).0 = cell;
        }
        let read_quoted = |quote: &str| {
            let line = |(x, y, label): &(_, _, _)| [x, y, label].map(|cell| format!("{quote}{cell}{quote}")).join(&delimiter) + &end;
            let text = ["x", "y", "label\n"].join(&delimiter) + &rows.iter().map(line).collect::<String>();
            let strip_path = |error: graphband::Error| error.to_string().split_once("points.csv").map(|parts| parts.1.to_owned());
            read_bytes(text).map(|(points, annotations)| (points, annotations.labels)).map_err(strip_path)
        };
        prop_assert_eq!(read_quoted(""), read_quoted("\""));
    }
}

#[test]
fn learning_commands_impute_unless_the_features_are_coordinates() {
    let directory = TestDirectory::new();
    directory.write_file("in.csv", "x,y,label\n0,0,0\n1,NA,\n,1,\n8,9,\n9,9,1\n7,8,1\n");
    for command in ["predict", "select --count 1", "regress"] {
        assert_exits(
            &mut directory.create_command(&format!("{command} in.csv -o out.csv")),
            0,
            "replaced 2 missing",
        );
    }
    for options in ["--sigma 1", "--radius 1", "--metric haversine"] {
        assert_exits(
            &mut directory.create_command(&format!("predict in.csv -o out.csv {options}")),
            1,
            "not a finite number",
        );
    }
}

#[test]
fn header_of_a_table_of_categories_is_detected() {
    let directory = TestDirectory::new();
    let rows = "red,small\nblue,small\nred,large\n".repeat(4);
    for (header, names) in [("color,size\n", ["color", "size"]), ("", ["0", "1"])] {
        let path = directory.write_file("in.csv", format!("{header}{rows}"));
        let (features, _) = graphband::io::read_features(path, &ReadOptions::default()).unwrap();
        assert_eq!(
            (features.row_count(), features.categorical_names()),
            (12, names.map(String::from).to_vec())
        );
    }
}
