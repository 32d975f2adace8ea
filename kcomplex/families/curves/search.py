"""The search of `select_curve`: every family, under the noise that the code length chooses.

Searching the families is dear, so the noise is chosen with a pilot: polynomials, and the shape
that the last search found best. The families are then searched again under that noise.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.outliers import without_suspects
from kcomplex.families.curves.points import Branch, Points, best_location, least_bits
from kcomplex.families.curves.sample import Sample
from kcomplex.model.composed import NoiseModel, Working
from kcomplex.model.laws import Continuous
from kcomplex.model.noise_fit import Parts, white_noise
from kcomplex.model.noise_search import Composed, Located, NoiseSearch, choose_noise

# The constant, if x has no transform, and then every fit of the families.
FitAll: TypeAlias = Callable[[Sample], list[NestedFits]]
# The polynomials up to a degree.
FitQuickly: TypeAlias = Callable[[Sample, int], list[NestedFits]]

MOST_PASSES = 4
_PILOT_DEGREE, _FLEXIBLE_DEGREE = 8, 30
_SPARE_ORDERS = 4  # A pilot keeps so many orders above the best.
_NEAR_BITS = (
    10.0  # Fits further behind the best are no part of the pilot; twice as far, of the mixture.
)
_MANY_POINTS, _SLIGHT_SHARE = 150, 0.04  # The share is of a bit for each point.
_CLEAR_BITS = 3.0  # A change of noise that saves less is not worth another search.


def search(
    points: Points, fit_all: FitAll, parts: Parts, quickly: FitQuickly | None = None
) -> list[Branch]:
    """The branches worth weighing. The first holds every family's fits to y itself.

    `quickly` serves the pilot. With it, x may be transformed too.
    """
    pilot, steps, starts = _PilotFits(points, parts, fit_all, quickly), points.steps, []
    plain = pilot.searched(points.plain)
    first = best_location(plain + pilot.on_other_axes(points.plain), steps)
    flexible = quickly(points.plain, _FLEXIBLE_DEGREE)[0] if quickly else None
    if parts.robust and (rest := without_suspects(points, min(plain, key=least_bits), flexible)):
        starts.append(best_location(pilot.searched(rest), steps).location)
    chosen = choose_noise(steps, points.grid, points.rows, pilot, parts, first=first, starts=starts)
    judge = NoiseSearch(steps, pilot, parts)
    noise, bits = white_noise(points.rows, steps, first.location, first.variance)
    white = Composed(noise, first, bits + first.bits)
    # Among many points, weights that save so little would lead a search to the same shapes.
    slight = steps.size > _MANY_POINTS and chosen.bits > white.bits - _SLIGHT_SHARE * steps.size
    if (
        not slight
        or chosen.noise.outliers
        or min(chosen.located.fitted, key=least_bits).sample.transformed
    ):
        chosen = _searched(chosen, judge, pilot)._replace(rivals=chosen.rivals)
    found = sorted([chosen, *chosen.rivals], key=lambda each: each.bits)
    opening = next((each for each in found if plain[0] in each.located.fitted), None)
    opening = white if opening is None or opening.noise.outliers else opening
    distinct = {_key(opening.noise): opening}
    for each in found:
        if each.bits < found[0].bits + 2 * _NEAR_BITS and plain[0] not in each.located.fitted:
            distinct.setdefault(_key(each.noise), each)
    return [Branch(points, each) for each in distinct.values()]


class _PilotFits:
    """Fits a location quickly, for `choose_noise`, with the best shapes of the searches so far."""

    def __init__(
        self, points: Points, parts: Parts, fit_all: FitAll, quickly: FitQuickly | None
    ) -> None:
        self.points, self._fit_all, self._quickly = points, fit_all, quickly
        transforms = points.axis.transforms if quickly and parts.transforms else []
        self._axes = [points.axis.transformed(each) for each in transforms[1:]]
        self._leaders: list[NestedFits] = []
        self.passes: list[list[NestedFits]] = []

    def searched(self, sample: Sample) -> list[NestedFits]:
        """Every family's fits, the best of which are kept for refitting."""
        for found in self.passes:
            if found[0].sample.same_as(sample):
                return found
        self.passes.append(found := self._fit_all(sample))
        best = {each.shape.family: each for each in sorted(found, key=least_bits, reverse=True)}
        leaders = sorted(best.values(), key=least_bits)[:2]
        near = [each for each in leaders if least_bits(each) < least_bits(leaders[0]) + _NEAR_BITS]
        near = [each.up_to(int(each.bits.argmin()) + _SPARE_ORDERS) for each in near]
        self._leaders = near + self._leaders[:1]
        return found

    def on_other_axes(self, sample: Sample) -> list[NestedFits]:
        """The quick fits against each transform of x."""
        return [each for axis in self._axes for each in self._quick(sample.on(axis))]

    def __call__(self, working: Working, noise: NoiseModel) -> Located:
        sample = Sample.of(self.points.axis, working, noise)
        found = {_kind(each): each for each in self._quick(sample) + self.on_other_axes(sample)}
        for nested in self._leaders:
            other = found.get(_kind(nested))
            if (nested.shape.transforms or not sample.transformed) and nested.shape.order:
                refit = nested.on(sample)
                found[_kind(nested)] = min(other or refit, refit, key=least_bits)
        return best_location([*found.values()] or [self.passes[0][0].on(sample)], self.points.steps)

    def _quick(self, sample: Sample) -> list[NestedFits]:
        return self._quickly(sample, _PILOT_DEGREE) if self._quickly else []


def _searched(composed: Composed, judge: NoiseSearch, pilot: _PilotFits) -> Composed:
    """A branch with every family searched on its best axis, again while its noise changes."""
    for turn in range(turns := MOST_PASSES - len(pilot.passes)):
        known = composed.located.fitted
        sample = min(known, key=least_bits).sample
        if any(each is pilot.passes[0][0] and each.sample is sample for each in known):
            break
        found = pilot.searched(sample)
        # The searches are not exhaustive, so the pilot's own shape may still be the best.
        least = min(map(least_bits, found))
        others = [
            each
            for each in known
            if (each.sample.axis is not sample.axis and not each.shape.direct)
            or least_bits(each) < least - _CLEAR_BITS
        ]
        # An earlier search of the same problem may have counted from another level.
        found = found + (
            others if found[0].sample is sample else [each.on(found[0].sample) for each in others]
        )
        if pilot.passes[0][0] in known:
            return judge.judged(composed.noise, best_location(found, judge.steps))
        composed = judge.judged(composed.noise, best_location(found, judge.steps))
        further = judge.continued(composed, sample.weights)
        same = np.array_equal(further.noise.outlier_places, np.flatnonzero(sample.masses < 1e-9))
        if turn == turns - 1 or further is composed:
            break
        if further.bits > composed.bits - _CLEAR_BITS and (same or composed.noise.atom):
            break
        composed = further
    return composed


def _kind(nested: NestedFits) -> tuple[str, Axis]:
    return nested.shape.family, nested.sample.axis


def _key(noise: NoiseModel) -> tuple[object, ...]:
    """Starts that end in the same branch must not be counted twice."""
    law = noise.law._replace(scale=1.0) if isinstance(noise.law, Continuous) else type(noise.law)
    return (
        law,
        noise.transform,
        type(noise.scale),
        noise.atom is None,
        noise.outlier_places.tobytes(),
    )
