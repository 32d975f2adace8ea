"""The best subset of each size, with its lengths by each criterion."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.coefficients import quantise
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.data.recorded import Recorded
from kcomplex.families.linear.amounts import WHOLE_PATH, Subsets, subsets_for
from kcomplex.families.linear.design import Indices
from kcomplex.families.linear.expansion import Expansion, Shaping, Shapings
from kcomplex.families.linear.lengths import fitted_bits, nml_bits
from kcomplex.families.linear.logistic import Columns, Logistic, LogisticSearch, label_nats
from kcomplex.families.linear.model import FeatureModel
from kcomplex.families.linear.regression import Regression, Weights
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise_fit import rescaled
from kcomplex.model.noise_search import Composed
from kcomplex.model.priors import frame_bits
from kcomplex.model.regression import Outcome, is_logged, law_of_labels
from kcomplex.selection.criteria import Candidates, Likelihoods
from kcomplex.selection.holdout import (
    as_lengths,
    folds,
    growing_blocks,
    student_bits,
    summed_losses,
)

Split = tuple[Indices, Indices, int]  # The known rows, the unseen ones, and the most columns.

_FIRST_BLOCK = 3
_GROWTH = 1.5


class Unrounded(NamedTuple):
    """A candidate's fit as it predicts."""

    sums: list[Weights]
    scale: float | None = None  # That of least squares' noise at a weight of 1, as likeliest,
    deviation: float | None = None  # and as unbiased.
    freedom: float = math.inf


class FeatureCandidates(Candidates):
    """One subset for each size, all under the same noise and with the same shaping of columns."""

    def __init__(
        self, expansion: Expansion, y: Recorded, columns: list[Columns], n_jobs: int | None
    ) -> None:
        self.subject, self.expansion, self.y = Subject(y.data, conditional=True), expansion, y
        self.columns, self._n_jobs = columns, n_jobs
        self._sizes = [len(each) for each in columns]  # Of the subsets that the search found.
        self.names = [("features", len(each)) for each in columns]

    shapings: Shapings
    noise: Outcome
    exact: bool
    _rows: Indices  # Those that are fitted.
    _added_bits: float = 0.0  # What the refits' losses lack of y's own length.

    @abstractmethod
    def unrounded(self, index: int) -> Unrounded:
        """A candidate's own fit."""

    @abstractmethod
    def _losses(self, split: Split) -> dict[int, float]:
        """By size, the bits of the unseen rows under the best subset on the known ones."""

    @abstractmethod
    def _first_bits(self, rows: Indices) -> float:
        """The bits of the rows that come before any fit."""

    def design(self, index: int) -> Floats:
        """A candidate's regressors."""
        return self.expansion.design(self.columns[index], self.shapings)

    def fit(self, index: int) -> Fit:
        (sums, scale, *_), steps, columns = self.unrounded(index), self.y.steps, self.columns[index]
        weights = tuple(quantise(each.triangle, self._rows.size) for each in sums)
        shapings = {at: self.shapings.get(at, Shaping()) for at in columns}
        fields = self.y.data.form, self.expansion, columns, shapings, self.y.grid, self.noise
        model = FeatureModel(*fields, weights, (np.array([each.values for each in sums]), scale))
        model = model.completed()
        noise, location = model.noise, model.location
        if not isinstance(noise, NoiseModel):
            return Fit(model, parameter_bits(model), noise.data_bits(location, steps))
        noise, data_bits = rescaled(noise, steps, location)
        model = replace(model, noise=noise)
        return Fit(model, parameter_bits(model), data_bits)

    def prequential(self) -> Floats:
        """Each block of the shuffled rows, by the best subsets on the rows before it."""
        rows = np.random.default_rng(0).permutation(self._rows)
        blocks = growing_blocks(_FIRST_BLOCK, rows.size, _GROWTH)
        parts = [(rows[: each.start], rows[each], (each.start - 2) // 2) for each in blocks]
        bits = np.full(len(self.names), self._first_bits(rows)) + self._summed_losses(parts)
        return as_lengths(bits + self._added_bits) + math.log2(bits.size)

    def cv(self) -> Floats:
        """Five folds. Each runs the search again, or the choice of columns would see its test."""
        rows = np.random.default_rng(0).permutation(self._rows)
        if rows.size < _FIRST_BLOCK:
            return self._undefined()
        parts = [(np.delete(rows, fold), rows[fold], rows.size) for fold in folds(rows.size)]
        return as_lengths(self._summed_losses(parts) + self._added_bits)

    def _summed_losses(self, parts: list[Split]) -> Floats:
        return summed_losses(self._loss_bits, parts, self.expansion.numbers.size, self._n_jobs)

    def _loss_bits(self, split: Split) -> Floats:
        """A size that the known rows cannot support takes the largest that they can."""
        sizes, (known, unseen, most) = self._sizes, split
        bits = np.zeros(len(sizes))
        with np.errstate(over="ignore", invalid="ignore"):  # An unseen row may lie far out.
            losses = self._losses((known, unseen, min(most, sizes[-1])))
        for size, loss in losses.items():
            bits[np.searchsorted(sizes, size) :] = math.inf if math.isnan(loss) else loss
        return bits


class AmountCandidates(FeatureCandidates):
    """Most criteria see only a subset's size and sum of squares, on the noise's working scale."""

    noise: NoiseModel

    def __init__(
        self,
        expansion: Expansion,
        y: Recorded,
        found: Subsets,
        chosen: Composed,
        also: Columns,
        n_jobs: int | None,
    ) -> None:
        # The columns that the odds of a point mass need are in every candidate.
        wholes = [tuple(sorted({*each, *also})) for each in found.columns]
        ranked = np.argsort(-found.mixture, kind="stable").tolist()
        kept = [at for _, at in sorted({len(wholes[at]): at for at in ranked}.items())]
        found = found.taken(kept)
        super().__init__(expansion, y, [wholes[at] for at in kept], n_jobs)
        self._sizes = [len(each) for each in found.columns]
        self.shapings, self.noise, self.exact = found.shapings, chosen.noise, found.exact
        self._found, self._rows, totals = found, np.flatnonzero(found.working.weights), found.totals
        self._latest = chosen.located.fitted  # The search for the noise may have made the best fit.
        self._fitted = np.array([fitted_bits(totals, each) for each in found.squares])
        self._frame_bits = frame_bits(totals.level, math.sqrt(totals.empty.squares / totals.count))
        prices = {
            at: expansion.shaping_bits(at, self.shapings.get(at, Shaping()), is_logged(self.noise))
            for at in set().union(*self.columns)
        }
        self._shaping_bits = np.array([sum(map(prices.__getitem__, each)) for each in self.columns])
        if (plain := self.noise.plain) is None or plain.law:
            leader = self._fitted[found.mixture.argmin()]
            self._added_bits = chosen.bits - chosen.located.bits - float(leader)

    def unrounded(self, index: int) -> Unrounded:
        shapings, columns, working, fit = self._latest
        wanted = self.shapings, self.columns[index]
        if (shapings, columns) != wanted or working is not self._found.working:
            fit = Regression.of(self.design(index), *self._found.working[:2])
        sums, steps = [fit.weights], self.y.steps
        if self.noise.atom and self.noise.rows.width:
            heaped = 1 * (steps == self.noise.atom.value)
            sums += Logistic.of(self.design(index), heaped, 2).weights(steps.size)
        if not isinstance(self.noise.law, Continuous):
            return Unrounded(sums)
        scale = math.sqrt(fit.squares / self._rows.size)
        return Unrounded(sums, scale, math.sqrt(fit.variance), fit.freedom)

    def likelihoods(self) -> Likelihoods:
        bits = (
            self._fitted + self._added_bits + self.y.steps.size * math.log2(self.y.grid.precision)
        )
        return Likelihoods(bits, np.array(self._found.sizes) + 2.0)

    def mixture(self) -> Floats:
        return self._as_lengths(self._found.mixture)

    def nml(self) -> Floats:
        found = self._found
        subsets = zip(map(len, found.columns), found.sizes, found.squares, strict=True)
        return self._as_lengths(np.array([nml_bits(found.totals, *each) for each in subsets]))

    def _as_lengths(self, bits: Floats) -> Floats:
        fitted = self._fitted + self._added_bits
        excess = as_lengths(fitted)[0] - self._fitted[0]
        return np.asarray(bits + excess + self._frame_bits + self._shaping_bits)

    def _first_bits(self, rows: Indices) -> float:
        y = self._found.working.response[rows] - self._found.totals.level
        return student_bits(y[:_FIRST_BLOCK], float(y.var()) + 1, _FIRST_BLOCK) + self._frame_bits

    def _losses(self, split: Split) -> dict[int, float]:
        (known, unseen, most), (response, weights, *_) = split, self._found.working
        some, losses = np.zeros(weights.size), {}
        some[known] = weights[known]
        working = self._found.working._replace(weights=some)
        for columns in subsets_for(
            self.expansion, self.shapings, working, most, WHOLE_PATH
        ).columns:
            design = self.expansion.design(columns, self.shapings)
            fit = Regression.of(design[known], response[known], weights[known])
            errors = (response[unseen] - fit.weights.sums(design[unseen])) * weights[unseen] ** 0.5
            variances = fit.variance + fit.weights.variances(design[unseen]) * weights[unseen]
            losses[len(columns)] = (
                student_bits(errors, variances, fit.freedom) if fit.freedom else math.inf
            )
        return losses


class LabelCandidates(FeatureCandidates):
    """Logistic regressions. y's steps are its classes, from 0."""

    exact = False

    def __init__(
        self, expansion: Expansion, y: Recorded, most: int, shaped: bool, n_jobs: int | None
    ) -> None:
        self._classes, self._rows = int(y.steps.max()) + 1, np.arange(y.steps.size)
        search = self._search = LogisticSearch(expansion, y.steps, self._classes, self._rows)
        columns = search.run(most)
        if shaped and search.reshape(min(columns, key=search.bits)):
            columns = search.run(most)
        super().__init__(expansion, y, columns, n_jobs)
        self.shapings, self.noise = search.shapings, law_of_labels(y.steps.size, self._classes)

    def unrounded(self, index: int) -> Unrounded:
        return Unrounded(self._search.fit(self.columns[index]).weights(self._rows.size))

    def likelihoods(self) -> Likelihoods:
        fits = [self._search.fit(each) for each in self.columns]
        sizes = np.array([each.values.size for each in fits], np.float64)
        return Likelihoods(np.array([each.data_bits for each in fits]), sizes)

    def mixture(self) -> Floats:
        return np.array([self._search.bits(each) for each in self.columns])

    def _first_bits(self, rows: Indices) -> float:
        return min(_FIRST_BLOCK, rows.size) * math.log2(self._classes)

    def _losses(self, split: Split) -> dict[int, float]:
        known, unseen, most = split
        search = LogisticSearch(self.expansion, self.y.steps, self._classes, known)
        search.shapings, losses = self.shapings, {}
        for columns in search.run(most, whole_path=True):
            scores = search.fit(columns).scores(
                self.expansion.design(columns, self.shapings)[unseen]
            )
            losses[len(columns)] = label_nats(scores, self.y.steps[unseen])[0] / LN2
        return losses
