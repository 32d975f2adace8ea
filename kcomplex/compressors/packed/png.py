"""PNG, down to its pixels. A palette's indices stand for their colours."""

import contextlib
import struct
import zlib

import numpy as np

from kcomplex.compressors.packed.limits import UnpackError, check
from kcomplex.compressors.packed.recipe import Recipe, as_bytes
from kcomplex.compressors.packed.scanlines import Raster, follow_rows
from kcomplex.compressors.packed.streams import Inflated, inflate
from kcomplex.compressors.packed.zlib import HEADER_BYTES, wrapped

_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_FRAME_BYTES = 12  # A chunk's length, name and checksum.
_NAMES = [b"", b"IDAT", b"IEND", b"pHYs", b"tEXt", b"PLTE", b"tRNS", b"sBIT", b"gAMA", b"sRGB"]
_NAMES += [b"bKGD", b"cHRM", b"tIME", b"iCCP", b"zTXt", b"iTXt", b"eXIf"]
_DEFLATED = (b"iCCP", b"zTXt")  # A keyword, two zeros and a zlib stream.
_SRGB = {  # What the standard tells writers of sRGB pictures to add.
    b"gAMA": struct.pack(">I", 45455),
    b"cHRM": struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
}
_PALETTE_BYTES = range(48, 769, 3)  # So many colours are worth coding as an array.
_LABEL_BYTES = 1024  # A longer chunk is content.


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a file, as far as its chunks are whole."""
    recipe.put(b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR")
    sides = [recipe.field(f"PNG {key}", 4, "big") for key in ("width", "height")]
    keys = "depth", "colour", "packing", "filtering", "interlace"
    depth, colour, *_, interlace = fields = [recipe.field(f"PNG {key}", 1) for key in keys]
    header = b"".join([b"IHDR", *(as_bytes(side, 4, "big") for side in sides)])
    header += b"".join(as_bytes(field, 1) for field in fields)
    recipe.expect("PNG check", as_bytes(zlib.crc32(header), 4, "big"))
    raster = Raster(sides[1], sides[0], _CHANNELS.get(colour, 0), depth, interlace == 1)
    name = b"IHDR"
    while name != b"IEND" and recipe.flag("PNG chunk", _is_whole(recipe, 0)):
        found = recipe.ahead(4, 4)
        index = recipe.count(("PNG name", name), _NAMES.index(found) if found in _NAMES else 0)
        name = _NAMES[index % len(_NAMES)] or recipe.label("PNG other name", found)
        if name == b"IDAT":
            _image(recipe, raster)
        else:
            _chunk(recipe, name)


def _is_whole(recipe: Recipe, offset: int) -> bool:
    return recipe.at + offset + _FRAME_BYTES + recipe.peek(4, offset, "big") <= len(recipe.raw)


def _framed(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def _chunk(recipe: Recipe, name: bytes) -> None:
    body, found = recipe.ahead(recipe.peek(4, 0, "big"), 8), Inflated()
    start = body.find(0) + 2
    if name in _DEFLATED:
        with contextlib.suppress(UnpackError):
            found = inflate(recipe, body, start + HEADER_BYTES)
    sound = body[start + HEADER_BYTES + len(found.stream) :] == struct.pack(
        ">I", zlib.adler32(found.content)
    )
    if name in _DEFLATED and recipe.flag("PNG inflated", found.blocks and sound):
        keyword, header = recipe.label("PNG keyword", body[:start]), body[start:][:HEADER_BYTES]
        body = keyword + wrapped(recipe, header, recipe.content(found.content), found)
    elif name in _SRGB and recipe.flag("PNG sRGB values", body == _SRGB[name]):
        body = _SRGB[name]
    elif name == b"PLTE" and recipe.flag("PNG colours", len(body) in _PALETTE_BYTES):
        colours = recipe.count("PNG palette", len(body) // 3)
        check(colours)
        palette = np.frombuffer(body.ljust(3 * colours), np.uint8).reshape(-1, 3)
        body = recipe.array(palette).tobytes()
    elif recipe.flag("PNG long chunk", len(body) > _LABEL_BYTES):
        body = recipe.content(body)
    else:
        body = recipe.label(f"PNG {name!r}", body)
    framed = _framed(name, body)
    recipe.put(framed[:-4])
    recipe.expect("PNG check", framed[-4:])


def _image(recipe: Recipe, raster: Raster) -> None:
    """Put a run of IDAT chunks, which together are one zlib stream."""
    bodies, offset = [], 0
    while recipe.ahead(4, offset + 4) == b"IDAT" and _is_whole(recipe, offset):
        recipe.allowance.spend(_FRAME_BYTES)
        bodies.append(recipe.ahead(recipe.peek(4, offset, "big"), offset + 8))
        offset += _FRAME_BYTES + len(bodies[-1])
    stream = b"".join(bodies)
    found = inflate(recipe, stream, HEADER_BYTES)
    rows = follow_rows(recipe, raster, found.content)
    stream = wrapped(recipe, stream[:HEADER_BYTES], rows, found, raster.row_bytes(raster.columns))
    chunks, start = list[bytes](), 0
    while recipe.flag("PNG more data", len(chunks) + 1 < len(bodies)):
        size = recipe.number("PNG data size", len(bodies[len(chunks)]) if bodies else 0)
        check(start + size <= len(stream))
        chunks.append(_framed(b"IDAT", stream[start : start + size]))
        start += size
    recipe.put(b"".join([*chunks, _framed(b"IDAT", stream[start:])]))
