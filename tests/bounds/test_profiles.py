import numpy as np
import pandas as pd
import pytest

import kcomplex as kc

RNG = np.random.default_rng(0)
WALKS = RNG.normal(size=(2, 600)).cumsum(axis=1).round(1)
DICE = np.r_[np.zeros(150, int), RNG.integers(3, 5, 300), RNG.integers(0, 6, 2000)]


def windows(series, size, step):
    return [series[start : start + size] for start in range(0, len(series) - size + 1, step)]


@pytest.mark.parametrize("size", [1, 7, 100, 1024, 1025])
@pytest.mark.parametrize(
    "data",
    [
        DICE,
        DICE > 3,
        DICE / 4,
        DICE.astype(">i2"),
        DICE.astype("U1"),
        bytes(DICE.tolist()),
        "αβ" * 600,
    ],
    ids=["integers", "bits", "floats", "big-endian", "strings", "bytes", "text"],
)
def test_symbols_get_the_counting_bound_of_each_window(data, size):
    expected = [kc.complexity(each, compressor="counting").bits for each in windows(data, size, 90)]
    assert kc.profile(data, size, 90).tolist() == expected


@pytest.mark.parametrize("options", [{}, {"effort": "fast"}, {"compressor": "zlib"}])
def test_numbers_get_the_bound_of_each_window(options):
    expected = [[kc.complexity(w, **options).bits for w in windows(c, 250, 250)] for c in WALKS]
    assert kc.profile(WALKS, 250, **options).tolist() == expected


def test_windows_take_the_place_of_the_axis():
    data = RNG.random((2, 90, 3)) < 0.3
    found = kc.profile(data, 40, 25, axis=1)
    assert found.shape == (2, 3, 3)
    assert found[1, :, 2].tolist() == kc.profile(data[1, :, 2], 40, 25).tolist()
    assert kc.profile(data, axis=1).tolist() == kc.profile(data, 90, axis=1)[:, 0].tolist()


def test_a_frames_columns_are_its_channels():
    frame = pd.DataFrame({"walk": WALKS[0], "up": WALKS[1] > 0})
    expected = [kc.profile(frame[name], 200, effort="fast") for name in frame]
    assert kc.profile(frame, 200, effort="fast").T.tolist() == np.array(expected).tolist()


def test_levels_split_each_window_at_its_own_quantiles():
    louder = np.exp(WALKS[0] / 9) * np.repeat([1, 1000, 1e-3], 200)
    assert (
        kc.profile(louder, 200, levels=4).tolist() == kc.profile(WALKS[0], 200, levels=4).tolist()
    )
    for size in 200, 201:
        noise = RNG.normal(size=600)
        signs = [(each > np.median(each)).astype("u1") for each in windows(noise, size, size)]
        expected = [kc.complexity(each, compressor="counting").bits for each in signs]
        assert kc.profile(noise, size, levels=2).tolist() == expected
        found = kc.profile(noise, size, levels=2, measure="lz76", normalize=True)
        assert found.tolist() == [kc.lz76(each, normalize=True) for each in signs]


def test_a_gap_is_a_symbol_of_its_own_and_moves_no_quantile():
    data = np.array([1, np.nan, 4, np.nan, np.nan, 2, 3, np.nan] + [np.nan] * 8)
    expected = [kc.lz76([0, 2, 1, 2, 2, 0, 1, 2]), kc.lz76([2] * 8)]
    assert kc.profile(data, 8, levels=2, measure="lz76").tolist() == expected


def test_workers_change_nothing():
    bits = RNG.random(400_000) < 0.2
    assert kc.profile(bits, 500, n_jobs=2).tolist() == kc.profile(bits, 500, n_jobs=1).tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 601}, "600 values along axis -1"),
        ({"window": 0}, "window is 0"),
        ({"step": 5}, "without window"),
        ({"axis": 2}, "axis is 2"),
        ({"levels": 1}, "levels is 1"),
        ({"measure": "lz"}, "measure is 'lz'"),
        ({"measure": "lz76", "effort": "fast"}, "takes no effort"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        kc.profile(WALKS, **options)
