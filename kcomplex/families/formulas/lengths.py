"""Fitting a table of formulas, and the length of each under the mixture."""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas import expressions as ex
from kcomplex.families.formulas.catalogue import (
    FormulaTable,
)
from kcomplex.families.formulas.evaluation import MOST_TERMS
from kcomplex.families.formulas.expressions import Role
from kcomplex.families.formulas.priors import Extent, marginal_bits, role_prior
from kcomplex.families.formulas.projection import WeightedPoints, project

_TRIES = np.array([0, 6, 16, 24, *[32] * 9])  # By the number of constants to draw.
_WAVE_TRIES = 16  # More, since a wave fits only near its own frequency.


class FittedTable(NamedTuple):
    """A row for each formula."""

    constants: Floats
    bits: Floats
    amplitudes: Floats  # The last term's first.
    squares: Floats
    vague: Floats  # How many of its rates and widths are not known to within half.


def fit_table(
    points: WeightedPoints,
    count: int,
    extent: Extent,
    steps: int,
    tolerance: float,
    starts: Floats | None,
    table: FormulaTable,
) -> FittedTable:
    """Fit each formula of a table. Constants that are NaN are first drawn from `starts`."""
    constants, (_, y, weights, _) = table.constants.copy(), points
    waves = np.isin(table.programs, (ex.SIN, ex.COS)).any(axis=1) if starts is not None else False
    tries = _TRIES[np.isnan(constants).sum(axis=1)] + _WAVE_TRIES * waves
    prior = role_prior(extent, 2 * np.abs(y).max() + 1)
    reaches = prior.reaches(np.ones(len(Role))) * math.sqrt(count)
    found = project(
        table.programs,
        table.inner_roles,
        constants,
        points,
        steps,
        tolerance,
        starts,
        tries,
        reaches,
    )
    with np.errstate(all="ignore"):
        mass, offset = weights.sum(), table.roles[:, :1] == Role.LEVEL
        sizes = np.sqrt([weights @ y**2, weights @ (y - weights @ y / mass) ** 2]) + 1e-300
        amplitudes = table.roles[:, :MOST_TERMS] == Role.AMPLITUDE
        lengths = np.sqrt(found.lengths + np.where(offset, 0, found.firsts**2))
        scaled = np.where(
            amplitudes,
            lengths / sizes[offset.astype(np.intp)],
            1.0,
        )
        values = np.hstack([found.amplitudes * scaled, constants])
        # Terms that nearly coincide stand for one term and its derivative, which Laplace's method
        # would give away. So each amplitude pays as if it were alone.
        found.pivots[:, :MOST_TERMS] = np.where(
            amplitudes, lengths / scaled, found.pivots[:, :MOST_TERMS]
        )
        used = slice(
            0,
            int(np.flatnonzero(np.append(True, np.count_nonzero(table.roles[:, 1:], axis=0)))[-1])
            + 1,
        )
        roles = table.roles[:, used]
        prior = prior.of(roles)
        bits = marginal_bits(
            found.squares, count, prior, values[:, used], found.pivots[:, used], roles > 0
        )
        told = np.abs(found.pivots * values) > 2 * np.sqrt(found.squares / count)[:, None]
    vague = np.count_nonzero((table.roles >= Role.RATE) & ~told, axis=1)
    return FittedTable(constants, bits + table.bits, found.amplitudes, found.squares, vague)
