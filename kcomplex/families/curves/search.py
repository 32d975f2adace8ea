"""The search of `select_curve`: every family, under the noise that the code length chooses.

Searching the families is dear, so the noise is chosen with a pilot: polynomials, and the shape
that the last search found best. The families are then searched again under that noise.
"""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kcomplex.families.curves.axis import Axis, Floats
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.points import Branch, Points, best_location, least_bits
from kcomplex.families.curves.sample import Sample
from kcomplex.model.composed import NoiseModel, Working
from kcomplex.model.laws import Continuous
from kcomplex.model.noise_fit import Parts, white_noise
from kcomplex.model.noise_search import Composed, Located, NoiseSearch, choose_noise

# Every fit of the families to a sample; the flag says whether y or x is transformed in it.
FitAll: TypeAlias = Callable[[Sample, bool], list[NestedFits]]

MOST_PASSES = 4
_SPARE_ORDERS = 4  # A pilot keeps so many orders above the best.
_NEAR_BITS = 10.0  # Fits further behind the best are no part of the pilot, or of the mixture.
_CLEAR_BITS = 3.0  # A change of noise that saves less is not worth another search.
_LEAST_POINTS = 6
# From so many points on, so many neighbours on each side: outliers then come in longer runs.
_HALF_WINDOWS = ((0, 2), (200, 3), (5000, 7))


def search(
    points: Points, fit_all: FitAll, parts: Parts, simple: FitAll | None = None
) -> list[Branch]:
    """The branches worth weighing. The first holds every family's fits to y itself.

    `simple` gives a few quick fits for the pilot. With it, x may be transformed too.
    """
    plain = fit_all(points.plain, False)
    pilot = _Pilot(points, parts, simple, plain)
    first = best_location(plain + pilot.on_other_axes(points.plain))
    steps, starts = points.steps, _starts(points, first) if parts.robust else ()
    chosen = choose_noise(steps, points.grid, points.rows, pilot, parts, first=first, starts=starts)
    judge, found = NoiseSearch(steps, pilot, parts), list[Composed]()
    for each in (chosen, *chosen.rivals):
        # A search of the plain sample may have bent to outliers, and left a poor pilot.
        lag = each.located.bits / 2 if each.noise.outliers and not chosen.noise.outliers else 0.0
        if each.bits <= chosen.bits + lag and pilot.passes < MOST_PASSES - 1:
            each = _searched(each, judge, pilot, fit_all)
        found.append(each)
    least = min(each.bits for each in found)
    distinct = {_key(each.noise): each for each in sorted(found, key=lambda each: -each.bits)}
    others = [each for each in distinct.values() if each.bits < least + _NEAR_BITS]
    others = [each for each in others if not set(plain) <= set(each.located.fitted)]
    opening = next((each for each in found if set(plain) <= set(each.located.fitted)), None)
    if opening is None or opening.noise.outliers:
        noise, bits = white_noise(points.rows, steps, first.location, first.variance)
        opening = Composed(noise, first, bits + first.bits)
    return [Branch(points, each) for each in (opening, *others)]


class _Pilot:
    """Fits a location quickly, for `choose_noise`."""

    def __init__(
        self, points: Points, parts: Parts, simple: FitAll | None, found: list[NestedFits]
    ) -> None:
        self.points, self.simple, self.passes, self.searched = points, simple, 1, found
        transforms = points.axis.transforms if simple and parts.transforms else []
        self.axes = [points.axis.transformed(each) for each in transforms[1:]]
        self.follow(found)

    def follow(self, found: list[NestedFits]) -> None:
        """Keep the best of a search's fits, for refitting."""
        best = {each.shape.family: each for each in sorted(found, key=least_bits, reverse=True)}
        leaders = sorted(best.values(), key=least_bits)[:2]
        near = [each for each in leaders if least_bits(each) < least_bits(leaders[0]) + _NEAR_BITS]
        self.leaders = [each.up_to(int(each.bits.argmin()) + _SPARE_ORDERS) for each in near]

    def on_other_axes(self, sample: Sample) -> list[NestedFits]:
        """The simple fits against each transform of x."""
        fits = (self.simple(sample.on(axis), True) if self.simple else [] for axis in self.axes)
        return [each for some in fits for each in some]

    def __call__(self, working: Working, noise: NoiseModel) -> Located:
        sample, bent = Sample.of(self.points.axis, working), _is_transformed(noise)
        found = [*self.on_other_axes(sample), *(self.simple(sample, bent) if self.simple else [])]
        tops = {_kind(each): each.shape.order for each in found}
        for nested in self.leaders:
            if nested.shape.order > tops.get(_kind(nested), -1) and (
                nested.shape.transforms or not bent
            ):
                found = [
                    each for each in found if _kind(each) != _kind(nested) or each.shape.order == 0
                ]
                found.append(nested.on(sample))
        return best_location(found or [self.searched[0].on(sample)])


def _searched(composed: Composed, judge: NoiseSearch, pilot: _Pilot, fit_all: FitAll) -> Composed:
    """A branch with every family searched on its best axis, again while its noise changes."""
    while pilot.passes < MOST_PASSES:
        known = composed.located.fitted
        sample = min(known, key=least_bits).sample
        if any(each in pilot.searched and each.sample is sample for each in known):
            break
        bent = _is_transformed(composed.noise) or sample.axis is not pilot.points.axis
        found = fit_all(sample, bent)
        pilot.passes, pilot.searched = pilot.passes + 1, pilot.searched + found
        pilot.follow(found)
        found += [
            each for each in known if each.sample.axis is not sample.axis and each.shape.order
        ]
        composed = judge.judged(composed.noise, best_location(found))
        further = judge.continued(composed, sample.weights)
        changed = not np.array_equal(
            further.noise.outlier_places, np.flatnonzero(sample.masses < 1e-9)
        )
        settled = further.bits > composed.bits - _CLEAR_BITS and (
            composed.noise.atom or not changed
        )
        if settled or pilot.passes == MOST_PASSES or further is composed:
            break
        composed = further
    return composed


def _kind(nested: NestedFits) -> tuple[str, Axis]:
    return nested.shape.family, nested.sample.axis


def _key(noise: NoiseModel) -> tuple[object, ...]:
    """Starts that end in the same branch must not be counted twice."""
    return type(noise.law), noise.transform, noise.atom is None, noise.outlier_places.tobytes()


def _is_transformed(noise: NoiseModel) -> bool:
    return bool(noise.transform.power) or not isinstance(noise.law, Continuous)


def _starts(points: Points, first: Located) -> Iterator[Floats]:
    """Locations that owe nothing to the point itself: its neighbours' median, and a refit."""
    y = points.plain.y
    if y.size < _LEAST_POINTS or points.plain.most_columns < 2:
        return
    yield points.steps - local_residuals(points.plain)
    nested = min(first.fitted, key=least_bits)
    leverage = (
        first.variance * nested.sample.masses / nested.shrunk(int(nested.bits.argmin())).noise
    )
    if np.max(leverage) > 1 / 2:
        yield points.steps - (points.steps - first.location) / np.maximum(1 - leverage, 1e-3)


def local_residuals(sample: Sample) -> Floats:
    """Each y less the median of its neighbours. No fit is needed, so no outlier can bend one."""
    y, half = sample.y, max(half for least, half in _HALF_WINDOWS if sample.y.size >= least)
    padded = np.r_[y[2 * half : half : -1], y, y[-half - 2 : -2 * half - 2 : -1]]
    windows, middles = sliding_window_view(padded, 2 * half + 1), np.empty((y.size, 2))
    for part, _ in sample.axis.chunks(2 * half):
        middles[part] = np.sort(np.delete(windows[part], half, axis=1))[:, half - 1 : half + 1]
    lower, upper = middles.T
    residuals = y - (lower + upper) / 2
    # Beside a jump, a point agrees with half of its neighbours.
    beside = np.abs(y - np.clip(y, lower, upper)) < np.abs(residuals) / 2
    usual = 2 * np.median(np.abs(residuals))
    return np.asarray(np.where(beside, np.clip(residuals, -usual, usual), residuals))
