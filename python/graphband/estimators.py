"""scikit-learn estimators for data of which few rows have a label."""

import os
import warnings
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _core
from ._arrays import (
    NO_CLASS,
    EncodedLabels,
    PointsLike,
    Reals,
    to_label_array,
    to_reals,
    unmask,
)
from ._precomputed import create_precomputed_learner, interpolate_precomputed
from ._tables import TableColumns, allows_mixed_columns, convert_table, is_frame, select_columns
from .graph import (
    LabelWeight,
    Metric,
    Neighbors,
    Radius,
    Scaling,
    create_graph_keywords,
    create_predict_keywords,
)
from .learning import Model
from .neighbors import _PointsEstimator


class _Transductive(_PointsEstimator):
    """A transductive estimator on an array, a sparse matrix or a frame with mixed columns."""

    metric: str
    neighbors: Neighbors
    _embedding: _core.Embedding | None = None

    def _validate_table(self, X: PointsLike, *, fitting: bool) -> Any:  # noqa: ANN401
        if is_frame(X) and self.metric != "precomputed":
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        points = self._validate_points(X, fitting=fitting)
        is_densified = not fitting and scipy.sparse.issparse(points) and not scipy.sparse.issparse(self.X_)
        return points.toarray() if is_densified else points

    def _convert_table(self, table: PointsLike) -> TableColumns:
        return convert_table(table, is_mixed=allows_mixed_columns(self.get_params()))

    def _interpolate(self, values: Reals, table: PointsLike) -> Reals:
        """The `values` of the three nearest fitted rows, weighted by the inverse squared distance."""
        if self.metric == "precomputed":
            return interpolate_precomputed(table, values)
        if self._embedding is None:
            self._embedding = _core.Embedding.from_metric(self._convert_table(self.X_), self.metric)
        description = self._embedding.describe()
        if self.neighbors not in self._indexes:
            columns = select_columns(self.X_, description)
            self._indexes[self.neighbors] = _core.Interpolator(columns, self._embedding, self.neighbors)
        results = self._indexes[self.neighbors].interpolate(values, select_columns(table, description))
        return results.reshape(-1, values.shape[1])

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An estimator that was pickled by version 0.1.0 keeps that version's behaviour.
        defaults = {"scaling": "none", "label_weight": "inf", "seed": 0}
        super().__setstate__(
            {name: defaults[name] for name in self._get_param_names() if name in defaults} | state
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = allows_mixed_columns(self.get_params())
        return tags


class _Scores:
    """Every class's score at every row. It is large with many classes, so it is computed lazily."""

    def __init__(self, source: _core.Prediction | Reals, class_indices: NDArray[np.intp]) -> None:
        self._source = source
        self._class_indices = class_indices

    def to_array(self) -> Reals:
        if isinstance(self._source, _core.Prediction):
            scores = self._source.scores().reshape(-1, len(self._class_indices))
            in_order = (np.diff(self._class_indices) > 0).all()
            self._source = scores if in_order else scores.take(np.argsort(self._class_indices), axis=1)
        return self._source

    def __reduce__(self) -> tuple[type[Self], tuple[Reals, NDArray[np.intp]]]:
        return type(self), (self.to_array(), self._class_indices)


class GraphClassifier(ClassifierMixin, _Transductive):
    """Spreads a few labels along a similarity graph, in place of `LabelSpreading`.

    The labels choose the scaling of the columns and their own weight, and weight a linear model and a forest
    beside the graph. X may have missing values and, as a frame, categorical columns.

    Parameters
    ----------
    knn : int, optional
        The k of the nearest-neighbour graph. The default is 15, or all other points if there are fewer.
    sigma, radius : optional
        A Gaussian graph instead, as for `Graph`.
    neighbors : "auto", "exact" or "approximate"
        How neighbours are searched. "auto" is exact while that is about as fast.
    metric : "euclidean", "cosine", "haversine" or "precomputed"
        With the last, X holds the distances to the fitted rows: dense, or a sparse neighbour graph.
    method : "smooth" or "bandlimited"
        The first suits any labels. The second is the paper's, and needs well-chosen ones.
    cutoff : float, optional
        The frequency θ of "bandlimited". The default has an eigenvalue below it for each label.
    scaling : "auto", "none" or "standard"
        How numeric columns are scaled. "auto" decides from their structure and the labels.
    label_weight : "auto" or float
        The weight of the labels on the graph, which then predicts alone. With `math.inf` the labels are
        fixed, and the scores are not calibrated.
    seed : int
        The seed of the validation folds and the forest.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_ : array of shape (n_samples,)
        The class of each fitted row.
    confidence_ : array of shape (n_samples,)
        The probability of that class, or 0 for a row that no path joins to a label.
    label_distributions_ : array of shape (n_samples, n_classes)
        Every class's probability. A row's add up to 1.
    n_unreached_ : int
        The rows that no path joins to a label. Each takes the label nearest in Euclidean distance.
    scaling_ : "none" or "standard"
    label_weight_ : float
    model_weights_ : dict
        The weights of the "graph", the "linear" model and the "forest".
    converged_ : bool
    cutoff_ : float or None
        The θ that was used.
    X_ : array of shape (n_samples, n_features)

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> GraphClassifier().fit(X, [7, -1, -1, -1, -1, 9]).transduction_
    array([7, 7, 7, 9, 9, 9])
    """

    _model: Model | None = None

    def __init__(
        self,
        *,
        knn: int | None = None,
        neighbors: Neighbors = "auto",
        sigma: float | None = None,
        radius: Radius | None = None,
        metric: Metric | Literal["precomputed"] = "euclidean",
        method: Literal["smooth", "bandlimited"] = "smooth",
        cutoff: float | None = None,
        scaling: Scaling = "auto",
        label_weight: LabelWeight = "auto",
        seed: int = 0,
    ) -> None:
        self.knn = knn
        self.neighbors = neighbors
        self.sigma = sigma
        self.radius = radius
        self.metric = metric
        self.method = method
        self.cutoff = cutoff
        self.scaling = scaling
        self.label_weight = label_weight
        self.seed = seed

    def fit(self, X: PointsLike, y: ArrayLike) -> Self:
        """Predicts a class for every row.

        In `y`, NaN, None, "" and masked entries are unlabelled. If there are none, -1 is.
        """
        points = self._validate_table(X, fitting=True)
        classes = EncodedLabels.encode(column_or_1d(to_label_array(y), warn=True))
        values = classes.values
        if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
            raise ValueError("Unknown label type: y is continuous or infinite; use DensityRegressor")
        if self.metric == "precomputed":
            if self.sigma is not None or self.radius is not None or self.scaling == "standard":
                raise ValueError("sigma, radius and scaling require points, got metric='precomputed'")
            learner = create_precomputed_learner(points, self.knn)
        else:
            graph = create_graph_keywords(**self.get_params())
            learner = _core.Learner(
                self._convert_table(points), graph, self.scaling, classes.to_native(), self.seed
            )
        keywords = create_predict_keywords(self.method, self.cutoff, self.label_weight, self.seed)
        prediction, result = learner.predict(classes.to_native(), keywords)
        class_indices = classes.find_indices(result["names"])
        self._store_points(points)
        self.classes_ = classes.values
        self._scores = _Scores(prediction, class_indices)
        self.transduction_ = classes.decode(result["names"], result["classes"])
        self.confidence_ = result["confidence"]
        self.n_unreached_ = result["unreached"]
        self.converged_ = result["converged"]
        self.cutoff_ = result["cutoff"]
        self.scaling_ = result["scaling"]
        self.label_weight_ = result["label_weight"]
        self.model_weights_ = dict(zip(("graph", "linear", "forest"), result["weights"], strict=True))
        has_points = self.metric != "precomputed"
        self._model = (
            Model(learner.to_model(prediction), classes.values[class_indices]) if has_points else None
        )
        if count := result["relabeled"]:
            message = f"duplicate rows have different labels, so {count} labelled row(s) take another label"
            warnings.warn(message, UserWarning, stacklevel=2)
        if not self.converged_:
            message = "the solver reached its iteration limit; add labels"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        return tags

    @property
    def label_distributions_(self) -> Reals:
        check_is_fitted(self)
        return self._scores.to_array()

    def predict_proba(self, X: PointsLike) -> Reals:
        """The probability of each of `classes_`. Far from every label it is the class's share of them."""
        check_is_fitted(self)
        table = self._validate_table(X, fitting=False)
        if self._model is None:
            return self._interpolate(self.label_distributions_, table)
        return self._model.predict_proba(table).take(np.argsort(self._model.classes_), axis=1)

    def predict(self, X: PointsLike) -> NDArray[Any]:
        """The class with the highest of `predict_proba`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that `graphband predict --model` and `Model.load` read."""
        check_is_fitted(self)
        if self._model is None:
            raise ValueError("only a classifier that this version fitted on points has a model to save")
        self._model.save(path)

    def score(self, X: PointsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label."""
        check_is_fitted(self)
        labels = EncodedLabels.encode_for_classes(column_or_1d(to_label_array(y)), self.classes_)
        is_labeled = labels.codes != NO_CLASS
        truth = labels.values[labels.codes[is_labeled]]
        return accuracy_score(
            truth, self.predict(X)[is_labeled], sample_weight=_select_rows(sample_weight, is_labeled)
        )


class DensityRegressor(RegressorMixin, _Transductive):
    """A kernel average of a few real labels, in a distance that is short through dense regions.

    What is left at None is chosen by leave-one-out validation, which keeps the Euclidean distance unless
    the unlabelled rows help.

    Parameters
    ----------
    alpha : float, optional
        The exponent of the density, at least 0.
    euclidean : bool
        Use the Euclidean distance only.
    width : float, optional
        The kernel's width, in the units of the points.
    kernel : "gaussian" or "boxcar"
    trim : float
        The share of points, lowest density first, that paths avoid.
    knn : int, optional
        The neighbours of a point in the graph that paths run on. The default is 15.
    neighbors : "auto", "exact" or "approximate"
        How neighbours are searched. "auto" is exact while that is about as fast.
    metric : "euclidean", "cosine" or "haversine"
    scaling : "auto", "none" or "standard"
        How numeric columns are scaled. "auto" decides from their structure and the labels.

    Attributes
    ----------
    transduction_ : array of shape (n_samples,)
        The estimate at each fitted row.
    alpha_ : float or None
        The α that was used, or None for the Euclidean distance.
    width_ : float
    scaling_ : "none" or "standard"
    validation_error_ : float
        The root mean square of the errors on labels that were left out.
    n_unreached_ : int
        The rows that no path joins to a label. Each takes the label nearest in Euclidean distance.
    X_ : array of shape (n_samples, n_features)

    Examples
    --------
    >>> X, y = [[0.0], [0.1], [5.0], [5.1]], [1.0, np.nan, np.nan, 3.0]
    >>> DensityRegressor(width=1.0).fit(X, y).transduction_
    array([1., 1., 3., 3.])
    """

    def __init__(
        self,
        *,
        alpha: float | None = None,
        euclidean: bool = False,
        width: float | None = None,
        kernel: Literal["gaussian", "boxcar"] = "gaussian",
        trim: float = 0.0,
        knn: int | None = None,
        neighbors: Neighbors = "auto",
        metric: Metric = "euclidean",
        scaling: Scaling = "auto",
    ) -> None:
        self.alpha = alpha
        self.euclidean = euclidean
        self.width = width
        self.kernel = kernel
        self.trim = trim
        self.knn = knn
        self.neighbors = neighbors
        self.metric = metric
        self.scaling = scaling

    def fit(self, X: PointsLike, y: ArrayLike) -> Self:
        """Estimates a value at every row. In `y`, NaN and masked entries are unlabelled."""
        points = self._validate_table(X, fitting=True)
        values = to_reals(column_or_1d(unmask(y), warn=True), "y", (1,))
        fit = _core.regress(self._convert_table(points), values, self)
        self.transduction_, self.alpha_, self.width_, self.validation_error_, self.n_unreached_ = fit[:5]
        self._embedding = fit[5]
        self.scaling_ = self._embedding.describe()[3]
        self._store_points(points)
        return self

    def predict(self, X: PointsLike) -> Reals:
        """The estimates at the three nearest fitted rows, weighted by the inverse squared distance."""
        check_is_fitted(self)
        return self._interpolate(self.transduction_[:, None], self._validate_table(X, fitting=False))[:, 0]

    def score(self, X: PointsLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on the rows that have a label."""
        values = to_reals(column_or_1d(unmask(y)), "y", (1,))
        is_labeled = ~np.isnan(values)
        return r2_score(
            values[is_labeled],
            self.predict(X)[is_labeled],
            sample_weight=_select_rows(sample_weight, is_labeled),
        )


def _select_rows(weights: ArrayLike | None, rows: NDArray[np.bool_]) -> NDArray[Any] | None:
    return None if weights is None else np.asarray(weights)[rows]
