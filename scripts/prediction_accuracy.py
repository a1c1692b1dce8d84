"""The accuracy and calibration of `predict` and `select` on real tables, beside public peers.

    python scripts/prediction_accuracy.py target/release/graphband DIR [predict] [select] [graphs]

DIR holds the tables that docs/performance.md lists; a missing one is skipped. scikit-learn's are built in.
"""

import argparse
import json
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import graphlearning as gl
import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import scale

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]
MAX_ROWS = 20_000
LABELS_PER_CLASS = (1, 5, 20)


@dataclass
class Table:
    """Distinct rows and their classes. graphband reads the columns, and a peer their encoding."""

    name: str
    frame: pd.DataFrame
    classes: Integers

    @classmethod
    def from_frame(cls, name: str, frame: pd.DataFrame, label: str) -> "Table":
        frame = frame.drop_duplicates(subset=frame.columns.drop(label)).rename(columns=str)
        frame = frame.sample(min(len(frame), 8000 if frame.shape[1] > 100 else MAX_ROWS), random_state=0)
        classes = pd.factorize(frame.pop(label), sort=True)[0]
        return cls(name, frame.reset_index(drop=True), classes)

    @cached_property
    def encoded(self) -> Reals:
        numbers = self.frame.select_dtypes("number")
        return np.asarray(pd.get_dummies(self.frame.fillna(numbers.mean())), dtype=float)

    @cached_property
    def weights(self) -> scipy.sparse.csr_matrix:
        distances, indices = NearestNeighbors(n_neighbors=11).fit(self.encoded).kneighbors(self.encoded)
        return gl.weightmatrix.knn(None, 10, knn_data=(indices, distances))


def load_tables(directory: Path) -> Iterator[Table]:
    for name in ("wine", "breast_cancer", "iris", "digits"):
        yield Table.from_frame(name, getattr(datasets, f"load_{name}")(as_frame=True).frame, "target")
    files = {
        "penguins": ("penguins.csv", "species", []),
        "titanic": ("titanic.csv", "survived", ["alive"]),
        "mpg": ("mpg.csv", "origin", ["name"]),
    }
    for name, (file, label, dropped) in files.items():
        if (path := directory / "files" / file).exists():
            yield Table.from_frame(name, pd.read_csv(path).drop(columns=dropped), label)
    if (path := directory / "files" / "breast-cancer-wisconsin.data").exists():
        frame = pd.read_csv(path, header=None, na_values="?").drop(columns=0).add_prefix("x")
        yield Table.from_frame("wisconsin", frame, "x10")
    for name in ("pendigits", "optdigits", "mnist5k", "lidar", "skin", "cities"):
        if (path := directory / f"{name}.csv.gz").exists():
            frame = pd.read_csv(path, keep_default_na=False).drop(columns="name", errors="ignore")
            yield Table.from_frame(name, frame, "label")
    if (path := directory / "clinc150_x.npy").exists():
        frame = (
            pd.DataFrame(np.load(path)).add_prefix("x").assign(label=np.load(directory / "clinc150_y.npy"))
        )
        yield Table.from_frame("clinc150", frame, "label")


def draw_rows(classes: Integers, count: int, seed: int) -> Integers:
    """`count` rows of each class. A negative class is unknown."""
    random = np.random.default_rng(seed)
    groups = (np.flatnonzero(classes == value) for value in np.unique(classes[classes >= 0]))
    return np.concatenate([random.permutation(rows)[:count] for rows in groups])


def compute_accuracy(predicted: NDArray[Any], classes: Integers, rows: Integers) -> float:
    return 100 * float(np.delete(predicted == classes, rows)[np.delete(classes, rows) >= 0].mean())


def compute_calibration_error(confidence: Reals, is_correct: NDArray[np.bool_]) -> float:
    """The expected calibration error, over ten bins of equal width."""
    bins = np.minimum((10 * confidence).astype(int), 9)
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(bins))


def predict_by_peers(table: Table, rows: Integers) -> dict[str, Integers]:
    points, labels, scores = table.encoded, table.classes[rows], scale(table.encoded)
    return {
        "1-NN": KNeighborsClassifier(1).fit(points[rows], labels).predict(points),
        "logistic": LogisticRegression(max_iter=300).fit(scores[rows], labels).predict(scores),
        "forest": RandomForestClassifier(random_state=0).fit(points[rows], labels).predict(points),
    } | predict_on_graph(table.weights, rows, labels)


def predict_on_graph(
    weights: scipy.sparse.csr_matrix, rows: Integers, labels: Integers
) -> dict[str, Integers]:
    return {
        "Laplace": gl.ssl.laplace(weights).fit_predict(rows, labels),
        "Poisson": gl.ssl.poisson(weights, solver="gradient_descent").fit_predict(rows, labels),
    }


@dataclass
class Runner:
    """Runs graphband on one input."""

    binary: str
    source: list[str]
    classes: Integers
    directory: Path

    @classmethod
    def from_table(cls, binary: str, table: Table, directory: Path) -> "Runner":
        table.frame.to_csv(path := directory / f"{table.name}.csv", index=False)
        return cls(binary, [str(path)], table.classes, directory)

    def run(self, *arguments: object) -> tuple[pd.DataFrame, dict[str, Any]]:
        output = self.directory / "output.csv"
        command = [self.binary, *map(str, arguments), *self.source, "--json", "-q", "-o", str(output)]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        return pd.read_csv(output), report

    def predict(self, rows: Integers, *options: object) -> tuple[float, float, dict[str, Any]]:
        """The accuracy and the calibration error on the other rows, and the report."""
        labels = np.full(len(self.classes), np.nan)
        labels[rows] = self.classes[rows]
        np.save(path := self.directory / "labels.npy", labels)
        output, report = self.run("predict", "--labels", path, *options)
        predicted = output["prediction"].to_numpy()
        others = np.delete(np.arange(len(labels)), rows)
        error = compute_calibration_error(
            output["confidence"].to_numpy()[others], (predicted == self.classes)[others]
        )
        return compute_accuracy(predicted, self.classes, rows), error, report


def find_best_peer(
    predict: Callable[[Integers], dict[str, Integers]], classes: Integers, draws: list[Integers]
) -> tuple[float, str]:
    results = [
        {name: compute_accuracy(predicted, classes, rows) for name, predicted in predict(rows).items()}
        for rows in draws
    ]
    return max((float(np.mean([result[name] for result in results])), name) for name in results[0])


def compare_predictions(
    runner: Runner, predict: Callable[[Integers], dict[str, Integers]], draw_count: int
) -> str:
    cells, error = [], 0.0
    for count in LABELS_PER_CLASS:
        draws = [draw_rows(runner.classes, count, seed) for seed in range(draw_count)]
        accuracy, error = np.mean([runner.predict(rows)[:2] for rows in draws], axis=0)
        peer_accuracy, peer = find_best_peer(predict, runner.classes, draws)
        cells.append(f"{accuracy:.1f} / {peer_accuracy:.1f} {peer}")
    return f"{' | '.join(cells)} | {error:.3f}"


def compare_selections(runner: Runner, table: Table) -> str:
    """The accuracy of `predict` after `select`, k-means (raw, then standardized) and random labels."""

    def measure_rows(rows: Integers) -> float:
        if len(set(table.classes[rows])) == 1:
            return 100 * float(np.mean(table.classes == table.classes[rows[0]]))
        return runner.predict(rows)[0]

    def measure(choose: Callable[[int], Integers], draw_count: int) -> float:
        return float(np.mean([measure_rows(choose(seed)) for seed in range(draw_count)]))

    def measure_count(count: int) -> str:
        def cluster(points: Reals, seed: int) -> Integers:
            return np.unique(KMeans(count, random_state=seed).fit_transform(points).argmin(axis=0))

        choosers: list[Callable[[int], Integers]] = [
            lambda seed: runner.run("select", "--count", count, "--seed", seed)[0]["row"].to_numpy(),
            lambda seed: cluster(table.encoded, seed),
            lambda seed: cluster(scale(table.encoded), seed),
            lambda seed: np.random.default_rng(seed).choice(len(table.classes), count, replace=False),
        ]
        draw_counts = (3, 2, 2, 8 if len(table.classes) < 3000 else 3)
        return " / ".join(f"{accuracy:.1f}" for accuracy in map(measure, choosers, draw_counts))

    return " | ".join(map(measure_count, (20, 100)))


def compare_on_graph(binary: str, path: Path, directory: Path, draw_count: int) -> str:
    """On the largest component, since the peers require a connected graph."""
    weights = scipy.sparse.csr_matrix(scipy.sparse.load_npz(path), dtype=float)
    components = scipy.sparse.csgraph.connected_components(weights)[1]
    kept = np.flatnonzero(components == np.bincount(components).argmax())
    weights = weights[kept][:, kept]
    classes = np.load(path.with_name(f"{path.stem}_labels.npy")).astype(np.int64)[kept]
    scipy.sparse.save_npz(directory / "graph.npz", weights)
    runner = Runner(binary, ["--graph", str(directory / "graph.npz")], classes, directory)
    return compare_predictions(
        runner, lambda rows: predict_on_graph(weights, rows, classes[rows]), draw_count
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("data", type=Path)
    parser.add_argument("jobs", nargs="*", default=["predict", "select", "graphs"])
    parser.add_argument("--draws", type=int, default=6, help="a table of over 3,000 rows gets half as many")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for job in sorted({"predict", "select"} & set(arguments.jobs)):
            for table in load_tables(arguments.data):
                runner = Runner.from_table(arguments.binary, table, directory)
                draw_count = max(1, arguments.draws // (2 if len(table.classes) > 3000 else 1))
                if job == "select":
                    cells = compare_selections(runner, table)
                else:
                    cells = compare_predictions(runner, partial(predict_by_peers, table), draw_count)
                print(f"| {job} | {table.name} | {cells} |", flush=True)
        for graph in ("cora", "citeseer", "pubmed") if "graphs" in arguments.jobs else ():
            if (path := arguments.data / f"{graph}.npz").exists():
                cells = compare_on_graph(arguments.binary, path, directory, arguments.draws)
                print(f"| predict | {graph} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
