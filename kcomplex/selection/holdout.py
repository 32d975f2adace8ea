"""What the selections that refit on parts of the data share: the parts, and a predictive law."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Tracker

Part = TypeVar("Part")

_FOLDS = 5
_THREADED_VALUES = 20_000  # With fewer, threads only wait for each other.


def summed_losses(
    loss_bits: Callable[[Part], NDArray[np.float64]],
    parts: Sequence[Part],
    values: int,
    n_jobs: int | None,
) -> NDArray[np.float64]:
    """Each candidate's loss over all the parts, which are refitted side by side."""
    n_jobs = n_jobs if values >= _THREADED_VALUES else 1
    with Tracker(False, len(parts), "Refitting") as tracker:  # It reports to any outer tracker.
        losses = list(parallel_map(loss_bits, parts, n_jobs=n_jobs, tracker=tracker))
    return np.asarray(np.sum(losses, axis=0))


def growing_blocks(first: int, count: int, growth: float) -> list[slice]:
    """Blocks that cover `first..count`, each ending `growth` times as far out as it starts."""
    edges = [min(first, count)]
    while edges[-1] < count:
        edge = max(edges[-1] + 1, round(min(edges[-1] * growth, count)))
        # A short last block is not worth a fit of its own.
        edges.append(count if count - edge < (edge - edges[-1]) / 3 else edge)
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def folds(count: int) -> list[slice]:
    """Stretches of about equal length that cover `0..count`."""
    parts = min(_FOLDS, count)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def student_bits(
    errors: NDArray[np.float64], variances: NDArray[np.float64] | float, freedom: int
) -> float:
    """-log2 of the errors' density under Student's law, whose squared scales are `variances`."""
    half = (freedom + 1) / 2
    nats = np.log(math.pi * freedom * variances) / 2
    nats = nats + half * np.log1p(errors * errors / (freedom * variances))
    constant = math.lgamma(freedom / 2) - math.lgamma(half)
    return float(nats.sum() + errors.size * constant) / math.log(2)


def as_lengths(bits: NDArray[np.float64]) -> NDArray[np.float64]:
    """Lengths that were found from densities, all raised alike if one is below zero.

    The density of a nearly exact fit is over one a grid step, where its probability is just one.
    """
    return bits - min(0.0, float(bits.min()))
