"""The search for the specifications that carry the mixture's weight.

It is Madigan and Raftery's "Occam's window": some usual models are fitted, and then the neighbours
of any that comes near the best. Probes spare a long, plain series all that it does not need.
"""

import heapq
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.arma.burg import autoregressions, long_order
from kcomplex.families.arma.kalman import MAX_GAP_WORK, FilterSetup, step_work
from kcomplex.families.arma.process import Orders
from kcomplex.families.arma.scoring import Solution
from kcomplex.families.arma.search import Order, fit_orders, resized
from kcomplex.families.arma.seasons import likely_periods, longer_periods
from kcomplex.families.arma.specification import Specification, prior_of
from kcomplex.families.arma.working import ObservedSteps, WorkingSeries
from kcomplex.model.transforms import Transform, transforms_of_y

_WINDOW_BITS = 5.0  # A specification this near the best has its neighbours fitted.
_RIVAL_BITS = 8.0  # A stationary form this near the best has all its orders fitted.
_MOST_FITS, _LEAST_FITS = 150, 24  # Of neighbours. Between the two, work decides.
_WORK = 1 << 23
_TOLERANCE = 0.03  # Nats.
_SMALL_LAGS = 3  # Of either part, in a specification that has neighbours.
_SEASONAL_LAGS = 2  # Of either part, in the table of a seasonal form unless more are asked for.
_LEAST_DIFFERENCES = 4
_UNIT_ROOT = 100.0  # The squared t statistic past which a unit root is not worth trying.

# Usual models: differences, seasonal differences, and the reflections of φ, θ, Φ and Θ to start at.
_Seed = tuple[int, int, list[float], list[float], list[float], list[float]]
_TRENDS: list[_Seed] = [
    (0, 0, [0.9], [0.5], [], []),  # A level that fades.
    (1, 0, [], [], [], []),  # A random walk,
    (
        1,
        0,
        [],
        [0.4],
        [],
        [],
    ),  # with noise: exponential smoothing, and with drift the theta method.
    (1, 0, [0.85], [0.6], [], []),  # A damped trend.
    (2, 0, [], [0.7], [], []),  # A smooth trend,
    (2, 0, [], [0.9, -0.3], [], []),  # and Holt's.
]
_SEASONS: list[_Seed] = [
    (1, 1, [], [0.5], [], [0.6]),  # The airline model.
    (0, 0, [0.5], [], [0.9], [0.6]),
    (0, 1, [0.5], [], [], [0.6]),
    (0, 1, [0.9], [0.5], [], [0.6]),
    (1, 0, [], [0.5], [0.9], [0.6]),
]


class Space(NamedTuple):
    """The specifications that a search may try."""

    orders: list[Order]
    every_order: bool = False  # Whether a seasonal form gets them all too.
    period: int | None = None  # None to try those of the calendar, and any that the data suggests.
    calendar: tuple[int, ...] = ()
    differences: tuple[int, ...] = (0, 1, 2)
    transforms: bool = True


class ArmaMixture:
    """Fitted specifications, with the length of the kept steps' code under each."""

    def __init__(self, observed: ObservedSteps, space: Space) -> None:
        self.observed, self.space, self._orders = observed, space, set(space.orders)
        self.found: dict[Specification, Solution] = {}
        self.bits: dict[Specification, float] = {}
        self.best = Specification()
        self.periods: dict[int, float] = {}  # Those that are tried, and the bits of naming each.
        self._transforms = [
            Transform(),
            *(transforms_of_y(observed.kept) if space.transforms else ()),
        ]
        self._waiting: list[tuple[float, int, Specification]] = []
        self._burg: dict[Specification, list[Solution]] = {}
        self._widened: set[Specification] = set()
        self._fits = self._work = 0
        self._search()

    def orders_of(self, form: Specification) -> list[Order]:
        """The orders that a table of this form lists."""
        most = most_lags(self.observed.kept.size - form.used_up) - sum(form.season[1:])
        few = any(form.season[1:]) and not self.space.every_order
        return [
            (p, q)
            for p, q in self.space.orders
            if p + q <= most
            and (not few or max(p, q) <= _SEASONAL_LAGS or form.with_order(p, q) in self.found)
        ]

    def _search(self) -> None:
        plain = Specification(differences=self.space.differences[0])
        plain = plain.having(constant=int(plain.differences < 2))
        pilot = self._add_autoregressions(plain)
        seeds = list(self._seeds(plain, pilot))
        for transform in dict.fromkeys(self._best_transforms()):
            for seed, start in seeds:
                self._try(seed._replace(transform=transform), start)
        if seeds or self.observed.kept.size < self.observed.length:  # Gaps mislead Burg.
            self._try_longer_period()
            self._explore()
            if self.best.orders.p > _SMALL_LAGS:  # Long autoregressions suit it.
                for differences in set(self.space.differences) - {2}:
                    if (form := Specification(self.best.transform, differences)) not in self._burg:
                        self._add_autoregressions(form)
        stationary = min(
            (each for each in self.bits if each.form[1:] == plain[1:]), key=self.bits.__getitem__
        )
        if self.bits[stationary] < self.bits[self.best] + _RIVAL_BITS and self._is_long:
            self._widen(stationary.form)
        while self.best.form not in self._widened:
            self._widen(self.best.form)
            self._try_transforms()

    @property
    def _is_long(self) -> bool:
        return self.observed.length > 100

    def _best_transforms(self) -> Iterator[Transform]:
        """The transform that suits the best so far; then the same again, once seeds are in."""
        for _ in range(2):
            self._try_transforms()
            yield self.best.transform

    def _try_transforms(self) -> None:
        best = self.best
        for transform in self._transforms:
            self._try(best._replace(transform=transform), self.found[best].point)

    def _try_longer_period(self) -> None:
        best = self.best
        if self.space.period is None and best.orders.period > 1:
            longer = longer_periods(self.observed.working(best).imputed, self.found[best])
            self.periods = longer | self.periods
            for seed, start in (_planted(seed, period) for period in longer for seed in _SEASONS):
                self._try(seed._replace(transform=best.transform), start)

    def _add_autoregressions(self, form: Specification) -> Solution:
        """Burg's fits of this form. The one that BIC prefers joins the mixture."""
        series, constant = self.observed.working(form), form.orders.constant
        most = max(p for p, q in self.orders_of(form) if not q)
        longest = max(most, long_order(series.imputed.counted))
        prior = prior_of(Orders(longest, 0, 0, 0, constant), series.differenced).shapes
        burg = self._burg[form] = autoregressions(series.imputed, longest, constant, prior)
        allowed, pilot = (
            min(each, key=lambda fit: fit.bic_nats(series.counted))
            for each in (burg[: most + 1], burg)
        )
        if series.exact is not series.imputed:
            allowed = series.fit(allowed.orders, allowed.point, _TOLERANCE)
        self._keep(form._replace(orders=allowed.orders), allowed)
        return pilot

    def _seeds(
        self, plain: Specification, pilot: Solution
    ) -> Iterator[tuple[Specification, Floats]]:
        """The usual models that the probes leave in, each with a point to start from."""
        sample, period = self.observed.working(plain).imputed, self.space.period
        if period is None:
            self.periods = likely_periods(sample, pilot, self.space.calendar)
        elif period > 1:
            self.periods = {period: 0.0}
        # Dickey and Fuller's statistic, about: the variance over the spectrum at frequency zero.
        gain = float(np.prod(1 - pilot.process.reflections))
        wanders = sample.counted * gain * gain / pilot.variance < _UNIT_ROOT
        seeds = [(seed, 1) for seed in _TRENDS if wanders or self.periods]
        for seed, period in seeds + [(seed, each) for each in self.periods for seed in _SEASONS]:
            yield _planted(seed, period)

    def _explore(self) -> None:
        while self._waiting and self._fits < _MOST_FITS:
            bits, _, specification = heapq.heappop(self._waiting)
            spent = self._work > _WORK and self._fits >= _LEAST_FITS
            if spent or bits > self.bits[self.best] + _WINDOW_BITS:
                return
            point, orders = self.found[specification].point, specification.orders
            for neighbour in self._neighbours(specification):
                if neighbour not in self.found:
                    self._fits += self._try(neighbour, resized(point, orders, neighbour.orders))

    def _neighbours(self, here: Specification) -> Iterator[Specification]:
        p, q, seasonal_p, seasonal_q, constant, period = here.orders
        for transform in self._transforms:
            yield here._replace(transform=transform)
        if max(p, q) > _SMALL_LAGS:
            return
        if here.integration == 1:
            yield here.having(constant=1 - constant)
        for order in ((p - 1, q), (p, q - 1), (p + 1, q), (p, q + 1)):
            if max(order) <= _SMALL_LAGS:
                yield here.with_order(*order)
        for each in self.periods if period == 1 else [period]:
            yield here.having(seasonal_p=1 - seasonal_p, period=each)
            yield here.having(seasonal_q=1 - seasonal_q, period=each)

    def _try(self, specification: Specification, start: Floats) -> bool:
        """Fit it, if it is new and allowed."""
        if specification in self.found or not self.allows(specification, self.observed):
            return False
        series, orders = self.observed.working(specification), specification.orders
        self._work += series.fit_work(orders)
        self._keep(specification, series.fit(orders, start, _TOLERANCE))
        return True

    def allows(self, specification: Specification, observed: ObservedSteps) -> bool:
        """Whether it lies in the space, and these observations can support it."""
        _, differences, _, orders = specification
        count, used_up = observed.kept.size, specification.used_up
        setup = FilterSetup(np.empty(used_up), 1.0, observed.length - count)
        return (
            orders.lags <= most_lags(count - used_up)
            and orders[:2] in self._orders
            and (not orders.seasonal_q or (0, 1) in self._orders)
            and (not orders.seasonal_p or (1, 0) in self._orders)
            and differences in self.space.differences
            and (not used_up or count - used_up >= _LEAST_DIFFERENCES)
            and orders.period < count
            and (not setup.gaps or step_work(orders, setup) <= MAX_GAP_WORK)
        )

    def _widen(self, form: Specification) -> None:
        """Fit all the orders of a form."""
        self._widened.add(form)
        guesses = {key.orders[:2]: each for key, each in self.found.items() if key.form == form}
        series, orders = self.observed.working(form), self.orders_of(form)
        found = fit_orders(series, form.orders, orders, guesses, burg=self._burg.get(form))
        for (p, q), solution in found.items():
            self._keep(form.with_order(p, q), solution)

    def _keep(self, specification: Specification, solution: Solution) -> None:
        known = self.found.get(specification)
        if known is not None and known.cost < solution.cost:
            return
        series, orders = self.observed.working(specification), specification.orders
        bits = mixture_bits(series, specification, solution) + self.periods.get(orders.period, 0.0)
        self.found[specification], self.bits[specification] = solution._replace(orders=orders), bits
        if specification == self.best:
            self.best = min(self.bits, key=self.bits.__getitem__)
        elif bits < self.bits.get(self.best, math.inf):
            self.best = specification
        heapq.heappush(self._waiting, (bits, len(self.found), specification))


def mixture_bits(series: WorkingSeries, specification: Specification, mode: Solution) -> float:
    """The length of a specification and of the series under it, by Laplace's approximation."""
    nats = mode.cost + mode.occam + prior_of(specification.orders, series.differenced).nats
    nats += series.nats + math.log(series.counted / math.pi) / 2  # The peak's width in ln σ.
    return nats / LN2 + specification.choice_bits


def most_lags(count: int) -> int:
    """The most lags that `count` values support. With many more, any series fits exactly."""
    return max(0, (count - 2) // 2)


def _planted(seed: _Seed, period: int) -> tuple[Specification, Floats]:
    differences, seasonal, *parts = seed
    constant = int(differences + seasonal < 2)
    p, q, seasonal_p, seasonal_q = map(len, parts)
    orders = Orders(p, q, seasonal_p, seasonal_q, constant, period)
    start = np.arctanh([each for part in parts for each in part] + [0.0] * constant)
    return Specification(Transform(), differences, seasonal, orders), start
