"""The search for subsets, repeated without the rows that are gross outliers if that pays."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kcomplex.families.linear.design import Design, Indices
from kcomplex.families.linear.lengths import fitted_bits, guiding_bits, mixture_bits, nml_bits
from kcomplex.families.linear.model import Floats
from kcomplex.families.linear.regression import Regression
from kcomplex.families.linear.search import best_subsets
from kcomplex.model.outliers import (
    NO_STRAYS,
    Outliers,
    gross,
    matters,
    may_set_aside,
    stray_bits,
)
from kcomplex.model.priors import frame_bits
from kcomplex.model.residuals import residuals_of
from kcomplex.selection.criteria import PENALISED

_MOST_ROUNDS = 5
_SETTLED = 0.05  # The share of the outliers that may change without a new search.
_LEAST_RANGE_SHARE = 1e-10
_GLANCED_ROWS = 64
_FAR_WIDTHS = 4  # A cell is suspect this many widths beyond the bulk of its column.


class Searched:
    """The best subsets on all rows but some, and the lengths of those rows.

    The lengths take no time, and so the design's copy of X need not be kept.
    """

    def __init__(
        self,
        values: Floats,
        steps: NDArray[np.int64],
        most: int | None,
        criterion: str,
        omitted: Indices,
    ) -> None:
        self.rows = np.delete(np.arange(steps.size), omitted) if omitted.size else slice(None)
        design = Design(values[self.rows], steps[self.rows])
        subsets, self.exact = best_subsets(
            design, most, lambda size, squares: guiding_bits(criterion, design, size, squares)
        )
        self.columns = [tuple(design.kept[list(each.members)].tolist()) for each in subsets]
        self.fitted = np.array([fitted_bits(design, each.squares) for each in subsets])
        self.mixture, self.nml = (
            np.array([bits(design, len(members), squares) for members, squares in subsets])
            for bits in (mixture_bits, nml_bits)
        )
        self.frame_bits = frame_bits(design.level, math.sqrt(design.empty.squares / design.count))

        self.leader = self.columns[int(self.mixture.argmin())]
        regression = Regression(values, steps, self.leader, self.rows)
        self.variance = regression.variance
        errors = residuals_of(steps, regression.means(values[:, regression.columns]))
        self.suspects = gross(errors)
        self.strays = NO_STRAYS
        if omitted.size:
            # Where X is at fault the fit is no guide, and the code goes by y's level instead.
            misses = errors[omitted], np.asarray(steps[omitted] - design.level, np.float64)
            self.strays = Outliers(
                omitted, 1 + min(stray_bits(steps.size, each) for each in misses)
            )

    @property
    def bits(self) -> float:
        """The mixture's length of all the rows, under its leader."""
        return float(self.mixture.min()) + self.frame_bits + self.strays.bits


def robust_search(
    values: Floats, steps: NDArray[np.int64], most: int | None, criterion: str
) -> Searched:
    """The search on all the rows, or one without outliers if its code is shorter."""
    plain = Searched(values, steps, most, criterion, NO_STRAYS.places)
    if criterion in PENALISED:  # These have their usual meaning.
        return plain
    tried = [NO_STRAYS.places]

    def followed(suspects: Indices) -> Iterator[Searched]:
        for _ in range(_MOST_ROUNDS):
            if not may_set_aside(suspects, steps) or any(
                np.setxor1d(suspects, each).size <= _SETTLED * each.size for each in tried
            ):
                return
            tried.append(suspects)
            if _dwarfs_a_column(values, suspects):
                return
            found = Searched(values, steps, most, criterion, suspects)
            if np.isin(suspects, found.suspects).mean() >= 1 - _SETTLED:  # They are still gross.
                yield found
            suspects = found.suspects

    # An outlier may have bent the fit toward itself, so y and X each offer suspects too.
    guesses = plain.suspects, gross((steps - steps[0]).astype(np.float64)), _remote(values)
    best = min(
        [plain, *(found for guess in guesses for found in followed(guess))],
        key=lambda each: each.bits,
    )
    if plain.leader and not best.leader:  # Then the far values are what X explains.
        return plain
    return best if matters(best.leader == plain.leader, plain.variance, best.variance) else plain


def _remote(values: Floats) -> Indices:
    """The rows with a cell that lies far from the bulk of its column."""
    glanced = np.sort(values[:: max(1, len(values) // _GLANCED_ROWS)], axis=0)
    low, high = glanced[len(glanced) // 8], glanced[-1 - len(glanced) // 8]
    with np.errstate(over="ignore"):
        reach = np.where(high > low, _FAR_WIDTHS * (high - low), np.inf)
        return np.flatnonzero(((values < low - reach) | (values > high + reach)).any(axis=1))


def _dwarfs_a_column(values: Floats, omitted: Indices) -> bool:
    """Whether a column, scaled by all its rows as in the code, keeps no digits on the others."""
    rest = np.delete(values, omitted, axis=0)
    kept, whole = (each.max(axis=0) / 2 - each.min(axis=0) / 2 for each in (rest, values))
    return bool(((kept > 0) & (kept < _LEAST_RANGE_SHARE * whole)).any())
