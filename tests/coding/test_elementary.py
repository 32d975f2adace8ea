import numpy as np

from kcomplex.coding.elementary import exact_sin_cos


def test_sine_and_cosine_agree_with_the_c_library():
    turns = np.concatenate([np.arange(-16, 17) / 8, np.random.default_rng(0).uniform(-2, 2, 500)])
    expected = np.column_stack([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])
    np.testing.assert_allclose(
        [exact_sin_cos(each) for each in turns], expected, atol=4e-15, rtol=0
    )


def test_whole_turns_are_dropped_without_error():
    assert exact_sin_cos(2.0**40 + 0.125) == exact_sin_cos(0.125)
    assert exact_sin_cos(1e300) == (0.0, 1.0)
