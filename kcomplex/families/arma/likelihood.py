"""The exact Gaussian likelihood of an ARMA process, and Fisher scoring on it.

A point holds the atanh of each reflection coefficient, the AR part first, and then the mean. The
noise's variance is always at its best for the point.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.arma.process import (
    Floats,
    Predictions,
    Process,
    predictions,
    run_filter,
    start_filter,
)
from kcomplex.runtime.jit import kernel, lean_kernel
from kcomplex.runtime.progress import advance

MAX_COORDINATE = 11.0  # Keeps a reflection 6e-10 from ±1, where a nudge still shows in a float.
_LEAST_NOISE_STEPS = 1 / 32  # Fits closer than this to the recorded values all count as exact,
_LEAST_NOISE_SHARE = 1e-8  # as do those within this share of the series' own spread.
_NUDGE = 1e-6
_MOST_NUDGED = 8192  # Values. Later ones take the derivatives of the settled filter.
_CHUNK_CELLS = 1 << 17
_FEW_LAGS = 8  # Longer autoregressions take their information from lagged products,
_WELL_CONDITIONED = 1e-7  # unless the noise's variance is so small that those would cancel.
_MOST_ROUNDS = 60


class StandardSeries(NamedTuple):
    """Values with mean 0 and variance 1: grid steps are `origin + spread * values`."""

    values: Floats
    origin: float
    spread: float
    held_out: slice = slice(0, 0)  # These are predicted from, but do not count.

    @property
    def counted(self) -> int:
        """How many values the likelihood covers."""
        return int(self.values.size - (self.held_out.stop - self.held_out.start))

    @property
    def least_variance(self) -> float:
        """Of the noise."""
        return max(_LEAST_NOISE_STEPS / self.spread, _LEAST_NOISE_SHARE) ** 2

    def noise(self, squares: float, log_variances: float) -> tuple[float, float]:
        """The best variance, and -ln of the likelihood there, from its two sums."""
        variance = max(squares / self.counted, self.least_variance)
        nats = self.counted * math.log(2 * math.pi * variance) + squares / variance + log_variances
        return variance, nats / 2


def standardised(steps: NDArray[np.int64]) -> StandardSeries:
    """The series of these grid steps. Adding an integer to them all changes no value."""
    values = (steps - steps[0]).astype(np.float64)
    mean, spread = float(values.mean()), float(values.std()) or 1.0
    return StandardSeries((values - mean) / spread, int(steps[0]) + mean, spread)


class Solution(NamedTuple):
    """A point, and how well it fits a series."""

    p: int
    point: Floats
    variance: float
    nats: float  # -ln of the density of the standardised values.
    information: Floats | None = None  # Fisher's, near the point; or a diagonal in its place.

    @property
    def order(self) -> tuple[int, int]:
        """(p, q)."""
        return self.p, self.point.size - 1 - self.p

    @property
    def process(self) -> Process:
        """The process of the standardised values."""
        return process_at(self.p, self.point)

    def bic_nats(self, count: int) -> float:
        """`nats` with BIC's penalty, for a series of `count` values."""
        return self.nats + self.point.size * math.log(count) / 2

    def cost(self, prior: bool) -> float:
        """What `fit_ml` lowers: `nats`, and the point's own cost if there is a prior."""
        return self.nats + (prior_nats(self.point) if prior else 0.0)


def process_at(p: int, point: Floats) -> Process:
    """The process that a point with `p` autoregressive lags stands for."""
    reflections = np.tanh(point)
    return Process(reflections[:p], reflections[p:-1], float(point[-1]))


def prior_nats(point: Floats) -> float:
    """-ln of the prior: uniform for each reflection, and N(0, 1) for the mean."""
    *coordinates, mean = point.tolist()
    lags = sum(math.log(2 * math.cosh(each) ** 2) for each in coordinates)
    return float(lags + (mean * mean + math.log(2 * math.pi)) / 2)


def prior_curvature(point: Floats) -> Floats:
    """The second derivatives of `prior_nats`."""
    curvature: Floats = 2 * np.cosh(np.minimum(np.abs(point), MAX_COORDINATE)) ** -2
    curvature[-1] = 1
    return curvature


class ScoringStep(NamedTuple):
    """A solution, with the predictions that its derivatives are made from."""

    solution: Solution
    predicted: Predictions


def evaluate(series: StandardSeries, p: int, point: Floats) -> ScoringStep:
    """Run the filter at a point."""
    predicted = predictions(process_at(p, point), series.values)
    held = series.held_out
    sums = _sums(series.values, predicted.means, predicted.variances, held.start, held.stop)
    return ScoringStep(Solution(p, point, *series.noise(*sums)), predicted)


def fit_ml(series: StandardSeries, start: ScoringStep, prior: bool, tolerance: float) -> Solution:
    """Levenberg and Marquardt's steps, until one promises to gain under `tolerance` nats."""
    here, damping = start, 0.1
    identity = np.eye(start.solution.point.size)
    for _ in range(_MOST_ROUNDS):
        p, point = here.solution[:2]
        downhill, information = score(series, here)
        curvature, cost = information, here.solution.cost(prior)
        if prior:
            downhill[:-1] -= 2 * np.tanh(point[:-1])
            downhill[-1] -= point[-1]
            curvature = curvature + prior_curvature(point) * identity
        curvature = curvature + 1e-13 * curvature * identity  # Rounding must not make it singular.
        gained = 0.0
        while gained <= 0 and damping < 1e30:
            step = np.linalg.solve(curvature + damping * identity, downhill)
            step /= max(1.0, np.abs(step).max())
            promised = step @ (downhill - curvature @ step / 2)
            if not promised > tolerance:
                break
            there = evaluate(series, p, np.clip(point + step, -MAX_COORDINATE, MAX_COORDINATE))
            gained = max(0.0, cost - there.solution.cost(prior))
            here = there if gained else here
            if gained > promised / 2:
                damping = max(damping / 4, 1e-3)
            elif gained < promised / 4:
                # Enough to halve the step, however steep the likelihood is along it.
                damping = 2 * damping + step @ curvature @ step / (step @ step)
        if gained <= tolerance:
            break
    return here.solution._replace(information=information)


def score(series: StandardSeries, trial: ScoringStep) -> tuple[Floats, Floats]:
    """The gradient of the log likelihood, and the Fisher information.

    Until the filter settles the derivatives are differences. After that they are lagged copies
    of two series, so a long series costs one pass instead of one for each parameter.
    """
    (p, point, variance, *_), (means, variances, settled, state) = trial
    values, size, held = series.values, point.size, series.held_out
    head = min(settled, _MOST_NUDGED)
    errors, nudged = values - means, np.tanh(point + _NUDGE * np.eye(size))
    nudged[:, -1] = point[-1]
    nudged[-1, -1] += _NUDGE
    shifts, widenings, chain = (
        np.empty((size, head)),
        np.empty((size, head)),
        np.zeros((size, size)),
    )
    _nudge(values[:head], p, nudged, means, variances, state.ar, state.ma, shifts, widenings, chain)
    shifts[:, held], widenings[:, held] = 0, 0
    standard = errors[:head] / np.sqrt(variances[:head])
    pull, gram = shifts @ standard, shifts @ shifts.T
    if head < values.size:
        chain[-1, -1] = (1 - state.ar.sum()) / (1 + state.ma.sum())
        hidden, q = state.hidden[state.ar.size :], size - 1 - p
        echoes = divided(errors, state.ma[:q]) if q else errors
        quick = not q and p > _FEW_LAGS and variance > _WELL_CONDITIONED
        for part in (slice(head, held.start), slice(max(head, held.stop), values.size)):
            if part.start < part.stop and quick:
                pull += chain @ _lag_products(hidden, errors[part], p, part)
                gram += chain @ _lag_gram(hidden, p, part) @ chain.T
                continue
            for start in range(part.start, part.stop, _CHUNK_CELLS // size):
                lagged = np.empty((size, min(_CHUNK_CELLS // size, part.stop - start)))
                _fill_lags(lagged, p, hidden, echoes, start)
                slopes = chain @ lagged
                pull += slopes @ errors[start : start + lagged.shape[1]]
                gram += slopes @ slopes.T
                advance(0)
    gradient = pull / variance + widenings @ (standard * standard / variance - 1) / 2
    return gradient, gram / variance + widenings @ widenings.T / 2


def _lag_products(hidden: Floats, other: Floats, p: int, part: slice) -> Floats:
    """The products of `other` with `part` of w at the lags 1 to p, and with ones."""
    products = [hidden[part.start - lag : part.stop - lag] @ other for lag in range(1, p + 1)]
    return np.array([*products, other.sum()])


def _lag_gram(hidden: Floats, p: int, part: slice) -> Floats:
    """The same rows' products with each other. Along a diagonal only the two ends change."""
    gram = np.zeros((p + 1, p + 1))
    gram[0] = _lag_products(hidden, hidden[part.start - 1 : part.stop - 1], p, part)
    entering, leaving = (
        np.append(hidden[at - p : at - 1][::-1], 1) for at in (part.start, part.stop)
    )
    changes = np.outer(entering, entering) - np.outer(leaving, leaving)
    for row in range(1, p):
        gram[row, row:p] = gram[row - 1, row - 1 : p - 1] + changes[row - 1, row - 1 : -1]
        gram[row, p] = gram[row - 1, p] + changes[row - 1, -1]
    gram[p, p] = part.stop - part.start
    return gram + np.triu(gram, 1).T


def information_at(series: StandardSeries, solution: Solution) -> Floats:
    """The whole matrix, which a solution has only if it comes from `fit_ml`."""
    if solution.information is not None and solution.information.ndim == 2:
        return solution.information
    return score(series, evaluate(series, solution.p, solution.point))[1]


def divided(values: Floats, coefficients: Floats) -> Floats:
    """`values` through the filter 1 / (1 + c1 B + c2 B² + ...), from rest."""
    passed = np.empty(values.size)
    _divide(values, coefficients, passed)
    return passed


@lean_kernel
def _divide(values: Floats, coefficients: Floats, passed: Floats) -> None:
    for at in range(values.size):
        total = values[at]
        for lag in range(min(at, coefficients.size), 0, -1):
            total -= coefficients[lag - 1] * passed[at - lag]
        passed[at] = total


@lean_kernel
def _sums(
    values: Floats, means: Floats, variances: Floats, held: int, resumed: int
) -> tuple[float, float]:
    """The sums of the squared standardised errors and of the log variances."""
    squares, logs, product = 0.0, 0.0, 1.0
    for at in range(values.size):
        if not held <= at < resumed:
            error = values[at] - means[at]
            squares += error * error / variances[at]
            product *= variances[at]
            if product > 1e100:  # One logarithm serves many values.
                logs, product = logs + math.log(product), 1.0
    return squares, logs + math.log(product)


@kernel
def _nudge(
    values: Floats,
    p: int,
    nudged: Floats,
    means: Floats,
    variances: Floats,
    ar: Floats,
    ma: Floats,
    shifts: Floats,
    widenings: Floats,
    chain: Floats,
) -> None:
    """Fill in, by coordinate, the derivatives of the standardised means, log variances, φ and θ."""
    size, hidden = len(nudged), np.zeros(ar.size + values.size)
    for row in range(size):
        state = start_filter(nudged[row, :p], nudged[row, p:-1], nudged[row, -1], hidden)
        run_filter(state, values, 0 * p, shifts[row], widenings[row])  # A literal compiles anew.
        for at in range(values.size):
            shifts[row, at] = (shifts[row, at] - means[at]) / (_NUDGE * math.sqrt(variances[at]))
            widenings[row, at] = (widenings[row, at] / variances[at] - 1) / _NUDGE
        for lag in range(size - 1):
            change = state.ar[lag] - ar[lag] if lag < p else state.ma[lag - p] - ma[lag - p]
            chain[row, lag] = change / _NUDGE


@lean_kernel
def _fill_lags(lagged: Floats, p: int, hidden: Floats, echoes: Floats, start: int) -> None:
    """The derivatives of the settled predictions by φ and θ, and a row of ones for the mean."""
    rows, count = lagged.shape
    for row in range(rows - 1):
        source, first = (hidden, start - 1 - row) if row < p else (echoes, start - 1 - row + p)
        for at in range(count):
            lagged[row, at] = source[first + at] if first + at >= 0 else 0.0
    for at in range(count):
        lagged[rows - 1, at] = 1.0
