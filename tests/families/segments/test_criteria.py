"""For segments and histograms, a criterion's column picks what that criterion picks."""

import numpy as np
import pytest

from kcomplex import select_histogram, select_segments
from kcomplex.selection.criteria import CRITERIA


@pytest.mark.parametrize("select", [select_segments, select_histogram])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_column_agrees_with_its_criterion(select, criterion):
    series = np.random.default_rng(0).normal(size=150) + np.repeat([0, 4, 1], 50)
    series[[20, 70, 120]] += [30, -35, 40]
    own = select(series.round(2), criterion=criterion)
    column = select(series.round(2)).scores(criterion)
    np.testing.assert_allclose(column, own.scores())
    assert np.nanargmin(column) == own.best_index


def test_symbols_are_counted_between_bounds():
    result = select_segments("a" * 30 + "b" * 20)
    assert result.symbol_counts([0, 35, 50]).tolist() == [[30, 5], [0, 15]]
    with pytest.raises(ValueError, match="rise within"):
        result.symbol_counts([0, 51])
