"""The priors that the mixtures of several families share."""

import math

from kcomplex.coding.coder import integer_bits
from kcomplex.coding.values import scale_bits

_LOG_SCALE_RANGE = 32.0  # From the least noise that counts to past the values' own spread.


def frame_bits(level: float, spread: float) -> float:
    """What a mixture pays whatever the candidate.

    It states roughly the values' level and spread, in steps, and centres its priors on those. The
    prior on ln σ is flat.
    """
    return integer_bits(round(level / spread)) + scale_bits(spread, 1) + math.log2(_LOG_SCALE_RANGE)


def count_bits(count: int) -> float:
    """A prefix code for a number of lags or columns: the probability is 4 / ((k + 4)(k + 5)).

    A steeper one misses weak last terms.
    """
    return math.log2((count + 4) * (count + 5) / 4)
