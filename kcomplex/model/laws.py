"""The laws of y about its location: continuous ones, those of counts, and Bernoulli's."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import BERNOULLI, COUNTS, MOST_MEAN, exact_exps
from kcomplex.coding.coder import Coder
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.model.noise import LAW_NAMES, Noise, code_noise

LINK_STEPS = 256.0  # A log mean or log odds is counted in these parts, as y is in grid steps.
MOST_COUNT = 1000  # Beyond it a root or logarithm does as well, and far more quickly.
SKEWS = (0.25, 0.375, 0.5, 0.625, 0.8125, 1.0, 1.25, 1.625, 2.0, 2.75, 4.0)
FREEDOMS = {Law.STUDENT4: 4.0, Law.STUDENT2: 2.0}
_SKEW_WEIGHTS = tuple(20 if skew == 1 else 1 for skew in SKEWS)
_KIND_WEIGHTS = (6, 1, 1)
_DISPERSIONS = (
    0.0,
    *(math.ldexp(part, twos - 2) for twos in range(-8, 4) for part in (4, 5, 6, 7)),
)
_DISPERSION_WEIGHTS = (len(_DISPERSIONS) - 1, *[1] * (len(_DISPERSIONS) - 1))
_LOG_PEAKS = np.log([1 / math.sqrt(2 * math.pi), 1 / 2, 3 / 8, 1 / math.sqrt(8)])
_MEAN_SIZES = (math.sqrt(2 / math.pi), 1.0, 1.0, math.sqrt(2))  # E|Z|, by law.
_SCALE_INFORMATION, _MODE_INFORMATION = (2, 1, 8 / 7, 4 / 5), (1, 1, 5 / 7, 3 / 5)
_MOST_LOG = 20.0
_LEAST_ERROR = 0.25  # In scales. Laplace's weights have no bound of their own.


class Continuous(NamedTuple):
    """A law about its mean. A skewed one is two halves of different widths, joined at the mode."""

    tails: Law = Law.GAUSSIAN
    scale: float = 1.0
    skew: float = 1.0

    @property
    def name(self) -> str:
        """The law in words."""
        side = "" if self.skew == 1 else "right-skewed " if self.skew > 1 else "left-skewed "
        return side + LAW_NAMES[self.tails]

    @property
    def choice_bits(self) -> float:
        """The length of naming it, without its scale."""
        skew_bits = _choice_bits(SKEWS.index(self.skew), _SKEW_WEIGHTS)
        return _choice_bits(0, _KIND_WEIGHTS) + Noise(self.tails).law_bits + skew_bits

    @property
    def offset(self) -> float:
        """How many scales the mean lies above the mode."""
        return _MEAN_SIZES[self.tails] * (self.skew - 1 / self.skew)

    @property
    def information(self) -> float:
        """Fisher's information in one value about the log scale."""
        return _SCALE_INFORMATION[self.tails] + self.offset**2 * _MODE_INFORMATION[self.tails]

    def nats(self, z: Floats, blur: Floats | float = 0.0) -> Floats:
        """-ln of the standard density at errors z, each in doubt by the variance `blur`."""
        squares = self._squares(z, blur)[0]
        if self.tails in FREEDOMS:
            freedom = FREEDOMS[self.tails]
            falls = (freedom + 1) / 2 * np.log1p(squares / freedom)
        else:
            falls = squares / 2 if self.tails is Law.GAUSSIAN else np.sqrt(squares)
        peak = _LOG_PEAKS[self.tails] - math.log((self.skew + 1 / self.skew) / 2)
        return np.asarray(falls - peak)

    def scale_scores(self, z: Floats, blur: Floats | float) -> Floats:
        """The slope of each error's log likelihood in its log scale."""
        squares, widths = self._squares(z, blur)
        stretches = (
            squares - self.offset * (z + self.offset) / widths if self.skew != 1 else squares
        )
        return np.asarray(self._weights(squares + 1e-300) * stretches - 1)

    def weights(self, z: Floats) -> Floats | float:
        """Those of iteratively reweighted least squares.

        A skewed law keeps equal ones, so that the location is y's mean even if the law is not true.
        """
        return self._weights(np.maximum(z * z, _LEAST_ERROR**2)) if self.skew == 1 else 1.0

    def _squares(self, z: Floats, blur: Floats | float) -> tuple[Floats, Floats | float]:
        if self.skew == 1:
            return z * z + blur, 1.0
        z = z + self.offset
        widths = np.where(z > 0, self.skew**2, self.skew**-2)
        return (z * z + blur) / widths, widths

    def _weights(self, squares: Floats) -> Floats | float:
        if self.tails in FREEDOMS:
            return (FREEDOMS[self.tails] + 1) / (FREEDOMS[self.tails] + squares)
        return 1.0 if self.tails is Law.GAUSSIAN else 1 / np.sqrt(squares)


class Counts(NamedTuple):
    """The negative binomial law of variance μ + dispersion·μ², or Poisson's. The link is log."""

    dispersion: float = 0.0

    @property
    def name(self) -> str:
        """The law in words."""
        if not self.dispersion:
            return "Poisson counts"
        return f"negative binomial counts of dispersion {self.dispersion:.2g}"

    @property
    def choice_bits(self) -> float:
        """The length of stating it."""
        index = _DISPERSIONS.index(self.dispersion)
        return _choice_bits(1, _KIND_WEIGHTS) + _choice_bits(index, _DISPERSION_WEIGHTS)

    def means(self, location: Floats) -> Floats:
        """The inverse of the link: the same bits on every machine."""
        return np.minimum(_odds(location), MOST_MEAN)

    def information(self, means: Floats) -> tuple[Floats, Floats]:
        """Fisher's information about the linked mean, and the mean's slope in it."""
        return means / (1 + self.dispersion * means), means

    def nats(self, steps: NDArray[np.int64], means: Floats) -> Floats:
        """-ln of each count's mass; infinite for what is none."""
        counts, spread = np.clip(steps, 0, 4 * MOST_COUNT), self.dispersion
        below = np.arange(counts.max(initial=0))
        ways = np.append(0, np.cumsum(np.log((1 + spread * below) / (below + 1))))[counts]
        empty = np.log1p(spread * means) / spread if spread else means
        nats = empty - ways - counts * np.log(means / (1 + spread * means))
        return np.where(counts == steps, nats, np.inf)

    @classmethod
    def fitted(cls, steps: NDArray[np.int64], means: Floats, shares: Floats) -> "Counts":
        """The shortest law for counts, each of which belongs to it with some share."""

        def length(index: int) -> float:
            law = cls(_DISPERSIONS[index])
            return float(shares @ law.nats(steps, means)) + law.choice_bits * math.log(2)

        rough = min(range(3, len(_DISPERSIONS), 6), key=length)
        near = range(max(rough - 3, 1), min(rough + 4, len(_DISPERSIONS)))
        return cls(_DISPERSIONS[min([0, *near], key=length)])


@dataclass(frozen=True)
class Bernoulli:
    """Zeros and ones. The link is the log odds."""

    @property
    def name(self) -> str:
        """The law in words."""
        return "Bernoulli outcomes"

    @property
    def choice_bits(self) -> float:
        """The length of stating it."""
        return _choice_bits(2, _KIND_WEIGHTS)

    def means(self, location: Floats) -> Floats:
        """The inverse of the link: the same bits on every machine."""
        odds = _odds(location)
        return odds / (1 + odds)

    def information(self, means: Floats) -> tuple[Floats, Floats]:
        """Fisher's information about the linked mean, and the mean's slope in it."""
        return means * (1 - means), means * (1 - means)

    def nats(self, steps: NDArray[np.int64], means: Floats) -> Floats:
        """-ln of each outcome's chance; infinite for what is none."""
        nats = -np.log(np.where(steps == 1, means, 1 - means))
        return np.where((steps == 0) | (steps == 1), nats, np.inf)


AnyLaw: TypeAlias = Continuous | Counts | Bernoulli


def law_number(law: AnyLaw) -> int:
    """What `CellLaw` calls it."""
    if isinstance(law, Continuous):
        return int(law.tails)
    return COUNTS if isinstance(law, Counts) else BERNOULLI


def code_law(coder: Coder, count: int, law: AnyLaw) -> AnyLaw:
    """Code a law, and its scale as finely as `count` values are worth."""
    kind = coder.choice((Continuous, Counts, Bernoulli).index(type(law)), _KIND_WEIGHTS)
    if kind == 2:
        return Bernoulli()
    if kind == 1:
        index = _DISPERSIONS.index(law.dispersion) if isinstance(law, Counts) else 0
        return Counts(_DISPERSIONS[coder.choice(index, _DISPERSION_WEIGHTS)])
    assert isinstance(law, Continuous)
    tails, scale = code_noise(coder, count, Noise(law.tails, law.scale))
    return Continuous(tails, scale, SKEWS[coder.choice(SKEWS.index(law.skew), _SKEW_WEIGHTS)])


def _odds(location: Floats) -> Floats:
    return exact_exps(np.clip(np.nan_to_num(location) / LINK_STEPS, -_MOST_LOG, _MOST_LOG))


def _choice_bits(index: int, weights: tuple[int, ...]) -> float:
    return math.log2(sum(weights) / weights[index])
