"""Building a graph, and one product with it. The peers get points in k-d order and plans made once."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.neighbors import radius_neighbors_graph

from .harness import Array, Harness, Result, duration, mixture
from .products import build_scipy_weights, create_mkl_product, create_nufft_product, sort_in_tree_order


def sample_normal_3d() -> Array:
    return np.random.default_rng(0).standard_normal((10**6, 3))


def time_sparse(harness: Harness) -> Iterator[Result]:
    yield from time_truncated_graph(harness, "2-D, n = 1e6", mixture(10**6), 0.002)
    yield from time_truncated_graph(harness, "3-D, n = 1e6", sample_normal_3d(), 0.0175)


def time_complete(harness: Harness) -> Iterator[Result]:
    yield time_complete_graph(harness, "2-D, n = 1e6", mixture(10**6), 0.02)
    yield time_complete_graph(harness, "2-D, n = 1e7", mixture(10**7), 0.02)
    yield time_complete_graph(harness, "3-D, n = 1e6", sample_normal_3d(), 0.1)


def time_truncated_graph(harness: Harness, name: str, points: Array, sigma: float) -> Iterator[Result]:
    run = harness.run("examples/time_products", harness.save("points", points), sigma, "auto")
    radius, nonzeros = (run.report["graph"]["radius"], 2 * run.report["graph"]["edges"])
    build, weights = harness.time_fastest(
        lambda: build_scipy_weights(sort_in_tree_order(points), sigma, radius)
    )
    assert weights.nnz == nonzeros
    ordered = sort_in_tree_order(points)
    other, _ = harness.time_fastest(
        lambda: radius_neighbors_graph(ordered, radius, mode="distance", n_jobs=-1), 1
    )
    notes = f"{nonzeros / len(points):.0f} neighbours, {run.peak_bytes / nonzeros:.1f} bytes a nonzero"
    yield Result(
        f"build, {name}", run.report["build"], "SciPy", build, f"{notes}; scikit-learn {duration(other)}"
    )

    x, seconds = np.sin(np.arange(len(points))), []
    for symmetric in (False, True):
        min_seconds, y = harness.time_fastest(partial(create_mkl_product(weights, symmetric), x), 20)
        assert np.allclose(y, weights @ x)
        seconds.append(min_seconds)
    notes = f"SciPy {duration(harness.time_fastest(lambda: weights @ x)[0])}"
    yield Result(f"product, {name}", run.report["product"], "MKL", min(seconds), notes)


def time_complete_graph(harness: Harness, name: str, points: Array, sigma: float) -> Result:
    run = harness.run("examples/time_products", harness.save("points", points), sigma, "inf")
    points, x = sort_in_tree_order(points), 1 + np.sin(np.arange(len(points)))
    probes, seconds = len(points) // 10 * np.arange(1, 10, 2), {}
    sums = np.array([np.exp(((points - points[i]) ** 2).sum(1) / (-2 * sigma**2)) @ x for i in probes])
    exact = sums / (2 * np.pi * sigma**2) ** (points.shape[1] / 2)
    for library in ("FINUFFT", "ducc0"):
        seconds[library], y = harness.time_fastest(
            partial(create_nufft_product(points, sigma, library), x), 5
        )
        assert np.linalg.norm(y[probes] - exact) < 1e-4 * np.linalg.norm(exact)
    best, other = sorted(seconds, key=seconds.__getitem__)
    notes = f"σ = {sigma}; {other} {duration(seconds[other])}"
    return Result(f"product, complete, {name}", run.report["product"], best, seconds[best], notes)
