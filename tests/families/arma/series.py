"""Seeded series of the kinds that people forecast."""

import numpy as np

SHAPE = np.array([-3, -4, 0, 1, 2, 6, 9, 7, 1, -5, -8, -6.0])


def months(count=240, seed=0):
    """A rising level with a season of 12, and unit noise."""
    rng, times = np.random.default_rng(seed), np.arange(count)
    level = 200 + np.cumsum(0.2 + 0.3 * rng.normal(size=count))
    return (level + 2 * SHAPE[times % 12] + rng.normal(size=count)).round(2)


def passengers(count=144, seed=0):
    """The same in the logarithm, so that the season grows with the level."""
    return np.rint(np.exp((months(count, seed) - 200) / 20 + 6))


def walk(count=200, drift=0.5, seed=0):
    return np.cumsum(drift + np.random.default_rng(seed).normal(size=count)).round(2)
