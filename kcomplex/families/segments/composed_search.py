"""Breaks that memory, seasons, a transform and the noise's law cannot explain.

The search alternates. Given the breaks, each column takes the background and the noise that make
it shortest. Given those, pieces are split wherever that may pay, and then merged again, the
weakest break first; the length of each partition on the way is that of its own fit.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.segments.background import (
    MOST_ORDER,
    MOST_SEASONS,
    Background,
    Season,
    likely_seasons,
)
from kcomplex.families.segments.lengths import partition_nats
from kcomplex.families.segments.regression import (
    Breaks,
    Track,
    TrackFit,
    add_gains,
    bits_of,
    first_fit,
    refit,
    with_noise,
)
from kcomplex.model.atoms import heaped_value
from kcomplex.numerics.partitions.costs import Bounds, Cost
from kcomplex.runtime.progress import advance

_SPLITS = 12  # Rounds, each of which may double the pieces.
_HOPE_NATS = 3.0  # A cut that falls short by less is tried, since a second may make it pay.
_FEW_BREAKS = 10  # Up to here they are removed one at a time.
_SHORT_VALUES = 1 << 12
_LONGEST_LAG = 400
_OUTLIER_RUN = 3
_HOPELESS_BITS = 40.0
_KIND_BITS = {Cost.MEAN: 1.0, Cost.TREND: 2.0, Cost.VARIANCE: 2.0}


class Limits(NamedTuple):
    """The user's options."""

    least: dict[Cost, int]  # For each kind of change that is allowed, the fewest rows in a piece.
    most: int | None
    robust: bool
    memory: bool
    period: int | None


class Segmentation(NamedTuple):
    """Breaks, and each column's fit."""

    breaks: Breaks
    fits: tuple[TrackFit, ...]

    @property
    def size(self) -> int:
        """The number of pieces."""
        return self.breaks.bounds.size - 1

    @property
    def bits(self) -> float:
        """The mixture's length."""
        cost, bounds = self.breaks
        lengths = np.diff(bounds).astype(np.float64)
        nats = partition_nats(lengths, np.array([lengths.size]), int(bounds[-1]))[0]
        return float(nats / math.log(2) + _KIND_BITS[cost] + sum(map(bits_of, self.fits)))

    def with_breaks(self, cost: Cost, bounds: Bounds) -> "Segmentation":
        """The same backgrounds and laws, fitted with other breaks."""
        breaks = Breaks(cost, bounds)
        advance(0)
        return Segmentation(breaks, tuple(refit(fit, breaks) for fit in self.fits))

    def gains(self, stretches: Bounds, net: bool = True) -> Floats:
        """At each place in each (start, stop), about the nats that a break there saves."""
        gains = np.full(self.breaks.bounds[-1], -np.inf)
        for fit in self.fits:
            gains[fit.track.times] = 0
        for fit in self.fits:
            add_gains(fit, self.breaks, stretches, gains, net)
        return gains


class _Leaders:
    """The best that has been found for each kind of change and number of pieces."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.found: dict[tuple[Cost, int], tuple[float, Segmentation]] = {}

    @property
    def best(self) -> Segmentation:
        return min(self.found.values(), key=lambda each: each[0])[1]

    def kept(self, found: Segmentation) -> Segmentation:
        key, bits = (found.breaks.cost, found.size), found.bits
        if (
            found.size <= (self.limits.most or math.inf)
            and bits < self.found.get(key, (math.inf,))[0]
        ):
            self.found[key] = bits, found
        return found

    def explore(self, cost: Cost, openings: Sequence[Segmentation]) -> None:
        """Search the breaks of one kind; then the background, and if it helps them again."""
        least = self.limits.least[cost]
        firsts = (each.with_breaks(cost, _spaced(each.breaks.bounds, least)) for each in openings)
        path = [self.kept(each) for first in firsts for each in _path(first, least)]
        leader = min((each for each in path if each.size > 1), key=_length, default=None)
        if leader and leader.bits < self.best.bits + _HOPELESS_BITS:
            again = min((_settled(each, self.limits) for each in _variants(leader)), key=_length)
            for each in _path(again, least) if again.bits < leader.bits - 1 else ():
                self.kept(each)


def search(tracks: Sequence[Track], start: Breaks, limits: Limits) -> list[Segmentation]:
    """The best that was found for each kind of change and number of pieces.

    The search begins both with no break and with those of `start`.
    """
    leaders, whole = _Leaders(limits), np.array([0, tracks[0].size])
    kinds: list[Cost] = [cost for cost in limits.least if cost is not Cost.VARIANCE]
    kinds = kinds or [Cost.VARIANCE]
    unbroken = leaders.kept(_opening(tracks, Breaks(kinds[-1], whole), limits))
    leaders.kept(_settled(unbroken.with_breaks(kinds[0], whole), limits, noise=False))
    start = start._replace(bounds=_spaced(start.bounds, limits.least[start.cost]))
    broken = start.bounds.size > 2
    if whole[-1] * len(tracks) <= _SHORT_VALUES:
        openings = [leaders.best]
        openings += [leaders.kept(_opening(tracks, start, limits))] if broken else []
        for cost in limits.least:
            leaders.explore(cost, openings)
    else:  # Each kind goes on from the best so far.
        for cost in limits.least:
            leaders.explore(cost, [leaders.best])
        if broken and leaders.best.with_breaks(*start).bits < leaders.best.bits + _HOPELESS_BITS:
            leaders.explore(start.cost, [leaders.kept(_opening(tracks, start, limits))])
    if limits.memory and Cost.MEAN in limits.least and (changes := _changes(tracks)):
        leaders.kept(_opening(changes, Breaks(Cost.MEAN, whole), limits))
    return [found for _, (_, found) in sorted(leaders.found.items())]


def _changes(tracks: Sequence[Track]) -> list[Track]:
    """The changes of columns that often stay as they are, as balances and prices do."""
    changes = [
        track._replace(
            steps=np.diff(track.steps, prepend=track.steps[0]), first=int(track.steps[0])
        )
        for track in tracks
    ]
    return changes if all(heaped_value(each.steps) == 0 for each in changes) else []


def _variants(found: Segmentation) -> Iterator[Segmentation]:
    """It, and the same without the shortest pieces, which may be outliers."""
    yield found
    cost, bounds = found.breaks
    if (short := np.flatnonzero(np.diff(bounds) <= _OUTLIER_RUN)).size:
        ends = np.setdiff1d([short, short + 1], [0, found.size])
        yield found.with_breaks(cost, np.delete(bounds, ends))


def _settled(found: Segmentation, limits: Limits, noise: bool = True) -> Segmentation:
    """The same breaks, with each column's best background and, if `noise`, its best noise."""
    fits = [_with_background(fit, found.breaks, limits) for fit in found.fits]
    if noise:
        fits = [with_noise(fit, found.breaks, limits.robust) for fit in fits]
        fits = [_with_background(fit, found.breaks, limits) for fit in fits]
    return found._replace(fits=tuple(fits))


def _length(found: Segmentation) -> float:
    return found.bits


def _opening(tracks: Sequence[Track], breaks: Breaks, limits: Limits) -> Segmentation:
    fits = tuple(first_fit(track, breaks, Background()) for track in tracks)
    return _settled(Segmentation(breaks, fits), limits)


def _with_background(fit: TrackFit, breaks: Breaks, limits: Limits) -> TrackFit:
    """Change the order or a season, while that shortens the code."""
    if not limits.memory:
        return fit
    fit = _with_order(fit, breaks)
    for _ in range(MOST_SEASONS):
        others = [refit(fit, breaks, each) for each in _other_seasons(fit, breaks, limits.period)]
        if (better := min([fit, *others], key=bits_of)) is fit:
            break
        fit = _with_order(better, breaks)
    return fit


def _with_order(fit: TrackFit, breaks: Breaks) -> TrackFit:
    orders = range(min(MOST_ORDER, fit.track.steps.size // 8) + 1)
    return min((refit(fit, breaks, fit.background._replace(order=k)) for k in orders), key=bits_of)


def _other_seasons(fit: TrackFit, breaks: Breaks, period: int | None) -> Iterator[Background]:
    """Backgrounds with a season more, fewer or other, or with the seasonal lags switched."""
    order, seasons, seasonal_lags = fit.background
    if period == 1:
        return
    # Longer memory would hide a season: two lags make a sinusoid.
    bare = Background(min(order, 1))
    views: list[tuple[TrackFit, tuple[Season, ...]]]
    views = [(refit(fit, breaks, bare) if fit.background != bare else fit, ())]
    views += [(fit, seasons)] * (0 < len(seasons) < MOST_SEASONS and not period)
    for view, others in views:
        errors, weights = view.errors(robust=True)
        for season in likely_seasons(errors * np.sqrt(weights), period):
            if season not in seasons:
                yield Background(order, (*others, season), seasonal_lags and bool(others))
    if seasons:
        yield Background(order, seasons[:-1], seasonal_lags and len(seasons) > 1)
        if seasons[0].period <= _LONGEST_LAG:
            yield Background(order, seasons, not seasonal_lags)


def _spaced(bounds: Bounds, least: int) -> Bounds:
    """Without the breaks that come too soon after another."""
    kept = [0]
    for place in bounds[1:-1].tolist():
        if kept[-1] + least <= place <= bounds[-1] - least:
            kept.append(place)
    return np.array([*kept, bounds[-1]])


def _path(found: Segmentation, least: int) -> Iterator[Segmentation]:
    """Partitions with ever more pieces, and then ever fewer, while there is hope."""
    cost, size = found.breaks.cost, int(found.breaks.bounds[-1])
    shortest = found.bits
    yield found
    for _ in range(_SPLITS):
        bounds = found.breaks.bounds
        cuts, gains = _best_cuts(found, np.column_stack([bounds[:-1], bounds[1:]]), least)
        hopeful = gains > (
            math.log(size / found.size) - _HOPE_NATS if found.size > 1 else -math.inf
        )
        if not hopeful.any() or found.bits > shortest + _HOPELESS_BITS:
            break
        yield (found := found.with_breaks(cost, np.union1d(bounds, cuts[hopeful])))
        shortest = min(shortest, found.bits)
    while found.size > 1:
        bounds, gains = _moved(found, least)
        if not np.array_equal(bounds, found.breaks.bounds):
            yield (found := found.with_breaks(cost, bounds))
        shortest = min(shortest, found.bits)
        if found.bits > shortest + _HOPELESS_BITS and gains.min() > math.log(size) + _HOPELESS_BITS:
            return
        weak = gains <= gains.min()
        if gains.size > _FEW_BREAKS:
            padded = np.concatenate([[np.inf], gains, [np.inf]])
            weak = (gains < padded[:-2]) & (gains <= padded[2:])
            losing = weak & (gains < math.log(size / found.size))
            weak = losing if losing.any() else weak & (gains <= np.quantile(gains, 0.25))
        yield (found := found.with_breaks(cost, np.delete(bounds, 1 + np.flatnonzero(weak))))


def _moved(found: Segmentation, least: int) -> tuple[Bounds, Floats]:
    """Each break at its best place between its neighbours, and the nats that it saves there."""
    bounds, gains = found.breaks.bounds.copy(), np.zeros(found.size - 1)
    for first in range(min(2, gains.size)):
        stretches = np.column_stack([bounds[first:-2:2], bounds[first + 2 :: 2]])
        bounds[first + 1 : -1 : 2], gains[first::2] = _best_cuts(found, stretches, least)
    return bounds, gains


def _best_cuts(found: Segmentation, stretches: Bounds, least: int) -> tuple[Bounds, Floats]:
    gains = found.gains(stretches)
    cuts, saved = stretches[:, 0].copy(), np.full(len(stretches), -np.inf)
    for at, (start, stop) in enumerate(stretches.tolist()):
        if stop - start >= 2 * least:
            cuts[at] = start + least + gains[start + least : stop - least + 1].argmax()
            saved[at] = gains[cuts[at]]
    return cuts, saved
