"""One mixture fitted by EM, and about the length of its mixture code.

The length is Cheeseman and Stutz's: the likelihood at the fit, less what the conjugate priors
charge for the parameters given the rows' shares. Components' covariances have an inverse Wishart
prior about the pooled one, and their labels a Dirichlet prior about the whole column's. The data
chooses the strength of each, so a component pays only for how it differs from the rest.

The parameters' part counts more than once, as in Barron and Cover's two-stage codes. Real clusters
are never quite of the model's form, and at a weight of 1 each misfit buys another component.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from kcomplex.coding.coder import natural_bits
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.clusters import em
from kcomplex.families.clusters.bands import lower_of, symmetric_of
from kcomplex.families.clusters.em import EQUAL, OWN, SCALED
from kcomplex.families.clusters.reading import WorkingTable
from kcomplex.families.clusters.state import Components, MixtureRows, Moments, Workspace
from kcomplex.runtime.lazy import lazy
from kcomplex.runtime.progress import advance

TAILS = (0, 16, 6, 3)  # Student's degrees of freedom; 0 stands for the Gaussian law.
SHARED = 1e7  # The strength at which a column of labels is the same in every component.
MODEL_WEIGHT = 1.25  # Tuned on the benchmark's first group of tables, where 1.2 to 1.5 all beat 1.
_LEAST_MEMBERS = 2.5  # Fewer rows are outliers, which heavy tails explain, and no cluster.
_LABEL_STRENGTHS = np.array([0.5, 2, 8, 32, 128, SHARED])
_LABEL_STRENGTH_NATS = -np.log([0.1] * 5 + [0.5])
_STRENGTHS = 2.0 ** np.arange(10)  # Times the least that a proper prior can have.
_SHRINKAGES = 2.0 ** -np.arange(0.0, 32, 2)
_CALL_WORK = 1 << 28


class Covariance(NamedTuple):
    """The shape of the components' covariances."""

    correlated: bool
    freedom: int

    @property
    def name(self) -> str:
        """As in scikit-learn, but that a sphere has each column in a unit of its own."""
        names = ("tied diagonal", "spherical", "diagonal"), ("tied", "proportional", "full")
        return names[self.correlated][self.freedom]


SHAPES = [Covariance(bool(both), freedom) for both in (0, 1) for freedom in (EQUAL, SCALED, OWN)]


@dataclass(eq=False)
class MixtureFit:
    """A fit in progress."""

    table: WorkingTable
    shape: Covariance
    tails: int
    parts: Components
    members: Floats  # For each row the components' shares, and last its weight.
    nats: float = -math.inf  # The log likelihood of the working values.

    @classmethod
    def started(
        cls, table: WorkingTable, shape: Covariance, tails: int, members: Floats, like: "MixtureFit"
    ) -> "MixtureFit":
        """A mixture that will start from these shares, with the priors of another."""
        fit = cls.blank(table, shape, tails, members)
        if like.table.kinds is table.kinds:
            fit.parts.strengths[:-1] = np.minimum(like.parts.strengths[:-1], _LABEL_STRENGTHS[2])
        if like.shape == shape:
            fit.parts.strengths[-1] = like.parts.strengths[-1]
        return fit

    @classmethod
    def blank(
        cls, table: WorkingTable, shape: Covariance, tails: int, members: Floats
    ) -> "MixtureFit":
        """A mixture that will start from these shares."""
        seen, count = table.seen, members.shape[1] - 1
        size = seen.values.shape[1]
        bands = np.zeros((2 * count + 1, size, max(size, 1) if shape.correlated else 1))
        bands[..., 0] = 1.0
        strengths = np.full(seen.labels.shape[1] + 1, _LABEL_STRENGTHS[1])
        strengths[-1] = 2 * (bands.shape[2] + 1)
        parts = Components(
            np.ones(count),
            np.zeros((count, size)),
            bands[:count],
            bands[count:-1],
            np.ones(count),
            bands[-1],
            np.zeros((count, seen.shares.size)),
            strengths,
        )
        return cls(table, shape, tails, parts, members.copy())

    @property
    def count(self) -> int:
        """The number of components."""
        return self.parts.weights.size

    @property
    def moments(self) -> Moments:
        """As the last round left them."""
        return self._memory[0]

    def run(self, rounds: int, tolerance: float) -> "MixtureFit":
        """Go on for so many rounds, or until one gains fewer nats than this."""
        seen, given = self.table.seen, self.nats == -math.inf
        per_call = 2 + _CALL_WORK // (len(self.members) * (self.parts.factors.size + 50))
        for done in range(0, rounds, per_call):
            self.nats, settled = em.iterate(
                seen, self.parts, *self._memory, self.shape.freedom, float(self.tails),
                self.members, given and not done, min(per_call, rounds - done), tolerance,
            )  # fmt: skip
            advance(0)
            if settled:
                break
        return self

    def applied(self, seen: MixtureRows) -> tuple[Floats, float]:
        """The `members` of any rows, and their log likelihood."""
        members, (moments, _, room) = np.zeros((len(seen.values), self.count + 1)), self._room()
        shared, tails = self.shape.freedom != OWN, float(self.tails)
        return members, em.expect(seen, self.parts, moments, room, shared, tails, members, False)

    @property
    def fitted_bits(self) -> float:
        """The rows' length under the fit."""
        return -(self.nats + self.table.cell_nats) / LN2

    @property
    def effective_rows(self) -> float:
        """How many rows' worth the components tell of the pooled covariance."""
        counts = self.moments.counts
        if self.shape.freedom != OWN:
            return float(counts.sum())
        return float((counts / (1 + counts / self.parts.strengths[-1])).sum())

    @lazy
    def bits(self) -> float:
        """About the length of the mixture code. The priors' strengths are chosen anew."""
        counts = self.moments.counts
        if self.count > 1 and counts.min() < _LEAST_MEMBERS:
            return math.inf
        rows = counts.sum()
        nats = counts @ np.log(counts / rows) + math.lgamma(rows + self.count)
        nats -= gammaln(counts + 1).sum() + math.lgamma(self.count) + math.lgamma(self.count + 1)
        if self.parts.means.size:
            nats += self._mean_nats() + self._own_nats() + self._pooled_nats()
        if self.parts.chances.size and self.count > 1:
            nats += self._label_nats()
        choice_bits = natural_bits(self.count - 1) + (3.0 if self.tails else 0.7)
        model_bits = float(nats) / LN2 + choice_bits + self.table.choice_bits
        bits = self.fitted_bits + MODEL_WEIGHT * model_bits + self.table.kinds.bits
        return bits if math.isfinite(bits) else math.inf

    def _mean_nats(self) -> float:
        """Each mean's prior is its component, widened to reach the middle of all the rows."""
        counts, parts = self.moments.counts[:, None], self.parts
        moves, size = parts.means - parts.weights @ parts.means, parts.means.shape[1]
        if self.shape.correlated:
            squares = moves[:, None] @ symmetric_of(parts.precisions) @ moves[..., None] / size
            return float(size / 2 * np.log1p(counts * (1 + np.abs(squares[:, 0]))).sum())
        # A column may also have one mean in all components, and give up what their own would gain.
        squares = moves * moves * parts.precisions[..., 0]
        own = np.log1p(counts * (1 + squares)).sum(axis=0) / 2
        common = ((counts * squares).sum(axis=0) + math.log1p(counts.sum())) / 2
        naming = math.log(math.comb(size, same := int((common < own).sum())) * (same + 1))
        return float(min(own.sum(), np.minimum(own, common).sum() + naming))

    def _own_nats(self) -> float:
        """What the components' covariances cost, given the pooled one."""
        counts, parts, size = self.moments.counts, self.parts, self.parts.means.shape[1]
        if self.shape.freedom == EQUAL:
            return 0.0
        nats = float(np.log1p(counts * size).sum() - math.log1p(counts.sum() * size)) / 2
        nats += float(np.abs(np.log(parts.sizes)).sum()) / 2
        if self.shape.freedom == SCALED:
            return nats
        scatters, width = self.moments.scatters, parts.pooled.shape[1]
        if width > 1:
            inverse = np.linalg.inv(lower_of(parts.pooled))
            white = np.linalg.eigvalsh(inverse @ symmetric_of(scatters) @ inverse.T)
        else:
            white = scatters[..., 0] / np.square(parts.pooled[:, 0])
        white, strength = np.maximum(white, 0) / parts.sizes[:, None], parts.strengths[-1]
        fitted = (strength + white) / (strength + counts[:, None])
        nats -= float((counts[:, None] * np.log(fitted) + white / fitted).sum()) / 2
        strengths = (width + 1) / 2 * _STRENGTHS
        priors = _wishart_nats(white, counts, width, strengths).sum(axis=1)
        told = (counts / (1 + counts / strengths[:, None])).sum(axis=1)
        best = (priors + size * (width + 1) / 4 * np.log(told)).argmin()
        parts.strengths[-1] = strengths[best]
        return nats + float(priors[best]) + math.log(_STRENGTHS.size) / 2

    def _pooled_nats(self) -> float:
        """The pooled variances, and under a prior about none, the correlations."""
        (size, width), rows = self.parts.pooled.shape, self.effective_rows
        nats: float = size / 2 * math.log1p(2 * rows)
        if width == 1:
            return nats
        factor = lower_of(self.parts.pooled)
        factor /= np.sqrt(np.square(factor).sum(axis=1, keepdims=True))
        roots = np.maximum(np.linalg.eigvalsh(factor @ factor.T), 1e-12)
        white, counts = rows * roots / _SHRINKAGES[:, None], np.full(_SHRINKAGES.size, rows)
        priors = _wishart_nats(white, counts, width, (width + 1) / 2 * _STRENGTHS)
        priors += rows * size / 2 * np.log(_SHRINKAGES)
        return nats + 2 + float(priors.min() - rows / 2 * (np.log(roots) + 1).sum())

    def _label_nats(self) -> float:
        seen, tallies, strengths = self.table.seen, self.moments.tallies, _LABEL_STRENGTHS[:, None]
        starts, prior = np.flatnonzero(np.diff(seen.owners, prepend=-1)), strengths * seen.shares
        totals = np.add.reduceat(tallies, starts, axis=1)
        levels = (gammaln(prior[:, None] + tallies) - gammaln(prior[:, None])).sum(axis=1)
        nats = (gammaln(strengths[..., None] + totals) - gammaln(strengths[..., None])).sum(axis=1)
        nats += _LABEL_STRENGTH_NATS[:, None] - np.add.reduceat(levels, starts, axis=1)
        self.parts.strengths[:-1] = _LABEL_STRENGTHS[nats.argmin(axis=0)]
        return float(nats.min(axis=0).sum() + (tallies * self.parts.chances).sum())

    @lazy
    def _memory(self) -> tuple[Moments, Floats, Workspace]:
        return self._room()

    def _room(self) -> tuple[Moments, Floats, Workspace]:
        parts, (count, size, width) = self.parts, self.parts.factors.shape
        memory, start, views = (
            np.zeros(count * (2 + size + size * width) + parts.chances.size),
            0,
            [],
        )
        for like in parts.weights, parts.weights, parts.means, parts.factors, parts.chances:
            views.append(memory[start : start + like.size].reshape(like.shape))
            start += like.size
        room = Workspace(
            np.empty((size, em.BLOCK_ROWS + 4)),
            np.empty((count, em.BLOCK_ROWS)),
            np.empty((2, count)),
            _constants(size, self.tails),
            np.zeros((4, size, width)),
            np.empty(size),
            np.empty(size, np.int64),
        )
        return Moments(*views), memory, room


@functools.lru_cache(32)
def _constants(size: int, tails: int) -> Floats:
    halves = np.arange(size + 1) / 2
    if not tails:
        return -halves * math.log(2 * math.pi)
    ratios = gammaln(tails / 2 + halves) - math.lgamma(tails / 2)
    return np.asarray(ratios - halves * math.log(tails * math.pi))


def _wishart_nats(white: Floats, counts: Floats, width: int, strengths: Floats) -> Floats:
    """-log of the marginal likelihood, less its 2π, by strength and component.

    `white` has the eigenvalues of each scatter, on the scale where the prior is about the identity.
    """
    size, strength = white.shape[1], strengths[:, None]
    freedom, halves = strength + (width + 1) / 2, np.arange(width) / 2
    gammas = gammaln(((freedom + counts) / 2)[..., None] - halves).sum(axis=2)
    gammas -= gammaln(freedom / 2 - halves).sum(axis=1, keepdims=True)
    logs = np.log1p(white / strength[..., None]).sum(axis=2)
    nats = (freedom + counts) / 2 * logs + counts * size / 2 * np.log(strength / 2)
    return np.asarray(nats - gammas * (size / width))
