"""Machine code's calls, rewritten from relative to absolute, so that those of one function repeat.

Each rewriting is one-to-one on any bytes, since it keeps the bits by which a call is recognised.
"""

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import lean_kernel, signed

PROCESSORS = ("none", "x86", "arm64")
_X86_CALL, _ARM64_CALL = 0xE8, 0b100101
_LEAST_GAIN = 16  # In distinct operands, each of which costs about two bytes.


def likely_processor(raw: NDArray[np.uint8]) -> str:
    """The one whose calls have the fewest distinct operands once rewritten, beside those before."""

    def gain(processor: str) -> float:
        if processor == "none":
            return _LEAST_GAIN
        places = _operands(raw, processor)
        before, after = _words(raw)[places], _words(relocated(raw, processor, 1))[places]
        return 0.9 * np.unique(before).size - np.unique(after).size

    return max(PROCESSORS, key=gain) if raw.size > 4 else "none"


def relocated(raw: NDArray[np.uint8], processor: str, sign: int) -> NDArray[np.uint8]:
    """Add each call's place to its operand or, with a `sign` of -1, take it away again."""
    if processor == "none" or raw.size <= 4:
        return raw
    raw, places = raw.copy(), _operands(raw, processor)
    words = _words(raw)
    if processor == "x86":  # In 25 bits, whose sign then fills the top byte.
        moved = (words[places] + sign * places + (1 << 24)) % (1 << 25) - (1 << 24)
    else:
        moved = (words[places] + sign * (places // 4)) % (1 << 26) | _ARM64_CALL << 26
    words[places] = moved.astype(np.uint32)
    return raw


def _words(raw: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """A view of the four bytes from each place."""
    return np.ndarray(raw.size - 3, "<u4", np.ascontiguousarray(raw), strides=(1,))


def _operands(raw: NDArray[np.uint8], processor: str) -> NDArray[np.int64]:
    if processor == "arm64":
        return 4 * np.flatnonzero(raw[3::4] >> 2 == _ARM64_CALL)
    places = np.flatnonzero(raw[:-4] == _X86_CALL) + 1
    places = places[: _drop_overlaps(places)]
    top = raw[places + 3]
    return np.compress((top == 0) | (top == 255), places)


@lean_kernel
def _drop_overlaps(places: NDArray[np.int64]) -> int:
    """Move to the front those whose opcode lies in no earlier operand; return how many they are."""
    kept = 0
    for index in range(places.size):
        if kept == 0 or places[index] > places[kept - 1] + 4:
            places[kept] = places[index]
            kept += 1
    return signed(kept)
