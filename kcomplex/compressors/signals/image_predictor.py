"""Predicting a pixel by least squares that are fitted anew around each one.

The products of each past pixel's neighbours are summed over a small window, so the fit follows
edges and textures. The sizes of past errors, and the predictions' regrets, are summed likewise.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.forecast import TINY, Observation, PredictorBlend, blend, within
from kcomplex.compressors.signals.pixel_matches import (
    PixelMatches,
    look_up,
    mark_matches,
    new_pixel_matches,
    remember,
)
from kcomplex.compressors.signals.windows import (
    MATRIX,
    TARGET,
    Spot,
    Windows,
    add,
    begin_row,
    new_windows,
    solve,
    summed,
)
from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import WIDTH, Lanes, aligned_zeros, load, store
from kcomplex.runtime.powers import log2

# Neighbours as (rows up, columns left), nearest first; 0 is the pixel itself, in earlier channels.
_REACH = 4
_PLACES = [(up, left) for up in range(_REACH + 1) for left in range(_REACH, -_REACH - 1, -1)]
_PLACES = [place for place in _PLACES if place >= (0, 0)]
_NEIGHBOURS = np.array(sorted(_PLACES, key=lambda place: place[0] ** 2 + place[1] ** 2)[:31])
_W, _N, _NW, _NE, _WW, _NN = range(1, 7)
_PREVIOUS_FIT, _GIVEN = -1, -2  # In place of a neighbour.
# The neighbours in a given picture, as (rows down, columns right), each after its rank.
_AROUND = [(0.1, 0, 0), (1.1, 0, -1), (1.5, 0, 1), (1.6, 1, 0), (3.1, -1, -1), (4.1, -1, 1)]
_AROUND += [(7.1, 1, -1), (7.2, 1, 1), (9.1, 0, -2), (9.2, -2, 0)]

# Each fit's fade from pixel to pixel, and whether it takes the fit before it and far neighbours.
_FITS = [(0.66, False)]
_LARGE_FITS = [(0.4, False), (0.8, True), (0.81, False)]
# The fits and orders whose predictions are blended. Plain rules fill the lanes before them.
_PICKS = [(0, order) for order in (2, 4, 1, 0, 6, 8, 10, 12, 15)]
_LARGE_PICKS = [*((0, order) for order in (2, 4, 0, 6, 10, 15)), (1, 8), (1, 15), (2, 15)]
_RULES = WIDTH - len(_PICKS)
# A pixel weighs less in a fit if its own error is large, and flat patches must not swamp it.
_OUTLIER_SHARE, _QUIET_SHARE = 0.1, 0.1
_KEENNESS, _REGRET_FADE = 2.0, 0.8  # How sharply, and how far, regrets count.
_LARGEST = 1e6  # Of a regressor, and of its weight: the products must fit a float32.

# A cell is a row of error sizes, one of their counts, one of regrets, then each fit's products.
_SIZES, _COUNTS, _REGRETS, _PRODUCTS = range(0, 4 * WIDTH, WIDTH)
# How the sizes' windows fade, across and down. The lanes beyond them hold other features.
_FADES = [(0.5, 0.5), (0.2, 0.2), (0.75, 0.75), (0.92, 0.92), (0.7, 0.05), (0.05, 0.7)]
_BIAS, _FIT_VARIANCE, _MISFIT, _SLOPE, _DISCORD, _NEAR_ERRORS = range(6, 12)
_NEAR_PLACES = (_W, _N, _NE)  # Then come the errors in the two channels before.
FIRST_FEATURE_WEIGHTS = np.array([0, 0, 0.3, 0.1, 0, 0, 0, 0.5, 0, 0, 0, 0, 0, 0, 0, 0], np.float32)


class ImagePredictor(NamedTuple):
    """All that has been learnt of an image."""

    columns: int
    windows: Windows
    matches: PixelMatches
    sources: NDArray[np.int64]  # By channel, fit and lane: a row of `_sources`.
    picks: NDArray[np.int64]
    near: NDArray[np.int64]  # How far back each neighbour lies; last, the pixel's column.
    regressors: NDArray[np.float32]  # By fit.
    results: NDArray[np.float64]  # By fit and order, a prediction and its variance.
    levels: NDArray[np.float64]  # By channel, the mean of two neighbours.
    errors: NDArray[np.float32]


def new_image_predictor(
    shape: tuple[int, int, int], planes: list[int], large: bool
) -> ImagePredictor:
    """An untrained predictor, for so many rows, columns and channels.

    `planes` say how far after each value its given regressors lie.
    """
    _, columns, channels = shape
    fits = _LARGE_FITS if large else _FITS
    fades = np.zeros((2, _PRODUCTS + len(fits) * MATRIX), np.float32)
    fades[:, : len(_FADES)] = np.transpose(_FADES)
    fades[:, _COUNTS:_REGRETS] = fades[:, :_COUNTS]
    fades[:, _COUNTS + _MISFIT] = fits[0][0]
    fades[:, _REGRETS:_PRODUCTS] = _REGRET_FADE
    fades[:, _PRODUCTS:] = np.repeat([fade for fade, _ in fits], MATRIX)
    given = [
        (rank * (1 + 2 * order) + order, _GIVEN, (down * columns + right) * channels, plane)
        for order, plane in enumerate(planes)
        for rank, down, right in _AROUND
    ]
    return ImagePredictor(
        columns=columns,
        windows=new_windows(columns, channels, fades),
        matches=new_pixel_matches(math.prod(shape)),
        sources=np.array(
            [[_sources(each, far, given) for _, far in fits] for each in range(channels)]
        ),
        picks=np.array(_LARGE_PICKS if large else _PICKS),
        near=np.zeros(len(_NEIGHBOURS) + 1, np.int64),
        regressors=aligned_zeros(len(fits) * WIDTH, np.float32).reshape(-1, WIDTH),
        results=np.zeros((len(fits), WIDTH, 2)),
        levels=np.zeros(channels),
        errors=np.ones(math.prod(shape), np.float32),
    )


def _sources(
    channel: int, far: bool, given: list[tuple[float, int, int, int]]
) -> list[tuple[int, int, int]]:
    """A fit's regressors, the likeliest to help first.

    Each is a neighbour and a number of channels back; or _GIVEN, a distance, and its plane's.
    """
    ranked = [*given, *((float(place), place, 0, 0) for place in range(1, len(_NEIGHBOURS)))]
    for back in range(1, min(channel, 2) + 1):
        ranked += [(back * (0.8 * place + 0.25), place, back, 0) for place in range(TARGET)]
    sources = [each[1:] for each in sorted(ranked)]
    return ([(_PREVIOUS_FIT, 0, 0), *sources[:2], *sources[TARGET:]] if far else sources)[:TARGET]


@inlined
def _locate(predictor: ImagePredictor, pixel: int) -> None:
    """Find the neighbours. One that is off the image gives way to the nearest that is known."""
    columns, channels = predictor.columns, predictor.levels.size
    row = pixel // columns
    column = predictor.near[-1] = pixel - row * columns
    if row < _REACH or column <= _REACH or column >= columns - _REACH:
        for place in range(1, len(_NEIGHBOURS)):
            left = column - min(max(column - _NEIGHBOURS[place, 1], 0), columns - 1)
            back = min(_NEIGHBOURS[place, 0], row) * columns + left
            predictor.near[place] = channels * (back if back > 0 else (1 if column else columns))
    if column == 0:
        begin_row(predictor.windows)


@inlined
def _spot(predictor: ImagePredictor, channel: int) -> Spot:
    cell = predictor.windows.across.size
    return Spot(channel * cell, (predictor.near[-1] * predictor.levels.size + channel) * cell)


@inlined
def predict_pixel(
    predictor: ImagePredictor,
    forecast: PredictorBlend,
    history: NDArray[np.float64],
    at: int,
    channel: int,
) -> tuple[float, float, int]:
    """The centre, a first guess at the spread, and the situation, for the value `history[at]`."""
    _, windows, matches, sources, picks, near, regressors, results, levels, errors = predictor
    if channel == 0:
        _locate(predictor, at // levels.size)
    look_up(matches, forecast, history, near, at, channel)
    means, marks, spot = forecast.means, forecast.marks, _spot(predictor, channel)
    west, north, north_west, north_east = marks[_W], marks[_N], marks[_NW], marks[_NE]
    level = levels[channel] = 0.5 * (west + north)

    misfit = 0.0
    for fit in range(len(results)):
        for lane in range(TARGET):
            place, back = sources[channel, fit, lane, 0], sources[channel, fit, lane, 1]
            if place >= 0:
                change = history[unsigned(at - near[place] - back)] - levels[channel - back]
            elif place == _PREVIOUS_FIT:
                change = results[fit - 1, TARGET, 0]
            else:
                there = at + sources[channel, fit, lane, 2]
                before = history[there - near[_W]] + history[there - near[_N]]
                change = history[there + back] - 0.5 * before
            regressors[fit, lane] = within(change, _LARGEST)
        squares = solve(windows, spot, _PRODUCTS + fit * MATRIX, regressors[fit], results[fit])
        misfit = misfit if fit else squares
    for lane in range(_RULES, WIDTH):
        result = results[picks[lane - _RULES, 0], picks[lane - _RULES, 1]]
        means[lane], forecast.fit_variances[lane] = level + within(result[0], _LARGEST), result[1]
    means[0], means[1], means[2] = west, north, north_east
    means[3] = level + (history[at - 1] - levels[channel - 1] if channel else 0.0)
    means[4], means[5] = west + north_east - north, 2 * north - marks[_NN]
    means[6] = west + north - north_west
    centre, fit_variance = blend(forecast, summed(windows, spot, _REGRETS) * _KEENNESS)

    # A trace of the last error stands in where a window is still empty.
    features, counts = forecast.features, summed(windows, spot, _COUNTS) + 1e-3
    store(features, 0, counts)
    misfit = abs(within(misfit / features[_MISFIT], 1e4))
    store(features, 0, (summed(windows, spot, _SIZES) + 1e-3 * errors[at - near[_W]]) / counts)
    guess = np.float64(features[0]) + TINY
    slope = abs(west - north_west) + abs(north - north_west) + abs(north - north_east)
    features[_BIAS], features[_SLOPE] = 2 * guess, 0.3 * (guess + slope)
    features[_FIT_VARIANCE] = math.sqrt(guess * guess + min(fit_variance, 1e12 * guess * guess))
    features[_MISFIT] = guess * math.sqrt(misfit + 0.1)
    features[_DISCORD] = guess + abs(means[WIDTH - 1] - means[_RULES + 4]) + abs(centre - level)
    for which in range(len(_NEAR_PLACES)):
        features[_NEAR_ERRORS + which] = 0.5 * (guess + errors[at - near[_NEAR_PLACES[which]]])
    for back in range(1, 3):
        features[WIDTH - back] = 0.5 * (guess + errors[at - back]) if channel >= back else guess
    store(features, 0, log2(load(features, 0) / guess + 1e-3))
    alike = (west == north_west) + 2 * (north == north_west) + 4 * (north == north_east)
    return centre, guess, alike + 8 * mark_matches(matches, forecast)


@inlined
def learn_pixel(
    predictor: ImagePredictor, at: int, channel: int, outcome: Observation, regrets: Lanes
) -> None:
    """Learn from the value at `at`."""
    value, error, spread = outcome
    windows, spot = predictor.windows, _spot(predictor, channel)
    predictor.errors[at] = error
    add(windows, spot, _SIZES, regrets * 0.0 + error)
    add(windows, spot, _COUNTS, regrets * 0.0 + 1.0)
    add(windows, spot, _REGRETS, regrets)
    variance = spread * (spread + _QUIET_SHARE) + _OUTLIER_SHARE * error * error
    weight = min(1 / math.sqrt(variance), _LARGEST)
    for fit in range(len(predictor.regressors)):
        regressors = predictor.regressors[fit]
        regressors[TARGET] = within(value - predictor.levels[channel], _LARGEST)
        weighted = load(regressors, 0) * weight
        store(regressors, 0, weighted)
        for row in range(WIDTH):
            add(windows, spot, _PRODUCTS + fit * MATRIX + row * WIDTH, weighted * regressors[row])
    remember(predictor.matches, value)
