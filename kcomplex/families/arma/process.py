"""A stationary ARMA process, and its exact one-step predictions by a Kalman filter.

The series is x = mean + θ(B) w, where w is the autoregression φ(B) w = e. Given the q values of w
that precede the series, x determines all the others. So the filter carries an estimate of the last
values of w and a square root of its covariance, which has rank q and fades. It feeds the coder,
and uses IEEE arithmetic in a fixed order.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, kernel, lean_kernel
from kcomplex.runtime.progress import chunks

Floats = NDArray[np.float64]

_MOST_LAGS = 512  # Of an autoregression alone.
_MOST_MIXED_LAGS = 64  # Of either part, when there is a moving average.
_MOST_COVARIANCE = 1024  # Entries of `Filter.cov_root`, all of which each value may revise.
_CERTAIN = 1e-9  # Of the noise's variance: a smaller variance of the state is dropped.
_CHUNK_WORK = 1 << 26

# Registers. STEADY is the index from which the filter is a plain recursion.
_MEAN, _VARIANCE, _STEADY = range(3)


class Process(NamedTuple):
    """Any reflection coefficients inside (-1, 1) make a stationary, invertible process."""

    ar_reflections: Floats  # The partial autocorrelations of w.
    ma_reflections: Floats
    mean: float

    @property
    def order(self) -> tuple[int, int]:
        """(p, q)."""
        return self.ar_reflections.size, self.ma_reflections.size

    @property
    def ar(self) -> Floats:
        """The φ of x[t] = φ1 x[t-1] + ... + e[t] + θ1 e[t-1] + ..., about the mean."""
        return coefficients_of(self.ar_reflections)

    @property
    def ma(self) -> Floats:
        """The θ."""
        return -coefficients_of(self.ma_reflections)


class Filter(NamedTuple):
    """The state of a prediction under way. Arrays by lag have max(p, q) entries."""

    registers: Floats
    reflections: Floats
    ar: Floats  # Of the highest order that the values so far allow.
    ma: Floats
    hidden: Floats  # w, from max(p, q) places before the series.
    cov_root: Floats  # By lag, how the error of w depends on q independent unit variables,
    exposure: Floats  # and how the next prediction's does.


class Predictions(NamedTuple):
    """Each value's distribution, given those before it."""

    means: Floats
    variances: Floats  # Over that of the noise. They are 1 from `settled` on.
    settled: int
    state: Filter


def predictions(process: Process, values: Floats) -> Predictions:
    """Predict every value. A NaN is taken to equal its prediction, which makes a forecast."""
    state = start_filter(*process, np.empty(max(process.order) + values.size))
    means, variances = np.empty(values.size), np.empty(values.size)
    for part in chunks(values.size, chunk_size(process)):
        run_filter(state, values[: part.stop], part.start, means, variances)
    return Predictions(means, variances, int(min(state.registers[_STEADY], values.size)), state)


def check_order(p: int, q: int) -> None:
    """Refuse an order that would take too long to fit or to decode."""
    lags = max(p, q)
    if lags > (_MOST_MIXED_LAGS if q else _MOST_LAGS) or lags * q > _MOST_COVARIANCE:
        raise ValueError(
            f"ARMA({p:,}, {q:,}) has too many lags: p may be {_MOST_LAGS} with max_q=0, and"
            f" otherwise {_MOST_MIXED_LAGS}, with max(p, q) * q at most {_MOST_COVARIANCE:,}"
        )


def chunk_size(process: Process) -> int:
    """How many values a kernel may take at a time."""
    p, q = process.order
    return _CHUNK_WORK // ((max(p, q) + 8) * (3 * q + 1))


def reflections_of(coefficients: Floats) -> Floats:
    """The reverse of `coefficients_of`. Roots are first drawn in until the recursion is stable."""
    for shrinkage in (1, 0.99, 0.95, 0.85, 0.6):
        rest = [each * shrinkage**lag for lag, each in enumerate(coefficients.tolist(), 1)]
        found = []
        while rest and abs(last := rest[-1]) < 1:
            found.append(rest.pop())
            rest = [(a + last * b) / (1 - last**2) for a, b in zip(rest, rest[::-1], strict=True)]
        if not rest:
            return np.array(found[::-1], np.float64)
    return np.zeros(coefficients.size)


@kernel
def coefficients_of(reflections: Floats) -> Floats:
    """The coefficients of the autoregression that has these partial autocorrelations."""
    coefficients = np.zeros(reflections.size)
    for order in range(reflections.size):
        _raise_order(coefficients, order, reflections[order])
    return coefficients


@kernel
def start_filter(
    ar_reflections: Floats, ma_reflections: Floats, mean: float, hidden: Floats
) -> Filter:
    """The filter before the first value. `hidden` has room for max(p, q) more than the values."""
    p, q = ar_reflections.size, ma_reflections.size
    lags = max(p, q)
    registers, ar, ma = np.zeros(3), np.zeros(lags), np.zeros(lags)
    cov_root, exposure = np.zeros(lags * q), np.zeros(q)
    state = Filter(registers, ar_reflections, ar, ma, hidden, cov_root, exposure)
    registers[_MEAN], registers[_STEADY] = mean, hidden.size - lags
    for lag in range(lags):
        hidden[lag] = 0.0
    for order in range(q):
        _raise_order(ma, order, ma_reflections[order])
    for lag in range(q):
        ma[lag] = -ma[lag]
    _pass(state, -1)
    for place in range(q):
        _shift_cov_root(cov_root, q, ar, 1.0)
        cov_root[place] = math.sqrt(registers[_VARIANCE])
        _pass(state, place)
    return state


@lean_kernel
def run_filter(state: Filter, values: Floats, start: int, means: Floats, variances: Floats) -> None:
    """Predict and absorb `values[start:]`."""
    for at in range(start, values.size):
        mean, variance = predict(state, at)
        means[at], variances[at] = mean, variance
        absorb(state, at, mean if math.isnan(values[at]) else values[at], mean, variance)


@inlined
def predict(state: Filter, at: int) -> tuple[float, float]:
    """The mean of the value at this index, and its variance over the noise's."""
    registers, _, ar, ma, hidden, cov_root, exposure = state
    lags, q, mean = ar.size, exposure.size, 0.0
    for back in range(lags):  # The oldest first, so that the sum need not wait for the newest.
        lag = lags - 1 - back
        mean += (ar[lag] + ma[lag]) * hidden[at + back]
    variance = registers[_VARIANCE]
    if at < registers[_STEADY]:
        for source in range(q):
            total = 0.0
            for lag in range(lags):
                total += (ar[lag] + ma[lag]) * cov_root[lag * q + source]
            exposure[source] = total
            variance += total * total
    return registers[_MEAN] + mean, variance


@inlined
def absorb(state: Filter, at: int, value: float, mean: float, variance: float) -> None:
    """Take in the value for which `predict` has just given this mean and variance."""
    registers, _, _, ma, hidden, _, exposure = state
    if at < registers[_STEADY]:
        _revise(state, at, value - mean, variance)
    now, q, newest = at + ma.size, exposure.size, value - registers[_MEAN]
    for back in range(q):
        newest -= ma[q - 1 - back] * hidden[now - q + back]
    hidden[now] = newest


@lean_kernel
def _revise(state: Filter, at: int, error: float, variance: float) -> None:
    """Potter's square-root update: the plain one cancels ruinously near a unit root."""
    registers, reflections, _, ma, hidden, cov_root, exposure = state
    lags, q, left = ma.size, exposure.size, 0.0
    gain, shrink = error / variance, 1 / (variance + math.sqrt(variance * registers[_VARIANCE]))
    for lag in range(lags if q else 0):
        covariance = 0.0
        for source in range(q):
            covariance += cov_root[lag * q + source] * exposure[source]
        hidden[at + lags - 1 - lag] += covariance * gain
        for source in range(q):
            cov_root[lag * q + source] -= shrink * covariance * exposure[source]
            left += cov_root[lag * q + source] * cov_root[lag * q + source]
    _shift_cov_root(cov_root, q, ma, -1.0)
    if at + q < reflections.size:
        _pass(state, at + q)
    elif left < _CERTAIN:
        registers[_STEADY] = at + 1


@lean_kernel
def _shift_cov_root(cov_root: Floats, q: int, weights: Floats, sign: float) -> None:
    """Make room for a new w, whose error is the weighted sum of the errors before it."""
    for source in range(q):
        total = 0.0
        for lag in range(weights.size - 1, -1, -1):
            total += weights[lag] * cov_root[lag * q + source]
            cov_root[lag * q + source] = cov_root[max(lag - 1, 0) * q + source]
        cov_root[source] = sign * total


@lean_kernel
def _pass(state: Filter, place: int) -> None:
    """Move past w[place]: the next w has one more lag to go on, until it has all p."""
    reflections, variance = state.reflections, 1.0
    if 0 <= place < reflections.size:
        _raise_order(state.ar, place, reflections[place])
    for later in range(place + 1, reflections.size):
        variance /= (1 - reflections[later]) * (1 + reflections[later])
    state.registers[_VARIANCE] = min(variance, 1e100)


@lean_kernel
def _raise_order(coefficients: Floats, order: int, reflection: float) -> None:
    """Levinson's step from `order` lags to one more."""
    for low in range((order + 1) // 2):
        high = order - 1 - low
        first, second = coefficients[low], coefficients[high]
        coefficients[low] = first - reflection * second
        coefficients[high] = second - reflection * first
    coefficients[order] = reflection
