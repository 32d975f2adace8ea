"""A first guess at the outliers, which a flexible curve would take for features."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.nested_fits import NestedFits
from kcomplex.families.curves.points import Points, best_location
from kcomplex.families.curves.sample import Sample
from kcomplex.model.composed import Working
from kcomplex.model.named_outliers import LEAST_ROWS, suspects
from kcomplex.model.noise_fit import white_noise

_SLACK_BITS = 3.0  # The error of a quick estimate of what naming outliers saves.
_FEW_POINTS = 150
_POINTS_A_GUESS = 25


def without_suspects(points: Points, best: NestedFits, quick: NestedFits | None) -> Sample | None:
    """The points less those that seem outliers, given the best fits to them as they are.

    `quick` holds flexible fits that are cheap to repeat.
    """
    sample = points.plain
    if sample.count < LEAST_ROWS or sample.most_columns < 2:
        return None
    local = sample.masses * np.square(sample.local_residuals) + ROUNDING_VARIANCE
    if sample.count > _FEW_POINTS:
        pilot, slack, guesses = best, 3 * _SLACK_BITS, [suspects(local, -_SLACK_BITS)]
    else:
        # Among few points an outlier passes for a feature, or hides the curve that would expose
        # it. Only a fit without it tells, so a quick family tries several guesses.
        pilot, slack, guesses = quick or best, _SLACK_BITS, []
        wild = max(1, sample.count // _POINTS_A_GUESS)
        for squares in (local, _held_out_squares(best)):
            ranked = np.argsort(-squares)
            guesses += [suspects(squares, _SLACK_BITS), ranked[:wild], ranked[1 : wild + 1]]
    distinct = {np.sort(each).tobytes(): np.sort(each) for each in guesses if each.size}
    if not distinct:
        return None
    tried = [_length(points, pilot, wild) for wild in distinct.values()]
    bits, found = min(tried, key=lambda each: each[0])
    if bits < _length(points, pilot, np.zeros(0, np.intp))[0] + slack:
        return found
    # The pilot may be too stiff to tell.
    return tried[0][1] if sample.count <= _FEW_POINTS and guesses[0].size else None


def _length(points: Points, pilot: NestedFits, wild: NDArray[np.intp]) -> tuple[float, Sample]:
    """The bits of Gaussian noise and these outliers, and the sample without them."""
    sample = points.plain
    if wild.size:
        weights, response = sample.masses.copy(), points.steps.astype(np.float64)
        weights[wild], response[wild] = 0.0, np.median(response)
        sample = Sample.of(points.axis, Working(response, weights, 1.0))
    located = best_location([pilot.on(sample) if wild.size else pilot], points.steps)
    noise = white_noise(points.rows, points.steps, located.location, located.variance, wild)
    return located.bits + noise.bits, sample


def _held_out_squares(nested: NestedFits) -> Floats:
    """Each y's squared miss of the best fit to the other points, scaled to the noise's variance."""
    sample = nested.sample
    curve = nested.shrunk(int(nested.bits.argmin()))
    mean, variance = curve.moments(sample.axis, True)
    spare = np.maximum(1 - sample.masses * variance / curve.noise, 1e-9)
    return np.asarray(sample.masses * np.square(sample.y - mean) / spare + ROUNDING_VARIANCE)
