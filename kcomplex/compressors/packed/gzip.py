"""gzip (RFC 1952). Each member of a file is a stream by itself."""

import zlib

from kcomplex.compressors.packed.recipe import Recipe, as_bytes
from kcomplex.compressors.packed.streams import deflate, inflate

_HEADER_CHECK, _EXTRA, _NAME, _COMMENT = 2, 4, 8, 16
_MOST_NAME_BYTES = 1 << 12


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a member."""
    recipe.put(b"\x1f\x8b\x08")
    flags = recipe.field("gzip flags", 1)
    recipe.field("gzip time", 4)
    recipe.field("gzip level", 1)
    recipe.field("gzip system", 1)
    if flags & _EXTRA:
        recipe.verbatim("gzip extra", 2 + recipe.peek(2))
    for part in (_NAME, _COMMENT):
        if flags & part:
            recipe.verbatim("gzip name", recipe.ahead(_MOST_NAME_BYTES).find(0))
            recipe.put(b"\0")
    if flags & _HEADER_CHECK:
        recipe.field("gzip check", 2)
    found = inflate(recipe, recipe.raw, recipe.at)
    content = recipe.content(found.content)
    recipe.put(deflate(recipe, content, found))
    recipe.expect("gzip end", as_bytes(zlib.crc32(content), 4) + as_bytes(len(content), 4))
