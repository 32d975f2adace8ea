"""PNG's filtered rows, which PDF uses too, as pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.packed.limits import check
from kcomplex.compressors.packed.recipe import Recipe
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)
# The filters that a writer tries on a row, in order. It keeps the first with the least sum.
_HABITS = [[_NONE], [0, 1, 2, 3, 4], [0, 2, 1, 4], [0, 2, 1, 3, 4], [1], [2], [3], [4]]
# Adam7's passes: the first row and column, and the steps between them.
_PASSES = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
_PASSES += [(1, 0, 2, 1)]
_CHUNK_BYTES = 1 << 22


class Raster(NamedTuple):
    """How pixels lie in some bytes."""

    rows: int
    columns: int
    channels: int
    depth: int  # Bits a sample.
    interlaced: bool = False
    filtered: bool = True

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of the pixels."""
        return np.dtype("<u2" if self.depth == 16 else "u1")

    def row_bytes(self, columns: int) -> int:
        """The size of a row of so many pixels, with its filter's byte."""
        return -(-columns * self.channels * self.depth // 8) + self.filtered

    def passes(self) -> list[tuple[tuple[slice, slice], int, int]]:
        """Each pass that has pixels: where they lie, and how many rows and columns."""
        found = []
        for top, left, down, across in _PASSES if self.interlaced else [(0, 0, 1, 1)]:
            rows, columns = len(range(top, self.rows, down)), len(range(left, self.columns, across))
            if rows and columns:
                found.append(((slice(top, None, down), slice(left, None, across)), rows, columns))
        return found

    @property
    def size_bytes(self) -> int:
        """Of all the rows."""
        return sum(rows * self.row_bytes(columns) for _, rows, columns in self.passes())


def follow_rows(recipe: Recipe, raster: Raster, value: bytes, name: bytes = b"") -> bytes:
    """Content that should be rows of pixels. If it is not, it is content as it stands."""
    sound = raster.depth in (1, 2, 4, 8, 16) and 1 <= raster.channels <= 4
    sound = sound and 0 < min(raster[:2]) <= max(raster[:2]) < 1 << 31
    work_bytes = raster.rows * raster.columns * raster.channels * raster.dtype.itemsize
    fits = sound and len(value) == raster.size_bytes and work_bytes <= recipe.allowance.room_bytes
    lines = _split(raster, value) if fits else []
    if not recipe.flag(
        "pixels", lines and all(each[:, 0].max() <= _PAETH or not raster.filtered for each in lines)
    ):
        return recipe.content(value, name)
    check(sound)
    recipe.allowance.spend(work_bytes)
    pixels = np.zeros(raster[:3], raster.dtype)
    plain = [_unfiltered(raster, each) for each in lines]
    for (places, _, columns), rows in zip(raster.passes(), plain, strict=False):
        pixels[places] = _samples(raster, rows, columns)
    pixels = _follow_channels(recipe, pixels, name)
    pieces = []
    for index, (places, _, _) in enumerate(raster.passes()):
        rows = _rows(raster, pixels[places])
        if raster.depth < 8:  # The bits that fill a row's last byte may be anything.
            fill = (rows[:, -1] ^ plain[index][:, -1]).tobytes().rstrip(b"\0") if plain else b""
            fill = recipe.label("row fill", fill)[: len(rows)]
            rows[: len(fill), -1] ^= np.frombuffer(fill, np.uint8)
        filters = lines[index][:, 0] if lines else np.zeros(len(rows), np.uint8)
        pieces.append(_filtered(recipe, raster, rows, filters) if raster.filtered else rows)
    return b"".join(piece.tobytes() for piece in pieces)


def _split(raster: Raster, value: bytes) -> list[NDArray[np.uint8]]:
    lines, start = [], 0
    for _, rows, columns in raster.passes():
        size = rows * raster.row_bytes(columns)
        lines.append(np.frombuffer(value, np.uint8, size, start).reshape(rows, -1))
        start += size
    return lines


def _samples(raster: Raster, rows: NDArray[np.uint8], columns: int) -> NDArray[Any]:
    values: NDArray[Any] = rows.view(">u2") if raster.depth == 16 else rows
    if raster.depth < 8:
        shifts = np.arange(8 - raster.depth, -1, -raster.depth, dtype=np.uint8)
        values = (rows[..., None] >> shifts & (1 << raster.depth) - 1).reshape(len(rows), -1)
    return values[:, : columns * raster.channels].reshape(len(rows), columns, -1)


def _rows(raster: Raster, pixels: NDArray[Any]) -> NDArray[np.uint8]:
    values = pixels.reshape(len(pixels), -1)
    if raster.depth >= 8:
        return np.array(values, values.dtype.newbyteorder(">"), order="C").view(np.uint8)
    shifts = np.arange(raster.depth - 1, -1, -1, dtype=np.uint8)
    return np.packbits((values[..., None] >> shifts & 1).reshape(len(pixels), -1), axis=1)


def _follow_channels(recipe: Recipe, pixels: NDArray[Any], name: bytes) -> NDArray[Any]:
    """The pixels are content without a constant alpha, and as one channel if they are grey."""
    channels = pixels.shape[2]
    sources, alpha = list(range(channels)), pixels[..., -1]
    opaque = channels % 2 == 0 and recipe.flag("constant alpha", (alpha == alpha[0, 0]).all())
    if channels >= 3:
        grey = all(np.array_equal(pixels[..., 0], pixels[..., each]) for each in (1, 2))
        sources[:3] = [0, 0, 0] if recipe.flag("grey", grey) else sources[:3]
    kept = sorted(set(sources[: channels - opaque]))
    shape = pixels.shape[:2] + ((len(kept),) if kept[1:] else ())
    values = recipe.array(pixels[..., kept].reshape(shape), name).reshape(*shape[:2], -1)
    if not recipe.unpacking:
        for channel, source in enumerate(sources[: channels - opaque]):
            pixels[..., channel] = values[..., kept.index(source)]
    if opaque:
        alpha[:] = recipe.number("alpha", int(alpha[0, 0])) % 256**pixels.itemsize
    return pixels


def _step(raster: Raster) -> int:
    return max(1, raster.channels * raster.depth // 8)


def _unfiltered(raster: Raster, lines: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if not raster.filtered:
        return lines
    rows = np.zeros((len(lines) + 1, lines.shape[1] - 1), np.uint8)
    rows[1:] = lines[:, 1:]
    filters = lines[:, 0].astype(np.int64)
    for part in chunks(len(lines), 1 + _CHUNK_BYTES // lines.shape[1]):
        _unfilter(rows[part.start : part.stop + 1], filters[part], _step(raster))
    return rows[1:]


def _filtered(
    recipe: Recipe, raster: Raster, rows: NDArray[np.uint8], filters: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Note each row's filter, by the writer's habit that foretells most, and apply it."""
    rows, step = np.vstack([np.zeros_like(rows[:1]), rows]), _step(raster)
    lines = np.empty((len(filters), 1 + rows.shape[1]), np.uint8)
    sums = np.zeros((_PAETH + 1, len(filters)), np.int64)
    parts = list(chunks(len(lines), 1 + _CHUNK_BYTES // lines.shape[1]))

    def apply(chosen: NDArray[Any], totals: NDArray[np.int64]) -> None:
        for part in parts:
            above = rows[part.start : part.stop + 1]
            _filter(above, chosen[part].astype(np.int64), step, lines[part], totals[part])

    if recipe.flag("filters vary", filters.any()):
        for kind, totals in enumerate(sums):
            apply(np.full(len(filters), kind), totals)
        guesses = [np.array(habit)[sums[habit].argmin(axis=0)] for habit in _HABITS]
        best = int(np.argmax([np.count_nonzero(each == filters) for each in guesses]))
        guess = guesses[recipe.count("filter habit", best) % len(guesses)]
        if recipe.flag("filters corrected", (guess != filters).any()):
            last = _NONE
            for row, (expected, kind) in enumerate(
                zip(guess.tolist(), filters.tolist(), strict=True)
            ):
                change = recipe.count(("filter", expected, last), (kind - expected) % 5)
                guess[row] = last = (expected + change) % 5
        filters = guess
    apply(filters, sums[0])
    return lines


@inlined
def _guess(rows: NDArray[np.uint8], row: int, at: int, step: int, kind: int) -> int:
    left = signed(rows[row + 1, at - step]) if at >= step else 0
    above = signed(rows[row, at])
    if kind < _PAETH:
        return (left * (kind & _SUB) + above * (kind >> 1)) >> (kind == _AVERAGE)
    corner = signed(rows[row, at - step]) if at >= step else 0
    to_left, to_above = abs(above - corner), abs(left - corner)
    to_corner = abs(left + above - 2 * corner)
    return (
        left if to_left <= min(to_above, to_corner) else above if to_above <= to_corner else corner
    )


@lean_kernel
def _unfilter(rows: NDArray[np.uint8], filters: NDArray[np.int64], step: int) -> None:
    """Undo the filters in place. The first row is the one above them."""
    for row in range(filters.size):
        for at in range(rows.shape[1]):
            rows[row + 1, at] += _guess(rows, row, at, step, filters[row])


@lean_kernel
def _filter(
    rows: NDArray[np.uint8],
    filters: NDArray[np.int64],
    step: int,
    lines: NDArray[np.uint8],
    sums: NDArray[np.int64],
) -> None:
    """Filter all rows but the first, and sum the sizes of their bytes taken as signed."""
    for row in range(filters.size):
        lines[row, 0], total = filters[row], 0
        for at in range(rows.shape[1]):
            rest = signed(rows[row + 1, at]) - _guess(rows, row, at, step, filters[row]) & 255
            lines[row, at + 1] = rest
            total += min(rest, 256 - rest)
        sums[row] = total
