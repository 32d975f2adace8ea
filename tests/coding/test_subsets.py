import itertools
import math

import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.coding.subsets import (
    code_by_halving,
    code_by_rank,
    code_in_sequence,
    subset_at_rank,
    subset_bits,
    subset_rank,
)


@pytest.mark.parametrize("count", range(8))
def test_ranks_number_every_subset_once(count):
    subsets = [subset_at_rank(rank, 7, count) for rank in range(math.comb(7, count))]
    assert sorted(subsets) == [list(each) for each in itertools.combinations(range(7), count)]
    assert [subset_rank(each) for each in subsets] == list(range(len(subsets)))


@pytest.mark.parametrize(("size", "count"), [(1, 0), (5, 5), (100, 37), (300_000, 20)])
def test_both_codes_decode_and_have_the_stated_length(size, count):
    mask = np.random.default_rng(size).permutation(size) < count
    for code, subset in (code_by_rank, np.flatnonzero(mask).tolist()), (code_in_sequence, mask):
        coder = Coder()
        code(coder, size, count, subset)
        assert coder.ideal_bits == pytest.approx(subset_bits(size, count), abs=0.01)
        assert np.array_equal(code(Coder(coder.finish().head), size, count), subset)


@pytest.mark.parametrize(("size", "count"), [(1, 1), (5, 5), (100, 37), (300_000, 200)])
def test_halving_decodes_and_has_the_stated_length(size, count):
    places = sorted(np.random.default_rng(size).choice(size, count, replace=False).tolist())
    code_by_halving(coder := Coder(), size, count, places)
    assert coder.ideal_bits == pytest.approx(subset_bits(size, count), abs=0.01)
    assert code_by_halving(Coder(coder.finish().head), size, count) == places


def test_a_mask_with_another_count_is_refused():
    with pytest.raises(ValueError, match="2 places of 3"):
        code_in_sequence(Coder(), 3, 2, np.ones(3, bool))
