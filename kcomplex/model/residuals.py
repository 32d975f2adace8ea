"""Grid steps less their predictions, exact even where the steps are too large for floats."""

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.grid import MAX_STEPS


def nearest_steps(means: NDArray[np.float64]) -> NDArray[np.int64]:
    """Predictions as integers. As in the coder, a wild one counts as 0."""
    return np.rint(_tamed(means)).astype(np.int64)


def residuals_of(steps: NDArray[np.int64], means: NDArray[np.float64]) -> NDArray[np.float64]:
    """`steps - means`, as the coder sees it."""
    nearest = nearest_steps(means)
    return np.asarray((steps - nearest) + (nearest - _tamed(means)))


def _tamed(means: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(np.abs(means) < MAX_STEPS, means, 0.0)
