"""One column's fit, given the breaks: pieces and seasons in the mean, and noise with memory."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.coding.coder import integer_bits
from kcomplex.coding.coefficients import ROUNDING_VARIANCE
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.families.segments.background import Background
from kcomplex.families.segments.gls import PieceColumns, Taps, add_cut_gains, solve
from kcomplex.model.composed import NoiseModel, Working
from kcomplex.model.laws import Continuous
from kcomplex.model.noise_fit import Parts
from kcomplex.model.noise_search import Located, choose_noise
from kcomplex.model.scales import Rows, Stated
from kcomplex.numerics.partitions.costs import Bounds, Cost

# The priors: a piece's level and rise are about as large as the series' own spread.
_RISE_SPREADS = 2.0
_LOG_SCALE_SPREAD = 1.5
_LOG_SCALE_BITS = 5.0  # For the range of the flat prior on ln σ.
_HALF_WINDOW = 3  # Of the running median that shows outliers.
_LAG_ROUNDING = 1e-6  # Of what lags predict: the error that their equations' rounding may leave.
_MOST_STEPS = 6
_SETTLED_NATS = 0.2


class Track(NamedTuple):
    """One column, in steps of its grid."""

    steps: NDArray[np.int64]  # Of the observed rows.
    times: NDArray[np.intp]  # Those rows.
    size: int  # With the gaps.
    first: int | None = None  # The first value, if `steps` are the changes since.


class Breaks(NamedTuple):
    """The breaks, and what changes at them."""

    cost: Cost
    bounds: Bounds

    @property
    def width(self) -> int:
        """The coefficients of each piece's mean."""
        return 2 if self.cost is Cost.TREND else 1

    @property
    def pieces(self) -> NDArray[np.int64]:
        """Each row's piece."""
        return np.repeat(np.arange(self.bounds.size - 1), np.diff(self.bounds))


class Coefficients(NamedTuple):
    """A fit, on the noise's working scale."""

    levels: Floats
    slopes: Floats
    amplitudes: Floats
    ar: Floats
    means: Floats  # Of the pieces, at every row.
    season: Floats  # At every row.
    spread: float


class TrackFit(NamedTuple):
    """A column's background and noise, fitted with some breaks; and the mixture's length."""

    track: Track
    background: Background
    waves: Floats
    noise: NoiseModel
    located: Located
    bits: float = math.inf

    @property
    def coefficients(self) -> Coefficients:
        """Those of the location."""
        found: Coefficients = self.located.fitted
        return found

    @property
    def is_white(self) -> bool:
        """Whether this is no more than pieces, with independent noise about the values."""
        noise = self.noise
        varying = not isinstance(noise.scale, Stated | None) or self.track.first is not None
        return not (any(self.background) or noise.transform.power or noise.atom or varying)

    def errors(self, robust: bool) -> tuple[Floats, Floats]:
        """The innovations at every row, and their precisions."""
        working = self.noise.working(self.located.location, self.track.steps, robust)
        errors, weights = np.zeros((2, self.track.size))
        errors[self.track.times] = working.response - self.located.location
        weights[self.track.times] = working.weights / working.scale**2
        return errors, weights


def first_fit(track: Track, breaks: Breaks, background: Background) -> TrackFit:
    """A fit with Gaussian noise."""
    law = Continuous(scale=float(track.steps.std()) + 1)
    noise = NoiseModel(Rows(track.steps.size, ordered=True), law)
    start = Located(track.steps.astype(np.float64), 0.0)
    return refit(TrackFit(track, background, background.waves(track.size), noise, start), breaks)


def refit(fit: TrackFit, breaks: Breaks, background: Background | None = None) -> TrackFit:
    """A step towards the best fit with these breaks, or this background. The law stays."""
    if background is not None:
        fit = fit._replace(background=background, waves=background.waves(fit.track.size))
    steps, noise = fit.track.steps, fit.noise
    if breaks.cost is not Cost.VARIANCE and noise.rows.sigma is not None:
        noise = replace(noise, rows=noise.rows._replace(sigma=None), scale=None)
    located = _located(fit, breaks, noise.working(fit.located.location, steps), noise)
    noise, bits = _rescaled(fit, breaks, noise, located)
    bits += 0 if fit.track.first is None else 3 + integer_bits(fit.track.first)
    bits += located.bits + noise.mixture_bits() + noise.row_bits(located.location, steps).sum()
    return fit._replace(noise=noise, located=located, bits=float(bits))


def with_noise(fit: TrackFit, breaks: Breaks, robust: bool) -> TrackFit:
    """The fit with the transform, law, scale, point mass and outliers that suit it best."""
    parts = Parts(counts=False, by_location=False, robust=robust)
    steps, rows, fits = fit.track.steps, fit.noise.rows, [fit]
    medians = np.median(
        sliding_window_view(np.pad(steps, _HALF_WINDOW, "reflect"), 2 * _HALF_WINDOW + 1), axis=1
    )
    # The pieces' own scales rule a transform out, so it is tried without them too.
    for each in [rows] + [rows._replace(sigma=None)] * (rows.sigma is not None):
        locate = functools.partial(_located, fit, breaks)
        found = choose_noise(steps, Grid(1, 0), each, locate, parts, starts=[medians])
        fits.append(refit(fit._replace(noise=found.noise, located=found.located), breaks))
    return min(fits, key=bits_of)


def bits_of(fit: TrackFit) -> float:
    """For sorting."""
    return fit.bits


def add_gains(fit: TrackFit, breaks: Breaks, stretches: Bounds, gains: Floats, net: bool) -> None:
    """Add, at each place in each (start, stop), about the nats that a break there would save.

    If `net`, they are less the cost of the new piece's parameters.
    """
    errors, weights = fit.errors(robust=False)  # A jump must not pass for a heavy tail.
    own, taps = fit.coefficients, _taps(fit.background, fit.coefficients.ar)
    add_cut_gains(
        breaks.width, taps, (own.means, errors, weights), own.spread**2, stretches, gains, net
    )
    if breaks.cost is Cost.VARIANCE:
        squares = _robust_squares(fit.track, fit.noise, fit.located)
        sums, counts = (np.append(0, each.cumsum()) for each in (squares, weights > 0))
        lengths = stretches[:, 1] - stretches[:, 0]
        starts, stops = np.repeat(stretches, lengths, axis=0).T
        cuts = starts + np.arange(starts.size) - np.repeat(lengths.cumsum() - lengths, lengths)

        def nats(first: Bounds, last: Bounds) -> Floats:
            count = np.maximum(counts[last] - counts[first], 1)
            variance = np.maximum(sums[last] - sums[first], 0) / count + ROUNDING_VARIANCE
            return np.asarray((count * np.log(variance) + net * _scale_occam(count)) / 2)

        gains[cuts] += nats(starts, stops) - nats(starts, cuts) - nats(cuts, stops)


def _scale_occam(counts: NDArray[np.float64]) -> Floats:
    """Twice the nats that a piece's own scale costs."""
    return np.log1p(2 * counts * _LOG_SCALE_SPREAD**2)


def _taps(background: Background, ar: Floats) -> Taps:
    return Taps(np.array([0, *background.lags]), np.append(1.0, -ar))


def _robust_squares(track: Track, noise: NoiseModel, located: Located) -> Floats:
    """The squared errors at every row, weighted down as the law's tails would have them."""
    scales = noise.row_laws(located.location, track.steps)[:, 1]
    assert isinstance(noise.law, Continuous)
    scores = noise.law.scale_scores(noise.errors(located.location, track.steps) / scales, 0.0)
    squares, used = np.zeros(track.size), noise.law_shares(located.location, track.steps) > 0
    squares[track.times[used]] = (np.maximum(scores + 1, 0) * scales * scales)[used]
    return squares


def _rescaled(
    fit: TrackFit, breaks: Breaks, noise: NoiseModel, located: Located
) -> tuple[NoiseModel, float]:
    """The noise with its scale, or each piece's, fitted anew; and the bits of those."""
    track = fit.track
    law, bits = noise.law, _LOG_SCALE_BITS + math.log2(track.steps.size / math.pi) / 2
    assert isinstance(law, Continuous)
    used = noise.law_shares(located.location, track.steps) > 0
    # The first rows have no past to be predicted from, which is no change of variance.
    later = used & (track.times >= track.times[0] + max(fit.background.lags, default=0))
    used = later if breaks.cost is Cost.VARIANCE and later.any() else used
    floor = ROUNDING_VARIANCE * np.square(noise.transform.slopes(track.steps)) + located.variance
    for _ in range(3):
        squares = _robust_squares(track, noise, located)[track.times] + floor
        if breaks.cost is Cost.VARIANCE:
            pieces, count = breaks.pieces[track.times], breaks.bounds.size - 1
            counts = np.bincount(pieces[used], minlength=count)
            usual = squares[used].mean()
            sums = np.bincount(pieces[used], squares[used], count)
            scales = np.sqrt(np.where(counts > 1, sums / np.maximum(counts, 1), usual))
            rows = noise.rows._replace(sigma=scales[pieces])
            law = law._replace(scale=Stated.unit(rows))
            noise = replace(noise, rows=rows, scale=Stated(), law=law)
        else:
            scales = noise.row_laws(located.location, track.steps)[:, 1]
            ratio = float((squares / np.square(scales))[used].mean())
            law = law._replace(scale=max(law.scale * math.sqrt(ratio), 1e-3))
            noise = replace(noise, law=law)
            if abs(ratio - 1) < track.steps.size**-0.5:
                break
    if breaks.cost is Cost.VARIANCE:
        changes = np.diff(np.log(scales)) / _LOG_SCALE_SPREAD
        occam = _scale_occam(counts[1:].astype(np.float64)).sum()
        bits += (occam + changes @ changes) / 2 / math.log(2)
    return noise, bits


def _located(fit: TrackFit, breaks: Breaks, working: Working, noise: NoiseModel) -> Located:
    """By Gauss and Newton's method; the bits are Laplace's approximation."""
    track, lags, waves = fit.track, np.array(fit.background.lags, np.int64), fit.waves
    values, weights = np.zeros((2, track.size))
    weights[track.times] = working.weights * (track.steps != noise.atom.value if noise.atom else 1)
    used, count = weights > 0, max(int(np.count_nonzero(weights)), 1)
    known = working.response[used[track.times]] if used.any() else working.response
    centre, spread = float(known.mean()), float(known.std()) + 1
    values[track.times] = working.response - centre
    lengths, pieces = np.diff(breaks.bounds), breaks.pieces
    places = (np.arange(track.size) - (breaks.bounds[1:] - (lengths + 1) / 2)[pieces]) / lengths[
        pieces
    ]
    sources = np.maximum.accumulate(np.where(used, np.arange(track.size), -1))
    columns = PieceColumns(breaks.width, pieces, places, sources)
    own = breaks.width * lengths.size
    priors = np.tile([spread, _RISE_SPREADS * spread][: breaks.width], lengths.size)
    precisions = np.concatenate([priors, np.full(len(waves), spread), np.ones(lags.size)]) ** -2.0

    def lagged(rows: Floats) -> Floats:
        """By lag, the rows as later ones recall them."""
        recalled = rows if count == track.size else rows[..., sources] * (sources >= 0)
        shifted = np.zeros((lags.size, *rows.shape))
        for target, lag in zip(shifted, lags.tolist(), strict=True):
            target[..., lag:] = recalled[..., :-lag]
        return shifted

    previous, usual = fit.located.fitted, working.scale**2 + ROUNDING_VARIANCE
    ar = previous.ar if previous and previous.ar.size == lags.size else np.zeros(lags.size)
    past, variance, before = np.zeros((lags.size, track.size)), usual, math.inf
    plain = np.vstack([waves, values])
    recalled = lagged(plain)
    for _ in range(_MOST_STEPS):
        filtered = plain - np.tensordot(ar, recalled, 1)
        dense = np.vstack([filtered[:-1], past, filtered[-1] + ar @ past])
        taps = _taps(fit.background, ar)
        found, log_determinant = solve(columns, taps, dense, weights / variance, precisions)
        levels, amplitudes = found[: own : breaks.width], found[own : own + len(waves)]
        rises = found[1:own:2] if breaks.width == 2 else np.zeros(lengths.size)
        means, season = levels[pieces] + rises[pieces] * places, amplitudes @ waves
        ar = found[found.size - lags.size :] if past.any() else ar
        past = lagged(values - means - season)
        location = means + season + ar @ past
        variance = float(weights @ np.square(values - location)) / count + ROUNDING_VARIANCE
        nats, before = before - count / 2 * math.log(variance), count / 2 * math.log(variance)
        if abs(nats) < _SETTLED_NATS or (not lags.size and 0.8 < variance / usual < 1.25):
            break
    nats = (log_determinant - np.log(precisions).sum() + precisions @ np.square(found)) / 2
    bits = nats / math.log(2) + fit.background.choice_bits(track.size)
    fitted = Coefficients(
        levels + centre, rises / lengths, amplitudes, ar, means + centre, season, spread
    )
    doubt = variance * min(found.size / count, 1.0) / 2
    doubt += _LAG_ROUNDING**2 * float(np.var((values - means)[used])) if past.any() else 0.0
    return Located(location[track.times] + centre, float(bits), doubt, fitted)
