"""Frequencies are found to within their stated errors, at any times."""

import numpy as np
import pytest

from kcomplex.numerics.sinusoids import Observations, fit_sinusoids


@pytest.mark.parametrize("noise", [1e-9, 0.5])
def test_two_tones_on_a_line_are_found_within_their_standard_errors(noise):
    rng, cycles, phasors = np.random.default_rng(0), np.array([7.3, 31.9]), np.array([2 - 1j, 3j])
    times = rng.uniform(-0.5, 0.5, 5000)
    clean = (np.exp(2j * np.pi * np.outer(times, cycles)) @ phasors).real + 4 * times
    trend = np.array([np.ones(times.size), times])
    seen = Observations(times, clean + noise * rng.normal(size=times.size), trend)
    fit = fit_sinusoids(seen, cycles + 0.2, (1, 100))
    theory = noise * np.sqrt(24 / times.size) / (2 * np.pi * np.abs(phasors))  # Cramér-Rao.
    assert fit.deviations == pytest.approx(theory, rel=0.1)
    assert (np.abs(fit.cycles - cycles) < 4 * theory).all()
    assert fit.phasors[:, 0] == pytest.approx(phasors, abs=noise / 5)
    assert fit.trend == pytest.approx([0, 4], abs=noise / 5)
