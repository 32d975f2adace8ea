import re

import numpy as np
import pandas as pd
import pytest

import kcomplex as kc
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import as_data
from kcomplex.denoising import denoise, numbers
from kcomplex.denoising.budget import model_within
from kcomplex.denoising.noise_level import noise_level
from kcomplex.denoising.pictures import flip_rates
from kcomplex.denoising.tiles import Workers, by_tiles
from kcomplex.families.symbols.forward_backward import HMM, posteriors
from kcomplex.runtime.progress import Tracker
from planted import scenes, sources
from tests.laws import assert_same, check_explanation

SIGNALS = scenes.donoho_johnstone(1024)
WAVE = np.sin(np.arange(600) / 20)
TEMPLATE = np.random.default_rng(2).integers(256, size=100)
CONE = np.rint(2.7 * np.hypot(*np.indices((64, 64))))
GREY = (
    60 + 90.0 * scenes.shapes(64, 4) + np.add.outer(np.arange(64), 20 * np.sin(np.arange(64) / 9))
)


def gaussian(clean, sigma, seed=0):
    return np.random.default_rng(seed).normal(clean, sigma)


def substituted(clean, share, symbols):
    rng = np.random.default_rng(1)
    others = (clean + rng.integers(1, symbols, clean.shape)) % symbols
    return np.where(rng.random(clean.shape) < share, others, clean)


def errors_left(noisy, clean):
    """As a share of those in the noisy data."""
    return np.count_nonzero(kc.denoise(noisy) != clean) / np.count_nonzero(noisy != clean)


def error_left(noisy, clean):
    """Squared, as a share of that of the noisy data."""
    found = kc.denoise(noisy)
    assert (found.dtype, found.shape) == (noisy.dtype, noisy.shape)
    return np.sum(np.abs(found - clean) ** 2) / np.sum(np.abs(noisy - clean) ** 2)


def test_a_flipped_cross():
    crosses = [scenes.cross(64, degrees) for degrees in (10, 25, 40)]
    found = [kc.denoise(sources.flipped(x, 0.1, seed).values) for seed, x in enumerate(crosses)]
    assert np.count_nonzero(np.array(found) != crosses) <= 3 * 23


def test_fine_patterns_survive():
    board = (np.indices((60, 60)) // 3).sum(axis=0) % 2
    assert errors_left(sources.flipped(board, 0.08).values, board) < 0.3


def test_noise_that_goes_one_way():
    clean = scenes.cross(80)
    noisy = clean | sources.coin(clean.size, 0.2).values.reshape(clean.shape)
    assert flip_rates(noisy) == pytest.approx((0.2, 0), abs=0.05)
    assert errors_left(noisy, clean) < 0.03


def test_specks_on_a_blank_picture():
    assert not kc.denoise(sources.coin(1600, 0.05).values.reshape(40, 40)).any()


def test_a_picture_of_labels():
    clean = scenes.cross(64) + scenes.cross(64, 70)
    assert errors_left(substituted(clean, 0.15, 3), clean) < 0.2


def test_a_switching_chain_is_as_good_as_with_the_true_parameters():
    clean = scenes.runs(30_000, 0.01)
    noisy = sources.flipped(clean, 0.1, 1).values
    truth = HMM(*(np.array([[1 - p, p], [p, 1 - p]]) for p in (0.01, 0.1)))
    oracle = np.count_nonzero(posteriors(truth, noisy).argmax(axis=1) != clean)
    assert np.count_nonzero(kc.denoise(noisy) != clean) <= 1.05 * oracle


@pytest.mark.parametrize("symbols", [3, 12])
def test_runs_of_more_symbols(symbols):
    clean = scenes.runs(5000, 0.02, symbols)
    assert errors_left(substituted(clean, 0.15, symbols), clean) < 0.15


def test_a_noisy_template_in_text_bytes_and_a_file(tmp_path):
    clean = np.tile(np.random.default_rng(0).integers(4, size=60), 20)
    spell = np.frombuffer(b"ACGT", np.uint8)
    noisy, wanted = spell[substituted(clean, 0.1, 4)].tobytes(), spell[clean].tobytes()
    (path := tmp_path / "reads").write_bytes(noisy)
    assert_same(kc.denoise(noisy), wanted)
    assert_same(kc.denoise(path), wanted)
    assert_same(kc.denoise(noisy.decode()), wanted.decode())


@pytest.mark.parametrize(
    ("name", "most"), [("blocks", 0.09), ("bumps", 0.25), ("heavisine", 0.08), ("doppler", 0.14)]
)
def test_donoho_and_johnstones_signals(name, most):
    assert error_left(gaussian(SIGNALS[name], 1 / 7), SIGNALS[name]) < most


@pytest.mark.parametrize("clean", [np.tile(TEMPLATE, 20), np.arange(600) * 389 % 1009])
def test_replaced_numbers_of_a_template_or_rule_are_put_back(clean):
    assert errors_left(substituted(clean, 0.01, 256), clean) == 0


def test_a_jagged_period_is_averaged():
    clean = np.tile(TEMPLATE, 25)
    assert error_left(gaussian(clean, 10), clean) < 1.5 / 25


@pytest.mark.parametrize("sigma", [0.7, 1.0, 2.0])
def test_noise_of_few_steps_is_no_pattern(sigma):
    clean = np.sin(np.arange(3000) ** 1.2 / 400)
    assert error_left(np.rint(gaussian(clean, sigma)), clean) < 0.2


@pytest.mark.parametrize(("width", "gap"), [(3000, "\n"), (70, "\r\n"), (1, ", "), (1, "\n")])
def test_line_ends_and_commas_are_only_layout(width, gap):
    def laid_out(bits):
        text = "".join(map(str, bits))
        return gap.join(text[at : at + width] for at in range(0, len(text), width)) + "\n"

    noisy = sources.flipped(scenes.runs(3000, 0.01), 0.1, 1).values
    assert kc.denoise(laid_out(noisy)) == laid_out(kc.denoise(noisy)) != laid_out(noisy)


def test_bits_that_are_packed_in_bytes():
    noisy = sources.flipped(scenes.runs(4000, 0.01), 0.1, 1).values
    assert kc.denoise(bytes(np.packbits(noisy))) == bytes(np.packbits(kc.denoise(noisy)))


def test_a_high_tone_is_not_noise():
    tone = np.sin(2.9 * np.arange(2000))
    assert error_left(gaussian(tone, 0.5), tone) < 0.1


def test_white_noise_is_given_no_structure():
    assert kc.denoise(gaussian(np.zeros(3000), 1)).std() < 0.08


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x + 1e9,
        lambda x: x.astype(">f4"),
        lambda x: x * (1 + 2j),
        lambda x: np.stack([x, 1000 * x[::-1]], axis=1),
    ],
)
def test_types_offsets_and_channels(change):
    assert error_left(change(gaussian(WAVE, 0.2)), change(WAVE)) < 0.1


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_unit_does_not_matter(scale):
    noisy = gaussian(WAVE, 0.2)
    np.testing.assert_allclose(kc.denoise(noisy * scale) / scale, kc.denoise(noisy), atol=1e-6)


@pytest.mark.parametrize(("dtype", "scale"), [("i1", 70), ("i8", 4e18), ("i8", 4)])
def test_integers(dtype, scale):
    assert error_left(np.rint(gaussian(WAVE, 0.2) * scale).astype(dtype), WAVE * scale) < 0.25


def test_grey_and_colour_pictures():
    grey = error_left(gaussian(GREY, 20), GREY)
    colour = GREY[..., None] * [1, 0.9, 0.7]
    assert error_left(gaussian(colour, 20), colour) < grey < 0.09


def test_clipped_noise_does_not_brighten_the_dark():
    dark = np.pad(np.full((20, 20), 200.0), 22, constant_values=5)
    found = kc.denoise(np.clip(gaussian(dark, 25), 0, 255).round().astype(np.uint8))
    assert found[:15].mean() == pytest.approx(5, abs=3)  # The noisy mean is near 13.


def test_salt_and_pepper():
    rng, clean = np.random.default_rng(0), GREY.round()
    noisy = np.where(rng.random(clean.shape) < 0.1, 255 * rng.integers(2, size=clean.shape), clean)
    assert error_left(noisy.astype(np.uint8), clean) < 0.03


@pytest.mark.parametrize("clean", [GREY, 100 * SIGNALS["bumps"][None]])
@pytest.mark.parametrize("sigma", [2, 30])
def test_the_level_of_noise(clean, sigma):
    found = noise_level(gaussian(clean, sigma), np.zeros(clean.shape, bool))
    assert found == pytest.approx(sigma, rel=0.12)


CLEAN = {
    "shapes": scenes.shapes(96),
    "diagonal": np.eye(40),
    "labels": scenes.cross(40) + scenes.cross(40, 70),
    "grey": GREY.round().astype(np.uint8),
    "grey over 255": CONE / 255,
    "16-bit grey": CONE.astype(np.int32) * 257,
    "coin": sources.coin(3000, 0.5).values,
    "biased coin": sources.coin(3000, 0.1).values,
    "random picture": sources.coin(1600, 0.5).values.reshape(40, 40),
    "runs": scenes.runs(3000, 0.02),
    "chain": sources.markov_chain(5000, 3).values,
    "Thue-Morse": np.array([k.bit_count() % 2 for k in range(5000)]),
    "prose": denoise.denoise.__doc__,
    "records": "".join(f"id={k * k * 7919 % 9000 + 1000};ok\n" for k in range(60)),
    "random bytes": np.random.default_rng(0).bytes(3000),
    "repeated numbers": np.tile(TEMPLATE, 30),
    "reals, twice": np.tile(gaussian(np.zeros(500), 1), 2),
    "a repeated tile": np.tile(TEMPLATE.reshape(10, 10), (6, 6)),
    "squares modulo a prime": np.arange(600) ** 2 % 1009,
    "text as numbers": np.fromfile(denoise.__file__, np.uint8),
    "only separators": ", \n" * 9,
    "constant": np.full((20, 20), 1.5),
    "dates": np.arange(2000).astype("M8[D]"),
    "empty": np.zeros((0, 3)),
    "no text": "",
    "tiny": np.array([3.0, -1, 7]),
    "scalar": np.array(2),
    **{name: np.rint(300 * signal) for name, signal in SIGNALS.items()},
}


@pytest.mark.parametrize("kind", CLEAN)
def test_clean_data_comes_back_unchanged(kind):
    assert_same(kc.denoise(CLEAN[kind]), CLEAN[kind])


def test_containers_are_kept():
    noisy = gaussian(WAVE, 0.2)
    wanted = kc.denoise(noisy)
    assert kc.denoise(noisy.tolist()) == wanted.tolist()
    frame = pd.DataFrame({"x": noisy, "row": np.arange(600), "tag": "a"}, index=np.arange(600) + 5)
    pd.testing.assert_frame_equal(kc.denoise(frame), frame.assign(x=wanted))
    pd.testing.assert_series_equal(kc.denoise(frame.x), frame.assign(x=wanted).x)


def test_tiles_cover_the_data_once():
    values = np.arange(2 * 23 * 31).reshape(2, 23, 31)
    with Tracker(False, values.size, "") as tracker:
        assert_same(by_tiles(np.negative, values, 10, 3, Workers(2, tracker)), -values)


def test_threads_do_not_change_the_result_and_progress_ends(monkeypatch):
    monkeypatch.setattr(numbers, "_PICTURE_TILE", 40)
    noisy, seen = gaussian(GREY[:50], 10), []
    found = kc.denoise(noisy, n_jobs=2, progress=lambda done, total: seen.append(done / total))
    assert_same(found, kc.denoise(noisy, n_jobs=1))
    assert seen[-1] == pytest.approx(1)


LOSSY = {
    "grey": gaussian(GREY, 3).round().astype(np.uint8),
    "floats": SIGNALS["doppler"],
    "picture": scenes.shapes(96),
    "runs": scenes.runs(3000, 0.05),
    "prose": CLEAN["prose"],
}


@pytest.mark.parametrize("kind", LOSSY)
def test_a_budget_is_kept_and_more_bits_come_nearer(kind):
    data, distances = as_data(LOSSY[kind]), []
    symbols = None if kind in ("grey", "floats") else as_symbols(data)
    for bits in (330, 450, 3000):
        model = model_within(data, bits, symbols)
        assert model.model_bits <= bits
        check_explanation(model)
        assert_same(kc.denoise(LOSSY[kind], bits=bits), model.centre)
        gaps = model.model.centre.values.astype(float) - data.values
        distances.append(np.count_nonzero(gaps) if symbols else np.square(gaps).sum())
    assert distances[0] > distances[1] > distances[2]


@pytest.mark.parametrize("kind", ["grey", "picture", "prose"])
def test_a_large_budget_gives_the_data(kind):
    assert_same(kc.denoise(LOSSY[kind], bits=np.inf), LOSSY[kind])


@pytest.mark.parametrize("kind", ["grey", "picture"])
def test_too_small_a_budget_names_the_least(kind):
    with pytest.raises(ValueError, match="smallest model") as caught:
        kc.denoise(LOSSY[kind], bits=10)
    least = int(re.search(r"takes (\d+)", str(caught.value))[1])
    assert np.ptp(kc.denoise(LOSSY[kind], bits=least)) == 0
    with pytest.raises(ValueError, match="smallest model"):
        kc.denoise(LOSSY[kind], bits=least - 1)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ({"a": 1}, {}, TypeError, "dict"),
        (WAVE, {"bits": "many"}, TypeError, "bits"),
        (WAVE, {"bits": -1}, ValueError, "bits"),
        (WAVE, {"bits": np.nan}, ValueError, "bits"),
        (WAVE, {"n_jobs": 0}, ValueError, "n_jobs"),
        (bytes(2**24 + 1), {"bits": 100}, ValueError, "in pieces"),
    ],
    ids=range(6),
)
def test_bad_input(data, options, error, words):
    with pytest.raises(error, match=words):
        kc.denoise(data, **options)


def test_gaps_stay_and_the_rest_is_denoised():
    wave = np.sin(np.arange(600) / 30)
    noisy = wave + np.random.default_rng(0).normal(0, 0.3, 600)
    noisy[[5, 300]] = np.nan, np.inf
    frame = pd.DataFrame({"x": noisy, "word": ["a", "b", None] * 200})
    for found in kc.denoise(noisy), kc.denoise(frame)["x"].to_numpy():
        np.testing.assert_array_equal(found[[5, 300]], [np.nan, np.inf])
        assert np.delete(found - wave, [5, 300]).std() < 0.1
    assert kc.denoise(frame)["word"].equals(frame["word"])
