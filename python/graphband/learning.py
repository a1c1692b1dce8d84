"""Choosing, auditing and budgeting labels on a table, and saved models."""

import json
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import NO_CLASS, EncodedLabels, PointsLike, Reals
from ._tables import allows_mixed_columns, convert_table, is_frame, select_columns
from .graph import LabelWeight, Scaling, create_graph_keywords, create_predict_keywords

GRAPH_KEYWORDS = ("knn", "neighbors", "sigma", "radius", "metric")


class Audit(NamedTuple):
    """The labelled rows, the most suspect first. `score` is the probability that the label is wrong."""

    row: NDArray[np.intp]
    label: NDArray[Any]
    suggested: NDArray[Any]
    score: Reals


class Budget(NamedTuple):
    """The `curve` and `targets` of `graphband budget --json`. Each converts to a data frame."""

    curve: list[dict[str, float]]
    targets: list[dict[str, float | None]]


def _check_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(set(keywords) - set(GRAPH_KEYWORDS)):
        raise TypeError(f"unexpected keyword(s) {unknown}; the graph takes {', '.join(GRAPH_KEYWORDS)}")
    return create_graph_keywords(**{"metric": "euclidean"} | keywords)


def select(
    X: PointsLike,
    count: int,
    labels: ArrayLike | None = None,
    *,
    method: Literal["cluster", "uncertain", "pivot", "degree"] = "cluster",
    scaling: Scaling = "auto",
    seed: int = 0,
    **graph: Any,  # noqa: ANN401
) -> NDArray[np.intp]:
    """`count` rows of an array or a frame to label next, the best first, as in `graphband select`.

    `labels` and the keywords of the graph are those of `GraphClassifier`.
    """
    classes = None if labels is None else EncodedLabels.encode(labels).to_native()
    table = convert_table(X, is_mixed=allows_mixed_columns(graph))
    learner = _core.Learner(table, _check_keywords(graph), scaling, classes, seed)
    return np.array(learner.select(count, classes, method, seed), np.intp)


def audit(
    X: PointsLike,
    labels: ArrayLike,
    *,
    scaling: Scaling = "auto",
    label_weight: LabelWeight = "auto",
    seed: int = 0,
    **graph: Any,  # noqa: ANN401
) -> Audit:
    """Ranks the labels by how much the others contradict them, as in `graphband predict --audit`."""
    classes = EncodedLabels.encode(labels)
    table = convert_table(X, is_mixed=allows_mixed_columns(graph))
    learner = _core.Learner(table, _check_keywords(graph), scaling, classes.to_native(), seed)
    names, suspects = learner.audit(
        classes.to_native(), create_predict_keywords("smooth", None, label_weight, seed)
    )
    rows, given, suggested, scores = map(np.array, zip(*suspects, strict=True))
    return Audit(rows, classes.decode(names, given), classes.decode(names, suggested), scores)


def budget(
    X: PointsLike,
    labels: ArrayLike,
    *,
    accuracy: Sequence[float] = (0.9, 0.95, 0.99),
    max_count: int | None = None,
    repeats: int = 3,
    scaling: Scaling = "auto",
    seed: int = 0,
    **graph: Any,  # noqa: ANN401
) -> Budget:
    """The accuracy that a number of selected labels gives, as in `graphband budget`.

    Rows without a label are left out.
    """
    names, codes = EncodedLabels.encode(labels).to_native()
    if len(codes) == np.shape(X)[0] and NO_CLASS in codes and (codes != NO_CLASS).any():
        rows = np.flatnonzero(codes != NO_CLASS)
        X = (
            X.iloc[rows]
            if hasattr(X, "iloc")
            else (X if is_frame(X) or hasattr(X, "tocsr") else np.asarray(X))[rows]
        )
        codes = codes[rows]
    table = convert_table(X, is_mixed=allows_mixed_columns(graph))
    options = np.atleast_1d(accuracy).tolist(), max_count, repeats, seed
    return Budget(
        **json.loads(_core.measure_budget(table, _check_keywords(graph), scaling, (names, codes), options))
    )


class Model:
    """A model that `graphband predict --save-model` or `GraphClassifier.save` wrote.

    The columns of a frame are matched by name. `classes_` holds integers if every class name is one,
    and otherwise strings.
    """

    def __init__(self, native: _core.Model, classes: NDArray[Any]) -> None:
        self._native = native
        self.classes_ = classes

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a model file."""
        native = _core.Model.load(os.fspath(path))
        names = native.classes()
        is_integer = all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names)
        return cls(native, np.array([int(name) for name in names] if is_integer else names))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `graphband predict --model` reads."""
        self._native.save(os.fspath(path))

    def predict(self, X: PointsLike) -> NDArray[Any]:
        """The most probable class of each row."""
        return self.classes_[self._native.predict(select_columns(X, self._native.describe()), False)[0]]

    def predict_proba(self, X: PointsLike) -> Reals:
        """The probability of each of `classes_` at each row."""
        scores = self._native.predict(select_columns(X, self._native.describe()), True)[1]
        return scores.reshape(-1, len(self.classes_))
