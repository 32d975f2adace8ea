"""The search for a table's models: each column's options, and the best set at every size.

Columns go in the order of their number of distinct values, so that labels explain amounts. Given
that order the length is a sum over columns, and each chooses by itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import IDENTITY, LOG
from kcomplex.coding.coder import Coder
from kcomplex.families.table.columns import (
    DIFFERENCES,
    NOVELTIES,
    VALUES,
    ColumnModel,
    Contingency,
    code_column,
    spelt,
)
from kcomplex.families.table.earlier import (
    CHANGE,
    FIRST_LEVEL,
    GAP,
    EarlierColumns,
    Grouping,
    Regressor,
)
from kcomplex.families.table.fitting import ColumnTask, contingencies, linear_law, screened
from kcomplex.families.table.layout import TableLayout
from kcomplex.families.table.model import MOST_EARLIER, TableModel
from kcomplex.model.composed import Steps
from kcomplex.runtime.progress import advance

_PRICES = (1e9, 256, 64, 32, 16, 8, 4, 2, 1)  # Of a bit of the model, in bits of the data.
_MOST_INDICATORS, _FEW_LEVELS = 192, 8
_LEAST_ROWS = 4
_NOISE_GAIN = 1.0  # Bits a row that a noise model may save over least squares, and so catch up.


class ColumnOption(NamedTuple):
    """A column's model, with the lengths of its two parts."""

    model: ColumnModel
    parameter_bits: float
    data_bits: float


def table_models(layout: TableLayout, steps: Steps, every_size: bool) -> Iterator[TableModel]:
    """Models from independent columns up to the shortest; or only that one."""
    search = ColumnSearch(layout, steps, every_size)
    options = [search.options(place) for place in range(steps.shape[1])]
    choices = [
        tuple(
            int(np.argmin([price * each.parameter_bits + each.data_bits for each in own]))
            for own in options
        )
        for price in (_PRICES if every_size else _PRICES[-1:])
    ]
    for choice in dict.fromkeys(choices):
        yield TableModel(layout, tuple(own[at].model for own, at in zip(options, choice, strict=True)))


class ColumnSearch:
    """Finds the options of each column in turn."""

    def __init__(self, layout: TableLayout, steps: Steps, every_size: bool) -> None:
        self.layout, self.every_size = layout, every_size
        self.earlier = earlier = EarlierColumns(steps, layout.observed)
        self.levels = [int(earlier.places(at).max()) + 1 for at in range(steps.shape[1])]
        self.runs = [_has_runs(earlier.places(at)) for at in range(steps.shape[1])]
        self.order = sorted(range(steps.shape[1]), key=self.levels.__getitem__)

    def options(self, place: int) -> list[ColumnOption]:
        """For the column at this place in the order."""
        column, before = self.order[place], self.order[:place][-MOST_EARLIER:]
        rows = np.flatnonzero(self.layout.observed[:, column])
        whole = ColumnTask(self.earlier, before, rows, self.earlier.steps[rows, column], rows.size)
        found: list[ColumnOption] = []
        regressions = []
        for blank, task, fixed_bits in self._readings(column, whole):
            distinct = np.unique(task.values).size
            amounts = not self.layout.holds_labels(column) and task.rows.size >= _LEAST_ROWS
            if distinct <= task.rows.size * 0.6 or not (amounts or found):
                for law, _ in contingencies(task, self._groupings(before)):
                    data_bits = fixed_bits + law.frequencies.table.data_bits
                    found.append(_option(blank._replace(law=law), task, data_bits))
            if amounts and distinct > 2:
                probe = screened(task, self._pool(before))
                regressions.append((probe.bits + fixed_bits, probe.path, blank, task, fixed_bits))
        least = min((each.parameter_bits + each.data_bits for each in found), default=np.inf)
        for rank, (bits, path, blank, task, fixed_bits) in enumerate(sorted(regressions, key=lambda each: each[0])):
            laws = []
            if bits < least + _NOISE_GAIN * task.rows.size * (1 + task.differenced):
                laws.append(linear_law(task, path[-1], plain=False))
            if self.every_size and (not rank or task is whole):
                sizes = sorted({0, 1, 2, len(path) // 2} & set(range(len(path))))
                laws += [linear_law(task, path[size], plain=True) for size in sizes]
            found += [_option(blank._replace(law=law), task, fixed_bits + own) for law, own in laws]
            least = min(each.parameter_bits + each.data_bits for each in found)
        if not found:
            law = next(contingencies(whole, []))[0]
            found.append(_option(ColumnModel(column, law), whole, law.frequencies.table.data_bits))
        advance(1 / len(self.order))
        return found

    def _readings(
        self, column: int, whole: ColumnTask
    ) -> Iterator[tuple[ColumnModel, ColumnTask, float]]:
        """Each way to spell the column that may pay: a model but for its law, and its other bits."""
        blank = ColumnModel(column, None)  # type: ignore[arg-type]
        ways = [(blank, whole, 0.0)]
        if self.runs[column] and whole.rows.size >= _LEAST_ROWS:
            changed = np.diff(whole.values) != 0
            task = whole._replace(rows=whole.rows[1:], values=changed.astype(np.int64))
            repeats: Contingency = [*contingencies(task, self._groupings(whole.before))][-1][0]
            fresh = np.append(True, changed)
            task = whole._replace(rows=whole.rows[fresh], values=whole.values[fresh])
            ways.append((blank._replace(repeats=repeats), task, repeats.frequencies.table.data_bits))
        for blank, task, bits in ways:
            yield blank, task, bits
            if task.rows.size < _LEAST_ROWS:
                continue
            if self.layout.holds_labels(column) and self.levels[column] > _FEW_LEVELS:
                spelling = NOVELTIES if _first_uses_rise(task.values) else VALUES
            else:
                spelling = DIFFERENCES if _drifts(task.values) else VALUES
            if spelling:
                values, differenced = spelt(task.values, spelling), spelling == DIFFERENCES
                task = task._replace(values=values, differenced=differenced)
                yield blank._replace(spelling=spelling), task, bits

    def _groupings(self, before: list[int]) -> list[Grouping]:
        most = 0.6 * len(self.earlier.steps)
        found = [Grouping(at, self.levels[at]) for at in before if 1 < self.levels[at] <= most]
        return found + [Grouping(at, 0) for at in before if self.runs[at]]

    def _pool(self, before: list[int]) -> list[Regressor]:
        pool, room = [], min(_MOST_INDICATORS, len(self.earlier.steps) // 4)
        for at in before:
            observed, levels = self.layout.observed[:, at], self.levels[at]
            steps, labels, kinds = self.earlier.steps[observed, at], self.layout.holds_labels(at), []
            if levels > 1 and (levels == 2 or not labels):
                skewed = levels > 2 and 0 <= 2 * steps.min() < steps.max()
                kinds += [IDENTITY, LOG][: 1 + skewed] + [GAP] * (not observed.all())
            kinds += [CHANGE] * self.runs[at]
            if 2 < levels <= (room if labels else min(room, _FEW_LEVELS)):
                kinds, room = kinds + list(range(FIRST_LEVEL, FIRST_LEVEL + levels)), room - levels
            pool += [Regressor(at, kind) for kind in kinds]
        return pool


def _option(model: ColumnModel, task: ColumnTask, data_bits: float) -> ColumnOption:
    code_column(coder := Coder(), model.column, task.before, task.total, model)
    return ColumnOption(model, coder.ideal_bits, data_bits)


def _has_runs(places: Steps) -> bool:
    """Whether rows repeat the one before clearly more often than they would in any order."""
    counts = np.bincount(places)
    expected = float(counts @ (counts - 1)) / places.size
    spread = np.sqrt(expected * (1 - expected / places.size) + 1)
    return bool(np.count_nonzero(np.diff(places) == 0) > expected + 4 * spread)


def _drifts(values: Steps) -> bool:
    """Whether neighbours differ by less than values do from their median, on a log scale."""
    about, apart = values - np.median(values), np.diff(values)
    spread, move = (np.log1p(np.abs(each)).mean() for each in (about, apart))
    return bool(move < spread + 0.05)


def _first_uses_rise(values: Steps) -> bool:
    return bool(values.min() >= 0 and np.diff(np.maximum.accumulate(values), prepend=-1).max() <= 1)
