"""bzip2, where the library rebuilds it."""

import bz2

from kcomplex.compressors.packed.limits import check
from kcomplex.compressors.packed.recipe import Recipe
from kcomplex.compressors.packed.streams import decompress, repack


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a stream."""
    level, content = recipe.count("bzip2 level", recipe.peek(1, 3) & 15), b""
    check(1 <= level <= 9)
    if recipe.unpacking:
        content = decompress(recipe, bz2.BZ2Decompressor(), recipe.raw, recipe.at)[0]
    repack(recipe, recipe.content(content), [lambda: bz2.BZ2Compressor(level)])
