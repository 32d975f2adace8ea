"""`CurveModel`: a curve with quantised coefficients, plus noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients, step_index_near
from kcomplex.coding.values import code_grid
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.value import Form
from kcomplex.families.curves.axis import Axis, Floats, FormulaVariable
from kcomplex.families.curves.sample import Level
from kcomplex.families.curves.shape import Shape, Terms
from kcomplex.model.noise import Noise, NoisyModel, code_noise
from kcomplex.runtime.lazy import lazy

_SHORT_FORMULA = 60  # Up to this many letters, a description spells the formula out.
_FLOAT_STEPS = 1e9  # Where the noise is this much less than the curve, it is rounding alone.
_FAR_SPANS = 1000
_SPARED_DIGITS = 3
_CLOSE_STEPS = 2.0  # Estimates this near the coded coefficients are the same curve.


@dataclass(eq=False, repr=False)
class CurveModel(NoisyModel):
    """A curve through data of one form, against x or against the index."""

    form: Form
    axis: Axis
    shape: Shape
    grid: Grid
    noise: Noise
    level: Level
    quantised: Quantised
    estimate: Callable[[], Floats | None] | None = None  # Gives the unquantised coefficients.

    def __post_init__(self) -> None:
        self.family = self.shape.family

    @property
    def method(self) -> str:
        return self.shape.method

    @property
    def order(self) -> int:
        return self.shape.order

    @property
    def padded(self) -> bool:
        """Whether what its order adds was rounded to nothing, leaving a lower order in disguise."""
        added = self.quantised.multiples[1:]
        added = added[-self.shape.stride :] if self.shape.stride else added
        return bool(self.order) and not added.any()

    @property
    def means(self) -> Floats:
        values = self.shape.values(self.axis, self.quantised.values)
        return self.axis.unsorted(values + float(self.level.steps))

    @property
    def description(self) -> str:
        shape = self.shape.describe(self.axis.frame) if self.order else "constant"
        if self.shape.size <= 6 and len(formula := self.formula) <= _SHORT_FORMULA:
            shape += f", {formula},"
        return f"{shape} with {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> Floats:
        """The factor of each of `terms`, as coded. A polynomial's are those of 1, x, x², ..."""
        return self._factors(self.quantised.values)

    @property
    def estimates(self) -> Floats | None:
        """The same by maximum likelihood; None if the points do not determine them.

        That is least squares, unless the noise clearly has heavy tails.
        """
        estimated = self.estimate() if self.estimate else None
        return None if estimated is None else self._factors(estimated)

    @property
    def terms(self) -> list[str]:
        """What each of `parameters` multiplies."""
        return [term for term, _ in self._terms(self.quantised.values)]

    @property
    def coefficients(self) -> dict[str, float]:
        """The terms of `formula`, and their factors.

        These are the estimates where those only refine the coded curve, and else as coded.
        """
        return dict(self._spelled[0])

    @property
    def formula(self) -> str:
        """The curve as an expression, in your units, with the digits that its noise deserves."""
        (terms, meanings), text = self._spelled, ""
        for term, factor in [each for each in terms if each[1]] or [("1", 0.0)]:
            shown = f"{abs(factor):.{self._digits}g}"
            if term != "1":
                shown = term if shown == "1" else f"{shown}*{term}"
            text += f" {'-' if factor < 0 else '+'} {shown}"
        legend = ", ".join(filter(None, meanings)) if self.order else ""
        return f"y = {'-' * text.startswith(' -')}{text[3:]}{', where ' * bool(legend)}{legend}"

    @lazy
    def _resolution(self) -> float:
        """The least change of y, in steps, that a formula should show."""
        size = np.abs(self.quantised.values).sum()
        if size > _FLOAT_STEPS * max(self.noise.scale, 1.0):
            return float(size / _FLOAT_STEPS / 10)
        return max(self.noise.scale, 1.0) / 1000

    @property
    def _frame(self) -> FormulaVariable:
        """A formula counts x from the data's start only if that spares it several digits."""
        frame, lost = self.axis.frame, self.shape.lost_digits
        if frame.furthest > _FAR_SPANS or lost(frame) > lost(frame.anchored()) + _SPARED_DIGITS:
            return frame.anchored()
        return frame

    @lazy
    def _digits(self) -> int:
        signal = abs(self.level.steps) + np.abs(self.quantised.values).sum()
        digits = max(3, math.log10(1 + signal / self._resolution))
        return round(min(17, digits + self.shape.lost_digits(self._frame)))

    @lazy
    def _spelled(self) -> tuple[Terms, list[str]]:
        chosen = self.quantised.values
        estimated = self.estimate() if self.estimate else None
        slack = _CLOSE_STEPS * self.quantised.step
        if estimated is not None and np.abs(estimated - chosen).max() <= slack:
            chosen = estimated
        tolerance = self._resolution * self.grid.precision / 10
        frame = self._frame._replace(digits=self._digits + 1, tolerance=tolerance)
        with np.errstate(all="ignore"):
            ((one, level), *rest), meanings = self.shape.spelled(frame, self._in_units(chosen))
        terms = [(one, level if abs(level) >= tolerance else 0.0), *rest]
        return [(term, float(factor)) for term, factor in terms], meanings

    def _terms(self, coefficients: Floats) -> Terms:
        with np.errstate(all="ignore"):  # The powers of an extreme x may overflow.
            return self.shape.terms(self.axis.frame, self._in_units(coefficients))

    def _factors(self, coefficients: Floats) -> Floats:
        return np.array([factor for _, factor in self._terms(coefficients)])

    def _in_units(self, coefficients: Floats) -> Floats:
        return np.append(coefficients[0] + self.level.steps, coefficients[1:]) * self.grid.precision

    def write(self, coder: Coder) -> None:
        coder.flag(self.axis.given)
        self.shape.write(coder)
        code_numbers(coder, self.form, self.shape, self)


def code_numbers(
    coder: Coder, form: Form, shape: Shape, model: CurveModel | None = None
) -> tuple[Grid, Noise, Level, Quantised]:
    """Code all of a model that follows its shape."""
    grid = code_grid(coder, model.grid if model else None)
    noise = code_noise(coder, form.size, model.noise if model else None)
    usual_step = max(noise.scale, 0.25) * math.sqrt(12 / form.size)
    multiple, shift = model.level if model else Level(0, 0)
    usual_shift = max(0, step_index_near(usual_step) // 2 - 2)
    level = Level(coder.integer(multiple), usual_shift + coder.integer(shift - usual_shift))
    require(0 <= level.shift < 64 and abs(level.steps) <= 2 * MAX_STEPS, "a level is too large")
    quantised = code_coefficients(coder, shape.size, usual_step, model.quantised if model else None)
    return grid, noise, level, quantised
