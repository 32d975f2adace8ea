import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import kcomplex as kc
from tests.laws import check_damaged, check_explanation


def test_scikit_learns_own_checks():
    results = check_estimator(kc.MDLClassifier(), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 30
    check_dataframe_column_names_consistency("MDLClassifier", kc.MDLClassifier())


@pytest.mark.parametrize("rows", [2000, 30_000])
@pytest.mark.parametrize("kind", [kc.MDLClassifier, kc.MDLRegressor])
def test_rare_labels_are_level_with_logistic_regression(kind, rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 20_000, 6))
    y = rng.random(len(X)) < 1 / (1 + np.exp(4.7 - 1.5 * X[:, 0] + X[:, 1]))
    model, peer = (each().fit(X[:rows], y[:rows]) for each in (kind, LogisticRegression))
    chances = getattr(model, "predict_proba", model.predict)(X[rows:])
    assert log_loss(y[rows:], chances) < 1.02 * log_loss(y[rows:], peer.predict_proba(X[rows:]))
    check_explanation(model.explanation, y[:rows], given=X[:rows])


def test_three_classes_with_names_and_gaps():
    X, y = load_wine(return_X_y=True, as_frame=True)
    names = np.array(["a", "b", "c"], object)[y]
    names[[2, 100]] = None
    model = kc.MDLClassifier().fit(X[::2], names[::2])
    assert model.score(X[1::2], names[1::2]) > 0.94
    assert model.witness.decode(given=X[::2]).tolist() == names[::2].tolist()
    stored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(stored.predict_proba(X), model.predict_proba(X))
    assert set(stored.terms_["class"]) == {"a", "b", "c"}
    assert len(stored.plot(["proline", "hue"]).axes) == 2


def test_a_rule_on_a_pair_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"plan": rng.choice(["yes", "no"], 1500), "calls": rng.poisson(4, 1500)})
    X["idle"] = rng.normal(size=1500)
    rule = (X.plan == "yes") ^ (X.calls > 4)
    y = np.where(rule ^ (rng.random(1500) < 0.05), 7, -1)
    model = kc.MDLClassifier().fit(X, y)
    assert model.predict(X).tolist() == np.where(rule, 7, -1).tolist()
    assert model.support_.tolist() == [True, True, False]
    assert model.explanation.bits < 1500 * 0.29 + 400
    check_explanation(model.explanation, y, given=X)
    check_damaged(model.witness.code, given=X)
    assert "plan & calls: interaction" in model.summary()


def test_one_class_is_certain_and_amounts_are_refused():
    X = np.arange(600.0)[:, None]
    model = kc.MDLClassifier().fit(X, ["a"] * 600)
    assert model.predict_proba(X[:1]).tolist() == [[1.0]]
    check_explanation(model.explanation, given=X)
    with pytest.raises(ValueError, match="300 classes"):
        kc.MDLClassifier().fit(X, np.arange(600) // 2)
