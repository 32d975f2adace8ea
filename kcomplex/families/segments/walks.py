"""A parameter that changes from piece to piece, coded as a random walk with heavy tails."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.elementary import exact_exp
from kcomplex.coding.laws import VALUE_STEPS, Law, code_value
from kcomplex.data.aliases import Floats
from kcomplex.runtime.jit import lean_kernel, signed

_LAW = int(Law.STUDENT2)
_MOST_MULTIPLE = 2.0**59
_MOST_OCTAVES = 80
_MOST_LOG = 60.0
_LEAST_SCALE = 0.3  # In steps.


class Walk(NamedTuple):
    """Each piece's value as a multiple of that piece's step."""

    multiples: NDArray[np.int64]
    octave: int  # The changes' scale is 4^octave times the first step.


def nearest_walk(values: Floats, steps: Floats, drifts: Floats) -> Walk:
    """Quantise values, each of which is expected to be the one before plus its drift."""
    multiples = np.rint(values / steps).clip(-_MOST_MULTIPLE, _MOST_MULTIPLE)
    changes = np.abs(np.diff(multiples * steps) - drifts[1:]) + _LEAST_SCALE * steps[1:]
    octave = round(float(np.log2(changes / steps[0]).mean()) / 2) if changes.size else 0
    return Walk(multiples.astype(np.int64), octave)


def code_walk(coder: Coder, steps: Floats, drifts: Floats, walk: Walk | None) -> Walk:
    """Code a walk."""
    multiples = np.zeros(steps.size, np.int64) if walk is None else walk.multiples.copy()
    first = coder.integer(multiples[0])
    octave = coder.integer(walk.octave - 2 if walk else 0) + 2 if steps.size > 1 else 0
    require(abs(first) <= _MOST_MULTIPLE and abs(octave) < _MOST_OCTAVES, "a level is out of range")
    multiples[0], scale = first, math.ldexp(steps[0], 2 * octave)
    _code_changes(coder.tape(VALUE_STEPS * steps.size), multiples, steps, drifts, scale)
    return Walk(multiples, octave)


def exponentials(logs: Floats) -> Floats:
    """e^x of each value: the same bits on every machine."""
    return np.array([exact_exp(each) for each in logs.clip(-_MOST_LOG, _MOST_LOG).tolist()])


@lean_kernel
def _code_changes(
    tape: Tape, multiples: NDArray[np.int64], steps: Floats, drifts: Floats, scale: float
) -> None:
    for at in range(1, multiples.size):
        expected = (multiples[at - 1] * steps[at - 1] + drifts[at]) / steps[at]
        spread = scale / steps[at] + _LEAST_SCALE
        multiples[at] = code_value(tape, signed(_LAW), multiples[at], expected, spread)
