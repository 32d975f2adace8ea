"""Predicting a pixel by least squares that are fitted anew around each one.

The products of each past pixel's neighbours are summed over a window that fades with distance, so
the fit follows edges and textures. The sums come from three recursions: down each column, from the
left along this row, and from the right along the rows above. The sizes of past errors, and the
regrets of the predictions, are summed in the same way.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.forecast import TINY, Forecast, Outcome, blend, log2, within
from kcomplex.runtime.jit import inlined, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, Lanes, aligned_zeros, load, store, with_lane

_TARGET = WIDTH - 1  # The lane after a fit's regressors.
_MATRIX = WIDTH * WIDTH
_LARGEST = 1e6  # Of a regressor over its error: the products must fit a float32.

# Neighbours as (rows up, columns left), nearest first; 0 is the pixel itself, in earlier channels.
_NEIGHBOURS = np.array(
    sorted(
        ((up, left) for up in range(5) for left in range(-4, 5) if (up, left) >= (0, 0)),
        key=lambda place: (place[0] * place[0] + place[1] * place[1], place[0], -place[1]),
    )[:31]
)
_REACH = 4
_W, _N, _NW, _NE, _WW, _NN = range(1, 7)

# A cell is a row of error sizes, one of their counts, one of regrets, then each fit's products.
_SIZES, _COUNTS, _REGRETS, _PRODUCTS = range(0, 4 * WIDTH, WIDTH)
# How the sizes' windows fade, across and down. The lanes beyond them hold other clues.
_FADES = [(0.5, 0.5), (0.2, 0.2), (0.75, 0.75), (0.92, 0.92), (0.7, 0.05), (0.05, 0.7)]
_BIAS, _DOUBT, _MISFIT, _SLOPE, _DISCORD, _WEST, _NORTH, _BESIDE, _BESIDE2, _DIAGONAL = range(6, 16)
FIRST_CLUE_WEIGHTS = np.array([0, 0, 0.3, 0.1, 0, 0, 0, 0.5, 0, 0, 0, 0, 0, 0, 0, 0], np.float32)

# Each fit's fade from pixel to pixel, and whether it takes the fit before it and far neighbours.
_FITS = [(0.66, False)]
_LARGE_FITS = [(0.4, False), (0.8, True), (0.81, False)]
# The predictions that are blended, as WIDTH times the fit, plus the order.
_PICKS = [2, 4, 1, 0, 6, 8, 10, 12, 15]
_LARGE_PICKS = [2, 4, 0, 6, 10, 15, 24, 31, 47]
_RIDGE, _ROUNDING = np.array([0.22, 1e-5], np.float32)  # Added to pivots: fixed, and as a share.
# A pixel weighs less in a fit if its own error is large, and flat patches must not swamp it.
_OUTLIER_SHARE, _QUIET_SHARE = 0.1, 0.1
_KEENNESS, _REGRET_FADE = 2.0, 0.8  # How sharply, and how far, regrets count.

_TRUST = 0.9  # In a neighbour as a mark. A context's grows with each time that it is right.
_RUN_STEP, _FULL_RUN = 0.3, 1.5
_HASHED = 4  # Marks that come from contexts; the others are neighbours.
_CONTEXT_NEIGHBOURS = (2, 4, 8, 0)


class Surface(NamedTuple):
    """All that has been learnt of an image."""

    columns: int
    sources: NDArray[np.int64]  # By channel, fit and lane: a neighbour, and channels back.
    picks: NDArray[np.int64]
    fades: NDArray[np.float32]  # A cell across, then a cell down.
    down: NDArray[np.float32]  # A cell for each column and channel,
    right: NDArray[np.float32]
    left: NDArray[np.float32]  # and for each channel.
    near: NDArray[np.int64]  # How far back each neighbour lies.
    regressors: NDArray[np.float32]  # By fit.
    factors: NDArray[np.float32]
    results: NDArray[np.float64]  # By fit and order, predictions and then doubts.
    levels: NDArray[np.float64]  # By channel, the mean of two neighbours.
    errors: NDArray[np.float32]
    slots: NDArray[np.int64]
    recalled: NDArray[np.float64]  # By slot, the value that last followed a context, and its run.


def new_surface(shape: tuple[int, int, int], large: bool) -> Surface:
    """An untrained predictor, for so many rows, columns and channels."""
    rows, columns, channels = shape
    windows = _LARGE_FITS if large else _FITS
    fades = np.zeros((2, _PRODUCTS + len(windows) * _MATRIX), np.float32)
    fades[:, : len(_FADES)] = np.transpose(_FADES)
    fades[:, _COUNTS:_REGRETS] = fades[:, :_COUNTS]
    fades[:, _COUNTS + _MISFIT] = windows[0][0]
    fades[:, _REGRETS:_PRODUCTS] = _REGRET_FADE
    fades[:, _PRODUCTS:] = np.repeat([fade for fade, _ in windows], _MATRIX)
    cell = fades.shape[1]
    sources = [[_sources(channel, far) for _, far in windows] for channel in range(channels)]
    return Surface(
        columns=columns,
        sources=np.array(sources),
        picks=np.array(_LARGE_PICKS if large else _PICKS),
        fades=fades.ravel(),
        down=aligned_zeros(columns * channels * cell, np.float32),
        right=aligned_zeros((columns + 1) * channels * cell, np.float32),
        left=aligned_zeros(channels * cell, np.float32),
        near=np.zeros(len(_NEIGHBOURS), np.int64),
        regressors=aligned_zeros(len(windows) * WIDTH, np.float32),
        factors=aligned_zeros(_MATRIX + 2 * WIDTH, np.float32),
        results=np.zeros((2, len(windows) * WIDTH)),
        levels=np.zeros(channels),
        errors=np.ones(rows * columns * channels, np.float32),
        slots=np.zeros(_HASHED, np.int64),
        recalled=np.zeros((1 << min(18, (4 * rows * columns * channels).bit_length()), 2)),
    )


def _sources(channel: int, far: bool) -> list[tuple[int, int]]:
    """A fit's regressors, the likeliest to help first. Neighbour -1 is the previous fit."""
    ranked = [(float(place), place, 0) for place in range(1, len(_NEIGHBOURS))]
    for back in range(1, min(channel, 2) + 1):
        ranked += [(0.8 * back * place + back / 4, place, back) for place in range(13)]
    sources = [(place, back) for _, place, back in sorted(ranked)]
    if far:
        return [(-1, 0), *sources[:2], *sources[_TARGET : 2 * _TARGET - 3]]
    return sources[:_TARGET]


@inlined
def _locate(surface: Surface, pixel: int, channels: int) -> None:
    """Find the neighbours. One that is off the image gives way to the nearest that is known."""
    columns, cell = surface.columns, surface.fades.size // 2
    row = pixel // columns
    column = pixel - row * columns
    if row < _REACH or column <= _REACH or column >= columns - _REACH:
        for place in range(1, len(_NEIGHBOURS)):
            up = min(_NEIGHBOURS[place, 0], row)
            left = column - min(max(column - _NEIGHBOURS[place, 1], 0), columns - 1)
            back = up * columns + left
            surface.near[place] = channels * (back if back > 0 else (1 if column else columns))
    if column == 0:
        step = channels * cell
        for at in range(columns * step - cell, -1, -cell):
            for lane in range(0, cell, WIDTH):
                beyond = load(surface.right, at + step + lane) * load(surface.fades, lane)
                store(surface.right, at + lane, load(surface.down, at + lane) + beyond)
        for at in range(step):
            surface.left[at] = 0


@inlined
def _solve(surface: Surface, which: int, left: int, right: int) -> float:
    """Eliminate one fit's products; note each order's prediction and doubt; return the misfit."""
    factors, prediction, doubt, pivot = surface.factors, 0.0, 0.0, np.float32(1)
    inverses, novelties = _MATRIX, _MATRIX + WIDTH
    for order in range(WIDTH):
        at = order * WIDTH
        surface.results[0, which * WIDTH + order], surface.results[1, which * WIDTH + order] = (
            prediction,
            doubt,
        )
        row = load(surface.left, left + at) + load(surface.right, right + at)
        novelty = surface.regressors[unsigned(which * WIDTH + order)]
        least = _RIDGE + _ROUNDING * surface.right[unsigned(right + at + order)]
        for before in range(order):
            factor = factors[before * WIDTH + order] * factors[inverses + before]
            row = row - load(factors, before * WIDTH) * factor
            novelty -= factors[novelties + before] * factor
        store(factors, at, row)
        pivot = abs(factors[at + order])
        inverse = np.float32(1) / (pivot + least)
        factors[inverses + order], factors[novelties + order] = inverse, novelty
        prediction += factors[at + _TARGET] * inverse * novelty
        doubt += novelty * inverse * novelty
    return float(pivot)


@inlined
def foresee_surface(
    surface: Surface, forecast: Forecast, history: NDArray[np.float64], at: int, channel: int
) -> tuple[float, float, int]:
    """The centre, a first guess at the spread, and the situation, for the value `history[at]`."""
    channels, fits, cell = surface.levels.size, surface.sources.shape[1], surface.fades.size // 2
    near, levels, means, errors = surface.near, surface.levels, forecast.means, surface.errors
    if channel == 0:
        _locate(surface, at // channels, channels)
    west, north = history[at - near[_W]], history[at - near[_N]]
    north_west, north_east = history[at - near[_NW]], history[at - near[_NE]]
    level = levels[channel] = 0.5 * (west + north)
    left, right = channel * cell, at % (surface.columns * channels) * cell
    counts = load(surface.left, left + _COUNTS) + load(surface.right, right + _COUNTS) + 1e-3
    sizes = (
        load(surface.left, left) + load(surface.right, right) + 1e-3 * errors[at - near[_W]]
    ) / counts

    misfit = latest = 0.0
    for which in range(fits):
        for lane in range(_TARGET):
            place, back = (
                surface.sources[channel, which, lane, 0],
                surface.sources[channel, which, lane, 1],
            )
            change = (
                latest
                if place < 0
                else history[unsigned(at - near[unsigned(place)] - back)]
                - levels[unsigned(channel - back)]
            )
            surface.regressors[unsigned(which * WIDTH + lane)] = within(change, _LARGEST)
        surface.regressors[which * WIDTH + _TARGET] = 0
        products = _PRODUCTS + which * _MATRIX
        pivot = _solve(surface, which, left + products, right + products)
        misfit = misfit if which else pivot
        latest = surface.results[0, which * WIDTH + _TARGET]
    simple = WIDTH - surface.picks.size
    for lane in range(surface.picks.size):
        pick = surface.picks[lane]
        means[simple + lane] = level + within(surface.results[0, pick], _LARGEST)
        forecast.doubts[simple + lane] = surface.results[1, pick]
    beside = history[at - 1] - levels[channel - 1] if channel else 0.0
    means[0], means[1], means[2], means[3] = west, north, level + beside, north_east
    means[4], means[5] = west + north_east - north, 2 * north - history[at - near[_NN]]
    means[6] = west + north - north_west
    regrets = load(surface.left, left + _REGRETS) + load(surface.right, right + _REGRETS)
    centre, doubt = blend(forecast, regrets * _KEENNESS)

    context = 0
    for place in range(WIDTH - _HASHED):
        forecast.marks[place], forecast.trusts[place] = history[unsigned(at - near[place])], _TRUST
    place = 1
    for which in range(_HASHED):
        if which == _HASHED - 1:
            context = 0
        while place <= _CONTEXT_NEIGHBOURS[which]:
            context = _hashed(context, forecast.marks[place])
            place += 1
        key = _hashed(context, history[at - 1] if channel else north) + channel + 8 * which
        key = _hashed(key, history[at - 2] if channel > 1 else 0.0)
        slot = surface.slots[which] = key & len(surface.recalled) - 1
        forecast.marks[WIDTH - _HASHED + which] = surface.recalled[slot, 0]
        forecast.trusts[WIDTH - _HASHED + which] = surface.recalled[slot, 1]

    clues = forecast.clues
    store(clues, 0, counts)
    misfit /= clues[_MISFIT]
    store(clues, 0, sizes)
    guess = np.float64(clues[0]) + TINY
    clues[_BIAS], clues[_DOUBT] = (
        2 * guess,
        math.sqrt(guess * guess + min(doubt, 1e12 * guess * guess)),
    )
    clues[_MISFIT] = guess * math.sqrt(abs(within(misfit, 1e4)) + 0.1)
    slope = abs(west - north_west) + abs(north - north_west) + abs(north - north_east)
    clues[_SLOPE] = 0.3 * (guess + slope)
    clues[_DISCORD] = guess + abs(means[WIDTH - 1] - means[simple + 4]) + abs(centre - level)
    clues[_WEST], clues[_NORTH] = (
        0.5 * (guess + errors[at - near[_W]]),
        0.5 * (guess + errors[at - near[_N]]),
    )
    clues[_DIAGONAL] = 0.5 * (guess + errors[at - near[_NE]])
    clues[_BESIDE] = 0.5 * (guess + errors[at - 1]) if channel else guess
    clues[_BESIDE2] = 0.5 * (guess + errors[at - 2]) if channel > 1 else guess
    store(clues, 0, log2(load(clues, 0) / guess + 1e-3))
    alike = (west == north_west) + 2 * (north == north_west) + 4 * (north == north_east)
    return centre, guess, alike + 8 * (forecast.trusts[WIDTH - 2] > 0.6)


@inlined
def _hashed(context: int, value: float) -> int:
    bits = signed(np.float64(value).view(np.int64))
    return (context + 1 + (bits ^ bits >> 32) & 0x7FFFFFFF) * 0x2C9277B5 >> 16 & 0x7FFFFFFF


@inlined
def learn_surface(
    surface: Surface, at: int, channel: int, outcome: Outcome, regrets: Lanes
) -> None:
    """Learn from the value at `at`."""
    value, error, spread = outcome
    channels, cell = surface.levels.size, surface.fades.size // 2
    left, down = channel * cell, at % (surface.columns * channels) * cell
    surface.errors[at] = error
    variance = spread * (spread + _QUIET_SHARE) + _OUTLIER_SHARE * error * error
    root = 1 / math.sqrt(variance)
    news = surface.factors  # Free until the next pixel.
    store(news, _SIZES, regrets * 0.0 + error)
    store(news, _COUNTS, regrets * 0.0 + 1.0)
    store(news, _REGRETS, regrets)
    scaled = regrets
    for lane in range(0, cell, WIDTH):
        row = (lane - _PRODUCTS) // WIDTH & WIDTH - 1
        if lane < _PRODUCTS:
            new = load(news, lane)
        else:
            if row == 0:
                which = (lane - _PRODUCTS) // _MATRIX
                regressors, miss = (
                    load(surface.regressors, which * WIDTH),
                    within(value - surface.levels[channel], _LARGEST),
                )
                scaled = with_lane(regressors, _TARGET, miss) * min(root, _LARGEST)
                store(news, _PRODUCTS, scaled)
            new = scaled * news[_PRODUCTS + row]
        # The constant keeps fading sums from becoming subnormal, which is slow.
        summed = load(surface.down, down + lane) * load(surface.fades, cell + lane) + (new + 1e-25)
        store(surface.down, down + lane, summed)
        store(
            surface.left,
            left + lane,
            (load(surface.left, left + lane) + summed) * load(surface.fades, lane),
        )
    for slot in surface.slots:
        run = surface.recalled[slot, 1] if surface.recalled[slot, 0] == value else 0.0
        surface.recalled[slot, 0], surface.recalled[slot, 1] = (
            value,
            run + _RUN_STEP * (_FULL_RUN - run),
        )
