"""What a model expects of new rows: means and intervals, in steps of y's grid."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import LOG
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.model.composed import NoiseModel, Steps
from kcomplex.model.laws import FREEDOMS, LINK_STEPS, Bernoulli, Continuous
from kcomplex.model.noise_fit import thinned
from kcomplex.model.scales import Rows

# By law: the variance that widens its central 95% as much as a unit of squared scale does.
_SPREADS = (1.0, 2.34, 2.0, 4.8)
_GAUSSIAN_NODES, _GAUSSIAN_WEIGHTS = np.polynomial.hermite_e.hermegauss(24)
_ROOM_NATS = 1.5  # Tuned on real curves.
_NODES = 48
_MOST_ROWS = 1 << 18
_HALVINGS = 24


class Shocks(NamedTuple):
    """Errors in units of their scale, and their weights: the law that a mean is taken over."""

    values: Floats
    weights: Floats
    most: float = math.inf  # The largest error seen. A wide scale must not blow a shock past it.
    lift: float = 1.0  # A factor on every mean.
    ceiling: float = math.inf  # On the working scale: no value is predicted above it,
    highest: float = math.inf  # but by as much as its location is above this.


GAUSSIAN_SHOCKS = Shocks(_GAUSSIAN_NODES, _GAUSSIAN_WEIGHTS / _GAUSSIAN_WEIGHTS.sum())


def shocks_of(noise: NoiseModel, location: Floats, steps: Steps) -> Shocks:
    """The Gaussian's, or else the errors that were seen: Duan's smearing.

    Under a logarithm a heavy-tailed law has no mean of its own. The lift makes the means right on
    the fitted rows even if the law is not: a constant's is the mean of y.
    """
    law, shocks = noise.law, GAUSSIAN_SHOCKS
    laws = noise.row_laws(location, steps)
    if noise.transform.power and isinstance(law, Continuous) and law != Continuous(scale=law.scale):
        used, errors = (
            np.flatnonzero(noise.law_shares(location, steps)),
            noise.errors(location, steps),
        )
        z = np.sort((errors / laws[:, 1])[used])
        # The groups shrink towards the ends, where a convex transform would notice their width.
        cuts = (1 + np.tanh(np.linspace(-5, 5, _NODES))) / 2
        starts = np.unique(np.append(0, (cuts * z.size).astype(np.intp)))
        sizes = np.diff(starts, append=z.size)
        shocks = Shocks(
            np.add.reduceat(z, starts) / sizes, sizes / z.size, float(errors[used].max())
        )
    if not (noise.transform.power or (noise.atom and not noise.atom.value and steps.min() >= 0)):
        return shocks
    kept = thinned(np.delete(np.arange(steps.size), noise.outlier_places), _MOST_ROWS)
    fitted = Predictive(noise, location[kept], laws[kept], shocks=shocks)
    if noise.transform.power == LOG:
        # A true law expects about one row to pass the greatest y. One that expects many has too
        # long a tail, which the logarithm would blow up.
        top = steps[kept].max(keepdims=True)
        passing = float((1 - fitted.cdf(np.full(kept.size, top[0] + 0.5))).sum())
        room = _ROOM_NATS * noise.transform.pivot / max(passing, 1e-3)
        ceiling = float(noise.transform.apply(top)[0]) + room
        shocks = shocks._replace(ceiling=ceiling, highest=float(location[kept].max()))
    means = fitted._replace(shocks=shocks).mean()
    # Under a logarithm errors are relative, and a few large values must not settle the matter.
    weights = np.ones(means.size)
    if noise.transform.power == LOG:
        weights /= noise.centres(location[kept]) + noise.transform.shift + 1e-9
    total = float(weights @ means)
    return shocks._replace(lift=float(weights @ steps[kept]) / total if total > 0 else 1.0)


class Predictive(NamedTuple):
    """The distribution of new values of y under one noise model.

    Examples
    --------
    >>> noise = NoiseModel(Rows(100), Continuous(scale=2.0))
    >>> new = Predictive.of(noise, np.array([10.0]))
    >>> new.mean(), np.round(interval([(1.0, new)], 0.95), 1).ravel()
    (array([10.]), array([ 6.1, 13.9]))
    """

    noise: NoiseModel
    location: Floats
    laws: Floats  # As from `NoiseModel.row_laws`.
    variance: Floats | float = 0.0  # The location's doubt.
    freedom: float = math.inf  # The degrees of freedom of the scale's estimate.
    shocks: Shocks = GAUSSIAN_SHOCKS

    @classmethod
    def of(
        cls,
        noise: NoiseModel,
        location: Floats,
        rows: Rows | None = None,
        variance: Floats | float = 0.0,
        freedom: float = math.inf,
        shocks: Shocks = GAUSSIAN_SHOCKS,
    ) -> "Predictive":
        """At new rows, or the model's own. Pass `shocks_of` the fit, if it has a transform."""
        return cls(noise, location, noise.row_laws(location, rows=rows), variance, freedom, shocks)

    def mean(self) -> Floats:
        """The mean of y. The location's doubt is left out, so that no mean explodes with it."""
        return self._moment(1) * self.shocks.lift

    def std(self) -> Floats:
        """The standard deviation of y, with that doubt. Heavy tails count as Gaussian ones."""
        noise, law = self.noise, self.noise.law
        if isinstance(law, Continuous) and not (noise.transform.power or noise.atom):
            return self._scales * math.sqrt(_SPREADS[law.tails] * (law.skew**2 + law.skew**-2 - 1))
        low, high = self.quantile(0.1587), self.quantile(0.8413)
        own = np.maximum(self._moment(2) - np.square(self._moment(1)), 0)
        sure = self._replace(variance=0.0)
        doubt = np.square(high - low) - np.square(sure.quantile(0.8413) - sure.quantile(0.1587))
        return np.asarray(np.sqrt(own + np.maximum(doubt, 0) / 4))

    def quantile(self, level: float) -> Floats:
        """The least y that has this much mass at or below it."""
        if not (atom := self.noise.atom):
            return self._law_quantile(np.full(self.location.size, level))
        chances = self.laws[:, 2]
        below = self._law_quantile(np.minimum(level / (1 - chances), 1 - 1e-12))
        above = self._law_quantile(np.maximum((level - chances) / (1 - chances), 1e-12))
        above, below = (
            np.where(level > chances, above, -np.inf),
            np.where(level < 1 - chances, below, np.inf),
        )
        return np.asarray(np.clip(atom.value, above, below))

    def cdf(self, values: Floats) -> Floats:
        """The mass at or below one value for each row."""
        from scipy.special import betainc, stdtr

        law, transform = self.noise.law, self.noise.transform
        if isinstance(law, Continuous):
            z = (transform.apply(values) - self.location) / self._scales + self._offsets
            wide = np.where(z > 0, law.skew, 1 / law.skew)
            far = np.minimum(np.abs(z) / wide, 1e100)
            tail = np.exp(-far) / 2 if law.tails is Law.LAPLACE else stdtr(self._freedom, -far)
            tail *= 2 * wide**2 / (1 + wide**2)
            masses = np.where(z > 0, 1 - tail, tail)
            masses[transform.apply(values) >= self._ceilings] = 1.0
            masses = np.where((values >= 0) | (not transform.power), masses, 0.0)
        elif isinstance(law, Bernoulli):
            masses = np.where(values < 1, 1 - self.laws[:, 0], 1.0) * (values >= 0)
        else:
            masses = betainc(
                *self._binomial[:1], np.floor(np.maximum(values, 0)) + 1, self._binomial[1]
            )
            masses *= values >= 0
        chances, atom = self.laws[:, 2], self.noise.atom
        return np.asarray((1 - chances) * masses + chances * (values >= atom.value if atom else 0))

    def _moment(self, power: int) -> Floats:
        noise, (means, scales, chances) = self.noise, self.laws.T
        if not isinstance(noise.law, Continuous):
            squares = means + (1 + scales) * means**2 * (not isinstance(noise.law, Bernoulli))
            own = means if power == 1 else squares
        elif power == 1 and not noise.transform.power:
            own = means
        else:
            own = np.zeros(means.size)
            for shock, weight in zip(*self.shocks[:2], strict=True):
                errors = np.minimum(shock * scales, self.shocks.most)
                own += weight * self._inverted(means + errors) ** power
        return np.asarray(
            (1 - chances) * own + chances * float(noise.atom.value if noise.atom else 0) ** power
        )

    def _law_quantile(self, levels: Floats) -> Floats:
        law = self.noise.law
        if isinstance(law, Bernoulli):
            return (levels > 1 - self.laws[:, 0]).astype(np.float64)
        if not isinstance(law, Continuous):
            from scipy.stats import nbinom

            return np.asarray(nbinom.ppf(levels, *self._binomial))
        from scipy.special import stdtrit

        high = levels > 1 / (1 + law.skew**2)
        wide = np.where(high, law.skew, 1 / law.skew)
        tails = np.where(high, 1 - levels, levels) * (1 + wide**2) / (2 * wide**2)
        distinct, places = np.unique(tails, return_inverse=True)
        far = np.log(2 * distinct) if law.tails is Law.LAPLACE else stdtrit(self._freedom, distinct)
        z = np.where(high, -wide, wide) * far[places] - self._offsets
        return self._inverted(self.location + z * self._scales)

    def _inverted(self, working: Floats) -> Floats:
        if not self.noise.transform.power:
            return working
        return np.maximum(self.noise.transform.invert(np.minimum(working, self._ceilings)), 0)

    @property
    def _ceilings(self) -> Floats:
        return self.shocks.ceiling + np.maximum(self.location - self.shocks.highest, 0)

    @property
    def _scales(self) -> Floats:
        law = self.noise.law
        assert isinstance(law, Continuous)
        spread = _SPREADS[law.tails] * (law.skew**2 + law.skew**-2 - 1)
        return np.asarray(np.sqrt(np.square(self.laws[:, 1]) + self.variance / spread))

    @property
    def _offsets(self) -> float:
        return self.noise.law.offset if isinstance(self.noise.law, Continuous) else 0.0

    @property
    def _freedom(self) -> float:
        assert isinstance(self.noise.law, Continuous)
        return min(FREEDOMS.get(self.noise.law.tails, 1e9), max(self.freedom, 1.0))

    @property
    def _binomial(self) -> tuple[Floats, Floats]:
        """SciPy's (n, p). A doubtful mean makes counts more dispersed."""
        means, dispersions = self.laws[:, 0], self.laws[:, 1]
        dispersions = dispersions + np.minimum(self.variance / LINK_STEPS**2, 4.0) + 1e-7
        return 1 / dispersions, 1 / (1 + dispersions * means)


def interval(mixture: Sequence[tuple[float, Predictive]], level: float) -> tuple[Floats, Floats]:
    """The central interval of weighted distributions that holds `level` of their mass."""
    low, high = (quantile(mixture, tail) for tail in ((1 - level) / 2, (1 + level) / 2))
    return low, high


def quantile(mixture: Sequence[tuple[float, Predictive]], level: float) -> Floats:
    """A quantile of weighted distributions, by bisection between theirs."""
    own = np.array([each.quantile(level) for _, each in mixture])
    if len(mixture) == 1:
        return np.asarray(own[0])
    total = sum(weight for weight, _ in mixture)
    # On this scale a part that is far wider than the others costs few halvings.
    middle = np.median(own, axis=0)
    unit = np.median(np.abs(own - middle), axis=0) + 1e-3
    low, high = np.arcsinh((np.array([own.min(axis=0), own.max(axis=0)]) - middle) / unit)
    for _ in range(_HALVINGS):
        half = (low + high) / 2
        values = middle + unit * np.sinh(half)
        under = sum(weight * each.cdf(values) for weight, each in mixture) < level * total
        low, high = np.where(under, half, low), np.where(under, high, half)
    found = middle + unit * np.sinh(high)
    nearest = np.rint(found)  # Where the mass is at a point, that point.
    return np.asarray(np.where(np.abs(found - nearest) < 1e-3, nearest, found))


def check_level(level: object) -> float:
    """Refuse what is no level of an interval."""
    if (
        isinstance(level, bool)
        or not isinstance(level, int | float | np.floating)
        or not 0 < level < 1
    ):
        raise ValueError(f"level is {level!r}: give a share between 0 and 1, such as 0.95")
    return float(level)
