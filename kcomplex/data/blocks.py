"""Large input as blocks that depend on the data alone, so bytes, a file and a pipe agree."""

import contextlib
import io
import os
import stat
import sys
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.value import Data, Form, Kind, as_data

BLOCK_BYTES = 1 << 25
NOTHING = as_data(b"").raw


class Block(NamedTuple):
    """A piece of the input that is coded by itself."""

    data: Data
    whole: Form  # Of the input. Only an array's states its full length.
    start: int  # In values.
    last: bool


def input_blocks(source: object) -> Iterator[Block]:
    """The blocks of a user's data. A file or binary stream is read as they are asked for."""
    if isinstance(source, os.PathLike):
        with Path(source).open("rb") as file:
            yield from _stream_blocks(file)
    elif isinstance(source, io.BufferedReader):
        yield from _stream_blocks(source)
    else:
        yield from _memory_blocks(as_data(source, copy=False))


def input_size(source: object) -> int | None:
    """How many values `input_blocks` will give, or None if that is not known ahead."""
    if isinstance(source, Data):
        return source.values.size
    if isinstance(source, os.PathLike) and stat.S_ISREG((status := os.stat(source)).st_mode):
        return status.st_size
    return None


def block_form(whole: Form, size: int) -> Form:
    """The form of a block of `size` values: whole rows of an array keep their shape."""
    if whole.kind is Kind.ARRAY and size == whole.size:
        return whole
    row = whole._replace(shape=whole.shape[1:])
    shape = (size // row.size, *row.shape) if size % row.size == 0 else (size,)
    return whole._replace(shape=shape)


def given_window(given: NDArray[np.uint8], start_bytes: int) -> NDArray[np.uint8]:
    """The part of the given bytes that a block sees: two blocks' worth, around its own place."""
    first = max(0, min(start_bytes - BLOCK_BYTES // 2, given.size - 2 * BLOCK_BYTES))
    return given[first : first + 2 * BLOCK_BYTES]


def start_bytes(whole: Form, start: int) -> int:
    """Where a block starts in the raw bytes; for text, as if it were all ASCII."""
    return start * (whole.dtype.itemsize if whole.kind is Kind.ARRAY else 1)


def _memory_blocks(data: Data) -> Iterator[Block]:
    whole, size = data.form, data.values.size
    step = max(1, BLOCK_BYTES // start_bytes(whole, 1))
    if size <= step:
        yield Block(data, whole, 0, True)
        return
    if (row := size // whole.shape[0]) <= step:
        step -= step % row
    for start in range(0, size, step):
        values = data.values.reshape(-1)[start : start + step]
        piece = Data(
            data.kind, values.reshape(block_form(whole, values.size).shape), data.big_endian
        )
        yield Block(piece, whole, start, start + step >= size)


def _stream_blocks(stream: io.BufferedReader) -> Iterator[Block]:
    _widen_pipe(stream)
    start, last = 0, False
    spare: list[NDArray[np.uint8]] = []
    while not last:
        data = Data(Kind.BYTES, _read_block(stream, spare))
        last = data.values.size < BLOCK_BYTES or not stream.peek(1)
        yield Block(data, data.form, start, last)
        start += data.values.size


def _read_block(stream: io.BufferedReader, spare: list[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    """The next bytes, in the memory of a block that nothing refers to any more, if there is one.

    The system must zero fresh memory, which would add a tenth to the fast effort's time.
    """
    memory = spare.pop() if spare else np.empty(BLOCK_BYTES, np.uint8)
    size = stream.readinto(memory.data)
    if size < BLOCK_BYTES:
        return memory[:size].copy()
    values = np.frombuffer(memory.data, np.uint8)  # Every view of it keeps it alive.
    weakref.finalize(values, spare.append, memory)
    return values


def _widen_pipe(stream: io.BufferedReader) -> None:
    """Linux's usual 64 KiB would wake reader and writer five hundred times a block."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):  # It is no pipe, or may not grow.
            fcntl.fcntl(stream.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)
