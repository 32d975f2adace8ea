"""Quick first estimates: Burg's autoregressions, and Hannan and Rissanen's regressions."""

import math

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.kalman import predictions
from kcomplex.families.arma.likelihood import FitSample
from kcomplex.families.arma.process import Orders, reflections_of
from kcomplex.families.arma.scoring import MAX_COORDINATE, Solution
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

_REGRESSED = 1 << 16  # Values that a regression is made from.
_MOST_REFLECTION = math.tanh(MAX_COORDINATE)


def long_order(count: int) -> int:
    """The lags of an autoregression that can stand in for any process, given `count` values."""
    return min(count // 4, round(10 * math.log10(count)))


def autoregressions(sample: FitSample, most: int, constant: int, prior: Floats) -> list[Solution]:
    """Burg's fit of each order up to `most`, with its exact likelihood, in one pass an order.

    `prior` is that of the last, and the sample has no gaps.
    """
    mean, count = float(sample.values.mean()) if constant else 0.0, sample.counted
    forward, backward = sample.values - mean, sample.values - mean
    coordinates: list[float] = []
    head_squares, log_variances, gain, stated, occam = 0.0, 0.0, 1.0, 0.0, 0.0
    precision, found = float(prior[-1, 2]) if constant else 0.0, list[Solution]()
    for order in range(most + 1):
        if order:
            first, forward, backward = float(forward[0]), forward[1:], backward[:-1]
            energy = float(forward @ forward + backward @ backward)
            settled = found[-1].variance <= sample.least_variance
            k = 2 * float(forward @ backward) / energy if energy and not settled else 0.0
            k = min(max(k, -_MOST_REFLECTION), _MOST_REFLECTION)
            _reflect(forward, backward, k)
            head_squares = (head_squares + first * first) * (1 - k * k)
            log_variances -= order * math.log1p(-k * k)
            coordinates.append(math.atanh(k))
            above, below, _ = prior[order - 1].tolist()
            stated -= above * math.log((1 + k) / 2) + below * math.log((1 - k) / 2)
            # These multiply to the determinant of the information.
            curvature = count * (1 - k) * (1 + k if order % 2 else 1 - k)
            occam += math.log((curvature + (above + below) * (1 - k * k)) / (2 * math.pi)) / 2
            gain *= 1 - k
        squares = head_squares + float(forward @ forward)
        variance = max(squares / count, sample.least_variance)
        nats = (count * math.log(2 * math.pi * variance) + squares / variance + log_variances) / 2
        peak = (count * gain * gain / variance + precision + 1e-300) / (2 * math.pi)
        point, cost = np.array(coordinates + [mean] * constant), nats + stated
        cost, volume = cost + precision * mean * mean / 2, occam + constant * math.log(peak) / 2
        found.append(
            Solution(Orders(order, 0, 0, 0, constant), point, variance, nats, cost, volume)
        )
        advance(0)
    return found


@lean_kernel
def _reflect(forward: Floats, backward: Floats, k: float) -> None:
    for at in range(forward.size):
        forward[at], backward[at] = forward[at] - k * backward[at], backward[at] - k * forward[at]


class HannanRissanen:
    """Guesses by least squares on past values and on a fit's past errors."""

    def __init__(self, sample: FitSample, fit: Solution, most_p: int, most_q: int) -> None:
        start, process = max(0, sample.values.size - _REGRESSED) // 2, fit.process
        values = sample.values[start : start + _REGRESSED]
        means, variances = predictions(process, sample.setup, values)
        errors, values = (values - means) / np.sqrt(variances), values - process.constant
        skipped = max(most_p, most_q)
        rows = [values[skipped - lag : values.size - lag] for lag in range(most_p + 1)]
        rows += [errors[skipped - lag : values.size - lag] for lag in range(1, most_q + 1)]
        lagged = np.array(rows)
        self._gram, self._most_p, self._constant = (
            lagged @ lagged.T,
            most_p,
            fit.point[fit.orders.lags :],
        )
        self._gram += np.diag(1e-12 * self._gram.diagonal() + 1e-30)

    def guess(self, p: int, q: int) -> Floats:
        """A point to start from."""
        used = np.array([*range(1, p + 1), *range(self._most_p + 1, self._most_p + 1 + q)])
        weights = np.linalg.solve(self._gram[used[:, None], used], self._gram[used, 0])
        reflections = np.append(reflections_of(weights[:p]), reflections_of(-weights[p:]))
        coordinates = np.arctanh(np.clip(reflections, -_MOST_REFLECTION, _MOST_REFLECTION))
        return np.append(coordinates, self._constant)
