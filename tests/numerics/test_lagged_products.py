import numpy as np

from kcomplex.numerics.periods import lagged_products


def test_products_are_those_summed_directly():
    signals = np.random.default_rng(0).normal(3, 1, (2, 50))
    centred = signals - signals.mean(axis=1, keepdims=True)
    expected = sum(np.correlate(each, each, "full")[49:] for each in centred)
    np.testing.assert_allclose(lagged_products(signals, 128)[:50], expected, atol=1e-10)
