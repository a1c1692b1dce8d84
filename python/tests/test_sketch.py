"""Sketches match the exact graph, and have the same bytes however they are computed."""

import pickle
from collections.abc import Callable
from pathlib import Path

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from graphband import Graph, Sketch


@pytest.fixture
def table() -> pd.DataFrame:
    points = np.random.default_rng(0).normal(size=(30_000, 2))
    return pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "label": (points[:, 0] > 0.5).astype(int)})


def create_sketch(table: pd.DataFrame) -> Sketch:
    return Sketch(0.2).update(table[["x", "y"]], table["label"])


def test_classes_match_exact_graph(table: pd.DataFrame) -> None:
    sketch = create_sketch(table)
    exact = Graph(table[["x", "y"]], sigma=0.2, radius=np.inf).classes(table["label"])
    for name, result in sketch.classes().items():
        assert result.size == exact[name].size
        assert result.omega == pytest.approx(exact[name].omega, rel=5e-4)
        assert result.bandwidth.value == pytest.approx(exact[name].bandwidth.value, rel=3e-3)
    assert sketch.summary is not None
    assert sketch.summary["sketch"]["nodes"] < len(table) == len(sketch)


def test_updates_merges_and_command_give_same_bytes(
    table: pd.DataFrame, command: Callable[[str], object], tmp_path: Path
) -> None:
    table.loc[7, "label"] = np.nan
    table.to_parquet("points.parquet")
    command("sketch points.parquet --sigma 0.2 -o command.sketch")
    merged = create_sketch(table[20_000:].astype({"label": int})).merge(Sketch(0.2))
    merged.merge(pickle.loads(pickle.dumps(create_sketch(table[:20_000])))).save("merged.sketch")
    assert (tmp_path / "merged.sketch").read_bytes() == (tmp_path / "command.sketch").read_bytes()
    with pytest.raises(ValueError, match="1 of the sketch's 30000 rows have no label"):
        Sketch.load("merged.sketch").classes()


def test_incompatible_sketches_are_rejected(table: pd.DataFrame) -> None:
    with pytest.raises(ValueError, match="different σ"):
        create_sketch(table).merge(Sketch(0.3))
    with pytest.raises(ValueError, match="different columns"):
        create_sketch(table).update(table[["y", "x"]])


@pytest.mark.parametrize(("worker_count", "partition_count"), [(1, 3), (2, 11)])
def test_dask_cluster_gives_same_bytes(table: pd.DataFrame, worker_count: int, partition_count: int) -> None:
    cluster = LocalCluster(
        n_workers=worker_count, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        frame = dask.dataframe.from_pandas(table, npartitions=partition_count)
        sketch = Sketch.from_dask(frame, sigma=0.2, label="label")
    assert pickle.dumps(sketch) == pickle.dumps(create_sketch(table))
