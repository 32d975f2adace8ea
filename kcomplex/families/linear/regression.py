"""Weighted least squares on chosen regressors by QR, and its predictions for new rows."""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import least_variance, r_factor
from kcomplex.model.regression import Scaling, standardise
from kcomplex.numerics.least_squares import qr_update

_RIDGE = 1e-9  # Of a regressor's length: groups may overlap.


class Weights(NamedTuple):
    """The weights of an intercept and of standardised regressors, for one sum."""

    scaling: Scaling
    values: Floats
    triangle: Floats  # The R of the least-squares problem that they solve, to round them by.
    root: Floats  # root @ root.T is their covariance.

    def sums(self, design: Floats) -> Floats:
        """At any rows of the regressors."""
        return np.asarray(self.values[0] + self.scaling.applied(design) @ self.values[1:])

    def variances(self, design: Floats) -> Floats:
        """Those of the sums."""
        reach = self.root[0] + self.scaling.applied(design) @ self.root[1:]
        return np.asarray(np.square(reach).sum(axis=1))


class Regression(NamedTuple):
    """A fit to the rows that have weight. All set the scaling, since a decoder knows no others."""

    weights: Weights
    squares: float
    freedom: int
    variance: float  # The noise's, at a weight of 1.

    @classmethod
    def of(cls, design: Floats, response: Floats, weights: Floats) -> "Regression":
        """Regress on an intercept and these regressors."""
        standard, scaling = standardise(design)
        table, level = np.column_stack([np.ones(len(design)), standard]), response[weights.argmax()]
        # A level is taken out, so that a large offset costs the slopes no digits.
        y, used, size = response - level, np.count_nonzero(weights), table.shape[1]
        if weights.min() < weights.max():
            table *= np.sqrt(weights)[:, None]
            y *= np.sqrt(weights)
        triangle = r_factor(table, y)
        if np.abs(triangle.diagonal()[:-1]).min() < _RIDGE * math.sqrt(used):
            ridge = 1e3 * _RIDGE * math.sqrt(used) * np.eye(size + 1)[1:-1]
            triangle = qr_update(triangle, ridge)
        values = np.asarray(np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1]), float)
        values[0] += level
        triangle[0, -1] += level * triangle[0, 0]
        squares, freedom = float(triangle[-1, -1]) ** 2, int(used) - size
        variance = max(squares / max(freedom, 1), least_variance(y))
        root = np.linalg.inv(triangle[:-1, :-1]) * math.sqrt(variance)
        return cls(Weights(scaling, values, triangle, root), squares, freedom, variance)
