import contextlib
import math

import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import chances, code_symbols, code_table, quantise


def counted(rows, indices, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (rows, indices), 1)
    return counts


@pytest.mark.parametrize("size", [1, 2, 3, 7, 300])
@pytest.mark.parametrize("fineness", [1, 1e-4])
def test_table_and_symbols_decode_at_their_stated_lengths(size, fineness):
    rng = np.random.default_rng(size)
    rows = rng.geometric(0.3, 2000) % 20
    indices = (rng.geometric(0.2, 2000) * (rows + 1)) % size
    table = quantise(counted(rows, indices, (22, size)), 2000, fineness)
    writer = Coder()
    code_table(writer, 22, size, 2000, table)
    assert writer.ideal_bits == pytest.approx(table.parameter_bits)
    code_symbols(writer, table, rows, indices)
    assert writer.ideal_bits == pytest.approx(table.parameter_bits + table.data_bits, abs=0.01)
    assert -np.log2(chances(table, rows, indices)).sum() == pytest.approx(table.data_bits)
    reader = Coder(writer.finish().content)
    read = code_table(reader, 22, size, 2000)
    assert np.array_equal(read.probabilities, table.probabilities)
    assert np.array_equal(code_symbols(reader, read, rows), indices)
    again = code_table(Coder(), 22, size, 2000, read)
    assert np.array_equal(again.probabilities, table.probabilities)


@pytest.mark.parametrize("size", [2, 5, 64])
def test_a_parameter_costs_half_the_logarithm_of_the_count(size):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(10**6, rng.dirichlet(np.ones(size)))
    table = quantise(counts, 10**6)
    regret = table.parameter_bits + table.data_bits - counts @ np.log2(10**6 / counts)
    assert 0 < regret < (size - 1) / 2 * math.log2(10**6) + 4


def test_absent_symbols_are_cheap_and_impossible():
    counts = np.zeros(1000)
    counts[[5, 700]] = 5000
    table = quantise(counts, 10_000)
    assert table.parameter_bits < 60
    with pytest.raises(ValueError, match="impossible"):
        code_symbols(Coder(), table, np.zeros(1, int), np.array([6]))


def test_random_bits_give_distributions_or_an_error():
    read = []
    for seed in range(50):
        with contextlib.suppress(ValueError):
            read.append(code_table(Coder(np.random.default_rng(seed).bytes(999)), 9, 99, 400))
    assert read
    for table in read:
        assert table.probabilities.sum(axis=1) == pytest.approx(1)
