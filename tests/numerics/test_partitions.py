import itertools
import math

import numpy as np
import pytest

from kcomplex.families.segments import fpop
from kcomplex.families.segments.series import SummedSeries
from kcomplex.numerics.partitions.costs import Cost, pooled
from kcomplex.numerics.partitions.merging import merged
from kcomplex.numerics.partitions.pelt import exhaustive, optimal, partitions_by_size

COSTS = [Cost.MEAN, Cost.VARIANCE, Cost.TREND, Cost.SYMBOLS]


def drawn(cost, n, seed):
    rng = np.random.default_rng(seed)
    if cost is Cost.SYMBOLS:
        return SummedSeries(np.sort(rng.integers(0, 3, (2, n // 2)), axis=0).ravel() * 1.0, 3)
    values = 10 * rng.normal(size=n) + 20 * np.cumsum(rng.normal(size=n) * (rng.random(n) < 0.2))
    return SummedSeries(values, variance=values.var())


def plain_cost(cost, values):
    if cost is Cost.SYMBOLS:
        counts = np.unique(values, return_counts=True)[1]
        return counts @ np.log(values.size / counts)
    if cost is Cost.VARIANCE:
        return values.size / 2 * math.log(values.var() + 1 / 12)
    places = np.arange(values.size)
    degree = int(cost is Cost.TREND and values.size > 1)
    return np.square(values - np.polyval(np.polyfit(places, values, degree), places)).sum()


def atoms_of(series):
    return series.summaries(np.arange(series.size + 1))


def total(cost, series, bounds):
    return pooled(cost, atoms_of(series), bounds)[1].sum()


@pytest.mark.parametrize("least", [1, 2, 3])
@pytest.mark.parametrize("cost", COSTS)
def test_searches_agree_with_enumeration(cost, least):
    series, n = drawn(cost, 10, least), 10
    spans = itertools.combinations(range(n + 1), 2)
    costs = {(a, b): plain_cost(cost, series.values[a:b]) for a, b in spans if b - a >= least}
    best = {}
    for size in range(1, n // least + 1):
        splits = (
            itertools.pairwise((0, *cuts, n))
            for cuts in itertools.combinations(range(1, n), size - 1)
        )
        best[size] = min(sum(costs.get(span, math.inf) for span in each) for each in splits)
    found = exhaustive(cost, atoms_of(series), least, range(1, n + 1))
    assert {each.size - 1: total(cost, series, each) for each in found} == pytest.approx(
        best, abs=1e-6
    )
    for penalty in np.array([0.01, 0.1, 0.5]) * (best[1] - best[2]):
        bounds = optimal(cost, atoms_of(series), least, penalty)
        expected = min(each + penalty * size for size, each in best.items())
        assert total(cost, series, bounds) + penalty * (bounds.size - 1) == pytest.approx(expected)


@pytest.mark.parametrize("least", [1, 2, 7, 30])
@pytest.mark.parametrize("seed", range(4))
def test_pruned_searches_agree_with_bellmans(least, seed, monkeypatch):
    monkeypatch.setattr(fpop, "_CHUNK", 37)
    series = drawn(Cost.MEAN, 120, seed)
    every = exhaustive(Cost.MEAN, atoms_of(series), least, range(1, 121))
    costs = [total(Cost.MEAN, series, each) for each in every]
    for penalty in (50.0, 800.0, 20_000.0):
        expected = every[np.argmin(costs + penalty * np.arange(len(costs)))]
        assert np.array_equal(fpop.exact_levels(series, least, penalty), expected)
        assert np.array_equal(optimal(Cost.MEAN, atoms_of(series), least, penalty), expected)


@pytest.mark.parametrize("cost", COSTS)
def test_merging_takes_the_least_loss_each_time(cost):
    series = drawn(cost, 26, 0)
    merges = merged(cost, atoms_of(series))
    for size in range(2, 27):
        bounds = merges.bounds(size)
        options = [total(cost, series, np.delete(bounds, at)) for at in range(1, size)]
        assert total(cost, series, merges.bounds(size - 1)) == pytest.approx(min(options), abs=1e-6)
        assert merges.losses[size - 2] == pytest.approx(
            min(options) - total(cost, series, bounds), abs=1e-6
        )


@pytest.mark.parametrize("cost", COSTS)
def test_best_cuts_are_best(cost):
    series = drawn(cost, 40, 1)
    cuts = series.best_cuts(cost, np.array([0, 11, 3]), np.array([40, 30, 8]), 3)
    assert cuts[2] == 3
    for cut, start, stop in zip(cuts, (0, 11), (40, 30), strict=False):
        costs = {
            at: plain_cost(cost, series.values[start:at]) + plain_cost(cost, series.values[at:stop])
            for at in range(start + 3, stop - 2)
        }
        assert costs[cut] == pytest.approx(min(costs.values()))


def test_a_ladder_without_work_has_every_size_and_keeps_the_least_length():
    series = drawn(Cost.MEAN, 300, 0)
    rungs = partitions_by_size(Cost.MEAN, atoms_of(series), 4, 3000.0, range(1, 30), work=0)
    assert [each.size - 1 for each in rungs] == list(range(1, 30))
    assert min(np.diff(each).min() for each in rungs) >= 4
