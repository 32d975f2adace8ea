"""How terms are written down as data: a short chain of layers, from the data inwards."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_alphabet
from kcomplex.data.symbols import sort_keys
from kcomplex.data.value import Data, Form, Kind, as_data
from kcomplex.families.rules.layout import Layout
from kcomplex.families.rules.terms import MAX_TERM_BITS, Frame

MAX_TERMS = 1 << 25
DENOMINATORS = sorted({*(10**k for k in range(10)), *(2**k for k in range(54)), 2**31 - 1})
NUMERAL_TYPES: list[np.dtype[Any]] = [np.dtype("i8"), np.dtype("u8"), np.dtype(object)]
_WORD_TYPES = [np.dtype(name) for name in ("<u2", "<u4", "<u8", ">u2", ">u4", ">u8")]
_MAX_LAYERS = 3
_CODE_POINTS = 0x110000
_EXACT = 1 << 53
_ASIDE = 1 << 59  # Keeps the bits of NaN and of all usual floats away from the exact integers.


def as_text(values: NDArray[Any]) -> str:
    """Bytes or code points as a str."""
    if values.itemsize == 1:
        return values.tobytes().decode("latin-1")
    return str(Data(Kind.TEXT, values % _CODE_POINTS).restore())


def _from_text(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    return as_data(text.encode("latin-1") if dtype.itemsize == 1 else text).values


class Layer(ABC):
    """One step between values and terms. With no arguments it is a decoder's blank."""

    radix = 0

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


@dataclass(frozen=True)
class Lines(Layer):
    """Characters, with a head such as "3." and regular separators."""

    layout: Layout = field(default_factory=Layout)

    @staticmethod
    def weight(form: Form) -> int:
        return 3 * (form.kind is not Kind.ARRAY)

    def code(self, coder: Coder, form: Form) -> "Lines":
        return Lines(self.layout.code(coder, form.size))

    def inner(self, form: Form) -> Form:
        return form._replace(shape=self.layout.shape(self.layout.capacity(form.size)))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        body = self.layout.body(as_text(values))
        for separator in set(self.layout.newline + self.layout.space):
            body = body.replace(separator, "")
        return _from_text(body, values.dtype)

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        return _from_text(self.layout.joined(as_text(terms)), form.dtype)


@dataclass(frozen=True)
class Numerals(Layer):
    """Integers in decimal, with regular separators."""

    layout: Layout = field(default_factory=Layout)
    count: int = 1
    dtype: np.dtype[Any] = NUMERAL_TYPES[0]

    @staticmethod
    def weight(form: Form) -> int:
        return 2 * (form.kind is not Kind.ARRAY)

    def code(self, coder: Coder, form: Form) -> "Numerals":
        layout = self.layout.code(coder, form.size)
        count = coder.uniform(self.count - 1, (form.size + 1) // 2) + 1
        kind = coder.choice(NUMERAL_TYPES.index(self.dtype), (6, 1, 1))
        return Numerals(layout, count, NUMERAL_TYPES[kind])

    def inner(self, form: Form) -> Form:
        return Form(Kind.ARRAY, self.dtype, self.layout.shape(self.count))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        try:
            return np.array(read_numerals(as_text(values), self.layout), self.dtype)
        except OverflowError:
            raise ValueError("a number is too large for this model") from None

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        # Decimal is free of Python's limit on the digits of str(int).
        numbers = map(Decimal, terms) if terms.dtype.kind == "O" else terms.tolist()
        return _from_text(self.layout.joined(list(map(str, numbers))), form.dtype)


def read_numerals(text: str, layout: Layout) -> list[int]:
    """The integers of a text; ValueError if an item is something else."""
    body = layout.body(text)
    for separator in set(layout.newline + layout.space):
        body = body.replace(separator, " ")
    items = body.split()
    longest = max(map(len, items), default=0)
    if longest <= 640:  # The lowest limit that Python allows on the digits of int(str).
        return list(map(int, items))
    if longest > MAX_TERM_BITS * math.log10(2) or not all(
        item.removeprefix("-").isdecimal() for item in items
    ):
        raise ValueError("an item is not a number of a usable size")
    return [int(Decimal(item)) for item in items]


@dataclass(frozen=True)
class Figures(Layer):
    """The characters 0 to 9 and a to f as their values. Others follow in their own order."""

    capitals: bool = False

    @staticmethod
    def weight(form: Form) -> int:
        return 4 * (form.kind is not Kind.ARRAY)

    def code(self, coder: Coder, form: Form) -> "Figures":
        return Figures(coder.flag(self.capitals, odds_against=15))

    def inner(self, form: Form) -> Form:
        return form._replace(kind=Kind.ARRAY)

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        return self._mapped(values, np.argsort(self._characters()))

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        return self._mapped(terms, self._characters())

    def _characters(self) -> NDArray[np.uint8]:
        figures = b"0123456789" + (b"ABCDEF" if self.capitals else b"abcdef")
        return np.frombuffer(figures + bytes(range(256)).translate(None, figures), np.uint8)

    @staticmethod
    def _mapped(values: NDArray[Any], table: NDArray[Any]) -> NDArray[Any]:
        return np.where(values > 255, values, table.astype(values.dtype).take(values, mode="clip"))


@dataclass(frozen=True, eq=False)
class Alphabet(Layer):
    """Any values by their rank: first the usual symbols, then those that only exceptions use."""

    usual: NDArray[Any] | None = None
    strays: NDArray[Any] | None = None

    @staticmethod
    def weight(form: Form) -> int:
        return 0 if form.dtype.kind in "Ob" else 6

    def code(self, coder: Coder, form: Form) -> "Alphabet":
        usual = code_alphabet(coder, form, self.usual)
        some = coder.flag(self.strays is not None, odds_against=15)
        return Alphabet(usual, code_alphabet(coder, form, self.strays) if some else None)

    @property
    def radix(self) -> int:  # type: ignore[override]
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
class Packed(Layer):
    """Bits, packed in bytes or wider integers."""

    low_first: bool = False
    radix = 2

    @staticmethod
    def weight(form: Form) -> int:
        fits = 8 * form.size * form.dtype.itemsize <= MAX_TERMS
        return int(form.kind is not Kind.TEXT and form.dtype.kind in "iu" and fits)

    def code(self, coder: Coder, form: Form) -> "Packed":
        return Packed(coder.flag(self.low_first))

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
class Words(Layer):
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
        shape = (form.size // dtype.itemsize,) if form.kind is Kind.BYTES else form.shape
        return Form(Kind.ARRAY, dtype, shape)

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        dtype = np.dtype(self.dtype)
        return values.view(dtype).astype(dtype.newbyteorder("="), copy=False)

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        if form.dtype.kind == "b":
            return terms.astype(np.bool_)
        return terms.astype(self.dtype).view(form.dtype)


@dataclass(frozen=True)
class Scaled(Layer):
    """Floats that are integers over one denominator. Any other float is a term by its bits."""

    denominator: int = 1

    @staticmethod
    def weight(form: Form) -> int:
        return 6 * (form.dtype.kind == "f")

    def code(self, coder: Coder, form: Form) -> "Scaled":
        if not coder.flag(self.denominator > 1):
            return Scaled()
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


_LAYERS: tuple[type[Layer], ...] = (Lines, Numerals, Figures, Alphabet, Packed, Words, Scaled)


@dataclass(frozen=True)
class Spelling:
    """The layers between data of some form and its terms."""

    form: Form
    layers: tuple[Layer, ...] = ()

    def then(self, layer: Layer) -> "Spelling":
        """This spelling with one more layer inside."""
        return Spelling(self.form, (*self.layers, layer))

    @property
    def forms(self) -> list[Form]:
        """The data's form, and the form inside each layer."""
        forms = [self.form]
        for layer in self.layers:
            forms.append(layer.inner(forms[-1]))
        return forms

    @property
    def frame(self) -> Frame:
        """What the spelling tells of the terms."""
        radix = self.layers[-1].radix if self.layers else 0
        room_bits = 8 * self.form.size * self.form.dtype.itemsize + MAX_TERM_BITS
        return Frame(self.forms[-1], 2 if self.form.dtype.kind == "b" else radix, room_bits)

    def code(self, coder: Coder) -> "Spelling":
        """Code the layers, and return the spelling that is in the code."""
        coded, form = Spelling(self.form), self.form
        for depth in range(_MAX_LAYERS + 1):
            weights = [kind.weight(form) * (depth < _MAX_LAYERS) for kind in _LAYERS]
            weights.append(24 * (form.dtype.kind in "iuO") if form.kind is Kind.ARRAY else 2)
            require(any(weights), "a spelling has too many layers")
            own = self.layers[depth] if depth < len(self.layers) else None
            index = coder.choice(_LAYERS.index(type(own)) if own else len(_LAYERS), weights)
            if index == len(_LAYERS):
                break
            layer = (own or _LAYERS[index]()).code(coder, form)
            coded, form = coded.then(layer), layer.inner(form)
        return coded

    def terms(self, data: Data) -> NDArray[Any]:
        """The terms that spell this data; ValueError if there are none."""
        terms = data.values.reshape(-1)
        for layer in self.layers:
            terms = layer.unwrap(terms)
        if terms.size != self.forms[-1].size or not np.array_equal(
            self.written(terms).view(np.uint8), data.values.reshape(-1).view(np.uint8)
        ):
            raise ValueError("the data is impossible under this model")
        return terms

    def written(self, terms: NDArray[Any]) -> NDArray[Any]:
        """The flat values that spell these terms. Numerals may make them more or fewer."""
        for layer, form in zip(self.layers[::-1], self.forms[-2::-1], strict=True):
            terms = layer.wrap(terms, form)
        return terms % _CODE_POINTS if self.form.kind is Kind.TEXT else terms
