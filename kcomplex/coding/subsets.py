"""Codes for k places of n, in log2 C(n, k) bits.

By rank suits a small k, and in sequence a large share. Between them, halving codes 200 places of
2**24 thirty times as fast as the one, and a hundred times as fast as the other.
"""

import bisect
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, decoding, narrow, peek, tally
from kcomplex.coding.coder import Coder
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_WEIGHT_BITS = 28


def subset_bits(size: int, count: int) -> float:
    """log2 C(size, count): the length of these codes, which take both numbers as known."""
    nats = math.lgamma(size + 1) - math.lgamma(count + 1) - math.lgamma(size - count + 1)
    return max(nats / math.log(2), 0.0)


def subset_rank(places: Iterable[int]) -> int:
    """The rank of rising places, from 0, in the combinatorial number system."""
    return sum(math.comb(place, nth) for nth, place in enumerate(places, 1))


def subset_at_rank(rank: int, size: int, count: int) -> list[int]:
    """The reverse of `subset_rank`, for `count` places of `size`."""
    places: list[int] = []
    for nth in range(count, 0, -1):
        places.append(bisect.bisect(range(size), rank, key=lambda at: math.comb(at, nth)) - 1)
        rank -= math.comb(places[-1], nth)
    return places[::-1]


def code_by_rank(coder: Coder, size: int, count: int, places: Iterable[int] = ()) -> list[int]:
    """Code rising places as one number. The time grows steeply with `count`, hardly with `size`."""
    rank = coder.uniform(subset_rank(places), math.comb(size, count))
    return subset_at_rank(rank, size, count)


def code_by_halving(
    coder: Coder, size: int, count: int, places: Sequence[int] = (), start: int = 0
) -> list[int]:
    """Code rising places, from `start` on, by how many lie in the lower half, and so on."""
    if count <= 1:
        return [start + coder.uniform(sum(places) - start, size) for _ in range(count)]
    half = size // 2
    least, weights = max(0, count - (size - half)), _hypergeometric(half, size - half, count)
    lower = least + coder.choice(bisect.bisect_left(places, start + half) - least, weights)
    return code_by_halving(coder, half, lower, places[:lower], start) + code_by_halving(
        coder, size - half, count - lower, places[lower:], start + half
    )


def _hypergeometric(lower: int, upper: int, count: int) -> list[int]:
    """Weights for each possible number of the places that lie among the `lower` ones."""
    least, most = max(0, count - upper), min(count, lower)
    mode = (count + 1) * (lower + 1) // (lower + upper + 2)
    weights = {mode: 1 << _WEIGHT_BITS}
    for at in range(mode, most):
        ways, others = (count - at) * (lower - at), (at + 1) * (upper - count + at + 1)
        weights[at + 1] = weights[at] * ways // others
    for at in range(mode, least, -1):
        ways, others = at * (upper - count + at), (count - at + 1) * (lower - at + 1)
        weights[at - 1] = weights[at] * ways // others
    return [weights[at] or 1 for at in range(least, most + 1)]


def code_in_sequence(
    coder: Coder, size: int, count: int, mask: NDArray[np.bool_] | None = None
) -> NDArray[np.bool_]:
    """Code a mask with `count` places set, in time linear in `size`. A decoder passes no mask."""
    if mask is not None and (mask.shape != (size,) or np.count_nonzero(mask) != count):
        raise ValueError(f"the mask does not have {count} places of {size}")
    coded = np.zeros(size, np.bool_) if mask is None else np.array(mask, np.bool_)
    for span in chunks(size):
        chunk = coded[span]
        count = _code_chunk(coder.tape(chunk.size), chunk, size - span.start, count)
    return coded


@lean_kernel
def code_membership(tape: Tape, member: bool, left: int, count: int) -> bool:
    """A step of the code in sequence: whether the next of `left` places is one of the `count`."""
    if peek(tape, left) < count if decoding(tape) else member:
        narrow(tape, 0, count, left)
        return True
    narrow(tape, count, left, left)
    return False


@lean_kernel
def _code_chunk(tape: Tape, mask: NDArray[np.bool_], left: int, count: int) -> int:
    for at in range(mask.size):
        mask[at] = code_membership(tape, mask[at], left - at, count)
        count -= mask[at]
        tally(tape, 1)
    return count
