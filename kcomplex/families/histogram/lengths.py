"""The length of the code that a set of bins gives the values, with no masses stated.

Both codes here state how many values each bin holds, then which values those are, and then each
value's cell. They differ in their prior for the counts.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.laws import Law, upper_tail
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.numerics.partitions.costs import log_gamma
from kcomplex.runtime.jit import lean_kernel, signed

# The smooth priors: the share of the last change of density that is expected to recur, and the
# prediction's error in units of the counts' own noise.
_SMOOTH = np.array([(0.0, 1.0), (0.0, 3.0), (0.8, 1.3), (0.8, 2.6), (0.8, 6.0)])
# Regular bins are nearly free under those priors, so noise would choose their number. A prior on
# that number steadies it: so much a bin, and more where bins hold few values and show false modes.
_REGULAR_BIN_BITS, _SPARSE_BIN_BITS = 0.3, 5.0
_IRREGULAR_BITS = 4.0  # In a close race, bins that were not fitted to the sample err less.
_LAW = int(Law.STUDENT2)
_JUMP_SHARE = 1 / 16  # Of counts that owe nothing to their neighbours.
_MOST_RATIO = 8.0  # Of one bin's density to the last one's, that a prediction carries on.


class Binning(NamedTuple):
    """A histogram's bins, and how many values each holds."""

    edges: NDArray[np.int64]  # In cells.
    counts: NDArray[np.int64]
    addresses: NDArray[np.int64] | None  # None if the bins are regular.
    edge_bits: float  # The length of the code for the number of bins and their edges.


def jeffreys_bits(binnings: list[Binning]) -> NDArray[np.float64]:
    """The length when the bins' masses have Jeffreys' prior, to which all bins are unrelated."""
    starts, counts, widths = _joined(binnings)
    bits = dirichlet_bits(counts, starts=starts, sizes=np.diff(starts))
    bits += np.add.reduceat(counts * np.log2(widths), starts[:-1])
    return np.asarray(bits + [each.edge_bits for each in binnings])


def mixture_bits(binnings: list[Binning]) -> NDArray[np.float64]:
    """The length under an even mixture of Jeffreys' prior and priors that expect smoothness.

    Jeffreys' charges log2(n / bins) / 2 bits a bin, however predictable its count. On a smooth
    density that leaves too few bins, and the error is then nearly all bias.

    Hand-set bits are added: 4 for irregular bins, and 0.3 + 5 k / n for each of the k regular bins
    after the first. They are a prior on histograms that sums to less than one.
    """
    starts, counts, widths = _joined(binnings)
    total, nats = int(binnings[0].counts.sum()), np.zeros((len(binnings), len(_SMOOTH)))
    _count_nats(starts, counts, widths, total, nats)
    placing = np.add.reduceat(counts * np.log(widths) - log_gamma(counts + 1), starts[:-1])
    smooth = (nats.T + placing + math.lgamma(total + 1)) / math.log(2)
    smooth += np.array([each.edge_bits for each in binnings]) + math.log2(len(_SMOOTH))
    mixed = 1 - np.logaddexp2.reduce(-np.vstack([smooth, jeffreys_bits(binnings)]))
    regular, extra = [each.addresses is None for each in binnings], np.diff(starts) - 1
    regular_bits = extra * (_REGULAR_BIN_BITS + _SPARSE_BIN_BITS * extra / total)
    return np.asarray(mixed + np.where(regular, regular_bits, _IRREGULAR_BITS))


def _joined(
    binnings: list[Binning],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    starts = np.cumsum([0, *(each.counts.size for each in binnings)])
    widths = np.concatenate([each.edges[1:] - each.edges[:-1] for each in binnings])
    return starts, np.concatenate([each.counts for each in binnings]), widths


@lean_kernel
def _count_nats(
    starts: NDArray[np.int64],
    counts: NDArray[np.int64],
    widths: NDArray[np.int64],
    total: int,
    nats: NDArray[np.float64],
) -> None:
    """Predict the root of each count, whose noise is 1/2, from the two bins before it."""
    for binning in range(len(nats)):
        first, left, density, ratio = starts[binning], total, 1.0, 1.0
        for at in range(first, starts[binning + 1] - 1):
            count = counts[at]
            vague = math.log1p(1 / (count + 1)) / math.log(left + 2)
            noise = math.sqrt(1 + widths[at] / widths[max(at - 1, 0)]) / 2
            for prior in range(len(_SMOOTH)):
                chance = vague
                if at > first:
                    root = math.sqrt(density * widths[at]) * (1 + _SMOOTH[prior, 0] * (ratio - 1))
                    near = _root_chance(count, root, noise * _SMOOTH[prior, 1])
                    chance = near + _JUMP_SHARE * (vague - near)
                nats[binning, prior] -= math.log(chance)
            before, density, left = density, (count + 0.5) / widths[at], left - count
            if at > first:
                ratio = math.sqrt(min(density / before, _MOST_RATIO))


@lean_kernel
def _root_chance(count: int, root: float, scale: float) -> float:
    law = signed(_LAW)
    above = upper_tail(law, (math.sqrt(count) - root) / scale) if count else 1.0
    return max(0.0, above - upper_tail(law, (math.sqrt(count + 1) - root) / scale))
