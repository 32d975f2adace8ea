"""Noise that is clipped to a range, as a camera's is: each end takes the whole tail beyond it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit, tally
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import upper_tail
from kcomplex.model.noise import Noise
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_MAX_END = 1 << 32
_PILE_SHARE, _LEAST_PILE = 0.001, 8
_RARE = 2.0**-24  # Below this mass, the coder's floor on probabilities may decide the length.
_CHUNK = 1 << 15


class Ends(NamedTuple):
    """The least and the greatest value, in steps of the grid."""

    low: int
    high: int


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


def code_clipped(
    coder: Coder,
    noise: Noise,
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64] | None = None,
) -> NDArray[np.int64]:
    """Code one integer within `ends` for each of `means`. A decoder passes no `steps`."""
    coded = np.full(means.size, ends.low) if steps is None else steps.flatten()
    if coded.size and not ends.low <= coded.min() <= coded.max() <= ends.high:
        raise ValueError("the data leaves the range of this model")
    for span in chunks(coded.size, _CHUNK):
        chunk = coded[span]
        tape = coder.tape(chunk.size * (ends.high - ends.low).bit_length())
        _code_chunk(tape, int(noise.law), noise.scale, ends, means[span], chunk)
    return coded


def clipped_bits(
    noise: Noise, ends: Ends, means: NDArray[np.float64], steps: NDArray[np.int64]
) -> float:
    """The length of `code_clipped`."""
    masses, coder = np.empty(steps.size), Coder()
    _find_masses(int(noise.law), noise.scale, ends, means, steps, masses)
    rare = masses < _RARE
    code_clipped(coder, noise, ends, means[rare], steps[rare])
    return coder.ideal_bits - float(np.log2(masses[~rare]).sum())


@lean_kernel
def _mass(law: int, scale: float, ends: Ends, mean: float, first: int, last: int) -> float:
    """The probability of `first..last`, from the smaller tails, which lose no digits."""
    below = (first - 0.5 - mean) / scale if first > ends.low else -math.inf
    above = (last + 0.5 - mean) / scale if last < ends.high else math.inf
    if below + above < 0:
        below, above = -above, -below
    return upper_tail(law, below) - upper_tail(law, above)


@lean_kernel
def _find_masses(
    law: int,
    scale: float,
    ends: Ends,
    means: NDArray[np.float64],
    steps: NDArray[np.int64],
    masses: NDArray[np.float64],
) -> None:
    for at in range(steps.size):
        masses[at] = _mass(law, scale, ends, means[at], steps[at], steps[at])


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
        first, last = ends.low, ends.high
        while first < last:
            middle = (first + last) >> 1
            lower = _mass(law, scale, ends, means[at], first, middle)
            upper = _mass(law, scale, ends, means[at], middle + 1, last)
            share = upper / (lower + upper) if lower + upper > 1e-290 else 0.5
            if code_bit(tape, 1 if steps[at] > middle else 0, share):
                first = middle + 1
            else:
                last = middle
        steps[at] = first
        tally(tape, 1)
