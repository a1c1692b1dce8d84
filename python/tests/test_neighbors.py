"""Neighbour searches against scikit-learn's, and graphs that are handed between libraries."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse
from graphband import DensityRegressor, Graph, GraphClassifier, NeighborsTransformer
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits, make_moons
from sklearn.manifold import TSNE, trustworthiness
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

POINTS = np.random.default_rng(0).normal(size=(500, 20))
IMAGES, DIGITS = load_digits(return_X_y=True)
PARTIAL_DIGITS = np.where(np.arange(len(DIGITS)) < 100, DIGITS, -1)


@parametrize_with_checks([NeighborsTransformer(3)])
def test_transformer_passes_estimator_checks(estimator: BaseEstimator, check: Callable[[Any], None]) -> None:
    check(estimator)


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [1, 7])
def test_transformer_matches_scikit_learn(mode: Any, metric: Any, count: int) -> None:
    actual = NeighborsTransformer(count, mode=mode, metric=metric)
    expected = KNeighborsTransformer(n_neighbors=count, mode=mode, metric=metric)
    for method, rows in [("fit_transform", POINTS[:400]), ("transform", POINTS[400:])]:
        graphs = [getattr(transformer, method)(rows) for transformer in (actual, expected)]
        np.testing.assert_array_equal(graphs[0].indptr, graphs[1].indptr)
        np.testing.assert_array_equal(graphs[0].indices, graphs[1].indices)
        np.testing.assert_allclose(graphs[0].data, graphs[1].data, atol=1e-6)
    np.testing.assert_allclose(actual.kneighbors(), expected.kneighbors(), atol=1e-6)


def test_approximate_transformer_feeds_tsne() -> None:
    transformer = NeighborsTransformer(31, neighbors="approximate")
    tsne = TSNE(metric="precomputed", init="random", perplexity=10, max_iter=300, random_state=0)
    embedding = make_pipeline(transformer, tsne).fit_transform(IMAGES[:600])
    assert transformer.recall_ is not None and transformer.recall_ >= 0.97
    assert trustworthiness(IMAGES[:600], embedding) > 0.95


@pytest.mark.parametrize("dtype", ["u1", "i1", "f2", "f4"])
def test_narrow_types_are_kept_and_give_the_same_classes(dtype: str) -> None:
    points = IMAGES.astype(dtype)
    model = GraphClassifier().fit(points, PARTIAL_DIGITS)
    assert np.shares_memory(model.X_, points)
    np.testing.assert_array_equal(
        model.transduction_, GraphClassifier().fit(IMAGES, PARTIAL_DIGITS).transduction_
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_results_of_dense_rows(metric: Any) -> None:
    points = IMAGES * np.random.default_rng(0).uniform(0.9, 1.1, IMAGES.shape)
    sparse = scipy.sparse.csc_matrix(points)
    values = np.where(PARTIAL_DIGITS < 0, np.nan, DIGITS)
    for estimator in (GraphClassifier(metric=metric), DensityRegressor(metric=metric, euclidean=True)):
        expected = estimator.fit(points[:1500], values[:1500]).predict(sparse[1500:])
        actual = estimator.fit(sparse[:1500], values[:1500]).predict(points[1500:])
        assert np.isclose(actual, expected, atol=1e-4).mean() > 0.99
    assert abs(Graph(sparse, metric=metric).to_scipy() - Graph(points, metric=metric).to_scipy()).max() < 1e-5


def test_rows_without_a_common_feature_are_unreached() -> None:
    points = scipy.sparse.csr_array([[1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]])
    model = GraphClassifier(metric="cosine").fit(points, [0, -1, 1, -1, -1])
    assert (model.n_unreached_, model.transduction_[1]) == (2, 0)
    assert model.confidence_[3:].tolist() == [0, 0]
    assert model.predict_proba(points[[4]]).max() < 0.9


def test_precomputed_distances_give_the_results_of_points() -> None:
    points, sides = make_moons(600, noise=0.08, random_state=0)
    labels = np.where(np.arange(500) < 20, sides[:500], -1)
    expected = GraphClassifier().fit(points[:500], labels)
    pipeline = make_pipeline(NeighborsTransformer(15), GraphClassifier(metric="precomputed")).fit(
        points[:500], labels
    )
    dense = GraphClassifier(metric="precomputed").fit(pairwise_distances(points[:500]), labels)
    for actual in (
        pipeline.predict_proba(points[500:]),
        dense.predict_proba(pairwise_distances(points[500:], points[:500])),
    ):
        np.testing.assert_allclose(actual, expected.predict_proba(points[500:]), atol=0.02)


def test_graph_predicts_and_pickles() -> None:
    expected = GraphClassifier().fit(IMAGES, PARTIAL_DIGITS).transduction_
    graph = Graph(IMAGES, laplacian="normalized")
    np.testing.assert_array_equal(graph.predict(PARTIAL_DIGITS), expected)
    for original in (graph, Graph.from_scipy(graph.to_scipy())):
        copy = pickle.loads(pickle.dumps(original))
        assert copy.summary == original.summary
        np.testing.assert_array_equal(copy.moments(DIGITS), original.moments(DIGITS))
        np.testing.assert_array_equal(copy.predict(PARTIAL_DIGITS), original.predict(PARTIAL_DIGITS))
