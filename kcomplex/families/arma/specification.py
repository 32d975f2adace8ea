"""What a candidate is before it is fitted, and the mixture's priors on that and on its parameters.

The constants were tuned for forecasts' errors on four fifths of the M3 and Tourism competitions'
series. `benchmarks/forecasts.py` measures the rest.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.arma.process import Orders
from kcomplex.model.priors import count_bits
from kcomplex.model.transforms import Transform

DIFFERENCE_WEIGHTS = (64, 64, 1)
SEASON_WEIGHTS = {  # By seasonal differences, AR lags and MA lags.
    (0, 1, 0): 2,
    (0, 0, 1): 1,
    (0, 1, 1): 8,
    (1, 0, 0): 1,
    (1, 1, 0): 1,
    (1, 0, 1): 12,
    (1, 1, 1): 1,
}
_SEASON_BITS = 2.0  # For no period, one of a calendar's two, or one that is then stated.
_DRIFT_WEIGHTS = (1, 2)
_TREND_WEIGHTS = (256, 640, 1)  # Of the transforms, under a trend: growth seldom stays exponential.
_LAG_BITS = 2.0  # Differences seldom need AR lags, so each of the first two costs so much more.
_LAG_CREDIT_BITS = math.log2(1 / 5 + 2 / 15 / 4 + 2 / 3 / 16)  # That keeps the prior's sum at 1.
_DRIFT_SPREAD = 0.5  # Of its Gaussian prior, in units of the differences' root mean square.
# The shapes of the beta law of (1 + reflection) / 2, which is otherwise uniform. Levels, trends and
# seasons mostly change slowly, which puts these reflections near 1.
_SEASONAL_SHAPES = (2.0, 0.6)
_MA_SHAPES = (1.5, 0.6)  # For the first MA lag of differences.


class Specification(NamedTuple):
    """A transform, differences and orders."""

    transform: Transform = Transform()
    differences: int = 0
    seasonal_differences: int = 0
    orders: Orders = Orders()

    @property
    def season(self) -> tuple[int, int, int]:
        """The seasonal differences, AR lags and MA lags."""
        return self.seasonal_differences, self.orders.seasonal_p, self.orders.seasonal_q

    @property
    def integration(self) -> int:
        """Differences of both kinds. With none there is a mean, and with one there may be drift."""
        return self.differences + self.seasonal_differences

    @property
    def used_up(self) -> int:
        """How many first values have no difference."""
        return self.differences + self.seasonal_differences * self.orders.period

    @property
    def has_drift(self) -> bool:
        """Whether the differences have a mean."""
        return bool(self.integration and self.orders.constant)

    @property
    def name(self) -> str:
        """The process in the usual notation, without its transform."""
        p, q, seasonal_p, seasonal_q, _, period = self.orders
        name = f"ARIMA({p}, {self.differences}, {q})"
        if any(self.season):
            name += f"({seasonal_p}, {self.seasonal_differences}, {seasonal_q})[{period}]"
        elif not self.differences:
            name = f"ARMA({p}, {q})" if p and q else f"AR({p})" if p else f"MA({q})"
        plain = {"MA(0)": "a constant", "ARIMA(0, 1, 0)": "a random walk"}
        return plain.get(name, name) + " with drift" * self.has_drift

    @property
    def form(self) -> "Specification":
        """The same without p and q."""
        return self.with_order(0, 0)

    def with_order(self, p: int, q: int) -> "Specification":
        """The same form with these lags."""
        return Specification(*self[:3], Orders(p, q, *self.orders[2:]))

    def having(self, **orders: int) -> "Specification":
        """The same but for these orders. The period is 1 if nothing is left that uses it."""
        changed = self.orders._replace(**orders)
        if not (self.seasonal_differences or changed.seasonal_p or changed.seasonal_q):
            changed = changed._replace(period=1)
        return Specification(self.transform, self.differences, self.seasonal_differences, changed)

    @property
    @functools.lru_cache(4096)  # noqa: B019
    def choice_bits(self) -> float:
        """The length of naming it, but for its period and whether it has one."""
        (p, q, *_), transform = self.orders, self.transform
        bits = count_bits(p) + count_bits(q) + transform.choice_bits + _SEASON_BITS
        bits += _bits(DIFFERENCE_WEIGHTS, self.differences)
        if any(self.season):
            bits += math.log2(sum(SEASON_WEIGHTS.values()) / SEASON_WEIGHTS[self.season])
        if self.integration:
            bits += _LAG_BITS * min(p, 2) + _LAG_CREDIT_BITS
        if self.integration == 1:
            bits += _bits(_DRIFT_WEIGHTS, self.orders.constant)
        # An AR root near 1 carries a slope on, as drift and a second difference do.
        if self.has_drift or self.differences + min(p, 1) - self.seasonal_differences > 1:
            bits += _bits(_TREND_WEIGHTS, transform.power) - Transform(transform.power).choice_bits
        return bits


def _bits(weights: tuple[int, ...], index: int) -> float:
    return math.log2(sum(weights) / weights[index])


class Prior(NamedTuple):
    """The prior on a point, as `fit_mode` takes it, and the nats that normalise it."""

    shapes: Floats
    nats: float


@functools.lru_cache(1024)
def prior_of(orders: Orders, differenced: bool, flat: bool = False) -> Prior:
    """Beta laws for the reflections, and a Gaussian one for the constant; or else none at all."""
    laws = [(1.0, 1.0)] * (orders.p + orders.q)
    if differenced and orders.q:
        laws[orders.p] = _MA_SHAPES
    laws += [_SEASONAL_SHAPES] * (orders.seasonal_p + orders.seasonal_q)
    nats = sum(math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b) - math.log(2) for a, b in laws)
    rows = [(a, b, 0.0) for a, b in laws]
    if orders.constant:
        spread = _DRIFT_SPREAD if differenced else 1.0
        rows.append((0.0, 0.0, spread**-2))
        nats += math.log(2 * math.pi * spread**2) / 2
    return Prior(np.array(rows, np.float64).reshape(-1, 3) * (not flat), nats)
