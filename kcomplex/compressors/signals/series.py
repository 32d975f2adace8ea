"""Predicting a series, of one channel or several.

Least-squares filters with long and short memories predict the next change from a constant, the
level, a trend, past changes in this and the other channels, and changes on both sides in any given
regressors. NLMS then predicts what their blend has left.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.forecast import (
    HUGE,
    TINY,
    Observation,
    PredictorBlend,
    blend,
    within,
)
from kcomplex.compressors.signals.nlms import NLMS, new_nlms, predict_nlms, update_nlms
from kcomplex.compressors.signals.rls import MAX_SIZE, RLS, SLOTS, fit, new_rls, predict
from kcomplex.runtime.jit import inlined, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, Lanes, if_below, load, store
from kcomplex.runtime.powers import log2

_NEAR_CHANNELS = 6  # Earlier channels whose present values are regressors,
_LAGGED_CHANNELS = 2  # and channels whose past is.
_LATELY = 8  # Steps; tuned on pairs with a common volatility.
_TREND_STEP = 1 / 64

# Each least-squares filter's size, the largest first, and the steps that it remembers.
_FILTERS = [(32, 2000.0), (32, 130.0)]
_LARGE_FILTERS = [(64, 3000.0), (32, 90.0), (32, 350.0)]
# A value weighs less in the fit if its own error is large, and quiet stretches must not swamp it.
_OUTLIER_SHARE, _QUIET_SHARE = 0.15, 0.01
_KEENNESS, _REGRET_MEMORY = 2.0, 0.992  # How sharply, and for how long, regrets count.
_STEADY_STEPS, _STEADY_REGRET_MEMORY = 1e5, 0.9995  # For a series whose law does not change.
_TRUST = 0.2  # In the last few values as marks.

_MOST_SPREADS = 50.0  # An error counts as no larger than this.
# At first errors may fall by many powers of ten, so slow means are held near a quick one.
_SETTLING_STEPS, _SETTLING_RATIO = 64, 3.0
# Running means of the errors' sizes forget at these rates. Features are the ratios of neighbours.
_RATES = np.array(
    [0.7, 0.4, 0.2, 0.1, 0.05, 0.025, 0.012, 0.006, 0.002, 0.0005] + [0] * 6, np.float32
)
_RECENT, _SLOWEST = 3, 9
_BIAS, _FIT_VARIANCE, _NEIGHBOUR, _LEVEL, _CHANGE, _DISCORD = range(10, 16)
STEADY_FEATURE_WEIGHTS = np.array([0] * _FIT_VARIANCE + [0.8, 0, 0, 0, 0], np.float32)
FIRST_FEATURE_WEIGHTS = np.array(
    [0, 0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0, 0, 0.8, 0, 0, 0, 0], np.float32
)

_SURPRISE, _BLENDED, _USUAL_LEVEL, _USUAL_CHANGE, _COUNT = range(5)  # Of `SeriesPredictor.running`.


class SeriesPredictor(NamedTuple):
    """All that has been learnt of a series."""

    rls: RLS
    nlms: NLMS
    lags: NDArray[np.int64]  # By channel and regressor, how far back two values to subtract lie.
    trends: NDArray[np.int64]  # By channel, which regressor is the trend.
    picks: NDArray[np.int64]  # By channel and lane, which of the filters' predictions it takes.
    tracks: NDArray[np.float32]  # By channel, the errors' running means, then the regrets.
    running: NDArray[np.float64]
    regret_memory: float
    unrest: int  # How far after each value the first regressor's `unrest` lies; 0 if there is none.


def new_series(
    channels: int, period: int, planes: list[int], unrest: int, *, large: bool, steady: bool
) -> SeriesPredictor:
    """An untrained predictor. Values `period` steps apart are also alike, if that is over 1.

    `planes` say how far after each value its given regressors lie.
    """
    filters = _LARGE_FILTERS if large else _FILTERS
    if steady:
        filters = [(filters[0][0], _STEADY_STEPS), *filters[1:]]
    lags, trends, picks, past = [], [], [], _past(channels, period if period > 1 else 0, planes)
    for channel in range(channels):
        near = range(1, min(channel, _NEAR_CHANNELS) + 1)
        # A pair that ends in 0 is a level, measured from the first value.
        pairs = [(0, 0), (channels, 0), *((back, back + channels) for back in near)]
        pairs += [pair for plane in planes for pair in ((-plane, channels - plane), (-plane, 0))]
        levels = len(pairs)
        pairs += [(back, 0) for back in near[:_LAGGED_CHANNELS]]
        trends.append(len(pairs))
        lags.append([*pairs, (0, 0), *past][:MAX_SIZE])
        picks.append(_picks([size for size, _ in filters], levels, len(pairs) + 1))
    return SeriesPredictor(
        rls=new_rls(channels, filters),
        nlms=new_nlms(channels),
        lags=np.array(lags),
        trends=np.array(trends),
        picks=np.array(picks),
        tracks=np.tile(np.repeat(np.array([1, 0], np.float32), WIDTH), channels),
        running=np.zeros((channels, _COUNT + 1)),
        regret_memory=_STEADY_REGRET_MEMORY if steady else _REGRET_MEMORY,
        unrest=unrest,
    )


def unrest(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much more a given series jitters around each step than it lately did.

    Where two series are restless together, that foretells the size of an error.
    """
    padded = np.pad(values, ((_LATELY + 2, 3), (0, 0)), "edge")
    bends = np.abs(2 * padded[1:-1] - padded[2:] - padded[:-2])
    lately, around = (
        sum(bends[start:][: len(values)] for start in starts) / len(starts)
        for starts in (range(_LATELY), range(_LATELY, _LATELY + 4))
    )
    return np.asarray(0.25 + np.minimum(around / (lately + 0.01), 8.0))


def _past(channels: int, period: int, planes: list[int]) -> list[tuple[int, int]]:
    """Past changes, and given ones on both sides, the likeliest to help first."""
    ranked = [(lag, lag * channels) for lag in range(1, MAX_SIZE)]
    for back in range(1, min(channels, _LAGGED_CHANNELS + 1)):
        ranked += [(2 * lag + back, lag * channels + back) for lag in range(1, MAX_SIZE)]
    if channels > 1:
        ranked.append((2, channels - 1))
    if period:
        ranked += [
            (rows * rows + aside * aside - 1, (rows * period + aside) * channels)
            for rows in (1, 2, 3)
            for aside in range(-2, 3)
        ]
    for order, plane in enumerate(planes):
        aside = [(lag * (2 + order) - 1, lag) for lag in range(1, MAX_SIZE // 2)]
        aside += [(2 * order + abs(lag), period + lag) for lag in (-1, 0, 1) if period]
        ranked += [(rank, side * lag * channels - plane) for rank, lag in aside for side in (1, -1)]
    pairs = [(back, back + channels) for _, back in sorted(ranked)]
    return [(period * channels, channels)] * bool(period) + pairs


def _picks(sizes: list[int], levels: int, fixed: int) -> list[int]:
    """The long filter at rising orders, then the others at theirs."""
    others = [
        which * SLOTS + order
        for which, size in enumerate(sizes[1:], 1)
        for order in (min(fixed + 2, size - 1), size * 5 // 8, size - 1)
    ]
    orders = [0, 1, levels, *(fixed + lags for lags in (0, 1, 2, 4, 8, 16, 3, 6, 12))]
    orders = sorted(min(order, sizes[0] - 1) for order in orders[: WIDTH - 1 - len(others)])
    return [*orders, *others, sizes[0] - 1]


@inlined
def foresee_series(
    series: SeriesPredictor,
    forecast: PredictorBlend,
    history: NDArray[np.float64],
    at: int,
    channel: int,
) -> tuple[float, float, int]:
    """The centre, a first guess at the spread, and the situation, for the value `history[at]`."""
    rls, channels, running = series.rls, series.trends.size, series.running[channel]
    regressors, lags, last = rls.regressors, series.lags[channel], history[at - channels]
    for place in range(1, rls.sizes[0] - 1):
        later, earlier = at - lags[place, 0], at - lags[place, 1]
        if earlier == at:
            earlier = channel - lags[place, 0] if lags[place, 0] < channels else channel
        if later | earlier >= 0:
            regressors[place] = history[unsigned(later)] - history[unsigned(earlier)]
        else:
            regressors[place] = 0.0
    regressors[0], regressors[series.trends[channel]] = 1.0, running[_COUNT] * _TREND_STEP
    predict(rls, channel)
    for lane in range(WIDTH):
        pick = unsigned(series.picks[channel, lane])
        forecast.means[lane] = last + within(rls.predictions[pick], HUGE)
        forecast.fit_variances[lane] = rls.fit_variances[pick]
        forecast.marks[lane] = history[unsigned(max(at - lane * channels, channel))]
        forecast.trusts[lane] = _TRUST
    tracks, track = series.tracks, 2 * WIDTH * channel
    running[_BLENDED], fit_variance = blend(forecast, load(tracks, track + WIDTH) * _KEENNESS)
    centre = running[_BLENDED] + predict_nlms(series.nlms, channel)

    recent, usual = np.float64(tracks[track + _RECENT]), np.float64(tracks[track + _SLOWEST])
    level, change = abs(last) + usual, abs(centre - last) + usual
    pace = max(_RATES[_SLOWEST], 1 / (running[_COUNT] + 1))
    running[_USUAL_LEVEL] += (level - running[_USUAL_LEVEL]) * pace
    running[_USUAL_CHANGE] += (change - running[_USUAL_CHANGE]) * pace
    features = forecast.features
    store(features, 0, load(tracks, track) / load(tracks, track + 1))
    features[_SLOWEST], features[_BIAS] = 1.0, 2.0
    features[_FIT_VARIANCE] = math.sqrt(1 + min(fit_variance / (recent * recent), 1e12))
    features[_NEIGHBOUR] = 0.5 + series.running[channel - 1, _SURPRISE] if channel else 1.0
    if series.unrest:
        features[_NEIGHBOUR] *= history[at + series.unrest]
    features[_LEVEL], features[_CHANGE] = (
        level / running[_USUAL_LEVEL],
        change / running[_USUAL_CHANGE],
    )
    features[_DISCORD] = 1 + abs(forecast.means[WIDTH - 2] - forecast.means[WIDTH - 1]) / recent
    store(features, 0, log2(load(features, 0)))
    mood = signed(recent > 0.7 * usual) + signed(recent > 1.4 * usual)
    return centre, usual, 4 * min(channel, 3) + mood


@inlined
def learn_series(
    series: SeriesPredictor, channel: int, last: float, outcome: Observation, regrets: Lanes
) -> None:
    """Learn from the value that followed `last`."""
    value, error, spread = outcome
    running, tracks, track = series.running[channel], series.tracks, 2 * WIDTH * channel
    variance = spread * spread + _OUTLIER_SHARE * error * error
    floor = _QUIET_SHARE * tracks[track + _SLOWEST - 1] * math.sqrt(variance)
    fit(series.rls, channel, value - last, variance + floor)
    update_nlms(series.nlms, channel, value - running[_BLENDED], variance)

    sizes, rates, warm_up = load(tracks, track), load(_RATES, 0), 1.5 / (running[_COUNT] + 2.5)
    if running[_COUNT] < _SETTLING_STEPS:
        most = _SETTLING_RATIO * tracks[track + 1]
        sizes = if_below(sizes, most, sizes, most)
    size = max(min(error, _MOST_SPREADS * spread), TINY)
    store(tracks, track, sizes + (size - sizes) * if_below(rates, warm_up, warm_up, rates))
    store(
        tracks, track + WIDTH, load(tracks, track + WIDTH) * series.regret_memory + (regrets + TINY)
    )
    running[_SURPRISE] = min(error / spread, 8.0)
    running[_COUNT] += 1
