//! Memory limits, signals, full disks and read-only directories.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::{TestDirectory, assert_exits};

/// Runs the shell commands `setup`, and then the command line with `arguments` in the same process.
fn create_shell(directory: &TestDirectory, launcher: &[&str], setup: &str, arguments: &str) -> Command {
    let mut command = Command::new("env");
    let script = format!("set -e; {setup}; exec \"$0\" {arguments} --threads 2");
    command
        .args(launcher)
        .args(["sh", "-c", &script, env!("CARGO_BIN_EXE_graphband")])
        .current_dir(directory.get_path(""));
    command
}

/// A private mount namespace, whose mounts no other process sees.
const UNSHARE: [&str; 3] = ["unshare", "--map-root-user", "--mount"];

fn can_mount(directory: &TestDirectory) -> bool {
    let is_supported = create_shell(directory, &UNSHARE, "mount -t tmpfs none .", "--help")
        .output()
        .is_ok_and(|output| output.status.success());
    if !is_supported {
        eprintln!("skipped: this system has no unprivileged mount namespaces");
    }
    is_supported
}

/// Writes a tree of cgroup `version` 1 or 2 whose leaf has `limit` bytes, of which 1e7 are resident. Returns the
/// shell commands that make it the process's own cgroup.
fn create_mock_cgroup(directory: &TestDirectory, version: usize, limit: &str) -> &'static str {
    let (hierarchy, file_system, [limit_file, usage_file], unlimited) = match version {
        1 => (
            "4:memory:",
            "cgroup cgroup rw,memory",
            ["memory.limit_in_bytes", "memory.usage_in_bytes"],
            "9223372036854771712",
        ),
        _ => ("0::", "cgroup2 cgroup2 rw", ["memory.max", "memory.current"], "max"),
    };
    let root = format!("tree{version}");
    std::fs::create_dir_all(directory.get_path(&format!("{root}/slurm/job"))).unwrap();
    for (group, limit) in [("", unlimited), ("/slurm", unlimited), ("/slurm/job", limit)] {
        directory.write_file(&format!("{root}{group}/{limit_file}"), limit);
        directory.write_file(&format!("{root}{group}/{usage_file}"), "20000000");
        directory.write_file(&format!("{root}{group}/memory.stat"), "anon 10000000\ntotal_rss 10000000\n");
    }
    directory.write_file("cgroup", format!("{hierarchy}/slurm/job\n"));
    directory.write_file(
        "mountinfo",
        format!("30 20 0:26 / {} rw - {file_system}\n", directory.get_path(&root).display()),
    );
    "mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo"
}

#[test]
fn limit_of_the_own_cgroup_is_respected() {
    let directory = TestDirectory::new();
    if !can_mount(&directory) {
        return;
    }
    for version in [1, 2] {
        let setup = create_mock_cgroup(&directory, version, "100000000");
        assert_exits(
            &mut create_shell(&directory, &UNSHARE, setup, "sample -n 1e7 -o out.npy"),
            1,
            "would need about 0.17 GB of memory and 0.09 GB is free",
        );
        assert_exits(&mut create_shell(&directory, &UNSHARE, setup, "sample -n 1e6 -o out.npy"), 0, "");
    }
}

#[test]
fn every_command_reports_the_memory_that_it_lacks() {
    let directory = TestDirectory::new();
    directory.run_command("sample -n 1e5 --labeled 200 -o points.csv");
    let commands = [
        "sample -n 1e8 -o out.npy",
        "graph points.csv --knn 500 -o out.npz",
        "bandwidth points.csv --sigma 1 --radius 5",
        "spectrum points.csv --knn 5 --eigenpairs 500",
        "filter points.csv --signal x --heat 1 --sigma 1 --radius 5 -o out.npy",
        "select points.csv --count 5 --knn 500 -o out.npy",
        "predict points.csv --knn 500 -o out.npy",
        "regress points.csv --knn 500 -o out.npy",
        "converge -n 1e8 --sketch off",
        "bench -n 1e8",
    ];
    for arguments in commands {
        assert_exits(&mut create_shell(&directory, &[], "ulimit -v 500000", arguments), 1, "GB of memory");
    }
    for version in [1, 2].into_iter().filter(|_| can_mount(&directory)) {
        let setup = create_mock_cgroup(&directory, version, "500000000");
        for arguments in commands {
            assert_exits(&mut create_shell(&directory, &UNSHARE, setup, arguments), 1, "0.49 GB is free");
        }
    }
}

#[test]
fn failed_allocation_exits_with_the_size() {
    let directory = TestDirectory::new();
    directory.run_command("sample -n 5e5 --labeled 20 -o points.parquet");
    // Unlike `ulimit -v`, the data limit is not part of any estimate, so an allocation really fails.
    assert_exits(
        &mut create_shell(&directory, &[], "ulimit -d 60000", "predict points.parquet -o out.csv"),
        1,
        "GB of memory",
    );
    assert_eq!(directory.get_path("").read_dir().unwrap().count(), 1);
}

#[test]
fn every_output_reports_a_full_disk_and_a_read_only_directory() {
    let directory = TestDirectory::new();
    if !can_mount(&directory) {
        return;
    }
    std::fs::create_dir(directory.get_path("disk")).unwrap();
    directory.run_command("sample -n 2000 --labeled 20 -o points.csv");
    let tables = ["csv", "tsv.gz", "npy", "parquet"]
        .map(|extension| format!("predict points.csv --scores disk/out.{extension}"));
    let graphs = ["npz", "mtx", "metis", "tsv", "tsv.gz", "parquet"]
        .map(|extension| format!("graph points.csv --knn 5 -o disk/out.{extension}"));
    let others = [
        "predict points.csv --plot disk/out.svg",
        "converge -n 300,600 -o disk/sweep",
        "sketch points.csv --sigma 0.1 -o disk/out.sketch",
    ]
    .map(String::from);
    for arguments in tables.iter().chain(&graphs).chain(&others) {
        for (options, expected) in [("size=4k", "disk"), ("ro", "Read-only")] {
            let script = format!(
                "mount -t tmpfs -o {options} none disk; \"$0\" {arguments} || status=$?; find disk -name '.graphband*' -o -name 'out*' >&2; exit $status"
            );
            let stderr = assert_exits(&mut create_shell(&directory, &UNSHARE, &script, ""), 1, expected);
            assert!(
                stderr.lines().last().is_some_and(|line| line.starts_with("error: ")),
                "{arguments}: {stderr}"
            );
        }
    }
}

#[test]
fn termination_signal_removes_temporary_files_unless_it_is_ignored() {
    let directory = TestDirectory::new();
    directory.run_command("sample -n 5e4 -o points.npy");
    let get_sizes = || {
        Vec::from_iter(
            directory
                .get_path("")
                .read_dir()
                .unwrap()
                .filter_map(|entry| Some(entry.ok()?.metadata().ok()?.len())),
        )
    };
    for (signal, is_ignored) in [(Signal::HUP, false), (Signal::XCPU, false), (Signal::INT, true)] {
        let launcher = [if is_ignored { "--ignore-signal=INT" } else { "--default-signal" }];
        let mut child = create_shell(
            &directory,
            &launcher,
            "ulimit -c 0",
            "graph points.npy -q -o out.tsv.gz >/dev/null",
        )
        .spawn()
        .unwrap();
        while get_sizes().iter().filter(|&&size| size > 0).count() < 2 {
            assert!(child.try_wait().unwrap().is_none(), "the command ended before the signal");
            std::thread::sleep(Duration::from_millis(1));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), (!is_ignored).then_some(signal.as_raw()));
        assert_eq!(
            (directory.get_path("out.tsv.gz").exists(), get_sizes().len()),
            (is_ignored, 1 + usize::from(is_ignored))
        );
    }
}

#[test]
fn slurm_array_that_is_not_a_range_needs_the_shard_count() {
    let run_task = |shard_count: &str| {
        let mut command = Command::new("bash");
        command
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/converge.sbatch"))
            .env("GRAPHBAND", "echo")
            .env("SHARDS", shard_count);
        command.envs(
            [("COUNT", "2"), ("MIN", "2"), ("MAX", "5"), ("ID", "5")]
                .map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value)),
        );
        command
    };
    assert_exits(&mut run_task(""), 2, "SHARDS");
    assert!(run_task("8").output().unwrap().stdout.ends_with(b"--shard 5/8\n"));
}
