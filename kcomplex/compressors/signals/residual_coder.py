"""Coding a key as a few yes-or-no decisions, each predicted by a mixer.

The decisions are a side of the centre, then a band of distances in spreads; within the band all
values are alike. Each lane is a law, of its own mean, width and tails, and gives its odds for the
decision. Each mark that is still possible votes for its side. A weight is the sum of a shared one
and of others picked by the decision, so the mixer learns the errors' true shape.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_bit
from kcomplex.compressors.signals.forecast import within
from kcomplex.compressors.signals.keys import code_evenly, key_above, value_of
from kcomplex.numerics.logistic import learning_rate, logistic
from kcomplex.runtime.jit import inlined, signed
from kcomplex.runtime.lanes import (
    WIDTH,
    Lanes,
    aligned_zeros,
    if_below,
    load,
    store,
    total,
    with_lane,
)
from kcomplex.runtime.powers import clamped, exp2, log2

SITUATIONS = 16  # Of each of the two kinds that pick weights.
KEY_STEPS = 64  # The most coding steps that a key takes.

# Where the bands begin, in spreads.
_EDGES = [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.8, 2.1, 2.4, 2.7, 3, 3.5, 4, 5, 6, 8, 11, 16, 32]
_EDGES += [2**power for power in (6, 8, 10, 13, 16, 20, 25, 32, 40, 50)]
_INPUTS = 2 * WIDTH
_LEAST_MASS = 1e-9
_MAX_ODDS = 10.0  # In bits: no one law may say more.
# A constant input stands in for the first mark. A larger one learns an odd law faster.
_BIAS, _ODD_BIAS = 0.55, 3.0
# A set learns at _RATE + _WARM_UP_RATE / (its uses + _WARM_UP), and votes _VOTE_PACE times as fast.
_RATE, _WARM_UP_RATE, _WARM_UP, _VOTE_PACE = np.array([1.1e-4, 0.17, 300, 7], np.float32)

# A law's upper tail at z is 1 / (1 + 2^g), with g = z (slope + cubic z²) / (1 + flattening |z|).
_GAUSSIAN, _LOGISTIC, _HEAVY = (2.305, 0.102, 0), (2.5, 0, 0), (3, 0.0, 0.2)
# Each lane's law, the inverse of its width, whether it takes the lane's own mean, and its weight.
_LANES = [
    (_GAUSSIAN, 0.93, 0, 0.5),
    (_LOGISTIC, 1, 0, 0.3),
    (_HEAVY, 1, 0, 0.1),
    (_LOGISTIC, 2, 0, 0),
    (_HEAVY, 4, 0, 0),
    (_HEAVY, 0.4, 0, 0),
    *[(_LOGISTIC, 1, 1, 0.01)] * 10,
]
_LAWS = np.array([(*law, *rest) for law, *rest in _LANES], np.float32).T.ravel()
_SLOPE, _CUBIC, _FLATTENING, _SHARPNESS, _OWN_MEAN, _WEIGHT = range(0, _LAWS.size, WIDTH)


def _tree() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each node's distance, and its inner and outer child, or -1. Node 0 decides the side."""
    beyond = [1 / (1 + edge * edge / 2) / (1 + edge) for edge in _EDGES] + [0.0]
    distances, children = [0.0], [[1, 1]]

    def grow(first: int, stop: int) -> int:
        if stop - first == 1:
            return -1
        half = (beyond[first] + beyond[stop]) / 2
        split = min(range(first + 1, stop), key=lambda edge: abs(beyond[edge] - half))
        node = len(distances)
        distances.append(_EDGES[split])
        children.append([])
        children[node] += grow(first, split), grow(split, stop)
        return node

    grow(0, len(_EDGES))
    return np.array(distances), np.array(children)


_DISTANCES, _CHILDREN = _tree()
_SETS_PER_NODE = 2 + 2 * SITUATIONS


class ResidualMixer(NamedTuple):
    """The weight sets, and how often each was used. The last is shared by all decisions."""

    weights: NDArray[np.float32]
    uses: NDArray[np.float32]
    bias: float


class ResidualContext(NamedTuple):
    """All that is known before a key. Its value is near `centre`."""

    low: int
    high: int
    shift: int
    centre: float
    spread: float
    coarseness: int  # Two situations, each below SITUATIONS.
    situation: int


def new_mixer(odd: bool) -> ResidualMixer:
    """An untrained mixer, perhaps for errors of an `odd` law: skewed, say, or with sharp ends."""
    sets = _DISTANCES.size * _SETS_PER_NODE + 1
    weights = aligned_zeros(sets * _INPUTS, np.float32)
    weights[-_INPUTS:-WIDTH] = _LAWS[_WEIGHT:]
    return ResidualMixer(weights, np.zeros(sets, np.float32), _ODD_BIAS if odd else _BIAS)


@inlined
def code_key(
    tape: Tape,
    mixer: ResidualMixer,
    key: int,
    outlook: ResidualContext,
    offsets: Lanes,
    marks: Lanes,
    votes: Lanes,
) -> int:
    """Code a key. The means' `offsets` and the `marks` are in spreads from the centre."""
    low, high, shift, centre, spread, coarseness, situation = outlook
    offsets = offsets * load(_LAWS, _OWN_MEAN)
    inverse = 1 / spread
    outer = offsets * 0.0  # The tails beyond the two ends of what is still possible.
    inner = tail = outer + 1.0
    split = key_above(centre, shift)
    direction = 1 if value_of(split, shift) - centre > centre - value_of(split - 1, shift) else -1
    node = 0
    while node >= 0 and low < high:
        split = key_above(centre + direction * _DISTANCES[node] * spread, shift)
        if split <= low or split > high:
            outward = signed((split <= low) == (direction > 0))
            tail = outer
        else:
            middle = 0.5 * value_of(split - 1, shift) + 0.5 * value_of(split, shift)
            edge = within((middle - centre) * inverse, 1e9)
            z = (edge - offsets) * (load(_LAWS, _SHARPNESS) * direction)
            bend = 1.0 + load(_LAWS, _FLATTENING) * if_below(z, 0.0, 0.0 - z, z)
            tail = 1.0 / (
                1.0 + exp2(z * (load(_LAWS, _SLOPE) + load(_LAWS, _CUBIC) * z * z) / bend)
            )
            beyond = if_below(outer, tail, tail - outer, 0.0) + _LEAST_MASS
            odds = log2(beyond / (if_below(tail, inner, inner - tail, 0.0) + _LEAST_MASS))
            odds = clamped(odds, _MAX_ODDS)
            sides = with_lane(
                if_below((marks - edge) * direction, 0.0, 0.0 - votes, votes), 0, mixer.bias
            )

            first = node * _SETS_PER_NODE
            sets = (
                mixer.uses.size - 1,
                first + (direction > 0),
                first + 2 + coarseness,
                first + 2 + SITUATIONS + situation,
            )
            terms = odds * 0.0
            for chosen in sets:
                at = chosen * _INPUTS
                terms = terms + (
                    load(mixer.weights, at) * odds + load(mixer.weights, at + WIDTH) * sides
                )
            chance = logistic(np.float64(total(terms)))
            outward = code_bit(tape, signed((key >= split) == (direction > 0)), chance)
            error = np.float32(outward - chance)
            for chosen in sets:
                step = error * learning_rate(mixer.uses, chosen, _RATE, _WARM_UP_RATE, _WARM_UP)
                at = chosen * _INPUTS
                store(mixer.weights, at, load(mixer.weights, at) + odds * step)
                store(
                    mixer.weights,
                    at + WIDTH,
                    load(mixer.weights, at + WIDTH) + sides * (step * _VOTE_PACE),
                )

            votes = if_below(sides * (2 * outward - 1), 0.0, 0.0, votes)
            low, high = (split, high) if outward == (direction > 0) else (low, split - 1)
            if outward:
                inner = tail
            elif node:
                outer = tail
        if not (node or outward):
            direction, inner = -direction, 1.0 - tail
        node = _CHILDREN[node, outward]

    return code_evenly(tape, key, low, high, shift)
