"""Seeded strings with something hidden under noise: a chain of states, or a template."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from planted.sources import Planted, flipped


def hidden_coins(
    n: int, switches: Sequence[float], shares: Sequence[float], seed: int = 0
) -> Planted:
    """Flips of two coins, which give 1 with chance `shares` and give way with chance `switches`.

    `clean` says which coin was in use. The bits are of the flips alone, summed over all paths.
    """
    rng = np.random.default_rng(seed)
    states = _two_states(n, switches, rng)
    flips = rng.random(n) < np.asarray(shares)[states]
    second, bits = switches[0] / (switches[0] + switches[1]), 0.0
    for flip in flips.tolist():
        joint = second * (shares[1] if flip else 1 - shares[1])
        chance = joint + (1 - second) * (shares[0] if flip else 1 - shares[0])
        second = joint / chance * (1 - switches[1]) + (1 - joint / chance) * switches[0]
        bits -= math.log2(chance)
    return Planted(flips.astype(np.uint8), bits, states)


def noisy_template(
    period: int, repeats: int, share: float, burst: float | None = None, seed: int = 0
) -> Planted:
    """Random bits, repeated, with a `share` flipped: singly, or in runs of mean length `burst`.

    Only the flips count as bits.
    """
    rng = np.random.default_rng([seed, period])
    clean = np.tile(rng.integers(2, size=period, dtype=np.uint8), repeats)
    if burst is None:
        return flipped(clean, share, seed)
    switches = np.array([share / (1 - share), 1]) / burst
    flips = _two_states(clean.size, switches.tolist(), rng)
    chances = np.where(flips[1:] == flips[:-1], 1 - switches[flips[:-1]], switches[flips[:-1]])
    first = share if flips[0] else 1 - share
    return Planted(clean ^ flips, -float(np.log2(np.append(chances, first)).sum()), clean)


def _two_states(n: int, switches: Sequence[float], rng: np.random.Generator) -> NDArray[np.uint8]:
    """A stationary chain that leaves each of its two states with these chances."""
    state, states = bool(rng.random() * (switches[0] + switches[1]) < switches[0]), []
    for draw in rng.random(n).tolist():
        states.append(state)
        state ^= draw < switches[state]
    return np.array(states, np.uint8)
