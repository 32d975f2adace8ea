"""The whole search for an additive model of amounts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.families.additive.basis import GivenTable
from kcomplex.families.additive.labels import ROUNDS, fit_labels, sample_rows
from kcomplex.families.additive.screening import Repertoire
from kcomplex.families.additive.search import TermFit, TermSearch
from kcomplex.families.additive.sums import TermSum
from kcomplex.model.atoms import heaped_value
from kcomplex.model.composed import NoiseModel, Steps, Working
from kcomplex.model.laws import Continuous
from kcomplex.model.noise_fit import Parts, fit_noise_model
from kcomplex.model.noise_search import Composed, Located, choose_noise, plain_working
from kcomplex.model.regression import LEAST_HEAP, is_logged, median_start, with_chances
from kcomplex.model.scales import Rows

_MOST_MEDIANS = 8.0  # The most that an error counts for. Tuned on real tables.
_MANY_OUTLIERS = 5
_MUCH_BITS = 0.2  # For each row.


class AmountFit(NamedTuple):
    """y's location, the log odds that it is on a point mass if those need a sum, and the noise."""

    location: TermFit
    chance: TermFit | None
    noise: NoiseModel
    located: Floats  # The location at each row.


def fit_amounts(
    given: GivenTable, steps: Steps, grid: Grid, repertoire: Repertoire, robust: bool
) -> AmountFit:
    """Choose the terms and the noise on a sample of the rows, and fit them to all."""
    (table, marginals), sample = given, sample_rows(np.zeros(steps.size, np.int64))
    parts = Parts(robust=robust, atom=bool(np.mean(steps == heaped_value(steps)) > LEAST_HEAP))
    terms = TermSearch(table[:, sample], marginals, repertoire)
    best = _LocationSearch(terms, steps[sample], grid, parts).run()
    if best.located.location.size < steps.size:
        terms.move_to(table, best.located.fitted)
        location = TermSum.of(best.located.fitted, marginals, table).values(marginals, table)
        like = replace(best.noise, rows=Rows(steps.size), outliers=None)
        noise = fit_noise_model(like, steps, location, 0.0, parts).noise
        start = Composed(noise, Located(location, 0.0), 0.0)
        best = _LocationSearch(terms, steps, grid, parts).refitted(start)
    noise, located, bits, _ = best
    if noise.atom:
        (chance,), scores, more = fit_labels(given, 1 * (steps == noise.atom.value), repertoire)
        like = with_chances(noise, scores[:, 1])
        found = fit_noise_model(like, steps, located.location, located.variance, parts)
        if found.bits + located.bits + more < bits:
            return AmountFit(located.fitted, chance, found.noise, located.location)
    return AmountFit(located.fitted, None, noise, located.location)


class _LocationSearch(NamedTuple):
    terms: TermSearch
    steps: Steps
    grid: Grid
    parts: Parts

    def run(self) -> Composed:
        """Choose a transform and law about lines and gentle curves, and then the other terms."""
        best = first = self._chosen()
        if is_logged(first.noise):  # A line in a long-tailed column would make the mean explode.
            self.terms.narrow(first.located.fitted)
            self.terms.without_plain_lines()
            best = self._using(scales=False).refitted(first)
        best = self._grown(best)
        if best.noise.outlier_places.size >= _MANY_OUTLIERS:
            # Rows that are set aside suggest no terms, though a term may be what they need.
            whole = best._replace(noise=replace(best.noise, outliers=None))
            every = self._using(robust=False, scales=False)
            whole = every._grown(whole, [False])
            left = self._using(scales=False).refitted(whole).noise.outlier_places
            if left.size < best.noise.outlier_places.size / 2:
                self.terms.narrow(whole.located.fitted)
                best = min(best, self.refitted(every._grown(whole)), key=_bits)
            self.terms.narrow(best.located.fitted)
        # Terms that explain much may have misled the first choice by their absence.
        lead = first.rivals[0].bits - first.bits if first.rivals else math.inf
        misled = first.bits - best.bits > max(lead, _MUCH_BITS * self.steps.size)
        if misled and _branch(again := self._chosen()) != _branch(best):
            best = min(best, self._grown(again), key=_bits)
        self.terms.narrow(best.located.fitted)
        return best

    def refitted(self, best: Composed, thorough: bool = False) -> Composed:
        """One step for the terms, and one for the noise."""
        found = self.terms.fit(_evenly(best, self.steps, self.parts.robust), thorough=thorough)
        noise, bits = fit_noise_model(
            best.noise, self.steps, found.location, found.variance, self.parts
        )
        return Composed(noise, found, bits + found.bits)

    def _using(self, **parts: bool) -> "_LocationSearch":
        return self._replace(parts=self.parts._replace(**parts))

    def _chosen(self) -> Composed:
        steps, rows, even = self.steps, Rows(self.steps.size), self.parts._replace(scales=False)
        first = self.terms.fit(plain_working(steps, rows))
        starts = median_start(steps, first.location)
        return choose_noise(
            steps,
            self.grid,
            rows,
            lambda each, _: self.terms.fit(each),
            even,
            first=first,
            starts=starts,
        )

    def _grown(self, best: Composed, rounds: Sequence[bool] = ROUNDS) -> Composed:
        for left, pairs in zip(range(len(rounds), 0, -1), rounds, strict=True):
            self.terms.widen(_evenly(best, self.steps, self.parts.robust), best.located, pairs)
            best = (
                self.refitted(best, True) if left == 1 else self._using(scales=False).refitted(best)
            )
        self.terms.narrow(best.located.fitted)
        return best


def _evenly(found: Composed, steps: Steps, robust: bool) -> Working:
    """The next least-squares problem. Rows weigh alike unless the noise has no variance.

    No model of a real table is true, and the rows that weights would pass over are those with the
    largest errors in y.
    """
    law, location = found.noise.law, found.located.location
    heavy = robust and isinstance(law, Continuous) and law.tails
    working = replace(found.noise, scale=None).working(location, steps, heavy is Law.STUDENT2)
    if not heavy or heavy is Law.STUDENT2:
        return working
    # A wild row must not be able to pay for a term of its own.
    sizes = np.abs(working.response - location)
    reach = _MOST_MEDIANS * float(np.median(sizes[working.weights > 0])) + 1
    return working._replace(weights=working.weights / np.square(np.maximum(sizes / reach, 1)))


def _bits(found: Composed) -> float:
    return found.bits


def _branch(found: Composed) -> object:
    return type(found.noise.law), found.noise.transform.power, found.noise.atom is None
