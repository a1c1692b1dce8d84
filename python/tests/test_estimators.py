"""The estimators, as scikit-learn uses them."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
from graphband import DensityRegressor, GraphClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_digits, make_moons
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import parametrize_with_checks

MOONS, SIDES = make_moons(1000, noise=0.06, random_state=0)
PARTIAL_LABELS = np.where(np.arange(1000) < 20, SIDES, -1)


def expected_failures(estimator: BaseEstimator) -> dict[str, str]:
    reason = "it uses -1 as a class; scikit-learn excuses its own semi-supervised estimators by name"
    return {"check_classifiers_classes": reason} if isinstance(estimator, GraphClassifier) else {}


@parametrize_with_checks([GraphClassifier(), DensityRegressor()], expected_failed_checks=expected_failures)
def test_scikit_learn_estimator_checks(
    estimator: BaseEstimator, check: Callable[[BaseEstimator], None]
) -> None:
    check(estimator)


def test_digits_from_fifty_labels() -> None:
    points, digits = load_digits(return_X_y=True)
    labels = np.where(np.arange(1500) < 50, digits[:1500], -1)
    model = GraphClassifier().fit(points[:1500], labels)
    spreading = LabelSpreading("knn", n_neighbors=10, alpha=0.99, max_iter=1000).fit(points[:1500], labels)
    assert np.mean(model.transduction_ == digits[:1500]) > 0.9
    assert model.score(points[1500:], digits[1500:]) >= spreading.score(points[1500:], digits[1500:])
    np.testing.assert_array_equal(model.predict(points[:1500]), model.transduction_)
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1)
    np.testing.assert_allclose(model.label_distributions_.max(axis=1), model.confidence_, rtol=1e-5)


@pytest.mark.parametrize("names", [("10", "9"), ("None", "oak"), (3, 7), (False, True)])
@pytest.mark.parametrize("missing", [-1, None, np.nan, pd.NA, ""])
def test_label_values_round_trip(names: tuple[object, object], missing: object) -> None:
    labels = pd.Series([missing if side < 0 else names[side] for side in PARTIAL_LABELS], dtype=object)
    model = GraphClassifier().fit(MOONS, labels)
    assert model.classes_.tolist() == list(names)
    assert model.transduction_.tolist() == [names[side] for side in SIDES]
    np.testing.assert_array_equal(model.label_distributions_.argmax(axis=1), SIDES)
    assert model.score(MOONS, labels) == 1


def test_minus_one_is_a_class_when_nan_marks_unlabeled_rows() -> None:
    points = np.arange(30.0)[:, None] + 100 * (np.arange(30)[:, None] // 10)
    truth = np.arange(30) // 10 - 1
    model = GraphClassifier(knn=3).fit(points, np.where(np.arange(30) % 10 == 0, truth, np.nan))
    assert model.classes_.tolist() == [-1, 0, 1]
    np.testing.assert_array_equal(model.transduction_, truth)
    assert model.score(points, np.where(truth == 0, -1, truth)) == pytest.approx(2 / 3)


def test_masked_and_variable_width_string_labels() -> None:
    is_hidden = PARTIAL_LABELS < 0
    names = np.array(["elm", "oak"])[SIDES]
    cases: list[tuple[Any, Any]] = [
        (np.ma.array(np.where(is_hidden, 1 - SIDES, SIDES), mask=is_hidden), SIDES),
        (np.ma.array(np.where(is_hidden, "ash", names), mask=is_hidden), names),
        ([-1.0 if hidden else str(name) for hidden, name in zip(is_hidden, names, strict=True)], names),
    ]
    if hasattr(np.dtypes, "StringDType"):
        cases.append((np.where(is_hidden, "", names).astype(np.dtypes.StringDType()), names))
    for labels, expected in cases:
        assert GraphClassifier().fit(MOONS, labels).transduction_.tolist() == expected.tolist()
    masked = DensityRegressor().fit(MOONS, np.ma.array(np.where(is_hidden, 99, SIDES), mask=is_hidden))
    assert masked.transduction_.max() <= 1
    with pytest.raises(ValueError, match="row 0, column 1 is NaN"):
        GraphClassifier(sigma=1).fit(
            np.ma.array([[0, 1], [2, 3]], mask=[[False, True], [False, False]]), [0, 1]
        )


def test_unreached_rows() -> None:
    model = GraphClassifier(radius=2).fit([[0], [1], [100], [101]], [5, 6, -1, -1])
    assert (model.n_unreached_, model.confidence_.tolist()) == (2, [1, 1, 0, 0])
    assert model.transduction_.tolist() == model.predict([[0], [1], [100], [101]]).tolist() == [5, 6, 6, 6]


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (GraphClassifier(knn=10), PARTIAL_LABELS),
        (DensityRegressor(knn=10), np.where(PARTIAL_LABELS < 0, np.nan, PARTIAL_LABELS)),
    ],
)
def test_pipelines_frames_clones_and_pickles(estimator: BaseEstimator, y: list[float]) -> None:
    frame = pd.DataFrame(MOONS, columns=["east", "north"])
    pipeline = clone(make_pipeline(StandardScaler(), estimator).set_output(transform="pandas")).fit(frame, y)
    assert pipeline[-1].feature_names_in_.tolist() == ["east", "north"]
    new, sides = make_moons(200, noise=0.06, random_state=1)
    new = pd.DataFrame(new, columns=frame.columns)
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict(new), pipeline.predict(new))
    assert np.abs(copy.predict(new) - sides).mean() < 0.03
    folds = [(np.arange(10, 1000), np.arange(10))]
    assert cross_val_score(pipeline, frame, y, cv=folds)[0] > 0.9


def test_invalid_input_raises_library_error() -> None:
    with pytest.raises(ValueError, match="no row has a label"):
        GraphClassifier().fit(MOONS, np.full(1000, -1))
    with pytest.raises(ValueError, match=r"999.*1000"):
        GraphClassifier().fit(MOONS, PARTIAL_LABELS[1:])
    with pytest.raises(ValueError, match="smooth, bandlimited"):
        GraphClassifier(method="spread").fit(MOONS, PARTIAL_LABELS)  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="row 1, column 0 is inf"):
        DensityRegressor().fit([[0.0], [np.inf]], [0, 1])
