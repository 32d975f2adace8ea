"""Bytes that are spelt in an alphabet, in one line or in several of one width."""

import re

from kcomplex.compressors.packed.limits import check
from kcomplex.compressors.packed.recipe import Recipe

_BREAKS = (b"\n", b"\r\n", b"\\n", b"\\r\\n", b"\n ", b"\r\n ")  # Also in JSON, and folded.
_BREAK = b"|".join(re.escape(each) for each in reversed(_BREAKS))
_LEAST_WIDTH = 32
_LEAST_LETTERS = 256  # Fewer do not pay for their recipe.
_NEAR_BYTES = 512  # A run is mostly noticed so near its start.


def run_start(raw: bytes, first: int, inside: int, letters: bytes) -> int:
    """The start of the lines of `letters`, a character class, around `inside`; from `first` on."""
    pattern, back = re.compile(rb"\\.|([%b]+)" % letters), _NEAR_BYTES
    while True:
        earliest = max(first, inside - back)
        pieces = pattern.finditer(raw, earliest, inside + _NEAR_BYTES)
        start = _first_line(raw, [each.span() for each in pieces if each[1]], inside)
        if earliest == first or start > earliest + _NEAR_BYTES // 4:
            return start
        back *= 4


def _first_line(raw: bytes, runs: list[tuple[int, int]], inside: int) -> int:
    index = next((index for index, (_, stop) in enumerate(runs) if stop > inside), None)
    if index is None:
        return inside
    width = max(stop - start for start, stop in runs[max(0, index - 1) : index + 1])
    while index and runs[index - 1][1] - runs[index - 1][0] == width:
        if raw[runs[index - 1][1] : runs[index][0]] not in _BREAKS:
            break
        index -= 1
    return runs[index][0]


def read_lines(recipe: Recipe, letters: bytes) -> tuple[bytes, int, bytes]:
    """The letters that come next, the width of their lines, and the break between those."""
    first = re.compile(rb"([%b]*+)(%b)?" % (letters, _BREAK)).match(recipe.raw, recipe.at)
    assert first is not None
    spelt, width, ending = first[1], 0, b""
    if first[2] and len(spelt) >= _LEAST_WIDTH:
        width, ending = len(spelt), first[2]
        pattern = rb"(?:[%b]{%d}%b)*+[%b]{0,%d}" % (
            letters,
            width,
            re.escape(ending),
            letters,
            width,
        )
        lines = re.compile(pattern).match(recipe.raw, recipe.at) if width < 1 << 16 else None
        spelt = lines[0].replace(ending, b"") if lines else spelt
    check(len(spelt) >= _LEAST_LETTERS or not recipe.unpacking)
    return spelt, width * (len(spelt) > width), ending


def put_lines(recipe: Recipe, spelt: bytes, width: int, ending: bytes) -> None:
    """Put the letters in lines, without a break after the last."""
    if width := recipe.number("line width", width):
        index = recipe.count("line break", _BREAKS.index(ending) if ending else 0)
        check(index < len(_BREAKS) and width >= _LEAST_WIDTH)
        spelt = _BREAKS[index].join(spelt[at : at + width] for at in range(0, len(spelt), width))
    recipe.put(spelt)
