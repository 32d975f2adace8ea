"""Memory, seasons, transforms and laws compete with breaks."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.data.linear_sources import arma_series
from kcomplex.families.segments.gls import PieceColumns, Taps, add_cut_gains, solve
from tests.laws import assert_same, check_damaged, check_witness

N = 400
T = np.arange(N)
UNBROKEN = {
    "AR(0.5)": lambda rng: arma_series(N, [0.5], seed=rng),
    "AR(0.7)": lambda rng: arma_series(N, [0.7], seed=rng),
    "AR(0.9)": lambda rng: arma_series(N, [0.9], seed=rng),
    "AR(2)": lambda rng: arma_series(N, [1.2, -0.4], seed=rng),
    "random walk": lambda rng: rng.normal(size=N).cumsum(),
    "growth": lambda rng: np.exp(rng.normal(0.01, 0.02, N).cumsum()) * 100,
    "sinusoid": lambda rng: 5 * np.sin(T / 9.3) + rng.normal(size=N),
    "profile": lambda rng: rng.normal(0, 4, 24)[T % 24] + rng.normal(size=N),
    "rainfall": lambda rng: rng.gamma(0.8, 9, N) * (rng.random(N) < 0.3),
    "lognormal": lambda rng: rng.lognormal(3, 1, N),
}


def drawn(name, seed=0):
    return UNBROKEN[name](np.random.default_rng(seed)).round(2) + 0.0


@pytest.mark.parametrize("name", UNBROKEN)
def test_no_break_where_the_background_explains_all(name):
    for seed in range(2):
        found = kc.select_segments(drawn(name, seed))
        assert found.breaks == []
    check_witness(found.best.witness, drawn(name, seed))
    check_damaged(found.best.witness.code, rounds=15)
    assert found.best.bits == pytest.approx(found.best.witness.bits, abs=4)
    assert found.best.bits < found.best.score + 0.4 * N


@pytest.mark.parametrize("name", ["AR(0.5)", "AR(0.9)", "AR(2)", "sinusoid", "profile"])
def test_a_step_is_found_through_it(name):
    found = kc.select_segments(drawn(name) + 8 * (T >= 250))
    assert (found.kind, found.breaks) == ("mean", [250])
    assert np.diff(found.best.estimates["means"]) == pytest.approx([8], abs=2)


def test_other_changes_are_found_through_it():
    total = np.random.default_rng(0).normal(np.where(T < 240, 1, -0.5)).cumsum().round(2)
    found = kc.select_segments(total)
    assert (found.kind, found.breaks) == ("trend", pytest.approx([240], abs=8))
    found = kc.select_segments(drawn("AR(0.7)") * np.where(T < 150, 1, 4))
    assert (found.kind, found.breaks) == ("variance", pytest.approx([150], abs=8))
    check_witness(found.best.witness, drawn("AR(0.7)") * np.where(T < 150, 1, 4))
    assert kc.select_segments(drawn("rainfall") * np.where(T < 200, 1, 9)).breaks == pytest.approx(
        [200], abs=25
    )


def test_a_balance_that_often_stands_still_has_no_break():
    rng = np.random.default_rng(0)
    balance = (500 + (rng.standard_t(2, N) * (rng.random(N) < 0.5)).round(2).cumsum()).round(2)
    found = kc.select_segments(balance)
    assert found.breaks == []
    check_witness(found.best.witness, balance)


def test_memory_can_be_ruled_out_and_a_period_stated():
    assert len(kc.select_segments(drawn("random walk"), memory=False).breaks) > 5
    assert "season of 24" in kc.select_segments(drawn("profile"), period=24).best.description
    assert "season" not in kc.select_segments(drawn("profile"), period=1).best.description


def test_columns_that_change_together_have_one_break():
    noise = np.random.default_rng(0).normal(size=(N, 2))
    values = ((noise + np.outer(T >= 170, [2, -2])) * [1e6, 0.01]).round(5)
    values[[5, 300], [0, 1]] = np.nan
    frame = pd.DataFrame(values, pd.date_range("2020", periods=N), ["a", "$b$"])
    for series in (values, frame):
        found = kc.select_segments(series)
        assert found.breaks == pytest.approx([170], abs=1)
    assert found.fitted.shape == (N, 2)
    assert found.break_times == [frame.index[found.breaks[0]]]
    pd.testing.assert_frame_equal(found.best.witness.decode(), frame, check_freq=False)
    assert len(found.plot().get_yticklabels()) == 2
    assert (
        pickle.loads(pickle.dumps(found)).breaks
        == json.loads(json.dumps(found.to_dict()))["breaks"]
    )


@pytest.mark.parametrize(
    ("values", "breaks"),
    [
        (drawn("AR(0.5)") + 6 * (T >= 250), [250]),
        (np.random.default_rng(0).normal(6 * (T >= 250)), [250]),
        (np.random.default_rng(0).normal(T / 2), []),
        (drawn("profile"), []),
    ],
    ids=["memory", "white", "line", "season"],
)
def test_gaps_keep_their_positions_and_far_values_bend_nothing(values, breaks):
    values = values.round(2) + 0.0
    values[[0, 7, *range(100, 140), N - 1]], values[30] = np.nan, 1e12
    found = kc.select_segments(values)
    assert (found.breaks, 30 in found.outliers) == (breaks, True)
    assert_same(found.best.witness.decode(), values)


def test_gaps_in_labels():
    found = kc.select_segments(["a"] * 30 + [None] * 20 + ["a"] * 30 + ["b"] * 40)
    assert found.breaks == [80]


@pytest.mark.parametrize("name", [None, "AR(0.5)"])
def test_a_stronger_break_saves_more_and_is_placed_more_closely(name):
    noise = drawn(name) if name else np.random.default_rng(0).normal(size=N)
    table = kc.select_segments(noise + 9 * (T >= 100) + 1.5 * (T >= 250)).break_table
    assert table.bits[0] > 5 * table.bits[1] > 0
    assert (table.earliest[0], table.latest[0]) == (100, 100)
    assert table.earliest[1] <= 250 <= table.latest[1] < table.earliest[1] + 60


@pytest.mark.parametrize("width", [1, 2])
def test_the_kernels_agree_with_dense_least_squares(width):
    rng, size = np.random.default_rng(0), 40
    taps = Taps(np.array([0, 1, 7]), np.array([1, -0.6, -0.3]))
    filtering = sum(factor * np.eye(size, k=-lag) for lag, factor in zip(*taps, strict=True))
    weights, response, places = rng.random(size), rng.normal(size=size), 1 - np.arange(size) / size

    def design(pieces):
        return filtering @ np.column_stack(
            [(pieces == k) * places**p for k in set(pieces) for p in range(width)]
        )

    def squares(X):
        return np.linalg.lstsq(X * weights[:, None] ** 0.5, response * weights**0.5)[1][0]

    pieces, other = np.repeat([0, 1, 2, 3], [20, 3, 2, 15]), rng.normal(size=size)
    X = np.column_stack([design(pieces), other])
    gram = X.T * weights @ X + np.eye(X.shape[1])
    columns = PieceColumns(width, pieces, places, np.arange(size))
    found = solve(columns, taps, np.array([other, response]), weights, np.ones(X.shape[1]))
    assert found[0] == pytest.approx(np.linalg.solve(gram, X.T * weights @ response))
    assert found[1] == pytest.approx(np.linalg.slogdet(gram)[1])
    gains = np.zeros(size)
    add_cut_gains(
        width, taps, (0 * places, response, weights), 1e9, np.array([[0, size]]), gains, False
    )
    saved = [
        squares(design(0 * pieces)) - squares(design(np.arange(size) >= k)) for k in range(3, 38)
    ]
    assert 2 * gains[3:38] == pytest.approx(saved, abs=1e-3)
