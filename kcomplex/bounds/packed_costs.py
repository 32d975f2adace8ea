"""Where the bits of packed bytes go: by byte of the file, and by member."""

import collections
import os
from typing import NamedTuple

import numpy as np

from kcomplex.bounds.contest import Outcome
from kcomplex.coding.ledger import Costs
from kcomplex.compressors.packed.members import PackedMember
from kcomplex.compressors.packed.recipe_code import GroupPiece

_MOST_POINTS = 1 << 21  # For a piece. Contents may be far larger than their file.


class RunningBits(NamedTuple):
    """The bits spent up to some places in a group. Between them, bits are spent evenly."""

    places: Costs
    bits: Costs


def running_bits(piece: Outcome) -> RunningBits:
    """Those of one piece, from its start, which is left out."""
    costs = np.array([float(piece.code.bits)]) if piece.costs is None else piece.costs
    starts = np.arange(0, costs.size, -(-costs.size // _MOST_POINTS))
    places = np.append(starts[1:], costs.size) * (piece.size_bytes / costs.size)
    return RunningBits(places, np.add.reduceat(costs, starts).cumsum())


def share_out(
    root: PackedMember,
    pieces: dict[PackedMember, GroupPiece],
    groups: list[list[RunningBits]],
    total_bits: float,
) -> tuple[Costs, dict[str, float]]:
    """Each member's bits lie, in their order, over the bytes that hold it. A copy has none."""
    by_name, seen = collections.defaultdict[str, float](float), set[PackedMember]()
    curves = [_joined(group) for group in groups]

    def charge(member: PackedMember, path: str, costs: Costs) -> None:
        by_name[path] += 0
        if member in seen:
            return
        seen.add(member)

        def cells(start: int, stop: int) -> Costs:
            first = start * costs.size // member.size_bytes
            return costs[first : max(first + 1, stop * costs.size // member.size_bytes)]

        edges = [0, *(edge for each in member.streams for edge in (each.start, each.stop))]
        gaps = zip(edges[::2], [*edges[1::2], member.size_bytes], strict=True)
        if piece := pieces.get(member):
            at = piece.start
            for start, stop in (gap for gap in gaps if gap[0] < gap[1]):
                own = cells(start, stop)
                places = np.linspace(at, at + stop - start, own.size + 1)
                spent = np.interp(places, *curves[piece.group])
                own += np.diff(spent)
                by_name[path] += float(spent[-1] - spent[0])
                at += stop - start
        for placed in (each for stream in member.streams for each in stream.contents):
            if placed.member.size_bytes:
                inner = "/".join(filter(None, (path, os.fsdecode(placed.name))))
                charge(placed.member, inner, cells(placed.start, placed.stop))

    charge(root, "", costs := np.zeros(root.size_bytes))
    by_name.pop("")
    return costs + (total_bits - costs.sum()) / costs.size, dict(by_name)


def _joined(group: list[RunningBits]) -> RunningBits:
    places, bits = [np.zeros(1)], [np.zeros(1)]
    for piece in group:
        places.append(places[-1][-1] + piece.places)
        bits.append(bits[-1][-1] + piece.bits)
    return RunningBits(np.concatenate(places), np.concatenate(bits))
