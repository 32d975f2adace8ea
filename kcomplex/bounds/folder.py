"""A folder as one object: the blocks of its listing, read as they are asked for."""

import collections
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeGuard

import numpy as np

from kcomplex.bounds.contest import Outcome
from kcomplex.compressors.packed import limits
from kcomplex.compressors.packed.listing import MARK, Listed, entries, entry_head
from kcomplex.data import blocks
from kcomplex.data.blocks import Block
from kcomplex.data.value import Data, Kind
from kcomplex.io.archives import SIGNATURE_BYTES, compressed_format
from kcomplex.io.folders import find_files
from kcomplex.witness.layers import layer_head


class Folder:
    """The regular files below a folder, in the order of their relative names."""

    def __init__(self, path: os.PathLike[str]) -> None:
        self._path = Path(path)
        files = sorted(find_files([self._path], _fail), key=lambda file: file.parts)
        self._sizes = {file: file.stat().st_size for file in files}
        self.size_bytes = sum(self._sizes.values())

    def blocks(self) -> Iterator[tuple[Block, int]]:
        """The listing's blocks, each with the size of the files that it names as copies.

        A file is cut only if it is larger than a block, so that a packed one may unpack.
        """
        listing, start, copied_bytes, load_bytes = bytearray(MARK), 0, 0, 0
        for head, value, copied in self._entries():
            load_bytes += (load := _load_bytes(value))
            full = len(listing) + len(head) + len(value) > blocks.BLOCK_BYTES
            if (full or load_bytes > limits.MAX_UNPACKED_BYTES) and listing != MARK:
                yield _block(listing, start, last=False), copied_bytes
                start, copied_bytes, load_bytes = start + len(listing), 0, load
                listing = bytearray(MARK)
            listing += head
            listing += value
            copied_bytes += copied
        yield _block(listing, start, last=True), copied_bytes

    def _entries(self) -> Iterator[tuple[bytes, bytes, int]]:
        rivals, originals = collections.Counter(self._sizes.values()), dict[bytes, int]()
        for index, (path, size_bytes) in enumerate(self._sizes.items()):
            name = os.fsencode(path.relative_to(self._path).as_posix())
            with path.open("rb") as file:
                if size_bytes and rivals[size_bytes] > 1:
                    digest = hashlib.file_digest(file, "sha256").digest()
                    if (original := originals.setdefault(digest, index)) < index:
                        yield entry_head(name, original, copy=True), b"", file.tell()
                        continue
                    file.seek(0)
                more = True
                while more:
                    value = file.read(min(max(size_bytes, 1 << 16), blocks.BLOCK_BYTES))
                    yield entry_head(name, len(value)), value, 0
                    more = bool(file.peek(1))


def is_folder(source: object) -> TypeGuard[os.PathLike[str]]:
    """Whether this is the path of a folder."""
    return isinstance(source, os.PathLike) and os.path.isdir(source)


def as_folder(outcome: Outcome, block: Block, copied_bytes: int) -> Outcome:
    """The outcome for a block of a folder, from that for its listing as plain bytes."""
    mark, code, member_bits = (
        b"" if block.start else layer_head(Listed()),
        outcome.code,
        outcome.member_bits,
    )
    bits = 8 * len(mark)
    if outcome.costs is not None and not member_bits:
        places = entries(block.data.restore())
        member_bits = {name: float(outcome.costs[place].sum()) for name, place, _ in places}
    return outcome._replace(
        code=code._replace(head=mark + code.head, bits=code.bits + bits),
        ideal_bits=outcome.ideal_bits + bits,
        candidates={name: each + bits for name, each in outcome.candidates.items()},
        size_bytes=outcome.size_bytes + copied_bytes,
        member_bits=member_bits,
    )


def _load_bytes(value: bytes) -> int:
    """A generous guess at what a file unpacks to. Many packed files take several blocks."""
    name = compressed_format(value[:SIGNATURE_BYTES])
    if name == "PNG":
        return 16 * int.from_bytes(value[16:20]) * int.from_bytes(value[20:24])
    return len(value) * (32 if name else 2)


def _fail(error: OSError) -> None:
    raise error


def _block(listing: bytearray, start: int, *, last: bool) -> Block:
    data = Data(Kind.BYTES, np.frombuffer(listing, np.uint8))
    return Block(data, data.form, start, last)
