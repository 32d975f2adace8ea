"""From one of some nested fits to a model with a real two-part code."""

import functools
import math
from collections.abc import Collection

import numpy as np

from kcomplex.coding.coefficients import Quantised, quantise, step_index_near
from kcomplex.coding.laws import Law
from kcomplex.families.curves.axis import Floats
from kcomplex.families.curves.model import CurveModel
from kcomplex.families.curves.nested_fits import NestedFits, leading
from kcomplex.families.curves.ridge import folded, solved
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise import Noise, fit_noise
from kcomplex.runtime.lazy import lazy

_CLEAR_BITS = 10.0  # A heavy-tailed law must save this much before the estimates follow it.
_REWEIGHTINGS = 3
_MOST_REWEIGHTINGS = 100
_EXACT_STEPS = (0.4, 1.2)  # Steps to try, over √k, where the curve may hit every point.


def fit_curve(nested: NestedFits, candidate: int, laws: Collection[Law] = tuple(Law)) -> Fit:
    """The shortest model found for one candidate."""
    sample, shape = nested.sample, nested.shape.prefix(nested.orders[candidate])
    triangle, variances = leading(nested.triangle, shape.size), nested.likeliest(candidate)
    guide = folded(triangle, variances)
    step_indices: list[int | None] = [None]
    if triangle[-1, -1] ** 2 < sample.floor:
        step_indices += [step_index_near(step / math.sqrt(shape.size)) for step in _EXACT_STEPS]
    tried = (quantise(triangle, sample.count, guide, each) for each in step_indices)
    model, fit, residuals = min((_coded(sample, shape, each, laws) for each in tried), key=_bits)
    estimate = functools.partial(_least_squares, nested.plain, candidate)

    heavy = sample.weights is not None and model.noise.law is not Law.GAUSSIAN
    if heavy and fit_noise(residuals, [Law.GAUSSIAN])[1] > fit.data_bits + _CLEAR_BITS:
        for _ in range(_REWEIGHTINGS):
            triangle = _reweighted(sample, shape, model.noise, residuals).triangle
            quantised = quantise(triangle, sample.count, folded(triangle, variances))
            again = _coded(sample, shape, quantised, laws)
            if again[1].bits >= fit.bits:
                break
            model, fit, residuals = again
        start = model.quantised.values
        estimate = functools.partial(_maximum_likelihood, sample, shape, model.noise, start)
    model.estimate = _Once(estimate)
    return fit


class _Once:
    """A function that is called when first needed. Unlike `functools.cache`'s, it pickles."""

    def __init__(self, function: "functools.partial[Floats | None]") -> None:
        self._function = function

    @lazy
    def _result(self) -> Floats | None:
        return self._function()

    def __call__(self) -> Floats | None:
        return self._result


def _bits(coded: tuple[CurveModel, Fit, Floats]) -> float:
    return coded[1].bits


def _coded(
    sample: Sample, shape: Shape, quantised: Quantised, laws: Collection[Law]
) -> tuple[CurveModel, Fit, Floats]:
    level = float(sample.level.steps)
    # The coder's means include the level, and are rounded as that sum is.
    residuals = sample.y - (shape.values(sample.axis, quantised.values) + level - level)
    residuals += sample.level.steps - int(level)
    exact = np.abs(residuals).max() < 1  # Only rounding is left, and that has no tails.
    noise, data_bits = fit_noise(residuals, [Law.GAUSSIAN] if exact else laws)
    model = CurveModel(
        sample.data.form, sample.axis, shape, sample.grid, noise, sample.level, quantised
    )
    return model, Fit(model, parameter_bits(model), data_bits), residuals


def _reweighted(sample: Sample, shape: Shape, noise: Noise, residuals: Floats) -> NestedFits:
    """The weighted least squares that is one EM step towards the law's own maximum."""
    z = residuals / max(noise.scale, 0.25)
    if noise.law is Law.LAPLACE:
        weights = 1 / np.maximum(np.abs(z), 0.02)
    else:
        freedom = 4 if noise.law is Law.STUDENT4 else 2
        weights = (freedom + 1) / (freedom + z * z)
    return NestedFits(shape, sample.weighted(weights), [shape.order])


def _least_squares(nested: NestedFits, candidate: int) -> Floats | None:
    return (
        solved(leading(nested.exact, nested.sizes[candidate]))
        if nested.determined[candidate]
        else None
    )


def _maximum_likelihood(sample: Sample, shape: Shape, noise: Noise, start: Floats) -> Floats | None:
    settled = 1e-3 * noise.scale / math.sqrt(sample.count)
    residuals = sample.y - shape.values(sample.axis, start)
    for _ in range(_MOST_REWEIGHTINGS):
        found = _least_squares(_reweighted(sample, shape, noise, residuals), 0)
        if found is None:
            break
        before, residuals = residuals, sample.y - shape.values(sample.axis, found)
        if np.abs(residuals - before).mean() < settled:
            break
    return found
