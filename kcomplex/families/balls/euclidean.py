"""Euclidean balls: a few quantised wavelet coefficients as the centre, and noise around it."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.clipping import Ends, clipped_bits, code_clipped, code_ends, piled_ends
from kcomplex.coding.coder import Coder, require
from kcomplex.coding.values import code_grid, code_scale, round_scale
from kcomplex.data.grid import MAX_STEPS, Grid
from kcomplex.data.value import Data, Form
from kcomplex.families.balls.coefficients import AXES, MAX_DIGITS, code_coefficients, quantise
from kcomplex.families.balls.planes import mix, plane_layout
from kcomplex.model.model import Fit
from kcomplex.model.noise import Noise, NoisyModel, code_noise, fit_noise
from kcomplex.numerics.wavelets import Wavelet, analyse, bands, synthesise
from kcomplex.runtime.progress import advance

_STEP_BITS = 6  # Of the mantissa: fine enough to meet a budget within about 2%.
_LAW_SAMPLE = 2048
_MOST_KEPT = 0.6  # With more of its coefficients, a centre only spells out the noise.
_LEAST_RATIO = 1.12  # Between the steps of neighbouring models.
_STEP_SIZES = 22
_REFINEMENTS = 2
_COARSE_STRIDE = 3


class Basis(NamedTuple):
    """The transform: a wavelet, whether channels are mixed first, and the level that is zero."""

    wavelet: Wavelet = Wavelet.CDF97
    mixed: bool = False
    offset: int = 0


@dataclass(frozen=True, eq=False)
class EuclideanBall(NoisyModel):
    """Noise around the inverse transform of `step` times some integers, of which most are zero."""

    form: Form
    grid: Grid
    basis: Basis
    step: float
    depth: int  # The number of bands that are coded.
    places: NDArray[np.int64]  # Of the integers that are not zero,
    integers: NDArray[np.int64]  # and their values.
    noise: Noise = field(default_factory=Noise)
    ends: Ends | None = None  # To which the noise is clipped.
    family = "ball"

    @property
    def description(self) -> str:
        count, noise = self.places.size, self.noise.describe(self.grid)
        noise = f"clipped {noise}" if self.ends and noise != "no noise" else noise
        if not count:
            return f"a constant, with {noise}"
        coefficients = (
            f"{count:,} {self.basis.wavelet.label} wavelet coefficient{'s' * (count > 1)}"
        )
        return f"a centre of {coefficients}, with {noise}"

    @property
    def order(self) -> int:
        return self.places.size

    @property
    def parameters(self) -> dict[str, Any]:
        unit = self.grid.precision
        return {"step": self.step * unit, "noise_scale": self.noise.scale * unit}

    @property
    def means(self) -> NDArray[np.float64]:
        coefficients = self._quantised().astype(np.float64) * self.step
        planes = synthesise(coefficients, self.basis.wavelet, AXES)
        planes = mix(planes, back=True) if self.basis.mixed else planes
        return np.asarray(plane_layout(self.form.shape).flat(planes) + self.basis.offset)

    def write(self, coder: Coder) -> None:
        coder.flag(True)  # Tells it from a Hamming ball.
        _code_head(coder, self.form, self)
        code_coefficients(coder, self._quantised(), self.depth)

    def encode(self, coder: Coder, data: Data) -> None:
        if self.ends is None:
            super().encode(coder, data)
        else:
            code_clipped(coder, *self.noise, self.ends, self.means, self.grid.steps(data.values))

    def decode(self, coder: Coder) -> Data:
        if self.ends is None:
            return super().decode(coder)
        return self.grid.data(self.form, code_clipped(coder, *self.noise, self.ends, self.means))

    def undivided_bits(self, data: Data) -> float:
        """The length of the coefficients of the data itself, at the step of its own grid.

        On a grid finer than the coefficients can be, the digits that they leave count too.
        """
        spectrum = Spectrum(data, self.grid, self.basis)
        fit = spectrum.fit(1.0)
        return fit.bits if spectrum.finest > 1 else fit.parameter_bits

    def _quantised(self) -> NDArray[np.int64]:
        quantised = np.zeros(self.form.size, np.int64)
        quantised[self.places] = self.integers
        return quantised.reshape(plane_layout(self.form.shape).shape)


def read_euclidean_ball(coder: Coder, form: Form) -> EuclideanBall:
    """Read what `EuclideanBall.write` wrote."""
    ball = _code_head(coder, form)
    quantised = np.zeros(plane_layout(form.shape).shape, np.int64)
    code_coefficients(coder, quantised, ball.depth)
    places = np.flatnonzero(quantised)
    return replace(ball, places=places, integers=quantised.ravel()[places])


def _code_head(coder: Coder, form: Form, ball: EuclideanBall | None = None) -> EuclideanBall:
    """Code all but the coefficients."""
    layout, none = plane_layout(form.shape), np.zeros(0, np.int64)
    ball = ball or EuclideanBall(form, Grid(1, 0), Basis(), 1.0, 0, none, none)
    grid, offset = code_grid(coder, ball.grid), coder.integer(ball.basis.offset)
    noise, ends = code_noise(coder, form.size, ball.noise), code_ends(coder, ball.ends)
    depth = coder.uniform(ball.depth, len(bands(layout.shape, AXES)) + 1)
    basis, step = Basis(offset=offset), 1.0
    if depth:
        wavelet = Wavelet(coder.uniform(ball.basis.wavelet, len(Wavelet)))
        basis = Basis(wavelet, layout.mixable and coder.flag(ball.basis.mixed), offset)
        step = code_scale(coder, _STEP_BITS, ball.step)
    require(abs(offset) <= MAX_STEPS and step < 2.0**80, "a centre is out of range")
    return EuclideanBall(form, grid, basis, step, depth, none, none, noise, ends)


class Spectrum:
    """Some data's coefficients in one basis, from which a ball of any step can be made."""

    def __init__(self, data: Data, grid: Grid, basis: Basis) -> None:
        self.form, self.grid, self.basis = data.form, grid, basis
        self._steps = grid.steps(data.values).ravel()
        self._ends = piled_ends(self._steps)
        planes = plane_layout(data.form.shape).planes(self._steps - basis.offset).astype(np.float64)
        self._coefficients = analyse(mix(planes) if basis.mixed else planes, basis.wavelet, AXES)
        self.sizes = np.sort(np.abs(self._coefficients), axis=None)[::-1]
        self._ranks = np.unique(np.rint(np.geomspace(1, self.sizes.size + 1, 500)).astype(int)) - 1
        # At the finest step the centre is the data, if the integers can be that long.
        self.finest = max(0.25, self.sizes[0] * 2.0 ** (1 - MAX_DIGITS))
        self.coarsest = max(4 * self.sizes[0], 1.0)

    def guess(self, step: float) -> float:
        """A measure of error and bits together at this step, to compare bases by."""
        sizes = self.sizes[self._ranks[:-1]] / step
        return float(np.log1p(3 * sizes * sizes) @ np.diff(self._ranks))

    def fit(self, step: float) -> Fit:
        """The ball whose centre has about this step."""
        step = round_scale(max(step, self.finest), _STEP_BITS)
        quantised, depth, centre_bits = quantise(self._coefficients / step)
        places = np.flatnonzero(quantised != 0)
        integers = quantised.ravel()[places]
        ball = EuclideanBall(self.form, self.grid, self.basis, step, depth, places, integers)
        means = ball.means
        residuals = self._steps - means
        sample = residuals[_sample_places(residuals.size)]
        noise, data_bits = fit_noise(residuals, [fit_noise(sample)[0].law])
        fits = [_with_head(replace(ball, noise=noise), centre_bits, data_bits)]
        if self._ends:
            data_bits = clipped_bits(*noise, self._ends, means, self._steps)
            ball = replace(ball, noise=noise, ends=self._ends)
            fits.append(_with_head(ball, centre_bits, data_bits))
        # The smallest model of all stays the one with the fewest parameters.
        return min(fits, key=lambda fit: fit.bits if depth else fit.parameter_bits)


def _with_head(ball: EuclideanBall, centre_bits: float, data_bits: float) -> Fit:
    head = Coder()
    head.flag(True)
    _code_head(head, ball.form, ball)
    return Fit(ball, head.ideal_bits + centre_bits, data_bits)


@functools.lru_cache(maxsize=4)
def _sample_places(size: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).choice(size, min(size, _LAW_SAMPLE), replace=False)


def spectra(data: Data, grid: Grid) -> list[Spectrum]:
    """The data in every basis."""
    steps = grid.steps(data.values)
    low = int(steps.min())
    offset = low + min(round(float((steps - low).mean())), int(steps.max()) - low)
    mixings = (False, True) if plane_layout(data.form.shape).mixable else (False,)
    bases = [Basis(wavelet, mixed, offset) for wavelet in Wavelet for mixed in mixings]
    return [Spectrum(data, grid, basis) for basis in bases]


def euclidean_fits(data: Data, grid: Grid, *, coarse: bool = False) -> Iterator[Fit]:
    """Balls whose centres grow geometrically, with a closer look around the shortest."""
    choices = spectra(data, grid)
    fits: dict[float, Fit] = {}

    def fit(step: float) -> Fit:
        fits[step] = min(choices, key=lambda spectrum: spectrum.guess(step)).fit(step)
        advance(1 / (_STEP_SIZES + 2 * _REFINEMENTS))
        return fits[step]

    yield from map(fit, _step_sizes(choices)[:: -_COARSE_STRIDE if coarse else 1])
    for _ in range(0 if coarse else _REFINEMENTS):
        steps = sorted(fits)
        best = min(range(len(steps)), key=lambda k: fits[steps[k]].bits)
        for other in steps[max(best - 1, 0) : best + 2]:
            if max(other / steps[best], steps[best] / other) > _LEAST_RATIO:
                yield fit(math.sqrt(other * steps[best]))


def _step_sizes(choices: list[Spectrum]) -> list[float]:
    """Falling steps, at which the number of coefficients that survive grows geometrically."""
    size = choices[0].sizes.size
    ranks = np.geomspace(1, max(1, _MOST_KEPT * size), _STEP_SIZES).astype(np.int64) - 1
    steps = [max(spectrum.coarsest for spectrum in choices)]
    for rank in ranks:
        step = max(1.5 * min(spectrum.sizes[rank] for spectrum in choices), 0.5)
        if step * _LEAST_RATIO < steps[-1]:
            steps.append(float(step))
    return steps
