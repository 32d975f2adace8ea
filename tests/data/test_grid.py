import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kcomplex.data.grid import exact_grid, find_grid, rounded
from kcomplex.data.value import as_data


@pytest.mark.parametrize(
    ("values", "precision"),
    [
        ([12.34, 5.0], 0.01),
        ([1200, 3400], 100),
        ([0.1 + 0.2, 0.7], 0.1),
        (np.array([12.34, 5.67]) / 1000, 1e-5),
        (np.array([12.34, 5.67]) + 1e6, 0.01),
        (np.float32([12.34, 0.07]), 0.01),
        ([np.pi, -np.e], 1e-11),
        (1e11 + np.array([np.pi, -np.e]), 0.01),
        ([0, 0], 1),
        ([1e300, 2.5e300], 1e299),
    ],
)
def test_the_recorded_grid_is_found(values, precision):
    assert find_grid(np.array(values)).precision == precision


@given(
    values=arrays(
        st.sampled_from(["f2", "f4", "f8", "i1", "u2", "i8", "u8"]),
        st.integers(1, 6),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_rounded_data_is_near_and_lies_on_its_grid(values):
    assume(values.size <= 2 or values.dtype.kind != "f" or float(np.abs(values).max()) < 1e15)
    data, grid = rounded(as_data(values), None)
    assert np.array_equal(grid.data(data.form, grid.steps(data.values)).raw, data.raw)
    assert (
        np.abs(data.values / 2.0 - values / 2.0).max()
        <= max(1e-11, np.finfo(values.dtype).eps if values.dtype.kind == "f" else 0)
        * float(np.abs(values / 2.0).max())
        + 1e-320
    )


@pytest.mark.parametrize("values", [np.array([-(2**63), 2**63 - 1]), np.uint64([0, 2**64 - 1])])
def test_the_widest_integers_keep_twelve_digits(values):
    assert rounded(as_data(values), None)[0].values == pytest.approx(values, rel=1e-11)


def test_an_exact_grid_is_the_coarsest_and_loses_no_bit():
    assert exact_grid(as_data([0.25, 1.5, -3.0] * 5)).precision == 0.25
    assert exact_grid(as_data([np.pi, 1.0])) is None
    assert exact_grid(as_data([-0.0, 1.0])) is None
    assert exact_grid(as_data("12")) is None


def test_a_stated_grid_is_remembered():
    data, grid = rounded(as_data(np.random.default_rng(0).normal(size=50)), 1 / 30)
    assert exact_grid(data) == grid


@pytest.mark.parametrize(("scale", "dtype"), [(255, "f8"), (255, "f4"), (32768, "f8")])
def test_pixels_and_samples_over_their_full_scale_keep_their_step(scale, dtype):
    values = (np.random.default_rng(0).integers(0, scale, 999) / scale).astype(dtype)
    data, grid = rounded(as_data(values), None)
    assert grid.precision == 1 / scale
    assert data.values == pytest.approx(values, rel=1e-15)
    assert rounded(as_data(np.arange(999) % 5 / 5), None)[1].precision == 0.1


def test_narrow_floats_keep_no_more_digits_than_they_have():
    assert rounded(as_data(np.float32([1 / 3, 1e-5 / 7, -1.1])), None)[1].precision == 1e-8


def test_errors_name_the_place():
    with pytest.raises(ValueError, match=r"y\[2\] is 1e\+20, which dwarfs"):
        rounded(as_data([1.25, 2.5, 1e20, 3.75]), None, "y")
    with pytest.raises(ValueError, match=r"y\[1\] is nan"):
        rounded(as_data([1.0, np.nan]), None, "y")
    with pytest.raises(ValueError, match="finer than floats"):
        rounded(as_data([1e9]), 1e-12)
