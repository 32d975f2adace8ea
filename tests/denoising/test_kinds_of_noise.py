"""Noise that grows with the level, and detail that only looks like noise."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import kcomplex as kc

PROSE = (Path(__file__).parents[2] / "corpora" / "prose.txt").read_text("utf-8").replace("\n", " ")
GLOW = 0.02 + np.exp(-np.square(np.hypot(*np.mgrid[-48:48, -44:52])) / 600)
WAVE = 0.52 + 0.5 * np.sin(np.arange(4000) / 150)


def error(found, clean):
    return np.mean(np.square(found - clean))


@pytest.mark.parametrize(
    "clean", [30 * GLOW, 400 * GLOW, 200 * WAVE], ids=["dim", "bright", "wave"]
)
def test_counts_are_denoised_as_well_as_their_roots(clean):
    counts = np.random.default_rng(0).poisson(clean).astype(float)
    by_roots = kc.denoise(np.sqrt(counts + 3 / 8)) ** 2 - 1 / 8
    assert (
        error(kc.denoise(counts), clean) < 1.12 * error(by_roots, clean) < error(counts, clean) / 5
    )


def test_speckle_goes_and_the_mean_stays():
    noisy = GLOW * np.random.default_rng(0).lognormal(-0.045, 0.3, GLOW.shape)
    assert error(found := kc.denoise(noisy), GLOW) < error(noisy, GLOW) / 20
    assert found.mean() == pytest.approx(GLOW.mean(), rel=0.015)


def printed(mode, size):
    pen = ImageDraw.Draw(page := Image.new(mode, (200, 120), "white"))
    for row in range(12):
        line = PROSE[50 * row : 50 * row + 50]
        pen.text((2, (size + 2) * row), line, "black", ImageFont.load_default(size))
    return np.array(page)


@pytest.mark.parametrize("mode", ["1", "L", "RGB"])
@pytest.mark.parametrize("size", [10, 16])
def test_print_is_left_alone(mode, size):
    assert np.array_equal(kc.denoise(page := printed(mode, size)), page)


def test_noise_on_print_still_goes():
    page = printed("L", 16)
    noisy = np.clip(np.random.default_rng(0).normal(page, 25), 0, 255).round()
    assert error(kc.denoise(noisy), page) < 0.75 * error(noisy, page)


@pytest.mark.parametrize("line", ["GET /index.html status={}\n", "status={}\n"])
@pytest.mark.parametrize("count", [300, 2000])
def test_errors_in_one_column_only_are_no_noise(line, count):
    failed = np.random.default_rng(0).random(count) < 0.03
    log = "".join(line.format(500 if each else 200) for each in failed)
    assert kc.denoise(log) == log
