"""The terms in which data departs from its rule: how many, where, and what stands there."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, natural_bits, require
from kcomplex.coding.subsets import code_by_halving
from kcomplex.families.rules.terms import MAX_TERM_BITS, wrapped

MAX_EXCEPTIONS = 1 << 12


class ExceptionRange(IntEnum):
    """The range that a changed term comes from."""

    OWN = 0  # Any other number between the rule's least and greatest term.
    OFFSET = 1  # The rule's term plus a signed number of so many bits.
    SMALL = 2  # A signed number of so many bits.
    ANY = 3  # Any value of the terms' type.


class Exceptions(NamedTuple):
    """The set of all sequences that differ from a rule's in so many places, in one way."""

    changes: int = 0
    way: ExceptionRange = ExceptionRange.OWN
    width_bits: int = 0

    def code(self, coder: Coder, size: int) -> "Exceptions":
        """Code the set, for a rule with `size` terms."""
        if not coder.flag(self.changes > 0, odds_against=3):
            return Exceptions()
        changes = coder.natural(self.changes - 1) + 1
        require(changes <= min(size, MAX_EXCEPTIONS), "a rule has too many exceptions")
        way = ExceptionRange(coder.choice(self.way, (4, 1, 1, 2)))
        width_bits = (
            coder.natural(self.width_bits)
            if way in (ExceptionRange.OFFSET, ExceptionRange.SMALL)
            else 0
        )
        require(width_bits <= MAX_TERM_BITS + 1, "an exception is too large")
        return Exceptions(changes, way, width_bits)

    def code_terms(
        self, coder: Coder, clean: NDArray[Any], terms: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """Code a member of the set around `clean`. A decoder passes no `terms`."""
        places = [] if terms is None else np.flatnonzero(terms != clean).tolist()
        if terms is not None and len(places) != self.changes:
            raise ValueError("the data is impossible under this model")
        if not self.changes:
            return clean
        places = code_by_halving(coder, clean.size, self.changes, places)
        old = clean[places].tolist()
        new = old if terms is None else terms[places].tolist()
        coded = clean.copy()
        coded[places] = wrapped(self._code_values(coder, clean, old, new), clean.dtype)
        return coded

    def _code_values(
        self, coder: Coder, clean: NDArray[Any], old: list[int], new: list[int]
    ) -> list[int]:
        pairs = list(zip(old, new, strict=True))
        if self.way is ExceptionRange.OWN:
            low, others = int(clean.min()), int(clean.max()) - int(clean.min())
            require(others, "a constant has no other term")
            ranks = [coder.uniform(now - low - (now > was), others) for was, now in pairs]
            return [low + k + (low + k >= was) for k, was in zip(ranks, old, strict=True)]
        if self.way is ExceptionRange.ANY:
            count = 1 << 8 * clean.itemsize
            return [coder.uniform(now % count, count) for now in new]
        count = 1 << self.width_bits
        bases = old if self.way is ExceptionRange.OFFSET else [0] * len(old)
        return [
            base + coder.uniform(now - base + count // 2, count) - count // 2
            for base, now in zip(bases, new, strict=True)
        ]


def find_exceptions(clean: NDArray[Any], terms: NDArray[Any]) -> Exceptions:
    """The cheapest set around `clean` that holds the terms."""
    places = np.flatnonzero(terms != clean)
    if not (count := places.size):
        return Exceptions()
    old, new = clean[places].tolist(), terms[places].tolist()
    offsets = [now - was for was, now in zip(old, new, strict=True)]
    costs: dict[Exceptions, float] = {}
    for way, numbers in (ExceptionRange.OFFSET, offsets), (ExceptionRange.SMALL, new):
        width_bits = max(max(numbers), ~min(numbers)).bit_length() + 1
        costs[Exceptions(count, way, width_bits)] = count * width_bits + natural_bits(width_bits)
    if clean.dtype.kind != "O":
        costs[Exceptions(count, ExceptionRange.ANY)] = count * 8 * clean.itemsize - 1
    low, high = int(clean.min()), int(clean.max())
    if low <= min(new) and max(new) <= high:
        costs[Exceptions(count, ExceptionRange.OWN)] = count * math.log2(high - low) - 2
    return min(costs, key=costs.__getitem__)
