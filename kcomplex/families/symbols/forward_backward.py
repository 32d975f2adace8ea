"""Inference in a hidden Markov model: likelihood, posteriors and expected counts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.numerics.counts import surprise_bits
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_CHUNK = 1 << 17
_HUGE = 1e100  # Caps the backward weight of a state that the past has ruled out.


class HMM(NamedTuple):
    """A hidden Markov model, which starts in each state alike; or counts of the same shapes."""

    transitions: Floats  # By state and next state.
    emissions: Floats  # By state and symbol.


def posteriors(hmm: HMM, indices: NDArray[Any]) -> Floats:
    """The probability of each state at each position, given the whole string.

    Examples
    --------
    >>> sticky = np.array([[0.9, 0.1], [0.1, 0.9]])
    >>> posteriors(HMM(sticky, sticky), np.array([0, 0, 1, 0, 0, 1, 1, 1])).argmax(1).tolist()
    [0, 0, 0, 0, 0, 1, 1, 1]
    """
    sweep = _Sweep(hmm)
    string = np.array(indices, np.int32).reshape(-1)
    if string.size and not 0 <= string.min() <= string.max() < hmm.emissions.shape[1]:
        raise ValueError("indices has a symbol that the HMM's emissions lack")
    states, chances = np.empty((string.size, sweep.belief.size)), np.empty(string.size)
    for span in chunks(string.size, _CHUNK):
        sweep.forward(string[span], states[span], chances[span])
    for back in chunks(string.size, _CHUNK):
        span = slice(string.size - back.stop, string.size - back.start)
        sweep.backward(string[span], states[span], chances[span])
    return states


def predictive_chances(hmm: HMM, indices: NDArray[np.int32]) -> Floats:
    """The probability of each symbol, given those before it."""
    sweep, chances = _Sweep(hmm), np.empty(indices.size)
    states = np.empty((min(_CHUNK, indices.size), sweep.belief.size))
    for span in chunks(indices.size, _CHUNK):
        sweep.forward(indices[span], states, chances[span])
    return chances


def expected_counts(hmm: HMM, indices: NDArray[np.int32]) -> tuple[float, HMM]:
    """The string's bits, and how often each transition and emission is expected to have occurred.

    To bound the memory, evidence flows backward only within a chunk.
    """
    sweep, bits, room = _Sweep(hmm), 0.0, min(_CHUNK, indices.size)
    states, chances = np.empty((room, sweep.belief.size)), np.empty(room)
    for span in chunks(indices.size, _CHUNK):
        chunk = indices[span]
        sweep.forward(chunk, states, chances)
        bits += surprise_bits(chances[: chunk.size])
        sweep.ahead[:] = 1
        sweep.backward(chunk, states, chances)
    return bits, HMM(sweep.pairs * hmm.transitions, sweep.emitted.T)


class _Sweep:
    """What passes from one chunk of a string to the next."""

    def __init__(self, hmm: HMM) -> None:
        self.transitions = np.array(hmm.transitions, np.float64, order="C")
        self.by_symbol = np.array(hmm.emissions.T, np.float64, order="C")
        count = self.by_symbol.shape[1]
        if self.transitions.shape != (count, count):
            raise ValueError("transitions must be square, with a row for each row of emissions")
        self.belief, self.ahead = np.full(count, 1 / count), np.ones(count)
        self.pairs, self.emitted = np.zeros((count, count)), np.zeros_like(self.by_symbol)

    def forward(self, indices: NDArray[np.int32], states: Floats, chances: Floats) -> None:
        _forward(indices, self.transitions, self.by_symbol, self.belief, states, chances)

    def backward(self, indices: NDArray[np.int32], states: Floats, chances: Floats) -> None:
        tables = self.transitions, self.by_symbol, self.pairs, self.emitted
        _backward(indices, tables, self.ahead, np.empty_like(self.ahead), states, chances)


@lean_kernel
def _forward(
    indices: NDArray[np.int32],
    transitions: Floats,
    by_symbol: Floats,
    belief: Floats,
    states: Floats,
    chances: Floats,
) -> None:
    """Fill in the states given the string so far. `belief` is about the next position's."""
    for at in range(indices.size):
        symbol, chance = np.uint64(indices[at]), 0.0
        for state in range(belief.size):
            states[at, state] = belief[state] * by_symbol[symbol, state]
            chance += states[at, state]
        chances[at] = chance
        if chance < 1 / _HUGE:  # An impossible symbol is taken as missing.
            for state in range(belief.size):
                states[at, state] = belief[state]
            chances[at], chance = 0.0, 1.0
        scale = 1 / chance
        for following in range(belief.size):
            total = 0.0
            for state in range(belief.size):
                total += states[at, state] * transitions[state, following]
            belief[following] = total * scale
        for state in range(belief.size):
            states[at, state] *= scale


@lean_kernel
def _backward(
    indices: NDArray[np.int32],
    tables: tuple[Floats, Floats, Floats, Floats],
    ahead: Floats,
    spare: Floats,
    states: Floats,
    chances: Floats,
) -> None:
    """Make the states posteriors. `ahead` is the evidence from the next position on, by state."""
    transitions, by_symbol, pairs, emitted = tables
    for back in range(indices.size):
        at = np.uint64(indices.size - 1 - back)
        symbol = np.uint64(indices[at])
        scale = 1 / chances[at] if chances[at] else 0.0
        for state in range(ahead.size):
            evidence, filtered = 0.0, states[at, state]
            for following in range(ahead.size):
                evidence += transitions[state, following] * ahead[following]
                pairs[state, following] += filtered * ahead[following]
            states[at, state] = filtered * evidence
            emitted[symbol, state] += filtered * evidence
            spare[state] = evidence * (by_symbol[symbol, state] * scale if scale else 1.0)
        for state in range(ahead.size):
            ahead[state] = min(spare[state], _HUGE)
