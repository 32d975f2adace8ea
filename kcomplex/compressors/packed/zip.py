"""Zip archives and their kin: docx, xlsx, jar, wheels, npz.

The members are read from their own headers, so a damaged or missing directory spoils nothing.
"""

import contextlib
import re
import zlib
from typing import NamedTuple

from kcomplex.compressors.packed.limits import UnpackError
from kcomplex.compressors.packed.recipe import Recipe, as_bytes
from kcomplex.compressors.packed.streams import Inflated, deflate, inflate

_MEMBER, _DESCRIPTOR, _LISTING, _END = b"PK\3\4", b"PK\7\x08", b"PK\1\2", b"PK\5\6"
_DEFLATED = 8
_SIZES_FOLLOW = 8  # A flag.
_NEXT_RECORD = re.compile(rb"PK(?:\x03\x04|\x07\x08|\x01\x02)")
_WIDE = b"\1\0\x10\0"  # Opens zip64's extra field, whose two sizes take eight bytes each.
_HEADER_BYTES = 30


class _ZipMember(NamedTuple):
    """What the directory is expected to repeat."""

    offset: int
    fields: bytes  # From the version needed to the date.
    sums: bytes  # The checksum and the two sizes.
    name: bytes
    extra: bytes


def follow(recipe: Recipe) -> None:
    """Unpack or rebuild an archive, as far as it is sound."""
    members = []
    while recipe.flag("zip member", _is_member(recipe)):
        members.append(_member(recipe))
    start, index = recipe.at, 0
    by_offset = {member.offset: index for index, member in enumerate(members)}
    # Offsets may count from before the archive, as in a self-extracting one.
    base = recipe.number("zip base", recipe.start * (recipe.peek(4, 42) == recipe.start))
    for _ in members:
        if not recipe.flag("zip listed", _is_listing(recipe)):
            break
        listed = by_offset.get(recipe.peek(4, 42) - base, index)
        index = (index + recipe.number("zip order", (listed - index) % len(members))) % len(members)
        _listing(recipe, members[index], base)
        index += 1
    size = recipe.at - start
    if recipe.flag("zip ends", recipe.ahead(4) == _END and len(recipe.ahead(22)) == 22):
        recipe.put(_END)
        places = as_bytes(size, 4) + as_bytes(start - recipe.start + base, 4)
        recipe.expect("zip end", bytes(4) + 2 * as_bytes(len(members), 2) + places + bytes(2))


def _is_member(recipe: Recipe) -> bool:
    size = _HEADER_BYTES + recipe.peek(2, 26) + recipe.peek(2, 28)
    return recipe.ahead(4) == _MEMBER and recipe.at + size + 24 <= len(recipe.raw)


def _is_listing(recipe: Recipe) -> bool:
    size = 46 + sum(recipe.peek(2, offset) for offset in (28, 30, 32))
    return recipe.ahead(4) == _LISTING and recipe.at + size <= len(recipe.raw)


def _member(recipe: Recipe) -> _ZipMember:
    offset, stated = recipe.at - recipe.start, recipe.peek(4, 18)
    name_bytes, extra_bytes = recipe.peek(2, 26), recipe.peek(2, 28)
    recipe.put(_MEMBER)
    values = [
        recipe.field(f"zip {key}", 2) for key in ("version", "flags", "method", "time", "date")
    ]
    sums, lengths = recipe.reserve(12), recipe.reserve(4)
    name, extra_start = recipe.verbatim("zip name", name_bytes), recipe.at
    wide = None
    if recipe.flag("zip64", extra_bytes >= 20 and recipe.ahead(4) == _WIDE):
        recipe.put(_WIDE)
        stated, wide = recipe.peek(8, 8), recipe.reserve(16)
    extra = recipe.verbatim("zip extra", extra_bytes - (recipe.at - extra_start))
    recipe.settle("zip lengths", lengths, as_bytes(len(name) | recipe.at - extra_start << 16, 4))
    late, start = values[1] & _SIZES_FOLLOW, recipe.at
    content = _data(recipe, name, values[2] == _DEFLATED, None if late and not stated else stated)
    crc, sizes = as_bytes(zlib.crc32(content), 4), (recipe.at - start, len(content))
    known = crc + b"".join(as_bytes(size, 4) for size in sizes)
    stated_sums = _settle_sums(recipe, sums, known)
    if wide:
        recipe.settle(
            "zip64 sizes", wide, b"".join(as_bytes(size * (not late), 8) for size in sizes[::-1])
        )
    if late and recipe.flag("zip descriptor", len(recipe.ahead(24)) == 24):
        recipe.follows(_DESCRIPTOR)
        long = recipe.flag("zip64 descriptor", wide or (sizes[1] and not recipe.peek(4, 8)))
        numbers = b"".join(as_bytes(size, 8 if long else 4) for size in sizes)
        recipe.expect("zip descriptor sums", crc + numbers)
    fields = b"".join(as_bytes(value, 2) for value in values)
    return _ZipMember(offset, fields, known if late or wide else stated_sums, name, extra)


def _settle_sums(recipe: Recipe, place: slice, known: bytes) -> bytes:
    """A header has the sums, or zeros if they follow the data, or ones if zip64 has the sizes."""
    ways = [known, bytes(12), known[:4] + b"\xff" * 8, bytes(4) + b"\xff" * 8, bytes(8) + known[8:]]
    found = recipe.raw[place]
    way = recipe.count("zip sums given", ways.index(found) if found in ways else 0)
    return recipe.settle("zip sums", place, ways[way % len(ways)])


def _data(recipe: Recipe, name: bytes, deflated: bool, size_bytes: int | None) -> bytes:
    """Put a member's data. What will not inflate, or rebuild, is content as it stands."""
    found = Inflated()
    if deflated:
        with contextlib.suppress(UnpackError):
            found = inflate(recipe, recipe.raw, recipe.at)
    if deflated and recipe.flag("zip inflated", found.blocks):
        content = recipe.content(found.content, name)
        recipe.put(deflate(recipe, content, found))
        return content
    if size_bytes is None:
        record = _NEXT_RECORD.search(recipe.raw, recipe.at)
        size_bytes = (record.start() if record else len(recipe.raw)) - recipe.at
    recipe.put(content := recipe.content(recipe.ahead(size_bytes), name))
    if deflated:
        recipe.left_packed += 1
    return content


def _listing(recipe: Recipe, member: _ZipMember, base: int) -> None:
    name_bytes, extra_bytes, comment_bytes = (recipe.peek(2, offset) for offset in (28, 30, 32))
    recipe.put(_LISTING)
    recipe.field("zip maker", 2)
    if recipe.flag("zip other version", recipe.ahead(2) != member.fields[:2]):
        recipe.field("zip listed version", 2)
    else:
        recipe.put(member.fields[:2])
    recipe.expect("zip listed fields", member.fields[2:] + member.sums)
    lengths = recipe.reserve(6)
    recipe.field("zip disk and type", 4)
    recipe.field("zip attributes", 4)
    recipe.expect("zip offset", as_bytes(member.offset + base, 4))
    parts = (
        _repeated(recipe, "zip listed name", name_bytes, member.name),
        _repeated(recipe, "zip listed extra", extra_bytes, member.extra),
        _repeated(recipe, "zip comment", comment_bytes, b""),
    )
    recipe.settle("zip listed lengths", lengths, b"".join(as_bytes(len(part), 2) for part in parts))


def _repeated(recipe: Recipe, key: str, size_bytes: int, expected: bytes) -> bytes:
    if recipe.flag((key, "differs"), recipe.ahead(size_bytes) != expected):
        return recipe.verbatim(key, size_bytes)
    recipe.put(expected)
    return expected
