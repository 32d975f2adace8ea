import math

import numpy as np
import pytest

from kcomplex.data.value import as_data
from kcomplex.families.segments.family import PIECEWISE
from planted.partitions import broken_series
from planted.sources import stitched_coins
from tests.laws import check_damaged, check_family, total_probability

RNG = np.random.default_rng(0)
SAMPLES = {
    "means": (broken_series(600, 3, "mean", 4).values.round(2) + 0.0, 4, "own mean,"),
    "variances": (broken_series(2000, 2, "variance", 2).values.round(3) + 0.0, 3, "variance"),
    "trends": (np.rint(50 * broken_series(900, 2, "trend", 20).values).astype(np.int32), 3, "line"),
    "steps": (np.repeat(RNG.integers(-999, 999, 12), 20), 12, "no noise"),
    "ramps": (np.concatenate([3 * np.arange(200), 900 - 7 * np.arange(100)]), 2, "no noise"),
    "text": ("".join([*RNG.choice([*"abc ☃"], 400), *RNG.choice([*"xyza"], 300)]), 2, "8 symbols"),
    "bytes": (bytes(RNG.integers(0, 16, 3000, np.uint8)) + RNG.bytes(3000), 2, "256 symbols"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_right_model_decodes_and_survives_damage(name):
    data, pieces, words = SAMPLES[name]
    best = min(check_family(PIECEWISE, data), key=lambda each: each.bits)
    assert (best.family, best.order) == ("piecewise", pieces)
    assert words in best.description
    check_damaged(best.witness.code, rounds=40)
    again = min(fit.data_bits for fit in PIECEWISE.fits(as_data(best.sample(1))))
    assert again == pytest.approx(best.data_bits, rel=0.06, abs=2)


@pytest.mark.parametrize("shares", [(0.1, 0.5, 0.9, 0.3), (0.45, 0.5, 0.55, 0.5), (0.01, 0.03) * 2])
def test_stitched_coins_cost_what_the_source_does(shares):
    values, source_bits, _ = stitched_coins(100_000, shares)
    best = min(check_family(PIECEWISE, values, most=1), key=lambda each: each.bits)
    assert best.order == 4
    assert best.bits <= source_bits + 150 + 7 / 2 * math.log2(values.size)


def test_the_centre_is_the_series_without_its_noise():
    clean = np.repeat([100, 300, 200], 200)
    noisy = clean + np.rint(RNG.normal(0, 20, 600)).astype(int)
    best = min(check_family(PIECEWISE, noisy, most=1), key=lambda each: each.bits)
    assert np.abs(best.centre - clean).mean() < 3


def test_probabilities_sum_to_one():
    fits = PIECEWISE.fits(as_data([0, 0, 1, 0, 0, 1, 1, 1]))
    assert fits
    for fit in fits:
        assert total_probability(fit.model, [0, 1]) == pytest.approx(1)


@pytest.mark.parametrize(
    "data", ["short", np.ones((9, 9)), "a" * 50, RNG.random(50), RNG.bytes(60)]
)
def test_unsuited_data_gets_no_model(data):
    assert not PIECEWISE.fits(as_data(data))
