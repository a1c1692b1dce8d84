"""Nearest-neighbour graphs of embeddings and of sparse text. Neither side's time includes its files."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .harness import Harness, Result

K = 15
MAX_EXACT_ROWS = 100_000
RECALL_SAMPLE = 1000


def generate_manifold(row_count: int, dimension: int, seed: int = 1) -> NDArray[np.float32]:
    """Forty clusters on a curved 12-dimensional manifold, with noise in every dimension."""
    random = np.random.default_rng(seed)
    centers = 3 * random.normal(size=(40, 12))
    latent = random.normal(size=(row_count, 12)) + centers[random.integers(40, size=row_count)]
    hidden = np.tanh(latent @ random.normal(size=(12, 128)) / 6).astype(np.float32)
    noise = random.standard_normal((row_count, dimension), dtype=np.float32)
    return hidden @ random.standard_normal((128, dimension), dtype=np.float32) + 0.5 * noise


def search_graphband(harness: Harness, path: Path, *options: object) -> tuple[float, sp.csr_matrix]:
    output = harness.directory / "distances.npz"
    run = harness.graphband("graph", path, "--knn", K, "--matrix", "distances", *options, "-o", output)
    return run.report["seconds"]["build"], sp.csr_matrix(sp.load_npz(output))


def search_pynndescent(points: NDArray[np.float32]) -> NDArray[Any]:
    from pynndescent import NNDescent

    return NNDescent(points, n_neighbors=K + 1, n_jobs=-1).neighbor_graph[0]


def search_hnsw(points: NDArray[np.float32]) -> NDArray[Any]:
    import faiss

    index = faiss.IndexHNSWFlat(points.shape[1], 16)
    index.add(points)
    index.hnsw.efSearch = 32
    return index.search(points, K + 1)[1]


def compare_searches(harness: Harness, name: str, path: Path) -> Iterator[Result]:
    """Recall is measured against Faiss's exact search."""
    import faiss

    points = np.ascontiguousarray(np.load(path), np.float32)
    rows = np.random.default_rng(0).choice(len(points), min(len(points), RECALL_SAMPLE), replace=False)
    exact = faiss.knn(points[rows], points, K + 1)[1]
    expected = {row: found[found != row][:K] for row, found in zip(rows, exact, strict=True)}
    job = f"{name}, {len(points):,} × {points.shape[1]}"

    seconds, graph = search_graphband(harness, path)
    recall = compute_recall(graph.indices.reshape(-1, K), expected)
    # Numba compiles on the first call with each kind of data.
    search_pynndescent(points[:70_000])
    is_small = len(points) <= MAX_EXACT_ROWS
    for peer, search in [("PyNNDescent", search_pynndescent), ("Faiss HNSW", search_hnsw)][: 1 + is_small]:
        peer_seconds, indices = harness.time_fastest(partial(search, points))
        notes = f"recall {recall:.3f} against {compute_recall(indices, expected):.3f}"
        yield Result(job, seconds, peer, peer_seconds, notes)
    if is_small and points.size * len(points) < 1e12:
        seconds, graph = search_graphband(harness, path, "--neighbors", "exact")
        peer_seconds, _ = harness.time_fastest(partial(faiss.knn, points, points, K + 1), 1)
        notes = f"recall {compute_recall(graph.indices.reshape(-1, K), expected):.3f}"
        yield Result(f"{job}, exact", seconds, "Faiss", peer_seconds, notes)


def time_embeddings(harness: Harness) -> Iterator[Result]:
    """Generated manifolds, and every NAME_x.npy in the data directory."""
    for dimension in (20, 50, 1024):
        path = harness.save("points", generate_manifold(10**5, dimension))
        yield from compare_searches(harness, "manifold", path)
    for path in sorted(harness.data.glob("*_x.npy")) if harness.data else []:
        yield from compare_searches(harness, path.name.removesuffix("_x.npy"), path)


def time_text_features(harness: Harness) -> Iterator[Result]:
    """TF-IDF of the column `text` of clinc150.csv.gz in the data directory."""
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import KNeighborsTransformer

    if harness.data is None or not (harness.data / "clinc150.csv.gz").exists():
        return
    features = TfidfVectorizer().fit_transform(pd.read_csv(harness.data / "clinc150.csv.gz").text)
    sp.save_npz(harness.directory / "features.npz", features)
    seconds, graph = search_graphband(harness, harness.directory / "features.npz", "--metric", "cosine")
    peer = KNeighborsTransformer(n_neighbors=K, metric="cosine", n_jobs=-1)
    peer_seconds, matrix = harness.time_fastest(partial(peer.fit_transform, features))
    # scikit-learn lists each row itself, and pads short lists with unrelated rows at distance 1.
    expected = matrix.data.reshape(-1, K + 1)[:, 1:]
    actual = np.concatenate([np.sort(row) for row in np.split(graph.data, graph.indptr[1:-1])])
    difference = np.abs(actual - expected[expected < 1]).max()
    job = f"TF-IDF, {features.shape[0]:,} × {features.shape[1]:,}"
    yield Result(job, seconds, "scikit-learn", peer_seconds, f"distances {difference:.0e} apart")


def compute_recall(indices: NDArray[Any], expected: dict[int, NDArray[Any]]) -> float:
    return float(np.mean([np.isin(neighbors, indices[row]).mean() for row, neighbors in expected.items()]))
