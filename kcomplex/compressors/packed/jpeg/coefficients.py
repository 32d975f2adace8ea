"""The code for a picture's coefficients, from the blocks above, beside and in other colours.

A block gives how many of its inner 7 x 7 are not zero, those, its first row and column, and last
its DC. By then the pixels' smoothness across its edges foretells much (Lakhani 2008; Lepton 2017).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.coder import Coder
from kcomplex.compressors.packed.jpeg.scans import Coefficients
from kcomplex.compressors.packed.jpeg.segments import ZIGZAG, JpegComponent, JpegLayout
from kcomplex.compressors.packed.jpeg.values import (
    MEAN_FEATURES,
    SPREAD_FEATURES,
    VALUE_STEPS,
    ValueModel,
    code_value,
    new_value_model,
)
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

_COUNT, _INNER, SLOTS = 64, 49, 65  # A block's count of inner values follows its coefficients.
_ORDER = np.array(sorted(ZIGZAG, key=lambda at: (at == 0, at < 8 or at % 8 == 0)))
# What each frequency adds to a block's outermost pixel, and to the one inside that.
_OUTER = np.array([1, 1.387, 1.307, 1.176, 1, 0.786, 0.541, 0.276])
_SECOND = np.array([1, 1.176, 0.541, -0.276, -1, -1.387, -1.307, -0.786])
_EDGE = np.array([_OUTER, 1.5 * _OUTER - 0.5 * _SECOND])  # The second runs on to the very edge.
_FAR_EDGE = _EDGE * (-1) ** np.arange(8)
_ABOVE, _LEFT, _ABOVE_RIGHT, _ABOVE_LEFT, _PRIOR, _FIRST = range(6)
_CHUNK_BLOCKS = 2048


class _Planes(NamedTuple):
    """The last block of each array is zero, and stands for those off the picture."""

    values: Coefficients
    errors: NDArray[np.float32]
    steps: NDArray[np.float64]  # Of this component's quantiser.
    gaps: NDArray[np.float64]  # By side, kind of edge and frequency: the jump across that edge.


def code_coefficients(coder: Coder, layout: JpegLayout, values: Coefficients) -> None:
    """Code `values`, which has SLOTS columns and one spare block; a decoder fills it in."""
    values[:, _COUNT] = np.count_nonzero(values[:, _ORDER[:_INNER]], axis=1)
    errors, model = np.zeros(values.shape, np.float32), new_value_model(SLOTS)
    for index, component in enumerate(layout.components):
        planes = _Planes(
            values, errors, layout.quantisers[component.quantiser], np.zeros((2, 2, 8))
        )
        model = _first_guesses()._replace(terms=model.terms)
        blocks = component.rows * component.columns
        for part in chunks(blocks, _CHUNK_BLOCKS):
            near = _neighbours(layout.components[: index + 1], np.arange(part.start, part.stop))
            tape = coder.tape(len(near) * SLOTS * VALUE_STEPS)
            _code_blocks(tape, model, planes, component.first + part.start, near)


def _first_guesses() -> ValueModel:
    fresh = new_value_model(SLOTS)
    fresh.mean_weights[0, :4] = 0.25
    fresh.mean_weights[1:8, :2] = fresh.mean_weights[8:64:8, 2:4] = 0.3
    fresh.mean_weights[_COUNT, :2] = 0.5
    return fresh


def _neighbours(components: list[JpegComponent], blocks: NDArray[np.int64]) -> NDArray[np.int64]:
    own = components[-1]
    rows, columns = np.divmod(blocks, own.columns)
    near = np.full((blocks.size, _FIRST + 1), -1)
    for kind, (up, left) in enumerate([(1, 0), (0, 1), (1, -1), (1, 1)]):
        inside = (rows >= up) & (columns >= left) & (columns - left < own.columns)
        near[inside, kind] = own.first + blocks[inside] - up * own.columns - left
    for kind, other in zip((_PRIOR, _FIRST), components[-2::-1], strict=False):
        row, column = rows * other.rows // own.rows, columns * other.columns // own.columns
        near[:, kind] = other.first + row * other.columns + column
    return near


@inlined
def _level(value: int, most: int) -> int:
    return min(max(signed(value), -most), most) + most


@inlined
def _size(errors: NDArray[np.float32], block: int, row: int, column: int) -> float:
    inside = 0 <= row < 8 and 0 <= column < 8 and row + column > 0
    return abs(float(errors[block, 8 * row + column])) if inside else 0.0


@lean_kernel
def _around(errors: NDArray[np.float32], block: int, slot: int) -> float:
    row, column = slot >> 3, slot & 7
    across = _size(errors, block, row, column - 1) + _size(errors, block, row, column + 1)
    return across + _size(errors, block, row - 1, column) + _size(errors, block, row + 1, column)


@inlined
def _code_count(
    tape: Tape, model: ValueModel, planes: _Planes, block: int, near: NDArray[np.int64]
) -> int:
    values, errors = planes.values, planes.errors
    for feature in range(MEAN_FEATURES):
        model.means[feature] = 0
    for feature in range(SPREAD_FEATURES):
        model.spreads[feature] = 0
    for kind in range(near.size):
        model.means[kind] = values[near[kind], _COUNT]
        model.means[near.size + kind] = errors[near[kind], _COUNT]
        model.spreads[2 + kind] = abs(errors[near[kind], _COUNT])
    above, left = signed(values[near[_ABOVE], _COUNT]), signed(values[near[_LEFT], _COUNT])
    model.spreads[2 + near.size] = abs(above - left)
    model.contexts[1], model.contexts[2] = _COUNT, 400 + (above + left) // 2
    model.contexts[3] = 400 + 8 * min(above, 7) + min(left, 7)
    model.contexts[4] = 400 + values[near[_PRIOR], _COUNT]
    count, mean = code_value(tape, model, signed(_COUNT), signed(values[block, _COUNT]), True)
    count = min(max(count, 0), _INNER)
    values[block, _COUNT], errors[block, _COUNT] = count, count - mean
    return count


@inlined
def _find_features(
    model: ValueModel, planes: _Planes, block: int, near: NDArray[np.int64], slot: int
) -> None:
    """Fill in the features that the neighbours give. The last three spreads are the block's own."""
    values, errors, steps, gaps = planes
    means, spreads, row, column, scale = (
        model.means,
        model.spreads,
        slot >> 3,
        slot & 7,
        1 / steps[slot],
    )
    for kind in range(2):
        means[kind], means[2 + kind] = scale * gaps[0, kind, column], scale * gaps[1, kind, row]
        means[4 + kind] = values[near[_ABOVE + kind], slot] if slot else 0
        means[6 + kind] = values[near[_PRIOR + kind], slot] if slot else 0
        means[8 + kind] = errors[near[_PRIOR + kind], slot]
        means[10 + kind] = errors[near[_ABOVE + kind], slot]
    for kind in range(near.size):
        spreads[2 + kind] = abs(errors[near[kind], slot])
    spreads[8] = _around(errors, block, slot) / 2
    spreads[9] = (_around(errors, near[_ABOVE], slot) + _around(errors, near[_LEFT], slot)) / 8
    spreads[10] = _around(errors, near[_PRIOR], slot) / 4
    spreads[11] = _size(errors, block, row - 2, column) + _size(errors, block, row, column - 2)
    spreads[11] += _size(errors, block, row - 1, column - 1) + _size(
        errors, block, row + 1, column + 1
    )
    spreads[11] += _size(errors, block, row - 1, column + 1) + _size(
        errors, block, row + 1, column - 1
    )
    spreads[11] /= 3
    # How far the edges' features disagree.
    spreads[12] = abs(means[0] - means[1]) * (row == 0) + abs(means[2] - means[3]) * (column == 0)
    spreads[12] = spreads[12] if slot else abs(means[0] - means[2])
    model.contexts[1] = slot
    model.contexts[3] = 7 * _level(values[near[_ABOVE], slot], 3) + _level(
        values[near[_LEFT], slot], 3
    )
    model.contexts[3] += 49 * ((row == 0) + 2 * (column == 0))
    model.contexts[4] = 7 * _level(values[near[_PRIOR], slot], 3) + _level(
        values[near[_FIRST], slot], 3
    )
    model.contexts[4] += 49 * min(row + column, 7)


@lean_kernel
def _code_blocks(
    tape: Tape, model: ValueModel, planes: _Planes, first: int, neighbours: NDArray[np.int64]
) -> None:
    values, errors, steps, gaps = planes
    for block in range(first, first + len(neighbours)):
        near = neighbours[block - first]
        for kind in range(2):
            for wave in range(8):
                above = left = 0.0
                for other in range(8):
                    down, across = 8 * other + wave, 8 * wave + other
                    above += _FAR_EDGE[kind, other] * steps[down] * values[near[_ABOVE], down]
                    left += _FAR_EDGE[kind, other] * steps[across] * values[near[_LEFT], across]
                gaps[0, kind, wave], gaps[1, kind, wave] = above, left
        count = unseen = _code_count(tape, model, planes, block, near)
        total = recent = 0.0
        for turn in range(64):
            if turn < _INNER and not unseen:
                continue
            slot = _ORDER[turn]
            if slot == 0:  # An edge of the picture tells nothing.
                for kind in range(2):
                    gaps[0, kind, 0] = gaps[0 if near[_ABOVE] >= 0 else 1, kind, 0]
                    gaps[1, kind, 0] = gaps[1 if near[_LEFT] >= 0 else 0, kind, 0]
            _find_features(model, planes, block, near, slot)
            inner = turn < _INNER
            model.spreads[13] = unseen / (_INNER - turn) if inner else count / 16
            model.spreads[14], model.spreads[15] = (
                total / (turn + 1) / steps[slot],
                recent / steps[slot],
            )
            model.contexts[2] = 320 + min(count, 19) + 20 * (slot == 0)
            if inner:
                model.contexts[2] = 20 * min(unseen, 15) + min((_INNER - turn - unseen) // 2, 19)
            value, mean = code_value(tape, model, slot, signed(values[block, slot]), slot == 0)
            values[block, slot], errors[block, slot] = value, value - mean
            unseen -= inner and value != 0
            total += abs(value - mean) * steps[slot]
            recent += (abs(value - mean) * steps[slot] - recent) / 4
            for kind in range(2):
                gaps[0, kind, slot & 7] -= _EDGE[kind, slot >> 3] * steps[slot] * value
                gaps[1, kind, slot >> 3] -= _EDGE[kind, slot & 7] * steps[slot] * value
