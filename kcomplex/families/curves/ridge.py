"""Marginal likelihoods of nested regressions, from one triangular factor of the data.

The level has a flat prior, coefficient j the prior N(0, σ² v_j), and log σ a flat one. A prior is
k more rows under the data's triangle. Folding them in column by column passes through every
nested model, and since only orthogonal steps are used, noiseless data loses no digits.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.runtime.jit import lean_kernel, unsigned

# The variances are a profile times a gain. Gains rise from LEAST_GAIN / n by factors of four.
LEAST_GAIN = 4.0
_MOST_GAINS = 72
_GAINS = LEAST_GAIN * 4.0 ** np.arange(_MOST_GAINS)
GAIN_WEIGHTS = 6 / (np.arange(6, 6 + _MOST_GAINS) * np.arange(7, 7 + _MOST_GAINS))
_HOPELESS_NATS = 7.0  # A gain this far behind the best, and falling, ends its profile's scan.
_NEGLIGIBLE = 1e-3  # A coefficient whose variance is under this share of σ²/n stays at zero.
_LEAST_VARIANCE = 1e-40


class Evidence(NamedTuple):
    """A row for each prior that was tried, and a column for each number of functions, from 0."""

    variances: Floats  # Here the columns are the coefficients after the first.
    nats: Floats  # -log of the prior's weight times the likelihood, less what all models share.
    squares: Floats  # The penalised sum of squares.


def scan(triangle: Floats, profiles: Floats, costs: Floats, count: int, floor: float) -> Evidence:
    """Try each profile at rising gains while that may matter to any model.

    `costs` holds what each number of functions costs besides, infinite if it is no candidate.
    """
    size, freedom = len(triangle) - 1, max(count - 1, 1)
    work, found = np.empty((2, size + 1, size + 1)), np.empty((_MOST_GAINS, 2, size + 1))
    variances = np.maximum(profiles, _LEAST_VARIANCE)[:, None] * (_GAINS / count)[:, None]
    rows, best, priors = [], math.inf, -np.log(GAIN_WEIGHTS / len(profiles))
    for rising in variances:
        tried, best = _scan(triangle, rising, priors, costs, count, floor, best, work, found)
        rows.append((rising[:tried], found[:tried, 0].copy(), found[:tried, 1].copy()))
    evidence = Evidence(*map(np.concatenate, zip(*rows, strict=True)))
    # The constant is the same under every prior, so it also has the weight of those not tried.
    alone = evidence.nats[:, 1]
    alone += np.logaddexp.reduce(-alone) + math.log(abs(triangle[0, 0]))
    alone += freedom / 2 * math.log(evidence.squares[0, 1] + floor)
    return evidence


def folded(triangle: Floats, variances: Floats) -> Floats:
    """The triangle of the problem that a prior penalises."""
    size = len(triangle) - 1
    work, found = np.zeros((2, size + 1, size + 1)), np.empty((2, size + 1))
    _fold(triangle, variances[: size - 1], 0.0, work, found)
    work[0, size, size] = math.sqrt(found[1, size])
    return np.asarray(work[0])


def solved(triangle: Floats) -> Floats:
    """The coefficients that a triangle of [X y] stands for."""
    return np.asarray(np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1]), np.float64)


@lean_kernel
def _scan(
    triangle: Floats,
    variances: Floats,
    priors: Floats,
    costs: Floats,
    count: int,
    floor: float,
    best: float,
    work: Floats,
    found: Floats,
) -> tuple[int, float]:
    """Fill `found` for one profile; return the gains tried, and the best total so far."""
    previous, half = math.inf, max(count - 1, 1) / 2
    for gain in range(len(variances)):
        _fold(triangle, variances[gain], _NEGLIGIBLE / count, work, found[gain])
        least = math.inf
        for size in range(costs.size):
            found[gain, 0, size] += priors[gain] + half * math.log(found[gain, 1, size] + floor)
            if size > 1:
                least = min(least, found[gain, 0, size] + costs[size])
        best = min(best, least)
        if least >= max(previous, best + _HOPELESS_NATS):
            break
        previous = least
    return gain + 1, best


@lean_kernel
def _fold(triangle: Floats, variances: Floats, least: float, work: Floats, found: Floats) -> None:
    """Reflect the prior's rows into the triangle, which goes to `work[0]`.

    For each number of functions, `found` gets half the log of det(posterior precision / prior
    precision), and the penalised sum of squares.
    """
    size = used = len(triangle) - 1
    while used > 1 and variances[used - 2] < least:
        used -= 1
    upper, lower, tail = work[0], work[1], 0.0
    for row in range(size, -1, -1):
        tail += triangle[row, size] ** 2
        found[1, row] = tail
    for column in range(size + 1):
        upper[0, column] = triangle[0, column]
    found[0, 0], found[0, 1] = 0.0, math.log(abs(triangle[0, 0]))
    pulls, stop = lower[0], unsigned(used + 1)  # The level has no row; y goes in column `used`.
    for pivot in range(1, used):
        start, root = unsigned(pivot + 1), 1 / math.sqrt(variances[pivot - 1])
        for column in range(start, stop):
            lower[pivot, column], upper[pivot, column] = 0.0, triangle[pivot, column]
        lower[pivot, pivot], upper[pivot, used] = root, triangle[pivot, size]
        head, norm = triangle[pivot, pivot], 0.0
        for row in range(1, pivot + 1):
            norm += lower[row, pivot] ** 2
        norm = math.copysign(math.sqrt(norm + head * head), head)
        head += norm
        for column in range(start, stop):
            pulls[column] = head * upper[pivot, column]
        for row in range(1, pivot + 1):
            share, values = lower[row, pivot], lower[row]
            for column in range(start, stop):
                pulls[column] += share * values[column]
        factor, spilt = 1 / (head * norm), 0.0
        for column in range(start, stop):
            upper[pivot, column] -= head * factor * pulls[column]
        for row in range(1, pivot + 1):
            share, values = lower[row, pivot] * factor, lower[row]
            for column in range(start, stop):
                values[column] -= share * pulls[column]
            spilt += values[used] ** 2
        upper[pivot, pivot] = -norm
        found[0, pivot + 1] = found[0, pivot] + math.log(abs(norm) / root)
        found[1, pivot + 1] += spilt
    for beyond in range(used + 1, size + 1):
        found[0, beyond], found[1, beyond] = found[0, used], found[1, used]
