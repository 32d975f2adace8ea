"""Linear layers on 8-bit integers, and the steps between them.

Each token's row is worked on by itself, so its result does not depend on the batch that it is in.
Both factors of a product first pass through a Walsh-Hadamard transform, 64 values at a time. That
leaves the product as it is, and spreads out the few huge values that would spoil the rounding.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kcomplex.compressors.language_model.instructions import (
    TILE_COLUMNS,
    TILE_ROWS,
    hadamard,
    int8_row,
    int8_tile,
    largest,
    store_narrowed,
)
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.lanes import (
    CACHE_LINE_BYTES,
    WIDTH,
    Lanes,
    aligned_zeros,
    bits_of,
    from_bits,
    if_below,
    load,
    prefetch,
    store,
    to_floats,
    total,
)
from kcomplex.runtime.powers import exp2

Floats: TypeAlias = NDArray[np.float32]

LOG2_E = 1.4426950408889634
TINY = 1e-18  # Added to a divisor that may be zero.
_ZERO_POINT = 128  # The instruction wants one factor unsigned.
_ROUNDER = 1.5 * 2**23  # Adding it leaves the nearest integer in a float32's low bits.
_PACKED_ROWS = 4096  # At a time, to save memory.


class PackedMatrix(NamedTuple):
    """A layer's weights, rounded, in panels of TILE_COLUMNS outputs."""

    panels: NDArray[np.int8]
    scales: Floats  # For each output,
    offsets: NDArray[np.uint32]  # and what the inputs' zero point adds to its sum.


def padded(size: int) -> int:
    """The size in whole tiles."""
    return size + -size % TILE_COLUMNS


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line and fill whole words."""
    words = aligned_zeros(math.prod(shape) * np.dtype(dtype).itemsize // 4, np.uint32)
    return words.view(dtype).reshape(shape)


def pack_matrix(weights: NDArray[Any], gain: float = 1.0) -> PackedMatrix:
    """Round `gain` times a matrix of outputs by inputs, and pad both with zeros."""
    outputs, inputs = map(padded, weights.shape)
    panels = aligned((outputs // TILE_COLUMNS, inputs * TILE_COLUMNS), np.int8)
    scales, offsets = aligned((outputs,)), aligned((outputs,), np.uint32)
    for first in range(0, outputs, _PACKED_ROWS):
        part = slice(first, first + _PACKED_ROWS)
        rows = np.zeros((scales[part].size, inputs), np.float32)
        rows[: len(weights[part]), : weights.shape[1]] = weights[part]
        codes = np.empty(rows.shape, np.uint8)
        quantize(rows, codes, scales[part])
        codes ^= _ZERO_POINT
        offsets[part] = _ZERO_POINT * codes.view(np.int8).sum(axis=1, dtype=np.int32)
        words = codes.view(np.int32).reshape(-1, TILE_COLUMNS, inputs // 4).transpose(0, 2, 1)
        target = panels[first // TILE_COLUMNS :][: len(words)]
        target.view(np.int32).reshape(words.shape)[:] = words
    scales *= np.float32(gain / TILE_COLUMNS)  # The two transforms multiply a product by 64.
    return PackedMatrix(panels, scales, offsets)


@inlined
def greater(left: Lanes, right: Lanes) -> Lanes:
    """The greater in each lane."""
    return if_below(left, right, right, left)


@inlined
def peak(values: Floats) -> float:
    """The largest magnitude, or a little more than zero."""
    most = load(values, 0) * 0.0
    for at in range(0, values.size, WIDTH):
        most = greater(most, from_bits(bits_of(load(values, at)) & 0x7FFFFFFF))
    return np.float32(largest(most) + np.float32(TINY))  # type: ignore[return-value]


@inlined
def nearest(values: Lanes) -> Lanes:
    """Words whose low 16 bits are the nearest integers."""
    return bits_of(values + _ROUNDER)


@lean_kernel
def quantize(rows: Floats, codes: NDArray[np.uint8], scales: Floats) -> None:
    """Transform each row in place, and round it to bytes times a scale."""
    for index in range(len(rows)):
        row = rows[index]
        for at in range(0, row.size, 4 * WIDTH):
            a, b = hadamard(load(row, at)), hadamard(load(row, at + WIDTH))
            c, d = hadamard(load(row, at + 2 * WIDTH)), hadamard(load(row, at + 3 * WIDTH))
            store(row, at, (a + b) + (c + d))
            store(row, at + WIDTH, (a - b) + (c - d))
            store(row, at + 2 * WIDTH, (a + b) - (c + d))
            store(row, at + 3 * WIDTH, (a - b) - (c - d))
        scales[index] = peak(row) / np.float32(127)
        gain = np.float32(1) / scales[index]
        for at in range(0, row.size, WIDTH):
            store_narrowed(codes[index], at, nearest(load(row, at) * gain) + _ZERO_POINT)


@lean_kernel
def multiply(
    codes: NDArray[np.uint8],
    scales: Floats,
    matrix: PackedMatrix,
    out: Floats,
    add: bool,
    sums: NDArray[np.uint32],
) -> None:
    """Set `out` to the product of quantized rows and a matrix, or `add` it. `sums` holds a tile."""
    rows, depth = len(codes), codes.shape[1] // 4
    lines = matrix.panels.shape[1] // CACHE_LINE_BYTES // rows
    for panel in range(len(matrix.panels)):
        row, following = 0, matrix.panels[min(panel + 1, len(matrix.panels) - 1)]
        while row < rows:
            height = TILE_ROWS if row + TILE_ROWS <= rows else 1
            if height == 1:
                int8_row(codes, row, matrix.panels[panel], depth, sums, 0)
            else:
                for line in range(row * lines, (row + height) * lines):
                    prefetch(following, line * CACHE_LINE_BYTES)
                int8_tile(codes, row, matrix.panels[panel], depth, sums, 0)
            for line in range(height):
                target, scale = out[row + line], scales[row + line]
                for lane in range(0, TILE_COLUMNS, WIDTH):
                    at = panel * TILE_COLUMNS + lane
                    exact = load(sums, line * TILE_COLUMNS + lane) - load(matrix.offsets, at)
                    product = to_floats(exact) * load(matrix.scales, at) * scale
                    store(target, at, product + load(target, at) if add else product)
            row += height


@lean_kernel
def rms_norm(rows: Floats, gains: Floats, size: int, epsilon: float, out: Floats) -> None:
    """Divide each row by the root mean square of its `size` values, and apply the gains."""
    for index in range(len(rows)):
        row = rows[index]
        squares = load(row, 0) * load(row, 0)
        for at in range(WIDTH, row.size, WIDTH):
            squares = squares + load(row, at) * load(row, at)
        factor = 1 / math.sqrt(np.float64(total(squares)) / size + epsilon + TINY)
        for at in range(0, row.size, WIDTH):
            store(out[index], at, load(row, at) * factor * load(gains, at))


@lean_kernel
def swiglu(rows: Floats, out: Floats) -> None:
    """The SiLU of the first half of each row, times the second half."""
    half = out.shape[1]
    for index in range(len(rows)):
        for at in range(0, half, WIDTH):
            gate = load(rows[index], at)
            silu = gate / (1.0 + exp2(gate * -LOG2_E))
            store(out[index], at, silu * load(rows[index], half + at))
