"""Bandwidth and filtering as users do them today. graphband's time is that of the whole command."""

from collections.abc import Iterator

import numpy as np
import pygsp
import scipy.sparse as sp
from scipy.linalg import eigh_tridiagonal
from sklearn.neighbors import radius_neighbors_graph

from .harness import Array, Harness, Result, inside_s3, mixture
from .products import build_scipy_weights

N, SIGMA = 10**6, 0.002


def time_bandwidth(harness: Harness) -> Iterator[Result]:
    points = mixture(N)
    files = harness.save("points", points), "--labels", harness.save("labels", inside_s3(points))
    run = harness.graphband("bandwidth", *files, "--sigma", SIGMA)
    result = run.report["classes"][1]

    def peer() -> float:
        weights = radius_neighbors_graph(points, run.report["graph"]["radius"], mode="distance", n_jobs=-1)
        weights.data = np.exp(weights.data**2 / (-2 * SIGMA**2)) / (2 * np.pi * SIGMA**2)
        return estimate_bandwidth(
            sp.csr_matrix(laplacian(weights)), inside_s3(points).astype(np.float64), result["products"]
        )

    seconds, value = harness.time_fastest(peer, 1)
    notes = f"{result['bandwidth']:.4f} and {value:.4f} in {result['products']} steps; plus the label share"
    yield Result("bandwidth, n = 1e6", run.seconds, "scikit-learn, SciPy", seconds, notes)


def time_heat_filter(harness: Harness) -> Iterator[Result]:
    points, signal, tau = mixture(N), np.random.default_rng(1).standard_normal(N), 100.0
    files = harness.save("points", points), "--signal", harness.save("signal", signal)
    output = harness.directory / "smooth.npy"
    run = harness.graphband("filter", *files, "--sigma", SIGMA, "--heat", tau, "-o", output)
    radius, degree = run.report["graph"]["radius"], run.report["degree"]

    def peer() -> Array:
        graph = pygsp.graphs.Graph(build_scipy_weights(points, SIGMA, radius) / N)
        graph.estimate_lmax()
        return pygsp.filters.Heat(graph, scale=tau * graph.lmax).filter(signal, order=degree)

    seconds, peer_result = harness.time_fastest(peer, 1)
    difference = np.linalg.norm(np.load(output).ravel() - peer_result) / np.linalg.norm(peer_result)
    yield Result(
        "heat filter, n = 1e6", run.seconds, "PyGSP", seconds, f"degree {degree}, {difference:.0e} apart"
    )


def laplacian(weights: sp.csr_matrix) -> sp.csr_matrix:
    return (sp.diags(np.ravel(weights.sum(axis=1))) - weights) / weights.shape[0]


def estimate_bandwidth(matrix: sp.csr_matrix, signal: Array, steps: int, tail: float = 1e-4) -> float:
    vector, previous, alphas, betas = signal / np.linalg.norm(signal), np.zeros_like(signal), [], [0.0]
    for _ in range(steps):
        product = matrix @ vector - betas[-1] * previous
        alphas.append(product @ vector)
        product -= alphas[-1] * vector
        betas.append(float(np.linalg.norm(product)))
        previous, vector = vector, product / betas[-1]
    nodes, vectors = eigh_tridiagonal(alphas, betas[1:-1])
    weights = vectors[0, ::-1] ** 2
    return float(np.interp(np.log(tail), np.log(np.cumsum(weights) - weights / 2 + 1e-300), nodes[::-1]))
