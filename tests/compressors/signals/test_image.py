import numpy as np
import pytest

import kcomplex as kc
from kcomplex.compressors.signals import arrays
from tests.laws import check_damaged, check_witness


def scene(rows=40, columns=48, sigma=1.5, seed=0):
    y, x = np.mgrid[:rows, :columns]
    shade = 120 + 50 * np.sin(x / 5 + y / 9) + 40 * (x + 2 * y > 60)
    return np.rint(np.random.default_rng(seed).normal(shade, sigma)).astype(np.uint8)


def colours():
    grey = scene(sigma=6)
    return np.stack([grey, grey // 2 + 9, 255 - grey], axis=-1)


def measured(pixels, **options):
    found = kc.complexity(pixels, compressor="image", **options)
    check_witness(found.witness, pixels)
    return found


PICTURES = {
    "grey": scene(),
    "16 bits": scene().astype("u2") * 200 + scene(seed=1) % 8,
    "colour": colours(),
    "colour first": colours().transpose(2, 0, 1),
    "opaque alpha": np.dstack([colours(), np.full((40, 48), 255, np.uint8)]),
    "fractions": scene() / 255,
    "floats with NaN": np.where(scene() > 200, np.nan, np.sqrt(scene() + scene(seed=2) / 300)),
    "a stack": np.stack([scene(12, 16, seed=seed) for seed in range(6)]),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_decode_and_beat_the_byte_mixer(name):
    pixels = PICTURES[name]
    assert measured(pixels).bits < kc.complexity(pixels, compressor="mixing").bits


def test_a_picture_is_recognised_and_costs_little_more_than_its_noise():
    pixels = scene(96, 96, sigma=3)
    found = kc.complexity(pixels)
    assert found.method == "linear prediction from neighbouring pixels"
    assert found.bits < 1.15 * pixels.size * np.log2(3 * np.sqrt(2 * np.pi * np.e))
    assert measured(pixels, effort="best").bits < found.bits


def test_colours_that_follow_from_the_first_are_nearly_free():
    assert measured(colours()).bits < 1.45 * measured(colours()[..., 0]).bits


def test_levels_with_gaps_cost_what_their_ranks_do():
    stretched = np.rint(scene().astype(float) ** 1.2).astype("u2")
    assert measured(stretched).bits < measured(scene()).bits + 700


def test_a_smooth_field_is_predicted_past_single_precision():
    y, x = np.mgrid[:120, :120] / 100
    assert measured(np.exp(x) * np.cos(y + x * x)).bits < 25 * x.size


def test_extreme_floats_decode():
    rng = np.random.default_rng(0)
    measured(
        np.where(rng.random((40, 48)) < 0.02, 1e300 * rng.random((40, 48)), np.sqrt(scene() + 0.0))
    )


def test_tiles_decode_and_keep_their_places(monkeypatch):
    monkeypatch.setattr(arrays, "_PIECE_VALUES", 600)
    monkeypatch.setattr(arrays, "_PIECE_COLUMNS", 30)
    pixels = scene()
    pixels[33, 40] = 0
    measured(pixels)
    costs = kc.surprisal(pixels)
    assert costs[33, 40] == costs[25:, 30:].max()


def test_damaged_codes_end_cleanly():
    check_damaged(measured(colours()[:12, :14]).witness.code)
