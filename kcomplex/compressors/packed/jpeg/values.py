"""The code for one value, from features that predict its mean and its spread.

Two regressions, learnt as they go, give a Student's t law. The value is spelt as binary decisions,
and the law's logit for each is corrected by a sum of learnt terms, one for each context.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit
from kcomplex.coding.elementary import exact_exp, exact_log
from kcomplex.runtime.jit import inlined, lean_kernel, signed

MEAN_FEATURES, SPREAD_FEATURES, CONTEXTS = 12, 16, 5
CONTEXT_VALUES = 512
_MOST_DIGITS = 16
VALUE_STEPS = 2 * _MOST_DIGITS + 2
_ZERO, _SIGN, _LOW_DIGITS, _LENGTH, _DECISIONS = 0, 1, 2, 3, 12
# Usual sizes for such steps, which have not been tuned.
_MEAN_RATE, _SPREAD_RATE, _SPREAD_START, _BIAS_RATE, _SLOPE_RATE = 0.1, 0.02, 3.0, 0.1, 0.02
_LEAST_SPREAD, _WIDTH = 0.02, 0.8


class ValueModel(NamedTuple):
    """What has been learnt, by slot, and the features of the value at hand."""

    mean_weights: NDArray[np.float64]
    mean_squares: NDArray[np.float64]  # The sums of squared gradients, as in AdaGrad.
    spread_weights: NDArray[np.float64]
    uses: NDArray[np.float64]
    terms: NDArray[np.float32]  # By context, its value and decision: bias, slope and their uses.
    means: NDArray[np.float64]
    spreads: NDArray[np.float64]
    contexts: NDArray[np.int64]  # The first is filled in here.


def new_value_model(slots: int) -> ValueModel:
    """An untrained model."""
    return ValueModel(
        np.zeros((slots, MEAN_FEATURES)),
        np.ones((slots, MEAN_FEATURES)),
        np.full((slots, SPREAD_FEATURES), 1 / SPREAD_FEATURES),
        np.zeros(slots),
        np.zeros((CONTEXTS, CONTEXT_VALUES, _DECISIONS, 3), np.float32),
        np.zeros(MEAN_FEATURES),
        np.zeros(SPREAD_FEATURES),
        np.zeros(CONTEXTS, np.int64),
    )


@inlined
def _tail(edge: float, mean: float, sharpness: float) -> float:
    """The chance of a value above `edge`, under Student's law with two degrees of freedom."""
    t = (edge - mean) * sharpness
    root = math.sqrt(2 + t * t)
    outer = 1 / (root * (root + abs(t)))
    return outer if t > 0 else 1 - outer


@lean_kernel
def _decide(
    tape: Tape,
    terms: NDArray[np.float32],
    contexts: NDArray[np.int64],
    decision: int,
    bit: int,
    odds: float,
) -> int:
    prior = exact_log(min(max(odds, 1e-5), 1e5))
    logit = prior
    for row in range(CONTEXTS):
        logit += (
            terms[row, contexts[row], decision, 0] + terms[row, contexts[row], decision, 1] * prior
        )
    chance = 1 / (1 + exact_exp(-min(max(logit, -12.0), 12.0)))
    bit = code_bit(tape, bit, chance)
    miss = bit - chance
    for row in range(CONTEXTS):
        term = terms[row, contexts[row], decision]
        term[2] = min(term[2] + miss * miss, 2000.0)
        step = miss / math.sqrt(1.0 + term[2])
        term[0] += _BIAS_RATE * step
        term[1] += _SLOPE_RATE * step * prior
    return bit


@inlined
def _spell(tape: Tape, model: ValueModel, value: int, mean: float, sharpness: float) -> int:
    """Code whether it is zero, its sign, how many digits it has, and those."""
    terms, contexts = model.terms, model.contexts
    above, below = _tail(0.5, mean, sharpness), _tail(0.5, -mean, sharpness)
    odds = (above + below) / max(1 - above - below, 1e-9)
    if not _decide(tape, terms, contexts, signed(_ZERO), signed(value != 0), odds):
        return 0
    positive = _decide(tape, terms, contexts, signed(_SIGN), signed(value > 0), above / below)
    mean, upper, lower = (mean, above, 0.0) if positive else (-mean, below, 0.0)
    low, high, digits = 1, 1 << _MOST_DIGITS, 0  # Its size lies in low..high - 1.
    while high - low > 1:
        open_ended = high > 2 * low
        middle = 2 * low if open_ended else low + high >> 1
        decision = min(_LENGTH + digits, _DECISIONS - 1) if open_ended else _LOW_DIGITS
        split = _tail(middle - 0.5, mean, sharpness)
        odds = (split - lower) / max(upper - split, 1e-18)
        if _decide(tape, terms, contexts, decision, signed(abs(value) >= middle), odds):
            low, upper, digits = middle, split, digits + 1
        else:
            high, lower = middle, split
    return low if positive else -low


@lean_kernel
def code_value(
    tape: Tape, model: ValueModel, slot: int, value: int, centred: bool
) -> tuple[int, float]:
    """Code a value, as its distance from the mean if `centred`; return it and that mean."""
    mean_weights, mean_squares, spread_weights, uses, _, means, spreads, contexts = model
    mean, spread = 0.0, _LEAST_SPREAD
    for feature in range(MEAN_FEATURES):
        mean += mean_weights[slot, feature] * means[feature]
    mean = min(max(mean, -4096.0), 4096.0)
    spreads[0], spreads[1] = 1.0, abs(mean)
    for feature in range(SPREAD_FEATURES):
        spread += spread_weights[slot, feature] * spreads[feature]
    centre = math.floor(mean + 0.5) if centred else 0
    contexts[0] = int(min(3 * exact_log(spread / _LEAST_SPREAD), 40.0)) + 64 * (
        centred + 2 * (slot % 8 == 0 or slot < 8)
    )
    value = centre + _spell(tape, model, value - centre, mean - centre, 1 / (_WIDTH * spread + 0.1))

    error, scale = value - mean, 1 / (spread + 0.3)
    pull = min(max(error * scale, -1.5), 1.5) * scale
    for feature in range(MEAN_FEATURES):
        gradient = pull * means[feature]
        mean_squares[slot, feature] += gradient * gradient
        mean_weights[slot, feature] += (
            _MEAN_RATE * gradient / math.sqrt(mean_squares[slot, feature])
        )
    uses[slot] += 1
    rate = min(0.3, _SPREAD_RATE + _SPREAD_START / math.sqrt(uses[slot]))
    push = rate * min(abs(error) / spread - 1, 4.0) / spread
    for feature in range(SPREAD_FEATURES):  # Each weight moves by its share of the spread.
        weight = spread_weights[slot, feature]
        spread_weights[slot, feature] = min(
            max(weight * (1 + push * weight * spreads[feature]), 1e-4), 1e3
        )
    return value, mean
