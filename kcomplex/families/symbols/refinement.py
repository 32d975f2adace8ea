"""An adaptive code that starts from a model's predictions, and learns where they fall short.

Counts in ever longer contexts each correct the prediction before them, by absolute discounting,
with the model's own at the bottom. The code mixes all these, with weights that it also learns.
Each is a distribution that the past determines, so a decoder who has the model can follow. Only
the length is needed, so only the probability of the symbol that came is computed.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.numerics.counts import surprise_bits
from kcomplex.numerics.hash_table import KEY, VALUE, claim, scramble
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

# By the most symbols that they suit: how many symbols each context adds to the model's state.
_CONTEXTS = {2: (0, 1, 3, 8, 20), 8: (0, 1, 2, 5, 11), 256: (0, 1, 2, 3, 5), 1 << 31: (0, 1, 2)}
_DISCOUNT = 0.8
_STRENGTH = 1.5  # How many symbols a shorter context's prediction is worth, beyond the discounts.
_LEAST_RATE = 1 / 2048
_SLOT_BITS = 20
_DISTINCT_SHIFT = 40  # A context's slot holds its number of distinct symbols above its count.


def refined_bits(
    indices: NDArray[np.int32],
    alphabet_size: int,
    states: NDArray[Any],
    chances: NDArray[np.float64],
) -> float:
    """The length of the code for a string to whose symbols a model gave these `chances`.

    `states` are any whole numbers that a decoder knows at each position, such as the model's rows.
    """
    lengths = np.array(next(each for most, each in _CONTEXTS.items() if alphabet_size <= most))
    hash_table = np.zeros((1 << min(_SLOT_BITS, indices.size.bit_length() + 5), 2), np.int64)
    # For each number of contexts that were seen before: weights, and last how often that was so.
    weights = np.zeros((lengths.size + 1, lengths.size + 2))
    for known, row in enumerate(weights):
        row[: known + 1] = 1 / (known + 1)
    indices, states = indices.astype(np.int32), states.astype(np.int32)
    mixed, predictions, filled = chances.copy(), np.zeros(lengths.size + 1), 0
    for part in chunks(indices.size):
        span = part.start, part.stop
        filled = _refine(
            indices, states, mixed, span, lengths, hash_table, filled, weights, predictions
        )
    return surprise_bits(mixed)


@lean_kernel
def _refine(
    indices: NDArray[np.int32],
    states: NDArray[np.int32],
    chances: NDArray[np.float64],
    span: tuple[int, int],
    lengths: NDArray[np.int64],
    hash_table: NDArray[np.int64],
    filled: int,
    weights: NDArray[np.float64],
    predictions: NDArray[np.float64],
) -> int:
    """Replace the model's chances by the code's; return how many slots are in use."""
    for at in range(span[0], span[1]):
        if 4 * filled > 3 * len(hash_table):  # Starting afresh bounds the memory.
            for slot in range(len(hash_table)):
                hash_table[slot, KEY] = hash_table[slot, VALUE] = filled = 0
        predictions[0], context, back, known = chances[at], scramble(signed(states[at])), 0, 0
        for length in lengths:
            while back < min(length, at):
                back += 1
                context = scramble(context + indices[at - back] + 1)
            # Contexts have negative keys, and may collide. A cell's key is exact, so sums are 1.
            slot = claim(hash_table, ~(context << 8 | length))
            distinct = hash_table[slot, VALUE] >> _DISTINCT_SHIFT
            seen = hash_table[slot, VALUE] - (distinct << _DISTINCT_SHIFT)
            cell = claim(hash_table, (slot + 1) << 32 | indices[at])
            count = hash_table[cell, VALUE]
            hash_table[cell, VALUE] += 1
            hash_table[slot, VALUE] += 1 if count else 1 + (1 << _DISTINCT_SHIFT)
            filled += (count == 0) + (seen == 0)
            if seen == 0:
                break
            passed_down = (_STRENGTH + _DISCOUNT * distinct) * predictions[known]
            known += 1
            predictions[known] = (max(count - _DISCOUNT, 0.0) + passed_down) / (seen + _STRENGTH)
        chances[at] = _mix(weights, known, predictions)
    return filled


@inlined
def _mix(weights: NDArray[np.float64], known: int, predictions: NDArray[np.float64]) -> float:
    """The weighted mean of the predictions. The weights then move toward their posterior."""
    mixed = 0.0
    for each in range(known + 1):
        mixed += weights[known, each] * predictions[each]
    if mixed > 0:
        weights[known, -1] += 1
        rate = max(4 / (weights[known, -1] + 8), _LEAST_RATE)
        pull = rate / mixed
        for each in range(known + 1):
            # The small term keeps a weight alive, and is far below what rounding wastes.
            weights[known, each] *= 1 - rate + pull * predictions[each]
            weights[known, each] += 1e-18
    return mixed
