import numpy as np
import pytest

from kcomplex.data.grid import exact_grid
from kcomplex.data.recorded import record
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
    assert record(values).grid.precision == precision


def test_an_exact_grid_is_the_coarsest_and_loses_no_bit():
    assert exact_grid(as_data([0.25, 1.5, -3.0] * 5)).precision == 0.25
    assert exact_grid(as_data([np.pi, 1.0])) is None
    assert exact_grid(as_data([-0.0, 1.0])) is None
    assert exact_grid(as_data("12")) is None


def test_a_stated_grid_is_remembered():
    found = record(np.random.default_rng(0).normal(size=50), 1 / 30)
    assert exact_grid(found.data) == found.grid


@pytest.mark.parametrize(("scale", "dtype"), [(255, "f8"), (255, "f4"), (32768, "f8")])
def test_pixels_and_samples_over_their_full_scale_keep_their_step(scale, dtype):
    values = (np.random.default_rng(0).integers(0, scale, 999) / scale).astype(dtype)
    assert record(values).grid.precision == pytest.approx(1 / scale, rel=1e-15)
    assert record(np.arange(999) % 5 / 5).grid.precision == 0.2


def test_a_precision_finer_than_floats_is_refused():
    with pytest.raises(ValueError, match="finer than floats"):
        record([1e9], 1e-12)
