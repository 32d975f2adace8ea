"""Which terms are worth trying: those to start with, and those that the residuals point to.

A score here ignores what the model's other terms could make up for, so it only ranks candidates.
"""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.additive.basis import FEW_LEVELS, Effect, Factor, Marginal, Term, design_of
from kcomplex.numerics.sinusoids import Observations, fit_sinusoids, periodogram

WAVE_BITS = 16  # The binary places of a frequency, in cycles over the column's range.

# These sizes were tuned for time and held-out loss on the tables of benchmarks/tables.py.
_MOST_POOLED_LINES, _MOST_POOLED_LOGS, _MOST_POOLED_CURVES, _MOST_POOLED_PAIRS = 600, 150, 40, 8
_POOLED_SIZE, _POOLED_PAIR_SIZE = 4, 2
_CURVE_SIZES, _PAIR_SIZES, _WAVE_SIZES = (12, 48), (4, 8), (2, 24)
_DEGREES = (2, 3, 5)
_NEW_LINES, _NEW_CURVES, _NEW_PAIRS, _MOST_PAIRED = 40, 12, 10, 40
_ROWS_FOR_A_TERM = 16
_WAVE_BINS = 1 << 12
_FITTED_HARMONICS = 6
_LEAST_CYCLES = 3  # A curve follows fewer.
_LEAST_ROWS = 5  # On one side of a step, roughly.


class Residuals(NamedTuple):
    """What a fit leaves of each row: weight × error, in the noise's deviations; and the weight."""

    pulls: Floats
    weights: Floats


class Repertoire(NamedTuple):
    """What a search may use, and how it judges."""

    effects: frozenset[Effect] = frozenset(Effect)
    degree: int = _DEGREES[-1]  # The highest of a polynomial.
    penalty: float | None = None  # Nats for each coefficient, in place of the mixture's length.

    def allows(self, term: Term) -> bool:
        """Whether all its factors may be used."""
        return all(
            each.effect in self.effects
            and (each.effect is not Effect.POWERS or each.size < self.degree)
            for each in term
        )


def line_of(column: int, marginal: Marginal) -> Factor:
    """The simplest factor of a column that varies."""
    if marginal.categorical and marginal.distinct > 2:
        return Factor(column, Effect.LEVELS, marginal.knots.size)
    return Factor(column, Effect.LINE)


def first_pools(marginals: Sequence[Marginal]) -> list[list[Term]]:
    """Sets of terms that may share one prior variance, as the lines of a ridge regression do.

    They are the lines, the lines in logarithms, and gentle curves.
    """
    lines: list[Term] = []
    logs: list[Term] = []
    for column, marginal in enumerate(marginals):
        if marginal.missing and marginal.distinct:
            lines.append((Factor(column, Effect.MISSING),))
            logs.append(lines[-1])
        if marginal.varies and _is_plain(marginal):
            lines.append((line_of(column, marginal),))
            logs.append((Factor(column, Effect.LOG),) if marginal.shift else lines[-1])
    curves: list[Term] = [
        (_curve(column, marginal, Effect.ROUGH, _POOLED_SIZE),)
        for column, marginal in enumerate(marginals)
        if _bends(marginal)
    ]
    pools = [lines[:: len(lines) // (_MOST_POOLED_LINES + 1) + 1]]
    pools += [logs] * (logs != lines and len(logs) <= _MOST_POOLED_LOGS)
    pools += [curves] * (len(curves) <= _MOST_POOLED_CURVES)
    return [pool for pool in pools if pool]


class Screen:
    """Proposes terms for the columns of a table, which has a row for each."""

    def __init__(self, table: Floats, marginals: Sequence[Marginal]) -> None:
        self._table, self._marginals = table, marginals
        self._orders: dict[int, tuple[NDArray[np.intp], NDArray[np.intp]]] = {}

    def singles(self, left: Residuals, tried: Container[Term], used: Iterable[Term]) -> list[Term]:
        """Terms in one column: lines, levels, curves, steps and waves."""
        lines: list[tuple[float, Term]] = []
        curves: list[tuple[float, int]] = []
        for column, marginal in enumerate(self._marginals):
            plain = [line_of(column, marginal)] * marginal.varies
            plain += [Factor(column, Effect.LOG)] * bool(marginal.shift)
            plain += [Factor(column, Effect.MISSING)] * bool(marginal.missing and marginal.distinct)
            lines += [
                (self._gain((each,), left), (each,)) for each in plain if (each,) not in tried
            ]
            if _bends(marginal):
                curve = _curve(column, marginal, Effect.ROUGH, _CURVE_SIZES[0])
                curves.append((self._gain((curve,), left), column))
        found = [term for gain, term in sorted(lines, reverse=True)[:_NEW_LINES] if gain > 0]
        bent = [column for _, column in sorted(curves, reverse=True)]
        for column in bent[: self._affordable(_NEW_CURVES)]:
            marginal = self._marginals[column]
            found += [
                (_curve(column, marginal, effect, _CURVE_SIZES[0]),)
                for effect in (Effect.SMOOTH, Effect.ROUGH)
            ]
            found += [(_curve(column, marginal, Effect.POWERS, each - 1),) for each in _DEGREES]
        for column in bent[:_NEW_LINES]:
            found += [(Factor(column, Effect.ABOVE, 1, self._cut(column, left)),)]
            found += self._waves(column, left)
        return found + [larger for term in used for larger in self._larger(term, left)]

    def pairs(self, left: Residuals, tried: Container[Term], strengths: Floats) -> list[Term]:
        """Products for the most promising pairs: of curves, of lines and of steps."""
        factors = self._paired(strengths, _MOST_PAIRED, _PAIR_SIZES[0])
        if len(factors) < 2:
            return []
        basis = design_of([(factor,) for factor in factors], self._marginals, self._table)
        pulls, starts = (basis * left.pulls) @ basis.T, np.cumsum([0, *(f.size for f in factors)])
        basis *= basis * np.sqrt(left.weights)
        gains = _gains(pulls, basis @ basis.T, left)
        gains = np.add.reduceat(np.add.reduceat(gains, starts[:-1], 1), starts[:-1], 2).max(axis=0)
        firsts, seconds = np.triu_indices(len(factors), 1)
        found: list[Term] = []
        new = 0
        for at in np.argsort(-gains[firsts, seconds], kind="stable"):
            pair = factors[firsts[at]], factors[seconds[at]]
            if (new := new + (pair not in tried)) > self._affordable(_NEW_PAIRS):
                break
            lines = tuple(line_of(each.column, self._marginals[each.column]) for each in pair)
            found += [pair, lines]
            if all(each.effect is Effect.LINE for each in lines):
                found.append(self._corner(pair[0].column, pair[1].column, left))
        return found

    def pooled_pairs(self, strengths: Floats) -> list[Term]:
        """Gentle products of all pairs among the strongest columns."""
        factors = self._paired(strengths, _MOST_POOLED_PAIRS, _POOLED_PAIR_SIZE)
        factors = [factor for factor in factors if factor.size <= _POOLED_SIZE]
        return [(first, second) for first in factors for second in factors if first < second]

    def _affordable(self, most: int) -> int:
        """Few rows can pay for few terms."""
        return min(most, 1 + self._table.shape[1] // _ROWS_FOR_A_TERM)

    def _paired(self, strengths: Floats, most: int, size: int) -> list[Factor]:
        ranked = [(int(at), self._marginals[at]) for at in np.argsort(-strengths, kind="stable")]
        factors = [
            _curve(at, each, Effect.ROUGH, size) if _bends(each) else line_of(at, each)
            for at, each in ranked
            if each.varies and _is_plain(each)
        ]
        return sorted(factors[:most])

    def _gain(self, term: Term, left: Residuals) -> float:
        if len(term) == 1 and term[0].effect is Effect.LEVELS:  # Their basis may be huge.
            codes, knots = self._table[term[0].column], self._marginals[term[0].column].knots
            places = np.where(np.isin(codes, knots), np.searchsorted(knots, codes), knots.size)
            pulls, weights = (np.bincount(places, each)[: knots.size] * 1.0 for each in left)
            return float(_gains(pulls, weights, left).sum(axis=1).max())
        basis = design_of([term], self._marginals, self._table)
        basis -= (basis @ left.weights / left.weights.sum())[:, None]
        return float(_gains(basis @ left.pulls, basis**2 @ left.weights, left).sum(axis=1).max())

    def _larger(self, term: Term, left: Residuals) -> Iterator[Term]:
        """The same curve or surface with finer detail, if the residuals show any."""
        size = (_CURVE_SIZES if len(term) == 1 else _PAIR_SIZES)[1]
        for effect in (Effect.SMOOTH, Effect.ROUGH):
            larger = tuple(
                _curve(each.column, self._marginals[each.column], effect, size)
                if each.effect in (Effect.SMOOTH, Effect.ROUGH)
                else each
                for each in term
            )
            if larger != term and self._gain(larger, left) > 1:
                yield larger

    def _cut(self, column: int, left: Residuals) -> float:
        """The value after which a step fits best."""
        values = self._table[column]
        if column not in self._orders:
            order = np.argsort(values, kind="stable")
            self._orders[column] = order, np.flatnonzero(values[order[1:]] > values[order[:-1]])
        order, ends = self._orders[column]
        if not ends.size:
            return float(self._marginals[column].knots[0])
        pulls, weights = (np.cumsum(each[order])[np.append(ends, -1)] for each in left)
        scores = _step_scores(pulls[:-1], weights[:-1], pulls[-1], weights[-1], values.size)
        return float(values[order[ends[scores.argmax()]]])

    def _corner(self, first: int, second: int, left: Residuals) -> Term:
        """The product of two steps that fits best: found on the knots, and then exactly."""
        knots = [self._marginals[column].knots for column in (first, second)]
        rows, columns = (
            np.searchsorted(each[:-1], self._table[column])
            for each, column in zip(knots, (first, second), strict=True)
        )
        shape, cells = (knots[0].size, knots[1].size), rows * knots[1].size + columns
        pulls, weights = (
            _quadrants(np.bincount(cells, each, math.prod(shape)).reshape(shape)) for each in left
        )
        scores = _step_scores(pulls, weights, 0.0, float(left.weights.sum()), cells.size)
        best = np.unravel_index(scores.argmax(), scores.shape)
        factors = [
            Factor(column, Effect.ABOVE if above else Effect.BELOW, 1, float(each[at]))
            for column, each, above, at in zip((first, second), knots, best, best[2:], strict=False)
        ]
        for own in (0, 1):
            inside = design_of([(factors[1 - own],)], self._marginals, self._table)[0]
            inside -= inside @ left.weights / left.weights.sum()
            within = Residuals(left.pulls * inside, left.weights * inside**2)
            factors[own] = factors[own]._replace(place=self._cut(factors[own].column, within))
        return tuple(factors)

    def _waves(self, column: int, left: Residuals) -> list[Term]:
        """A sinusoid and a periodic curve, if the periodogram has a peak that noise would not."""
        marginal = self._marginals[column]
        most = min(marginal.distinct, _WAVE_BINS) // 2
        if most <= 2 * _LEAST_CYCLES:
            return []
        places = np.nan_to_num(marginal.scaled(self._table[column]), nan=0.5).clip(0, 1)
        binned = np.bincount(np.rint(places * (_WAVE_BINS - 1)).astype(np.intp), left.pulls)
        power = periodogram(binned, 4 * _WAVE_BINS)[4 * _LEAST_CYCLES : 4 * most]
        if not power.max() > (left.pulls @ left.pulls) * math.log(1e4 * most):
            return []
        # A spike's harmonics are all as strong, and the lowest is wanted.
        first = int(np.argmax(power > 0.7 * power.max()))
        cycles = _LEAST_CYCLES + np.array([first + power[first : first + 4].argmax()]) / 4
        errors = left.pulls / np.maximum(left.weights, 1e-300)
        seen = Observations(places - 0.5, errors, np.ones((1, places.size)), left.weights, 1e-9)
        for harmonics in (1, int(np.clip(most / cycles[0] - 1, 1, _FITTED_HARMONICS))):
            cycles, deviations, *_ = fit_sinusoids(seen, cycles, (1, most), harmonics)
        span = float(np.ptp(marginal.knots))
        whole = span / max(round(span / cycles[0]), 1)  # Periods are often whole numbers.
        best = whole if abs(whole - cycles[0]) < 3 * deviations[0] else float(cycles[0])
        place = round(best * 2**WAVE_BITS) / 2**WAVE_BITS
        return [(Factor(column, Effect.WAVE, size, place),) for size in _WAVE_SIZES]


def _is_plain(marginal: Marginal) -> bool:
    return not marginal.categorical or marginal.distinct <= FEW_LEVELS


def _bends(marginal: Marginal) -> bool:
    return not marginal.categorical and marginal.varies and marginal.distinct > 2


def _curve(column: int, marginal: Marginal, effect: Effect, size: int) -> Factor:
    return Factor(column, effect, min(size, marginal.distinct - 1 - (effect is Effect.POWERS)))


def _gains(pulls: NDArray[Any], lengths: NDArray[Any], left: Residuals) -> Floats:
    """The nats that each function would save alone, under each of several prior variances."""
    variances = 4.0 ** np.arange(-1, 14).reshape(-1, *[1] * pulls.ndim) / left.weights.sum()
    ratios = variances * lengths
    return np.asarray((variances * pulls**2 / (1 + ratios) - np.log1p(ratios)) / 2)


def _step_scores(pulls: Floats, weights: Floats, pull: float, weight: float, rows: int) -> Floats:
    """What a mean of their own saves for sets of rows with these sums, given the sums over all."""
    shares = weights / (weight + 1e-300)
    return np.asarray((pulls - pull * shares) ** 2 / (shares * (1 - shares) + _LEAST_ROWS / rows))


def _quadrants(cells: NDArray[Any]) -> Floats:
    """The sums of a table's corners, by the side of the row, that of the column, and the two."""
    sums = cells.cumsum(axis=0).cumsum(axis=1)
    both, rows, columns = sums[:-1, :-1], sums[:-1, -1:], sums[-1:, :-1]
    return np.array([[both, rows - both], [columns - both, sums[-1, -1] - rows - columns + both]])
