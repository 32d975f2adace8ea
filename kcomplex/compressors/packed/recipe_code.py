"""The code for a member's tree. Its plain bytes are coded apart, in groups, and come first.

member = copy-of  |  piece stream-count (format gap notes)*
piece  = size group  |  size bytes
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from kcomplex.coding.coder import Coder, require
from kcomplex.compressors.packed.adaptive import MAX_COUNT, AdaptiveCoder
from kcomplex.compressors.packed.deflate.blocks import DeflateBlock
from kcomplex.compressors.packed.deflate.corrections import code_blocks
from kcomplex.compressors.packed.formats import FORMATS
from kcomplex.compressors.packed.limits import (
    DEFLATE_BLOCK_BYTES,
    MAX_DEPTH,
    NOTE_BYTES,
    Allowance,
    check,
)
from kcomplex.compressors.packed.members import PackedMember
from kcomplex.compressors.packed.recipe import ContentHint, Recipe

_NAMES = list(FORMATS)
_SAME, _NEW, _SEEN, _CHANGED = range(4)  # How a label stands to its key's earlier ones.
_MOST_CHANGED_BYTES = 64
_ALPHABETS = (b"abcdefghijklmnopqrstuvwxyz./_- ", b"\0", bytes(range(256)), b"0123456789")
_ALPHABET_OF = [
    min(range(4), key=lambda at: (byte not in _ALPHABETS[at], at == 2)) for byte in range(256)
]


class GroupPiece(NamedTuple):
    """Where some of a member's bytes went."""

    group: int
    start: int
    stop: int


class _NoteCoder(AdaptiveCoder):
    """Codes the notes either way."""

    def __init__(self, coder: Coder, groups: list[bytearray]) -> None:
        super().__init__(coder)
        self.groups = groups
        self._taken = [0] * len(groups)
        self._labels: dict[str, bytes] = {}
        self._seen: dict[str, tuple[list[bytes], dict[bytes, int]]] = {}

    def piece(self, key: str, value: bytes, group: int | None) -> bytes:
        """Code bytes that lie next in a group or, for None, right here."""
        size = self.number((key, "size"), len(value))
        index = self.count((key, "group"), 0 if group is None else group + 1) - 1 if size else -1
        if index < 0:
            require(size <= MAX_COUNT, "a label is too long")
            return bytes(self._byte(byte) for byte in value.ljust(size))
        if not self.coder.decoding:
            self.groups[index] += value
            return value
        require(index < len(self.groups), "a group is missing")
        start, self._taken[index] = self._taken[index], self._taken[index] + size
        require(start + size <= len(self.groups[index]), "a group is too short")
        return bytes(memoryview(self.groups[index])[start : start + size])

    def _byte(self, byte: int) -> int:
        alphabet = _ALPHABETS[self.count("alphabet", _ALPHABET_OF[byte]) % len(_ALPHABETS)]
        return alphabet[self.coder.uniform(alphabet.find(byte), len(alphabet))]

    def label(self, key: str, value: bytes, group_of: Callable[[bytes], int | None]) -> bytes:
        """Code a label by the earlier ones of its key."""
        last = self._labels.get(key, b"")
        seen, indices = self._seen.setdefault(key, ([b""], {b"": 0}))
        alike = len(value) == len(last) <= _MOST_CHANGED_BYTES and 0 in value
        way = _SAME if value == last else _SEEN if value in indices else _CHANGED if alike else _NEW
        way = self.count((key, "label"), way)
        if way == _SAME:
            return last
        if way == _SEEN:
            value = seen[self.coder.uniform(indices.get(value, 0), len(seen))]
        elif way == _CHANGED:
            require(len(last) <= _MOST_CHANGED_BYTES, "a label is too long")
            value = bytes(
                self._byte(new) if self.count((key, place), new != old) else old
                for place, (new, old) in enumerate(zip(value.ljust(len(last)), last, strict=True))
            )
        else:
            pairs = enumerate(zip(last[:255], value, strict=False))
            shared = next((at for at, (a, b) in pairs if a != b), min(len(last), len(value), 255))
            shared = self.number((key, "shared"), shared * (shared > 2))
            value = last[:shared] + self.piece("label", value[shared:], group_of(value[shared:]))
        if value not in indices:
            indices[value] = len(seen)
            seen.append(value)
        self._labels[key] = value
        return value

    def copy(self, index: int | None, members: int) -> int | None:
        """Code which of the members so far this is, or None for a new one."""
        if not members or not self.count("copy", index is not None):
            return None
        return self.coder.uniform(index or 0, members)


class RecipeWriter:
    """Codes a tree, and sorts its plain bytes into `groups`, which `group_of` numbers.

    That is asked about each member, and about each label that is new.
    """

    def __init__(
        self, coder: Coder, group_of: Callable[[PackedMember | bytes], int | None]
    ) -> None:
        self.groups: list[bytearray] = []
        self.pieces: dict[PackedMember, GroupPiece] = {}
        self._notes, self._group_of = _NoteCoder(coder, self.groups), group_of
        self._indices: dict[PackedMember, int] = {}

    def _group(self, what: PackedMember | bytes) -> int | None:
        if (group := self._group_of(what)) == len(self.groups):
            self.groups.append(bytearray())
        return group

    def write(self, member: PackedMember) -> None:
        """Code a member and all within it."""
        notes = self._notes
        if notes.copy(self._indices.get(member), len(self._indices)) is not None:
            return
        group = self._group(member)
        notes.piece("rest", member.rest, group)
        if group is not None:
            stop = len(self.groups[group])
            self.pieces[member] = GroupPiece(group, stop - len(member.rest), stop)
        notes.number("streams", len(member.streams))
        done = 0
        for stream in member.streams:
            notes.count("format", _NAMES.index(stream.format))
            notes.number("gap", stream.start - done)
            for kind, *values in stream.notes:
                if kind == "content":
                    self.write(values[0].member)
                elif kind == "blocks":
                    list(code_blocks(notes, *values))
                elif kind == "label":
                    notes.label(values[0], values[1], self._group)
                else:
                    getattr(notes, kind)(*values)
            done = stream.stop
        if member.size_bytes:
            self._indices[member] = len(self._indices)


class _Rebuilder(Recipe):
    """Reads a member's recipes, and puts its bytes together."""

    unpacking = False

    def __init__(
        self, notes: _NoteCoder, allowance: Allowance, made: list[bytes], depth: int
    ) -> None:
        self._notes, self.allowance, self._made, self._depth = notes, allowance, made, depth
        self._out = bytearray()

    def read(self) -> bytes:
        notes = self._notes
        if (index := notes.copy(None, len(self._made))) is not None:
            return self._made[index]
        rest, taken = notes.piece("rest", b"", None), 0
        for _ in range(notes.number("streams")):
            index, gap = self.count("format"), notes.number("gap")
            require(index < len(_NAMES) and self._depth < MAX_DEPTH, "a format is impossible")
            self.put(rest[taken : taken + gap])
            taken, self.start = taken + gap, self.at
            FORMATS[_NAMES[index]].follow(self)
        self.put(rest[taken:])
        if value := bytes(self._out):
            self._made.append(value)
        return value

    def count(self, key: Hashable, value: int = 0) -> int:
        self.allowance.spend(NOTE_BYTES)
        return self._notes.count(key)

    def number(self, key: Hashable, value: int = 0) -> int:
        self.allowance.spend(NOTE_BYTES)
        return self._notes.number(key)

    def label(self, key: str, value: bytes = b"") -> bytes:
        value = self._notes.label(key, b"", lambda _: None)
        self.allowance.spend(NOTE_BYTES + len(value))
        return value

    def content(self, value: bytes, name: bytes = b"", hint: ContentHint = None) -> bytes:
        value = _Rebuilder(self._notes, self.allowance, self._made, self._depth + 1).read()
        self.allowance.spend(NOTE_BYTES + len(value))
        return value

    def blocks(
        self, content: bytes, blocks: list[DeflateBlock], row_bytes: int
    ) -> list[DeflateBlock]:
        for block in code_blocks(self._notes, content, [], row_bytes):
            self.allowance.spend(DEFLATE_BLOCK_BYTES)
            blocks.append(block)
        return blocks

    def put(self, value: bytes) -> None:
        self.allowance.spare_bytes -= len(value)
        check(self.allowance.spare_bytes >= 0)
        self._out += value
        self.at = len(self._out)

    def reserve(self, size_bytes: int) -> slice:
        self.put(bytes(size_bytes))
        return slice(self.at - size_bytes, self.at)

    def settle(self, key: str, place: slice, expected: bytes) -> bytes:
        value = self.label(key) if self.flag((key, "odd")) else expected
        check(len(value) == place.stop - place.start)
        self._out[place] = value
        return value


def rebuild(coder: Coder, groups: list[bytearray], size_bytes: int) -> bytes:
    """Decode what a `RecipeWriter` wrote of `size_bytes`, within the limits of their unpacking."""
    allowance = Allowance(size_bytes)
    allowance.spare_bytes += size_bytes  # All that is put is some content, or the whole.
    return _Rebuilder(_NoteCoder(coder, groups), allowance, [], 0).read()
