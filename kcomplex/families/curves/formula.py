"""A curve spelled out: its terms in the user's units, with the digits that its noise deserves."""

import math
from dataclasses import dataclass

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import FormulaVariable
from kcomplex.families.curves.shape import Shape, Terms
from kcomplex.runtime.lazy import lazy

_FLOAT_STEPS = 1e9  # Where the noise is this much less than the curve, it is rounding alone.
_FAR_SPANS = 1000
_MOST_LOST_DIGITS = 3.5  # If more would cancel, x is counted from the middle of its range.


@dataclass(frozen=True, eq=False)
class Spelling:
    """Coefficients in steps from a level, and the `factor` that turns steps into units."""

    shape: Shape
    frame: FormulaVariable
    coefficients: Floats
    level: float
    factor: float
    noise: float  # In steps.

    def plain_terms(self, coefficients: Floats) -> Terms:
        """Any coefficients as terms in x itself, unrounded."""
        with np.errstate(all="ignore"):  # The powers of an extreme x may overflow.
            return self.shape.terms(self.frame, self._in_units(coefficients))

    def factors(self, coefficients: Floats) -> Floats:
        """Those of `plain_terms`."""
        return np.array([factor for _, factor in self.plain_terms(coefficients)])

    @lazy
    def terms(self) -> Terms:
        """The terms of the formula."""
        (one, level), *rest = self._spelled(self._frame, self._in_units(self.coefficients))
        terms = [(one, level if abs(level) >= self._frame.tolerance else 0.0), *rest]
        return [(term, float(factor)) for term, factor in terms]

    def errors(self, root: Floats) -> Floats:
        """The standard errors of `terms`, for coefficients whose covariance is root @ root.T."""
        frame = self._frame._replace(tolerance=0.0)
        moves = [
            [factor for _, factor in self._spelled(frame, each * self.factor)] for each in root.T
        ]
        return np.asarray(np.hypot.reduce(np.abs(moves), axis=0))

    @lazy
    def expression(self) -> str:
        """The curve in Python."""
        with np.errstate(all="ignore"):
            if own := self.shape.expression(self._frame, self._in_units(self.coefficients)):
                return own
        text = ""
        for term, factor in [each for each in self.terms if each[1]] or [("1", 0.0)]:
            shown = f"{abs(factor):.{self._frame.digits - 1}g}"
            if term != "1":
                # NumPy neither adds nor negates bare comparisons as numbers.
                shown = term if shown == "1" and ">=" not in term else f"{shown}*{term}"
            text += f" {'-' if factor < 0 else '+'} {shown}"
        return "-" * text.startswith(" -") + text[3:]

    @lazy
    def _frame(self) -> FormulaVariable:
        frame, lost = self.frame, self.shape.lost_digits
        cancels = lost(frame) > max(_MOST_LOST_DIGITS, lost(frame.centred()) + 1)
        frame = frame.centred() if cancels or frame.furthest > _FAR_SPANS else frame
        size, noise = float(np.abs(self.coefficients).sum()), max(self.noise, 1.0)
        resolution = size / _FLOAT_STEPS / 10 if size > _FLOAT_STEPS * noise else noise / 1000
        digits = max(3, math.log10(1 + (abs(self.level) + size) / resolution))
        digits = round(min(17, digits + lost(frame)))
        return frame._replace(digits=digits + 1, tolerance=resolution * self.factor / 10)

    def _spelled(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        with np.errstate(all="ignore"):
            return self.shape.spelled(frame, coefficients, self.coefficients)

    def _in_units(self, coefficients: Floats) -> Floats:
        return np.append(coefficients[0] + self.level, coefficients[1:]) * self.factor
