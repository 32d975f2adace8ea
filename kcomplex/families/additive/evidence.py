"""The marginal likelihood of a linear model whose coefficients have a prior variance by group.

With C the covariance of y, the products [Φ y]' C⁻¹ [Φ y] give the effect of any change in one
group's variance, and follow it by an update of the group's rank: Tipping and Faul's fast marginal
likelihood, for groups. Variances are in units of the noise's, and lengths in nats.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, cho_solve, lapack, solve_triangular

from kcomplex.data.aliases import Floats

Indices = NDArray[np.intp]

_VARIANCES = np.append(0.0, 2.0 ** np.arange(-5, 38))  # Times the total weight of the rows.
_LEAST_NOISE = 2.0**-22  # A variance, in steps of y's grid, under which a fit counts as exact.
_UNSHRUNK = 28


class WeightPosterior(NamedTuple):
    """The coefficients that have a prior variance: which, their means, and their precision L L'."""

    members: Indices
    means: Floats
    root: Floats


class GroupEvidence:
    """Built from the centred, weighted products of the functions and then y.

    `mass` is the rows' total weight. The noise's variance is `noise` if that is known, and is
    otherwise estimated with `freedom` degrees of freedom.
    """

    def __init__(
        self, gram: Floats, variances: Floats, mass: float, freedom: int, noise: float | None
    ) -> None:
        self.gram, self.variances, self._freedom, self._noise = gram, variances, freedom, noise
        self._known: tuple[Indices, Floats, Floats] | None = None
        self._grid = _VARIANCES / mass
        self._floor = 1e-13 * gram[-1, -1] + (1e-300 if noise else freedom * _LEAST_NOISE)
        members, _, root = self.posterior()
        inner = solve_triangular(root, gram[members], lower=True, check_finite=False)
        self._products = np.asfortranarray(gram - inner.T @ inner)
        self.volume = float(np.log(root.diagonal() * np.sqrt(variances[members])).sum())

    @property
    def squares(self) -> float:
        """The penalised sum of squares."""
        return max(float(self._products[-1, -1]), self._floor)

    @property
    def nats(self) -> float:
        """-log of the marginal likelihood, but for a constant."""
        return self.volume + float(self._misfit(np.array(self.squares)))

    def posterior(self) -> WeightPosterior:
        """Under the present variances."""
        members = np.flatnonzero(self.variances > 0)
        precision = self.gram[np.ix_(members, members)]
        precision[np.diag_indices(members.size)] += 1 / self.variances[members]
        precision[np.diag_indices(members.size)] *= 1 + 1e-13  # Rounding must not make it singular.
        root = np.asarray(np.linalg.cholesky(precision), np.float64)
        means = cho_solve((root, True), self.gram[members, -1], check_finite=False)
        return WeightPosterior(members, means, root)

    def worth(self, members: Indices, variance: float, price: float) -> tuple[float, float]:
        """As `best_variance`, by the fit alone: a group is out, or all but unshrunk."""
        values, vectors = self._spectrum(members)
        pulls = np.square(self._products[members, -1] @ vectors)
        change = -variance or self._grid[_UNSHRUNK]
        spreads = np.maximum(1 + change * values, 1e-12)
        squares = max(self.squares - change * float((pulls / spreads).sum()), self._floor)
        before, after = self._misfit(np.array([self.squares, squares]))
        return variance + change, before - after - math.copysign(price, change)

    def best_variance(self, members: Indices, variance: float, price: float) -> tuple[float, float]:
        """The best variance for a group that has this one, and the nats that the change saves.

        Any variance but 0 costs `price`.
        """
        values, vectors = self._spectrum(members)
        pulls = np.square(self._products[members, -1] @ vectors)
        changes = self._grid - variance
        spreads = 1 + changes[:, None] * values
        # A well-determined group leaves no digits to tell what dropping it would lose: much.
        sound = spreads.min(axis=1) > 1e-7
        spreads[~sound] = 1
        squares = self.squares - changes * (pulls / spreads).sum(axis=1)
        nats = np.log(spreads).sum(axis=1) / 2 + self._misfit(np.maximum(squares, self._floor))
        nats[1:] += price
        nats[~sound] = math.inf
        best = int(nats.argmin())
        present = float(self._misfit(np.array(self.squares))) + price * (variance > 0)
        return float(self._grid[best]), present - float(nats[best])

    def change(self, members: Indices, change: float) -> None:
        """Add to the variance of these coefficients."""
        values, vectors = self._spectrum(members)
        spreads = 1 + change * values
        across = self._products[:, members] @ vectors
        self._products = blas.dgemm(
            -1.0, across * (change / spreads), across, 1.0, self._products, 0, 1, 1
        )
        self.volume += float(np.log(spreads).sum()) / 2
        self.variances[members] += change
        self._known = None

    def _spectrum(self, members: Indices) -> tuple[Floats, Floats]:
        if self._known is None or self._known[0] is not members:
            values, vectors, _ = lapack.dsyevd(self._products[members[:, None], members])
            self._known = members, np.maximum(values, 0), vectors
        return self._known[1:]

    def _misfit(self, squares: Floats) -> Floats:
        return squares / (2 * self._noise) if self._noise else self._freedom / 2 * np.log(squares)
