"""The error of `graphband regress` against distance-weighted k-NN, on a table whose rows all have a label.

    python scripts/regression_accuracy.py housing.csv.gz

Each draw keeps a share of the labels, and is scored by the root mean squared error on the other rows.
k-NN gets its best case: the k with the lowest mean error on those very rows.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.neighbors import KNeighborsRegressor

Array = NDArray[np.float64]
NEIGHBORS = [3, 5, 8, 12, 20, 30]


def regress(graphband: str, points: Array, known: Array) -> Array:
    with tempfile.TemporaryDirectory() as directory:
        np.save(Path(directory, "points"), points)
        np.save(Path(directory, "labels"), known)
        command = [graphband, "regress", "points.npy", "--labels", "labels.npy", "-o", "out.npy", "--quiet"]
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
        return np.load(Path(directory, "out.npy")).ravel()


def compute_errors(graphband: str, points: Array, truth: Array, share: float, seed: int) -> list[float]:
    """The error of graphband, and then that of each k."""
    rows = np.random.default_rng(seed).choice(len(truth), round(share * len(truth)), replace=False)
    known = np.full(len(truth), np.nan)
    known[rows] = truth[rows]
    peers = [KNeighborsRegressor(k, weights="distance").fit(points[rows], truth[rows]) for k in NEIGHBORS]
    predictions = [regress(graphband, points, known), *(peer.predict(points) for peer in peers)]
    return [float(np.sqrt(np.mean(np.delete(result - truth, rows) ** 2))) for result in predictions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", help="a CSV file of numeric features and a column `label`")
    parser.add_argument("--graphband", default="graphband", help="the program: a name or an absolute path")
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    table = pd.read_csv(options.table)
    truth, points = table.pop("label").to_numpy(float), table.to_numpy(float)
    for share in (0.01, 0.1):
        draws = [
            compute_errors(options.graphband, points, truth, share, seed) for seed in range(options.draws)
        ]
        graphband_score, *peers = np.mean(draws, axis=0)
        best, k = min(zip(peers, NEIGHBORS, strict=True))
        print(f"{share:.0%} labelled: graphband {graphband_score:.5g}, k-NN {best:.5g} at k = {k}")


if __name__ == "__main__":
    main()
