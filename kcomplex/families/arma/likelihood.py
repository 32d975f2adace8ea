"""The exact Gaussian likelihood of a process, its gradient and the Fisher information.

A point holds the atanh of each reflection coefficient, and then the constant if there is one. The
noise's variance is always at its best for the point.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.kalman import (
    CONDITION,
    SETTLED,
    Filter,
    FilterSetup,
    run_filter,
    start_filter,
)
from kcomplex.families.arma.process import Orders
from kcomplex.runtime.jit import kernel, lean_kernel

_NUDGE = 1e-6
_MOST_NUDGED = 8192  # Values. Later ones take the derivatives of the settled filter, if they can.
_MOST_CONDITION = 1e9  # Past it, a nudge is lost in the rounding of the gains.


class FitSample(NamedTuple):
    """Values as a fit sees them: of about unit size, with NaN for gaps."""

    values: Floats
    setup: FilterSetup
    counted: int  # How many the likelihood covers: not gaps, nor those that differences use up,
    held: int  # nor those from here
    resumed: int  # to here, which are only predicted from.
    least_variance: float  # Of the noise.


@kernel
def run_at(
    orders: Orders,
    point: Floats,
    setup: FilterSetup,
    values: Floats,
    means: Floats,
    variances: Floats,
) -> Filter:
    """Fill in the predictions of the process that a point stands for, and return its filter."""
    reflections = np.zeros(point.size - orders.constant)
    for at in range(reflections.size):
        reflections[at] = math.tanh(point[at])
    state = start_filter(orders, reflections, point[-1] if orders.constant else 0.0, setup)
    run_filter(
        state, values, 0 * point.size, math.inf, means, variances
    )  # A literal compiles anew.
    return state


@lean_kernel
def likelihood(
    sample: FitSample, state: Filter, means: Floats, variances: Floats
) -> tuple[float, float]:
    """For a filter that has run: the noise's best variance, and -ln of the likelihood there."""
    values = sample.values
    squares, logs, product = 0.0, 0.0, 1.0
    for at in range(sample.setup.differences.size, values.size):
        error = values[at] - means[at]
        if not (sample.held <= at < sample.resumed or math.isnan(values[at])):
            squares += error * error / variances[at]
            product *= variances[at]
            if product > 1e100:  # One logarithm serves many values.
                logs, product = logs + math.log(product), 1.0
    variance = max(squares / sample.counted, sample.least_variance)
    nats = sample.counted * math.log(2 * math.pi * variance) + squares / variance
    nats = (nats + logs + math.log(product)) / 2
    sound = nats < math.inf and state.registers[CONDITION] < _MOST_CONDITION
    return variance, nats if sound else math.inf


@lean_kernel
def unsettled(sample: FitSample, orders: Orders, state: Filter) -> int:
    """How many values come before those whose predictions are a plain recursion."""
    if sample.setup.gaps or orders.seasonal_p or orders.seasonal_q:
        return sample.values.size
    return max(int(min(state.registers[SETTLED], _MOST_NUDGED)), state.ma.size)


@kernel
def nudge(
    orders: Orders, point: Floats, base: Filter, values: Floats, means: Floats, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """By coordinate, the derivatives of the means, the log variances, and φ and θ; and a spare row.

    The rest of the arguments are what `run_at` took and gave, or the start of that.
    """
    size, moved = point.size, np.zeros(point.size)
    shifts, widenings = np.zeros((size + 1, values.size)), np.zeros((size + 1, values.size))
    chain = np.zeros((size + 1, size + 1))
    for row in range(size):
        for at in range(size):
            moved[at] = point[at] + (_NUDGE if at == row else 0.0)
        state = run_at(orders, moved, base.setup, values, shifts[row], widenings[row])
        for at in range(values.size):
            shifts[row, at] = (shifts[row, at] - means[at]) * (1 / _NUDGE)
            widenings[row, at] = (widenings[row, at] / variances[at] - 1) * (1 / _NUDGE)
        for lag in range(orders.p):
            chain[row, lag] = (state.ar[-1, lag] - base.ar[-1, lag]) / _NUDGE
        for lag in range(orders.q):
            chain[row, orders.p + lag] = (state.ma[lag] - base.ma[lag]) / _NUDGE
    return shifts, widenings, chain


@kernel
def score(
    sample: FitSample,
    orders: Orders,
    point: Floats,
    state: Filter,
    means: Floats,
    variances: Floats,
    variance: float,
    nudged: tuple[Floats, Floats, Floats],
) -> Floats:
    """The Fisher information, with the gradient of the log likelihood as a last row.

    Until the filter settles the derivatives are those of `nudge`. After that they are lagged copies
    of two series, so a long series costs one pass instead of one for each parameter.
    """
    values, setup, size, (shifts, widenings, chain) = (
        sample.values,
        sample.setup,
        point.size,
        nudged,
    )
    head, found = shifts.shape[1], np.zeros((size + 1, size))
    for at in range(head):
        skipped = sample.held <= at < sample.resumed or at < setup.differences.size
        skipped = skipped or math.isnan(values[at])
        weight = 0.0 if skipped else 1 / math.sqrt(variances[at] * variance)
        standard = 0.0 if skipped else (values[at] - means[at]) * weight
        shifts[size, at], widenings[size, at] = standard, standard * standard - 1
        for row in range(size):
            shifts[row, at] *= weight
            widenings[row, at] *= 0.0 if skipped else 1.0
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            found[row, column] = (
                _dot(shifts[row], shifts[column]) + _dot(widenings[row], widenings[column]) / 2
            )
    if head < values.size:
        _add_settled(sample, orders, point, state, means, head, variance, chain, found)
    for row in range(size):
        for column in range(row):
            found[column, row] = found[row, column]
    return found


@kernel
def _add_settled(
    sample: FitSample,
    orders: Orders,
    point: Floats,
    state: Filter,
    means: Floats,
    head: int,
    variance: float,
    chain: Floats,
    found: Floats,
) -> None:
    """Add the share of the values from `head` on, whose predictions are a plain recursion."""
    values, p, q, size, ma = sample.values, orders.p, orders.q, point.size, state.ma
    # The values and the errors, both over θ(B), then ones and the errors themselves.
    series, mean = np.zeros((4, values.size + 1)), point[-1] if orders.constant else 0.0
    series[2, -1] = 1.0
    for at in range(values.size):
        centred, error = values[at] - mean, values[at] - means[at]
        series[2, at], series[3, at] = 1.0, error
        for lag in range(min(at, q), 0, -1):
            centred -= ma[lag - 1] * series[0, at - lag]
            error -= ma[lag - 1] * series[1, at - lag]
        series[0, at], series[1, at] = centred, error
    if orders.constant:
        above, below = 1.0, 1.0
        for lag in range(ma.size):
            above, below = above - state.ar[-1, lag], below + ma[lag]
        chain[size - 1, size - 1] = above / below
    chain[size, size] = 1.0
    sources, lags = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    for row in range(size + 1):
        sources[row] = 0 if row < p else 1 if row < p + q else 2 if row < size else 3
        lags[row] = row + 1 if row < p else row - p + 1 if row < p + q else 0
    products, half = np.zeros((size + 1, size + 1)), np.zeros((size + 1, size + 1))
    for start, stop in ((head, sample.held), (max(head, sample.resumed), values.size)):
        for row in range(size + 1 if start < stop else 0):
            for column in range(row + 1):
                one, other = series[sources[row]], series[sources[column]]
                first, second = start - lags[row], start - lags[column]
                if lags[column] > 1 and (lags[row] > 1 or sources[row] == 2):
                    # One lag further on both sides, only the two ends change.
                    total = products[row - 1 if lags[row] else row, column - 1]
                    total += one[first] * other[second]
                    total -= one[first + stop - start] * other[second + stop - start]
                else:
                    total = _dot(one[first : first + stop - start], other[second:])
                products[row, column] = products[column, row] = total
        for row in range(size + 1 if start < stop else 0):
            for column in range(size + 1):
                half[row, column] += _dot(chain[row], products[column]) / variance
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            found[row, column] += _dot(half[row], chain[column])


@lean_kernel
def _dot(one: Floats, other: Floats) -> float:
    """Over the length of `one`. Four sums run side by side, where one would wait for itself."""
    first = second = third = fourth = 0.0
    for quad in range(one.size // 4):
        first += one[4 * quad] * other[4 * quad]
        second += one[4 * quad + 1] * other[4 * quad + 1]
        third += one[4 * quad + 2] * other[4 * quad + 2]
        fourth += one[4 * quad + 3] * other[4 * quad + 3]
    for at in range(one.size // 4 * 4, one.size):
        first += one[at] * other[at]
    return first + second + third + fourth
