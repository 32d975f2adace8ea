"""The search over mixtures: their number of components, shape, tails and reading of the table.

Mixtures grow by a component at a time, with and without correlations, on a sample of the rows.
Each new one then tries the neighbouring shapes, tails and warps. The best are refitted on ever
more rows. Rows and columns are first put in an order of their own, so the user's does not matter.
"""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.clusters.em import EQUAL, OWN, SCALED
from kcomplex.families.clusters.fitting import TAILS, Covariance, MixtureFit
from kcomplex.families.clusters.reading import (
    ColumnKinds,
    WarpBank,
    WorkingTable,
    possible_kinds,
    unmarked,
)
from kcomplex.families.clusters.starts import drawn, embedded, lined_up, splits, without
from kcomplex.families.table.layout import TableLayout
from kcomplex.model.composed import Steps

MOST_CLUSTERS = 64
MOST_CORRELATED = 128  # Columns. The work grows as their square, and then as their cube.
# The search's effort was tuned on planted mixtures and on the benchmark's first group of tables.
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 1500, 1 << 16, 256
_GROWTH = 8  # Of the rows, from one stage to the next.
_PATIENCE = 2
_LINED_SIZES, _LEAP_SIZES = (4, 5, 6, 8), (8, 16, 32)
_TRIAL_ROUNDS, _MOST_ROUNDS = 5, 40
_TOLERANCE, _TOLERANCE_A_ROW = 0.1, 2e-4  # In nats.
_HOPEFUL_BITS = 12.0

Found = dict[tuple[Covariance, int], MixtureFit]


class MixtureSearch:
    """The best mixture found of each shape and size, for some rows under one set of kinds."""

    def __init__(self, steps: Floats, kinds: ColumnKinds, most: int, seed: int) -> None:
        self.steps, self.kinds, self.rng = steps, kinds, np.random.default_rng(seed)
        self.most = min(most, max(len(steps) // 4, 1)) if kinds.amounts or kinds.labels[1:] else 1
        self.tolerance = max(_TOLERANCE, _TOLERANCE_A_ROW * len(steps))
        self.correlates = 1 < len(kinds.amounts) <= min(MOST_CORRELATED, len(steps) - 3)
        self.found: Found = {}
        self._points: dict[WorkingTable | None, Floats] = {}

    def best(self, count: int | None = None, correlated: bool | None = None) -> MixtureFit:
        """The shortest so far; of this size and kind of shape, if they are given."""
        fits = (
            fit
            for (shape, size), fit in self.found.items()
            if count in (None, size) and correlated in (None, shape.correlated)
        )
        return min(fits, key=lambda fit: fit.bits)

    def explore(self) -> None:
        """Search from nothing."""
        bank, kinds = WarpBank(self.steps, self.kinds), [False, True][: 1 + self.correlates]
        ones = np.ones((len(self.steps), 2))
        for correlated in kinds:
            first = MixtureFit.blank(bank.table(), Covariance(correlated, EQUAL), 0, ones)
            # Heavy tails and warps are rivals, and whichever came first would shut the other out.
            self._adapt(self._adapt(self._settle(first), None), bank)
            self._adapt(first, bank)
        count = 1
        while count < min(self.most, self.best().count + _PATIENCE):
            count += 1
            self._grow(count, kinds, bank)
            if count > 2:
                kinds = [each for each in kinds if self._is_hopeful(count, each)] or kinds
            if count == self.best().count + _PATIENCE and (leap := self._leap(count, bank)):
                count = leap
        self._shrink(bank)
        self._toggled(self.best())

    def refine(self, earlier: "MixtureSearch") -> None:
        """Refit what was found on fewer rows, and add components while they pay."""
        leader, tables = earlier.best(), {}
        sizes = {size for _, size in earlier.found if size == 1 or abs(size - leader.count) <= 1}
        for fit in map(earlier.best, sorted(sizes)):
            if fit.table not in tables:
                tables[fit.table] = fit.table.at(self.steps)
            table = tables[fit.table]
            members = fit.applied(table.seen)[0]
            self._settle(MixtureFit.started(table, fit.shape, fit.tails, members, fit))
        self._adapt(self.best(), None)
        while (leader := self.best()).count < self.most:
            self._adapt(
                self._best_start(leader, splits(leader, self._embedded(leader.table), 2)), None
            )
            if self.best().count == leader.count:
                break

    def _grow(self, count: int, kinds: list[bool], bank: WarpBank) -> None:
        weights = self.best().members[:, -1]
        shared = [drawn(self._embedded(self.best().table), count, weights, self.rng)]
        for correlated in kinds:
            last = self.best(count - 1, correlated)
            starts = [*shared, *splits(last, self._embedded(last.table), 2 if count > 2 else 3)]
            fit = self._best_start(last, starts)
            if count <= 3 and last.table is not bank.table():  # A warp can hide the first clusters.
                lined = drawn(self._line(bank), count, weights, self.rng)
                rival = self._best_start(last, [lined, *starts[:2]], bank.table())
                fit = min(fit, rival, key=lambda each: each.bits)
            # A mixture that trails its predecessor, or the others, by far will not be mended.
            behind = fit.bits - min(last.bits, self.best(count).bits)
            near = count == 2 or behind < _HOPEFUL_BITS * (1 + len(self.kinds.amounts) / 2)
            shared.append((self._adapt(fit, bank) if near else fit).members)

    def _is_hopeful(self, count: int, correlated: bool) -> bool:
        """Whether a few more components like the last would bring these shapes level."""
        bits, before = (self.best(each, correlated).bits for each in (count, count - 1))
        return bits - _PATIENCE * max(before - bits, 0) < self.best(count).bits + _HOPEFUL_BITS

    def _leap(self, count: int, bank: WarpBank) -> int:
        """Many small clusters may look like one until nearly all have a component."""
        table, weights, best = bank.table(), np.ones(len(self.steps)), self.best()
        tried = [(size, self._line(bank), best.shape.correlated) for size in _LINED_SIZES]
        tried += [(size, self._embedded(table), False) for size in _LEAP_SIZES]
        for size, points, correlated in tried:
            if count < size <= min(self.most, len(self.steps) // 8):
                members = drawn(points, size, weights, self.rng)
                fit = MixtureFit.blank(table, Covariance(correlated, EQUAL), 0, members)
                if fit.run(_TRIAL_ROUNDS, self.tolerance).bits < self.best().bits:
                    self._settle(fit)
        if self.best() is best:
            return 0
        return self._toggled(self._adapt(self.best(), bank)).count

    def _toggled(self, fit: MixtureFit) -> MixtureFit:
        """The shorter of a fit with correlations and without."""
        shape = fit.shape._replace(correlated=not fit.shape.correlated)
        return self._varied(fit, shape=shape) if self.correlates else fit

    def _shrink(self, bank: WarpBank) -> None:
        """Leave components out of the best and its successor, which mends early mistakes."""
        count = min(self.best().count + 1, max(size for _, size in self.found))
        while count > 2 and count >= self.best().count:
            larger, count = self.best(count), count - 1
            spare = np.argsort(np.square(larger.members[:, :-1]).sum(axis=0))[:3]
            before = self.best().bits
            fit = self._best_start(larger, (without(larger, k) for k in spare))
            if fit.bits < before - 1:
                self._adapt(fit, bank)

    def _best_start(
        self, like: MixtureFit, starts: Iterable[Floats], table: WorkingTable | None = None
    ) -> MixtureFit:
        """Run each start briefly, and the most likely to the end."""
        tried = [
            MixtureFit.started(table or like.table, like.shape, like.tails, members, like)
            for members in starts
        ]
        for fit in tried:
            fit.run(_TRIAL_ROUNDS, self.tolerance)
        if not tried:
            return like
        return self._settle(max(tried, key=lambda fit: (fit.moments.counts.min() > 2.5, fit.nats)))

    def _adapt(self, fit: MixtureFit, bank: WarpBank | None) -> MixtureFit:
        """Try other warps, shapes and tails from this fit's shares, one after another."""
        if not self.kinds.amounts:
            return fit
        if bank and (table := bank.table(fit.members, fit.shape.freedom != EQUAL)) is not fit.table:
            fit = self._varied(fit, table=table)
        freedoms = (EQUAL, SCALED, OWN)[: 1 if fit.count == 1 else 1 + len(self.kinds.amounts)]
        for freedom in [each for each in freedoms if each != fit.shape.freedom]:
            fit = self._varied(fit, shape=fit.shape._replace(freedom=freedom))
        for move in (1, -1):
            first = fit
            while 0 <= (place := TAILS.index(fit.tails) + move) < len(TAILS):
                if fit is (fit := self._varied(fit, tails=TAILS[place])):
                    break
            if fit is not first:
                break
        return fit

    def _varied(
        self,
        fit: MixtureFit,
        table: WorkingTable | None = None,
        shape: Covariance | None = None,
        tails: int | None = None,
    ) -> MixtureFit:
        """The shorter of a fit and one that differs from it thus."""
        tails = fit.tails if tails is None else tails
        other = MixtureFit.started(table or fit.table, shape or fit.shape, tails, fit.members, fit)
        other.run(_TRIAL_ROUNDS - 1, self.tolerance)
        if other.bits < fit.bits + _HOPEFUL_BITS:
            del other.bits
            self._settle(other)
        else:
            self._keep(other)
        return other if other.bits < fit.bits else fit

    def _settle(self, fit: MixtureFit) -> MixtureFit:
        return self._keep(fit.run(_MOST_ROUNDS, self.tolerance))

    def _keep(self, fit: MixtureFit) -> MixtureFit:
        key = fit.shape, fit.count
        if key not in self.found or fit.bits < self.found[key].bits:
            self.found[key] = fit
        return fit

    def _embedded(self, table: WorkingTable) -> Floats:
        if table not in self._points:
            self._points[table] = embedded(table)
        return self._points[table]

    def _line(self, bank: WarpBank) -> Floats:
        if None not in self._points:
            self._points[None] = lined_up(self._embedded(bank.table()), len(self.kinds.amounts))
        return self._points[None]


def find_mixtures(
    layout: TableLayout, steps: Steps, most: int = MOST_CLUSTERS, seed: int = 0
) -> tuple[list[MixtureFit], NDArray[np.intp]]:
    """The best mixture of each shape and size, the simplest first; and the order of their rows."""
    layout = unmarked(layout, steps)
    order = _own_order(layout, steps, seed)
    values = np.where(layout.observed, steps, np.nan)[order]
    rows = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // steps.shape[1]), _LEAST_SAMPLE)
    rows = len(steps) if len(steps) < 1.5 * rows else rows
    searches = [
        MixtureSearch(values[:rows], kinds, most, seed) for kinds in possible_kinds(layout, steps)
    ]
    for search in searches:
        search.explore()
    while rows < len(steps):
        rows = len(steps) if len(steps) < 1.5 * _GROWTH * rows else _GROWTH * rows
        earlier = min(searches, key=lambda each: _on_sample_bits(each, len(steps)))
        searches = [MixtureSearch(values[:rows], earlier.kinds, most, seed)]
        searches[0].refine(earlier)
    found = min(searches, key=lambda each: each.best().bits).found
    fits = [found[key] for key in sorted(found, key=lambda key: key[::-1])]
    return [fit for fit in fits if fit.bits < math.inf], order


def _on_sample_bits(search: MixtureSearch, rows: int) -> float:
    return search.best().bits - search.kinds.bits * (1 - len(search.steps) / rows)


def _own_order(layout: TableLayout, steps: Steps, seed: int) -> NDArray[np.intp]:
    """A shuffle of the rows that owes nothing to their order, or to the columns' order or units."""
    keys = np.zeros(len(steps))
    for at, (column, observed) in enumerate(zip(steps.T, layout.observed.T, strict=True)):
        _, places, counts = np.unique(column[observed], return_inverse=True, return_counts=True)
        ranks = counts if layout.holds_labels(at) else 2 * counts.cumsum() - counts - counts.sum()
        keys[observed] += np.rint(np.sin(np.abs(ranks) + 0.5) * 2**32)[places]
    return np.argsort(keys, kind="stable")[np.random.default_rng(seed).permutation(len(steps))]
