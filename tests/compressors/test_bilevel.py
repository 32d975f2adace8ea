import lzma

import numpy as np
import pytest

import kcomplex as kc
from kcomplex.coding.coder import Coder
from kcomplex.compressors import bilevel
from planted import scenes
from tests.laws import check_damaged, check_witness


@pytest.mark.parametrize("shape", [(2, 2), (2, 50), (50, 2), (17, 23), (3, 9, 7), (12, 1, 12)])
@pytest.mark.parametrize("values", [(False, True), (0, 255), (-0.0, np.nan), ("on", "off")])
def test_any_two_values_decode(shape, values):
    pixels = (np.random.default_rng(0).random(shape) < 0.3).astype(int)
    pixels.flat[:2] = 0, 1
    picture = np.array(values)[pixels]
    check_witness(kc.complexity(picture, compressor="bilevel").witness, picture)


@pytest.mark.parametrize("data", [b"0110", np.arange(9).reshape(3, 3), np.ones((4, 4))])
def test_other_data_has_no_code(data):
    with pytest.raises(ValueError, match="no code"):
        kc.complexity(data, compressor="bilevel")


def test_shapes_take_a_fraction_of_what_xz_does():
    picture = scenes.shapes(256)
    estimate = kc.complexity(picture, compressor="bilevel")
    assert estimate.bits < 0.3 * 8 * len(lzma.compress(np.packbits(picture).tobytes()))
    assert kc.complexity(1 - picture, compressor="bilevel").bits == estimate.bits


def test_it_is_used_by_default():
    assert kc.complexity(scenes.cross(40)).method == "bilevel"


def test_noise_costs_little_more_than_its_length():
    noise = np.random.default_rng(0).integers(2, size=(128, 128))
    assert noise.size < kc.complexity(noise, compressor="bilevel").bits < 1.01 * noise.size


def test_chunks_do_not_change_the_code(monkeypatch):
    picture, codes = scenes.shapes(60), []
    for chunk in (1 << 18, 37):
        monkeypatch.setattr(bilevel, "_CHUNK", chunk)
        bilevel.code_picture(coder := Coder(), picture.shape, picture)
        codes.append(coder.finish().content)
    assert codes[0] == codes[1]


def test_damaged_codes():
    check_damaged(kc.complexity(scenes.shapes(48), compressor="bilevel").witness.code)
