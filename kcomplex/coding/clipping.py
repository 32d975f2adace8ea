"""Noise that is clipped to a range, as a camera's is: each end takes the whole tail beyond it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import Law, upper_tail
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.progress import chunks

RARE = 2.0**-24  # Below this mass, the coder's floor on probabilities may decide the length.
_MAX_END = 1 << 32
_PILE_SHARE, _LEAST_PILE = 0.001, 8
_LEAST_WIDTH = 2.0**-12  # In scales. The tails on either side of a narrower step would cancel.
_CHUNK = 1 << 15


class Ends(NamedTuple):
    """The least and the greatest value, in steps of the grid."""

    low: int
    high: int


UNCLIPPED = Ends(-(1 << 62), 1 << 62)


def piled_ends(steps: NDArray[np.int64]) -> Ends | None:
    """The range of the values, if so many lie at its ends that they may have been clipped."""
    ends = Ends(int(steps.min()), int(steps.max()))
    piled = np.count_nonzero((steps == ends.low) | (steps == ends.high))
    many = piled >= max(_LEAST_PILE, _PILE_SHARE * steps.size)
    return ends if many and -_MAX_END < ends.low < ends.high < _MAX_END else None


def code_ends(coder: Coder, ends: Ends | None = None) -> Ends | None:
    """Code a range, or that there is none."""
    if not coder.flag(ends is not None):
        return None
    low, high = ends or (0, 1)
    low = coder.integer(low)
    high = low + 1 + coder.natural(high - low - 1)
    require(-_MAX_END < low < high < _MAX_END, "a range is too wide")
    return Ends(low, high)


def check_within(ends: Ends, steps: NDArray[np.int64]) -> None:
    """Refuse to code values beyond the ends."""
    if steps.size and not ends.low <= steps.min() <= steps.max() <= ends.high:
        raise ValueError("the data leaves the range of this model")


def code_clipped(
    coder: Coder,
    law: Law,
    scale: float,
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64] | None = None,
) -> NDArray[np.int64]:
    """Code one integer within `ends` for each of `means`. A decoder passes no `steps`."""
    coded = np.full(means.size, ends.low) if steps is None else steps.flatten()
    check_within(ends, coded)
    for span in chunks(coded.size, _CHUNK):
        chunk = coded[span]
        tape = coder.tape(chunk.size * (ends.high - ends.low).bit_length())
        _code_chunk(tape, int(law), scale, ends, means[span], chunk)
    return coded


def clipped_bits(
    law: Law, scale: float, ends: Ends, means: NDArray[np.float64], steps: NDArray[np.int64]
) -> float:
    """The length of `code_clipped`."""
    found, coder = masses(law, np.full(means.size, scale), ends, means, steps), Coder()
    rare = found < RARE
    code_clipped(coder, law, scale, ends, means[rare], steps[rare])
    return coder.ideal_bits - float(np.log2(found[~rare]).sum())


def masses(
    law: Law,
    scales: NDArray[np.float64],
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64],
) -> NDArray[np.float64]:
    """The probability of each of `steps`, under its own mean and scale."""
    found = np.empty(steps.size)
    _find_masses(int(law), scales, ends, means, steps, found)
    return found


@lean_kernel
def mass(law: int, value: int, mean: float, scale: float, ends: Ends) -> float:
    """The probability of one integer, from the smaller tails, which lose no digits."""
    z, width = (value - mean) / scale, 1 / scale
    if value <= ends.low:
        return upper_tail(law, -z - width / 2)
    if value >= ends.high:
        return upper_tail(law, z - width / 2)
    wide = max(width, _LEAST_WIDTH)
    return (upper_tail(law, abs(z) - wide / 2) - upper_tail(law, abs(z) + wide / 2)) * width / wide


@lean_kernel
def code_within(tape: Tape, law: int, value: int, mean: float, scale: float, ends: Ends) -> int:
    """Code one integer by halving the range: a step for each of its binary digits."""
    first, last = ends.low, ends.high
    below, below_tail, above, above_tail = -math.inf, 0.0, math.inf, 0.0
    while first < last:
        middle = (first + last) >> 1
        edge = (middle + 0.5 - mean) / scale
        tail = upper_tail(law, abs(edge))
        lower = _between(below, below_tail, edge, tail)
        upper = _between(edge, tail, above, above_tail)
        share = upper / (lower + upper) if lower + upper > 1e-290 else 0.5
        if code_bit(tape, 1 if value > middle else 0, share):
            first, below, below_tail = middle + 1, edge, tail
        else:
            last, above, above_tail = middle, edge, tail
    return first


@inlined
def _between(below: float, below_tail: float, above: float, above_tail: float) -> float:
    """The mass between two edges, from the tail on the far side of each."""
    return 1 - below_tail - above_tail if below < 0 <= above else abs(below_tail - above_tail)


@lean_kernel
def _find_masses(
    law: int,
    scales: NDArray[np.float64],
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64],
    found: NDArray[np.float64],
) -> None:
    for at in range(steps.size):
        found[at] = mass(law, steps[at], means[at], scales[at], ends)


@lean_kernel
def _code_chunk(
    tape: Tape,
    law: int,
    scale: float,
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64],
) -> None:
    for at in range(steps.size):
        steps[at] = code_within(tape, law, steps[at], means[at], scale, ends)
        tally(tape, 1)
