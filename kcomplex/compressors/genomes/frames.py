"""Reading frames: a hidden Markov model whose states go round in threes, learnt as it goes.

A lane is a state: one of three places in a codon, in one of a few kinds of stretch. Nothing says
what the kinds are. They part by themselves, as a rule into the genes of either strand and the rest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined
from kcomplex.runtime.lanes import WIDTH, Lanes, aligned_zeros, load, store, total

ORDERS = (2, 4)  # The first finds the frame; each gives an input.
_KINDS = 5
_STATES = 3 * _KINDS
_SWITCH = 1 / 800  # The chance, at each base, that the state is drawn anew.
_PRIORS = (1.5, 3.0)
_ROWS = 4 ** ORDERS[0]


class Frames(NamedTuple):
    """The belief in each state, and what each state has seen."""

    beliefs: NDArray[np.float32]  # Written twice over, so that a shifted load rotates them.
    shares: NDArray[np.float32]  # Where a switch leads.
    counts: NDArray[np.float32]  # By order, context, base and state.


def new_frames() -> Frames:
    """A model that has seen nothing."""
    beliefs, shares = aligned_zeros(2 * WIDTH, np.float32), aligned_zeros(2 * WIDTH, np.float32)
    beliefs[0] = 1.0  # Alike states would stay alike for ever.
    shares[:_STATES] = _SWITCH * np.tile([8, 4, 2, 1, 1], 3) / 48
    shares[WIDTH:][:_STATES] = 1 - _SWITCH
    counts = aligned_zeros(4 * WIDTH * (_ROWS + 4 ** ORDERS[1]), np.float32)
    counts[: 4 * WIDTH * _ROWS], counts[4 * WIDTH * _ROWS :] = _PRIORS
    return Frames(beliefs, shares, counts)


@inlined
def frame_row(which: int, context: int) -> int:
    """Where the counts of ORDERS[which] start."""
    row = _ROWS + (context & 4 ** ORDERS[1] - 1) if which else context & _ROWS - 1
    return int(4 * WIDTH * row)


@inlined
def belief_per_count(frames: Frames, row: int) -> Lanes:
    """What turns a base's counts into its chance, once the lanes are summed."""
    counts = frames.counts
    seen = load(counts, row) + load(counts, row + WIDTH)
    return load(frames.beliefs, 0) / (
        seen + (load(counts, row + 2 * WIDTH) + load(counts, row + 3 * WIDTH))
    )


@inlined
def learn_frames(frames: Frames, context: int, base: int) -> None:
    """Weigh the states by the base, count it in each by that weight, and move them on."""
    row = frame_row(0, context)
    beliefs = belief_per_count(frames, row) * load(frames.counts, row + WIDTH * base)
    beliefs = beliefs * (np.float32(1) / total(beliefs))
    for which in range(len(ORDERS)):
        at = frame_row(which, context) + WIDTH * base
        store(frames.counts, at, load(frames.counts, at) + beliefs)
    store(frames.beliefs, 0, beliefs)
    store(frames.beliefs, _STATES, beliefs)
    moved = load(frames.beliefs, _STATES - _KINDS)
    store(frames.beliefs, 0, moved * load(frames.shares, WIDTH) + load(frames.shares, 0))
