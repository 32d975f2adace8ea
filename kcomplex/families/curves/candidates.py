"""The candidates of `select_curve`: a family and an order, each with the fits behind it."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.elementary import LN2
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.families.curves import criteria
from kcomplex.families.curves.family import CurveFamily
from kcomplex.families.curves.model import family_name
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.points import Branch
from kcomplex.families.curves.prediction import Average
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Fit
from kcomplex.selection.criteria import Candidates, Likelihoods, weights_of
from kcomplex.selection.gaussian import gaussian_bits

_SLIGHT_WEIGHT = 1e-3  # Nested fits with less are left out of the average.
# The powers to which a mean raises the weights of branches and, unless the noise is white, those
# of the families within one. Tuned on real curves.
_BRANCH_RATE, _FAMILY_RATE = 0.2, 0.25
_LISTED_BITS = 10.0  # A family under transforms has rows only if it comes this near the best.


class CandidateFit(NamedTuple):
    """One fit of a candidate, and its length under the mixture."""

    bits: float
    branch: Branch
    nested: NestedFits
    candidate: int


class CurveCandidates(Candidates):
    """A candidate may have several fits: under other noise, or with other knots.

    The mixture sums over them, and the two-part code takes the likeliest. The other criteria judge
    its plain least-squares fit, and are undefined under a transform.
    """

    def __init__(
        self,
        subject: Subject,
        families: Sequence[CurveFamily],
        branches: Sequence[Branch],
        composed: bool,
    ) -> None:
        self.subject, self.branches, self.points = subject, branches, branches[0].points
        self.families, self.composed = {family.name: family for family in families}, composed
        self._bits = {
            (branch, nested): bits + self._header(nested) + subject.remainder_bits
            for branch in branches
            for nested, bits in branch.bits.items()
            if nested.shape.family in self.families
        }
        least = min(bits.min() for bits in self._bits.values())
        fits: dict[tuple[str, int], list[CandidateFit]] = {}
        for (branch, nested), lengths in self._bits.items():
            name = family_name(nested.shape, nested.sample.axis, branch.noise)
            if name in self.families or lengths.min() < least + _LISTED_BITS:
                for candidate, bits in enumerate(lengths.tolist()):
                    fit = CandidateFit(bits, branch, nested, candidate)
                    fits.setdefault((name, nested.orders[candidate]), []).append(fit)
        places = [*self.families, *sorted({name for name, _ in fits})]
        names = sorted(fits, key=lambda name: (places.index(name[0]), name[1]))
        self.names, self._by_name = names, [fits[name] for name in names]

    def leader(self, index: int) -> CandidateFit:
        """A candidate's likeliest fit; its plain one, if the criterion judges no other."""
        plain = None if self.composed else self.plain(index)
        return plain or min(self._by_name[index], key=lambda each: each.bits)

    def plain(self, index: int) -> CandidateFit | None:
        """A candidate's likeliest fit to y itself with no weights of our own, if it has one."""
        own = (each for each in self._by_name[index] if each.branch is self.branches[0])
        own = (each for each in own if each.nested.sample is self.points.plain)
        return min(own, key=lambda each: each.bits, default=None)

    def fit(self, index: int) -> Fit:
        _, branch, nested, candidate = self.leader(index)
        return self.families[nested.shape.family].coded(branch, nested, candidate)

    def mixture(self) -> Floats:
        return np.array(
            [_total(np.array([each.bits for each in alike])) for alike in self._by_name]
        )

    def likelihoods(self) -> Likelihoods:
        sample = self.points.plain
        bits = gaussian_bits(self._by_plain(criteria.residual_squares), sample.count)
        leaders = (self.plain(index) or self.leader(index) for index in range(len(self.names)))
        shapes = (nested.shape.prefix(nested.orders[at]) for *_, nested, at in leaders)
        sizes = np.array([shape.size + shape.searched + 1.0 for shape in shapes])
        return Likelihoods(bits + self._unit_bits, sizes)

    def nml(self) -> Floats:
        return self._by_plain(lambda each: criteria.nml_bits(each) + self._header(each))

    def prequential(self) -> Floats:
        return self._by_plain(lambda each: criteria.prequential_bits(each) + self._header(each))

    def cv(self) -> Floats:
        bits = self._by_plain(criteria.cv_bits)
        # The density of an exact fit is over one a step, but no length is below zero.
        return bits - min(0.0, float(np.fmin.reduce(bits)))

    def average(self, tempered: bool) -> list[Average]:
        """The fits that the mixture predicts with, and their weights.

        Branches differ mostly in how well they describe the noise, which says little of their
        means. So for a mean the weights are `tempered`, as in Grünwald's safe Bayes.
        """
        groups: dict[Branch, dict[tuple[str, int], dict[NestedFits, Floats]]] = {}
        for (branch, nested), bits in self._bits.items():
            kind = nested.shape.family, nested.sample.axis.frame.transform.power
            groups.setdefault(branch, {}).setdefault(kind, {})[nested] = bits
        lengths = {
            branch: np.array([_total(np.hstack([*each.values()])) for each in own.values()])
            for branch, own in groups.items()
        }
        totals, branches = np.array([*map(_total, lengths.values())]), list(groups)
        best = branches[int(totals.argmin())]
        # A count's mean is all there is to its law, and the tails of t(2) would bend other fits.
        law = best.noise.law
        tempered = tempered and isinstance(law, Continuous) and law.tails is not Law.STUDENT2
        white = not tempered or replace(best.noise, outliers=None).plain is not None
        # A fit that an outlier has bent deserves no second chance.
        clean = [
            np.isin(best.noise.outlier_places, each.noise.outlier_places).all() for each in branches
        ]
        rates = np.where(clean, _BRANCH_RATE if tempered else 1.0, 1.0)
        averages = []
        for branch, weight in zip(
            branches, weights_of((totals - totals.min()) * rates), strict=True
        ):
            curves, shares = (
                [],
                weight * weights_of(lengths[branch] * (1.0 if white else _FAMILY_RATE)),
            )
            for ((name, _), own), share, total in zip(
                groups[branch].items(), shares, lengths[branch], strict=True
            ):
                kept = {nested: share * np.exp2(total - bits) for nested, bits in own.items()}
                kept = {
                    nested: each for nested, each in kept.items() if each.sum() > _SLIGHT_WEIGHT
                }
                curves += self.families[name].posteriors(kept) if kept else []
            averages += [Average(branch, curves)] if curves else []
        return averages

    @property
    def _unit_bits(self) -> float:
        """What turns the length of y in steps into its density in the user's units."""
        grid = self.points.grid
        return self.points.steps.size * (math.log(grid.digits) + grid.exponent * math.log(10)) / LN2

    def _header(self, nested: NestedFits) -> float:
        # The escape to a user's function is long, but one who passes it thinks it no less likely.
        shape = nested.shape
        return self.subject.header_bits("formula" if shape.direct else shape.method)

    def _by_plain(self, measure: Callable[[NestedFits], Floats]) -> Floats:
        measured, fits = functools.cache(measure), map(self.plain, range(len(self.names)))
        return np.array([measured(fit.nested)[fit.candidate] if fit else np.nan for fit in fits])


def _total(bits: Floats) -> float:
    """The length of the mixture of codes with these lengths."""
    return -float(np.logaddexp2.reduce(-bits))
