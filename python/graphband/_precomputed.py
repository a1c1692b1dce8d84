"""Learning from a matrix of distances: dense, or a sparse neighbour graph."""

import numpy as np
import scipy.sparse

from . import _core
from ._arrays import PointsLike, Reals, to_csr, to_csr_arrays

DEFAULT_NEIGHBOR_COUNT = 15
INTERPOLATED_COUNT = 3


def select_nearest(
    distances: PointsLike, count: int | None, *, skip_diagonal: bool
) -> scipy.sparse.csr_array:
    """The `count` smallest distances of each row, or all stored ones. Zeros stay as explicit entries."""
    is_sparse = scipy.sparse.issparse(distances)
    if not ((distances.data if is_sparse else distances) >= 0).all():
        raise ValueError("Negative values in data: precomputed distances must be at least 0, and not NaN")
    if is_sparse:
        rows = np.repeat(np.arange(distances.shape[0]), np.diff(distances.indptr))
        columns = distances.indices
        values = distances.data
    else:
        width = min((count or DEFAULT_NEIGHBOR_COUNT) + 1, distances.shape[1])
        rows = np.repeat(np.arange(len(distances)), width)
        columns = np.concatenate([np.argpartition(row, width - 1)[:width].copy() for row in distances])
        values = distances[rows, columns]
        count = count or DEFAULT_NEIGHBOR_COUNT
    order = np.lexsort((columns, values, rows))
    if skip_diagonal:
        order = order[rows[order] != columns[order]]
    if count is not None:
        order = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < count]
    entries = values[order].astype(np.float64), (rows[order], columns[order])
    return to_csr(scipy.sparse.coo_array(entries, shape=distances.shape))


def create_precomputed_learner(distances: PointsLike, knn: int | None) -> _core.Learner:
    if knn is not None and knn < 1:
        raise ValueError(f"knn must be at least 1, got {knn}")
    nearest = select_nearest(distances, knn, skip_diagonal=True)
    return _core.Learner.on_network(_core.Network(nearest.shape, to_csr_arrays(nearest), True, "auto"))


def interpolate_precomputed(distances: PointsLike, values: Reals) -> Reals:
    """Weights the nearest fitted rows by inverse squared distance. A row with none gets the mean."""
    nearest = select_nearest(distances, INTERPOLATED_COUNT, skip_diagonal=False)
    counts = np.diff(nearest.indptr)
    rows = np.repeat(np.arange(len(counts)), counts)
    minima = np.full(len(counts), np.inf)
    np.minimum.at(minima, rows, nearest.data)
    ratios = np.divide(minima[rows], nearest.data, out=np.ones(len(rows)), where=nearest.data > minima[rows])
    nearest.data = ratios**2 / np.bincount(rows, ratios**2)[rows]
    return np.where(counts[:, None] > 0, nearest @ values, values.mean(axis=0))
