//! Output paths: aliases, links, permissions and failures.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::{TestDirectory, assert_exits};

const POINTS: &str = "x,label\n0,a\n1,\n2,\n3,b\n";

fn create_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    fs::hard_link(directory.write_file("in.csv", POINTS), directory.get_path("hard.csv")).unwrap();
    fs::create_dir(directory.get_path("sub")).unwrap();
    for (target, link) in
        [("in.csv", "soft.csv"), (".", "here"), ("s.csv", "dangling.csv"), ("s.csv", "s.svg")]
    {
        symlink(target, directory.get_path(link)).unwrap();
    }
    directory
}

#[test]
fn output_that_aliases_an_input_is_rejected() {
    let directory = create_directory();
    for input in ["predict in.csv", "predict -", "predict /dev/stdin", "predict absent.csv --labels -"] {
        for output in ["in.csv", "hard.csv", "soft.csv", "here/in.csv", "sub/../in.csv"] {
            let stdin = File::open(directory.get_path("in.csv")).unwrap();
            let mut command = directory.create_command(&format!("{input} -o {output}"));
            assert_exits(command.stdin(stdin), 2, "is an input");
        }
    }
    assert_eq!(fs::read_to_string(directory.get_path("in.csv")).unwrap(), POINTS);
}

#[test]
fn outputs_that_resolve_to_one_file_are_rejected() {
    let directory = create_directory();
    for arguments in [
        "predict in.csv -o s.csv --scores s.csv",
        "predict in.csv -o s.csv --scores sub/../s.csv",
        "predict in.csv -o s.csv --scores here/s.csv",
        "predict in.csv -o dangling.csv --scores s.csv",
        "predict in.csv --scores s.csv --plot s.svg",
        "sample -n 10 -o in.csv --labels-out hard.csv",
    ] {
        assert_exits(&mut directory.create_command(arguments), 2, "same file");
    }
    assert!(!directory.get_path("s.csv").exists());
    let stdout = File::create(directory.get_path("s.csv")).unwrap();
    assert_exits(directory.create_command("predict in.csv -o s.csv").stdout(stdout), 2, "same file");
}

#[test]
fn dangling_symbolic_link_is_followed() {
    let directory = create_directory();
    directory.run_command("predict in.csv -o dangling.csv --scores sub/s.csv");
    assert!(
        directory.get_path("dangling.csv").is_symlink()
            && directory.read_file("s.csv").starts_with("prediction,")
    );
}

#[test]
fn invalid_path_is_rejected_before_reading() {
    let directory = create_directory();
    for (output, code, expected) in
        [("no/out.csv", 1, "its directory"), ("sub", 1, "is a directory"), ("out.doc", 2, ".parquet")]
    {
        assert_exits(
            &mut directory.create_command(&format!("predict absent.csv -o {output}")),
            code,
            expected,
        );
    }
}

#[test]
fn permissions_and_links_are_preserved() {
    let directory = TestDirectory::new();
    let get_mode = |name| fs::metadata(directory.get_path(name)).unwrap().permissions().mode() & 0o777;
    directory.write_file("reference", "");
    fs::set_permissions(directory.write_file("private", "old"), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("private", directory.get_path("link.csv")).unwrap();
    directory.run_command("sample -n 5 -o new.csv --labels-out link.csv");
    assert_eq!((get_mode("new.csv"), get_mode("private")), (get_mode("reference"), 0o600));
    assert!(
        directory.get_path("link.csv").is_symlink() && directory.read_file("private").starts_with("label\n")
    );
}

#[test]
fn formulas_are_escaped_and_numbers_are_not() {
    let directory = TestDirectory::new();
    let cells = ["=1+1", "@x", "+a", "-inf", "-1", "+2.5", "''=x", "<b>&\"é", "a"];
    let rows =
        String::from_iter(cells.iter().enumerate().map(|(row, cell)| format!("{cell},{row},{}\n", row % 2)));
    directory.write_file("in.csv", format!("=h,x,label\n{rows}"));
    directory.run_command("predict in.csv -o out.csv");
    let output = directory.read_file("out.csv");
    let actual = Vec::from_iter(output.lines().map(|line| line.split(',').next().unwrap())).join(" ");
    assert_eq!(actual, "'=h '=1+1 '@x '+a '-inf -1 +2.5 ''=x \"<b>&\"\"é\" a");
}
