"""Streams that a library unpacks: reading one within the allowance, and packing it again."""

import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from kcomplex.compressors.packed.deflate.blocks import DeflateBlock, read_blocks, write_blocks
from kcomplex.compressors.packed.limits import DEFLATE_BLOCK_BYTES, PACKER_BYTES, UnpackError, check
from kcomplex.compressors.packed.recipe import Recipe
from kcomplex.runtime.progress import advance, chunks

_PIECE_BYTES = 1 << 16
_OUTPUT_BYTES = 1 << 22


class Inflated(NamedTuple):
    """A deflate stream, taken apart."""

    content: bytes = b""
    blocks: tuple[DeflateBlock, ...] = ()
    stream: bytes = b""


def decompress(recipe: Recipe, unpacker: Any, raw: bytes, start: int) -> tuple[bytes, int]:
    """The content of the stream at `start`, and its end, by one of Python's decompressors."""
    pieces, size, at, room = [], 0, start, recipe.allowance.room_bytes
    try:
        while not unpacker.eof:
            more = getattr(unpacker, "unconsumed_tail", b"")
            if not more and getattr(unpacker, "needs_input", True):
                more = raw[at : at + _PIECE_BYTES]
                at += len(more)
            pieces.append(unpacker.decompress(more, min(_OUTPUT_BYTES, room - size + 1)))
            size += len(pieces[-1])
            check(size <= room and (more or pieces[-1] or unpacker.eof))
            advance(0)
    except (UnpackError, OSError, zlib.error, lzma.LZMAError) as error:
        recipe.allowance.spare_bytes -= size + at - start
        raise UnpackError(str(error)) from None
    return b"".join(pieces), at - len(unpacker.unused_data)


def inflate(recipe: Recipe, raw: bytes, start: int) -> Inflated:
    """Take apart the deflate stream at `start`. A rebuilder gets a blank."""
    if not recipe.unpacking:
        return Inflated()
    content, stop = decompress(recipe, zlib.decompressobj(-15), raw, start)
    stream, blocks = raw[start:stop], []
    for block in read_blocks(stream, len(content)):
        recipe.allowance.spend(DEFLATE_BLOCK_BYTES)
        blocks.append(block)
    check(write_blocks(content, blocks) == stream)
    return Inflated(content, tuple(blocks), stream)


def deflate(recipe: Recipe, content: bytes, found: Inflated, row_bytes: int = 0) -> bytes:
    """The deflate stream of `content`, whose blocks are noted."""
    blocks = recipe.blocks(content, list(found.blocks), row_bytes)
    check(not recipe.unpacking or content == found.content)
    return found.stream or write_blocks(content, blocks)


def repack(recipe: Recipe, content: bytes, packers: list[Callable[[], Any]]) -> None:
    """Put the stream that one of some compressors makes of `content`, and note which."""
    recipe.allowance.spend(PACKER_BYTES)
    if not recipe.unpacking:
        index = recipe.count("packer")
        check(index < len(packers))
        recipe.put(b"".join(_packed(packers[index](), content)))
        return
    for index, packer in enumerate(packers):
        if size := _agreeing_bytes(recipe, _packed(packer(), content)):
            recipe.count("packer", index)
            recipe.put(recipe.ahead(size))
            return
        recipe.allowance.spare_bytes -= PACKER_BYTES + len(content)
        check(recipe.allowance.spare_bytes > 0)
    raise UnpackError("no setting of the library rebuilds it")


def _packed(packer: Any, content: bytes) -> Iterator[bytes]:
    for part in chunks(len(content), 4 * _PIECE_BYTES):
        yield packer.compress(content[part])
    yield packer.flush()


def _agreeing_bytes(recipe: Recipe, pieces: Iterable[bytes]) -> int:
    """Their size if they come next, or else 0 as soon as one differs."""
    size = 0
    for piece in pieces:
        if piece != recipe.ahead(len(piece), size):
            return 0
        size += len(piece)
    return size
