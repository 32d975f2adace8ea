"""`NestedFits`: the fits of a shape and of its prefixes to one sample, from one pass over it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.axis import Axis, FormulaVariable
from kcomplex.families.curves.ridge import Evidence, folded, scan, solved
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import ORDER_BITS, Shape
from kcomplex.numerics.least_squares import qr_update
from kcomplex.runtime.lazy import lazy

_FEW_POINTS = 1000  # Up to here QR costs little more than the normal equations.
_JITTER = 1e-13  # Keeps rounding from making the normal equations indefinite.
_MOST_CONDITION = 1e3  # Up to here they still give least squares to about ten digits.
_DEPENDENT = 1e-13  # A column with less than this share of its own is the earlier ones again.
SCALE_NATS = 64 * LN2  # The prior of log σ is flat over this range.
_SLIGHT_WEIGHT = 3e-3  # Of the heaviest prior's: lighter ones are left out of a posterior.


class Posterior(NamedTuple):
    """The mean and covariance of a shape's coefficients, in steps of the grid."""

    shape: Shape
    mean: Floats
    root: Floats  # The covariance is root @ root.T.
    noise: float  # The noise's variance, at a weight of 1.
    frame: FormulaVariable

    def moments(self, axis: Axis, variance: bool) -> Floats:
        """The curve's mean at each place, and its variance if that is wanted."""
        moments = np.zeros((2, axis.places.size))
        moments[0] = self.shape.values(axis, self.mean)
        for part, stretch in axis.chunks(self.shape.size) if variance else ():
            moments[1, part] = np.square(self.root.T @ self.shape.columns(stretch)).sum(axis=0)
        return moments


@dataclass(frozen=True, eq=False)
class NestedFits:
    """Candidates of one family whose functions are nested."""

    shape: Shape
    sample: Sample
    orders: Sequence[int]
    search_bits: Floats | float = 0.0  # For each candidate, what its knots or so cost.

    @lazy
    def sizes(self) -> Integers:
        """Each candidate's number of functions."""
        below = self.shape.order - np.array(self.orders)
        return np.asarray(self.shape.size - self.shape.stride * below)

    @lazy
    def shape_bits(self) -> Floats:
        """The length of each candidate's order and of what was searched for."""
        return np.asarray(ORDER_BITS[list(self.orders)] + self.search_bits)

    def on(self, sample: Sample) -> "NestedFits":
        """The same candidates, for another response or other weights."""
        return NestedFits(self.shape, sample.on(self.sample.axis), self.orders, self.search_bits)

    def up_to(self, candidate: int) -> "NestedFits":
        """The first candidates alone."""
        if candidate >= len(self.orders) - 1:
            return self
        search_bits = np.broadcast_to(self.search_bits, len(self.orders))[: candidate + 1]
        shape = self.shape.prefix(self.orders[candidate])
        return NestedFits(shape, self.sample, self.orders[: candidate + 1], search_bits)

    @property
    def _by_products(self) -> bool:
        return self.sample.count > _FEW_POINTS or self.shape.banded

    @lazy
    def triangle(self) -> Floats:
        """R of [X y], good enough for any penalised fit."""
        if self._by_products:
            products = self.shape.products(self.sample)
            jitter = _JITTER * len(products) * products.diagonal() + _JITTER
            upper = np.linalg.cholesky(products + np.diag(jitter)).T
            if upper[-1, -1] ** 2 > self.sample.count * jitter[-1]:
                return np.ascontiguousarray(upper, np.float64)
        return self._orthogonal

    @lazy
    def exact(self) -> Floats:
        """R of [X y], good enough for plain least squares."""
        columns = self.triangle[:-1, :-1]
        if self.sample.count > _FEW_POINTS:
            lengths = np.linalg.norm(columns, axis=0)
            if lengths.min() > 1e-3 and np.linalg.cond(columns / lengths) < _MOST_CONDITION:
                return self.triangle
        return self._orthogonal

    @lazy
    def _orthogonal(self) -> Floats:
        upper = np.zeros((0, self.shape.size + 1))
        for part, stretch in self.sample.axis.chunks(self.shape.size):
            upper = qr_update(upper, self.shape.table(self.sample, part, stretch).T)
        return upper

    @lazy
    def determined(self) -> NDArray[np.bool_]:
        """Whether each candidate has one least-squares fit, which leaves some residual free."""
        columns = self.exact[:-1, :-1]
        own = np.abs(columns.diagonal()) > _DEPENDENT * np.linalg.norm(columns, axis=0)
        independent = np.logical_and.accumulate(own)[self.sizes - 1]
        return np.asarray(independent & (self.sizes <= self.sample.most_columns))

    @lazy
    def evidence(self) -> Evidence:
        """The marginal likelihood of each candidate under each prior."""
        costs = np.full(self.shape.size + 1, np.inf)
        costs[self.sizes] = self.shape_bits * LN2
        sample = self.sample
        found = scan(self.triangle, self.shape.profiles(), costs, sample.count, sample.floor)
        return Evidence(found.variances, found.nats[:, self.sizes], found.squares[:, self.sizes])

    @lazy
    def bits(self) -> Floats:
        """Each candidate's length under the mixture, were the noise Gaussian, but for its names."""
        sample, nats = self.sample, self.evidence.nats
        half, least = max(sample.count - 1, 1) / 2, nats.min(axis=0)
        levels = 2 * (abs(sample.level.steps) + np.abs(sample.y).max()) + 1
        shared = half * math.log(math.pi) - math.lgamma(half) - sample.log_weights / 2
        # A law that fixes the scale need not pay for finding it.
        scales = math.sqrt(math.pi / sample.count) if sample.known else SCALE_NATS
        shared += math.log(2 * levels * scales)
        total = shared + least - np.log(np.exp(least - nats).sum(axis=0))
        return np.asarray(total / LN2 + self.shape_bits + sample.axis.transform_bits)

    def likeliest(self, candidate: int) -> Floats:
        """The variances of the prior that suits a candidate best."""
        return np.asarray(self.evidence.variances[self.evidence.nats[:, candidate].argmin()])

    def least_squares(self, candidate: int) -> Posterior | None:
        """A candidate's plain fit, if it has one."""
        if not self.determined[candidate]:
            return None
        return self._single(
            candidate, leading(self.exact, self.sizes[candidate]), self.sizes[candidate]
        )

    def shrunk(self, candidate: int) -> Posterior:
        """A candidate's fit under the one prior that suits it best."""
        triangle = leading(self.triangle, self.sizes[candidate])
        return self._single(candidate, folded(triangle, self.likeliest(candidate)), 1)

    def _single(self, candidate: int, triangle: Floats, spent: int) -> Posterior:
        noise = max(triangle[-1, -1] ** 2, self.sample.floor) / max(self.sample.count - spent, 1)
        root = np.linalg.inv(triangle[:-1, :-1]) * math.sqrt(noise)
        shape = self.shape.prefix(self.orders[candidate])
        return Posterior(shape, solved(triangle), root, noise, self.sample.axis.frame)

    def posterior(self, shares: Floats) -> Posterior:
        """The average over priors and over candidates, which have these shares of the weight."""
        top = int(np.flatnonzero(shares > 1e-5 * shares.max())[-1])
        sizes, size = self.sizes[: top + 1], self.sizes[top]
        variances, nats, squares = self.evidence
        joint = np.exp(nats.min(axis=0) - nats)[:, : top + 1]
        joint *= shares[: top + 1] / joint.sum(axis=0)
        kept = np.flatnonzero(joint.sum(axis=1) >= _SLIGHT_WEIGHT * joint.sum(axis=1).max())
        joint = joint[kept] / joint[kept].sum()
        triangle = leading(self.triangle, size)
        noises = joint * np.maximum(squares[kept, : top + 1], self.sample.floor)
        noises /= max(self.sample.count - 3, 1)

        # In a prior's orthonormal coordinates, a candidate keeps the first few of y's.
        uppers = np.array([folded(triangle, variances[prior]) for prior in kept])
        inverses, rotated = np.linalg.inv(uppers[:, :-1, :-1]), uppers[:, :-1, -1]
        keeps = (np.arange(size)[:, None] < sizes).astype(np.float64)
        fits = inverses @ (rotated[:, :, None] * keeps)
        mean = np.einsum("pcr,pr->c", fits, joint)
        between = (fits - mean[:, None]) * np.sqrt(joint)[:, None, :]
        within = inverses * np.sqrt(noises @ keeps.T)[:, None, :]
        parts = np.hstack([*between, *within])
        shape = self.shape.prefix(self.orders[top])
        return Posterior(
            shape, mean, _root(parts @ parts.T), float(noises.sum()), self.sample.axis.frame
        )


def leading(triangle: Floats, size: int) -> Floats:
    """The triangle of [X y] when X keeps only its first `size` columns."""
    kept = np.zeros((size + 1, size + 1))
    kept[:size, :size], kept[:size, size] = triangle[:size, :size], triangle[:size, -1]
    kept[size, size] = np.linalg.norm(triangle[size:, -1])
    return kept


def tail_squares(triangle: Floats) -> Floats:
    """The residual sum of squares when X keeps its first 0, 1, 2, ... columns."""
    return np.cumsum(np.square(triangle[::-1, -1]))[::-1]


def _root(covariance: Floats) -> Floats:
    jitter = _JITTER * len(covariance) * covariance.diagonal() + 1e-300
    return np.asarray(np.linalg.cholesky(covariance + np.diag(jitter)), np.float64)
