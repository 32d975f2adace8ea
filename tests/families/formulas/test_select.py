"""Formulas and the user's function in `select_curve`."""

import math

import numpy as np
import pytest
from scipy import optimize

import kcomplex as kc
from planted.laws import PLANETS, TUNING, evaluated, measured
from tests.laws import check_damaged, check_explanation

X = np.linspace(0.5, 12, 60)
NOISE = np.random.default_rng(1).normal(size=X.size)
COOLING = np.round(21 + 64 * np.exp(-X / 4) + 0.2 * NOISE, 3)


def cooling(x, room, excess, time):
    return room + excess * np.exp(-x / time)


def test_keplers_law_is_found_and_carried_to_pluto():
    *known, (distance, period) = PLANETS.values()
    result = kc.select_curve(*np.array(known).T)
    assert result.formula == "y = x**1.5"
    low, high = result.interval(distance)
    assert result.predict(distance) == pytest.approx(period, rel=0.005)
    assert 0.98 * period < low < period < high < 1.02 * period


@pytest.mark.parametrize(("seed", "name"), list(enumerate(TUNING))[:30:3])
def test_a_planted_law_holds_beyond_the_data_and_decodes(seed, name):
    expression, low, high = TUNING[name]
    x, y = measured(TUNING[name], seed, relative=seed % 2)
    result, wider = kc.select_curve(x, y), np.linspace(low, 1.04 * high - 0.04 * low, 50)
    truth = evaluated(expression, wider)
    assert len(result.coefficients) <= 4
    for found in result.predict(wider), evaluated(result.formula[4:], wider):
        assert np.abs(found - truth).max() < 0.05 * truth.std()
    check_explanation(result.best, given=x)
    check_damaged(result.best.witness.code, rounds=4, given=x)


@pytest.mark.parametrize(("across", "up"), [(1e-9, 1.0), (3.7, 1e12), (1e-200, 1e-7)])
def test_units_change_the_constants_alone(across, up):
    plain, scaled = kc.select_curve(X, COOLING), kc.select_curve(X * across, COOLING * up)
    assert plain.best.model.curve == scaled.best.model.curve == "exponential, a*exp(k*x) + b"
    assert scaled.predict(20 * across) / up == pytest.approx(plain.predict(20), rel=1e-4)


@pytest.mark.parametrize("law", ["3*exp(-0.4*x)", "2.3*x**1.7", "212*x/(x + 0.064)"])
def test_a_law_without_noise_is_given_back(law):
    result = kc.select_curve(X, evaluated(law, X))
    assert (result.formula, result.outliers) == (f"y = {law}", [])


def test_estimates_and_errors_are_those_of_curve_fit():
    values, covariance = optimize.curve_fit(cooling, X, COOLING, [20, 60, 3])
    result = kc.select_curve(X, COOLING, function=cooling)
    assert (result.best.family, result.best.order) == ("function", 3)
    assert list(result.coefficients) == ["room", "excess", "time"]
    assert list(result.coefficients.values()) == pytest.approx(values, rel=1e-5)
    assert list(result.terms.std_error) == pytest.approx(covariance.diagonal() ** 0.5, rel=1e-3)
    own = kc.select_curve(X, COOLING).terms.set_index("term")
    assert own.std_error["b"] == pytest.approx(covariance[0, 0] ** 0.5, rel=1e-3)


def test_a_function_is_needed_to_decode():
    witness = kc.select_curve(X, COOLING, function=cooling).best.witness
    assert np.array_equal(witness.decode(given=X, using=cooling), COOLING)
    with pytest.raises(ValueError, match="using="):
        witness.decode(given=X)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, *p: p[0] + p[1] * np.exp(-x / p[2]),
        lambda x, a, b, c: a + math.exp(b) * np.exp(-x / c),  # It does not broadcast.
        lambda x, a, b, c: 1e6 * a + b * np.exp(-x * math.sqrt(c)),
    ],
)
def test_functions_need_no_starting_values(function):
    result = kc.select_curve(X, COOLING, function=function, families="function")
    assert np.std(result.predict(X) - COOLING) < 0.2 * NOISE.std()


def test_a_wrong_function_loses_and_stays_in_the_table():
    result = kc.select_curve(X, COOLING, function=lambda x, a, b: a * x**b)
    assert result.best.family == "formula"
    assert result.model("function", 2).bits > result.best.bits + 50


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("a*x", "function is a str"),
        (lambda x: x, "0 parameters"),
        (lambda x, a: [a, a], "one real number for each"),
        (lambda x, a: a * np.log(-x), "not finite"),
    ],
)
def test_bad_functions_are_refused(function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        kc.select_curve(X, COOLING, function=function)


def test_the_table_has_the_best_formula_of_each_size():
    table = kc.select_curve(X, COOLING, families="formula").table
    assert list(table.order[:4]) == [0, 1, 2, 3]
    assert table.order[table.margin.idxmin()] == 3


def test_outliers_and_counts_do_not_hide_a_law():
    spoilt = np.where(np.isin(np.arange(60), [7, 40]), -999, COOLING)
    result = kc.select_curve(X, spoilt)
    assert (result.outliers, result.best.model.curve) == ([7, 40], "exponential, a*exp(k*x) + b")
    x = np.linspace(0, 12, 300)
    result = kc.select_curve(x, np.random.default_rng(0).poisson(2 + 150 * np.exp(-x)))
    assert result.best.family == "formula"
    assert result.predict(30) == pytest.approx(2, abs=0.4)


def test_a_formula_keeps_its_edge_value_where_it_has_none():
    result = kc.select_curve(X, np.round(3 * np.sqrt(X) + NOISE / 100, 3))
    assert "sqrt(x)" in result.formula
    assert np.isfinite([result.predict([-5, 1e30]), *result.interval([-5, 1e30])]).all()


def test_the_best_effort_finds_more_with_any_number_of_workers():
    y = np.round(2 * np.exp(np.sin(1.3 * X)) / X + 0.3 * np.sqrt(X) + NOISE / 500, 4)
    one, two = (kc.select_curve(X, y, effort="best", n_jobs=jobs) for jobs in (1, 2))
    assert one.formula == two.formula
    assert one.noise_std < 0.0025
    assert one.best.bits < kc.select_curve(X, y, effort="fast").best.bits - 30
