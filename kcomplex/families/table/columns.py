"""The model of one column, given the earlier ones: a contingency table or a regression."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import Floats
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised
from kcomplex.data.grid import MAX_STEPS
from kcomplex.families.table.earlier import CHANGE, EarlierColumns, Grouping, Regressor
from kcomplex.families.table.frequencies import Frequencies, code_frequencies
from kcomplex.model.composed import NoiseModel, Steps, read_noise_model
from kcomplex.model.regression import code_weights, standardise, weighted_sum
from kcomplex.model.scales import Rows

# How a column is spelt for its law. Labels are numbered in the order of their first use, so with
# NOVELTIES each first use is spelt -1.
VALUES, DIFFERENCES, NOVELTIES = range(3)
MOST_GROUPINGS, MOST_REGRESSORS = 3, 256


class Contingency(NamedTuple):
    """Frequencies within each group of rows."""

    groupings: tuple[Grouping, ...]
    frequencies: Frequencies

    def code(self, coder: Coder, earlier: EarlierColumns, rows: NDArray[np.intp], values: Steps) -> Steps:
        """Code the values at these rows."""
        return self.frequencies.code(coder, values, earlier.groups(self.groupings, rows))


class LinearLaw(NamedTuple):
    """Noise about an intercept plus weighted, standardised regressors."""

    regressors: tuple[Regressor, ...]
    noise: NoiseModel
    weights: Quantised


class ColumnModel(NamedTuple):
    """With `repeats`, each row first says if it repeats the one before; the law has the others."""

    column: int
    law: Contingency | LinearLaw
    spelling: int = VALUES
    repeats: Contingency | None = None

    @property
    def parents(self) -> list[int]:
        """The columns whose values its law depends on."""
        law = self.law
        if isinstance(law, Contingency):
            return [each.column for each in law.groupings if each.levels]
        return list(dict.fromkeys(each.column for each in law.regressors if each.kind != CHANGE))

    def code(self, coder: Coder, earlier: EarlierColumns) -> None:
        """Code the column, and leave it among the earlier ones."""
        observed, law = np.flatnonzero(earlier.observed[:, self.column]), self.law
        steps = earlier.steps[observed, self.column]
        fresh = np.ones(steps.size, np.bool_)
        if self.repeats:
            changed = (np.diff(steps) != 0).astype(np.int64)
            fresh[1:] = self.repeats.code(coder, earlier, observed[1:], changed) != 0
        rows, values = observed[fresh], spelt(steps[fresh], self.spelling)
        if isinstance(law, Contingency):
            values = law.code(coder, earlier, rows, values)
            if self.spelling == VALUES:
                earlier.stated[self.column] = law.frequencies.levels
        elif rows.size:
            # A sample may have more fresh rows than the law was stated for, or fewer.
            places = np.resize(rows, law.noise.rows.size * -(-rows.size // law.noise.rows.size))
            design = earlier.design(law.regressors, places, self.spelling == DIFFERENCES)
            parts = np.split(location_of(design, law.weights), places.size // law.noise.rows.size)
            if coder.decoding:
                values = np.concatenate([law.noise.decode(coder, each) for each in parts])
            else:
                for location, own in zip(parts, np.resize(values, (len(parts), parts[0].size))):  # noqa: B905
                    law.noise.encode(coder, location, own)
        steps = _unspelt(values[: rows.size], self.spelling)
        earlier.steps[observed, self.column] = steps[fresh.cumsum() - 1]


def location_of(design: Floats, weights: Quantised) -> Floats:
    """The same floats on every machine."""
    return weighted_sum(standardise(design)[0], weights.values)


def spelt(steps: Steps, spelling: int) -> Steps:
    """What a column's law sees of its steps."""
    if spelling == DIFFERENCES:
        return np.diff(steps, prepend=0)
    if spelling == VALUES:
        return steps
    values = np.where(np.diff(np.maximum.accumulate(steps), prepend=-1) > 0, -1, steps)
    if not np.array_equal(_unspelt(values, spelling), steps):
        raise ValueError("the labels are not numbered in the order of their first use")
    return values


def _unspelt(values: Steps, spelling: int) -> Steps:
    if spelling == NOVELTIES:
        return np.where(values < 0, np.cumsum(values < 0) - 1, values)
    return (values.cumsum() if spelling == DIFFERENCES else values).clip(-MAX_STEPS, MAX_STEPS)


def code_column(
    coder: Coder, column: int, before: list[int], rows: int, model: ColumnModel | None
) -> ColumnModel:
    """Code the model of a column that has this many values, and may look at those `before`."""
    repeats, law = model and model.repeats, model and model.law
    if coder.flag(repeats is not None, odds_against=3):
        repeats = code_contingency(coder, before, rows, repeats)
    spelling = coder.choice(model.spelling if model else VALUES, (12, 3, 1))
    if coder.flag(isinstance(law, Contingency)):
        law = code_contingency(coder, before, rows, law if isinstance(law, Contingency) else None)
        return ColumnModel(column, law, spelling, repeats)
    require(rows > 0, "a regression has no rows")
    known = law if isinstance(law, LinearLaw) else None
    if repeats:
        rows = 1 + coder.uniform(known.noise.rows.size - 1 if known else 0, rows)
    regressors = _code_regressors(coder, before, known.regressors if known else ())
    if known:
        known.noise.write(coder)
    noise = known.noise if known else read_noise_model(coder, Rows(rows))
    weights = code_weights(coder, noise, rows, len(regressors), known.weights if known else None)
    return ColumnModel(column, LinearLaw(regressors, noise, weights), spelling, repeats)


def code_contingency(
    coder: Coder, before: list[int], rows: int, known: Contingency | None
) -> Contingency:
    """Code the groupings, and the frequencies in at most as many groups as there are rows."""
    listed, groupings = iter(known.groupings if known else ()), []
    count = len(known.groupings) if known else 0
    for _ in range(coder.uniform(count, MOST_GROUPINGS + 1) if before else 0):
        column, levels = next(listed, (before[0], 0))
        column = before[coder.uniform(before.index(column), len(before))]
        groupings.append(Grouping(column, coder.natural(levels)))
    groups = math.prod(each.size for each in groupings)
    require(groups <= rows + 1, "there are more groups than rows")
    frequencies = code_frequencies(coder, groups, rows + 1, known.frequencies if known else None)
    return Contingency(tuple(groupings), frequencies)


def _code_regressors(
    coder: Coder, before: list[int], known: tuple[Regressor, ...]
) -> tuple[Regressor, ...]:
    """Column by column, whether it has another regressor. The odds follow the answers so far."""
    kinds = {at: [each.kind for each in own] for at, own in itertools.groupby(known, lambda r: r[0])}
    found, uses, more = [], [1, 1], [2, 1]
    for column in before:
        own, last, weights = iter(kinds.get(column, [])), -1, uses
        while True:
            kind = next(own, None)
            weights[taken := coder.choice(int(kind is not None), weights)] += 2
            if not taken:
                break
            last, weights = last + 1 + coder.natural(0 if kind is None else kind - last - 1), more
            found.append(Regressor(column, last))
            require(len(found) <= MOST_REGRESSORS and last < MAX_STEPS, "a regressor is impossible")
    return tuple(found)
