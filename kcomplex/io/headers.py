"""Where the samples lie in WAV, PBM, PGM, PPM, BMP and .npy files.

A header is only a hint: it is coded as it stands, so a wrong or odd one costs bits and no more.
"""

import math
import re
import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BITS = "bits"  # The type of pixels that are packed eight to a byte.
TYPES = ("u1", "i1", "i2", "u2", "i3", "i4", "u4", "i8", "u8", "f2", "f4", "f8", BITS)

_HEAD_BYTES = 1 << 16  # A header is looked for this far.
_SPACE = rb"(?:\s|#[^\n\r]*[\n\r])+"
_NETPBM = re.compile(rb"P(?:4|([56]))%b(\d{1,9})%b(\d{1,9})(?(1)%b(\d{1,5}))\s" % ((_SPACE,) * 3))
_NPY = re.compile(
    rb"'descr': '([<>|])(\w)(\d+)[^']*', 'fortran_order': (\w+), 'shape': \(([\d, ]*)\)"
)
PCM, IEEE, A_LAW, MU_LAW, _EXTENSIBLE = 1, 3, 6, 7, 0xFFFE
_UNSET_SIZE = 0x7FFF0000  # Writers to a pipe state no size, or one from here up.


class SampleLayout(NamedTuple):
    """An array inside some bytes."""

    name: str = ""
    start: int = 0
    type: str = "u1"
    big_endian: bool = False
    shape: tuple[int, ...] = ()
    pictorial: bool | None = None  # None if the format does not say.

    @property
    def width(self) -> int:
        """The bytes of one value."""
        return 1 if self.type == BITS else int(self.type[1])

    @property
    def stop(self) -> int:
        """Where the array ends."""
        return self.start + self.width * math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of `values`."""
        return np.dtype({"i3": "i4", BITS: "u1"}.get(self.type, self.type))

    def values(self, raw: NDArray[np.uint8]) -> NDArray[Any]:
        """The array."""
        octets = raw[self.start : self.stop].reshape(-1, self.width)
        octets = octets[:, ::-1] if self.big_endian else octets
        if self.type == "i3":
            widened = np.zeros((len(octets), 4), np.uint8)
            widened[:, 1:] = octets
            return np.asarray(widened.view(np.int32) >> 8).reshape(self.shape)
        return np.require(octets, requirements="C").view(self.dtype).reshape(self.shape)

    def octets(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """The reverse of `values`."""
        octets = values.reshape(-1, 1).view(np.uint8)[:, : self.width]
        return (octets[:, ::-1] if self.big_endian else octets).reshape(-1)


def headed_layout(raw: NDArray[np.uint8]) -> SampleLayout | None:
    """The array that a file's header announces, cut to the whole rows that are there."""
    parse = _PARSERS.get(raw[:2].tobytes())
    if parse is None:
        return None
    try:
        layout = parse(raw[:_HEAD_BYTES].tobytes())
    except (struct.error, ValueError):
        return None
    if layout is None or layout.type not in TYPES or min(layout.shape, default=0) < 1:
        return None
    rows, *row = layout.shape
    room = (raw.size - layout.start) // layout.width
    if math.prod(row) > room > 0 and layout.pictorial is None:
        return layout._replace(shape=(room,))
    rows = min(rows, room // math.prod(row))
    return layout._replace(shape=(rows, *row)) if rows > 0 else None


def wav_header(head: bytes) -> tuple[int, SampleLayout, bool]:
    """A WAV file's encoding, its samples, and whether it states their number, as a pipe cannot."""
    order = ">" if head.startswith(b"RIFX") else "<"
    at, encoding, channels, width, long_size = 12, 0, 0, 0, 0
    while head[8:12] == b"WAVE":
        name, size = struct.unpack_from(f"{order}4sI", head, at)
        at += 8
        if name == b"ds64":
            (long_size,) = struct.unpack_from("<Q", head, at + 8)
        elif name == b"fmt ":
            encoding, channels, _, _, frame_bytes = struct.unpack_from(f"{order}HHIIH", head, at)
            if encoding == _EXTENSIBLE:
                (encoding,) = struct.unpack_from(f"{order}H", head, at + 24)
            width = frame_bytes // max(channels, 1)
        elif name == b"data" and channels * width:
            size = long_size or (size if size < _UNSET_SIZE else 0)
            letter = "f" if encoding == IEEE else "u" if width == 1 else "i"
            shape = (size or 1 << 40) // (channels * width), channels
            layout = SampleLayout("WAV", at, f"{letter}{width}", order == ">", shape, False)
            return encoding, layout, bool(size)
        at += size + size % 2
    raise ValueError("it is no WAV file")


def _wav(head: bytes) -> SampleLayout | None:
    encoding, layout, _ = wav_header(head)
    return layout if encoding in (PCM, IEEE) else None


def _netpbm(head: bytes) -> SampleLayout | None:
    found = _NETPBM.match(head)
    if found is None:
        return None
    columns, rows = int(found[2]), int(found[3])
    if not found[1]:
        return SampleLayout("PBM", found.end(), BITS, False, (rows, -(-columns // 8)), True)
    name, channels = ("PGM", 1) if found[1] == b"5" else ("PPM", 3)
    wide = int(found[4]) > 255
    return SampleLayout(
        name, found.end(), "u2" if wide else "u1", wide, (rows, columns, channels), True
    )


def _bmp(head: bytes) -> SampleLayout | None:
    start, _, columns, rows, planes, depth, packing = struct.unpack_from("<IIiiHHI", head, 10)
    if planes != 1 or depth not in (8, 24, 32) or packing not in (0, 3):
        return None
    row_bytes = -(-columns * depth // 32) * 4
    channels = 1 if row_bytes % (depth // 8) else depth // 8  # Padding may break the pixels' step.
    return SampleLayout(
        "BMP", start, "u1", False, (abs(rows), row_bytes // channels, channels), True
    )


def _npy(head: bytes) -> SampleLayout | None:
    form = "<H" if head[6:7] == b"\1" else "<I"
    start = 8 + struct.calcsize(form) + struct.unpack_from(form, head, 8)[0]
    found = _NPY.search(head[:start]) if head.startswith(b"\x93NUMPY") else None
    if found is None:
        return None
    letter, width = found[2].decode(), int(found[3])
    shape = tuple(int(side) for side in re.findall(rb"\d+", found[5]))
    shape = shape[::-1] if found[4] == b"True" else shape
    if letter == "c":
        letter, width, shape = "f", width // 2, (*shape, 2)
    letter = {"M": "i", "m": "i"}.get(letter, letter)
    return SampleLayout(".npy", start, f"{letter}{width}", found[1] == b">", shape[:32])


_PARSERS = {b"RI": _wav, b"RF": _wav, b"BM": _bmp, b"\x93N": _npy}
_PARSERS |= dict.fromkeys([b"P4", b"P5", b"P6"], _netpbm)
