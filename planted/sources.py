"""Seeded sources with known answers."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Planted(NamedTuple):
    """What a source gave, and the truth about it."""

    values: NDArray[Any]
    source_bits: float  # -log2 of these values' probability under the source itself.
    clean: NDArray[Any] | None = None  # The values before any noise.


def coin(n: int, p: float, seed: int = 0) -> Planted:
    """`n` flips that are 1 with probability `p`."""
    return stitched_coins(n, [p], seed)


def stitched_coins(n: int, shares: Sequence[float], seed: int = 0) -> Planted:
    """`n` flips, in equal stretches from coins with these chances of a 1."""
    chances = np.asarray(shares)[np.arange(n) * len(shares) // n]
    flips = np.random.default_rng(seed).random(n) < chances
    return Planted(
        flips.astype(np.uint8), -float(np.log2(np.where(flips, chances, 1 - chances)).sum())
    )


def markov_chain(n: int, order: int, symbols: int = 2, seed: int = 0) -> Planted:
    """A chain whose rows are drawn uniformly from all distributions. Its past starts as zeros."""
    rng = np.random.default_rng(seed)
    table = rng.dirichlet(np.ones(symbols), symbols**order)
    thresholds, costs = table.cumsum(axis=1)[:, :-1].tolist(), (-np.log2(table)).tolist()
    values, context, bits = [], 0, 0.0
    for draw in rng.random(n).tolist():
        symbol = bisect.bisect(thresholds[context], draw)
        values.append(symbol)
        bits += costs[context][symbol]
        context = (context * symbols + symbol) % len(table)
    return Planted(np.array(values, np.uint8), bits)


def flipped(clean: NDArray[Any], share: float, seed: int = 0) -> Planted:
    """Binary values, each flipped with probability `share`. Only the flips count as bits."""
    flips = coin(clean.size, share, seed)
    return Planted(
        clean ^ flips.values.reshape(clean.shape).astype(clean.dtype), flips.source_bits, clean
    )


def rounded_noise(clean: NDArray[Any], sigma: float, seed: int = 0) -> Planted:
    """Integers: `clean` with Gaussian noise, rounded. Only the noise counts as bits."""
    values = np.rint(clean + np.random.default_rng(seed).normal(0, sigma, clean.shape))
    gaps, tail = np.abs(values - clean) / (sigma * math.sqrt(2)), np.vectorize(math.erfc)
    half = 0.5 / (sigma * math.sqrt(2))
    bits = -np.log2((tail(gaps - half) - tail(gaps + half)) / 2).sum()
    return Planted(values.astype(np.int64), float(bits), clean)
