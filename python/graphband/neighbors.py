"""Nearest-neighbour graphs for other libraries."""

from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _core
from ._arrays import NativePoints, PointsLike, Reals, to_native_points, to_points, unmask
from .graph import Metric, Neighbors

Mode = Literal["distance", "connectivity"]


class _PointsEstimator(BaseEstimator):
    """An estimator that keeps its dense or sparse rows, and indexes them on the first query."""

    X_: Any
    _indexes: dict[object, Any]

    def _validate_points(self, X: PointsLike, *, fitting: bool) -> Any:  # noqa: ANN401
        # The library checks for NaN, and reports its row and column.
        checks = {
            "accept_sparse": "csr",
            "ensure_all_finite": False,
            "ensure_min_samples": 2 if fitting else 1,
        }
        return to_points(validate_data(self, unmask(X), reset=fitting, **checks), "X", (2,))

    def _store_points(self, points: PointsLike) -> None:
        self.X_ = points
        self._indexes = {}

    def _to_queries(self, X: PointsLike) -> NativePoints:
        queries = self._validate_points(X, fitting=False)
        is_densified = scipy.sparse.issparse(queries) and not scipy.sparse.issparse(self.X_)
        return to_native_points(queries.toarray() if is_densified else queries)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_indexes": {}} if "_indexes" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Estimators that were pickled by version 0.1.0 lack these.
        defaults: dict[str, Any] = {"neighbors": "auto"} | ({"_indexes": {}} if "X_" in state else {})
        super().__setstate__(defaults | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _PointsEstimator):
    """Transforms rows into their sparse nearest-neighbour graph, in place of `KNeighborsTransformer`.

    As in scikit-learn, a fitted row is its own nearest neighbour, so `mode="distance"` stores one extra
    entry per row. Entries are in order of distance.

    Parameters
    ----------
    n_neighbors : int
    mode : "distance" or "connectivity"
    metric : "euclidean", "cosine" or "haversine"
        The cosine distance is 1 - cos angle. The haversine takes degrees, and gives kilometres.
    neighbors : "auto", "exact" or "approximate"
        "auto" is exact while that is about as fast, and otherwise has a recall of at least 0.97.

    Attributes
    ----------
    recall_ : float or None
        The recall of `fit_transform` on sampled rows. None if it was exact, or was not called.
    n_samples_fit_ : int

    Examples
    --------
    >>> NeighborsTransformer(n_neighbors=1).fit_transform([[0.0], [1.0], [3.0]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    def __init__(
        self,
        n_neighbors: int = 15,
        *,
        mode: Mode = "distance",
        metric: Metric = "euclidean",
        neighbors: Neighbors = "auto",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.neighbors = neighbors

    def fit(self, X: PointsLike, y: object = None) -> Self:
        """Keeps `X`. Its index is built by the first query."""
        points = self._validate_points(X, fitting=True)
        _core.check_points(to_native_points(points), self.metric)
        self._store_points(points)
        self.n_samples_fit_ = self._n_features_out = points.shape[0]
        self.effective_metric_ = self.metric
        self.recall_: float | None = None
        return self

    def fit_transform(self, X: PointsLike, y: object = None) -> scipy.sparse.csr_matrix:
        """The graph among the rows of `X`, by the all-points search, which is faster than querying each."""
        self.fit(X)
        count = self._get_entry_count() - 1
        rows = np.arange(self.n_samples_fit_)
        arrays = np.empty(0), np.empty(0, np.uint32), np.zeros(len(rows) + 1, np.uintp)
        if count != 0:
            arrays, self.recall_ = _core.find_neighbors(
                to_native_points(self.X_), self.metric, count, self.neighbors
            )
        offsets = arrays[2].astype(np.intp)
        distances = np.insert(arrays[0], offsets[:-1], 0.0)
        indices = np.insert(arrays[1], offsets[:-1], rows)
        return self._to_matrix((distances, indices, offsets + np.arange(len(offsets))), self.mode)

    def transform(self, X: PointsLike) -> scipy.sparse.csr_matrix:
        """The fitted rows nearest to each row of `X`."""
        return self.kneighbors_graph(X, self._get_entry_count(), self.mode)

    def kneighbors_graph(
        self, X: PointsLike | None = None, n_neighbors: int | None = None, mode: Mode = "connectivity"
    ) -> scipy.sparse.csr_matrix:
        """The neighbours of each row of `X`. Without `X`, those of each fitted row, other than itself."""
        check_is_fitted(self)
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        if X is None:
            arrays, _ = _core.find_neighbors(to_native_points(self.X_), self.metric, count, self.neighbors)
            return self._to_matrix(arrays, mode)
        key = self.metric, count, self.neighbors
        if key not in self._indexes:
            self._indexes.clear()
            self._indexes[key] = _core.NeighborIndex(to_native_points(self.X_), *key)
        return self._to_matrix(self._indexes[key].query(self._to_queries(X))[0], mode)

    def kneighbors(
        self, X: PointsLike | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[Reals, NDArray[np.intp]] | NDArray[np.intp]:
        """As `kneighbors_graph`, in dense arrays. A missing neighbour is -1, at distance inf."""
        count = self.n_neighbors if n_neighbors is None else n_neighbors
        graph = self.kneighbors_graph(X, count, "distance")
        is_present = np.arange(count) < np.diff(graph.indptr)[:, None]
        distances = np.full(is_present.shape, np.inf)
        indices = np.full(is_present.shape, -1, np.intp)
        distances[is_present] = graph.data
        indices[is_present] = graph.indices
        return (distances, indices) if return_distance else indices

    def _get_entry_count(self) -> int:
        return self.n_neighbors + (self.mode == "distance")

    def _to_matrix(
        self, arrays: tuple[Reals, NDArray[Any], NDArray[Any]], mode: Mode
    ) -> scipy.sparse.csr_matrix:
        if mode not in ("distance", "connectivity"):
            raise ValueError(f"mode {mode!r} is not one of distance, connectivity")
        distances, indices, offsets = arrays
        values = distances if mode == "distance" else np.ones_like(distances)
        shape = len(offsets) - 1, self.n_samples_fit_
        return scipy.sparse.csr_matrix(
            (values, indices.view(np.int32), offsets.astype(np.int64)), shape=shape
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
