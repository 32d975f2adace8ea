"""`EquationModel`: an equation with decimal constants, and the noise about it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.coding.values import code_grid
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.fitting import means_about, noise_about
from kcomplex.families.curves.model import CurveModel
from kcomplex.families.curves.points import Branch
from kcomplex.families.formulas.constants import decimal_bits, like, rounded
from kcomplex.families.formulas.fit import EquationFit, EquationShape
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.runtime.lazy import lazy

_STIFFNESSES = 4.0 ** np.arange(24)
_SHOWN_BITS = 0.05  # What the data may lose to the printed constants, besides those that are round.
_SLIGHT_BIAS = 2e-3


@dataclass(eq=False, repr=False)
class EquationModel(CurveModel):
    """A formula, or the user's function, through data of one form."""

    shape: EquationShape  # With the constants as coded.
    fit: tuple[Branch, EquationFit] | None = None

    @property
    def location(self) -> Floats:
        return self.shape.values(self.axis, self.parameters)

    @property
    def curve(self) -> str:
        equation = self.shape.equation
        return f"{equation.title}, {equation.spelled(self.axis.frame)}"

    @property
    def description(self) -> str:
        return f"{self.shape.equation.title}, {self.formula}, with {self.noise.describe(self.grid)}"

    @property
    def parameters(self) -> Floats:
        """The constants that `terms` names, as coded."""
        return self.shape.equation.values

    @property
    def estimates(self) -> Floats | None:
        """The same by maximum likelihood under the model's noise."""
        return self.fit[1].shape.equation.values if self.fit else None

    @property
    def terms(self) -> list[str]:
        """The names of the constants."""
        return self.shape.equation.names

    @property
    def coefficients(self) -> dict[str, float]:
        values = self.parameters if self.estimates is None else self.estimates
        return dict(zip(self.terms, values.tolist(), strict=True))

    @property
    def standard_errors(self) -> Floats:
        if self.fit is None:
            return np.full(self.order, np.nan)
        return np.asarray(np.hypot.reduce(np.abs(self.fit[1].least_squares(0).root), axis=1))

    @lazy
    def formula(self) -> str:
        frame, values, factor = self.axis.frame, self.parameters, 1.0
        if self.fit:
            branch, fit = self.fit
            values = _decimals(fit, shown=True)
            if fit.shape.link.bends or self.noise.atom:
                means, centres = map(self.grid.in_units, means_about(branch, self.location))
                factor = float(means @ centres / (centres @ centres or 1.0))
        equation, scaled = self.shape.equation, abs(factor - 1) > _SLIGHT_BIAS
        if scaled and equation.family == "formula":  # It is a sum of terms with amplitudes.
            values, scaled = values.copy(), False
            values[equation.linear] = [
                like(each * factor, each) for each in values[equation.linear]
            ]
        text = f"{factor:.4g}*" * scaled + equation.spelled(frame, values)
        return f"y = {text}{', where ' * bool(frame.legend)}{frame.legend}"

    def write(self, coder: Coder) -> None:
        coder.flag(self.axis.given)
        self.shape.write(coder)
        code_grid(coder, self.grid)
        self.noise.write(coder)


def coded_equation(branch: Branch, fit: EquationFit) -> Fit:
    """The shortest model found for a fit."""
    points, equation = branch.points, fit.shape.equation.with_values(_decimals(fit, shown=False))
    shape = replace(fit.shape, equation=equation, level=0.0)
    noise, data_bits = noise_about(branch, shape.values(points.axis, equation.values))
    model = EquationModel(points.form, points.axis, shape, points.grid, noise, (branch, fit))
    return Fit(model, parameter_bits(model), data_bits)


def _decimals(fit: EquationFit, shown: bool) -> Floats:
    """The constants rounded by Fisher's information; more finely, where the fit curves away."""
    equation, sample, upper = fit.shape.equation, fit.sample, fit.information(1e4)
    best, least, decades = equation.values, math.inf, equation.decades
    for stiffness in _STIFFNESSES:
        values = rounded(equation.values, upper * stiffness, decades, shown)
        squares = sample.squares(sample.y - fit.shape.values(sample.axis, values))
        lost = (squares - fit.squares) / fit.noise / math.log(4)
        expected = float(np.square(upper @ (values - equation.values)).sum()) / math.log(4)
        bits = sum(map(decimal_bits, decades, values)) + lost
        if shown or bits < least:
            best, least = values, bits
        if lost < 1.2 * expected + (_SHOWN_BITS if shown else 1.0):
            break
    return best
