import itertools

import numpy as np
import pytest

from kcomplex.families.symbols import refinement
from kcomplex.families.symbols.refinement import refined_bits
from planted.sources import markov_chain

ROWS = np.array([[0.7, 0.3, 0.0], [0.2, 0.2, 0.6]])


def bits(string):
    indices = np.array(string, np.int32)
    states = np.append(0, indices[:-1] == 1)
    return refined_bits(indices, 3, states, ROWS[states, indices])


@pytest.mark.parametrize("slot_bits", [20, 6])  # With 64 slots the counts are often forgotten.
def test_each_step_is_a_distribution_that_the_past_determines(monkeypatch, slot_bits):
    monkeypatch.setattr(refinement, "_SLOT_BITS", slot_bits)
    past, rng = [0], np.random.default_rng(0)
    for _ in range(150):
        chances = np.array([2 ** (bits(past) - bits([*past, symbol])) for symbol in range(3)])
        assert chances.sum() == pytest.approx(1, abs=1e-9)
        past.append(rng.choice(3, p=chances / chances.sum()))


def test_all_strings_together_have_probability_one():
    strings = itertools.product(range(3), repeat=6)
    assert sum(2 ** -bits(string) for string in strings) == pytest.approx(1)


def test_it_learns_what_the_model_missed():
    sample = markov_chain(20_000, 3)
    found = refined_bits(sample.values, 2, np.zeros(20_000, int), np.full(20_000, 0.5))
    assert found - sample.source_bits < 0.05 * (20_000 - sample.source_bits)
