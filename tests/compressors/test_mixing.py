from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors.mixing.bitmaps import code_bitmap
from kcomplex.compressors.mixing.calls import PROCESSORS, likely_processor, relocated
from kcomplex.compressors.mixing.large_recipes import LARGE_RECIPES
from kcomplex.compressors.mixing.mixer import read_bytes, write_bytes
from kcomplex.compressors.mixing.recipes import RECIPES
from tests.laws import check_witness

CORPORA = Path(__file__).parents[2] / "corpora"


def bits_of(raw, **options):
    write_bytes(coder := Coder(), raw, **options)
    return coder.ideal_bits


def test_all_recipes_of_a_size_share_one_kernel():
    for recipes in (RECIPES, LARGE_RECIPES):
        shapes = {(len(r.contexts.split()), len(r.selectors.split())) for r in recipes.values()}
        assert len(shapes) == 1


@pytest.mark.parametrize("name", ["prose.txt", "lorenz.csv", "image.pgm", "signal.wav"])
def test_the_large_mixer_decodes_with_given_bytes_and_without(name):
    raw = np.fromfile(CORPORA / name, np.uint8)
    for known in (0, 500):
        write_bytes(coder := Coder(), raw[known:], given=raw[:known], large=True)
        found = read_bytes(Coder(coder.finish().content), raw.size - known, raw[:known])
        assert np.array_equal(found, raw[known:])


def test_the_large_mixer_gains_on_program_text():
    raw = np.fromfile(np.ma.core.__file__, np.uint8)[:40_000]
    assert bits_of(raw, large=True) < 0.97 * bits_of(raw)


def test_the_large_mixer_recovers_when_order_turns_to_noise_and_back():
    rng = np.random.default_rng(0)
    sparse = np.where(rng.random(20_000) < 0.01, 7, 0).astype(np.uint8)
    noise = rng.integers(256, size=20_000, dtype=np.uint8)
    parts = [sparse, noise, 255 - sparse[::-1]]
    apart = sum(bits_of(part, large=True) for part in parts)
    assert bits_of(np.concatenate(parts), large=True) < 1.05 * apart


@pytest.mark.parametrize("stride", [2, 3, 16])
def test_any_bytes_decode_as_a_bitmap(stride):
    rng = np.random.default_rng(stride)
    raw = (rng.integers(256, size=301) * (rng.random(301) < 0.3)).astype(np.uint8)
    code_bitmap(coder := Coder(), raw, stride)
    assert np.array_equal(code_bitmap(Coder(coder.finish().content), 0 * raw, stride), raw)


@pytest.mark.parametrize("header", [b"", b"title"])
def test_packed_pixels_cost_no_more_than_their_picture(header):
    picture = gaussian_filter(np.random.default_rng(0).normal(size=(400, 400)), 5) > 0.03
    raw = header + np.packbits(picture).tobytes()
    estimate = kc.complexity(raw, effort="best", compressor="mixing")
    assert estimate.bits < 1.05 * kc.complexity(picture, compressor="bilevel").bits
    check_witness(estimate.witness, raw)


@pytest.mark.parametrize("values", [(False, True), (3, 255), (-1.5, 2.0)])
def test_the_best_effort_gains_on_a_picture_of_two_values(values):
    pixels = gaussian_filter(np.random.default_rng(0).normal(size=(300, 301)), (1.5, 6)) > 0.03
    picture = np.array(values)[pixels.astype(int)]
    estimate = kc.complexity(picture, effort="best", compressor="mixing")
    assert estimate.bits < kc.complexity(picture, compressor="bilevel").bits
    check_witness(estimate.witness, picture)


def test_a_bitmaps_bits_are_charged_where_its_detail_is():
    picture = np.zeros((200, 203), bool)
    picture[120:, 96:] = gaussian_filter(np.random.default_rng(0).normal(size=(80, 107)), 2) > 0
    costs = kc.surprisal(picture, effort="best", compressor="mixing")
    assert costs[120:, 96:].sum() > 0.9 * costs.sum()


@pytest.mark.parametrize("processor", PROCESSORS)
def test_rewriting_calls_is_one_to_one(processor):
    rng = np.random.default_rng(0)
    for size in [*range(1, 12), 5000]:
        raw = rng.choice(np.array([0xE8, 0, 255, 0x94, 0x97, 1], np.uint8), size)
        assert np.array_equal(relocated(relocated(raw, processor, 1), processor, -1), raw)


@pytest.mark.parametrize("processor", PROCESSORS[1:])
def test_calls_of_one_function_cost_next_to_nothing(processor):
    places = 16 * np.arange(500)
    calls = {"x86": 70_000 - places, "arm64": 0x94000000 + (70_000 - places) // 4}[processor]
    program = np.zeros((500, 4), "<u4")
    program[:, 0], program[:, 1] = 0xE8 << 24 if processor == "x86" else 1, calls
    raw = program.view(np.uint8).ravel()
    assert likely_processor(raw) == processor
    estimate = kc.complexity(raw.tobytes(), effort="best", compressor="mixing")
    assert estimate.bits < 500
    check_witness(estimate.witness, raw.tobytes())
