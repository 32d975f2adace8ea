"""A Markov chain over a spline's knots: their number, places and kinds.

Coefficients and noise are integrated out, so a step costs one banded Cholesky factor. The chain
cools towards the posterior, and keeps the best knots that it meets of each number.
"""

import math
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats, Integers
from kcomplex.families.curves.bsplines import (
    WIDTH,
    SplinePieces,
    fill_band,
    fill_powers,
    new_pieces,
)
from kcomplex.families.curves.ridge import LEAST_GAIN
from kcomplex.families.curves.sample import Cells, Sample
from kcomplex.runtime.jit import inlined, lean_kernel
from kcomplex.runtime.progress import advance

MOST_KNOTS = 100
# By degree, the weight of each multiplicity of a knot. One more than the degree is a jump.
REPEAT_WEIGHTS = {0: (0, 1), 1: (0, 3, 1), 3: (0, 6, 0, 1, 1)}
_LEAST_POINTS = 2  # In each piece. A point that stands alone is an outlier, not a feature.
_MOST_SIZE = 160
_JITTER = 1e-12
# A step is a birth, a death, a shift, a leap, a change of kind, or a change of the prior's gain.
_BIRTH, _DEATH, _SHIFT, _LEAP, _KIND = 0.2, 0.4, 0.78, 0.88, 0.94
_FAINT = 0.02  # A knot's likelihood is followed until it falls to this share.


class Knots(NamedTuple):
    """A state of the chain."""

    cells: Integers  # The cell that each knot begins, in rising order.
    repeats: Integers
    gain: float
    nats: float  # -log of likelihood times prior, up to a constant.


class _Target(NamedTuple):
    """The posterior that the chain explores."""

    degree: int
    places: Floats
    weights: Floats
    means: Floats
    knot_places: Floats  # For each cell: where a smooth knot lies, and where a jump does.
    passed: Integers  # The number of points before each cell, and of all.
    kinds: Floats  # The probability of each multiplicity.
    squares: float
    points: int


class KnotSampler:
    """The chain for one degree. Row k of its tables holds the best state with k knots."""

    def __init__(self, sample: Sample, cells: Cells, degree: int) -> None:
        self.degree, self._gaps = degree, cells.starts.size - 1
        self._pieces = new_pieces(MOST_KNOTS + 1)
        starts = np.maximum(cells.starts, 1)
        spots = [
            knot_places(sample.axis.distinct, starts, np.array(jump)) for jump in (False, True)
        ]
        kinds = np.array(REPEAT_WEIGHTS[degree]) / sum(REPEAT_WEIGHTS[degree])
        squares = float(cells.weights @ np.square(cells.means)) + cells.squares + sample.floor
        passed = np.append(sample.axis.firsts[cells.starts], sample.y.size)
        if sample.weights is not None:
            passed = np.append(0, np.cumsum(sample.weights > 0))[passed]
        self._target = _Target(
            degree, *cells[1:4], np.array(spots), passed, kinds, squares, sample.count
        )
        self._most = min(MOST_KNOTS, cells.starts.size - 2, sample.most_columns // 2)
        # Two more rows hold the current state and a proposal; knots are (cell, multiplicity).
        self._knots = np.zeros((MOST_KNOTS + 3, MOST_KNOTS + 1, 2), np.int64)
        self._figures = np.full((MOST_KNOTS + 3, 2), (np.inf, 4.0))  # Nats and gain.
        self._count, self._rng = 0, np.random.default_rng(degree)

    def run(self, steps: int, temperature: float = 1.0) -> Knots:
        """Take some steps; return the state that they end in."""
        draws = self._rng.random((steps, 5))
        state = self._knots, self._figures, self._count
        self._count = _walk(self._target, self._pieces, *state, self._most, draws, temperature)
        advance(0)
        return self._state(-2, self._count)

    def best(self) -> dict[int, Knots]:
        """The best state met with each number of knots, from 1."""
        met = np.flatnonzero(np.isfinite(self._figures[:-2, 0])).tolist()
        return {count: self._state(count, count) for count in met if count}

    def freedom_nats(self, state: Knots, stride: int = 1) -> float:
        """The log of the number of knot sets near a state that fit about as well as it does.

        It is the product of each knot's own room to move, judged from every `stride`-th knot.
        """
        knots = np.stack([state.cells, state.repeats], axis=1)
        mean = _freedom(self._target, self._pieces, knots, state.gain, state.nats, stride)
        return min(mean * len(knots), math.log(math.comb(self._gaps, len(knots))))

    def _state(self, row: int, count: int) -> Knots:
        cells, repeats = self._knots[row, :count].T.copy()
        return Knots(cells, repeats, *self._figures[row, ::-1].tolist())


def knot_places(
    distinct: Floats, indices: Integers, jumps: np.ndarray, lean: float = 0.5
) -> Floats:
    """A smooth knot lies on a point; a jump lies `lean` of the way there from the point before."""
    before, own = distinct[indices - 1], distinct[indices]
    between = np.maximum(before + (own - before) * lean, np.nextafter(before, 2))
    return np.asarray(np.where(jumps | (indices == distinct.size - 1), between, own))


@lean_kernel
def _nats(target: _Target, pieces: SplinePieces, knots: Integers, count: int, gain: float) -> float:
    """-log of a state's prior times its marginal likelihood, up to a constant.

    Neighbouring coefficients differ by N(0, gain σ²), which is the prior of `Spline`'s fits.
    """
    degree, band, cells = target.degree, pieces.band, target.places.size
    prior = 1 / ((count + 1) * (count + 2))
    nats = math.lgamma(cells) - math.lgamma(count + 1) - math.lgamma(cells - count)
    for at in range(count):
        cell, repeats = knots[at, 0], knots[at, 1]
        pieces.breaks[at + 1] = target.knot_places[1 if repeats > degree else 0, cell]
        pieces.starts[at + 1], pieces.repeats[at] = cell, repeats
        before = target.passed[cell] - target.passed[pieces.starts[at]]
        if min(before, target.points - target.passed[cell]) < _LEAST_POINTS:
            return math.inf
        prior *= target.kinds[repeats]
    pieces.breaks[count + 1], pieces.starts[count + 1] = 1.0, cells
    size = fill_powers(pieces, degree, count)
    if size > _MOST_SIZE:
        return math.inf
    fill_band(pieces, degree, count, target.places, target.weights, target.means)
    for row in range(size - 1):
        band[row, 0] += 1 / gain
        band[row, 1] -= 1 / gain
        band[row + 1, 0] += 1 / gain
    squares, product = target.squares, 1 / gain
    for row in range(size):
        pivot = band[row, 0] + _JITTER * target.points / size
        if not pivot > 0:
            return math.inf
        for gap in range(1, min(max(degree, 1) + 1, size - row)):
            share = band[row, gap] / pivot
            for further in range(gap, WIDTH):
                band[row + gap, further - gap] -= share * band[row, further]
            band[row + gap, WIDTH] -= share * band[row, WIDTH]
        squares -= band[row, WIDTH] ** 2 / pivot
        product *= pivot * gain
        if product > 1e100:  # One logarithm serves many rows.
            nats, product = nats + math.log(product) / 2, 1.0
    nats += (target.points - 1) / 2 * math.log(max(squares, _JITTER * target.squares))
    return nats + math.log(product) / 2 - math.log(prior)


@lean_kernel
def _freedom(
    target: _Target, pieces: SplinePieces, knots: Integers, gain: float, nats: float, stride: int
) -> float:
    """The mean log of a knot's likelihood, summed over its places, in units of its own."""
    count, total, judged = len(knots), 0.0, 0
    for at in range(stride // 2, count, stride):
        cell, width = knots[at, 0], 1.0
        below = knots[at - 1, 0] if at else 0
        above = knots[at + 1, 0] if at + 1 < count else target.places.size
        for side in (-1, 1):
            passed, share, room = 0, 1.0, above - cell - 1 if side > 0 else cell - below - 1
            while passed < room and share > _FAINT:
                reach, before = min(2 * passed + 1, room), share
                knots[at, 0] = cell + side * reach
                share = math.exp(min(nats - _nats(target, pieces, knots, count, gain), 0.0))
                width += share + (reach - passed - 1) * math.sqrt(before * share)
                passed = reach
        knots[at, 0] = cell
        total, judged = total + math.log(width), judged + 1
    return total / judged


@inlined
def _copy(source: Integers, target: Integers, count: int, skipped: int) -> int:
    """Copy knots, but for the one at `skipped`; return how many there are."""
    kept = 0
    for at in range(count):
        if at != skipped:
            target[kept, 0], target[kept, 1] = source[at, 0], source[at, 1]
            kept += 1
    return kept


@inlined
def _insert(knots: Integers, count: int, cell: int, repeats: int) -> bool:
    """Put a knot in its place; return whether that was free."""
    at = count
    while at and knots[at - 1, 0] > cell:
        knots[at, 0], knots[at, 1] = knots[at - 1, 0], knots[at - 1, 1]
        at -= 1
    knots[at, 0], knots[at, 1] = cell, repeats
    return not (at and knots[at - 1, 0] == cell)


@lean_kernel
def _walk(
    target: _Target,
    pieces: SplinePieces,
    knots: Integers,
    figures: Floats,
    count: int,
    most: int,
    draws: Floats,
    temperature: float,
) -> int:
    """One Metropolis-Hastings step for each row of `draws`; return the number of knots."""
    current, proposal, gaps = knots[-2], knots[-1], target.places.size - 1
    for step in range(len(draws)):
        move, place, luck = draws[step, 0], draws[step, 1], draws[step, 2]
        picked, gain, odds = int(draws[step, 3] * count), figures[-2, 1], 1.0
        cell, repeats, left = 1 + int(place * gaps), 1, draws[step, 4]
        while repeats <= target.degree and left >= target.kinds[repeats]:
            left, repeats = left - target.kinds[repeats], repeats + 1
        if move < _BIRTH:
            picked, odds = -1, gaps / (count + 1) / target.kinds[repeats]
        elif move >= _KIND:
            picked, gain = -1, gain * math.exp(6 * place - 3)
        elif not count:
            continue
        elif move < _DEATH:
            odds = count / gaps * target.kinds[current[picked, 1]]
        elif move < _SHIFT:  # Shifts of every size are about as likely.
            shift = int((1.5 + gaps / count) ** abs(2 * place - 1))
            cell = current[picked, 0] + (shift if place < 0.5 else -shift)
            repeats = current[picked, 1]
        else:
            cell = cell if move < _LEAP else current[picked, 0]
            odds = target.kinds[current[picked, 1]] / target.kinds[repeats]
        proposed = _copy(current, proposal, count, picked)
        if move < _BIRTH or _DEATH <= move < _KIND:
            if proposed >= most or not 0 < cell <= gaps:
                continue
            if not _insert(proposal, proposed, cell, repeats):
                continue
            proposed += 1
        if gain * target.points < LEAST_GAIN:
            continue
        nats = _nats(target, pieces, proposal, proposed, gain)
        if nats < figures[proposed, 0]:
            _copy(proposal, knots[proposed], proposed, -1)
            figures[proposed, 0], figures[proposed, 1] = nats, gain
        if (nats - figures[-2, 0] - math.log(odds)) < -temperature * math.log(1 - luck):
            count = _copy(proposal, current, proposed, -1)
            figures[-2, 0], figures[-2, 1] = nats, gain
    return count
