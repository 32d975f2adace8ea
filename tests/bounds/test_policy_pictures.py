"""The mixer stays out on photographs, but not where a part is copied."""

from sklearn.datasets import load_sample_image

import kcomplex as kc


def test_the_mixer_enters_only_if_a_photograph_repeats_itself():
    picture = load_sample_image("china.jpg")[250:378, 100:228, 1].copy()
    estimate = kc.complexity(picture)
    assert "mixing" not in estimate.candidates
    assert estimate.bits < kc.complexity(picture, compressor="mixing").bits
    picture[64:, 64:] = picture[:64, :64]
    assert kc.complexity(picture).bits <= kc.complexity(picture, compressor="mixing").bits
