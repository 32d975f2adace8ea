"""A long filter, trained by normalised gradient steps, for what least squares have left.

Its output counts only as far as it has agreed with the truth, so on plain noise it does no harm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.compressors.signals.forecast import HUGE, within
from kcomplex.runtime.jit import inlined
from kcomplex.runtime.lanes import WIDTH, load, store, total

_TAPS = 256
_STEP = 0.25
_FORGETTING = 0.003  # Of the agreement,
_PRIOR_POWER = 10.0  # which starts as if so much power had shown none.
_MOST_GAIN = 1.5
_MOST_SCORE = 9.0  # No one value says more about the agreement.
_REACH = 1e15  # Inputs lie within this and its inverse, so that their squares fit a float32.

_AGREEMENT, _POWER, _OUTPUT, _ENERGY, _NEWEST = range(5)  # Columns of `NLMS.running`.


class NLMS(NamedTuple):
    """For each channel a filter."""

    taps: NDArray[np.float32]  # The weights, then a ring of inputs, twice over.
    running: NDArray[np.float64]


def new_nlms(channels: int) -> NLMS:
    """Untrained filters."""
    return NLMS(np.zeros(3 * _TAPS * channels, np.float32), np.zeros((channels, _NEWEST + 1)))


@inlined
def predict_nlms(nlms: NLMS, channel: int) -> float:
    """The next input, as far as it can be told."""
    running, weights = nlms.running[channel], 3 * _TAPS * channel
    inputs = weights + _TAPS + int(running[_NEWEST])
    output = energy = load(nlms.taps, inputs) * 0.0
    for lane in range(0, _TAPS, WIDTH):
        past = load(nlms.taps, inputs + lane)
        output, energy = output + past * load(nlms.taps, weights + lane), energy + past * past
    running[_OUTPUT], running[_ENERGY] = within(total(output), HUGE), total(energy)
    gain = running[_AGREEMENT] / (running[_POWER] + _PRIOR_POWER)
    return float(min(max(gain, 0.0), _MOST_GAIN) * running[_OUTPUT])


@inlined
def update_nlms(nlms: NLMS, channel: int, left: float, variance: float) -> None:
    """Learn from the next input, whose error has about this variance."""
    running, weights = nlms.running[channel], 3 * _TAPS * channel
    output, newest = running[_OUTPUT], int(running[_NEWEST])
    running[_AGREEMENT] *= 1 - _FORGETTING
    running[_AGREEMENT] += within(left * output / variance, _MOST_SCORE)
    running[_POWER] *= 1 - _FORGETTING
    running[_POWER] += within(output * output / variance, _MOST_SCORE)
    step = within(_STEP * (left - output) / (running[_ENERGY] + _TAPS * variance), _REACH)
    for at in range(weights, weights + _TAPS, WIDTH):
        store(nlms.taps, at, load(nlms.taps, at) + load(nlms.taps, at + _TAPS + newest) * step)
    newest = newest - 1 & _TAPS - 1
    running[_NEWEST] = newest
    kept = within(left, _REACH) if abs(left) > 1 / _REACH else 0.0
    nlms.taps[weights + _TAPS + newest] = nlms.taps[weights + 2 * _TAPS + newest] = kept
