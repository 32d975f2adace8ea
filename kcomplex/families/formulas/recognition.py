"""Which expression generated some floats, as far as real arithmetic can tell.

A look at ten values settles, in microseconds, that ordinary data has none.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAST_VALUES = 8
_TOLERANCE = 1e-9
# Functions of an evenly spaced t, with their inverses.
_INVERSES: dict[str, Callable[[float], float]] = {
    "": float,
    "ROOT": lambda y: y * y,
    "INVERSE": lambda y: 1 / y,
    "LOG": math.exp,
    "TANH": math.atanh,
    "INVERSE ONE_PLUS EXP": lambda y: math.log(1 / y - 1),
}


class IndexLaw(NamedTuple):
    """Value i is factor * f(start + step * i) + offset."""

    operations: str  # Those of f.
    start: float
    step: float
    factor: float = 1.0
    offset: float = 0.0
    constants: tuple[float, ...] = ()  # Those inside f.


class QuadraticMap(NamedTuple):
    """Each value is a x² + b x + c of the one before."""

    a: float
    b: float
    c: float


def recognised(values: NDArray[np.float64]) -> Iterator[IndexLaw | QuadraticMap]:
    """The laws that a few of the values follow, of which there are at least LEAST_VALUES."""
    stride = min((values.size - 2) // 4, 1 << 10)
    spaced, opening = values[1 : 2 + 4 * stride : stride].tolist(), values[:5].tolist()
    if not math.isfinite(sum(spaced) * sum(spaced)) or spaced[0] == spaced[1] == opening[2]:
        return
    if found := _quadratic_map(*opening):
        yield found
    rises = [after - before for before, after in itertools.pairwise(spaced)]
    if _is_wave(rises, max(map(abs, spaced))):
        yield from _waves(values)
    if (rises[0] > 0) == (rises[1] > 0) == (rises[2] > 0) == (rises[3] > 0):
        yield from _monotone(spaced, stride)
    if min(spaced) > 0:
        yield from _bells(list(map(math.log, spaced)), stride)


def _quadratic_map(v: float, w: float, x: float, y: float, z: float) -> QuadraticMap | None:
    """By Newton's divided differences, on the first three steps; the fourth checks it."""
    if v in (w, x) or w == x:
        return None
    slope = (x - w) / (w - v)
    a = ((y - x) / (x - w) - slope) / (x - v)
    miss = w + (y - v) * (slope + a * (y - w)) - z
    close = abs(miss) < _TOLERANCE * min(abs(z - y), abs(z)) + 1e-14 * abs(z)
    return QuadraticMap(a, slope - a * (v + w), w - v * (slope - a * w)) if close else None


def _is_wave(rises: list[float], size: float) -> bool:
    """Whether each rise is one multiple of the sum of its neighbours: a sinusoid or exponential."""
    a, b, c, d = rises
    return abs((a + c) * c - (b + d) * b) <= 1e-11 * size * (abs(a) + abs(b) + abs(c) + 1e-3 * size)


def _waves(values: NDArray[np.float64]) -> Iterator[IndexLaw]:
    """The rate is read at the first stride over which the curve turns or grows clearly."""
    stride = 1
    with np.errstate(all="ignore"):
        while True:
            index = np.arange(0, min(values.size, 12 * stride), stride)
            rises = np.diff(values[index])
            cosine = (rises[:-2] + rises[2:]) @ rises[1:-1] / (2 * rises[1:-1] @ rises[1:-1])
            if not abs(cosine - 1) < 0.3 or 10 * stride >= values.size:
                break
            stride *= 2
        if -1 < cosine < 1 - 1e-9:
            step = math.acos(cosine) / stride
            columns = np.array([np.sin(step * index), np.cos(step * index), np.ones(index.size)])
            sine, cosine, offset = np.linalg.lstsq(columns.T, values[index], rcond=None)[0].tolist()
            size, phase = math.hypot(sine, cosine), math.atan2(cosine, sine)
            laws = [
                IndexLaw(
                    name, start + half_turns * math.pi, step, size * (-1) ** half_turns, offset
                )
                for name, start in (("SIN", phase), ("COS", phase - math.pi / 2))
                for half_turns in range(-8, 9)
            ]
            yield from sorted(laws, key=lambda each: (each.factor < 0, abs(each.start)))
        elif 1 + 1e-9 < cosine < math.inf and 0 < (ratio := rises[1] / rises[0]) < math.inf:
            step, factor = math.log(ratio) / stride, float(rises[0] / (ratio - 1))
            yield IndexLaw("EXP", 0.0, step, factor, float(values[0]) - factor)
            if 0 < factor < math.inf:
                yield IndexLaw("EXP", math.log(factor), step, 1.0, float(values[0]) - factor)


def _monotone(spaced: list[float], stride: int) -> Iterator[IndexLaw]:
    """Inverses that space the values evenly, and powers of the index."""
    first, second, third = spaced[0], spaced[1], spaced[2]
    for operations, inverse in _INVERSES.items():
        try:
            a, b, c = inverse(first), inverse(second), inverse(third)
        except (ArithmeticError, ValueError):
            continue
        if abs(a + c - 2 * b) < _TOLERANCE * abs(c - a):
            yield IndexLaw(operations, a - (b - a) / stride, (b - a) / stride)
    if second * first > 0 and second * third > 0:
        near, far = math.log(second / first), math.log(third / first)
        for start in 0, 1:
            exponent = far / math.log1p(2 * stride / (1 + start))
            if abs(exponent * math.log1p(stride / (1 + start)) - near) < _TOLERANCE * abs(far):
                yield from _powers(first, start, round(exponent, 9))


def _powers(second: float, start: int, exponent: float) -> Iterator[IndexLaw]:
    if exponent == 1 or not 0.01 < abs(exponent) < 100:
        return
    name = {0.5: "ROOT", 2.0: "SQUARE", -1.0: "INVERSE"}.get(exponent, "POWER")
    constants, factor = (exponent,) * (name == "POWER"), second / (1 + start) ** exponent
    yield IndexLaw(name, start, 1.0, factor, 0.0, constants)
    if factor > 0 and abs(math.log(factor) / exponent) < 100:
        step = factor ** (1 / exponent)
        yield IndexLaw(name, start * step, step, constants=constants)


def _bells(logs: list[float], stride: int) -> Iterator[IndexLaw]:
    """exp(-t²) and exp(-t²/2), whose logarithm is a parabola."""
    a, b, c, d, _ = logs
    if (bend := 2 * b - a - c) > 0 and abs(2 * c - b - d - bend) < _TOLERANCE * bend:
        step = math.sqrt(bend / 2)
        start, step = (a - b - bend / 2) / (2 * step) - step / stride, step / stride
        yield IndexLaw("EXP NEGATIVE SQUARE", start, step)
        yield IndexLaw(
            "EXP OVER SQUARE", start * math.sqrt(2), step * math.sqrt(2), constants=(-2.0,)
        )
