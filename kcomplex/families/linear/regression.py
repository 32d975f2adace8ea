"""Least squares on chosen columns by QR, and its predictions for new rows."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.linear.design import Indices, least_variance, triangle_of
from kcomplex.families.linear.model import Floats, standardise


class Regression:
    """A fit of grid steps to an intercept and the standardised `columns` of a matrix.

    Only `rows` are fitted. All set the columns' scaling, since a decoder knows no others.
    """

    def __init__(
        self,
        values: Floats,
        steps: NDArray[np.int64],
        columns: Sequence[int],
        rows: Indices | slice = slice(None),
    ) -> None:
        self.columns = list(columns)
        standard, self._scaling = standardise(values[:, self.columns])
        standard, steps = standard[rows], steps[rows]
        y = (steps - steps[0]).astype(np.float64)
        self.triangle = triangle_of(np.column_stack([np.ones(y.size), standard]), y)
        self._root = np.linalg.inv(self.triangle[:-1, :-1])
        self.weights = np.asarray(
            np.linalg.solve(self.triangle[:-1, :-1], self.triangle[:-1, -1]), float
        )
        # The first value was taken out, so that a large offset costs the slopes no digits.
        self.weights[0] += int(steps[0])
        self.triangle[0, -1] += int(steps[0]) * self.triangle[0, 0]
        self.squares = float(self.triangle[-1, -1]) ** 2
        self.freedom = y.size - self.weights.size
        self.variance = max(self.squares / max(self.freedom, 1), least_variance(y))

    def means(self, chosen: Floats) -> Floats:
        """The predictions for new rows of the chosen columns."""
        return np.asarray(self.weights[0] + self._scaling.applied(chosen) @ self.weights[1:])

    def variances(self, chosen: Floats) -> Floats:
        """The squared scales of Student's law for new values there."""
        reach = self._root[0] + self._scaling.applied(chosen) @ self._root[1:]
        leverages = np.square(reach).sum(axis=1)
        return np.asarray((self.variance if self.freedom else math.inf) * (1 + leverages))
