"""A criterion's column is the same whichever criterion made the selection."""

import numpy as np
import pytest

from kcomplex import select_arma
from kcomplex.selection.criteria import CRITERIA


def with_outliers():
    series = np.random.default_rng(0).normal(size=120)
    for t in range(1, series.size):
        series[t] += 0.8 * series[t - 1]
    series[[20, 55, 90]] += [60, -70, 80]
    return series.round(2)


@pytest.mark.parametrize("criterion", [name for name in CRITERIA if name != "nml"])
def test_a_column_agrees_with_its_criterion(criterion):
    own = select_arma(with_outliers(), 2, 0, criterion=criterion, n_jobs=1)
    for other in ("mixture", "bic"):
        result = select_arma(with_outliers(), 2, 0, criterion=other, n_jobs=1)
        assert bool(result.outliers) == (other == "mixture")
        np.testing.assert_allclose(result.scores(criterion), own.scores())


def test_nml_is_refused_before_the_series_is_read():
    with pytest.raises(ValueError, match="'nml': choose from"):
        select_arma(None, criterion="nml")


def test_fitted_values_are_fitted():
    result = select_arma(with_outliers(), 2, 0)
    assert result.fitted.shape == (120,)
    np.testing.assert_array_equal(result.fitted_values, result.fitted)
