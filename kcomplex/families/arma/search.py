"""Fits of many orders to one series, started from Burg's estimates and neighbouring orders."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from kcomplex.families.arma.likelihood import (
    MAX_COORDINATE,
    ScoringStep,
    Solution,
    StandardSeries,
    evaluate,
    fit_ml,
)
from kcomplex.families.arma.process import Floats, reflections_of
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import advance

Order = tuple[int, int]

TOLERANCE = 1e-3  # Nats. It grows for orders that are far behind, on which no choice can turn.
_REACH = 10.0  # Nats of BIC. An autoregression further behind keeps Burg's fit,
_CHEAP = 1 << 17  # unless values times parameters squared are fewer than this.
_NEGLIGIBLE = 0.1  # Nats. If `fit_ml` gains the leader less, the others keep Burg's fit too.
_SHORT = 1 << 13  # On a longer series only the most promising start is followed.
_REGRESSED = 1 << 16  # Values that a first guess is made from.
_MOST_REFLECTION = math.tanh(MAX_COORDINATE)


def long_order(count: int) -> int:
    """The lags of an autoregression that can stand in for any process, given `count` values."""
    return min(count // 4, round(10 * math.log10(count)))


def autoregressions(series: StandardSeries, most: int) -> list[Solution]:
    """Burg's fit of each order up to `most`, with its exact likelihood, in one pass an order."""
    forward, backward, count = series.values.copy(), series.values.copy(), series.counted
    coordinates: list[float] = []
    curvatures: list[float] = []  # A diagonal that has the determinant of the information.
    head_squares, log_variances, gain = 0.0, 0.0, 1.0
    found: list[Solution] = []
    for order in range(most + 1):
        if order:
            first, forward, backward = float(forward[0]), forward[1:], backward[:-1]
            energy = float(forward @ forward + backward @ backward)
            settled = found[-1].variance <= series.least_variance
            k = 2 * float(forward @ backward) / energy if energy and not settled else 0.0
            k = min(max(k, -_MOST_REFLECTION), _MOST_REFLECTION)
            _reflect(forward, backward, k)
            head_squares = (head_squares + first * first) * (1 - k * k)
            log_variances -= order * math.log1p(-k * k)
            coordinates.append(math.atanh(k))
            curvatures.append(count * (1 - k) * (1 + k if order % 2 else 1 - k))
            gain *= 1 - k
        variance, nats = series.noise(head_squares + float(forward @ forward), log_variances)
        information = np.array([*curvatures, count * gain * gain / variance])
        found.append(Solution(order, np.array([*coordinates, 0.0]), variance, nats, information))
        advance(0)
    return found


@lean_kernel
def _reflect(forward: Floats, backward: Floats, k: float) -> None:
    for at in range(forward.size):
        forward[at], backward[at] = forward[at] - k * backward[at], backward[at] - k * forward[at]


class OrderSearch:
    """The best point found for each order, with the prior or by likelihood alone.

    With every order (p, q), `orders` has the AR orders up to p. No order ends up fitting worse
    than one that it contains.
    """

    def __init__(self, series: StandardSeries, orders: Iterable[Order], prior: bool) -> None:
        self.series, self.prior = series, prior
        self.orders = sorted(orders, key=lambda order: (sum(order), order[1]))
        self.found: dict[Order, Solution] = {}
        self._least_bic, self._trusts_burg = math.inf, False

    def run(self, guesses: dict[Order, Solution] | None = None) -> dict[Order, Solution]:
        """Search upward, down and up again, from Burg's fits and regressions or from `guesses`."""
        pure = [order for order in self.orders if not order[1]]
        mixed = [order for order in self.orders if order[1]]
        longest = max(pure[-1][0], long_order(self.series.counted) if mixed else 0)
        burg = autoregressions(self.series, longest)
        for order in pure:
            self._keep(guesses[order] if guesses else burg[order[0]])
        self._probe(min(self.found.values(), key=self._bic))
        for order in pure:
            if self._deserves_fit_ml(order):
                self._improve(order, [self.found[order].point, *self._from_below(order)])
            advance(0.2 / len(pure))
        regression = None if guesses or not mixed else HannanRissanen(self.series, burg[-1], mixed)
        for order in mixed:
            starts = [guesses[order].point] if guesses else []
            starts += [regression.guess(order)] if regression else []
            self._improve(order, starts + self._from_below(order), followed=2)
            advance(0.6 / len(mixed))
        if regression:
            regression = HannanRissanen(self.series, min(self.found.values(), key=self._bic), mixed)
        for order in reversed(self.orders):
            starts = self._from_above(order) if order[1] or self._may_lead(order) else []
            starts += [regression.guess(order)] if regression and order[1] else []
            self._improve(order, starts, only_better=True)
        for order in self.orders:
            self._repair(order)
        return self.found

    def _bic(self, solution: Solution) -> float:
        return solution.bic_nats(self.series.counted)

    def _keep(self, solution: Solution) -> None:
        known = self.found.get(solution.order)
        if known is None or solution.cost(self.prior) <= known.cost(self.prior):
            self.found[solution.order] = solution
            self._least_bic = min(self._least_bic, self._bic(solution))

    def _is_near(self, order: Order) -> bool:
        return order in self.found and self._bic(self.found[order]) < self._least_bic + _REACH

    def _probe(self, leader: Solution) -> None:
        """On a long series, with no root near the unit circle, Burg's fits are all but exact."""
        if self.series.counted > _SHORT:
            self._improve(leader.order, [leader.point])
            gain = leader.cost(self.prior) - self.found[leader.order].cost(self.prior)
            self._trusts_burg = gain < _NEGLIGIBLE

    def _deserves_fit_ml(self, order: Order) -> bool:
        cheap = self.series.counted * (order[0] + 1) ** 2 < _CHEAP
        return cheap or (self._is_near(order) and not self._trusts_burg)

    def _may_lead(self, order: Order) -> bool:
        near = self._is_near((order[0] + 1, 0)) or self._is_near((order[0], 1))
        return near and not self._trusts_burg

    def _improve(
        self, order: Order, starts: list[Floats], followed: int = 1, only_better: bool = False
    ) -> None:
        def cost(trial: ScoringStep) -> float:
            return trial.solution.cost(self.prior)

        trials = sorted((evaluate(self.series, order[0], start) for start in starts), key=cost)
        for trial in trials[: followed if self.series.counted <= _SHORT else 1]:
            if only_better and not cost(trial) < self.found[order].cost(self.prior) - TOLERANCE:
                return
            tolerance = self._tolerance(trial.solution)
            self._keep(solution := fit_ml(self.series, trial, self.prior, tolerance))
            while (finer := self._tolerance(solution)) < tolerance / 8:  # It has caught up.
                resumed, tolerance = evaluate(self.series, order[0], solution.point), finer
                self._keep(solution := fit_ml(self.series, resumed, self.prior, tolerance))

    def _tolerance(self, solution: Solution) -> float:
        known = self.found.get(solution.order, solution)
        behind = min(self._bic(known), self._bic(solution)) - self._least_bic
        return TOLERANCE * (1 + max(behind, 0.0) * min(self.series.counted / _SHORT, 1.0))

    def _below(self, order: Order) -> Iterator[tuple[Solution, Floats]]:
        """The fits with one lag fewer, and the same processes as points of this order."""
        p, q = order
        for smaller, place in (((p - 1, q), p - 1), ((p, q - 1), p + q - 1)):
            if (solution := self.found.get(smaller)) is not None:
                point = solution.point
                yield solution, np.concatenate([point[:place], [0.0], point[place:]])

    def _from_below(self, order: Order) -> list[Floats]:
        nested = sorted(self._below(order), key=lambda each: each[0].cost(self.prior))
        known = self.found.get(order)
        return [point for each, point in nested[:1] if known is None or each.nats < known.nats]

    def _from_above(self, order: Order) -> list[Floats]:
        p, q = order
        larger = (((p + 1, q), p), ((p, q + 1), p + q))
        return [np.delete(self.found[each].point, at) for each, at in larger if each in self.found]

    def _repair(self, order: Order) -> None:
        for smaller, point in list(self._below(order)):
            known = self.found[order]
            if smaller.nats < known.nats - TOLERANCE:
                if order[1] or self._deserves_fit_ml(order):
                    self._improve(order, [point])
                else:
                    self._keep(known._replace(point=point, variance=smaller[2], nats=smaller.nats))


class HannanRissanen:
    """Hannan and Rissanen's guesses: least squares on past values and on a fit's past errors."""

    def __init__(self, series: StandardSeries, fit: Solution, orders: list[Order]) -> None:
        self._most_p, most_q = map(max, zip(*orders, strict=True))
        start = max(0, series.values.size - _REGRESSED) // 2
        values = series.values[start : start + _REGRESSED]
        _, predicted = evaluate(series._replace(values=values), fit.p, fit.point)
        errors = (values - predicted.means) / np.sqrt(predicted.variances)
        skipped = max(self._most_p, most_q)
        rows = [values[skipped - lag : values.size - lag] for lag in range(self._most_p + 1)]
        rows += [errors[skipped - lag : values.size - lag] for lag in range(1, most_q + 1)]
        lagged = np.array(rows)
        self._gram = lagged @ lagged.T
        self._gram += np.diag(1e-12 * self._gram.diagonal() + 1e-30)

    def guess(self, order: Order) -> Floats:
        """A point to start from."""
        p, q = order
        used = np.array([*range(1, p + 1), *range(self._most_p + 1, self._most_p + 1 + q)])
        weights = np.linalg.solve(self._gram[used[:, None], used], self._gram[used, 0])
        reflections = [*reflections_of(weights[:p]), *reflections_of(-weights[p:]), 0.0]
        return np.asarray(np.arctanh(np.clip(reflections, -_MOST_REFLECTION, _MOST_REFLECTION)))
