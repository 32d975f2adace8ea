import contextlib

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

from kcomplex.coding.coder import Coder
from kcomplex.compressors.compressor import Setting
from kcomplex.data.linear_sources import arma_series
from kcomplex.data.value import as_data
from kcomplex.families.arma.family import ARMA
from kcomplex.families.arma.likelihood import evaluate, score, standardised
from kcomplex.families.arma.process import Process, coefficients_of, predictions, reflections_of
from kcomplex.families.arma.search import autoregressions
from tests.laws import check_family

ORDERS = [(0, 0), (1, 0), (0, 1), (3, 1), (1, 3), (2, 2), (11, 0)]


def covariance(process, size):
    response = lfilter([1, *process.ma], [1, *-process.ar], np.eye(1, 20_000)[0])
    return toeplitz([response[lag:] @ response[: response.size - lag] for lag in range(size)])


def random_process(p, q):
    reflections = np.random.default_rng(p + 7 * q).uniform(-1, 1, p + q) * (0.8 if p < 5 else 0.3)
    return Process(reflections[:p], reflections[p:], 0.3)


def series_of(values, **fields):
    return standardised(np.rint(values * 1e6).astype(np.int64))._replace(**fields)


@pytest.mark.parametrize("order", ORDERS)
def test_predictions_multiply_to_the_joint_density(order):
    process, values = random_process(*order), np.random.default_rng(0).normal(size=70)
    means, variances, *_ = predictions(process, values)
    found = -(np.log(2 * np.pi * variances) + (values - means) ** 2 / variances).sum() / 2
    law = multivariate_normal(np.full(70, process.mean), covariance(process, 70))
    assert found == pytest.approx(law.logpdf(values), rel=1e-7)


@pytest.mark.parametrize("order", ORDERS)
def test_missing_values_are_forecast_by_their_conditional_means(order):
    process, values = random_process(*order), np.random.default_rng(0).normal(size=6)
    joint = covariance(process, 10)
    expected = 0.3 + joint[6:, :6] @ np.linalg.solve(joint[:6, :6], values - 0.3)
    assert predictions(process, np.append(values, [np.nan] * 4)).means[6:] == pytest.approx(
        expected
    )


@pytest.mark.parametrize("held_out", [slice(0, 0), slice(0, 80), slice(150, 230)])
@pytest.mark.parametrize("order", ORDERS)
def test_the_gradient_is_that_of_the_likelihood(order, held_out):
    series, (ar, ma, _) = (
        series_of(arma_series(400, [0.5]), held_out=held_out),
        random_process(*order),
    )
    point = np.append(np.arctanh([*ar, *ma]), 0.1)

    def nats(at):
        return evaluate(series, order[0], at).solution.nats

    slopes = [
        (nats(point - step) - nats(point + step)) / 2e-4 for step in 1e-4 * np.eye(point.size)
    ]
    gradient, _ = score(series, evaluate(series, order[0], point))
    assert gradient == pytest.approx(slopes, rel=1e-3, abs=0.01)


def test_the_quick_information_of_long_autoregressions_is_the_plain_one(monkeypatch):
    series = series_of(arma_series(300, [0.5]))
    trial = evaluate(series, 11, np.append(random_process(11, 0).ar_reflections, 0.2))
    quick = score(series, trial)[1]
    monkeypatch.setattr("kcomplex.families.arma.likelihood._FEW_LAGS", 99)
    assert quick == pytest.approx(score(series, trial)[1])


def test_burgs_fits_carry_their_exact_likelihoods():
    series = series_of(arma_series(90, [1.2, -0.6]))
    for fit in autoregressions(series, 7):
        assert fit.nats == pytest.approx(evaluate(series, fit.p, fit.point).solution.nats)


def test_reflections_come_back_and_unstable_ones_are_drawn_in():
    reflections = np.array([0.9, -0.5, 0.3, 0.7])
    assert reflections_of(coefficients_of(reflections)) == pytest.approx(reflections)
    assert np.abs(reflections_of(np.array([2.0, -1.0]))).max() < 1


SIGNAL = arma_series(600, [1.6, -0.8], [0.6])


@pytest.mark.parametrize(
    "values",
    [
        SIGNAL.round(2),
        SIGNAL.round(1).astype(">f4").reshape(-1, 1),
        (SIGNAL * 3 + 128).astype(np.uint8),
        (SIGNAL * 1e3).astype(np.int64) + 10**18,
        np.arange(8),
        np.arange(200) ** 2,
        np.diff(arma_series(300).round(3) * 1000).round(),
        np.rint(arma_series(9000, [0.99]) * 1.3),
    ],
)
def test_models_decode_and_are_as_long_as_they_say(values):
    check_family(ARMA, values + 0, most=4)


def test_the_shortest_model_is_the_sources():
    values = np.rint(50 * arma_series(5000, [1.6, -0.8], [0.6])).astype(np.int16)
    best = min(ARMA.fits(as_data(values)), key=lambda fit: fit.bits)
    assert best.model.order == (2, 1)
    assert best.data_bits / 5000 == pytest.approx(np.log2(50 * np.sqrt(2 * np.pi * np.e)), abs=0.03)
    assert best.model.residuals(as_data(values)).values[9:].std() == pytest.approx(50, rel=0.03)


@pytest.mark.parametrize(
    "data",
    [
        b"abcdefghijkl",
        "abcdefghijkl",
        np.arange(99) % 7,
        np.arange(64).reshape(8, 8),
        SIGNAL * np.nan,
    ],
)
def test_other_data_gets_no_proposal(data):
    assert ARMA.fits(as_data(data)) == []


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_random_bits_are_refused_or_give_data(dtype):
    rng, form, decoded = np.random.default_rng(0), as_data(np.zeros(90, dtype)).form, []
    for _ in range(400):
        with contextlib.suppress(ValueError):
            decoded.append(ARMA.read(Coder(rng.bytes(4000)), Setting(form)).form)
    assert set(decoded) == {form}
