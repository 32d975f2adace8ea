"""The search for the columns that explain amounts, in turn with the search for their noise."""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.data.recorded import Recorded
from kcomplex.families.linear.design import Design, Totals
from kcomplex.families.linear.expansion import Expansion, Shaping, Shapings
from kcomplex.families.linear.lengths import fitted_bits, guiding_bits, mixture_bits
from kcomplex.families.linear.logistic import Columns, LogisticSearch
from kcomplex.families.linear.model import MAX_FEATURES
from kcomplex.families.linear.regression import Regression
from kcomplex.families.linear.search import best_subsets
from kcomplex.families.linear.shaping import best_shapings, window_around
from kcomplex.families.linear.wholes import MAX_REGRESSORS, GroupSearch, within_reach
from kcomplex.model.composed import NoiseModel, Working
from kcomplex.model.laws import LINK_STEPS
from kcomplex.model.named_outliers import MOST_SHARE
from kcomplex.model.noise_fit import Parts, fit_noise_model, white_noise
from kcomplex.model.noise_search import Composed, Located, choose_noise, plain_working
from kcomplex.model.priors import frame_bits
from kcomplex.model.regression import LEAST_HEAP, is_logged, median_start, with_chances
from kcomplex.model.scales import Rows

WHOLE_PATH = "every size"  # In place of a criterion, to be given all sizes up to the most.
_MOST_ROUNDS = 4


class Subsets(NamedTuple):
    """The best subset of each size for one weighted least-squares problem."""

    working: Working
    shapings: Shapings
    totals: Totals
    columns: list[Columns]
    sizes: list[int]  # How many regressors each has.
    squares: list[float]
    mixture: Floats
    exact: bool

    @property
    def leader(self) -> Columns:
        """The shortest by the mixture."""
        return self.columns[int(self.mixture.argmin())]

    def taken(self, places: list[int]) -> "Subsets":
        """Some of them."""
        return self._replace(
            columns=[self.columns[at] for at in places],
            sizes=[self.sizes[at] for at in places],
            squares=[self.squares[at] for at in places],
            mixture=self.mixture[places],
        )


def subsets_for(
    expansion: Expansion,
    shapings: Shapings,
    working: Working,
    most: int | None,
    criterion: str,
) -> Subsets:
    """Search on the rows that have weight."""
    rows = slice(None) if working.used == expansion.count else np.flatnonzero(working.weights)
    values = expansion.design(range(expansion.width), shapings)[rows]
    totals = Totals(working.response[rows], working.weights[rows], expansion.width)

    def cost(size: int, regressors: int, squares: float) -> float:
        squares = max(squares, totals.floor)
        return guiding_bits(criterion, totals, size, regressors, squares) - 1e6 * size * (
            criterion == WHOLE_PATH
        )

    if expansion.is_simple(shapings):
        design = Design(values, totals)
        totals.width, pool = design.width, design.kept.tolist()
        path = best_subsets(design, most, lambda size, squares: cost(size, size, squares))
    else:
        sizes = [expansion.size(at, shapings) for at in range(expansion.width)]
        columns, owners = totals.normalised(values)[0], np.repeat(np.arange(len(sizes)), sizes)
        gains = np.bincount(owners, np.square(totals.y @ columns), len(sizes)) * 1.0
        gains[np.bincount(owners, columns.any(axis=0), len(sizes)) == 0] = -1
        pool = within_reach(gains, sizes, (), MAX_REGRESSORS)
        owners, table = (
            owners[kept := np.isin(owners, pool)],
            np.column_stack([columns[:, kept], totals.y]),
        )
        totals.width = len(pool)
        totals.floor = max(totals.floor, 1e-9 * totals.empty.squares)  # What products can resolve.
        groups, spare = [np.flatnonzero(owners == at) for at in pool], max(totals.count - 2, 0)
        most = MAX_FEATURES if most is None else most
        path = GroupSearch(table.T @ table, groups, most, spare, cost).run()
        path = path._replace(exact=path.exact and len(pool) == np.count_nonzero(gains >= 0))
    chosen = [tuple(pool[at] for at in each.members) for each in path.subsets]
    widths = {at: expansion.size(at, shapings) for at in set().union(*chosen)}
    counts = [sum(map(widths.__getitem__, each)) for each in chosen]
    squares = [max(each.squares, totals.floor) for each in path.subsets]
    mixture = [
        mixture_bits(totals, *each) for each in zip(map(len, chosen), counts, squares, strict=True)
    ]
    return Subsets(
        working, shapings, totals, chosen, counts, squares, np.array(mixture), bool(path.exact)
    )


class AmountSearch:
    """Outliers are the last explanation: a column that tells which rows they are comes first."""

    def __init__(
        self, expansion: Expansion, y: Recorded, rows: Rows, most: int | None, criterion: str
    ) -> None:
        self._expansion, self._y, self._rows = expansion, y, rows
        self._most, self._criterion = most, criterion
        self.plain = self._subsets({}, plain_working(y.steps, rows))

    def run(self, parts: Parts) -> tuple[Subsets, Composed, Columns]:
        """The shortest noise found, the subsets under it, and any columns for a point mass."""
        found = [self._settled(self.plain, parts)]
        remote = self._expansion.remote_rows
        if parts.robust and 0 < remote.size <= MOST_SHARE * self._expansion.count:
            weights = self.plain.working.weights.copy()
            weights[remote] = 0  # An error in X may have hidden its column.
            near = self._subsets({}, self.plain.working._replace(weights=weights))
            if near.leader != self.plain.leader:
                # A scale that followed their wild predictions would pass such rows off as noise.
                even = self._settled(near, parts._replace(scales=False))
                found.append(even if even[1].noise.outliers else self._settled(near, parts))
        subsets, best = min(found, key=lambda each: each[1].bits)
        errors = self._y.steps - best.noise.centres(best.located.location)
        if best.noise.plain is None or best.noise.plain.law:
            for column, window in window_around(self._expansion, errors):
                shapings = {**subsets.shapings, column: Shaping(0, window)}
                start = self._subsets(shapings, self.plain.working)
                found.append(self._settled(start, parts))
        subsets, best = min(found, key=lambda each: each[1].bits)
        return subsets, *self._with_chances(best, subsets.leader, parts)

    def _with_chances(
        self, best: Composed, leader: Columns, parts: Parts
    ) -> tuple[Composed, Columns]:
        """Whether there is a claim may depend on other columns than how large it is."""
        (noise, located, bits, _), steps = best, self._y.steps
        if not noise.atom or (heaped := steps == noise.atom.value).mean() < LEAST_HEAP:
            return best, ()
        search = LogisticSearch(self._expansion, 1 * heaped, 2, np.arange(steps.size))
        most = (MAX_FEATURES if self._most is None else self._most) - len(leader)
        columns = min(search.run(max(most, 0)), key=search.bits)
        fit = search.fit(columns)
        like = with_chances(
            noise, LINK_STEPS * fit.scores(self._expansion.design(columns, {}))[:, 0]
        )
        found = fit_noise_model(like, steps, located.location, located.variance, parts)
        total = found.bits + located.bits + search.bits(columns) - fit.data_bits
        return (
            (Composed(found.noise, located, total), columns)
            if columns and total < bits
            else (best, ())
        )

    def usual(self) -> tuple[Subsets, Composed, Columns]:
        """Least squares on X and y as they are."""
        first = self._located(self.plain, self.plain.working, NoiseModel(self._rows), False)
        noise, bits = white_noise(self._rows, self._y.steps, first.location, first.variance)
        return self.plain, Composed(noise, first, bits + first.bits), ()

    def _subsets(self, shapings: Shapings, working: Working) -> Subsets:
        return subsets_for(self._expansion, shapings, working, self._most, self._criterion)

    def _settled(self, subsets: Subsets, parts: Parts) -> tuple[Subsets, Composed]:
        steps, grid, starts = self._y.steps, self._y.grid, []
        if subsets.working.used < steps.size:
            starts.append(self._located(subsets, subsets.working, NoiseModel(self._rows)).location)
        for _ in range(_MOST_ROUNDS):

            def fit(working: Working, noise: NoiseModel, known: Subsets = subsets) -> Located:
                return self._located(known, working, noise)

            first = fit(self.plain.working, NoiseModel(self._rows))
            starts += median_start(steps, first.location)
            best = choose_noise(steps, grid, self._rows, fit, parts, first=first, starts=starts)
            working = best.noise.working(best.located.location, steps, parts.robust)
            shapings = best_shapings(
                self._expansion,
                subsets.leader,
                best.located.fitted[0],
                working,
                is_logged(best.noise),
                working.response - best.located.location,
            )
            before = subsets
            if shapings != before.shapings or not _same(working, before.working):
                subsets = self._subsets(shapings, working)
            if subsets.leader == before.leader:
                break
            starts = [best.noise.centres(best.located.location)] * bool(best.noise.outliers)
        else:
            best = best._replace(located=self._located(subsets, working, best.noise))
        return subsets, best

    def _located(
        self, known: Subsets, working: Working, noise: NoiseModel, shaped: bool = True
    ) -> Located:
        expansion, columns, logged = self._expansion, known.leader, is_logged(noise)
        shapings = (
            best_shapings(expansion, columns, known.shapings, working, logged) if shaped else {}
        )
        design = expansion.design(columns, shapings)
        fit, used = Regression.of(design, working.response, working.weights), working.weights > 0
        totals = Totals(working.response[used], working.weights[used], known.totals.width)
        squares, size = max(fit.squares, totals.floor), design.shape[1]
        bits = mixture_bits(totals, len(columns), size, squares) - fitted_bits(totals, squares)
        bits += frame_bits(totals.level, math.sqrt(totals.empty.squares / totals.count))
        bits += sum(
            expansion.shaping_bits(at, shapings.get(at, Shaping()), logged) for at in columns
        )
        doubts = (size + 1) / totals.count * fit.variance / np.where(used, working.weights, 1.0)
        return Located(fit.weights.sums(design), bits, doubts, (shapings, columns, working, fit))


def _same(first: Working, second: Working) -> bool:
    return np.array_equal(first.response, second.response) and np.allclose(
        first.weights, second.weights
    )
