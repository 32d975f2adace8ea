"""A mixture's amounts as whole numbers, each rounded as finely as its rows determine it.

Covariances are written as Cholesky factors, and a component's own as a change to the pooled one.
Means are written in the coordinates that their component's factor whitens. On those scales every
parameter has about the same Fisher information, so one step suits a whole group.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import exact_exps
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.laws import Law, code_values
from kcomplex.data.aliases import Floats
from kcomplex.families.clusters.bands import bands_of, lower_of
from kcomplex.families.clusters.em import EQUAL, OWN
from kcomplex.families.clusters.fitting import Covariance, MixtureFit
from kcomplex.model.composed import Steps

_LAWS = (Law.GAUSSIAN, Law.STUDENT2)
_MOST_OCTAVES = 60


class Multiples(NamedTuple):
    """The whole numbers that state a mixture. A grade g stands for 3 g² rows."""

    grades: Steps  # Each component's, and last the pooled covariance's.
    pooled: Floats | Steps  # A band: the logarithm of the diagonal, and the rest over its row's.
    sizes: Steps  # The logarithm of each component's size.
    own: Floats | Steps  # Bands again, one for each component.
    means: Steps

    def factors(self, shape: Covariance) -> Floats:
        """Each component's Cholesky factor, as a band: the same floats on every machine."""
        pooled, size = _factor(self.pooled, self.grades[-1]), self.means.shape[1]
        sizes = exact_exps(self.sizes * _size_steps(self.grades[:-1], size))
        factors = sizes[:, None, None] * pooled
        if shape.freedom == OWN:
            for factor, own, grade in zip(factors, self.own, self.grades, strict=False):
                factor[:] = _product(factor, _factor(own, grade))
        return factors

    def centres(self, factors: Floats) -> Floats:
        """Each component's mean: the same floats on every machine."""
        white, (_, size, width) = self.means * (2 / self.grades[:-1, None]), factors.shape
        means = np.zeros(white.shape)
        for lag in range(min(width, size)):
            means[:, lag:] += (factors[..., lag] * white)[:, : size - lag]
        return means


def blank_multiples(count: int, size: int, shape: Covariance) -> Multiples:
    """For a decoder to fill."""
    band = size, max(size, 1) if shape.correlated else 1
    shapes = count + 1, band, count, (count * (shape.freedom == OWN), *band), (count, size)
    return Multiples(*(np.zeros(each, np.int64) for each in shapes))


def rounded(fit: MixtureFit, shifts: Floats, stretches: Floats) -> Multiples:
    """A fit's parameters, for working values that are its own times `stretches` plus `shifts`."""
    parts, (count, size) = fit.parts, fit.parts.means.shape
    found = blank_multiples(count, size, fit.shape)
    found.grades[:] = np.rint(np.sqrt(np.append(fit.moments.counts, fit.effective_rows) / 3)).clip(
        1
    )
    if not size:
        return found
    stretch = stretches[np.add.outer(np.arange(size), np.arange(parts.pooled.shape[1])) % size]
    usual = math.exp(parts.weights @ np.log(parts.sizes) / 2)
    found.pooled[:] = _round_factor(parts.pooled * stretch * usual, found.grades[-1])
    pooled = _factor(found.pooled, found.grades[-1])
    if fit.shape.freedom != EQUAL:
        steps = _size_steps(found.grades[:-1], size)
        found.sizes[:] = np.rint(np.log(np.sqrt(parts.sizes) / usual) / steps)
        for k, own in enumerate(found.own):
            change = _quotient(
                pooled * math.exp(found.sizes[k] * steps[k]), parts.factors[k] * stretch
            )
            own[:] = _round_factor(change, found.grades[k])
    for k, factor in enumerate(found.factors(fit.shape)):
        mean = parts.means[k] * stretches + shifts
        white = (
            np.linalg.solve(lower_of(factor), mean) if factor.shape[1] > 1 else mean / factor[:, 0]
        )
        found.means[k] = np.rint(white * found.grades[k] / 2).clip(-(2.0**59), 2.0**59)
    return found


def code_multiples(coder: Coder, found: Multiples, shape: Covariance, rows: int) -> None:
    """Code them in place."""
    most, (size, width) = math.isqrt(rows // 3) + 2, found.pooled.shape
    for at, grade in enumerate(found.grades.tolist()):
        found.grades[at] = 1 + coder.uniform(grade - 1, most)
    inside = np.add.outer(np.arange(size), np.arange(1, width)) < size
    for bands in (found.pooled[None], found.own):
        bands[..., 0] = _code_group(coder, bands[..., 0])
        bands[..., 1:][:, inside] = _code_group(coder, bands[..., 1:][:, inside])
    if shape.freedom != EQUAL:
        found.sizes[:] = _code_group(coder, found.sizes)
    found.means[:] = _code_group(coder, found.means)


def _code_group(coder: Coder, multiples: Floats | Steps) -> Steps:
    """Code whole numbers about 0, under the law and scale that suit them."""
    values, (law, octave) = np.array(multiples, np.int64).ravel(), (0, 0)
    if not values.size:
        return values.reshape(multiples.shape)

    def length(choice: tuple[int, int]) -> float:
        _code_under(trial := Coder(), *choice, values)
        return trial.ideal_bits

    if not coder.decoding:
        usual = math.sqrt(np.square(values * 1.0).mean()), float(np.median(np.abs(values)))
        octaves = [min(round(2 * math.log2(1 + 4 * each)), 2 * _MOST_OCTAVES - 2) for each in usual]
        tried = [(law, max(octaves[law] + move, 0)) for law in (0, 1) for move in (-1, 0, 1)]
        law, octave = min(tried, key=length)
    return _code_under(coder, law, octave, values).reshape(multiples.shape)


def _code_under(coder: Coder, law: int, half_octaves: int, values: Steps) -> Steps:
    law = coder.uniform(law, 2)
    half_octaves = 4 * coder.natural(half_octaves // 4) + coder.uniform(half_octaves % 4, 4)
    require(half_octaves < 2 * _MOST_OCTAVES, "a mixture's parameters are out of range")
    scale = math.ldexp(1.5 if half_octaves % 2 else 1.0, half_octaves // 2 - 2)
    return code_values(coder, _LAWS[law], np.zeros(values.size), scale, values)


def _size_steps(grades: Steps, size: int) -> Floats:
    return np.asarray(math.sqrt(2 / max(size, 1)) / grades)


def _factor(multiples: Floats | Steps, grade: int) -> Floats:
    size, width = multiples.shape
    diagonal = exact_exps(np.clip(multiples[:, 0] * (math.sqrt(2) / grade), -60, 60))
    rows = np.add.outer(np.arange(size), np.arange(width))
    factor = multiples * (2 / grade) * diagonal[rows.clip(max=size - 1)] * (rows < size)
    factor[:, 0] = diagonal
    return np.asarray(factor)


def _round_factor(target: Floats, grade: int) -> Floats:
    """Each row is fitted to the rounded rows above it, so their errors do it no harm."""
    multiples = np.zeros(target.shape)
    multiples[:, 0] = np.rint(np.log(target[:, 0]) * grade / math.sqrt(2))
    if target.shape[1] == 1:
        return multiples
    inverse, factor = np.linalg.inv(lower_of(target)), np.zeros(target.shape)
    for i, scale in enumerate(_factor(multiples, grade)[:, 0]):
        wanted = -inverse[i, :i] / inverse[i, i] @ factor[:i, :i]
        whole = np.rint(wanted / scale * grade / 2).clip(-(2.0**52), 2.0**52)
        multiples[np.arange(i), i - np.arange(i)] = whole
        factor[i, :i], factor[i, i] = whole * scale * 2 / grade, scale
    return multiples


def _product(left: Floats, right: Floats) -> Floats:
    """Of two lower triangular bands, summed in a fixed order."""
    (size, width), product = left.shape, np.zeros(left.shape)
    for lag in range(min(width, size)):
        product[: size - lag, lag:] += right[: size - lag, lag, None] * left[lag:, : width - lag]
    return product


def _quotient(left: Floats, product: Floats) -> Floats:
    if left.shape[1] == 1:
        return np.asarray(product / left)
    return bands_of(np.asarray(np.linalg.solve(lower_of(left), lower_of(product)), float))
