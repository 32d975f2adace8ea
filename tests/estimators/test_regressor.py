import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import kcomplex as kc
from tests.laws import check_damaged, check_explanation


def fitted(X, y, **options):
    """A fit whose witness decodes, and whose pickle predicts alike."""
    model = kc.MDLRegressor(**options).fit(X, y)
    check_explanation(model.explanation, given=X)
    stored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(stored.predict(X, return_std=True), model.predict(X, return_std=True))
    return model


def test_scikit_learns_own_checks():
    results = check_estimator(kc.MDLRegressor(), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 30
    check_dataframe_column_names_consistency("MDLRegressor", kc.MDLRegressor())


def test_one_features_curve_is_that_of_select_curve():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 80)
    y = (np.sin(x) + rng.normal(0, 0.1, 80)).round(3)
    model, curve = fitted(x[:, None], y), kc.select_curve(x, y)
    assert (model.intercept_, model.curves_[0].formula) == (0, curve.formula)
    assert np.std(model.predict(x[:, None]) - np.sin(x)) < 0.05


def test_correlated_features_get_their_own_curves_and_idle_ones_nothing():
    def draw(count):
        frame = pd.DataFrame(
            rng.normal(size=(count, 5)) + 1.5 * rng.normal(size=(count, 1)), columns=list("abcde")
        )
        frame["e"] = 1.0
        return frame, np.sin(2 * frame["a"]) + 2 * frame["c"] - 3 * (frame["d"] > 0)

    rng = np.random.default_rng(1)
    (frame, truth), (fresh, expected) = draw(500), draw(2000)
    model = fitted(frame, truth + rng.normal(0, 0.3, 500))
    assert list(model.feature_names_in_[model.support_]) == ["a", "c", "d"]
    mean, std = model.predict(fresh, return_std=True)
    assert np.median(np.abs(mean - expected)) < 0.06
    assert 0.9 < np.mean(np.abs(mean - expected - rng.normal(0, 0.3, 2000)) < 1.96 * std) < 0.98
    for each in (model, pickle.loads(pickle.dumps(model))):
        parts = [curve.predict(frame.iloc[:, at]) for at, curve in each.curves_.items()]
        assert np.median(np.abs(each.intercept_ + sum(parts) - truth)) < 0.1


def test_noise_gets_a_constant():
    rng = np.random.default_rng(2)
    model = fitted(rng.normal(size=(100, 6)), rng.normal(5, 1, 100))
    assert not model.support_.any()
    assert model.predict(np.zeros((1, 6))) == pytest.approx(5, abs=0.3)


def test_a_pair_is_found_among_idle_columns():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    fresh, truth = make_friedman1(1000, random_state=1)
    model = fitted(X, y.round(2))
    assert set(model.terms_["term"]) == {0, 1, 2, 3, 4, (0, 1)}
    assert np.mean((model.predict(fresh) - truth) ** 2) < 0.1
    check_damaged(model.witness.code, given=X)


def test_many_weak_columns_do_as_well_as_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2150, 60)) + rng.normal(size=(2150, 1))
    y = X @ rng.normal(0, 0.15, 60) + rng.normal(size=2150)
    ours, ridge = fitted(X[:150], y[:150]), RidgeCV(np.logspace(-2, 4)).fit(X[:150], y[:150])
    assert ours.score(X[150:], y[150:]) > ridge.score(X[150:], y[150:]) - 0.02


def test_text_dates_and_gaps_are_information():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": rng.choice(["Ayr", "Bath", "Cork", None], 400),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, 400), "D"),
            "income": np.where(rng.random(400) < 0.2, np.nan, rng.normal(size=400)),
            "name": [f"customer {row}" for row in range(400)],
        }
    )
    truth = 3.0 * (frame.town == "Bath") - 2 * frame.town.isna() + frame.income.fillna(4)
    truth += (frame.day - frame.day.min()).dt.days / 100
    y = np.ma.masked_array(truth + rng.normal(0, 0.2, 400), np.arange(400) < 9, copy=True).round(2)
    y.data[:9] = 1000
    model = fitted(frame, y.filled(np.nan))
    assert kc.MDLRegressor().fit(frame, y).summary() == model.summary()
    assert model.support_.tolist() == [True, True, True, False]
    assert np.abs(model.predict(frame) - truth).max() < 0.2
    assert b"customer" not in pickle.dumps(model)
    other = frame.astype({"day": "datetime64[s]", "town": "category"})
    assert model.predict(other) == pytest.approx(model.predict(frame))
    low, high = model.predict_interval(frame.assign(town="Derby"))
    assert np.all(high - low > 4)
    assert "town: 3 levels, gaps" in model.summary()
    assert model.effect("town")["effect"].idxmax() == "Bath"
    assert {ax.get_xlabel() for ax in model.plot().axes} == {"town", "day", "income"}


def correlated_lines():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 3)) + 2 * rng.normal(size=(200, 1))
    return X, X[:, 0] - 2 * X[:, 1], rng.normal(0, 0.2, 200)


@pytest.mark.parametrize("stray", [4, 1e5, 1e30])
def test_outliers_bend_neither_the_curves_nor_the_intercept(stray):
    X, truth, noise = correlated_lines()
    noise[::20] += stray
    model = fitted(X, truth + noise)
    assert model.support_.tolist() == [True, True, False]
    assert np.abs(model.predict(X) - truth).mean() < 0.06
    assert model.outliers_.tolist() == list(range(0, 200, 20))
    assert stray > 1e5 or not kc.MDLRegressor(robust=False).fit(X, truth + noise).outliers_.size


@pytest.mark.parametrize("cell", [1e11, 9.97e36])
def test_a_filler_hides_no_column(cell):
    X, truth, noise = correlated_lines()
    X[7, 0] = cell
    assert np.abs(fitted(X, truth + noise).predict(X) - truth)[8:].mean() < 0.06


@pytest.mark.parametrize("unit", [1e-200, 1e290])
def test_error_bars_survive_extreme_units(unit):
    X, truth, noise = correlated_lines()
    model = fitted(X * unit, (truth + noise) * unit)
    assert model.predict(X * unit, return_std=True)[1] / unit == pytest.approx(0.2, rel=0.2)


@pytest.mark.parametrize("zeros", [0.9, 0.97])
def test_claims_are_predicted_by_their_mean(zeros):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    chances = (1 - zeros) * np.exp(0.5 * X[:, 0] - 0.5 * X[:, 1] - 0.25)
    y = ((rng.random(4000) < chances) * rng.gamma(2, 500, 4000)).round(2)
    predicted = fitted(X, y).predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.1)
    assert np.corrcoef(predicted, chances)[0, 1] > 0.8


@pytest.mark.parametrize("law", ["lognormal", "poisson"])
def test_skewed_amounts_get_their_mean_and_an_honest_interval(law):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    means = np.exp(0.5 * X[:, 0] + np.sin(X[:, 1]))
    y = rng.poisson(3 * means) if law == "poisson" else 100 * means * rng.lognormal(-0.5, 1, 4000)
    model = fitted(X[:2000], y[:2000])
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)
    low, high = model.predict_interval(X[2000:], 0.9)
    assert low.min() >= 0
    assert 0.88 < np.mean((low <= y[2000:]) & (y[2000:] <= high)) < 0.97
    assert model.predict([[1e3, 0, 0]]) < 1e4 * y.mean()


def test_what_a_column_predicts_is_no_outlier():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(2400, 2)), np.arange(2400)])
    truth = X[:, 0] + 40 * (X[:, 1] > 1.5) + 50 * (X[:, 2] % 24 == 0)
    model = fitted(X, truth + rng.normal(size=2400))
    assert not model.outliers_.size
    assert np.abs(model.predict(X) - truth).max() < 1


def test_a_minority_label_is_no_outlier():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(200, 2))
    labels = rng.random(200) < 0.2
    assert fitted(X, labels).predict(X) == pytest.approx(labels.mean(), abs=0.01)


def test_an_exact_line_goes_on():
    assert fitted([[1], [2], [3]], [7, 7, 7]).predict([[100]]) == 7
    assert fitted([[1], [2], [3], [4]], [10, 20, 30, 40]).predict([[100]]) == pytest.approx(1000)


def test_the_options_narrow_the_terms():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (300, 2))
    y = X[:, 0] ** 2 + 3 * X[:, 0] + rng.normal(0, 0.3, 300)
    assert "line" in fitted(X, y, families="polynomial", max_degree=1).terms_["shape"][0]
    assert "step" in fitted(X, y, families=["wavelet"]).terms_["shape"][0]
    assert fitted(X, y, criterion="bic").terms_["shape"].tolist() == ["curve"]
    for option in ({"families": "cubic"}, {"criterion": "r2"}, {"max_degree": -1}):
        with pytest.raises(ValueError, match=r"choose|give"):
            kc.MDLRegressor(**option).fit(X, y)


def test_rows_beyond_the_sample_still_count():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    truth = X[:, 0] * X[:, 1] + X[:, 2]
    y = truth + rng.normal(size=40_000)
    y[::4000] = -999
    model = fitted(X, y.round(2))
    assert model.outliers_.size == 10
    assert np.mean((model.predict(X) - truth) ** 2) < 3e-4
    assert len(pickle.dumps(model)) < 10_000
    with pytest.raises(AttributeError, match="no training rows"):
        _ = pickle.loads(pickle.dumps(model)).witness
