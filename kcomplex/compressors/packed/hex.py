"""Bytes in hexadecimal, in either case."""

import binascii

from kcomplex.compressors.packed.lines import put_lines, read_lines, run_start
from kcomplex.compressors.packed.recipe import Recipe

_LETTERS = (b"0-9a-f", b"0-9A-F")


def find_start(raw: bytes, first: int, inside: int) -> int:
    """Where the run around `inside` begins."""
    return run_start(raw, first, inside, _LETTERS[_is_upper(raw[inside : inside + 64])])


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a run."""
    upper = recipe.flag("hex in capitals", _is_upper(recipe.ahead(64)))
    spelt, width, ending = read_lines(recipe, _LETTERS[upper])
    spelt = binascii.hexlify(recipe.content(binascii.unhexlify(spelt[: len(spelt) // 2 * 2])))
    put_lines(recipe, spelt.upper() if upper else spelt, width, ending)


def _is_upper(sample: bytes) -> bool:
    return sum(map(sample.count, b"ABCDEF")) > sum(map(sample.count, b"abcdef"))
