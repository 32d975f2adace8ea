"""Tar archives, in the layouts of POSIX, pax and GNU."""

import re

from kcomplex.compressors.packed.limits import check
from kcomplex.compressors.packed.recipe import Recipe

_RECORD_BYTES, _NAME_BYTES, _MOST_PADDING = 512, 100, 1 << 20
_OCTAL = re.compile(rb"([0-7]{1,12})[\0 ]*")
_SIZE, _CHECKSUM, _MAGIC = slice(124, 136), slice(148, 156), slice(257, 262)
_TEXTS = {"link": 100, "magic": 8, "user": 32, "group": 32, "major": 8, "minor": 8, "prefix": 167}
_LONG_NAME, _PAX = ord("L"), ord("x")
_PAX_PATH = re.compile(rb"(?:^|\n)\d+ path=(.*)")
_ZEROS = re.compile(rb"\0*")


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild an archive, as far as it is sound."""
    name = b""
    while recipe.flag("tar member", _is_member(recipe)):
        name = _member(recipe, name)
    zeros = _ZEROS.match(recipe.ahead(_MOST_PADDING))
    records = recipe.count("tar padding", len(zeros[0] if zeros else b"") // _RECORD_BYTES)
    check(records * _RECORD_BYTES <= _MOST_PADDING)
    recipe.put(bytes(records * _RECORD_BYTES))


def _is_member(recipe: Recipe) -> bool:
    header = recipe.ahead(_RECORD_BYTES)
    size = _OCTAL.fullmatch(header[_SIZE])
    if not size or header[_MAGIC] != b"ustar":
        return False
    return recipe.at + _RECORD_BYTES + _padded(int(size[1], 8)) <= len(recipe.raw)


def _padded(size_bytes: int) -> int:
    return size_bytes + -size_bytes % _RECORD_BYTES


def _member(recipe: Recipe, long_name: bytes) -> bytes:
    """Put a member. Return the name that it gives the next one, if that is its purpose."""
    size = _OCTAL.fullmatch(recipe.ahead(_RECORD_BYTES)[_SIZE])
    name = _text(recipe, "name", _NAME_BYTES)
    numbers = [_octal(recipe, key, 8) for key in ("mode", "owner", "owning group")]
    size_place, time, checksum_place = (
        recipe.reserve(12),
        _octal(recipe, "time", 12),
        recipe.reserve(8),
    )
    kind = recipe.field("tar kind", 1)
    texts = [_text(recipe, key, size_bytes) for key, size_bytes in _TEXTS.items()]
    value = recipe.ahead(int(size[1], 8) if size else 0)
    if kind in (_LONG_NAME, _PAX):
        value = recipe.label("tar long name" if kind == _LONG_NAME else "tar pax", value)
    else:
        value = recipe.content(value, long_name or b"/".join(filter(None, (texts[-1], name))))
    recipe.put(value)
    recipe.expect("tar fill", bytes(-len(value) % _RECORD_BYTES))
    stated = _settle_octal(recipe, "size", size_place, len(value))
    total = sum(b"".join([name, *numbers, stated, time, b" " * 8, bytes([kind % 256]), *texts]))
    _settle_octal(recipe, "checksum", checksum_place, total)
    path = _PAX_PATH.search(value) if kind == _PAX else None
    return path[1] if path else value.rstrip(b"\0") if kind == _LONG_NAME else b""


def _text(recipe: Recipe, key: str, size_bytes: int) -> bytes:
    value = recipe.label(f"tar {key}", recipe.ahead(size_bytes).rstrip(b"\0"))
    recipe.put(value.ljust(size_bytes, b"\0"))
    return value


def _octal(recipe: Recipe, key: str, size_bytes: int) -> bytes:
    found = _OCTAL.fullmatch(recipe.ahead(size_bytes))
    value = recipe.number(f"tar {key}", int(found[1], 8) if found else 0)
    return _settle_octal(recipe, key, recipe.reserve(size_bytes), value)


def _settle_octal(recipe: Recipe, key: str, place: slice, value: int) -> bytes:
    """Writers end a number in different ways."""
    size, found = place.stop - place.start, recipe.raw[place]
    ways = [(b"%0*o" % (size, value) + ending)[-size:] for ending in (b"\0", b"\0 ", b" ", b" \0")]
    way = recipe.number(("tar ending", key), ways.index(found) if found in ways else 0)
    return recipe.settle("tar number", place, ways[way % len(ways)])
