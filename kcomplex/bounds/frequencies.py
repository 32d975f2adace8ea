"""Empirical entropy and relative entropy. They are statistics, and not bounds: no code has them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind, as_sequence, items_of
from kcomplex.numerics.counts import times_log
from kcomplex.runtime.options import check_count
from kcomplex.runtime.progress import chunks

_CHUNK = 1 << 16  # Symbols or counts that are worked on at a time, within the processor's cache.
_DENSE_CELLS = 1 << 18  # Up to here, counting in place beats sorting.


class _GramCounts(NamedTuple):
    """Rising numbers that stand for runs of symbols, each perhaps many times."""

    grams: NDArray[Any]
    counts: Any  # An array; None if each counts once.
    size: int  # Of the alphabet.

    def pieces(self, limits: Sequence[int]) -> Iterator["_GramCounts"]:
        """The distinct numbers between each two limits."""
        cuts = np.searchsorted(self.grams, np.array(limits, self.grams.dtype)).tolist()
        for start, stop in itertools.pairwise([0, *cuts, self.grams.size]):
            counts = None if self.counts is None else self.counts[start:stop]
            yield self._replace(grams=self.grams[start:stop], counts=counts).merged()

    def limits(self) -> list[int]:
        """Numbers that cut these into chunks, and no context in two."""
        return sorted(set((self.grams[_CHUNK::_CHUNK] // self.size * self.size).tolist()))

    def contexts(self) -> "_GramCounts":
        """The same for the runs without their last symbols."""
        return self._replace(grams=self.grams // self.size).merged()

    def merged(self) -> "_GramCounts":
        """With each number once."""
        is_first = np.ones(self.grams.size + 1, np.bool_)
        is_first[1:-1] = self.grams[1:] != self.grams[:-1]
        bounds = np.flatnonzero(is_first)
        below = bounds if self.counts is None else np.append(0, self.counts.cumsum())[bounds]
        return self._replace(grams=self.grams[bounds[:-1]], counts=np.diff(below))


def entropy(data: object, *, order: int = 0) -> float:
    """The empirical entropy of a symbol after the `order` before it, in bits a symbol.

    The symbols are bytes, characters or array values. The frequencies are not paid for, so at high
    orders this falls to 0 even for noise.

    Examples
    --------
    >>> import kcomplex as kc
    >>> kc.entropy("abababab"), kc.entropy("abababab", order=1)
    (1.0, 0.0)
    """
    value = as_sequence(data)
    if value.values.size <= check_count("order", order):
        return 0.0
    (found,) = _count_grams(value, [value.values.size], order)
    bits = sum(
        float(times_log(piece.contexts().counts).sum() - times_log(piece.counts).sum())
        for piece in found.pieces(found.limits())
    )
    return max(0.0, bits / (value.values.size - order))


def relative_entropy(
    data: object, reference: object, *, order: int = 0, smoothing: float = 0.0
) -> float:
    """D(data ‖ reference): the extra bits a symbol of coding with the reference's frequencies.

    It is infinite if the data has a symbol, after some `order` symbols, that the reference never
    has there. `smoothing` adds that much to each of the reference's counts, to keep it finite.

    Examples
    --------
    >>> import kcomplex as kc
    >>> kc.relative_entropy("aaaa", "abab")
    1.0
    """
    first, second = as_sequence(data), as_sequence(reference, "reference")
    if not 0 <= smoothing < math.inf:
        raise ValueError(f"smoothing is {smoothing!r}: give 0 or more")
    if min(first.values.size, second.values.size) <= check_count("order", order):
        raise ValueError(f"data and reference must each have more than order={order} symbols")
    sizes = [first.values.size, second.values.size]
    own, other = _count_grams(_joined(first, second), sizes, order)
    bits, limits = 0.0, sorted({*own.limits(), *other.limits()})
    for ours, theirs in zip(own.pieces(limits), other.pieces(limits), strict=True):
        if (bits := bits + _excess_bits(ours, theirs, smoothing)) == math.inf:
            return bits
        bits -= _excess_bits(ours.contexts(), theirs.contexts(), smoothing * own.size)
    return max(0.0, bits / (first.values.size - order))


def _excess_bits(own: _GramCounts, other: _GramCounts, smoothing: float) -> float:
    """The sum of c log2(c / c') over the data's counts c, with c' the reference's."""
    places = np.searchsorted(other.grams, own.grams)
    shared = np.append(other.grams, -1)[places] == own.grams
    expected = np.append(other.counts, 0)[places] * shared + float(smoothing)
    return float(own.counts @ np.log2(own.counts / expected)) if expected.all() else math.inf


def _joined(first: Data, second: Data) -> Data:
    """One after the other, over one alphabet."""
    if (first.layers or second.layers) and first.kind is second.kind:
        return as_sequence(np.concatenate([items_of(first).ravel(), items_of(second).ravel()]))
    kinds = {each.values.dtype.kind in "SU" for each in (first, second)}
    if len(kinds) > 1 or (first.kind is Kind.TEXT) != (second.kind is Kind.TEXT):
        raise TypeError("data and reference must both be text, or both be bytes or numbers")
    return Data(Kind.ARRAY, np.concatenate([first.values.ravel(), second.values.ravel()]))


def _count_grams(joined: Data, lengths: list[int], order: int) -> list[_GramCounts]:
    """The runs of `order` + 1 symbols in each of some strings, which are numbered alike."""
    symbols = as_symbols(joined)
    assert symbols is not None
    size, indices = symbols.alphabet.size, symbols.indices
    # Where a run is too long to be a number, its start is replaced by its rank among all starts.
    heads: NDArray[Any] = indices
    cells, taken = size, 1
    while cells * size ** min(order + 1 - taken, 63) >= 1 << 63:
        more = max(int(math.log((1 << 62) // cells, size)), 1)
        grams = _numbered(heads, indices[taken:], size, more, slice(0, heads.size - more))
        distinct, heads = np.unique(grams, return_inverse=True)
        cells, taken = distinct.size, taken + more
    digits, found = order + 1 - taken, []
    for stop, length in zip(itertools.accumulate(lengths), lengths, strict=True):
        parts = chunks(stop - order, _CHUNK, start=stop - length)
        pieces = (_numbered(heads, indices[taken:], size, digits, part) for part in parts)
        found.append(_GramCounts(*_in_order(pieces, length - order, cells * size**digits), size))
    return found


def _numbered(
    heads: NDArray[Any], tails: NDArray[Any], size: int, digits: int, part: slice
) -> NDArray[np.int64]:
    """Each head, followed by so many digits from the tail at its place."""
    grams = heads[part].astype(np.int64)
    for place in range(digits):
        grams *= size
        grams += tails[place:][part]
    return grams


def _in_order(
    pieces: Iterable[NDArray[np.int64]], count: int, cells: int
) -> tuple[NDArray[Any], NDArray[np.int64] | None]:
    """Numbers below `cells`: those that occur and their counts, or else all of them, sorted."""
    if cells <= min(_DENSE_CELLS, count):
        counts = np.zeros(cells, np.int64)
        for piece in pieces:
            np.add.at(counts, piece, 1)
        return np.flatnonzero(counts), counts[counts > 0]
    grams = np.empty(count, np.int32 if cells < 1 << 31 else np.int64)
    for start, piece in zip(range(0, count, _CHUNK), pieces, strict=True):
        grams[start : start + _CHUNK] = piece
    grams.sort()
    return grams, None
