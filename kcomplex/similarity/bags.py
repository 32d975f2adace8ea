"""Items as bags of phrases, for classifying. Many short items go through each step together.

`dictionary` shares the tokenisers and the rolling hash, but counts otherwise: it samples one item's
phrases to fit a bounded table, whereas exact counts let a class's examples be added and taken out.
Bags hold three times as many entries for 300 KB of text, which every pair would have to compare.
Stored classifiers hold these entries, so a change to the hash or the kinds needs a new format.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data
from kcomplex.numerics.hashing import extended, leaving_factor, phrase_name, rolled
from kcomplex.runtime.jit import lean_kernel
from kcomplex.similarity.readings import (
    Symbols,
    Tokeniser,
    array_readings,
    as_bases,
    as_text,
    dna_readings,
    exact_symbols,
    letters,
)

Content = TypeVar("Content", str, NDArray[Any])

# An entry is one integer: from the top, the phrase's name, its kind, its owner (an item of the
# batch, or a class) and its weight.
WEIGHT_BITS, OWNER_BITS, KIND_BITS = 7, 14, 5
KIND_SHIFT = WEIGHT_BITS + OWNER_BITS
WEIGHT_UNIT = 4  # The weight of a phrase that occurs once.
MAX_OWNERS = 1 << OWNER_BITS

MOST_SYMBOLS = 1 << 21  # Of a longer item, evenly spaced excerpts are read.
_EXCERPTS = 64
_STEM_LETTERS = 4
_MOST_PLACES = 1 << 10  # A longer array is a series, not a record whose columns have meanings.
_KEPT_MANTISSA_BITS = np.array([-11, -1, 0, 1, 2, 3, 5, 8, 12, 16, 20, 24, 28, 32, 36])


class PhraseKind(NamedTuple):
    """One kind of phrase. The two groups' evidence is calibrated apart."""

    tokeniser: Tokeniser
    length: int
    weight: float = 1
    group: int = 0


# A word stands for several phrases of letters, and so weighs more.
KINDS = (
    *(PhraseKind(Tokeniser.LETTERS, length) for length in (1, 2, 3, 4, 6, 8)),
    PhraseKind(Tokeniser.WORDS, 1, 6, group=1),
    PhraseKind(Tokeniser.WORDS, 2, 3, group=1),
    PhraseKind(Tokeniser.STEMS, 1, 4, group=1),
    PhraseKind(Tokeniser.CASED_WORDS, 1, 3, group=1),
    *(PhraseKind(Tokeniser.BASES, length) for length in (2, 4, 6)),
    *(PhraseKind(Tokeniser.BASES, length, group=1) for length in (8, 12, 16, 24)),
    *(PhraseKind(Tokeniser.STEPS, length) for length in (1, 2, 4)),
    *(PhraseKind(Tokeniser.BANDS, length) for length in (2, 4, 8)),
    *(PhraseKind(Tokeniser.OFFSETS, length) for length in (1, 2)),
    PhraseKind(Tokeniser.PLACES, 1, group=1),
)


def bag_entries(items: Sequence[object]) -> NDArray[np.int64]:
    """The distinct phrases of each of up to MAX_OWNERS items, sorted."""
    found: dict[Tokeniser, list[tuple[int, Symbols]]] = collections.defaultdict(list)
    for owner, item in enumerate(items):
        for tokeniser, symbols in _readings(item):
            found[tokeniser].append((owner, symbols))
    parts = [np.zeros(0, np.int64)]
    for tokeniser, readings in found.items():
        symbols = np.concatenate([each for _, each in readings])
        owners = np.array([owner for owner, _ in readings])
        ends = np.cumsum([each.size for _, each in readings])
        for number, kind in enumerate(KINDS):
            if kind.tokeniser is tokeniser:
                room = np.empty(symbols.size, np.int64)
                parts.append(room[: _phrases(symbols, ends, owners, kind.length, number, room)])
    entries = np.concatenate(parts)
    entries.sort()
    return entries[: _weigh_repeats(entries)]


def run_starts(keys: NDArray[np.int64]) -> NDArray[np.intp]:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[keys.size > 0], keys[1:] != keys[:-1]]))


def _readings(item: object) -> Iterator[tuple[Tokeniser, Symbols]]:
    content = as_text(item)
    if isinstance(content, Data):
        values = content.values.reshape(-1)
        if values.size:
            yield from array_readings(np.concatenate(_excerpts(values)))
        if values.size <= _MOST_PLACES and values.dtype.kind in "biuf":
            yield Tokeniser.PLACES, _places(values)
        return
    text = "".join(_excerpts(content))
    if bases := as_bases(text):
        yield from (
            (Tokeniser.BASES, each)
            for tokeniser, each in dna_readings(bases)
            if tokeniser is Tokeniser.LETTERS
        )
    elif text:
        folded = letters(f" {text.lower()} ")
        yield Tokeniser.LETTERS, folded
        yield Tokeniser.WORDS, _words(folded, folded.size)
        yield Tokeniser.STEMS, _words(folded, _STEM_LETTERS)
        yield Tokeniser.CASED_WORDS, _words(letters(text + " "), len(text))


def _excerpts(content: Content) -> list[Content]:
    if len(content) <= MOST_SYMBOLS:
        return [content]
    starts = (len(content) * part // _EXCERPTS for part in range(_EXCERPTS))
    return [content[start : start + MOST_SYMBOLS // _EXCERPTS] for start in starts]


def _places(values: NDArray[Any]) -> Symbols:
    """Each value with its position, rounded down to more and more binary digits."""
    with np.errstate(invalid="ignore"):
        words = (values.astype(np.float64) + 0.0).view(np.int64)
    rounded = exact_symbols((words >> (52 - _KEPT_MANTISSA_BITS[:, None])).reshape(-1))
    return exact_symbols(np.arange(rounded.size) << 32 | rounded)


def _words(symbols: Symbols, most_letters: int) -> Symbols:
    room = np.empty(symbols.size // 2, np.uint32)
    return room[: _name_words(symbols, most_letters, room)]


@lean_kernel
def _name_words(symbols: Symbols, most_letters: int, words: Symbols) -> int:
    """Name each word by its first letters. The last symbol must be a space."""
    count = length = state = 0
    for symbol in symbols:
        # ASCII's letters and digits, and all else but Latin-1's signs and general punctuation.
        in_ascii = 97 <= symbol | 32 <= 122 or 48 <= symbol <= 57
        if in_ascii or (symbol >= 0xC0 and not 0x2000 <= symbol < 0x3040):
            state = extended(state, symbol) if length < most_letters else state
            length += 1
        elif length:
            words[count] = phrase_name(state, 0) >> 31
            count, length, state = count + 1, 0, 0
    return count


@lean_kernel
def _phrases(
    symbols: Symbols,
    ends: NDArray[np.int64],
    owners: NDArray[np.int64],
    length: int,
    kind: int,
    entries: NDArray[np.int64],
) -> int:
    leaving, count, first = leaving_factor(length), 0, 0
    for reading in range(ends.size):
        state, tail = 0, kind << KIND_SHIFT | owners[reading] << WEIGHT_BITS
        own = symbols[first : ends[reading]]
        for end in range(own.size):
            state = rolled(state, own, end, length, leaving)
            if end + 1 >= length:
                entries[count] = phrase_name(state, 0) & -(1 << KIND_SHIFT + KIND_BITS) | tail
                count += 1
        first = ends[reading]
    return count


@lean_kernel
def _weigh_repeats(entries: NDArray[np.int64]) -> int:
    """Turn each run of equal entries into one. Repeats within an item say little that is new."""
    count = start = 0
    for end in range(1, entries.size + 1):
        if end == entries.size or entries[end] != entries[start]:
            times = end - start
            weight = WEIGHT_UNIT if times == 1 else int(WEIGHT_UNIT * np.log2(1 + times) + 0.5)
            entries[count] = entries[start] | weight
            count, start = count + 1, end
    return count
