import math

import numpy as np
import pytest
from scipy import integrate, special, stats

import kcomplex as kc
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.ridge import GAIN_WEIGHTS, LEAST_GAIN
from kcomplex.families.curves.shape import ORDER_BITS
from kcomplex.selection.criteria import CRITERIA
from kcomplex.selection.gaussian import nml_regret

RNG = np.random.default_rng(1)
X = RNG.uniform(0, 10, 14)
Y = np.round(0.3 * (X - 4) ** 2 + RNG.normal(size=14), 4)


@pytest.fixture(scope="module")
def result():
    return kc.select_curve(X, Y, families="polynomial", max_degree=4)


def test_aic_counts_the_noise_as_a_parameter():
    table = kc.select_curve(range(5), [1, 3, 2, 5, 4], families="polynomial").table
    assert table["aic"][1] * 2 * math.log(2) == pytest.approx(18.547, abs=1e-3)
    assert np.isfinite(table["aicc"][1])
    assert table["aicc"][2] == table["aicc"][3] == math.inf


@pytest.mark.parametrize("degree", range(5))
def test_aic_bic_and_cv_match_their_definitions(result, degree):
    n, k = X.size, degree + 2
    errors = Y - np.polyval(np.polyfit(X, Y, degree), X)
    deviance = -2 * stats.norm(0, errors.std()).logpdf(errors).sum()
    assert result.scores("aic")[degree] * math.log(4) == pytest.approx(deviance + 2 * k)
    assert result.scores("bic")[degree] * math.log(4) == pytest.approx(deviance + k * math.log(n))
    fits = (np.polyfit(np.delete(X, i), np.delete(Y, i), degree) for i in range(n))
    held = Y - [np.polyval(fit, x) for fit, x in zip(fits, X, strict=True)]
    loss = -stats.norm(0, np.sqrt(np.mean(held**2))).logpdf(held).sum()
    loss -= result.y.size * math.log(result.precision)
    assert result.scores("cv")[degree] * math.log(2) == pytest.approx(loss)


def test_mixture_and_its_prediction_match_numerical_integration(result):
    sample = result.candidates.points.plain
    y, n = sample.y, sample.count
    log_scales = np.linspace(-12, 6, 500) + math.log(y.std())
    logs, means = [], []
    for degree in range(5):
        columns = Polynomial(degree).columns(sample.axis)[1:]
        profiles, terms, fits = Polynomial(degree).profiles(), [], []
        for profile, candidate in ((p, g) for p in profiles for g in range(14)):
            signal = columns.T * (profile * LEAST_GAIN / n * 4.0**candidate) @ columns
            signal += 1e6  # Nearly flat for the level: its density is divided out below.
            covariance = np.eye(n) + signal
            solved = np.linalg.solve(covariance, y)
            density = -np.linalg.slogdet(covariance)[1] / 2 - (n - 1) * log_scales
            density -= y @ solved / 2 * np.exp(-2 * log_scales)
            terms.append(
                special.logsumexp(density) + math.log(GAIN_WEIGHTS[candidate] / len(profiles))
            )
            fits.append(signal @ solved)
        total = special.logsumexp(terms) - (not degree) * math.log(GAIN_WEIGHTS[:14].sum())
        logs.append(total / math.log(2) - ORDER_BITS[degree])
        means.append(special.softmax(terms) @ fits)
    plain = result.candidates.branches[0].all_fits
    bits = np.hstack([nested.bits for nested in plain])
    assert bits - bits[2] == pytest.approx(logs[2] - np.array(logs), abs=0.02)
    expected = special.softmax(np.array(logs) * math.log(2)) @ means + sample.level.steps
    assert result.predict(sample.axis.x) == pytest.approx(expected * result.precision, abs=0.03)


def test_nml_normaliser_matches_numerical_integration():
    # Three points and a constant: a is the fit's signed length, r the residual's in its plane.
    def likelihood(r, _a):
        return 2 * math.pi * r * (2 * math.pi * math.e * r * r / 3) ** -1.5

    total, _ = integrate.dblquad(likelihood, -5, 5, 0.7, np.inf)
    assert nml_regret(3, 1, 5, 0.7) == pytest.approx(math.log2(total))


def test_prequential_matches_refitting_at_every_point():
    y = np.round(RNG.normal(size=60) + np.arange(60) / 9, 5)
    scores = kc.select_curve(range(60), y, families="polynomial", max_degree=1).scores(
        "prequential"
    )
    x = np.random.default_rng(0).permutation(60)
    totals = ORDER_BITS[:2].copy()
    for t in range(2, 60):
        bits = 0.0
        for size in (1, 2):
            table, new = np.vander(x[:t], size), np.vander(x[t : t + 1], size)[0]
            fit, squares = np.linalg.lstsq(table, y[x[:t]])[:2]
            doubt = 1 + new @ np.linalg.solve(table.T @ table, new)
            if t > size and doubt < 1 / 0.3**2:
                law = stats.t(t - size, new @ fit, math.sqrt(squares[0] / (t - size) * doubt))
                bits = -law.logpdf(y[x[t]]) / math.log(2)
            totals[size - 1] += bits
    assert scores[1] - scores[0] == pytest.approx(totals[1] - totals[0], abs=1e-3)


def test_the_codes_agree_within_their_overheads(result):
    lengths = [result.scores(name)[2] for name in ("mixture", "nml", "prequential", "two-part")]
    assert min(lengths) == lengths[0]
    assert max(lengths) < lengths[0] + 40


@pytest.mark.parametrize("criterion", CRITERIA)
def test_rounding_noise_does_not_choose(criterion):
    for x in (np.arange(10), np.linspace(0, 1, 10)):
        best = kc.select_curve(x, 2 * x + 1, criterion=criterion).best
        assert (best.family, best.order) == ("polynomial", 1)
