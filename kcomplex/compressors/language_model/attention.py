"""Causal attention on 16-bit integers, with rotary positions and grouped queries.

A query's result depends only on the slots up to its own, whatever the later ones hold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import exact_sin_cos
from kcomplex.compressors.language_model.instructions import (
    TILE_COLUMNS,
    TILE_ROWS,
    int16_tile,
    largest,
    store_narrowed,
)
from kcomplex.compressors.language_model.products import (
    TINY,
    Floats,
    aligned,
    greater,
    nearest,
    peak,
)
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.lanes import WIDTH, load, store, to_floats, total
from kcomplex.runtime.powers import exp2

# These keep every sum below 2^31. Keys and values are rounded to at most _LEVELS, and the attention
# weights to at most _MOST_WEIGHT each and about _TOTAL_WEIGHT together.
_LEVELS, _MOST_WEIGHT, _TOTAL_WEIGHT = 2047, 32767, 1_000_000
_QUERY_TOTAL = 1 << 20  # The most for a query's levels times its size.
_LANE_MASKS = np.repeat(np.array([1, 0], np.float32), WIDTH)  # A slice of it masks the last lanes.


class KeyValues(NamedTuple):
    """One layer's memory of the text. The first axis is the head, and the second is in slots."""

    keys: NDArray[np.int16]  # By panel of slots; then pair of features, slot, and feature of pair.
    values: NDArray[np.int16]  # By panel of features; then pair of slots, feature, slot of pair.
    key_scales: Floats
    value_scales: Floats


class AttentionScratch(NamedTuple):
    """Room for a tile of queries."""

    queries: NDArray[np.int16]
    scales: Floats
    sums: NDArray[np.uint32]
    scores: Floats
    weights: NDArray[np.int16]


def new_key_values(heads: int, head_size: int, slots: int) -> KeyValues:
    """Empty memory. Both sizes are in whole tiles."""
    return KeyValues(
        aligned((heads, slots // TILE_COLUMNS, TILE_COLUMNS * head_size), np.int16),
        aligned((heads, head_size // TILE_COLUMNS, TILE_COLUMNS * slots), np.int16),
        aligned((heads, slots)),
        aligned((heads, slots)),
    )


def new_attention_scratch(head_size: int, slots: int) -> AttentionScratch:
    """Scratch for one thread."""
    length = max(slots, head_size) + 2 * WIDTH  # Rows a power of two apart would share cache sets.
    return AttentionScratch(
        aligned((TILE_ROWS, head_size), np.int16),
        aligned((TILE_ROWS,)),
        aligned((TILE_ROWS, length), np.uint32),
        aligned((length,)),
        aligned((TILE_ROWS, length), np.int16),
    )


def drop_slots(memory: KeyValues, count: int) -> None:
    """Forget the first `count` slots, a whole number of tiles, and move the rest down."""
    memory.keys[:, : -count // TILE_COLUMNS] = memory.keys[:, count // TILE_COLUMNS :]
    memory.values[..., : -count * TILE_COLUMNS] = memory.values[..., count * TILE_COLUMNS :]
    for scales in (memory.key_scales, memory.value_scales):
        scales[:, :-count] = scales[:, count:]


@lean_kernel
def fill_rotations(turns: NDArray[np.float64], first: int, out: Floats) -> None:
    """The cosines and then the sines of `turns` times each position from `first` on."""
    for row in range(len(out)):
        for pair in range(turns.size):
            sine, cosine = exact_sin_cos(turns[pair] * (first + row))
            out[row, pair], out[row, out.shape[1] // 2 + pair] = cosine, sine


@lean_kernel
def remember(
    rows: Floats, rotations: Floats, memory: KeyValues, first: int, scratch: AttentionScratch
) -> None:
    """Rotate each row's queries and keys, and put its keys and values in the slots from `first`."""
    size, heads, rounded = rotations.shape[1], len(memory.keys), scratch.queries[0]
    values_at = rows.shape[1] - heads * size
    for index in range(len(rows)):
        row, slot = rows[index], first + index
        for start in range(0, values_at, size):
            for at in range(0, size // 2, WIDTH):
                cosine, sine = load(rotations[index], at), load(rotations[index], size // 2 + at)
                real, imaginary = load(row, start + at), load(row, start + size // 2 + at)
                store(row, start + at, real * cosine - imaginary * sine)
                store(row, start + size // 2 + at, imaginary * cosine + real * sine)
        for head in range(heads):
            start = values_at - (heads - head) * size
            memory.key_scales[head, slot] = _round(row[start : start + size], _LEVELS, rounded)
            panel = memory.keys[head, slot // TILE_COLUMNS, 2 * (slot % TILE_COLUMNS) :]
            for at in range(size):
                panel[(at & -2) * TILE_COLUMNS + (at & 1)] = rounded[at]
            start = values_at + head * size
            memory.value_scales[head, slot] = _round(row[start : start + size], _LEVELS, rounded)
            for part in range(size // TILE_COLUMNS):
                panel = memory.values[head, part, (slot & -2) * TILE_COLUMNS + (slot & 1) :]
                for at in range(TILE_COLUMNS):
                    panel[2 * at] = rounded[part * TILE_COLUMNS + at]


@lean_kernel
def attend(
    rows: Floats, memory: KeyValues, first: int, scratch: AttentionScratch, out: Floats
) -> None:
    """Each row's queries attend to the slots up to its own. Their scores are base-2 logarithms."""
    size, heads = scratch.queries.shape[1], len(memory.keys)
    group = out.shape[1] // (size * heads)
    levels = min(_QUERY_TOTAL // size, _MOST_WEIGHT)
    for head in range(heads):
        for start in range(0, len(rows) * group, TILE_ROWS):
            height = min(TILE_ROWS, len(rows) * group - start)
            slots = first + (start + height - 1) // group + 1
            for line in range(height):
                row, at = (start + line) // group, (head * group + (start + line) % group) * size
                query = rows[row, at : at + size]
                scratch.scales[line] = _round(query, levels, scratch.queries[line])
            for panel in range((slots + TILE_COLUMNS - 1) // TILE_COLUMNS):
                keys = memory.keys[head, panel]
                int16_tile(scratch.queries, 0, keys, size // 2, scratch.sums, panel * TILE_COLUMNS)
            for line in range(height):
                _softmax(scratch, line, memory, head, first + (start + line) // group + 1)
            for part in range(size // TILE_COLUMNS):
                values, pairs = memory.values[head, part], (slots + 1) // 2
                int16_tile(scratch.weights, 0, values, pairs, scratch.sums, part * TILE_COLUMNS)
            for line in range(height):
                row, at = (start + line) // group, (head * group + (start + line) % group) * size
                for lane in range(0, size, WIDTH):
                    mixed = to_floats(load(scratch.sums[line], lane)) * scratch.scales[line]
                    store(out[row], at + lane, mixed)


@inlined
def _round(values: Floats, levels: int, out: NDArray[np.int16]) -> float:
    """Round to integers of at most `levels`; return their scale."""
    scale = peak(values) / np.float32(levels)
    for at in range(0, values.size, WIDTH):
        store_narrowed(out, at, nearest(load(values, at) * (np.float32(1) / scale)))
    return scale  # type: ignore[return-value]


@inlined
def _softmax(
    scratch: AttentionScratch, line: int, memory: KeyValues, head: int, slots: int
) -> None:
    """Turn a query's sums into rounded weights, each with its value's scale, and a scale of all."""
    sums, scores, weights = scratch.sums[line], scratch.scores, scratch.weights[line]
    key_scales, value_scales = memory.key_scales[head], memory.value_scales[head]
    scale, last = scratch.scales[line], (slots - 1) & -WIDTH
    visible = _LANE_MASKS[WIDTH - (slots - last) :]
    hidden = (load(visible, 0) - 1.0) * 1e30
    top = to_floats(load(sums, last)) * load(key_scales, last) * load(visible, 0) + hidden
    store(scores, last, top)
    for at in range(0, last, WIDTH):
        score = to_floats(load(sums, at)) * load(key_scales, at)
        store(scores, at, score)
        top = greater(top, score)
    highest = largest(top)
    mass = exp2((load(scores, last) - highest) * scale) * load(visible, 0)
    most = together = mass * load(value_scales, last)
    store(scores, last, most)
    for at in range(0, last, WIDTH):
        weight = exp2((load(scores, at) - highest) * scale)
        scaled = weight * load(value_scales, at)
        store(scores, at, scaled)
        mass, together, most = mass + weight, together + scaled, greater(most, scaled)
    unit = np.float32(max(largest(most) / _MOST_WEIGHT, total(together) / _TOTAL_WEIGHT) + TINY)
    for at in range(0, last + WIDTH, WIDTH):
        store_narrowed(weights, at, nearest(load(scores, at) * (np.float32(1) / unit)))
    # The tile's later queries see a few more slots.
    store_narrowed(weights, last + WIDTH, nearest(most * 0.0))
    scratch.scales[line] = unit / total(mass)
