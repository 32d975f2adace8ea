"""The search for the shortest formulas: many are fitted roughly, and ever fewer more finely.

The leaders are then simplified, and grown by a term. The numbers were tuned for the laws found in a
given time, on the planted laws that benchmarks/formulas.py marks as used for tuning.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.catalogue import (
    FormulaTable,
    Skeleton,
    catalogue,
)
from kcomplex.families.formulas.evaluation import term_values
from kcomplex.families.formulas.expressions import Role, terms_of
from kcomplex.families.formulas.lengths import FittedTable, fit_table
from kcomplex.families.formulas.priors import Extent
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.families.formulas.starts import busiest_cycles, starting_values
from kcomplex.families.formulas.variants import grown_forms, variants
from kcomplex.runtime.parallel import parallel_map
from kcomplex.runtime.progress import Tracker, advance


class SearchBudget(NamedTuple):
    """How far a search goes."""

    most_bits: float  # Of the formulas that are all tried.
    restarts: int  # Of the shortest formulas. Every two bits more halve them.
    kept: int  # The formulas that are fitted to the fine summary.
    grown: int  # The leaders that are given one more term,
    term_bits: float  # of up to so many bits,
    rounds: int  # so many times at most.


BUDGETS = {
    "fast": SearchBudget(11.0, 4, 24, 0, 0.0, 0),
    "default": SearchBudget(16.0, 8, 64, 3, 7.5, 2),
    "best": SearchBudget(22.0, 128, 1024, 24, 12.0, 3),
}
_COARSE, FINE, _CELLS_A_CYCLE = 32, 256, 6
_SHORTEST_BITS = 7.0
_TASK_ROWS = 2048
_SIMPLIFIED = 12  # So many leaders, and the best of each size.
_NEAR_BITS = 8.0  # Rivals further behind the best are dropped, unless they lead their size.
_MOST_RIVALS = 4


class Ranked(NamedTuple):
    """A fitted formula and its length, up to a constant."""

    bits: float
    skeleton: Skeleton
    amplitudes: tuple[float, ...]


class FormulaSearch(NamedTuple):
    """One search. `summary(most)` gives about so many points that stand for the `total`."""

    summary: Callable[[int], WeightedPoints]
    total: int
    extent: Extent
    budget: SearchBudget
    n_jobs: int | None = 1

    def finalists(self, most_size: int) -> list[Ranked]:
        """The best formula of each size and the near rivals of the best, the shortest first."""
        fine = self.summary(FINE)
        found = self._settled(self._screened(_restarted(self.budget), fine), {})
        for _ in range(self.budget.rounds if found else 0):
            leaders = _leaders(found.values(), self.budget.grown)[: self.budget.grown]
            skeletons = [
                each
                for leader in leaders
                for each in grown_forms(leader.skeleton, self.budget.term_bits)
            ]
            if not skeletons:
                break
            left = fine._replace(y=fine.y - _values(leaders[0], fine.x))
            table = FormulaTable.of(skeletons)
            table = table.take(np.repeat(np.arange(len(skeletons)), 1 + self.budget.restarts // 64))
            found = self._settled(self._screened(table, left, self.budget.kept // 4), found)
            if min(each.bits for each in found.values()) > leaders[0].bits - 1:
                break
        ranked = _leaders(
            (each for each in found.values() if each.skeleton.size <= most_size), _MOST_RIVALS
        )
        sizes = [each.skeleton.size for each in ranked]
        return [
            each
            for at, each in enumerate(ranked)
            if each.bits < ranked[0].bits + _NEAR_BITS
            or (sizes.index(sizes[at]) == at and sizes[at] <= sizes[0] + 1)
        ]

    def _screened(
        self, table: FormulaTable, guide: WeightedPoints, kept: int = 0
    ) -> list[Skeleton]:
        """The formulas that do best on a coarse summary, from starts that suit the `guide`."""
        kept, cycles = kept or self.budget.kept, busiest_cycles(guide)
        starts = starting_values(self.extent, guide, cycles)
        # Cells of two points would save little, and blur a steep law.
        coarse = self.summary(FINE if self.total <= 2 * _COARSE else _COARSE)
        # A wave must not be averaged away, but few formulas are worth so many more points.
        waves = (table.roles == Role.FREQUENCY).any(axis=1)
        cells = min(int(cycles[0] * _CELLS_A_CYCLE), FINE)
        parts = [(table, coarse)]
        if cells > 1.2 * coarse.x.size and waves.any():
            short = np.flatnonzero(waves)[np.argsort(table.bits[waves], kind="stable")]
            short = short[: short.size * _COARSE // cells + 1]
            parts = [
                (table.take(np.flatnonzero(~waves)), coarse),
                (table.take(short), self.summary(cells)),
            ]
        skeletons: list[Skeleton] = []
        for some, points in parts:
            some, fits = self._fitted(some, points, 3, 1e-2, starts)
            some, fits = self._fitted(
                some.take(_best_rows(some, fits.bits, 6 * kept)), points, 12, 1e-2
            )
            distinct: dict[object, Skeleton] = {}
            for row in _best_rows(some, fits.bits, 2 * kept // len(parts)):
                skeleton = some.skeleton(row)
                distinct.setdefault(skeleton.key, skeleton)
            skeletons += distinct.values()
        return skeletons

    def _settled(
        self, skeletons: list[Skeleton], known: dict[object, Ranked]
    ) -> dict[object, Ranked]:
        """What is known, with these formulas and the leaders' variants on the fine summary."""
        found, fine = dict(known), self.summary(FINE)
        tried = set[object]()
        while skeletons:
            table, fits = self._fitted(FormulaTable.of(skeletons), fine, 25, 0.1 / self.total)
            # Such a formula is at its limit, a step or a power, and that has a code of its own.
            bits = np.where(fits.vague, np.inf, fits.bits)
            for row in _best_rows(table, bits, 2 * _SIMPLIFIED):
                skeleton = table.skeleton(row)
                if skeleton.key not in found or bits[row] < found[skeleton.key].bits:
                    own = fits.amplitudes[row, : len(terms_of(skeleton.expression))][::-1]
                    found[skeleton.key] = Ranked(bits[row], skeleton, tuple(own.tolist()))
            leaders = [
                each.skeleton
                for each in _leaders(found.values(), _SIMPLIFIED)
                if known.get(each.skeleton.key) is not each
            ]
            simpler = {
                each.key: each
                for skeleton in leaders[::-1]
                if skeleton.key not in tried
                for each in variants(skeleton)
            }
            tried |= {each.key for each in leaders}
            skeletons = [each for key, each in simpler.items() if key not in tried]
        return found

    def _fitted(
        self,
        table: FormulaTable,
        points: WeightedPoints,
        steps: int,
        tolerance: float,
        starts: Floats | None = None,
    ) -> tuple[FormulaTable, FittedTable]:
        """The table with better constants, and its fits."""
        parts = [
            table.take(np.arange(at, min(at + _TASK_ROWS, len(table.bits))))
            for at in range(0, len(table.bits) or 1, _TASK_ROWS)
        ]
        fit = functools.partial(
            fit_table, points, self.total, self.extent, steps, tolerance, starts
        )
        advance(0)
        if len(parts) == 1:
            found = [fit(parts[0])]
        else:
            with Tracker(False, len(parts), "") as tracker:
                found = list(parallel_map(fit, parts, n_jobs=self.n_jobs, tracker=tracker))
        joined = FittedTable(*map(np.concatenate, zip(*found, strict=True)))
        return table._replace(constants=joined.constants), joined


@functools.cache
def _restarted(budget: SearchBudget) -> FormulaTable:
    """The catalogue, with the short formulas several times over."""
    table = catalogue(budget.most_bits)
    drawn = np.isnan(table.constants).sum(axis=1)
    restarts = (
        budget.restarts * 2 ** ((_SHORTEST_BITS - table.bits) / 2) * np.minimum(drawn, 3) ** 2 / 4
    )
    return table.take(np.repeat(np.arange(drawn.size), np.ceil(restarts).clip(1).astype(np.intp)))


def _best_rows(table: FormulaTable, bits: Floats, most: int) -> NDArray[np.intp]:
    """The shortest rows, and then a few of each size."""
    order = np.argsort(bits, kind="stable")[: np.count_nonzero(bits < math.inf)]
    rest, sizes = order[most:], np.count_nonzero(table.roles, axis=1)
    few = (rest[sizes[rest] == size][: 1 + most // 24] for size in range(1, 6))
    return np.concatenate([order[:most], *few])


def _leaders(found: Iterable[Ranked], most: int) -> list[Ranked]:
    """The shortest, and the best of each other size."""
    ranked = sorted(found, key=lambda each: each.bits)
    best = {each.skeleton.size: each for each in reversed(ranked)}
    return ranked[:most] + [each for each in ranked[most:] if best[each.skeleton.size] is each]


def _values(ranked: Ranked, x: Floats) -> Floats:
    skeleton, amplitudes = ranked.skeleton, np.array(ranked.amplitudes)
    return np.asarray(
        amplitudes
        @ term_values(skeleton.expression, np.array(skeleton.constants), x, amplitudes.size)
    )
