"""Polynomials, in Legendre's basis: orthonormal on the data's range, not on its points.

A fit that swings between the points thus has large coefficients, and pays for them.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import Chebyshev, Legendre

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape, Terms, code_order
from kcomplex.runtime.jit import inlined, lean_kernel

DEFAULT_DEGREE = 60
_MOST_POWERS = 10  # Past this degree, the powers of x cancel too much for a formula.
_BANDS = (1, 2, 3, 4, 6, 9, 14, 22, 35, 60, 110)  # The highest degree of each.
_SLIGHT_SHARE = 2e-3
_TRUSTED_DEGREE = 4
_DECAY_POWERS = (0.0, 1.5, 3.0, 6.0)  # Coefficients of rough curves fall as a power of the degree,
_DECAY_RATIOS = (0.7, 0.2)  # and those of analytic ones geometrically.


@dataclass(frozen=True)
class Polynomial(Shape):
    """All polynomials up to a degree."""

    family = "polynomial"
    order: int

    def prefix(self, order: int) -> Self:
        return type(self)(order)

    def columns(self, axis: Axis) -> Floats:
        t = 2 * axis.places - 1
        rows = np.empty((self.size, t.size))
        _fill_legendre(t, rows)
        return rows

    def write(self, coder: Coder) -> None:
        code_order(coder, self.order)

    def profiles(self) -> Floats:
        degrees = np.arange(1.0, self.size)
        powers = [degrees**-power for power in _DECAY_POWERS]
        return np.array(powers + [ratio ** (degrees - 1) for ratio in _DECAY_RATIOS])

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        # Clenshaw's recurrence, on polynomials in the frame's variable.
        slope = 1 / np.float64(frame.high / 2 - frame.low / 2 or 1)
        offset = -1 - frame.low * slope
        later, last = np.zeros(self.size), np.zeros(self.size)
        for degree in range(self.order, -1, -1):
            sums = (offset * last + slope * np.append(0, last[:-1])) / _coupling(degree + 1)
            sums -= later * (_coupling(degree + 1) / _coupling(degree + 2))
            sums[0] += coefficients[degree]
            later, last = last, sums
        largest = np.float64(max(abs(frame.low), abs(frame.high))) ** np.arange(self.size)
        decimals = np.ceil(np.log10(largest / frame.tolerance))  # Infinite outside a formula.
        return [
            (power_of(frame.letter, power), round(factor, int(kept)) if abs(kept) < 999 else factor)
            for power, (factor, kept) in enumerate(zip(last.tolist(), decimals, strict=True))
        ]

    def describe(self, frame: FormulaVariable) -> str:
        return "straight line" if self.order == 1 else f"polynomial of degree {self.order}"

    def spelled(self, frame: FormulaVariable, coefficients: Floats, guide: Floats) -> Terms:
        if self.order <= _MOST_POWERS:
            return self.terms(frame, coefficients)
        factors = np.asarray(self._series(coefficients).convert(kind=Chebyshev).coef, np.float64)
        factors = np.pad(factors, (0, self.size - factors.size))
        return [(f"T{k}(u)" if k else "1", factor) for k, factor in enumerate(factors)]

    def expression(self, frame: FormulaVariable, coefficients: Floats) -> str | None:
        """A high degree as a product over its roots, in which nothing cancels."""
        if self.order <= _MOST_POWERS or not coefficients[1:].any():
            return None
        series = self._series(np.trim_zeros(coefficients, "b"))
        middle, half = frame.shown(frame.low + frame.span / 2), frame.shown(frame.span / 2)
        scaled, factors = (
            f"({frame.less(-middle, frame.letter)})/{half}" if middle else f"{frame.letter}/{half}",
            [],
        )
        for root in series.roots().astype(complex).tolist():
            moved = f"({frame.less(-frame.shown(root.real), scaled)})"
            if root.imag >= 0:
                factors.append(
                    f"({moved}**2 + {frame.shown(root.imag**2)})" if root.imag else moved
                )
        degree = series.degree()
        lead = series.coef[-1] * (math.comb(2 * degree, degree) / 2**degree)
        return "*".join([str(frame.shown(lead)), *factors])

    @staticmethod
    def _series(coefficients: Floats) -> Legendre:
        return Legendre(coefficients * np.sqrt(2 * np.arange(coefficients.size) + 1))

    def lost_digits(self, frame: FormulaVariable) -> float:
        if self.order > _MOST_POWERS:
            return math.log10(self.order**2 * frame.furthest)
        growth = 2.5 if frame.centre else 7  # Of the sum of a Legendre polynomial's factors.
        return max(self.order - 1, 0) * math.log10(growth) + self.order * math.log10(frame.furthest)

    def reach(self) -> float:
        # Markov's inequality: over 1 / d² beyond its range, a polynomial grows by a small factor.
        # A high degree is more likely to stand in for some other curve, and is trusted less.
        return math.inf if self.order <= 1 else min(1, _TRUSTED_DEGREE / self.order) / self.order**2


def power_of(base: str, power: int) -> str:
    """A power as a term of a formula."""
    return "1" if power == 0 else base if power == 1 else f"{base}**{power}"


@inlined
def _coupling(degree: int) -> float:
    """b_j in t p_j = b_(j+1) p_(j+1) + b_j p_(j-1)."""
    return degree / math.sqrt(4 * degree * degree - 1)


@lean_kernel
def _fill_legendre(t: Floats, rows: Floats) -> None:
    for at in range(t.size):
        rows[0, at] = 1.0
    for degree in range(1, len(rows)):
        row, last, before = rows[degree], rows[degree - 1], rows[max(degree - 2, 0)]
        back, scale = _coupling(degree - 1) if degree > 1 else 0.0, 1 / _coupling(degree)
        for at in range(t.size):
            row[at] = (t[at] * last[at] - back * before[at]) * scale


@dataclass(frozen=True)
class Polynomials(CurveFamily):
    """The polynomials of each degree up to `max_degree`."""

    name = "polynomial"
    max_degree: int = DEFAULT_DEGREE

    def constant(self, axis: Axis) -> Shape:
        return Polynomial(0)

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        degree = min(self.max_degree, sample.most_columns - 1)
        return [NestedFits(Polynomial(degree), sample, range(1, degree + 1))] if degree else []

    def posteriors(self, shares: dict[NestedFits, Floats]) -> list[tuple[float, Posterior]]:
        """Only like degrees are averaged as one, since each may be followed for its own reach."""
        parts = []
        for nested, each in shares.items():
            bands = np.searchsorted(_BANDS, nested.orders)
            for band in np.flatnonzero(np.bincount(bands, each) > _SLIGHT_SHARE * each.sum()):
                parts += super().posteriors({nested: each * (bands == band)})
        return parts

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        return Polynomial(code_order(coder))


POLYNOMIAL = Polynomials()
