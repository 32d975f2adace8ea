"""The filter against statsmodels and against the joint density; the derivatives against slopes."""

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal
from statsmodels.tsa.statespace.sarimax import SARIMAX

from kcomplex.data.linear_sources import arma_series
from kcomplex.families.arma.burg import autoregressions
from kcomplex.families.arma.kalman import FilterSetup, differencing, predictions
from kcomplex.families.arma.likelihood import FitSample, likelihood, nudge, run_at, score, unsettled
from kcomplex.families.arma.process import Orders, Process, coefficients_of, reflections_of
from kcomplex.families.arma.scoring import evaluate
from kcomplex.families.arma.specification import prior_of

PLAIN = [Orders(*each) for each in [(0, 0), (1, 0), (0, 1), (3, 1), (1, 3), (2, 2), (11, 0)]]
SEASONAL = [Orders(0, 1, 0, 1, 0, 12), Orders(1, 2, 1, 1, 1, 4), Orders(2, 0, 1, 0, 1, 3)]
NO_DIFFERENCES = FilterSetup(np.zeros(0))


def random_process(orders):
    reflections = np.random.default_rng(orders).uniform(-1, 1, orders.lags)
    return Process(orders, reflections * (0.8 if orders.p < 5 else 0.3), 0.3 * orders.constant)


def sample_of(values, held=slice(0, 0), setup=NO_DIFFERENCES):
    counted = ~np.isnan(values)
    counted[held] = counted[: setup.differences.size] = False
    return FitSample(values, setup, int(counted.sum()), held.start, held.stop, 1e-16)


@pytest.mark.parametrize("gaps", [0, 4, 60])
@pytest.mark.parametrize(
    ("orders", "d", "seasonal_d"),
    [
        (PLAIN[6], 0, 0),
        (PLAIN[3], 1, 0),
        (PLAIN[2], 2, 0),
        (SEASONAL[0], 1, 1),
        (SEASONAL[1], 0, 1),
        (SEASONAL[2], 0, 0),
    ],
)
def test_the_likelihood_is_that_of_sarimax(orders, d, seasonal_d, gaps):
    rng, process = np.random.default_rng(gaps), random_process(orders)._replace(constant=0.0)
    setup, values = (
        FilterSetup(differencing(d, seasonal_d, orders.period), 1.0, gaps),
        rng.normal(size=150),
    )
    first = setup.differences.size
    values[first + rng.choice(150 - first, gaps, replace=False)] = np.nan
    point = np.append(np.arctanh(process.reflections), [0.0] * orders.constant)
    found = evaluate(sample_of(values, setup=setup), orders, prior_of(orders, False).shapes, point)
    season = orders.seasonal_p, seasonal_d, orders.seasonal_q, orders.period * (orders.period > 1)
    peer = SARIMAX(
        values, order=(orders.p, d, orders.q), seasonal_order=season, use_exact_diffuse=True
    )
    parameters = np.concatenate([*process.coefficients.values(), [found.variance]])
    assert -found.nats == pytest.approx(peer.loglikeobs(parameters)[first:].sum(), abs=1e-5)


@pytest.mark.parametrize("orders", PLAIN)
def test_predictions_multiply_to_the_joint_density_of_what_is_seen(orders):
    process, values = random_process(orders), np.random.default_rng(0).normal(size=70)
    seen = ~np.isin(np.arange(70), [0, 5, 6, 7, 40, 69])
    means, variances = predictions(
        process, FilterSetup(np.zeros(0), 1.0, 6), np.where(seen, values, np.nan)
    )
    found = -(np.log(2 * np.pi * variances) + (values - means) ** 2 / variances)[seen].sum() / 2
    ar, ma, *_ = process.coefficients.values()
    response = lfilter([1, *ma], [1, *-ar], np.eye(1, 20_000)[0])
    joint = toeplitz([response[lag:] @ response[: response.size - lag] for lag in range(70)])
    law = multivariate_normal(np.full(64, 0.3), joint[seen][:, seen])
    assert found == pytest.approx(law.logpdf(values[seen]), rel=1e-7)


def derivatives(sample, orders, point):
    means, variances = np.empty((2, 400))
    state = run_at(orders, point, sample.setup, sample.values, means, variances)
    head = sample.values[: unsettled(sample, orders, state)]
    nudged = nudge(orders, point, state, head, means, variances)
    variance, _ = likelihood(sample, state, means, variances)
    return score(sample, orders, point, state, means, variances, variance, nudged)


@pytest.mark.parametrize("held", [slice(0, 0), slice(0, 80), slice(150, 230)])
@pytest.mark.parametrize("orders", PLAIN + SEASONAL)
def test_the_gradient_is_that_of_the_likelihood(orders, held):
    sample, prior = sample_of(arma_series(400, [0.5]), held), prior_of(orders, False).shapes
    point = np.append(np.arctanh(random_process(orders).reflections), [0.1] * orders.constant)
    nats = [
        [evaluate(sample, orders, prior, point + way * step).nats for way in (-1, 1)]
        for step in 1e-4 * np.eye(point.size)
    ]
    found = derivatives(sample, orders, point)
    assert found[-1] == pytest.approx(-np.diff(nats).ravel() / 2e-4, rel=1e-3, abs=0.01)
    # A filter that expects gaps takes every derivative as a difference, and none from lags.
    slow = derivatives(sample._replace(setup=FilterSetup(np.zeros(0), 1.0, 1)), orders, point)
    assert found == pytest.approx(slow, rel=1e-3, abs=0.02)


@pytest.mark.parametrize("constant", [0, 1])
def test_burgs_fits_carry_their_exact_likelihoods_and_priors(constant):
    sample = sample_of(arma_series(90, [1.2, -0.6]) + 1)
    longest = prior_of(Orders(7, constant=constant), True).shapes
    for fit in autoregressions(sample, 7, constant, longest):
        exact = evaluate(sample, fit.orders, prior_of(fit.orders, True).shapes, fit.point)
        assert (fit.nats, fit.cost) == pytest.approx((exact.nats, exact.cost))


def test_reflections_come_back_and_unstable_ones_are_drawn_in():
    reflections = np.array([0.9, -0.5, 0.3, 0.7])
    assert reflections_of(coefficients_of(reflections)) == pytest.approx(reflections)
    assert np.abs(reflections_of(np.array([2.0, -1.0]))).max() < 1
