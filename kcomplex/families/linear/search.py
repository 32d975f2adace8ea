"""The best subset of each size: exact for few columns, and by local search for more."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.linear import branch_and_bound
from kcomplex.families.linear.design import Design, Indices, Subset
from kcomplex.families.linear.model import MAX_FEATURES
from kcomplex.families.linear.projection import COLLINEAR, NEARLY_EXACT, Projection
from kcomplex.numerics.least_squares import TIE, first_best
from kcomplex.runtime.progress import advance

Cost = Callable[[int, float], float]  # The bits of a subset, from its size and sum of squares.

LEAST_MARGIN = 10  # Sizes that are searched beyond the best.
_MOST_WORK = 1 << 35  # Multiplications, with each visit's overhead counted as
_VISIT_WORK = 1 << 22  # this many.
_KEPT_SHARE = 0.75  # Of the columns, in each round of an elimination.
_MOST_SOLVED = 1024  # Unknowns in such a round.
_LEAST_RIDGE = 1e-9


class Path(NamedTuple):
    """A subset for each size from 0 up, and whether they are proven to fit best."""

    subsets: list[Subset]
    exact: bool


def best_subsets(design: Design, most: int | None, cost: Cost) -> Path:
    """Search sizes up to `most`. Among many columns, stop some way past the least `cost`."""
    # Two values are needed for the intercept and the noise.
    most = max(0, min(design.width, design.count - 2, MAX_FEATURES if most is None else most))
    if not most or design.empty.squares <= design.floor:
        return Path([design.empty], True)
    search = LocalSearch(design, most, cost)
    if design.width <= branch_and_bound.MAX_WIDTH:
        subsets, proven = branch_and_bound.exact_subsets(design, most)
        if proven:
            return Path(subsets, True)
        for subset in subsets:
            search.keep(subset)
    return Path(search.run(), False)


class LocalSearch:
    """Keeps the best subset of each size, and tries the neighbours of each until none is better."""

    def __init__(self, design: Design, most: int, cost: Cost) -> None:
        self._design, self._most, self._cost = design, most, cost
        self._best: dict[int, Subset] = {}
        self._costs: dict[int, float] = {}
        self._visited: set[tuple[int, ...]] = set()
        self._work = 0
        self.keep(design.empty)

    def run(self) -> list[Subset]:
        """Start from forward selection, then from backward elimination, then from added pairs."""
        self._forward(())
        self._descend()
        for pool in _eliminations(self._design, self._best[self._leader]):
            if pool.size <= self._most:
                self._try(tuple(pool.tolist()))
        paired: set[tuple[int, ...]] = set()
        while (members := self._best[self._leader].members) not in paired:
            if any(size not in self._best for size in range(self._top + 1)):
                self._forward(members)
            self._descend()
            paired.add(members := self._best[self._leader].members)
            if self._work < _MOST_WORK:
                self._visit(members, with_pairs=True)
                self._descend()
        sizes = range(max(self._leader, self._top) + 1)
        return [self._best[size] for size in sizes if size in self._best]

    def keep(self, subset: Subset) -> None:
        """Record a subset if it is the best of its size so far."""
        if self._beats(subset):
            size = len(subset.members)
            self._best[size], self._costs[size] = subset, self._cost(size, subset.squares)

    @property
    def _leader(self) -> int:
        return min(self._costs, key=self._costs.__getitem__)

    @property
    def _top(self) -> int:
        leader = self._leader
        return min(self._most, leader + max(LEAST_MARGIN, leader // 2))

    def _beats(self, subset: Subset) -> bool:
        size = len(subset.members)
        known = self._best.get(size)
        return size <= self._most and (known is None or subset.squares < known.squares * (1 - TIE))

    def _try(self, members: tuple[int, ...]) -> None:
        with contextlib.suppress(np.linalg.LinAlgError):
            self.keep(Projection(self._design, members).subset)

    def _descend(self) -> None:
        """Visit the subsets that are new, the most promising first, while the work lasts."""
        while self._work < _MOST_WORK:
            top = self._top
            new = [k for k, each in self._best.items() if k <= top and each[0] not in self._visited]
            if not new:
                return
            self._visit(self._best[min(new, key=self._costs.__getitem__)].members)

    def _visit(self, members: tuple[int, ...], with_pairs: bool = False) -> None:
        self._visited.add(members)
        work = _VISIT_WORK + 2 * len(members) * (len(members) + 100) * self._design.width
        self._work += work
        advance(work / _MOST_WORK)
        with contextlib.suppress(np.linalg.LinAlgError):
            for neighbour in Projection(self._design, members).neighbours(with_pairs):
                if self._beats(neighbour):
                    self._try(neighbour.members)  # The prediction may owe its lead to rounding.

    def _forward(self, first: tuple[int, ...]) -> None:
        """Forward selection, among `first` until those are all taken, and then among all."""
        design, order = self._design, list[int]()
        pulls, outside, squares = (
            design.products.copy(),
            np.ones(design.width),
            design.empty.squares,
        )
        barred = np.full(design.width, bool(first))
        barred[list(first)] = False
        directions = np.empty((self._most, design.width))
        while len(order) < self._top:
            size = len(order)
            barred &= size < len(first)
            usable = (outside > 100 * COLLINEAR) & ~barred
            if not usable.any():
                return
            added = first_best(np.where(usable, pulls * pulls / np.maximum(outside, COLLINEAR), -1))
            length = math.sqrt(outside[added])
            row = design.gram_rows(np.array([added]))[0]
            directions[size] = (row - directions[:size, added] @ directions[:size]) / length
            share = pulls[added] / length
            pulls -= share * directions[size]
            outside -= directions[size] ** 2
            outside[added], squares = 0, squares - share * share
            order.append(added)
            if squares > NEARLY_EXACT * design.empty.squares:
                self.keep(Subset(tuple(sorted(order)), max(squares, design.floor)))
            else:
                self._try(tuple(sorted(order)))


def _eliminations(design: Design, leader: Subset) -> Iterator[Indices]:
    """Ever fewer columns, each time those that a ridge regression on the last lot leans on most.

    This sees columns that matter only together, which forward selection cannot. With more columns
    than rows, each column's ridge is learnt as in Tipping's sparse Bayesian regression.
    """
    pool, count = np.arange(design.width), design.count
    if min(count, design.width) > _MOST_SOLVED:
        chosen = np.array(leader.members, np.intp)
        weights = np.linalg.lstsq(design.gram(chosen), design.products[chosen])[0]
        pulls = np.abs(design.products - weights @ design.gram_rows(chosen))
        pulls[chosen] = np.inf
        pool = np.sort(np.argsort(-pulls, kind="stable")[:_MOST_SOLVED])
    y = design.y / math.sqrt(design.empty.squares)
    noise = max(min(leader.squares / design.empty.squares, 0.05), _LEAST_RIDGE) / count
    variances = np.full(pool.size, 1 / pool.size)
    while pool.size > 1:
        yield pool
        if pool.size > count // 2:
            for _ in range(3):
                weights, shares = _ridge(design, pool, y, variances / noise)
                variances = weights * weights / shares + _LEAST_RIDGE / pool.size
            strengths = variances
        else:
            inverse = np.linalg.inv(design.gram(pool) + _LEAST_RIDGE * np.eye(pool.size))
            strengths = (inverse @ design.products[pool]) ** 2 / inverse.diagonal()
        kept = np.sort(np.argsort(-strengths, kind="stable")[: int(pool.size * _KEPT_SHARE)])
        pool, variances = pool[kept], variances[kept]
        advance(0)


def _ridge(design: Design, pool: Indices, y: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """The weights under priors of `gains` times the noise, and how determined each is."""
    if pool.size <= design.count:
        gram = design.gram(pool)
        inverse = np.linalg.inv(gram + np.diag(1 / gains + _LEAST_RIDGE))
        weights = inverse @ design.products[pool] / math.sqrt(design.empty.squares)
        shares = np.einsum("ij,ij->i", inverse, gram)
    else:
        columns = design.columns[:, pool]
        weighted = columns * gains
        ridge = 1 + _LEAST_RIDGE * gains.max()
        solved = np.linalg.inv(weighted @ columns.T + ridge * np.eye(design.count)) @ weighted
        weights, shares = y @ solved, np.einsum("ij,ij->j", columns, solved)
    return weights, np.maximum(shares, _LEAST_RIDGE**2)
