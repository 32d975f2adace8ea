"""Averaging fitted curves, and carrying them on beyond the data."""

from collections.abc import Sequence

import numpy as np

from kcomplex.families.curves.axis import Axis, Floats
from kcomplex.families.curves.nested_fits import Posterior

_PROBES = np.linspace(0, 1, 41)
_STRAIGHT = 8.0  # A curve whose trend is this many times its bends goes on for one more range.
_FURTHEST = 1e100


def averaged(
    parts: Sequence[tuple[float, Posterior]], axis: Axis, variance: bool, tame: bool
) -> Floats:
    """The mean of weighted curves at each place, and the variance about it if that is wanted."""
    axis = axis.moved(np.clip(axis.places, -_FURTHEST, _FURTHEST))
    mass, mean, spread = 0.0, np.zeros(axis.places.size), np.zeros(axis.places.size)
    for weight, curve in parts:
        own = _tamed(curve, axis, variance) if tame else curve.moments(axis, variance)
        shift = own[0] - mean
        mean += shift * (weight / (mass + weight))
        if variance:
            spread += weight * (own[1] + shift * shift * (mass / (mass + weight)))
        mass += weight
    return np.array([mean, spread / mass])


def _tamed(curve: Posterior, axis: Axis, variance: bool) -> Floats:
    """Past its reach a curve keeps its overall slope, for longer the straighter it is."""
    reach = curve.shape.reach()
    held = np.clip(axis.places, -reach, 1 + reach)
    moments, beyond = curve.moments(axis.moved(held), variance), axis.places - held
    if beyond.any():
        columns = curve.shape.columns(axis.moved(_PROBES))
        centred = _PROBES - 0.5
        slopes = columns @ centred / (centred @ centred)
        slope, values = float(curve.mean @ slopes), curve.mean @ columns
        bends = float(np.std(values - slope * centred))
        trend = abs(slope) * centred.std()
        horizon = (trend / (_STRAIGHT * bends + 1e-12 * trend + 1e-300)) ** 4 + 1e-100
        followed = horizon * np.tanh(beyond / horizon)
        moments[0] += slope * followed
        # Variance grows by the slope's own, by the trend that was dropped, and by unseen bends.
        moments[1] += np.square(beyond) * np.square(slopes @ curve.root).sum()
        moments[1] += np.square(slope * (beyond - followed))
        moments[1] += bends**2 * np.minimum(np.abs(beyond) * curve.shape.order, 2 + np.abs(beyond))
    return moments
