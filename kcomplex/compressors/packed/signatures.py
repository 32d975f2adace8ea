"""Where streams may begin. All input is scanned, so this is quick and imports no format."""

import re
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.listing import MARK
from kcomplex.runtime.jit import inlined, lean_kernel, unsigned


class Signature(NamedTuple):
    """How a format shows among other bytes."""

    format: str
    opening: bytes  # Three bytes, of which the last is compared under `mask`.
    pattern: (
        bytes  # What must match there. A group marks the stream's start, or else `offset` does.
    )
    mask: int = 0xFF
    offset: int = 0


_SIGNATURES = [
    Signature("gzip", b"\x1f\x8b\x08", rb"...[\0-\x1f].{14}"),
    Signature("zip", b"PK\3", rb"...\x04.\0.{24}"),
    Signature("PNG", b"\x89PN", rb"...G\r\n\x1a\n"),
    Signature("JPEG", b"\xff\xd8\xff", rb"...[\xdb\xe0-\xe2\xed\xee\xfe][\0-\xfe]"),
    Signature("tar", b"ar\0", rb"(?<=ust)...00", offset=-260),
    Signature("tar", b"r  ", rb"(?<=usta)...\0", offset=-261),
    Signature("PDF", b"am\x08", rb"(?<=stre)am\r?\n()[\x08\x18(8HXhx]", mask=0xF8),
    Signature("bzip2", b"BZh", rb"...[1-9]1AY&SY"),
    Signature("xz", b"\xfd7z", rb"...XZ\0\0"),
    Signature("zstd", b"\x28\xb5\x2f", rb"...\xfd"),
    # With the usual levels, and a first block that has its own Huffman code.
    Signature("zlib", b"\x78\x9c\4", b"", mask=6),
    Signature("zlib", b"\x78\xda\4", b"", mask=6),
]
_PATTERNS = [re.compile(each.pattern, re.DOTALL) for each in _SIGNATURES]
_OPENINGS = np.array([[*each.opening, each.mask] for each in _SIGNATURES], np.uint8)
_BASE64, _HEX = len(_SIGNATURES), len(_SIGNATURES) + 1
# Without a byte-order mark, UTF-16 must look like words.
_UTF16 = re.compile(rb"\xff\xfe[^\0]|\xfe\xff|\0?(?=(?:.\0){0,60} \0[a-z]\0)(?:[\t\n\r -~]\0){64}")
_LEAST_BYTES = 20
_TRIAL_BYTES = 512

_CHUNK, _WINDOW = 2048, 128
_MOST_BREAKS = 8  # In a window of base64 or hex.
# Each kind of character is counted in its own byte of one integer.
_DIGIT, _SMALL_HEX, _CAPITAL_HEX, _SMALL, _CAPITAL, _SIGN, _BREAK = range(0, 56, 8)
_TALLIES = np.full(256, _MOST_BREAKS + 1 << _BREAK)
for _kind, _members in (
    (_SMALL, bytes(range(ord("g"), ord("z") + 1))),
    (_CAPITAL, bytes(range(ord("G"), ord("Z") + 1))),
    (_SMALL_HEX, b"abcdef"),
    (_CAPITAL_HEX, b"ABCDEF"),
    (_DIGIT, b"0123456789"),
    (_SIGN, b"+/-_"),
    (_BREAK, b"\r\n \\"),
):
    _TALLIES[list(_members)] = 1 << _kind


class Sighting(NamedTuple):
    """A place that is worth a format's attention."""

    format: str | None  # None if a closer look found nothing.
    start: int  # For base64 and hex, some place inside the run.
    resume: int  # Where to scan on, if the format finds nothing.


def next_sighting(raw: NDArray[np.uint8], at: int) -> Sighting | None:
    """The first from `at` on."""
    view = raw.data
    if at == 0 and (name := _opening_format(view)):
        return Sighting(name, 0, 1)
    place, index = _scan(raw, at)
    if index < 0:
        return None
    if index >= _BASE64:
        return Sighting("base64" if index == _BASE64 else "hex", place, place + _WINDOW // 2)
    signature, found = _SIGNATURES[index], _PATTERNS[index].match(view, place)
    if not found or (signature.format == "zlib" and not _inflates(view[place:])):
        return Sighting(None, place, place + 1)
    start = found.end(1) if found.lastindex else place + signature.offset
    return Sighting(signature.format, start, place + 1)


def may_be_packed(raw: NDArray[np.uint8]) -> bool:
    """Whether there is any sighting."""
    at = 0
    for _ in range(64 + raw.size // 4096 if raw.size >= _LEAST_BYTES else 0):
        if (sighting := next_sighting(raw, at)) is None or sighting.format:
            return sighting is not None
        at = sighting.resume
    return False


def _opening_format(view: memoryview) -> str | None:
    """The formats that are known only at the very start."""
    if view[: len(MARK)] == MARK:
        return "folder"
    if len(view) > 8 and view[0] & 0x8F == 8 and int.from_bytes(view[:2]) % 31 == 0:
        return "zlib" if _inflates(view) else None
    return "UTF-16" if _UTF16.match(view) else None


def _inflates(view: memoryview) -> bool:
    try:
        return bool(zlib.decompressobj().decompress(view[:_TRIAL_BYTES], _TRIAL_BYTES))
    except zlib.error:
        return False


@inlined
def _opens(raw: NDArray[np.uint8], at: int, index: int) -> bool:
    return bool(
        (raw[unsigned(at)] == _OPENINGS[index, 0])
        & (raw[unsigned(at + 1)] == _OPENINGS[index, 1])
        & (np.uint8(raw[unsigned(at + 2)] & _OPENINGS[index, 3]) == _OPENINGS[index, 2])
    )


@inlined
def _spelling(raw: NDArray[np.uint8], start: int) -> int:
    """_BASE64 or _HEX if a window looks so, or else -1."""
    tally = 0
    for at in range(start, start + _WINDOW):
        tally += _TALLIES[raw[unsigned(at)]]
        if tally >> _BREAK > _MOST_BREAKS:
            return -1
    digits, breaks = tally >> _DIGIT & 255, tally >> _BREAK
    small, capital = tally >> _SMALL & 255, tally >> _CAPITAL & 255
    if capital == tally >> _SIGN & 255 == 0 and small <= breaks + 1:  # JSON's breaks have letters.
        return _HEX if 8 <= digits <= _WINDOW - 4 - breaks - small else -1
    return _BASE64 if digits and min(small, capital) >= 8 else -1


@inlined
def _first_opening(raw: NDArray[np.uint8], start: int, stop: int, index: int) -> int:
    seen = False
    for at in range(start, stop):  # With no branch, this runs on whole vectors.
        seen |= _opens(raw, at, index)
    for at in range(start, stop if seen else start):
        if _opens(raw, at, index):
            return at
    return stop


@lean_kernel
def _scan(raw: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The next place where a signature opens or a window is spelt, and which it is; or -1."""
    for start in range(at, raw.size - 2, _CHUNK):
        stop, which = min(start + _CHUNK, raw.size - 2), -1
        for index in range(len(_OPENINGS)):
            place = _first_opening(raw, start, stop, index)
            stop, which = place, index if place < stop else which
        for window in range(start, min(stop, raw.size - _WINDOW + 1), _WINDOW):
            spelling = _spelling(raw, window)
            if spelling >= 0:
                return window + _WINDOW // 2, spelling
        if which >= 0:
            return stop, which
    return raw.size, -1
