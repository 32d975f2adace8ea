import json
import math

import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.selection.criteria import CRITERIA
from planted.partitions import densities
from tests.laws import check_explanation


def normal(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def modes(density):
    rises = np.sign(np.diff([0, *density, 0]))
    return int(np.sum(np.diff(rises[rises != 0]) < 0))


@pytest.mark.parametrize("kind", ["regular", "irregular"])
def test_bins_are_numpys_and_the_witness_decodes(kind):
    values = np.random.default_rng(0).lognormal(size=3000).round(3)
    found = kc.select_histogram(values, kind=kind)
    assert (found.kind, found.precision, found.best.order) == (kind, 0.001, found.density.size)
    assert np.array_equal(found.counts, np.histogram(values, found.edges)[0])
    assert np.allclose(found.density, np.histogram(values, found.edges, density=True)[0])
    assert np.array_equal(found.best.estimates["edges"], found.edges)
    assert np.allclose(found.best.estimates["density"], found.density)
    assert (np.ptp(np.diff(found.edges)) < 1e-9) == (kind == "regular")
    check_explanation(found.best, values)


@pytest.mark.parametrize("kind", ["regular", "irregular"])
def test_every_criterion_chooses_a_fair_histogram(kind):
    values = normal(1000)
    table = kc.select_histogram(values, kind=kind).table
    for criterion in CRITERIA:
        assert 5 <= table.order[table[criterion].idxmin()] <= 40, criterion
    assert (table["two-part"] > table.nml).all()
    assert (table.prequential - table.nml).abs().max() < 0.8 * table.order.max()


def test_dust_is_no_precision():
    assert kc.select_histogram([2, 2, 2 - 1e-15, 2 - 1e-15, 1]).edges.size <= 3


@pytest.mark.parametrize("places", [np.arange(100), np.linspace(0, 1, 100), np.arange(100) * 2.5])
def test_evenly_spaced_values_get_one_bin(places):
    assert kc.select_histogram(np.repeat(places, 100)).best.order == 1


ROUNDINGS = {
    "tenths": lambda x: x.round(1),
    "quarters": lambda x: np.rint(4 * x) / 4,
    "sevenths": lambda x: np.rint(7 * x) / 7,
    "sixtieths to three places": lambda x: (np.rint(60 * x) / 60).round(3),
    "float32 sevenths": lambda x: (np.rint(7 * x) / 7).astype(np.float32),
    "resampled": lambda x: np.random.default_rng(0).choice(x, x.size),
}


@pytest.mark.parametrize("n", [300, 30_000])
@pytest.mark.parametrize("name", ROUNDINGS)
def test_tied_values_give_no_comb(name, n):
    values = ROUNDINGS[name](normal(n))
    found = kc.select_histogram(values)
    assert not np.isin(found.edges, values).any()
    middles = (found.edges[1:] + found.edges[:-1]) / 2
    errors = found.density - np.exp(-(middles**2) / 2) / math.sqrt(2 * math.pi)
    assert np.abs(errors).max() < (0.3 if n < 1000 else 0.08)


def test_significant_figures_give_no_comb():
    values = [float(f"{each:.2g}") for each in np.exp(1.5 * normal(20_000))]
    found = kc.select_histogram(values)
    assert modes(found.density[found.edges[1:] > 0.3]) <= 3


def test_a_point_mass_gets_a_bin_of_its_own():
    values = np.append(np.zeros(300), 5 + np.random.default_rng(0).random(700))
    found = kc.select_histogram(values)
    assert found.counts.tolist() == [300, 0, 700]
    assert found.edges[1] < 0.01


@pytest.mark.parametrize("digits", [2, 12])
@pytest.mark.parametrize("law", ["normal", "standard_cauchy"])
def test_units_change_nothing(law, digits):
    values = getattr(np.random.default_rng(1), law)(size=2000).round(digits)
    found = kc.select_histogram(values)
    for moved in (values / 1000, values + 1e6):
        assert np.array_equal(kc.select_histogram(moved).counts, found.counts)


def test_very_heavy_tails_keep_their_small_values():
    values = np.random.default_rng(0).pareto(0.4, 20_000)
    found = kc.select_histogram(values)
    assert np.count_nonzero(found.edges < 10) > 5


@pytest.mark.parametrize(
    ("group", "most"), [("smooth", 0.003), ("spiky", 0.006), ("heavy-tailed", 0.006)]
)
def test_histograms_are_near_the_truth(group, most):
    for truth in densities()[group].values():
        found = kc.select_histogram(truth.sample(10_000))
        assert 0 < truth.squared_hellinger(found.edges, found.density) < most


def test_uniform_values_get_one_bin():
    rng = np.random.default_rng(0)
    assert sum(kc.select_histogram(rng.random(500)).best.order == 1 for _ in range(20)) >= 19


ODD = [
    [3.5],
    [1, 2],
    [0.1, 0.2, 0.7],
    [7] * 50,
    [0.0] * 5,
    [True, False, True],
    np.arange(-128, 128, dtype=np.int8),
    np.array([-(2**59), 0, 5, 2**59]),
    normal(200) * 1e300,
    normal(200) * 1e-300,
    normal(200) + 1e9,
    normal(200).astype(np.float32),
    normal(200).astype(">f8"),
    np.append(normal(200), 1e9),
    pd.DataFrame({"$x$": normal(50)}),
]


@pytest.mark.parametrize("values", ODD, ids=range(len(ODD)))
def test_odd_inputs(values):
    found = kc.select_histogram(values)
    assert found.counts.sum() + len(found.outliers) == np.size(values)
    assert found.density @ np.diff(found.edges) == pytest.approx(1)
    assert len(found.table) == len(json.loads(json.dumps(found.to_dict()))["candidates"])
    check_explanation(found.best)


def test_wide_bins_are_uniform_to_their_last_cell():
    check_explanation(
        kc.select_histogram([0, 2**40, 2**40, 5, 2**40], precision=1, max_bins=1).best
    )


@pytest.mark.parametrize("far", [1e15, np.finfo(float).max, -np.inf])
def test_a_far_value_and_a_gap_stand_apart(far):
    near = np.random.default_rng(0).random(5000)
    values = np.append(near, [far, np.nan])
    found = kc.select_histogram(values)
    assert np.array_equal(found.edges, kc.select_histogram(near).edges)
    assert (found.outliers, found.missing, found.counts.sum()) == ([5000], 1, 5000)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["outliers"] == [5000]
    np.testing.assert_allclose(found.best.witness.decode(), values, rtol=6e-12)


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[M]", "M8[ns]", "m8[s]"])
def test_times_get_bins_in_their_own_units(dtype):
    ticks = np.rint((600 + 40 * normal(2000)) * (2e15 if "ns" in dtype else 1)).astype(np.int64)
    times = (ticks + np.arange(2000) * ("ns" in dtype)).astype(dtype)
    found = kc.select_histogram(times)
    assert (found.edges.dtype.kind, found.best.order > 4) == (dtype[0], True)
    assert np.array_equal(np.diff(np.searchsorted(np.sort(times), found.edges)), found.counts)
    assert found.density @ (np.diff(found.edges) / np.timedelta64(1, "D")) == pytest.approx(1)
    assert json.dumps(found.to_dict())
    assert str(found.edges[0])[:10] in found.best.description
    check_explanation(found.best, times)


def test_options():
    values = np.random.default_rng(0).exponential(size=5000)
    for kind in ("regular", "irregular"):
        assert kc.select_histogram(values, kind=kind, max_bins=4).best.order == 4
    coarse = kc.select_histogram(values, precision=0.5)
    assert coarse.precision == 0.5
    assert np.all(coarse.edges % 0.5 == 0.25)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([], {}, "empty"),
        ([None, math.nan], {}, "only missing"),
        (np.ones((3, 3)), {}, "one column"),
        ("text", {}, "real numbers"),
        ([1, 2], {"kind": "even"}, "choose from"),
        ([1, 2], {"criterion": "best"}, "choose from"),
        ([1, 2], {"max_bins": 0}, "1 or more"),
        ([1, 2], {"precision": 0}, "positive"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kc.select_histogram(values, **options)


def test_plot_names_the_values_and_takes_logarithms_of_long_tails():
    from kcomplex.plots.canvas import new_figure

    values = pd.Series(np.exp(3 * normal(2000)), name="income")
    ax = kc.select_histogram(values).plot(new_figure(4, 3).subplots())
    assert (ax.get_xlabel(), ax.get_xscale(), ax.get_yscale()) == ("income", "log", "log")
