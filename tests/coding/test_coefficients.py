import numpy as np
import pytest

from kcomplex.coding.coder import Coder
from kcomplex.coding.coefficients import code_coefficients, quantise


@pytest.mark.parametrize("size", [1, 2, 3, 30])
@pytest.mark.parametrize("signal", [0, 10, 1e12])
def test_coefficients_decode_and_cost_the_fit_little(size, signal):
    rng, count = np.random.default_rng(size), 200
    table = rng.normal(size=(count, size))
    y = table @ rng.normal(0, signal, size) + rng.normal(0, 50, count)
    triangle = np.linalg.qr(np.c_[table, y], "r")
    quantised = quantise(triangle, count)
    writer = Coder()
    code_coefficients(writer, size, 10.0, quantised)
    read = code_coefficients(Coder(writer.finish().content), size, 10.0)
    assert np.array_equal(read.values, quantised.values)
    lost_bits = count * np.log2(np.linalg.norm(y - table @ read.values) / abs(triangle[-1, -1]))
    assert lost_bits < 4 + 1.5 * size
