import numpy as np
import pandas
import pytest
from sklearn.utils.estimator_checks import check_estimator

import kcomplex as kc


def test_scikit_learns_own_checks():
    # The default families take the same path, only for longer.
    results = check_estimator(kc.MDLRegressor(families="polynomial", max_degree=3), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 30


def test_one_feature_is_select_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 80)
    y = np.sin(x) + rng.normal(0, 0.1, 80)
    found = kc.MDLRegressor().fit(x[:, None], y).predict(x[:9, None], return_std=True)
    assert np.array(found) == pytest.approx(
        np.array(kc.select_curve(x, y).predict(x[:9], return_std=True))
    )


def test_correlated_features_get_their_own_curves_and_idle_ones_nothing():
    def draw(count):
        frame = pandas.DataFrame(
            rng.normal(size=(count, 5)) + 1.5 * rng.normal(size=(count, 1)), columns=list("abcde")
        )
        frame["e"] = 1.0
        return frame, np.sin(2 * frame["a"]) + 2 * frame["c"] - 3 * (frame["d"] > 0)

    rng = np.random.default_rng(1)
    (frame, truth), (fresh, expected) = draw(500), draw(2000)
    model = kc.MDLRegressor().fit(frame, truth + rng.normal(0, 0.3, 500))
    assert list(model.feature_names_in_[model.support_]) == ["a", "c", "d"]
    mean, std = model.predict(fresh, return_std=True)
    assert np.median(np.abs(mean - expected)) < 0.06
    assert 0.9 < np.mean(np.abs(mean - expected - rng.normal(0, 0.3, 2000)) < 1.96 * std) < 0.98


def test_noise_gets_a_constant():
    rng = np.random.default_rng(2)
    model = kc.MDLRegressor().fit(rng.normal(size=(100, 6)), rng.normal(5, 1, 100))
    assert not model.support_.any()
    assert model.predict(np.zeros((1, 6))) == pytest.approx(5, abs=0.3)


def correlated_lines():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 3)) + 2 * rng.normal(size=(200, 1))
    return X, X[:, 0] - 2 * X[:, 1], rng.normal(0, 0.2, 200)


@pytest.mark.parametrize("stray", [4, 1e5])
def test_outliers_bend_neither_the_curves_nor_the_intercept(stray):
    X, truth, noise = correlated_lines()
    noise[::20] += stray
    model = kc.MDLRegressor(families="polynomial").fit(X, truth + noise)
    assert model.support_.tolist() == [True, True, False]
    assert np.abs(model.predict(X) - truth).mean() < 0.06


@pytest.mark.parametrize("unit", [1e-200, 1e290])
def test_error_bars_survive_extreme_units(unit):
    X, truth, noise = correlated_lines()
    model = kc.MDLRegressor(families="polynomial").fit(X, (truth + noise) * unit)
    assert model.predict(X, return_std=True)[1] / unit == pytest.approx(0.2, rel=0.2)


def test_a_minority_label_is_no_outlier():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(200, 2))
    labels = rng.random(200) < 0.2
    assert kc.MDLRegressor().fit(X, labels).predict(X) == pytest.approx(labels.mean())
