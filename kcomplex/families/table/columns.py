"""The model of one column, given the earlier ones: a contingency table or a regression."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder, require
from kcomplex.coding.coefficients import Quantised
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS
from kcomplex.families.table.digits import LastDigitTables, code_digit_tables, code_digits
from kcomplex.families.table.earlier import CHANGE, EarlierColumns, Grouping, Regressor
from kcomplex.families.table.frequencies import Frequencies, code_frequencies
from kcomplex.model.composed import NoiseModel, Steps, read_noise_model
from kcomplex.model.regression import code_weights, standardise, weighted_sum
from kcomplex.model.scales import Rows

# How a column is spelt for its law. Labels are numbered in the order of their first use, so with
# NOVELTIES each first use is spelt -1.
VALUES, DIFFERENCES, NOVELTIES = range(3)
MOST_KEYS, MOST_GROUPINGS, MOST_REGRESSORS = 2, 3, 256


class Contingency(NamedTuple):
    """Frequencies within each group of rows."""

    groupings: tuple[Grouping, ...]
    frequencies: Frequencies

    def code(
        self, coder: Coder, earlier: EarlierColumns, rows: NDArray[np.intp], values: Steps
    ) -> Steps:
        """Code the values at these rows."""
        return self.frequencies.code(coder, values, earlier.groups(self.groupings, rows))


class LinearLaw(NamedTuple):
    """Noise about an intercept plus weighted, standardised regressors."""

    regressors: tuple[Regressor, ...]
    noise: NoiseModel
    weights: Quantised

    def code(
        self,
        coder: Coder,
        earlier: EarlierColumns,
        rows: NDArray[np.intp],
        values: Steps,
        differenced: bool,
    ) -> Steps:
        """Code the values at these rows.

        The noise is stated for the data's own number of rows. A sample with other repeats has more
        or fewer, so they go round again until they fill whole blocks of that size.
        """
        shape = -(-rows.size // self.noise.rows.size), self.noise.rows.size
        design = earlier.design(self.regressors, np.resize(rows, math.prod(shape)), differenced)
        locations = location_of(design, self.weights).reshape(shape)
        if coder.decoding:
            return np.concatenate([self.noise.decode(coder, own) for own in locations])[: rows.size]
        for location, own in zip(locations, np.resize(values, shape), strict=True):
            self.noise.encode(coder, location, own)
        return values


class Repeats(NamedTuple):
    """Whether each row has the value of the last one with the same keys; with none, of the last."""

    keys: tuple[int, ...]
    changes: Contingency


class ColumnModel(NamedTuple):
    """First come the rows that repeat, then the others' last digits; the law has what is left."""

    column: int
    law: Contingency | LinearLaw
    spelling: int = VALUES
    repeats: Repeats | None = None
    digits: LastDigitTables = ()
    labels: int = 0  # With NOVELTIES, how many there are. A sample may have no more.

    @property
    def parents(self) -> list[int]:
        """The columns whose values it depends on."""
        law, keys = self.law, self.repeats.keys if self.repeats else ()
        if isinstance(law, Contingency):
            used = [each.column for each in law.groupings if each.levels]
        else:
            used = [each.column for each in law.regressors if each.kind != CHANGE]
        return list(dict.fromkeys([*keys, *used]))

    @property
    def follows_rows(self) -> bool:
        """Whether it looks at the row before."""
        return self.spelling == DIFFERENCES or bool(self.repeats and not self.repeats.keys)

    def code(self, coder: Coder, earlier: EarlierColumns) -> None:
        """Code the column, and leave it among the earlier ones."""
        observed, law = np.flatnonzero(earlier.observed[:, self.column]), self.law
        if not observed.size:
            return
        steps, fresh = earlier.steps[observed, self.column], np.ones(observed.size, np.bool_)
        order, follows = earlier.chains(self.repeats.keys if self.repeats else (), observed)
        if self.repeats:
            changed, later = np.diff(steps[order], prepend=0)[follows] != 0, order[follows]
            fresh[later] = self.repeats.changes.code(coder, earlier, observed[later], changed * 1)
        rows, unit = observed[fresh], 10 ** len(self.digits)
        rests = code_digits(coder, self.digits, steps[fresh])
        values = spelt(steps[fresh] // unit, self.spelling)
        if isinstance(law, LinearLaw):
            values = law.code(coder, earlier, rows, values, self.spelling == DIFFERENCES)
        else:
            values = law.code(coder, earlier, rows, values)
            if self.spelling == VALUES and not self.digits:
                earlier.stated[self.column] = law.frequencies.levels
        most = self.labels - 1 if self.labels else MAX_STEPS // unit
        steps[fresh] = _unspelt(values, self.spelling).clip(-most, most) * unit + rests
        sources = order[fresh[order]][fresh[order].cumsum() - 1]
        earlier.steps[observed[order], self.column] = steps[sources]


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
    return values.cumsum() if spelling == DIFFERENCES else values


def code_column(
    coder: Coder, column: int, before: list[int], rows: int, model: ColumnModel | None
) -> ColumnModel:
    """Code the model of a column that has this many values, and may look at those `before`."""
    repeats, law = (model.repeats, model.law) if model else (None, None)
    if coder.flag(repeats is not None, odds_against=3):
        keys = _code_columns(coder, before, repeats.keys if repeats else (), MOST_KEYS)
        changes = code_contingency(coder, before, rows, repeats.changes if repeats else None)
        repeats = Repeats(keys, changes)
    digits = code_digit_tables(coder, rows + 1, model.digits if model else ())
    spelling = coder.choice(model.spelling if model else VALUES, (12, 3, 1))
    labels = 0
    if spelling == NOVELTIES:
        labels = coder.uniform(model.labels if model else 0, rows + 1)
    if coder.flag(isinstance(law, Contingency)):
        law = code_contingency(coder, before, rows, law if isinstance(law, Contingency) else None)
        return ColumnModel(column, law, spelling, repeats, digits, labels)
    require(rows > 0, "a regression has no rows")
    known = law if isinstance(law, LinearLaw) else None
    if repeats:
        rows = 1 + coder.uniform(known.noise.rows.size - 1 if known else 0, rows)
    regressors = _code_regressors(coder, before, known.regressors if known else ())
    if known:
        known.noise.write(coder)
    noise = known.noise if known else read_noise_model(coder, Rows(rows))
    weights = code_weights(coder, noise, rows, len(regressors), known.weights if known else None)
    return ColumnModel(
        column, LinearLaw(regressors, noise, weights), spelling, repeats, digits, labels
    )


def code_contingency(
    coder: Coder, before: list[int], rows: int, known: Contingency | None
) -> Contingency:
    """Code the groupings, and the frequencies in at most as many groups as there are rows."""
    stated = known.groupings if known else ()
    columns = _code_columns(coder, before, [each.column for each in stated], MOST_GROUPINGS)
    levels = (each.levels for each in stated)
    groupings = [Grouping(column, coder.natural(next(levels, 0))) for column in columns]
    groups = math.prod(each.size for each in groupings)
    require(groups <= rows + 1, "there are more groups than rows")
    frequencies = code_frequencies(coder, groups, rows + 1, known.frequencies if known else None)
    return Contingency(tuple(groupings), frequencies)


def _code_columns(
    coder: Coder, before: list[int], known: Sequence[int], most: int
) -> tuple[int, ...]:
    count, places = coder.uniform(len(known), most + 1) if before else 0, map(before.index, known)
    return tuple(before[coder.uniform(next(places, 0), len(before))] for _ in range(count))


def _code_regressors(
    coder: Coder, before: list[int], known: tuple[Regressor, ...]
) -> tuple[Regressor, ...]:
    """Column by column, whether it has another regressor. The odds follow the answers so far."""
    kinds = {
        at: [each.kind for each in own] for at, own in itertools.groupby(known, lambda r: r[0])
    }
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
