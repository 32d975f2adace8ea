"""Empirical entropy and relative entropy. They are statistics, and not bounds: no code has them."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind, as_sequence, items_of
from kcomplex.runtime.options import check_count

_SPARSENESS = 8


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
    contexts, grams, _ = _name_grams(value, order)
    return max(0.0, (_count_bits(contexts) - _count_bits(grams)) / grams.size)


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
    joined = _joined(first, second)
    contexts, grams, symbols = _name_grams(joined, order)
    own, other = slice(first.values.size - order), slice(first.values.size, None)

    def counts(names: NDArray[np.int64], part: slice) -> NDArray[np.int64]:
        return np.bincount(names[part], minlength=names.max() + 1)[names[own]]

    expected = counts(grams, other) + float(smoothing)
    if not expected.all():
        return math.inf
    expected /= counts(contexts, other) + smoothing * symbols
    return max(0.0, float(np.mean(np.log2(counts(grams, own) / counts(contexts, own) / expected))))


def _joined(first: Data, second: Data) -> Data:
    """One after the other, over one alphabet."""
    if (first.layers or second.layers) and first.kind is second.kind:
        return as_sequence(np.concatenate([items_of(first).ravel(), items_of(second).ravel()]))
    kinds = {each.values.dtype.kind in "SU" for each in (first, second)}
    if len(kinds) > 1 or (first.kind is Kind.TEXT) != (second.kind is Kind.TEXT):
        raise TypeError("data and reference must both be text, or both be bytes or numbers")
    return Data(Kind.ARRAY, np.concatenate([first.values.ravel(), second.values.ravel()]))


def _name_grams(data: Data, order: int) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """Number each run of `order` symbols, and each with its next; also count the alphabet."""
    symbols = as_symbols(data)
    assert symbols is not None
    size, indices = symbols.alphabet.size, symbols.indices
    grams = contexts = np.zeros(indices.size - order, np.int64)
    for place in range(order + 1):
        contexts = _renumbered(grams) if place > 1 else grams
        grams = contexts * size
        grams += indices[place : place + grams.size]
    return contexts, grams if _is_dense(grams) else _renumbered(grams), size


def _renumbered(names: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same distinctions, by the numbers from 0 with none unused."""
    if not _is_dense(names):
        return np.unique(names, return_inverse=True)[1]
    return np.asarray((np.cumsum(np.bincount(names) > 0) - 1)[names])


def _is_dense(names: NDArray[np.int64]) -> bool:
    """Whether counting the names in place is cheaper than sorting them."""
    return bool(names.max() < _SPARSENESS * names.size)


def _count_bits(names: NDArray[np.int64]) -> float:
    """The sum of c log2 c over the names' counts."""
    counts = np.bincount(names)
    counts = counts[counts > 0]
    return float(counts @ np.log2(counts))
