"""Forecasts from a fitted ARMA process, with their errors."""

import numpy as np

from kcomplex.families.arma.likelihood import (
    Solution,
    StandardSeries,
    divided,
    information_at,
    prior_curvature,
    process_at,
)
from kcomplex.families.arma.process import Floats, predictions

_NUDGE = 1e-6
_RECENT = 1 << 12  # Values that the forecasts' derivatives are taken from.


def forecast_means(values: Floats, p: int, point: Floats, steps: int) -> Floats:
    """The expected next values, given all of `values`."""
    extended = np.concatenate([values, np.full(steps, np.nan)])
    return predictions(process_at(p, point), extended).means[values.size :]


def forecast_variances(series: StandardSeries, solution: Solution, steps: int) -> Floats:
    """The variances of the forecasts' errors: from the noise to come, and from the fit's own."""
    p, point, process = solution.p, solution.point, solution.process
    impulse = np.concatenate([[1.0], process.ma, np.zeros(steps)])[:steps]
    response = divided(impulse, -process.ar)
    count = series.counted
    unbiased = count / (count - point.size) if count > point.size else np.inf
    noise = solution.variance * np.cumsum(response * response)

    information = information_at(series, solution)
    # The prior's curvature bounds the variance along a ridge, as where AR and MA roots cancel.
    curvature = information + np.diag(prior_curvature(point) + 1e-9 * information.diagonal())
    recent = series.values[-_RECENT:]
    means = forecast_means(recent, p, point, steps)
    nudged = [
        forecast_means(recent, p, each, steps) for each in point + _NUDGE * np.eye(point.size)
    ]
    spread = np.linalg.solve(np.linalg.cholesky(curvature), (nudged - means) / _NUDGE)
    return np.asarray(unbiased * (noise + np.square(spread).sum(axis=0)))
