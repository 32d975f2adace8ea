"""Fitting one leaf by maximum likelihood, and the test that best divides its values.

The likelihood is that of the code: discrete, and clipped. Its derivatives are taken by differences,
so any law will do.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.clipping import Ends, masses
from kcomplex.coding.coefficients import ROUNDING_VARIANCE, quantise
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.families.predictor.channels import LAWS, Leaf, rounded_terms, rounded_threshold
from kcomplex.families.predictor.kernel import FEATURES, LEAST_SCALE, SCALE_TERMS

_MEAN_SIZES = dict(zip(LAWS, (0.8, 1.0, 1.0, 1.3), strict=True))  # Of errors at a scale of 1.
_NUDGE = 1e-3  # In scales.
_LEAST_MASS = 2.0**-100
_RIDGE = 1e-12
_TERM_BITS = 6  # What one more term of the scale costs, about.
_LAW_SAMPLE = 1 << 11
_GAIN = (
    16.0  # Weighted errors are made this large, for `quantise` to take their rounding as slight.
)
_TESTED_INPUTS = 8
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_TEST_SAMPLE = 1 << 13
_LEAST_SIDE = 32


class Cases(NamedTuple):
    """Some values of a channel, each a column, with all that is known before it."""

    inputs: Floats  # The first row is all ones.
    features: Floats
    steps: NDArray[np.int64]
    unit: int
    ends: Ends

    def take(self, columns: NDArray[np.int64]) -> "Cases":
        """Only these."""
        inputs, features = self.inputs.take(columns, axis=1), self.features.take(columns, axis=1)
        return Cases(inputs, features, self.steps[columns], self.unit, self.ends)

    def scales(self, terms: Floats) -> Floats:
        """In steps."""
        return np.maximum(self.unit * terms @ self.features[:SCALE_TERMS], LEAST_SCALE)

    def nats(self, law: Law, means: Floats, scales: Floats) -> Floats:
        """The length of each value's code."""
        return -np.log(masses(law, scales, self.ends, means, self.steps) + _LEAST_MASS)


def spaced(count: int, most: int) -> NDArray[np.int64]:
    """At most so many of `count` places, spaced by an odd stride, which favours no parity."""
    return np.arange(0, count, -(-count // most) | 1)


class LeafFit(NamedTuple):
    """A leaf, with what a further search needs to know of it."""

    leaf: Leaf
    data_bits: float
    precisions: Floats  # Of each value, for weighted least squares.
    working: Floats  # The errors that such a fit would have to explain, in units.


def gram_factor(inputs: Floats, response: Floats, precisions: Floats | None = None) -> Floats:
    """R in the QR factorisation of the weighted [X y]."""
    if precisions is not None:
        inputs, response = (each * np.sqrt(precisions) for each in (inputs, response))
    products = inputs @ response
    gram = np.block([[inputs @ inputs.T, products[:, None]], [products, response @ response]])
    return np.linalg.cholesky(gram + np.diag(_RIDGE * gram.diagonal() + _RIDGE)).T


def first_leaf(cases: Cases) -> tuple[Law, Floats, Floats]:
    """A start for `fit_leaf`: least squares, and a constant scale."""
    triangle = gram_factor(cases.inputs, cases.steps / cases.unit)
    weights, terms = np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1]), np.zeros(SCALE_TERMS)
    terms[0] = np.abs(cases.steps / cases.unit - weights @ cases.inputs).mean() + _RIDGE
    return Law.STUDENT4, weights @ cases.inputs, terms


def fit_leaf(
    cases: Cases, start: tuple[Law, Floats, Floats], count: int, *, varying: bool
) -> LeafFit:
    """One round of Fisher scoring, from a law, predictions and scale terms.

    `count` is the number of values that the leaf's code takes it to serve.
    """
    law, means, terms = start[0], cases.unit * start[1], start[2]
    if varying and not terms[1:].any():
        sizes = cases.features[:SCALE_TERMS].mean(axis=1)
        terms = terms[0] / SCALE_TERMS / np.where(sizes > _RIDGE, sizes, math.inf)
        few = spaced(means.size, _LAW_SAMPLE)
        for _ in range(4):
            terms = _better_terms(cases.take(few), law, means[few], terms)
    law, terms = _better_law(cases, law, means, terms)
    terms = _better_terms(cases, law, means, terms, varying=varying, pruned=True)
    terms = rounded_terms(terms, count)

    scales = cases.scales(terms)
    slopes = cases.nats(law, means, scales) - cases.nats(law, means + _NUDGE * scales, scales)
    slopes /= _NUDGE * scales
    precisions = 1 / (scales * scales + ROUNDING_VARIANCE)
    precisions *= max(float(np.mean(slopes * slopes / precisions)), 0.3)
    target, precisions = (means + slopes / precisions) / cases.unit, precisions * cases.unit**2.0
    weights = quantise(gram_factor(cases.inputs, target, precisions * _GAIN**2), target.size)
    means = cases.unit * weights.values @ cases.inputs
    bits = float(cases.nats(law, means, scales).sum()) / math.log(2)
    return LeafFit(Leaf(law, weights, terms), bits, precisions, target - means / cases.unit)


def _better_law(cases: Cases, law: Law, means: Floats, terms: Floats) -> tuple[Law, Floats]:
    """The likeliest law, each at about its own best size of the scale.

    The largest errors tell the laws apart, and all count. A sample stands for the others.
    """
    sizes, found = np.abs(cases.steps - means) / cases.scales(terms), []
    rest = means.size - min(_LAW_SAMPLE // 8, means.size // 2)
    order, few = np.argpartition(sizes, rest - 1), spaced(rest, _LAW_SAMPLE)
    columns = np.append(np.sort(order[:rest])[few], order[rest:])
    counts = np.append(np.full(few.size, rest / few.size), np.ones(means.size - rest))
    cases, means = cases._replace(inputs=cases.inputs[:0]).take(columns), means[columns]
    for other in LAWS:
        scaled = terms * _MEAN_SIZES[law] / _MEAN_SIZES[other]
        low, middle, high = (
            float(counts @ cases.nats(other, means, cases.scales(scaled * math.exp(shift))))
            for shift in (-0.15, 0, 0.15)
        )
        bend = max(low - 2 * middle + high, _RIDGE)
        way = min(max((low - high) / (2 * bend), -3), 3)
        least = middle + way * (high - low) / 2 + way * way * bend / 2
        found.append((least, other, scaled * math.exp(0.15 * way)))
    return min(found, key=lambda each: each[0])[1:]


def _better_terms(
    cases: Cases,
    law: Law,
    means: Floats,
    terms: Floats,
    *,
    varying: bool = True,
    pruned: bool = False,
) -> Floats:
    """A step of Berndt, Hall, Hall and Hausman's method, in which no term falls below zero."""
    scales = cases.scales(terms)
    nats = cases.nats(law, means, scales)
    slopes = (nats - cases.nats(law, means, scales * (1 + _NUDGE))) / _NUDGE
    shares = cases.features[:SCALE_TERMS] * (cases.unit / scales)
    information = shares @ shares.T * min(max(float(np.mean(slopes * slopes)), 0.02), 2.0)
    information += np.diag(1e-9 * information.diagonal() + _RIDGE)
    wanted = information @ terms + shares @ slopes
    free = list(range(SCALE_TERMS if varying else 1))
    while True:
        covariance = np.linalg.inv(information[np.ix_(free, free)])
        solved = covariance @ wanted[free]
        worth = solved * np.abs(solved) / (2 * math.log(2) * covariance.diagonal())
        if worth[1:].min(initial=math.inf) > _TERM_BITS * pruned:
            break
        del free[1 + int(worth[1:].argmin())]
    found = np.zeros(SCALE_TERMS)
    found[free] = solved
    found[0] = max(found[0], terms[0] / 8, LEAST_SCALE / 2 / cases.unit)
    allowed = nats.sum() + _TERM_BITS * (np.count_nonzero(terms) - len(free))
    for share in 1, 0.4:
        tried = terms + share * (found - terms)
        if cases.nats(law, means, cases.scales(tried)).sum() <= allowed:
            return tried
    return terms


def best_test(cases: Cases, fit: LeafFit) -> tuple[float, int, float]:
    """The bits that the best test promises to save, its feature and its threshold.

    Each side is given its own variance, and corrections to the weights that matter most.
    """
    size = cases.steps.size
    few = slice(None, None, -(-size // _TEST_SAMPLE) | 1)
    main = np.argsort(-np.abs(fit.leaf.weights.multiples[1:]), kind="stable")[:_TESTED_INPUTS] + 1
    table = np.vstack([cases.inputs[[0, *main], few], fit.working[few]])
    table *= np.sqrt(fit.precisions[few])
    features = cases.features[:, few]
    cuts = np.sort(features[:, ::7], axis=1)
    cuts = cuts[:, (np.array(_QUANTILES) * cuts.shape[1]).astype(int)]
    tests = sorted({(at, rounded_threshold(cut)) for at in range(1, FEATURES) for cut in cuts[at]})
    sides = np.array([*(features[at] > cut for at, cut in tests), features[0] > 0], np.float64)
    rows, columns = np.triu_indices(len(table))
    grams = np.empty((len(sides), len(table), len(table)))
    grams[:, rows, columns] = grams[:, columns, rows] = sides @ (table[rows] * table[columns]).T
    counts = sides.sum(axis=1)
    grams, counts = np.array([grams, grams[-1] - grams]), np.array([counts, counts[-1] - counts])
    grams += np.diag(1e-9 * grams[0, -1].diagonal() + _RIDGE)
    squares = 1 / np.abs(np.linalg.inv(grams)[..., -1, -1])
    spare = np.maximum(counts - len(table), 1)
    bits = (counts * np.log2(squares / spare) / 2).sum(axis=0)
    gains = np.where(counts.min(axis=0) >= _LEAST_SIDE, bits[-1] - bits, -math.inf)[:-1]
    return float(gains.max()) * size / table.shape[1], *tests[int(gains.argmax())]
