"""Averaging fitted curves, and carrying them on beyond the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import LOG
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.nested_fits import Posterior
from kcomplex.families.curves.points import Branch
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import LINK_STEPS, Continuous, Counts
from kcomplex.model.predictive import Predictive
from kcomplex.model.scales import Rows, Varying

# How a curve may go beyond the data. The mean follows TAME; an interval also covers the next two.
# Where a formula wins, LAWFUL takes the place of TAME and LEVELLING: only formulas are not tamed.
TAME, GOING_ON, LEVELLING, AS_IT_IS, LAWFUL = range(5)

_PROBES = np.linspace(0, 1, 41)
_STRAIGHT = 8.0  # A curve whose trend is this many times its bends goes on for one more range.
_MOST_REACHES = 4.0
_MOST_LOG_DOUBT = 0.6  # In nats. More would make an interval of a logarithm boundless.
_FURTHEST = 1e100
_LEVELLING_RANGES = 0.15  # A curve that levels off follows its slope for about this far.
_STEEPEST = 4.0  # In its own rises over the range: a formula's slope beyond noisy data.
_FORMULA_RANGES = 0.5  # A formula that does not win is followed for about this far.
_EDGE = 0.05  # The share of the range over which the slope at an end is taken.
_MOST_FOLLOWED_SIZE = 4  # Up to a cubic, going on means as the curve is.
_CLEAR_RATIO = 10.0  # But only if its variance is this many times the noise's.
_BEND_SHARE = 0.15  # Of how far a curve has gone on: the doubt in that.
_TESTED_NOISES = 50.0  # That doubt shrinks for a formula that varies by more. Tuned on real laws.


class Average(NamedTuple):
    """Weighted curves of one branch."""

    branch: Branch
    curves: Sequence[tuple[float, Posterior]]

    @property
    def weight(self) -> float:
        """Their total."""
        return sum(weight for weight, _ in self.curves)

    @property
    def noise(self) -> float:
        """The variance that they leave, at a weight of 1."""
        return sum(weight * curve.noise for weight, curve in self.curves) / self.weight

    def interval(self, axis: Axis, course: int, level: float, sigma: Floats | None) -> Floats:
        """The lower and upper ends at new places."""
        new = self.at(axis, course, True, sigma, self.branch.loosened)
        return np.array([new.quantile((1 - level) / 2), new.quantile((1 + level) / 2)])

    def at(
        self,
        axis: Axis,
        course: int,
        doubt: bool,
        sigma: Floats | None = None,
        noise: NoiseModel | None = None,
    ) -> Predictive:
        """The distribution of y at new places; with the curves' own doubt, if that is wanted."""
        branch, sample = self.branch, self.branch.all_fits[0].sample
        location, variance = averaged(self.curves, axis, doubt, course, self._growth)
        variance = np.minimum(variance, np.square(_MOST_LOG_DOUBT * self._growth))
        noise, known = noise or branch.estimated, branch.points.axis
        shares = np.interp(axis.places, known.distinct, known.shares[known.firsts])
        if sigma is None and (stated := branch.points.sigma) is not None:
            logs = np.add.reduceat(np.log(stated), known.firsts) / np.diff(
                known.firsts, append=stated.size
            )
            sigma = np.exp(np.interp(axis.places, known.distinct, logs))
        rows = Rows(shares.size, shares[:, None], sigma=sigma)
        coded = branch.noise.scale
        scales = len(coded.profile.levels) if isinstance(coded, Varying) else 1
        spent = min(branch.leader.shape.size, sample.count / 2)
        new = Predictive.of(
            noise,
            location + sample.level.steps,
            rows,
            variance,
            (sample.count - spent) / scales,
            branch.shocks,
        )
        if isinstance(noise.law, Continuous):
            new.laws[:, 1] *= math.sqrt(self.noise / branch.leader.noise)
        return new

    @property
    def _growth(self) -> float:
        """The rise on the working scale that multiplies y by e; infinite if y is no exponential."""
        noise = self.branch.noise
        if noise.transform.power == LOG:
            return noise.transform.pivot
        return LINK_STEPS if isinstance(noise.law, Counts) else math.inf


def averaged(
    parts: Sequence[tuple[float, Posterior]], axis: Axis, variance: bool, course: int, growth: float
) -> Floats:
    """The mean of weighted curves at each place, and the variance about it if that is wanted."""
    mass, mean, spread = 0.0, np.zeros(axis.places.size), np.zeros(axis.places.size)
    axes: dict[int, Axis] = {}
    for weight, curve in parts:
        if (power := curve.frame.transform.power) not in axes:
            framed = axis.framed(curve.frame)
            axes[power] = framed.moved(np.clip(framed.places, -_FURTHEST, _FURTHEST))
        own = _carried(curve, axes[power], variance, course, growth)
        shift = own[0] - mean
        mean += shift * (weight / (mass + weight))
        if variance:
            spread += weight * (own[1] + shift * shift * (mass / (mass + weight)))
        mass += weight
    return np.array([mean, spread / mass])


def _carried(curve: Posterior, axis: Axis, variance: bool, course: int, growth: float) -> Floats:
    inside = np.clip(axis.places, 0, 1)
    beyond = axis.places - inside
    if course == LAWFUL and not curve.shape.direct:
        course = TAME
    if course == AS_IT_IS or not beyond.any():
        return curve.moments(axis, variance)
    if curve.shape.lawlike and (course != TAME or curve.shape.searched == 0 or growth == math.inf):
        return curve.moments(axis, variance)
    if curve.shape.direct and course != LEVELLING:
        return _followed(curve, axis, variance, course)
    edges = curve.moments(axis.moved(inside), variance)
    if course == TAME:
        moments = _tamed(curve, axis, variance)
        if growth < math.inf and curve.frame.transform.power != LOG:
            # Exponential growth is followed for a factor of e, and then along its tangent.
            top = curve.shape.values(axis.moved(_PROBES), curve.mean).max()
            excess = np.maximum((moments[0] - top) / growth, 1) * (beyond != 0) + (beyond == 0)
            moments[0] -= growth * (excess - 1 - np.log(excess))
        return moments
    ends = curve.shape.values(axis.moved(np.array([0, _EDGE, 1 - _EDGE, 1])), curve.mean)
    slopes = np.where(beyond < 0, ends[1] - ends[0], ends[3] - ends[2]) / _EDGE
    if course == LEVELLING:
        edges[0] += slopes * _LEVELLING_RANGES * np.tanh(beyond / _LEVELLING_RANGES)
        return edges
    values = curve.shape.values(axis.moved(_PROBES), curve.mean)
    clear = values.var() > _CLEAR_RATIO * curve.noise
    if not clear:  # Its bends and the slope at its end may be noise.
        slopes = np.clip(slopes, -np.ptp(values), np.ptp(values))
    if curve.shape.size <= (_MOST_FOLLOWED_SIZE if clear else 2):
        moments = curve.moments(axis.moved(np.clip(axis.places, -1e20, 1e20)), variance)
    else:
        moments = edges + np.array([slopes * beyond, 0 * beyond])
    if growth < math.inf:  # A logarithm goes on no faster than it rose over the data.
        moments[0] = np.minimum(moments[0], edges[0] + np.ptp(values) * np.abs(beyond))
    moments[1] += np.square(
        _BEND_SHARE * (moments[0] - edges[0]) * np.minimum(np.abs(beyond) * 2, 1)
    )
    return moments


def _followed(curve: Posterior, axis: Axis, variance: bool, course: int) -> Floats:
    """A formula beyond the data, where it may meet a pole. Its slope is bounded by the evidence."""
    inside = np.clip(axis.places, 0, 1)
    beyond, values = axis.places - inside, curve.shape.values(axis.moved(_PROBES), curve.mean)
    clarity = min(float(values.std()) / math.sqrt(curve.noise), 1e30) + 1e-30
    if course == TAME:
        beyond = _FORMULA_RANGES * np.tanh(beyond / _FORMULA_RANGES)
    steepest = _STEEPEST * (1.0 if course == TAME else max(clarity * clarity / _CLEAR_RATIO, 1.0))
    edges, moments = (
        curve.moments(axis.moved(each), variance) for each in (inside, inside + beyond)
    )
    most = steepest * np.ptp(values) * np.abs(beyond)
    rises = np.clip(moments[0] - edges[0], -most, most)
    variances = np.fmin(moments[1], edges[1] + np.square(most))
    if course == GOING_ON:
        share = _BEND_SHARE * min(_TESTED_NOISES / clarity, 1.0)
        variances += np.square(share * rises * np.minimum(np.abs(beyond) * 2, 1))
    return np.array([edges[0] + rises, variances])


def _tamed(curve: Posterior, axis: Axis, variance: bool) -> Floats:
    """Past its reach a curve keeps its overall slope, for longer the straighter it is."""
    columns = curve.shape.columns(axis.moved(_PROBES))
    values = curve.mean @ columns
    # The less noise there is, the further a fit is borne out.
    clarity = math.log10(max(float(values.var()) / curve.noise, 1.0))
    reach = curve.shape.reach() * min(max(clarity - 1, 1.0), _MOST_REACHES)
    held = np.clip(axis.places, -reach, 1 + reach)
    moments, beyond = curve.moments(axis.moved(held), variance), axis.places - held
    if beyond.any():
        centred = _PROBES - 0.5
        slopes = columns @ centred / (centred @ centred)
        slope = float(curve.mean @ slopes)
        bends = float(np.std(values - slope * centred))
        trend = abs(slope) * centred.std()
        horizon = (trend / (_STRAIGHT * bends + 1e-12 * trend + 1e-300)) ** 4 + 1e-100
        followed = horizon * np.tanh(beyond / horizon)
        moments[0] += slope * followed
        if clarity > 2:  # At first it keeps the slope that it has at its end.
            ends = np.where(beyond < 0, values[1] - values[0], values[-1] - values[-2]) / _PROBES[1]
            near = _EDGE * min(clarity - 2, 2.0)
            own = ends - slope * horizon / (horizon + near)
            moments[0] += own * near * np.tanh(beyond / near)
        # Variance grows by the slope's own, by the trend that was dropped, and by unseen bends.
        moments[1] += np.square(beyond) * np.square(slopes @ curve.root).sum()
        moments[1] += np.square(slope * (beyond - followed))
        moments[1] += bends**2 * np.minimum(np.abs(beyond) * curve.shape.order, 2 + np.abs(beyond))
    return moments
