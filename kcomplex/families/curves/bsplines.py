"""Kernels for B-splines of degree up to 3: their polynomial pieces, and their normal equations."""

from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats, Integers
from kcomplex.runtime.jit import lean_kernel, unsigned

WIDTH = 4  # The most B-splines that are not zero at one place.


class SplinePieces(NamedTuple):
    """A spline's intervals, and room to work. Arrays may be longer than the spline needs."""

    breaks: Floats  # 0, the knots, and 1.
    repeats: Integers  # Each knot's multiplicity.
    starts: Integers  # Each interval's first point, and the number of points.
    firsts: Integers  # Each interval's first B-spline.
    powers: Floats  # By interval, B-spline and power of the share of the interval passed.
    sequence: Floats  # The knots with their repeats.
    band: Floats  # Each B-spline's inner product with itself, the next three, and y.
    moments: Floats


def new_pieces(knots: int) -> SplinePieces:
    """Room for a spline with up to this many knots."""
    size = WIDTH * (knots + 2)
    breaks, (repeats, starts, firsts) = np.zeros(knots + 2), np.zeros((3, knots + 2), np.int64)
    powers, band = np.zeros((knots + 1, WIDTH, WIDTH)), np.zeros((size, WIDTH + 1))
    return SplinePieces(breaks, repeats, starts, firsts, powers, np.zeros(size), band, np.zeros(11))


@lean_kernel
def fill_powers(pieces: SplinePieces, degree: int, knots: int) -> int:
    """De Boor's recurrence on polynomials, from `breaks` and `repeats`; return the size."""
    sequence, powers, filled = pieces.sequence, pieces.powers, 0
    for at in range(knots + 2):
        for _ in range(pieces.repeats[at - 1] if 0 < at <= knots else degree + 1):
            sequence[filled] = pieces.breaks[at]
            filled += 1
        pieces.firsts[at] = filled - degree - 1
    for at in range(knots + 1):
        last, low = pieces.firsts[at] + degree, pieces.breaks[at]
        length = pieces.breaks[at + 1] - low
        for spline in range(WIDTH):
            for power in range(WIDTH):
                powers[at, spline, power] = 0.0
        powers[at, 0, 0] = 1.0
        for stage in range(1, degree + 1):
            for spline in range(stage - 1, -1, -1):
                left, right = sequence[last + spline + 1 - stage], sequence[last + spline + 1]
                scale, lower = 1 / (right - left) if right - left > 1e-300 else 0.0, 0.0
                for power in range(stage + 1):
                    own = powers[at, spline, power] * scale
                    powers[at, spline + 1, power] += (low - left) * own + length * lower
                    powers[at, spline, power] = (right - low) * own - length * lower
                    lower = own
    return filled - degree - 1


@lean_kernel
def fill_band(
    pieces: SplinePieces, degree: int, knots: int, places: Floats, weights: Floats, y: Floats
) -> None:
    """The normal equations, from each interval's power sums, given `starts` and `fill_powers`."""
    band, powers, moments = pieces.band, pieces.powers, pieces.moments
    for row in range(pieces.firsts[knots + 1]):
        for column in range(WIDTH + 1):
            band[row, column] = 0.0
    for at in range(knots + 1):
        low = pieces.breaks[at]
        scale = 1 / max(pieces.breaks[at + 1] - low, 1e-300)
        w0 = w1 = w2 = w3 = w4 = w5 = w6 = y0 = y1 = y2 = y3 = 0.0  # Locals stay in registers.
        for point in range(unsigned(pieces.starts[at]), unsigned(pieces.starts[at + 1])):
            share, weight, value = (places[point] - low) * scale, weights[point], y[point]
            once = weight * share
            twice = once * share
            w0, w1, w2 = w0 + weight, w1 + once, w2 + twice
            y0, y1 = y0 + weight * value, y1 + once * value
            if degree > 1:
                thrice, square = twice * share, share * share
                w3, w4 = w3 + thrice, w4 + twice * square
                w5, w6 = w5 + thrice * square, w6 + thrice * (square * share)
                y2, y3 = y2 + twice * value, y3 + thrice * value
        for power, moment in enumerate((w0, w1, w2, w3, w4, w5, w6, y0, y1, y2, y3)):
            moments[power] = moment
        for spline in range(degree + 1):
            row = pieces.firsts[at] + spline
            for power in range(WIDTH):
                band[row, WIDTH] += powers[at, spline, power] * moments[7 + power]
                total = 0.0
                for other in range(WIDTH):
                    total += powers[at, spline, other] * moments[power + other]
                for later in range(spline, degree + 1):
                    band[row, later - spline] += total * powers[at, later, power]
