"""Linear solves, eigenpairs and everyday filters. Both sides work on the same graph."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyamg
import pygsp
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg, eigsh, lobpcg

from .harness import Array, Harness, Result, duration, mixture
from .shapes import SHAPES, Classes, draw_labels, generate_shape


def export_graph(harness: Harness, points: Path, *options: object) -> sp.csr_matrix:
    harness.graphband("graph", points, *options, "-o", harness.directory / "graph.npz", repeats=1)
    return sp.csr_matrix(sp.load_npz(harness.directory / "graph.npz"))


def normalize(weights: sp.csr_matrix) -> tuple[sp.csr_matrix, Array]:
    """The normalised Laplacian and its null vector."""
    sqrt_degrees = np.sqrt(np.ravel(weights.sum(1)))
    scaling = sp.diags(1 / sqrt_degrees)
    laplacian = sp.csr_matrix(sp.identity(len(sqrt_degrees)) - scaling @ weights @ scaling)
    laplacian.indices = laplacian.indices.astype(np.int32)
    laplacian.indptr = laplacian.indptr.astype(np.int32)
    return laplacian, sqrt_degrees


def build_preconditioner(matrix: sp.csr_matrix, null_vector: Array) -> LinearOperator:
    options = {"B": null_vector[:, None], "strength": ("symmetric", {"theta": 0.05}), "max_coarse": 500}
    return pyamg.smoothed_aggregation_solver(matrix, **options).aspreconditioner()


def solve_with_pyamg(
    weights: sp.csr_matrix, labels: Classes, max_iterations: int, iterates: list[Classes] | None = None
) -> Classes:
    """The classes of the minimiser of uᵀ(N + 10N²)u, and -1 in components without a label.

    `iterates` receives the classes after each iteration.
    """
    components = sp.csgraph.connected_components(weights)[1]
    is_reached = np.isin(components, components[labels >= 0])
    laplacian, sqrt_degrees = normalize(weights)
    is_free = (labels < 0) & is_reached

    def apply_penalty(u: Array) -> Array:
        product = laplacian @ u
        return (product + 10 * (laplacian @ product))[is_free]

    def embed(values: Array) -> Array:
        u = np.zeros(len(labels))
        u[is_free] = values
        return u

    def classify(solution: Array) -> Classes:
        scores = (boundary + embed(solution)) / sqrt_degrees
        volumes = sqrt_degrees**2 * is_reached
        mean = np.average(scores, weights=volumes)
        crispness = np.average((scores - mean) ** 2, weights=volumes) / (mean * (1 - mean))
        classes = scores + (1 - min(1, 2 * crispness)) * (0.5 - mean) > 0.5
        return np.where(is_free, classes, labels)

    boundary = sqrt_degrees * (labels == 1)
    system = LinearOperator((is_free.sum(),) * 2, lambda values: apply_penalty(embed(values)), dtype=float)
    preconditioner = build_preconditioner(laplacian[is_free][:, is_free], sqrt_degrees[is_free])
    callback = None if iterates is None else lambda solution: iterates.append(classify(solution))
    options = {"rtol": 1e-9, "M": preconditioner, "maxiter": max_iterations, "callback": callback}
    return classify(cg(system, -apply_penalty(boundary), **options)[0])


def compare_solve(harness: Harness, shape: str, row_count: int, label_count: int, decades: int = 0) -> Result:
    """With `decades`, the graph is imported, with vertex strengths that span so many powers of ten."""
    points, classes = generate_shape(shape, row_count)
    labels = draw_labels(classes, label_count)
    source: list[object] = [harness.save("points", points), "--knn", 15]
    weights = export_graph(harness, harness.directory / "points.npy", "--knn", 15)
    if decades:
        strengths = sp.diags(10 ** (decades * np.random.default_rng(1).random(row_count)))
        weights = sp.csr_matrix(strengths @ weights @ strengths)
        sp.save_npz(harness.directory / "uneven.npz", weights, compressed=False)
        source = ["--graph", harness.directory / "uneven.npz"]
    output = harness.directory / "classes.npy"
    plain = "--scaling", "none", "--label-weight", "inf"
    report = harness.graphband(
        "predict", *source, *plain, "--labels", harness.save("labels", labels), "-o", output
    ).report
    iterates: list[Classes] = []
    expected = solve_with_pyamg(weights, labels, 1000, iterates)

    def measure_agreement(actual: Classes) -> float:
        return float((actual == expected)[expected >= 0].mean())

    # The peer stops at the first iteration that agrees with the minimiser on 99.9% of the rows.
    count = next(index for index, iterate in enumerate(iterates, 1) if measure_agreement(iterate) >= 0.999)
    seconds, _ = harness.time_fastest(partial(solve_with_pyamg, weights, labels, count), 1)
    job = f"solve, {shape}{', uneven' * (decades > 0)}, n = {row_count:.0e}, {label_count} labels"
    agreement = measure_agreement(np.load(output).ravel())
    notes = f"{agreement:.3%} agree, converged {report['converged']}"
    notes += f", {report['iterations']} iterations against {count}"
    return Result(job, report["seconds"]["solve"], "CG with PyAMG", seconds, notes)


def time_solves(harness: Harness) -> Iterator[Result]:
    for row_count in (10**4, 2 * 10**5, 10**6):
        yield compare_solve(harness, "spirals", row_count, 10)


def check_shapes(harness: Harness) -> Iterator[Result]:
    for shape in SHAPES:
        for row_count, label_count in ((5000, 2), (5000, 1000), (10**5, 2), (10**5, 40)):
            yield compare_solve(harness, shape, row_count, label_count)
        yield compare_solve(harness, shape, 10**4, 10, decades=4)


def compare_eigenpairs(harness: Harness, name: str, points: Array, count: int, factorizes: bool) -> Result:
    """Shift-invert is tried only if `factorizes`, and plain Lanczos only if not: the other takes minutes."""
    weights = export_graph(harness, harness.save("points", points), "--knn", 15)
    options = "--laplacian", "normalized", "--eigenpairs", count, "--at", 0
    report = harness.graphband("spectrum", "--graph", harness.directory / "graph.npz", *options).report
    laplacian, null_vector = normalize(weights)
    identity = sp.identity(len(points))

    def run_lobpcg() -> Array:
        start = np.c_[null_vector, np.random.default_rng(0).normal(size=(len(points), count - 1))]
        preconditioner = build_preconditioner(sp.csr_matrix(laplacian + 1e-7 * identity), null_vector)
        return lobpcg(laplacian, start, M=preconditioner, tol=1e-6, largest=False, maxiter=500)[0]

    peers: dict[str, Callable[[], Array]] = {
        "`eigsh`": lambda: 2 - eigsh(2 * identity - laplacian, count, tol=1e-6)[0]
    }
    if factorizes:
        peers = {
            "shift-invert": lambda: eigsh(laplacian, count, sigma=-1e-6, tol=1e-6)[0],
            "LOBPCG with PyAMG": run_lobpcg,
        }
    results = {peer: harness.time_fastest(solve, 1) for peer, solve in peers.items()}
    best = min(results, key=lambda peer: results[peer][0])
    difference = np.abs(np.sort(results[best][1]) - report["eigenvalues"]).max()
    times = ", ".join(f"{peer} {duration(seconds)}" for peer, (seconds, _) in results.items())
    notes = f"{difference:.0e} apart, {report['eigensolver']['iterations']} iterations; {times}"
    return Result(
        f"{count} eigenpairs, {name}", report["eigensolver"]["seconds"], best, results[best][0], notes
    )


def time_eigenpairs(harness: Harness) -> Iterator[Result]:
    """`--data` may hold MNIST as mnist_x.npy."""
    for count in (16, 64):
        yield compare_eigenpairs(
            harness, "spirals, n = 2e5", generate_shape("spirals", 2 * 10**5)[0], count, True
        )
        if harness.data and (path := harness.data / "mnist_x.npy").exists():
            yield compare_eigenpairs(harness, "MNIST", np.load(path), count, False)


def time_everyday_filters(harness: Harness) -> Iterator[Result]:
    row_count, sigma, tau = 10**6, 0.002, 100.0
    points = harness.save("points", mixture(row_count))
    signal = np.random.default_rng(1).standard_normal(row_count)
    output = harness.directory / "filtered.npy"
    arguments = "filter", points, "--signal", harness.save("signal", signal), "--sigma", sigma, "-o", output
    weights = export_graph(harness, points, "--sigma", sigma, "--radius", "auto") / row_count

    def solve_tikhonov() -> Array:
        graph = pygsp.graphs.Graph(weights)
        return pygsp.learning.regression_tikhonov(graph, signal.copy(), np.ones(row_count, bool), tau)

    run = harness.graphband(*arguments, "--tikhonov", tau)
    seconds, expected = harness.time_fastest(solve_tikhonov, 1)
    difference = np.linalg.norm(np.load(output).ravel() - expected) / np.linalg.norm(expected)
    yield Result("Tikhonov, n = 1e6", run.seconds, "PyGSP", seconds, f"{difference:.0e} apart")

    run = harness.graphband(*arguments, "--wavelets", 4)

    def apply_frame() -> Array:
        graph = pygsp.graphs.Graph(weights)
        graph.estimate_lmax()
        return pygsp.filters.Meyer(graph, 4).filter(signal, order=run.report["degree"])

    seconds, _ = harness.time_fastest(apply_frame, 1)
    yield Result(
        "4 wavelets, n = 1e6", run.seconds, "PyGSP", seconds, f"degree {run.report['degree']} on both sides"
    )
