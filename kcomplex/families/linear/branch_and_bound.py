"""The best subset of each size, by branch and bound over a QR factorisation.

A node is an ordered list of columns, and yields the fits of all its prefixes. Its children each
drop one column, at or after the place where it dropped one itself (Gatu and Kontoghiorghes). No
descendant fits better than all the node's columns do, which prunes most of the tree.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import Design, Subset, r_factor
from kcomplex.numerics.least_squares import TIE, forward_order
from kcomplex.runtime.jit import lean_kernel

MAX_WIDTH = 40
_MOST_NODES = 1 << 20  # The whole tree of 21 columns.

# What the walk keeps for each depth, after the node's columns.
_FIRST, _NEXT = -2, -1


def exact_subsets(design: Design, most: int) -> tuple[list[Subset], bool]:
    """The best subsets found of sizes up to `most`, and whether the search proved them best."""
    width = design.width
    triangle = r_factor(design.columns, design.y)
    order, rank = forward_order(triangle, design.least_distance, width)
    most = min(most, rank)
    triangles = np.zeros((width + 1, width + 1, width + 1))
    triangles[0] = np.linalg.qr(triangle[:, [*order, width]], "r")
    nodes = np.zeros((width + 1, width + 2), np.int64)
    nodes[0, :width] = order
    squares, members = np.full(most + 1, np.inf), np.zeros((most + 1, width), np.int64)
    proven = _walk(triangles, nodes, squares, members, design.floor, design.least_distance)
    found = [
        Subset(tuple(sorted(members[size, :size].tolist())), float(squares[size]))
        for size in range(1, most + 1)
        if np.isfinite(squares[size])
    ]
    return [design.empty, *found], proven


@lean_kernel
def _walk(
    triangles: Floats,
    nodes: NDArray[np.int64],
    squares: Floats,
    members: NDArray[np.int64],
    floor: float,
    least_distance: float,
) -> bool:
    """Visit the tree depth first, filling `squares` and `members`; False if it was cut short."""
    width, most, depth = len(nodes) - 1, squares.size - 1, 0
    for _ in range(_MOST_NODES):
        triangle, node, size = triangles[depth], nodes[depth], width - depth
        sound = node[_FIRST]  # How many leading columns are independent.
        while sound < size and abs(triangle[sound, sound]) > least_distance:
            sound += 1
        left = 0.0
        for prefix in range(size, node[_FIRST], -1):
            left += triangle[prefix, size] ** 2
            if prefix <= min(sound, most) and max(left, floor) < squares[prefix] * (1 - TIE):
                squares[prefix] = max(left, floor)
                for at in range(prefix):
                    members[prefix, at] = node[at]
        node[_NEXT] = min(size - 2, sound, most - 1)

        while True:
            size, dropped = width - depth, nodes[depth, _NEXT]
            if dropped < nodes[depth, _FIRST]:
                depth -= 1
                if depth < 0:
                    return True
                continue
            nodes[depth, _NEXT] -= 1
            # A child's prefixes are longer than `dropped`, and the shortest has the least to beat.
            if max(triangles[depth, size, size] ** 2, floor) < squares[dropped + 1] * (1 - TIE):
                break
        _drop(triangles[depth], triangles[depth + 1], size, dropped)
        for at in range(size - 1):
            nodes[depth + 1, at] = nodes[depth, at + (at >= dropped)]
        depth += 1
        nodes[depth, _FIRST] = dropped
    return False


@lean_kernel
def _drop(parent: Floats, child: Floats, size: int, dropped: int) -> None:
    """The triangle without one column, from that row on, by Givens's rotations."""
    for column in range(dropped, size):
        child[dropped, column] = parent[dropped, column + 1]
    for row in range(dropped, size):
        upper, lower = child[row, row], parent[row + 1, row + 1]
        length = math.sqrt(upper * upper + lower * lower)
        cosine, sine = (upper / length, lower / length) if length > 0 else (1.0, 0.0)
        child[row, row] = length
        for column in range(row + 1, size):
            upper, lower = child[row, column], parent[row + 1, column + 1]
            child[row, column] = cosine * upper + sine * lower
            child[row + 1, column] = cosine * lower - sine * upper
