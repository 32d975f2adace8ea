"""JPEG, by Lepton, which codes the coefficients again. Comments and metadata are content."""

import re
from collections.abc import Callable

from kcomplex.compressors.packed.recipe import Recipe, UnpackError, as_bytes, check

_START, _END, _SCAN = b"\xff\xd8", 0xD9, 0xDA
_FRAMES = (0xC0, 0xC1, 0xC2)  # Baseline, extended and progressive.
_METADATA = re.compile(rb"\xff[\xe0-\xef\xfe](?!\0[\0\1])..", re.DOTALL)
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_MOST_SEGMENTS = 256
_LABEL_BYTES = 64
_BYTES_PER_PIXEL = 3


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild a file."""
    try:
        import lepton_jpeg_python as lepton
    except ImportError:
        raise UnpackError("JPEG needs the package lepton_jpeg_python") from None
    recipe.put(_START)
    while recipe.flag("JPEG metadata", _METADATA.match(recipe.ahead(4))):
        recipe.field("JPEG marker", 2)
        body, size = recipe.ahead(recipe.peek(2, 0, "big") - 2, 2), recipe.reserve(2)
        long = recipe.flag("JPEG long metadata", len(body) > _LABEL_BYTES)
        recipe.put(body := recipe.content(body) if long else recipe.label("JPEG segment", body))
        recipe.settle("JPEG size", size, as_bytes(len(body) + 2, 2, "big"))
    stop, sides = _extent(recipe.raw, recipe.at) if recipe.unpacking else (0, (0, 0))
    height, width = (recipe.number("JPEG side", side) for side in sides)
    recipe.allowance.spend(_BYTES_PER_PIXEL * height * width)
    check(0 < min(height, width) <= max(height, width) <= 0xFFFF)
    # A pool of threads would hang a forked child, and one partition codes best.
    options = {"threads": "single", "max_jpeg_height": height, "max_jpeg_width": width}
    packed = b""
    if recipe.unpacking:
        picture = _START + recipe.raw[recipe.at : stop]
        packed = _call(lepton.compress_bytes, picture, options | {"max_partitions": 1})
    packed = recipe.content(packed, hint="opaque")
    recipe.put(_call(lepton.decompress_bytes, packed, options)[len(_START) :])


def _extent(raw: bytes, at: int) -> tuple[int, tuple[int, int]]:
    """Where the picture ends, and its height and width."""
    sides = 0, 0
    for _ in range(_MOST_SEGMENTS):
        check(raw[at : at + 1] == b"\xff" and at + 1 < len(raw))
        if (marker := raw[at + 1]) == _END:
            return at + 2, sides
        if marker in _FRAMES:
            sides = int.from_bytes(raw[at + 5 : at + 7]), int.from_bytes(raw[at + 7 : at + 9])
        at += 2 + int.from_bytes(raw[at + 2 : at + 4])
        if marker == _SCAN and (found := _MARKER.search(raw, at)):
            at = found.start()
    raise UnpackError("a JPEG has too many segments")


def _call(function: Callable[..., bytes], value: bytes, options: dict[str, object]) -> bytes:
    try:
        return function(value, options)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        raise UnpackError(f"Lepton says {error}") from None
