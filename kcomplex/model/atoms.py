"""Extra mass on one value: no claim, no rain, a gauge at its limit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import LEAST_CHANCE, exact_exps
from kcomplex.coding.coder import Coder, integer_bits, require
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS
from kcomplex.model.named_outliers import MOST_SHARE
from kcomplex.model.scales import (
    KNOT_COUNTS,
    LOCATION,
    Profile,
    Rows,
    code_profile,
    fit_heights,
    hats,
    level_step,
    quantiles,
)

_INFORMATION = 1 / 4  # The most that one row tells of a log odds.
_LEAST_ROWS = 3
_LEAST_SHARE = 0.01


class PointMass(NamedTuple):
    """A value, and the log odds that a row takes it whatever the law says."""

    value: int
    odds: Profile

    def chances(self, rows: Rows, location: Floats) -> Floats:
        """At each row: the same bits on every machine."""
        odds = exact_exps(self.odds.values(rows, location))
        return np.clip(odds / (1 + odds), LEAST_CHANCE, 1 - LEAST_CHANCE)

    def choice_bits(self, rows: Rows) -> float:
        """About the length of `code_point_mass`."""
        driver_bits = math.log2(rows.width + 1) * (len(self.odds.levels) > 1)
        fixed = integer_bits(self.value) + 1 + integer_bits(self.odds.levels[0])
        return fixed + driver_bits + self.odds.choice_bits


def code_point_mass(coder: Coder, rows: Rows, atom: PointMass | None) -> PointMass:
    """Code the value, and its odds."""
    value, odds = atom or PointMass(0, Profile(LOCATION, (0,), 1.0))
    value, first = coder.integer(value), coder.integer(odds.levels[0])
    require(max(abs(value), abs(first) << 20) <= MAX_STEPS, "a point mass is out of range")
    if coder.flag(len(odds.levels) > 1):
        odds = code_profile(coder, rows, _INFORMATION, None if coder.decoding else odds)
        return PointMass(value, odds._replace(levels=tuple(first + each for each in odds.levels)))
    return PointMass(value, Profile(LOCATION, (first,), level_step(rows.size, 1, _INFORMATION)))


def heaped_value(steps: NDArray[np.int64]) -> int | None:
    """The value that may deserve extra mass: zero, or one far commoner than its neighbours."""
    values, counts = np.unique(np.delete(steps, marked_rows(steps)), return_counts=True)
    if values.size < 3:
        return None
    least = max(_LEAST_ROWS, _LEAST_SHARE * steps.size)
    if values[0] == 0 and counts[0] >= least:
        return 0
    top = int(counts.argmax())
    neighbours = counts[max(top - 2, 0) : top + 3].sum() - counts[top]
    return int(values[top]) if counts[top] >= max(least, neighbours + _LEAST_ROWS) else None


def marked_rows(steps: NDArray[np.int64]) -> NDArray[np.intp]:
    """The rows whose value, such as -999, seems to mark a gap: they are outliers, and no atom.

    It is repeated, rare, not zero, and far from all the others or alone in being negative.
    """
    for end in (steps.min(), steps.max()):
        marked = steps == end
        if end and 1 < np.count_nonzero(marked) <= MOST_SHARE * steps.size:
            low, high = float(steps[~marked].min()), float(steps[~marked].max())
            if max(low - end, end - high) > high - low > 0 or end < 0 <= low:
                return np.flatnonzero(marked)
    return np.zeros(0, np.intp)


def fit_point_mass(
    value: int, shares: Floats, rows: Rows, location: Floats, drivers: list[int], count: int
) -> PointMass:
    """The shortest odds for rows that belong to the atom with these shares, of `count` in all."""

    def slopes(odds: Floats) -> tuple[Floats, Floats]:
        chances = 1 / (1 + np.exp(-odds))
        return shares - chances, chances * (1 - chances)

    def length(atom: PointMass) -> float:
        chances = atom.chances(rows, location)
        fit = shares @ np.log2(chances) + (1 - shares) @ np.log2(1 - chances)
        return atom.choice_bits(rows) - float(fit)

    flat = math.log((shares.sum() + 0.25) / (shares.size - shares.sum() + 0.25))
    step = level_step(count, 1, _INFORMATION)
    constant = PointMass(value, Profile(LOCATION, (round(flat / step),), step))
    tried = [(length(constant), constant)]
    for index in drivers:
        driver, last = rows.driver(index, location), math.inf
        for size in KNOT_COUNTS:
            knots, step = quantiles(driver, size), level_step(count, size, _INFORMATION)
            levels = np.rint(fit_heights(hats(knots, driver), flat, slopes) / step).astype(int)
            atom = PointMass(value, Profile(index, tuple(levels.tolist()), step, knots))
            tried.append((length(atom), atom))
            if size > KNOT_COUNTS[1] and tried[-1][0] > last:
                break
            last = tried[-1][0]
    return min(tried, key=lambda each: each[0])[1]
