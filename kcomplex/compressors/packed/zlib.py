"""zlib's own wrapping of a deflate stream (RFC 1950)."""

import zlib

from kcomplex.compressors.packed.recipe import Recipe, as_bytes
from kcomplex.compressors.packed.streams import Inflated, deflate, inflate

HEADER_BYTES = 2


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a stream."""
    found = inflate(recipe, recipe.raw, recipe.at + HEADER_BYTES)
    recipe.put(wrapped(recipe, recipe.ahead(HEADER_BYTES), recipe.content(found.content), found))


def wrapped(
    recipe: Recipe, header: bytes, content: bytes, found: Inflated, row_bytes: int = 0
) -> bytes:
    """The zlib stream of some content."""
    opening = as_bytes(recipe.number("zlib header", int.from_bytes(header)), HEADER_BYTES, "big")
    stream = deflate(recipe, content, found, row_bytes)
    return opening + stream + as_bytes(zlib.adler32(content), 4, "big")
