"""Integers, or their differences, under a histogram that the code states first.

It is quick, and it suits any law: uniform, skewed, sparse or spiky. Arithmetic wraps at 2^64.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import MAX_TOTAL, Tape, code_weighted, tally
from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.compressors.signals.bins import (
    BEYOND,
    LEAST,
    Bins,
    choose_bins,
    rough_bits,
    trailing_zeros,
)
from kcomplex.compressors.signals.keys import MAX_HALVINGS, code_between, code_evenly
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_ORDER_WEIGHTS = (8, 8, 2, 1, 1)
_MAX_BINS = 2048
_EXCERPTS, _EXCERPT_SIZE = 8, 512
_CLOSE_BITS = 0.1  # Orders whose rough lengths are this close, for each value, are both planned.


class IntegerHistogram(NamedTuple):
    """A plan for some integers, with about how many bits they will take."""

    order: int
    bins: Bins
    bits: float

    def costs(self, values: NDArray[np.int64]) -> NDArray[np.float64]:
        """The bits of each value in a stretch, but for the first `order`."""
        return self.bins.costs(np.diff(values, self.order))


def excerpts(values: NDArray[Any]) -> NDArray[Any]:
    """A few evenly spread stretches, as rows; or all of a short array."""
    if values.size <= _EXCERPTS * _EXCERPT_SIZE:
        return values[None]
    return values[: values.size // _EXCERPTS * _EXCERPTS].reshape(_EXCERPTS, -1)[:, :_EXCERPT_SIZE]


def rough_rate(stretches: NDArray[np.int64]) -> float:
    """About how many bits each value takes, as it is or as a change."""
    return min(rough_bits(stretches.ravel()), rough_bits(np.diff(stretches).ravel()))


def plan_histogram(values: NDArray[np.int64]) -> IntegerHistogram:
    """The best order of differences, and bins for them, for one value or more."""
    first = int(values[0])
    if (values == first).all():
        return IntegerHistogram(0, Bins([first, first + 1], [1]), 6 + integer_bits(first))
    stretches, rates = excerpts(values), list[float]()
    for order in range(min(len(_ORDER_WEIGHTS), values.size - 1) or 1):
        rates.append(rough_bits(np.diff(stretches, order).ravel()))
        if order and rates[-1] >= rates[-2]:
            break
    plans = []
    for order, rate in enumerate(rates):
        # Rare changes may all have escaped the excerpts.
        if rate <= min(rates) + _CLOSE_BITS + 64 / values.size:
            bins, bits = choose_bins(np.diff(values, order))
            heads = [int(np.diff(values[: k + 1], k)[0]) for k in range(order)]
            first_edge = bins.edges[0] >> trailing_zeros(bins.edges[0])
            plans.append(
                IntegerHistogram(order, bins, bits + sum(map(integer_bits, [first_edge, *heads])))
            )
    return min(plans, key=lambda plan: plan.bits)


def code_differences(
    coder: Coder,
    size: int,
    values: NDArray[np.int64] | None = None,
    plan: IntegerHistogram | None = None,
) -> NDArray[np.int64]:
    """Code `size` integers, tallying each. A decoder passes no `values`."""
    coded = np.zeros(size, np.int64) if values is None else values.copy()
    if not size:
        return coded
    order, bins, _ = plan or plan_histogram(coded)
    order = coder.choice(order, _ORDER_WEIGHTS)
    require(order < size, "an order of differences is too high")
    for level in range(order):
        coded[level + 1 :] = np.diff(coded[level:])
        head = coder.integer(coded[level])
        require(LEAST <= head < BEYOND, "a value is out of range")
        coded[level] = head
    edges, roots = code_bins(coder, bins)
    if edges[-1] - edges[0] == 1:
        coded[order:] = edges[0]
    else:
        limits = _limits(edges)
        cumulative = np.cumsum(np.square([0, *roots]))
        for part in chunks(size):
            chunk = coded[part]
            _code_chunk(
                coder.tape(3 * chunk.size), chunk, 0 if part.start else order, limits, cumulative
            )
    if values is not None:
        return values
    for level in reversed(range(order)):
        np.cumsum(coded[level:], out=coded[level:])
    return coded


def code_in_bins(
    coder: Coder, values: NDArray[np.int64], edges: list[int], chosen: NDArray[np.int32], shift: int
) -> None:
    """Code keys whose bins the decoder knows, tallying each. A decoder's are filled in."""
    for part in chunks(values.size):
        tape = coder.tape((MAX_HALVINGS + 2) * values[part].size)
        _code_within(tape, values[part], _limits(edges), chosen[part], shift)


def _limits(edges: list[int]) -> NDArray[np.int64]:
    return np.array([edges[:-1], [edge - 1 for edge in edges[1:]]], np.int64)


@lean_kernel
def _code_within(
    tape: Tape,
    values: NDArray[np.int64],
    limits: NDArray[np.int64],
    chosen: NDArray[np.int32],
    shift: int,
) -> None:
    for at in range(values.size):
        values[at] = code_evenly(
            tape, values[at], limits[0, chosen[at]], limits[1, chosen[at]], shift
        )
        tally(tape, 1)


def code_bins(coder: Coder, bins: Bins) -> Bins:
    """Each edge is a count of zeros at its end, then its distance from the last in that unit."""
    count = coder.natural(len(bins.roots) - 1) + 1
    require(count <= _MAX_BINS, "a histogram has too many bins")
    edges, roots = (bins.edges + [0] * count)[: count + 1], (bins.roots + [0] * count)[:count]
    zeros = coder.natural(trailing_zeros(edges[0]) if edges[0] else 0)
    require(zeros < 64, "an edge is out of range")
    edges[0] = coder.integer(edges[0] >> zeros) << zeros
    for index in range(1, count + 1):
        edge, before = edges[index], edges[index - 1]
        wanted = min(trailing_zeros(edge), (edge - before).bit_length() - 1)
        zeros += coder.integer(wanted - zeros)
        require(0 <= zeros < 64, "an edge is out of range")
        units = coder.natural((edge >> zeros) - (before >> zeros) - 1) + 1
        edges[index] = (before >> zeros) + units << zeros
    require(edges[0] >= LEAST and edges[-1] <= BEYOND, "an edge is out of range")
    if count == 1:
        return Bins(edges, [1])
    for index in range(count):
        before = roots[index - 1] if index else 0
        roots[index] = before + coder.integer(roots[index] - before)
    require(0 < sum(root * root for root in roots) <= MAX_TOTAL, "a histogram's weights are wrong")
    return Bins(edges, roots)


@lean_kernel
def _code_chunk(
    tape: Tape,
    values: NDArray[np.int64],
    first: int,
    limits: NDArray[np.int64],
    cumulative: NDArray[np.int64],
) -> None:
    for at in range(values.size):
        if at >= first:
            chosen, left = 0, limits.shape[1]
            while left > 1:
                half = left >> 1
                chosen += half * (limits[0, chosen + half] <= values[at])
                left -= half
            chosen = code_weighted(tape, chosen, cumulative)
            low, high = limits[0, chosen], limits[1, chosen]
            values[at] = code_between(tape, values[at], low, high) if low < high else low
        tally(tape, 1)
