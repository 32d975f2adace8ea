"""exp, log, sin and cos from IEEE arithmetic alone. The C library's differ between machines."""

import math

import numpy as np

from kcomplex.runtime.jit import inlined, lean_kernel

LN2 = 0.6931471805599453
_SQRT_HALF = 0.7071067811865476
_FRACTION_BITS, _BIAS, _LEAST_NORMAL = 52, 1023, 2.0**-1022  # Of IEEE doubles.


@lean_kernel
def exact_exp(x: float) -> float:
    """e^x to about 13 digits, the same bits on every machine; 0 below -700, and capped at e^700."""
    return inlined_exp(x)


@lean_kernel
def exact_log(x: float) -> float:
    """The natural logarithm of x > 0 to about 13 digits, the same bits on every machine."""
    return inlined_log(x)


@inlined
def inlined_exp(x: float) -> float:
    """`exact_exp` for a kernel's loop. With no calls or branches, that loop is vectorised."""
    held = min(x, 700.0) if x > -700.0 else 0.0
    twos = np.floor(held / LN2 + 0.5)
    rest, series = held - twos * LN2, 1.0
    for term in range(11, 0, -1):
        series = 1.0 + series * rest * (1.0 / term)
    power = np.int64(np.int64(twos) + _BIAS << _FRACTION_BITS).view(np.float64)
    return series * power if x > -700.0 else 0.0


@inlined
def inlined_log(x: float) -> float:
    """`exact_log` for a kernel's loop."""
    tiny = x < _LEAST_NORMAL
    bits = np.float64(x * 2.0**64 if tiny else x).view(np.int64)
    twos = (bits >> _FRACTION_BITS) - (_BIAS - 1) - 64 * tiny
    half = np.int64(bits & (1 << _FRACTION_BITS) - 1 | _BIAS - 1 << _FRACTION_BITS).view(np.float64)
    low = half < _SQRT_HALF
    fraction = 2 * half if low else half
    ratio, series = (fraction - 1) / (fraction + 1), 0.0
    for odd in range(15, 0, -2):
        series = 1.0 / odd + series * ratio * ratio
    return (twos - low) * LN2 + 2 * ratio * series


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
