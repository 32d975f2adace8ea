"""How the noise varies by row: with x or the location, with recent errors, or as stated."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import exact_exps, fill_variances
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import Law, code_values
from kcomplex.data.aliases import Floats
from kcomplex.data.reading import read_column
from kcomplex.data.variables import numbers_of

LOCATION = -1  # The driver that is no covariate.
KNOT_COUNTS = (2, 3, 5, 9, 17)
SHOCKS = (1 / 32, 1 / 16, 3 / 32, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2)
DECAYS = (0.0, 1 / 2, 3 / 4, 7 / 8, 15 / 16, 31 / 32, 63 / 64, 255 / 256)  # β / (1 - α).
SCALE_INFORMATION = 2.0  # Of one Gaussian value about its log scale.
_KNOT_WEIGHTS = (8, 4, 2, 1, 1)
_USUAL_RISE = 0.7  # Of a log scale or log odds, from knot to knot. Tuned on real curves.
_MOST_LEVEL = 40.0
_MOST_SIGMA_LEVEL = 1000
_NEWTON_STEPS = 12


class Rows(NamedTuple):
    """What encoder and decoder both know of the rows, besides their locations."""

    size: int
    covariates: Floats | None = None  # (size, k) and finite: a scale or chance may follow one.
    names: Sequence[str] = ()
    sigma: Floats | None = None  # The errors that the user states, in steps. A decoder needs none.
    ordered: bool = False  # Whether the rows are in order of time.

    @property
    def width(self) -> int:
        """The number of covariates."""
        return 0 if self.covariates is None else self.covariates.shape[1]

    def driver(self, index: int, location: Floats) -> Floats:
        """A covariate, or the location."""
        if index == LOCATION or self.covariates is None:
            return np.nan_to_num(location)
        return self.covariates[:, index]

    def taken(self, places: NDArray[np.intp]) -> "Rows":
        """Some of the rows."""
        covariates, sigma = (
            None if each is None else each[places] for each in (self.covariates, self.sigma)
        )
        return Rows(places.size, covariates, self.names, sigma, self.ordered)


class Profile(NamedTuple):
    """A broken line in one driver, level beyond it. Its knots are quantiles, so they cost nothing.

    It gives a log scale, or the log odds of an atom. With one level it is a constant.
    """

    driver: int
    levels: tuple[int, ...]  # In multiples of `step`.
    step: float
    knots: tuple[float, ...] = ()

    def bound(self, rows: Rows, location: Floats) -> "Profile":
        """The profile with the knots that a decoder finds."""
        if len(self.levels) == 1:
            return self
        return self._replace(knots=quantiles(rows.driver(self.driver, location), len(self.levels)))

    def values(self, rows: Rows, location: Floats) -> Floats:
        """Its height at each row: the same bits on every machine."""
        heights = np.array(self.levels) * self.step
        if heights.size == 1:
            return np.full(location.size, heights[0])
        left, share = between(self.knots, rows.driver(self.driver, location))
        return np.asarray(heights[left] + share * (heights[left + 1] - heights[left]))

    @property
    def choice_bits(self) -> float:
        """About the length of its knots' number and its rises."""
        if len(self.levels) == 1:
            return 0.0
        rises = np.diff(self.levels) * self.step / _USUAL_RISE
        width = min(self.step / _USUAL_RISE, 2.0)
        bits = np.log2((2 + rises**2) ** 1.5 / width).sum()
        weight = _KNOT_WEIGHTS[KNOT_COUNTS.index(len(self.levels))]
        return float(bits) + math.log2(sum(_KNOT_WEIGHTS) / weight)

    def describe(self, rows: Rows, rising: str, falling: str) -> str:
        """Its course in words, such as "grows with x"."""
        rises = np.diff(self.levels)
        steady = abs(rises.sum()) > 0.6 * np.abs(rises).sum()
        verb = "varies" if not steady else rising if rises.sum() > 0 else falling
        if self.driver == LOCATION:
            return f"{verb} with the prediction"
        return f"{verb} with {rows.names[self.driver] if rows.names else f'column {self.driver}'}"


def quantiles(driver: Floats, count: int) -> tuple[float, ...]:
    """`count` of the values, evenly spaced in rank from the least to the greatest."""
    ranks = np.arange(count) * (driver.size - 1) // (count - 1)
    return tuple(np.partition(driver, ranks)[ranks].tolist())


def between(knots: Sequence[float], driver: Floats) -> tuple[NDArray[np.intp], Floats]:
    """For each value, the knot to its left, and how far it lies towards the next."""
    halves = np.array(knots) / 2  # Their differences cannot overflow.
    held = np.minimum(np.maximum(driver / 2, halves[0]), halves[-1])
    left = np.searchsorted(halves[1:-1], held)
    gaps = halves[1:] - halves[:-1]
    return left, (held - halves[left]) / np.where(gaps > 0, gaps, 1.0)[left]


def hats(knots: Sequence[float], driver: Floats) -> Floats:
    """The broken lines' basis: a row for each value, and a column for each knot."""
    left, share = between(knots, driver)
    basis, places = np.zeros((driver.size, len(knots))), np.arange(driver.size)
    basis[places, left], basis[places, left + 1] = 1 - share, share
    return basis


def fit_heights(
    basis: Floats, start: float, slopes: Callable[[Floats], tuple[Floats, Floats | float]]
) -> Floats:
    """A profile's likeliest heights, by Fisher scoring on each row's score and information."""
    size = basis.shape[1]
    rises, heights = np.diff(np.eye(size), axis=0), np.full(size, start)
    for _ in range(_NEWTON_STEPS):
        score, information = slopes(basis @ heights)
        pulls = 3 / (2 * _USUAL_RISE**2 + np.square(rises @ heights))  # The code's own prior.
        prior = rises.T * pulls @ rises
        curvature = basis.T * information @ basis + prior + 1e-9 * np.eye(size)
        move = np.linalg.solve(curvature, score @ basis - prior @ heights)
        longest = float(np.abs(move).max())
        heights += move / max(1.0, longest / 1.5)
        if longest < 0.03:
            break
    return np.asarray(heights)


def level_step(count: int, knots: int, information: float) -> float:
    """The step that Fisher's information in each of `count` rows makes best."""
    return min(math.sqrt(12 * knots / (information * count)), 1.0)


def code_profile(coder: Coder, rows: Rows, information: float, profile: Profile | None) -> Profile:
    """Code the driver and the rises of a profile that is no constant. It starts at level 0."""
    driver, levels = (profile.driver, profile.levels) if profile else (LOCATION, (0, 0))
    driver = coder.uniform(driver + 1, rows.width + 1) - 1
    knots = KNOT_COUNTS[coder.choice(KNOT_COUNTS.index(len(levels)), _KNOT_WEIGHTS)]
    step = level_step(rows.size, knots, information)
    rises = None if coder.decoding else np.diff(levels)
    rises = code_values(coder, Law.STUDENT2, np.zeros(knots - 1), _USUAL_RISE / step, rises)
    require(np.abs(rises).max() * step <= 2 * _MOST_LEVEL, "a scale varies too much")
    return Profile(driver, (0, *np.cumsum(rises).tolist()), step)


class Varying(NamedTuple):
    """A scale whose logarithm follows a profile. The law's own scale is that at its mean level."""

    profile: Profile

    def factors(self, rows: Rows, location: Floats) -> Floats:
        """What the law's scale is multiplied by at each row."""
        levels, step = self.profile.levels, self.profile.step
        return exact_exps(self.profile.values(rows, location) - sum(levels) * step / len(levels))


class Recent(NamedTuple):
    """A scale that follows the recent errors: GARCH(1, 1)."""

    shock: float
    decay: float

    @property
    def persistence(self) -> float:
        """GARCH's β."""
        return (1 - self.shock) * self.decay

    def factors(self, errors: Floats) -> Floats:
        """What the law's scale is multiplied by at each row, given the errors in that scale."""
        variances = np.empty(errors.size)
        fill_variances(self.shock, self.persistence, np.ascontiguousarray(errors), variances)
        return np.sqrt(variances)


@dataclass(frozen=True)
class Stated:
    """The errors that the user states. The law's scale is that of the median row.

    The model holds them, to within 6%, so a decoder needs nothing more.
    """

    @staticmethod
    def coded(sigma: Floats) -> Floats:
        """The errors as the model holds them."""
        return _sigma_at(_sigma_levels(sigma))

    @staticmethod
    def unit(rows: Rows) -> float:
        """The median error."""
        assert rows.sigma is not None
        return quantiles(Stated.coded(rows.sigma), 3)[1]


def read_sigma(sigma: object, count: int, kept: NDArray[np.bool_] | None = None) -> Floats:
    """What a user passed as `sigma` for `count` rows: one error for all, or one for each `kept`."""
    one = np.ndim(sigma) == 0  # type: ignore[arg-type]
    errors = numbers_of(
        read_column(np.full(count, sigma) if one else sigma, "sigma").require("amount")
    )
    if errors.size != count:
        raise ValueError(f"sigma has {errors.size:,} values for {count:,} rows: give one for each")
    kept = np.ones(count, np.bool_) if kept is None else kept
    if (bad := kept & ~((errors > 0) & (errors < np.inf))).any():
        raise ValueError(
            f"sigma[{bad.argmax()}] is {errors[bad.argmax()]:g}: give a positive error"
        )
    return errors[kept]


def code_sigma(coder: Coder, rows: Rows) -> Rows:
    """Code the stated errors, each by its rise from the one before."""
    levels = np.zeros(1, np.int64) if rows.sigma is None else _sigma_levels(rows.sigma)
    first, rises = coder.integer(int(levels[0])), np.diff(levels)
    require(abs(first) < _MOST_SIGMA_LEVEL, "a stated error is out of range")
    octave = coder.uniform(min(int(16 * np.abs(rises).sum() / rows.size).bit_length(), 15), 16)
    zeros, known = np.zeros(rows.size - 1), None if coder.decoding else rises
    levels = np.cumsum(
        np.append(first, code_values(coder, Law.LAPLACE, zeros, 2.0**octave / 20, known))
    )
    require(np.abs(levels).max() < _MOST_SIGMA_LEVEL, "a stated error is out of range")
    return rows._replace(sigma=_sigma_at(levels))


def _sigma_levels(sigma: Floats) -> NDArray[np.int64]:
    """Eight to an octave."""
    fractions, twos = np.frexp(np.clip(sigma, 1e-30, 1e30))
    return np.asarray(8 * twos + np.rint(16 * fractions - 8).astype(np.int64))


def _sigma_at(levels: NDArray[np.int64]) -> Floats:
    return np.asarray(np.ldexp((8 + levels % 8) / 16, levels // 8))


Scale: TypeAlias = Varying | Recent | Stated | None
_KINDS = (type(None), Varying, Recent, Stated)
_KIND_WEIGHTS = (10, 4, 1, 1)


def scale_bits_of(scale: Scale, rows: Rows) -> float:
    """About the length of `code_variation`."""
    bits = math.log2(sum(_KIND_WEIGHTS) / _KIND_WEIGHTS[_KINDS.index(type(scale))])
    if isinstance(scale, Varying):
        return bits + math.log2(rows.width + 1) + scale.profile.choice_bits
    return bits + (math.log2(len(SHOCKS) * len(DECAYS)) if isinstance(scale, Recent) else 0.0)


def code_variation(coder: Coder, rows: Rows, scale: Scale) -> Scale:
    """Code how a scale varies."""
    kind = _KINDS[coder.choice(_KINDS.index(type(scale)), _KIND_WEIGHTS)]
    if kind is Varying:
        profile = scale.profile if isinstance(scale, Varying) else None
        return Varying(code_profile(coder, rows, SCALE_INFORMATION, profile))
    if kind is Recent:
        shock, decay = scale if isinstance(scale, Recent) else (SHOCKS[0], DECAYS[0])
        shock = SHOCKS[coder.uniform(SHOCKS.index(shock), len(SHOCKS))]
        return Recent(shock, DECAYS[coder.uniform(DECAYS.index(decay), len(DECAYS))])
    return Stated() if kind is Stated else None
