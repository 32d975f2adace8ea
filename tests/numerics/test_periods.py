import numpy as np

from kcomplex.numerics.periods import lagged_products, recurrences


def test_products_are_those_summed_directly():
    signals = np.random.default_rng(0).normal(3, 1, (2, 50))
    centred = signals - signals.mean(axis=1, keepdims=True)
    expected = sum(np.correlate(each, each, "full")[49:] for each in centred)
    np.testing.assert_allclose(lagged_products(signals, 128)[:50], expected, atol=1e-10)


def test_recurrences_are_those_counted_directly():
    values, places = np.random.default_rng(0).integers(0, 3, 200), np.arange(60, 200, 3)
    for step in 1, 4:
        expected = [(values[places] == values[places - lag * step]).sum() for lag in range(1, 16)]
        assert recurrences(values, places, 15, step).tolist() == expected
