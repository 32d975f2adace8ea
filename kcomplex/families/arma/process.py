"""A seasonal ARMA process: its orders, its polynomials and its autocovariances.

The process is φ(B) Φ(B^s) (u - constant) = θ(B) Θ(B^s) e. Each factor is given by its reflection
coefficients, since any of them inside (-1, 1) make it stationary and invertible. The kernels feed
the coder, and use IEEE arithmetic in a fixed order.
"""

from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.runtime.jit import kernel, lean_kernel

MAX_PERIOD = 512
_MOST_LAGS = 512  # Of an autoregression alone.
_MOST_MIXED_LAGS = 64  # Of either part, when there is a moving average.
_MOST_PAIRS = 1024  # Of orders, all of which a search may fit.
_MOST_REFLECTION = 1 - 1e-15


class Orders(NamedTuple):
    """How many parameters of each kind a process has, in the order in which they are listed."""

    p: int = 0
    q: int = 0
    seasonal_p: int = 0
    seasonal_q: int = 0
    constant: int = 1  # Whether there is a mean, which for differences is a drift.
    period: int = 1

    @property
    def lags(self) -> int:
        """The number of reflection coefficients."""
        return self.p + self.q + self.seasonal_p + self.seasonal_q

    @property
    def reach(self) -> int:
        """The longest lag."""
        period = self.period
        return max(self.p + period * self.seasonal_p, self.q + period * self.seasonal_q)

    def split(self, values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The entries that belong to φ, θ, Φ and Θ."""
        plain = self.p + self.q
        last = plain + self.seasonal_p
        return (
            values[: self.p],
            values[self.p : plain],
            values[plain:last],
            values[last : self.lags],
        )


class Process(NamedTuple):
    """A process of the differences that `FilterSetup.differences` takes."""

    orders: Orders
    reflections: Floats
    constant: float

    @property
    def coefficients(self) -> dict[str, Floats]:
        """With the usual signs: u[t] = φ1 u[t-1] + ... + e[t] + θ1 e[t-1] + ..."""
        ar, ma, seasonal_ar, seasonal_ma = map(coefficients_of, self.orders.split(self.reflections))
        return {"ar": ar, "ma": -ma, "seasonal_ar": seasonal_ar, "seasonal_ma": -seasonal_ma}


def check_order(p: int, q: int) -> None:
    """Refuse an order that would take too long to fit or to decode."""
    lags = max(p, q)
    if lags > (_MOST_MIXED_LAGS if q else _MOST_LAGS) or lags * q > _MOST_PAIRS:
        raise ValueError(
            f"ARMA({p:,}, {q:,}) has too many lags: p may be {_MOST_LAGS} with max_q=0, and"
            f" otherwise {_MOST_MIXED_LAGS}, with max(p, q) * q at most {_MOST_PAIRS:,}"
        )


def coefficients_of(reflections: Floats) -> Floats:
    """The coefficients of the autoregression that has these partial autocorrelations."""
    coefficients = np.zeros(reflections.size)
    multiply_out(np.array(reflections, np.float64), np.zeros(0), 1, coefficients)
    return coefficients


def reflections_of(coefficients: Floats) -> Floats:
    """The reverse of `coefficients_of`. Roots are first drawn in until the recursion is stable."""
    for shrinkage in (1, 0.99, 0.95, 0.85, 0.6):
        reflections = coefficients * shrinkage ** np.arange(1.0, coefficients.size + 1)
        if _step_down(reflections):
            return reflections
    return np.zeros(coefficients.size)


@kernel
def multiply_out(reflections: Floats, seasonal: Floats, period: int, coefficients: Floats) -> None:
    """Fill zeros in with the c of φ(B) Φ(B^s) = 1 - c1 B - c2 B² - ..."""
    plain, outer = np.zeros(reflections.size), np.zeros(seasonal.size)
    for order in range(reflections.size):
        raise_order(plain, order, reflections[order])
    for order in range(seasonal.size):
        raise_order(outer, order, seasonal[order])
    for lag in range(plain.size):
        coefficients[lag] = plain[lag]
    for season in range(outer.size):
        coefficients[(season + 1) * period - 1] += outer[season]
        for lag in range(plain.size):
            coefficients[(season + 1) * period + lag] -= outer[season] * plain[lag]


@kernel
def autocovariances(ar: Floats, ma: Floats, found: Floats) -> float:
    """Fill in those of lags 0 to `ar.size`, for unit noise. Both polynomials have that size.

    Return the variance of the autoregression alone, to which the rounding errors are in proportion.
    """
    size = ar.size
    reflections, rising, pure = np.zeros(size), np.zeros(size), np.zeros(2 * size + 1)
    p, variance = 0, 1.0
    for lag in range(size):
        reflections[lag], p = ar[lag], lag + 1 if ar[lag] else p
    _step_down(reflections[:p])
    for order in range(p):
        variance /= (1 - reflections[order]) * (1 + reflections[order])
    pure[0] = variance
    for lag in range(1, pure.size):
        if lag <= p:
            raise_order(rising, lag - 1, reflections[lag - 1])
        for back in range(min(lag, p)):
            pure[lag] += rising[back] * pure[lag - 1 - back]
    for first in range(size + 1):
        weight = ma[first - 1] if first else 1.0
        for second in range(size + 1 if weight else 0):
            product = weight * (ma[second - 1] if second else 1.0)
            for lag in range(size + 1 if product else 0):
                found[lag] += product * pure[abs(lag + first - second)]
    return variance


@lean_kernel
def raise_order(coefficients: Floats, order: int, reflection: float) -> None:
    """Levinson's step from `order` lags to one more."""
    for low in range((order + 1) // 2):
        high = order - 1 - low
        first, second = coefficients[low], coefficients[high]
        coefficients[low] = first - reflection * second
        coefficients[high] = second - reflection * first
    coefficients[order] = reflection


@lean_kernel
def _step_down(coefficients: Floats) -> bool:
    """Turn coefficients into reflections, and say whether they were stable."""
    stable = True
    for order in range(coefficients.size - 1, -1, -1):
        last = coefficients[order]
        if not abs(last) < _MOST_REFLECTION:
            stable, last = False, _MOST_REFLECTION
        raise_order(coefficients, order, -last)
        coefficients[order], growth = last, 1 / ((1 - last) * (1 + last))
        for lag in range(order):
            coefficients[lag] *= growth
    return stable
