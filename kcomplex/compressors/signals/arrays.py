"""Arrays by row, column and channel, cut into pieces that bound the memory of coding them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.compressors.signals.piece import PiecePlan, code_piece, plan_piece
from kcomplex.compressors.signals.shapes import MAX_CHANNELS, MAX_COLOURS, Arrangement
from kcomplex.runtime.options import Effort
from kcomplex.runtime.progress import advance

_PIECE_VALUES = 1 << 20
_PIECE_ROWS = 1 << 18  # A long series may change its law, and each piece has its own histogram.
_PIECE_COLUMNS = 1024
_HOPELESS = 1.3


class Draft(NamedTuple):
    """An array that is ready to write, with the plan of its first piece."""

    values: NDArray[Any]
    arrangement: Arrangement
    effort: Effort
    first: PiecePlan
    bits: float  # As that piece foretells.

    def loses_to(self, rival_bits: float) -> bool:
        """Whether it is so much longer that writing it would be a waste of time."""
        return self.bits > _HOPELESS * rival_bits


def best_draft(values: NDArray[Any], arrangements: list[Arrangement], effort: Effort) -> Draft:
    """The most promising way to write a flat array of integers or floats."""
    best = None
    for arrangement in arrangements:
        arranged = arrangement.arrange(values)
        piece = arranged[next(_pieces(arranged.shape))]
        plan = plan_piece(piece, effort)
        bits = plan.bits * values.size / piece.size
        if best is None or bits < best.bits:
            best = Draft(values, arrangement, effort, plan, bits)
    assert best is not None
    return best


def write_array(coder: Coder, draft: Draft) -> str:
    """Code the array, whose type and size the decoder knows; return the method in words."""
    arrangement = _code_arrangement(coder, draft.arrangement, draft.values.size)
    arranged = arrangement.arrange(draft.values)
    account = Account(coder, arranged.shape)
    for index, places in enumerate(_pieces(arranged.shape)):
        piece = arranged[places]
        with account.charging(places):
            code_piece(
                coder,
                piece.dtype,
                piece.shape,
                plan_piece(piece, draft.effort) if index else draft.first,
            )
        advance(piece.size / arranged.size)
    account.close(arrangement.restore)
    return draft.first.words


def read_array(coder: Coder, dtype: np.dtype[Any], size: int) -> NDArray[Any]:
    """Decode what `write_array` wrote."""
    arrangement = _code_arrangement(coder, Arrangement(), size)
    arranged = np.zeros(size, dtype).reshape(-1, arrangement.columns, arrangement.channels)
    for places in _pieces(arranged.shape):
        arranged[places] = code_piece(coder, dtype, arranged[places].shape)
    return arrangement.restore(arranged)


def _code_arrangement(coder: Coder, arrangement: Arrangement, size: int) -> Arrangement:
    planes, columns, channels = (coder.natural(number - 1) + 1 for number in arrangement)
    require(size % planes == 0 and size % (columns * channels) == 0, "a shape does not fit")
    require(
        channels <= (MAX_CHANNELS if columns == 1 else MAX_COLOURS), "there are too many channels"
    )
    return Arrangement(planes, columns, channels)


def _pieces(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    """Tiles of nearly equal size."""
    rows, columns, channels = shape
    width = math.ceil(columns / math.ceil(columns / _PIECE_COLUMNS))
    bands = max(rows * width * channels / _PIECE_VALUES, rows / _PIECE_ROWS)
    height = math.ceil(rows / math.ceil(bands))
    for top in range(0, rows, height):
        for left in range(0, columns, width):
            yield slice(top, top + height), slice(left, left + width)
