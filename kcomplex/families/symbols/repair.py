"""Growing a lexicon: in each round, the pairs of tokens that save the most bits become rules."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.symbols.lexicon import MAX_PHRASE, MAX_RULES, Lexicon, Pairs
from kcomplex.numerics.counts import times_log
from kcomplex.runtime.progress import advance

_MOST_ROUNDS = 64
_GROWTH = 0.5  # A round adds at most this share to the rules,
_LEAST_GAIN_SHARE = 0.15  # and none that gains much less than the best, which it could spoil.
_RULE_BITS = 7.0  # What a rule and its probability cost, beyond naming one token.
_SETTLED_SHARE = 1e-4  # Of a bit a symbol: a round that promises less is the last.


def merge_rounds(
    indices: NDArray[np.int32], size: int
) -> Iterator[tuple[Lexicon, NDArray[np.int64]]]:
    """After each round, the lexicon and how often the string then uses each token."""
    tokens, lexicon, counts = indices, Lexicon(size, []), np.bincount(indices)
    for _ in range(_MOST_ROUNDS):
        pairs, gain = _best_pairs(tokens, counts, lexicon)
        if not len(pairs):
            return
        tokens = _replace(tokens, pairs, counts.size)
        lexicon = Lexicon(size, [*lexicon.generations, pairs])
        counts = np.bincount(tokens, minlength=lexicon.lengths.size)
        yield lexicon, counts
        advance(1 / _MOST_ROUNDS)
        if gain < _SETTLED_SHARE * indices.size:
            return


def _best_pairs(
    tokens: NDArray[np.int32], counts: NDArray[np.int64], lexicon: Lexicon
) -> tuple[Pairs, float]:
    """Sorted pairs of which none can overlap another, and the bits that they promise to save."""
    keys, repeats = np.unique(_keys(tokens[:-1], tokens[1:], counts.size), return_counts=True)
    left, right = np.divmod(keys[repeats > 1].astype(np.int64), counts.size)
    gains = _gains(repeats[repeats > 1], counts[left], counts[right], left == right, tokens.size)
    gains -= math.log2(counts.size) + _RULE_BITS
    gains[lexicon.lengths[left] + lexicon.lengths[right] > MAX_PHRASE] = 0
    rules = counts.size - lexicon.size
    most = min(2 + int(_GROWTH * rules), MAX_RULES - rules)
    worthy = np.flatnonzero(gains > _LEAST_GAIN_SHARE * gains.max(initial=0))
    worthy = worthy[np.argsort(-gains[worthy], kind="stable")]
    chosen: list[int] = []
    lefts, rights = set(), set()
    for place, first, second in np.column_stack([worthy, left[worthy], right[worthy]]).tolist():
        if len(chosen) < most and first not in rights and second not in lefts:
            chosen.append(place)
            lefts.add(first)
            rights.add(second)
    chosen.sort()
    return np.column_stack([left[chosen], right[chosen]]), float(gains[chosen].sum())


def _keys(left: NDArray[np.int32], right: NDArray[np.int32], count: int) -> NDArray[Any]:
    """One number for each pair. Narrow ones sort faster."""
    wide: NDArray[Any] = left.astype(np.int32 if count * count < 1 << 31 else np.int64)
    return np.asarray(wide * count + right)


def _gains(
    repeats: NDArray[np.int64],
    left: NDArray[np.int64],
    right: NDArray[np.int64],
    twin: NDArray[np.bool_],
    length: int,
) -> NDArray[np.float64]:
    """The fall in the tokens' entropy if each pair became one token."""
    # In a run of one token, pairs overlap: this is the share of them that can be replaced.
    joint = np.where(twin, repeats * left / (left + repeats), repeats)
    apart = times_log(left - joint * (1 + twin)) - times_log(left)
    apart += np.where(twin, 0, times_log(right - joint) - times_log(right))
    whole = times_log(length) - times_log(length - joint)
    return np.asarray(whole + apart + times_log(joint) - np.log2(joint) / 2)


def _replace(tokens: NDArray[np.int32], pairs: Pairs, count: int) -> NDArray[np.int32]:
    """The string with each of the pairs as a new token, numbered from `count`."""
    starts, ends = np.zeros((2, count), np.bool_)
    starts[pairs[:, 0]] = ends[pairs[:, 1]] = True
    places = np.flatnonzero(starts.take(tokens[:-1]) & ends.take(tokens[1:]))
    wanted, keys = pairs @ [count, 1], _keys(tokens[places], tokens[places + 1], count)
    rules = np.minimum(np.searchsorted(wanted, keys), len(pairs) - 1)
    found = wanted[rules] == keys
    places, rules = places[found], rules[found]
    # Only in a run of one token do matches touch, and there every other one is taken.
    runs = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    taken = (places - runs) & 1 == 0
    merged = tokens.copy()
    merged[places[taken]] = count + rules[taken]
    return np.delete(merged, places[taken] + 1)
