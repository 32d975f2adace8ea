"""`CurveModel`: a curve with quantised coefficients, and the noise about it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised, code_coefficients, step_index_near
from kcomplex.coding.values import code_grid
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.typed import Form
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.formula import Spelling
from kcomplex.families.curves.nested_fits import Posterior
from kcomplex.families.curves.sample import Level
from kcomplex.families.curves.shape import Shape
from kcomplex.model.composed import NoiseModel, read_noise_model
from kcomplex.model.regression import RegressionModel
from kcomplex.model.scales import Rows
from kcomplex.model.summary import location_name, mean_expression
from kcomplex.runtime.lazy import lazy

_SHORT_FORMULA = 60  # Up to this many letters, a description spells the formula out.
_CLOSE_STEPS = 2.0  # Estimates this near the coded coefficients are the same curve.


class Estimates(ABC):
    """What a fit knows of a curve beyond its code. Each part is computed when first needed."""

    likeliest: Posterior | None  # None if the points do not determine it.
    shrunk: Posterior

    @abstractmethod
    def means(self, location: Floats) -> tuple[Floats, Floats]:
        """y's mean at each point that is no outlier, and its location there on y's scale."""


@dataclass(eq=False, repr=False)
class CurveModel(RegressionModel):
    """A curve through data of one form, against x or against the index."""

    form: Form
    axis: Axis
    shape: Shape
    grid: Grid
    noise: NoiseModel  # Its rows are in the axis's order.

    def __post_init__(self) -> None:
        self.family = family_name(self.shape, self.axis, self.noise)

    @property
    def method(self) -> str:
        return self.shape.method

    @property
    def order(self) -> int:
        return self.shape.order

    @property
    def padded(self) -> bool:
        """Whether it is a lower order in disguise."""
        return False

    @property
    @abstractmethod
    def location(self) -> Floats:
        """The curve on the noise's working scale, in the axis's order."""

    @property
    @abstractmethod
    def curve(self) -> str:
        """The curve in words, without its numbers or noise."""

    @property
    @abstractmethod
    def formula(self) -> str:
        """The mean of y as an expression, in your units, with the digits that it deserves."""

    @property
    @abstractmethod
    def coefficients(self) -> dict[str, float]:
        """The terms or constants of `formula`, and their values."""

    @property
    @abstractmethod
    def standard_errors(self) -> Floats:
        """Those of `coefficients`."""

    @property
    def ranks(self) -> NDArray[np.intp] | None:
        return self.axis.ranks


@dataclass(eq=False, repr=False)
class LinearCurve(CurveModel):
    """A linear combination of a shape's functions, with quantised coefficients."""

    level: Level
    quantised: Quantised
    fit: Estimates | None = None

    @property
    def padded(self) -> bool:
        """Whether what its order adds was rounded to nothing, leaving a lower order in disguise."""
        added = self.quantised.multiples[1:]
        added = added[-self.shape.stride :] if self.shape.stride else added
        return bool(self.order) and not added.any()

    @property
    def location(self) -> Floats:
        """The curve on the noise's working scale, in the axis's order."""
        return self.shape.values(self.axis, self.quantised.values) + float(self.level.steps)

    @property
    def curve(self) -> str:
        """The curve in words, without its numbers or noise."""
        words = self.shape.describe(self.axis.frame) if self.order else "constant"
        if self.axis.frame.transform.power:
            words += f" in {self.axis.frame.letter}"
        name = location_name(self.noise, self.grid)
        return words if name == "y" else f"{words} for {name}"

    @property
    def description(self) -> str:
        short = self.shape.size <= 6 and len(self.formula) <= _SHORT_FORMULA
        words = f"{self.curve}, {self.formula}," if short else self.curve
        return f"{words} with {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> Floats:
        """The factor of each of `terms`, as coded. A polynomial's are those of 1, x, x², ..."""
        return self._spelling.factors(self.quantised.values)

    @property
    def estimates(self) -> Floats | None:
        """The same by maximum likelihood under the model's noise; None if that is undetermined."""
        likeliest = self.fit.likeliest if self.fit else None
        return None if likeliest is None else self._spelling.factors(likeliest.mean)

    @property
    def terms(self) -> list[str]:
        """What each of `parameters` multiplies."""
        return [term for term, _ in self._spelling.plain_terms(self.quantised.values)]

    @property
    def coefficients(self) -> dict[str, float]:
        """The terms of `formula`, and their factors.

        These are the estimates where those only refine the coded curve, and else as coded.
        """
        return dict(self._spelling.terms)

    @property
    def standard_errors(self) -> Floats:
        """Those of `coefficients`, given the family, the order and any knots or frequencies."""
        if self.fit is None:
            return np.full(len(self.coefficients), np.nan)
        return self._spelling.errors((self._refined or self.fit.shrunk).root)

    @lazy
    def formula(self) -> str:
        expression = self._spelling.expression
        if (
            self.noise.transform.power
            or self.noise.atom
            or location_name(self.noise, self.grid) != "y"
        ):
            means = self.fit.means(self.location) if self.fit else None
            expression = mean_expression(self.noise, self.grid, expression, means)
        legend = self.axis.frame.legend if self.order else ""
        return f"y = {expression}{', where ' * bool(legend)}{legend}"

    @lazy
    def _refined(self) -> Posterior | None:
        """The estimates, if they only refine the coded curve."""
        likeliest = self.fit.likeliest if self.fit else None
        slack = _CLOSE_STEPS * self.quantised.step
        close = likeliest and np.abs(likeliest.mean - self.quantised.values).max() <= slack
        return likeliest if close else None

    @lazy
    def _spelling(self) -> Spelling:
        chosen = self._refined.mean if self._refined else self.quantised.values
        factor, offset = self.noise.in_units(self.grid)
        level = self.level.steps + offset / factor
        return Spelling(self.shape, self.axis.frame, chosen, level, factor, self.noise.unit)

    def write(self, coder: Coder) -> None:
        coder.flag(self.axis.given)
        self.axis.code_transform(coder)
        self.shape.write(coder)
        code_numbers(coder, self.noise.rows, self.shape, self)


def family_name(shape: Shape, axis: Axis, noise: NoiseModel) -> str:
    """A family's name, with any transforms: its coefficients then mean something else."""
    x = axis.frame.transform._replace(shift=0.0).spelled("x")
    y = location_name(noise)
    changed = ", ".join(name for name in (y, x) if name not in ("x", "y"))
    return f"{shape.family} [{changed}]" if changed and not shape.direct else shape.family


def code_numbers(
    coder: Coder, rows: Rows, shape: Shape, model: LinearCurve | None = None
) -> tuple[Grid, NoiseModel, Level, Quantised]:
    """Code all of a model that follows its shape."""
    grid = code_grid(coder, model.grid if model else None)
    if model:
        model.noise.write(coder)
    noise = model.noise if model else read_noise_model(coder, rows)
    usual_step = noise.unit * math.sqrt(12 / rows.size)
    multiple, shift = model.level if model else Level(0, 0)
    usual_shift = max(0, step_index_near(usual_step) // 2 - 2)
    level = Level(coder.integer(multiple), usual_shift + coder.integer(shift - usual_shift))
    require(0 <= level.shift < 64 and abs(level.steps) <= 2 * MAX_STEPS, "a level is too large")
    quantised = code_coefficients(coder, shape.size, usual_step, model.quantised if model else None)
    return grid, noise, level, quantised
