"""Variable projection for many formulas at once (Golub and Pereyra, with Kaufman's Jacobian).

The amplitudes are solved by Gram-Schmidt, and Levenberg-Marquardt moves the constants inside the
terms. This only searches, so its sums may be taken in any order.
"""

import math
from typing import NamedTuple

import numba.extending
import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.formulas.evaluation import MOST_TERMS, STACK_ROWS, evaluate
from kcomplex.families.formulas.expressions import Role
from kcomplex.runtime.jit import inlined, lean_kernel, unsigned

MOST_CONSTANTS = 12  # Inside the terms of one formula.
_SLOTS = MOST_TERMS + MOST_CONSTANTS
_FIXED, _EXPONENT, _POLE, _BY_FACTORS = map(int, (Role.NONE, Role.EXPONENT, Role.POLE, Role.RATE))
_STEP = 1e-6  # Of a finite difference: about the root of the functions' own error.
_DEPENDENT = 1e-18  # A term with less than this share of its square to itself is the others again.
# Fractional parts of their multiples spread evenly together (Kronecker's sequence).
_STRIDES = np.sqrt([2.0, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37])


class WeightedPoints(NamedTuple):
    """A weighted least-squares problem in the user's units."""

    x: Floats  # Rising.
    y: Floats
    weights: Floats
    squares: float = 0.0  # What any curve leaves besides, if the points stand for more.


class Projected(NamedTuple):
    """A row for each formula. Terms come last one first, and then the constants inside them."""

    squares: Floats  # Infinite where no fit was found.
    amplitudes: Floats
    firsts: Floats  # Each term's part along the last one,
    lengths: Floats  # and the square of the rest.
    pivots: Floats  # The diagonal of the Jacobian's R; 0 for what is not fitted.


def project(
    programs: NDArray[np.uint8],
    roles: NDArray[np.uint8],
    constants: Floats,
    points: WeightedPoints,
    steps: int,
    tolerance: float,
    starts: Floats | None = None,
    tries: NDArray[np.int64] | None = None,
    reaches: Floats | None = None,
) -> Projected:
    """Improve `constants` by so many steps, or until one gains under `tolerance` of the squares.

    A constant that is NaN starts from its role's row of `starts`: from the best of `tries` draws.
    The pivots count a Gaussian prior for each role: `reaches` are its deviations for a constant of
    1, times the root of the number of points.
    """
    count, roots = len(programs), np.sqrt(points.weights)
    by_term = np.zeros((3, count, MOST_TERMS))
    found = Projected(
        np.empty(count), by_term[0], by_term[1], by_term[2], np.zeros((count, _SLOTS))
    )
    rows = np.empty((STACK_ROWS + _SLOTS + 3, points.x.size))
    rows[-3:] = points.x, points.y * roots, roots
    _fit_all(
        programs,
        roles,
        constants,
        np.zeros((1, 1)) if starts is None else starts,
        np.zeros(count, np.int64) if tries is None else tries,
        np.full(len(Role), np.inf) if reaches is None else reaches,
        steps,
        tolerance,
        float(points.squares),
        rows,
        np.empty((2, points.x.size)),
        np.zeros((3, _SLOTS + 1, _SLOTS + 1)),
        np.zeros((5, MOST_CONSTANTS)),
        *found,
    )
    return found


@numba.extending.register_jitable(_nrt=False, fastmath={"reassoc", "contract"})
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(unsigned(left.size)):
        total += left[i] * right[i]
    return total


@numba.extending.register_jitable(_nrt=False)
def _reduce(row: Floats, rows: Floats, count: int, shares: Floats) -> float:
    """Take out a row's parts along the first orthonormal `rows`; return its square."""
    for earlier in range(count):
        along = rows[earlier]
        share = shares[earlier] = _dot(row, along)
        for i in range(unsigned(row.size)):
            row[i] -= share * along[i]
    return _dot(row, row)  # type: ignore[no-any-return]


@lean_kernel
def _solve(
    program: NDArray[np.uint8], constants: Floats, rows: Floats, left: Floats, lower: Floats
) -> tuple[float, int]:
    """The least squares over the amplitudes, and the number of terms.

    The terms' orthonormal basis goes after the stack in `rows`, the residuals into `left`, and
    R transposed into `lower`, with the amplitudes in the row after.
    """
    terms = evaluate(program, constants, rows[-3], rows)
    basis, y, roots = rows[STACK_ROWS:], rows[-2], rows[-1]
    for term in range(terms):
        row, values = basis[term], rows[term]
        for i in range(unsigned(row.size)):
            row[i] = values[i] * roots[i]
        square = _reduce(row, basis, term, lower[term])
        if not (1e-300 < square < 1e300) or square < _DEPENDENT * lower[term, 0] ** 2 * (term > 0):
            return math.inf, 0
        lower[term, term] = math.sqrt(square)
        factor = 1 / lower[term, term]
        for i in range(unsigned(row.size)):
            row[i] *= factor
    if terms < 0:
        return math.inf, 0
    for i in range(unsigned(left.size)):
        left[i] = y[i]
    squares = _reduce(left, basis, terms, lower[terms])
    _substitute(lower, terms)
    return squares, terms


@inlined
def _substitute(lower: Floats, size: int) -> None:
    """Turn row `size` of the transposed R of [X y] into the coefficients."""
    for row in range(size - 1, -1, -1):
        for later in range(row + 1, size):
            lower[size, row] -= lower[later, row] * lower[size, later]
        lower[size, row] /= lower[row, row]


@inlined
def _factorise(products: Floats, size: int, damping: float, lower: Floats) -> None:
    """Cholesky's factor of the damped products of [J r]."""
    for row in range(size + 1):
        for column in range(min(row + 1, size)):
            rest = products[row, column] * (1 + damping * (row == column))
            for earlier in range(column):
                rest -= lower[row, earlier] * lower[column, earlier]
            least = 1e-14 * products[row, row] + 1e-300
            lower[row, column] = (
                math.sqrt(max(rest, least)) if row == column else rest / lower[column, column]
            )


@lean_kernel
def _fit_all(
    programs: NDArray[np.uint8],
    roles: NDArray[np.uint8],
    constants: Floats,
    starts: Floats,
    tries: NDArray[np.int64],
    reaches: Floats,
    steps: int,
    tolerance: float,
    floor: float,
    rows: Floats,
    residuals: Floats,
    matrices: Floats,
    vectors: Floats,
    all_squares: Floats,
    amplitudes: Floats,
    firsts: Floats,
    lengths: Floats,
    pivots: Floats,
) -> None:
    x, y, roots, basis = rows[-3], rows[-2], rows[-1], rows[STACK_ROWS:]
    lower, products, factor = matrices[0], matrices[1], matrices[2]
    trial, drawn, units, left = vectors[0], vectors[1], vectors[2], residuals[0]
    span = x[-1] - x[0]
    for at in range(len(programs)):
        program, own, role = programs[at], constants[at], roles[at]
        for slot in range(own.size):
            drawn[slot] = math.isnan(own[slot])
        squares, damping, free, last = math.inf, 1e-2, 0, False
        # The first turns draw starts, turn 0 tries the best of them, and the rest take steps.
        for turn in range(-tries[at], steps + 1):
            if turn > 0:
                _factorise(products, free, damping, factor)
                _substitute(factor, free)
            column = 0
            for slot in range(own.size):
                trial[slot] = own[slot]
                if turn < 0 and drawn[slot]:
                    place = (at * 0.37 - turn) * _STRIDES[slot]
                    trial[slot] = starts[role[slot], int((place - int(place)) * starts.shape[1])]
                elif turn > 0 and role[slot] != _FIXED:
                    move, column = factor[free, column], column + 1
                    if role[slot] >= _BY_FACTORS:
                        trial[slot] *= math.exp(min(max(move, -1.5), 1.5))
                    else:
                        trial[slot] += move * units[slot]
            tried, terms = _solve(program, trial, rows, left, lower)
            if not (tried < squares or (turn == 0 and tried == squares < math.inf)):
                damping = max(damping * 8, 1e-4) if turn > 0 else damping
                if turn == 0 or damping > 1e3:
                    break
                continue
            last = turn > 0 and squares - tried < tolerance * (tried + floor) and damping < 1e-2
            squares = tried
            for slot in range(own.size):
                own[slot] = trial[slot]
            if turn < 0:
                continue
            damping /= 8
            for term in range(terms):
                amplitudes[at, term], pivots[at, term] = lower[terms, term], lower[term, term]
                firsts[at, term] = lower[term, 0]
                lengths[at, term] = _dot(lower[term, 1 : term + 1], lower[term, 1 : term + 1])
            free = 0
            for slot in range(own.size):
                if role[slot] == _FIXED:
                    continue
                units[slot] = 1.0 if role[slot] == _EXPONENT else own[slot]
                if role[slot] != _EXPONENT and role[slot] < _BY_FACTORS:
                    units[slot] = min(max(abs(own[slot]), 1e-4 * span), span)
                trial[slot] = own[slot] + _STEP * units[slot]
                evaluate(program, trial, x, rows)
                trial[slot], slope = own[slot], basis[terms + free]
                for i in range(unsigned(x.size)):
                    slope[i] = left[i] - y[i]
                for term in range(terms):
                    values, amplitude = rows[term], amplitudes[at, term]
                    for i in range(unsigned(x.size)):
                        slope[i] += amplitude * values[i] * roots[i]
                products[free, free] = _reduce(slope, basis, terms, factor[0]) / _STEP**2
                for earlier in range(free):
                    products[free, earlier] = _dot(slope, basis[terms + earlier]) / _STEP**2
                free += 1
            for column in range(free):
                products[free, column] = _dot(left, basis[terms + column]) / _STEP
            if last or not free:
                break
        column = 0
        for slot in range(own.size if squares < math.inf else 0):
            if role[slot] != _FIXED:
                reach = reaches[role[slot]] * (own[slot] if role[slot] >= _POLE else 1.0)
                products[column, column] += (squares + floor) * (units[slot] / reach) ** 2
                _factorise(products, column + 1, 0.0, factor)
                pivots[at, MOST_TERMS + slot] = factor[column, column] / abs(units[slot])
                column += 1
        all_squares[at] = squares + floor
