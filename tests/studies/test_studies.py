import math

import numpy as np
import pytest

import kcomplex as kc


def test_critical_points_of_a_drawn_curve():
    points = kc.critical_points([18, 18.2, 17, 12, 5, 6, 4, 2, 3, 15, 4, 30, 17, 500, math.inf])
    assert (points.origin, points.initial_region, points.optimum) == (0, range(3), 7)
    assert points.good_region == (4, 5, 6, 7, 8)
    assert (points.false_minima, points.overfitting) == ((4, 10), 13)
    assert kc.critical_points([9, 2, 2, 8, 2, 1]).good_region == (1, 2, 4, 5)
    assert points.plot().get_xlabel() == "degree"


def test_critical_points_without_a_gain_or_without_overfitting():
    assert kc.critical_points([1, 2, 3]).to_dict()["good_region"] == [0]
    assert kc.critical_points([1, 2, 3]).overfitting == 1
    assert kc.critical_points([3, 2, 1]).overfitting is None
    with pytest.raises(ValueError, match=r"test_errors\[1\] is nan"):
        kc.critical_points([1, math.nan])


def test_least_squares_errors_are_numpys():
    trial = kc.study(np.sin, n=60, trials=1, max_degree=12, seed=3).trials[0]
    rng = np.random.default_rng([3, 0])
    x = rng.uniform(0, 10, 60)
    y, fresh = np.sin(x) + rng.normal(size=60), rng.uniform(0, 10, 3000)
    fits = (np.polynomial.Chebyshev.fit(x, y, degree) for degree in range(13))
    expected = [1 + np.mean((fit(fresh) - np.sin(fresh)) ** 2) for fit in fits]
    assert trial.critical.errors == pytest.approx(expected, rel=1e-6)


def test_criteria_that_choose_one_degree_have_one_error():
    for trial in kc.study("runge", n=40, trials=2, max_degree=20).trials:
        chosen = [each for each in trial.choices.values() if each.degree is not None]
        assert len(chosen) == 9
        assert all(each.error == trial.critical.errors[each.degree] for each in chosen)


def test_aic_overfits_small_samples_and_shrunk_fits_do_not():
    result = kc.study("sine", n=25, trials=8, n_jobs=2)
    table = result.table
    assert table.loc["aic", "catastrophes"] > 0.5
    assert (
        table.loc[["two-part, shrunk", "mixture, averaged", "default"], "catastrophes"].max() == 0
    )
    assert table.loc[["aic", "aicc", "bic", "cv"], "excess"].min() == 1
    assert result.trials[1].choices == kc.study("sine", n=25, trials=2, n_jobs=1).trials[1].choices


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "cubic"}, "choose from 'lorenz'"),
        ({"source": lambda x: x[:2]}, "one y for each"),
        ({"source": lambda x: x * np.nan}, "is nan"),
        ({"n": 3}, "n is 3"),
        ({"trials": 10**9}, "at most"),
        ({"sigma": 0}, "sigma"),
    ],
)
def test_a_bad_design_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        kc.study(**options)


@pytest.mark.parametrize("source", ["markov", "histogram"])
def test_redundancy_is_positive_and_within_the_index_of_resolvability(source):
    points = kc.study_redundancy(source, sizes=[20, 200, 3000], trials=8).points[1:]
    assert all(0 < point.redundancy <= point.resolvability for point in points)
    assert points[0].resolvability < points[1].resolvability < 150
