"""What a JPEG's tables and headers say (ITU T.81, annex B), for Huffman's codes and 8 bits."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.limits import check

END, SCAN = 0xD9, 0xDA
_FRAMES, _PROGRESSIVE = (0xC0, 0xC1, 0xC2), 0xC2
_HUFFMAN, _QUANTISERS, _RESTARTS = 0xC4, 0xDB, 0xDD
MOST_SEGMENTS = 256
MAX_CODE_BITS = 16
# The place in a block, by row and column, of each coefficient in the order of sending.
ZIGZAG = np.array(
    sorted(range(64), key=lambda at: (at // 8 + at % 8, at // 8 if (at // 8 + at) % 2 else at % 8))
)


class JpegComponent(NamedTuple):
    """One colour's blocks, which lie from `first` on among all."""

    name: int
    across: int  # Blocks in a minimum coded unit.
    down: int
    quantiser: int
    first: int
    rows: int  # With those that only fill up the last units.
    columns: int
    own_rows: int
    own_columns: int


class JpegScan(NamedTuple):
    """A pass over some components and some of their coefficients' bits."""

    stop: int  # Where its header ends among the segments.
    components: list[JpegComponent]
    tables: list[bytes]  # For each component, that of DC and that of AC.
    band: tuple[int, int, int, int, int]  # First, last, bits known before, shift, longest run.
    restart_units: int

    def units(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The blocks of each minimum coded unit, and the component of each block in a unit."""
        grids = [
            each.first + np.arange(each.rows * each.columns).reshape(each.rows, -1)
            for each in self.components
        ]
        if len(grids) == 1:
            only = self.components[0]
            grids = [grids[0][: only.own_rows, : only.own_columns].reshape(-1, 1)]
        else:
            grids = [
                grid.reshape(-1, each.down, each.columns // each.across, each.across)
                .swapaxes(1, 2)
                .reshape(-1, each.down * each.across)
                for grid, each in zip(grids, self.components, strict=True)
            ]
        return np.hstack(grids), np.repeat(range(len(grids)), [grid.shape[1] for grid in grids])


class JpegLayout(NamedTuple):
    """All that the segments say."""

    components: list[JpegComponent]
    quantisers: NDArray[np.float64]  # By table and place.
    scans: list[JpegScan]

    @property
    def blocks(self) -> int:
        """How many there are."""
        return sum(each.rows * each.columns for each in self.components)


def read_layout(segments: bytes) -> JpegLayout:
    """Parse segments that follow each other without the scans' data, up to the end mark."""
    layout = JpegLayout([], np.ones((16, 64)), [])
    tables, restart_units, longest_run = dict[int, bytes](), 0, 1
    for marker, body, stop in _split(segments):
        if marker in _FRAMES:
            check(not layout.components)
            layout.components.extend(_components(body))
            longest_run = 0x7FFF if marker == _PROGRESSIVE else 1
        elif marker == _RESTARTS:
            restart_units = int.from_bytes(body[:2])
        elif marker == SCAN:
            layout.scans.append(_scan(body, stop, layout, tables, restart_units, longest_run))
        while marker == _HUFFMAN and body:
            size = 1 + MAX_CODE_BITS + sum(body[1 : 1 + MAX_CODE_BITS])
            check(size <= len(body))
            tables[body[0]], body = body[1:size], body[size:]
        while marker == _QUANTISERS and body:
            size = 129 if body[0] >> 4 else 65
            check(size <= len(body))
            steps = np.frombuffer(body[1:size], ">u2" if body[0] >> 4 else "u1")
            layout.quantisers[body[0] & 15, ZIGZAG], body = np.maximum(steps, 1), body[size:]
    check(layout.scans)
    return layout


def _split(segments: bytes) -> Iterator[tuple[int, bytes, int]]:
    at = 0
    for _ in range(MOST_SEGMENTS):
        check(at + 1 < len(segments))
        if (marker := segments[at + 1]) == END:
            return
        start, at = at + 4, at + 2 + int.from_bytes(segments[at + 2 : at + 4])
        yield marker, segments[start:at], at
    check(False)


def _components(body: bytes) -> Iterator[JpegComponent]:
    check(len(body) in (9, 12, 15, 18) and body[0] == 8)
    height, width = int.from_bytes(body[1:3]), int.from_bytes(body[3:5])
    factors = [divmod(each, 16) for each in body[7::3]]
    check(height and width and all(1 <= each <= 4 for pair in factors for each in pair))
    most_across, most_down = (max(each) for each in zip(*factors, strict=True))
    first = 0
    for name, (across, down), quantiser in zip(body[6::3], factors, body[8::3], strict=True):
        rows, columns = height / 8 / most_down, width / 8 / most_across
        filled = down * math.ceil(rows), across * math.ceil(columns)
        own = -(-height * down // (8 * most_down)), -(-width * across // (8 * most_across))
        yield JpegComponent(name, across, down, quantiser & 15, first, *filled, *own)
        first += math.prod(filled)


def _scan(
    body: bytes,
    stop: int,
    layout: JpegLayout,
    tables: dict[int, bytes],
    restart_units: int,
    longest_run: int,
) -> JpegScan:
    named = {each.name: each for each in layout.components}
    check(len(body) in (6, 8, 10, 12) and all(name in named for name in body[1:-3:2]))
    first, last, bits = body[-3:] if longest_run > 1 else (0, 63, 0)
    check(first <= last <= 63 and bits & 15 <= 13)
    keys = [key for each in body[2:-3:2] for key in (each >> 4, 16 | each & 15)]
    return JpegScan(
        stop,
        [named[name] for name in body[1:-3:2]],
        [tables.get(key, bytes(MAX_CODE_BITS)) for key in keys],
        (first, last, bits >> 4, bits & 15, longest_run),
        restart_units,
    )
