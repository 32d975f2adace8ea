"""The ARMA orders of one series, and their lengths by each criterion."""

import math
from functools import partial
from typing import Any

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.data.grid import Grid
from kcomplex.data.value import Data
from kcomplex.families.arma.additive_outliers import Mended, without_outliers
from kcomplex.families.arma.likelihood import (
    Solution,
    StandardSeries,
    evaluate,
    fit_ml,
    prior_curvature,
    standardised,
)
from kcomplex.families.arma.model import in_units
from kcomplex.families.arma.process import Floats
from kcomplex.families.arma.rounding import on_lattice, with_noise
from kcomplex.families.arma.search import TOLERANCE, Order, OrderSearch
from kcomplex.model.model import Fit
from kcomplex.model.outliers import NO_STRAYS, gross, matters
from kcomplex.model.priors import count_bits, frame_bits
from kcomplex.runtime.lazy import lazy
from kcomplex.selection.criteria import PENALISED, Candidates, Likelihoods
from kcomplex.selection.holdout import (
    as_lengths,
    folds,
    growing_blocks,
    student_bits,
    summed_losses,
)

_LN2 = math.log(2)
_GROWTH = 1.5
_FIRST_BLOCK = 4
_FINE_TOLERANCE = 1e-7  # Nats, for estimates that users see.
_PATIENCE = 2


def most_lags(count: int) -> int:
    """The most p + q that `count` values support. With many more, any series fits exactly."""
    return max(0, (count - 2) // 2)


class ArmaCandidates(Candidates):
    """Every order gives a density to all the values: the first ones by the stationary law."""

    def __init__(
        self,
        data: Data,
        grid: Grid,
        orders: list[Order],
        criterion: str,
        n_jobs: int | None,
        mended: Mended | None = None,
    ) -> None:
        self.subject, self.grid, self.orders = Subject(data), grid, orders
        self.names, self._n_jobs = [("arma", order) for order in orders], n_jobs
        # What is fitted. A witness codes the data itself, outliers and all.
        self.steps, self.outliers = mended or (grid.steps(data.values), NO_STRAYS)
        self.series = standardised(self.steps)
        self._by_likelihood = criterion in PENALISED
        self._estimates: dict[Order, Solution] = {}

    @lazy
    def modes(self) -> dict[Order, Solution]:
        """Each order's most probable point under the mixture's prior."""
        return OrderSearch(self.series, self.orders, prior=True).run()

    @lazy
    def maxima(self) -> dict[Order, Solution]:
        """Each order's maximum of the likelihood."""
        return OrderSearch(self.series, self.orders, prior=False).run(self.modes)

    @property
    def leader(self) -> Solution:
        """The mode of the order that the mixture chooses."""
        return self.modes[self.orders[int(self.scores("mixture").argmin())]]

    def estimate(self, order: Order) -> Solution:
        """The maximum next to the point that the criterion judged, to full accuracy."""
        if order not in self._estimates:
            judged = (self.maxima if self._by_likelihood else self.modes)[order]
            start = evaluate(self.series, order[0], judged.point)
            self._estimates[order] = fit_ml(self.series, start, False, _FINE_TOLERANCE)
        return self._estimates[order]

    def scores(self, criterion: str) -> Floats:
        """Each criterion judges the series that it would as `criterion=`.

        The penalised likelihoods keep additive outliers, and the codes may set them aside.
        """
        penalised = criterion in PENALISED
        if self.outliers.places.size if penalised else self._by_likelihood:
            return self._counterpart.scores(criterion)
        return super().scores(criterion)

    @lazy
    def _counterpart(self) -> "ArmaCandidates":
        """The same orders, as the other kind of criterion fits them."""
        criterion = "mixture" if self._by_likelihood else "bic"
        return robust_candidates(self.subject.data, self.grid, self.orders, criterion, self._n_jobs)

    def fit(self, index: int) -> Fit:
        order, data = self.orders[index], self.subject.data
        lattice = on_lattice(self.series, self.modes[order], _PATIENCE)
        estimator = partial(self._estimate_in_units, order)
        return with_noise(data.form, self.grid, self.grid.steps(data.values), lattice, estimator)

    def likelihoods(self) -> Likelihoods:
        nats = np.array([self.maxima[order].nats for order in self.orders])
        unit_bits = math.log2(self.series.spread) + math.log2(self.grid.precision)
        parameters = np.array([p + q + 2.0 for p, q in self.orders])
        return Likelihoods(
            nats / _LN2 + self.steps.size * unit_bits + self.outliers.bits, parameters
        )

    def mixture(self) -> Floats:
        """By Laplace's approximation around each mode."""
        modes, count = [self.modes[order] for order in self.orders], self.steps.size
        fitted = np.array([mode.nats for mode in modes]) + count * math.log(self.series.spread)
        stated: Floats = np.array(
            [mode.cost(True) - mode.nats + _occam_nats(mode) for mode in modes]
        )
        stated += math.log(count / math.pi) / 2  # The peak's width in ln σ.
        return as_lengths(fitted / _LN2) + stated / _LN2 + self._preamble_bits

    def prequential(self) -> Floats:
        """Each block is predicted by a search that has seen only the values before it."""
        series, bits = self.series, np.zeros(len(self.orders))
        first = series.values[:_FIRST_BLOCK] * series.spread
        bits += student_bits(first, series.spread**2, _FIRST_BLOCK)
        blocks = growing_blocks(_FIRST_BLOCK, self.steps.size, _GROWTH)
        bits += summed_losses(self._block_bits, blocks, self.steps.size, self._n_jobs)
        return as_lengths(bits) + self._preamble_bits

    def cv(self) -> Floats:
        """Each stretch's one-step errors, under a fit that leaves those errors out."""
        if self.steps.size < 2 * _FIRST_BLOCK:
            return self._undefined()
        count, loss_bits = self.steps.size, partial(self._fold_bits, self.modes)
        bits = summed_losses(loss_bits, folds(count), count, self._n_jobs)
        return as_lengths(bits) + self.outliers.bits

    def _block_bits(self, block: slice) -> Floats:
        past = standardised(self.steps[: block.start])
        shifted = (self.steps[: block.stop] - self.steps[0]) / past.spread
        whole = past._replace(values=shifted + past.values[0])
        orders = [order for order in self.orders if sum(order) <= block.start // 4]
        found = OrderSearch(past, orders, prior=True).run()
        losses = {order: _loss_bits(whole, found[order], block, block.start) for order in found}
        for p, q in self.orders:  # An order that is still too large stands on a smaller one.
            losses.setdefault((p, q), losses.get((p, q - 1) if q else (p - 1, 0), 0.0))
        return np.array([losses[order] for order in self.orders])

    def _fold_bits(self, modes: dict[Order, Solution], fold: slice) -> Floats:
        rest, bits = self.series._replace(held_out=fold), []
        for order in self.orders:
            start = evaluate(rest, order[0], modes[order].point)
            solution = fit_ml(rest, start, True, 10 * TOLERANCE)
            bits.append(_loss_bits(self.series, solution, fold, rest.counted))
        return np.array(bits)

    @property
    def _preamble_bits(self) -> Floats:
        order_bits = np.array([count_bits(p) + count_bits(q) for p, q in self.orders])
        frame = frame_bits(self.series.origin, self.series.spread)
        return np.asarray(order_bits + frame + self.outliers.bits)

    def _estimate_in_units(self, order: Order) -> dict[str, Any]:
        solution, (_, origin, spread, _) = self.estimate(order), self.series
        process = solution.process._replace(mean=origin + spread * solution.process.mean)
        return in_units(process, spread * math.sqrt(solution.variance), self.grid)


def robust_candidates(
    data: Data, grid: Grid, orders: list[Order], criterion: str, n_jobs: int | None
) -> ArmaCandidates:
    """The orders fitted to the series as it is, or without its outliers if that code is shorter."""
    plain = ArmaCandidates(data, grid, orders, criterion, n_jobs)
    if criterion in PENALISED:  # These have their usual meaning.
        return plain
    usual, series = plain.leader, plain.series
    _, (means, variances, *_) = evaluate(series, usual.p, usual.point)
    if not gross(series.spread * (series.values - means) / np.sqrt(variances)).size:
        return plain
    others = (
        ArmaCandidates(data, grid, orders, criterion, n_jobs, each)
        for each in without_outliers(plain.steps)
    )
    best = min([plain, *others], key=lambda each: each.scores("mixture").min())
    before, after = (each.leader.variance * each.series.spread**2 for each in (plain, best))
    return best if matters(best.leader.order == usual.order, before, after) else plain


def _occam_nats(mode: Solution) -> float:
    """-ln of the volume of the posterior's peak."""
    information, curvature = np.asarray(mode.information), prior_curvature(mode.point)
    if information.ndim == 1:
        log_determinant = np.log(information + curvature).sum()
    else:
        log_determinant = np.linalg.slogdet(information + np.diag(curvature))[1]
    return float(log_determinant - mode.point.size * math.log(2 * math.pi)) / 2


def _loss_bits(series: StandardSeries, solution: Solution, part: slice, fitted: int) -> float:
    """The bits of `part` of the grid steps, under a solution that was fitted to `fitted` values."""
    _, (means, variances, *_) = evaluate(series, solution.p, solution.point)
    size = solution.point.size
    freedom = max(fitted - size, 1)
    variance = solution.variance * (fitted + size) / freedom  # Akaike's final prediction error.
    errors = (series.values - means)[part]
    return student_bits(
        errors * series.spread, variance * series.spread**2 * variances[part], freedom
    )
