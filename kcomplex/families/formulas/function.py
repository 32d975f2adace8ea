"""The user's own f(x, *parameters) as a family. Its code is conditional on that function."""

import inspect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.sample import Sample
from kcomplex.families.formulas.equation import Equation, Refitted
from kcomplex.families.formulas.family import EquationFamily
from kcomplex.families.formulas.link import Link, summarised
from kcomplex.families.formulas.multistart import SeparableProblem, linear_parameters
from kcomplex.families.formulas.priors import CauchyPrior, marginal_bits
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.families.formulas.spelling import spelled_number
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.text import printable
from kcomplex.witness.methods import OWN_FUNCTION

MOST_PARAMETERS = 16
_POINTS = 256
_PATIENCE = {"fast": 1, "default": 4, "best": 20}
_LOG_WIDTH = 3.0  # Of a parameter's prior about 1, in nats. Nothing tells us its unit.
_STEPS = 100


@dataclass(frozen=True, eq=False)
class Callee:
    """A function of an array of x and of some numbers."""

    function: Callable[..., Any]

    @lazy
    def names(self) -> list[str]:
        """Its parameters after x. Of `*parameters`, it gets the fewest that it accepts."""
        try:
            listed = inspect.signature(self.function).parameters.values()
        except ValueError:
            raise TypeError(
                "function has no signature: wrap it, as lambda x, a, b: f(x, a, b)"
            ) from None
        names = [each.name for each in listed if each.kind < inspect.Parameter.VAR_POSITIONAL]
        rest = next((each.name for each in listed if each.kind == each.VAR_POSITIONAL), None)
        names = names[1:]
        for count in range(not names, MOST_PARAMETERS + 1) if rest else ():
            try:
                self.once(np.ones(2), np.ones(len(names) + count))
            except (TypeError, IndexError, ValueError):
                continue
            names += [f"{rest}[{at}]" for at in range(count)]
            break
        if not 0 < len(names) <= MOST_PARAMETERS:
            raise TypeError(
                f"function takes {len(names)} parameters after x: give one like f(x, a, b),"
                f" with 1 to {MOST_PARAMETERS}"
            )
        return names

    def once(self, x: Floats, values: Floats) -> Floats:
        """Its values; NaN where these parameters are beyond it."""
        try:
            with np.errstate(all="ignore"):
                y = np.asarray(self.function(x.copy(), *values))
        except ArithmeticError:
            return np.full(x.size, np.nan)
        except ValueError as error:
            if "domain" not in str(error) and "expected a" not in str(error):  # The math module's.
                raise
            return np.full(x.size, np.nan)
        if y.dtype.kind not in "biuf" or y.shape not in ((), x.shape):
            raise ValueError(
                f"function gave {y.dtype} of shape {y.shape} for {x.size} values of x:"
                " it must give one real number for each"
            )
        return np.broadcast_to(y, x.shape).astype(np.float64)

    def batch(self, x: Floats, rows: Floats) -> Floats:
        """Its values for each row of parameters: in one call, if it broadcasts."""
        if self._broadcasts:
            y = self.function(x[None].copy(), *rows.T[:, :, None])
            return np.array(np.broadcast_to(y, (len(rows), x.size)), np.float64)
        return np.array([self.once(x, row) for row in rows])

    @lazy
    def _broadcasts(self) -> bool:
        x, rows = (
            np.linspace(0.5, 2, 5),
            np.random.default_rng(0).uniform(0.5, 2, (3, len(self.names))),
        )
        wanted = np.array([self.once(x, row) for row in rows])
        try:
            found = np.broadcast_to(
                self.function(x[None].copy(), *rows.T[:, :, None]), wanted.shape
            )
        except Exception:  # Whatever it raises, it has just worked on one row at a time.
            return False
        return bool(
            np.isfinite(wanted).any() and np.allclose(found, wanted, 1e-9, 0, equal_nan=True)
        )


@dataclass(frozen=True, eq=False)
class FunctionEquation(Equation):
    """The user's function at some parameters."""

    family, method = "function", OWN_FUNCTION
    callee: Callee
    values: Floats
    affine: tuple[int, ...] = ()

    def inputs(self, axis: Axis) -> Floats:
        return _numbers(axis)

    def at(self, x: Floats, values: Floats) -> Floats:
        return self.callee.once(x, values)

    def refitted(self, points: WeightedPoints, count: int, unit: float) -> Refitted:
        points = _in_units(points, unit)
        problem = SeparableProblem(self.callee.batch, points, self.linear)
        with np.errstate(all="ignore"):
            rows, squares = problem.refined(self.values[None], _STEPS, 1e-6 / count)
            fitted, squares = self.with_values(rows[0]), squares + points.squares
            slopes = np.nan_to_num(fitted.slopes(points.x) * np.sqrt(points.weights))
            pivots, ones = np.zeros(rows.shape), np.ones(rows.shape)
            pivots[0, : min(slopes.shape)] = np.diagonal(np.linalg.qr(slopes.T, "r"))
            prior = CauchyPrior(ones, _LOG_WIDTH * ones, 2 * ones)
            # So that an estimate near 0 is not taken for one that is known to be tiny.
            sizes = np.hypot(rows, np.minimum(np.sqrt(squares / count) / np.abs(pivots), 1.0))
            bits = marginal_bits(squares, count, prior, sizes, pivots, ones > 0)
        return Refitted(fitted, float(squares[0]), float(bits[0]))

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    def write(self, coder: Coder) -> None:
        """The function itself is the user's to supply."""

    def spelled(self, frame: FormulaVariable, values: Floats | None = None) -> str:
        name = getattr(self.callee.function, "__name__", "")
        words = self.names if values is None else map(spelled_number, values)
        letter = "x" if frame.unit is None else "t"
        return f"{name if name.isidentifier() else 'f'}({letter}, {', '.join(words)})"

    @property
    def title(self) -> str:
        return "your function"

    @property
    def names(self) -> list[str]:
        return [printable(name) for name in self.callee.names]

    @property
    def form_bits(self) -> float:
        return 0.0

    @property
    def linear(self) -> list[int]:
        return list(self.affine)

    @property
    def sizes(self) -> Floats:
        return np.where(self.values, np.abs(self.values), 1.0)


@dataclass(frozen=True, eq=False)
class OwnFunction(EquationFamily):
    """Its one candidate has as many constants as the function has parameters."""

    name = "function"
    callee: Callee | None = None

    def starts(self, sample: Sample, link: Link) -> Iterable[Equation]:
        assert self.callee is not None
        callee, count, (axis, points) = (
            self.callee,
            len(self.callee.names),
            summarised(sample, _POINTS),
        )
        if sample is self.points.plain and count > sample.most_columns:  # type: ignore[union-attr]
            raise ValueError(
                f"function has {count} parameters, and these points determine at most"
                f" {sample.most_columns}: give more points, or fewer parameters"
            )
        points = _in_units(
            link.straightened(points._replace(x=_numbers(axis))), link.grid.precision
        )
        linear = (
            self.known[0].linear if self.known else linear_parameters(callee.batch, points, count)
        )
        known = np.array([each.values for each in self.known]).reshape(-1, count)
        patience = math.ceil(_PATIENCE[self.effort] / (3 if self.known else 1))
        rows = SeparableProblem(callee.batch, points, linear).searched(
            known, patience, np.random.default_rng(0)
        )
        if not len(rows) and not self.known:
            raise ValueError(
                "function was not finite at every x for any parameters that were tried:"
                " check its domain, or leave out the points where it has no value"
            )
        return [FunctionEquation(callee, row, tuple(linear)) for row in rows[:1]]

    def read_equation(self, coder: Coder, axis: Axis, using: object) -> Equation:
        require(callable(using), "it asks for a function, and using= is not one")
        callee = Callee(using)  # type: ignore[arg-type]
        return FunctionEquation(callee, np.ones(len(callee.names)))


def own_function(function: object) -> OwnFunction:
    """The family of what a user passed."""
    if not callable(function):
        raise TypeError(f"function is a {type(function).__name__}: give one like f(x, a, b)")
    return OwnFunction(callee=Callee(function))


def _numbers(axis: Axis) -> Floats:
    """x itself; for dates and durations, the t of formulas."""
    if axis.x.dtype.kind in "Mm":
        return axis.frame.low + axis.places * axis.frame.span
    return axis.x.astype(np.float64)


def _in_units(points: WeightedPoints, unit: float) -> WeightedPoints:
    return points._replace(y=points.y * unit, weights=points.weights / unit / unit)


FUNCTION = OwnFunction()
