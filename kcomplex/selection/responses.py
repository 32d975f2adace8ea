"""The values that a linear model explains: one real number for each row or time."""

import math

from kcomplex.coding.coder import integer_bits
from kcomplex.coding.values import scale_bits
from kcomplex.data.grid import Grid, rounded
from kcomplex.data.value import Data, as_data
from kcomplex.families.curves.axis import as_column

PENALISED = ("aic", "aicc", "bic", "rissanen")  # The criteria made of the greatest likelihood.
_LOG_SCALE_RANGE = 32.0  # From the least noise that counts to past the values' own spread.


def as_response(values: object, name: str, precision: float | None) -> tuple[Data, Grid]:
    """Check a list, Series or column of numbers, and move it to its grid. Booleans are 0 and 1."""
    column = as_column(values, name)
    if not column.size:
        raise ValueError(f"{name} is empty: give at least one value")
    return rounded(as_data(column, name), precision, name)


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
