"""Whether a series may be more than pieces in white noise. Plain series pay only for this look."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.data.aliases import Floats
from kcomplex.families.segments.background import MOST_ORDER, likely_seasons
from kcomplex.families.segments.search import PartitionPath
from kcomplex.model.atoms import heaped_value
from kcomplex.model.scales import Recent
from kcomplex.numerics.partitions.costs import Cost

_PROBE_SIZE = 1 << 12
_SURE = 3.0  # Standard errors.
_SLACK_NATS, _SLACK_NATS_A_PIECE = 12.0, 2.0  # What a season or a better law may yet gain.
_FEW_PIECES = 8
_WIDE_RATIO = 2.0
_USUAL_GARCH = Recent(0.125, 0.96)


def may_have_background(
    path: PartitionPath, steps: NDArray[np.int64], times: NDArray[np.intp]
) -> bool:
    """From the residuals of the best partition, and from plain models with no break."""
    best, series = int(path.bits.argmin()), path.problem.series
    if series.symbols:  # Levels that wander are better told as numbers.
        return _has_memory(steps - steps.mean(), 1)
    first, size = path.pieces.firsts[best], int(path.pieces.sizes[best])
    levels, slopes, _, _, variances = (each[first : first + size] for each in path.pieces.lines)
    bounds = path.bounds[best]
    lengths = np.diff(bounds)
    errors = series.values - np.repeat(levels, lengths)
    if path.problem.cost is Cost.TREND:
        places = np.arange(series.size) - np.repeat((bounds[:-1] + bounds[1:] - 1) / 2, lengths)
        errors -= np.repeat(slopes, lengths) * places
    if np.abs(errors).max() < 1 and not series.outliers.size:  # The pieces may repeat.
        return size > _FEW_PIECES and any(likely_seasons(series.values[:_PROBE_SIZE]))
    errors /= np.repeat(np.sqrt(variances), lengths)
    spaced = np.zeros(times[:_PROBE_SIZE][-1] + 1)
    spaced[times[:_PROBE_SIZE]] = errors[:_PROBE_SIZE]
    if _has_memory(errors, size) or any(likely_seasons(spaced)):
        return True
    if size == 1:
        return False
    skewed = abs(float(np.square(errors) @ errors)) > 2 * _SURE * math.sqrt(6 * errors.size)
    if skewed or heaped_value(steps[:: 1 + steps.size // _PROBE_SIZE]) is not None:
        return True
    white_nats = (path.bits[best] - series.outlier_bits) * math.log(2)
    nats = _unbroken_nats(series.values, path.problem.cost)
    if 0 < _WIDE_RATIO * steps.min() < steps.max():  # It may grow in proportion.
        logs = np.log(steps)
        nats = min(nats, _unbroken_nats(logs * math.exp(logs.mean()) / series.unit, Cost.MEAN))
    return bool(nats < white_nats + _SLACK_NATS + _SLACK_NATS_A_PIECE * size)


def _has_memory(errors: Floats, pieces: int) -> bool:
    """Each piece's own mean takes about one term from each lag's sum."""
    squares, size = float(errors @ errors) + 1e-300, errors.size
    sums = (
        float(errors[lag:] @ errors[:-lag]) / squares * size + pieces
        for lag in range(1, MOST_ORDER + 1)
    )
    return size > MOST_ORDER and max(map(abs, sums)) > _SURE * math.sqrt(size)


def _unbroken_nats(values: Floats, cost: Cost) -> float:
    """The length under an autoregression; beside changes of variance, also with GARCH's scale."""
    if (size := values.size) < 4 * MOST_ORDER:
        return math.inf
    centred = values - values.mean()
    rows = [centred[lag : size - MOST_ORDER + lag] for lag in range(MOST_ORDER + 1)]
    gram = np.array([[one @ other for other in rows] for one in rows])
    factors = np.linalg.lstsq(gram[:-1, :-1], gram[-1, :-1])[0]
    errors = rows[-1] - factors @ np.array(rows[:-1])
    variance = float(errors @ errors) / errors.size + 1 / 12
    spread = math.log(2 * math.pi * variance) + 1
    if cost is Cost.VARIANCE:
        variances = variance * np.square(_USUAL_GARCH.factors(errors / math.sqrt(variance)))
        spread = min(
            spread, float(np.mean(np.log(2 * math.pi * variances) + errors**2 / variances))
        )
    return size * spread / 2
