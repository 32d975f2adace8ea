"""The ways in which an item is read as a string of symbols, whose phrases can then be counted.

A reading depends on nothing but the item itself, so neither does a distance between two items.
"""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data, Kind, as_data

Symbols: TypeAlias = NDArray[np.uint32]

_LEAST_BASES = 16  # Anything shorter may well be a word.
_LEAST_BASE_SHARE = 0.9
_PROBE_SIZE = 1024
_FASTA_HEADER = re.compile(r"^[>;].*$", re.MULTILINE)
_SILENT_IN_DNA = b" \t\r\n-Nn"  # Layout, an alignment's gaps, and unknown bases.
_UPPER_DNA = bytes.maketrans(b"acgtuU", b"ACGTTT")
_COMPLEMENT = bytes.maketrans(b"ACGT", b"TGCA")
_BANDS = 4
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Tokeniser(Enum):
    """What a reading's symbols are. Phrases match only within one tokeniser."""

    LETTERS = 0  # Characters, bytes, bases or an array's exact values.
    CODONS = 1  # Bases with every third left out, where genes vary most freely.
    STEPS = 2  # The sign and rough size of each change in an array.
    BANDS = 3  # The quartile of each value in an array.
    OFFSETS = 4  # The sign and rough size of each value's distance from the median.
    # The classifier adds these.
    WORDS = 5
    CASED_WORDS = 6
    STEMS = 7  # The first few letters of each word.
    BASES = 8
    PLACES = 9  # An array's rounded values, each with its position.


def as_text(item: object) -> str | Data:
    """Text or bytes as characters; any other array as it is.

    Bytes that are no UTF-8 become characters of their own, so a file equals the text that it
    holds, and one damaged byte changes one character.
    """
    if isinstance(item, str):
        return item
    data = as_data(item)
    if data.kind is Kind.ARRAY:
        return data
    if data.kind is Kind.TEXT:
        return str(data.restore())
    return str(data.raw.data, "utf-8", "surrogateescape")


def letters(text: str) -> Symbols:
    """The code points of a text."""
    return as_data(text).values


def as_bases(text: str) -> bytes | None:
    """The bases of `text` in capitals, if it is DNA or RNA, bare or in FASTA."""
    if ">" in text:
        text = _FASTA_HEADER.sub("", text)
    for part, least_share in (
        (text[:_PROBE_SIZE], _LEAST_BASE_SHARE / 2),
        (text, _LEAST_BASE_SHARE),
    ):
        bases = part.encode("ascii", "replace").translate(_UPPER_DNA, _SILENT_IN_DNA)
        if len(bases.translate(None, b"ACGT")) > (1 - least_share) * len(bases):
            return None
    return bases if len(bases) >= _LEAST_BASES and all(each in bases for each in b"ACGT") else None


def dna_readings(given_strand: bytes) -> Iterator[tuple[Tokeniser, Symbols]]:
    """Of both strands: the bases themselves, and a reading that survives more mutations."""
    strands = given_strand, given_strand.translate(_COMPLEMENT)[::-1]
    # A phrase is priced on the strand where it is first met, so relatives must agree on the order.
    for strand in sorted(strands, key=lambda each: (each.count(b"G") + each.count(b"T"), each)):
        bases = np.frombuffer(strand, np.uint8).astype(np.uint32)
        yield Tokeniser.LETTERS, bases
        pairs = bases[:-1] << 8 | bases[1:]
        yield Tokeniser.CODONS, np.concatenate([pairs[frame::3] for frame in range(3)])


def array_readings(values: NDArray[Any]) -> Iterator[tuple[Tokeniser, Symbols]]:
    """The exact values of a flat array and, if they are quantities, their shape."""
    yield Tokeniser.LETTERS, exact_symbols(values)
    if values.dtype.kind in "iuf" and values.size > 1:
        with np.errstate(all="ignore"):
            numbers = np.nan_to_num(values.astype(np.float64))
            steps = np.nan_to_num(np.diff(numbers))
        # Neighbouring steps share a value, which would make even noise look patterned.
        steps = np.concatenate([steps[::2], steps[1::2]])
        yield Tokeniser.STEPS, _rough_sizes(steps)
        edges = np.quantile(numbers, np.arange(1, _BANDS) / _BANDS, method="lower")
        yield Tokeniser.BANDS, np.searchsorted(edges, numbers).astype(np.uint32)
        yield Tokeniser.OFFSETS, _rough_sizes(numbers / 2 - edges[_BANDS // 2 - 1] / 2)


def _rough_sizes(numbers: NDArray[np.float64]) -> Symbols:
    return np.asarray(3 * np.frexp(numbers)[1] + np.sign(numbers), np.int32).view(np.uint32)


def exact_symbols(values: NDArray[Any]) -> Symbols:
    """A symbol for each value of a flat array. Equal numbers agree, whatever their types."""
    if values.dtype.kind in "SU":
        rows = values.view(np.uint8 if values.dtype.kind == "S" else np.uint32)
        words = np.zeros(values.size, np.uint64)
        for column in rows.reshape(values.size, -1).T[::-1]:  # From the end: padding adds nothing.
            words = (words + column) * _SPREAD
    elif values.dtype.kind == "c":
        words = exact_symbols(values.real) * _SPREAD + exact_symbols(values.imag)
    elif values.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            numbers = values.astype(np.float64)
            whole = numbers.astype(np.int64)
            words = np.where(whole == numbers, whole, numbers.view(np.int64)).view(np.uint64)
    else:
        words = values.astype(np.int64).view(np.uint64)
    # Small whole numbers stand for themselves, as characters do.
    return np.asarray(words ^ ((words >> 32) * _SPREAD >> 32)).astype(np.uint32)
