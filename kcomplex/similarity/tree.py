"""What is read off a square matrix of distances: the nearest pairs, and a tree."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.text import printable

_MOST_ORDERED = 300  # The best order of the leaves takes cubic time.
_BARE_NAME = re.compile(r"[A-Za-z0-9.-]+")  # Newick reads a bare underscore as a space.


class Pair(NamedTuple):
    """An item and its nearest other, by their places."""

    distance: float
    first: int
    second: int


def nearest_pairs(matrix: NDArray[np.float64]) -> list[Pair]:
    """Each of two or more items with its nearest other, closest first and no pair twice."""
    pairs: dict[frozenset[int], Pair] = {}
    for index, row in enumerate(matrix):
        other = int(np.delete(row, index).argmin())
        other += other >= index
        pairs.setdefault(frozenset((index, other)), Pair(float(row[other]), index, other))
    return sorted(pairs.values())


def cluster(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """SciPy's linkage matrix, by average distance (UPGMA)."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    ordered = len(matrix) <= _MOST_ORDERED
    return np.asarray(linkage(squareform(matrix), "average", optimal_ordering=ordered))


def newick(links: NDArray[np.float64], names: Sequence[str]) -> str:
    """The tree as text. The path between two leaves is as long as their clusters' distance."""
    nodes = {place: (_quoted(name), 0.0) for place, name in enumerate(names)}
    for place, (left, right, distance, _) in enumerate(links, len(names)):
        children = nodes.pop(int(left)), nodes.pop(int(right))
        branches = (f"{text}:{max(distance / 2 - height, 0):.6f}" for text, height in children)
        nodes[place] = f"({','.join(branches)})", distance / 2
    return nodes.popitem()[1][0] + ";"


def _quoted(name: str) -> str:
    name = printable(name)
    return name if _BARE_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'"
