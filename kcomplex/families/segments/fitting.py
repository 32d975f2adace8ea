"""From a partition to the two-part code of the data."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.distribution import quantise
from kcomplex.coding.laws import Law
from kcomplex.data.grid import Grid
from kcomplex.data.value import Form
from kcomplex.families.segments.lengths import Pieces
from kcomplex.families.segments.models import (
    NumberPieces,
    PieceParameters,
    SymbolPieces,
    code_shape,
)
from kcomplex.families.segments.search import PartitionPath
from kcomplex.families.symbols.alphabet import Alphabet
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise import Noise, fit_noise
from kcomplex.numerics.partitions.costs import Bounds, Cost, Summaries

_PROBE_SIZE = 1 << 12  # Residuals that are enough to choose their law by.
_FARTHEST = 30.0  # Standard deviations, beyond which an outlier has no more say in the scale.
_LEAST_SCALE = 1 / 32


def symbol_fit(summaries: Summaries, bounds: Bounds, alphabet: Alphabet) -> Fit:
    """The model of one partition, for symbols."""
    table = quantise(summaries[:, 1:], alphabet.length)
    model = SymbolPieces(alphabet, bounds, table)
    return Fit(model, parameter_bits(model), table.data_bits)


def number_fit(
    path: PartitionPath,
    index: int,
    form: Form,
    grid: Grid,
    steps: NDArray[np.int64],
    quick: bool = False,
    bounds: Bounds | None = None,
) -> Fit:
    """The model of one partition, for numbers.

    If `quick`, a sample of residuals sets the noise. `bounds` count gaps, which the path does not.
    """
    cost, fitted = path.problem.cost, fitted_shape(path, index)
    bounds = path.bounds[index] if bounds is None else bounds
    model = NumberPieces(form, grid, cost, bounds, Noise(), (), fitted)
    residuals, usual = _residuals(steps, model), float(np.median(fitted.scales))
    if cost is Cost.VARIANCE:
        # One factor turns the pieces' standard deviations into scales of the law that fits.
        usual = max(usual, 1 / _LEAST_SCALE)
        residuals = usual * np.clip(residuals / model.scales, -_FARTHEST, _FARTHEST)
    sample = np.ascontiguousarray(residuals[:: 1 + residuals.size // _PROBE_SIZE])
    noise, _ = fit_noise(sample)
    if not quick and sample.size < residuals.size:
        # A sample may miss the few outliers that rule out a light-tailed law.
        laws: Iterable[Law] = Law if path.problem.series.outliers.size else [noise.law]
        noise, _ = fit_noise(residuals, laws)
    wanted = fitted._replace(scales=fitted.scales * (noise.scale / usual))
    walks, shape = code_shape(Coder(), cost, bounds, noise.scale, wanted)
    model = NumberPieces(form, grid, cost, bounds, noise, walks, shape, fitted)
    residuals = _residuals(steps, model)
    if cost is not Cost.VARIANCE:
        return Fit(model, parameter_bits(model), noise.data_bits(residuals))
    pieces = zip(shape.scales.tolist(), pairwise(bounds.tolist()), strict=True)
    bits = sum(Noise(noise.law, scale).data_bits(residuals[a:b]) for scale, (a, b) in pieces)
    return Fit(model, parameter_bits(model), bits)


def fitted_shape(path: PartitionPath, index: int) -> PieceParameters:
    """The maximum-likelihood parameters of one partition, outliers aside, in steps of the grid."""
    series, cost, _ = path.problem
    pieces = Pieces(series, cost, [path.summaries(index)])
    levels, slopes, _, squares, _ = pieces.lines
    variances = squares / pieces.counts
    if cost is not Cost.VARIANCE:
        variances[:] = squares.sum() / series.size
    scales = np.sqrt(np.maximum(variances - series.least_variance(cost), 0)) * series.unit
    return PieceParameters(
        levels * series.unit + series.origin,
        slopes * series.unit,
        scales + _LEAST_SCALE * (scales == 0),
    )


def _residuals(steps: NDArray[np.int64], model: NumberPieces) -> NDArray[np.float64]:
    means = model.means
    whole = np.floor(means)  # Subtracted as integers, since steps may have more digits than floats.
    return np.asarray(steps - whole.astype(np.int64) - (means - whole))
