"""The package gives the command line's numbers, and its exports load in other programs."""

import subprocess
import sys
from pathlib import Path

import igraph
import networkx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from conftest import Command
from graphband import DensityRegressor, Graph, GraphClassifier
from sklearn.neighbors import kneighbors_graph


def read_table(name: str) -> pd.DataFrame:
    """NumPy parses every digit, which not every version of pandas does."""
    return pd.DataFrame(np.genfromtxt(name, delimiter=",", names=True))


@pytest.mark.parametrize("n", [500, 50_000])
def test_spectra_match_command_line(command: Command, n: int) -> None:
    command(f"sample -n {n} -o points.csv")
    points, result = read_table("points.csv"), command("bandwidth points.csv")
    labels, graph = points.pop("label").astype(int), Graph(points)
    assert graph.summary == result["graph"]
    classes = graph.classes(labels)
    shares = graph.count([measured.bandwidth.value for measured in classes.values()]).share
    for (name, measured), share, printed in zip(classes.items(), shares, result["classes"], strict=True):
        assert (str(name), list(measured.omega.values())) == (
            printed["class"],
            list(printed["omega"].values()),
        )
        assert (measured.bandwidth.value, share) == (printed["bandwidth"], printed["label_share"])
    command("filter points.csv --signal label --knn 8 --laplacian normalized --heat 3 -o out.npy")
    smooth = Graph(points, knn=8, laplacian="normalized").filter(labels, heat=3)
    np.testing.assert_array_equal(smooth, np.load("out.npy"))


@pytest.mark.parametrize("n", [500, 50_000])
def test_learning_matches_command_line(command: Command, n: int) -> None:
    command(f"sample -n {n} --labeled 100 -o few.csv")
    points = read_table("few.csv")
    labels = points.pop("label")
    command("predict few.csv -o out.csv --scores scores.npy")
    model = GraphClassifier().fit(points, labels)
    np.testing.assert_array_equal(np.c_[model.transduction_, model.confidence_], read_table("out.csv"))
    np.testing.assert_array_equal(model.label_distributions_, np.load("scores.npy"))
    assert Graph(points).select(9, labels).tolist() == command("select few.csv --count 9 -o rows.csv")["rows"]
    result, regressor = command("regress few.csv -o out.npy"), DensityRegressor().fit(points, labels)
    np.testing.assert_array_equal(regressor.transduction_, np.load("out.npy"))
    assert regressor.width_ == result["width"]


def test_exports_load_identically_in_other_libraries(command: Command) -> None:
    command("sample -n 300 -o points.npy")
    for extension in ("npz", "mtx", "tsv"):
        command(f"graph points.npy --knn 6 -o graph.{extension}")
    expected, saved = Graph(np.load("points.npy"), knn=6).to_scipy(), scipy.sparse.load_npz("graph.npz")
    saved.check_format(full_check=True)
    network = networkx.read_weighted_edgelist("graph.tsv", nodetype=int)
    named = igraph.Graph.Read_Ncol("graph.tsv", directed=False)
    order = np.argsort(np.array(named.vs["name"], int))
    for loaded in (
        saved,
        scipy.io.mmread("graph.mtx"),
        networkx.to_scipy_sparse_array(network, range(300)),
        networkx.to_scipy_sparse_array(networkx.from_scipy_sparse_array(saved)),
        named.get_adjacency_sparse("weight")[order][:, order],
        igraph.Graph.Weighted_Adjacency(saved, mode="undirected").get_adjacency_sparse("weight"),
    ):
        np.testing.assert_array_equal(loaded.toarray(), expected.toarray())


def test_command_skips_numpy_import_and_returns_exit_code() -> None:
    arguments = [sys.executable, "-X", "importtime", "-m", "graphband", "--no-such-option"]
    process = subprocess.run(arguments, capture_output=True, text=True)
    assert process.returncode == 2 and "numpy" not in process.stderr


def test_distance_exports_match_scikit_learn(command: Command) -> None:
    points = np.random.default_rng(0).normal(size=(300, 30)).astype(np.float32)
    np.save("points.npy", points)
    expected = kneighbors_graph(points.astype(float), 4, mode="distance").toarray()
    for extension in ("npz", "mtx", "tsv"):
        command(f"graph points.npy --knn 4 --matrix distances -o graph.{extension}")
    sources, targets, distances = np.loadtxt("graph.tsv").T
    edges = scipy.sparse.coo_array((distances, (sources.astype(int), targets.astype(int))), (300, 300))
    for loaded in (scipy.sparse.load_npz("graph.npz"), scipy.io.mmread("graph.mtx"), edges):
        np.testing.assert_allclose(loaded.toarray(), expected, rtol=1e-8)


def test_same_as_exports_the_graph_of_another_command(command: Command) -> None:
    command("sample -n 2000 -o points.csv")
    for name, arguments in [("bandwidth", ""), ("predict", "-o out.csv")]:
        expected = command(f"{name} points.csv {arguments}")["graph"]
        actual = command(f"graph points.csv --same-as {name} -o graph.npz")["graph"]
        assert [actual[key] for key in ("kind", "sigma", "k")] == [
            expected[key] for key in ("kind", "sigma", "k")
        ]
        assert scipy.sparse.load_npz("graph.npz").nnz == 2 * expected["edges"]


def test_sparse_and_narrow_files_give_the_graph_of_their_values(command: Command) -> None:
    points = np.random.default_rng(0).poisson(0.5, size=(400, 40))
    expected = Graph(points, knn=5).to_scipy().toarray()
    scipy.sparse.save_npz("points.npz", scipy.sparse.csc_array(points))
    scipy.io.mmwrite("points.mtx", scipy.sparse.coo_array(points))
    for dtype in ("u1", "i1", "f2", "f4"):
        np.save(f"{dtype}.npy", points.astype(dtype))
    for name in ("points.npz", "points.mtx", "u1.npy", "i1.npy", "f2.npy", "f4.npy"):
        assert command(f"graph {name} --knn 5 -o graph.npz")["graph"]["d"] == 40
        np.testing.assert_allclose(scipy.sparse.load_npz("graph.npz").toarray(), expected, rtol=1e-6)
    np.save("labels.npy", np.where(np.arange(400) < 20, np.arange(400) % 2, -1))
    assert command("predict points.npz --metric cosine --labels labels.npy -o out.csv")["graph"]["n"] == 400
    command("predict points.npz --metric cosine --labels labels.npy --save-model points.model")
    command("predict points.npz --model points.model -o again.csv")
    assert Path("again.csv").read_text().splitlines()[:21] == Path("out.csv").read_text().splitlines()[:21]
