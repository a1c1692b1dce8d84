"""Sketches: the bandwidths of more points than fit in memory."""

import json
import os
import re
from collections.abc import Sequence
from functools import reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import EncodedLabels, to_reals
from .graph import ORDERS, Bandwidth, ClassBandwidth

# The sketches that one task of a Dask reduction merges.
MERGE_FAN_IN = 8


class Sketch:
    """A mergeable summary of labelled points in 1 to 3 dimensions, for the complete Gaussian graph.

    Its contents depend only on the set of rows, not on their order or partition. It can be pickled.

    Parameters
    ----------
    sigma : float
        The width of the graph.

    Examples
    --------
    >>> sketch = Sketch(0.5).update([0.0, 1.0], ["a", "b"]).update([2.0], ["b"])
    >>> sketch.classes()["b"].size
    2
    """

    def __init__(self, sigma: float) -> None:
        # An empty sketch takes its columns from the first update or merge.
        self._native = _core.Sketch(sigma, ["0"])
        self.summary: dict[str, Any] | None = None
        """The graph of the last call of `classes`. Its key `sketch` has the estimated error."""

    @property
    def sigma(self) -> float:
        return self._native.describe()[0]

    @property
    def columns(self) -> list[str]:
        """The names of a data frame's columns, or the indices of an array's."""
        return self._native.describe()[1]

    def __len__(self) -> int:
        return self._native.describe()[2]

    def __repr__(self) -> str:
        return f"Sketch(sigma={self.sigma}, columns={self.columns}, rows={len(self)})"

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self._native = _core.Sketch.from_bytes(data)
        self.summary = None

    def update(self, points: ArrayLike, labels: ArrayLike | None = None) -> Self:
        """Adds rows in place. A missing label marks an unlabelled row, and -1 is a class."""
        rows = to_reals(points, "points", (1, 2))
        rows = rows[:, None] if rows.ndim == 1 else rows
        if len(rows) == 0:
            return self
        batch = _core.Sketch(
            self.sigma, [str(name) for name in getattr(points, "columns", range(rows.shape[1]))]
        )
        if labels is None:
            batch.update(rows, None)
        else:
            encoded = EncodedLabels.encode(labels, keep_sentinel=True)
            # A batch with a missing label has floats where the others have integers.
            names = [re.sub(r"^(-?\d+)\.0$", r"\1", str(value)) for value in encoded.values]
            batch.update(rows, (names, encoded.codes))
        return self._merge_native(batch)

    def merge(self, other: "Sketch") -> Self:
        """Adds the rows of a sketch with the same σ and columns, in place."""
        if other.sigma != self.sigma:
            raise ValueError(f"cannot merge sketches with different σ: {self.sigma} and {other.sigma}")
        if other is self:
            return self._merge_native(_core.Sketch.from_bytes(self._native.to_bytes()))
        return self._merge_native(other._native) if len(other) else self

    def _merge_native(self, other: _core.Sketch) -> Self:
        if len(self) == 0:
            self._native = _core.Sketch(self.sigma, other.describe()[1])
        self._native.merge(other)
        return self

    def classes(self, m: Sequence[int] = ORDERS, tail: float | None = None) -> dict[Any, ClassBandwidth]:
        """The moments and bandwidth of every class, as in `Graph.classes`. Every row needs a label.

        The keys are integers if all labels are, and otherwise strings.
        """
        results, summary = self._native.classes(list(m), tail)
        self.summary = json.loads(summary)
        to_key = int if all(re.fullmatch(r"0|-?[1-9]\d*", name) for name, *_ in results) else str
        return {
            to_key(name): ClassBandwidth(size, dict(zip(m, omegas, strict=True)), Bandwidth(*estimate))
            for name, size, omegas, estimate in results
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `graphband sketch` writes."""
        self._native.save(os.fspath(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a sketch file."""
        native = _core.Sketch.load(os.fspath(path))
        sketch = cls(native.describe()[0])
        sketch._native = native
        return sketch

    @classmethod
    def from_dask(
        cls,
        frame: Any,  # noqa: ANN401
        sigma: float,
        label: str | None = "label",
        columns: Sequence[str] | None = None,
    ) -> "Sketch":
        """The sketch of a Dask data frame, computed on its partitions by the current scheduler.

        The features are `columns`, by default the numeric columns other than `label`.
        """
        from dask.delayed import delayed

        if label is not None and label not in frame.columns:
            raise ValueError(f"there is no column {label!r}; set label, or pass None for unlabelled rows")
        if columns is None:
            columns = [name for name in frame.select_dtypes(np.number).columns if name != label]
        partitions = frame[[*columns] if label is None else [*columns, label]].to_delayed()
        tasks = [delayed(sketch_partition)(rows, sigma, list(columns), label) for rows in partitions]
        while len(tasks) > 1:
            groups = (tasks[start : start + MERGE_FAN_IN] for start in range(0, len(tasks), MERGE_FAN_IN))
            tasks = [delayed(merge_sketches)(group, sigma) for group in groups]
        return tasks[0].compute()


def sketch_partition(rows: Any, sigma: float, columns: list[str], label: str | None) -> Sketch:  # noqa: ANN401
    return Sketch(sigma).update(rows[columns], None if label is None else rows[label])


def merge_sketches(sketches: list[Sketch], sigma: float) -> Sketch:
    """A new sketch, because a task must not modify its inputs."""
    return reduce(Sketch.merge, sketches, Sketch(sigma))
