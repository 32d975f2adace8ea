"""Recursive weighted least squares with forgetting, by Gentleman's rotations.

A filter keeps the factors R'DR of its regressors' products, never the products themselves, so it
can predict to the last bits of a float64. Since R is triangular, one pass gives the prediction of
every leading subset of the regressors: all the lower orders come free.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, unsigned
from kcomplex.runtime.lanes import WIDTH, aligned_zeros, load, store

MAX_SIZE = 64  # Of a filter: its regressors and its target, a multiple of WIDTH.
SLOTS = MAX_SIZE + WIDTH  # Of each filter's part of `RLS.predictions` and its like.

_PRIOR = 0.03  # The precision of each weight's prior, which is never forgotten.


class RLS(NamedTuple):
    """Some filters for each channel. Each takes as many of the regressors as it has room for."""

    channel_size: int  # In `factors`.
    sizes: NDArray[np.int64]
    memories: NDArray[np.float64]  # The share of the past that each step keeps.
    factors: NDArray[np.float64]  # For each channel and filter, the rows of R and then D.
    regressors: NDArray[np.float64]
    novelties: NDArray[np.float64]  # Each regressor, less what those before it predict of it.
    predictions: NDArray[np.float64]  # By the number of regressors used,
    fit_variances: NDArray[np.float64]  # and the variance that each owes to the weights.
    scratch: NDArray[np.float64]


def new_rls(channels: int, filters: list[tuple[int, float]]) -> RLS:
    """Untrained filters, each given as its size and the number of steps that it remembers."""
    sizes = np.array([size for size, _ in filters])
    blank = np.concatenate([np.vstack([np.eye(n), np.full(n, _PRIOR)]).ravel() for n in sizes])
    factors = aligned_zeros(2 * channels * blank.size, np.float32).view(np.float64)
    factors[:] = np.tile(blank, channels)
    memories = 1 - 1 / np.array([steps for _, steps in filters], np.float64)
    spaces = aligned_zeros(2 * 5 * SLOTS * len(filters), np.float32).view(np.float64)
    return RLS(blank.size, sizes, memories, factors, *spaces.reshape(5, -1))


@inlined
def predict(rls: RLS, channel: int) -> None:
    """Fill in the predictions and variances from the regressors."""
    factors, scratch, first = rls.factors, rls.scratch, channel * rls.channel_size
    for which in range(rls.sizes.size):
        size, slot = rls.sizes[which], which * SLOTS
        diagonal, prediction, fit_variance = first + size * size, 0.0, 0.0
        for lane in range(0, size, WIDTH):
            rest = load(rls.regressors, lane)
            for at in range(lane):
                novelty = rls.novelties[unsigned(slot + at)]
                rest = rest - load(factors, first + at * size + lane) * novelty
            store(scratch, lane, rest)
            novelty = scratch[unsigned(lane)]
            for at in range(lane, min(lane + WIDTH, size - 1)):
                row = first + at * size
                rls.novelties[unsigned(slot + at)] = novelty
                prediction += factors[unsigned(row + size - 1)] * novelty
                fit_variance += novelty * novelty / factors[unsigned(diagonal + at)]
                rls.predictions[unsigned(slot + at + 1)] = prediction
                rls.fit_variances[unsigned(slot + at + 1)] = fit_variance
                rest = rest - load(factors, row + lane) * novelty
                # The next novelty is worked out apart, so that it need not wait for the vector.
                novelty = scratch[unsigned(at + 1)] - factors[unsigned(row + at + 1)] * novelty
                store(scratch, lane, rest)
        first = diagonal + size


@inlined
def fit(rls: RLS, channel: int, target: float, variance: float) -> None:
    """Add the regressors of the last prediction and their target, with weight 1 / variance."""
    factors, gains, first = rls.factors, rls.scratch, channel * rls.channel_size
    for which in range(rls.sizes.size):
        size, slot, memory = rls.sizes[which], which * SLOTS, rls.memories[which]
        diagonal = first + size * size
        for lane in range(0, size, WIDTH):
            novelties, energies = (
                load(rls.novelties, slot + lane),
                load(factors, diagonal + lane),
            )
            before = load(rls.fit_variances, slot + lane) + variance
            energies = energies + novelties * novelties / before
            store(gains, lane, novelties / (before * energies))
            store(factors, diagonal + lane, energies * memory + _PRIOR * (1 - memory))
        displaced, rls.regressors[size - 1] = rls.regressors[size - 1], target
        for lane in range(0, size, WIDTH):
            rest = load(rls.regressors, lane)
            for at in range(min(lane + WIDTH, size - 1)):
                row = load(factors, first + at * size + lane)
                rest = rest - row * rls.novelties[unsigned(slot + at)]
                store(factors, first + at * size + lane, row + rest * gains[unsigned(at)])
        rls.regressors[size - 1] = displaced
        first = diagonal + size
