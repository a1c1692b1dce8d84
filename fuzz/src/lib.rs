//! Passes fuzzer input to the readers, which take paths.

use std::path::PathBuf;
use std::sync::LazyLock;

use graphband::io::{ReadOptions, Wanted, read_graph, read_points};
use tempfile::TempDir;

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| {
    // libFuzzer's hook aborts on every panic, even one of a third-party decoder that graphband turns
    // into an error. Without the hook, only a panic that reaches the target is a finding.
    drop(std::panic::take_hook());
    tempfile::tempdir().unwrap()
});

pub fn get_path(name: &str) -> PathBuf {
    DIRECTORY.path().join(name)
}

pub fn write_file(name: &str, bytes: &[u8]) -> PathBuf {
    std::fs::write(get_path(name), bytes).unwrap();
    get_path(name)
}

fn create_options(labels: Option<PathBuf>) -> ReadOptions {
    ReadOptions { wanted: Wanted::SomeClasses, passthrough: true, labels, ..ReadOptions::default() }
}

/// Reads `bytes` as a table of points, and as the label file of six points.
pub fn read_as_table(bytes: &[u8]) {
    static POINTS: LazyLock<PathBuf> =
        LazyLock::new(|| write_file("points", b"name,x\na,1\nb,2\nc,4\nd,8\ne,9\nf,7\n"));
    let path = write_file("input", bytes);
    for (points, labels) in [(&path, None), (&*POINTS, Some(path.clone()))] {
        if let Ok((points, annotations)) = read_points(points, &create_options(labels)) {
            assert!(annotations.labels.is_none_or(|labels| labels.len() == points.len()));
            assert!(annotations.passthrough.iter().all(|(_, column)| column.iter().len() == points.len()));
        }
    }
}

/// Reads `bytes` as a graph, and also as its label file if `with_labels` is set.
pub fn read_as_graph(bytes: &[u8], with_labels: bool) {
    let path = write_file("input", bytes);
    if let Ok((matrix, annotations)) = read_graph(&path, &create_options(with_labels.then(|| path.clone()))) {
        assert_eq!(matrix.rows(), matrix.cols());
        assert!(annotations.labels.is_none_or(|labels| labels.len() == matrix.rows()));
    }
}
