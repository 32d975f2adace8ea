"""Seeded sources with known answers."""

import bisect
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sample(NamedTuple):
    """What a source gave, and the truth about it."""

    values: NDArray[Any]
    source_bits: float  # -log2 of these values' probability under the source itself.
    clean: NDArray[Any] | None = None  # The values before any noise.


def coin(n: int, p: float, seed: int = 0) -> Sample:
    """`n` flips that are 1 with probability `p`."""
    return stitched_coins(n, [p], seed)


def stitched_coins(n: int, shares: Sequence[float], seed: int = 0) -> Sample:
    """`n` flips, in equal stretches from coins with these chances of a 1."""
    chances = np.asarray(shares)[np.arange(n) * len(shares) // n]
    flips = np.random.default_rng(seed).random(n) < chances
    return Sample(
        flips.astype(np.uint8), -float(np.log2(np.where(flips, chances, 1 - chances)).sum())
    )


def markov_chain(n: int, order: int, symbols: int = 2, seed: int = 0) -> Sample:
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
    return Sample(np.array(values, np.uint8), bits)


def flipped(clean: NDArray[Any], share: float, seed: int = 0) -> Sample:
    """Binary values, each flipped with probability `share`. Only the flips count as bits."""
    flips = coin(clean.size, share, seed)
    return Sample(
        clean ^ flips.values.reshape(clean.shape).astype(clean.dtype), flips.source_bits, clean
    )


def rounded_noise(clean: NDArray[Any], sigma: float, seed: int = 0) -> Sample:
    """Integers: `clean` with Gaussian noise, rounded. Only the noise counts as bits."""
    values = np.rint(clean + np.random.default_rng(seed).normal(0, sigma, clean.shape))
    gaps, tail = np.abs(values - clean) / (sigma * math.sqrt(2)), np.vectorize(math.erfc)
    half = 0.5 / (sigma * math.sqrt(2))
    bits = -np.log2((tail(gaps - half) - tail(gaps + half)) / 2).sum()
    return Sample(values.astype(np.int64), float(bits), clean)


def lorenz_curve(x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The test curve of Nannen's overfitting experiment, on [0, 10].

    It is the first coordinate of Lorenz(10, 28, 8/3) from (1, 1, 1), for t in [15, 24.5], scaled to
    variance 17.
    """
    path = _lorenz_path()
    return np.interp(x, np.linspace(0, 10, path.size), path)


@functools.cache
def _lorenz_path() -> NDArray[np.float64]:
    # The system is chaotic, so a fixed Runge-Kutta scheme keeps it the same on every machine.
    def slope(x: float, y: float, z: float) -> tuple[float, float, float]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    step, point, path = 0.001, (1.0, 1.0, 1.0), []
    for _ in range(24_500):
        slopes = [slope(*point)]
        for reach in (step / 2, step / 2, step):
            slopes.append(
                slope(*(at + reach * by for at, by in zip(point, slopes[-1], strict=True)))
            )
        x, y, z = (
            at + step / 6 * (a + 2 * b + 2 * c + d)
            for at, a, b, c, d in zip(point, *slopes, strict=True)
        )
        point = x, y, z
        path.append(x)
    kept = np.array(path[14_999:])
    return np.asarray((kept - kept.mean()) * math.sqrt(17 / float(kept.var())))
