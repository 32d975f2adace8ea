"""Fits of many orders (p, q) in one form, started from quick estimates and neighbouring orders."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.burg import HannanRissanen, autoregressions, long_order
from kcomplex.families.arma.likelihood import FitSample
from kcomplex.families.arma.process import Orders
from kcomplex.families.arma.scoring import Solution, evaluate, fit_mode, prior_nats
from kcomplex.families.arma.specification import prior_of
from kcomplex.families.arma.working import WorkingSeries
from kcomplex.runtime.progress import advance

Order = tuple[int, int]

TOLERANCE = 1e-3  # Nats. It grows for orders that are far behind, on which no choice can turn.
_REACH = 10.0  # Nats of BIC. An autoregression further behind keeps Burg's fit,
_CHEAP = 1 << 17  # unless values times parameters squared are fewer than this.
_NEGLIGIBLE = 0.1  # Nats. If scoring gains the leader less, the others keep Burg's fit too.
_SHORT = 1 << 13  # On a longer series only the most promising start is followed.
_REFITTED = 8  # Orders that are fitted to a series with gaps, after a search with them filled in.


def fit_orders(
    series: WorkingSeries,
    form: Orders,
    orders: Iterable[Order],
    guesses: dict[Order, Solution],
    flat: bool = False,
    burg: list[Solution] | None = None,
) -> dict[Order, Solution]:
    """The mode of each order, or if `flat` its maximum, with the other orders those of `form`.

    `guesses` are earlier fits of any of them, and `burg` what `autoregressions` gave, if known.
    """
    if form.seasonal_p or form.seasonal_q:
        return _fit_seasonal(series, form, orders, guesses, flat)
    search = OrderSearch(series.imputed, form, orders, series.differenced, flat)
    found = search.run({order: each.point for order, each in guesses.items()}, burg)
    if series.exact is series.imputed:
        return found
    found = {key: series.judged(each, series.imputed.counted, flat) for key, each in found.items()}
    for each in sorted(found.values(), key=lambda each: each.bic_nats(series.counted))[:_REFITTED]:
        refitted = series.fit(each.orders, each.point, TOLERANCE, flat)
        found[each.order] = refitted if refitted.cost < each.cost else each
    return found


def resized(point: Floats, orders: Orders, wanted: Orders) -> Floats:
    """The same process as a point of other orders: new lags are zero, and extra ones dropped."""
    coordinates, moved = point.tolist(), []
    for had, has in zip(orders[:5], wanted[:5], strict=True):
        moved += coordinates[: min(had, has)] + [0.0] * (has - had)
        coordinates = coordinates[had:]
    return np.array(moved, np.float64)


def _fit_seasonal(
    series: WorkingSeries,
    form: Orders,
    orders: Iterable[Order],
    guesses: dict[Order, Solution],
    flat: bool,
) -> dict[Order, Solution]:
    """Each order starts from its guess, or else from the best of those that it contains."""
    found = {} if flat else dict(guesses)
    for p, q in sorted(set(orders) - set(found), key=lambda order: (sum(order), order)):
        smaller = [found[each] for each in ((p - 1, q), (p, q - 1)) if each in found]
        near = [guesses[p, q]] if (p, q) in guesses else smaller or list(guesses.values())
        start, wanted = min(near, key=lambda each: each.cost, default=None), form._replace(p=p, q=q)
        point = resized(*(start[1::-1] if start else (np.zeros(1), Orders())), wanted)
        found[p, q] = series.fit(wanted, point, TOLERANCE if flat else 30 * TOLERANCE, flat)
    return found


class OrderSearch:
    """The best point found for each order, on a sample without gaps and with no seasonal lags.

    With every order (p, q), `orders` has the AR orders up to p. No order ends up fitting worse
    than one that it contains.
    """

    def __init__(
        self,
        sample: FitSample,
        form: Orders,
        orders: Iterable[Order],
        differenced: bool,
        flat: bool,
    ) -> None:
        self.sample, self._form, self._differenced, self._flat = sample, form, differenced, flat
        self.orders = sorted(orders, key=lambda order: (sum(order), order[1]))
        self.found: dict[Order, Solution] = {}
        self._least_bic, self._trusts_burg = math.inf, False

    def run(
        self, guesses: dict[Order, Floats], burg: list[Solution] | None = None
    ) -> dict[Order, Solution]:
        """Search upward, down and up again, from Burg's fits, regressions and `guesses`."""
        pure = [order for order in self.orders if not order[1]]
        mixed = [order for order in self.orders if order[1]]
        longest = max(pure[-1][0], long_order(self.sample.counted) if mixed else 0)
        if burg is None or len(burg) <= longest:
            prior = self._shape((longest, 0))[1]
            burg = autoregressions(self.sample, longest, self._form.constant, prior)
        for order in pure:
            self._keep(burg[order[0]])
        self._probe(min(self.found.values(), key=self._bic))
        for order in pure:
            if self._deserves_scoring(order):
                starts = [guesses[order]] if order in guesses else []
                self._improve(order, [self.found[order].point, *starts, *self._from_below(order)])
            advance(0.2 / len(pure))
        most = [max(lags) for lags in zip(*mixed, strict=True)]
        regression = (
            HannanRissanen(self.sample, burg[-1], *most) if mixed and not self._flat else None
        )
        for order in mixed:
            starts = [guesses[order]] if order in guesses else []
            starts += [regression.guess(*order)] if regression else []
            self._improve(order, starts + self._from_below(order), followed=2)
            advance(0.6 / len(mixed))
        if regression:
            regression = HannanRissanen(self.sample, min(self.found.values(), key=self._bic), *most)
        for order in reversed(self.orders):
            starts = self._from_above(order) if order[1] or self._may_lead(order) else []
            starts += [regression.guess(*order)] if regression and order[1] else []
            self._improve(order, starts, only_better=True)
        for order in self.orders:
            self._repair(order)
        return self.found

    def _shape(self, order: Order) -> tuple[Orders, Floats]:
        orders = Orders(*order, 0, 0, *self._form[4:])
        return orders, prior_of(orders, self._differenced, self._flat).shapes

    def _bic(self, solution: Solution) -> float:
        return solution.bic_nats(self.sample.counted)

    def _keep(self, solution: Solution) -> None:
        known = self.found.get(solution.order)
        if known is None or solution.cost <= known.cost + 1e-9:
            self.found[solution.order] = solution
            self._least_bic = min(self._least_bic, self._bic(solution))

    def _is_near(self, order: Order) -> bool:
        return order in self.found and self._bic(self.found[order]) < self._least_bic + _REACH

    def _probe(self, leader: Solution) -> None:
        """On a long series, with no root near the unit circle, Burg's fits are all but exact."""
        if self.sample.counted > _SHORT:
            self._improve(leader.order, [leader.point])
            self._trusts_burg = leader.cost - self.found[leader.order].cost < _NEGLIGIBLE

    def _deserves_scoring(self, order: Order) -> bool:
        cheap = self.sample.counted * (order[0] + 1) ** 2 < _CHEAP
        return cheap or (self._is_near(order) and not self._trusts_burg)

    def _may_lead(self, order: Order) -> bool:
        near = self._is_near((order[0] + 1, 0)) or self._is_near((order[0], 1))
        return near and not self._trusts_burg

    def _improve(
        self, order: Order, starts: list[Floats], followed: int = 1, only_better: bool = False
    ) -> None:
        if not starts:
            return
        shape = self._shape(order)
        trials = [evaluate(self.sample, *shape, start) for start in starts]
        trials.sort(key=lambda each: each.cost)
        for trial in trials[: followed if self.sample.counted <= _SHORT else 1]:
            if only_better and not trial.cost < self.found[order].cost - TOLERANCE:
                return
            tolerance = self._tolerance(trial)
            self._keep(solution := fit_mode(self.sample, *shape, trial.point, tolerance))
            while (finer := self._tolerance(solution)) < tolerance / 8:  # It has caught up.
                tolerance = finer
                self._keep(solution := fit_mode(self.sample, *shape, solution.point, tolerance))

    def _tolerance(self, solution: Solution) -> float:
        known = self.found.get(solution.order, solution)
        behind = min(self._bic(known), self._bic(solution)) - self._least_bic
        return TOLERANCE * (1 + max(behind, 0.0) * min(self.sample.counted / _SHORT, 1.0))

    def _near(self, order: Order, change: int) -> Iterator[tuple[Solution, Floats]]:
        """The fits with one lag more or fewer, and their points in this order."""
        p, q = order
        for other in ((p + change, q), (p, q + change)):
            if (solution := self.found.get(other)) is not None:
                yield solution, resized(solution.point, solution.orders, self._shape(order)[0])

    def _from_below(self, order: Order) -> list[Floats]:
        nested = sorted(self._near(order, -1), key=lambda each: each[0].cost)
        known = self.found.get(order)
        return [point for each, point in nested[:1] if known is None or each.nats < known.nats]

    def _from_above(self, order: Order) -> list[Floats]:
        return [point for _, point in self._near(order, 1)]

    def _repair(self, order: Order) -> None:
        for smaller, point in list(self._near(order, -1)):
            known = self.found[order]
            if smaller.nats < known.nats - TOLERANCE:
                if order[1] or self._deserves_scoring(order):
                    self._improve(order, [point])
                else:
                    zero = prior_nats(self._shape(order)[1], point)
                    nested = smaller._replace(orders=known.orders, point=point, root=None)
                    self._keep(nested._replace(cost=smaller.nats + zero, occam=known.occam))
