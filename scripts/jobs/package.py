"""The Python package against the command line. It needs `pip install .`."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from .harness import Array, Harness, Result, inside_s3, mixture


def list_calls(points: Array, labels: NDArray[np.int64], few: Array) -> dict[str, Callable[[], object]]:
    """Each command, with the calls that do the same."""
    from graphband import DensityRegressor, Graph, GraphClassifier

    return {
        "bandwidth --no-label-share --labels labels.npy": lambda: Graph(points).classes(labels),
        "filter --knn 15 --laplacian normalized --heat 10 --signal labels.npy -o out.npy": lambda: Graph(
            points, knn=15, laplacian="normalized"
        ).filter(labels, heat=10),
        "select --count 20 -o out.npy": lambda: Graph(points).select(20),
        "predict --labels few.npy -o out.npy": lambda: GraphClassifier().fit(points, few),
        "regress --labels few.npy -o out.npy": lambda: DensityRegressor().fit(points, few),
    }


def time_python(harness: Harness, sizes: tuple[int, ...] = (1000, 1_000_000)) -> Iterator[Result]:
    for n in sizes:
        points = mixture(n)
        labels = inside_s3(points)
        few = np.where(np.arange(n) < max(50, n // 100), labels, np.nan)
        for name, array in {"points": points, "labels": labels, "few": few}.items():
            harness.save(name, np.asarray(array))
        for line, call in list_calls(points, labels, few).items():
            arguments = [
                harness.directory / w if w.endswith(".npy") else w for w in f"{line} points.npy".split()
            ]
            runs = [harness.graphband(*arguments, repeats=1) for _ in range(harness.repeats)]
            compute = min(run.report["seconds"]["build"] + run.report["seconds"]["solve"] for run in runs)
            whole = f"the whole command takes {1e3 * min(run.seconds for run in runs):,.0f} ms"
            job, seconds = f"{arguments[0]} in Python, n = {n:,}", harness.time_fastest(call)[0]
            yield Result(job, seconds, "the command's build and solve", compute, whole)
