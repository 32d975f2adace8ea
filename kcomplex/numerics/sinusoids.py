"""The search for frequencies: a periodogram proposes them, and Gauss-Newton steps refine them.

Frequencies are in cycles per unit of time, and the times span about one unit.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.coding.elementary import exact_sin_cos
from kcomplex.data.aliases import Floats
from kcomplex.numerics.least_squares import qr_update
from kcomplex.runtime.jit import lean_kernel
from kcomplex.runtime.progress import chunks

_ROUNDS = 12
_MOST_MOVE = 0.3  # In cycles of the highest harmonic: beyond it the tangent is no guide.
_CHUNK = 1 << 12


class Observations(NamedTuple):
    """Values at any times, which sinusoids and the rows of `trend` are to explain together."""

    times: Floats  # Counted from about their middle.
    values: Floats
    trend: Floats
    weights: Floats | None = None
    floor: float = 0.0  # The least sum of squares that is to be believed.


class SinusoidFit(NamedTuple):
    """A sinusoid is the real part of `phasor * exp(2πi * harmonic * cycles * time)`."""

    cycles: Floats
    deviations: Floats  # The standard errors of `cycles`.
    phasors: NDArray[np.complex128]  # By frequency and harmonic.
    trend: Floats  # The coefficients of its rows.


def periodogram(series: NDArray[np.number], length: int) -> Floats:
    """The power of an evenly spaced series at each multiple of 1 / `length` cycles a step."""
    spectrum = np.fft.rfft(series, length)
    return np.asarray(spectrum.real**2 + spectrum.imag**2)


def fit_sinusoids(
    seen: Observations, cycles: Floats, limits: tuple[float, float] | None, harmonics: int = 1
) -> SinusoidFit:
    """The nearest least-squares frequencies within `limits`; with None, just these frequencies."""
    waves, deviations, before = 2 * harmonics * cycles.size, np.zeros(cycles.size), math.inf
    linear = waves + len(seen.trend)
    for step in range(_ROUNDS + 1):
        triangle = _triangle(seen, cycles, harmonics, slopes=bool(limits))
        coefficients = np.linalg.lstsq(triangle[:linear, :linear], triangle[:linear, -1])[0]
        phasors = coefficients[:waves].view(np.complex128).reshape(cycles.size, harmonics)
        misses = triangle[linear:, -1]
        squares = float(misses @ misses) + seen.floor
        variance = squares / max(seen.times.size - linear - cycles.size, 1)
        if not limits:
            break
        # How the curve moves with each frequency, but for what other coefficients can make up.
        turned = (phasors * np.arange(1, harmonics + 1) * (-2j * math.pi)).view(np.float64)
        slopes = (triangle[linear:, linear:-1].reshape(-1, *turned.shape) * turned).sum(axis=2)
        lengths = np.linalg.norm(slopes, axis=0) + 1e-150
        inverse = np.linalg.pinv(slopes / lengths) / lengths[:, None]
        moves, deviations = inverse @ misses, np.linalg.norm(inverse, axis=1) * math.sqrt(variance)
        settled = (np.abs(moves) <= deviations / 2).all() or abs(before - squares) < variance
        if settled or step == _ROUNDS:
            break
        moves = moves.clip(-_MOST_MOVE / harmonics, _MOST_MOVE / harmonics)
        cycles, before = np.maximum(cycles + moves, cycles / 2).clip(*limits), squares
    return SinusoidFit(
        cycles, deviations, math.sqrt(2) * phasors.conj(), coefficients[waves:].astype(float)
    )


def _triangle(seen: Observations, cycles: Floats, harmonics: int, slopes: bool) -> Floats:
    """R of the sinusoids, the trend, perhaps the sinusoids times the time, and the values."""
    waves, triangle = 2 * harmonics * cycles.size, np.zeros((0, 0))
    for part in chunks(seen.times.size, _CHUNK):
        times = seen.times[part]
        rows: Floats = np.empty((cycles.size, 2 * harmonics, times.size))
        for own, each in zip(rows, cycles, strict=True):
            fill_harmonics(times, each, own)
        rows = rows.reshape(waves, -1)
        table = np.vstack(
            [rows, seen.trend[:, part], rows[: waves * slopes] * times, seen.values[part]]
        )
        if seen.weights is not None:
            table *= np.sqrt(seen.weights[part])
        triangle = qr_update(triangle, table.T)
    return triangle


@lean_kernel
def fill_harmonics(places: Floats, cycles: float, rows: Floats) -> None:
    """√2 cos and √2 sin of each harmonic, from IEEE arithmetic alone."""
    for at in range(places.size):
        sine, cosine = exact_sin_cos(places[at] * cycles)
        rows[0, at], rows[1, at] = math.sqrt(2) * cosine, math.sqrt(2) * sine
    for row in range(2, len(rows), 2):
        for at in range(places.size):
            cosine, sine = rows[0, at] * math.sqrt(0.5), rows[1, at] * math.sqrt(0.5)
            rows[row, at] = rows[row - 2, at] * cosine - rows[row - 1, at] * sine
            rows[row + 1, at] = rows[row - 1, at] * cosine + rows[row - 2, at] * sine
