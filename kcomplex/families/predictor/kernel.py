"""The one loop that codes, decodes and measures data under a predictor.

Values and errors are in each channel's own unit, about its origin. Both arrays end with a row of
zeros, which a missing neighbour's position of -1 finds.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, tally
from kcomplex.coding.clipping import RARE, UNCLIPPED, Ends, code_within, mass
from kcomplex.coding.laws import code_value
from kcomplex.runtime.jit import inlined, lean_kernel

# What is known around a value. The scale is a weighted sum of the first SCALE_TERMS: 1, the mean
# size of the errors in four rings of neighbours and in earlier channels, and of the steps between
# neighbours. A branch may test any but the first.
ONE, RING, BESIDE, ROUGHNESS = 0, 1, 5, 6
SCALE_TERMS = 7
AXIAL, DIAGONAL, CROSSED, LEVEL, SLOPE, ODD_COLUMN, ODD_ROW, FEATURES = range(7, 15)
DIRECTIONS = 4
LEAST_SCALE = 1 / 32  # In steps of the grid.
# The columns of `PredictorTables.nodes` and of `.channels`.
FEATURE, ABOVE, LAW = range(3)
ROOT, INPUTS, UNIT, LOW, HIGH, OPENING = range(6)


class PredictorTables(NamedTuple):
    """A model as arrays. A slot is a column of the table of neighbours; slot 0 is the position."""

    channels: NDArray[np.int64]
    inputs: NDArray[np.int64]  # By channel and input: its slot, and its column of the values.
    nodes: NDArray[np.int64]  # In preorder. A leaf's feature is -1.
    numbers: NDArray[np.float64]  # A branch's threshold; a leaf's scale terms, then its weights.
    rings: NDArray[np.int64]  # The slot at which each ring begins, and at which the last ends.
    pairs: NDArray[np.int64]  # Two slots that are a step apart, and the step's direction.
    width: int  # The last side of the positions.


class PredictorState(NamedTuple):
    """The data so far, by position and channel."""

    steps: NDArray[np.int64]  # From the origin.
    values: NDArray[np.float64]  # The given data's channels follow the data's own.
    errors: NDArray[np.float64]


@lean_kernel
def code_chunk(
    tape: Tape,
    model: PredictorTables,
    state: PredictorState,
    near: NDArray[np.int64],
    features: NDArray[np.float64],
    measuring: bool,
) -> float:
    """Code the positions `near[:, 0]`, and leave the features of each in `features`.

    When `measuring`, only rare values are coded, and the bits of the others are returned.
    """
    bits = 0.0
    for at in range(len(near)):
        for channel in range(len(model.channels)):
            slots, known, own = near[at], features[at, channel], model.channels[channel]
            _describe(model, state, slots, channel, known)
            node = own[ROOT]
            while model.nodes[node, FEATURE] >= 0:
                above = known[model.nodes[node, FEATURE]] > model.numbers[node, 0]
                node = model.nodes[node, ABOVE] if above else node + 1
            scale, mean = 0.0, model.numbers[node, SCALE_TERMS]
            for term in range(SCALE_TERMS):
                scale += model.numbers[node, term] * known[term]
            for each in range(own[INPUTS]):
                slot, column = model.inputs[channel, each, 0], model.inputs[channel, each, 1]
                weight = model.numbers[node, SCALE_TERMS + 1 + each]
                mean += weight * state.values[slots[slot], column]
            position, unit = slots[0], float(own[UNIT])
            scale = max(scale, 1.0) if position < own[OPENING] else scale
            scale, centre = max(scale * unit, LEAST_SCALE), mean * unit
            law, ends = model.nodes[node, LAW], Ends(own[LOW], own[HIGH])
            step = state.steps[position, channel]
            chance = mass(law, step, centre, scale, ends) if measuring else 0.0
            if chance * max(scale, 1.0) > RARE * 16:
                bits -= math.log2(chance)
            elif ends.low == UNCLIPPED.low:
                step = code_value(tape, law, step, centre, scale)
            else:
                step = code_within(tape, law, step, centre, scale, ends)
            state.steps[position, channel], state.values[position, channel] = step, step / unit
            state.errors[position, channel] = (step - min(max(centre, ends.low), ends.high)) / unit
            tally(tape, 1)
    return bits


@inlined
def _describe(
    model: PredictorTables,
    state: PredictorState,
    slots: NDArray[np.int64],
    channel: int,
    known: NDArray[np.float64],
) -> None:
    values, errors, position = state.values, state.errors, slots[0]
    for ring in range(model.rings.size - 1):
        total, first, beyond = 0.0, model.rings[ring], model.rings[ring + 1]
        for slot in range(first, beyond):
            total += abs(errors[slots[slot], channel])
        known[RING + ring] = total / max(beyond - first, 1)
    beside = 0.0
    for earlier in range(max(0, channel - 2), channel):
        beside += abs(errors[position, earlier])
    left = up = falling = rising = 0.0
    for pair in range(len(model.pairs)):
        one, other = slots[model.pairs[pair, 0]], slots[model.pairs[pair, 1]]
        step, direction = abs(values[one, channel] - values[other, channel]), model.pairs[pair, 2]
        left += step if direction == 0 else 0.0
        up += step if direction == 1 else 0.0
        falling += step if direction == 2 else 0.0
        rising += step if direction == 3 else 0.0
    axial, diagonal = left + up + 1e-30, falling + rising + 1e-30
    known[ONE], known[BESIDE] = 1.0, beside
    known[ROUGHNESS] = (axial + diagonal) / max(len(model.pairs), 1)
    known[AXIAL], known[DIAGONAL] = (left - up) / axial, (falling - rising) / diagonal
    known[CROSSED] = (axial - diagonal) / (axial + diagonal)
    last, before = values[slots[1], channel], values[slots[2], channel]
    known[LEVEL], known[SLOPE] = (last + before) / 2, last - before
    known[ODD_COLUMN], known[ODD_ROW] = position % model.width & 1, position // model.width & 1
