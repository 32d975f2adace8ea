"""The candidates of `select_curve`: a family and an order, each with the fits behind it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.elementary import LN2
from kcomplex.families.curves import criteria
from kcomplex.families.curves.axis import Floats
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.fitting import fit_curve
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.sample import Sample
from kcomplex.model.model import Fit
from kcomplex.selection.criteria import Candidates, Likelihoods, weights_of
from kcomplex.selection.gaussian import gaussian_bits

_SLIGHT_WEIGHT = 1e-3  # Nested fits with less are left out of the average.


class CandidateFit(NamedTuple):
    """One fit of a candidate, and its length under the mixture."""

    bits: float
    nested: NestedFits
    candidate: int


class CurveCandidates(Candidates):
    """A candidate may have several fits: with and without outliers, or with other knots.

    The mixture sums over them, and the other criteria judge the likeliest.
    """

    def __init__(
        self, sample: Sample, families: Sequence[CurveFamily], all_fits: Sequence[NestedFits]
    ) -> None:
        self.sample, self.all_fits = sample, all_fits
        self.families = {family.name: family for family in families}
        self.subject = Subject(sample.data, conditional=True)
        fits: dict[tuple[str, int], list[CandidateFit]] = {}
        for nested in all_fits:
            for candidate, bits in enumerate(self._mixture_bits(nested).tolist()):
                name = nested.shape.family, nested.orders[candidate]
                fits.setdefault(name, []).append(CandidateFit(bits, nested, candidate))
        places = list(self.families)
        names = sorted(fits, key=lambda name: (places.index(name[0]), name[1]))
        self.names, self._by_name = names, [fits[name] for name in names]

    def leader(self, index: int) -> CandidateFit:
        """A candidate's likeliest fit."""
        return min(self._by_name[index], key=lambda each: each.bits)

    def fit(self, index: int) -> Fit:
        return fit_curve(*self.leader(index)[1:])

    def mixture(self) -> Floats:
        lengths = ([-each.bits for each in alike] for alike in self._by_name)
        return np.array([-functools.reduce(np.logaddexp2, each) for each in lengths])

    def likelihoods(self) -> Likelihoods:
        squares = self._by_leader(criteria.residual_squares)
        bits = gaussian_bits(squares, self.sample.count) + self._unit_bits
        leaders = map(self.leader, range(len(self.names)))
        shapes = (nested.shape.prefix(nested.orders[candidate]) for _, nested, candidate in leaders)
        return Likelihoods(bits, np.array([shape.size + shape.searched + 1.0 for shape in shapes]))

    def nml(self) -> Floats:
        return self._by_leader(lambda each: criteria.nml_bits(each) + self._header(each))

    def prequential(self) -> Floats:
        return self._by_leader(lambda each: criteria.prequential_bits(each) + self._header(each))

    def cv(self) -> Floats:
        bits = self._by_leader(criteria.cv_bits)
        # The density of an exact fit is over one a step, but no length is below zero.
        return bits - min(0.0, float(np.fmin.reduce(bits)))

    def average(self) -> list[tuple[float, Posterior]]:
        """The fits that the mixture predicts with, and their weights."""
        lengths = [self._mixture_bits(nested) for nested in self.all_fits]
        weights = np.split(weights_of(np.hstack(lengths)), np.cumsum([*map(len, lengths)])[:-1])
        parts = []
        for name, family in self.families.items():
            shares = {
                nested: each
                for nested, each in zip(self.all_fits, weights, strict=True)
                if nested.shape.family == name and each.sum() > _SLIGHT_WEIGHT
            }
            parts += family.posteriors(shares) if shares else []
        return parts

    @property
    def _unit_bits(self) -> float:
        """What turns the length of y in steps into its density in the user's units."""
        digits, exponent = self.sample.grid
        return self.sample.count * (math.log(digits) + exponent * math.log(10)) / LN2

    def _header(self, nested: NestedFits) -> float:
        return self.subject.header_bits(nested.shape.method)

    def _mixture_bits(self, nested: NestedFits) -> Floats:
        return nested.bits + self._header(nested)

    def _by_leader(self, measure: Callable[[NestedFits], Floats]) -> Floats:
        measured = functools.cache(measure)
        leaders = map(self.leader, range(len(self.names)))
        return np.array([measured(nested.plain)[candidate] for _, nested, candidate in leaders])
