"""An adaptive code for quantised wavelet coefficients, and the quantiser that minds that code.

A coefficient is its number of binary digits in unary, the digits, and a sign. The unary decisions
are counted by the size of what lies near: neighbours in its band, its parent, the band before it
and the channel before it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, code_uniform
from kcomplex.coding.coder import Coder
from kcomplex.numerics.wavelets import Band, bands
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.progress import chunks

MAX_DIGITS = 40
AXES = (1, 2)
_NEAR_WEIGHT = 14  # About the sum of the weights in `_activity`.
_CLASSES = 18  # Half-octaves of activity. Larger ones share the last two, shifted.
_PRIOR_WEIGHT = 4.0
_SIGN_PRIOR = 8.0
# At the best step for a two-part code, step² = 12 σ², a squared error of one step costs this much.
_ERROR_BITS = 6 / math.log(2)
_CHUNK = 1 << 15
_NOT_WANTED = np.zeros((0, 0, 0))


class _CoefficientCounts(NamedTuple):
    digits: NDArray[np.float64]  # By class, digits so far, and whether more follow.
    halves: NDArray[np.float64]  # The same for the first digit after the leading one.
    signs: NDArray[np.float64]  # By direction, the signs to the left and above, and the sign.


def code_coefficients(coder: Coder, quantised: NDArray[np.int64], depth: int) -> None:
    """Code the coarsest `depth` bands, by channel, row and column. A decoder fills zeros in."""
    _code(coder, quantised, depth, _NOT_WANTED)


def quantise(wanted: NDArray[np.float64]) -> tuple[NDArray[np.int64], int, float]:
    """Integers near `wanted`, each chosen to make its code and its error cheapest together.

    Also returns the depth to code them to, and the length of `code_coefficients`.
    """
    quantised, coder = np.zeros(wanted.shape, np.int64), Coder()
    reach = _depth(np.abs(wanted) > 0.5)
    _code(coder, quantised, reach, wanted)
    if (depth := _depth(quantised)) < reach:
        coder = Coder()
        code_coefficients(coder, quantised, depth)
    return quantised, depth, coder.ideal_bits


def _depth(live: NDArray[np.bool_] | NDArray[np.int64]) -> int:
    tiles = bands(live.shape, AXES)
    return next((k for k in range(len(tiles), 0, -1) if live[tiles[k - 1].where].any()), 0)


def _code(
    coder: Coder, quantised: NDArray[np.int64], depth: int, wanted: NDArray[np.float64]
) -> None:
    counts, parents = _prior_counts(), dict[tuple[bool, ...], Band]()
    before = None
    for band in bands(quantised.shape, AXES)[:depth]:
        sibling = before if before and before.level == band.level and any(before.details) else None
        boxes = np.array([_box(band), _box(parents.get(band.details)), _box(sibling)])
        direction, size = band.details[1] + 2 * band.details[2], quantised[band.where].size
        # How rare a coefficient is amid zeros differs from band to band.
        counts.digits[0, 0] = 0.25 + counts.digits[0, 0] / counts.digits[0, 0].sum()
        for span in chunks(size, _CHUNK):
            start, stop = span.start, span.stop
            tape = coder.tape((stop - start) * (MAX_DIGITS + 3))
            _code_chunk(tape, quantised, wanted, boxes, direction, start, stop, counts)
        parents[band.details] = before = band


def _box(band: Band | None) -> list[int]:
    """Top, left, height and width."""
    if band is None:
        return [0, 0, 0, 0]
    _, rows, columns = band.where
    return [rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start]


def _prior_counts() -> _CoefficientCounts:
    classes = np.arange(_CLASSES)[:, None]
    usual = np.ldexp(1 + classes % 2 / 2, classes // 2) / _NEAR_WEIGHT
    ratio = np.ldexp(1 / usual, np.arange(MAX_DIGITS) - 1)
    more = np.clip(1 / (1 + ratio * (1 + ratio / 8)), 0.2, 0.98)
    more[0] = 0.5
    digits = _PRIOR_WEIGHT * np.stack([1 - more, more], axis=-1)
    halves = np.zeros_like(digits) + _SIGN_PRIOR * np.array([1.2, 0.8])
    return _CoefficientCounts(digits, halves, np.full((4, 9, 2), _SIGN_PRIOR))


@lean_kernel
def _code_chunk(
    tape: Tape,
    quantised: NDArray[np.int64],
    wanted: NDArray[np.float64],
    boxes: NDArray[np.int64],
    direction: int,
    start: int,
    stop: int,
    counts: _CoefficientCounts,
) -> None:
    top, left, height, width = boxes[0, 0], boxes[0, 1], boxes[0, 2], boxes[0, 3]
    channel, y, x = start // (height * width), start // width % height, start % width
    for _ in range(start, stop):
        plane = quantised[channel]
        group, shift = _class(_activity(quantised, boxes, channel, y, x))
        value = plane[top + y, left + x]
        if wanted.size:
            value = _cheapest(wanted[channel, top + y, left + x], counts.digits[group], shift)
        size = _code_size(tape, abs(value), counts.digits[group], counts.halves[group], shift)
        if size:
            west = _sign(plane[top + y, left + x - 1]) if x else 0
            north = _sign(plane[top + y - 1, left + x]) if y else 0
            negative = _code_counted(tape, value < 0, counts.signs[direction, 3 * west + north])
            plane[top + y, left + x] = -size if negative else size
        x += 1
        if x == width:
            x, y = 0, y + 1
            if y == height:
                y, channel = 0, channel + 1


@inlined
def _sign(value: int) -> int:
    return 0 if value == 0 else (1 if value > 0 else 2)


@inlined
def _size_at(plane: NDArray[np.int64], box: NDArray[np.int64], y: int, x: int) -> int:
    return abs(plane[box[0] + y, box[1] + x]) if 0 <= y < box[2] and 0 <= x < box[3] else 0


@inlined
def _activity(
    quantised: NDArray[np.int64], boxes: NDArray[np.int64], channel: int, y: int, x: int
) -> int:
    """A weighted sum of the sizes of the coefficients nearby that are coded already."""
    plane, own, parent = quantised[channel], boxes[0], boxes[1]
    total = 3 * _size_at(plane, own, y, x - 1) + _size_at(plane, own, y, x - 2)
    total += _size_at(plane, parent, y >> 1, x >> 1)
    if plane.shape[0] == 1:
        total += _size_at(plane, parent, 0, (x >> 1) + 2 * (x & 1) - 1)
        total = 2 * total + 2 * _size_at(plane, own, 0, x - 3)
    else:
        total += 3 * _size_at(plane, own, y - 1, x) + _size_at(plane, own, y - 2, x)
        total += _size_at(plane, own, y - 1, x - 1) + _size_at(plane, own, y - 1, x + 1)
        total += _size_at(plane, boxes[2], y, x)
    return total + (_size_at(quantised[channel - 1], own, y, x) if channel else 0)


@inlined
def _class(activity: int) -> tuple[int, int]:
    """The row of counts for an activity, and by how many digits that row is shifted."""
    octaves = 0
    while activity >> octaves > 3:
        octaves += 1
    half_octaves = 2 * octaves + (activity >> octaves)
    shift = max(0, half_octaves - _CLASSES + 2 >> 1)
    return half_octaves - 2 * shift, shift


@inlined
def _code_counted(tape: Tape, flag: bool, counts: NDArray[np.float64]) -> int:
    bit = code_bit(tape, 1 if flag else 0, counts[1] / (counts[0] + counts[1]))
    counts[bit] += 1
    return bit


@inlined
def _code_size(
    tape: Tape, size: int, more: NDArray[np.float64], halves: NDArray[np.float64], shift: int
) -> int:
    digits = 0
    while digits < MAX_DIGITS and _code_counted(
        tape, size >> digits > 0, more[max(digits - shift, 0)]
    ):
        digits += 1
    if digits < 2:
        return digits
    quarter = 1 << digits - 2
    upper = _code_counted(tape, size & quarter > 0, halves[max(digits - 1 - shift, 0)])
    return (2 + upper) * quarter + code_uniform(tape, size & quarter - 1, quarter)


@inlined
def _cheapest(wanted: float, more: NDArray[np.float64], shift: int) -> int:
    """Rounding down can pay only where it saves a digit: from 1, 2 or 4."""
    size = int(abs(wanted) + 0.5)
    if size == 1 or size == 2 or size == 4:
        digits = size >> 1
        last, beyond = more[max(digits - shift, 0)], more[max(digits + 1 - shift, 0)]
        odds = last[1] / last[0] * beyond[0] / (beyond[0] + beyond[1])
        if 1 - math.log2(odds) > _ERROR_BITS * (2 * (abs(wanted) - size) + 1):
            size -= 1
    return -size if wanted < 0 else size
