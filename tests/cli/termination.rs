//! A full disk, a missing directory, Ctrl-C, a closed pipe and a lack of memory each end cleanly.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use crate::{GRAPHBAND, TestDirectory, assert_failure};

fn run_with_limit(directory: &TestDirectory, limit: &str, arguments: &str) -> Output {
    let script = format!("ulimit {limit}; exec \"$0\" {arguments} --quiet --threads 2");
    Command::new("sh").args(["-c", &script, GRAPHBAND]).current_dir(directory.join("")).output().unwrap()
}

#[test]
fn failed_write_preserves_existing_file() {
    let directory = TestDirectory::with_sample(5000);
    let graph = "graph points.csv";
    let filter = "filter points.csv --signal label --heat 1";
    for (command, extensions) in [(graph, ["npz", "mtx", "tsv"]), (filter, ["csv", "npy", "parquet"])] {
        for name in extensions.map(|extension| format!("out.{extension}")) {
            directory.write(&name, "old");
            let output = run_with_limit(&directory, "-f 8", &format!("{command} -o {name}"));
            assert_failure(&output, 1, &[&name, "cannot be written"]);
            assert_eq!(directory.read(&name), "old");
        }
    }
    assert_eq!(directory.list_files().len(), 7);
}

#[test]
fn invalid_output_is_reported_before_reading_input() {
    for arguments in ["graph absent.csv -o no/out.npz", "bandwidth absent.csv --plot no/out.svg"] {
        TestDirectory::new().assert_fails(arguments, 1, &["no/out.", "cannot be written"]);
    }
}

#[test]
fn interrupted_export_leaves_no_temporary_file() {
    let directory = TestDirectory::with_sample(200_000);
    directory.write("out.mtx", "old");
    let mut child = directory.create_command("graph points.csv -o out.mtx --threads 1").spawn().unwrap();
    let has_bytes = |name: &String| directory.join(name).metadata().is_ok_and(|file| file.len() > 0);
    while !directory.list_files().iter().any(|name| name.starts_with(".graphband") && has_bytes(name)) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be interrupted");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let interrupt = rustix::process::Signal::INT;
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), interrupt).unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(interrupt.as_raw()));
    assert_eq!(
        (directory.list_files().join(" "), directory.read("out.mtx")),
        ("out.mtx points.csv".into(), "old".into())
    );
}

#[test]
fn broken_pipe_exits_silently() {
    let directory = TestDirectory::with_sample(100);
    for arguments in ["bandwidth points.csv", "spectrum points.csv --json", "completions bash", "--help"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output =
            directory.create_command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{arguments}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn address_space_limit_is_reported_as_error() {
    let directory = TestDirectory::with_sample(100_000);
    let limit = "-v 1000000";
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (1000000000, 2)}\n";
    directory
        .write("claim.npy", [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat());
    directory.write(
        "claim.mtx",
        "%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 1\n1 2 1\n",
    );
    directory.write("line.csv", "1,".repeat(9 << 20));
    for (arguments, substring) in [
        ("spectrum claim.npy", "ends before"),
        ("spectrum --graph claim.mtx", "claims 2000000000 rows"),
        ("spectrum line.csv", "longer than the limit"),
        ("graph points.csv --radius 100 -o out.npz", "GB of memory"),
        ("spectrum points.csv --knn 1000", "GB of memory"),
        ("sample -n 1e9 -o out.npy", "GB of memory"),
    ] {
        assert_failure(&run_with_limit(&directory, limit, arguments), 1, &[substring]);
    }
}
