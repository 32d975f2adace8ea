"""One line through the same data is the same model to both selectors."""

import numpy as np
import pytest

import kcomplex as kc


@pytest.fixture(scope="module")
def both():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    y = (2 * x + rng.normal(size=200)).round(2)
    curve = kc.select_curve(x, y, families="polynomial", criterion="bic")
    return x, y, curve, kc.select_features(x[:, None], y, criterion="bic")


@pytest.mark.parametrize("criterion", ["cv", "prequential", "nml", "mixture", "aic", "bic"])
def test_a_line_scores_alike(both, criterion):
    *_, curve, features = both
    assert curve.scores(criterion)[1] == pytest.approx(features.scores(criterion)[1], abs=40)


def test_fitted_values_are_in_the_given_order(both):
    x, y, curve, features = both
    line = np.polyval(np.polyfit(x, y, 1), x)
    np.testing.assert_array_equal(curve.x, x)
    np.testing.assert_allclose(curve.fitted, line, atol=1e-6)
    np.testing.assert_allclose(features.fitted, line, atol=1e-6)


def test_plots_draw_every_point(both):
    _, y, curve, features = both
    assert sorted(curve.plot().collections[0].get_offsets()[:, 1]) == sorted(y)
    assert features.plot().lines[0].get_ydata().tolist() == y.tolist()
