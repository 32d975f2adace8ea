"""Fisher scoring with Levenberg and Marquardt's damping, and Laplace's approximation at its end."""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.kalman import step_work
from kcomplex.families.arma.likelihood import FitSample, likelihood, nudge, run_at, score, unsettled
from kcomplex.families.arma.process import Orders, Process
from kcomplex.runtime.jit import kernel, lean_kernel
from kcomplex.runtime.progress import advance

MAX_COORDINATE = 11.0  # Keeps a reflection 6e-10 from ±1, where a nudge still shows in a float.
_MOST_ROUNDS = 60
_CALL_WORK = 1 << 27  # Between chances to interrupt.


class Solution(NamedTuple):
    """A point, and how well it fits a sample."""

    orders: Orders
    point: Floats
    variance: float
    nats: float  # -ln of the likelihood,
    cost: float  # and of that times the prior's density, unnormalised.
    occam: float = math.nan  # -ln of the volume of the posterior's peak.
    root: Floats | None = None  # The lower Cholesky factor of the curvature there.

    @property
    def order(self) -> tuple[int, int]:
        """(p, q)."""
        return self.orders[:2]

    @property
    def process(self) -> Process:
        """The process that the point stands for."""
        constant = float(self.point[-1]) if self.orders.constant else 0.0
        return Process(self.orders, np.tanh(self.point[: self.orders.lags]), constant)

    def bic_nats(self, count: int) -> float:
        """`nats` with BIC's penalty, for a series of `count` values."""
        return self.nats + self.point.size * math.log(count) / 2


def evaluate(sample: FitSample, orders: Orders, prior: Floats, point: Floats) -> Solution:
    """The fit at one point, without its curvature."""
    root = np.zeros((point.size, point.size))
    return Solution(orders, point, *_fit(sample, orders, prior, point, 0.0, 0, root)[:3])


def fit_mode(
    sample: FitSample, orders: Orders, prior: Floats, start: Floats, tolerance: float
) -> Solution:
    """Step from `start` until a step promises to gain under `tolerance` nats.

    `prior` has a row for each coordinate: the two shapes of a beta law for (1 + reflection) / 2,
    and the precision of a Gaussian law. With zeros, the mode is the maximum of the likelihood.
    """
    point, root = np.array(start, np.float64), np.zeros((start.size, start.size))
    work = sample.values.size * step_work(orders, sample.setup) * (point.size + 1)
    rounds = min(max(_CALL_WORK // work, 2), _MOST_ROUNDS)
    for _ in range(_MOST_ROUNDS // rounds):
        variance, nats, cost, occam, done = _fit(
            sample, orders, prior, point, tolerance, rounds, root
        )
        advance(0)
        if done:
            break
    return Solution(orders, point, variance, nats, cost, occam, root)


@kernel
def _fit(
    sample: FitSample,
    orders: Orders,
    prior: Floats,
    point: Floats,
    tolerance: float,
    rounds: int,
    root: Floats,
) -> tuple[float, float, float, float, bool]:
    """Move `point`, and fill in `root`. Return a solution's numbers, and whether it is the mode."""
    size, damping, done = point.size, 0.1, False
    means, variances = np.empty(sample.values.size), np.empty(sample.values.size)
    for _ in range(_MOST_ROUNDS):  # A start too near the unit circle is drawn in.
        state = run_at(orders, point, sample.setup, sample.values, means, variances)
        variance, nats = likelihood(sample, state, means, variances)
        if nats < math.inf or not rounds:
            break
        for at in range(size):
            point[at] *= 0.8
    cost, step, there = nats + prior_nats(prior, point), np.zeros(size), np.zeros(size)
    occam = 0.0
    for _ in range(rounds if cost < math.inf else 0):
        head = sample.values[: unsettled(sample, orders, state)]
        nudged = nudge(orders, point, state, head, means, variances)
        curvature = score(sample, orders, point, state, means, variances, variance, nudged)
        downhill, gained = curvature[size], 0.0
        for at in range(size):
            above, below, precision = prior[at, 0], prior[at, 1], prior[at, 2]
            share = 1 / (1 + math.exp(-2 * point[at]))
            downhill[at] -= 2 * ((above + below) * share - above) + precision * point[at]
            curvature[at, at] += 4 * (above + below) * share * (1 - share) + precision
        while gained <= 0 and damping < 1e30:
            _cholesky(curvature, damping, root)
            _solve(root, downhill, step)
            longest, slope, bend, length = 1.0, 0.0, 0.0, 0.0
            for at in range(size):
                longest = max(longest, abs(step[at]))
            for at in range(size):
                there[at] = min(
                    max(point[at] + step[at] / longest, -MAX_COORDINATE), MAX_COORDINATE
                )
                slope, length = slope + step[at] * downhill[at], length + step[at] * step[at]
                for other in range(size):
                    bend += step[at] * curvature[at, other] * step[other]
            promised = (slope - bend / (2 * longest)) / longest
            if not promised > tolerance:
                break
            state = run_at(orders, there, sample.setup, sample.values, means, variances)
            new_variance, new_nats = likelihood(sample, state, means, variances)
            gained = max(0.0, cost - new_nats - prior_nats(prior, there))
            if gained > 0:
                variance, nats, cost = new_variance, new_nats, new_nats + prior_nats(prior, there)
                for at in range(size):
                    point[at] = there[at]
            if gained > promised / 2:
                damping = max(damping / 4, 1e-3)
            elif gained < promised / 4:
                # Enough to halve the step, however steep the likelihood is along it.
                damping = 2 * damping + bend / length
        occam = _cholesky(curvature, 0 * damping, root) - size * math.log(2 * math.pi) / 2
        done = gained <= tolerance
        if done:
            break
    return variance, nats, cost, occam, done or not cost < math.inf


@lean_kernel
def prior_nats(prior: Floats, point: Floats) -> float:
    """-ln of the prior's density, unnormalised."""
    nats = 0.0
    for at in range(point.size):
        above, below, twice = prior[at, 0], prior[at, 1], 2 * point[at]
        nats += (above + below) * math.log(1 + math.exp(twice)) - above * twice
        nats += prior[at, 2] * point[at] * point[at] / 2
    return nats


@lean_kernel
def _cholesky(matrix: Floats, damping: float, root: Floats) -> float:
    """Factor the matrix, with `damping` on its diagonal; return half the log determinant.

    Where rounding has left it indefinite, the diagonal is raised until it is not.
    """
    row, total, excess = 0, 0.0, 1e-13
    while row < len(root):
        rest = 0.0
        for column in range(row + 1):
            rest = matrix[row, column]
            for earlier in range(column):
                rest -= root[row, earlier] * root[column, earlier]
            if column < row:
                root[row, column] = rest / root[column, column]
        rest += excess * (abs(matrix[row, row]) + 1) + damping
        if rest > 0 or excess > 1e30:
            root[row, row] = math.sqrt(rest)
            row, total = row + 1, total + math.log(rest) / 2
        else:
            row, total, excess = 0, 0.0, 100 * excess
    return total


@lean_kernel
def _solve(root: Floats, right: Floats, found: Floats) -> None:
    for row in range(found.size):
        rest = right[row]
        for column in range(row):
            rest -= root[row, column] * found[column]
        found[row] = rest / root[row, row]
    for row in range(found.size - 1, -1, -1):
        rest = found[row]
        for column in range(row + 1, found.size):
            rest -= root[column, row] * found[column]
        found[row] = rest / root[row, row]
