"""Rules that spell out a part and copy it: repetition, mirror and complement.

The periodic family also repeats a part, with errors drawn from a distribution. It cannot serve
here: on strings of 40 symbols its codes are a fifth longer, and its search by autocorrelation makes
`complexity` 30% to 80% slower on long ones.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.compressor import MAX_SYMBOLS
from kcomplex.compressors.counting import code_indices
from kcomplex.data.symbols import sort_keys
from kcomplex.families.rules.probes import MAX_PERIOD, may_repeat
from kcomplex.families.rules.terms import WORD, Generator, TermForm, Terms, wrapped
from kcomplex.numerics.periods import recurrences

MAX_LITERAL = 1 << 20
_MIXED_TERMS = 1 << 9  # From here on the mixer codes a part, unless its alphabet is small.
_MIXED_RADIX = range(17, 257)
_SHORT = 256  # Up to here every period is compared at every place,
_PLACES = 64  # and beyond at so many.
_VOTERS = 9
_NESTED_TERMS = 16

Part: TypeAlias = "Literal | Repetition | Halves"


@dataclass(frozen=True, eq=False)
class Literal:
    """Terms that are spelt out."""

    terms: NDArray[Any] = field(default_factory=lambda: np.zeros(1, np.uint8))
    description = ""

    def code(self, coder: Coder, frame: TermForm) -> "Literal":
        """Code the range of the terms, unless it is the alphabet, and then each within it."""
        require(frame.size <= MAX_LITERAL, "a rule spells out too much")
        low, high = int(self.terms.min()), int(self.terms.max())
        if frame.radix and not coder.flag(high >= frame.radix, odds_against=31):
            low, radix = 0, frame.radix
        else:
            low, radix = coder.integer(low), coder.natural(high - low) + 1
        require(radix <= WORD and abs(low) < WORD, "a term is too large")
        base = np.uint64(low % WORD)
        known = None if coder.decoding else self.terms.astype(np.uint64) - base
        ranks = code_ranks(coder, radix, frame.size, known)
        return Literal((ranks.astype(np.uint64) + base).astype(frame.form.dtype))

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        """The first terms."""
        return self.terms[:count]


def code_ranks(coder: Coder, radix: int, count: int, ranks: NDArray[Any] | None) -> NDArray[Any]:
    """Code `count` numbers below `radix`, adaptively if it is small. A decoder passes no ranks."""
    if radix > MAX_SYMBOLS:
        numbers = [0] * count if ranks is None else ranks.tolist()
        return np.array([coder.uniform(number, radix) for number in numbers], np.uint64)
    if count < _MIXED_TERMS or radix not in _MIXED_RADIX:
        return code_indices(coder, radix, count, None if ranks is None else ranks.astype(np.int32))
    from kcomplex.compressors.mixing.mixer import read_bytes, write_bytes

    if ranks is None:
        return read_bytes(coder, count)
    write_bytes(coder, ranks.astype(np.uint8))
    return ranks


@dataclass(frozen=True)
class Repetition(Generator):
    """A part, again and again."""

    period: int = 1
    part: Part = field(default_factory=Literal)

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Repetition"]:
        values = terms.values
        if values.dtype.kind == "O" or (values.size > _SHORT and not may_repeat(values)):
            return
        for period in _likely_periods(values):
            rows = min(values.size // period, _VOTERS)
            rows -= 1 - rows % 2
            # Where most copies agree, the median is their common value.
            part = np.sort(values[: rows * period].reshape(rows, period), axis=0)[rows // 2]
            yield cls(period, _shortest_part(part, terms.frame))

    def code(self, coder: Coder, frame: TermForm) -> "Repetition":
        top = min(_longest_period(frame.size), MAX_PERIOD)
        require(top, "a part is too short to repeat")
        if top > _SHORT:
            period = coder.natural(self.period - 1) + 1
            require(period <= top, "a period is too long")
        else:
            period = coder.uniform(self.period - 1, top) + 1
        return Repetition(period, _code_part(coder, frame.resized(period), self.part))

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        part = self.part.run(frame.resized(self.period), self.period)
        return np.tile(part, -(-count // self.period))[:count]

    def spelt_terms(self, frame: TermForm) -> int:
        return self.period

    @property
    def description(self) -> str:
        return f"repetition with period {self.period:,}" + _of(self.part)


def _longest_period(size: int) -> int:
    return 3 * size // 4


def _likely_periods(values: NDArray[Any]) -> list[int]:
    """The period that promises the shortest code, and the least that fits most places."""
    size, top = values.size, min(_longest_period(values.size), MAX_PERIOD)
    periods = np.arange(1, top + 1)
    if size <= _SHORT:
        earlier = np.arange(size) - periods[:, None]
        misses = ((values[earlier] != values) & (earlier >= 0)).sum(axis=1)
        compared = size - periods
    else:
        late = values[: 2 * top + 2]
        places = top + 1 + np.flatnonzero(late[top + 1 :] != late[top:-1])
        places = places[:: -(-places.size // _PLACES) or 1]
        misses = places.size - recurrences(late, places, top)
        compared = np.full(top, places.size)
    fitting = np.flatnonzero(5 * misses <= compared)
    if not fitting.size or not compared[0]:
        return []
    term_bits = math.log2(int(values[:_SHORT].max()) - int(values[:_SHORT].min()) + 2)
    changes = misses[fitting] / compared[fitting] * (size - periods[fitting]) / 2
    best = fitting[np.argmin(periods[fitting] * term_bits + changes * math.log2(size))]
    exact = fitting[np.argmin(misses[fitting])]
    return [int(index) + 1 for index in dict.fromkeys([best, exact, fitting[0]])]


@dataclass(frozen=True)
class Halves(Generator):
    """A part, and then its mirror image, its complement, or both at once."""

    mirrored: bool = True
    complemented: bool = False
    part: Part = field(default_factory=Literal)
    total: int = 0  # Of a term and its complement.

    @staticmethod
    def may_fit(values: NDArray[Any]) -> bool:
        """Whether the halves of flat values match one to one at their first places, either way."""
        keys, reach = sort_keys(values), min(values.size // 2, _SHORT)
        front = keys[:reach].tolist()
        seconds = keys[::-1][:reach], keys[(values.size + 1) // 2 :][:reach]
        pairs = (len(set(zip(front, second.tolist(), strict=True))) for second in seconds)
        return any(count == len(set(front)) < reach // 2 for count in pairs)

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Halves"]:
        values, half = terms.values, (terms.values.size + 1) // 2
        if values.dtype.kind != "O" and half <= MAX_LITERAL:
            for rule in _likely_halves(values):
                yield replace(rule, part=_shortest_part(values[:half], terms.frame))

    def code(self, coder: Coder, frame: TermForm) -> "Halves":
        require(frame.size > 1, "a part is too short to halve")
        complemented = coder.flag(self.complemented)
        mirrored = not complemented or coder.flag(self.mirrored)
        total = frame.radix - 1 if complemented else 0
        if complemented and (not frame.radix or coder.flag(self.total != total, odds_against=15)):
            total = coder.integer(self.total)
        part = _code_part(coder, frame.resized((frame.size + 1) // 2), self.part)
        return Halves(mirrored, complemented, part, total)

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        half = (frame.size + 1) // 2
        part = self.part.run(frame.resized(half), half)
        second = part[: frame.size - half][:: -1 if self.mirrored else 1]
        if self.complemented:
            second = wrapped([self.total], part.dtype) - second
        return np.concatenate([part, second])[:count]

    def spelt_terms(self, frame: TermForm) -> int:
        return (frame.size + 1) // 2

    @property
    def description(self) -> str:
        both = "reverse complement" if self.mirrored else "complement"
        return (both if self.complemented else "mirror image") + (
            _of(self.part) or " of the first half"
        )


def _likely_halves(values: NDArray[Any]) -> Iterator[Halves]:
    half = (values.size + 1) // 2
    reach = min(values.size - half, _SHORT)
    front, part = values[:reach], Literal(values[:half])
    # Two stretches of mostly one value would agree whatever their order.
    allowed = min(reach // 4, int((front != np.sort(front)[reach // 2]).sum()) * 2 // 3)
    for mirrored, second in (True, values[::-1][:reach]), (False, values[half:][:reach]):
        if mirrored and np.count_nonzero(front != second) <= allowed:
            yield Halves(True, False, part)
        sums = front + second
        if np.count_nonzero(sums != (total := np.sort(sums)[reach // 2])) <= allowed:
            yield Halves(mirrored, True, part, int(total))


def _of(part: Part) -> str:
    return f" of a {part.description}" if part.description else ""


_PARTS: tuple[type[Part], ...] = (Literal, Repetition, Halves)


def _code_part(coder: Coder, frame: TermForm, part: Part) -> Part:
    require(frame.form.dtype.kind != "O", "a rule spells out numbers of any size")
    if frame.size < _NESTED_TERMS:
        return (part if isinstance(part, Literal) else Literal()).code(coder, frame)
    kind = _PARTS[coder.choice(_PARTS.index(type(part)), (14, 1, 1))]
    return (kind() if coder.decoding else part).code(coder, frame)


def _shortest_part(values: NDArray[Any], frame: TermForm) -> Part:
    """A part as an exact repeat of its own, if it is one."""
    size, unit = values.size, values.itemsize
    if size < _NESTED_TERMS:
        return Literal(values)
    memory = values.tobytes()
    period, rest = divmod(memory.find(memory[: size // 2 * unit], unit), unit)
    if 0 < period <= MAX_PERIOD and not rest and np.array_equal(values[period:], values[:-period]):
        return Repetition(period, _shortest_part(values[:period], frame))
    for rule in _likely_halves(values):
        if np.array_equal(rule.run(frame.resized(size), size), values):
            return replace(rule, part=_shortest_part(values[: (size + 1) // 2], frame))
    return Literal(values)
