"""The ways in which some data might be a sequence of integers."""

import math
import re
from collections.abc import Iterator
from enum import Flag, auto
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.compressor import MAX_SYMBOLS
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind
from kcomplex.families.rules.layers import (
    DENOMINATORS,
    MAX_DENOMINATOR,
    AlphabetLayer,
    BitPacking,
    Scaled,
    Words,
    numerators_of,
)
from kcomplex.families.rules.layout import MAX_EDGE, TextLayout, find_layout
from kcomplex.families.rules.probes import is_numeric_text, may_repeat_or_mirror
from kcomplex.families.rules.representation import Representation
from kcomplex.families.rules.texts import Figures, Lines, Numerals, as_text, find_numerals
from kcomplex.io.headers import BITS, headed_layout

_SEPARATORS = " \t\r\n,;[](){}"
_POINT = re.compile(r"[^\n.]{0,16}(?:[0-9]\.|\.(?=[0-9]))\s*|[\[({]*")
_TITLE = re.compile(r"(?:[^\n]*[G-Zg-z#][^\n]*\n)?[^0-9a-fA-F-]*")
_INDENTED = re.compile(r"^ +-?[0-9]+", re.MULTILINE)
_FIELD = re.compile(r" *-?[0-9]+")
_FEW_SYMBOLS = 6
_STRAY_SHARE = 1 / 40
_SAMPLE = 256
_FRACTIONS = 16
_FRAME_BYTES = 16  # Rows no longer than this are a sound's frames, and are read end to end.


class Sense(Flag):
    """What terms may mean, which says what solvers are worth running on them."""

    REPEATS = auto()  # Only whether two are equal matters.
    SYMBOLS = auto()  # They are letters or digits of a small alphabet.
    NUMBERS = auto()
    FLOATS = auto()  # They are the bits of doubles.
    ALL = REPEATS | SYMBOLS | NUMBERS


class Reading(NamedTuple):
    """A representation, and what its terms may mean."""

    representation: Representation
    sense: Sense
    brief: bool = False


def readings(data: Data) -> Iterator[Reading]:
    """Representations that a quick probe favours. `Representation.terms` has the last word."""
    plain, values = Representation(data.form), data.values.reshape(-1)
    if data.kind is Kind.ARRAY:
        yield from _of_array(plain, values)
        return
    if data.kind is Kind.BYTES:
        yield from _of_samples(plain, values)
    numeric = is_numeric_text(data.raw)
    text = as_text(values)
    for numerals, numbers in _numerals(text) if numeric else ():
        yield from _of_integers(plain.then(numerals), numbers)
    for representation, characters in _characters(plain, text, values):
        if numeric:
            # Repeats state an alphabet, as counting does, which keeps short strings on one scale.
            figures = representation.then(Figures(_has_capitals(characters)))
            yield Reading(figures, Sense.SYMBOLS | Sense.NUMBERS)
        yield from _of_symbols(representation, characters, Sense.REPEATS if numeric else Sense.ALL)
    if data.kind is Kind.BYTES and not numeric and _is_binary(values):
        yield Reading(plain, Sense.ALL)
        yield from _of_packed(plain)
        for dtype in Words.types(data.form):
            yield Reading(plain.then(Words(dtype)), Sense.NUMBERS, brief=True)


def _of_samples(plain: Representation, raw: NDArray[np.uint8]) -> Iterator[Reading]:
    """The array behind the header of a picture, a sound or a .npy file."""
    array = headed_layout(raw)
    if array is None or array.start > MAX_EDGE or array.stop < raw.size or array.width == 3:
        return
    row_bytes = array.width * math.prod(array.shape[1:])
    row_bytes *= array.type == BITS or row_bytes > _FRAME_BYTES
    lines = Lines(TextLayout(as_text(raw[: array.start]), width=row_bytes, first=row_bytes))
    representation, values = plain.then(lines), raw[array.start :]
    if array.type == BITS:
        yield from _of_packed(representation)
        return
    if array.width > 1:
        words = Words(np.dtype(f"{'>' if array.big_endian else '<'}u{array.width}"))
        representation, values = representation.then(words), words.unwrap(values)
    yield from _of_integers(representation, values)


def _numerals(text: str) -> Iterator[tuple[Numerals, NDArray[Any]]]:
    for head, filled, width in _unpadded(text):
        layout = find_layout(filled, head, _SEPARATORS, words=True)
        if layout and layout.width and (found := find_numerals(text, layout, width)):
            yield found


def _unpadded(text: str) -> Iterator[tuple[str, str, int]]:
    """A head, the text with no space but between numerals, and the width of its aligned columns."""
    yield (head := _head(_TITLE, text)), text, 0
    widths = set(map(len, _INDENTED.findall(text[: 16 * _SAMPLE].rpartition("\n")[0])))
    if len(widths) == 1:
        width = widths.pop()
        filled = _FIELD.sub(lambda at: at[0][:-width] + at[0][-width:].replace(" ", "0"), text)
        yield head.rstrip(" "), filled, width


def _characters(
    plain: Representation, text: str, values: NDArray[Any]
) -> Iterator[tuple[Representation, NDArray[Any]]]:
    """The characters without their layout, if they have one; else as they are."""
    # Spaces and brackets may be symbols themselves, and then only line ends separate.
    for head, separators in (_head(_POINT, text), _SEPARATORS), ("", "\r\n"):
        layout = find_layout(text, head, separators, words=False)
        if layout and layout != TextLayout():
            characters = Lines(layout).unwrap(values)
            if layout.joined(as_text(characters)) == text:
                yield plain.then(Lines(layout)), characters
                break
    else:
        yield plain, values
        return
    if may_repeat_or_mirror(values):
        yield plain, values


def _head(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text[:_SAMPLE])
    return found[0] if found else ""


def _has_capitals(characters: NDArray[Any]) -> bool:
    return sum(map(as_text(characters[:_SAMPLE]).count, "ABCDEF")) > _SAMPLE // 32


def _is_binary(values: NDArray[Any]) -> bool:
    sample = values[:_SAMPLE]
    return bool(np.any((sample > 127) | (sample < 9)))


def _of_array(plain: Representation, values: NDArray[Any]) -> Iterator[Reading]:
    kind = values.dtype.kind
    if kind in "iu":
        yield from _of_integers(plain, values)
        sample = values[:_SAMPLE].view(f"u{values.itemsize}")
        if 8 * np.count_nonzero(sample >> 8 * values.itemsize - 1) > sample.size and kind == "u":
            yield from _of_packed(plain)
        return
    if kind == "f":
        sample, denominators = values[:64, None], [*DENOMINATORS, _common_denominator(values)]
        hits = numerators_of(sample, np.array(denominators, np.float64))[1].sum(axis=0)
        enough = hits >= max(hits.max() - min(5, sample.size // 8), 0.75 * sample.size)
        if enough.any():
            yield Reading(plain.then(Scaled(denominators[enough.argmax()])), Sense.ALL)
    for dtype in Words.types(plain.form):
        sense = Sense.REPEATS | Sense.FLOATS if values.dtype == np.float64 else Sense.REPEATS
        yield Reading(plain.then(Words(dtype)), sense if kind in "fc" else Sense.ALL)
    if kind != "b":
        yield from _of_symbols(plain, values, Sense.ALL)


def _common_denominator(floats: NDArray[Any]) -> int:
    """That of the first fractions, such as a generator's outputs over its modulus; else 1."""
    common, misses = 1, 0
    for value in floats[:_FRACTIONS].tolist():
        near = Fraction(value if math.isfinite(value) else 0).limit_denominator(MAX_DENOMINATOR)
        wider = math.lcm(common, near.denominator)
        if float(near) == value and wider <= MAX_DENOMINATOR:
            common = wider
        elif (misses := misses + 1) > _FRACTIONS // 8:
            return 1
    return common


def _of_integers(representation: Representation, values: NDArray[Any]) -> Iterator[Reading]:
    yield Reading(representation, Sense.ALL)
    if values.dtype.kind != "O":
        yield from _of_symbols(representation, values, Sense.ALL)


def _of_packed(plain: Representation) -> Iterator[Reading]:
    if BitPacking.weight(plain.form):
        for low_first in (False, True):
            yield Reading(plain.then(BitPacking(low_first)), Sense.SYMBOLS, brief=True)


def _of_symbols(
    representation: Representation, values: NDArray[Any], sense: Sense
) -> Iterator[Reading]:
    symbols = as_symbols(Data(Kind.ARRAY, values), min(MAX_SYMBOLS, values.size * 3 // 4))
    if symbols is None:
        return
    alphabet = symbols.alphabet
    sample = symbols.indices[: 16 * _SAMPLE]
    usual = np.bincount(sample, minlength=alphabet.size) > _STRAY_SHARE * sample.size
    count = np.count_nonzero(usual)
    if 2 <= count <= _FEW_SYMBOLS and 8 * np.count_nonzero(usual[sample]) >= 7 * sample.size:
        if alphabet.dtype.kind in "iu" and alphabet[usual].tolist() == list(range(count)):
            return  # They are their own ranks.
        layer = AlphabetLayer(alphabet[usual], None if usual.all() else alphabet[~usual])
        sense = sense if sense is Sense.REPEATS else Sense.REPEATS | Sense.SYMBOLS
        yield Reading(representation.then(layer), sense)
        if usual.all():
            return
    figures = alphabet.size in (10, 16) and alphabet[0] != 0 and sense is Sense.ALL
    yield Reading(
        representation.then(AlphabetLayer(alphabet)),
        Sense.REPEATS | Sense.SYMBOLS if figures else Sense.REPEATS,
    )
