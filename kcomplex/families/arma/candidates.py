"""The orders (p, q) of the form that the mixture chose, and their lengths by each criterion."""

import math
from functools import partial
from typing import Any

import numpy as np

from kcomplex.bounds.explanation import Subject
from kcomplex.coding.elementary import LN2
from kcomplex.data.aliases import Floats
from kcomplex.families.arma.additive_outliers import Fitted
from kcomplex.families.arma.kalman import predictions
from kcomplex.families.arma.mixture import ArmaMixture
from kcomplex.families.arma.model import in_units
from kcomplex.families.arma.scoring import Solution, fit_mode
from kcomplex.families.arma.search import TOLERANCE, Order, fit_orders
from kcomplex.families.arma.specification import Specification, prior_of
from kcomplex.families.arma.two_part import GridSeries
from kcomplex.model.model import Fit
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

_GROWTH = 1.5
_FIRST_BLOCK = 4
_FINE_TOLERANCE = 1e-7  # Nats, for estimates that users see.


class ArmaCandidates(Candidates):
    """Every order gives a density to all the values, the first ones included."""

    def __init__(
        self,
        subject: Subject,
        whole: GridSeries,
        search: ArmaMixture,
        criterion: str,
        n_jobs: int | None,
    ) -> None:
        self.subject, self.whole, self.search, self._n_jobs = subject, whole, search, n_jobs
        self.form = search.best.form
        self.series, self.orders = search.observed.working(self.form), search.orders_of(self.form)
        self.names = [("arma", order) for order in self.orders]
        self.modes = {order: search.found[self.specification(order)] for order in self.orders}
        self._by_likelihood = criterion in PENALISED
        self._estimates: dict[Order, Solution] = {}

    def specification(self, order: Order) -> Specification:
        """The form with these orders."""
        return self.form.with_order(*order)

    @lazy
    def maxima(self) -> dict[Order, Solution]:
        """Each order's maximum of the likelihood."""
        return fit_orders(self.series, self.form.orders, self.orders, self.modes, flat=True)

    @lazy
    def shared_bits(self) -> float:
        """What every specification pays: for the values' level and spread, and for outliers."""
        plain = self.search.observed.working(Specification())
        return frame_bits(plain.origin, plain.spread) + self._outlier_bits

    def estimate(self, order: Order) -> Solution:
        """The maximum next to the point that the criterion judged, to full accuracy."""
        if order not in self._estimates:
            orders, point, *_ = (self.maxima if self._by_likelihood else self.modes)[order]
            self._estimates[order] = self.series.fit(orders, point, _FINE_TOLERANCE, flat=True)
        return self._estimates[order]

    def fit(self, index: int) -> Fit:
        order = self.orders[index]
        estimator = partial(self._estimate_in_units, order)
        fitted = self.specification(order), self.modes[order]
        return self.whole.two_part(self.series, *fitted, estimator=estimator)

    def likelihoods(self) -> Likelihoods:
        maxima = [self.maxima[order] for order in self.orders]
        bits = (np.array([each.nats for each in maxima]) + self.series.nats) / LN2
        bits += self.search.observed.kept.size * math.log2(self.whole.grid.precision)
        sizes = np.array([each.point.size + 1.0 for each in maxima])
        return Likelihoods(bits + self._outlier_bits, sizes)

    def mixture(self) -> Floats:
        """By Laplace's approximation around each mode."""
        fitted = (np.array([each.nats for each in self.modes.values()]) + self.series.nats) / LN2
        bits = np.array([self.search.bits[self.specification(order)] for order in self.orders])
        return np.asarray(bits - min(0.0, float(fitted.min())) + self.shared_bits)

    def prequential(self) -> Floats:
        """Each block is predicted by fits that have seen only the values before it."""
        sample, count = self.series.exact, self.series.exact.values.size
        first = sample.setup.differences.size + _FIRST_BLOCK
        blocks = [slice(0, first), *growing_blocks(first, count, _GROWTH)]
        bits = summed_losses(self._block_bits, blocks, count, self._n_jobs)
        order_bits = np.array([count_bits(p) + count_bits(q) for p, q in self.orders])
        return np.asarray(as_lengths(bits + self.series.nats / LN2) + order_bits + self.shared_bits)

    def cv(self) -> Floats:
        """Each stretch's one-step errors, under a fit that leaves those errors out."""
        if self.series.counted < 2 * _FIRST_BLOCK:
            return self._undefined()
        count = self.series.exact.values.size
        bits = summed_losses(self._fold_bits, folds(count), count, self._n_jobs)
        return as_lengths(bits + self.series.nats / LN2) + self._outlier_bits

    @lazy
    def _outlier_bits(self) -> float:
        return Fitted.best_of(self.search).outlier_bits()

    def _block_bits(self, block: slice) -> Floats:
        """An order that is still too large for the past stands on a smaller one."""
        past = self.series.until(block.start)
        most = past.counted // 4 - self.form.orders.lags
        if most < 0 or past.counted < _FIRST_BLOCK:
            values = self.series.imputed.values
            start = self.series.exact.setup.differences.size
            kept = values[max(block.start - start, 0) : block.stop - start][: self._counted(block)]
            return np.full(len(self.orders), student_bits(kept, 1.0, _FIRST_BLOCK))
        orders = [order for order in self.orders if sum(order) <= most]
        found = fit_orders(past, self.form.orders, orders, {})
        losses = {order: self._loss_bits(found[order], block, past.counted) for order in orders}
        for p, q in self.orders:
            losses.setdefault((p, q), losses.get((p, q - 1) if q else (p - 1, 0), losses[0, 0]))
        return np.array([losses[order] for order in self.orders])

    def _fold_bits(self, fold: slice) -> Floats:
        counted, bits = max(self.series.counted - self._counted(fold), 1), []
        rest = self.series.exact._replace(counted=counted, held=fold.start, resumed=fold.stop)
        for orders, point, *_ in self.modes.values():
            prior = prior_of(orders, self.series.differenced).shapes
            solution = fit_mode(rest, orders, prior, point, 10 * TOLERANCE)
            bits.append(self._loss_bits(solution, fold, counted))
        return np.array(bits)

    def _counted(self, part: slice) -> int:
        values, setup, *_ = self.series.exact
        return int(np.isfinite(values[max(part.start, setup.differences.size) : part.stop]).sum())

    def _loss_bits(self, solution: Solution, part: slice, fitted: int) -> float:
        """The bits of `part` of the sample, under a solution that was fitted to so many values."""
        values, setup, *_ = self.series.exact
        means, variances = predictions(solution.process, setup, values[: part.stop])
        size, part = solution.point.size, slice(max(part.start, setup.differences.size), part.stop)
        freedom = max(fitted - size, 1)
        variance = solution.variance * (fitted + size) / freedom  # Akaike's final prediction error.
        errors = values[part] - means[part]
        seen = ~np.isnan(errors)
        return student_bits(errors[seen], variance * variances[part][seen], freedom)

    def _estimate_in_units(self, order: Order) -> dict[str, Any]:
        solution, series = self.estimate(order), self.series
        process = solution.process._replace(constant=series.spread * solution.process.constant)
        level = 0.0 if series.differenced else series.origin
        scale = series.spread * math.sqrt(solution.variance)
        return in_units(self.form, process, level, scale, self.whole.grid)
