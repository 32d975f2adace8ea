"""Where the bits of packed bytes go: by byte of the file, and by member."""

import collections
import os

import numpy as np

from kcomplex.coding.ledger import Costs
from kcomplex.compressors.packed.members import PackedMember
from kcomplex.compressors.packed.recipe_code import GroupPiece


def share_out(
    root: PackedMember,
    pieces: dict[PackedMember, GroupPiece],
    groups: list[Costs],
    total_bits: float,
) -> tuple[Costs, dict[str, float]]:
    """Each member's bits lie, in their order, over the bytes that hold it. A copy has none."""
    by_name, seen = collections.defaultdict[str, float](float), set[PackedMember]()

    def costs_of(member: PackedMember, path: str) -> Costs:
        costs, outside = np.zeros(member.size_bytes), np.ones(member.size_bytes, bool)
        by_name[path] += 0
        if member in seen:
            return costs
        seen.add(member)
        for stream in member.streams:
            outside[stream.start : stream.stop] = False
            for placed in stream.contents:
                if placed.member.size_bytes:
                    inner = "/".join(filter(None, (path, os.fsdecode(placed.name))))
                    place = costs[placed.start : placed.stop]
                    place += _stretched(costs_of(placed.member, inner), place.size)
        if piece := pieces.get(member):
            costs[outside] = own = groups[piece.group][piece.start : piece.stop]
            by_name[path] += float(own.sum())
        return costs

    costs = costs_of(root, "")
    by_name.pop("")
    return costs + (total_bits - costs.sum()) / costs.size, dict(by_name)


def _stretched(costs: Costs, size: int) -> Costs:
    """The same bits over another number of places."""
    totals = np.concatenate([[0], costs.cumsum()])
    edges = np.interp(np.linspace(0, costs.size, size + 1), np.arange(totals.size), totals)
    return np.asarray(np.diff(edges))
