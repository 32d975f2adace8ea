import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kcomplex as kc


def phrases(text):
    count = start = 0
    while start < len(text):
        stop = start + 1
        while stop <= len(text) and text[start:stop] in text[: stop - 1]:
            stop += 1
        count, start = count + 1, stop
    return count


@given(st.text("ab", max_size=80) | st.text("abcdefghi", max_size=80) | st.text(max_size=30))
def test_the_count_is_that_of_the_definition(text):
    assert kc.lz76(text) == phrases(text)
    assert kc.lz76(text * 3) == phrases(text * 3)


@pytest.mark.parametrize("kinds", [2, 5, 300])
def test_long_strings_with_repeats(kinds):
    rng = np.random.default_rng(0)
    words = [rng.integers(0, kinds, rng.integers(1, 30)) for _ in range(40)]
    string = np.concatenate([words[each] for each in rng.integers(0, 40, 400)])
    assert kc.lz76(string / 7) == phrases("".join(map(chr, string)))


def test_lempel_and_zivs_own_example():
    assert kc.lz76("0001101001000101") == 6


def test_normalised_noise_is_near_one_for_any_alphabet():
    for kinds in 2, 6:
        noise = np.random.default_rng(0).integers(0, kinds, 300_000)
        assert kc.lz76(noise, normalize=True) == pytest.approx(1, abs=0.05)
    assert kc.lz76("aaaa", normalize=True) == 2 / (4 / 2)
