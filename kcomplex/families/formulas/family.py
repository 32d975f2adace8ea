"""The family of formulas, and what it shares with that of the user's function."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.coding.values import code_grid
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.family import CurveFamily, read_axis
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.points import Branch, Points, rows_of
from kcomplex.families.curves.polynomial import Polynomial
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape
from kcomplex.families.formulas.equation import Equation
from kcomplex.families.formulas.fit import EquationFit, EquationShape, fit_equation
from kcomplex.families.formulas.formula import Abscissa, Formula, code_skeleton
from kcomplex.families.formulas.link import Link, summarised
from kcomplex.families.formulas.model import EquationModel, coded_equation
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.families.formulas.search import BUDGETS, FINE, FormulaSearch
from kcomplex.model.composed import read_noise_model
from kcomplex.model.laws import Bernoulli
from kcomplex.model.model import Fit
from kcomplex.runtime.options import Effort

_PROBES = 1000
_LEAP = 0.9  # Of a term's range. A wave leaps less, unless it has under three points a cycle.
_FEW_POINTS = 8  # Among no more, any peak is one point wide.
_SPIKE = 2.5  # In ranges, from the middle.


class _NoEquation(Polynomial):
    """The constant, listed under a family of equations and coded as a polynomial."""

    @property
    def method(self) -> str:
        return Polynomial.family

    def prefix(self, order: int) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class EquationFamily(CurveFamily):
    """Equations for y itself in x itself, whatever transforms the noise and other curves use."""

    points: Points | None = None
    effort: Effort = "default"
    n_jobs: int | None = 1
    known: list[Equation] = field(default_factory=list)  # From the last search of these points.

    @abstractmethod
    def starts(self, sample: Sample, link: Link) -> Iterable[Equation]:
        """Equations that fit the sample roughly."""

    @abstractmethod
    def read_equation(self, coder: Coder, axis: Axis, using: object) -> Equation:
        """Read what `Equation.write` wrote."""

    def constant(self, axis: Axis) -> Shape:
        shape = _NoEquation(0)
        vars(shape).update(family=self.name)
        return shape

    def prepared(self, points: Points, effort: Effort, n_jobs: int | None) -> Self:
        return replace(self, points=points, effort=effort, n_jobs=n_jobs, known=[])

    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        assert self.points is not None
        sample, link = sample.on(self.points.axis), Link(self.points.grid, sample.noise)
        with np.errstate(all="ignore"):
            fits = [fit_equation(each, link, sample) for each in self.starts(sample, link)]
        fits = sorted(
            (each for each in fits if each.bits[0] < np.inf), key=lambda each: each.bits[0]
        )
        self.known[:] = [each.shape.equation for each in fits]
        return list(fits)

    def coded(self, branch: Branch, nested: NestedFits, candidate: int) -> Fit:
        if isinstance(nested, EquationFit):
            return coded_equation(branch, nested)
        return super().coded(branch, nested, candidate)

    def read_model(self, coder: Coder, setting: Setting) -> EquationModel:
        axis = read_axis(coder, setting)
        shape = self.read_shape(coder, axis, setting.using)
        grid, noise = code_grid(coder, None), read_noise_model(coder, rows_of(axis))
        return EquationModel(
            setting.form, axis, replace(shape, link=Link(grid, noise)), grid, noise
        )

    def read_shape(self, coder: Coder, axis: Axis, using: object) -> EquationShape:
        equation = self.read_equation(coder, axis, using).code_values(coder)
        return EquationShape(equation, Link(Grid(1, 0), None), 0.0)


class Formulas(EquationFamily):
    """Short expressions in x and a few constants."""

    name = "formula"

    def starts(self, sample: Sample, link: Link) -> Iterable[Formula]:
        if sample.noise and isinstance(sample.noise.law, Bernoulli):
            return []  # The polynomials in the log odds are the logistic curves already.
        abscissa, summaries = Abscissa.of(sample.axis), dict[int, WeightedPoints]()

        def summary(most: int) -> WeightedPoints:
            if most not in summaries:
                axis, points = summarised(sample, most)
                summaries[most] = link.straightened(points._replace(x=abscissa.numbers(axis)))
            return summaries[most]

        budget = BUDGETS[self.effort]
        search = FormulaSearch(summary, sample.count, abscissa.extent, budget, self.n_jobs)
        found = [
            Formula.of(skeleton, abscissa, np.array(amplitudes) * link.grid.precision)
            for _, skeleton, amplitudes in search.finalists(sample.most_columns)
        ]
        return [each for each in found if not _has_spike(each, search.summary(FINE).x)]

    def read_equation(self, coder: Coder, axis: Axis, using: object) -> Formula:
        skeleton = code_skeleton(coder)
        return Formula(skeleton, Abscissa.of(axis), np.ones(skeleton.size))


def _has_spike(formula: Formula, x: Floats) -> bool:
    """Whether a term leaps at one point, as if to an outlier, or between them, as near a pole."""
    terms = formula.term_values(x)
    rises = np.diff(terms)
    leaps = np.maximum(
        np.minimum(rises[:, :-1], -rises[:, 1:]), np.minimum(-rises[:, :-1], rises[:, 1:])
    )
    if (leaps > _LEAP * np.ptp(terms, axis=1, keepdims=True)).any() and x.size > _FEW_POINTS:
        return True
    between = np.linspace(x[0], x[-1], _PROBES)
    between = between[np.abs(between) > np.abs(x).min()]  # A power of x may have its pole.
    known, probed = formula.at(x, formula.values), formula.at(between, formula.values)
    return not (np.abs(probed - known.max() / 2 - known.min() / 2) <= _SPIKE * np.ptp(known)).all()


FORMULA = Formulas()
