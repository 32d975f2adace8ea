"""Real values as a prediction plus noise: the second part of every regression's code.

Predictions, residuals and scales are counted in steps of the grid that the values lie on.
"""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.coder import Coder
from kcomplex.coding.laws import Law, code_values, upper_tail
from kcomplex.coding.values import code_scale, round_scale, scale_bits
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.value import Data, Kind
from kcomplex.model.model import Model
from kcomplex.runtime.jit import lean_kernel

_LAW_WEIGHTS = (4, 1, 2, 1)
LAW_NAMES = ("Gaussian", "Laplace", "Student-t(4)", "Student-t(2)")
_LEAST_SCALE = 1 / 32  # Under it an exact fit costs nothing, and no other does well.
_SMOOTH_SCALE = 32.0  # From here on, a step's mass is the density at its middle.
_NEAR = np.array([5.0, 15, 50, 1000])  # By law: scales out to where the coder's floor matters.
_GLANCE = 1 << 12
_SEARCH_SCALE = 2.0  # Below it, rounding to the grid misleads the usual estimates of scale.


class Noise(NamedTuple):
    """A law for the residuals, and its scale."""

    law: Law = Law.GAUSSIAN
    scale: float = 1.0

    def describe(self, grid: Grid) -> str:
        """The noise in words, in the user's units."""
        if self.scale <= 4 * _LEAST_SCALE and self.law is Law.GAUSSIAN:
            return "no noise"
        return f"{LAW_NAMES[self.law]} noise, coded at scale {self.scale * grid.precision:.3g}"

    @property
    def law_bits(self) -> float:
        """The length of naming the law."""
        return math.log2(sum(_LAW_WEIGHTS) / _LAW_WEIGHTS[self.law])

    def parameter_bits(self, count: int) -> float:
        """The length of `code_noise`."""
        return self.law_bits + scale_bits(self.scale, _mantissa_bits(count))

    def data_bits(self, residuals: NDArray[np.float64]) -> float:
        """The length of the code of these residuals: values less their predictions."""
        bits, far = _near_bits(int(self.law), self.scale, residuals)
        if far:
            rest = residuals[~(np.abs(residuals) + 0.5 < _near(int(self.law), self.scale))]
            whole = np.rint(np.clip(np.nan_to_num(rest), -MAX_STEPS, MAX_STEPS))
            coder = Coder()
            code_values(coder, self.law, whole - rest, self.scale, whole.astype(np.int64))
            bits += coder.ideal_bits
        return bits


def code_noise(coder: Coder, count: int, noise: Noise | None = None) -> Noise:
    """Code a law, and its scale as finely as `count` residuals are worth."""
    law, scale = noise or Noise()
    law = Law(coder.choice(law, _LAW_WEIGHTS))
    return Noise(law, code_scale(coder, _mantissa_bits(count), scale))


def fit_noise(residuals: NDArray[np.float64], laws: Iterable[Law] = Law) -> tuple[Noise, float]:
    """The noise under which parameters and residuals together are shortest, and its `data_bits`."""
    count, tried = residuals.size, {}
    for law in laws:
        scale = _usual_scale(int(law), residuals)
        shares = (1,) if scale > _SEARCH_SCALE else (0, 0.4, 0.6, 0.75, 0.85, 0.93, 1)
        noises = [Noise(law, rounded_scale(scale * share, count)) for share in shares]
        if count > _GLANCE and len(noises) > 1:
            glance = residuals[:: (count // _GLANCE + 1) | 1].copy()
            ranked = sorted(noises, key=lambda each: each.data_bits(glance))
            # The glance may have missed the few values that a tiny scale cannot bear.
            noises = [ranked[0], noises[-1]] if ranked[0].scale < 0.25 else ranked[:1]
        for noise in noises:
            if noise not in tried:
                tried[noise] = noise.data_bits(residuals)
    return min(tried.items(), key=lambda each: each[0].parameter_bits(count) + each[1])


def rounded_scale(scale: float, count: int) -> float:
    """The nearest scale that `code_noise` states for `count` residuals."""
    return round_scale(min(max(scale, _LEAST_SCALE), float(MAX_STEPS // 2)), _mantissa_bits(count))


def _mantissa_bits(count: int) -> int:
    """Fisher information puts the best step of log σ near √(6 / count)."""
    return max(0, (count.bit_length() - 3) // 2)


@lean_kernel
def _usual_scale(law: int, residuals: NDArray[np.float64]) -> float:
    """The maximum-likelihood scale of the continuous law."""
    total, count = 0.0, max(residuals.size, 1)
    for residual in residuals:
        total += residual * residual if law == Law.GAUSSIAN else abs(residual)
    if law == Law.GAUSSIAN:
        return math.sqrt(total / count)
    scale, freedom = total / count, 4.0 if law == Law.STUDENT4 else 2.0
    for _ in range(0 if law == Law.LAPLACE else 40):
        if not scale > _LEAST_SCALE:
            break
        pull = 0.0
        for residual in residuals:
            pull += residual * residual / (freedom * scale * scale + residual * residual)
        ratio = pull * (freedom + 1) / count
        scale *= ratio**0.8  # EM takes the square root, and twice as many rounds.
        if abs(ratio - 1) < 0.3 / math.sqrt(count):
            break
    return scale


@lean_kernel
def _near(law: int, scale: float) -> float:
    return float(_NEAR[law] * scale + 1.0)


@lean_kernel
def _near_bits(law: int, scale: float, residuals: NDArray[np.float64]) -> tuple[float, int]:
    """The bits of the residuals near the mean, and the number of others."""
    nats, far, reach, product = 0.0, 0, _near(law, scale), 1.0
    for residual in residuals:
        z, half = abs(residual) / scale, 0.5 / scale
        if not abs(residual) + 0.5 < reach:
            far += 1
        elif law == Law.GAUSSIAN and half - z > 7:
            continue  # All the mass is in this step.
        elif scale < _SMOOTH_SCALE:
            product *= max(upper_tail(law, z - half) - upper_tail(law, z + half), 2.0**-32)
        elif law == Law.GAUSSIAN:
            nats += 0.5 * z * z
            product *= 1 / (math.sqrt(2 * math.pi) * scale)
        elif law == Law.LAPLACE:
            nats += z
            product *= 0.5 / scale
        elif law == Law.STUDENT4:
            product *= 12 / ((4 + z * z) ** 2 * math.sqrt(4 + z * z) * scale)
        else:
            product *= 1 / ((2 + z * z) * math.sqrt(2 + z * z) * scale)
        if product < 1e-200:  # One logarithm serves many values.
            nats, product = nats - math.log(product), 1.0
    return (nats - math.log(product)) / math.log(2), far


class NoisyModel(Model):
    """Fixed predictions on a grid, with independent noise around them."""

    grid: Grid
    noise: Noise

    @property
    @abstractmethod
    def means(self) -> NDArray[np.float64]:
        """The prediction of each value, flat. Every machine must compute the same bits."""

    @property
    def scales(self) -> NDArray[np.float64] | float:
        """The noise's scale, at each value if it varies."""
        return self.noise.scale

    def encode(self, coder: Coder, data: Data) -> None:
        code_values(coder, self.noise.law, self.means, self.scales, self.grid.steps(data.values))

    def decode(self, coder: Coder) -> Data:
        return self.grid.data(
            self.form, code_values(coder, self.noise.law, self.means, self.scales)
        )

    @property
    def centre(self) -> Data:
        return self.grid.data(self.form, self._nearest())

    def residuals(self, data: Data) -> Data:
        steps = self.grid.steps(data.values)
        return Data(Kind.ARRAY, steps - self._nearest().reshape(steps.shape))

    def _nearest(self) -> NDArray[np.int64]:
        means = np.clip(np.nan_to_num(self.means), -MAX_STEPS, MAX_STEPS)
        return np.asarray(np.rint(means), np.int64)
