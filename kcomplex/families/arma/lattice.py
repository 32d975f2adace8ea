"""A process as it is coded: its parameters on a lattice, and the search for the best point."""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients, step_index_near
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS
from kcomplex.families.arma.process import MAX_PERIOD, Orders, Process, check_order
from kcomplex.families.arma.scoring import Solution
from kcomplex.families.arma.specification import DIFFERENCE_WEIGHTS, SEASON_WEIGHTS, Specification
from kcomplex.families.arma.working import WorkingSeries

_MOST_FINENESS = 46  # On a finer lattice the last reflection would round to 1.
_SEASON_ODDS = 3
_ZERO = Quantised(np.zeros(1, np.int64))


class QuantisedProcess(NamedTuple):
    """A process on the transform's scale.

    A reflection is 2u / (1 + u²), where u is a tick over `_ticks_in_one`. That crowds the lattice
    toward ±1, as the Fisher information asks.
    """

    differences: int = 0
    seasonal_differences: int = 0
    orders: Orders = Orders()
    ticks: tuple[int, ...] = ()
    fineness: int = 0
    level: Quantised = _ZERO  # The mean; or with differences, about the first value.
    drift: Quantised = _ZERO

    @property
    def process(self) -> Process:
        """The process about `origin`: the same floats on every machine."""
        u = np.array(self.ticks, np.float64) / _ticks_in_one(self.fineness)
        return Process(self.orders, 2 * u / (1 + u * u), float(self.drift.values[0]))

    @property
    def origin(self) -> float:
        """The level's value."""
        return float(self.level.values[0])

    @property
    def start_scale(self) -> float:
        """Of the walk of the first values. The level's step states it."""
        return self.level.step


def code_process(
    coder: Coder, count: int, scale: float, process: QuantisedProcess | None = None
) -> QuantisedProcess:
    """Code the process of `count` values whose noise has this scale."""
    differences, seasonal, orders, ticks, fineness, level, drift = process or QuantisedProcess()
    differences, season = coder.choice(differences, DIFFERENCE_WEIGHTS), (seasonal, *orders[2:4])
    period, seasons = 1, list(SEASON_WEIGHTS)
    if coder.flag(any(season), _SEASON_ODDS):
        index = seasons.index(season) if any(season) else 0
        season = seasons[coder.choice(index, tuple(SEASON_WEIGHTS.values()))]
        period = 2 + coder.natural(orders.period - 2)
    integration, p, q = differences + season[0], coder.natural(orders.p), coder.natural(orders.q)
    constant = coder.flag(bool(orders.constant)) if integration == 1 else not integration
    orders = Orders(p, q, season[1], season[2], int(constant), period)
    require(p + q < count and period <= MAX_PERIOD, "an ARMA model has too many lags")
    check_order(p, q)
    if orders.lags:
        usual = max(0, count.bit_length() - 5)  # There the step at 0 is about √(12 / count).
        fineness = usual + coder.integer(fineness - usual)
        require(0 <= fineness <= _MOST_FINENESS, "an ARMA model's lattice is out of range")
    last = _ticks_in_one(fineness) - 1
    ticks = tuple(
        coder.uniform(tick + last, 2 * last + 1) - last for tick in ticks or [0] * orders.lags
    )
    fine = 4 * scale / math.sqrt(count)
    level = code_coefficients(coder, 1, scale if integration else fine, level)
    drift = code_coefficients(coder, 1, fine, drift) if constant and integration else _ZERO
    return QuantisedProcess(differences, season[0], orders, ticks, fineness, level, drift)


def on_lattice(
    series: WorkingSeries, specification: Specification, solution: Solution, patience: int
) -> QuantisedProcess:
    """The lattice point of the shortest code.

    The Fisher information suggests a fineness. The search goes on from there, each way, until
    `patience` lattices in a row are no better.
    """
    orders, point, lower = specification.orders, solution.point, series.root_at(solution)
    curvature = lower @ lower.T
    curvature += np.diag(1 + 1e-9 * curvature.diagonal())
    level, drift = _quantised(series.origin, series.start_scale), _ZERO
    if orders.constant:
        constant = series.spread * float(point[-1])
        step = series.spread * math.sqrt(12 / curvature[-1, -1])
        if series.differenced:
            drift = _quantised(constant, step)
        else:
            level = _quantised(series.origin + constant, step)
    bare = QuantisedProcess(*specification[1:], level=level, drift=drift)
    if not (lags := orders.lags):
        return bare
    # The root's diagonal is what each rounding costs once the earlier coordinates make up for it.
    root = np.asarray(np.linalg.cholesky(curvature).T, float)

    def rounded(fineness: int) -> tuple[float, QuantisedProcess]:
        ticks, moved = _round(point[:lags], root, _ticks_in_one(fineness))
        nats = series.evaluate(orders, np.append(moved, point[lags:])).nats if patience else 0.0
        nats += lags * math.log(2 * _ticks_in_one(fineness) - 1)
        return nats, bare._replace(ticks=ticks, fineness=fineness)

    slopes = root.diagonal()[:lags] * (1 + np.cosh(point[:lags]))  # The slope of atanh k by u.
    suggested = round(math.log2(float(np.square(slopes).mean()) / 12)) - 2
    first = min(max(suggested, 0), _MOST_FINENESS)
    best = rounded(first)
    for way in (range(first - 1, -1, -1), range(first + 1, _MOST_FINENESS + 1)):
        misses = 0
        for fineness in way:
            if misses == patience:
                break
            tried = rounded(fineness)
            best, misses = (tried, 0) if tried[0] < best[0] else (best, misses + 1)
    return best[1]


def _ticks_in_one(fineness: int) -> int:
    """2, 3, 4, 6, 8, 12, ..."""
    return (2 + fineness % 2) << fineness // 2


def _quantised(value: float, step: float) -> Quantised:
    unit = Quantised(_ZERO.multiples, step_index_near(max(step, 4 * abs(value) / MAX_STEPS)))
    return unit._replace(multiples=np.array([round(value / unit.step)]))


def _round(coordinates: Floats, root: Floats, one: int) -> tuple[tuple[int, ...], Floats]:
    """Babai's nearest plane on the uneven lattice: the ticks, and their coordinates."""
    ticks, errors = [], np.zeros(len(root))
    for at in reversed(range(coordinates.size)):
        wanted = coordinates[at] - root[at] @ errors / root[at, at]
        ticks.append(min(max(round(math.tanh(wanted / 2) * one), 1 - one), one - 1))
        errors[at] = 2 * math.atanh(ticks[-1] / one) - coordinates[at]
    return tuple(reversed(ticks)), coordinates + errors[: coordinates.size]
