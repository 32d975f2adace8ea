"""Zstandard, where the library rebuilds it. Its output changes between its versions."""

from collections.abc import Callable
from typing import Any

import zstandard

from kcomplex.compressors.packed.limits import UnpackError, check
from kcomplex.compressors.packed.recipe import Recipe
from kcomplex.compressors.packed.streams import repack
from kcomplex.runtime.progress import advance

_LEVELS = (3, 1, 19, 9, 10, 6, 5, 2, 4, 7, 8, 11, 12, 15, 18, 17, 16, 14, 13)  # Commonest first.
_HAS_SIZE, _HAS_CHECKSUM = 0xE0, 4
_INPUT_BYTES = 64  # Four bytes can stand for 128 KiB, and this decompressor takes no limit.
_ONE_JOB_BYTES = 1 << 19  # Up to here, the library uses no threads.


class _AtOnce:
    """A compressor that is handed all of its input in one call, which changes its blocks."""

    def __init__(self, packer: zstandard.ZstdCompressor) -> None:
        self._packer, self._pieces = packer, list[bytes]()

    def compress(self, piece: bytes) -> bytes:
        self._pieces.append(piece)
        return b""

    def flush(self) -> bytes:
        return self._packer.compress(b"".join(self._pieces))


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a frame."""
    flags = recipe.count("zstd flags", recipe.peek(1, 4))
    content = recipe.content(_decompress(recipe) if recipe.unpacking else b"")
    size = len(content) if flags & _HAS_SIZE else -1

    def packer(level: int, way: str) -> Callable[[], Any]:
        def start() -> Any:
            options: dict[str, Any] = {
                "write_checksum": bool(flags & _HAS_CHECKSUM),
                "threads": way == "threads",
            }
            made = zstandard.ZstdCompressor(level, write_content_size=size >= 0, **options)
            return _AtOnce(made) if way == "at once" else made.compressobj(size)

        return start

    ways = ["stream", *["at once"] * (size > zstandard.BLOCKSIZE_MAX)]
    ways += ["threads"] * (len(content) > _ONE_JOB_BYTES)
    repack(recipe, content, [packer(level, way) for level in _LEVELS for way in ways])


def _decompress(recipe: Recipe) -> bytes:
    unpacker, content, offset = zstandard.ZstdDecompressor().decompressobj(), bytearray(), 0
    try:
        while not unpacker.eof:
            check(more := recipe.ahead(_INPUT_BYTES, offset))
            content += unpacker.decompress(more)
            check(len(content) <= recipe.allowance.room_bytes)
            offset += len(more)
            advance(0)
    except (UnpackError, zstandard.ZstdError) as error:
        recipe.allowance.spare_bytes -= len(content) + offset
        raise UnpackError(str(error)) from None
    return bytes(content)
