"""What a formula's constants are likely to be before y is seen, and so what learning them costs.

The priors are Cauchy laws, of a constant or of its logarithm, placed by the range of x and the size
of y. They thus move with the units, and the lengths do not.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.expressions import Role

_LOG_WIDTH = 1.5  # Half of the weight lies within a factor of 4.5 of the centre.
_LEAST_ODDS = 6.0  # Against any constant, so that a formula's limit does not tie with the formula.
_ROOT_TAU = math.sqrt(2 * math.pi)


class Extent(NamedTuple):
    """The sizes of x that constants are measured against: the same on every machine."""

    low: float
    high: float
    small: float  # A tenth of the distinct |x| that are not 0 are less,
    typical: float  # and half.

    @classmethod
    def of(cls, x: Floats) -> "Extent":
        """That of distinct, rising x."""
        sizes = np.sort(np.abs(x[:: 1 + x.size // 1024]))
        sizes = sizes[sizes > 0] if sizes[-1] else np.ones(1)
        return cls(*x[[0, -1]].tolist(), *sizes[[sizes.size // 10, sizes.size // 2]].tolist())

    @property
    def span(self) -> float:
        """The width of the range, or 1 if it has none."""
        return self.high - self.low or 1.0


class CauchyPrior(NamedTuple):
    """Cauchy laws, one for each constant or for each role."""

    centres: Floats
    widths: Floats
    sides: (
        Floats  # 0 for a law of the constant itself; for one of its logarithm, the signs allowed.
    )

    def of(self, roles: NDArray[np.uint8]) -> "CauchyPrior":
        """Those of some constants, given one for each role."""
        return CauchyPrior(self.centres[roles], self.widths[roles], self.sides[roles])

    def reaches(self, values: Floats) -> Floats:
        """The deviation of the Gaussian that is as dense as the law would be, were it centred."""
        sizes = np.where(self.sides > 0, self.sides * np.abs(values), 1.0)
        return np.asarray(math.pi / _ROOT_TAU * self.widths * sizes)

    def tails(self, values: Floats) -> Floats:
        """The nats by which the law's density there is below that at its centre."""
        logs = np.log(np.abs(values / self.centres) + 1e-30)
        return np.log1p(
            np.square(np.where(self.sides > 0, logs, values - self.centres) / self.widths)
        )


def role_prior(extent: Extent, levels: float) -> CauchyPrior:
    """A law for each role. An amplitude stands for its term's length, as a share of y's.

    An offset is as likely to be anything within `levels`.
    """
    span, typical = extent.span, extent.typical
    rate = 1 / math.sqrt(typical) / math.sqrt(min(typical, span))
    laws = {
        Role.NONE: (1.0, 1.0, 0),
        Role.AMPLITUDE: (1.0, _LOG_WIDTH, 2),
        Role.LEVEL: (1e-300, 2 * levels / math.pi, 0),
        Role.CENTRE: (-extent.low - span / 2, span / 2, 0),
        Role.POLE: (typical, _LOG_WIDTH, 2),
        Role.EXPONENT: (0.5, 1.5, 0),
        Role.RATE: (rate, _LOG_WIDTH, 2),
        Role.SIZE: (1 / typical, _LOG_WIDTH, 1),
        Role.SLOPE: (6 / span, _LOG_WIDTH, 2),
        Role.SHARPNESS: (6 / span, _LOG_WIDTH, 1),
        Role.FREQUENCY: (15 / span, _LOG_WIDTH, 1),
        Role.FACTOR: (1.0, _LOG_WIDTH, 2),
    }
    return CauchyPrior(*np.array([laws[role] for role in Role], np.float64).T)


def marginal_bits(
    squares: Floats,
    count: int,
    prior: CauchyPrior,
    values: Floats,
    pivots: Floats,
    fitted: NDArray[np.bool_],
) -> Floats:
    """-log2 of each row's marginal likelihood by Laplace's method, with a flat prior on log σ.

    `pivots` is the diagonal of the Jacobian's R. A constant that the points hardly determine
    still costs a little, where the plain method would make it a gain.
    """
    freedom = np.maximum(count - fitted.sum(axis=-1), 1)
    variances = (_LEAST_ODDS**2 * squares / freedom)[..., None] + np.square(
        pivots * prior.reaches(values)
    )
    learnt = np.log(2 * math.pi * variances) / 2 + prior.tails(values)
    distinct, places = np.unique(freedom, return_inverse=True)
    gammas = np.array([math.lgamma(each / 2) for each in distinct])[places]
    nats = (
        freedom / 2 * np.log(math.pi * squares) - gammas + np.where(fitted, learnt, 0).sum(axis=-1)
    )
    return np.where(np.isfinite(nats) & (fitted.sum(axis=-1) < count), nats / LN2, np.inf)
