"""The test curves of the overfitting experiment, and noisy samples of them."""

import functools
import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Curve: TypeAlias = Callable[[NDArray[np.float64]], NDArray[np.float64]]

SPAN = 10.0  # Every curve is defined on [0, SPAN].
_VARIANCE = 17.0  # So that, with noise of variance 1, a constant has test error 18.


def noisy_sample(
    curve: Curve, n: int, rng: np.random.Generator, sigma: float = 1.0
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """`n` points with x uniform on [0, SPAN], and Gaussian noise on y."""
    x = rng.uniform(0, SPAN, n)
    return x, curve(x) + rng.normal(0, sigma, n)


def scaled_curve(name: str, x: NDArray[np.float64]) -> NDArray[np.float64]:
    """A built-in curve, with mean 0 and the same variance as the others."""
    mean, deviation = _moments(name)
    return (_SHAPES[name](x / SPAN) - mean) * (math.sqrt(_VARIANCE) / deviation)


@functools.cache
def _moments(name: str) -> tuple[float, float]:
    values = _SHAPES[name](np.linspace(0, 1, _lorenz_path().size))
    return float(values.mean()), float(values.std())


def _lorenz(t: NDArray[np.float64]) -> NDArray[np.float64]:
    """Nannen's curve: Lorenz(10, 28, 8/3) from (1, 1, 1), first coordinate, times 15 to 24.5."""
    path = _lorenz_path()
    return np.interp(t, np.linspace(0, 1, path.size), path)


@functools.cache
def _lorenz_path() -> NDArray[np.float64]:
    # The system is chaotic, so a fixed Runge-Kutta scheme keeps it the same on every machine.
    def slope(x: float, y: float, z: float) -> tuple[float, float, float]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    step, point, path = 0.001, (1.0, 1.0, 1.0), []
    for _ in range(24_500):
        slopes = [slope(*point)]
        for reach in (step / 2, step / 2, step):
            slopes.append(
                slope(*(at + reach * by for at, by in zip(point, slopes[-1], strict=True)))
            )
        x, y, z = (
            at + step / 6 * (a + 2 * b + 2 * c + d)
            for at, a, b, c, d in zip(point, *slopes, strict=True)
        )
        point = x, y, z
        path.append(x)
    return np.array(path[14_999:])


_SHAPES: dict[str, Curve] = {
    "lorenz": _lorenz,
    "quartic": lambda t: (t - 0.05) * (t - 0.35) * (t - 0.7) * (t - 0.92),
    "sine": lambda t: np.sin(10 * t),
    "step": lambda t: np.where(t < 0.45, 0.0, 1.0),
    "doppler": lambda t: np.sqrt(np.abs(t * (1 - t))) * np.sin(2.1 * np.pi / (t + 0.05)),
    "runge": lambda t: 1 / (1 + 25 * (2 * t - 1) ** 2),
}
CURVES: dict[str, Curve] = {name: functools.partial(scaled_curve, name) for name in _SHAPES}
