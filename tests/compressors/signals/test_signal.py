import math

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.signals import arrays
from tests.laws import check_damaged, check_witness

TYPES = ["i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8", "f2", "f4", ">f8", "c8", "c16", "M8[s]"]


def measured(values, **options):
    found = kc.complexity(values, compressor="signal", **options)
    check_witness(found.witness, values)
    return found


def walk(size, sigma=5.0, seed=0):
    return np.rint(np.random.default_rng(seed).normal(0, sigma, size)).cumsum().astype(np.int64)


def sine(size, period=37.3, amplitude=900, sigma=4.0, seed=0):
    wave = amplitude * np.sin(np.arange(size) * 2 * np.pi / period + 1)
    return np.rint(np.random.default_rng(seed).normal(wave, sigma)).astype(np.int64)


def gaussian_bits(size, sigma):
    return size / 2 * math.log2(2 * math.pi * math.e * (sigma**2 + 1 / 12))


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_decodes_smooth_or_random(dtype):
    measured((sine(300, amplitude=50, sigma=1) + 60).astype(dtype))
    noise = np.random.default_rng(0).bytes(200 * np.dtype(dtype).itemsize)
    measured(np.frombuffer(noise, dtype))


AWKWARD = {
    "one": np.array([3.5]),
    "scalar": np.array(7),
    "two": np.array([1, 2]),
    "constant": np.full(50, 0.1),
    "zeros of both signs": np.array([0.0, -0.0] * 20),
    "all NaN": np.full(40, np.nan),
    "not finite": np.tile([np.nan, 1.5, np.inf, -np.inf, -np.nan, 2.5, -0.0], 9),
    "int64 extremes": np.tile(np.array([-(2**63), 2**63 - 1, 0, -1, 5]), 9),
    "uint64 across the sign": walk(200).view(np.uint64) + 2**63,
    "huge": sine(200) * 1.9e305 + np.random.default_rng(0).random(200) * 1e302,
    "subnormal": sine(200) * 5e-324,
    "tiny": np.sin(np.arange(200) / 7) * 1e-305,
    "growing": 10.0 ** np.linspace(-300, 300, 400),
    "fading": np.sin(np.arange(900) / 3) * 0.8 ** np.arange(900),
    "largest floats": np.tile([np.finfo("f8").max, np.finfo("f8").min, 1.0, 3e307], 12),
    "an outlier": np.append(np.sin(np.arange(300) / 9), [1e300, 0.5, 0.4]),
    "wide integers": sine(300) << 49,
    "dates with NaT": np.append(walk(99), -(2**63)).view("M8[ns]"),
    "a column of NaN": np.column_stack([sine(99), np.full(99, np.nan), sine(99) / 3]),
    "Fortran order": np.asfortranarray(sine(600).reshape(100, 3, 2)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_values_decode_bit_for_bit(name):
    measured(AWKWARD[name])
    check_witness(kc.complexity(AWKWARD[name]).witness, AWKWARD[name])


@pytest.mark.parametrize("size", [100, 1000, 12_000])
def test_walks_and_noisy_sines_cost_little_more_than_their_noise(size):
    for values, sigma in (walk(size), 5), (sine(size), 4), (sine(size, 450, 1e5, 2), 2):
        assert measured(values).bits < 1.03 * gaussian_bits(size, sigma) + 300


def test_an_autoregression_costs_little_more_than_its_shocks():
    values = [0, 0]
    for shock in np.random.default_rng(0).normal(0, 3, 3000):
        values.append(round(1.5 * values[-1] - 0.7 * values[-2] + shock))
    found = measured(np.array(values), effort="best")
    assert found.method == "adaptive linear prediction"
    assert found.bits < 1.03 * gaussian_bits(3000, 3) + 300


def test_noise_with_sharp_ends_is_learnt():
    values = sine(3000, sigma=0) + np.random.default_rng(0).integers(-4, 5, 3000)
    assert measured(values).bits < 1.03 * 3000 * math.log2(9) + 300


def test_tones_are_counted_in_the_method():
    assert measured(sine(2000) + sine(2000, 5.1, seed=1)).method.endswith("with 2 tones")


@pytest.mark.parametrize(
    "store",
    [
        lambda steps: steps / 100,
        lambda steps: steps * 0.1,
        lambda steps: steps / 4 + 1e9,
        lambda steps: (steps / 1000).astype("f4"),
        lambda steps: steps.astype("f4") * np.float32(0.01),
        lambda steps: steps * math.pi,
        lambda steps: steps / 32767,
        lambda steps: steps * 1000 + 17,
        lambda steps: (steps / 10).astype("f4").astype("f8"),
        lambda steps: (steps - 500).astype("u2"),
        lambda steps: np.cumsum(np.diff(steps, prepend=0) / 100),
        lambda steps: np.cumsum(np.diff(steps, prepend=0) * 0.1),
        lambda steps: 100 + np.cumsum(np.diff(steps, prepend=steps[0] + 37) / 10),
        lambda steps: np.cumsum(np.append(-0.0, np.diff(steps) / 10), dtype="f4"),
    ],
)
def test_scaled_counts_cost_what_the_counts_do(store):
    steps = walk(2000) + 500
    assert measured(store(steps)).bits < measured(steps).bits + 120


def test_dust_from_arithmetic_costs_a_few_bits():
    steps = walk(2000, 30)
    for values in (steps - steps.mean()) / steps.std(), np.cumsum(np.diff(steps) / 100) * 3:
        assert measured(values).bits < measured(steps).bits + 8 * steps.size


def test_jitter_around_multiples_is_coded_apart():
    steps = walk(2000, 50)
    jittered = steps * 10**6 + np.random.default_rng(1).integers(-1, 2, steps.size)
    assert measured(jittered).bits < measured(steps).bits + math.log2(3) * steps.size + 120


def test_tones_are_found_through_gaps_and_on_a_walk():
    values = sine(3000, amplitude=1e4) / 100
    values[::13] = np.nan
    assert "1 tone" in measured(values).method
    assert measured(sine(3000, sigma=0) + walk(3000)).bits < 1.03 * gaussian_bits(3000, 5) + 300


def test_precision_leaves_a_step_that_is_found():
    values = np.random.default_rng(0).normal(0, 3, 2000).cumsum()
    found = kc.complexity(values, precision=0.25)
    assert found.method.endswith("in steps of 0.25")
    assert found.bits < 1.03 * gaussian_bits(2000, 12) + 300


@pytest.mark.parametrize("exception", [np.nan, -9999.0, math.pi])
def test_a_few_exceptions_cost_only_themselves(exception):
    clean = sine(3000) / 100
    values = clean.copy()
    values[[0, 700, 701, 1900, 2999]] = exception
    assert measured(values).bits < measured(clean).bits + 5 * 170


def test_uniform_floats_take_53_bits_each():
    assert 53_000 < kc.complexity(np.random.default_rng(0).random(1000)).bits < 53_150


def test_a_smooth_float_signal_is_predicted_to_its_last_bits():
    times = np.arange(4000)
    assert measured(np.sin(0.02 * times + 1e-6 * times**2).astype("f4")).bits < 3 * times.size


def test_channels_predict_each_other_in_any_layout():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 4096, 1500)
    table = np.column_stack([first, np.rint(rng.normal(3 * first + 50_000, 2))]).astype("i4")
    for values in table, table.T, table.ravel():
        assert measured(values).bits < 1.03 * (12 * 1500 + gaussian_bits(1500, 2)) + 300


def test_pieces_decode_and_keep_their_places(monkeypatch):
    monkeypatch.setattr(arrays, "_PIECE_VALUES", 500)
    values = np.stack([sine(700), walk(700)]) / 10
    values[0, 600] += 5000
    values[1, 5:9] = np.nan
    found = measured(values)
    costs = kc.surprisal(values)
    assert costs.sum() == pytest.approx(found.bits)
    assert costs[0, 600] > 3 * np.median(costs[0])


def test_the_fast_effort_uses_the_histogram_alone():
    assert kc.complexity(sine(5000), effort="fast").method.startswith("histogram")


def test_text_is_refused_by_name():
    with pytest.raises(ValueError, match="has no code for this data"):
        kc.complexity("1 2 3", compressor="signal")


def test_damaged_codes_end_cleanly():
    floats = np.column_stack([sine(80) / 10, np.sin(np.arange(80) / 5), np.cumsum(walk(80) * 0.1)])
    floats[7, 0] = np.nan
    for values in sine(150).astype("i2"), walk(60) * 6 + 1, floats:
        check_damaged(measured(values).witness.code)
