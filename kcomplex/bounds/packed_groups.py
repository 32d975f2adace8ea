"""Which members are coded together, so that like ones share what was learnt."""

import collections
from collections.abc import Hashable

import numpy as np

from kcomplex.compressors.packed.members import PackedMember
from kcomplex.data.value import Data, Form, Kind
from kcomplex.io.headers import headed_layout

# Tuned on wheels, jars, office files and PDFs from installed packages.
_SAMPLE_BYTES = 1024
_LEAST_GROUP_BYTES = 96  # Fewer do not pay for a header, and are written into the recipe.
_OWN_LAYOUT_BYTES = 1 << 10  # From here on, sound or an array is coded by itself.
_OWN_KIND_BYTES = 1 << 14  # From here on, tables are kept from prose.
_MOST_GROUPS = 1 << 12
_PLAIN = b"\t\n\r\f\b\x1b" + bytes(range(32, 256))
_TEXT, _BINARY = "text", "binary"


class Groups:
    """Numbers the groups in the order in which they are asked for."""

    def __init__(self, root: PackedMember) -> None:
        members = list(root.walk(set()))
        self._kinds = {member: _kind(member) for member in members if member.rest}
        self._sizes = collections.Counter[Hashable]()
        for member, kind in self._kinds.items():
            self._sizes[kind] += len(member.rest)
        # Names would spoil the first line of a lone text, and its code would be no help to them.
        texts = sum(kind == _TEXT for kind in self._kinds.values())
        self._label_kinds = _TEXT if texts > 1 else "names", _BINARY if texts > 1 else "fields"
        streams = (stream for member in members for stream in member.streams)
        for label in {note[2] for each in streams for note in each.notes if note[0] == "label"}:
            self._sizes[self._label_kind(label)] += len(label)
        self._numbers: dict[Hashable, int] = {}

    def number(self, what: PackedMember | bytes) -> int | None:
        """The group of a member's rest or of a label; None if it goes into the recipe."""
        kind = self._kinds.get(what) if isinstance(what, PackedMember) else self._label_kind(what)
        if not what or kind is None:
            return None
        size_bytes = max(self._sizes[kind], len(what) if isinstance(what, bytes) else 0)
        if size_bytes < _LEAST_GROUP_BYTES and not isinstance(kind, Form):
            return None
        if kind not in self._numbers and len(self._numbers) >= _MOST_GROUPS:
            kind = _BINARY
        return self._numbers.setdefault(kind, len(self._numbers))

    def _label_kind(self, label: bytes) -> Hashable:
        if 50 * len(label.translate(None, _PLAIN)) <= len(label) + 50 * (len(label) > 12):
            return self._label_kinds[0]
        return self._label_kinds[1] if len(label) > _LEAST_GROUP_BYTES else None

    def contents(self, joined: list[bytearray]) -> list[tuple[Data, bool]]:
        """Each group as data, and whether more than the fast effort could gain on it."""
        found = []
        for kind, raw in zip(self._numbers, joined, strict=True):
            data = Data(Kind.BYTES, np.frombuffer(raw, np.uint8))
            if isinstance(kind, Form):
                data = kind._replace(shape=(-1, *kind.shape)).from_raw(data.raw)
            found.append((data, kind != "opaque"))
        return found


def _kind(member: PackedMember) -> Hashable:
    rest = member.rest
    if isinstance(member.hint, Form):  # Pictures of one width are stacked.
        return member.hint._replace(shape=member.hint.shape[1:])
    if member.hint:
        return member.hint
    if len(rest) >= _OWN_LAYOUT_BYTES and headed_layout(np.frombuffer(rest, np.uint8)):
        return member
    middle = len(rest) // 2
    sample = rest[:_SAMPLE_BYTES] + rest[max(middle, _SAMPLE_BYTES) : middle + _SAMPLE_BYTES]
    if 50 * len(sample.translate(None, _PLAIN)) > len(sample):
        return "noise" if len(set(rest[middle : middle + _SAMPLE_BYTES])) > 240 else _BINARY
    if len(rest) < _OWN_KIND_BYTES:
        return _TEXT
    if rest.startswith(b">"):
        return "sequences"
    return "table" if len(sample.translate(None, b"0123456789")) < 0.85 * len(sample) else _TEXT
