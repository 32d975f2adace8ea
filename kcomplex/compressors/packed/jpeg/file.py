"""A JPEG file: its metadata and tables are content, and its scans follow from its coefficients."""

import re

import numpy as np

from kcomplex.coding.coder import Coder
from kcomplex.compressors.packed.jpeg.coefficients import SLOTS, code_coefficients
from kcomplex.compressors.packed.jpeg.scans import read_scan, write_scan
from kcomplex.compressors.packed.jpeg.segments import END, MOST_SEGMENTS, SCAN, read_layout
from kcomplex.compressors.packed.limits import UnpackError, check
from kcomplex.compressors.packed.recipe import Recipe, as_bytes

_METADATA = re.compile(rb"\xff[\xe0-\xef\xfe](?!\x00[\x00\x01])..", re.DOTALL)
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7]")
_LABEL_BYTES = 64
_MOST_BLOCKS = 1 << 21  # Each takes 390 bytes while it is coded.
_BLOCK_BYTES, _SCAN_BYTES = 32, 2  # What a block counts for, and each scan of it.


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a file."""
    recipe.put(b"\xff\xd8")
    while recipe.flag("JPEG metadata", _METADATA.match(recipe.ahead(4))):
        recipe.field("JPEG marker", 2)
        body, size = recipe.ahead(recipe.peek(2, 0, "big") - 2, 2), recipe.reserve(2)
        long = recipe.flag("JPEG long metadata", len(body) > _LABEL_BYTES)
        recipe.put(body := recipe.content(body) if long else recipe.label("JPEG segment", body))
        recipe.settle("JPEG size", size, as_bytes(len(body) + 2, 2, "big"))
    segments, scans = _separate(recipe.raw, recipe.at) if recipe.unpacking else (b"", [])
    layout = read_layout(segments := recipe.label("JPEG tables", segments))
    check(layout.blocks <= _MOST_BLOCKS)
    check(layout.blocks <= 32 * sum(map(len, scans)) or not recipe.unpacking)
    recipe.allowance.spend(layout.blocks * (_BLOCK_BYTES + _SCAN_BYTES * len(layout.scans)))
    values = np.zeros((layout.blocks + 1, SLOTS), np.int16)
    for scan, data in zip(layout.scans, scans, strict=False):
        read_scan(scan, data, values)

    def written(fill_bit: int) -> list[bytes]:
        return [write_scan(scan, values, fill_bit) for scan in layout.scans]

    if recipe.unpacking:
        fill_bit = next((bit for bit in (1, 0) if written(bit) == scans), None)
        check(fill_bit is not None)
        recipe.flag("JPEG fill", fill_bit)
        code_coefficients(coder := Coder(), layout, values)
        recipe.content(coder.finish().content, hint="opaque")
    else:
        fill_bit = recipe.flag("JPEG fill")
        code_coefficients(Coder(recipe.content(b"")), layout, values)
        scans = written(fill_bit)
    starts = [0, *(scan.stop for scan in layout.scans)]
    headers = (
        segments[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)
    )
    recipe.put(b"".join(header + data for header, data in zip(headers, [*scans, b""], strict=True)))


def _separate(raw: bytes, at: int) -> tuple[bytes, list[bytes]]:
    """The segments up to the end mark, joined, and the data of each scan."""
    segments, scans = list[bytes](), list[bytes]()
    for _ in range(MOST_SEGMENTS):
        check(raw[at : at + 1] == b"\xff" and at + 1 < len(raw))
        if (marker := raw[at + 1]) == END:
            return b"".join([*segments, raw[at : at + 2]]), scans
        segments.append(raw[at : (at := at + 2 + int.from_bytes(raw[at + 2 : at + 4]))])
        if marker == SCAN:
            found = _MARKER.search(raw, at)
            scans.append(raw[at : (at := found.start() if found else len(raw))])
    raise UnpackError("a JPEG has too many segments")
