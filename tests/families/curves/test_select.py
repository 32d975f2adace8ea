import json
import pickle

import mpmath
import numpy as np
import pandas
import pytest

import kcomplex as kc
from kcomplex.families.curves.select import FAMILIES
from kcomplex.plots.canvas import new_figure
from kcomplex.studies.curve_sources import CURVES, noisy_sample
from tests.laws import check_damaged, check_explanation

GRID = np.linspace(0, 10, 400)
T = np.arange(60)
X, NOISE = noisy_sample(np.zeros_like, 60, np.random.default_rng(0))
DAYS = np.datetime64("2024-01-01") + T


def drawn(name, n, seed=0):
    x, y = noisy_sample(CURVES[name], n, np.random.default_rng(seed))
    return x, np.round(y, 2) + 0.0


def error(result, curve):
    return np.mean((result.predict(GRID) - curve(GRID)) ** 2)


def choice(result):
    return result.best.family, result.best.order


def evaluated(formula, x):
    """A formula's value, by nothing but NumPy's elementary functions."""
    names = {name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "abs")}
    return eval(formula.removeprefix("y = "), names | {"x": x, "__builtins__": {}})


@pytest.fixture(scope="module")
def doppler():
    return kc.select_curve(*drawn("doppler", 200))


def test_witnesses_decode_given_x(doppler):
    x, y = drawn("doppler", 200)
    assert doppler.precision == 0.01
    assert {model.family for model in doppler.models} == set(FAMILIES)
    for model in (doppler.best, *doppler.models[::7]):
        check_explanation(model, y, given=x)
    for model in doppler.models[30::45]:
        check_damaged(model.witness.code, rounds=25, given=x)
    for wrong in (None, x[:-1], x[::-1]):
        with pytest.raises(ValueError, match="given"):
            doppler.best.witness.decode(given=wrong)


@pytest.mark.parametrize("offset", [0, 1900, 1.7e9])
def test_formulas_evaluate_to_as_good_a_fit(offset):
    x, y = drawn("doppler", 150)
    for model in kc.select_curve(x + offset, y).models[::5]:
        left = np.linalg.norm(y - evaluated(model.model.formula, x + offset))
        assert left < 1.1 * np.linalg.norm(y - model.centre), model
        assert len(model.parameters) == len(model.model.terms)


@pytest.mark.parametrize(
    ("x", "y", "formula"),
    [
        (T, 2 * T + 1, "y = 1 + 2*x"),
        (T[:21], np.polyval([1] * 6, T[:21]), "y = 1 + x + x**2 + x**3 + x**4 + x**5"),
        (X, X * X, "y = x**2"),
        (X, np.sin(3 * X), "y = sin(3*x)"),
        (T, abs(T - 20), "y = 20*abs(1 - x/20)"),
        (T, T >= 31, "y = 1*(x >= 30.5)"),
        (DAYS, 5 - T, "y = 5 - t, where t is the days since 2024-01-01"),
    ],
)
def test_exact_laws_are_spelled_out(x, y, formula):
    assert kc.select_curve(x, y).formula == formula


@pytest.mark.parametrize("factors", [[1] * 6, [10.0**-k for k in range(6)]])
def test_wamplers_quintics_have_degree_five(factors):
    result = kc.select_curve(T[:21], np.polyval(factors[::-1], T[:21]))
    assert choice(result) == ("polynomial", 5)
    assert result.best.estimates == pytest.approx(factors, rel=1e-8)


def test_estimates_keep_their_digits_where_powers_are_ill_conditioned():
    x = np.round(X * 0.57 - 8.8, 6)  # The range of NIST's Filip.
    y = np.round(np.tanh(x + 6) + NOISE / 100, 4)
    with mpmath.workdps(60):
        table = mpmath.matrix([[mpmath.mpf(each) ** k for k in range(11)] for each in x])
        exact = [float(each) for each in mpmath.lu_solve(table, mpmath.matrix(y))]
    assert kc.select_curve(x, y).model("polynomial", 10).estimates == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(
    ("x", "y"),
    [([1], [2.5]), ([1, 2], [1, 5]), (X, 0 * X + 3.3), (0 * X, NOISE)],
)
def test_degenerate_data_gets_the_constant(x, y):
    result = kc.select_curve(x, y)
    assert choice(result) == ("polynomial", 0)
    assert result.predict(7) == pytest.approx(np.mean(y))
    assert not result.table.isna().to_numpy().any()
    check_explanation(result.best, given=x)


@pytest.mark.parametrize("name", ["quartic", "step", "runge"])
def test_units_and_order_do_not_change_the_choice(name):
    x, y = drawn(name, 100)
    seconds = np.rint(x * 1e6).astype(np.int64) + 1_700_000_000
    expected = choice(kc.select_curve(x, y))
    changes = [(x, y / 1000), (x, y + 1e6), (seconds, y), (seconds.astype("M8[s]"), y)]
    for changed in [*changes, (x[::-1], y[::-1]), (x * 1e300, y * 1e300)]:
        assert choice(kc.select_curve(*changed)) == expected


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (X.astype(np.float32), (X + NOISE).astype(np.float32)),
        (pandas.DataFrame({"x": X}), pandas.Series(X + NOISE, dtype="Float64")),
        (pandas.Series(pandas.date_range("2024", periods=60, freq="h", tz="CET")), T + NOISE),
        (DAYS.tolist(), T + NOISE),
        (DAYS - DAYS[0], T + NOISE),
        (T * 10**9 + 17 * 10**17, (T + NOISE).tolist()),
        (T // 10, T // 10 + NOISE),
    ],
)
def test_kinds_of_input(x, y):
    result = kc.select_curve(x, y)
    assert choice(result) in (("polynomial", 1), ("formula", 1))  # A line, or one through 0.
    assert np.std(result.predict(x) - np.asarray(y, float)) == pytest.approx(NOISE.std(), rel=0.05)
    decoded = result.best.witness.decode(given=x)
    assert np.asarray(decoded, float) == pytest.approx(np.asarray(y, float), rel=1e-11)
    assert result.plot(new_figure(4, 3).subplots()).lines


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, np.nan, 3], [1, 2, 3], {}, r"x\[1\] is nan"),
        ([1, 2, 3], [1, 2, 4], {"sigma": [1, 0, 1]}, r"sigma\[1\] is 0"),
        ([1, 2, 3], [1, 2, 4], {"sigma": [1, 1]}, "one for each"),
        (np.array(["2024", "NaT"], "M8[D]"), [1, 2], {}, r"x\[1\] is NaT"),
        ([1, 2, 3], [1, 2], {}, "index 2"),
        ([], [], {}, "empty"),
        (np.ones((3, 2)), [1, 2, 3], {}, "one column"),
        (["a", "b"], [1, 2], {}, "numbers or dates"),
        (X, X, {"families": ["cubic"]}, "choose from"),
        (X, X, {"families": []}, "empty"),
        (X, X, {"max_degree": -1}, "0 or more"),
        (X, X, {"max_degree": 500}, "at most 200"),
        (X, X, {"criterion": "r2"}, "choose from"),
        (X, X, {"precision": 0}, "positive"),
        (X - 5, X, {"basis": [np.log]}, r"log\(x\) is nan at x = -4"),
        (X, X, {"basis": [np.sin, 3]}, r"basis\[1\]"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.select_curve(x, y, **options)


def test_the_truth_is_chosen_and_noise_is_left_alone():
    quartics = [
        kc.select_curve(*drawn("quartic", 100, s), families="polynomial") for s in range(20)
    ]
    assert sum(each.best.order == 4 for each in quartics) >= 18
    noises = [noisy_sample(np.zeros_like, 100, np.random.default_rng(s)) for s in range(20)]
    assert sum(kc.select_curve(x, y).best.order == 0 for x, y in noises) >= 18


@pytest.mark.parametrize("name", ["step", "doppler", "runge"])
def test_local_families_beat_polynomials(name):
    x, y = drawn(name, 1500)
    polynomials = kc.select_curve(x, y, families="polynomial", criterion="cv")
    assert error(kc.select_curve(x, y), CURVES[name]) < 0.7 * error(polynomials, CURVES[name])


@pytest.mark.parametrize(("name", "n"), [("quartic", 60), ("sine", 200), ("lorenz", 600)])
def test_outliers_do_not_bend_the_fit(name, n):
    x, y = drawn(name, n)
    thrown = y + 20 * (np.arange(n) % 20 == 7)
    clean, robust = kc.select_curve(x, y), kc.select_curve(x, thrown)
    assert error(robust, CURVES[name]) < 2 * error(clean, CURVES[name])
    assert "outliers set aside" in robust.best.description
    assert np.std(robust.best.centre - clean.best.centre) < 0.5


def test_outliers_are_listed_unless_forbidden():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 100)
    y = x + rng.normal(0, 0.1, 100) + 50 * np.isin(np.arange(100), [7, 40])
    assert kc.select_curve(x, y, families="polynomial").outliers == [7, 40]
    assert kc.select_curve(x, y, families="polynomial", criterion="bic").outliers == []
    plain = kc.select_curve(x, y, families="polynomial", robust=False)
    assert plain.outliers == []
    assert plain.predict(x).mean() == pytest.approx(y.mean(), abs=0.05)


@pytest.mark.parametrize("rate", [1.3, 2.2, 3.1, 4.0, 4.9, 5.8])
def test_a_pure_sinusoid_has_no_trend(rate):
    x = np.linspace(0, 10, 200)
    y = np.sin(rate * x + 1) + np.random.default_rng(0).normal(0, 0.03, 200)
    assert len(kc.select_curve(x, y, families="fourier").coefficients) == 3


def test_lines_and_seasons_extrapolate_and_bends_level_off(doppler):
    assert kc.select_curve(X, 3 * X + NOISE).predict([-10, 30]) == pytest.approx(
        [-30, 90], rel=0.06
    )
    season = kc.select_curve(DAYS, 5 * np.sin(T * 2 * np.pi / 7) + NOISE)
    assert season.predict(DAYS[-1] + 13) == pytest.approx(5 * np.sin(72 * 2 * np.pi / 7), abs=1)
    mean, std = doppler.predict([-1e6, -1, 5, 11, 1e6], return_std=True)
    assert np.abs(mean).max() < 15
    assert std[2] < std[[1, 3]].min()


def test_error_bars_cover_new_points():
    covered = []
    for seed, name in enumerate(CURVES):
        x, y = drawn(name, 500, seed=99)
        mean, std = kc.select_curve(*drawn(name, 150, seed)).predict(x, return_std=True)
        covered.append(np.mean(np.abs(y - mean) < 1.96 * std))
    assert 0.92 < np.mean(covered) < 0.98


def test_one_candidate_predicts_by_each_kind_of_fit():
    x, y = drawn("sine", 80)
    result, name = kc.select_curve(x, y, families="polynomial"), ("polynomial", 7)
    plain = result.predict(GRID, candidate=name, fit="least-squares", tame=False)
    assert plain == pytest.approx(np.polynomial.Polynomial.fit(x, y, 7)(GRID))
    coded = result.predict(x, candidate=name, fit="coded")
    assert coded == pytest.approx(result.model(*name).centre, abs=0.006)
    with pytest.raises(ValueError, match="row of the table"):
        result.predict(x, candidate=("spline", 1))
    with pytest.raises(TypeError, match="x holds dates"):
        result.predict(DAYS)


def test_own_basis_picks_its_functions_and_decodes_with_them():
    basis = {"1": np.ones_like, "sqrt(x)": np.sqrt, "cos(x)": np.cos, "decay": lambda x: np.exp(-x)}
    result = kc.select_curve(X, np.round(2 + 30 * np.exp(-X) + NOISE / 10, 3), basis=basis)
    assert choice(result) == ("basis", 1)
    assert result.coefficients == pytest.approx({"1": 2, "decay": 30}, rel=0.02)
    assert result.predict(20) == pytest.approx(2, abs=0.1)
    check_explanation(result.best, given=X, using=basis)
    check_damaged(result.best.witness.code, given=X, using=basis)
    with pytest.raises(ValueError, match="using="):
        result.best.witness.decode(given=X)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_serves_alone(family):
    for y in (NOISE, 9 * np.sin(X) + NOISE):
        result = kc.select_curve(X, y, families=family)
        assert set(result.table["family"]) == {family}
        assert (result.best.order == 0) == (y is NOISE)
        assert np.std(result.predict(X) - y) < 1.2
        check_explanation(result.best, given=X)


def test_the_structure_function_finds_the_quartic():
    x, y = noisy_sample(CURVES["quartic"], 100, np.random.default_rng([100, 0]))
    result = kc.select_curve(x, y, families="polynomial", precision=0.01)
    assert result.structure_function().best.order == 4


def test_results_serialise_and_report_progress(doppler):
    assert json.loads(json.dumps(doppler.to_dict()))["best"]["formula"] == doppler.formula
    assert np.array_equal(pickle.loads(pickle.dumps(doppler)).predict(GRID), doppler.predict(GRID))
    calls = []
    x, y = drawn("step", 21_000)
    threads = kc.select_curve(x, y, n_jobs=2, progress=lambda *call: calls.append(call))
    assert calls[-1][0] == pytest.approx(calls[-1][1])
    assert np.array_equal(threads.scores(), kc.select_curve(x, y, n_jobs=1).scores())
