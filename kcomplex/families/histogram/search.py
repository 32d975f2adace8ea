"""The histograms worth comparing: regular ones, and the best irregular one of each size."""

import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import natural_bits
from kcomplex.families.histogram.axis import address_bits, roundest, roundness
from kcomplex.families.histogram.lengths import Binning
from kcomplex.families.histogram.tally import Tally
from kcomplex.numerics.partitions.costs import Cost, Summaries
from kcomplex.numerics.partitions.pelt import optimal, partitions_by_size, sizes_around
from kcomplex.runtime.jit import kernel, lean_kernel

MAX_BINS = 1 << 16
_ALL_REGULAR = 100  # Past this many bins, regular histograms are tried at intervals.
_REGULAR_GROWTH = 1.03
_SPLIT_NATS = 1.5  # What halving a stretch must gain to be looked into: far less than a bin costs.
_EXTRA_HALVINGS = 2  # Beyond those that gain, to give the edges some choice.
_SURE_DEPTH = 12  # Stretches with under 2^-12 of the values are halved only while that gains.
_WIDTH_NATS = 1.5  # The usual cost of stating the size of a bin's width.
_SIZE_GROWTH = 1.15
_PATH_WORK = 1_000_000


def regular_binnings(tally: Tally, most: int) -> list[Binning]:
    """Histograms of up to `most` equal bins that share out no much-tied value's room."""
    axis, heavy = tally.axis, tally.heavy
    most = min(most, axis.cells, MAX_BINS)
    steps = math.ceil(math.log(max(most / _ALL_REGULAR, 1), _REGULAR_GROWTH))
    sizes = [*range(1, _ALL_REGULAR), *(_ALL_REGULAR * _REGULAR_GROWTH ** np.arange(steps + 1))]
    if heavy.size:
        sizes += list(np.rint(axis.cells / np.median(tally.rooms[heavy]) / np.arange(1, 9)))
    widths = {-(-axis.cells // min(max(int(size), 1), most)) for size in sizes}
    found = []
    for size in sorted({-(-axis.cells // width) for width in widths}):
        edges = axis.equal_edges(size)
        if not heavy.size or _are_clear(tally, heavy, edges[1:-1]):
            below = tally.count_below(edges)
            found.append(Binning(edges, below[1:] - below[:-1], None, natural_bits(size - 1)))
    return found


def irregular_binnings(
    tally: Tally, sizes: Collection[int] | None = None, most: int = MAX_BINS
) -> list[Binning]:
    """The best bins of each of these `sizes`; by default of all sizes up to twice the likeliest."""
    addresses = candidate_addresses(tally)
    edges = tally.axis.edges_at(addresses)
    below, atoms = tally.count_below(edges), bin_atoms(tally, addresses)
    likeliest = max(1, addresses.size >> _EXTRA_HALVINGS + 1)
    for _ in range(2):
        penalty = _WIDTH_NATS + math.log(1 + math.e * tally.total / likeliest) / 2
        likeliest = min(optimal(Cost.BINS, atoms, 0, penalty).size - 1, most, MAX_BINS)
    sizes = sizes or {
        min(size, most, MAX_BINS) for size in sizes_around(likeliest, _SIZE_GROWTH, 2)
    }
    partitions = partitions_by_size(Cost.BINS, atoms, 0, penalty, sizes, _PATH_WORK)
    chosen = [addresses[bounds] for bounds in partitions]
    lengths = address_bits(tally.axis.depth, chosen).tolist() if partitions else []
    return [
        Binning(edges[bounds], np.diff(below[bounds]), own, bits + natural_bits(bounds.size - 2))
        for bounds, own, bits in zip(partitions, chosen, lengths, strict=True)
    ]


def bin_atoms(tally: Tally, addresses: NDArray[np.int64]) -> Summaries:
    """The summaries of the stretches between rising addresses."""
    edges = tally.axis.edges_at(addresses)
    widths = np.diff([tally.count_below(edges), edges, addresses])
    return np.ascontiguousarray(np.vstack([widths, roundness(addresses[1:])]).T, np.float64)


def candidate_addresses(tally: Tally) -> NDArray[np.int64]:
    """Where an edge may pay: the line is halved again and again wherever the halves differ."""
    axis, heavy = tally.axis, tally.heavy
    top, scale = 1 << axis.depth, math.ldexp(axis.cells, -axis.depth)
    inner = np.array(_halvings(tally.cells, tally.below, tally.rooms, top, scale), np.int64)
    if heavy.size:
        middles, slacks = _clear_places(tally, heavy, axis.edges_at(inner))
        moved = slacks > 0
        lowest = np.ceil((middles[moved] - slacks[moved]) / scale).astype(np.int64).clip(1)
        highest = ((middles[moved] + slacks[moved]) / scale).astype(np.int64)
        inner[moved] = roundest(lowest, np.maximum(lowest, highest))
    addresses = np.concatenate(([0, top], inner[inner < top]))
    edges = axis.edges_at(addresses)
    # Of two addresses for one edge, the rounder is kept.
    order = np.lexsort((-roundness(np.where(addresses, addresses, top)), edges))
    return addresses[order[np.diff(edges[order], prepend=-1) > 0]]


def _clear_places(
    tally: Tally, heavy: NDArray[np.int64], edges: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For edges in a heavy value's room, where that room ends and how exactly; else no slack."""
    cells, after = tally.cells, np.searchsorted(tally.cells, edges)
    lower, upper = np.maximum(after - 1, 0), np.minimum(after, cells.size - 1)
    gaps = np.where(lower < upper, cells[upper] - cells[lower], np.inf)
    reach = np.minimum(np.maximum(tally.rooms[lower], tally.rooms[upper]), gaps) / 2
    places, slacks = edges.astype(np.float64), np.zeros(edges.size)
    for side, neighbours in ((1, lower), (-1, upper)):
        distance = side * (edges - (cells[neighbours] + 0.5))
        counts = tally.below[neighbours + 1] - tally.below[neighbours]
        slack = np.maximum(reach / np.sqrt(counts) / 2, 0.5)  # Too little to show in the counts.
        is_heavy = heavy[np.searchsorted(heavy, neighbours).clip(max=heavy.size - 1)] == neighbours
        inside = is_heavy & (distance > 0) & (distance < reach - slack)
        places[inside] = (cells[neighbours] + 0.5 + side * reach)[inside]
        slacks[inside] = slack[inside]
    return places, slacks


def _are_clear(tally: Tally, heavy: NDArray[np.int64], edges: NDArray[np.int64]) -> bool:
    return not _clear_places(tally, heavy, edges)[1].any()


@kernel
def _halvings(
    cells: NDArray[np.int64],
    below: NDArray[np.int64],
    rooms: NDArray[np.int64],
    top: int,
    scale: float,
) -> list[int]:
    """The middles of a tree of halvings, pruned leniently and then grown a little."""
    # A node has its addresses, its places in `cells`, its parent, and halvings in hand.
    nodes = [(0, top, 0, cells.size, -1, _EXTRA_HALVINGS + 1)]
    few = below[-1] >> _SURE_DEPTH
    gains, node = [0.0], 0
    while node < len(nodes):
        start, stop, first, beyond, _, credit = nodes[node]
        middle = (start + stop) >> 1
        low, edge, high = int(start * scale), int(middle * scale), int(stop * scale)
        gains[node] = -math.inf
        wanted = credit > 0 or below[beyond] - below[first] > few
        if wanted and high - low > 1 and _is_divisible(below, rooms, first, beyond, high - low):
            split = _first_from(cells, first, beyond, edge)
            left, right = below[split] - below[first], below[beyond] - below[split]
            whole = _spread_nats(left + right, high - low)
            halves = _spread_nats(left, edge - low) + _spread_nats(right, high - edge)
            gains[node] = whole - halves - _SPLIT_NATS
            credit = _EXTRA_HALVINGS + 1 if gains[node] > _SPLIT_NATS else credit - 1
            nodes.append((start, middle, first, split, node, credit))
            nodes.append((middle, stop, split, beyond, node, credit))
            gains.append(0.0)
            gains.append(0.0)
        node += 1
    for node in range(len(nodes) - 1, 0, -1):
        gains[nodes[node][4]] += max(gains[node], 0.0)
    middles, spares = [0], [0]
    for node in range(len(nodes)):
        start, stop, _, _, parent, _ = nodes[node]
        spare = spares[parent + 1] if node else _EXTRA_HALVINGS + 1
        if spare <= _EXTRA_HALVINGS or gains[node] <= 0:
            spare -= 1
        spares.append(spare)
        if spare > 0 and gains[node] > -math.inf:
            middles.append((start + stop) >> 1)
    return middles


@lean_kernel
def _is_divisible(
    below: NDArray[np.int64], rooms: NDArray[np.int64], first: int, beyond: int, width: int
) -> bool:
    if beyond - first <= 3:
        for place in range(first, beyond):
            if width < 2 * rooms[place]:
                return False
    return bool(below[beyond] - below[first] > 2)


@lean_kernel
def _first_from(cells: NDArray[np.int64], first: int, beyond: int, edge: int) -> int:
    while first < beyond:
        middle = (first + beyond) >> 1
        first, beyond = (middle + 1, beyond) if cells[middle] < edge else (first, middle)
    return first


@lean_kernel
def _spread_nats(count: int, width: int) -> float:
    return count * math.log(width / count) if count else 0.0
