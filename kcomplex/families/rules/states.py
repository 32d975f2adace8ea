"""Generators that put out their whole state, a word that changes linearly over GF(2)."""

import itertools
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.families.rules.register import feedback_lags
from kcomplex.families.rules.terms import Generator, TermForm, Terms
from kcomplex.runtime.progress import chunks

_WINDOW = 128
_WINDOWS = 6
_LEAST_STATES = 16
_CHUNK = 1 << 16


@dataclass(frozen=True)
class WordGenerator(Generator):
    """A state of `width` bits, and a step that maps it to the next."""

    width: int = 1
    seed: int = 0

    @abstractmethod
    def step(self, state: int) -> int:
        """The next state."""

    @abstractmethod
    def back(self, state: int) -> int:
        """A state that leads to this one, if there is any."""

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        frame.require_room(count * self.width // 2)
        states, state, step = np.empty(count, np.uint64), self.seed, self.step
        for span in chunks(count, _CHUNK):
            chunk = [state]
            for _ in range(span.stop - span.start):
                chunk.append(state := step(state))
            states[span] = chunk[:-1]
        return states

    def seeded(self, states: list[int]) -> Self:
        """The generator with its first state, found backwards from a few sound steps."""
        sound = bytes(self.step(old) == new for old, new in itertools.pairwise(states))
        start = max(sound.find(b"\1" * 4), 0) + 2
        state = states[start]
        for seen in reversed(states[:start]):
            state = seen if self.step(seen) == state else self.back(state)
        return replace(self, seed=state)


def _states(terms: Terms) -> tuple[list[int], int]:
    """The first terms as unsigned words, and the width that most of them need."""
    values = terms.values[: _WINDOW * _WINDOWS]
    if values.dtype.kind == "O" or values.size < _LEAST_STATES or 0 < terms.radix <= 4:
        return [], 0
    words = values.view(f"u{values.itemsize}")
    if 4 * len(set(words[-_LEAST_STATES:].tolist())) < 3 * _LEAST_STATES:
        return [], 0  # A state that recurs starts a repetition.
    return words.tolist(), int(np.sort(words)[words.size * 7 // 8]).bit_length()


@dataclass(frozen=True)
class RegisterStates(WordGenerator):
    """A shift, then `feed` added if the bits under `taps` have the parity `odd`.

    One bit of taps makes Galois's form of shift register, and one bit of feed makes Fibonacci's.
    """

    leftward: bool = False
    taps: int = 0
    feed: int = 0
    odd: bool = True

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["RegisterStates"]:
        states, width = _states(terms)
        for leftward in (False, True) if width else ():
            bare = cls(width, 0, leftward)
            recent = itertools.pairwise(states[-2 * _LEAST_STATES :])
            if 2 * len({bare._shifted(old) ^ new for old, new in recent}) > min(len(states), 24):
                continue
            added = [(old, bare._shifted(old) ^ new) for old, new in itertools.pairwise(states)]
            feeds = Counter(feed for _, feed in added if 0 < feed < 1 << width)
            for feed, _ in feeds.most_common(1):
                yield cls(width, 0, leftward, 1 << leftward * (width - 1), feed).seeded(states)
                for start in range(0, len(added), _WINDOW):
                    usable = (each for each in added[start:][:_WINDOW] if each[1] in (0, feed))
                    taps = _parity_mask((old << 1 | 1, new == feed) for old, new in usable)
                    if taps is not None and taps >> 1 < 1 << width:
                        yield cls(width, 0, leftward, taps >> 1, feed, not taps & 1).seeded(states)

    def code(self, coder: Coder, frame: TermForm) -> "RegisterStates":
        width = coder.uniform(self.width - 1, 64) + 1
        seed, taps, feed = (
            _code_word(coder, word, width) for word in (self.seed, self.taps, self.feed)
        )
        return RegisterStates(
            width, seed, coder.flag(self.leftward), taps, feed, coder.flag(self.odd)
        )

    def _shifted(self, state: int) -> int:
        return (state << 1 if self.leftward else state >> 1) & (1 << self.width) - 1

    def step(self, state: int) -> int:
        fed = (state & self.taps).bit_count() & 1 == self.odd
        return self._shifted(state) ^ self.feed if fed else self._shifted(state)

    def back(self, state: int) -> int:
        for shifted, lost in itertools.product((state, state ^ self.feed), (0, 1)):
            old = shifted >> 1 | lost << self.width - 1 if self.leftward else shifted << 1 | lost
            if old < 1 << self.width and self.step(old) == state:
                return old
        return 0

    @property
    def description(self) -> str:
        return f"states of a {self.width}-bit shift register"


def _code_word(coder: Coder, word: int, width: int) -> int:
    if coder.flag(word.bit_count() == 1):
        return 1 << coder.uniform(word.bit_length() - 1, width)
    return coder.uniform(word, 1 << width)


def _parity_mask(equations: Iterable[tuple[int, bool]]) -> int | None:
    """A mask under which each word has the parity that goes with it, by Gaussian elimination."""
    pivots: dict[int, int] = {}
    for word, parity in equations:
        row = word << 1 | parity
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row == 1:
            return None
        if row:
            pivots[row.bit_length()] = row
    mask = 1
    for length in sorted(pivots):
        mask |= ((pivots[length] & mask).bit_count() & 1) << length - 1
    return mask >> 1


@dataclass(frozen=True)
class Xorshift(WordGenerator):
    """Marsaglia's generator: the state is added to shifts of itself, in alternate directions."""

    shifts: tuple[int, ...] = (1, -1, 1)  # Positive to the left.

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Xorshift"]:
        states, width = _states(terms)
        if width not in (16, 32, 64):
            return
        span = 2 * width + 24
        for start in range(0, len(states) - span + 1, span)[: 2 if terms.brief else _WINDOWS]:
            lags = feedback_lags(bytes(state & 1 for state in states[start : start + span]))
            if lags and lags[-1] == width:
                for shifts in _xorshifts(states[start + width], states[start + width + 1], width):
                    yield cls(width, 0, shifts).seeded(states)

    def code(self, coder: Coder, frame: TermForm) -> "Xorshift":
        width = 16 << coder.uniform(self.width.bit_length() - 5, 3)
        sign = 1 if coder.flag(self.shifts[0] > 0) else -1
        a, b, c = (coder.uniform(abs(shift) - 1, width - 1) + 1 for shift in self.shifts)
        return Xorshift(width, _code_word(coder, self.seed, width), (sign * a, -sign * b, sign * c))

    def step(self, state: int) -> int:
        for shift in self.shifts:
            state ^= _moved(state, shift, self.width)
        return state

    def back(self, state: int) -> int:
        for shift in reversed(self.shifts):
            while abs(shift) < self.width:
                state, shift = state ^ _moved(state, shift, self.width), 2 * shift
        return state

    @property
    def description(self) -> str:
        return f"states of a {self.width}-bit xorshift generator"


def _moved(state: int, shift: int, width: int) -> int:
    return state << shift & (1 << width) - 1 if shift > 0 else state >> -shift


def _xorshifts(old: int, new: int, width: int) -> Iterator[tuple[int, ...]]:
    """All the triples of shifts that take one state to the other."""
    sizes, mask = np.arange(1, width, dtype=np.uint64), np.uint64((1 << width) - 1)
    for sign in (1, -1):
        reached = np.array(old, np.uint64)
        for direction in (sign, -sign, sign):
            before = reached[..., None]
            reached = before ^ (before << sizes & mask if direction > 0 else before >> sizes)
        for a, b, c in (np.argwhere(reached == new) + 1).tolist():
            yield sign * a, -sign * b, sign * c
