"""`Link`: from y itself, which an equation gives, to the scale on which its noise is modelled."""

from typing import NamedTuple

import numpy as np

from kcomplex.coding.cells import INSIDE, LOG
from kcomplex.data.aliases import Floats
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.families.curves.axis import Axis
from kcomplex.families.curves.sample import Sample
from kcomplex.families.formulas.projection import WeightedPoints
from kcomplex.model.composed import NoiseModel
from kcomplex.model.laws import LINK_STEPS, Bernoulli, Continuous
from kcomplex.model.transforms import Transform

_LEAST_MEAN = 1e-6  # Of a count or an outcome.
_LOGARITHM = Transform(LOG)
_SMOOTH_CELLS = 16
_LEFT_OUT = 1e-11  # A cell with less weight holds outliers alone.


class Link(NamedTuple):
    """Both sides of y = f(x) are transformed, so the equation means the same under any noise."""

    grid: Grid
    noise: NoiseModel | None

    @property
    def bends(self) -> bool:
        """Whether the working scale is not y's own."""
        noise = self.noise
        return bool(noise and (noise.transform.power or not isinstance(noise.law, Continuous)))

    @property
    def zero(self) -> float:
        """The steps from y = 0 to the grid's origin."""
        return self.grid.offset / self.grid.precision

    def steps(self, y: Floats) -> Floats:
        """y on its grid's scale, within the link's domain. What has no value counts as 0."""
        with np.errstate(all="ignore"):
            steps = np.where(np.isnan(y), 0.0, y) / self.grid.precision - self.zero
        least, most = -float(MAX_STEPS), float(MAX_STEPS)
        if self.noise and self.bends:
            continuous = isinstance(self.noise.law, Continuous)
            least = INSIDE - self.noise.transform.shift if continuous else _LEAST_MEAN
            most = 1 - _LEAST_MEAN if isinstance(self.noise.law, Bernoulli) else most
        return np.asarray(np.minimum(np.maximum(steps, least), most))

    def working(self, steps: Floats) -> Floats:
        """Steps on the working scale: the same bits on every machine."""
        if not (self.noise and self.bends):
            return steps
        if isinstance(self.noise.law, Continuous):
            return self.noise.transform.apply(steps)
        odds = steps / (1 - steps) if isinstance(self.noise.law, Bernoulli) else steps
        return LINK_STEPS * _LOGARITHM.apply(odds)

    def slopes(self, steps: Floats) -> Floats:
        """The derivative of `working`."""
        if not self.noise:
            return np.ones(steps.size)
        if isinstance(self.noise.law, Continuous):
            return self.noise.transform.slopes(steps)
        return LINK_STEPS / self.noise.law.information(steps)[1]

    def strays(self, points: WeightedPoints, steps: Floats) -> bool:
        """Whether a curve is so far from some points that the link is not straight between."""
        moves = (points.y - self.working(steps)) / self.slopes(steps)
        return bool(np.mean(np.abs(moves) > 3 * np.abs(steps) + 3) > 0.02)

    def straightened(self, points: WeightedPoints, steps: Floats | None = None) -> WeightedPoints:
        """A problem on the working scale as one in y, counted in steps from 0, near these `steps`.

        By default it is near the response itself; for counts and outcomes, near a smoothed one.
        """
        x, response, weights, squares = points
        if not (self.noise and self.bends):
            return points._replace(y=response + self.zero)
        if steps is None:
            near = response
            if not isinstance(self.noise.law, Continuous):
                edges = np.unique(np.arange(_SMOOTH_CELLS) * x.size // _SMOOTH_CELLS)
                mass, *sums = np.add.reduceat([weights, weights * x, weights * response], edges, 1)
                near = np.interp(x, *(each[mass > 0] / mass[mass > 0] for each in sums))
            steps = self.steps(self.grid.in_units(self.noise.centres(near)))
        slopes = self.slopes(steps)
        y = steps + (response - self.working(steps)) / slopes + self.zero
        return WeightedPoints(x, y, weights * slopes**2, squares)


def summarised(sample: Sample, most: int) -> tuple[Axis, WeightedPoints]:
    """A sample as about `most` points, with their places for x. The ends are among them."""
    axis = sample.axis
    if sample.y.size <= most:
        response = sample.y + sample.level.steps
        weights = sample.masses if sample.weights is None else sample.weights
        return axis, WeightedPoints(axis.places, response, weights, sample.floor)
    _, places, weights, means, squares = sample.cells(most)
    x, weights = axis.x[axis.firsts], np.where(weights > _LEFT_OUT, weights, 0.0)
    if places.size < x.size:  # A formula must have a value at the ends, as at every point.
        places, means = (
            np.r_[axis.places[0], places, axis.places[-1]],
            np.r_[means[0], means, means[-1]],
        )
        weights = np.r_[0.0, weights, 0.0]
        x = axis.frame.low + places * axis.frame.span
    points = WeightedPoints(places, means + sample.level.steps, weights, squares + sample.floor)
    return Axis(x, places, axis.frame), points
