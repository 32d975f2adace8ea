"""Bytes as a tree: their streams, each stream's recipe and contents, and what is left over."""

import collections
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kcomplex.compressors.packed.deflate.blocks import DeflateBlock
from kcomplex.compressors.packed.formats import FORMATS
from kcomplex.compressors.packed.limits import MAX_DEPTH, NOTE_BYTES, Allowance, UnpackError, check
from kcomplex.compressors.packed.recipe import ContentHint, Recipe
from kcomplex.compressors.packed.signatures import next_sighting
from kcomplex.runtime.progress import advance

_FALSE_ALARM_BYTES = 2048  # What a sighting that comes to nothing counts for.


@dataclass(eq=False)
class PackedMember:
    """Some content. Equal contents are one member."""

    size_bytes: int
    rest: bytes  # What lies outside its streams.
    hint: ContentHint = None
    streams: list["PackedStream"] = field(default_factory=list)
    left_packed: int = 0  # Streams of its own that would not unpack.

    def walk(self, seen: set["PackedMember"]) -> Iterator["PackedMember"]:
        """This and all within it, once each, in the order of their coding."""
        if self not in seen:
            seen.add(self)
            yield self
            for stream in self.streams:
                for placed in stream.contents:
                    yield from placed.member.walk(seen)


@dataclass(eq=False)
class Placed:
    """A member, where a stream holds it."""

    member: PackedMember
    name: bytes
    start: int
    stop: int = 0


class PackedStream(NamedTuple):
    """A stretch of a member that a format rebuilds."""

    format: str
    start: int
    stop: int
    notes: list[tuple[Any, ...]]  # The name of a method of `Recipe`, and what it was told.
    contents: list[Placed]


class _Recorder(Recipe):
    """Notes a stream's recipe, and checks all that it puts."""

    unpacking = True

    def __init__(self, raw: bytes, start: int, allowance: Allowance) -> None:
        self.raw, self.start, self.at, self.allowance = raw, start, start, allowance
        self.notes: list[tuple[Any, ...]] = []
        self.contents: list[Placed] = []

    def _note(self, *note: Any) -> None:
        self.allowance.spend(NOTE_BYTES)
        self.notes.append(note)

    def count(self, key: Hashable, value: int = 0) -> int:
        self._note("count", key, value)
        return value

    def number(self, key: Hashable, value: int = 0) -> int:
        self._note("number", key, value)
        return value

    def label(self, key: str, value: bytes = b"") -> bytes:
        self.allowance.spend(len(value))
        self._note("label", key, value)
        return value

    def content(self, value: bytes, name: bytes = b"", hint: ContentHint = None) -> bytes:
        self.allowance.spend(len(value))
        self.contents.append(Placed(PackedMember(len(value), value, hint), name, self.at))
        self._note("content", self.contents[-1])
        return value

    def blocks(
        self, content: bytes, blocks: list[DeflateBlock], row_bytes: int
    ) -> list[DeflateBlock]:
        self._note("blocks", content, blocks, row_bytes)
        return blocks

    def put(self, value: bytes) -> None:
        check(self.raw.startswith(value, self.at))
        self.at += len(value)
        if self.contents and not self.contents[-1].stop:
            self.contents[-1].stop = self.at

    def reserve(self, size_bytes: int) -> slice:
        self.at += size_bytes
        check(self.at <= len(self.raw))
        return slice(self.at - size_bytes, self.at)

    def settle(self, key: str, place: slice, expected: bytes) -> bytes:
        found = self.raw[place]
        return self.label(key, found) if self.flag((key, "odd"), found != expected) else found


def unpack(raw: bytes) -> PackedMember:
    """Take some bytes apart, as far as the formats and the limits allow."""
    return _unpack(PackedMember(len(raw), raw), Allowance(len(raw)), {}, 0)


def _unpack(
    member: PackedMember, allowance: Allowance, known: dict[Hashable, PackedMember], depth: int
) -> PackedMember:
    key = member.rest, member.hint
    if key in known:
        return known[key]
    if member.hint is None:
        _find_streams(member, allowance, depth)
    for stream in member.streams:
        for placed in stream.contents:
            placed.member = _unpack(placed.member, allowance, known, depth + 1)
    known[key] = member
    return member


def _find_streams(member: PackedMember, allowance: Allowance, depth: int) -> None:
    raw, pieces, at, done = member.rest, [], 0, 0
    values = np.frombuffer(raw, np.uint8)
    while sighting := next_sighting(values, at):
        name, start, at = sighting
        if name and (find_start := FORMATS[name].find_start):
            start = find_start(raw, done, start)
        allowed = depth < MAX_DEPTH and allowance.spare_bytes > 0
        if name and allowed and start >= done and (recipe := _follow(name, raw, start, allowance)):
            member.streams.append(
                PackedStream(name, start, recipe.at, recipe.notes, recipe.contents)
            )
            member.left_packed += recipe.left_packed
            pieces.append(raw[done:start])
            done, at = recipe.at, max(at, recipe.at)
            continue
        member.left_packed += bool(name and FORMATS[name].certain and (start == 0 or name == "PDF"))
        allowance.spare_bytes -= _FALSE_ALARM_BYTES + max(0, at - start)
        if not allowed:
            break
    member.rest = b"".join([*pieces, raw[done:]])


def _follow(name: str, raw: bytes, start: int, allowance: Allowance) -> _Recorder | None:
    recipe, before = _Recorder(raw, start, allowance), allowance.left_bytes
    advance(0)
    try:
        allowance.spend(NOTE_BYTES)
        FORMATS[name].follow(recipe)
        check(recipe.contents or name == "folder")
    except UnpackError:
        allowance.spare_bytes -= before - allowance.left_bytes
        allowance.left_bytes = before
        return None
    return recipe


def describe(root: PackedMember) -> str:
    """How a member is packed, such as "gzip of tar of 3 files"."""
    left = sum(member.left_packed for member in root.walk(set()))
    return _story(root) + (f", {_several(left, 'stream')} left packed" if left else "")


def _story(member: PackedMember) -> str:
    if len(member.streams) != 1:
        names = collections.Counter(stream.format for stream in member.streams)
        return " and ".join(
            _several(count, f"{name} stream") for name, count in names.most_common(3)
        )
    name, _, _, _, contents = member.streams[0]
    if FORMATS[name].archive:
        files = sum(not each.name.endswith(b"/") for each in contents)
        return "folder" if name == "folder" else f"{name} of {_several(files, 'file')}"
    inner = _story(contents[-1].member)
    return f"{name} of {inner}" if inner else name


def _several(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
