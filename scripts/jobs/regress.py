"""Regression in a distance that follows the density."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from .harness import Array, Harness, Result


def time_strips(harness: Harness) -> Iterator[Result]:
    """Our whole command, with its graph and validation, against one pass at the α and width that it chose."""
    files = harness.directory / "points.npy", harness.directory / "labels.npy"
    sample = ["sample", "--model", "strips", "-n", 200_000, "--labeled", 2000]
    harness.graphband(*sample, "-o", files[0], "--labels-out", files[1], repeats=1)
    run = harness.graphband("regress", files[0], "--labels", files[1], "-o", harness.directory / "out.npy")

    points, values = np.load(files[0]), np.load(files[1]).ravel()
    order = cKDTree(points).indices
    costs, values = compute_edge_costs(points[order], run.report["alpha"]), values[order]
    seconds, peer_result = harness.time_fastest(lambda: predict_boxcar(costs, values, run.report["width"]))
    gap = np.nanmedian(abs(peer_result - np.load(harness.directory / "out.npy").ravel()[order]))
    notes = f"{run.peak_bytes / 1e6:.0f} MB; the predictions differ by a median of {gap:.3f}"
    yield Result("regress, n = 2e5, 2,000 labels", run.seconds, "SciPy's dijkstra", seconds, notes)


def compute_edge_costs(points: Array, alpha: float, k: int = 15) -> sp.csr_matrix:
    lengths, others = cKDTree(points).query(points, range(2, k + 2), workers=-1)
    density = lengths[:, -1] ** -points.shape[1]
    cost_factor = (density / np.median(density)) ** -alpha
    costs = lengths * (cost_factor[:, None] + cost_factor[others]) / 2
    chosen = sp.csr_matrix((costs.ravel(), others.ravel(), k * np.arange(len(points) + 1)))
    return chosen.maximum(chosen.T)


def predict_boxcar(costs: sp.csr_matrix, values: Array, width: float) -> Array:
    """The mean of the labels within the width of each point. A few sources at a time stay in the cache."""
    labeled = np.flatnonzero(~np.isnan(values))
    sums, counts = np.zeros(len(values)), np.zeros(len(values))
    for sources in np.array_split(labeled, len(labeled) // 20):
        for source, distances in zip(sources, dijkstra(costs, indices=sources, limit=width), strict=True):
            near = np.flatnonzero(distances <= width)
            sums[near] += values[source]
            counts[near] += 1
    return sums / np.where(counts > 0, counts, np.nan)
