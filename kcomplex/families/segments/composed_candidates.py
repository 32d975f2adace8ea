"""The partitions of a series whose noise is not white, or that has several columns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kcomplex.bounds.explanation import Subject
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import Grid
from kcomplex.families.segments.candidates import PartitionCandidates
from kcomplex.families.segments.composed_model import ComposedPieces, coded_track
from kcomplex.families.segments.composed_search import Segmentation
from kcomplex.families.segments.models import PieceParameters, shape_means
from kcomplex.families.segments.regression import Breaks, TrackFit
from kcomplex.families.segments.source import SeriesInput
from kcomplex.model.model import Fit, measured
from kcomplex.numerics.partitions.costs import Bounds, Cost
from kcomplex.selection.criteria import Likelihoods


class ComposedCandidates(PartitionCandidates):
    """For each number of segments, the kind of change and the background that suit it best."""

    def __init__(self, source: SeriesInput, found: Sequence[Segmentation]) -> None:
        by_size = {each.size: each for each in sorted(found, key=lambda each: -each.bits)}
        self.source, self.subject = source, Subject(source.data)
        self.found = [by_size[size] for size in sorted(by_size)]
        self.names = [("piecewise", each.size) for each in self.found]

    def cost(self, index: int) -> Cost:
        return self.found[index].breaks.cost

    def bounds(self, index: int) -> Bounds:
        return self.found[index].breaks.bounds

    def outliers(self, index: int) -> NDArray[np.intp]:
        fits = self.found[index].fits
        return np.unique(
            np.concatenate([fit.track.times[fit.noise.outlier_places] for fit in fits])
        )

    def fitted_values(self, index: int) -> Floats:
        bounds = self.bounds(index)
        return self._joined([shape_means(shape, bounds) for shape in self._shapes(index)])

    def cut_gains(self, index: int, stretches: Bounds) -> Floats:
        return self.found[index].gains(stretches, net=False)

    def fit(self, index: int) -> Fit:
        (breaks, fits), source, shapes = self.found[index], self.source, self._shapes(index)
        levels, slopes, scales = (self._joined(each) for each in zip(*shapes, strict=True))
        estimates: dict[str, Any] = {"breaks": breaks.bounds[1:-1].copy(), "means": levels}
        estimates |= {"slopes": slopes} if breaks.cost is Cost.TREND else {}
        model = ComposedPieces(
            source.data.form,
            source.data_grid,
            source.observed,
            breaks,
            tuple(coded_track(fit, breaks) for fit in fits),
            source.grids,
            estimates | {"scales": scales},
        )
        return measured(model, source.data)

    def mixture(self) -> Floats:
        return np.array([each.bits for each in self.found])

    def likelihoods(self) -> Likelihoods:
        pairs = zip(self.source.observed.sum(axis=0), self.source.grids, strict=True)
        unit_bits = sum(count * math.log2(grid.precision) for count, grid in pairs)
        bits = [sum(map(_fitted_bits, each.fits)) + unit_bits for each in self.found]
        # A break counts as one parameter.
        counts = [
            sum(_parameters(fit, each.breaks) for fit in each.fits) + each.size - 1
            for each in self.found
        ]
        return Likelihoods(np.array(bits), np.array(counts, np.float64))

    def _shapes(self, index: int) -> list[PieceParameters]:
        breaks, fits = self.found[index]
        columns = zip(fits, self.source.steps.T, self.source.grids, strict=True)
        return [_described(fit, breaks, steps, grid) for fit, steps, grid in columns]

    def _joined(self, columns: Sequence[Floats]) -> Floats:
        return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _fitted_bits(fit: TrackFit) -> float:
    return float(fit.noise.row_bits(fit.located.location, fit.track.steps).sum())


def _parameters(fit: TrackFit, breaks: Breaks) -> int:
    own = fit.coefficients
    pieces = (
        own.levels.size + 1
        if breaks.cost is Cost.MEAN
        else 2 * own.levels.size + (breaks.cost is Cost.TREND)
    )
    return pieces + own.amplitudes.size + own.ar.size + fit.noise.outlier_places.size


def _described(
    fit: TrackFit, breaks: Breaks, steps: NDArray[np.int64], grid: Grid
) -> PieceParameters:
    """Each piece's least-squares mean or line in the user's units, seasons and outliers aside.

    Under memory or a transform the fitted levels are not the values' own, as these are.
    """
    times, transform = np.delete(fit.track.times, fit.noise.outlier_places), fit.noise.transform
    values, season = steps[times].astype(np.float64), fit.coefficients.season[times]
    if fit.background.seasons and not fit.noise.atom and fit.track.first is None:
        values = transform.invert(transform.apply(steps[times]) - season)
    pieces, size = breaks.pieces[times], breaks.bounds.size - 1
    counts = np.bincount(pieces, minlength=size)

    def means(terms: Floats) -> Floats:
        return np.bincount(pieces, terms, size) / np.where(counts, counts, np.nan)

    places = times - ((breaks.bounds[:-1] + breaks.bounds[1:] - 1) / 2)[pieces]
    levels, offsets, slopes = means(values), means(places), np.zeros(size)
    if breaks.cost is Cost.TREND:
        centred = places - offsets[pieces]
        slopes = means(centred * (values - levels[pieces])) / np.maximum(means(centred**2), 1e-9)
        levels = levels - slopes * offsets
    scales = np.sqrt(means(np.square(values - levels[pieces] - slopes[pieces] * places)))
    return PieceParameters(grid.in_units(levels), slopes * grid.precision, scales * grid.precision)
