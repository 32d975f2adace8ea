"""The coefficients of a linear fit, written as multiples of one step that a search finds."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import VALUE_STEPS, Law, code_value
from kcomplex.runtime.jit import inlined, lean_kernel

ROUNDING_VARIANCE = 1 / 12  # Of a value that was rounded to a grid, in steps squared.

# Each multiple after the first is coded under a heavy-tailed law whose scale moves this share of
# the way to the last one's size: not at all, slowly, or as fast as a smooth curve's terms fall.
_RATES = (0.0, 0.25, 0.75)
_LAW = int(Law.STUDENT2)
_LEAST_SCALE = 0.25
_MOST_OCTAVES = 62
_MOST_MULTIPLE = 2.0**59
_MOST_STEP_INDEX = 1000
_STEPS_TRIED = range(-3, 9)  # Around the step that the Fisher information suggests.


class Quantised(NamedTuple):
    """Coefficients as they are coded."""

    multiples: NDArray[np.int64]
    step_index: int = 0  # The step's place in the sequence ..., 1, 1.5, 2, 3, 4, 6, ...
    octave: int = 0  # The multiples' law starts at the scale 2^octave / 4.
    rate: int = 0  # An index into _RATES.

    @property
    def step(self) -> float:
        """The distance between the values that a coefficient can take."""
        return _step(self.step_index)

    @property
    def values(self) -> NDArray[np.float64]:
        """The coefficients: the same floats on every machine."""
        return np.asarray(self.multiples * self.step, np.float64)


def quantise(
    triangle: NDArray[np.float64],
    count: int,
    guide: NDArray[np.float64] | None = None,
    step_index: int | None = None,
) -> Quantised:
    """The coefficients for which their own code plus that of Gaussian residuals is shortest.

    Each is rounded given the rounding of the later ones (Babai's nearest plane), so correlated
    columns make up for each other's errors.

    Parameters
    ----------
    triangle : array of shape (k + 1, k + 1)
        R in the QR factorisation of [X y], with y in steps of its grid and k >= 1. The columns
        of X should be of about one length, since they share a step.
    count : int
        The number of rows of X.
    guide : array like `triangle`, optional
        R of a penalised problem whose solution is to be rounded in place of least squares'.
    step_index : int, optional
        The only step to try.

    Examples
    --------
    >>> table = np.array([[1.0, x, 40 * x + 7] for x in np.linspace(-1, 1, 9)])
    >>> quantise(np.linalg.qr(table, "r"), 9).values.round()
    array([ 7., 40.])
    """
    triangle = np.array(triangle, np.float64, order="C")
    guide = triangle if guide is None else np.array(guide, np.float64, order="C")
    size = len(triangle) - 1
    if step_index is None:
        variance = guide[-1, -1] ** 2 / max(count - size, count / 2) + ROUNDING_VARIANCE
        information = float(np.square(guide.diagonal()[:-1]).mean()) + 1e-300
        middle = step_index_near(math.sqrt(12 * variance / information))
        first, beyond = middle + _STEPS_TRIED.start, middle + _STEPS_TRIED.stop
    else:
        first, beyond = step_index, step_index + 1
    best = np.zeros(size, np.int64)
    return Quantised(best, *_search(triangle, guide, count, first, beyond, best, best.copy()))


def step_index_near(step: float) -> int:
    """The index of about this step: the same on every machine."""
    fraction, exponent = math.frexp(step)
    return 2 * (exponent - 1) + (fraction >= 0.75)


def code_coefficients(
    coder: Coder, size: int, usual_step: float, quantised: Quantised | None = None
) -> Quantised:
    """Code `size` >= 1 coefficients. Steps near `usual_step` are the cheapest to state."""
    multiples, step_index, octave, rate = quantised or Quantised(np.zeros(size, np.int64))
    multiples, usual = multiples.copy(), step_index_near(usual_step) // 2
    step_index = 2 * (usual + coder.integer(step_index // 2 - usual)) + coder.flag(
        bool(step_index % 2)
    )
    first = coder.integer(int(multiples[0]))
    require(
        abs(step_index) < _MOST_STEP_INDEX and abs(first) <= _MOST_MULTIPLE,
        "a coefficient is too large",
    )
    multiples[0] = first
    if size == 2:
        second = coder.integer(int(multiples[1]))
        require(abs(second) <= _MOST_MULTIPLE, "a coefficient is too large")
        multiples[1] = second
    elif size > 2:
        octave, rate = coder.natural(octave // 2) * 2, coder.uniform(rate, len(_RATES))
        require(octave <= _MOST_OCTAVES, "a coefficient is too large")
        _code_run(coder.tape(VALUE_STEPS * size), multiples, octave, _RATES[rate])
    return Quantised(multiples, step_index, octave, rate)


@inlined
def _step(step_index: int) -> float:
    return math.ldexp(1.5 if step_index & 1 else 1.0, step_index >> 1)


@inlined
def _next_scale(scale: float, multiple: int, rate: float) -> float:
    return scale + rate * (max(0.7 * abs(multiple), _LEAST_SCALE) - scale)


@lean_kernel
def _code_run(tape: Tape, multiples: NDArray[np.int64], octave: int, rate: float) -> None:
    scale = math.ldexp(_LEAST_SCALE, octave)
    for at in range(1, multiples.size):
        multiples[at] = code_value(tape, _LAW, multiples[at], 0.0, scale)
        scale = _next_scale(scale, multiples[at], rate)


@lean_kernel
def _run_bits(multiples: NDArray[np.int64], octave: int, rate: float) -> float:
    """About the length of `_code_run`, from the law's density."""
    scale, bits = math.ldexp(_LEAST_SCALE, octave), 0.0
    for at in range(1, multiples.size):
        wide = math.sqrt(scale * scale + ROUNDING_VARIANCE)
        spread = 2 + (multiples[at] / wide) ** 2
        bits += math.log2(wide * spread * math.sqrt(spread))
        scale = _next_scale(scale, multiples[at], rate)
    return bits


@lean_kernel
def _search(
    triangle: NDArray[np.float64],
    guide: NDArray[np.float64],
    count: int,
    first: int,
    beyond: int,
    best: NDArray[np.int64],
    multiples: NDArray[np.int64],
) -> tuple[int, int, int]:
    """Fill `best` with the multiples of the best of these steps; return how to code them.

    This is Babai's nearest plane on an even lattice. ARMA's is uneven and bounded, and has its own.
    """
    size, least, choice = best.size, math.inf, (first, 0, 0)
    for step_index in range(first, beyond):
        step, squares, total = _step(step_index), triangle[size, size] ** 2, 0.0
        for row in range(size - 1, -1, -1):
            wanted, residual = guide[row, size] / step, triangle[row, size] / step
            for column in range(row + 1, size):
                wanted -= guide[row, column] * multiples[column]
                residual -= triangle[row, column] * multiples[column]
            wanted /= guide[row, row]
            multiples[row] = round(wanted) if abs(wanted) < _MOST_MULTIPLE else 0
            squares += ((residual - triangle[row, row] * multiples[row]) * step) ** 2
            total += abs(multiples[row]) if row else 0
        fixed = count / 2 * math.log2(squares / count + ROUNDING_VARIANCE)
        fixed += 1.3 * math.log2(1 + abs(multiples[0]))
        for rate in range(len(_RATES)):
            start = abs(multiples[1]) if rate and size > 1 else total / max(size - 1, 1)
            middle = int(math.log2(1 + 2 * start) / 2) * 2
            for octave in range(middle, min(middle + 2, _MOST_OCTAVES) + 1, 2):
                bits = fixed + _run_bits(multiples, octave, _RATES[rate])
                bits += 2 * math.log2(1 + octave / 2)
                if bits < least:
                    least, choice = bits, (step_index, octave, rate)
                    for at in range(size):
                        best[at] = multiples[at]
    return choice
