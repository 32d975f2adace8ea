"""`Points`: the data that curves explain, and `Branch`: their fits under one noise model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.data.aliases import Floats, Integers
from kcomplex.data.grid import Grid
from kcomplex.data.typed import Form
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.criteria import exact_fits
from kcomplex.families.curves.nested_fits import NestedFits, Posterior
from kcomplex.families.curves.sample import Sample
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Continuous
from kcomplex.model.noise_fit import unrounded
from kcomplex.model.noise_search import Composed, Located, plain_working
from kcomplex.model.predictive import Shocks, shocks_of
from kcomplex.model.scales import Profile, Rows, Varying
from kcomplex.runtime.lazy import lazy
from kcomplex.selection.gaussian import gaussian_bits

_MANY_POINTS = 5000  # From here on, no point has enough leverage to matter.
# No noise at all is a hypothesis of its own, as likely as all the 64 octaves of σ together.
_EXACT_BITS = 6.0
_LEAST_LOOSENED = 10
_MOST_CHECKED = 24
_UNCHECKED_BITS = 8.0


@dataclass(frozen=True, eq=False)
class Points:
    """y in steps of its grid, and any stated errors, in the order of an axis."""

    axis: Axis
    form: Form
    grid: Grid
    steps: Integers
    sigma: Floats | None = None

    @lazy
    def rows(self) -> Rows:
        """What the noise may follow."""
        return rows_of(self.axis)._replace(sigma=self.sigma)

    @lazy
    def plain(self) -> Sample:
        """y itself, weighted by nothing but the stated errors."""
        return Sample.of(self.axis, plain_working(self.steps, self.rows))


def rows_of(axis: Axis) -> Rows:
    """The rows of an axis that has no transform. A signal's are in order of time."""
    name = "x" if axis.given else "the index"
    return Rows(axis.places.size, axis.shares[:, None], [name], ordered=not axis.given)


def least_bits(nested: NestedFits) -> float:
    """The length of the best of these fits."""
    return float(nested.bits.min())


def best_location(all_fits: Sequence[NestedFits], steps: Integers) -> Located:
    """The location of the best of some fits to one response, which `fitted` holds."""
    lengths = {nested: nested.bits for nested in all_fits}
    if all_fits[0].sample.known:
        lengths = _checked(lengths, steps, _MOST_CHECKED // 4)
    nested = min(all_fits, key=lambda each: lengths[each].min())
    sample, candidate = nested.sample, int(lengths[nested].argmin())
    mean, variance = nested.shrunk(candidate).moments(sample.axis, sample.y.size < _MANY_POINTS)
    bits = float(nested.bits[candidate]) - _gaussian_bits(sample, mean)
    return Located(mean + sample.level.steps, bits, variance, list(all_fits))


def _checked(
    lengths: dict[NestedFits, Floats], steps: Integers, most: int
) -> dict[NestedFits, Floats]:
    """The lengths of counts or outcomes themselves, less the noise model's own bits.

    Least squares overrates a curve that chases rare events. So the likeliest few, and the simplest
    of each family, are measured under the true law; the rest are put behind those.
    """
    ranked = sorted(
        ((bits, nested, at) for nested in lengths for at, bits in enumerate(lengths[nested])),
        key=lambda each: each[0],
    )
    checked = {nested: np.full(nested.bits.size, np.nan) for nested in lengths}
    for turn, (bits, nested, at) in enumerate(ranked):
        sample = nested.sample
        if turn < most or (nested.orders[at] <= 2 and nested.shape.stride):
            assert sample.noise is not None
            mean = nested.shrunk(at).moments(sample.axis, False)[0]
            own = sample.noise.row_bits(mean + sample.level.steps, steps)[
                sample.masses > 1e-11
            ].sum()
            checked[nested][at] = own + bits - _gaussian_bits(sample, mean)
    floor = np.nanmin(np.hstack([*checked.values()])) + _UNCHECKED_BITS - ranked[0][0]
    return {
        nested: np.where(np.isnan(own), floor + lengths[nested], own)
        for nested, own in checked.items()
    }


def _gaussian_bits(sample: Sample, mean: Floats) -> float:
    """The length of the response about a curve, as weighted least squares sees it."""
    squares = sample.squares(sample.y - mean) + sample.floor
    return float(gaussian_bits(np.array(squares), sample.count)) - sample.log_weights / math.log(4)


@dataclass(frozen=True, eq=False)
class Branch:
    """Fits to one working response, and the noise model that goes with the best of them."""

    points: Points
    composed: Composed

    @property
    def noise(self) -> NoiseModel:
        """As it is coded."""
        return self.composed.noise

    @property
    def all_fits(self) -> list[NestedFits]:
        """They may differ in their transform of x."""
        all_fits: list[NestedFits] = self.composed.located.fitted
        return all_fits

    @lazy
    def leader(self) -> Posterior:
        """The curve that the noise was fitted about."""
        nested = min(self.all_fits, key=least_bits)
        return nested.shrunk(int(nested.bits.argmin()))

    @lazy
    def estimated(self) -> NoiseModel:
        """The noise with its scales unrounded."""
        location, _, variance, _ = self.composed.located
        return unrounded(self.noise, self.points.steps, location, variance)

    @lazy
    def loosened(self) -> NoiseModel:
        """`estimated` for an interval. Unless the noise is white, its scale follows x a little.

        A change of scale that is too faint to be worth its code still narrows intervals on real
        curves, when it is shrunk by that code's prior.
        """
        noise, (location, _, variance, _) = self.noise, self.composed.located
        white = replace(noise, outliers=None).plain
        few = self.points.steps.size < _LEAST_LOOSENED
        if white or few or noise.scale is not None or not isinstance(noise.law, Continuous):
            return self.estimated
        noise = replace(noise, scale=Varying(Profile(0, (0, 0, 0), 1.0))).bound(location)
        return unrounded(noise, self.points.steps, location, variance)

    @lazy
    def shocks(self) -> Shocks:
        """The errors that a mean is taken over."""
        return shocks_of(self.estimated, self.composed.located.location, self.points.steps)

    @lazy
    def bits(self) -> dict[NestedFits, Floats]:
        """Each candidate's length under the mixture, but for the name of its family.

        It is the Gaussian length, plus what the true law changes at the best fit.
        """
        lengths = {nested: nested.bits for nested in self.all_fits}
        if self.all_fits[0].sample.known:
            lengths = _checked(lengths, self.points.steps, _MOST_CHECKED)
        change = self.composed.bits - min(each.min() for each in lengths.values())
        return {
            nested: bits + change - _EXACT_BITS * exact_fits(nested)
            for nested, bits in lengths.items()
        }
