"""A splitter and a scorer for scikit-learn's searches on data of which few rows have a label."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score
from sklearn.model_selection import BaseCrossValidator

from ._arrays import NO_CLASS, EncodedLabels, PointsLike, to_label_array


class LabeledKFold(BaseCrossValidator):
    """Splits only the labelled rows into test folds, spreading each class over them.

    Every training set has all the unlabelled rows. Real labels are spread by their order.
    """

    def __init__(self, n_splits: int = 5, *, seed: int = 0) -> None:
        self.n_splits = n_splits
        self.seed = seed

    def get_n_splits(self, X: PointsLike = None, y: object = None, groups: object = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _iter_test_indices(
        self, X: PointsLike, y: ArrayLike, groups: object = None
    ) -> Iterator[NDArray[np.intp]]:
        codes = EncodedLabels.encode(y).codes
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(codes != NO_CLASS))
        if not 2 <= self.n_splits <= len(rows):
            raise ValueError(f"n_splits must be from 2 to the {len(rows)} labelled rows, got {self.n_splits}")
        rows = rows[np.argsort(codes[rows], kind="stable")]
        return (rows[fold :: self.n_splits] for fold in range(self.n_splits))


class LabeledScorer:
    """Applies a classification metric, such as `balanced_accuracy_score`, to the rows that have a label."""

    def __init__(self, metric: Callable[..., float] = accuracy_score, **keywords: object) -> None:
        self.metric = metric
        self.keywords = keywords

    def __call__(self, estimator: Any, X: PointsLike, y: ArrayLike) -> float:  # noqa: ANN401
        """`-1` is unlabelled unless it is one of the estimator's classes."""
        labels = EncodedLabels.encode_for_classes(to_label_array(y), estimator.classes_)
        is_labeled = labels.codes != NO_CLASS
        return self.metric(
            labels.values[labels.codes[is_labeled]], estimator.predict(X)[is_labeled], **self.keywords
        )
