"""The best subset of each size, with its lengths by each criterion."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.coefficients import quantise
from kcomplex.data.grid import Grid
from kcomplex.data.matrices import Matrix
from kcomplex.data.value import Data
from kcomplex.families.linear.design import Design, Indices
from kcomplex.families.linear.model import FeatureModel, Floats, linear_means, standardise
from kcomplex.families.linear.regression import Regression
from kcomplex.families.linear.robust import robust_search
from kcomplex.families.linear.search import best_subsets
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise import fit_noise
from kcomplex.model.residuals import residuals_of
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


class FeatureCandidates(Candidates):
    """Most criteria see only a subset's size and sum of squares, so one subset a size is enough."""

    def __init__(
        self,
        matrix: Matrix,
        data: Data,
        grid: Grid,
        most: int | None,
        criterion: str,
        n_jobs: int | None,
    ) -> None:
        self.subject, self.matrix, self.grid = Subject(data, conditional=True), matrix, grid
        self.steps: NDArray[np.int64] = grid.steps(data.values)
        found = self._found = robust_search(matrix.values, self.steps, most, criterion)
        self.columns, self.exact, self.strays = found.columns, found.exact, found.strays
        self.names = [("features", len(columns)) for columns in self.columns]
        self._stated_bits, self._n_jobs = found.frame_bits + found.strays.bits, n_jobs

    def regression(self, index: int) -> Regression:
        """A candidate's least-squares fit."""
        return Regression(self.matrix.values, self.steps, self.columns[index], self._found.rows)

    def fit(self, index: int) -> Fit:
        columns, regression, count = self.columns[index], self.regression(index), self.steps.size
        fitted = count - self.strays.places.size
        quantised = quantise(regression.triangle, fitted)
        standard, _ = standardise(self.matrix.values[:, regression.columns])
        noise, data_bits = fit_noise(
            residuals_of(self.steps, linear_means(standard, quantised.values))
        )
        estimates = regression.weights, math.sqrt(regression.squares / fitted)
        form = self.subject.data.form
        model = FeatureModel(form, self.matrix, columns, self.grid, noise, quantised, estimates)
        return Fit(model, parameter_bits(model), data_bits)

    def likelihoods(self) -> Likelihoods:
        bits = self._found.fitted + self.strays.bits
        bits += self.steps.size * math.log2(self.grid.precision)
        return Likelihoods(bits, np.array([len(columns) + 2.0 for columns in self.columns]))

    def mixture(self) -> Floats:
        return self._as_lengths(self._found.mixture)

    def nml(self) -> Floats:
        return self._as_lengths(self._found.nml)

    def prequential(self) -> Floats:
        """Each block of the shuffled rows, by the best subsets on the rows before it."""
        rows = self._shuffled
        shifted = (self.steps[rows] - self.steps[rows.min()]).astype(np.float64)
        start = student_bits(
            shifted[:_FIRST_BLOCK] - shifted.mean(), float(shifted.var()) + 1, _FIRST_BLOCK
        )
        blocks = growing_blocks(_FIRST_BLOCK, rows.size, _GROWTH)
        parts = [(rows[: each.start], rows[each], (each.start - 2) // 2) for each in blocks]
        bits = np.full(len(self.names), start) + self._summed_losses(parts)
        return as_lengths(bits) + self._stated_bits + math.log2(bits.size)

    def cv(self) -> Floats:
        """Five folds. Each runs the search again, or the choice of columns would see its test."""
        rows = self._shuffled
        if rows.size < _FIRST_BLOCK:
            return self._undefined()
        parts = [(np.delete(rows, fold), rows[fold], rows.size) for fold in folds(rows.size)]
        return as_lengths(self._summed_losses(parts)) + self.strays.bits

    @property
    def _shuffled(self) -> Indices:
        return np.random.default_rng(0).permutation(np.arange(self.steps.size)[self._found.rows])

    def _as_lengths(self, bits: Floats) -> Floats:
        excess = as_lengths(self._found.fitted)[0] - self._found.fitted[0]
        return np.asarray(bits + excess + self._stated_bits)

    def _summed_losses(self, parts: list[Split]) -> Floats:
        return summed_losses(self._loss_bits, parts, self.matrix.values.size, self._n_jobs)

    def _loss_bits(self, split: Split) -> Floats:
        """A size that the known rows cannot support takes the largest that they can."""
        known, unseen, most = split
        values, steps = self.matrix.values[known], self.steps[known]
        design, sizes = Design(values, steps), [len(columns) for columns in self.columns]
        # Every size is wanted, so the search is told that larger is better.
        subsets, _ = best_subsets(design, min(most, sizes[-1]), lambda size, _: -size)
        bits = np.zeros(len(sizes))
        for members, _ in subsets:
            fit = Regression(values, steps, design.kept[list(members)].tolist())
            chosen = self.matrix.values[np.ix_(unseen, np.array(fit.columns, np.intp))]
            with np.errstate(over="ignore", invalid="ignore"):  # An unseen row may lie far out.
                errors = residuals_of(self.steps[unseen], fit.means(chosen))
                loss = student_bits(errors, fit.variances(chosen), fit.freedom)
            bits[np.searchsorted(sizes, len(members)) :] = math.inf if math.isnan(loss) else loss
        return bits
