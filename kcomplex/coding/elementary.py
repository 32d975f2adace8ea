"""exp, log, sin and cos from IEEE arithmetic alone. The C library's differ between machines."""

import math

import numpy as np

from kcomplex.runtime.jit import inlined, lean_kernel

LN2 = 0.6931471805599453
_SQRT_HALF = 0.7071067811865476


@lean_kernel
def exact_exp(x: float) -> float:
    """e^x to about 13 digits, the same bits on every machine; 0 below -700, and capped at e^700."""
    if not x > -700.0:
        return 0.0
    twos = math.floor(min(x, 700.0) / LN2 + 0.5)
    rest, series = min(x, 700.0) - twos * LN2, 1.0
    for term in range(11, 0, -1):
        series = 1.0 + series * rest * (1.0 / term)
    return math.ldexp(series, twos)


@lean_kernel
def exact_log(x: float) -> float:
    """The natural logarithm of x > 0 to about 13 digits, the same bits on every machine."""
    fraction, twos = math.frexp(x)
    if fraction < _SQRT_HALF:
        fraction, twos = 2 * fraction, twos - 1
    ratio, series = (fraction - 1) / (fraction + 1), 0.0
    for odd in range(15, 0, -2):
        series = 1.0 / odd + series * ratio * ratio
    return twos * LN2 + 2 * ratio * series


@inlined
def exact_sin_cos(turns: float) -> tuple[float, float]:
    """The sine and cosine of 2π · turns to about 15 places, the same bits on every machine.

    The angle is in turns since whole ones can be dropped without error. It must be finite.
    """
    angle = (turns - np.rint(turns)) * (math.pi / 2)  # A quarter, then doubled twice: no branches.
    sine, cosine = 1.0, 1.0
    for term in range(16, 0, -2):
        sine = 1 - sine * angle * angle * (1 / (term * (term + 1)))
        cosine = 1 - cosine * angle * angle * (1 / (term * (term - 1)))
    sine *= angle
    sine, cosine = 2 * cosine * sine, (cosine - sine) * (cosine + sine)
    return 2 * cosine * sine, (cosine - sine) * (cosine + sine)
