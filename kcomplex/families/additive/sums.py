"""`TermSum`: a fitted sum of terms, which holds no rows, and what each column adds to it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kcomplex.data.aliases import Floats
from kcomplex.families.additive.basis import CHUNK_ROWS, Effect, Marginal, Term, design_of, spans_of
from kcomplex.families.additive.search import TermFit
from kcomplex.runtime.progress import chunks

_PROBED_ROWS = 1 << 10
_LEVELLING = (Effect.SMOOTH, Effect.ROUGH, Effect.POWERS)


class Contribution(NamedTuple):
    """What the terms in one column, or in one pair, add to a sum."""

    columns: tuple[int, ...]
    size: float  # Their standard deviation over the rows.
    error: float  # The root mean square of their standard errors.
    centre: float  # Their mean.
    band: Floats  # For one column, the standard error at each of its marginal's knots.


class TermSum(NamedTuple):
    """An intercept plus terms, on the working scale. Tables have a row for each column of X."""

    intercept: float
    terms: tuple[Term, ...]
    coefficients: Floats
    doubts: Floats  # For the intercept and each function: its square's share in the sum's variance.
    contributions: tuple[Contribution, ...]  # The largest first.

    @classmethod
    def of(cls, fitted: TermFit, marginals: Sequence[Marginal], table: Floats) -> "TermSum":
        """Keep what predictions need of a posterior.

        The covariance would take megabytes. Its diagonal stand-in has the right mean leverage.
        """
        lengths = fitted.gram.diagonal()[:-1]
        alone = np.minimum(1 / np.maximum(lengths, 1e-300), np.square(fitted.root).sum(axis=0))
        alone *= max(fitted.freedom - 1, 0) / max(float(alone @ lengths), 1e-300)
        probed = table[:, :: table.shape[1] // _PROBED_ROWS + 1]
        wholes = dict.fromkeys(columns_of(term) for term in fitted.terms)
        found = [_contribution(columns, fitted, marginals, probed) for columns in wholes]
        found.sort(key=lambda each: -each.size)
        doubts = np.append(1 / fitted.mass, alone)
        return cls(fitted.intercept, tuple(fitted.terms), fitted.coefficients, doubts, tuple(found))

    def values(self, marginals: Sequence[Marginal], table: Floats) -> Floats:
        """The sum at each row."""
        values = np.full(table.shape[1], self.intercept)
        for rows, design in self._designs(marginals, table):
            values[rows] += self.coefficients @ design
        return values

    def variances(self, marginals: Sequence[Marginal], table: Floats) -> Floats:
        """The sum's variance at each row, with what new levels and unseen bends may add."""
        variances = np.full(table.shape[1], self.doubts[0])
        for rows, design in self._designs(marginals, table):
            variances[rows] += self.doubts[1:] @ np.square(design)
        for each in self.contributions:
            marginal, values = marginals[each.columns[0]], table[each.columns[0]]
            effects = {term[0].effect for term in self.part(each.columns).terms}
            if len(each.columns) > 1:
                continue
            if marginal.categorical:
                unseen = ~np.isin(values, marginal.knots) & ~np.isnan(values)
                variances += unseen * (each.size**2 + each.error**2)
            elif not effects.isdisjoint(_LEVELLING):
                beyond = np.fmax(np.abs(marginal.scaled(values) - 0.5) - 0.5, 0)
                variances += 12 * np.square(beyond * each.size)  # As if it went on as a line.
        return variances

    def part(self, columns: tuple[int, ...]) -> "TermSum":
        """The terms in just these columns, about their mean."""
        terms, places = _places(columns, self.terms)
        own = tuple(each for each in self.contributions if each.columns == columns)
        level, doubts = -sum(each.centre for each in own), np.append(0, self.doubts[1:][places])
        return TermSum(level, terms, self.coefficients[places], doubts, own)

    def _designs(
        self, marginals: Sequence[Marginal], table: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        for rows in chunks(table.shape[1], CHUNK_ROWS):
            yield rows, design_of(self.terms, marginals, table[:, rows])


def columns_of(term: Term) -> tuple[int, ...]:
    """The columns that a term is in."""
    return tuple(factor.column for factor in term)


def _places(columns: tuple[int, ...], terms: Sequence[Term]) -> tuple[tuple[Term, ...], list[int]]:
    own = {term: span for term, span in spans_of(terms).items() if columns_of(term) == columns}
    return tuple(own), [at for span in own.values() for at in range(span.start, span.stop)]


def _contribution(
    columns: tuple[int, ...], fitted: TermFit, marginals: Sequence[Marginal], table: Floats
) -> Contribution:
    terms, places = _places(columns, fitted.terms)
    design, coefficients = design_of(terms, marginals, table), fitted.coefficients[places]
    means, root = design.mean(axis=1, keepdims=True), fitted.root[:, places]
    design -= means
    covariance, band = root.T @ root, np.zeros(0)
    error = math.sqrt(max(float((design @ design.T * covariance).sum()), 0) / table.shape[1])
    if len(columns) == 1:
        knots = marginals[columns[0]].knots
        at = design_of(terms, marginals, np.broadcast_to(knots, (len(table), knots.size))) - means
        band = np.sqrt(np.maximum((covariance @ at * at).sum(axis=0), 0))
    size = float((coefficients @ design).std())
    return Contribution(columns, size, error, float(coefficients @ means[:, 0]), band)
