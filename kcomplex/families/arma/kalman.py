"""The exact one-step predictions of a seasonal ARIMA process, by a Kalman filter that skips gaps.

Without gaps the gains do not depend on the data, and the Chandrasekhar recursions give them in time
linear in the longest lag; Levinson's recursion does so for an autoregression, however near its
roots are to the unit circle. The state is then known exactly. A gap adds one unknown, its
innovation, so the state's covariance is kept as a square root with a row for each gap, until the
row fades. The filter feeds the coder, and uses IEEE arithmetic in a fixed order.

The first values, which the differences use up, are taken as a random walk from zero.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.process import (
    Orders,
    Process,
    autocovariances,
    multiply_out,
    raise_order,
)
from kcomplex.runtime.jit import inlined, kernel, lean_kernel
from kcomplex.runtime.progress import chunks

MAX_GAP_WORK = 1 << 19  # Entries of the covariance's root, all of which each value may revise.
_FADED = 1e-11  # Of the noise's variance: a smaller uncertainty is dropped.
_CHUNK_WORK = 1 << 26

# Registers. SETTLED is the index from which the gains are constant, ROWS the number of rows of the
# root in use, and CONDITION the factor by which the gains' rounding errors are magnified.
_CONSTANT, _VARIANCE, _ROWS, SETTLED, CONDITION = range(5)


class FilterSetup(NamedTuple):
    """What a filter needs to know of a series besides its process."""

    differences: Floats  # The c of Δ^d Δ_s^D = 1 - c1 B - c2 B² - ...
    start_variance: float = 1.0  # Of a step among the first values, over the noise's.
    gaps: int = 0  # No fewer than there are before `end`.
    end: int = 1 << 62  # Later gaps are taken to equal their predictions.


class Filter(NamedTuple):
    """The state of a prediction under way."""

    setup: FilterSetup
    registers: Floats
    ar: Floats  # By index, a value's weights in the next ones. The last row holds from then on.
    ma: Floats
    variances: Floats  # Of an autoregression's first predictions.
    gain: Floats  # The next values' covariances with the innovation,
    generator: Floats  # and the root of the change in the state's covariance.
    # Row 0 holds what the past adds to each of the next differences, and then to each of the next
    # values. Each other row holds how that depends on an unknown of unit variance.
    states: Floats
    scratch: Floats


class Predictions(NamedTuple):
    """Each value's distribution, given those before it."""

    means: Floats
    variances: Floats  # Over that of the noise.


def differencing(differences: int, seasonal_differences: int, period: int) -> Floats:
    """What `FilterSetup.differences` holds."""
    polynomial = np.ones(1)
    for lag in [1] * differences + [period] * seasonal_differences:
        polynomial = np.append(polynomial, np.zeros(lag)) - np.append(np.zeros(lag), polynomial)
    return -polynomial[1:]


def step_work(orders: Orders, setup: FilterSetup) -> int:
    """About how many entries the filter revises for each value."""
    width = orders.reach + setup.differences.size + 2
    return width * (1 + min(setup.gaps, 2 * width)) + 8


def chunk_size(orders: Orders, setup: FilterSetup) -> int:
    """How many values a kernel may take at a time."""
    return max(1, _CHUNK_WORK // step_work(orders, setup))


def predictions(
    process: Process, setup: FilterSetup, values: Floats, gate: float = np.inf
) -> Predictions:
    """Predict every value. NaN is a gap, and so is a value that misses by more than `gate`."""
    state, found = start_filter(*process, setup), np.empty((2, values.size))
    for part in chunks(values.size, chunk_size(process.orders, setup)):
        run_filter(state, values[: part.stop], part.start, gate, found[0], found[1])
    return Predictions(*found)


@kernel
def start_filter(
    orders: Orders, reflections: Floats, constant: float, setup: FilterSetup
) -> Filter:
    """The filter before the first value."""
    p, q, seasonal_p, seasonal_q, _, period = orders
    size, last = max(p + period * seasonal_p, q + period * seasonal_q), p + q + seasonal_p
    rising = p if last + seasonal_q == p else 0
    width = size + setup.differences.size + 2
    registers, ar, ma = np.zeros(5), np.zeros((rising + 1, size)), np.zeros(size)
    variances, gain, generator = np.zeros(rising), np.zeros(size), np.zeros(size + 1)
    states, scratch = np.zeros((1 + min(setup.gaps, 2 * width), width)), np.zeros(width)
    registers[_CONSTANT], registers[_VARIANCE], registers[CONDITION] = constant, 1.0, 1.0
    registers[SETTLED] = setup.differences.size + rising
    if last + seasonal_q == p:
        variance = 1.0
        for order in range(p):
            back = p - 1 - order
            variance = min(variance / ((1 - reflections[back]) * (1 + reflections[back])), 1e100)
            variances[back] = variance
            raise_order(ar[p], order, reflections[order])
            for lag in range(order + 1):
                ar[order - lag, lag] = ar[p, lag]
        for at in range(p):
            for lag in range(p - at, p):
                ar[at, lag] = ar[p, lag]
    else:
        multiply_out(reflections[:p], reflections[p + q : last], period, ar[0])
        multiply_out(reflections[p : p + q], reflections[last : last + seasonal_q], period, ma)
        for lag in range(size):
            ma[lag] = -ma[lag]
        registers[CONDITION] = autocovariances(ar[0], ma, scratch)
        registers[_VARIANCE], registers[SETTLED] = max(scratch[0], 1.0), math.inf
        for lag in range(size):
            gain[lag] = scratch[lag + 1]
            for back in range(lag):
                gain[lag] -= ar[0, back] * scratch[lag - back]
            generator[lag] = gain[lag]
    return Filter(setup, registers, ar, ma, variances, gain, generator, states, scratch)


@inlined
def predict(state: Filter, at: int) -> tuple[float, float, float]:
    """The mean of the value at this index, its variance, and the part that is not due to gaps."""
    states, split, step = state.states, state.ma.size + 1, at - state.setup.differences.size
    mean, fresh = states[0, 0] + states[0, split], state.registers[_VARIANCE]
    if step < 0:
        fresh = state.setup.start_variance
    else:
        mean += state.registers[_CONSTANT]
        if step < state.variances.size:
            fresh = state.variances[step]
    variance = fresh
    for row in range(1, 1 + int(state.registers[_ROWS])):
        exposure = states[row, 0] + states[row, split]
        variance += exposure * exposure
    return mean, variance, fresh


@lean_kernel
def run_filter(
    state: Filter, values: Floats, start: int, gate: float, means: Floats, variances: Floats
) -> None:
    """Predict and absorb `values[start:]`."""
    setup, registers, ar, ma, _, gain, generator, states, _ = state
    size, first, split = ma.size, setup.differences.size, ma.size + 1
    for at in range(start, values.size):
        mean, variance, fresh = predict(state, at)
        means[at], variances[at] = mean, variance
        error, rows = values[at] - mean, int(registers[_ROWS])
        seen = error * error <= gate * gate * variance
        if seen and rows:
            _revise(states[: rows + 1], split, state.scratch, error, variance, fresh)
        elif not seen and at < setup.end and len(states) > 1:
            rows = _add_row(states, rows)
        weights, settled = ar[max(0, min(at - first, len(ar) - 1))], at >= registers[SETTLED]
        inverse = 1 / fresh
        for row in range(rows + 1):
            ahead, sums = states[row], states[row, split:]
            known = sums[0] + (registers[_CONSTANT] if at >= first and not row else 0.0)
            if seen:
                value = 0.0 if row else values[at]
                innovation = value - known - ahead[0]
            else:
                innovation = math.sqrt(fresh) if row and row == rows and at < setup.end else 0.0
                value = known + ahead[0] + innovation
            centred = value - known
            for lag in range(first):
                weight = setup.differences[lag] if at + lag + 1 >= first else (0.0 if lag else 1.0)
                sums[lag] = sums[lag + 1] + weight * value
            if at < first:
                continue
            if settled or len(ar) > 1:
                for lag in range(size):
                    ahead[lag] = ahead[lag + 1] + weights[lag] * centred + ma[lag] * innovation
            else:
                expected, standard = ahead[0], innovation * inverse
                for lag in range(size):
                    ahead[lag] = ahead[lag + 1] + weights[lag] * expected + gain[lag] * standard
        if at >= first and not settled and len(ar) == 1:
            leading = generator[0]
            reflection = leading * inverse
            for lag in range(size):
                moved = generator[lag + 1] + weights[lag] * leading
                generator[lag] = moved - reflection * gain[lag]
                gain[lag] -= reflection * moved
            registers[_VARIANCE] = fresh - reflection * leading
            if not registers[_VARIANCE] > 1 or (at % 8 == 7 and _energy(generator) < _FADED):
                registers[SETTLED], registers[_VARIANCE] = at + 1, 1.0
        while rows and at % 8 == 7 and _energy(states[rows]) < _FADED:
            rows -= 1
        registers[_ROWS] = rows


@lean_kernel
def _revise(
    states: Floats, split: int, covariances: Floats, error: float, variance: float, fresh: float
) -> None:
    """Potter's square-root update: the plain one cancels ruinously near a unit root."""
    for place in range(covariances.size):
        covariances[place] = 0.0
    for row in range(1, len(states)):
        exposure = states[row, 0] + states[row, split]
        for place in range(covariances.size):
            covariances[place] += exposure * states[row, place]
    shrink = -1 / (variance + math.sqrt(variance * fresh))
    for row in range(len(states)):
        share = shrink * (states[row, 0] + states[row, split]) if row else error / variance
        for place in range(covariances.size):
            states[row, place] += share * covariances[place]


@lean_kernel
def _add_row(states: Floats, rows: int) -> int:
    """Append a row of zeros. If there is no room, Givens's rotations first empty half the rows."""
    width = states.shape[1]
    if rows == len(states) - 1:
        rows, kept = min(width, rows - 1), rows
        for pivot in range(rows):
            for row in range(pivot + 2, kept + 1):
                upper, lower = states[pivot + 1], states[row]
                length = math.sqrt(upper[pivot] * upper[pivot] + lower[pivot] * lower[pivot])
                cosine, sine = upper[pivot] / length, lower[pivot] / length
                for place in range(width if length > 1e-100 else 0):
                    above, below = upper[place], lower[place]
                    upper[place] = cosine * above + sine * below
                    lower[place] = cosine * below - sine * above
    for place in range(width):
        states[rows + 1, place] = 0.0
    return rows + 1


@lean_kernel
def _energy(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value * value
    return total
