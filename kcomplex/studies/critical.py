"""The critical points of a curve of test errors, after Nannen."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REAL_GAIN = 0.1  # The share of the way from origin to optimum that ends the initial region.


@dataclass(frozen=True)
class CriticalPoints:
    """Places on a curve of test errors, all as degrees.

    Attributes
    ----------
    origin : int
        Degree 0, whose error the others are judged by.
    initial_region : range
        The degrees before the first that gets a tenth of the way from the origin to the optimum.
    optimum : int
        The degree of least error.
    good_region : tuple of int
        The optimum, and the degrees that, with a neighbour, are better than halfway from the
        origin to it. A lone spike of error does not end the region, and is no part of it.
    false_minima : tuple of int
        Other local minima as low as that, which lie outside the region or at its very edge.
    overfitting : int or None
        The degree from which every model is worse than the origin, if the curve gets there.
    """

    origin: int
    initial_region: range
    optimum: int
    good_region: tuple[int, ...]
    false_minima: tuple[int, ...]
    overfitting: int | None
    errors: NDArray[np.float64] = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The points and the errors, ready for JSON."""
        lists = {
            name: list(getattr(self, name))
            for name in ("initial_region", "good_region", "false_minima")
        }
        return vars(self) | lists | {"errors": self.errors.tolist()}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the errors by degree, with the points marked."""
        from kcomplex.plots.studies import plot_critical

        return plot_critical(self, ax)


def critical_points(test_errors: ArrayLike) -> CriticalPoints:
    """Find where a sequence of models starts to gain, does well, and overfits.

    Parameters
    ----------
    test_errors : array
        The error on fresh data of the model of each degree, from 0. A fit that failed is `inf`.

    Examples
    --------
    >>> import kcomplex as kc
    >>> points = kc.critical_points([18, 17.9, 12, 5, 2.7, 3, 15, 4, 30, 500])
    >>> points.optimum, points.good_region, points.false_minima, points.overfitting
    (4, (3, 4, 5), (7,), 8)
    """
    errors = np.array(test_errors, np.float64)
    if errors.ndim != 1 or not errors.size:
        raise ValueError(
            f"test_errors has the shape {errors.shape}: give one error for each degree"
        )
    if (undefined := ~(errors > -np.inf)).any() or errors[0] == np.inf:
        index = int(undefined.argmax())
        raise ValueError(
            f"test_errors[{index}] is {errors[index]}: give a number, or inf past degree 0"
        )
    optimum = int(errors.argmin())
    gain = errors[0] - errors[optimum]
    low = errors < errors[0] - gain / 2
    beside = np.convolve(low, [1, 0, 1])[1:-1] > 0
    region = tuple(sorted({optimum, *np.flatnonzero(low & beside).tolist()}))
    lone = low[1:-1] & (errors[1:-1] < errors[:-2]) & (errors[1:-1] < errors[2:])
    minima = (np.flatnonzero(lone) + 1).tolist()
    overfitting = int(np.flatnonzero(errors <= errors[0])[-1]) + 1
    return CriticalPoints(
        origin=0,
        initial_region=range(max(1, int(np.argmax(errors <= errors[0] - _REAL_GAIN * gain)))),
        optimum=optimum,
        good_region=region,
        false_minima=tuple(each for each in minima if each != optimum and each not in region[1:-1]),
        overfitting=overfitting if overfitting < errors.size else None,
        errors=errors,
    )
