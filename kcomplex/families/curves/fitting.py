"""From one of some nested fits to a model with a real two-part code."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kcomplex.coding.coefficients import Quantised, quantise, step_index_near
from kcomplex.coding.laws import Law
from kcomplex.data.aliases import Floats
from kcomplex.families.curves.model import Estimates, LinearCurve
from kcomplex.families.curves.nested_fits import NestedFits, Posterior, leading
from kcomplex.families.curves.points import Branch
from kcomplex.families.curves.ridge import folded
from kcomplex.families.curves.sample import Sample
from kcomplex.families.curves.shape import Shape
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import Continuous
from kcomplex.model.model import Fit, parameter_bits
from kcomplex.model.noise import fit_noise
from kcomplex.model.noise_fit import rescaled
from kcomplex.model.predictive import Predictive
from kcomplex.runtime.lazy import lazy

_EXACT_STEPS = (1.2, 0.4)  # Steps to try, over √k, where the curve may hit every point.
_MOST_REWEIGHTINGS = 50


def fit_curve(branch: Branch, nested: NestedFits, candidate: int) -> Fit:
    """The shortest model found for one candidate."""
    sample, shape = nested.sample, nested.shape.prefix(nested.orders[candidate])
    triangle = leading(nested.triangle, shape.size)
    guide = folded(triangle, nested.likeliest(candidate))
    step_indices: list[int | None] = [None]
    if triangle[-1, -1] ** 2 < sample.floor:
        step_indices[:0] = [step_index_near(step / math.sqrt(shape.size)) for step in _EXACT_STEPS]
    estimates, fits = _Refit(branch, nested, candidate), []
    for index in step_indices:
        quantised = quantise(triangle, sample.count, guide, index)
        fits.append(_coded(branch, sample, shape, quantised, estimates))
        if fits[-1].data_bits < 1:  # It hits every point.
            return fits[-1]
    return min(fits, key=lambda each: each.bits)


def _coded(
    branch: Branch, sample: Sample, shape: Shape, quantised: Quantised, estimates: Estimates
) -> Fit:
    points = branch.points
    location = shape.values(sample.axis, quantised.values) + float(sample.level.steps)
    noise, data_bits = noise_about(branch, location)
    model = LinearCurve(
        points.form, sample.axis, shape, points.grid, noise, sample.level, quantised, estimates
    )
    return Fit(model, parameter_bits(model), data_bits)


def noise_about(branch: Branch, location: Floats) -> tuple[NoiseModel, float]:
    """The branch's noise, scaled to a coded location, and the data's bits under it."""
    points, noise = branch.points, branch.noise
    if white := noise.plain:
        residuals = noise.errors(location, points.steps)
        exact = np.abs(residuals).max() < 1  # Only rounding is left, and that has no tails.
        white, data_bits = fit_noise(
            residuals, [Law.GAUSSIAN] if exact else {Law.GAUSSIAN, white.law}
        )
        noise = NoiseModel(noise.rows, Continuous(*white))
    else:
        noise, data_bits = rescaled(noise, points.steps, location)
    return noise, data_bits


def means_about(branch: Branch, location: Floats) -> tuple[Floats, Floats]:
    """y's mean at each point that is no outlier, and its location there on y's scale."""
    noise, kept = branch.estimated, branch.noise.outlier_places
    means = Predictive.of(noise, location, shocks=branch.shocks).mean()
    return np.delete(means, kept), np.delete(noise.centres(location), kept)


@dataclass(frozen=True, eq=False)
class _Refit(Estimates):
    branch: Branch
    nested: NestedFits
    candidate: int

    @lazy
    def likeliest(self) -> Posterior | None:
        nested, noise, steps = (
            self.nested.up_to(self.candidate),
            self.branch.noise,
            self.branch.points.steps,
        )
        level, found = nested.sample.level, nested.least_squares(self.candidate)
        law = noise.law
        fixed = isinstance(law, Continuous) and (law.tails is Law.GAUSSIAN or law.skew != 1)
        for _ in range(0 if fixed or nested.sample.weights is None else _MOST_REWEIGHTINGS):
            if found is None:
                break
            location = found.moments(nested.sample.axis, False)[0] + level.steps
            response, weights, *_ = noise.working(location, steps)
            sample = replace(nested.sample, y=response - level.steps, weights=weights)
            before, found = found, nested.on(sample).least_squares(self.candidate)
            if found and np.abs(found.mean - before.mean).max() < 1e-3 * np.abs(found.root).max():
                break
        return found

    @lazy
    def shrunk(self) -> Posterior:
        return self.nested.shrunk(self.candidate)

    def means(self, location: Floats) -> tuple[Floats, Floats]:
        return means_about(self.branch, location)
