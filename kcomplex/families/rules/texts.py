"""The steps between text and terms: lines, numerals and figures."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.data.value import Data, Form, Kind, as_data
from kcomplex.families.rules.layers import RuleLayer
from kcomplex.families.rules.layout import TextLayout
from kcomplex.families.rules.terms import MAX_TERM_BITS

CODE_POINTS = 0x110000
_NUMERAL_TYPES: list[np.dtype[Any]] = [np.dtype("i8"), np.dtype("u8"), np.dtype(object)]
_STYLES = {"d": 24, "x": 2, "X": 1, ".1f": 2, ".18e": 2}  # The last is numpy.savetxt's.
_MAX_PADDING = 32
_SAFE_DIGITS = 640  # The lowest limit that Python allows on the digits of int(str).


def as_text(values: NDArray[Any]) -> str:
    """Bytes or code points as a str."""
    if values.itemsize == 1:
        return values.tobytes().decode("latin-1")
    return str(Data(Kind.TEXT, values % CODE_POINTS).restore())


def _from_text(text: str, dtype: np.dtype[Any]) -> NDArray[Any]:
    return as_data(text.encode("latin-1") if dtype.itemsize == 1 else text).values


@dataclass(frozen=True)
class Lines(RuleLayer):
    """Characters, with a head such as "3." and regular separators."""

    layout: TextLayout = field(default_factory=TextLayout)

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
class Numerals(RuleLayer):
    """Integers in one format, with regular separators."""

    layout: TextLayout = field(default_factory=TextLayout)
    count: int = 1
    dtype: np.dtype[Any] = _NUMERAL_TYPES[0]
    style: str = "d"
    padding: int = 0  # The width to which zeros are put in front,
    aligned: bool = False  # or spaces.

    @staticmethod
    def weight(form: Form) -> int:
        return 2 * (form.kind is not Kind.ARRAY)

    def code(self, coder: Coder, form: Form) -> "Numerals":
        layout = self.layout.code(coder, form.size)
        count = coder.uniform(self.count - 1, (form.size + 1) // 2) + 1
        dtype = _NUMERAL_TYPES[coder.choice(_NUMERAL_TYPES.index(self.dtype), (6, 1, 1))]
        if dtype.kind == "O":
            return Numerals(layout, count, dtype)
        styles = list(_STYLES)
        style = styles[coder.choice(styles.index(self.style), list(_STYLES.values()))]
        padding = coder.natural(self.padding)
        require(padding <= _MAX_PADDING and count * padding <= form.size, "numerals are too wide")
        return Numerals(
            layout, count, dtype, style, padding, padding > 0 and coder.flag(self.aligned)
        )

    def inner(self, form: Form) -> Form:
        return Form(Kind.ARRAY, self.dtype, self.layout.shape(self.count))

    def unwrap(self, values: NDArray[Any]) -> NDArray[Any]:
        try:
            return np.array(_parsed(_items(as_text(values), self.layout), self.style), self.dtype)
        except OverflowError:
            raise ValueError("a number is too large for this model") from None

    def wrap(self, terms: NDArray[Any], form: Form) -> NDArray[Any]:
        if terms.dtype.kind == "O":  # Decimal is free of Python's limit on the digits of str(int).
            items = list(map(str, map(Decimal, terms)))
        else:
            fill = ">" if self.aligned else "0"
            items = list(map(f"{{:{fill}{self.padding}{self.style}}}".format, terms.tolist()))
        return _from_text(self.layout.joined(items), form.dtype)


def find_numerals(
    text: str, layout: TextLayout, width: int
) -> tuple[Numerals, NDArray[Any]] | None:
    """The format that the first items of a text suggest, and the numbers in it.

    Spaces pad the numerals to `width`, unless that is 0.
    """
    items = _items(text, layout)
    first = " ".join(items[:64])
    marks = {r"e\+": ".18e", r"\.": ".1f", "[a-f]": "x", "[A-F]": "X", "": "d"}
    style = next(style for mark, style in marks.items() if re.search(mark, first))
    padded = re.search(r"(?<!\S)0\w+", first)
    padding = len(padded[0]) if padded and not width else width
    try:
        numbers = _parsed(items, style)
    except (ValueError, OverflowError):
        return None
    low, high = min(numbers, default=0), max(numbers, default=0)
    kind = 0 if low >= -(1 << 63) and high < 1 << 63 else 1 if low >= 0 and high < 1 << 64 else 2
    if padding > _MAX_PADDING or (kind == 2 and (padding or style != "d")):
        return None
    layer = Numerals(layout, len(numbers), _NUMERAL_TYPES[kind], style, padding, width > 0)
    return layer, np.array(numbers, layer.dtype)


def _items(text: str, layout: TextLayout) -> list[str]:
    body = layout.body(text)
    for separator in set(layout.newline + layout.space):
        body = body.replace(separator, " ")
    return body.split()


def _parsed(items: list[str], style: str) -> list[int]:
    if style.startswith("."):
        return list(map(int, map(float, items)))
    if style != "d":
        return [int(item, 16) for item in items]
    longest = max(map(len, items), default=0)
    if longest <= _SAFE_DIGITS:
        return list(map(int, items))
    whole = all(item.removeprefix("-").isdecimal() for item in items)
    if not whole or 10 * longest > 3 * MAX_TERM_BITS:
        raise ValueError("an item is not a number of a usable size")
    return [int(Decimal(item)) for item in items]


@dataclass(frozen=True)
class Figures(RuleLayer):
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
