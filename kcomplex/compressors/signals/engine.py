"""The loop that predicts and codes keys, as a series or as an image."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, tally
from kcomplex.coding.coder import Coder
from kcomplex.compressors.signals import image_predictor, series
from kcomplex.compressors.signals.differences import excerpts
from kcomplex.compressors.signals.forecast import (
    HUGE,
    TINY,
    Observation,
    PredictorBlend,
    learn_spread,
    new_forecast,
    regrets_of,
    spread_factor,
    standardised,
    within,
)
from kcomplex.compressors.signals.image_predictor import (
    ImagePredictor,
    learn_pixel,
    predict_pixel,
)
from kcomplex.compressors.signals.keys import key_above, value_of
from kcomplex.compressors.signals.residual_coder import (
    KEY_STEPS,
    SITUATIONS,
    ResidualContext,
    ResidualMixer,
    code_key,
    new_mixer,
)
from kcomplex.compressors.signals.series import SeriesPredictor, foresee_series, learn_series
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.lanes import load
from kcomplex.runtime.progress import chunks

MAX_UNIT_EXPONENT = 1000
_MARGIN = 64  # Steps: more than any predictor looks ahead or back, but for rows.
_CHUNK = 1 << 15
_LEAST_SPREAD, _LEAST_ERROR = 0.05, 0.29  # As shares of the gap between neighbouring values.
_FINEST = 0.02  # Coarseness counts the doublings of the variance from this share of a squared gap.


class KeyRange(NamedTuple):
    """What a decoder is told of a channel's keys."""

    low: int
    high: int
    shift: int
    predicted: bool  # Else the decoder has the keys, and they only help to predict others.
    exponent: int  # A typical change of value is about 2^exponent.


class KeyTable(NamedTuple):
    """Arrays by step and channel, and a frame for each channel."""

    keys: NDArray[np.int64]
    missing: NDArray[np.bool_]
    baselines: NDArray[np.float64]  # A known part of each value, which need not be predicted.
    regressors: NDArray[np.float64]  # Planes of given values, which are known at all steps.
    frames: list[KeyRange]


class SeriesSettings(IntEnum):
    """What is expected of a series."""

    CHANGING = 0
    STEADY = 1
    ODD = 2  # Steady, with errors far from Gaussian.


class PredictorKind(NamedTuple):
    """Which predictor is used."""

    columns: int = 1
    pictorial: bool = False
    large: bool = False
    manner: SeriesSettings = SeriesSettings.CHANGING


class _SignalEngine(NamedTuple):
    pictorial: bool
    series: SeriesPredictor
    predictor: ImagePredictor
    forecast: PredictorBlend
    mixer: ResidualMixer
    frames: NDArray[np.int64]
    units: NDArray[np.float64]
    keys: NDArray[np.int64]
    missing: NDArray[np.bool_]
    baselines: NDArray[np.float64]
    history: NDArray[np.float64]  # The values less their baselines, in units of a typical change.


def code_keys(coder: Coder, table: KeyTable, design: PredictorKind) -> None:
    """Code a table's keys. A decoder knows the first step's, and fills in the rest that exist."""
    steps, channels = table.keys.shape
    columns, pictorial, large, manner = design
    steady = manner != SeriesSettings.CHANGING
    feature_weights = series.STEADY_FEATURE_WEIGHTS if steady else series.FIRST_FEATURE_WEIGHTS
    # One kernel serves both kinds, so that it compiles once. The idle predictor is the smallest.
    picture = (steps // columns, columns, channels) if pictorial else (1, 1, 1)
    history, starts = _history(table, columns)
    *planes, unrest = starts or [0]
    engine = _SignalEngine(
        pictorial=pictorial,
        series=series.new_series(
            1 if pictorial else channels,
            columns,
            [] if pictorial else planes,
            unrest,
            large=large and not pictorial,
            steady=steady,
        ),
        predictor=image_predictor.new_image_predictor(
            picture, planes if pictorial else [], large and pictorial
        ),
        forecast=new_forecast(
            channels,
            image_predictor.FIRST_FEATURE_WEIGHTS if pictorial else feature_weights,
            steady,
        ),
        mixer=new_mixer(manner == SeriesSettings.ODD),
        frames=np.array(table.frames, np.int64),
        units=np.array([math.ldexp(1, -frame.exponent) for frame in table.frames]),
        keys=table.keys.reshape(-1),
        missing=table.missing.reshape(-1),
        baselines=table.baselines.reshape(-1),
        history=history,
    )
    for part in chunks(table.keys.size, _CHUNK):
        _run(coder.tape(KEY_STEPS * (part.stop - part.start)), engine, part.start, part.stop)


def _history(table: KeyTable, columns: int) -> tuple[NDArray[np.float64], list[int]]:
    """Room for the values, then the regressors and their unrest in margins; and where each starts.

    A regressor thus lies at a fixed distance from its value, as an earlier value does.
    """
    margin, size = _MARGIN + 3 * columns, table.keys.size
    planes = [_in_units(plane) for plane in table.regressors]
    if not planes:
        return np.zeros(size), []
    planes.append(series.unrest(planes[0]))
    padded = np.pad(planes, ((0, 0), (margin, margin), (0, 0)), "edge")
    starts = [
        size + place * padded[0].size + margin * padded.shape[2] for place in range(len(planes))
    ]
    return np.append(np.zeros(size), padded), starts


def _in_units(plane: NDArray[np.float64]) -> NDArray[np.float64]:
    units = [math.ldexp(1, -typical_exponent(excerpts(each / 2))) for each in plane.T]
    with np.errstate(over="ignore"):
        return np.asarray(((plane - plane[0]) * units).clip(-HUGE, HUGE))


def typical_exponent(stretches: NDArray[np.float64]) -> int:
    """The power of two just above the median change within some rows, of half the values."""
    changes = np.abs(np.diff(stretches))
    changes = np.sort(changes[changes > 0])
    exponent = math.frexp(changes[changes.size // 2])[1] if changes.size else 0
    return min(max(exponent, -MAX_UNIT_EXPONENT), MAX_UNIT_EXPONENT)


@lean_kernel
def _run(tape: Tape, engine: _SignalEngine, start: int, stop: int) -> None:
    pictorial, line, picture, forecast, mixer, frames, units, keys, missing, baselines, history = (
        engine
    )
    channels = units.size
    channel = start % channels - 1
    for at in range(start, stop):
        channel = channel + 1 if channel + 1 < channels else 0
        low, high, shift = frames[channel, 0], frames[channel, 1], frames[channel, 2]
        unit, baseline = units[channel], baselines[at]
        if at < channels or not frames[channel, 3]:
            history[at] = within((value_of(keys[at], shift) - baseline) * unit, HUGE)
            tally(tape, 1)
            continue
        if pictorial:
            centre, guess, situation = predict_pixel(picture, forecast, history, at, channel)
        else:
            centre, guess, situation = foresee_series(line, forecast, history, at, channel)
        expected = min(max(centre / unit + baseline, value_of(low, shift)), value_of(high, shift))
        centre, gap = within((expected - baseline) * unit, HUGE), unit
        if shift >= 0:
            above = key_above(expected, shift)
            gap = within(unit * (value_of(above + 1, shift) - value_of(above, shift)), HUGE)
        spread = max(guess * spread_factor(forecast, channel), _LEAST_SPREAD * gap, TINY)
        spread, last = min(spread, HUGE), history[at - channels]
        offsets = standardised(forecast, forecast.means, centre, spread)
        if missing[at]:  # With so vast a spread, nothing is learnt from it.
            outcome, regrets = Observation(last, guess, HUGE), offsets * 0.0
        else:
            coarseness, variance = 0, _FINEST * gap * gap
            while coarseness < SITUATIONS - 1 and variance < spread * spread:
                coarseness, variance = coarseness + 1, 2 * variance
            outlook = ResidualContext(
                low, high, shift, expected, spread / unit, coarseness, situation
            )
            marks = standardised(forecast, forecast.marks, centre, spread)
            trusts = load(forecast.trusts, 0)
            keys[at] = code_key(tape, mixer, keys[at], outlook, offsets, marks, trusts)
            value = within((value_of(keys[at], shift) - baseline) * unit, HUGE)
            outcome = Observation(value, abs(value - centre) + _LEAST_ERROR * gap, spread)
            learn_spread(forecast, channel, min(outcome.error / spread, 1e9))
            regrets = regrets_of(offsets, within((value - centre) / spread, 1e9))
        history[at] = outcome.value
        if pictorial:
            learn_pixel(picture, at, channel, outcome, regrets)
        else:
            learn_series(line, channel, last, outcome, regrets)
        tally(tape, 1)
