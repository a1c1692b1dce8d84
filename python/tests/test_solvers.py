"""Eigenpairs and filters against dense linear algebra."""

import graphband
import numpy as np
import pytest

POINTS = np.random.default_rng(0).normal(size=(300, 2))
SIGNAL = np.random.default_rng(1).normal(size=300)


@pytest.mark.parametrize("laplacian", ["combinatorial", "normalized", "random-walk"])
def test_eigenpairs_and_tikhonov_match_dense_results(laplacian: str) -> None:
    graph = graphband.Graph(POINTS, knn=8, laplacian=laplacian)
    matrix = graph.to_scipy("laplacian").toarray()
    expected = np.sort(np.linalg.eigvals(matrix).real)
    values, vectors, residuals = graph.eigenpairs(6)
    np.testing.assert_allclose(values, expected[:6], atol=1e-6 * expected[-1])
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=1e-5 * expected[-1])
    assert residuals.max() <= 1e-6 * expected[-1]

    is_known = np.arange(300) % 3 > 0
    filled = graph.filter(np.where(is_known, SIGNAL, np.nan), tikhonov=2.0)
    np.testing.assert_allclose(
        filled, np.linalg.solve(np.diag(is_known) + 2 * matrix, is_known * SIGNAL), atol=1e-6
    )


def test_callable_response_matches_dense_filter_and_raises_its_own_exception() -> None:
    graph = graphband.Graph(POINTS, knn=8, laplacian="normalized")
    values, vectors = np.linalg.eigh(graph.to_scipy("laplacian").toarray())
    expected = vectors @ (np.cos(values) * (vectors.T @ SIGNAL))
    np.testing.assert_allclose(graph.filter(SIGNAL, response=np.cos), expected, atol=1e-6)
    with pytest.raises(KeyError):
        graph.filter(SIGNAL, response={}.__getitem__)


def test_wavelets_preserve_the_energy_of_each_column() -> None:
    signals = np.c_[SIGNAL, POINTS[:, 0]]
    bands = graphband.Graph(POINTS).filter(signals, wavelets=4)
    assert bands.shape == (300, 2, 4)
    np.testing.assert_allclose((bands**2).sum(axis=(0, 2)), (signals**2).sum(axis=0), rtol=1e-6)
