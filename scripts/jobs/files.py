"""Reading points and writing graphs."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import scipy.io
import scipy.sparse

from .harness import Harness, Result


def reading(harness: Harness) -> Iterator[Result]:
    """Ten million rows from the page cache, to a checked row-major matrix and, in a table, class codes."""
    peers = {"csv": "pandas.read_csv", "parquet": "pandas.read_parquet", "npy": "numpy.load"}
    for extension, peer in peers.items():
        path = harness.directory / f"points.{extension}"
        harness.graphband("sample", "-n", "1e7", "-o", path, repeats=1)
        # The graph has almost no edges, so that the rest of the command is short.
        command = ["spectrum"] if extension == "npy" else ["bandwidth", "-m", 1, "--no-label-share"]
        runs = (harness.graphband(*command, path, "--sigma", 1e-7, repeats=1) for _ in range(harness.repeats))
        seconds, size = min(run.report["seconds"]["read"] for run in runs), path.stat().st_size
        peer_seconds = min(time_in_subprocess(peer, path) for _ in range(harness.repeats))
        yield Result(
            f"read 1e7 rows of .{extension}", seconds, peer, peer_seconds, format_throughput(size, seconds)
        )
        path.unlink()


READ_PROGRAM = """
import time, numpy, pandas, pyarrow.dataset, pyarrow.parquet
start = time.perf_counter()
data = {function}({path!r})
if isinstance(data, pandas.DataFrame):
    classes = pandas.factorize(data.pop("label"))
    data = numpy.column_stack([data[name].to_numpy() for name in data])
assert numpy.isfinite(data).all()
print(time.perf_counter() - start)
"""


def time_in_subprocess(function: str, path: Path) -> float:
    """Time the peer's read, excluding imports. Like graphband, it starts with no allocated memory."""
    program = READ_PROGRAM.format(function=function, path=str(path))
    return float(subprocess.check_output([sys.executable, "-c", program]))


def write_and_sync(write: Callable[[Path], object], path: Path) -> None:
    write(path)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def writing(harness: Harness) -> Iterator[Result]:
    """Thirty million nonzeros to a synced file. SciPy has the matrix in memory; graphband computes it."""
    points = harness.directory / "points.npy"
    harness.graphband("sample", "-n", "3e5", "-o", points, repeats=1)
    harness.graphband("graph", points, "-o", harness.directory / "graph.npz", repeats=1)
    matrix = scipy.sparse.load_npz(harness.directory / "graph.npz")
    peers: dict[str, tuple[str, Callable[[Path], object]]] = {
        "npz": ("scipy.sparse.save_npz", lambda path: scipy.sparse.save_npz(path, matrix, compressed=False)),
        "mtx": ("scipy.io.mmwrite", lambda path: scipy.io.mmwrite(path, matrix, symmetry="symmetric")),
    }
    for extension, (peer, write) in peers.items():
        path, own_seconds, peer_seconds = harness.directory / f"written.{extension}", [], []
        for _ in range(harness.repeats):
            os.sync()
            own_seconds.append(
                harness.graphband("graph", points, "-o", path, repeats=1).report["seconds"]["write"]
            )
            size = path.stat().st_size
            path.unlink()
            peer_seconds.append(harness.time_fastest(partial(write_and_sync, write, path), repeats=1)[0])
            path.unlink()
        yield Result(
            f"write 3e7 nonzeros as .{extension}",
            min(own_seconds),
            peer,
            min(peer_seconds),
            format_throughput(size, min(own_seconds)),
        )


def format_throughput(size: int, seconds: float) -> str:
    return f"{size / 1e6:.0f} MB at {size / 1e9 / seconds:.1f} GB/s"
