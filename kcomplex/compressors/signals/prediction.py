"""Channels of keys through the engine: what a decoder is told first, and trials on samples."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.compressors.signals.bins import BEYOND
from kcomplex.compressors.signals.channel import Channel
from kcomplex.compressors.signals.differences import IntegerHistogram, excerpts
from kcomplex.compressors.signals.engine import (
    MAX_UNIT_EXPONENT,
    KeyRange,
    KeyTable,
    PredictorKind,
    SeriesSettings,
    code_keys,
    typical_exponent,
)
from kcomplex.compressors.signals.keys import INTEGERS, MAX_SPAN, key_values
from kcomplex.compressors.signals.regression import BrokenLines, code_lines, fit_lines
from kcomplex.compressors.signals.spectrum import find_sinusoids
from kcomplex.compressors.signals.tones import Sinusoids, code_sinusoids
from kcomplex.data.aliases import Floats

_REGRESSED = 3  # The covariates of a channel that a predictor has room for.
_DECIDING_TRIAL = 1 << 15
_WHOLE_TRIAL = 1 << 13  # Up to so many steps are tried in full;
_TRIALS, _TRIAL_STEPS = 3, 2304  # of more, a few stretches or patches,
_PATCH_COLUMNS = 64
_WARM_UP = 3  # of which the first third is not counted.
_CHANCE_BITS = 0.01  # A saving this small, for each value, may be the luck of the sample.
_CLEAR_BITS = 0.03  # For each value: a clear difference between two manners.


class Method(NamedTuple):
    """How some channels are predicted."""

    design: PredictorKind
    periodic: tuple[Sinusoids | None, ...]  # None for a channel that is not, and is known first.
    side: Sequence[Floats] = ()  # Each channel's covariates, if there is side information.
    lines: tuple[BrokenLines, ...] = ()
    regressed: bool = False  # Whether the predictor sees the covariates, or only what lines leave.


def predictable(channel: Channel) -> bool:
    """Whether the keys vary, and within the engine's reach."""
    span = int(channel.keys.max()) - int(channel.keys.min()) if channel.keys.size else 0
    return span > 0 and (span < MAX_SPAN >> 2 or channel.key_shift != INTEGERS)


def sinusoids_of(channel: Channel) -> Sinusoids:
    """The tones in a `predictable` channel."""
    return find_sinusoids(_numbers(channel))


def with_side(
    methods: list[Method], channels: list[Channel], side: Sequence[Floats]
) -> Iterator[Method]:
    """The ways worth a trial to use covariates: as regressors, through stated lines, or both."""
    lines = tuple(
        fit_lines(_numbers(channel), own) if own.size and predictable(channel) else BrokenLines()
        for channel, own in zip(channels, side, strict=True)
    )
    none = (BrokenLines(),) * len(channels)
    for method in methods:
        toneless = tuple(each and Sinusoids() for each in method.periodic)
        plain = Method(method.design, toneless, side, none, regressed=True)
        yield plain
        if toneless != method.periodic:
            yield plain._replace(periodic=method.periodic)
        if lines != none:
            yield plain._replace(lines=lines, regressed=False)
        if any(not each.is_straight or len(each.rises) > _REGRESSED for each in lines):
            yield plain._replace(lines=lines)


def _numbers(channel: Channel) -> Floats:
    keys, shift = channel.keys, channel.key_shift
    values = np.full(channel.missing.size, np.nan)
    values[~channel.missing] = key_values(keys - keys[0] if shift == INTEGERS else keys, shift)
    return values


def code_predicted(
    coder: Coder, channels: list[Channel], method: Method, account: Account
) -> list[Channel]:
    """Code the keys of the channels that `method` predicts, in rows of the design's columns."""
    columns, pictorial, large, manner = method.design
    manner = (
        SeriesSettings(coder.uniform(manner, len(SeriesSettings)))
        if columns == 1
        else SeriesSettings.CHANGING
    )
    design = PredictorKind(
        columns, columns > 1 and coder.flag(pictorial), coder.flag(large), manner
    )
    require(not design.pictorial or None not in method.periodic, "an image has a channel apart")
    table, origins = _tabulate(coder, channels, method)
    with account.charging():
        code_keys(coder, table, design)
    return [
        channel._replace(keys=table.keys[~channel.missing, column] + origins[column])
        for column, channel in enumerate(channels)
    ]


def _tabulate(coder: Coder, channels: list[Channel], method: Method) -> tuple[KeyTable, list[int]]:
    """Code each channel's tones, first key and frame, and set out the keys that the coder has.

    A missing value repeats the key before it. Integers count from the origins that are returned.
    """
    missing = np.column_stack([channel.missing for channel in channels])
    baselines, regressors = _code_side(coder, method, missing.shape)
    table, origins = (
        KeyTable(np.zeros(missing.shape, np.int64), missing, baselines, regressors, []),
        [],
    )
    for column, (channel, sinusoids) in enumerate(zip(channels, method.periodic, strict=True)):
        keys, baselines = table.keys[:, column], table.baselines[:, column]
        if channel.keys.size:
            keys[:] = channel.keys[np.maximum(np.cumsum(~channel.missing) - 1, 0)]
        shift, first = channel.key_shift, int(keys[0])
        low = high = first
        if sinusoids is not None:
            if method.design.columns == 1:
                baselines += code_sinusoids(coder, sinusoids).sound(keys.size)
            first, beyond = coder.integer(first), BEYOND >> max(shift, 0)
            require(-beyond <= first < beyond, "a value is out of range")
            low = max(first - _code_reach(coder, keys, first, int(keys.min())), -beyond)
            high = min(first + _code_reach(coder, keys, first, int(keys.max())), beyond - 1)
            require(shift != INTEGERS or high - low < MAX_SPAN, "a range is too wide")
            keys[0] = first
        origins.append(origin := low if shift == INTEGERS else 0)
        keys -= origin
        exponent = coder.integer(0 if coder.decoding else _exponent(keys, baselines, shift))
        require(abs(exponent) <= MAX_UNIT_EXPONENT, "a scale is out of range")
        table.frames.append(
            KeyRange(low - origin, high - origin, shift, sinusoids is not None, exponent)
        )
    return table, origins


def _code_side(coder: Coder, method: Method, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Code how the covariates are used; return the `KeyTable`'s baselines and regressors."""
    baselines, seen = np.zeros(shape), []
    regressed = bool(method.side) and coder.flag(method.regressed)
    for column, own in enumerate(method.side):
        lines = code_lines(coder, method.lines[column] if method.lines else BrokenLines(), len(own))
        if regressed:
            seen.append([lines.at(own), *own] if lines.rises else list(own))
        else:
            baselines[:, column] = lines.at(own)
    regressors = np.zeros((min(max(map(len, seen), default=0), _REGRESSED), *shape))
    for column, rows in enumerate(seen):
        for plane, row in zip(regressors, rows, strict=False):
            plane[:, column] = row
    return baselines, regressors


def _code_reach(coder: Coder, keys: NDArray[np.int64], first: int, extreme: int) -> int:
    """How far the keys go to one side: exactly if they pile up there, else to a power of two."""
    reach = abs(extreme - first)
    if coder.flag(int(np.count_nonzero(keys == extreme)) > 3, odds_against=3):
        return coder.natural(reach)
    return (1 << coder.uniform(reach.bit_length(), 65)) - 1


def _exponent(keys: NDArray[np.int64], baselines: NDArray[np.float64], shift: int) -> int:
    halves = key_values(np.ascontiguousarray(excerpts(keys)), shift) / 2 - excerpts(baselines) / 2
    return typical_exponent(halves)


def best_manner(
    channels: list[Channel], histograms: list[IntegerHistogram], method: Method
) -> tuple[PredictorKind, NDArray[np.float64]]:
    """The method's design at its best, and about how many bits it saves over each histogram."""
    header, design = Coder(), method.design
    table, origins = _tabulate(header, channels, method)
    saved = _savings(table, origins, histograms, design)
    wanders = any(histogram.order for histogram in histograms)
    for manner in (SeriesSettings.STEADY, SeriesSettings.ODD) if design.columns == 1 else ():
        other = _savings(table, origins, histograms, design._replace(manner=manner))
        gain = (other - saved).sum()
        if gain < -_CLEAR_BITS * table.keys.size:
            break
        # Samples are too short to show what forgetting is worth, so they must speak clearly.
        if gain > (len(table.keys) > _WHOLE_TRIAL and wanders) * _CLEAR_BITS * table.keys.size:
            design, saved = design._replace(manner=manner), other
    # A histogram of floats' keys is crude, by about as much as a short sample can tell.
    unclear = abs(saved.sum()) < _CLEAR_BITS * table.keys.size
    floats = any(frame.shift != INTEGERS for frame in table.frames)
    if unclear and floats and _WHOLE_TRIAL < len(table.keys) <= _DECIDING_TRIAL:
        saved = _whole_savings(table, histograms, design)
    return design, saved - header.ideal_bits / len(channels)


def _savings(
    table: KeyTable, origins: list[int], histograms: list[IntegerHistogram], design: PredictorKind
) -> NDArray[np.float64]:
    steps, columns = len(table.keys), design.columns
    saved = np.zeros(len(histograms))
    if steps <= _WHOLE_TRIAL:
        return _whole_savings(table, histograms, design)
    width = min(columns, max(_PATCH_COLUMNS, _TRIAL_STEPS * columns // steps))
    height, counted = min(_TRIAL_STEPS // width, steps // columns), np.zeros_like(saved)
    for trial in range(_TRIALS):
        share = (trial + 0.5) / _TRIALS
        top, left = int(share * (steps // columns - height)), int(share * (columns - width))
        places = (top + np.arange(height))[:, None] * columns + left + np.arange(width)
        costs = _trial(table, places, design)[places.size // _WARM_UP :]
        # The same values on both sides, so that how hard the sample is cancels out.
        late = places.ravel()[places.size // _WARM_UP :]
        for column, histogram in enumerate(histograms):
            stretches = np.maximum(late[:, None] + np.arange(-histogram.order, 1), 0)
            fair = ~table.missing[stretches, column].any(axis=1)
            keys = table.keys[stretches[fair], column] + origins[column]
            saved[column] += histogram.costs(keys).sum() - costs[fair, column].sum()
            counted[column] += fair.sum()
    return np.asarray(
        (saved / np.maximum(counted, 1) - _CHANCE_BITS) * (~table.missing).sum(axis=0)
    )


def _whole_savings(
    table: KeyTable, histograms: list[IntegerHistogram], design: PredictorKind
) -> NDArray[np.float64]:
    costs = _trial(table, np.arange(len(table.keys)).reshape(-1, design.columns), design)
    return np.asarray([histogram.bits for histogram in histograms] - costs.sum(axis=0))


def _trial(
    table: KeyTable, places: NDArray[np.int64], design: PredictorKind
) -> NDArray[np.float64]:
    """The bits of each key at `places`, by step and channel, if they were all the data."""
    coder, steps = Coder(), places.ravel()
    sample = KeyTable(
        table.keys[steps],
        table.missing[steps],
        table.baselines[steps],
        table.regressors[:, steps],
        table.frames,
    )
    coder.open_ledger(sample.keys.size)
    code_keys(coder, sample, design._replace(columns=places.shape[1]))
    return coder.ledger().reshape(sample.keys.shape)
