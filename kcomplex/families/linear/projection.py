"""Least squares on one subset, with the effect of every single change to it."""

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.linear.design import Design, Subset
from kcomplex.numerics.least_squares import first_best

COLLINEAR = 1e-12  # Of a column's squared length: products cannot resolve less.
NEARLY_EXACT = 1e-6  # Of y's sum of squares: below it, products cancel and residuals are used.
_MOST_PAIRED = 1024


class Projection:
    """The fit of y to some columns. Making it raises LinAlgError if they are collinear."""

    def __init__(self, design: Design, members: tuple[int, ...]) -> None:
        self._design, self._members = design, np.array(members, np.intp)
        chosen = self._members
        self._root = np.linalg.inv(np.linalg.cholesky(design.gram(chosen)))
        self._inflations = np.square(self._root).sum(axis=0)
        if self._inflations.max(initial=0) * COLLINEAR > 1:
            raise np.linalg.LinAlgError("collinear columns")
        self._weights = self._solve(design.products[chosen])
        squares = design.empty.squares - self._weights @ design.products[chosen]
        self._residuals: Floats | None = None
        if squares < NEARLY_EXACT * design.empty.squares:
            columns = design.columns[:, chosen]
            for _ in range(2):
                self._weights += self._solve((design.y - columns @ self._weights) @ columns)
            self._residuals = design.y - columns @ self._weights
            squares = self._residuals @ self._residuals
        self.subset = Subset(members, max(float(squares), design.floor))

    def neighbours(self, with_pairs: bool = False) -> list[Subset]:
        """The best subsets after one addition, removal or exchange, and perhaps two additions."""
        design, chosen, (members, squares) = self._design, self._members, self.subset
        rows = design.gram_rows(chosen)
        inside = self._root @ rows
        loadings = self._root.T @ inside  # Of each column on the members.
        pulls = design.products - self._weights @ rows
        if self._residuals is not None:
            pulls = self._residuals @ design.columns
        outside = 1 - np.einsum("ij,ij->j", inside, inside)  # The squared length that is new.
        least = COLLINEAR * (1 + np.einsum("ij,ij->j", loadings, loadings))
        least[chosen] = np.inf

        def changed(dropped: int | None, added: list[int], change: float) -> Subset:
            kept = [each for at, each in enumerate(members) if at != dropped]
            return Subset(tuple(sorted(kept + added)), max(squares + change, design.floor))

        found = []
        gains = _gains(pulls, outside, least)
        if gains[added := first_best(gains)] >= 0:
            found.append(changed(None, [added], -gains[added]))
        if members:
            shares = self._weights / self._inflations
            losses = self._weights * shares
            dropped = len(members) - 1 - first_best(-losses[::-1])
            found.append(changed(dropped, [], losses[dropped]))
            freed = outside + loadings * loadings / self._inflations[:, None]
            swaps = _gains(pulls + loadings * shares[:, None], freed, least) - losses[:, None]
            dropped, added = divmod(first_best(swaps.ravel()), design.width)
            if swaps[dropped, added] > 0:
                found.append(changed(dropped, [added], -swaps[dropped, added]))
        if with_pairs:
            # Two columns can matter only by their difference, and neither then shows alone.
            pool = np.sort(np.argsort(-gains, kind="stable")[:_MOST_PAIRED])
            pool = pool[gains[pool] >= 0]
            if pool.size > 1:
                shared = design.gram(pool) - inside[:, pool].T @ inside[:, pool]
                slopes = shared / outside[pool, None]
                pairs = _gains(
                    pulls[pool] - slopes * pulls[pool, None],
                    outside[pool] - slopes * shared,
                    least[pool] + slopes * slopes * least[pool, None],
                )
                pairs = np.where(pairs >= 0, pairs + gains[pool, None], -1.0)
                first, second = divmod(first_best(pairs.ravel()), pool.size)
                if pairs[first, second] > 0:
                    found.append(
                        changed(None, pool[[first, second]].tolist(), -pairs[first, second])
                    )
        return found

    def _solve(self, products: Floats) -> Floats:
        return self._root.T @ (self._root @ products)


def _gains(pulls: Floats, outside: Floats, least: Floats) -> Floats:
    """What adding each column takes off the sum of squares; -1 for one that is not new."""
    return np.where(outside > least, pulls * pulls / np.maximum(outside, least), -1.0)
