"""Time whole commands, with default options, on inputs of several shapes and sizes.

    python scripts/commands.py --sizes 1e5,1e6 --shapes blobs,surface

One row in 100 is labelled for predict and regress, and select chooses one in 1000. Each line has the
seconds and peak megabytes at each size, and their ratios between the last two. It needs NumPy and GNU time.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Shape = Callable[[np.random.Generator, int], Array]


def blobs(random: np.random.Generator, n: int, d: int = 2) -> Array:
    """Thirty Gaussian clusters whose widths span a factor of ten."""
    centers, widths = random.normal(size=(30, d)), np.geomspace(0.03, 0.3, 30)
    cluster = random.integers(30, size=n)
    return centers[cluster] + widths[cluster, None] * random.normal(size=(n, d))


def duplicated(random: np.random.Generator, n: int) -> Array:
    """Each position about five times."""
    return blobs(random, n // 5)[random.integers(n // 5, size=n)]


def surface(random: np.random.Generator, n: int) -> Array:
    """A rolled sheet in three dimensions."""
    turn, height = random.uniform((4, 0), (14, 20), size=(n, 2)).T
    return np.column_stack([turn * np.cos(turn), height, turn * np.sin(turn)])


SHAPES: dict[str, Shape] = {
    "line": lambda random, n: blobs(random, n, 1),
    "blobs": blobs,
    "duplicated": duplicated,
    "surface": surface,
    "solid": lambda random, n: blobs(random, n, 3),
    "d10": lambda random, n: blobs(random, n, 10),
    "d384": lambda random, n: blobs(random, n, 384),
}
COMMANDS = {
    "graph": "graph points.npy -o graph.npz",
    "bandwidth": "bandwidth points.npy --labels classes.npy",
    "spectrum": "spectrum points.npy",
    "filter": "filter points.npy --signal signal.npy --heat 1 --laplacian normalized -o out.npy",
    "predict": "predict points.npy --labels few-classes.npy -o out.npy",
    "select": "select points.npy --count {count} -o rows.csv",
    "regress": "regress points.npy --labels few-values.npy -o out.npy",
}


def write_input(directory: Path, shape: Shape, n: int, classes: int) -> None:
    """A class is the points nearest to one of some of them."""
    random = np.random.default_rng(0)
    points = shape(random, n)
    sites = shape(np.random.default_rng(0), 10_000)[:classes]
    parts = np.array_split(points, n // 10_000 + 1)
    labels = np.concatenate([(2 * part @ sites.T - (sites**2).sum(1)).argmax(1) for part in parts])
    signal = np.sin(3 * points[:, 0] / points[:, 0].std()) + 0.3 * random.normal(size=n)
    hidden = np.where(np.arange(n) < max(n // 100, 30), 0, np.nan)
    arrays = {"points": points, "classes": labels, "signal": signal}
    for name, array in (arrays | {"few-classes": labels + hidden, "few-values": signal + hidden}).items():
        np.save(directory / name, array)


def measure(command: list[str], directory: Path, limit: int) -> tuple[float, float]:
    """Seconds and peak megabytes, or NaN if it fails or exceeds the limit."""
    timed = ["/usr/bin/time", "-f", "%M", "timeout", str(limit), *command, "--quiet"]
    start = time.perf_counter()
    result = subprocess.run(timed, cwd=directory, capture_output=True, text=True, check=False)
    seconds, kilobytes = time.perf_counter() - start, float(result.stderr.split()[-1])
    return (seconds, kilobytes * 1024 / 1e6) if result.returncode == 0 else (np.nan, np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--graphband", default="graphband", help="the program: a name or an absolute path")
    parser.add_argument("--sizes", default="1e5,1e6")
    parser.add_argument("--shapes", default="blobs,duplicated,surface", help=", ".join(SHAPES))
    parser.add_argument("--commands", default=",".join(COMMANDS))
    parser.add_argument("--classes", type=int, default=2)
    parser.add_argument("--limit", type=int, default=600, help="seconds that a command may take")
    options = parser.parse_args()
    for shape in options.shapes.split(","):
        costs: dict[str, list[tuple[float, float]]] = {name: [] for name in options.commands.split(",")}
        for n in (int(float(size)) for size in options.sizes.split(",")):
            with tempfile.TemporaryDirectory() as directory:
                write_input(Path(directory), SHAPES[shape], n, options.classes)
                for name, result in costs.items():
                    arguments = COMMANDS[name].format(count=max(n // 1000, 10)).split()
                    result.append(measure([options.graphband, *arguments], Path(directory), options.limit))
        for name, result in costs.items():
            cells = [f"{seconds:8.3f} s {megabytes:6.0f} MB" for seconds, megabytes in result]
            if len(result) > 1:
                cells.append("time {:5.1f}x  memory {:4.1f}x".format(*np.divide(result[-1], result[-2])))
            print(f"{shape:11}{name:10}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    main()
