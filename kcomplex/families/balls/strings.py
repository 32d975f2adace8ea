"""The search for centres of a string.

For a fixed Markov code, the centre with the fewest bits plus a price for each change is a shortest
path, which Viterbi's algorithm finds. The search alternates that with recounting, while the price
falls: from the string itself down to a constant.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.symbols import Symbols
from kcomplex.numerics.ngrams import gram_counts
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

MAX_SEARCHED = 32  # Symbols.
_PRICES = (9, 6, 4.2, 3, 2.2, 1.6, 1.15, 0.8, 0.55, 0.35, 0.2, 0.1, 0.04)  # Bits for a change.
_CHEAP_CELLS = 16  # A trellis this small is searched for any string.
_STICKY_SHARE = 0.3
_POLISH_ROUNDS = 3
_CHUNK = 1 << 16


def string_centres(symbols: Symbols) -> Iterator[NDArray[np.uint8]]:
    """Ever simpler centres, for each order that is worth its time."""
    size, target = symbols.alphabet.size, symbols.indices.astype(np.uint8)
    if size * size > _CHEAP_CELLS and not is_sticky(target, size):
        return
    for order in (1, 3) if size == 2 else (1,):
        yield from _descend(target, size, order)


def is_sticky(indices: NDArray[Any], alphabet_size: int) -> bool:
    """Whether symbols repeat the one before often enough for the string to be runs with noise."""
    repeats = int(np.count_nonzero(indices[1:] == indices[:-1]))
    return repeats >= max(_STICKY_SHARE, 1.5 / alphabet_size) * indices.size


def _descend(target: NDArray[np.uint8], size: int, order: int) -> Iterator[NDArray[np.uint8]]:
    centre, best, least_bits = target, target, math.inf
    for price in _PRICES[:: 1 if size <= 8 else 2]:
        costs = _costs(gram_counts(centre, size, order))
        centre = cheapest_path(target, costs, price)
        yield centre
        if centre.min() == centre.max():
            break
        counts, changes = gram_counts(centre, size, order), int(np.count_nonzero(centre != target))
        bits = (counts * _costs(counts)).sum() + _noise_bits(changes, target.size, size)
        if changes and bits < least_bits:
            best, least_bits = centre, bits
    # The shortest total has the price that its own share of changes implies.
    for _ in range(_POLISH_ROUNDS if least_bits < math.inf else 0):
        changes = int(np.count_nonzero(best != target))
        price = change_price(changes, target.size, size)
        best = cheapest_path(target, _costs(gram_counts(best, size, order)), price)
        yield best


def change_price(changes: int, length: int, alphabet_size: int = 2) -> float:
    """The bits by which one more change enlarges a ball."""
    return math.log2((length - changes + 0.5) * (alphabet_size - 1) / (changes + 0.5))


def _noise_bits(changes: int, length: int, alphabet_size: int) -> float:
    kept_bits = math.log2((length + 1) / (length - changes + 0.5))
    return changes * change_price(changes, length, alphabet_size) + length * kept_bits


def _costs(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(np.log2((counts + 0.5).sum(axis=1, keepdims=True) / (counts + 0.5)))


def cheapest_path(
    target: NDArray[np.uint8], costs: NDArray[np.float64], price: float
) -> NDArray[np.uint8]:
    """The string with the least `costs[context, symbol]` plus `price` for each change of `target`.

    It is exact up to 65,536 symbols. Longer strings are settled that many at a time.
    """
    states, size = costs.shape
    # A state is the last symbols, so it is entered from `size` states that differ in their oldest.
    sources = np.arange(states)[:, None] // size + np.arange(size) * (states // size)
    newest = np.arange(states) % size
    entries = costs[sources, newest[:, None]]
    centre, totals = target.copy(), np.zeros((2, states))
    back = np.empty((min(target.size, _CHUNK), states), np.uint8)
    for span in chunks(target.size, _CHUNK):
        _viterbi(centre[span], sources, newest, entries, float(price), totals, back)
    return centre


@lean_kernel
def _viterbi(
    symbols: NDArray[np.uint8],
    sources: NDArray[np.int64],
    newest: NDArray[np.int64],
    entries: NDArray[np.float64],
    price: float,
    totals: NDArray[np.float64],
    back: NDArray[np.uint8],
) -> None:
    """Replace `symbols` by the best path, and leave `totals[0]` set to go on from its end."""
    states, size = sources.shape
    for at in range(symbols.size):
        before, after = totals[at & 1], totals[1 - (at & 1)]
        for state in range(states):
            least, way = math.inf, 0
            for oldest in range(size):
                total = before[sources[state, oldest]] + entries[state, oldest]
                least, way = (total, oldest) if total < least else (least, way)
            after[state] = least + (0.0 if newest[state] == symbols[at] else price)
            back[at, state] = way
    last, state = totals[symbols.size & 1], 0
    for other in range(states):
        state = other if last[other] < last[state] else state
    for other in range(states):
        totals[0, other] = 0.0 if other == state else math.inf
    for at in range(symbols.size - 1, -1, -1):
        symbols[at] = newest[state]
        state = sources[state, back[at, state]]
