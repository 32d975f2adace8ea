"""Fixed points of substitutions, such as the Thue-Morse and Fibonacci words."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.families.rules.terms import Generator, TermForm, Terms, padded

MAX_LETTERS = 6
MAX_IMAGE = 9
MAX_SKIPPED = 3
_LENGTH_WEIGHTS = (8, 12, 5, 2, 1, 1, 1, 1, 1)
_MAX_ROUNDS = 128  # A word that needs more grows too slowly to be a substitution's.
_WORD = 128
_SEARCHED = 1 << 13
_COPIES = 8
_BLOCKS = (2, 4, 3)
_QUICK_STEPS, _STEPS = 100, 6000  # Guesses at an image: before the probe passes, and after.


@dataclass(frozen=True)
class Substitution(Generator):
    """The word that starts with letter 0, and stays the same when each letter becomes its image.

    Its first `skipped` letters are dropped, and the others are written as their `outputs`.
    """

    images: tuple[tuple[int, ...], ...] = ()
    outputs: tuple[int, ...] = ()
    skipped: int = 0

    @classmethod
    def solve(cls, terms: Terms) -> Iterator["Substitution"]:
        if not 2 <= terms.radix <= MAX_LETTERS:
            return
        digits = terms.digits(terms.radix, _SEARCHED)
        recurs = _recurs(digits.tobytes())
        steps = iter(range(_STEPS if recurs else _QUICK_STEPS))
        yield from _fixed_points(digits[:_WORD].tobytes(), 1, 0, steps)
        if recurs:
            # Such a word holds its own start many times, so the copies stand in for a damaged one.
            places = _copies(digits)
            for block, skipped in itertools.product((1, *_BLOCKS), range(MAX_SKIPPED + 1)):
                starts = (place - skipped for place in places if place >= skipped)
                for word in dict.fromkeys(digits[start:][:_WORD].tobytes() for start in starts):
                    yield from _fixed_points(word, block, skipped, steps)
        if _WORD // 2 < digits.size < 16 * _WORD:  # Too short to be sure of holding a sound copy.
            yield from _fixed_points(
                digits[: _WORD // 4].tobytes(), 1, 0, iter(range(_QUICK_STEPS))
            )

    def code(self, coder: Coder, frame: TermForm) -> "Substitution":
        letters = coder.natural(len(self.images) - 2) + 2
        require(letters <= MAX_LETTERS, "a substitution has too many letters")
        images = []
        for letter, image in enumerate(self.images or ((),) * letters):
            known = 0 if letter else 1  # The first image starts with its own letter.
            length = 1 + known + coder.choice(len(image) - 1 - known, _LENGTH_WEIGHTS[known:])
            rest = padded(image, length)[known:]
            images.append((0,) * known + tuple(coder.uniform(each, letters) for each in rest))
        outputs = tuple(range(letters))
        if coder.flag(self.outputs != outputs):
            outputs = tuple(coder.uniform(k, MAX_LETTERS) for k in padded(self.outputs, letters))
        skipped = coder.choice(self.skipped, (12, 2, 1, 1))
        return Substitution(tuple(images), outputs, skipped)

    def run(self, frame: TermForm, count: int) -> NDArray[Any]:
        table = np.full((len(self.images), max(map(len, self.images))), MAX_LETTERS, np.uint8)
        for row, image in zip(table, self.images, strict=True):
            row[: len(image)] = image
        fresh = np.array(self.images[0][1:], np.uint8)
        pieces, missing = [np.zeros(1, np.uint8), fresh], count + self.skipped - 1 - fresh.size
        while missing > 0:
            require(len(pieces) < _MAX_ROUNDS, "a substitution grows too slowly")
            fresh = table[fresh[:missing]].reshape(-1)
            pieces.append(fresh := fresh[fresh < MAX_LETTERS])
            missing -= fresh.size
        return np.array(self.outputs, np.uint8)[np.concatenate(pieces)[self.skipped :][:count]]

    @property
    def description(self) -> str:
        plain = len(set(self.outputs)) == len(self.outputs)
        names = "".join(map(str, self.outputs)) if plain else "abcdef"
        rules = ", ".join(
            f"{names[letter]} -> {''.join(names[each] for each in image)}"
            for letter, image in enumerate(self.images)
        )
        coding = "" if plain else f", written as {''.join(map(str, self.outputs))}"
        return f"substitution {rules}{coding}"


def _recurs(word: bytes) -> bool:
    """Whether most stretches occur twice, as they do in a word of so few distinct ones."""
    width = min(40, len(word) // 6)
    stretches = (word[start:][:width] for start in range(0, len(word) - width, len(word) // 8 + 1))
    found = (word.count(each) > 1 for each in stretches if each[1:] != each[:-1])
    return width >= 16 and sum(found) >= 4


def _copies(digits: NDArray[np.uint8]) -> list[int]:
    """Places at which the digits are most like their start."""
    width = min(_WORD, digits.size // 4)
    rows = sliding_window_view(digits, digits.size - width + 1)
    distances = (rows != digits[:width, None]).sum(axis=0, dtype=np.uint8)
    places: dict[bytes, int] = {}
    for place in np.argsort(distances, kind="stable")[: 32 * _COPIES].tolist():
        if distances[place] <= width // 8 + 5 and len(places) < _COPIES:
            places.setdefault(digits[max(place - MAX_SKIPPED, 0) : place + width].tobytes(), place)
    return list(places.values())


def _fixed_points(
    digits: bytes, block: int, skipped: int, steps: Iterator[int]
) -> Iterator[Substitution]:
    """Substitutions for these digits.

    With a `block` above 1, hidden letters are told apart by the blocks that they grow into: in an
    automatic sequence such as Rudin-Shapiro's, the blocks follow the substitution themselves.
    """
    names: dict[bytes, int] = {}
    blocks = (digits[start : start + block] for start in range(0, len(digits) - block + 1, block))
    word = bytes(names.setdefault(each, len(names)) for each in blocks)
    if 2 <= len(names) <= MAX_LETTERS:
        base = 2 + block % 2
        lengths = range(1, min(MAX_IMAGE, len(word) // 3) + 1) if block == 1 else (base,)
        for images in itertools.islice(_parsed(word, (), 0, 0, tuple(lengths), steps), 2):
            if len(images) == len(names):
                outputs = tuple(name[0] for name in names)
                yield Substitution(tuple(map(tuple, images)), outputs, skipped)


def _parsed(
    word: bytes,
    images: tuple[bytes, ...],
    read: int,
    written: int,
    lengths: tuple[int, ...],
    steps: Iterator[int],
) -> Iterator[tuple[bytes, ...]]:
    """Read the word as its own image, guessing each image's length where its letter first comes."""
    while written < len(word) and word[read] < len(images):
        image = images[word[read]]
        if not image.startswith(word[written : written + len(image)]):
            return
        read, written = read + 1, written + len(image)
    if written >= len(word):
        yield images
        return
    for length, _ in zip(lengths, steps, strict=False):
        if read + 1 < written + length <= len(word):
            guess = (*images, word[written : written + length])
            yield from _parsed(word, guess, read + 1, written + length, lengths, steps)
