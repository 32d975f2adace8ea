"""Counting n-grams, and the length of the counts, against doing so one symbol at a time."""

import collections
import math

import numpy as np
import pytest

from kcomplex.coding.distribution import sparse_counts
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.ngrams import gram_counts, numbered_grams


@pytest.mark.parametrize(("size", "order", "prior"), [(2, 0, 0.5), (3, 2, 0.5), (7, 2, 4.0)])
def test_the_length_is_that_of_the_adaptive_code(size, order, prior):
    string = np.random.default_rng(0).integers(size, size=900)
    padded, seen, bits = [0] * order + string.tolist(), collections.Counter(), 0.0
    for at, symbol in enumerate(string):
        context = tuple(padded[at : at + order])
        bits -= math.log2((seen[context, symbol] + prior) / (seen[context] + prior * size))
        seen.update([context, (context, symbol)])
    counts = gram_counts(string, size, order)
    sparse = sparse_counts(counts)
    assert dirichlet_bits(counts, prior).sum() == pytest.approx(bits)
    assert dirichlet_bits(sparse.counts, prior, sparse.starts, size).sum() == pytest.approx(bits)
    grams = numbered_grams(string, size, order)
    assert np.array_equal(np.bincount(grams, minlength=counts.size), counts.ravel())
