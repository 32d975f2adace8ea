"""An equation as a candidate of `select_curve`.

Its shape's functions are the derivatives in its constants, so the criteria and intervals that are
written for linear fits apply to the fit's tangent plane.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.nested_fits import SCALE_NATS, NestedFits, Posterior
from kcomplex.families.curves.ridge import Evidence
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape, Terms
from kcomplex.families.formulas.equation import Equation
from kcomplex.families.formulas.link import Link, summarised
from kcomplex.runtime.lazy import lazy

_MOST_POINTS = 1 << 14  # More are fitted through a summary.
_MOST_ROUNDS = 8  # Of reweighting, under a link.
_SETTLED_BITS = 0.02
_MOST_SLOPE = 1e100


@dataclass(frozen=True, eq=False)
class EquationShape(Shape):
    """The coefficients are the equation's constants, and the order is their number."""

    stride = 0
    direct = True
    equation: Equation
    link: Link
    level: float  # In working steps. The curve counts from it.

    def __post_init__(self) -> None:
        vars(self).update(family=self.equation.family, order=self.equation.values.size)

    @property
    def method(self) -> str:
        return self.equation.method

    @property
    def size(self) -> int:
        return self.order

    @property
    def lawlike(self) -> bool:
        return self.equation.family != "formula"  # One of ours must win before it is trusted.

    def values(self, axis: Axis, coefficients: Floats) -> Floats:
        steps = self.link.steps(self._defined(axis, coefficients)[1])
        return self.link.working(steps) - self.level

    def columns(self, axis: Axis) -> Floats:
        x, y = self._defined(axis, self.equation.values)
        with np.errstate(all="ignore"):
            slopes = self.equation.slopes(x) / self.link.grid.precision
            slopes *= self.link.slopes(self.link.steps(y))
        return np.asarray(np.clip(np.nan_to_num(slopes), -_MOST_SLOPE, _MOST_SLOPE))

    def _defined(self, axis: Axis, coefficients: Floats) -> tuple[Floats, Floats]:
        """x and y. Where the equation ends beyond the data, it keeps its value at their edge."""
        x = self.equation.inputs(axis)
        y = self.equation.at(x, coefficients)
        if (lost := np.isnan(y)).any():
            edges = np.clip(axis.places, 0, 1)
            held = Axis(axis.frame.low + edges * axis.frame.span, edges, axis.frame)
            x = np.where(lost, self.equation.inputs(held), x)
            y = self.equation.at(x, coefficients)
        return x, y

    def table(self, sample: Sample, part: slice | Integers, stretch: Axis) -> Floats:
        table, equation = super().table(sample, part, stretch), self.equation
        table[-1] -= self.values(stretch, equation.values) * (
            1.0 if sample.weights is None else np.sqrt(sample.weights[part])
        )
        table[-1] += equation.values[equation.linear] @ table[equation.linear]
        return table

    def write(self, coder: Coder) -> None:
        self.equation.write(coder)
        self.equation.code_values(coder)

    def profiles(self) -> Floats:
        return np.ones((1, self.size - 1))

    def terms(self, frame: FormulaVariable, coefficients: Floats) -> Terms:
        return list(zip(self.equation.names, coefficients.tolist(), strict=True))

    def describe(self, frame: FormulaVariable) -> str:
        return self.equation.title


@dataclass(frozen=True, eq=False)
class EquationFit(NestedFits):
    """One equation at its least squares. `fit_equation` makes it."""

    shape: EquationShape
    squares: float = math.inf  # Of the residuals.
    marginal_bits: float = math.inf

    @lazy
    def shape_bits(self) -> Floats:
        return np.array([self.search_bits])

    def on(self, sample: Sample) -> "EquationFit":
        link = self.shape.link._replace(noise=sample.noise)
        return fit_equation(self.shape.equation, link, sample.on(self.sample.axis))

    @lazy
    def triangle(self) -> Floats:
        return self._orthogonal

    @lazy
    def evidence(self) -> Evidence:
        return Evidence(np.zeros((1, 0)), np.zeros((1, 1)), np.array([[self.squares]]))

    @lazy
    def bits(self) -> Floats:
        sample = self.sample
        scales = math.sqrt(math.pi / sample.count) if sample.known else SCALE_NATS
        shared = math.log2(2 * scales) - sample.log_weights / math.log(4)
        return np.asarray(self.marginal_bits + shared + self.shape_bits)

    @lazy
    def noise(self) -> float:
        """The variance of the noise, at a weight of 1."""
        return max(self.squares, self.sample.floor) / max(self.sample.count - self.shape.size, 1)

    def information(self, doubt: float) -> Floats:
        """The R of Fisher's information, if each constant is within `doubt` times its size."""
        equation = self.shape.equation
        priors = 1 / (doubt * equation.sizes)
        priors[equation.linear] *= 1e-6
        rows = np.vstack([self.triangle[:-1, :-1] / math.sqrt(self.noise), np.diag(priors)])
        return np.asarray(np.linalg.qr(rows, "r"), np.float64)

    def least_squares(self, candidate: int) -> Posterior:
        return self._with_doubt(1e4)

    def shrunk(self, candidate: int) -> Posterior:
        return self._shrunk

    def posterior(self, shares: Floats) -> Posterior:
        return self._shrunk

    @lazy
    def _shrunk(self) -> Posterior:
        return self._with_doubt(1.0)

    def _with_doubt(self, doubt: float) -> Posterior:
        root, values = np.linalg.inv(self.information(doubt)), self.shape.equation.values
        return Posterior(
            self.shape, values, root.astype(np.float64), self.noise, self.sample.axis.frame
        )


def fit_equation(start: Equation, link: Link, sample: Sample) -> EquationFit:
    """An equation's fit from this start. Its length is infinite if it has no value at some x."""
    axis, points = summarised(sample, _MOST_POINTS)
    points, unit = points._replace(x=start.inputs(axis)), link.grid.precision
    best = None
    for _ in range(_MOST_ROUNDS if link.bends else 1):
        near = best.shape.equation if best else start
        steps = link.steps(near.at(points.x, near.values)) if link.bends else None
        if not best and steps is not None and link.strays(points, steps):
            steps = None
        equation, squares, bits = near.refitted(
            link.straightened(points, steps), sample.count, unit
        )
        shape = EquationShape(equation, link, float(sample.level.steps))
        y = equation.at(equation.inputs(sample.axis), equation.values)
        if math.isfinite(bits) and np.isfinite(y).all():
            residuals = sample.y + shape.level - link.working(link.steps(y))
            true = sample.squares(residuals)
            bits += (sample.count - shape.size) / 2 * math.log2((true + sample.floor) / squares)
        else:
            shape, true, bits = replace(shape, equation=near), math.inf, math.inf
        found = EquationFit(shape, sample, [shape.size], start.form_bits, true, bits)
        gain = sample.count * (1 - true / (best.squares + 1e-300)) if best else math.inf
        best = found if gain > 0 else best
        if not gain > _SETTLED_BITS or bits == math.inf:
            break
    return best or found
