"""Predicting and choosing labels. graphband's time is that of the whole command, with its files.

A peer starts from arrays in memory, with coincident points merged for it, since it fails on them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import graphlearning as gl
import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier
from sklearn.semi_supervised import LabelSpreading

from .harness import Array, Harness, Result, Run, inside_s3, mixture

Integers = NDArray[np.int64]
Peer = Callable[[Array, Integers, Integers], Integers]


def spreading(points: Array, rows: Integers, labels: Integers) -> Integers:
    known = np.full(len(points), -1)
    known[rows] = labels
    model = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.99, max_iter=1000, n_jobs=-1)
    return model.fit(points, known).transduction_


def laplace(points: Array, rows: Integers, labels: Integers) -> Integers:
    return gl.ssl.laplace(gl.weightmatrix.knn(points, 10)).fit_predict(rows, labels)


def laplace_by_lu(points: Array, rows: Integers, labels: Integers) -> Integers:
    """Laplace learning on the components that hold a label, and the nearest label elsewhere."""
    weights = gl.weightmatrix.knn(points, 10).tocsr()
    components = connected_components(weights)[1]
    free = np.setdiff1d(np.flatnonzero(np.isin(components, components[rows])), rows)
    laplacian = (sp.diags(np.ravel(weights.sum(axis=1))) - weights).tocsr()[free]
    factors = splu(laplacian[:, free].tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    predicted = KNeighborsClassifier(1).fit(points[rows], labels).predict(points)
    predicted[free] = factors.solve(-laplacian[:, rows] @ np.eye(labels.max() + 1)[labels]).argmax(axis=1)
    return predicted


class Task:
    """Points with known classes, of which graphband and the peers see a few."""

    def __init__(self, harness: Harness, points: Array, truth: Integers) -> None:
        self.harness, self.points, self.truth = harness, points, truth
        self.file = harness.save("points", points)

    @classmethod
    def from_table(cls, harness: Harness, path: Path) -> "Task":
        table = pd.read_csv(path, keep_default_na=False)
        truth = pd.factorize(table.pop("label"), sort=True)[0]
        return cls(harness, np.ascontiguousarray(table.select_dtypes("number"), dtype=float), truth)

    def draw(self, budget: str, seed: int) -> Integers:
        """So many rows of each class, or a uniform share such as `1%`."""
        random, n = np.random.default_rng(seed), len(self.truth)
        if budget.endswith("%"):
            return random.choice(n, round(n * float(budget[:-1]) / 100), replace=False)
        classes = (np.flatnonzero(self.truth == each) for each in np.unique(self.truth))
        return np.concatenate([random.permutation(rows)[: int(budget)] for rows in classes])

    def accuracy(self, predicted: NDArray[np.generic], rows: Integers) -> float:
        return 100 * float(np.delete(predicted == self.truth, rows).mean())

    def command(self, name: str, rows: Integers, *options: object) -> tuple[Run, Integers]:
        known, output = np.full(len(self.truth), np.nan), self.harness.directory / "output.npy"
        known[rows] = self.truth[rows]
        labels = ["--labels", self.harness.save("labels", known)] if len(rows) else []
        run = self.harness.graphband(name, self.file, *labels, *options, "-o", output, repeats=1)
        return run, np.load(output).astype(np.int64)

    def evaluate_graphband(self, rows: Integers) -> tuple[Run, float]:
        run, predicted = self.command("predict", rows)
        return run, self.accuracy(predicted, rows)

    def evaluate_peer(self, peer: Peer, rows: Integers) -> tuple[float, float]:
        distinct, position = np.unique(self.points, axis=0, return_inverse=True)
        labeled, first = np.unique(position[rows], return_index=True)
        classes, labels = np.unique(self.truth[rows[first]], return_inverse=True)
        seconds, predicted = self.harness.time_fastest(partial(peer, distinct, labeled, labels), 1)
        return seconds, self.accuracy(classes[predicted][position], rows)

    def compare(self, job: str, budget: str, name: str, peer: Peer, draws: int) -> Result:
        """Mean accuracies over the draws, and the fastest run of each side."""
        drawn = [self.draw(budget, seed) for seed in range(draws)]
        runs, accuracies = zip(*map(self.evaluate_graphband, drawn), strict=True)
        seconds, peer_score = zip(*(self.evaluate_peer(peer, rows) for rows in drawn), strict=True)
        peak = max(run.peak_bytes for run in runs) / 1e6
        notes = f"{np.mean(accuracies):.2f}% against {np.mean(peer_score):.2f}%; {peak:.0f} MB"
        return Result(job, min(run.seconds for run in runs), name, min(seconds), notes)


def load_tables(harness: Harness, *names: str) -> Iterator[tuple[str, Task]]:
    for name in names:
        if harness.data and (path := harness.data / f"{name}.csv.gz").exists():
            yield name, Task.from_table(harness, path)


def time_million_points(harness: Harness) -> Iterator[Result]:
    task = Task(harness, points := mixture(10**6), inside_s3(points))
    yield task.compare("predict, n = 1e6, 1%", "1%", "LabelSpreading", spreading, 1)
    yield task.compare("predict, n = 1e6, 1%", "1%", "GraphLearning", laplace, 1)
    run, _ = task.command("select", np.arange(0), "--count", 1000)
    seconds, _ = harness.time_fastest(lambda: KMeans(1000, random_state=0).fit(points[:50_000]), 1)
    yield Result("select 1000, n = 1e6", run.seconds, "KMeans on 50,000", seconds)


def time_real_tables(harness: Harness) -> Iterator[Result]:
    for name, task in load_tables(harness, "mnist5k", "optdigits", "pendigits", "skin", "cities"):
        peer = ("sparse LU", laplace_by_lu) if name == "cities" else ("GraphLearning", laplace)
        for budget in ("5", "1%"):
            yield task.compare(f"predict, {name}, {budget}", budget, *peer, harness.repeats)


def time_selection(harness: Harness) -> Iterator[Result]:
    """Accuracy after 20 chosen labels, and after 50 that were chosen ten at a time."""
    for name, task in load_tables(harness, "mnist5k", "optdigits", "pendigits"):
        seeds = range(harness.repeats)
        chosen = [task.command("select", np.arange(0), "--count", 20, "--seed", seed) for seed in seeds]
        drawn = (np.random.default_rng(seed).choice(len(task.truth), 20, replace=False) for seed in range(10))
        peer_runs = [
            harness.time_fastest(partial(select_nearest_to_means, task.points, seed), 1) for seed in seeds
        ]
        graphband_score, peer_score, random = (
            np.mean([task.evaluate_graphband(rows)[1] for rows in each])
            for each in ([rows for _, rows in chosen], [rows for _, rows in peer_runs], drawn)
        )
        seconds = min(seconds for seconds, _ in peer_runs)
        notes = f"{graphband_score:.1f}% against {peer_score:.1f}%, and {random:.1f}% for random labels"
        yield Result(f"select 20, {name}", min(run.seconds for run, _ in chosen), "KMeans", seconds, notes)

        loops = np.array(
            [[*run_graphband_loop(task, seed), *run_peer_loop(task, seed)] for seed in seeds]
        ).mean(axis=0)
        notes = f"{loops[1]:.2f}% against {loops[3]:.2f}%"
        yield Result(f"uncertain to 50 labels, {name}", loops[0], "GraphLearning", loops[2], notes)


def select_nearest_to_means(points: Array, seed: int) -> Integers:
    return np.unique(KMeans(20, random_state=seed).fit_transform(points).argmin(axis=0))


def run_graphband_loop(task: Task, seed: int) -> tuple[float, float]:
    rows, seconds = task.draw("1", seed), 0.0
    while len(rows) < 50:
        run, more = task.command("select", rows, "--count", 10, "--method", "uncertain", "--seed", seed)
        rows, seconds = np.concatenate([rows, more]), seconds + run.seconds
    return seconds, task.evaluate_graphband(rows)[1]


def run_peer_loop(task: Task, seed: int) -> tuple[float, float]:
    """Uncertainty sampling at its best: one label at a time."""

    def loop() -> float:
        rows, model = task.draw("1", seed), gl.ssl.laplace(gl.weightmatrix.knn(task.points, 10))
        learner = gl.active_learning.active_learner(
            model, gl.active_learning.unc_sampling, rows, task.truth[rows]
        )
        while len(learner.labeled_ind) < 50:
            more = learner.select_queries()
            learner.update(more, task.truth[more])
        return task.accuracy(model.predict(), learner.labeled_ind)

    return task.harness.time_fastest(loop, 1)
