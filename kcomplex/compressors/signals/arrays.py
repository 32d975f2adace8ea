"""Arrays by row, column and channel, cut into pieces that bound the memory of coding them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.ledger import Account
from kcomplex.compressors.conditional.covariates import covariates_of
from kcomplex.compressors.conditional.side import Side, code_side, find_side
from kcomplex.compressors.signals.piece import PiecePlan, code_piece, plan_piece
from kcomplex.compressors.signals.shapes import Arrangement
from kcomplex.data.aliases import Floats
from kcomplex.data.shapes import MAX_CHANNELS, MAX_COLOURS
from kcomplex.data.value import Data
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
    side: Side | None = None

    def loses_to(self, rival_bits: float) -> bool:
        """Whether it is so much longer that writing it would be a waste of time."""
        return self.bits > _HOPELESS * rival_bits


def best_draft(values: NDArray[Any], arrangements: list[Arrangement], effort: Effort) -> Draft:
    """The most promising way to write a flat array of integers or floats."""
    drafts = (_draft(values, each, effort, None) for each in arrangements)
    return min(drafts, key=lambda draft: draft.bits)


def given_draft(
    values: NDArray[Any], arrangements: list[Arrangement], effort: Effort, given: Sequence[Data]
) -> Draft | None:
    """As `best_draft`, with the help of given values; None if they are of none."""
    drafts = []
    for each in arrangements:
        by_step = each.arrange(values).reshape(-1, each.channels)
        if side := find_side(covariates_of(given, each, values.size), by_step, each.columns > 1):
            drafts.append(_draft(values, each, effort, side))
    return min(drafts, key=lambda draft: draft.bits, default=None)


def _draft(
    values: NDArray[Any], arrangement: Arrangement, effort: Effort, side: Side | None
) -> Draft:
    arranged = arrangement.arrange(values)
    places = next(_pieces(arranged.shape))
    plan = plan_piece(arranged[places], effort, _beside(side, places, arranged.shape))
    bits = plan.bits * values.size / arranged[places].size
    return Draft(values, arrangement, effort, plan, bits, side)


def write_array(coder: Coder, draft: Draft) -> str:
    """Code the array, whose type and size the decoder knows; return the method in words."""
    arrangement = _code_arrangement(coder, draft.arrangement, draft.values.size)
    side = draft.side and code_side(coder, draft.side, arrangement.channels)
    arranged = arrangement.arrange(draft.values)
    account = Account(coder, arranged.shape)
    for index, places in enumerate(_pieces(arranged.shape)):
        piece, beside = arranged[places], _beside(side, places, arranged.shape)
        plan = plan_piece(piece, draft.effort, beside) if index else draft.first
        with account.charging(places):
            code_piece(coder, piece.dtype, piece.shape, beside, plan)
        advance(piece.size / arranged.size)
    account.close(arrangement.restore)
    return f"{draft.first.words}, {side.words}" if side else draft.first.words


def read_array(
    coder: Coder, dtype: np.dtype[Any], size: int, given: Sequence[Data] | None = None
) -> NDArray[Any]:
    """Decode what `write_array` wrote. That of a `given_draft` needs the same `given`."""
    arrangement, side = _code_arrangement(coder, Arrangement(), size), None
    if given is not None:
        side = code_side(coder, Side(covariates_of(given, arrangement, size)), arrangement.channels)
    arranged = np.zeros(size, dtype).reshape(-1, arrangement.columns, arrangement.channels)
    for places in _pieces(arranged.shape):
        beside = _beside(side, places, arranged.shape)
        arranged[places] = code_piece(coder, dtype, arranged[places].shape, beside)
    return arrangement.restore(arranged)


def _beside(side: Side | None, places: tuple[slice, slice], shape: tuple[int, ...]) -> list[Floats]:
    """The covariates of a piece's channels, if there is any side information."""
    if side is None:
        return []
    rows, columns = (
        np.arange(*part.indices(size)) for part, size in zip(places, shape, strict=False)
    )
    return side.at((rows[:, None] * shape[1] + columns).ravel())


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
