"""Learning on ordinary tables: frames, missing values, saved models, audits, budgets and searches."""

import pickle
import subprocess
import sys

import graphband
import numpy as np
import pandas as pd
import pytest
from graphband import DensityRegressor, GraphClassifier
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV


def hide_labels(classes, count, seed=0):
    random = np.random.default_rng(seed)
    labels = np.full(len(classes), -1)
    for value in np.unique(classes):
        labels[random.permutation(np.flatnonzero(classes == value))[:count]] = value
    return labels


def create_customers(count, seed):
    """The class is `plan`, and the other columns are noise, keys and dates."""
    random = np.random.default_rng(seed)
    classes = random.integers(2, size=count)
    frame = pd.DataFrame(
        {
            "customer_id": random.permutation(count),
            "name": [f"name {row}" for row in range(count)],
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(5, size=count), "D"),
            "age": pd.array(
                np.where(random.random(count) < 0.1, None, random.integers(20, 70, count)), "Int64"
            ),
            "income": random.lognormal(10, 0.5, count),
            "is_new": random.random(count) < 0.5,
            "plan": pd.Categorical(np.array(["basic", "premium"])[classes]),
        }
    )
    return frame, classes


def test_wine_is_standardized_and_digits_is_not():
    for (points, classes), scaling, minimum in [
        (load_wine(return_X_y=True), "standard", 0.93),
        (load_digits(return_X_y=True), "none", 0.95),
    ]:
        models = [GraphClassifier().fit(points, hide_labels(classes, 5, seed)) for seed in range(5)]
        assert {model.scaling_ for model in models} == {scaling}
        assert np.mean([model.transduction_ == classes for model in models]) > minimum


def test_key_column_is_no_feature():
    frame, classes = load_iris(return_X_y=True, as_frame=True)
    labels = hide_labels(classes, 5)
    expected = GraphClassifier().fit(frame, labels).transduction_
    frame["customer_id"] = np.random.default_rng(0).integers(10**6, size=len(frame))
    np.testing.assert_array_equal(GraphClassifier().fit(frame, labels).transduction_, expected)


def test_wrong_labels_are_softened_and_audited():
    points, digits = load_digits(return_X_y=True)
    labels = hide_labels(digits, 50)
    random = np.random.default_rng(1)
    wrong = random.choice(np.flatnonzero(labels >= 0), 100, replace=False)
    labels[wrong] = (labels[wrong] + random.integers(1, 10, 100)) % 10
    model = GraphClassifier().fit(points, labels)
    assert model.label_weight_ < np.inf
    assert np.mean((model.transduction_ == digits)[labels < 0]) > 0.96
    suspects = graphband.audit(points, labels)
    assert np.isin(suspects.row[:100], wrong).sum() >= 90
    assert np.mean(suspects.suggested[:50] == digits[suspects.row[:50]]) > 0.9


def test_frame_gives_the_result_of_the_command_and_shares_its_model(tmp_path):
    frame, classes = create_customers(300, 0)
    new, new_classes = create_customers(50, 1)
    labels = hide_labels(classes, 10)
    model = GraphClassifier().fit(frame, labels)
    np.testing.assert_array_equal(model.transduction_, classes)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), new_classes)

    frame.assign(label=labels).to_csv(tmp_path / "old.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    model.save(tmp_path / "python.model")
    for line in (
        "old.csv --save-model command.model -o old-out.csv",
        "new.csv --model python.model -o new-out.csv",
    ):
        subprocess.run(
            [sys.executable, "-m", "graphband", "predict", *line.split()], cwd=tmp_path, check=True
        )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "old-out.csv").confidence, model.confidence_, atol=1e-6)
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "new-out.csv").prediction, new_classes)
    loaded = graphband.Model.load(tmp_path / "command.model")
    np.testing.assert_allclose(
        loaded.predict_proba(new[new.columns[::-1]]), model.predict_proba(new), atol=1e-6
    )
    np.testing.assert_array_equal(loaded.predict(new), new_classes)
    with pytest.raises(ValueError, match=r"lacks the column.*age"):
        loaded.predict(new.drop(columns="age"))


def test_regressor_and_select_take_frames():
    frame, classes = create_customers(300, 2)
    new, new_classes = create_customers(50, 3)
    model = DensityRegressor().fit(frame, np.where(np.arange(300) < 80, 10.0 * classes, np.nan))
    assert np.abs(pickle.loads(pickle.dumps(model)).predict(new) - 10 * new_classes).mean() < 1
    assert set(classes[graphband.select(frame, 4)]) == {0, 1}


def test_remote_query_has_no_certainty():
    points, classes = load_iris(return_X_y=True)
    probabilities = GraphClassifier().fit(points, hide_labels(classes, 5)).predict_proba([[1e12, 0, 0, 0]])
    np.testing.assert_allclose(probabilities, 1 / 3, atol=1e-3)


def test_budget_matches_select_and_fit():
    points, classes = load_wine(return_X_y=True)
    result = graphband.budget(points, classes, accuracy=[0.8, 1.0], max_count=12, repeats=1)
    rows = graphband.select(points, 12)
    labels = np.where(np.isin(np.arange(len(classes)), rows), classes, -1)
    expected = np.delete(GraphClassifier().fit(points, labels).transduction_ == classes, rows).mean()
    assert result.curve[-1]["accuracy"] == pytest.approx(expected)
    assert result.targets == [{"accuracy": 0.8, "count": 3}, {"accuracy": 1.0, "count": None}]


@pytest.mark.parametrize("missing", [-1, np.nan, None])
def test_grid_search_with_unlabeled_rows(missing):
    points, classes = load_wine(return_X_y=True)
    labels = np.array([missing if label < 0 else label for label in hide_labels(classes, 6)])
    search = GridSearchCV(
        GraphClassifier(label_weight=1.0),
        {"scaling": ["none", "standard"]},
        cv=graphband.LabeledKFold(3),
        scoring=graphband.LabeledScorer(balanced_accuracy_score),
    ).fit(points, labels)
    assert search.best_params_ == {"scaling": "standard"}
    assert search.best_score_ > 0.85
