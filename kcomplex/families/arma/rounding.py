"""From a fitted process to a model: its place on a lattice, its noise and its two lengths."""

import math

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.coefficients import Quantised, step_index_near
from kcomplex.coding.laws import code_values
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.value import Form
from kcomplex.families.arma.likelihood import Solution, StandardSeries, evaluate, information_at
from kcomplex.families.arma.model import (
    MAX_FINENESS,
    ArmaModel,
    Estimator,
    QuantisedProcess,
    ticks_in_one,
)
from kcomplex.families.arma.process import Floats, predictions
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise import Noise, fit_noise
from kcomplex.model.residuals import residuals_of

_SAMPLE = 1 << 11  # Residuals that choose the noise's law,
_SCALE_SAMPLE = 1 << 13  # and its scale where the grid is coarse, since that takes a search.
_COARSE_SCALE = 2.5


def on_lattice(series: StandardSeries, solution: Solution, patience: int) -> QuantisedProcess:
    """The lattice point of the shortest code.

    The Fisher information suggests a fineness. The search goes on from there, each way, until
    `patience` lattices in a row are no better.
    """
    p, point = solution.p, solution.point
    information = information_at(series, solution)
    # The root's diagonal is what each rounding costs once the earlier coordinates make up for it.
    root = np.asarray(
        np.linalg.cholesky(information + np.diag(1 + 1e-9 * information.diagonal())).T, float
    )
    step = series.spread * math.sqrt(12 / (information[-1, -1] + 1))
    mean = series.origin + series.spread * float(point[-1])
    unit = Quantised(np.ones(1, np.int64), step_index_near(max(step, 4 * abs(mean) / MAX_STEPS)))
    coded_mean = unit._replace(multiples=np.array([round(mean / unit.step)]))
    if point.size == 1:
        return QuantisedProcess(0, (), 0, coded_mean)

    def rounded(fineness: int) -> tuple[float, QuantisedProcess]:
        ticks, moved = _round(point[:-1], root, ticks_in_one(fineness))
        nats = evaluate(series, p, np.append(moved, point[-1])).solution.nats if patience else 0.0
        nats += len(ticks) * math.log(2 * ticks_in_one(fineness) - 1)
        return nats, QuantisedProcess(p, ticks, fineness, coded_mean)

    slopes = root.diagonal()[:-1] * (1 + np.cosh(point[:-1]))  # The slope of atanh k by u.
    suggested = round(math.log2(float(np.square(slopes).mean()) / 12)) - 2
    first = min(max(suggested, 0), MAX_FINENESS)
    best = rounded(first)
    for way in (range(first - 1, -1, -1), range(first + 1, MAX_FINENESS + 1)):
        misses = 0
        for fineness in way:
            if misses == patience:
                break
            tried = rounded(fineness)
            best, misses = (tried, 0) if tried[0] < best[0] else (best, misses + 1)
    return best[1]


def _round(coordinates: Floats, root: Floats, one: int) -> tuple[tuple[int, ...], Floats]:
    """Babai's nearest plane on the uneven lattice: the ticks, and their coordinates."""
    ticks, errors = [], np.zeros(len(root))
    for at in reversed(range(coordinates.size)):
        wanted = coordinates[at] - root[at] @ errors / root[at, at]
        ticks.append(min(max(round(math.tanh(wanted / 2) * one), 1 - one), one - 1))
        errors[at] = 2 * math.atanh(ticks[-1] / one) - coordinates[at]
    return tuple(reversed(ticks)), coordinates + errors[:-1]


def with_noise(
    form: Form,
    grid: Grid,
    steps: NDArray[np.int64],
    lattice: QuantisedProcess,
    estimator: Estimator | None = None,
) -> Fit:
    """The model that has this lattice point and the noise that suits what it leaves."""
    means, variances, settled, _ = predictions(lattice.process, steps.astype(np.float64))
    residuals = residuals_of(steps, means)
    spreads = np.sqrt(variances[:settled])
    residuals[:settled] /= spreads
    noise = _noise_of(residuals)
    coder = Coder()
    code_values(coder, noise.law, means[:settled], noise.scale * spreads, steps[:settled])
    model = ArmaModel(form, grid, lattice, noise, estimator)
    data_bits = coder.ideal_bits + noise.data_bits(residuals[settled:])
    return Fit(model, parameter_bits(model), data_bits)


def _noise_of(residuals: Floats) -> Noise:
    def sample(size: int) -> Floats:
        # Steps of the golden ratio fall in with no period of the series.
        places = np.arange(size) * (math.sqrt(5) - 1) / 2 % 1 * residuals.size
        return residuals[places.astype(np.int64)] if residuals.size > 2 * size else residuals

    noise, _ = fit_noise(sample(_SAMPLE))
    if residuals.size <= 2 * _SAMPLE:
        return noise
    coarse = noise.scale < _COARSE_SCALE
    enough = max(_SCALE_SAMPLE, residuals.size // 16)
    return fit_noise(sample(enough) if coarse else residuals, [noise.law])[0]
