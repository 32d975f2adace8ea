"""A PDF's deflated streams, with its pictures as pixels. JPEGs show by their own signature."""

import re

from kcomplex.compressors.packed.recipe import Recipe
from kcomplex.compressors.packed.scanlines import Raster, follow_rows
from kcomplex.compressors.packed.streams import inflate
from kcomplex.compressors.packed.zlib import HEADER_BYTES, wrapped

_DICTIONARY_BYTES = 2048  # How far back a stream's dictionary is looked for.
_OBJECT = re.compile(rb".*\b(\d{1,9})\s+\d+\s+obj\b(.*)", re.DOTALL)
_FIRST_PNG_PREDICTOR = 10


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild the data of one stream."""
    found, header = (
        inflate(recipe, recipe.raw, recipe.at + HEADER_BYTES),
        recipe.ahead(HEADER_BYTES),
    )
    before = _OBJECT.match(recipe.raw[max(0, recipe.at - _DICTIONARY_BYTES) : recipe.at])
    name, dictionary = (b"object " + before[1], before[2]) if before else (b"", b"")
    raster = _raster(dictionary, len(found.content))
    if recipe.flag("PDF picture", raster):
        sides = zip(Raster._fields, raster or Raster(0, 0, 0, 0), strict=True)
        rows, columns, channels, depth, _, filtered = (recipe.number(*pair) for pair in sides)
        raster = Raster(rows, columns, channels, depth, filtered=bool(filtered))
        content = follow_rows(recipe, raster, found.content, name)
    else:
        content = recipe.content(found.content, name)
    recipe.put(wrapped(recipe, header, content, found))


def _raster(dictionary: bytes, size_bytes: int) -> Raster | None:
    """A picture's layout. Its size tells the channels, wherever the colour space is defined."""

    def entry(key: bytes, default: int) -> int:
        found = re.search(rb"/%b\s+(\d{1,9})" % key, dictionary)
        return int(found[1]) if found else default

    sides, depth = (entry(b"Height", 0), entry(b"Width", 0)), entry(b"BitsPerComponent", 1)
    filtered = entry(b"Predictor", 1) >= _FIRST_PNG_PREDICTOR
    rasters = (Raster(*sides, channels, depth, filtered=filtered) for channels in (1, 3, 4))
    return next((each for each in rasters if 0 < each.size_bytes == size_bytes), None)
