"""Codes tokens under the model's logits, mixed with what the text so far has shown.

The mixture is log-linear. To the logits it applies a temperature, a bias for each token, and a
boost for the tokens that followed the latest contexts before, however far back. Each of these is
learnt as the text goes, by a Newton step with a diagonal Hessian.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.arithmetic import Tape, code_weighted, decoding, tally
from kcomplex.compressors.language_model.instructions import largest
from kcomplex.compressors.language_model.products import Floats, aligned, greater
from kcomplex.numerics.hashing import extended, phrase_name
from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.lanes import WIDTH, load, store, to_words, total
from kcomplex.runtime.powers import exp2

_ORDERS = np.array([24, 8, 4, 3, 2, 1])  # The contexts' lengths in tokens, longest first.
_LENGTH_LEVELS = np.searchsorted([2, 3, 4, 6, 8, 12, 16, 24, 32, 64], np.arange(65), side="right")
_RUNS = 3  # A context's last successor has followed it once, twice or more times running.
_STATES = 2 * (int(_LENGTH_LEVELS[-1]) + 1) * _RUNS
_TOTAL_WEIGHT = 1 << 30
_LONG_TOKENS = 16  # A repeat this long is trusted again at once
_RESUME_TOKENS = 32  # after an edit that is shorter than this.

# Tuned on 60 KB of prose, code and tables. A precision is that of a
# parameter's prior: the larger, the slower it learns.
_TEMPERATURE_PRECISION, _BIAS_PRECISION, _BOOST_PRECISION = 2000.0, 5.0, 20.0
_RETENTION = 0.9999  # Of the curvatures, from token to token.
_GAP_UNIT = 8.0  # In bits.
# A boost is some bits, and a share of the gap to the highest logit. These are the first ones, by
# the repeat's length, within the model's reach and beyond it, where the model cannot see a repeat.
_FIRST_BITS = [[0, 0, 0.3, 0.1, 0, 0, 0, 0, 0, 0.3, 2], [0.2, 0.2, 0.4, 0.5, 1, 1.5, 2, 3, 4, 5, 8]]
_FIRST_SHARES = [[0.03] * 11, [0, 0.03, 0.06, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 1, 1]]

# Columns of `Adaptation.proposals`.
_TOKEN, _STATE = range(2)


class Adaptation(NamedTuple):
    """What has been learnt, and scratch space for one token."""

    history: NDArray[np.int32]
    lengths: NDArray[np.int64]  # Of each token, in bytes.
    latest: NDArray[np.uint32]  # By order and hashed context: 4 * its last position + its run.
    temperature: NDArray[np.float64]  # The factor on the logits, and its curvature.
    biases: Floats
    curvatures: Floats
    boosts: NDArray[np.float64]  # By state: a constant and a share of the gap, with curvatures.
    proposals: NDArray[np.int64]
    gaps: NDArray[np.float64]  # How far each proposal's logit is below the highest.
    chances: Floats
    weights: NDArray[np.uint32]
    cumulative: NDArray[np.int64]
    followed: NDArray[np.int64]  # How far back the last long repeat lay, and where it was seen.
    reach: int  # How many tokens back the model itself surely sees.


def new_adaptation(
    lengths: NDArray[np.int64], size: int, most_tokens: int, reach: int
) -> Adaptation:
    """Nothing learnt yet, for `size` logits. The history opens with one token that is no text."""
    boosts = np.zeros((2, _STATES // (2 * _RUNS), _RUNS, 4))
    boosts[..., 0] = np.array(_FIRST_BITS)[..., None]
    boosts[..., 1] = np.array(_FIRST_SHARES)[..., None] * _GAP_UNIT
    return Adaptation(
        history=np.zeros(most_tokens + 1, np.int32),
        lengths=np.pad(lengths, (0, size - lengths.size)),
        latest=np.zeros(
            (_ORDERS.size, 1 << min(max(most_tokens.bit_length() + 1, 18), 22)), np.uint32
        ),
        temperature=np.array([1.0, 0.0]),
        biases=aligned((size,)),
        curvatures=aligned((size,)),
        boosts=boosts.reshape(_STATES, 4),
        proposals=np.zeros((_ORDERS.size, 2), np.int64),
        gaps=np.zeros(_ORDERS.size),
        chances=aligned((size,)),
        weights=aligned((size,), np.uint32),
        cumulative=np.zeros(size + 1, np.int64),
        followed=np.array([0, -_RESUME_TOKENS]),
        reach=reach,
    )


@lean_kernel
def note_tokens(state: Adaptation, start: int, stop: int) -> None:
    """Note what followed each context in `history[start:stop]`."""
    history = state.history
    for position in range(start, stop):
        for which in range(_ORDERS.size):
            slot = _slot(state, position, _ORDERS[which])
            entry = signed(state.latest[which, slot])
            again = entry > 0 and history[entry >> 2] == history[position]
            run = min((entry & 3) + 1, _RUNS - 1) if again else 0
            state.latest[which, slot] = 4 * position + run


@lean_kernel
def code_tokens(tape: Tape, state: Adaptation, logits: Floats, start: int) -> None:
    """Code a token of the history for each row of logits; a decoder fills them in."""
    for row in range(len(logits)):
        position = start + row
        proposed = _propose(state, position)
        _mix(state, logits[row], proposed)
        for token in range(state.weights.size):
            state.cumulative[token + 1] = state.cumulative[token] + state.weights[token]
        token = 0 if decoding(tape) else signed(state.history[position])
        state.history[position] = token = code_weighted(tape, token, state.cumulative)
        tally(tape, state.lengths[token])
        _learn(state, logits[row], proposed, token)
        note_tokens(state, position, position + 1)


@inlined
def _slot(state: Adaptation, position: int, order: int) -> int:
    key = 0
    for at in range(max(position - order, 0), position):
        key = extended(key, signed(state.history[at]))
    return signed(phrase_name(key, order) & (state.latest.shape[1] - 1))


@inlined
def _propose(state: Adaptation, position: int) -> int:
    """List the distinct tokens that last followed the contexts; return their number."""
    history, proposed = state.history, 0
    for which in range(_ORDERS.size):
        entry = signed(state.latest[which, _slot(state, position, _ORDERS[which])])
        earlier, length = entry >> 2, 0
        limit = min(earlier, _LENGTH_LEVELS.size - 1)
        while length < limit and history[earlier - 1 - length] == history[position - 1 - length]:
            length += 1
        fresh = length >= _ORDERS[which]
        for other in range(proposed):
            fresh &= state.proposals[other, _TOKEN] != history[earlier]
        if fresh:
            distance, followed = position - earlier, state.followed
            if length >= _LONG_TOKENS and not proposed:
                followed[0], followed[1] = distance, position
            elif max(abs(distance - followed[0]), position - followed[1]) < _RESUME_TOKENS:
                length = max(length, _LONG_TOKENS)
            far = _STATES // 2 if distance > state.reach else 0
            state.proposals[proposed, _TOKEN] = history[earlier]
            state.proposals[proposed, _STATE] = far + _RUNS * _LENGTH_LEVELS[length] + (entry & 3)
            proposed += 1
    return proposed


@inlined
def _mix(state: Adaptation, logits: Floats, proposed: int) -> None:
    """Fill in each token's chance, and its weight for the coder."""
    chances, factor = state.chances, np.float32(state.temperature[0])
    top = load(logits, 0) * factor + load(state.biases, 0)
    for at in range(0, chances.size, WIDTH):
        mixed = load(logits, at) * factor + load(state.biases, at)
        store(chances, at, mixed)
        top = greater(top, mixed)
    highest = unboosted = largest(top)
    for which in range(proposed):
        token, boost = state.proposals[which, _TOKEN], state.boosts[state.proposals[which, _STATE]]
        state.gaps[which] = gap = (unboosted - chances[token]) / _GAP_UNIT
        chances[token] += boost[0] + boost[1] * gap
        highest = max(highest, chances[token])
    mass = top * 0.0
    for at in range(0, chances.size, WIDTH):
        chance = exp2(load(chances, at) - highest)
        store(chances, at, chance)
        mass = mass + chance
    share = np.float32(1) / total(mass)
    for at in range(0, chances.size, WIDTH):
        chance = load(chances, at) * share
        store(chances, at, chance)
        store(state.weights, at, to_words(chance * _TOTAL_WEIGHT) + 1)


@inlined
def _learn(state: Adaptation, logits: Floats, proposed: int, token: int) -> None:
    chances = state.chances
    for which in range(proposed):
        chance = np.float64(chances[state.proposals[which, _TOKEN]])
        error = (state.proposals[which, _TOKEN] == token) - chance
        boost, gap = state.boosts[state.proposals[which, _STATE]], state.gaps[which]
        boost[2] += chance * (1 - chance)
        boost[3] += max(chance * (1 - chance), error * error) * gap * gap
        boost[0] += error / (_BOOST_PRECISION + boost[2])
        boost[1] += error * gap / (_BOOST_PRECISION + boost[3])
    mean = square = load(chances, 0) * 0.0
    for at in range(0, chances.size, WIDTH):
        chance, lead = load(chances, at), load(logits, at) - logits[token]
        mean, square = mean + chance * lead, square + chance * lead * lead
        curvature = load(state.curvatures, at) * _RETENTION + chance * (1.0 - chance)
        store(state.curvatures, at, curvature)
        store(state.biases, at, load(state.biases, at) - chance / (curvature + _BIAS_PRECISION))
    state.biases[token] += 1 / (state.curvatures[token] + _BIAS_PRECISION)
    state.temperature[1] = state.temperature[1] * _RETENTION + total(square)
    state.temperature[0] -= total(mean) / (_TEMPERATURE_PRECISION + state.temperature[1])
