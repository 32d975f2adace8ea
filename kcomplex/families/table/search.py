"""The search for a table's models: each column's options, and the best set at every size.

Columns go in the order of their number of distinct values, so that labels explain amounts. Given
that order the length is a sum over columns, and each chooses by itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import IDENTITY, LOG
from kcomplex.coding.coder import Coder
from kcomplex.data.symbols import MANY_LEVELS
from kcomplex.families.table.columns import (
    DIFFERENCES,
    MOST_KEYS,
    NOVELTIES,
    VALUES,
    ColumnModel,
    Contingency,
    LinearLaw,
    Repeats,
    code_column,
    spelt,
)
from kcomplex.families.table.digits import LastDigitTables, uneven_digits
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
from kcomplex.numerics.dirichlet import dirichlet_bits
from kcomplex.runtime.progress import advance

# The probes' margins were tuned on the benchmark's first group of tables.
_PRICES = (1e4, 256, 64, 32, 16, 8, 4, 2, 1)  # Of a bit of the model, in bits of the data.
_MOST_INDICATORS, _FEW_LEVELS = 192, 8
_LEAST_ROWS = 4
_MOST_DISTINCT = 0.6  # Of the rows. More levels than this are not worth tabulating.
_TABLE_SLACK = 0.5  # Bits a row that groups of rows may yet save.
_KEY_GAIN = 0.3  # Bits a row, for keys to be tried.
_NOISE_GAIN = 1.0  # Bits a row that a noise model may save over least squares, and so catch up.


class ColumnOption(NamedTuple):
    """A column's model, with the lengths of its two parts."""

    model: ColumnModel
    parameter_bits: float
    data_bits: float


class ColumnPlan(NamedTuple):
    """All of a column's model but its law, the bits of data that this takes, and what is left."""

    column: int
    task: ColumnTask
    spelling: int = VALUES
    repeats: Repeats | None = None
    digits: LastDigitTables = ()
    data_bits: float = 0.0

    def option(self, law: Contingency | LinearLaw, data_bits: float) -> ColumnOption:
        """The whole model, with a law under which what is left takes these bits."""
        labels = int(np.sum(self.task.values < 0)) if self.spelling == NOVELTIES else 0
        model = ColumnModel(self.column, law, self.spelling, self.repeats, self.digits, labels)
        code_column(coder := Coder(), self.column, self.task.before, self.task.total, model)
        return ColumnOption(model, coder.ideal_bits, self.data_bits + data_bits)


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
    alone = tuple(
        min(range(len(own)), key=lambda at: (bool(own[at].model.parents), own[at].parameter_bits))
        for own in options
    )
    for choice in dict.fromkeys([alone] * every_size + choices):
        yield TableModel(
            layout, tuple(own[at].model for own, at in zip(options, choice, strict=True))
        )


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
        labels, found, probes = self.layout.holds_labels(column), [], []
        for way in self._ways(ColumnPlan(column, whole), labels):
            count, distinct = way.task.rows.size, np.unique(way.task.values).size
            amounts = not labels and count >= _LEAST_ROWS and distinct > 2
            tabulated = distinct <= _MOST_DISTINCT * count
            if amounts:
                probe = screened(way.task, self._pool(before))
                probes.append((probe.bits + way.data_bits, probe.path, way))
                tabulated &= distinct <= MANY_LEVELS or _table_bits(way.task.values) < probe.bits
            if tabulated or not amounts:
                tables = contingencies(way.task, self._groupings(before) if tabulated else [])
                found += [way.option(law, law.frequencies.table.data_bits) for law in tables]
        probes.sort(key=lambda each: each[0])
        for rank, (bits, path, way) in enumerate(probes):
            least = min((each.parameter_bits + each.data_bits for each in found), default=np.inf)
            if bits < least + _NOISE_GAIN * way.task.rows.size * (1 + way.task.differenced):
                found.append(way.option(*linear_law(way.task, path[-1], plain=False)))
            if self.every_size and (not rank or way.task is whole):
                for size in sorted({0, 1, 2, len(path) // 2} & set(range(len(path)))):
                    found.append(way.option(*linear_law(way.task, path[size], plain=True)))
        advance(1 / len(self.order))
        return found

    def _ways(self, plain: ColumnPlan, labels: bool) -> Iterator[ColumnPlan]:
        """Each way to spell the column that may pay."""
        if plain.task.rows.size < _LEAST_ROWS:
            yield plain
            return
        ways = [plain, *(self._repeating(plain, keys) for keys in self._keys(plain))]
        for way in ways:
            if not labels and (digits := uneven_digits(way.task.values, way.task.total + 1)):
                if self.levels[way.column] <= _MOST_DISTINCT * way.task.rows.size:
                    yield way
                bits = way.data_bits + sum(each.table.data_bits for each in digits)
                task = way.task._replace(values=way.task.values // 10 ** len(digits))
                way = way._replace(task=task, digits=digits, data_bits=bits)
            yield way
            if way.task.rows.size < _LEAST_ROWS:
                continue
            if labels and self.levels[way.column] > _FEW_LEVELS:
                spelling = NOVELTIES if _first_uses_rise(way.task.values) else VALUES
            else:
                spelling = DIFFERENCES if _drifts(way.task.values) else VALUES
            if spelling:
                values = spelt(way.task.values, spelling)
                task = way.task._replace(values=values, differenced=spelling == DIFFERENCES)
                yield way._replace(task=task, spelling=spelling)

    def _keys(self, plain: ColumnPlan) -> Iterator[tuple[int, ...]]:
        """No key, if the column has runs; and the keys under which it repeats most, if it does."""
        task, places = plain.task, self.earlier.places(plain.column)[plain.task.rows]
        if self.runs[plain.column]:
            yield ()
        if not _FEW_LEVELS < self.levels[plain.column] < 0.9 * places.size:
            return
        surprises = np.log2(places.size / np.bincount(places))[places]

        def gain(keys: tuple[int, ...]) -> float:
            order, follows = self.earlier.chains(keys, task.rows)
            same = np.diff(places[order], prepend=0)[follows] == 0
            flag_bits = dirichlet_bits(np.bincount(same, minlength=2)[None])[0]
            return float(surprises[order[follows][same]].sum() - flag_bits)

        keys: tuple[int, ...] = ()
        many = [at for at in task.before if self.levels[at] > _FEW_LEVELS]
        for _ in range(MOST_KEYS):
            keys = max([keys, *((*keys, at) for at in many if at not in keys)], key=gain)
            if not keys:
                return
        if gain(keys) > _KEY_GAIN * places.size:
            yield keys

    def _repeating(self, plain: ColumnPlan, keys: tuple[int, ...]) -> ColumnPlan:
        whole = plain.task
        order, follows = self.earlier.chains(keys, whole.rows)
        changed, later = np.diff(whole.values[order], prepend=0)[follows] != 0, order[follows]
        task = whole._replace(rows=whole.rows[later], values=changed.astype(np.int64))
        *_, changes = contingencies(task, self._groupings(whole.before))
        fresh = np.ones(order.size, np.bool_)
        fresh[later] = changed
        task = whole._replace(rows=whole.rows[fresh], values=whole.values[fresh])
        bits = changes.frequencies.table.data_bits
        return plain._replace(task=task, repeats=Repeats(keys, changes), data_bits=bits)

    def _groupings(self, before: list[int]) -> list[Grouping]:
        most = _MOST_DISTINCT * len(self.earlier.steps)
        found = [Grouping(at, self.levels[at]) for at in before if 1 < self.levels[at] <= most]
        return found + [Grouping(at, 0) for at in before if self.runs[at]]

    def _pool(self, before: list[int]) -> list[Regressor]:
        pool, room = [], min(_MOST_INDICATORS, len(self.earlier.steps) // 4)
        for at in before:
            observed, levels = self.layout.observed[:, at], self.levels[at]
            steps, labels, kinds = (
                self.earlier.steps[observed, at],
                self.layout.holds_labels(at),
                [],
            )
            if levels > 1 and (levels == 2 or not labels):
                skewed = levels > 2 and 0 <= 2 * steps.min() < steps.max()
                kinds += [IDENTITY, LOG][: 1 + skewed] + [GAP] * (not observed.all())
            kinds += [CHANGE] * self.runs[at]
            if 2 < levels <= (room if labels else min(room, _FEW_LEVELS)):
                kinds, room = kinds + list(range(FIRST_LEVEL, FIRST_LEVEL + levels)), room - levels
            pool += [Regressor(at, kind) for kind in kinds]
        return pool


def _table_bits(values: Steps) -> float:
    """A little less than the length of amounts under their own frequencies, with those."""
    levels, counts = np.unique(values, return_counts=True)
    level_bits = (np.log2(np.diff(levels)) + 3).sum()
    return float(counts @ (np.log2(values.size / counts) - _TABLE_SLACK) + level_bits)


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
