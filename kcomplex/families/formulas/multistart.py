"""Least squares for a function of which nothing is known, not even where to start.

The parameters in which it is linear are found by trial, and solved for. The others are drawn from
the sizes that x and y suggest, and refined by Levenberg-Marquardt, many starts at once. Each round
then redraws a few parameters of the best fits so far. The numbers were tuned on NIST's sets.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.runtime.progress import advance

_GROUPS, _DRAWS = 48, 24  # Each round refines the best draw of each group.
_PARENTS = 8
_ROUGH_STEPS, _FINE_STEPS = 15, 200
_STEP = 1e-7
_SAME = 1e-4  # Sums of squares this near stand for one minimum.
_LARGEST = 1e140


class SeparableProblem(NamedTuple):
    """`batch(x, rows)` gives the function's values for each row of parameters."""

    batch: Callable[[Floats, Floats], Floats]
    points: WeightedPoints
    linear: list[int]

    def solved(self, rows: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The rows with their linear parameters solved, the squares, residuals and linear basis."""
        (x, y, weights, _), rows = self.points, rows.copy()
        roots, size = np.sqrt(weights), len(self.linear)
        rows[:, self.linear] = 0.0
        tried = np.repeat(rows[None], size + 1, axis=0)
        tried[np.arange(1, size + 1), :, self.linear] = 1.0
        values = self.batch(x, tried.reshape(-1, rows.shape[1])).reshape(size + 1, len(rows), -1)
        left, basis = (y - values[0]) * roots, (values[1:] - values[0]) * roots
        upper = np.zeros((size, size + 1, len(rows)))
        for at, column in enumerate(basis):  # Modified Gram-Schmidt, on every row at once.
            whole = np.sqrt(np.einsum("ij,ij->i", column, column))
            for earlier in range(at):
                upper[earlier, at] = np.einsum("ij,ij->i", column, basis[earlier])
                column -= upper[earlier, at, :, None] * basis[earlier]
            own = np.sqrt(np.einsum("ij,ij->i", column, column))
            upper[at, at] = np.where(own > 1e-9 * whole, own, np.inf)
            column /= upper[at, at, :, None]
            upper[at, size] = np.einsum("ij,ij->i", left, column)
            left -= upper[at, size, :, None] * column
        for at in reversed(range(size)):
            later = (upper[at, at + 1 : size] * rows[:, self.linear[at + 1 :]].T).sum(axis=0)
            rows[:, self.linear[at]] = (upper[at, size] - later) / upper[at, at]
        squares = np.einsum("ij,ij->i", left, left)
        return rows, np.where(squares < np.inf, squares, np.inf), left, basis

    def refined(self, rows: Floats, steps: int, tolerance: float) -> tuple[Floats, Floats]:
        """The rows after so many steps, or once a step gains little, and their squares."""
        (x, _, weights, floor), (rows, squares, left, basis) = self.points, self.solved(rows)
        others = [at for at in range(rows.shape[1]) if at not in self.linear]
        dampings, live = np.full(len(rows), 1e-2), np.flatnonzero(squares < np.inf)
        for _ in range(steps if others else 0):
            if not live.size:
                break
            advance(0)
            sizes = np.where(rows[live][:, others], np.abs(rows[live][:, others]), 1.0)
            moved = np.repeat(rows[None, live], len(others) + 1, axis=0)
            moved[np.arange(1, len(others) + 1), :, others] += _STEP * sizes.T
            values = self.batch(x, moved.reshape(-1, rows.shape[1])).reshape(*moved.shape[:2], -1)
            slopes = np.nan_to_num((values[1:] - values[0]) * np.sqrt(weights), posinf=0, neginf=0)
            slopes = np.clip(slopes.transpose(1, 0, 2) / _STEP, -_LARGEST, _LARGEST)
            along = basis[:, live].transpose(1, 0, 2)
            slopes -= slopes @ along.transpose(0, 2, 1) @ along
            products = slopes @ slopes.transpose(0, 2, 1)
            own = np.einsum("ijj->ij", products)
            own += dampings[live, None] * (own + 1e-4 * squares[live, None]) + 1e-300
            trial = rows[live]
            trial[:, others] += (
                np.linalg.solve(products, slopes @ left[live, :, None])[..., 0] * sizes
            )
            trial, tried, residuals, columns = self.solved(trial)
            gains = squares[live] - tried
            better = live[gains > 0]
            rows[better], squares[better] = trial[gains > 0], tried[gains > 0]
            left[better], basis[:, better] = residuals[gains > 0], columns[:, gains > 0]
            done = (np.abs(gains) < tolerance * (tried + floor)) & (dampings[live] < 1e-3)
            dampings[live] = np.maximum(dampings[live] * np.where(gains > 0, 1 / 6, 4), 1e-13)
            live = live[~(done & (tried < np.inf)) & (dampings[live] < 1e6)]
        return rows, squares

    def searched(self, known: Floats, patience: int, rng: np.random.Generator) -> Floats:
        """The best distinct fits, once so many rounds in a row have found no better one."""
        rows, squares = (
            self.refined(known, _ROUGH_STEPS, 1e-6) if len(known) else (known, known[:, 0])
        )
        count, idle = known.shape[1], 0
        chance = 1.5 / max(count - len(self.linear), 1)
        for _ in range(4 * patience):
            least = squares.min(initial=np.inf)
            drawn = draws(self.points, (_GROUPS, _DRAWS, count), rng)
            if least < np.inf:
                parents = rows[rng.integers(len(rows), size=_GROUPS), None]
                parents[::2] = rows[0]
                kept = rng.random((_GROUPS, 1, count)) > chance
                kept[::3] = False
                kept[
                    np.arange(_GROUPS),
                    0,
                    rng.choice(np.setdiff1d(np.arange(count), self.linear[: count - 1]), _GROUPS),
                ] = False
                drawn = np.where(kept, parents, drawn)
            best = self.solved(drawn.reshape(-1, count))[1].reshape(_GROUPS, _DRAWS).argmin(axis=1)
            starts = np.vstack([rows, drawn[np.arange(_GROUPS), best]])
            rows, squares = self._distinct(*self.refined(starts, _ROUGH_STEPS, 1e-5))
            idle = (
                idle + 1
                if squares.min(initial=np.inf) + self.points.squares
                >= (1 - 1e-3) * (least + self.points.squares)
                else 0
            )
            if idle == patience:
                break
        return self._distinct(*self.refined(rows, _FINE_STEPS, 1e-9))[0] if len(rows) else rows

    def _distinct(self, rows: Floats, squares: Floats) -> tuple[Floats, Floats]:
        order = np.argsort(squares, kind="stable")[: np.count_nonzero(squares < np.inf)]
        order = order[np.diff(squares[order], prepend=-np.inf) > _SAME * squares[order]][:_PARENTS]
        return rows[order], squares[order]


def draws(points: WeightedPoints, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Numbers that a parameter might be: an x, or a size in the units of x, y, both or neither."""
    x, y = points.x, float(np.abs(points.y).mean()) or 1.0
    far, span = float(np.abs(x).max()) or 1.0, float(np.ptp(x)) or 1.0
    sizes = np.array(
        [
            1,
            1,
            1,
            span / 8,
            span / 8,
            far,
            3 / span,
            3 / span,
            1 / far,
            30 / span,
            y,
            1 / y,
            y / far,
            1 / y / far,
        ]
    )
    sizes = np.append(sizes, np.power(far, [-2, -2, -3, 2]))
    drawn = rng.choice(sizes, shape) * np.exp(1.3 * rng.standard_normal(shape))
    drawn *= np.where(rng.random(shape) < 0.25, -1, 1)
    drawn = np.where(
        rng.random(shape) < 0.2,
        rng.choice(x, shape) + span / 50 * rng.standard_normal(shape),
        drawn,
    )
    return np.asarray(drawn)


def linear_parameters(
    batch: Callable[[Floats, Floats], Floats], points: WeightedPoints, count: int
) -> list[int]:
    """Parameters in all of which together the function is affine, wherever it was tried."""
    rng, x = np.random.default_rng(0), points.x[:: 1 + points.x.size // 16]
    rows, others = draws(points, (2, 96, count), rng)
    rows[:32], others[:32] = rng.uniform(0.3, 2, (2, 32, count))
    first, linear = batch(x, rows), list[int]()
    for at in range(count):
        moved = rows.copy()
        moved[:, [*linear, at]] = others[:, [*linear, at]]
        last, middle = batch(x, moved), batch(x, (rows + moved) / 2)
        sizes = np.abs(first) + np.abs(last)
        known = np.isfinite(sizes) & (sizes > 1e-200)
        straight = np.abs(first + last - 2 * middle) <= 1e-7 * sizes
        linear += [at] * bool(known.any() and straight[known].all())
    return linear
