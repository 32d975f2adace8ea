"""xz, where the library rebuilds its blocks. Several threads' blocks are taken one by one."""

import functools
import lzma
import zlib

from kcomplex.compressors.packed.limits import check
from kcomplex.compressors.packed.recipe import Recipe, as_bytes
from kcomplex.compressors.packed.streams import decompress, repack

# The presets that have each size of dictionary, by its logarithm.
_PRESETS = {18: [0], 20: [1], 21: [2], 22: [3, 4], 23: [6, 5], 24: [7], 25: [8], 26: [9]}
_LZMA2 = b"\x21\x01"
_CHECK_BYTES = {0: 0, 1: 4, 4: 8, 10: 32}


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a stream."""
    recipe.put(b"\xfd7zXZ\0\0")
    kind = recipe.field("xz check", 1)
    check(kind in _CHECK_BYTES)
    flags = bytes([0, kind])
    recipe.put(_crc(flags))
    records = []
    while recipe.flag("xz block", recipe.peek(1)):
        start = recipe.at
        size_bytes = _block(recipe)
        records.append(_varint(recipe.at - start + _CHECK_BYTES[kind]) + _varint(size_bytes))
        recipe.put(bytes((start - recipe.at) % 4))
        recipe.verbatim("xz sum", _CHECK_BYTES[kind])
    index = b"".join([b"\0", _varint(len(records)), *records])
    index += bytes(-len(index) % 4)
    footer = as_bytes(len(index) // 4, 4) + flags
    recipe.put(index + _crc(index) + _crc(footer) + footer + b"YZ")


def _block(recipe: Recipe) -> int:
    header = recipe.verbatim("xz header", 4 * recipe.peek(1))
    recipe.put(_crc(header))
    last_filter = header.rstrip(b"\0")[-3:]
    check(len(header) > 4 and header[1] & 3 == 0 and last_filter.startswith(_LZMA2))
    presets = _PRESETS.get(last_filter[-1] // 2 + 12, [])
    chains = [
        [{"id": lzma.FILTER_LZMA2, "preset": preset | extreme}]
        for extreme in (0, lzma.PRESET_EXTREME)
        for preset in presets
    ]
    check(chains)
    content = b""
    if recipe.unpacking:
        unpacker = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=chains[0])
        content = decompress(recipe, unpacker, recipe.raw, recipe.at)[0]
    content = recipe.content(content)
    packer = functools.partial(lzma.LZMACompressor, lzma.FORMAT_RAW)
    repack(recipe, content, [functools.partial(packer, filters=chain) for chain in chains])
    return len(content)


def _crc(value: bytes) -> bytes:
    return as_bytes(zlib.crc32(value), 4)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
