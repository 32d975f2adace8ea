"""The integers that a rule generates, and what every kind of rule provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.value import Form
from kcomplex.runtime.lazy import lazy

OPENING_TERMS = 1 << 12  # Solvers look at no more than these, unless a probe has passed.
MAX_TERM_BITS = 1 << 15
WORD = 1 << 64


class TermForm(NamedTuple):
    """What a decoder knows of the terms before it reads their rule."""

    form: Form  # Of an integer type, which wraps around, or of Python's integers.
    radix: int  # The size of the alphabet that the terms index, or 0.
    room_bits: int  # More than the data could hold: a rule may not generate beyond it.

    @property
    def size(self) -> int:
        """The number of terms."""
        return self.form.size

    def resized(self, size: int) -> "TermForm":
        """The frame of a part."""
        return self._replace(form=self.form._replace(shape=(size,)))

    def require_room(self, bits: int) -> None:
        """Refuse a rule whose terms take this many bits in all, if the data cannot hold them."""
        require(bits <= self.room_bits, "a rule's terms outgrow its data")


@dataclass(frozen=True, eq=False)
class Terms:
    """The data as integers, for the solvers."""

    values: NDArray[Any]  # Flat.
    frame: TermForm
    brief: bool = False  # Whether this is one guess of many, and so worth only a short look.

    @lazy
    def radix(self) -> int:
        """The least r <= 256 such that the terms lie in 0..r - 1, but for strays; or else 0."""
        opening = self.values[:OPENING_TERMS]
        small = opening[(opening >= 0) & (opening <= 255)]
        if 8 * small.size < 7 * opening.size:
            return 0
        counts = np.bincount(small.astype(np.uint8))
        usual = 8 * np.count_nonzero(counts) * counts >= small.size
        return int(usual.nonzero()[0][-1]) + 1

    def digits(self, base: int, count: int = OPENING_TERMS) -> NDArray[np.uint8]:
        """The first terms as digits. Strays become 0, and so exceptions to whatever is found."""
        opening = self.values[:count]
        return np.where((opening >= 0) & (opening < base), opening, 0).astype(np.uint8)


class Generator(ABC):
    """A kind of rule. Made with no arguments, it is the blank that a decoder fills in."""

    @classmethod
    @abstractmethod
    def solve(cls, terms: Terms) -> Iterator[Self]:
        """Rules that fit some windows of the terms. The caller checks them by running them."""

    @abstractmethod
    def code(self, coder: Coder, frame: TermForm) -> Self:
        """Code the parameters, and return the rule that is in the code."""

    @abstractmethod
    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        """The first `count` terms, in any integer type; ValueError if that is beyond a limit."""

    def spelt_terms(self, frame: TermForm) -> int:
        """How many of the first terms the parameters spell out, and are charged to."""
        return 1

    @property
    @abstractmethod
    def description(self) -> str:
        """The rule in a few plain words."""


def generated(rule: Generator, frame: TermForm, count: int) -> NDArray[Any]:
    """The first terms of a rule, in the frame's type."""
    return rule.run(frame, count).astype(frame.form.dtype, copy=False)


def wrapped(numbers: Iterable[int], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Python's integers in an array, whose type may make them wrap around."""
    if dtype.kind == "O":
        return np.array(list(numbers), object)
    return np.array([number % WORD for number in numbers], np.uint64).astype(dtype)


def centred(residue: int, modulus: int) -> int:
    """The number nearest to zero with this residue."""
    return (residue + modulus // 2) % modulus - modulus // 2


def padded(numbers: tuple[int, ...], count: int) -> tuple[int, ...]:
    """The numbers that an encoder is about to code, or as many zeros for a decoder."""
    return numbers if len(numbers) == count else (0,) * count
