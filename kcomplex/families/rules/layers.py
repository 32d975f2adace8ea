"""The steps between values and terms that do not involve text."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.values import code_alphabet
from kcomplex.data.symbols import sort_keys
from kcomplex.data.value import Form, Kind

MAX_TERMS = 1 << 25
DENOMINATORS = sorted(
    {*(10**k for k in range(10)), *(2**k for k in range(54)), 2**31 - 1, 2**32 - 1}
)
MAX_DENOMINATOR = 1 << 24  # Of the others: a float's 53 bits must settle its fraction.
_WORD_TYPES = [np.dtype(name) for name in ("<u2", "<u4", "<u8", ">u2", ">u4", ">u8")]
_EXACT = 1 << 53
_ASIDE = 1 << 59  # Keeps the bits of NaN and of all usual floats away from the exact integers.


class RuleLayer(ABC):
    """One step between values and terms. With no arguments it is a decoder's blank."""

    @property
    def radix(self) -> int:
        """The size of the alphabet that the terms index, or 0."""
        return 0

    @staticmethod
    @abstractmethod
    def weight(form: Form) -> int:
        """How likely the layer is for values of this form; 0 if it does not apply."""

    @abstractmethod
    def code(self, coder: Coder, form: Form) -> Self:
        """Code the parameters, and return the layer that is in the code."""

    @abstractmethod
    def inner(self, form: Form) -> Form:
        """The form of what `unwrap` gives."""

    @abstractmethod
    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        """Read flat values. Those that `wrap` cannot give yield anything, or a ValueError."""

    @abstractmethod
    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        """Write any flat terms down, in the form's type."""


@dataclass(frozen=True, eq=False)
class AlphabetLayer(RuleLayer):
    """Any values by their rank: first the usual symbols, then those that only exceptions use."""

    usual: NDArray[Any] | None = None
    strays: NDArray[Any] | None = None

    @staticmethod
    def weight(form: Form) -> int:
        return 0 if form.dtype.kind in "Ob" else 6

    def code(self, coder: Coder, form: Form) -> "AlphabetLayer":
        usual = code_alphabet(coder, form, self.usual)
        some = coder.flag(self.strays is not None, odds_against=15)
        return AlphabetLayer(usual, code_alphabet(coder, form, self.strays) if some else None)

    @property
    def radix(self) -> int:
        return 0 if self.usual is None else self.usual.size

    @property
    def _symbols(self) -> NDArray[Any]:
        return np.concatenate([part for part in (self.usual, self.strays) if part is not None])

    def inner(self, form: Form) -> Form:
        return Form(Kind.ARRAY, np.dtype("u1" if self._symbols.size <= 256 else "u2"), form.shape)

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        keys = sort_keys(self._symbols)
        order = np.argsort(keys).astype("u1" if keys.size <= 256 else "u2")
        return order.take(np.searchsorted(keys[order], sort_keys(values)), mode="clip")

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        return self._symbols.take(terms, mode="clip")


@dataclass(frozen=True)
class BitPacking(RuleLayer):
    """Bits, packed in bytes or wider integers."""

    low_first: bool = False

    @property
    def radix(self) -> int:
        return 2

    @staticmethod
    def weight(form: Form) -> int:
        fits = 8 * form.size * form.dtype.itemsize <= MAX_TERMS
        return int(form.kind is not Kind.TEXT and form.dtype.kind in "iu" and fits)

    def code(self, coder: Coder, form: Form) -> "BitPacking":
        return BitPacking(coder.flag(self.low_first))

    def inner(self, form: Form) -> Form:
        *rows, width = form.shape or (1,)
        return Form(Kind.ARRAY, np.dtype("u1"), (*rows, 8 * width * form.dtype.itemsize))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        words = values if self.low_first else values.byteswap()
        return np.unpackbits(words.view(np.uint8), bitorder="little" if self.low_first else "big")

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        words = np.packbits(terms, bitorder="little" if self.low_first else "big").view(form.dtype)
        return words if self.low_first else words.byteswap()


@dataclass(frozen=True)
class Words(RuleLayer):
    """Memory as integers: a file's bytes in words, or an array's values by their bits."""

    dtype: np.dtype[Any] | None = None

    @staticmethod
    def types(form: Form) -> list[np.dtype[Any]]:
        """The words that values of this form can be read as."""
        if form.kind is Kind.BYTES:
            return [dtype for dtype in _WORD_TYPES if form.size % dtype.itemsize == 0]
        plain = form.dtype.kind in "bfcMm" and form.dtype.itemsize <= 8
        letter = "i" if form.dtype.kind in "Mm" else "u"
        return [np.dtype(f"<{letter}{form.dtype.itemsize}")] if plain else []

    @staticmethod
    def weight(form: Form) -> int:
        return int(bool(Words.types(form)))

    def code(self, coder: Coder, form: Form) -> "Words":
        types = self.types(form)
        index = 0 if self.dtype is None else types.index(self.dtype)
        return Words(types[coder.uniform(index, len(types))])

    def inner(self, form: Form) -> Form:
        dtype = np.dtype(self.dtype).newbyteorder("=")
        if form.kind is not Kind.BYTES:
            return Form(Kind.ARRAY, dtype, form.shape)
        *rows, width = form.shape if form.shape[-1] % dtype.itemsize == 0 else (form.size,)
        return Form(Kind.ARRAY, dtype, (*rows, width // dtype.itemsize))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        dtype = np.dtype(self.dtype)
        return values.view(dtype).astype(dtype.newbyteorder("="), copy=False)

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        if form.dtype.kind == "b":
            return terms.astype(np.bool_)
        return terms.astype(self.dtype).view(form.dtype)


@dataclass(frozen=True)
class Scaled(RuleLayer):
    """Floats that are integers over one denominator. Any other float is a term by its bits."""

    denominator: int = 1

    @staticmethod
    def weight(form: Form) -> int:
        return 6 * (form.dtype.kind == "f")

    def code(self, coder: Coder, form: Form) -> "Scaled":
        if not coder.flag(self.denominator > 1):
            return Scaled()
        if coder.flag(self.denominator not in DENOMINATORS, odds_against=7):
            return Scaled(coder.uniform(self.denominator - 1, MAX_DENOMINATOR) + 1)
        index = coder.uniform(DENOMINATORS.index(self.denominator), len(DENOMINATORS))
        return Scaled(DENOMINATORS[index])

    def inner(self, form: Form) -> Form:
        return form._replace(dtype=np.dtype("i8"))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        numerators, exact = numerators_of(values, np.float64(self.denominator))
        with np.errstate(invalid="ignore"):
            return np.where(exact, numerators, values.astype(np.float64).view(np.int64) ^ _ASIDE)

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        exact = (terms >= -_EXACT) & (terms <= _EXACT)
        floats = np.where(exact, terms / self.denominator, (terms ^ _ASIDE).view(np.float64))
        with np.errstate(all="ignore"):
            return np.asarray(floats, form.dtype)


def numerators_of(
    floats: NDArray[Any], denominators: Any
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The nearest numerators, and whether each gives its float back bit for bit."""
    with np.errstate(all="ignore"):
        scaled = np.rint(floats.astype(np.float64) * denominators)
        numerators = np.where(np.abs(scaled) <= _EXACT, scaled, 0).astype(np.int64)
        again = (numerators / denominators).astype(floats.dtype)
    return numerators, sort_keys(again) == sort_keys(floats)
