import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize

import kcomplex as kc
from kcomplex.data.linear_sources import arma_series
from kcomplex.selection.criteria import CRITERIA
from tests.families.arma.series import months
from tests.laws import check_explanation

SERIES = arma_series(400, [1.2, -0.6], [0.6]).round(3)


@pytest.fixture(scope="module")
def result():
    return kc.select_arma(SERIES, 3, 2)


@pytest.mark.parametrize(
    ("ar", "ma"), [((), ()), ((0.6,), ()), ((), (-1,)), ((0.7,), (0.5,)), ((1.2, -0.6), (0.6, 0.5))]
)
def test_the_true_order_is_found(ar, ma):
    found = [kc.select_arma(arma_series(1000, ar, ma, seed), 3, 3).best.order for seed in range(6)]
    assert found.count((len(ar), len(ma))) >= 5


def test_a_far_lag_is_found_among_autoregressions_alone():
    result = kc.select_arma(arma_series(10_000, [0.4, *[0] * 22, 0.2]), max_p=40, max_q=0)
    assert result.best.order == (24, 0)
    assert [order for _, order in result.candidates.names] == [(p, 0) for p in range(41)]


def test_likelihoods_cover_the_first_values_too():
    values = SERIES[:40] + 50

    def twice_nats(guess):
        phi, mean = np.tanh(guess[0]), guess[1]
        errors = np.append(values[1:] - phi * values[:-1] - (1 - phi) * mean, values[0] - mean)
        errors[-1] *= np.sqrt(1 - phi**2)
        return 40 * np.log(2 * np.pi * np.e * np.mean(errors**2)) - np.log(1 - phi**2)

    best, result = minimize(twice_nats, [0.5, 50]), kc.select_arma(values, 6, 0, period=1)
    white = 40 * np.log(2 * np.pi * np.e * values.var())
    aic = result.scores("aic")[:2] * 2 * np.log(2)
    assert aic == pytest.approx([white + 4, best.fun + 6], abs=0.01)
    estimates = result.model("arma", (1, 0)).estimates
    assert [*estimates["ar"], estimates["mean"]] == pytest.approx(
        [np.tanh(best.x[0]), best.x[1]], abs=1e-3
    )


def test_no_order_is_less_likely_than_one_that_it_contains(result):
    bits = dict(zip(result.candidates.orders, result.candidates.likelihoods().bits, strict=True))
    for (p, q), each in bits.items():
        assert each <= min(bits.get((p - 1, q), np.inf), bits.get((p, q - 1), np.inf)) + 0.01


def test_every_criterion_but_nml_prefers_the_truth_to_less(result):
    table = result.table.set_index("order")
    assert table["nml"].isna().all()
    for criterion in set(CRITERIA) - {"nml"}:
        scores = table[criterion].to_dict()
        assert np.isfinite(table[criterion]).all()
        assert scores[2, 1] < min(scores[1, 1], scores[2, 0], scores[0, 2]) - 5
    assert table["mixture"].min() == pytest.approx(table["two-part"].min(), abs=60)


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "nml"])
def test_a_column_is_the_same_whichever_criterion_chose(criterion):
    values = months(96)
    values[[20, 55]] = np.nan, -999
    own, other = (kc.select_arma(values, 2, 1, criterion=each) for each in (criterion, "mixture"))
    assert (own.outliers, own.period) == ([55], 12)
    assert np.isfinite(own.scores()).all()
    assert own.scores() == pytest.approx(other.scores(criterion))


def test_every_candidates_witness_decodes(result):
    for model in result.models:
        check_explanation(model, SERIES + 0)
    assert result.best.parameters["ar"] == pytest.approx(result.best.estimates["ar"], abs=0.1)
    assert result.best.estimates["ma"] == pytest.approx([0.6], abs=0.1)


@pytest.mark.parametrize(("factor", "offset"), [(1e-3, 0), (1, 1e6), (-1e300, 0), (1, 1e9)])
def test_units_change_neither_choice_nor_forecast(result, factor, offset):
    moved = kc.select_arma(SERIES * factor + offset, 3, 2)
    assert moved.weights == pytest.approx(result.weights, abs=1e-3)
    assert (moved.forecast(5) - offset) / factor == pytest.approx(result.forecast(5), abs=1e-3)


@pytest.mark.parametrize("places", [[0], [399], [50, 300], [100, 101, 102]])
def test_spikes_hide_no_lag(result, places):
    values = SERIES + 0
    values[places] = -999
    found = kc.select_arma(values, 3, 2)
    assert (found.best.order, found.outliers) == ((2, 1), places)
    assert found.best.estimates["ar"] == pytest.approx(result.best.estimates["ar"], abs=0.03)
    check_explanation(found.best, values)


@pytest.mark.parametrize("start", [200, 397])
def test_a_shock_that_the_series_follows_is_no_spike(start):
    values = arma_series(400, [], []).cumsum() + 200 * (np.arange(400) >= start)
    found = kc.select_arma(values, 2, 0)
    assert found.outliers == []
    assert found.forecast()[0] == pytest.approx(values[-1], rel=0.1)


def test_workers_do_not_change_the_refits():
    values = arma_series(20_000, [0.5], [])
    assert np.array_equal(*(kc.select_arma(values, 1, 0, n_jobs=n).scores("cv") for n in (1, 2)))


def test_intervals_cover_as_often_as_they_say():
    covered = []
    for seed in range(200):
        values = arma_series(64, [0.8], seed=seed)
        _, lower, upper = kc.select_arma(values[:60], 2, 0).forecast(4, level=0.9)
        covered.append((lower < values[60:]) & (values[60:] < upper))
    assert np.mean(covered, axis=0) == pytest.approx([0.9] * 4, abs=0.06)


@pytest.mark.parametrize(
    ("values", "following"),
    [
        ([3.5], [3.5, 3.5]),
        ([1, 2], [1.5, 1.5]),
        (np.full(30, 2.5), [2.5, 2.5]),
        (np.arange(100), [100, 101]),
        (np.arange(60) % 2 == 0, [1, 0]),
        (np.sin(0.3 * np.arange(100)), np.sin([30, 30.3])),
        (pd.Series([-1, 7, 3], dtype="float32"), [3, 3]),
    ],
)
def test_degenerate_series_are_continued(values, following):
    result = kc.select_arma(values, 3, 1)
    assert result.forecast(2) == pytest.approx(following, abs=0.05)
    assert len(result.table) == len(result.candidates.names)
    check_explanation(result.best)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: kc.select_arma([np.nan, np.nan]), ValueError, "only missing"),
        (lambda: kc.select_arma(SERIES, period=0), ValueError, "1 for none"),
        (lambda: kc.select_arma(SERIES, period=2.5), TypeError, "period"),
        (lambda: kc.select_arma(SERIES, period=999), ValueError, "512"),
        (lambda: kc.select_arma(SERIES, differences=3), ValueError, "differences"),
        (lambda: kc.select_arma({"a": SERIES, "b": ["x"]}, 1, 0), TypeError, "series 'b'"),
        (lambda: kc.select_arma([]), ValueError, "empty"),
        (lambda: kc.select_arma(np.ones((5, 2))), ValueError, "one column"),
        (lambda: kc.select_arma(["a", "b"]), TypeError, "numbers"),
        (lambda: kc.select_arma(SERIES, -1), ValueError, "max_p"),
        (lambda: kc.select_arma(SERIES, 99, 2), ValueError, "max_q=0"),
        (lambda: kc.select_arma(SERIES, criterion="nml"), ValueError, "choose from"),
        (lambda: kc.select_arma(SERIES, 1, 0).forecast(2, level=95), ValueError, "0.95"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_result_is_drawn_stored_and_sent(result):
    assert np.array_equal(result.plot(Figure().subplots()).lines[0].get_ydata(), SERIES[-300:])
    assert json.loads(json.dumps(result.to_dict()))["best"]["order"] == [2, 1]
    assert np.array_equal(pickle.loads(pickle.dumps(result)).forecast(2), result.forecast(2))
