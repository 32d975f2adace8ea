"""The criteria other than the two-part code and the mixture, for each of some nested fits.

Each assumes Gaussian noise and least squares, and is NaN where that fit is not determined. Knots
and the like were chosen with all the points in view, so the codes state them first.
"""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import natural_bits
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.nested_fits import NestedFits, tail_squares
from kcomplex.runtime.jit import lean_kernel, unsigned
from kcomplex.selection.gaussian import gaussian_bits, nml_regret

_EXACT_SHARE = (
    1e-12  # Of y's own sum of squares: a fit that leaves less, within rounding, is exact.
)
_OCTAVE_BITS = 6  # To state the size of any number of steps, to a factor of two.
_LEAST_COSINE = 0.3  # The noise, as a share of a forecast's expected error, for it to be used.
_NEW_DIRECTION = 1e-9  # Of a point's functions: less than this is rounding, not news.


def residual_squares(nested: NestedFits) -> Floats:
    """Each candidate's sum of squared residuals, in steps. All exact fits get the same."""
    tails = tail_squares(nested.exact)
    return np.where(
        nested.determined, np.maximum(tails[nested.sizes], _exact_squares(nested)), np.nan
    )


def exact_fits(nested: NestedFits) -> NDArray[np.bool_]:
    """For which candidates least squares leaves nothing but the error of floats."""
    close = nested.evidence.squares.min(axis=0) < nested.sample.floor
    if nested.shape.searched or nested.sample.known or not close.any():
        return np.zeros(close.size, np.bool_)
    return np.asarray(close & (residual_squares(nested) <= _exact_squares(nested)))


def nml_bits(nested: NestedFits) -> Floats:
    """The normalised maximum likelihood, after its bounds are stated to 1/k of an octave."""
    count, squares = nested.sample.count, residual_squares(nested) + nested.sample.floor
    energies = np.cumsum(np.square(nested.exact[:-1, -1]))[nested.sizes - 1]
    bits = gaussian_bits(squares, count) + nested.shape_bits + _level_bits(nested)
    for candidate in np.flatnonzero(nested.determined):
        size = int(nested.sizes[candidate])
        least = math.floor(size * math.log2(squares[candidate]) / 2)
        usual = least + math.floor(size * math.log2(size / count) / 2)  # Noise alone fits this.
        radius = max(usual, math.ceil(size * math.log2(energies[candidate] + 1e-300) / 2))
        bits[candidate] += nml_regret(count, size, 2 ** (radius / size), 2 ** (least / size))
        bits[candidate] += (
            _OCTAVE_BITS + natural_bits((radius - usual) // size) + 2 * math.log2(size)
        )
    return np.asarray(bits)


def cv_bits(nested: NestedFits) -> Floats:
    """The Gaussian log loss of the leave-one-out errors."""
    sample, bits = nested.sample, np.full(len(nested.orders), np.nan)
    if (sizes := nested.sizes[nested.determined]).size:
        size, squares = sizes[-1], np.zeros(sizes.size)
        inverse = np.linalg.inv(nested.exact[:size, :size])
        for part, stretch in sample.axis.chunks(size):
            table = nested.shape.table(sample, part, stretch)
            orthonormal = inverse.T @ table[:size]
            fits = np.cumsum(orthonormal * nested.exact[:size, -1:], axis=0)[sizes - 1]
            spare = 1 - np.cumsum(np.square(orthonormal), axis=0)[sizes - 1]
            # A point that the fit must pass through cannot be predicted from the others.
            errors = (table[-1] - fits) / np.maximum(spare, 1e-12)
            squares += np.where(spare > 1e-12, np.square(errors), np.inf).sum(axis=1)
        bits[nested.determined] = gaussian_bits(
            np.maximum(squares, _exact_squares(nested)), sample.count
        )
    return np.asarray(bits + nested.search_bits)


def prequential_bits(nested: NestedFits) -> Floats:
    """Each point under the Student-t forecast of least squares on those before it.

    The points come in a fixed shuffled order, since sorted ones would test only extrapolation.
    Where the earlier x leave a forecast too uncertain, that of a smaller fit stands in for it.
    """
    sample, size = nested.sample, nested.shape.size
    shuffled = np.random.default_rng(0).permutation(sample.count)
    upper, state = np.zeros((size, size + 1)), np.zeros((3, size))
    for part, _ in sample.axis.chunks(size):
        members = np.sort(shuffled[part])
        stretch = Axis(sample.axis.x[members], sample.axis.places[members], sample.axis.frame)
        rows = nested.shape.table(sample, members, stretch).T
        rows = np.ascontiguousarray(rows[np.searchsorted(members, shuffled[part])])
        _forecast(rows, upper, state, sample.floor / sample.count)
    start_bits = min(sample.count, 2) * math.log2(np.ptp(sample.y) + 1)
    bits = state[0, nested.sizes - 1] / LN2 + start_bits + _OCTAVE_BITS + _level_bits(nested)
    return np.where(nested.determined, bits + nested.shape_bits, np.nan)


def _level_bits(nested: NestedFits) -> float:
    return natural_bits(abs(nested.sample.level.multiple)) + 1 + _OCTAVE_BITS


def _exact_squares(nested: NestedFits) -> float:
    sample = nested.sample
    if not (total := sample.total_squares):
        return sample.floor
    return max(min(sample.count / 4, _EXACT_SHARE * total), 1e-27 * total)


@lean_kernel
def _forecast(rows: Floats, upper: Floats, state: Floats, floor: float) -> None:
    """Rotate each row of [X y] into the triangle, which yields its error under every size.

    For each size, `state` holds the nats so far, the sum of squares and its degrees of freedom.
    """
    size = len(upper)
    for row in rows:
        length, cosines, nats = 0.0, 1.0, 0.0
        for pivot in range(size):
            length += row[pivot] ** 2
            head, entry = upper[pivot, pivot], row[pivot]
            if entry != 0 and (head != 0 or entry**2 > (_NEW_DIRECTION * cosines) ** 2 * length):
                norm = math.sqrt(head * head + entry * entry)
                cosine, sine = head / norm, entry / norm
                for column in range(unsigned(pivot), unsigned(size + 1)):
                    above, below = upper[pivot, column], row[column]
                    upper[pivot, column] = cosine * above + sine * below
                    row[column] = cosine * below - sine * above
                cosines *= cosine
            if cosines > 0:
                freedom, error = state[2, pivot], row[size]
                if freedom and cosines > _LEAST_COSINE:
                    squares = state[1, pivot] + freedom * floor
                    nats = math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2)
                    nats += math.log(math.sqrt(math.pi * squares) / cosines)
                    nats += (freedom + 1) / 2 * math.log1p(error * error / squares)
                state[1, pivot] += error * error
                state[2, pivot] += 1
            state[0, pivot] += nats
