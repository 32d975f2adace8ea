"""The best subset of each size, where a column is a group of regressors that go in together."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import Indices, Subset
from kcomplex.families.linear.search import LEAST_MARGIN, Path
from kcomplex.runtime.progress import advance

# Bits, from the number of groups, that of their regressors, and the sum of squares that they leave.
GroupCost = Callable[[int, int, float], float]

MAX_REGRESSORS = 1200
_MOST_ENUMERATED, _MOST_ELIMINATED, _MOST_VISITS = 8, 64, 2000
_RIDGE = 1e-11  # Of a regressor's squared length. Groups may overlap, as towns and their states do.


class GroupSearch:
    """A floating search: each size's best subset offers its best addition and its best removal."""

    def __init__(
        self, gram: Floats, groups: Sequence[Indices], most: int, spare: int, cost: GroupCost
    ) -> None:
        """`gram` has the products of the regressors and then y. At most `spare` may be taken."""
        self._gram = gram + np.diag(np.append(gram.diagonal()[:-1] * _RIDGE + 1e-100, 0))
        self._groups, self._most, self._spare, self._cost = groups, most, spare, cost
        self._sizes = np.array([each.size for each in groups], np.intp)
        self._best: dict[int, tuple[float, Subset]] = {}
        self._visited: set[tuple[int, ...]] = set()

    def run(self) -> Path:
        """Exact for a few groups. Otherwise from none and from all, and then by exchanges."""
        everything, exact = tuple(range(len(self._groups))), len(self._groups) <= _MOST_ENUMERATED
        if exact:
            for size in range(len(everything)):
                for members in itertools.combinations(everything, size):
                    self._visit(members, drops=False)
        self._visit(())
        if not exact and len(everything) <= _MOST_ELIMINATED:
            while everything := self._visit(everything):
                pass
        while not exact and len(self._visited) < _MOST_VISITS and (new := self._unvisited()):
            self._visit(new[0])
        sizes = itertools.takewhile(self._best.__contains__, itertools.count())
        return Path([self._best[size][1] for size in sizes], exact)

    def _unvisited(self) -> list[tuple[int, ...]]:
        ranked = [subset.members for _, subset in sorted(self._best.values())]
        leader = ranked[0]
        top = len(leader) + max(LEAST_MARGIN, len(leader) // 2)
        ranked += [leader[:at] + leader[at + 1 :] for at in range(len(leader))]
        return [each for each in ranked if len(each) < top and each not in self._visited]

    def _keep(self, members: tuple[int, ...], squares: float) -> float:
        regressors, size = int(self._sizes[list(members)].sum()), len(members)
        cost = self._cost(size, regressors, squares)
        allowed = size <= self._most and regressors <= self._spare
        if allowed and (size not in self._best or cost < self._best[size][0] - 1e-6):
            self._best[size] = cost, Subset(members, squares)
        return cost

    def _visit(self, members: tuple[int, ...], drops: bool = True) -> tuple[int, ...]:
        """Offer a subset and its neighbours; return the best of those that lack one group."""
        self._visited.add(members)
        advance(0)
        gram, sizes = self._gram, self._sizes
        inside = np.concatenate([np.zeros(0, np.intp), *(self._groups[at] for at in members)])
        if inside.size > self._spare:
            return ()
        root = np.linalg.cholesky(gram[np.ix_(inside, inside)])
        loads = solve_triangular(root, gram[inside], lower=True, check_finite=False)
        pulls = gram[-1] - loads[:, -1] @ loads
        self._keep(members, squares := float(pulls[-1]))
        outside = np.delete(np.arange(sizes.size), members)
        for size in np.unique(sizes[outside]):
            alike = outside[sizes[outside] == size]
            places = np.array([self._groups[at] for at in alike])
            own = loads.T[places]
            blocks = gram[places[:, :, None], places[:, None]] - own @ own.transpose(0, 2, 1)
            gains = _explained(blocks, pulls[places])
            added = int(alike[gains.argmax()])
            self._keep(tuple(sorted((*members, added))), squares - float(gains.max()))
        if not (members and drops):
            return ()
        inverse = solve_triangular(root, np.eye(inside.size), lower=True, check_finite=False)
        weights, ends, fewer = loads[:, -1] @ inverse, np.cumsum(sizes[list(members)]), []
        for at, own in enumerate(np.split(np.arange(inside.size), ends[:-1])):
            loss = _explained((inverse[:, own].T @ inverse[:, own])[None], weights[None, own])[0]
            rest = members[:at] + members[at + 1 :]
            fewer.append((self._keep(rest, squares + float(loss)), rest))
        return min(fewer)[1]


def within_reach(
    gains: NDArray[Any], sizes: Sequence[int], first: Sequence[int], most: int
) -> list[int]:
    """The groups to search among, rising: `first`, and those that gain most for their size."""
    gains = gains / np.maximum(sizes, 1)
    gains[list(first)] = np.inf
    ranked = [
        at for at in np.argsort(-gains, kind="stable").tolist() if gains[at] >= 0 and sizes[at]
    ]
    fits = np.cumsum([sizes[at] for at in ranked]) <= most
    return sorted(at for at, kept in zip(ranked, fits, strict=True) if kept)


def _explained(blocks: Floats, pulls: Floats) -> Floats:
    return np.asarray((np.linalg.solve(blocks, pulls[:, :, None])[:, :, 0] * pulls).sum(axis=1))
