"""The arrays that the kernels of EM work on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats


class MixtureRows(NamedTuple):
    """Rows as a mixture sees them."""

    values: Floats  # Amounts on their working scales, standardised. A gap is NaN.
    blurs: Floats  # The variance of a value within its cell, so ties give no infinite density.
    labels: NDArray[np.int64]  # Places among the levels of all the columns of labels; or -1.
    shares: Floats  # Of each level in its column.
    owners: NDArray[np.int64]  # The column of each level.


class Moments(NamedTuple):
    """What each component has gathered from its share of the rows."""

    counts: Floats
    pulls: Floats  # The sum of the rows' weights, which under heavy tails are not all 1.
    sums: Floats  # Of the deviations from its mean,
    scatters: Floats  # and of their products.
    tallies: Floats  # Of each level.


class Components(NamedTuple):
    """A mixture's parameters, and the prior that draws its components together."""

    weights: Floats
    means: Floats
    factors: Floats  # Cholesky's, of each covariance. All matrices are bands.
    precisions: Floats  # The inverse covariances.
    sizes: Floats  # Each covariance is about this many times the pooled one.
    pooled: Floats  # The factor of that.
    chances: Floats  # The logarithm of each level's, in each component.
    strengths: Floats  # The prior's, in rows: for each column of labels, and last for covariances.


class Workspace(NamedTuple):
    """Room for `expect` to work in."""

    block: Floats
    distances: Floats
    by_component: Floats
    by_freedom: Floats  # The law's log constant, for each number of observed amounts.
    bands: Floats
    deviations: Floats
    gaps: NDArray[np.int64]
