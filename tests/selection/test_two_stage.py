import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kcomplex as kc
from kcomplex.selection.criteria import multinomial_regret


@given(st.lists(st.tuples(st.floats(1e-6, 1), st.floats(0, 1e6)), min_size=1, max_size=9))
def test_the_sandwich_holds_on_every_sample(classes):
    shares, data_bits = np.transpose(classes)
    class_bits = -np.log2(shares / shares.sum())
    found = kc.two_stage(class_bits, data_bits)
    assert found.mixture_bits - 1e-6 <= found.bits <= found.upper_bits + 1e-6
    assert found.bits == min(class_bits + data_bits)


def test_lengths_that_no_code_has_are_refused():
    with pytest.raises(ValueError, match="Kraft"):
        kc.two_stage([0, 1, 1.58], [5, 5, 5])
    with pytest.raises(ValueError, match="one length"):
        kc.resolvability([1, 1], [5])


@pytest.mark.parametrize(("count", "symbols"), [(1, 5), (6, 2), (5, 3), (4, 5)])
def test_the_multinomial_normaliser_is_the_sum_over_all_strings(count, symbols):
    strings = itertools.product(range(symbols), repeat=count)
    total = sum(math.prod(string.count(each) / count for each in string) for string in strings)
    assert multinomial_regret(count, symbols) == pytest.approx(math.log2(total))
