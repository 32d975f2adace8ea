import contextlib
import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.integrate import quad

import kcomplex as kc
from kcomplex.compressors.compressor import Setting
from kcomplex.data.value import as_data
from kcomplex.families.linear.branch_and_bound import exact_subsets
from kcomplex.families.linear.design import Design, Totals
from kcomplex.families.linear.lengths import mixture_bits, support_bits
from kcomplex.families.linear.model import FEATURES
from kcomplex.families.linear.search import LocalSearch
from kcomplex.selection.criteria import CRITERIA
from planted.linear import sparse_regression
from tests.laws import check_explanation

X, Y, TRUE = sparse_regression(120, 9, 3, noise=0.5)
Y = Y.round(3) + 0
WIDE = np.random.default_rng(1).normal(size=(120, 60))


def least_squares(X, y, columns):
    """The coefficients and the sum of squares; infinite if the columns are dependent."""
    design = np.column_stack([np.ones(y.size), X[:, list(columns)]])
    weights, squares, *_ = np.linalg.lstsq(design, y)
    return weights, squares[0] if squares.size else np.inf


def totals_of(X, y):
    return Totals(np.rint(y * 1e6), np.ones(y.size), X.shape[1])


def design_of(X, y):
    return Design(X, totals_of(X, y))


@pytest.mark.parametrize(("rows", "seed"), [*itertools.product([7, 12, 60], range(4))])
def test_the_exact_search_agrees_with_exhaustive_search(rows, seed):
    X, y, _ = sparse_regression(rows, 9, 4, correlation=0.9, seed=seed)
    if seed % 2:
        X[:, 1], X[:, 4], X[:, 7] = 3.0, -2 * X[:, 0], X[:, 2] + X[:, 5]
    result = kc.select_features(X, y)
    assert result.exact
    assert len(result.candidates.columns) - 1 == min(rows - 2, 6 if seed % 2 else 9)
    for size, columns in enumerate(result.candidates.columns):
        least = min(least_squares(X, y, each)[1] for each in itertools.combinations(range(9), size))
        assert least_squares(X, y, columns)[1] == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_the_local_search_finds_the_exact_searchs_choice(seed):
    problem = sparse_regression(80, 26, 8, correlation=0.95, noise=0.5, seed=seed)[:2]
    design, totals = design_of(*problem), totals_of(*problem)

    def cost(size, squares):
        return mixture_bits(totals, size, size, squares)

    local, exact = LocalSearch(design, 26, cost).run(), exact_subsets(design, 26)[0]
    choices = [min(path, key=lambda each: cost(len(each[0]), each[1])) for path in (local, exact)]
    assert choices[0].members == choices[1].members


def test_an_exact_search_that_runs_out_of_work_says_so():
    X, y, true = sparse_regression(30, 40, 2, noise=0.2)
    result = kc.select_features(X, y)
    assert (result.features, result.exact) == (true, False)


@pytest.mark.parametrize(
    "problem", [(1000, 200, 10), (100, 1000, 10, 0.5, 0.3), (50, 3000, 3, 0, 0.3), (400, 90, 60)]
)
def test_the_true_columns_are_found_among_many(problem):
    X, y, true = sparse_regression(*problem)
    assert len(set(kc.select_features(X, y).features) ^ set(true)) <= len(true) // 10


@pytest.mark.parametrize("shape", [(200, 100), (60, 400)])
def test_columns_that_matter_only_together_are_found(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    X[:, 70] = X[:, 5] + 0.01 * X[:, 70]
    y = 100 * (X[:, 70] - X[:, 5]) + 0.2 * rng.normal(size=len(X))
    assert kc.select_features(X, y).features == [5, 70]


@pytest.mark.parametrize("shape", [(100, 8), (40, 300)])
def test_noise_has_no_features(shape):
    problems = [sparse_regression(*shape, 0, seed=seed) for seed in range(12)]
    assert sum(bool(kc.select_features(X, y).features) for X, y, _ in problems) <= 1


@pytest.mark.parametrize(("size", "share"), [(1, 0.99), (3, 0.4), (8, 0.999), (2, 1e-4)])
def test_the_mixture_is_the_integral_over_g(size, share):
    totals = totals_of(X[:30], Y[:30])

    def bayes_factor(log_u):
        g = 31 / (size + 1) * np.exp(-2 * log_u) - 1
        return np.exp(log_u) * (1 + g) ** (-size / 2) * (share + (1 - share) / (1 + g)) ** -14.5

    def bits(size, share):
        squares = share * totals.empty.squares
        return mixture_bits(totals, size, size, squares) - support_bits(totals, size)

    expected = np.log2(quad(bayes_factor, -30, 0, points=[-9, -6, -3])[0])
    assert bits(0, 1) - bits(size, share) == pytest.approx(expected, abs=0.01)


def test_coefficients_and_predictions_are_least_squares_in_the_users_units():
    scaled = X * np.logspace(-3, 3, 9) + 50
    result, (weights, squares) = kc.select_features(scaled, Y), least_squares(scaled, Y, TRUE)
    assert result.features == TRUE == np.flatnonzero(result.support).tolist()
    assert [result.intercept, *result.coefficients] == pytest.approx(weights)
    assert result.best.parameters["coefficients"] == pytest.approx(weights[1:], rel=0.3)
    means, errors = result.predict(scaled, return_std=True)
    assert means == pytest.approx(weights[0] + scaled[:, TRUE] @ weights[1:], abs=1e-6)
    assert np.mean(errors**2) == pytest.approx(squares / 116 * (1 + 4 / 120))
    aic = 120 * np.log(2 * np.pi * np.e * squares / 120) + 2 * 5
    assert result.scores("aic")[3] * 2 * np.log(2) == pytest.approx(aic)


def test_every_criterion_prefers_the_truth_to_less_and_every_witness_decodes():
    result = kc.select_features(X, Y)
    assert (result.table[list(CRITERIA)].diff()[1:4] < 0).all(axis=None)
    assert result.table["features"][3] == TRUE
    for model in result.models:
        check_explanation(model, Y, given=X)
    with pytest.raises(ValueError, match="given"):
        result.best.witness.decode(given=X[::-1])


def test_random_bits_are_refused_or_give_data():
    rng, form, decoded = np.random.default_rng(0), as_data(Y).form, []
    for _ in range(400):
        with contextlib.suppress(ValueError):
            decoded.append(FEATURES.read(kc.Coder(rng.bytes(4000)), Setting(form, X)).form)
    assert set(decoded) == {form}


def test_cross_validation_repeats_the_search():
    X, y, _ = sparse_regression(40, 200, 0)
    assert np.argmin(kc.select_features(X, y).scores("cv")) <= 1


@pytest.mark.parametrize("table", [X, np.column_stack([X, WIDE])], ids=["few", "many"])
class TestFewAndMany:
    @pytest.mark.parametrize(("factor", "offset"), [(1e-3, 0), (1, 1e6), (1e300, 0)])
    def test_units_change_nothing(self, table, factor, offset):
        scaled = table * np.logspace(0, 8, table.shape[1])[::-1] * factor**0.9 + 1e3 * offset
        moved = kc.select_features(scaled, Y * factor + offset)
        assert moved.weights == pytest.approx(kc.select_features(table, Y).weights, abs=1e-4)
        check_explanation(moved.best, given=scaled)

    def test_constant_and_repeated_columns_change_nothing(self, table):
        padded = np.column_stack([table, np.full(120, 0.1), 7 - 3 * table, table[:, 0] * 0])
        assert kc.select_features(padded, Y).weights == pytest.approx(
            kc.select_features(table, Y).weights
        )
        assert kc.select_features(padded, Y).features == TRUE

    def test_rounding_does_not_choose_after_an_exact_fit(self, table):
        assert kc.select_features(table, 1e7 * table[:, 1] - table[:, 4] + 1).features == [1, 4]
        whole = np.rint(3 * table).astype(int)
        assert kc.select_features(whole, whole[:, 2] - whole[:, 3]).best.data_bits < 1

    @pytest.mark.parametrize("rows", [1, 2, 3, 120])
    def test_tiny_or_constant_data_gets_the_mean(self, table, rows):
        y = Y[:rows] if rows < 120 else np.full(120, 2.5)
        result = kc.select_features(table[:rows].tolist(), y.tolist())
        assert (result.features, len(result.table) > 0) == ([], True)
        assert result.predict(table[:2]) == pytest.approx([y.mean()] * 2)
        check_explanation(result.best, y, given=table[:rows])

    def test_max_features_is_obeyed(self, table):
        assert len(kc.select_features(table, Y, max_features=2).models) == 3


@pytest.mark.parametrize("table", [X, np.column_stack([X, WIDE])], ids=["few", "many"])
@pytest.mark.parametrize("in_x", [False, True])
def test_gross_errors_hide_no_column(table, in_x):
    table, y, rows = table.copy(), Y.copy(), [0, 31, 32]
    (table[:, TRUE[0]] if in_x else y)[rows] = 9999
    result = kc.select_features(table, y)
    assert (result.features, result.outliers) == (TRUE, rows)
    weights, _ = least_squares(np.delete(table, rows, axis=0), np.delete(y, rows), TRUE)
    assert [result.intercept, *result.coefficients] == pytest.approx(weights)
    assert result.best.score == pytest.approx(result.best.bits, rel=0.2)
    check_explanation(result.best, y, given=table)
    assert kc.select_features(table, y, criterion="bic").outliers == []


def test_far_values_that_a_column_explains_are_no_outliers():
    rare = np.arange(120) < 3
    result = kc.select_features(np.column_stack([X, rare]), Y + 100 * rare)
    assert (result.features, result.outliers) == ([*TRUE, 9], [])
    result = kc.select_features(X, 100 * (X[:, 2] > 1.2))
    assert (result.features, result.outliers) == ([2], [])


def test_a_huge_cell_leaves_a_whole_table():
    table = X.copy()
    table[5, TRUE[0]] = 1e300
    assert not kc.select_features(table, Y).table["cv"].isna().any()


def test_workers_do_not_change_the_refits():
    X, y, _ = sparse_regression(4000, 5, 2)
    assert np.array_equal(*(kc.select_features(X, y, n_jobs=n).scores("cv") for n in (1, 2)))


def test_a_dataframe_gives_names_and_is_matched_by_them():
    frame = pd.DataFrame(X, columns=list("abcdefghi")).assign(
        day=pd.date_range("2020", periods=120, tz="UTC"), flag=pd.array(X[:, 0] > 9, "boolean")
    )
    result = kc.select_features(frame, pd.Series(Y + 0.5 * np.arange(120)))
    assert result.features == [*frame.columns[TRUE], "day"]
    assert result.coefficients[-1] == pytest.approx(0.5, abs=0.01)
    assert np.array_equal(result.predict(frame[result.features[::-1]]), result.predict(frame))
    assert json.loads(json.dumps(result.to_dict()))["features"] == result.features
    assert pickle.loads(pickle.dumps(result)).features == result.features
    check_explanation(result.best, given=frame)
    with pytest.raises(ValueError, match="no column 'day'"):
        result.predict(frame.drop(columns="day"))


def test_later_changes_to_x_do_not_reach_the_result():
    changing = X.copy()
    result = kc.select_features(changing, Y)
    changing[:] = 0
    check_explanation(result.best, Y, given=X)


@pytest.mark.parametrize("columns", [[], TRUE[:1], TRUE])
def test_the_plot_shows_the_data(columns):
    ax = kc.select_features(X[:, columns], Y).plot(Figure().subplots())
    assert np.array_equal(ax.lines[0].get_ydata(), Y)


@pytest.mark.parametrize(
    ("X", "y", "error", "words"),
    [
        ([[1, 2], [3, np.inf]], [1, 2], ValueError, r"X\[:, 1\]\[1\] is inf"),
        ([[1], [2]], [np.nan, np.inf], ValueError, "y has only missing"),
        ([[1]] * 70, [f"class {at}" for at in range(70)], ValueError, "70 classes"),
        ([[1], [2]], [1, 2, 3], ValueError, "2 rows and y has 3"),
        ([[1, 2], [3]], [1, 2], ValueError, "ragged"),
        ({"a": [1, 2]}, [1, 2], TypeError, "X is a dict"),
    ],
)
def test_bad_input_is_named(X, y, error, words):
    with pytest.raises(error, match=words):
        kc.select_features(X, y)
