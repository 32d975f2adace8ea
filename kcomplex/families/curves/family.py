"""What the families of curves share: how they serve a signal, and how their models are read."""

import functools
from abc import abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import Setting
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import exact_grid
from kcomplex.data.symbols import may_be_amounts
from kcomplex.data.value import Data
from kcomplex.families.curves.axis import Axis, read_x
from kcomplex.families.curves.fitting import fit_curve
from kcomplex.families.curves.model import CurveModel, LinearCurve, code_numbers
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.points import Branch, Points, best_location, rows_of
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.search import search
from kcomplex.families.curves.shape import Shape
from kcomplex.model.model import Family, Fit
from kcomplex.model.noise_fit import Parts
from kcomplex.runtime.options import Effort

_ORDER_RATIO = 1.15
_SHORT_SIGNAL = 1 << 13
_SIZE_RATIOS = 1.3, 2.0  # Between the models offered for a short signal, and for a long one.
_PLAIN_PARTS = Parts(*[False] * len(Parts._fields))
_MOST_CORRELATION = 0.5


class CurveFamily(Family):
    """Curves of one kind. They are fitted against x, or against a signal's index."""

    @abstractmethod
    def constant(self, axis: Axis) -> Shape:
        """The family's shape of order 0."""

    @abstractmethod
    def nested_fits(self, sample: Sample) -> list[NestedFits]:
        """The candidates of order 1 and up, for a sample that has room for them."""

    @abstractmethod
    def read_shape(self, coder: Coder, axis: Axis, using: object) -> Shape:
        """Read what `Shape.write` wrote."""

    def prepared(self, points: Points, effort: Effort, n_jobs: int | None) -> Self:
        """The family for one selection, if its search needs more than a sample."""
        return self

    def posteriors(self, shares: dict[NestedFits, Floats]) -> list[tuple[float, Posterior]]:
        """The weighted fits to average, given the candidates' weights in some `nested_fits`."""
        return [(float(each.sum()), nested.posterior(each)) for nested, each in shares.items()]

    def coded(self, branch: Branch, nested: NestedFits, candidate: int) -> Fit:
        """A candidate's two-part model."""
        return fit_curve(branch, nested, candidate)

    def propose(self, data: Data, effort: Effort, rng: np.random.Generator) -> Iterator[Fit]:
        values = data.values
        if values.ndim != 1 or not may_be_amounts(data) or (grid := exact_grid(data)) is None:
            return
        points = Points(Axis.index(values.size), data.form, grid, grid.steps(values))
        # Every family is asked about every signal, so each searches one effort lower.
        family = self.prepared(points, "default" if effort == "best" else "fast", 1)
        fit_all, parts = functools.cache(family._with_constant), Parts()
        # A long signal that a curve leaves correlated is for a model of series to code briefly.
        long = values.size > _SHORT_SIGNAL and effort != "best"
        if long and _leaves_correlation(fit_all(points.plain), points):
            parts = _PLAIN_PARTS
        branches = search(points, fit_all, parts)
        branch = min(branches, key=lambda each: each.composed.bits)
        ranked = sorted(
            (
                (int(nested.sizes[candidate]), float(bits), nested, candidate)
                for nested, lengths in branch.bits.items()
                for candidate, bits in enumerate(lengths)
                if nested.orders[candidate] or not branch.noise.plain
            ),
            key=lambda each: each[:2],
        )
        if not ranked:
            return
        size, _, nested, candidate = min(ranked, key=lambda each: each[1])
        yield (best := self.coded(branch, nested, candidate))
        # Below the best, only a model that beats the smaller ones; above it, a few of any.
        ratio, least, last = _SIZE_RATIOS[values.size > _SHORT_SIGNAL], np.inf, 0
        for columns, bits, nested, candidate in ranked:
            if columns > size and best.data_bits < values.size:
                break  # Nothing is left for a larger model to explain.
            if columns >= last * ratio and (columns > size * ratio or bits < least):
                least, last = min(least, bits), columns
                if columns != size:
                    yield self.coded(branch, nested, candidate)

    def _with_constant(self, sample: Sample) -> list[NestedFits]:
        found = self.nested_fits(sample) if sample.most_columns > 1 else []
        return [
            NestedFits(self.constant(sample.axis), sample, [0]),
            *(each for each in found if each.bits.size),
        ]

    def read_model(self, coder: Coder, setting: Setting) -> CurveModel:
        form, plain = setting.form, read_axis(coder, setting)
        axis = plain.code_transform(coder)
        shape = self.read_shape(coder, axis, setting.using)
        require(shape.size <= 4 * form.size + 4, "a curve has too many coefficients")
        return LinearCurve(form, axis, shape, *code_numbers(coder, rows_of(plain), shape))


def _leaves_correlation(all_fits: list[NestedFits], points: Points) -> bool:
    """Whether each residual of the best fit tells much about the next."""
    residuals = points.steps - best_location(all_fits, points.steps).location
    return bool(residuals[1:] @ residuals[:-1] > _MOST_CORRELATION * (residuals @ residuals))


def thinned(orders: list[int], best: int) -> list[int]:
    """Of rising orders, all that are small or near the best, and ever fewer of the rest."""
    kept: list[int] = []
    for order in orders:
        if not kept or order >= kept[-1] * _ORDER_RATIO or abs(order - best) <= 2:
            kept.append(order)
    return kept


def read_axis(coder: Coder, setting: Setting) -> Axis:
    """Read whether a curve is against the given x or the index, and return that axis."""
    form = setting.form
    require(form.is_numeric and len(form.shape) == 1, "a curve is asked to give no signal")
    if not coder.flag():
        return Axis.index(form.size)
    require(setting.given is not None, "it refers to x, and none was passed as given=")
    x, kept = read_x(setting.given, "given"), setting.observed
    rows = setting.form.size if kept is None else kept.size
    require(len(x) == rows, f"it has {rows} values, and x {len(x)}")
    axis = Axis.of(x, kept=kept)
    require(axis.places.size == setting.form.size, "its gaps do not fit x")
    return axis
