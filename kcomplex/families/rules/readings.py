"""The ways in which some data might be a sequence of integers."""

import re
from collections.abc import Iterator
from enum import Flag, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.compressor import MAX_SYMBOLS
from kcomplex.data.symbols import as_symbols
from kcomplex.data.value import Data, Kind
from kcomplex.families.rules.layers import (
    DENOMINATORS,
    Alphabet,
    Packed,
    Scaled,
    Words,
    numerators_of,
)
from kcomplex.families.rules.layout import Layout, find_layout
from kcomplex.families.rules.probes import is_numeric_text, may_echo
from kcomplex.families.rules.spelling import Spelling
from kcomplex.families.rules.texts import Figures, Lines, Numerals, as_text, find_numerals

_SEPARATORS = " \t\r\n,;[](){}"
_POINT = re.compile(r"[^\n.]{0,16}(?:[0-9]\.|\.(?=[0-9]))\s*|[\[({]*")
_TITLE = re.compile(r"(?:[^\n]*[G-Zg-z#][^\n]*\n)?[^0-9a-fA-F-]*")
_FEW_SYMBOLS = 6
_STRAY_SHARE = 1 / 40
_SAMPLE = 256


class Sense(Flag):
    """What terms may mean, which says what solvers are worth running on them."""

    ECHOES = auto()  # Only whether two are equal matters.
    SYMBOLS = auto()  # They are letters or digits of a small alphabet.
    NUMBERS = auto()
    ALL = ECHOES | SYMBOLS | NUMBERS


class Reading(NamedTuple):
    """A spelling, and what its terms may mean."""

    spelling: Spelling
    sense: Sense
    brief: bool = False


def readings(data: Data) -> Iterator[Reading]:
    """Spellings that suit the data at a glance. `Spelling.terms` has the last word."""
    plain, values = Spelling(data.form), data.values.reshape(-1)
    if data.kind is Kind.ARRAY:
        yield from _of_array(plain, values)
        return
    numeric = is_numeric_text(data.raw)
    text = as_text(values)
    if numeric and (numerals := _numerals(text)):
        yield from _of_integers(plain.then(numerals[0]), numerals[1])
    for spelling, characters in _characters(plain, text, values):
        if numeric:
            # Echoes state an alphabet, as counting does, which keeps short strings on one scale.
            figures = spelling.then(Figures(_has_capitals(characters)))
            yield Reading(figures, Sense.SYMBOLS | Sense.NUMBERS)
        yield from _of_symbols(spelling, characters, Sense.ECHOES if numeric else Sense.ALL)
    if data.kind is Kind.BYTES and not numeric and _is_binary(values):
        yield Reading(plain, Sense.ALL)
        yield from _of_packed(plain)
        for dtype in Words.types(data.form):
            yield Reading(plain.then(Words(dtype)), Sense.NUMBERS, brief=True)


def _numerals(text: str) -> tuple[Numerals, NDArray[Any]] | None:
    layout = find_layout(text, _head(_TITLE, text), _SEPARATORS, words=True)
    return find_numerals(text, layout) if layout and layout.width else None


def _characters(
    plain: Spelling, text: str, values: NDArray[Any]
) -> Iterator[tuple[Spelling, NDArray[Any]]]:
    """The characters without their layout, if they have one; else as they are."""
    # Spaces and brackets may be symbols themselves, and then only line ends separate.
    for head, separators in (_head(_POINT, text), _SEPARATORS), ("", "\r\n"):
        layout = find_layout(text, head, separators, words=False)
        if layout and layout != Layout():
            characters = Lines(layout).unwrap(values)
            if layout.joined(as_text(characters)) == text:
                yield plain.then(Lines(layout)), characters
                break
    else:
        yield plain, values
        return
    if may_echo(values):
        yield plain, values


def _head(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.match(text[:_SAMPLE])
    return found[0] if found else ""


def _has_capitals(characters: NDArray[Any]) -> bool:
    return sum(map(as_text(characters[:_SAMPLE]).count, "ABCDEF")) > _SAMPLE // 32


def _is_binary(values: NDArray[Any]) -> bool:
    sample = values[:_SAMPLE]
    return bool(np.any((sample > 127) | (sample < 9)))


def _of_array(plain: Spelling, values: NDArray[Any]) -> Iterator[Reading]:
    kind = values.dtype.kind
    if kind in "iu":
        yield from _of_integers(plain, values)
        sample = values[:_SAMPLE].view(f"u{values.itemsize}")
        if 8 * np.count_nonzero(sample >> 8 * values.itemsize - 1) > sample.size and kind == "u":
            yield from _of_packed(plain)
        return
    if kind == "f":
        sample = values[:64, None]
        hits = numerators_of(sample, np.array(DENOMINATORS, np.float64))[1].sum(axis=0)
        enough = hits >= max(hits.max() - min(5, sample.size // 8), 0.75 * sample.size)
        if enough.any():
            yield Reading(plain.then(Scaled(DENOMINATORS[enough.argmax()])), Sense.ALL)
    for dtype in Words.types(plain.form):
        yield Reading(plain.then(Words(dtype)), Sense.ECHOES if kind in "fc" else Sense.ALL)
    if kind != "b":
        yield from _of_symbols(plain, values, Sense.ALL)


def _of_integers(spelling: Spelling, values: NDArray[Any]) -> Iterator[Reading]:
    yield Reading(spelling, Sense.ALL)
    if values.dtype.kind != "O":
        yield from _of_symbols(spelling, values, Sense.ALL)


def _of_packed(plain: Spelling) -> Iterator[Reading]:
    if Packed.weight(plain.form):
        for low_first in (False, True):
            yield Reading(plain.then(Packed(low_first)), Sense.SYMBOLS, brief=True)


def _of_symbols(spelling: Spelling, values: NDArray[Any], sense: Sense) -> Iterator[Reading]:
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
        layer = Alphabet(alphabet[usual], None if usual.all() else alphabet[~usual])
        sense = sense if sense is Sense.ECHOES else Sense.ECHOES | Sense.SYMBOLS
        yield Reading(spelling.then(layer), sense)
        if usual.all():
            return
    figures = alphabet.size in (10, 16) and alphabet[0] != 0 and sense is Sense.ALL
    yield Reading(
        spelling.then(Alphabet(alphabet)), Sense.ECHOES | Sense.SYMBOLS if figures else Sense.ECHOES
    )
