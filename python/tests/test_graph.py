"""`Graph` against the dense definitions."""

import math
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg
from graphband import Graph
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

POINTS = np.random.default_rng(0).normal(size=(400, 2))
SIGNAL = POINTS[:, 0] > 0
SIGMA = 0.3


def compute_dense_weights(radius: float = math.inf) -> NDArray[np.float64]:
    distances = cdist(POINTS, POINTS)
    weights = np.exp(-(distances**2) / (2 * SIGMA**2)) / (2 * np.pi * SIGMA**2)
    return weights * (distances > 0) * (distances <= radius)


def compute_dense_laplacian(radius: float = math.inf) -> NDArray[np.float64]:
    weights = compute_dense_weights(radius)
    return (np.diag(weights.sum(axis=1)) - weights) / len(weights)


@pytest.mark.parametrize(("radius", "operator"), [(0.8, "csr"), (0.8, "tiles"), (math.inf, "grid")])
def test_spectral_results_match_dense_definitions(radius: float, operator: Any) -> None:
    graph, laplacian = (
        Graph(POINTS, sigma=SIGMA, radius=radius, operator=operator),
        compute_dense_laplacian(radius),
    )
    frequencies, vectors = np.linalg.eigh(laplacian)
    energy = (vectors.T @ SIGNAL) ** 2 / SIGNAL.sum()
    omegas = [(energy @ frequencies**m) ** (1 / m) for m in (1, 2, 5, 10, 20)]
    np.testing.assert_allclose(graph.moments(SIGNAL), omegas, rtol=1e-4)
    assert graph.moments(SIGNAL, 5) == pytest.approx(omegas[2], rel=1e-4)

    exact, estimate = frequencies[np.cumsum(energy) >= 1 - 1e-4][0], graph.bandwidth(SIGNAL)
    assert estimate.value == pytest.approx(exact, rel=0.03)
    assert estimate.bracket[0] <= exact * (1 + 1e-5) and exact * (1 - 1e-5) <= estimate.bracket[1]
    assert graph.classes(SIGNAL)[True].bandwidth.value == pytest.approx(estimate.value, rel=0.01)

    np.testing.assert_allclose(graph.count(frequencies[[99, 299]] + 1e-6).share, [0.25, 0.75], atol=0.02)
    heat = scipy.linalg.expm(-20 * laplacian) @ POINTS
    np.testing.assert_allclose(graph.filter(POINTS, heat=20), heat, atol=2e-5)
    parts = graph.filter(SIGNAL, lowpass=0.05) + graph.filter(SIGNAL, highpass=0.05)
    np.testing.assert_allclose(parts, SIGNAL, atol=2e-3)

    graph.to_scipy().check_format(full_check=True)
    np.testing.assert_allclose(
        graph.to_scipy().toarray(), compute_dense_weights(radius), rtol=1e-6, atol=1e-30
    )
    np.testing.assert_allclose(graph.to_scipy("laplacian").toarray(), laplacian, rtol=1e-6, atol=1e-30)


def test_scipy_solvers_accept_the_operator() -> None:
    operator = Graph(POINTS, sigma=SIGMA, radius=math.inf, operator="grid").laplacian_operator()
    laplacian, identity = compute_dense_laplacian(), scipy.sparse.eye_array(len(POINTS))
    top = scipy.sparse.linalg.eigsh(operator, 3, return_eigenvectors=False)
    np.testing.assert_allclose(np.sort(top), np.linalg.eigvalsh(laplacian)[-3:], rtol=1e-5)
    shifted = operator + scipy.sparse.linalg.aslinearoperator(0.01 * identity)
    solution, status = scipy.sparse.linalg.cg(shifted, SIGNAL.astype(float), rtol=1e-8)
    assert status == 0
    np.testing.assert_allclose((laplacian + 0.01 * identity) @ solution, SIGNAL, atol=1e-4)
    for x in (POINTS, POINTS[:, :1], POINTS @ [1, 1j]):
        np.testing.assert_allclose(operator.T @ x, laplacian @ x, atol=1e-6)


def test_any_array_gives_the_same_graph() -> None:
    integers = np.round(20 * POINTS)
    expected = Graph(integers).moments(SIGNAL)
    forms = [integers.astype(dtype) for dtype in ("f2", "f4", ">f8", "i1", "i8", np.longdouble, object)]
    forms += [
        np.asfortranarray(integers),
        integers.repeat(2, axis=0)[::2],
        integers.tolist(),
        pd.DataFrame(integers),
    ]
    for form in forms:
        np.testing.assert_array_equal(Graph(form).moments(SIGNAL.tolist()), expected)


MEMORY_PROBE = """
import re, sys, numpy as np, scipy.sparse.linalg, graphband
def get_peak_bytes():
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
points = np.full((4000, 4000), 1.0, order=sys.argv[1])
points[:20, 0] = np.arange(20)
graphband.Graph(points[:20], knn=3)
before = get_peak_bytes()
graphband.Graph(points, knn=3)
print((get_peak_bytes() - before) / points.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak resident size from /proc")
def test_c_contiguous_points_are_not_copied() -> None:
    """Duplicate rows keep the graph small, so only a copy of the input can raise the peak."""
    growth = {
        order: float(subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, order])) for order in "CF"
    }
    assert growth["C"] < 0.2
    assert growth["F"] > 0.8, "the probe must detect the copy of a Fortran-ordered array"


def test_from_scipy_symmetrizes_and_drops_loops() -> None:
    directed = kneighbors_graph(POINTS, 5, include_self=True)
    graph = Graph.from_scipy(directed)
    expected = (directed + directed.T).toarray() / 2 - np.eye(len(POINTS))
    np.testing.assert_allclose(graph.to_scipy().toarray(), expected)
    assert (graph.summary["loops"], graph.summary["asymmetric"]) == (len(POINTS), True)
    assert len(set(graph.select(10))) == 10
    by_distance = Graph.from_scipy(kneighbors_graph(POINTS, 7, mode="distance"), distances=True)
    np.testing.assert_allclose(by_distance.moments(SIGNAL), Graph(POINTS, knn=7).moments(SIGNAL), rtol=1e-5)


def test_classes_keep_their_names() -> None:
    labels = np.array(["10", "2", "None"], object)[np.digitize(POINTS[:, 0], [-1, 0])]
    graph = Graph(POINTS)
    for name, measured in graph.classes(labels, m=[3]).items():
        assert measured.size == (labels == name).sum()
        assert measured.omega[3] == pytest.approx(graph.moments(labels == name, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Graph([[0.0, 1.0], [2.0, math.nan]]), "row 1, column 1 is NaN"),
        (lambda: Graph(np.empty((0, 2))), "no points"),
        (lambda: Graph([1j, 2j]), "real numbers"),
        (lambda: Graph(["a", "b"]), "real numbers"),
        (lambda: Graph(np.zeros((2, 2, 2))), "dimension"),
        (lambda: Graph(POINTS, sigma=-1), "`sigma` must be from"),
        (lambda: Graph(POINTS, radius=0), "above 0"),
        (lambda: Graph(POINTS, knn=-2), "at least 1"),
        (lambda: Graph(POINTS[:3], knn=5), "knn=5 requires at least 6 distinct points, got 3"),
        (lambda: Graph(POINTS, metric="taxi"), "cosine"),  # type: ignore[arg-type]
        (lambda: Graph(POINTS).moments([1, 0]), "length 2, expected 400"),
        (lambda: Graph(POINTS).moments(SIGNAL, 0), "at least 1"),
        (lambda: Graph(POINTS).filter(SIGNAL), "one of"),
        (lambda: Graph(POINTS).classes(-SIGNAL.astype(int)), "missing ones cannot be predicted"),
        (lambda: Graph(POINTS).select(401), "400 distinct"),
        (lambda: Graph.from_scipy(np.ones((2, 3))), "square"),
        (lambda: Graph.from_scipy(compute_dense_laplacian()), "Laplacian"),
    ],
)
def test_invalid_input_raises_value_error(call: Callable[[], object], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        call()


def test_oversized_graph_raises_memory_error() -> None:
    points = np.random.default_rng(0).random((1_000_000, 2))
    with pytest.raises(MemoryError, match="GB"):
        Graph(points, sigma=1, radius=10)
    with pytest.raises(MemoryError, match="GB"):
        Graph(points, sigma=0.1, radius=math.inf).to_scipy()
