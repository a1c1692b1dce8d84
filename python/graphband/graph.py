"""A similarity graph with its spectral analysis, filters and label selection."""

import json
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import (
    EncodedLabels,
    NativePoints,
    PointsLike,
    Reals,
    to_csr,
    to_csr_arrays,
    to_native_points,
    to_points,
    to_reals,
    to_signal_rows,
)
from ._tables import TableColumns

Metric = Literal["euclidean", "cosine", "haversine"]
Neighbors = Literal["auto", "exact", "approximate"]
Radius = float | Literal["auto"]
Operator = Literal["auto", "csr", "tiles", "grid"]
Laplacian = Literal["combinatorial", "normalized", "random-walk"]
Scaling = Literal["auto", "none", "standard"]
LabelWeight = float | Literal["auto", "inf"]

ORDERS = (1, 2, 5, 10, 20)
PICKLE_FORMAT = 1
_Definition = tuple[Literal["points", "matrix"], Any, dict[str, Any]]


def create_graph_keywords(**keywords: Any) -> dict[str, Any]:  # noqa: ANN401
    """The graph keywords as the native module reads them, with defaults for the omitted ones."""
    radius = keywords.get("radius")
    defaults = {
        "sigma": None,
        "knn": None,
        "weights": None,
        "intrinsic_dimension": None,
        "neighbors": "auto",
        "operator": "auto",
    }
    return defaults | keywords | {"radius": None if radius is None else str(radius)}


def create_predict_keywords(
    method: str, cutoff: float | None, label_weight: LabelWeight, seed: int
) -> tuple[str, float | None, float | None, int]:
    """The options of a prediction as the native module reads them."""
    if isinstance(label_weight, str) and label_weight not in ("auto", "inf"):
        raise ValueError(f"label_weight must be 'auto', 'inf' or a number above 0, got {label_weight!r}")
    return method, cutoff, None if label_weight == "auto" else float(label_weight), seed


class Bandwidth(NamedTuple):
    """The smallest eigenvalue with at most a tail of a signal's energy above it, with its quality."""

    value: float
    bracket: tuple[float, float]
    converged: bool
    products: int


class _ClassFields(NamedTuple):
    size: int
    omega: dict[int, float]
    bandwidth: Bandwidth


class ClassBandwidth(_ClassFields):
    """How hard a class is to learn: its number of rows, its moments ω_m by m, and its bandwidth.

    It unpacks as those three. `interval` is a 90% interval for the bandwidth if labels were predicted,
    and `denoised` is the bandwidth after isolated suspect labels are replaced.
    """

    interval: tuple[float, float] | None
    denoised: float


class Eigenpairs(NamedTuple):
    """Ascending eigenvalues, the matrix with their eigenvectors as columns, and each residual norm."""

    values: Reals
    vectors: Reals
    residuals: Reals


class Share(NamedTuple):
    """N(t)/n at each frequency t, and its standard error."""

    share: Reals
    error: Reals


class Graph:
    """The similarity graph of `points`, which has a row for each point.

    With no options it is the graph of `graphband bandwidth`: Gaussian with σ from the data if their
    intrinsic dimension is low, and otherwise that of the 15 nearest neighbours.

    Parameters
    ----------
    points : array or sparse matrix of shape (n, d), or array of shape (n,) on a line
        C-ordered float64, float32, float16, uint8 and int8 are not copied, so leave them unchanged.
    sigma : float, optional
        The width of a Gaussian graph.
    radius : float or "auto", optional
        Where it is cut; `math.inf` gives the complete graph.
    knn : int, optional
        The k of a nearest-neighbour graph.
    neighbors : "auto", "exact" or "approximate"
        How its neighbours are searched. "auto" is exact while that is about as fast.
    weights : "density" or "unit", optional
        With or without the factor (2πσ²)^(-d/2). The default is "density" up to d = 10.
    intrinsic_dimension : int, optional
        The d in that factor. The default is estimated, or the number of features if `sigma` is given.
    metric : "euclidean", "cosine" or "haversine"
        The last takes latitude and longitude in degrees, and measures in kilometres.
    laplacian : "combinatorial", "normalized" or "random-walk"
        (D - W)/n, I - D^(-1/2) W D^(-1/2), or I - D⁻¹W.
    operator : "auto", "csr", "tiles" or "grid"
        How products are computed. It never changes which graph is meant.

    Raises
    ------
    ValueError
        For bad input.
    MemoryError
        For a graph that would not fit, before it is built.

    Examples
    --------
    >>> graph = Graph([0.0, 1.0, 2.0], radius=1.0)
    >>> graph.summary["edges"]
    2
    """

    def __init__(
        self,
        points: PointsLike,
        *,
        sigma: float | None = None,
        radius: Radius | None = None,
        knn: int | None = None,
        neighbors: Neighbors = "auto",
        weights: Literal["density", "unit"] | None = None,
        intrinsic_dimension: int | None = None,
        metric: Metric = "euclidean",
        laplacian: Laplacian = "combinatorial",
        operator: Operator = "auto",
    ) -> None:
        rows = to_points(points, "points", (1, 2))
        keywords = dict(
            sigma=sigma,
            radius=radius,
            knn=knn,
            neighbors=neighbors,
            weights=weights,
            intrinsic_dimension=intrinsic_dimension,
            metric=metric,
            operator=operator,
        )
        self._definition: _Definition = "points", rows, keywords | {"laplacian": laplacian}
        self._source: NativePoints | _core.Network = to_native_points(rows)
        self._keywords = create_graph_keywords(**keywords)
        self._set_laplacian(_core.Laplacian(self._source, self._keywords, False), laplacian)

    @classmethod
    def from_scipy(
        cls,
        matrix: object,
        *,
        distances: bool = False,
        laplacian: Laplacian = "combinatorial",
        operator: Operator = "auto",
    ) -> Self:
        """The graph with the weights of a square matrix, averaged with its transpose and without loops.

        With `distances`, the values are distances, and are weighted as in a nearest-neighbour graph.
        """
        csr = to_csr(matrix)
        graph = cls.__new__(cls)
        graph._definition = "matrix", csr, dict(distances=distances, laplacian=laplacian, operator=operator)
        graph._source = _core.Network(csr.shape, to_csr_arrays(csr), distances, operator)
        combinatorial, loop_count, was_asymmetric = graph._source.build_laplacian()
        graph._set_laplacian(combinatorial, laplacian)
        graph.summary.update(loops=loop_count, asymmetric=was_asymmetric)
        return graph

    def _set_laplacian(self, combinatorial: _core.Laplacian, laplacian: Laplacian) -> None:
        self._kind = laplacian
        self._laplacian = combinatorial.with_kind(laplacian)
        self.summary: dict[str, Any] = json.loads(combinatorial.summary())
        """What the graph is, with the keys of `graph` in the command line's JSON."""

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        """A pickle holds the input and the keywords. Loading rebuilds the graph, which is deterministic."""
        return _restore_graph, (PICKLE_FORMAT, type(self), self._definition)

    def __len__(self) -> int:
        return self.summary["n"]

    def __repr__(self) -> str:
        fields = (f"{key}={value!r}" for key, value in self.summary.items() if value is not None)
        return f"Graph({', '.join(fields)})"

    def moments(self, signal: ArrayLike, m: int | Sequence[int] = ORDERS) -> Reals:
        """ω_m = (fᵀLᵐf / fᵀf)^(1/m) of the signal f, for each order m."""
        orders = np.asarray(m)
        omegas = self._laplacian.moments(to_reals(signal, "signal", (1,)), orders.ravel().tolist())
        return np.reshape(omegas, orders.shape)[()]

    def bandwidth(self, signal: ArrayLike, tail: float | None = None) -> Bandwidth:
        """The bandwidth of a signal, such as `labels == "oak"`.

        `tail` is the share of the energy that may lie above it: by default 1e-4, or as σ's schedule sets it.
        """
        return Bandwidth(*self._laplacian.bandwidth(to_reals(signal, "signal", (1,)), tail))

    def classes(
        self, labels: ArrayLike, m: Sequence[int] = ORDERS, tail: float | None = None
    ) -> dict[Any, ClassBandwidth]:
        """The moments and bandwidth of every class, several at a time. Missing labels are predicted first.

        The `count` at a class's bandwidth is the share of labels that recovers it exactly.
        """
        classes = EncodedLabels.encode(labels)
        points = None if isinstance(self._source, _core.Network) else self._source
        metric = "euclidean" if points is None else self._keywords["metric"]
        rows = self._laplacian.classes(points, metric, classes.to_native(), list(m), tail)
        values = classes.values[classes.find_indices([name for name, *_ in rows])].tolist()
        results = {}
        for value, (_, size, omegas, estimate, interval, denoised) in zip(values, rows, strict=True):
            results[value] = ClassBandwidth(size, dict(zip(m, omegas, strict=True)), Bandwidth(*estimate))
            results[value].interval = interval
            results[value].denoised = denoised
        return results

    def count(self, at: ArrayLike, seed: int = 0) -> Share:
        """The share of the eigenvalues up to each frequency in `at`."""
        frequencies = to_reals(at, "frequencies", (0, 1))
        estimates = self._laplacian.count(frequencies.ravel().tolist(), seed)
        return Share(*(np.reshape(values, frequencies.shape)[()] for values in estimates))

    def filter(
        self,
        signal: ArrayLike,
        *,
        lowpass: float | None = None,
        highpass: float | None = None,
        bandpass: tuple[float, float] | None = None,
        heat: float | None = None,
        tikhonov: float | None = None,
        wavelets: int | None = None,
        response: Callable[[float], float] | None = None,
        tolerance: float | None = None,
        ripple: float | None = None,
        transition: float | None = None,
    ) -> Reals:
        """h(L) applied to a vector, or to each column of a matrix. Give one filter h.

        `heat=τ` is exp(-τL), right to `tolerance` (1e-7). A step at T falls between T·(1 ∓ `transition`)
        (0.1), and is right to `ripple` (1e-3) elsewhere. `response` is any smooth function of the frequency.
        `tikhonov=τ` is (I + τL)⁻¹, and fills in the signal's NaN entries. `wavelets=J` splits the signal into
        the J bands of a tight frame, along a new last axis.
        """
        names = "lowpass", "highpass", "bandpass", "heat", "tikhonov", "wavelets", "response"
        arguments = lowpass, highpass, bandpass, heat, tikhonov, wavelets, response
        given = [(name, value) for name, value in zip(names, arguments, strict=True) if value is not None]
        if len(given) != 1:
            raise ValueError(f"expected one of {', '.join(names)}")
        accuracy = tolerance, ripple, transition
        columns, converged = self._laplacian.filter(to_signal_rows(signal), given[0], accuracy)
        if not converged:
            warnings.warn("the Tikhonov solve reached its iteration limit", RuntimeWarning, stacklevel=2)
        if wavelets is not None:
            return np.array(columns).T.reshape(*np.shape(signal), wavelets)
        return _reshape_like(signal, columns)

    def eigenpairs(self, k: int, seed: int = 0) -> Eigenpairs:
        """The k lowest eigenvalues, with one eigenvector per column and each ‖Lv - λv‖ ≤ 1e-6·‖L‖."""
        values, vectors, residuals, converged = self._laplacian.eigenpairs(k, seed)
        if not converged:
            warnings.warn("the eigensolver reached its iteration limit", RuntimeWarning, stacklevel=2)
        return Eigenpairs(values, vectors.reshape(len(self), len(values)), residuals)

    def select(
        self,
        count: int,
        labels: ArrayLike | None = None,
        *,
        method: Literal["cluster", "uncertain", "pivot", "degree"] = "cluster",
        scaling: Scaling = "auto",
        seed: int = 0,
    ) -> NDArray[np.intp]:
        """`count` rows to label next, the best first. `labels` has those so far, and -1 elsewhere.

        As in `graphband select`, coincident rows count once, and a graph that was given no options is
        replaced by that of the 15 nearest neighbours, with the scaling that the points suggest.
        """
        classes = None if labels is None else EncodedLabels.encode(labels).to_native()
        return np.array(self._get_learner(scaling).select(count, classes, method, seed), np.intp)

    def predict(
        self,
        labels: ArrayLike,
        *,
        method: Literal["smooth", "bandlimited"] = "smooth",
        cutoff: float | None = None,
        scaling: Scaling = "auto",
        label_weight: LabelWeight = "auto",
        seed: int = 0,
    ) -> NDArray[Any]:
        """The class of every row, from `labels` as for `GraphClassifier`, on the graph that `select` uses."""
        classes = EncodedLabels.encode(labels)
        keywords = create_predict_keywords(method, cutoff, label_weight, seed)
        _, result = self._get_learner(scaling).predict(classes.to_native(), keywords)
        if not result["converged"]:
            warnings.warn("the solver reached its iteration limit", RuntimeWarning, stacklevel=2)
        return classes.decode(result["names"], result["classes"])

    @cached_property
    def _learners(self) -> dict[Scaling, _core.Learner]:
        return {}

    def _get_learner(self, scaling: Scaling) -> _core.Learner:
        if scaling not in self._learners:
            if not isinstance(self._source, _core.Network):
                self._learners[scaling] = _core.Learner(
                    TableColumns(self._source), self._keywords, scaling, None, 0
                )
            elif scaling in ("auto", "none"):
                self._learners[scaling] = _core.Learner.on_network(self._source)
            else:
                raise ValueError(f"an imported graph has no columns to scale, got scaling={scaling!r}")
        return self._learners[scaling]

    def to_scipy(self, matrix: Literal["adjacency", "laplacian"] = "adjacency") -> scipy.sparse.csr_array:
        """The weights W (scaled by D^(-1/2) on both sides if the Laplacian is normalized), or L."""
        stored = self._laplacian
        if self.summary["radius"] is None and self.summary["kind"] == "gaussian":
            assert not isinstance(self._source, _core.Network)
            complete = {"sigma": self.summary["sigma"], "radius": "inf", "operator": "auto"}
            if self._keywords["sigma"] is None:
                complete["intrinsic_dimension"] = self.summary["intrinsic_dimension"]
            stored = _core.Laplacian(self._source, self._keywords | complete, True)
            stored = stored.with_kind(self._kind)
        values, columns, offsets = stored.matrix(matrix)
        index = np.int32 if len(values) < 2**31 else np.int64
        arrays = values, columns.view(np.int32), offsets.astype(index)
        return scipy.sparse.csr_array(arrays, shape=(len(self), len(self)))

    def laplacian_operator(self) -> scipy.sparse.linalg.LinearOperator:
        """L for SciPy's solvers, such as `eigsh` and `cg`. No matrix is formed."""

        def apply(x: NDArray[Any]) -> NDArray[Any]:
            if np.iscomplexobj(x):
                return apply(x.real) + 1j * apply(x.imag)
            return _reshape_like(x, self._laplacian.apply(to_signal_rows(x)))

        shape = len(self), len(self)
        return scipy.sparse.linalg.LinearOperator(shape, apply, apply, apply, np.float64, apply)


def _restore_graph(version: int, cls: type[Graph], definition: _Definition) -> Graph:
    if version != PICKLE_FORMAT:
        raise ValueError(
            f"the pickled Graph has format {version}, expected {PICKLE_FORMAT}; upgrade graphband"
        )
    kind, source, keywords = definition
    return cls(source, **keywords) if kind == "points" else cls.from_scipy(source, **keywords)


def _reshape_like(signal: ArrayLike, columns: list[Reals]) -> Reals:
    return (columns[0] if len(columns) == 1 else np.array(columns).T).reshape(np.shape(signal))
