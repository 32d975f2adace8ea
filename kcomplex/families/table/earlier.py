"""`EarlierColumns`: what a column's model may look at, as groups of rows or as regressors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.cells import LOG, ROOT
from kcomplex.data.aliases import Floats
from kcomplex.model.composed import Steps
from kcomplex.model.transforms import Transform

# An amount, its root and its logarithm are numbered by their power. Then come indicators: of a
# gap, of a change from the row before, and of each of the column's levels in turn.
GAP, CHANGE, FIRST_LEVEL = 3, 4, 5


class Regressor(NamedTuple):
    """Something about an earlier column."""

    column: int
    kind: int

    def spelled(self, name: str) -> str:
        """In terms of the column's name."""
        return {ROOT: f"sqrt({name})", LOG: f"log({name})"}.get(self.kind, name)


class Grouping(NamedTuple):
    """Rows by an earlier column's level, of so many; or with none, by whether it has changed."""

    column: int
    levels: int

    @property
    def size(self) -> int:
        """The number of groups."""
        return self.levels or 2


class EarlierColumns:
    """A table whose columns are filled in one by one. All it gives is alike on every machine."""

    def __init__(self, steps: Steps, observed: NDArray[np.bool_]) -> None:
        self.steps, self.observed = steps, observed
        self.stated: dict[int, Steps] = {}  # Levels that a model names. A sample may lack some.
        self._places: dict[int, Steps] = {}
        self._filled: dict[int, Steps] = {}

    def places(self, column: int) -> Steps:
        """Each row's place among the column's levels. A gap comes after them all."""
        if column not in self._places:
            steps, observed = self.steps[:, column], self.observed[:, column]
            levels = self.stated[column] if column in self.stated else np.unique(steps[observed])
            self._places[column] = np.where(observed, levels.searchsorted(steps), levels.size)
        return self._places[column]

    def changes(self, column: int) -> NDArray[np.bool_]:
        """Whether each row differs from the one before."""
        return np.asarray(np.diff(self.places(column), prepend=-1) != 0)

    def groups(self, groupings: Sequence[Grouping], rows: NDArray[np.intp]) -> Steps:
        """The group of each of these rows."""
        groups = np.zeros(rows.size, np.int64)
        for each in groupings:
            own = self.places(each.column) if each.levels else self.changes(each.column)
            groups = groups * each.size + np.minimum(own[rows], each.size - 1)
        return groups

    def chains(
        self, keys: Sequence[int], rows: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """An order that brings rows with equal keys together; and in it, which follow such."""
        places = [self.places(key)[rows] for key in keys]
        order = np.lexsort(places) if places else np.arange(rows.size)
        follows = np.arange(rows.size) > 0
        for own in places:
            follows[1:] &= np.diff(own[order]) == 0
        return order, follows

    def design(
        self, regressors: Sequence[Regressor], rows: NDArray[np.intp], differenced: bool
    ) -> Floats:
        """The regressors at these rows, or their differences from one of the rows to the next."""
        design = np.empty((len(regressors), rows.size))
        for own, (column, kind) in zip(design, regressors, strict=True):
            if kind < GAP:
                own[:] = Transform(kind).held(self._amounts(column)[rows])
            elif kind < FIRST_LEVEL:
                own[:] = (self.changes(column) if kind == CHANGE else ~self.observed[:, column])[
                    rows
                ]
            else:
                own[:] = self.places(column)[rows] == kind - FIRST_LEVEL
            if differenced and kind != CHANGE:
                own[:] = np.diff(own, prepend=own[:1])
        return np.ascontiguousarray(design.T)

    def _amounts(self, column: int) -> Steps:
        """With the median in the gaps."""
        if column not in self._filled:
            steps, observed = self.steps[:, column], self.observed[:, column]
            known = np.sort(steps[observed]) if 0 < observed.sum() < steps.size else steps[:1] * 0
            self._filled[column] = np.where(observed, steps, known[known.size // 2])
        return self._filled[column]
