"""A subset's length by each criterion that needs only its size and its sum of squares.

`chosen` counts its columns, and `size` their regressors.
"""

import math

import numpy as np

from kcomplex.coding.elementary import LN2
from kcomplex.families.linear.design import Totals, naming_bits
from kcomplex.model.priors import count_bits
from kcomplex.selection.criteria import PENALISED, Likelihoods, penalised
from kcomplex.selection.gaussian import nml_regret

# Nodes in ln g around the integrand's peak: close enough for the sharpest, and out to the flattest.
_OFFSETS = 80 * np.sinh(np.linspace(-9, 9, 257)) / math.sinh(9)
_BOUND_BITS = 2  # What NML loses by rounding its two bounds.


def support_bits(totals: Totals, size: int) -> float:
    """The code of how many columns are used, and of which."""
    return count_bits(size) + float(naming_bits(totals.width)[size])


def fitted_bits(totals: Totals, squares: float) -> float:
    """-log2 of the greatest Gaussian density, in grid steps."""
    return totals.count / 2 * math.log2(2 * math.pi * math.e * squares / totals.count)


def mixture_bits(totals: Totals, chosen: int, size: int, squares: float) -> float:
    """The subset's code, and y's marginal density under Zellner's prior with g integrated out.

    1 + g is (n + 1) / (k + 1) / u² with u uniform. Its floor keeps useless columns from coming
    cheap by shrinking to nothing, and its heavy tail suits any ratio of signal to noise.
    """
    count, total = totals.count, totals.empty.squares
    half, explained = max(count - 1, 1) / 2, max(total - squares, 0.0)
    nats = half * math.log(math.pi * squares) - math.lgamma(half) + math.log(4 * total) / 2
    if size:
        least = (count + 1) / (size + 1)
        ratio = explained / squares / least
        peak = math.log(max(1.0, ratio * max(count - size - 2, 1) / (size + 1)))
        logs = np.maximum(peak + _OFFSETS, 0)
        heights = -(size + 1) / 2 * logs - half * np.log1p(ratio * np.exp(-logs))
        highest = float(heights.max())
        masses = np.exp(heights - highest)
        area = float((masses[1:] + masses[:-1]) @ (logs[1:] - logs[:-1])) / 4
        nats += size / 2 * math.log(least) - highest - math.log(area)
    return nats / LN2 + support_bits(totals, chosen)


def nml_bits(totals: Totals, chosen: int, size: int, squares: float) -> float:
    """The normalised maximum likelihood, after the subset and two bounds are stated.

    The bounds are on the lengths of the fit and of the residual, each to 1/k of an octave.
    """
    count, terms = totals.count, size + 1
    noise_fit = squares * terms / count
    energy = max(totals.empty.squares - squares, noise_fit)
    regret = nml_regret(count, terms, math.sqrt(energy), math.sqrt(squares))
    octaves = int(math.log2(energy / noise_fit) / 2)
    bounds = count_bits(octaves) + 2 * math.log2(terms) + _BOUND_BITS
    return fitted_bits(totals, squares) + regret + bounds + support_bits(totals, chosen)


def guiding_bits(criterion: str, totals: Totals, chosen: int, size: int, squares: float) -> float:
    """What steers the search: the criterion itself where that is quick, and else the mixture."""
    if criterion in PENALISED:
        fit = Likelihoods(np.array([fitted_bits(totals, squares)]), np.array([size + 2.0]))
        return float(penalised(criterion, fit, totals.count)[0])
    return (nml_bits if criterion == "nml" else mixture_bits)(totals, chosen, size, squares)
