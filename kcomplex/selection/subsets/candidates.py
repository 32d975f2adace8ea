"""The best subset of each size, with its lengths by each criterion."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.grid import Grid
from kcomplex.data.matrices import Matrix
from kcomplex.data.value import Data
from kcomplex.families.coefficients import quantise
from kcomplex.families.errors import residuals_of
from kcomplex.families.features import FeatureModel, Floats, linear_means, standardise
from kcomplex.families.model import Fit, parameter_bits
from kcomplex.families.noise import fit_noise
from kcomplex.selection.criteria import Candidates, Likelihoods
from kcomplex.selection.holdout import as_lengths, folds, growing_blocks, student_bits
from kcomplex.selection.responses import frame_bits
from kcomplex.selection.subsets.design import Design, Indices
from kcomplex.selection.subsets.lengths import fitted_bits, guiding_bits, mixture_bits, nml_bits
from kcomplex.selection.subsets.regression import Regression
from kcomplex.selection.subsets.search import best_subsets

_FIRST_BLOCK = 3
_GROWTH = 1.5


class FeatureCandidates(Candidates):
    """Most criteria see only a subset's size and sum of squares, so one subset a size is enough."""

    def __init__(
        self, matrix: Matrix, data: Data, grid: Grid, most: int | None, criterion: str
    ) -> None:
        self.subject, self.matrix, self.grid = Subject(data, conditional=True), matrix, grid
        self.steps: NDArray[np.int64] = grid.steps(data.values)
        design = Design(matrix.values, self.steps)
        subsets, self.exact = best_subsets(design, most, partial(guiding_bits, criterion, design))
        self.columns = [tuple(design.kept[list(each.members)].tolist()) for each in subsets]
        self.names = [("features", len(columns)) for columns in self.columns]
        self._frame_bits = frame_bits(design.level, math.sqrt(design.empty.squares / design.count))

        def lengths(bits: Callable[[Design, int, float], float]) -> Floats:
            return np.array([bits(design, len(members), squares) for members, squares in subsets])

        # These take no time, and so the design's copy of X need not be kept.
        self._fitted = np.array([fitted_bits(design, each.squares) for each in subsets])
        self._mixture, self._nml = lengths(mixture_bits), lengths(nml_bits)

    def regression(self, index: int) -> Regression:
        """A candidate's least-squares fit."""
        return Regression(self.matrix.values, self.steps, self.columns[index])

    def fit(self, index: int) -> Fit:
        columns, regression, count = self.columns[index], self.regression(index), self.steps.size
        quantised = quantise(regression.triangle, count)
        standard, _ = standardise(self.matrix.values[:, regression.columns])
        noise, data_bits = fit_noise(
            residuals_of(self.steps, linear_means(standard, quantised.values))
        )
        estimates = regression.weights, math.sqrt(regression.squares / count)
        form = self.subject.data.form
        model = FeatureModel(form, self.matrix, columns, self.grid, noise, quantised, estimates)
        return Fit(model, parameter_bits(model), data_bits)

    def likelihoods(self) -> Likelihoods:
        bits = self._fitted + self.steps.size * math.log2(self.grid.precision)
        return Likelihoods(bits, np.array([len(columns) + 2.0 for columns in self.columns]))

    def mixture(self) -> Floats:
        return self._as_lengths(self._mixture)

    def nml(self) -> Floats:
        return self._as_lengths(self._nml)

    def prequential(self) -> Floats:
        """Each block of the shuffled rows, by the best subsets on the rows before it."""
        rows = self._shuffled
        shifted = (self.steps - self.steps[0]).astype(np.float64)
        start = student_bits(
            shifted[rows[:_FIRST_BLOCK]] - shifted.mean(), float(shifted.var()) + 1, _FIRST_BLOCK
        )
        bits = np.full(len(self.names), start)
        for block in growing_blocks(_FIRST_BLOCK, rows.size, _GROWTH):
            bits += self._loss_bits(rows[: block.start], rows[block], (block.start - 2) // 2)
        return as_lengths(bits) + self._frame_bits + math.log2(bits.size)

    def cv(self) -> Floats:
        """Five folds. Each runs the search again, or the choice of columns would see its test."""
        rows = self._shuffled
        if rows.size < _FIRST_BLOCK:
            return self._undefined()
        parts = [(np.delete(rows, fold), rows[fold]) for fold in folds(rows.size)]
        return as_lengths(np.sum([self._loss_bits(*part, rows.size) for part in parts], axis=0))

    @property
    def _shuffled(self) -> Indices:
        return np.random.default_rng(0).permutation(self.steps.size)

    def _as_lengths(self, bits: Floats) -> Floats:
        excess = as_lengths(self._fitted)[0] - self._fitted[0]
        return np.asarray(bits + excess + self._frame_bits)

    def _loss_bits(self, known: Indices, unseen: Indices, most: int) -> Floats:
        """A size that the known rows cannot support takes the largest that they can."""
        values, steps = self.matrix.values[known], self.steps[known]
        design, sizes = Design(values, steps), [len(columns) for columns in self.columns]
        # Every size is wanted, so the search is told that larger is better.
        subsets, _ = best_subsets(design, min(most, sizes[-1]), lambda size, _: -size)
        bits = np.zeros(len(sizes))
        for members, _ in subsets:
            fit = Regression(values, steps, design.kept[list(members)].tolist())
            chosen = self.matrix.values[np.ix_(unseen, np.array(fit.columns, np.intp))]
            errors = residuals_of(self.steps[unseen], fit.means(chosen))
            loss = student_bits(errors, fit.variances(chosen), fit.freedom)
            bits[np.searchsorted(sizes, len(members)) :] = loss
        return bits
