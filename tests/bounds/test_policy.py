import numpy as np
import pytest
from hypothesis import given, settings

import kcomplex as kc
from tests.compressors.test_libraries import phrases
from tests.inputs import inputs


@settings(max_examples=80)
@given(data=inputs())
def test_more_effort_never_gives_a_longer_code(data):
    best, default, fast = (kc.complexity(data, effort=e).bits for e in ("best", "default", "fast"))
    assert best <= default <= fast


@pytest.mark.parametrize("size", [3_000, 35_000, 120_000])
@pytest.mark.parametrize("times", [2, 10])
def test_a_repeat_does_not_keep_the_mixer_out(size, times):
    data = phrases(size) * times
    assert kc.complexity(data).bits <= kc.complexity(data, compressor="mixing").bits


def test_a_specialist_does_not_keep_the_mixer_from_far_repeats():
    rng = np.random.default_rng(0)
    takes = rng.integers(-99, 100, (3, 20_000)).cumsum(axis=1).astype(np.int16)
    data = takes[[0, 1, 2, 1, 0, 2, 2]].ravel()
    assert kc.complexity(data).bits <= kc.complexity(data, compressor="mixing").bits
