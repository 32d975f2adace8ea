"""Curves whose noise is not white: means, intervals, outliers and formulas."""

import numpy as np
import pandas
import pytest
from scipy.optimize import curve_fit
from sklearn.linear_model import LogisticRegression

import kcomplex as kc
from kcomplex.families.curves.polynomial import POLYNOMIAL
from kcomplex.plots.canvas import new_figure
from tests.families.curves.test_select import evaluated
from tests.laws import check_damaged, check_explanation, check_family

X = np.round(np.random.default_rng(0).uniform(0.5, 10, 3000), 3)
# By the words that describe it: y given x, and its mean.
KINDS = {
    "in log(y)": (lambda x, rng: rng.lognormal(3 + x / 4, 0.8), np.exp(3.32 + X / 4)),
    "log(x)": (lambda x, rng: rng.normal(9 * np.log(x), 1), 9 * np.log(X)),
    "grows with": (lambda x, rng: rng.normal(x - 5, x / 5), X - 5),
    "right-skewed": (lambda x, rng: x - 9 + rng.exponential(2, x.size), X - 7),
    "Student-t": (lambda x, rng: x - 5 + rng.standard_t(3, x.size), X - 5),
    "Poisson": (lambda x, rng: rng.poisson(np.exp(x / 3 - 1)), np.exp(X / 3 - 1)),
    "extra mass on 0": (
        lambda x, rng: rng.normal(50 * x, 5) * (rng.random(x.size) < 0.7),
        35 * X,
    ),
}


@pytest.mark.parametrize("words", KINDS)
def test_each_kind_of_noise_is_named_and_gives_the_mean_and_an_honest_interval(words):
    make, mean = KINDS[words]
    y = np.round(make(X, np.random.default_rng(1)), 2) + 0
    x, known = X[:500], y[:500]
    result = kc.select_curve(x, known)
    assert words in result.best.description
    assert words in result.summary()
    assert result.outliers == []
    assert np.abs(result.predict(X) - mean).mean() < 0.15 * mean.std()
    assert np.abs(evaluated(result.formula, X) - mean).mean() < 0.15 * mean.std()
    low, high = result.interval(X)
    for part in (X < 3, X > 7):
        assert 0.9 < np.mean(((low <= y) & (y <= high))[part]) <= 1
    for model in (result.best, *result.models[::40]):
        check_explanation(model, known, given=x)
    check_damaged(result.best.witness.code, rounds=20, given=x)
    assert kc.select_curve(x, known, criterion="two-part").best.bits <= result.best.bits


@pytest.mark.parametrize("share", [0.1, 0.03, 1.0])
def test_claims_are_predicted_at_their_mean(share):
    rng = np.random.default_rng(2)
    y = np.round(rng.lognormal(5, 1.3, 1500) * (rng.random(1500) < share), 2)
    assert kc.select_curve(X[:1500], y).fitted.mean() == pytest.approx(y.mean(), rel=0.1)


def test_rare_outcomes_are_level_with_logistic_regression():
    y = np.random.default_rng(3).random(2000) < 1 / (1 + np.exp(7 - X[:2000] / 2))
    peer = LogisticRegression(C=1e6).fit(X[:2000, None], y).predict_proba(X[:, None])[:, 1]
    assert np.abs(kc.select_curve(X[:2000], y).predict(X) - peer).mean() < 0.1 * y.mean()


@pytest.mark.parametrize(("period", "repeats"), [(24, 100), (7, 40), (52, 40)])
def test_a_peak_that_recurs_is_predicted(period, repeats):
    x = np.arange(period * repeats)
    y = np.round(50 * (x % period == 5) + np.random.default_rng(4).normal(size=x.size), 2)
    result = kc.select_curve(x, y)
    assert result.outliers == []
    assert result.predict(x.size + np.array([4, 5, 6])) == pytest.approx([0, 50, 0], abs=3)


def test_anscombes_third_set_is_a_line_and_an_outlier():
    y = [7.46, 6.77, 12.74, 7.11, 7.81, 8.84, 6.08, 5.39, 8.15, 6.42, 5.73]
    result = kc.select_curve([10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5], y)
    assert result.outliers == result.to_dict()["outliers"] == [2]
    assert [result.predict(13), evaluated(result.formula, 13)] == pytest.approx([8.5] * 2, abs=0.01)
    assert "1 outlier" in repr(result)
    assert "outliers   row 2" in result.summary()
    legend = result.plot(new_figure(4, 3).subplots()).get_legend()
    assert "1 outlier set aside" in [each.get_text() for each in legend.get_texts()]


def test_marks_gaps_and_far_values_bend_nothing():
    x = X[:120]
    y = np.round(np.exp(x / 3 + np.random.default_rng(5).normal(0, 0.2, 120)), 2)
    clean = kc.select_curve(x, y).predict(X)
    y[[3, 50, 77]], y[7], y[9] = -999, np.nan, 9.97e36
    result = kc.select_curve(x, y)
    assert result.outliers == [3, 9, 50, 77]
    assert result.predict(X) == pytest.approx(clean, rel=0.05)
    assert np.array_equal(result.best.witness.decode(given=x), y, equal_nan=True)


def test_four_points_on_a_line_are_a_line():
    assert kc.select_curve([1, 2, 3, 4], [10, 20, 30, 40]).formula == "y = 10*x"


@pytest.mark.parametrize("noise", [0.1, 0.5, 1.0])
def test_beyond_the_data_the_interval_covers_going_on_and_levelling_off(noise):
    x = np.arange(10)
    y = x**2 + np.random.default_rng(6).normal(0, noise, 10)
    low, high = kc.select_curve(x, y, families=["polynomial", "spline"]).interval(15)
    assert low < 120
    assert high > 245


def test_no_mean_explodes():
    y = np.exp(X[:100] + np.random.default_rng(7).normal(0, 0.3, 100))
    result = kc.select_curve(X[:100], y, families="polynomial", transform=True)
    assert result.predict(30) < 100 * y.max()
    assert np.isfinite([result.predict([-1e9, 1e9]), *result.interval([-1e9, 1e9])]).all()


def test_stated_errors_give_the_estimates_and_errors_of_curve_fit():
    rng, x = np.random.default_rng(8), X[:80]
    sigma = rng.uniform(0.1, 3, 80)
    y = np.round(1 + 2 * x + sigma * rng.normal(size=80), 3)
    result = kc.select_curve(x, y, sigma=sigma, families="polynomial")
    estimates, covariance = curve_fit(lambda x, a, b: a + b * x, x, y, sigma=sigma)
    assert result.terms["term"].tolist() == ["1", "x"]
    assert result.terms["estimate"].tolist() == pytest.approx(estimates, rel=1e-3)
    assert result.terms["std_error"].tolist() == pytest.approx(covariance.diagonal() ** 0.5, 1e-3)
    assert np.ptp(result.interval(5, sigma=3)) == pytest.approx(2 * 1.96 * 3, rel=0.2)
    check_explanation(result.best, y, given=x)


@pytest.mark.parametrize("level", [0, 1, 95, "0.9"])
def test_a_level_must_be_a_share(level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        kc.select_curve(X[:9], X[:9]).interval(1, level)


def test_naming_the_families_keeps_y_and_x_as_they_are():
    result = kc.select_curve(X[:200], KINDS["in log(y)"][0](X[:200], np.random.default_rng(9)))
    assert "[log(y)" in "".join(result.table["family"])
    assert np.isnan(result.table["bic"][result.table["family"].str.contains("log")]).all()
    named = kc.select_curve(result.x, result.y, families="polynomial")
    assert set(named.table["family"]) == {"polynomial"}


def test_centuries_of_nanoseconds_are_a_line_in_any_unit():
    dates = pandas.date_range("1700", "2008", freq="YS").to_numpy().astype("M8[ns]")
    y = np.arange(dates.size) + np.random.default_rng(10).normal(size=dates.size)
    result = kc.select_curve(dates, y)
    assert result.best.order == 1
    for new in (np.datetime64("2000"), pandas.Timestamp("2000"), np.array(["2000"], "M8[s]")):
        assert result.predict(new) == pytest.approx(300, abs=0.5)


def test_formulas_do_not_cancel():
    years = np.arange(1900, 2020)
    y = np.round(np.sin(years / 12) + np.random.default_rng(11).normal(0, 0.05, 120), 3)
    for model in kc.select_curve(years, y, families=["polynomial", "spline"]).models[2:40]:
        terms = [each for each in model.model.coefficients.items() if "T" not in each[0]]
        sizes = [np.abs(factor * evaluated(term, 1.0 * years)).max() for term, factor in terms]
        assert max(sizes) < 1e4, model


def test_a_signals_curves_use_the_parts_too():
    signal = np.rint(np.random.default_rng(12).lognormal(5 + np.arange(400) / 100, 0.5))
    best = min(check_family(POLYNOMIAL, signal.astype(int)), key=lambda each: each.bits)
    assert "straight line for log(y)" in best.description
