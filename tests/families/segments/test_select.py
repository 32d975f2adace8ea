import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.families.segments.series import SummedSeries
from kcomplex.numerics.partitions.costs import Cost, pooled
from kcomplex.numerics.partitions.pelt import exhaustive
from kcomplex.selection.criteria import CRITERIA
from planted.partitions import broken_series, f1_score
from tests.laws import check_explanation

SIZES = {"mean": 2, "variance": 2, "trend": 12}
MARGINS = {"mean": 15, "variance": 15, "trend": 150}


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


@pytest.mark.parametrize("n", [1000, 6000])
@pytest.mark.parametrize("kind", SIZES)
def test_kind_and_breaks_are_found(kind, n):
    values, breaks = broken_series(n, 3, kind, SIZES[kind], seed=1)
    found = kc.select_segments(values)
    assert (found.kind, found.best.family, found.best.order) == (kind, "piecewise", 4)
    assert f1_score(np.array(found.breaks), breaks, MARGINS[kind]) == 1
    assert found.kind_bits[kind] == min(found.kind_bits.values()) == found.best.score
    check_explanation(found.best)
    assert np.abs(found.best.centre - found.fitted).mean() < 0.3


@pytest.mark.parametrize("kind", [*SIZES, "symbols"])
def test_every_criterion_sees_the_breaks(kind):
    if kind == "symbols":
        values = "".join(np.where(noise(600) > np.repeat([-1, 1, 0], 200), "a", "b"))
    else:
        values = broken_series(600, 2, kind, 2 * SIZES[kind], seed=1).values.round(2)
    found = kc.select_segments(values, kind=kind)
    table = found.table
    for criterion in CRITERIA:
        chosen = table.order[table[criterion].idxmin()]
        assert chosen >= 3 if criterion in ("aic", "aicc", "bic", "rissanen") else chosen == 3
    codes = table[["two-part", "mixture", "nml", "prequential"]].iloc[found.best_index]
    assert codes.max() - codes.min() < 100


@pytest.mark.parametrize("least", [2, 5, 12])
@pytest.mark.parametrize("cost", [Cost.MEAN, Cost.VARIANCE, Cost.TREND])
def test_every_candidate_is_the_exhaustive_optimum(cost, least):
    values = np.rint(100 * broken_series(60, 4, size=3, seed=least).values)
    found = kc.select_segments(
        values, kind=cost.name.lower(), min_length=least, robust=False, memory=False
    )
    atoms = SummedSeries(values).summaries(np.arange(61))
    for model in found.models:
        (best,) = exhaustive(cost, atoms, least, [model.order])
        assert model.parameters["breaks"].tolist() == best[1:-1].tolist()
        assert np.diff(best).min() >= least


@pytest.mark.parametrize("least", [2, 150])
@pytest.mark.parametrize("kind", SIZES)
def test_long_series_reach_the_exhaustive_optimum(kind, least):
    values = np.rint(1000 * broken_series(2100, 6, kind, SIZES[kind] / 2, seed=least).values)
    least, cost = max(least, 5 * (kind != "mean")), Cost[kind.upper()]
    found = kc.select_segments(values, kind=kind, min_length=least, robust=False)
    atoms = SummedSeries(values).summaries(np.arange(values.size + 1))
    (best,) = exhaustive(cost, atoms, least, [found.best.order])
    ours, theirs = (
        pooled(cost, atoms, each)[1].sum() for each in (np.r_[0, found.breaks, 2100], best)
    )
    assert ours == pytest.approx(theirs, rel=1e-12 if kind == "mean" else 1e-3)


NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "Student": lambda rng, n: rng.standard_t(3, n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "Laplace": lambda rng, n: rng.laplace(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "spikes": lambda rng, n: rng.normal(size=n) + 12 * (rng.random(n) < 0.03),
    "counts": lambda rng, n: rng.poisson(0.3, n),
    "coarse": lambda rng, n: np.rint(rng.normal(size=n) * 2) / 7,
    "coin": lambda rng, n: rng.random(n) < 0.1,
}


@pytest.mark.parametrize("name", NOISES)
def test_noise_has_no_break(name):
    rng = np.random.default_rng(0)
    sizes = [40, 300, 3000] * 4
    assert sum(bool(kc.select_segments(NOISES[name](rng, n)).breaks) for n in sizes) <= 1


def test_a_long_tail_makes_no_short_segments_and_hides_no_change():
    for seed in range(20):
        skewed = np.random.default_rng(seed).chisquare(1, 1000)
        assert kc.select_segments(skewed).breaks == []
    stepped = skewed + (np.arange(1000) >= 600)
    assert kc.select_segments(stepped).breaks == pytest.approx([600], abs=15)


def test_outliers_are_set_aside_unless_forbidden():
    values = (noise(900) + np.repeat([0, 3, 0], 300)).round(2)
    values[[0, 50, 400, 401, 899]] += [30, -1e4, 25, -40, 15]
    found = kc.select_segments(values)
    assert (found.kind, f1_score(np.array(found.breaks), np.array([300, 600]), 2)) == ("mean", 1)
    assert {0, 50, 400, 401, 899} <= set(found.outliers)
    check_explanation(found.best)
    assert found.best.bits < found.best.score + 200
    plain = kc.select_segments(values, kind="mean", min_length=1, robust=False)
    assert {50, 51} <= set(plain.breaks)


def test_a_short_segment_and_a_burst_are_no_outliers():
    values = noise(3000)
    values[1000:1004] += 9
    assert kc.select_segments(values).breaks == [1000, 1004]
    values[1000:1025] = 12 * noise(25, 1)
    found = kc.select_segments(values)
    assert (found.kind, found.outliers) == ("variance", [])
    assert f1_score(np.array(found.breaks), np.array([1000, 1025]), 2) == 1


@pytest.mark.parametrize("digits", [1, 14])
@pytest.mark.parametrize("kind", SIZES)
def test_units_change_nothing(kind, digits):
    values = broken_series(3000, 5, kind, SIZES[kind] / 2).values.round(digits)
    found = kc.select_segments(values)
    for moved in (values / 1000, values + 1e6, -3 * values):
        other = kc.select_segments(moved)
        assert (other.kind, other.breaks) == (found.kind, found.breaks)


@pytest.mark.parametrize("repeats", [1, 60])
def test_exact_data(repeats):
    steps = kc.select_segments(np.repeat([0, 5, 2], 20 * repeats))
    assert (steps.kind, steps.breaks) == ("mean", [20 * repeats, 40 * repeats])
    assert steps.best.data_bits < 1
    places = np.arange(100 * repeats)
    for line in (2 * places + 1, places / 7):
        found = kc.select_segments(line)
        assert (found.kind, found.breaks) == ("trend", [])
    sawtooth = kc.select_segments(places % (50 * repeats) * math.pi)
    assert (sawtooth.kind, sawtooth.breaks) == ("trend", [50 * repeats])


def test_small_counts_are_symbols_that_still_have_a_mean():
    rates = np.repeat([0.3, 2, 0.3], 400)
    found = kc.select_segments(np.random.default_rng(0).poisson(rates))
    assert (found.kind, len(found.breaks)) == ("symbols", 2)
    assert np.abs(found.fitted - rates).mean() < 0.1
    assert kc.select_segments(np.repeat([0, 5] * 6, 20)).kind == "mean"


def test_a_huge_jump_hides_no_small_one():
    values = noise(6000) + np.repeat([0, 4, 1e9, 1e9 + 4], 1500)
    assert (
        f1_score(np.array(kc.select_segments(values).breaks), np.array([1500, 3000, 4500]), 2) == 1
    )


def test_many_breaks_in_a_long_series():
    values, breaks = broken_series(100_000, 500, size=3)
    assert f1_score(np.array(kc.select_segments(values).breaks), breaks, 5) > 0.97


ODD = [
    [3.5],
    [1, 2],
    [0.1, 0.2, 0.7],
    [7] * 50,
    [True, False, True],
    "a",
    b"\0" * 99,
    ["low"] * 30 + ["high"] * 30,
    np.array(["2020-01-01", "2021-01-01"] * 9, "M8[D]"),
    np.arange(-128, 128, dtype=np.int8),
    np.repeat([-(2**59), 2**59], 20) + np.arange(40) % 3,
    noise(200) * 1e300,
    noise(200) * 1e-300,
    noise(200) + 1e9,
    noise(200).astype(np.float32),
    noise(200).astype(">f8"),
    pd.DataFrame({"$x$": noise(50)}),
]


@pytest.mark.parametrize("series", ODD, ids=range(len(ODD)))
def test_odd_inputs(series):
    found = kc.select_segments(series)
    assert len(found.breaks) <= 1
    assert len(found.table) == len(json.loads(json.dumps(found.to_dict()))["candidates"])
    assert pickle.loads(pickle.dumps(found)).breaks == found.breaks
    for model in found.models[:3]:
        check_explanation(model)


@pytest.mark.parametrize("n", [500, 5000])
def test_options(n):
    values, shares = noise(n) + np.repeat([0, 9, 5, 7, 4], n // 5), []
    assert kc.select_segments(values, max_segments=2).breaks == [n // 5]
    assert np.diff([0, *kc.select_segments(values, min_length=n // 4).breaks, n]).min() >= n // 4
    assert not kc.select_segments(values, min_length=n).breaks
    found = kc.select_segments(values, precision=0.5, progress=lambda done, _: shares.append(done))
    assert np.array_equal(found.best.witness.decode(), np.rint(2 * values) / 2)
    assert (shares == sorted(shares), shares[-1]) == (True, pytest.approx(1))


@pytest.mark.parametrize(
    ("series", "options", "message"),
    [
        ([], {}, "empty"),
        ([1.0, math.inf], {}, r"series\[1\] is inf"),
        (np.ones((2, 30)), {}, "a row for each time"),
        (np.ones((9, 2)), {"kind": "symbols"}, "one column"),
        (np.ones(9), {"period": 5}, "two cycles"),
        (np.arange(99) * 1j, {}, "real numbers"),
        ("text", {"kind": "mean"}, "real numbers"),
        (np.arange(2000), {"kind": "symbols"}, "kinds of symbol"),
        ([1, 2], {"kind": "level"}, "choose from"),
        ([1, 2], {"min_length": 3}, "only 2 values"),
        ([1, 2], {"min_length": 1.5}, "whole number"),
        ([1, 2], {"max_segments": 0}, "1 or more"),
        ([1, 2], {"criterion": "cv"}, "undefined"),
    ],
)
def test_bad_input(series, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.select_segments(series, **options)


def test_plots_use_the_series_own_labels():
    from kcomplex.plots.canvas import new_figure

    years = pd.RangeIndex(1900, 2000, name="year")
    series = pd.Series(noise(100) + np.repeat([0, 6], 50), years, name="flow")
    ax = kc.select_segments(series).plot(new_figure(4, 3).subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("year", "flow")
    assert ax.lines[-1].get_xdata()[0] == 1949.5
    daily = series.set_axis(pd.date_range("2020", periods=100))
    ax = kc.select_segments(daily).plot(new_figure(4, 3).subplots())
    assert "Feb" in [each.get_text() for each in ax.get_xticklabels()]
    ax = kc.select_segments("a$" * 99 + "b" * 99).plot(new_figure(4, 3).subplots())
    assert r"share of '\$'" in ax.get_legend_handles_labels()[1]


@pytest.mark.parametrize("period", [37.3, 50, 100])
@pytest.mark.parametrize("digits", [1, 3, 15])
def test_a_season_without_noise_has_no_breaks(period, digits):
    wave = (4 * np.sin(np.arange(400) * 2 * np.pi / period)).round(digits)
    assert kc.select_segments(wave).breaks == []
