"""Values that a pixel may well repeat: its neighbours, and what last followed such neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.forecast import PredictorBlend
from kcomplex.numerics.hash_table import hashed
from kcomplex.runtime.jit import inlined, signed, unsigned
from kcomplex.runtime.lanes import WIDTH, prefetch

_CONTEXTS = (2, 4, 8, 0)  # The neighbours in each, beside the pixel's earlier channels.
_FIRST_CONTEXT = WIDTH - len(_CONTEXTS)  # The marks before it are neighbours.
_MAX_SLOT_BITS = 17
_TRUST = 0.9  # In a neighbour. A context's grows with each time that it is right.
_RUN_STEP, _FULL_RUN, _PROVEN = 0.3, 1.5, 0.6


class PixelMatches(NamedTuple):
    """A hash table of a value and a trust, and where the present contexts lie in it."""

    table: NDArray[np.float64]
    slots: NDArray[np.int64]


def new_pixel_matches(size: int) -> PixelMatches:
    """An empty table for so many values."""
    slot_bits = min(_MAX_SLOT_BITS, (4 * size).bit_length())
    return PixelMatches(np.zeros(2 << slot_bits), np.zeros(len(_CONTEXTS), np.int64))


@inlined
def look_up(
    matches: PixelMatches,
    forecast: PredictorBlend,
    history: NDArray[np.float64],
    near: NDArray[np.int64],
    at: int,
    channel: int,
) -> None:
    """Mark the neighbours, and start to fetch the contexts' slots."""
    for place in range(_FIRST_CONTEXT):
        forecast.marks[place], forecast.trusts[place] = history[unsigned(at - near[place])], _TRUST
    earlier = _hashed(channel, history[at - 1] if channel else forecast.marks[2])
    earlier = _hashed(earlier, history[at - 2] if channel > 1 else 0.0)
    context, place = earlier, 1
    for which in range(len(_CONTEXTS)):
        while place <= _CONTEXTS[which]:
            context, place = _hashed(context, forecast.marks[place]), place + 1
        matches.slots[which] = (
            2 * (context if _CONTEXTS[which] else earlier) & matches.table.size - 1
        )
        prefetch(matches.table, matches.slots[which])


@inlined
def mark_matches(matches: PixelMatches, forecast: PredictorBlend) -> int:
    """Mark what the contexts matched; return 1 if the longest has been right before, else 0."""
    for which in range(len(_CONTEXTS)):
        forecast.marks[_FIRST_CONTEXT + which] = matches.table[unsigned(matches.slots[which])]
        forecast.trusts[_FIRST_CONTEXT + which] = matches.table[unsigned(matches.slots[which] + 1)]
    return signed(forecast.trusts[WIDTH - 2] > _PROVEN)


@inlined
def remember(matches: PixelMatches, value: float) -> None:
    """Note the value that followed the contexts."""
    for slot in matches.slots:
        trust = matches.table[unsigned(slot + 1)] if matches.table[unsigned(slot)] == value else 0.0
        matches.table[unsigned(slot)] = value
        matches.table[unsigned(slot + 1)] = trust + _RUN_STEP * (_FULL_RUN - trust)


@inlined
def _hashed(context: int, value: float) -> int:
    bits = signed(np.float64(value).view(np.int64))
    return hashed(context, (bits ^ bits >> 32) & 0xFFFFFFFF)
